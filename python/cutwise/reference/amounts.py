"""The methods for a continuous target. Each takes the cells, and a row of moments for each."""

from collections.abc import Callable

import numpy as np

from cutwise._data.summaries import pooled
from cutwise._types import Floats, SizeLimits
from cutwise.reference import fuzzy
from cutwise.reference.cells import TIE, CellTable, CutPoints
from cutwise.reference.fuzzy import ramp
from cutwise.reference.monotonic import (
    Candidates,
    Contrast,
    SizeRule,
    starts_in_trend,
    with_significant_turn,
)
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


def variance(cells: CellTable, stats: Floats, limits: SizeLimits) -> CutPoints:
    n = cells.weights.sum()
    checked = cells.limits(**limits)
    max_bins = int(min(checked.max_bins, n / 2 * (1 + 1e-12), len(stats), 2048))
    if max_bins < 2:
        return CutPoints([])

    def cost(n_bins: int, r2: float) -> float:
        return np.log(max(1 - r2, TIE)) + 3 * (n_bins - 1) * np.log(n) / n

    def best_starts(bins: Candidates) -> list[int]:
        return cheapest_starts(bins.value, max_bins, cost, TIE)

    return cells.cut_below(_search(cells, stats, SizeRule(checked), best_starts))


def monotonic(
    cells: CellTable,
    stats: Floats,
    trend: str,
    limits: SizeLimits,
    event: int | None = None,
    max_pvalue: float | None = None,
    **for_classes: float,
) -> CutPoints:
    if for_classes:
        raise ValueError(
            f"{min(for_classes)} needs two classes, but the target is continuous. "
            "Use min_bin_size or max_pvalue."
        )
    checked = cells.limits(**limits)
    contrast = Contrast(max_pvalue)
    rule = SizeRule(checked)

    def search(trend: str) -> list[int]:
        return _search(
            cells, stats, rule, lambda bins: starts_in_trend(bins, trend, checked, contrast)
        )

    def deviance(starts: list[int]) -> float:
        if not starts:
            return 0.0
        total, _, squares = _whole(stats)
        error = sum(_whole(in_bin)[2] for in_bin in np.split(stats, starts))
        return total * np.log(max(error / squares, TIE))

    return cells.cut_below(with_significant_turn(trend, search, deviance))


def fuzzy_cut(cells: CellTable, stats: Floats, crisp: CutPoints, overlap: str) -> CutPoints:
    if overlap != "entropy":
        return fuzzy.fuzzy_cut(cells, crisp, overlap)
    bin_of = np.searchsorted(crisp.thresholds, cells.values, "right")
    half_widths = []
    low, high = (cells.lows[0], cells.highs[-1]) if len(stats) else (np.inf, -np.inf)
    half_bin_widths = np.diff(np.array([low, *crisp.cuts, high]) / 2)
    for i, cut in enumerate(crisp.cuts):
        cap = max(0.0, half_bin_widths[i : i + 2].min())
        near = (bin_of == i) | (bin_of == i + 1)
        needed = 0.9 * _gain(stats[near], bin_of[near] - i) - TIE * _whole(stats[near])[2]
        widths = cap * (np.arange(1, 21) / 20)
        gains = [_gain(stats[near], ramp(cells.values[near], cut, width)) for width in widths]
        half_widths.append(float(widths[np.array(gains) >= needed].max(initial=0.0)))
    sets = {"kind": "ramps", "thresholds": crisp.thresholds.tolist(), "half_widths": half_widths}
    return crisp._replace(sets=sets)


def _gain(stats: Floats, upper: Floats) -> float:
    """The squared error that two bins remove, if each cell has this share in the upper one."""
    offsets = stats[:, 1] - _whole(stats)[1]
    sides = [share * stats[:, 0] for share in (1 - upper, upper)]
    return sum((side @ offsets) ** 2 / side.sum() for side in sides if side.sum() > 0)
