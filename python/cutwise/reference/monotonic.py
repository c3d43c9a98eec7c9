"""The partition of greatest value whose event rate, or mean, follows a trend."""

from typing import Any, NamedTuple

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import TIE, Bins, Cells, Limits, first_best
from cutwise.reference.refinement import refined_starts

_SAME_LEVEL = 1e-12
_MIRRORED = {
    "auto": "auto",
    "ascending": "descending",
    "descending": "ascending",
    "peak": "valley",
    "valley": "peak",
}


class Candidates(NamedTuple):
    """Every possible bin, indexed by the cell edges at its start and end."""

    sizes: Floats
    value: Floats
    # A bin is above another if its lowest reading is above the other's highest.
    lowest: Floats
    highest: Floats

    def allowed_value(self, min_weight: float) -> Floats:
        allowed = (self.sizes > 0) & (self.sizes >= min_weight)
        allowed[0, -1] = True
        return np.where(allowed, self.value, -np.inf)


def monotonic(cells: Cells, trend: str, event: int, limits: dict[str, Any], aside: Floats) -> Bins:
    if cells.present.shape[1] < 2:
        return Bins([])
    # One class's rate falls where the other's rises.
    trend = trend if event == 1 else _MIRRORED[trend]

    def best_among(edges: list[int]) -> list[int]:
        bins = _evidence(np.add.reduceat(cells.counts, edges), aside)
        return starts_in_trend(bins, trend, cells.limits(**limits))

    return cells.cut_below(refined_starts(cells.weights, best_among, rounds=1))


def _evidence(table: Floats, aside: Floats) -> Candidates:
    """Information values, and the rates that a bin's counts and its weight of evidence show."""
    below = np.vstack([[0, 0], np.cumsum(table, axis=0)])
    counts = below[None, :] - below[:, None]
    sizes, padded = counts.sum(axis=2), np.where(counts > 0, counts, 0.5)

    def woe(totals: Floats) -> Floats:
        raw = np.log(padded[..., 0] / totals[0] / (padded[..., 1] / totals[1]))
        least = np.where(counts[..., 1] == 0, 0, -np.inf)
        return np.clip(raw, least, np.where(counts[..., 0] == 0, 0, np.inf))

    rates = [counts[..., 1] / sizes]
    for totals in (below[-1], below[-1] + aside.sum(axis=0)):
        rates.append(1 / (1 + np.exp(woe(totals)) * totals[0] / totals[1]))
    shares = padded / below[-1]
    value = (shares[..., 0] - shares[..., 1]) * woe(below[-1])
    return Candidates(sizes, value, np.min(rates, axis=0), np.max(rates, axis=0))


def starts_in_trend(bins: Candidates, trend: str, limits: Limits) -> list[int]:
    mirrored = bins._replace(lowest=-bins.highest, highest=-bins.lowest)
    if trend == "auto":
        options = [_best(either, False, limits) for either in (bins, mirrored)]
        best = max(value for value, _ in options)
        return min(starts for value, starts in options if value >= best - TIE)
    rising = bins if trend in ("ascending", "peak") else mirrored
    return _best(rising, trend in ("peak", "valley"), limits)[1]


def _best(bins: Candidates, may_turn: bool, limits: Limits) -> tuple[float, list[int]]:
    m, value = len(bins.sizes) - 1, bins.allowed_value(limits.min_weight)

    def is_above(start: int, ends: Any) -> Any:
        """Whether the bins from ``start`` to ``ends`` lie above each one that ends at ``start``."""
        return bins.lowest[start, ends, None] - bins.highest[:start, start] > _SAME_LEVEL

    def is_below(start: int, ends: Any) -> Any:
        return bins.lowest[:start, start] - bins.highest[start, ends, None] > _SAME_LEVEL

    # rises[k] is the best value of at most k + 1 bins, the last one given, whose levels only
    # rise. In turns[k] they may rise and then fall.
    first = np.where(np.arange(m + 1)[:, None] == 0, value, -np.inf)
    rises, turns = [first], [first]
    while len(rises) < min(limits.max_bins, m):
        new_rises, new_turns = first.copy(), first.copy()
        for start in range(1, m):
            ends = slice(start + 1, None)
            before = np.where(is_above(start, ends), rises[-1][:start, start], -np.inf).max(axis=1)
            new_rises[start, ends] = value[start, ends] + before
            if may_turn:
                down = np.where(is_below(start, ends), turns[-1][:start, start], -np.inf)
                before = np.maximum(before, down.max(axis=1))
            new_turns[start, ends] = value[start, ends] + before
        if np.array_equal(new_rises, rises[-1]) and np.array_equal(new_turns, turns[-1]):
            break
        rises.append(new_rises)
        turns.append(new_turns)
    # Layers that were left out would equal the last.
    layer = int(min(limits.max_bins, m)) - 1
    rises += rises[-1:] * (layer + 1 - len(rises))
    turns += turns[-1:] * (layer + 1 - len(turns))

    start, end = first_best(turns[-1][:, m], TIE), m
    best, may_fall, starts = turns[-1][start, m], may_turn, []
    while start > 0:
        starts.append(start)
        above, below, layer = is_above(start, end), is_below(start, end), layer - 1
        options = np.where(above, rises[layer][:start, start], -np.inf)
        options = np.where(may_fall & below, turns[layer][:start, start], options)
        start, end = first_best(options, TIE), start
        may_fall = may_fall and below[start]
    return best, starts[::-1]
