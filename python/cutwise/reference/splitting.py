"""The splitting methods: one search, and a criterion for each.

Each criterion takes class counts in its last axis, for one interval or for many.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import gammaln, xlogy

from cutwise._types import Floats
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints, first_best


class Split(NamedTuple):
    """The best cut of the interval of cells ``start:end``."""

    start: int
    at: int
    end: int
    gain: float
    left: Floats
    right: Floats
    parent: "Split | None"


def _search(
    cells: CellTable,
    limits: CheckedLimits,
    gain: Callable[[Floats, Floats], Floats],
    accepts: Callable[[Split], bool] = lambda cut: True,
    goes_on: Callable[[Floats, Split], bool] = lambda table, cut: True,
    tie: Callable[[float, float], float] = lambda best, weight: TIE * max(1, best),
) -> CutPoints:
    """A recursive method judges each cut alone, by ``accepts``. A best-first method
    judges the best cut of all beside the table so far, by ``goes_on``.
    """
    counts = cells.present

    def best_cut(start: int, end: int, parent: Split | None) -> list[Split]:
        inside = counts[start:end]
        weight = inside.sum()
        if end - start < 2 or weight <= 1:
            return []
        left, right = np.cumsum(inside, axis=0)[:-1], np.cumsum(inside[::-1], axis=0)[-2::-1]
        gains = gain(left, right)
        allowed = np.minimum(left.sum(axis=1), right.sum(axis=1)) >= limits.min_weight
        gains = np.where(allowed & (gains >= TIE * weight), gains, -np.inf)
        if gains.max() == -np.inf:
            return []
        i = first_best(gains, tie(gains.max(), weight))
        cut = Split(start, start + 1 + i, end, gains[i], left[i], right[i], parent)
        return [cut] if accepts(cut) else []

    starts: list[int] = []
    waiting = best_cut(0, len(counts), None)
    while waiting and len(starts) + 1 < limits.max_bins:
        chosen = first_best([cut.gain for cut in waiting])
        cut = waiting[chosen]
        if not goes_on(np.add.reduceat(counts, [0, *sorted(starts)]), cut):
            break
        starts.append(cut.at)
        in_halves = best_cut(cut.start, cut.at, cut) + best_cut(cut.at, cut.end, cut)
        waiting[chosen : chosen + 1] = in_halves
    return cells.cut_below(starts)


def _rise_of(score: Callable[[Floats], Floats]) -> Callable[[Floats, Floats], Floats]:
    """The gain of a cut, where each interval has a score and the scores add up."""
    return lambda left, right: score(left) + score(right) - score(left + right)


def entropy(counts: Floats) -> Floats:
    """In bits."""
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return -xlogy(shares, shares).sum(axis=-1) / np.log(2)


def _fayyad_irani(cut: Split) -> bool:
    node = cut.left + cut.right
    k_times_h = [np.count_nonzero(part) * entropy(part) for part in (node, cut.left, cut.right)]
    k = int(np.count_nonzero(node))
    class_sets = k * np.log2(3) + np.log2(1 - 2 * 3.0**-k)
    price = np.log2(node.sum() - 1) + class_sets - k_times_h[0] + k_times_h[1] + k_times_h[2]
    return bool(cut.gain > price + TIE)


def _kononenko(cut: Split) -> bool:
    node = cut.left + cut.right
    k = np.count_nonzero(node)

    def length(counts: Floats) -> float:
        n = counts.sum()
        distributions = gammaln(n + k) - gammaln(k) - gammaln(n + 1)
        return distributions + gammaln(n + 1) - gammaln(counts + 1).sum()

    return bool(length(node) > np.log(node.sum() - 1) + length(cut.left) + length(cut.right) + TIE)


def mdlp(cells: CellTable, criterion: str, limits: CheckedLimits) -> CutPoints:
    gain = _rise_of(lambda counts: -counts.sum(axis=-1) * entropy(counts))
    accepts = _fayyad_irani if criterion == "fayyad-irani" else _kononenko
    return _search(cells, limits, gain, accepts, tie=lambda best, weight: TIE * max(weight, best))


def gini(cells: CellTable, p: int, limits: CheckedLimits) -> CutPoints:
    total = cells.counts.sum()

    def impurity(counts: Floats) -> Floats:
        n = counts.sum(axis=-1)
        return n * (1 - ((counts / n[..., None]) ** 2).sum(axis=-1))

    def goes_on(table: Floats, cut: Split) -> bool:
        before, size = impurity(table).sum() / total, len(table) + p
        after = before - cut.gain / total
        return bool(after * np.log(size + 1) <= before * np.log(size) + TIE)

    gain = _rise_of(lambda counts: -impurity(counts))
    return _search(cells, limits, gain, goes_on=goes_on, tie=lambda best, weight: TIE * total)


def caim(cells: CellTable, limits: CheckedLimits) -> CutPoints:
    def dominance(counts: Floats) -> Floats:
        return counts.max(axis=-1) ** 2 / counts.sum(axis=-1)

    def goes_on(table: Floats, cut: Split) -> bool:
        n_bins, n_classes = table.shape
        before, after = dominance(table).mean(), (dominance(table).sum() + cut.gain) / (n_bins + 1)
        return bool(n_bins < n_classes or after > before + TIE * max(1, before))

    return _search(cells, limits, _rise_of(dominance), goes_on=goes_on)


def table_chi2(table: Floats) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum()) if len(table) > 1 else 0.0


def cacc_coefficient(statistic: float, n_bins: int, total: float) -> float:
    damped = statistic / np.log(n_bins + 1)
    return float(np.sqrt(damped / (damped + total)))


def _while_rising(
    cells: CellTable, limits: CheckedLimits, measure: Callable[[float, int], float], forced: bool
) -> CutPoints:
    """``measure`` takes the whole table's χ², and its number of bins."""
    shares = cells.present.sum(axis=0) / cells.counts.sum()

    def contribution(counts: Floats) -> Floats:
        expected = counts.sum(axis=-1, keepdims=True) * shares
        return ((counts - expected) ** 2 / expected).sum(axis=-1)

    def goes_on(table: Floats, cut: Split) -> bool:
        n_bins, n_classes = table.shape
        statistic = table_chi2(table)
        before, after = measure(statistic, n_bins), measure(statistic + cut.gain, n_bins + 1)
        return (forced and n_bins < n_classes) or after > before + TIE * max(1, before)

    return _search(cells, limits, _rise_of(contribution), goes_on=goes_on)


def cacc(cells: CellTable, limits: CheckedLimits) -> CutPoints:
    return _while_rising(cells, limits, partial(cacc_coefficient, total=cells.counts.sum()), True)


def ameva(cells: CellTable, bin_per_class: bool, limits: CheckedLimits) -> CutPoints:
    degrees = cells.present.shape[1] - 1
    return _while_rising(cells, limits, lambda chi2, n_bins: chi2 / n_bins / degrees, bin_per_class)


def pair_chi2(left: Floats, right: Floats, min_expected: float = 0) -> Floats:
    """χ² of the table with these two rows. A cell that expects nothing adds nothing."""
    table = np.stack([left, right], axis=-2)
    rows, columns = table.sum(axis=-1, keepdims=True), table.sum(axis=-2, keepdims=True)
    expected = rows * columns / rows.sum(axis=-2, keepdims=True)
    terms = (table - expected) ** 2 / np.maximum(expected, min_expected)
    return np.where(expected > 0, terms, 0).sum(axis=(-2, -1))


def chisplit(cells: CellTable, alpha: float, limits: CheckedLimits) -> CutPoints:
    threshold = stats.chi2.isf(alpha, cells.present.shape[1] - 1)
    return _search(cells, limits, pair_chi2, accepts=lambda cut: cut.gain > threshold)


def correlation(cells: CellTable, limits: CheckedLimits) -> CutPoints:
    def cramers_v(cut: Split | None) -> float:
        return 0 if cut is None else np.sqrt(cut.gain / (cut.left + cut.right).sum())

    return _search(
        cells,
        limits,
        pair_chi2,
        accepts=lambda cut: cramers_v(cut) >= cramers_v(cut.parent) - TIE,
        # A step of TIE in V = √(χ²/n), as a step in χ².
        tie=lambda best, weight: 2 * TIE * np.sqrt(best * weight),
    )
