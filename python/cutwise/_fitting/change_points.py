"""Where a step of the target may lie between two cuts, by its profile likelihood.

Siegmund, "Confidence sets in change-point problems", 1988.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import xlogy

from cutwise._types import Floats, Resampling


def likely_ranges(column: Resampling, n_ordered: int, cuts: Floats, confidence: float) -> Floats:
    """For each cut, the first and last likely place of one step between its neighbours."""
    rows = np.flatnonzero(np.isfinite(column.values[:n_ordered]))
    values, target = column.values[rows], column.target[rows]
    weights = np.ones(len(rows)) if column.weights is None else column.weights[rows]
    if column.class_scores:
        target = np.array(column.class_scores)[target]
    allowance = -2 * math.log(1 - math.sqrt(confidence))
    edges = [0, *values.searchsorted(cuts), len(values)]
    ranges = np.column_stack([cuts, cuts])
    for at, ((start, _), (_, end)) in enumerate(pairwise(pairwise(edges))):
        near = values[start:end]
        if len(gaps := np.flatnonzero(near[:-1] < near[1:])):
            of_target = _of_amounts if target.dtype.kind == "f" else _of_classes
            ratios = of_target(target[start:end], weights[start:end])[gaps]
            likely = gaps[ratios >= ratios.max() - allowance][[0, -1]]
            ranges[at] = near[likely] / 2 + near[likely + 1] / 2
    return ranges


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
    scores = (amounts - amounts[0]) / (np.ptp(amounts) or 1)
    scores -= np.average(scores, weights=weights)
    explained = (_sides(weights * scores) ** 2 / _sides(weights)).sum(axis=0)
    variance = (weights @ scores**2 - explained.max()) / weights.sum()
    return explained / max(variance, np.finfo(float).eps)
