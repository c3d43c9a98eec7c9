"""The log-rank and the Youden cut, from their definitions."""

from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from cutwise._types import Floats
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints, first_best


def youden(cells: CellTable, trend: str, event: int, limits: CheckedLimits) -> CutPoints:
    if cells.counts.shape[1] > 2:
        raise ValueError("the method 'youden' needs two classes")
    below = np.cumsum(cells.counts, axis=0)[:-1]
    shares, weights = below / cells.counts.sum(axis=0), below.sum(axis=1)
    specificity, sensitivity = shares[:, 1 - event], 1 - shares[:, event]
    index = sensitivity + specificity - 1
    index = {"auto": np.abs(index), "ascending": index, "descending": -index}[trend]
    is_allowed = np.minimum(weights, cells.counts.sum() - weights) >= limits.min_weight
    index = np.where(is_allowed & (index > TIE), index, -np.inf)
    if limits.max_bins < 2 or not np.isfinite(index).any():
        return CutPoints([])
    return cells.cut_below([first_best(index) + 1])


class _Cut(NamedTuple):
    """The best cut of the interval of cells ``start:end``."""

    start: int
    at: int
    end: int
    statistic: float


def logrank(cells: CellTable, alpha: float, limits: CheckedLimits) -> CutPoints:
    """The classes are those of `cutwise._data.survival`."""
    if cells.counts.shape[1] % 2:
        raise ValueError("the method 'logrank' needs survival times")

    def accepted(start: int, end: int) -> list[_Cut]:
        counts = cells.counts[start:end]
        total, scores = counts.sum(), _scores(counts.sum(axis=0))
        squares = counts.sum(axis=0) @ scores**2
        below = np.cumsum(counts.sum(axis=1))[:-1]
        is_allowed = np.minimum(below, total - below) >= max(limits.min_weight, TIE * total)
        if total <= 1 + TIE or squares <= TIE**2 * total or not is_allowed.any():
            return []
        shares = below[is_allowed] / total
        variances = shares * (1 - shares) * squares * (total / (total - 1))
        statistics = np.abs(np.cumsum(counts @ scores)[:-1][is_allowed]) / np.sqrt(variances)
        best = first_best(statistics)
        cut = _Cut(start, start + 1 + int(is_allowed.argmax()) + best, end, statistics[best])
        is_kept = cut.statistic**2 > TIE * total and p_value(cut.statistic, shares) <= alpha
        return [cut] if is_kept else []

    starts: list[int] = []
    waiting = accepted(0, len(cells.counts))
    while waiting and len(starts) + 1 < limits.max_bins:
        chosen = first_best([cut.statistic for cut in waiting])
        cut = waiting[chosen]
        starts.append(cut.at)
        waiting[chosen : chosen + 1] = accepted(cut.start, cut.at) + accepted(cut.at, cut.end)
    return cells.cut_below(starts)


def _scores(counts: Floats) -> Floats:
    """For each class, its event less the Nelson–Aalen cumulative hazard at its time."""
    censored, events = counts[::2], counts[1::2]
    at_risk = np.cumsum((censored + events)[::-1])[::-1]
    hazard = np.cumsum(np.where(events > 0, events / at_risk, 0))
    return np.tile([0, 1], len(hazard)) - hazard.repeat(2)


def p_value(statistic: float, shares: Floats) -> float:
    """The lesser of Lausen and Schumacher's approximation of 1992, and that of 1994."""
    odds = shares / (1 - shares)
    gaps = np.sqrt(np.maximum(1 - odds[:-1] / odds[1:], 0))
    steps = np.maximum(gaps - (statistic**2 / 4 - 1) * gaps**3 / 6, 0)
    for_few = 2 * norm.sf(statistic) + np.exp(-(statistic**2) / 2) / np.pi * steps.sum()
    width = np.log(odds[-1] / odds[0])
    for_many = norm.pdf(statistic) * (4 / statistic + (statistic - 1 / statistic) * width)
    return float(min(for_few, for_many if statistic > 1 else 1, 1))
