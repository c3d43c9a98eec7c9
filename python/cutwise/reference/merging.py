"""The merging methods. A partition is the list of the first cell of each interval."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import gammainc, gammaln

from cutwise._types import Floats, SizeLimits
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints, first_best
from cutwise.reference.splitting import pair_chi2

Loss = Callable[[Floats, Floats], Floats]


def _cheapest_merge(
    table: Floats, loss: Loss, among: NDArray[np.bool_] | bool = True
) -> tuple[int, float]:
    """The interval that would join its left neighbour, and the loss."""
    losses = np.where(among, loss(table[:-1], table[1:]), np.inf)
    pair = first_best(-losses)
    return pair + 1, losses[pair]


def _merge_undersized(counts: Floats, starts: list[int], loss: Loss, min_weight: float) -> None:
    while len(starts) > 1:
        table = np.add.reduceat(counts, starts)
        small = table.sum(axis=1) < min_weight
        if not small.any():
            return
        del starts[_cheapest_merge(table, loss, small[:-1] | small[1:])[0]]


def _merge(
    cells: CellTable,
    limits: CheckedLimits,
    loss: Loss,
    wants: Callable[[Floats, float], bool],
    method_min_weight: float = 0,
) -> CutPoints:
    counts = cells.present
    starts = list(range(len(counts)))
    if counts.shape[1] < 2:
        return CutPoints([])
    for min_weight in (limits.min_weight, method_min_weight):
        _merge_undersized(counts, starts, loss, min_weight)
    while len(starts) > 1:
        table = np.add.reduceat(counts, starts)
        interval, least = _cheapest_merge(table, loss)
        if not wants(table, least) and len(starts) <= limits.max_bins:
            break
        del starts[interval]
    return cells.cut_below(starts[1:])


def chimerge(cells: CellTable, alpha: float, min_expected: float, limits: SizeLimits) -> CutPoints:
    threshold = stats.chi2.isf(alpha, cells.present.shape[1] - 1)
    return _merge(
        cells,
        cells.limits(**limits),
        lambda left, right: pair_chi2(left, right, min_expected),
        lambda table, least: least <= threshold,
    )


def _merge_to_limits(counts: Floats, starts: list[int], loss: Loss, limits: CheckedLimits) -> None:
    _merge_undersized(counts, starts, loss, limits.min_weight)
    while len(starts) > limits.max_bins:
        del starts[_cheapest_merge(np.add.reduceat(counts, starts), loss)[0]]


def chi2(cells: CellTable, min_expected: float, limits: SizeLimits) -> CutPoints:
    """The cells that Chi2 starts from. `together.join_by_consistency` does the rest."""
    counts = cells.present
    starts = list(range(len(counts)))
    if counts.shape[1] < 2:
        return CutPoints([])
    loss = partial(pair_chi2, min_expected=min_expected)
    _merge_to_limits(counts, starts, loss, cells.limits(**limits))
    table = np.add.reduceat(counts, starts)
    is_mixed = np.count_nonzero(table[:-1] + table[1:], axis=1) > 1
    return cells.cut_below(np.array(starts[1:], dtype=int)[is_mixed])


def one_r(cells: CellTable, min_majority: int, ties: str, limits: SizeLimits) -> CutPoints:
    counts = cells.present
    if counts.shape[1] < 2:
        return CutPoints([])
    if ties == "column":
        # Sums of fractional weights that differ by rounding alone must not decide.
        fractions, exponents = np.frexp(counts)
        traces = np.ldexp(np.round(fractions, 10), exponents).T.tolist()
        counts = counts[:, sorted(range(len(traces)), key=traces.__getitem__, reverse=True)]

    def majority(weights: Floats) -> int:
        return first_best(weights, TIE * weights.max())

    def where_majority_changes(starts: list[int]) -> list[int]:
        classes = list(map(majority, np.add.reduceat(counts, starts)))
        return [
            start for at, start in enumerate(starts) if not at or classes[at] != classes[at - 1]
        ]

    starts = [0]
    for cell in range(1, len(counts)):
        bucket = counts[starts[-1] : cell].sum(axis=0)
        is_full = bucket.max() >= min_majority * (1 - 1e-12)
        if is_full and majority(bucket) != majority(counts[cell]):
            starts.append(cell)
    starts = where_majority_changes(starts)
    _merge_to_limits(counts, starts, pair_chi2, cells.limits(**limits))
    return cells.cut_below(where_majority_changes(starts)[1:])


def ln_chi2_tail(statistic: float, degrees: float) -> float:
    """ln P(χ² > statistic), also where the probability itself underflows."""
    a, x = degrees / 2, statistic / 2
    if degrees == 0 or statistic <= 0:
        return 0.0
    if x < a + 1:
        return np.log1p(-gammainc(a, x))
    fraction = np.inf
    for i in range(200 + int(10 * np.sqrt(a)), -1, -1):
        fraction = x + 2 * i + 1 - a + (i + 1) * (a - i - 1) / fraction
    return a * np.log(x) - x - gammaln(a) - np.log(fraction)


def khiops(cells: CellTable, limits: SizeLimits) -> CutPoints:
    totals = cells.present.sum(axis=0)
    n = totals.sum()

    def contribution(counts: Floats) -> Floats:
        return n * (counts**2 / totals).sum(axis=-1) / counts.sum(axis=-1)

    def ln_p(statistic: float, n_bins: int) -> float:
        degrees = (n_bins - 1) * (len(totals) - 1)
        return ln_chi2_tail(statistic if statistic >= TIE * n else 0, degrees)

    def wants(table: Floats, least: float) -> bool:
        statistic = contribution(table).sum() - n
        before, after = ln_p(statistic, len(table)), ln_p(statistic - least, len(table) - 1)
        return after <= before + TIE * max(1, abs(before))

    def loss(a: Floats, b: Floats) -> Floats:
        n_a, n_b = a.sum(axis=-1, keepdims=True), b.sum(axis=-1, keepdims=True)
        return n * (n_a * n_b / (n_a + n_b) * (a / n_a - b / n_b) ** 2 / totals).sum(axis=-1)

    min_weight = max(5, np.floor(np.sqrt(n) + 0.5)) * (1 - 1e-12)
    return _merge(cells, cells.limits(**limits), loss, wants, min_weight)


def modl_interval_cost(counts: Floats) -> Floats:
    n_classes = counts.shape[-1]
    labels = gammaln(counts + 1).sum(axis=-1)
    return gammaln(counts.sum(axis=-1) + n_classes) - gammaln(n_classes) - labels


def modl_prior(n: float, n_bins: int) -> float:
    return np.log(n) + gammaln(n + n_bins) - gammaln(n_bins) - gammaln(n + 1)


def modl_cost(table: Floats) -> float:
    return modl_prior(table.sum(), len(table)) + modl_interval_cost(table).sum()


def modl(cells: CellTable, limits: SizeLimits) -> CutPoints:
    counts = cells.present
    checked = cells.limits(**limits)
    if counts.shape[1] < 2:
        return CutPoints([])
    # The costs are differences of numbers as large as ln N!, and so is their rounding.
    least_gain = max(1e-9, 1e-14 * gammaln(counts.sum() + 1))
    starts = _cheapest_on_merge_path(counts, checked)
    while True:
        cost = modl_cost(np.add.reduceat(counts, starts))
        moves = _moves(counts, starts, checked)
        gains = [cost - modl_cost(np.add.reduceat(counts, move)) for move in moves]
        if not moves or max(gains) <= least_gain:
            return cells.cut_below(starts[1:])
        starts = moves[first_best(gains)]


def _cheapest_on_merge_path(counts: Floats, limits: CheckedLimits) -> list[int]:
    def loss(a: Floats, b: Floats) -> Floats:
        return modl_interval_cost(a + b) - modl_interval_cost(a) - modl_interval_cost(b)

    starts = list(range(len(counts)))
    _merge_undersized(counts, starts, loss, limits.min_weight)
    path, costs = [], []
    while True:
        table = np.add.reduceat(counts, starts)
        if len(starts) <= limits.max_bins:
            path.append(starts.copy())
            costs.append(modl_cost(table))
        if len(starts) == 1:
            return path[::-1][first_best(-np.array(costs[::-1]))]
        del starts[_cheapest_merge(table, loss)[0]]


def _moves(counts: Floats, starts: list[int], limits: CheckedLimits) -> list[list[int]]:
    """Each run of one, two or three intervals replaced by the best two that cover it."""
    edges = [*starts, len(counts)]
    shortest = 1 if len(starts) < limits.max_bins else 2
    moves = []
    for size in range(shortest, 4):
        for first in range(len(starts) - size + 1):
            union = counts[edges[first] : edges[first + size]]
            left, right = np.cumsum(union, axis=0)[:-1], np.cumsum(union[::-1], axis=0)[-2::-1]
            allowed = np.minimum(left.sum(axis=1), right.sum(axis=1)) >= limits.min_weight
            if len(union) > 1 and allowed.any():
                sides = modl_interval_cost(left) + modl_interval_cost(right)
                gains = modl_interval_cost(union.sum(axis=0)) - sides
                at = edges[first] + 1 + first_best(np.where(allowed, gains, -np.inf))
                moves.append([*starts[: first + 1], at, *starts[first + size :]])
    return moves
