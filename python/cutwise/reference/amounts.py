"""The methods for a continuous target. Each takes the cells, and a row of moments for each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cutwise._data.summaries import pooled
from cutwise._types import Floats
from cutwise.reference import fuzzy
from cutwise.reference import monotonic as trends
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints
from cutwise.reference.monotonic import Candidates, SizeRule
from cutwise.reference.segments import cheapest_starts, refined_starts


def _whole(stats: Floats) -> Floats:
    return pooled(stats, np.zeros(len(stats), int), 1)[0]


def _search(
    cells: CellTable, stats: Floats, rule: SizeRule, best_starts: Callable[[Candidates], list[int]]
) -> list[int]:
    """A bin's value is its term of R², and its level its mean in standard deviations."""
    total, mean, squares = _whole(stats)
    if squares == 0:
        return []
    scores = (stats[:, 1] - mean) / np.sqrt(squares / total)
    about_zero = stats[:, 2] / (squares / total) + cells.weights * scores**2
    sums = np.column_stack([cells.weights, cells.weights * scores, about_zero])

    def best_among(edges: list[int]) -> list[int]:
        below = np.vstack([[0, 0, 0], np.cumsum(np.add.reduceat(sums, edges), axis=0)])
        sizes, offsets, raw = np.moveaxis(below[None, :] - below[:, None], 2, 0)
        means = offsets / sizes
        value, within = sizes / total * means**2, (raw - sizes * means**2).clip(0)
        return best_starts(rule.applied(Candidates(sizes, value, means, means, means, within)))

    return refined_starts(cells.weights, best_among, rounds=4)


def variance(cells: CellTable, stats: Floats, limits: CheckedLimits) -> CutPoints:
    n = cells.weights.sum()
    max_bins = int(min(limits.max_bins, n / 2 * (1 + 1e-12), len(stats), 2048))
    if max_bins < 2:
        return CutPoints([])

    def cost(n_bins: int, r2: float) -> float:
        return np.log(max(1 - r2, TIE)) + 3 * (n_bins - 1) * np.log(n) / n

    def best_starts(bins: Candidates) -> list[int]:
        return cheapest_starts(bins.value, max_bins, cost, TIE)

    return cells.cut_below(_search(cells, stats, SizeRule(limits), best_starts))


def monotonic(
    cells: CellTable,
    stats: Floats,
    trend: str,
    limits: CheckedLimits,
    event: int | None = None,
    max_pvalue: float | None = None,
    **for_classes: float,
) -> CutPoints:
    if for_classes:
        raise ValueError(
            f"{min(for_classes)} needs two classes, but the target is continuous. "
            "Use min_bin_size or max_pvalue."
        )
    contrast = trends.Contrast(max_pvalue)
    rule = SizeRule(limits)

    def search(trend: str) -> list[int]:
        best_starts = partial(trends.starts_in_trend, trend=trend, limits=limits, contrast=contrast)
        return _search(cells, stats, rule, best_starts)

    def deviance(starts: list[int]) -> float:
        if not starts:
            return 0.0
        total, _, squares = _whole(stats)
        error = sum(_whole(in_bin)[2] for in_bin in np.split(stats, starts))
        return total * np.log(max(error / squares, TIE))

    return cells.cut_below(trends.with_significant_turn(trend, search, deviance))


def fuzzy_cut(cells: CellTable, stats: Floats, crisp: CutPoints, overlap: str) -> CutPoints:
    if overlap != "entropy":
        return fuzzy.fuzzy_cut(cells, crisp, overlap)
    bin_of = crisp.codes(cells.values)

    def widest_informative(i: int, cap: float) -> float:
        near = (bin_of == i) | (bin_of == i + 1)
        needed = 0.9 * _gain(stats[near], bin_of[near] - i) - TIE * _whole(stats[near])[2]
        widths = cap * (np.arange(1, 21) / 20)
        ramps = (fuzzy.ramp(cells.values[near], crisp.cuts[i], width) for width in widths)
        return widths[[_gain(stats[near], upper) >= needed for upper in ramps]].max(initial=0.0)

    return fuzzy.with_ramps(cells, crisp, widest_informative)


def _gain(stats: Floats, upper: Floats) -> float:
    """The squared error that two bins remove, if each cell has this share in the upper one."""
    offsets = stats[:, 1] - _whole(stats)[1]
    sides = [share * stats[:, 0] for share in (1 - upper, upper)]
    return sum((side @ offsets) ** 2 / side.sum() for side in sides if side.sum() > 0)
