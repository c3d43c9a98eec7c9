"""The joint fit's cells in a row: how they are lined up, merged, and cut into the best steps."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import CheckedLimits, Numbers
from cutwise.reference.joint_model import Effect

SAME = 1e-9
# For each trend, the directions in which the terms may move, one after the other.
_COURSES: dict[str | None, list[tuple[int, ...]]] = {
    None: [(0,)],
    "ascending": [(1,)],
    "descending": [(-1,)],
    "auto": [(1,), (-1,)],
    "peak": [(1, -1)],
    "valley": [(-1, 1)],
    "unimodal": [(1, -1), (-1, 1)],
}


def ranks(numbers: Numbers) -> Numbers:
    return np.unique(numbers, return_inverse=True)[1]


def line_up(values: Floats, weights: Floats) -> Floats:
    """Each row's only value, or its first principal component by power iteration."""
    if values.shape[1] == 1 or not len(values):
        return values[:, 0]
    values = values - weights @ values / weights.sum()
    covariance = values.T @ (weights[:, None] * values)
    axis = np.eye(len(covariance))[::-1][np.diag(covariance)[::-1].argmax()]
    for _ in range(20):
        axis = covariance @ axis
        axis /= np.linalg.norm(axis) or 1
    # Unlike a product of matrices, this gives equal rows equal bits.
    return np.asarray((values * axis).sum(axis=1))


def ordinary_scores(effect: Effect) -> Floats:
    return line_up(effect.values[: effect.n_ordinary], effect.weights[: effect.n_ordinary])


def merged(runs: Numbers, effect: Effect, most: int) -> Numbers:
    """At most so many runs, equally long on a path that counts weight and change alike."""
    if runs.max(initial=0) < most:
        return runs
    of_cell = effect.weights[: len(runs)]
    weights = np.bincount(runs, of_cell)
    means = np.bincount(runs, of_cell * ordinary_scores(effect)) / weights
    paths = [np.cumsum([0, *(weights[:-1] + weights[1:])])]
    changes = np.abs(np.diff(means))
    if changes.sum() > SAME:
        paths.append(np.cumsum([0, *changes]))
    share = np.mean([path / path[-1] for path in paths], axis=0)
    return ranks(np.minimum((share + SAME) * most, most - 1).astype(np.intp)[runs])


def coarse(runs: Numbers, effect: Effect) -> Numbers:
    """The runs that pairs and the peaks of fuzzy sets start from.

    A column gets 2.5 for each effective parameter of its main effect, from 32 up to 96.
    """
    return merged(runs, effect, int(np.clip(2.5 * effect.freedom / effect.values.shape[1], 32, 96)))


def middles(runs: Numbers, weights: Floats) -> Numbers:
    """In each run, the first cell at which half of its weight is reached."""
    below = (np.equal.outer(np.unique(runs), runs) * weights[: len(runs)]).cumsum(axis=1)
    return np.asarray((below < (0.5 - SAME) * below[:, -1:]).sum(axis=1))


def best_steps(
    h: Floats,
    b: Floats,
    weights: Floats,
    penalty: float,
    limits: CheckedLimits,
    trend: str | None = None,
    standouts: Sequence[Numbers] = (),
) -> Numbers:
    """Each cell's bin. One that holds all cells of a standout may be of any weight."""
    m = len(weights)
    b = b - h * b.sum(axis=0) / h.sum(axis=0)
    tie = SAME * (1 + (b**2 / h).sum() / 2)

    # Both are indexed by a bin's start and end.
    value, mean = np.full((m + 1, m + 1), -np.inf), np.zeros((m + 1, m + 1))
    for start in range(m):
        bin_h, bin_b = h[start:].cumsum(axis=0), b[start:].cumsum(axis=0)
        cost = penalty + tie * (1 + start / m) if start else 0
        is_heavy = weights[start:].cumsum() >= limits.min_weight
        for standout in standouts:
            if start <= standout.min():
                is_heavy[standout.max() - start :] = True
        gain = (bin_b**2 / bin_h).sum(axis=1) / 2
        value[start, start + 1 :] = np.where(is_heavy, gain - cost, -np.inf)
        mean[start, start + 1 :] = (bin_b / bin_h)[:, 0]

    best, best_starts = 0.0, [0]
    for course in _COURSES[trend]:
        found, starts = _search(value, mean, course, penalty, int(min(limits.max_bins, m)))
        if found > best + tie / 4 / m:
            best, best_starts = found, starts
    return np.searchsorted(best_starts, np.arange(m), "right") - 1


def _search(
    value: Floats, mean: Floats, course: tuple[int, ...], penalty: float, max_bins: int
) -> tuple[float, list[int]]:
    m = len(value) - 1
    # best[layer, leg, start, end] is the best value of bins that end with the one given, on that
    # leg of the course. Under a limit there are at most layer + 1 of them.
    is_limited = max_bins < m
    best = np.full((max_bins if is_limited else 1, len(course), m + 1, m + 1), -np.inf)
    best[:, :, 0] = value[0]
    before = np.zeros(best.shape, np.intp)
    layers = list(pairwise(range(max_bins))) if is_limited else [(0, 0)]
    for start in range(1, m):
        steps = mean[start, :, None] - mean[:, start]
        for earlier, layer in layers:
            for leg, sign in enumerate(course):
                # For each end, every earlier leg and start.
                reached = best[earlier, : leg + 1, :, start].copy()
                reached[:leg] -= penalty
                follows = (sign * steps > SAME) | (sign == 0)
                options = np.where(follows[:, None], reached, -np.inf).reshape(m + 1, -1)
                best[layer, leg, start] = value[start] + options.max(axis=1)
                before[layer, leg, start] = options.argmax(axis=1)

    leg, start = divmod(int(best[-1, :, :, m].argmax()), m + 1)
    found, layer, end, starts = best[-1, leg, start, m], len(best) - 1, m, [start]
    while start:
        (leg, start), end = divmod(int(before[layer, leg, start, end]), m + 1), start
        if is_limited:
            layer -= 1
        starts.insert(0, start)
    return found, starts
