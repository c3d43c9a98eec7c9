"""The merging methods. A partition is the list of the first cell of each interval."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import gammainc, gammaln

from cutwise._types import Floats
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints, first_best
from cutwise.reference.splitting import pair_chi2

Loss = Callable[[Floats, Floats], Floats]
# Whether a method merges on, from its table and the least loss.
Wants = Callable[[Floats, float], bool]


def _cheapest_merge(
    table: Floats, loss: Loss, among: NDArray[np.bool_] | bool = True
) -> tuple[int, float]:
    """The interval that would join its left neighbour, and the loss."""
    losses = np.where(among, loss(table[:-1], table[1:]), np.inf)
    pair = first_best(-losses)
    return pair + 1, losses[pair]


def _merged(counts: Floats, starts: Iterable[int], loss: Loss, limits: CheckedLimits) -> list[int]:
    """Merges the intervals that are too small, and then any, until the limits hold."""
    starts = list(starts)
    while len(starts) > 1:
        table = np.add.reduceat(counts, starts)
        small = table.sum(axis=1) < limits.min_weight
        if not small.any() and len(starts) <= limits.max_bins:
            break
        del starts[_cheapest_merge(table, loss, small[:-1] | small[1:] if small.any() else True)[0]]
    return starts


def _merge(
    cells: CellTable, limits: CheckedLimits, loss: Loss, wants: Wants, method_min_weight: float = 0
) -> CutPoints:
    counts = cells.present
    starts = _merged(counts, range(len(counts)), loss, limits._replace(max_bins=np.inf))
    starts = _merged(counts, starts, loss, limits._replace(min_weight=method_min_weight))
    while len(starts) > 1:
        table = np.add.reduceat(counts, starts)
        interval, least = _cheapest_merge(table, loss)
        if not wants(table, least):
            break
        del starts[interval]
    return cells.cut_below(starts[1:])


def chimerge(
    cells: CellTable, alpha: float, min_expected: float, limits: CheckedLimits
) -> CutPoints:
    threshold = stats.chi2.isf(alpha, cells.present.shape[1] - 1)
    loss = partial(pair_chi2, min_expected=min_expected)
    return _merge(cells, limits, loss, lambda table, least: least <= threshold)


def chi2(cells: CellTable, min_expected: float, limits: CheckedLimits) -> CutPoints:
    """The cells that Chi2 starts from. `together.join_by_consistency` does the rest."""
    counts = cells.present
    loss = partial(pair_chi2, min_expected=min_expected)
    starts = _merged(counts, range(len(counts)), loss, limits)
    table = np.add.reduceat(counts, starts)
    is_mixed = np.count_nonzero(table[:-1] + table[1:], axis=1) > 1
    return cells.cut_below(np.array(starts[1:], dtype=int)[is_mixed])


def one_r(cells: CellTable, min_majority: int, ties: str, limits: CheckedLimits) -> CutPoints:
    counts = cells.present
    if ties == "column":
        # Sums of fractional weights that differ by rounding alone must not decide.
        fractions, exponents = np.frexp(counts)
        traces = np.ldexp(np.round(fractions, 10), exponents).T.tolist()
        counts = counts[:, sorted(range(len(traces)), key=traces.__getitem__, reverse=True)]

    def majority(weights: Floats) -> int:
        return first_best(weights, TIE * weights.max())

    def where_majority_changes(starts: list[int]) -> list[int]:
        classes = list(map(majority, np.add.reduceat(counts, starts)))
        return [0, *np.compress(np.diff(classes) != 0, starts[1:]).tolist()]

    starts = [0]
    for cell in range(1, len(counts)):
        bucket = counts[starts[-1] : cell].sum(axis=0)
        is_full = bucket.max() >= min_majority * (1 - 1e-12)
        if is_full and majority(bucket) != majority(counts[cell]):
            starts.append(cell)
    starts = _merged(counts, where_majority_changes(starts), pair_chi2, limits)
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


def khiops(cells: CellTable, limits: CheckedLimits) -> CutPoints:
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
    return _merge(cells, limits, loss, wants, min_weight)


def modl_interval_cost(counts: Floats) -> Floats:
    n_classes = counts.shape[-1]
    labels = gammaln(counts + 1).sum(axis=-1)
    return gammaln(counts.sum(axis=-1) + n_classes) - gammaln(n_classes) - labels


def modl_prior(n: float, n_bins: int) -> float:
    return np.log(n) + gammaln(n + n_bins) - gammaln(n_bins) - gammaln(n + 1)


def modl_cost(table: Floats) -> float:
    return modl_prior(table.sum(), len(table)) + modl_interval_cost(table).sum()


def modl(cells: CellTable, limits: CheckedLimits) -> CutPoints:
    counts = cells.present
    # The costs are differences of numbers as large as ln N!, and so is their rounding.
    least_gain = max(1e-9, 1e-14 * gammaln(counts.sum() + 1))
    starts = _cheapest_on_merge_path(counts, limits)
    while True:
        cost = modl_cost(np.add.reduceat(counts, starts))
        moves = _moves(counts, starts, limits)
        gains = [cost - modl_cost(np.add.reduceat(counts, move)) for move in moves]
        if not moves or max(gains) <= least_gain:
            return cells.cut_below(starts[1:])
        starts = moves[first_best(gains)]


def _cheapest_on_merge_path(counts: Floats, limits: CheckedLimits) -> list[int]:
    def loss(a: Floats, b: Floats) -> Floats:
        return modl_interval_cost(a + b) - modl_interval_cost(a) - modl_interval_cost(b)

    starts = _merged(counts, range(len(counts)), loss, limits)
    path, costs = [], []
    while True:
        table = np.add.reduceat(counts, starts)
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
