"""The priors of the joint fit's main effects: their posteriors, and the evidence for them."""

from functools import partial

import numpy as np

from cutwise._types import Floats
from cutwise.reference import segments
from cutwise.reference.cells import Numbers, checked_limits, sums_by
from cutwise.reference.joint_model import Blocks, Effect, Standout

_WALK, _SLOPE, _LEVELS, _ASIDE = range(4)


def walk_gaps(weights: Floats) -> Floats:
    """A length of 1 is spread between the cells, half evenly and half by their weights."""
    pairs = weights[:-1] + weights[1:]
    return np.asarray((pairs / pairs.sum() + 1 / max(len(pairs), 1)) / 2)


def _design(effect: Effect) -> tuple[Floats, Numbers]:
    """The ordinary cells' values as sums of independent parts, and each part's kind."""
    m = effect.n_ordinary
    if not effect.rules.ordered:
        return np.eye(m), np.full(m, _LEVELS)
    gaps = walk_gaps(effect.weights[:m])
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


def blocks_posterior(blocks: Blocks, h: Floats, b: Floats) -> tuple[Floats, float, float]:
    """For one output: the cells' values, their freedom, and the log Bayes factor."""
    h, b = sums_by(blocks.of_cell, np.column_stack([h, b])).T
    kinds, variances = np.full(len(h), _LEVELS), np.full(4, blocks.variance)
    values, usage, ln_factor = _posterior(np.eye(len(h)), kinds, variances, h, b)
    return values[blocks.of_cell], usage[1].sum(), ln_factor


def find_standouts(effect: Effect, h: Floats, b: Floats, dispersion: float) -> list[Standout]:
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


def smooth_values(effect: Effect, h: Floats, b: Floats) -> Floats:
    """The posterior means. The effect keeps what they use of its variances."""
    m, values, usage = effect.n_ordinary, np.zeros_like(b), np.zeros((2, 4))
    left, of_blocks = b.copy(), 0.0
    for standout in effect.standouts:
        at = standout.cells, standout.output
        left[at] -= h[at] * standout.offset
    for k in range(b.shape[1]):
        if effect.blocks is not None:
            values[:m, k], freedom, _ = blocks_posterior(effect.blocks, h[:m, k], left[:m, k])
            of_blocks += freedom
        elif effect.useful:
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
    effect.usage, effect.freedom = usage, usage[1].sum() + of_blocks
    return values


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


def smooth_factor(effect: Effect, variances: Floats, h: Floats, b: Floats) -> float:
    """The log Bayes factor for the ordinary cells to differ, under these variances."""
    m, design = effect.n_ordinary, _design(effect)
    outputs = zip(h[:m].T, b[:m].T, strict=True)
    return sum(_posterior(*design, variances, *output)[2] for output in outputs)


def evidence_by_scale(effect: Effect, h: Floats, b: Floats) -> Floats:
    """The log Bayes factor for each of six variances, each a quarter of the one before."""
    price = 0 if effect.rules.ordered else np.log(max(effect.n_ordinary / 5, 1))
    return np.array([smooth_factor(effect, np.full(4, 0.25**k), h, b) - price for k in range(6)])


def useful_chances(evidence: list[Floats]) -> Floats:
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
