"""The smooth model of the joint fit: a value for every cell, under priors that are learned."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from cutwise._types import Floats
from cutwise.reference import standouts

_WALK, _SLOPE, _LEVELS, _ASIDE = range(4)


@dataclass
class Standout:
    """Light cells that stand out, and so have an offset beside their smooth values."""

    cells: slice
    output: int
    offset: float = 0.0


@dataclass
class Effect:
    """A column's part of the model, over the cells that have rows."""

    rules: dict[str, Any]
    codes: NDArray[np.intp]
    cell_of_row: NDArray[np.intp]
    weights: Floats
    # One row for each cell, and one column for each output.
    values: Floats
    # The sums of squares of amounts about each cell's mean.
    squares: Floats
    useful: bool = True
    standouts: list[Standout] = field(default_factory=list)
    variances: Floats = field(default_factory=lambda: np.ones(4))

    @property
    def n_ordinary(self) -> int:
        return int((self.codes < self.rules["n_cells"]).sum())

    @property
    def is_idle(self) -> bool:
        is_flat = self.n_ordinary == len(self.codes) and (self.values == self.values[0]).all()
        return bool(is_flat) and not self.useful and not self.standouts

    def min_weight(self, total: float) -> float:
        limits = self.rules["limits"]
        least = max(limits.get("min_weight", 0), limits.get("min_share", 0) * total)
        return float(least * (1 - 1e-12))

    def sums(self, rows: Floats) -> Floats:
        return np.column_stack([np.bincount(self.cell_of_row, own) for own in rows.T])


@dataclass
class Model:
    effects: list[Effect]
    link: str
    baseline: Floats
    # What the predictions are fitted to, and the weights, with a row for each row.
    goal: Floats
    weights: Floats
    dispersion: float = 1.0

    def terms(self) -> Floats:
        return sum((own.values[own.cell_of_row] for own in self.effects), np.zeros_like(self.goal))

    def predict(self) -> Floats:
        scores = self.baseline + self.terms()
        if self.link == "identity":
            return scores
        return np.asarray(expit(scores) if self.link == "logistic" else softmax(scores, axis=1))

    def moments(self, effect: Effect) -> tuple[Floats, Floats]:
        """For each cell and output, the gradient and the curvature of the log-likelihood."""
        p = self.predict()
        return effect.sums(self.weights * (self.goal - p)), effect.sums(self.weights * p * (1 - p))

    def move(self, effect: Effect, values: Floats) -> None:
        effect.values = values

    def aim_at_predictions(self) -> None:
        self.goal = self.predict()

    def squared_error(self) -> float:
        return float((self.weights * (self.goal - self.predict()) ** 2).sum())

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        """Whether the rows were read again, which rows in memory never need."""
        return False

    def quadratic(self, effect: Effect) -> tuple[Floats, Floats]:
        """Newton's weights h and working sums b, with the other columns held."""
        (gradient, slope), h = self.moments(effect), effect.weights[:, None]
        if self.link != "identity":
            slope = slope * (1.5 if self.link == "softmax" else 1)
            h = np.maximum(np.maximum(slope, np.abs(gradient) / 2), 1e-7 * h)
        return h / self.dispersion, (gradient + h * effect.values) / self.dispersion

    def gain(self) -> float:
        centred = self.goal - (self.weights * self.goal).sum(axis=0) / self.weights.sum()
        return float((self.weights * centred * self.terms()).sum() / 2 / self.dispersion)


def fit_smooth(model: Model) -> None:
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
        for index in _visiting_order(sweep, len(effects)):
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
            if sweep >= 6 and model.link != "softmax":
                values = effect.values + 1.5 * (values - effect.values)
            moved += (h * (values - effect.values) ** 2).sum() / 2
            model.move(effect, values)
        squares, freedom = 1 + (usage / (usage[:, 1:] + 1)).sum(axis=0)
        shared = squares / freedom
        if model.link == "identity":
            total = model.weights.sum()
            variance = model.squared_error() / max(total - usage[:, 1].sum(), 1e-4 * total)
            model.dispersion = float(np.clip(variance, 1e-8, 1))
        if sweep == 3 and judged:
            for index, chance in zip(judged, _chances([evidence[i] for i in judged]), strict=True):
                given = effects[index].rules["bins"] or []
                effects[index].useful = chance >= 0.3 or len(set(given)) > 1
        n_useful = sum(effect.useful for effect in effects)
        is_settled = sweep > 3 and moved <= max(0.01 * max(n_useful, 1), 1e-4 * model.gain())
        if sweep < 29 and not model.renew(sweep + 1, is_settled) and is_settled:
            break


def _visiting_order(sweep: int, n_columns: int) -> list[int]:
    def scrambled(index: int) -> int:
        mixed = (sweep << 32 | index) * 0x9E3779B97F4A7C15 % 2**64
        return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 % 2**64

    return sorted(range(n_columns), key=scrambled if sweep else int)


def _design(effect: Effect) -> tuple[Floats, NDArray[np.intp]]:
    """The ordinary cells' values as sums of independent parts, and each part's kind."""
    m = effect.n_ordinary
    if not effect.rules["ordered"]:
        return np.eye(m), np.full(m, _LEVELS)
    pairs = effect.weights[: m - 1] + effect.weights[1:m]
    gaps = (pairs / pairs.sum() + 1 / (m - 1)) / 2
    is_above = np.tri(m, m - 1, -1)
    design = np.column_stack([is_above * np.sqrt(gaps), is_above @ gaps])
    return design, np.array([_WALK] * (m - 1) + [_SLOPE])


def _posterior(
    design: Floats, kinds: NDArray[np.intp], variances: Floats, h: Floats, b: Floats
) -> tuple[Floats, Floats, float]:
    """For one output: the values, the usage of each variance, and the log Bayes factor."""
    # The common level has no prior, and centring removes it.
    centred = (design - h @ design / h.sum()) * np.sqrt(variances[kinds])
    precision = np.eye(len(kinds)) + centred.T @ (h[:, None] * centred)
    scores = centred.T @ b
    parts = np.linalg.solve(precision, scores)
    usage = [variances[kinds] * parts**2, 1 - np.diag(np.linalg.inv(precision))]
    return (
        b.sum() / h.sum() + centred @ parts,
        np.array([np.bincount(kinds, own, 4) for own in usage]),
        (scores @ parts - np.linalg.slogdet(precision)[1]) / 2,
    )


def _standouts(effect: Effect, h: Floats, b: Floats, dispersion: float) -> list[Standout]:
    m, limits = effect.n_ordinary, effect.rules["limits"]
    if not limits.get("yields"):
        return []
    below = np.append(0, effect.weights[:m].cumsum())
    least = effect.min_weight(below[-1])
    usual = effect.squares.sum() / effect.weights.sum()
    noise = 1 + (effect.squares / effect.weights - usual) / dispersion

    def read(output: int, start: int, end: int) -> standouts.Estimate:
        precisions = h[start:end, output]
        variance = max(np.average(noise[start:end], weights=precisions), 1)
        mean = b[start:end, output].sum() / precisions.sum()
        return standouts.Estimate(mean, precisions.sum(), variance)

    find = standouts.stretches if effect.rules["ordered"] else standouts.levels
    return [
        Standout(slice(*cells), output)
        for output in range(b.shape[1])
        for cells in find(below, least, partial(read, output))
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
    price = 0 if effect.rules["ordered"] else np.log(max(m / 5, 1))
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
