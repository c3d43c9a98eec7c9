"""Refits on bootstrap samples and on permuted targets, from their definitions."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from cutwise._data.summaries import Fits
from cutwise._kernels import kernels
from cutwise._types import Effort, Floats, Resampling
from cutwise.reference.merging import ln_chi2_tail

_TIE = 1e-10


def _mixed(state: int) -> int:
    """The output function of SplitMix64."""
    state %= 2**64
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
    return state ^ state >> 31


def _draws(seed: int, resample: int) -> Iterator[int]:
    start = _mixed(_mixed(seed) + resample)
    return (_mixed(start + step * 0x9E3779B97F4A7C15) for step in count(1))


def _fit(given: Resampling, target: Any, weights: Floats, effort: Effort) -> Fits:
    """By the twin of the method, since the reference is in use wherever this runs."""
    values = given.values.astype(np.float32) if given.float32 else given.values
    column = [("x", values, given.special)], [given.method]
    if given.n_classes:
        return kernels.fit_columns(*column, (target, given.n_classes, weights), effort)
    return kernels.fit_amount_columns(*column, (target, weights), effort)


def _weights(given: Resampling) -> Floats:
    return np.ones(len(given.values)) if given.weights is None else given.weights


def bootstrap_cuts(given: Resampling, effort: Effort) -> tuple[Floats, NDArray[Any]]:
    n_rows, cuts = len(given.values), []
    for resample in range(given.n_resamples):
        draws = _draws(given.seed, resample)
        counts = np.bincount([next(draws) % n_rows for _ in range(n_rows)], minlength=n_rows)
        cuts.append(_fit(given, given.target, counts * _weights(given), effort)["cuts"])
    return np.concatenate(cuts), np.array([len(found) for found in cuts])


def permuted_evidence(given: Resampling, n_ordered: int, effort: Effort) -> Floats:
    values, evidence = given.values, []
    ordered, others = values[:n_ordered], np.unique(values[n_ordered:], return_inverse=True)[1]
    finite = np.unique(ordered[np.isfinite(ordered)])
    for resample in range(given.n_resamples + 1):
        order, draws = np.arange(len(values)), _draws(given.seed, resample)
        if resample:
            for row in range(1, len(values)):
                other = next(draws) % (row + 1)
                order[[row, other]] = order[[other, row]]
        target = given.target[order]
        weights = _weights(given) if given.n_classes else _weights(given)[order]
        fit = _fit(given, target, weights, effort)
        if given.class_scores:
            target = np.array(given.class_scores)[target]
        of_method = fit["cuts"].searchsorted(ordered, "left" if fit["right_closed"][0] else "right")
        single = _best_cut(ordered, finite[1:], target, weights)
        for codes in of_method, single:
            bins = np.unique(np.concatenate([codes, -1 - others]), return_inverse=True)[1]
            if target.dtype.kind == "f":
                chi2, degrees = _cochran(bins, target, weights), bins.max()
            else:
                chi2, degrees = _g(bins, target, weights), bins.max() * (given.n_classes - 1)
            evidence.append(-ln_chi2_tail(chi2, degrees))
    return np.array(evidence)


def _best_cut(ordered: Floats, cuts: Floats, target: Any, weights: Floats) -> NDArray[np.intp]:
    """The side of each ordered row, which come first, under the cut that explains the most."""
    sides = [(ordered >= cut).astype(np.intp) for cut in cuts]
    if not sides:
        return np.zeros(len(ordered), np.intp)
    rows = slice(len(ordered))
    if target.dtype.kind == "f":
        sums = (weights * (target - np.average(target, weights=weights)))[rows]
        gains = [(np.bincount(s, sums) ** 2 / np.bincount(s, weights[rows])).sum() for s in sides]
    else:
        gains = [_likelihood(side, target[rows], weights[rows]) for side in sides]
    return sides[np.argmax(np.array(gains) >= max(gains) - _TIE * abs(max(gains)))]


def _likelihood(bins: NDArray[np.intp], classes: Any, weights: Floats) -> float:
    table = np.zeros((bins.max() + 1, int(classes.max()) + 1))
    np.add.at(table, (bins, classes), weights)
    return float(xlogy(table, table / table.sum(axis=1, keepdims=True)).sum())


def _g(bins: NDArray[np.intp], classes: Any, weights: Floats) -> float:
    return 2 * (_likelihood(bins, classes, weights) - _likelihood(0 * bins, classes, weights))


def _cochran(bins: NDArray[np.intp], amounts: Floats, weights: Floats) -> float:
    if not np.ptp(amounts):
        return 0.0
    amounts = (amounts - amounts[0]) / np.ptp(amounts)
    totals = np.bincount(bins, weights)
    means = np.bincount(bins, weights * amounts) / totals
    overall = np.sum((weights * (amounts - np.average(amounts, weights=weights))) ** 2)
    within = np.bincount(bins, (weights * (amounts - means[bins])) ** 2)
    precisions = totals**2 / np.maximum(within, overall * totals / totals.sum())
    return float(precisions @ (means - np.average(means, weights=precisions)) ** 2)
