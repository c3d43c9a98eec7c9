"""The bins of the joint fit: steps fitted to the smooth model's predictions."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Floats
from cutwise.reference.joint_smooth import Effect, Model

Numbers = NDArray[np.intp]

_MAX_RUNS = 256
_SAME = 1e-9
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


def fit_steps(model: Model, penalty: float) -> list[Numbers]:
    """Makes the values steps, and returns the bin of each column's ordinary cells."""
    model.renew(None, True)
    model.aim_at_predictions()
    runs = [_runs(effect) for effect in model.effects]
    bins = list(runs)
    active = [index for index, effect in enumerate(model.effects) if not effect.is_idle]
    for sweep in range(8):
        moved = 0.0
        for index in reversed(active):
            effect = model.effects[index]
            h, b = model.quadratic(effect)
            bins[index] = _best_bins(effect, runs[index], h, b, penalty)
            groups = _ranks(np.append(bins[index], len(h) + np.arange(len(h) - effect.n_ordinary)))
            values = (_sums(b, groups) / _sums(h, groups))[groups]
            moved += (h * (values - effect.values) ** 2).sum() / 2
            model.move(effect, values)
        is_settled = moved <= 0.1 * penalty * len(active)
        if sweep < 7 and not model.renew(None, is_settled) and is_settled:
            break
    return bins


def _ranks(numbers: Numbers) -> Numbers:
    return np.unique(numbers, return_inverse=True)[1]


def _sums(cells: Floats, groups: Numbers) -> Floats:
    return np.column_stack([np.bincount(groups, own[: len(groups)]) for own in cells.T])


def _runs(effect: Effect) -> Numbers:
    """The cells in a row. Cuts fall only between cells of different runs."""
    m, rules = effect.n_ordinary, effect.rules
    if rules["bins"] is not None:
        runs = _ranks(np.array(rules["bins"], np.intp)[effect.codes[:m]])
    elif not (effect.useful or effect.standouts):
        runs = np.zeros(m, np.intp)
    elif rules["ordered"]:
        runs = np.arange(m)
    else:
        scores = _scores(effect)
        order = np.argsort(scores)
        runs = np.append(0, np.cumsum(np.diff(scores[order]) > _SAME))[np.argsort(order)]
    if runs.max(initial=0) < _MAX_RUNS or (rules["bins"] is not None and not rules["trend"]):
        return runs
    weights = np.bincount(runs, effect.weights[:m])
    means = np.bincount(runs, effect.weights[:m] * _scores(effect)) / weights
    by_weight = np.cumsum([0, *(weights[:-1] + weights[1:])])
    by_change = np.cumsum([0, *np.abs(np.diff(means))])
    share = (by_weight / by_weight[-1] + by_change / (by_change[-1] + _SAME)) / 2
    return _ranks(np.minimum(share * _MAX_RUNS, _MAX_RUNS - 1).astype(np.intp)[runs])


def _scores(effect: Effect) -> Floats:
    """Each ordinary cell's value, or its first principal component by power iteration."""
    values, weights = effect.values[: effect.n_ordinary], effect.weights[: effect.n_ordinary]
    if values.shape[1] == 1:
        return values[:, 0]
    values = values - weights @ values / weights.sum()
    covariance = values.T @ (weights[:, None] * values)
    axis = np.eye(len(covariance))[np.diag(covariance).argmax()]
    for _ in range(20):
        axis = covariance @ axis
        axis /= np.linalg.norm(axis) or 1
    return np.asarray(values @ axis)


def _best_bins(effect: Effect, runs: Numbers, h: Floats, b: Floats, penalty: float) -> Numbers:
    rules, limits = effect.rules, effect.rules["limits"]
    if not runs.any() or (rules["bins"] is not None and not rules["trend"]):
        return runs
    if rules["bins"] is not None:
        penalty, limits = 0.0, {}
    weights = np.bincount(runs, effect.weights[: len(runs)])
    least = effect.min_weight(weights.sum()) if limits else 0
    h, b, m = _sums(h, runs), _sums(b, runs), len(weights)
    b = b - h * b.sum(axis=0) / h.sum(axis=0)
    tie = _SAME * (1 + (b**2 / h).sum() / 2)

    # Both are indexed by a bin's start and end.
    value, mean = np.full((m + 1, m + 1), -np.inf), np.zeros((m + 1, m + 1))
    for start in range(m):
        bin_h, bin_b = h[start:].cumsum(axis=0), b[start:].cumsum(axis=0)
        cost = penalty + tie * (1 + start / m) if start else 0
        is_heavy = weights[start:].cumsum() >= least
        for standout in effect.standouts:
            if start <= runs[standout.cells].min():
                is_heavy[runs[standout.cells].max() - start :] = True
        gain = (bin_b**2 / bin_h).sum(axis=1) / 2
        value[start, start + 1 :] = np.where(is_heavy, gain - cost, -np.inf)
        mean[start, start + 1 :] = (bin_b / bin_h)[:, 0]

    best, best_starts = 0.0, [0]
    for course in _COURSES[rules["trend"]]:
        found, starts = _search(value, mean, course, penalty, min(limits.get("max_bins") or m, m))
        if found > best + tie / 4 / m:
            best, best_starts = found, starts
    return np.searchsorted(best_starts, runs, "right") - 1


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
                follows = (sign * steps > _SAME) | (sign == 0)
                options = np.where(follows[:, None], reached, -np.inf).reshape(m + 1, -1)
                best[layer, leg, start] = value[start] + options.max(axis=1)
                before[layer, leg, start] = options.argmax(axis=1)

    leg, start = divmod(int(best[-1, :, :, m].argmax()), m + 1)
    found, layer, end, starts = best[-1, leg, start, m], len(best) - 1, m, [start]
    while start:
        (leg, start), end = divmod(int(before[layer, leg, start, end]), m + 1), start
        layer -= is_limited
        starts.insert(0, start)
    return found, starts
