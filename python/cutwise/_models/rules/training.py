"""From a binning and classes to rules: rank them, keep the best prefix, and give them points."""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import chdtrc, rel_entr

from cutwise._binning.binning import Binning
from cutwise._binning.rule_base import Learned, conditions_of, firing_strengths, read_degrees
from cutwise._data.table import Input
from cutwise._kernels import effort, kernels
from cutwise._models.base import MAX_GIB, ClassCodes
from cutwise._models.newton import Local, minimum, softmax_and_normalizer
from cutwise._types import Floats

# The inverse of the penalty, as in scikit-learn's LogisticRegression.
C = 10.0
MAX_RULES = 1000
MAX_CONDITIONS = 20
# Without a penalty the search would favour rules that hardly fire, and that the logistic
# regression then cannot use.
RIDGE = 1.0
# The leave-one-out error does not know that a rule was the best of many, and keeps rules that fit
# noise. So each is charged about the logarithm of the number of rules with three conditions.
_CHARGE = 3
# Errors count from this share of the intercept's, so that halving a negligible one earns nothing.
_FLOOR = 0.01
# The greatest chance that a table of pure noise gets any rule.
_FALSE_ALARMS = 0.05
# The share of the greatest rise that another class needs to name a rule.
_MIN_RISE = 0.1


class Examples(NamedTuple):
    given: Input
    codes: ClassCodes
    n_classes: int
    # As given: they set the level of the probabilities, and the printed figures.
    weights: Floats
    # Scaled to count rows: they choose the rules, and shrink their points.
    evidence: Floats
    # Whether a weight stands for that many rows, rather than for one that matters more.
    are_frequencies: bool


def train(binning: Binning, examples: Examples, max_rules: int, max_conditions: int) -> Learned:
    given, codes, n_classes, weights, evidence, _ = examples
    # The only bin of a column holds for every value, and says nothing.
    conditions = [
        condition
        for name, bins in binning.partitions.items()
        for condition in conditions_of(binning, name)
        if bins.n_bins > 1 or condition.code > 0
    ]
    _check_size(given.n_rows, len(conditions), n_classes, max_rules)
    degrees = read_degrees(binning, given, binning.partitions)
    ranked, errors = kernels.rank_rules(
        [degrees[condition] for condition in conditions],
        [binning.schema.positions[condition.column] for condition in conditions],
        (codes.astype(np.uint16), n_classes, evidence),
        (max_rules, max_conditions, RIDGE),
        effort(binning.n_jobs, given.n_rows * len(conditions) // 10),
    )
    rules = tuple(tuple(conditions[at] for at in rule) for rule in ranked)
    strengths = firing_strengths(rules, degrees, given.n_rows)
    n_kept = _best_length(np.array(errors), strengths, examples, len(conditions))
    rules, strengths = rules[:n_kept], strengths[:, :n_kept]
    # Longer rules are more, and each length has half as much of the risk as the one before.
    bars = [_FALSE_ALARMS / 2 ** len(rule) / comb(len(conditions), len(rule)) for rule in rules]
    if all(_p_value(fired, examples) > bar for fired, bar in zip(strengths.T, bars, strict=True)):
        rules, strengths = (), strengths[:, :0]
    points, intercept = fit_points(strengths, codes, n_classes, evidence)
    scores = points.T @ strengths.T + intercept[:, None]
    if weights is not evidence:
        shift = _level_shift(scores, examples)
        intercept, scores = intercept + shift, scores + shift[:, None]
    labels, lifts = _raised_classes(scores, strengths, points, weights)
    fired = weights @ strengths
    agreed = weights @ (strengths * (codes[:, None] == np.array(labels)))
    support, confidence = fired / weights.sum(), np.minimum(agreed / fired, 1)
    rule_weights = tuple((lifts / fired).tolist())
    return Learned(rules, points, intercept, support, confidence, labels, rule_weights)


def _best_length(errors: Floats, strengths: Floats, examples: Examples, n_conditions: int) -> int:
    evidence = examples.evidence
    charge = _CHARGE * np.log(max(n_conditions, 1)) / evidence.sum() / (examples.n_classes - 1)
    # A rule on heavy rows gains more by chance.
    inflations = np.ones(strengths.shape[1])
    if not examples.are_frequencies:
        squares = (strengths - evidence @ strengths / evidence.sum()) ** 2
        inflations = np.maximum(evidence**2 @ squares / (evidence @ squares), 1)
    # A class of negligible weight leaves the intercept no error.
    relative = errors / max(errors[0], np.finfo(float).tiny)
    return int(np.argmin(np.log(relative + _FLOOR) + charge * np.r_[0, inflations.cumsum()]))


def _p_value(fired: Floats, examples: Examples) -> float:
    """The G-test of one rule against the classes, with Rao and Scott's correction.

    That scales it by the variance of the rule's weighted firing, over that of a crisp rule on
    plain rows.
    """
    evidence = examples.evidence
    sides = (evidence * fired, evidence * (1 - fired))
    table = np.array([np.bincount(examples.codes, side, examples.n_classes) for side in sides])
    (inside, outside), total = table.sum(axis=1), table.sum()
    statistic = 2 * rel_entr(table, np.outer([inside, outside], table.sum(axis=0) / total)).sum()
    squares = evidence if examples.are_frequencies else evidence**2
    scale = squares @ (fired - inside / total) ** 2 / (inside * outside / total)
    return float(chdtrc(examples.n_classes - 1, max(statistic, 0) / scale))


def _level_shift(scores: Floats, examples: Examples) -> Floats:
    """What the intercept lacks for each class's mean probability to be its share of the weights."""
    _, codes, n_classes, weights, evidence, _ = examples
    # The fit starts by adding the logarithms of those shares.
    undone = -np.log(np.bincount(codes, evidence, n_classes))
    no_rules = np.empty((len(codes), 0))
    shift = undone + fit_points(no_rules, codes, n_classes, weights, scores + undone[:, None])[1]
    return shift - shift.mean()


def _raised_classes(
    scores: Floats, strengths: Floats, points: Floats, weights: Floats
) -> tuple[tuple[int, ...], Floats]:
    """The class whose probability each rule raises most, and the total rise of its log-odds.

    ``scores`` are classes by rows. A rule is judged against the model without its points.
    """
    labels, lifts = [], []
    with_rule = softmax_and_normalizer(scores)[0]
    shares = with_rule @ weights / weights.sum()
    is_predicted = np.bincount(scores.argmax(axis=0), weights, len(scores)) > 0
    log_odds = cache(lambda label: weights @ _log_odds(with_rule, label))
    for fired, added in zip(strengths.T, points, strict=True):
        without = softmax_and_normalizer(scores - np.outer(added, fired))[0]
        rises = (with_rule - without) @ weights
        is_common = with_rule @ (weights * fired) / (weights @ fired) > shares
        for label in _likely_names(rises, is_predicted, is_common):
            if (lift := log_odds(label) - weights @ _log_odds(without, label)) > 0:
                break
        labels.append(label)
        lifts.append(lift)
    return tuple(labels), np.array(lifts)


def _likely_names(
    rises: Floats, is_predicted: NDArray[np.bool_], is_common: NDArray[np.bool_]
) -> list[int]:
    """The class that rises most, and before it one that describes the rule's rows better.

    Where rules undo each other, the model without one of them is far from the data. The class that
    rises most from there may be one that the model never predicts.
    """
    # Of classes that tie but for rounding, the first is taken.
    greatest = int(np.argmax(rises >= rises.max() - 1e-9 * np.abs(rises).max()))
    is_fit = rises >= _MIN_RISE * rises.max()
    for is_better in is_predicted, is_common:
        if (is_fit & is_better).any():
            is_fit &= is_better
    if is_fit[greatest] or not is_fit.any():
        return [greatest]
    return [int(np.where(is_fit, rises, 0).argmax()), greatest]


def _log_odds(probabilities: Floats, label: int) -> Floats:
    # The rest is added up, since 1 less a probability near 1 would lose its digits.
    rest = (np.arange(len(probabilities)) != label) @ probabilities
    tiny = np.finfo(float).tiny
    return np.log((probabilities[label] + tiny) / (rest + tiny))


def _check_size(n_rows: int, n_conditions: int, n_classes: int, max_rules: int) -> None:
    per_row = n_conditions + 3 * max_rules + 6 * n_classes
    # Each of the beam's rules has sums for every class, in each share of the rows and when kept.
    per_condition = 8 * (n_classes + max_rules) * (min(16, 1 + n_rows // 4096) + 8)
    gib = 8 * (n_rows * per_row + n_conditions * per_condition) / 2**30
    if gib > MAX_GIB:
        raise ValueError(
            f"max_rules={max_rules} on {n_rows:,} rows, with {n_conditions:,} sets and "
            f"{n_classes:,} classes, needs about {gib:,.1f} GiB of memory, and the limit is "
            f"{MAX_GIB} GiB. Use fewer rows, columns, sets, classes or rules."
        )


# The logistic regression on the firing strengths.


def fit_points(
    strengths: Floats,
    codes: ClassCodes,
    n_classes: int,
    weights: Floats,
    offsets: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """Rules by classes, and the intercept. Each sums to 0 over the classes.

    ``offsets`` are a fixed part of the scores, as classes by rows.

    scikit-learn's exact solver takes the square of the number of classes in time and memory, and
    its others stop too early for a weight of 2 to equal a repeated row.
    """
    rows = np.arange(len(codes))
    inputs = np.vstack([np.ones(len(codes)), strengths.T])
    total = weights.sum()
    shares = weights / total
    # Two classes split their one coefficient in halves, which would halve its penalty.
    penalty = (2 if n_classes == 2 else 1) / C / total
    penalties = np.r_[0.0, np.full(strengths.shape[1], penalty)]
    shape, size = (n_classes, len(inputs)), n_classes * len(inputs)

    def at(coefficients: Floats) -> Local:
        scores = coefficients @ inputs + offsets
        probabilities, normalizers = softmax_and_normalizer(scores)
        ridge = (coefficients**2 @ penalties).sum() / 2
        loss = shares @ (normalizers - scores[codes, rows]) + ridge

        def newton() -> tuple[Floats, Floats]:
            weighted = probabilities * shares
            errors = weighted.copy()
            errors[codes, rows] -= shares
            gradient = _centered(errors @ inputs.T + penalties * coefficients)

            def curvature(flat: Floats) -> Floats:
                changes = flat.reshape(shape) @ inputs
                changes -= np.einsum("kr,kr->r", probabilities, changes)
                changes *= weighted
                return (changes @ inputs.T + penalties * flat.reshape(shape)).ravel()

            # Each class's own block of the Hessian leaves conjugate gradients few steps to take.
            variances = weighted * (1 - probabilities)
            blocks = np.array([(inputs * of_class) @ inputs.T for of_class in variances])
            inverses = np.linalg.pinv(blocks + np.diag(penalties), hermitian=True)

            def roughly_solved(flat: Floats) -> Floats:
                residuals = _centered(flat.reshape(shape))
                return _centered(np.einsum("kij,kj->ki", inverses, residuals)).ravel()

            hessian = LinearOperator((size, size), curvature, dtype=float)
            rough = LinearOperator((size, size), roughly_solved, dtype=float)
            step, _ = cg(hessian, -gradient.ravel(), rtol=1e-3, atol=1e-15, maxiter=200, M=rough)
            return gradient, step.reshape(shape)

        return loss, newton

    start = np.zeros(shape)
    start[:, 0] = np.log(np.bincount(codes, shares, n_classes))
    coefficients = minimum(at, _centered(start), tolerance=1e-13).point
    return coefficients[:, 1:].T.copy(), coefficients[:, 0].copy()


def _centered(by_class: Floats) -> Floats:
    """Adding the same to every class changes no probability."""
    return by_class - by_class.mean(axis=0)
