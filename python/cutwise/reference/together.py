"""Chi2 and Hartemink's method, on the cells of all columns. A column's bins are its cells' bins."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy
from scipy.stats import chi2

from cutwise._types import ClassRows, Effort, Floats
from cutwise.reference.cells import TIE, first_best, sums_by
from cutwise.reference.splitting import pair_chi2

_Bins = NDArray[np.integer[Any]]


def _one_hot(codes: NDArray[np.integer[Any]], size: int) -> Floats:
    return (codes[:, None] == np.arange(size)).astype(float)


def _with_next_joined(bins: _Bins, left: int) -> _Bins:
    return np.where(bins > left, bins - 1, bins)


@np.errstate(all="ignore")
def join_by_consistency(
    cells: Sequence[tuple[NDArray[np.uint32], int]],
    rows: ClassRows,
    max_inconsistency: float,
    min_expected: float,
    effort: Effort,
) -> list[_Bins]:
    labels, n_classes, weights = rows
    assert labels is not None
    has_a_value = np.any([codes < size for codes, size in cells], axis=0)
    weights = np.where(has_a_value, 1.0 if weights is None else weights, 0.0)
    class_weights = _one_hot(labels, n_classes) * weights[:, None]
    counts = [_one_hot(codes, size).T @ class_weights for codes, size in cells]

    def inconsistent(state: list[_Bins]) -> float:
        """The weight of the rows whose class is not the majority among those in equal bins."""
        columns = [
            np.where(codes < size, bins.take(codes, mode="clip"), codes)
            for (codes, size), bins in zip(cells, state, strict=True)
        ]
        groups = np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()
        table = sums_by(groups, class_weights)
        return float((table.sum(axis=1) - table.max(axis=1)).sum())

    def chimerged(column: int, bins: _Bins, t: int) -> _Bins:
        degrees = counts[column].any(axis=0).sum() - 1
        while bins[-1] > 0:
            table = _one_hot(bins, bins[-1] + 1).T @ counts[column]
            losses = pair_chi2(table[:-1], table[1:], min_expected)
            if losses[pair := first_best(-losses)] > 1.5**t * chi2.isf(0.5, degrees):
                break
            bins = _with_next_joined(bins, pair)
        return bins

    state: list[_Bins] = [np.arange(size) for _, size in cells]
    limit = max(max_inconsistency * weights.sum(), inconsistent(state)) + TIE * weights.sum()
    for t in count():
        trial = [chimerged(column, bins, t) for column, bins in enumerate(state)]
        if not any(bins[-1] for bins in state) or inconsistent(trial) > limit:
            break
        state = trial
    active = [column for column, bins in enumerate(state) if bins[-1]]
    while active:
        for column in active.copy():
            trial = [*state[:column], chimerged(column, state[column], t), *state[column + 1 :]]
            is_kept = inconsistent(trial) <= limit
            if is_kept:
                state = trial
            if not (is_kept and state[column][-1]):
                active.remove(column)
        t += 1
    return state


def pair_tables(
    codes: Sequence[NDArray[np.uint8]], sizes: Sequence[int], weights: Floats | None, effort: Effort
) -> Floats:
    indicators = np.hstack(list(map(_one_hot, codes, sizes)))
    return (indicators.T * (1.0 if weights is None else weights) @ indicators).ravel()


def mutual_information(table: Floats) -> float:
    """In nats, and 0 for a table without rows."""
    shares = table / (table.sum() or 1)
    joint, *margins = (xlogy(p, p).sum() for p in (shares, shares.sum(axis=0), shares.sum(axis=1)))
    return float(joint - sum(margins))


def join_by_information(
    tables: Floats, sizes: Sequence[int], n_bins: Sequence[int], effort: Effort
) -> list[_Bins]:
    edges = np.cumsum(sizes)[:-1]
    pairs = [np.hsplit(band, edges) for band in np.vsplit(tables.reshape(sum(sizes), -1), edges)]
    state: list[_Bins] = [np.arange(size) for size in sizes]

    def table(column: int, bins: _Bins, other: int) -> Floats:
        down = _one_hot(bins, bins[-1] + 1)
        across = _one_hot(state[other], state[other][-1] + 1)
        return down.T @ pairs[column][other] @ across

    def information(column: int, bins: _Bins) -> float:
        others = (other for other in range(len(state)) if other != column)
        return sum(mutual_information(table(column, bins, other)) for other in others)

    while unfinished := [at for at, bins in enumerate(state) if bins[-1] >= n_bins[at]]:
        for column in unfinished:
            trials = [_with_next_joined(state[column], left) for left in range(state[column][-1])]
            kept = np.array([information(column, bins) for bins in trials])
            weights = table(column, state[column], column).sum(axis=1)
            tied = np.where(kept >= kept.max() - TIE, weights[:-1] + weights[1:], np.inf)
            state[column] = trials[first_best(-tied, TIE * tied.min())]
    return state
