"""Where a step of the target may lie between two cuts, by its profile likelihood.

Siegmund, "Confidence sets in change-point problems", 1988.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from cutwise._types import Floats, Resampling

_LEAST_VARIANCE = float(np.finfo(float).eps)


def likely_ranges(column: Resampling, n_ordered: int, cuts: Floats, confidence: float) -> Floats:
    """For each cut, the first and last likely place of one step between its firm neighbours."""
    rows = np.flatnonzero(np.isfinite(column.values[:n_ordered]))
    values, target = column.values[rows], column.target[rows]
    weights = np.ones(len(rows)) if column.weights is None else column.weights[rows]
    if column.class_scores:
        target = np.array(column.class_scores)[target]
    allowance = -2 * math.log(1 - math.sqrt(confidence))
    edges = np.array([0, *values.searchsorted(cuts), len(values)])
    firm = edges[_firm_edges(edges, target, weights)]
    of_target = _of_amounts if target.dtype.kind == "f" else _of_classes

    @cache
    def between(start: int, end: int) -> Floats | None:
        near = values[start:end]
        if not len(gaps := np.flatnonzero(near[:-1] < near[1:])):
            return None
        ratios = of_target(target[start:end], weights[start:end])[gaps]
        likely = gaps[ratios >= ratios.max() - allowance][[0, -1]]
        return near[likely] / 2 + near[likely + 1] / 2

    starts = firm.take(firm.searchsorted(edges[1:-1]) - 1, mode="clip")
    ends = firm.take(firm.searchsorted(edges[1:-1], "right"), mode="clip")
    ranges = np.column_stack([cuts, cuts])
    for at, found in enumerate(map(between, starts, ends)):
        if found is not None:
            ranges[at] = found
    return ranges


def _firm_edges(edges: NDArray[np.intp], target: Any, weights: Floats) -> NDArray[np.bool_]:
    """The two ends, and the cuts that stay when the weakest go until all pass Schwarz's criterion.

    A method that cuts noise puts its cuts around runs of like rows. Between two such cuts, a step
    looks sharp wherever it is, so they must not bound the search for one.
    """
    is_firm = np.ones(len(edges), bool)
    if not len(target):
        return is_firm
    owners = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    if target.dtype.kind == "f":
        likelihood, sums = _of_means, _standard_sums(owners, len(edges) - 1, target, weights)
    else:
        by_class = (weights * (target == label) for label in np.unique(target))
        sums = np.column_stack([np.bincount(owners, rows, len(edges) - 1) for rows in by_class])
        likelihood = _of_rates
    # A step has a parameter for its place, and one for its mean or for each rate but the last.
    needed = sums.shape[1] * math.log(weights.sum())
    while len(kept := np.flatnonzero(is_firm)) > 2:
        joined = np.add.reduceat(sums, kept[:-1])
        apart = likelihood(joined)
        gains = apart[:-1] + apart[1:] - likelihood(joined[:-1] + joined[1:])
        # Of the weak cuts, all that are weaker than both neighbours can go at once.
        padded = np.pad(gains, 1, constant_values=np.inf)
        is_going = (gains < needed) & (gains < padded[:-2]) & (gains <= padded[2:])
        if not is_going.any():
            break
        is_firm[kept[1:-1][is_going]] = False
    return is_firm


def _standard_sums(owners: Any, n_bins: int, amounts: Floats, weights: Floats) -> Floats:
    """Each bin's weight, and its sum in units of the deviation within bins."""
    scores = _scores(amounts, weights)
    totals, sums = (np.bincount(owners, rows, n_bins) for rows in (weights, weights * scores))
    variance = np.average((scores - sums[owners] / totals[owners]) ** 2, weights=weights)
    return np.column_stack([totals, sums / math.sqrt(max(variance, _LEAST_VARIANCE))])


def _of_means(sums: Floats) -> Floats:
    """Twice the log-likelihood of each bin, but for a constant."""
    return sums[:, 1] ** 2 / np.where(sums[:, 0] > 0, sums[:, 0], 1)


def _of_rates(sums: Floats) -> Floats:
    """Twice the log-likelihood of each bin, from the weight of each class."""
    totals = sums.sum(axis=1)
    return np.asarray(2 * (xlogy(sums, sums).sum(axis=1) - xlogy(totals, totals)))


def _scores(amounts: Floats, weights: Floats) -> Floats:
    """Centred, and within ±1."""
    scores = (amounts - amounts[0]) / (np.ptp(amounts) or 1)
    return np.asarray(scores - np.average(scores, weights=weights))


def _sides(values: Floats) -> Floats:
    """The sums up to each row but the last, and the sums of the rest."""
    return np.array([np.cumsum(values)[:-1], np.cumsum(values[::-1])[-2::-1]])


def _of_classes(classes: Any, weights: Floats) -> Floats:
    """Twice the log-likelihood of a step after each row."""
    totals = _sides(weights)
    counts = (_sides(weights * (classes == label)) for label in np.unique(classes))
    return 2 * np.sum(sum(xlogy(count, count / totals) for count in counts), axis=0)


def _of_amounts(amounts: Floats, weights: Floats) -> Floats:
    """The squares that a step after each row explains, in units of the variance that is left."""
    scores = _scores(amounts, weights)
    explained = (_sides(weights * scores) ** 2 / _sides(weights)).sum(axis=0)
    variance = (weights @ scores**2 - explained.max()) / weights.sum()
    return explained / max(variance, _LEAST_VARIANCE)
