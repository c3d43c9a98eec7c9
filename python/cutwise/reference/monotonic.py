"""The partition of greatest information value whose event rate follows a trend."""

from itertools import pairwise
from typing import Any

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import TIE, Bins, Cells, Limits, first_best
from cutwise.reference.unsupervised import balanced_starts

_SAME_RATE = 1e-12


def monotonic(cells: Cells, trend: str, event: int, limits: dict[str, Any]) -> Bins:
    if cells.present.shape[1] < 2:
        return Bins([])
    m, checked = len(cells.lows), cells.limits(**limits)

    def best_among(edges: list[int]) -> list[int]:
        table = np.add.reduceat(cells.counts, edges)
        return [edges[start] for start in _best_starts(table, trend, event, checked)]

    if m <= 2048:
        return cells.cut_below(best_among(list(range(m))))
    coarse = [0, *balanced_starts(cells.weights, 1024)]
    found = best_among(coarse)
    beside = [(a, b) for a, b in pairwise([*coarse, m]) if a in found or b in found]
    finer = {0}
    for a, b in beside:
        n_parts = max(1, 512 // len(beside))
        finer |= {a + part * (b - a) // n_parts for part in range(n_parts + 1)}
    return cells.cut_below(best_among(sorted(finer - {m})))


def _best_starts(table: Floats, trend: str, event: int, limits: Limits) -> list[int]:
    if trend == "auto":
        options = [_best(table, rising, False, limits) for rising in (0, 1)]
        best = max(value for value, _ in options)
        return min(starts for value, starts in options if value >= best - TIE)
    # One class's rate falls where the other's rises.
    rising = event if trend in ("ascending", "peak") else 1 - event
    return _best(table, rising, trend in ("peak", "valley"), limits)[1]


def _best(table: Floats, rising: int, may_turn: bool, limits: Limits) -> tuple[float, list[int]]:
    m = len(table)
    below = np.vstack([[0, 0], np.cumsum(table, axis=0)])
    # Every array of shape (m + 1, m + 1) is indexed by a bin's start and end.
    counts = below[None, :] - below[:, None]
    sizes = counts.sum(axis=2)
    rate = counts[..., rising] / sizes
    shares = np.where(counts > 0, counts, 0.5) / below[-1]
    value = (shares[..., 0] - shares[..., 1]) * np.log(shares[..., 0] / shares[..., 1])
    allowed = (sizes > 0) & (sizes >= limits.min_weight)
    allowed[0, m] = True
    value[~allowed] = -np.inf

    # rises[k] is the best value of at most k + 1 bins, the last one given, whose rates only
    # rise. In turns[k] they may rise and then fall.
    first = np.where(np.arange(m + 1)[:, None] == 0, value, -np.inf)
    rises, turns = [first], [first]
    while len(rises) < min(limits.max_bins, m):
        new_rises, new_turns = first.copy(), first.copy()
        for start in range(1, m):
            step = rate[start, :, None] - rate[:start, start]
            up = np.where(step > _SAME_RATE, rises[-1][:start, start], -np.inf).max(axis=1)
            down = np.where(step < -_SAME_RATE, turns[-1][:start, start], -np.inf).max(axis=1)
            new_rises[start] = value[start] + up
            new_turns[start] = value[start] + (np.maximum(up, down) if may_turn else up)
        rises.append(new_rises)
        turns.append(new_turns)

    start, end, layer = first_best(turns[-1][:, m], TIE), m, len(rises) - 1
    best, may_fall, starts = turns[-1][start, m], may_turn, []
    while start > 0:
        starts.append(start)
        step, layer = rate[start, end] - rate[:start, start], layer - 1
        options = np.where(step > _SAME_RATE, rises[layer][:start, start], -np.inf)
        options = np.where(may_fall & (step < -_SAME_RATE), turns[layer][:start, start], options)
        start, end = first_best(options, TIE), start
        may_fall = may_fall and step[start] < 0
    return best, starts[::-1]
