"""The additive model behind a card: the joint model's terms, or a regression on evidence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, rel_entr

from cutwise._additive.card import FULL_ROWS, is_light
from cutwise._additive.family import family_of
from cutwise._additive.model import AdditiveModel, Term, joint_model_of
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._models.scorecard.passes import TrainingRows
from cutwise._models.scorecard.regression import (
    Evidence,
    Likelihood,
    Quadratic,
    Regression,
    p_values,
)
from cutwise._models.scorecard.selection import NO_EVIDENCE, information_value
from cutwise._pickling import pickled_as
from cutwise._reports.report import Report, report_of
from cutwise._types import Floats

INTERCEPT = "(intercept)"


@pickled_as("coefficient")
class Coefficient(NamedTuple):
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


class Selection(NamedTuple):
    min_iv: float | None
    max_correlation: float | None
    drop_wrong_signs: bool | None

    @property
    def needs_regression(self) -> bool:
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


def evidence_model(binning: Binning, rows: TrainingRows, selection: Selection) -> Weighed:
    iv = {name: information_value(bins) for name, bins in binning.partitions.items()}
    dropped = _weak(iv, selection.min_iv)
    partitions = {name: bins for name, bins in binning.partitions.items() if name not in dropped}
    first, names = next(iter(binning.partitions.values())), list(partitions)
    woe = {name: shrunk_woe(bins) for name, bins in partitions.items()}
    evidence = Evidence(woe, first.event or 0, first.row_weights)
    # A source needs some column to read, even for the intercept alone.
    run = rows.in_bins(partitions or binning.partitions, {})
    likelihood = Likelihood(evidence, run, rows.is_out_of_passes, steadied=())
    # With every probability at a half, the information is a quarter of the plain products.
    zeros = np.zeros(len(names) + 1)
    flat = likelihood.plain(names, zeros)
    correlations = _correlations(flat)
    if selection.max_correlation is not None:
        dropped |= _correlated(names, correlations, iv, selection.max_correlation)
    for steadied in {name for name in names if _needs_prior(partitions[name])}, {*names}:
        likelihood = likelihood._replace(steadied=steadied)
        start = likelihood.penalized(names, zeros, flat).without(list(dropped))
        fit, wrong = _best(likelihood, start, drops=selection.drop_wrong_signs is not False)
        if fit is not None:
            break
    else:
        raise ValueError("the regression does not settle. Use fewer columns or bins.")
    dropped |= wrong
    values, errors = fit.coefficients.tolist(), np.sqrt(fit.covariance.diagonal()).tolist()
    listed = [Coefficient.by_wald(INTERCEPT, values[0] + _level(evidence), errors[0], None)]
    if fit.names:
        kept = [names.index(name) for name in fit.names]
        inflation = np.linalg.inv(correlations[np.ix_(kept, kept)]).diagonal().tolist()
        cells = rows.cells(binning, fit.names)
        run = rows.in_bins({name: partitions[name] for name in fit.names}, cells)
        slopes = map(Coefficient.by_wald, fit.names, values[1:], errors[1:], inflation)
        # The column must add to the others, and do so through this coefficient.
        for slope, p_value in zip(slopes, p_values(fit, evidence, cells, run), strict=True):
            listed.append(slope._replace(p_value=max(slope.p_value, p_value)))
    return Weighed(regression_model(binning, listed), dropped, tuple(listed))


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


def _weak(iv: Mapping[str, float], least: float | None) -> dict[str, str]:
    dropped = {}
    for name, value in iv.items():
        if value < 1e-20:
            dropped[name] = NO_EVIDENCE
        elif least is not None and value < least:
            dropped[name] = f"its information value, {value:.4f}, is below {least:g}"
    return dropped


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
