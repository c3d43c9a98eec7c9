"""The joint fit's model: a smooth value for every cell, and then steps fitted to those.

The smooth values have priors that are learned, and the steps are the bins.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from cutwise._types import Floats, SizeLimits
from cutwise.reference import segments
from cutwise.reference.cells import Numbers, checked_limits, sums_by
from cutwise.reference.families import FamilyTwin

_WALK, _SLOPE, _LEVELS, _ASIDE = range(4)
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


@dataclass
class ColumnRules:
    """As `cutwise._core.fit_joint` describes them."""

    n_cells: int = 0
    n_aside: int = 0
    ordered: bool = False
    trend: str | None = None
    limits: SizeLimits = field(default_factory=SizeLimits)
    bins: list[int] | None = None
    fixed: bool = False

    def __post_init__(self) -> None:
        if self.fixed and self.bins is None:
            self.bins = list(range(self.n_cells))
        if not self.ordered:
            self.trend = None


@dataclass
class Standout:
    """Light cells that stand out, and so have an offset beside their smooth values."""

    cells: slice
    output: int
    offset: float = 0.0


@dataclass(eq=False)
class Effect:
    """A column's part of the model, over the cells that have rows."""

    rules: ColumnRules
    codes: Numbers
    weights: Floats
    # The sums of squares of amounts about each cell's mean.
    squares: Floats
    # These have a row for each cell, and a column for each output. First, the centred goals' sums.
    excesses: Floats
    values: Floats
    # What is taken out of the gradients, once the smooth model is the aim.
    aim: Floats | float = 0.0
    useful: bool = True
    standouts: list[Standout] = field(default_factory=list)
    variances: Floats = field(default_factory=lambda: np.ones(4))

    @property
    def n_ordinary(self) -> int:
        return int((self.codes < self.rules.n_cells).sum())

    @property
    def is_idle(self) -> bool:
        is_flat = self.n_ordinary == len(self.codes) and (self.values == self.values[0]).all()
        return bool(is_flat) and not self.useful and not self.standouts


class CellModel(ABC):
    """A value for each cell of each column. A subclass knows the rows."""

    def __init__(self, family: FamilyTwin, baseline: Floats, total_weight: float) -> None:
        self.family, self.baseline, self.total_weight = family, baseline, total_weight
        # The columns that can tell rows apart, strongest first.
        self.effects: list[Effect] = []
        self.dispersion = 1.0

    @abstractmethod
    def derivatives(self, effect: Effect) -> tuple[Floats, Floats]:
        """For each cell and output, the gradient and the curvature of the loss."""

    @abstractmethod
    def squared_error(self) -> float:
        """The sum of Pearson's squared residuals."""

    def move(self, effect: Effect, values: Floats) -> None:
        effect.values = values

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        """Whether the rows were read again, which rows in memory never need."""
        return False

    def quadratic(self, effect: Effect) -> tuple[Floats, Floats]:
        """Newton's weights h and working sums b, with the other columns held."""
        gradient, h = self.derivatives(effect)
        gradient = gradient - effect.aim
        h = np.maximum(self.family.caution * h, 1e-7 * effect.weights[:, None])
        if not self.family.is_quadratic:
            h = np.maximum(h, np.abs(gradient) / 2)
        return h / self.dispersion, (h * effect.values - gradient) / self.dispersion

    def gain(self) -> float:
        products = sum((effect.excesses * effect.values).sum() for effect in self.effects)
        return float(products / 2 / self.dispersion)


def fit_smooth(model: CellModel) -> None:
    effects = model.effects
    shared = np.full(4, 20 / max(len(effects), 20))
    for effect in effects:
        effect.useful, effect.variances = effect.n_ordinary > 1, shared
    judged = [index for index, effect in enumerate(effects) if effect.useful]
    evidence = {i: _evidence(effects[i], *model.quadratic(effects[i])) for i in judged}
    # For each column and kind of variance, the sum of squares and the degrees of freedom.
    usage = np.zeros((len(effects), 2, 4))
    for sweep in range(30):
        moved = 0.0
        for index in sorted(range(len(effects)), key=partial(_scrambled, sweep)):
            effect = effects[index]
            if effect.is_idle:
                continue
            h, b = model.quadratic(effect)
            if sweep == 3 and effect.useful:
                evidence[index] = np.maximum(evidence[index], _evidence(effect, h, b))
                effect.standouts = _standouts(effect, h, b, model.dispersion)
                if effect.standouts:
                    say = np.ones_like(h)
                    for standout in effect.standouts:
                        say[standout.cells, standout.output] = 1e-9
                    evidence[index] = _evidence(effect, say * h, say * b)
            values, usage[index] = _smooth(effect, h, b)
            effect.variances = (usage[index, 0] + shared) / (usage[index, 1] + 1)
            if sweep >= 6 and model.family.n_outputs == 1:
                values = effect.values + 1.5 * (values - effect.values)
            moved += (h * (values - effect.values) ** 2).sum() / 2
            model.move(effect, values)
        squares, freedom = 1 + (usage / (usage[:, 1:] + 1)).sum(axis=0)
        shared = squares / freedom
        if model.family.dispersions is not None:
            total = model.total_weight
            variance = model.squared_error() / max(total - usage[:, 1].sum(), 1e-4 * total)
            model.dispersion = float(np.clip(variance, *model.family.dispersions))
        if sweep == 3 and judged:
            for index, chance in zip(judged, _chances([evidence[i] for i in judged]), strict=True):
                given = effects[index].rules.bins or []
                effects[index].useful = chance >= 0.3 or len(set(given)) > 1
        n_useful = sum(effect.useful for effect in effects)
        is_settled = sweep > 3 and moved <= max(0.01 * max(n_useful, 1), 1e-4 * model.gain())
        is_renewed = sweep < 29 and model.renew(sweep + 1, is_settled)
        if is_settled and not is_renewed:
            break


def _scrambled(sweep: int, index: int) -> int:
    """A column's place in the order of a sweep. The first sweep takes them as they come."""
    mixed = (sweep << 32 | index) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 % 2**64 if sweep else index


def _design(effect: Effect) -> tuple[Floats, Numbers]:
    """The ordinary cells' values as sums of independent parts, and each part's kind."""
    m = effect.n_ordinary
    if not effect.rules.ordered:
        return np.eye(m), np.full(m, _LEVELS)
    pairs = effect.weights[: m - 1] + effect.weights[1:m]
    gaps = (pairs / pairs.sum() + 1 / (m - 1)) / 2
    is_above = np.tri(m, m - 1, -1)
    design = np.column_stack([is_above * np.sqrt(gaps), is_above @ gaps])
    return design, np.array([_WALK] * (m - 1) + [_SLOPE])


def _posterior(
    design: Floats, kinds: Numbers, variances: Floats, h: Floats, b: Floats
) -> tuple[Floats, Floats, float]:
    """For one output: the values, the usage of each variance, and the log Bayes factor."""
    # The common level has no prior, and centring removes it.
    centred = (design - h @ design / h.sum()) * np.sqrt(variances[kinds])
    precision = np.eye(len(kinds)) + centred.T @ (h[:, None] * centred)
    scores = centred.T @ b
    parts = np.linalg.solve(precision, scores)
    usage = [variances[kinds] * parts**2, 1 - np.diag(np.linalg.inv(precision))]
    by_kind = np.array([np.bincount(kinds, by_part, 4) for by_part in usage], float)
    ln_factor = (scores @ parts - np.linalg.slogdet(precision)[1]) / 2
    return b.sum() / h.sum() + centred @ parts, by_kind, ln_factor


def _standouts(effect: Effect, h: Floats, b: Floats, dispersion: float) -> list[Standout]:
    below = np.append(0, effect.weights[: effect.n_ordinary].cumsum())
    limits = checked_limits(effect.rules.limits, below[-1])
    if not limits.yields:
        return []
    usual = effect.squares.sum() / effect.weights.sum()
    noise = 1 + (effect.squares / effect.weights - usual) / dispersion

    def read(output: int, start: int, end: int) -> segments.Estimate:
        precisions = h[start:end, output]
        variance = max(np.average(noise[start:end], weights=precisions), 1)
        mean = b[start:end, output].sum() / precisions.sum()
        return segments.Estimate(mean, precisions.sum(), variance)

    find = segments.stretches if effect.rules.ordered else segments.levels
    return [
        Standout(slice(*cells), output)
        for output in range(b.shape[1])
        for cells in find(below, limits.min_weight, partial(read, output))
    ]


def _smooth(effect: Effect, h: Floats, b: Floats) -> tuple[Floats, Floats]:
    m, values, usage = effect.n_ordinary, np.zeros_like(b), np.zeros((2, 4))
    left = b.copy()
    for standout in effect.standouts:
        at = standout.cells, standout.output
        left[at] -= h[at] * standout.offset
    for k in range(b.shape[1]):
        if effect.useful:
            design = _design(effect)
            values[:m, k], used, _ = _posterior(*design, effect.variances, h[:m, k], left[:m, k])
            usage += used
        elif m:
            values[:m, k] = left[:m, k].sum() / h[:m, k].sum()
        for standout in effect.standouts:
            if standout.output == k:
                at = standout.cells, k
                standout.offset = (b[at] - h[at] * values[at]).sum() / (h[at].sum() + 1 / 9)
                values[at] += standout.offset
        if m < len(b):
            values[:, k], used = _with_aside(effect, values[:m, k], h[:, k], b[:, k])
            usage[:, _ASIDE] += used
    return values, usage


def _with_aside(effect: Effect, ordinary: Floats, h: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Cells set aside lie around the mean of the ordinary rows, and light ones close to it."""
    m, weights, variance = len(ordinary), effect.weights, 2 * effect.variances[_ASIDE]
    neutral = np.average(ordinary, weights=weights[:m]) if m else 0.0
    rows = np.minimum(weights[m:], weights.sum() - weights[m:])
    capped = 1 / (1 / variance + 1 / (0.05 * rows**2))
    # The unknowns are the ordinary rows' mean, and then each distance from it.
    design = np.eye(len(capped) + 1)
    design[:, 0] = 1
    h, b = np.append(h[:m].sum(), h[m:]), np.append(h[:m].sum() * neutral, b[m:])
    precision = design.T @ (h[:, None] * design) + np.diag([0, *1 / capped])
    covariance = np.linalg.inv(precision)
    level, distances = np.split(covariance @ design.T @ b, [1])
    usage = [distances @ distances / 2, (capped - np.diag(covariance)[1:]).sum() / variance]
    return np.append(ordinary - neutral, distances) + level, np.array(usage)


def _evidence(effect: Effect, h: Floats, b: Floats) -> Floats:
    """The log Bayes factor for each of six variances, each a quarter of the one before."""
    m, design = effect.n_ordinary, _design(effect)
    outputs = list(zip(h[:m].T, b[:m].T, strict=True))
    variances = [np.full(4, 0.25**scale) for scale in range(6)]
    price = 0 if effect.rules.ordered else np.log(max(m / 5, 1))
    factors = [sum(_posterior(*design, v, *output)[2] for output in outputs) for v in variances]
    return np.asarray(np.array(factors) - price)


def _chances(evidence: list[Floats]) -> Floats:
    """That each column is useful, when their share and their usual scale are learned too."""
    scales = np.arange(6)
    # One row for each usual scale, and one column for each column.
    costs = 2 * np.abs(scales[:, None, None] - scales)
    factors = np.exp(np.minimum((np.array(evidence) - costs).max(axis=2), 500))
    chances = factors / (factors + 1)
    for _ in range(200):
        share = (chances.sum(axis=1, keepdims=True) + 0.5) / (len(evidence) + 1)
        likelihoods = share * factors + 1 - share
        chances = share * factors / likelihoods
    return np.asarray(chances[(np.log(likelihoods).sum(axis=1) - 2 * scales).argmax()])


def fit_steps(model: CellModel, penalty: float) -> list[Numbers]:
    """Makes the values steps, and returns the bin of each column's ordinary cells."""
    model.renew(None, True)
    # Without its gradients, the smooth model is the best one, whatever the link.
    for effect in model.effects:
        effect.aim = model.derivatives(effect)[0]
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
            values = (sums_by(groups, b) / sums_by(groups, h))[groups]
            moved += (h * (values - effect.values) ** 2).sum() / 2
            model.move(effect, values)
        is_settled = moved <= 0.1 * penalty * len(active)
        is_renewed = sweep < 7 and model.renew(None, is_settled)
        if is_settled and not is_renewed:
            break
    return bins


def _ranks(numbers: Numbers) -> Numbers:
    return np.unique(numbers, return_inverse=True)[1]


def _runs(effect: Effect) -> Numbers:
    """The cells in a row. Cuts fall only between cells of different runs."""
    m, rules = effect.n_ordinary, effect.rules
    if rules.bins is not None:
        runs = _ranks(np.array(rules.bins, np.intp)[effect.codes[:m]])
    elif not (effect.useful or effect.standouts):
        runs = np.zeros(m, np.intp)
    elif rules.ordered:
        runs = np.arange(m)
    else:
        scores = _scores(effect)
        order = np.argsort(scores)
        runs = np.append(0, np.cumsum(np.diff(scores[order]) > _SAME))[np.argsort(order)]
    if runs.max(initial=0) < _MAX_RUNS or (rules.bins is not None and not rules.trend):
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
    rules = effect.rules
    if not runs.any() or (rules.bins is not None and not rules.trend):
        return runs
    weights = np.bincount(runs, effect.weights[: len(runs)])
    limits = checked_limits(rules.limits, weights.sum())
    if rules.bins is not None:
        penalty, limits = 0.0, checked_limits({}, 0)
    h, b = sums_by(runs, h), sums_by(runs, b)
    m = len(weights)
    b = b - h * b.sum(axis=0) / h.sum(axis=0)
    tie = _SAME * (1 + (b**2 / h).sum() / 2)

    # Both are indexed by a bin's start and end.
    value, mean = np.full((m + 1, m + 1), -np.inf), np.zeros((m + 1, m + 1))
    for start in range(m):
        bin_h, bin_b = h[start:].cumsum(axis=0), b[start:].cumsum(axis=0)
        cost = penalty + tie * (1 + start / m) if start else 0
        is_heavy = weights[start:].cumsum() >= limits.min_weight
        for standout in effect.standouts:
            if start <= runs[standout.cells].min():
                is_heavy[runs[standout.cells].max() - start :] = True
        gain = (bin_b**2 / bin_h).sum(axis=1) / 2
        value[start, start + 1 :] = np.where(is_heavy, gain - cost, -np.inf)
        mean[start, start + 1 :] = (bin_b / bin_h)[:, 0]

    best, best_starts = 0.0, [0]
    for course in _COURSES[rules.trend]:
        found, starts = _search(value, mean, course, penalty, int(min(limits.max_bins, m)))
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
        if is_limited:
            layer -= 1
        starts.insert(0, start)
    return found, starts
