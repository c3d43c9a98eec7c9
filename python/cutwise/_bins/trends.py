"""Which neighbouring bins must become one, so that their rates follow a trend."""

import numpy as np
from scipy.optimize import isotonic_regression

from cutwise._types import Floats, Trend

# Every place of a turn is tried.
MAX_BINS_WITH_TURN = 2000
# For each shape of a trend: whether it starts by rising, and whether it may turn.
_SHAPES = {
    "ascending": [(True, False)],
    "descending": [(False, False)],
    "auto": [(True, False), (False, False)],
    "peak": [(True, True)],
    "valley": [(False, True)],
    "unimodal": [(True, True), (False, True)],
}


def runs_for(trend: Trend, rates: Floats, weights: Floats) -> list[range]:
    """The runs of bins to merge, whose pooled rates are nearest to these by least squares.

    A bin without rows has no rate that could break the trend, so it stays unless a run covers it.
    """
    filled = np.flatnonzero(weights > 0)
    if not len(filled):
        return []
    rates, weights = rates[filled], weights[filled]
    fits = [
        _fitted(rates, weights, rises, turn)
        for rises, may_turn in _SHAPES[trend]
        for turn in (range(len(rates), 0, -1) if may_turn else [len(rates)])
    ]
    best = min(fits, key=lambda fit: weights @ (fit - rates) ** 2)
    runs = np.split(np.arange(len(best)), np.flatnonzero(np.diff(best)) + 1)
    return [range(filled[run[0]], filled[run[-1]] + 1) for run in runs if np.ptp(rates[run]) > 0]


def _fitted(rates: Floats, weights: Floats, rises: bool, turn: int) -> Floats:
    sides = (slice(turn), rises), (slice(turn, None), not rises)
    return np.concatenate(
        [
            isotonic_regression(rates[side], weights=weights[side], increasing=is_up).x
            for side, is_up in sides
            if len(rates[side])
        ]
    )
