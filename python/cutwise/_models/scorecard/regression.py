"""Logistic regression of the non-event on the weights of evidence, and its choice of columns."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, ndtr, rel_entr

from cutwise._additive.card import FULL_ROWS, Slope, is_light
from cutwise._additive.family import family_of
from cutwise._additive.model import AdditiveModel, Term, joint_model_of
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._data.weights import RowWeights
from cutwise._models.newton import Local, minimum
from cutwise._models.scorecard.passes import CodedRows, Sweep, TrainingRows
from cutwise._models.scorecard.selection import information_value, weak_columns
from cutwise._pickling import pickled_as
from cutwise._reports.intervals import woe_variances
from cutwise._reports.report import Report, report_of
from cutwise._types import Floats

# Per unit of weight. It keeps copied columns finite, and moves nothing else.
_RIDGE = 1e-10
_MAX_PASSES = 60
# Below this loss per unit of weight, the regression is sure of every training row.
_SEPARATED = 1e-5
# No table could show that a coefficient adds more than this to a column's evidence.
_MAX_LOG_ODDS = 20
_BLOCK = 2**14
# The gain per unit of weight below which a step is the last, and the same once passes are short.
_NEGLIGIBLE, _NEGLIGIBLE_IN_HASTE = 1e-12, 1e-4


class Quadratic(NamedTuple):
    """The log-likelihood near some coefficients, of which the first is the intercept."""

    weight: float
    likelihood: float
    gradient: Floats
    information: Floats

    def merged(self, other: "Quadratic") -> "Quadratic":
        return Quadratic._make(map(operator.add, self, other))


class Regression(NamedTuple):
    """The fitted regression that weighs bins which are not joint ones."""

    names: list[str]
    coefficients: Floats
    # With the ridge and the priors.
    quadratic: Quadratic

    @property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.quadratic.information), np.float64)

    def without(self, names: Sequence[str]) -> "Regression":
        """The best coefficients of the other columns, as far as the quadratic tells."""
        kept = np.array([True, *(name not in names for name in self.names)])
        weight, _, gradient, information = self.quadratic
        narrowed = information[np.ix_(kept, kept)]
        best = np.linalg.solve(narrowed, (information @ self.coefficients + gradient)[kept])
        rest = [name for name in self.names if name not in names]
        return Regression(rest, best, Quadratic(weight, -np.inf, np.zeros(len(best)), narrowed))


class Evidence(NamedTuple):
    """The weight of evidence of each code of each column, and how to read the target."""

    woe: Mapping[str, Floats]
    event: int
    row_weights: RowWeights

    def of_columns(self, names: Sequence[str]) -> "Evidence":
        return self._replace(woe={name: self.woe[name] for name in names})


class Likelihood(NamedTuple):
    """The regression's likelihood, which takes a pass over the rows to evaluate."""

    evidence: Evidence
    run: Sweep
    is_out_of_passes: Callable[[], bool]
    # The columns whose coefficients have a normal prior, with a mean and a variance of 1.
    steadied: Collection[str]

    def plain(self, names: list[str], coefficients: Floats) -> Quadratic:
        return self.run(partial(_quadratic, self.evidence.of_columns(names), coefficients))

    def penalized(self, names: list[str], coefficients: Floats, plain: Quadratic) -> Regression:
        weight, likelihood, gradient, information = plain
        has_prior = np.array([False, *(name in self.steadied for name in names)])
        precisions = np.where(has_prior, 1.0, _RIDGE * weight)
        gaps = np.where(has_prior, coefficients - 1, coefficients)
        found = Quadratic(
            weight,
            likelihood - precisions @ gaps**2 / 2,
            gradient - precisions * gaps,
            information + np.diag(precisions),
        )
        return Regression(names, coefficients, found)

    def maximised(self, start: Regression) -> Regression | None:
        """None if coefficients run away. Each of Newton's trials is a pass over the rows."""
        reached: list[Regression] = []

        def at(coefficients: Floats) -> Local:
            here = self.penalized(start.names, coefficients, self.plain(start.names, coefficients))
            weight, likelihood, gradient, information = here.quadratic

            def newton() -> tuple[Floats, Floats]:
                reached.append(here)
                step: Any = np.linalg.solve(information, gradient)
                return -gradient / weight, step

            return -likelihood / weight, newton

        def negligible() -> float:
            if self._runs_away(reached[-1]):
                return np.inf
            return _NEGLIGIBLE_IN_HASTE if self.is_out_of_passes() else _NEGLIGIBLE

        best, is_settled = minimum(
            at, start.coefficients, negligible=negligible, max_trials=_MAX_PASSES
        )
        if not is_settled or self._runs_away(reached[-1]):
            return None
        names, before, last = reached[-1]
        gradient = last.gradient - last.information @ (best - before)
        return Regression(names, best, last._replace(gradient=gradient))

    def _runs_away(self, fit: Regression) -> bool:
        """If some columns together separate the classes, the likelihood has no maximum."""
        excesses = [
            abs(value - 1) * np.ptp(self.evidence.woe[name])
            for name, value in zip(fit.names, fit.coefficients[1:], strict=True)
            if name not in self.steadied
        ]
        is_sure = -fit.quadratic.likelihood < _SEPARATED * fit.quadratic.weight
        return bool(excesses) and (is_sure or max(excesses) > _MAX_LOG_ODDS)


class RowBlock(NamedTuple):
    """Some rows at some coefficients. The residuals and curvatures are weighted."""

    rows: slice
    # A row for the intercept and for each column.
    design: Floats
    weight: float
    likelihood: float
    residuals: Floats
    curvatures: Floats


def blocks(evidence: Evidence, coefficients: Floats, part: CodedRows) -> Iterator[RowBlock]:
    target = part.target.effective(evidence.row_weights)
    labels = target.codes
    assert labels is not None
    for start in range(0, len(labels), _BLOCK):
        rows = slice(start, start + _BLOCK)
        signs = np.where(labels[rows] == evidence.event, -1.0, 1.0)
        weights = np.ones(len(signs)) if target.weights is None else target.weights[rows]
        design = np.ones((len(coefficients), len(signs)))
        for values, (name, woe) in zip(design[1:], evidence.woe.items(), strict=True):
            # The default mode would fill a buffer first.
            woe.take(part.codes[name][rows], out=values, mode="clip")
        margins = signs * (coefficients @ design)
        # The odds of the less likely class give both the errors and the loss, without overflow.
        odds = np.exp(-np.abs(margins))
        errors = np.where(margins > 0, odds, 1) / (1 + odds)
        likelihood = float(weights @ (np.minimum(margins, 0) - np.log1p(odds)))
        weighted = weights * errors
        yield RowBlock(
            rows, design, weights.sum(), likelihood, weighted * signs, weighted * (1 - errors)
        )


def _quadratic(evidence: Evidence, coefficients: Floats, part: CodedRows) -> Quadratic:
    size = len(coefficients)
    total = Quadratic(0.0, 0.0, np.zeros(size), np.zeros((size, size)))
    for block in blocks(evidence, coefficients, part):
        design = block.design
        gradient = design @ block.residuals
        design *= np.sqrt(block.curvatures)
        total = total.merged(Quadratic(block.weight, block.likelihood, gradient, design @ design.T))
    return total


class _CellSums(NamedTuple):
    # For each cell of each column: the gradient of a term for that cell, and then the information
    # that this term shares with each coefficient.
    sums: Floats
    # For each code of each column's bins, the sum of its rows' residuals.
    misfits: Floats

    def merged(self, other: "_CellSums") -> "_CellSums":
        return _CellSums(self.sums + other.sums, self.misfits + other.misfits)


def _p_values_and_variances(
    fit: Regression, evidence: Evidence, binning: Binning, rows: TrainingRows
) -> tuple[list[float], list[float]]:
    """One of each for every column, from one pass over the rows in their bins and cells."""
    partitions = {name: binning.partitions[name] for name in fit.names}
    cells = rows.cells(binning, fit.names)
    starts = np.cumsum([0, *(cells[name].n_codes for name in fit.names)])
    run = rows.in_bins(partitions, cells)
    found = run(partial(_cell_sums, evidence.of_columns(fit.names), fit.coefficients, starts))
    covariance = fit.covariance
    p_values = [
        _p_value(sums, fit.coefficients, covariance, at)
        for at, sums in enumerate(np.split(found.sums, starts[1:-1]), 1)
    ]
    # Where the card misses a bin's rate, the noise of that bin's evidence adds to the gradient.
    noises = [woe_variances(bins) for bins in partitions.values()]
    owners = np.repeat(np.arange(len(noises)), [*map(len, noises)])
    added = np.bincount(owners, np.concatenate(noises) * found.misfits**2)
    of_slopes = covariance[1:, 1:]
    return p_values, (of_slopes.diagonal() + of_slopes**2 @ added).tolist()


def _cell_sums(
    evidence: Evidence, coefficients: Floats, starts: Floats, part: CodedRows
) -> _CellSums:
    sums = np.zeros((starts[-1], len(coefficients) + 1))
    misfits = {name: np.zeros(len(woe)) for name, woe in evidence.woe.items()}
    for block in blocks(evidence, coefficients, part):
        for name, by_code in misfits.items():
            by_code += np.bincount(part.codes[name][block.rows], block.residuals, len(by_code))
        codes = np.column_stack([part.cells[name][block.rows] for name in evidence.woe])
        places = (codes + starts[:-1]).ravel()
        firsts = np.arange(0, codes.size + 1, codes.shape[1])
        is_in_cell = csr_array((np.ones(codes.size), places, firsts), (len(codes), starts[-1]))
        sums += is_in_cell.T @ np.vstack([block.residuals, block.design * block.curvatures]).T
    return _CellSums(sums, np.concatenate([*misfits.values()]))


def _p_value(sums: Floats, coefficients: Floats, covariance: Floats, at: int) -> float:
    gradient, shared, information = sums[:, 0], sums[:, 1:], sums[:, 1]
    # The fit without this column, as far as the quadratic tells.
    direction = covariance[at] / covariance[at, at]
    gradient = gradient + shared @ direction * coefficients[at]
    covariance = covariance - np.outer(direction, covariance[at])
    # With the added 1, a cell of a few rows cannot make a column significant.
    scales = 1 / (information + 1)
    statistic = scales @ gradient**2
    # The scaled gradients have the covariance diag(alone) - left @ right.T.
    alone, right = scales * information, np.sqrt(scales)[:, None] * shared
    left = right @ covariance
    explained = (left * right).sum(axis=1)
    product = left @ right.T if len(left) < len(coefficients) else right.T @ left
    squares = alone @ (alone - 2 * explained) + (product * product.T).sum()
    # Satterthwaite's χ² has the statistic's mean and variance. The last term is a rare event's.
    mean, variance = (alone - explained).sum(), 2 * squares + scales @ (alone - explained)
    if min(mean, variance) < 1e-9:
        return 1.0
    return float(chdtrc(2 * mean**2 / variance, 2 * mean * statistic / variance))


INTERCEPT = "(intercept)"


@pickled_as("coefficient")
class Coefficient(NamedTuple):
    """One row of a card's table of coefficients."""

    column: str
    coefficient: float
    standard_error: float
    # None for the intercept.
    vif: float | None
    p_value: float

    @classmethod
    def by_wald(cls, column: str, value: float, error: float, vif: float | None) -> "Coefficient":
        """With the p-value that takes the bins as given."""
        return cls(column, value, error, vif, float(2 * ndtr(-abs(value) / error)))


class Weighed(NamedTuple):
    """A model in log-odds of the event, and how it came about."""

    model: AdditiveModel
    # The reason for each column that has no term.
    dropped: dict[str, str]
    coefficients: tuple[Coefficient, ...] = ()
    # That of each coefficient after the intercept, as a `Slope` has it.
    variances: Sequence[float] = ()


def slopes_of(
    coefficients: Sequence[Coefficient], variances: Sequence[float] = ()
) -> dict[str, Slope]:
    pairs = zip_longest(coefficients[1:], variances)
    return {slope.column: Slope(slope.coefficient, variance) for slope, variance in pairs}


class Selection(NamedTuple):
    """The options that drop columns from a card."""

    min_iv: float | None
    max_correlation: float | None
    drop_wrong_signs: bool | None

    @property
    def may_drop(self) -> bool:
        return bool(self.drop_wrong_signs) or (self.min_iv, self.max_correlation) != (None, None)


def whole_joint_model(binning: Binning) -> AdditiveModel | None:
    """None unless one joint model has a term for every column."""
    model = joint_model_of(binning)
    return model if model and len(model.terms) == len(binning.partitions) else None


def regression_model(binning: Binning, coefficients: Sequence[Coefficient]) -> AdditiveModel:
    intercept, *slopes = coefficients
    terms = []
    for slope in slopes:
        bins = binning.partitions[slope.column]
        terms.append(Term((slope.column,), (bins,), -slope.coefficient * shrunk_woe(bins)))
    first = next(iter(binning.partitions.values()))
    family = family_of(first.outcome, first.event)
    return AdditiveModel(tuple(terms), np.array([-intercept.coefficient]), family)


def shrunk_woe(bins: Bins) -> Floats:
    """A light code keeps the share of its evidence that its rows and its deviance vouch for."""
    counts = bins.effective_counts("a scorecard")
    rows = counts.sum(axis=1)
    deviances = 2 * rel_entr(counts, np.outer(rows, counts.sum(axis=0) / rows.sum())).sum(axis=1)
    shares = np.minimum(rows / FULL_ROWS, 1) * (1 - 1 / np.maximum(deviances, 1))
    return bins.woe * np.where(is_light(bins), shares, 1)


def evidence_model(
    binning: Binning, rows: TrainingRows, selection: Selection, earlier: Sequence[Coefficient] = ()
) -> Weighed:
    """After an edit, the ``earlier`` coefficients are near the best, and so save passes."""
    iv = {name: information_value(bins) for name, bins in binning.partitions.items()}
    dropped = weak_columns(iv, selection.min_iv)
    partitions = {name: bins for name, bins in binning.partitions.items() if name not in dropped}
    names, likelihood = list(partitions), _likelihood(partitions, binning, rows)
    evidence = likelihood.evidence
    # With every probability at a half, the information is a quarter of the plain products.
    zeros = np.zeros(len(names) + 1)
    flat = likelihood.plain(names, zeros)
    correlations = _correlations(flat)
    if selection.max_correlation is not None:
        dropped |= _correlated(names, correlations, iv, selection.max_correlation)
    needing = {name for name in names if _needs_prior(partitions[name])}
    tries = [(needing, earlier)] if earlier else []
    for steadied, near in *tries, (needing, ()), ({*names}, ()):
        likelihood = likelihood._replace(steadied=steadied)
        start = likelihood.penalized(names, zeros, flat).without(list(dropped))
        if near:
            known = {slope.column: slope.coefficient for slope in near[1:]}
            guesses = [
                near[0].coefficient - _level(evidence),
                *(known.get(n, 0) for n in start.names),
            ]
            start = start._replace(coefficients=np.array(guesses))
        fit, wrong = _best(likelihood, start, drops=selection.drop_wrong_signs is not False)
        if fit is not None:
            break
    else:
        raise ValueError("the regression does not settle. Use fewer columns or bins.")
    dropped |= wrong
    values, errors = fit.coefficients.tolist(), np.sqrt(fit.covariance.diagonal()).tolist()
    listed = [Coefficient.by_wald(INTERCEPT, values[0] + _level(evidence), errors[0], None)]
    variances: list[float] = []
    if fit.names:
        kept = [names.index(name) for name in fit.names]
        inflation = np.linalg.inv(correlations[np.ix_(kept, kept)]).diagonal().tolist()
        p_values, variances = _p_values_and_variances(fit, evidence, binning, rows)
        slopes = map(Coefficient.by_wald, fit.names, values[1:], errors[1:], inflation)
        # The column must add to the others, and do so through this coefficient.
        for slope, p_value in zip(slopes, p_values, strict=True):
            listed.append(slope._replace(p_value=max(slope.p_value, p_value)))
    return Weighed(regression_model(binning, listed), dropped, tuple(listed), variances)


def _best(
    likelihood: Likelihood, start: Regression, *, drops: bool
) -> tuple[Regression | None, dict[str, str]]:
    """The fit, and the columns that were dropped for their signs."""
    fit, dropped = likelihood.maximised(start), {}
    while drops and fit is not None and _wrong_signs(fit):
        while wrong := _wrong_signs(fit):
            value = fit.coefficients[1 + fit.names.index(wrong[0])]
            dropped[wrong[0]] = f"its coefficient, {value:.3g}, has the wrong sign"
            fit = fit.without(wrong[:1])
        fit = likelihood.maximised(fit)
    return fit, dropped


def _needs_prior(bins: Bins) -> bool:
    """Whether a free coefficient could undo the shrinking, or grow without bound."""
    n_mixed = np.count_nonzero(bins.known_counts("a scorecard").all(axis=1))
    return bool(n_mixed < 2 or is_light(bins).any())


def _level(evidence: Evidence) -> float:
    """What the given weights add to the log-odds of the non-event among the scaled ones."""
    if evidence.row_weights is None:
        return 0.0
    others, events = (evidence.row_weights[at] for at in (1 - evidence.event, evidence.event))
    return float(np.log(others / events))


def _likelihood(
    partitions: Mapping[str, Bins], read: Binning, rows: TrainingRows, *, is_repeated: bool = True
) -> Likelihood:
    """A source needs some column to read, even for the intercept alone."""
    first = next(iter(read.partitions.values()))
    woe = {name: shrunk_woe(bins) for name, bins in partitions.items()}
    evidence = Evidence(woe, first.event or 0, first.row_weights)
    run = rows.in_bins(partitions or read.partitions, {}, is_repeated=is_repeated)
    return Likelihood(evidence, run, rows.is_out_of_passes, steadied=())


def correlated_columns(binning: Binning, rows: TrainingRows, most: float) -> dict[str, str]:
    """Those that ``max_correlation`` drops, with the reasons. It takes one pass."""
    iv = {name: information_value(bins) for name, bins in binning.partitions.items()}
    likelihood = _likelihood(binning.partitions, binning, rows, is_repeated=False)
    flat = likelihood.plain([*iv], np.zeros(len(iv) + 1))
    return _correlated([*iv], _correlations(flat), iv, most)


def _correlations(flat: Quadratic) -> Floats:
    products = flat.information / flat.information[0, 0]
    covariances = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:])
    # This keeps the inflation of a copied column finite.
    covariances += 1e-10 * np.eye(len(covariances))
    deviations = np.sqrt(covariances.diagonal())
    return covariances / np.outer(deviations, deviations)


def _correlated(
    names: list[str], correlations: Floats, iv: Mapping[str, float], most: float
) -> dict[str, str]:
    """From the highest information value down, a column must not be like one that is kept."""
    dropped: dict[str, str] = {}
    kept: list[int] = []
    for at in sorted(range(len(names)), key=lambda at: -iv[names[at]]):
        twin = max(kept, key=lambda other: abs(correlations[at, other]), default=None)
        if twin is not None and abs(value := correlations[at, twin]) > most:
            dropped[names[at]] = (
                f"its correlation with {names[twin]}, {value:.2f}, is beyond {most:g}"
            )
        else:
            kept.append(at)
    return dropped


def _wrong_signs(fit: Regression) -> list[str]:
    """The most significant first."""
    ratios = (fit.coefficients / np.sqrt(fit.covariance.diagonal()))[1:]
    return [fit.names[at] for at in ratios.argsort(kind="stable") if ratios[at] < 0]


def coefficient_table(coefficients: tuple[Coefficient, ...]) -> Report:
    rows = [coefficient._asdict() for coefficient in coefficients]
    styles = {"column": None, "coefficient": "z.4f", "standard_error": ".4f", "p_value": ".3g"}
    title = "Regression of the non-event on the weights of evidence"
    return report_of(title, rows, styles | {"vif": ".3g"})
