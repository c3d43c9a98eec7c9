"""95% intervals of rates, means and terms, for bins that are taken as given.

A term's interval is Wald's. The variance in a cell is 1 / Σ p(1 − p) for two classes, φ times that
for fractions, 1 / events for survival, and φ / (weight × mean^(2 − power)) for amounts, where the
dispersion φ comes from the training residuals.

A regression's term is a slope times weights of evidence, and has the variance of that product. Its
interval is for the points that unlimited rows would give the same columns and bins.

docs/uncertainty.md says how often the intervals cover the truth.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from cutwise._additive.card import Card, Slope
from cutwise._additive.family import Binomial, Fraction, Normal
from cutwise._additive.model import AdditiveModel, Term
from cutwise._bins.base import Bins, pool
from cutwise._data.weights import RowWeights
from cutwise._types import Floats

Z = float(ndtri(0.975))
# Neighbouring triangular sets share their rows. Over even values, that raises the variance of the
# number at a peak by this factor.
_OF_SETS = math.sqrt(3)
# Points and weights that stand for a standard normal distribution.
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(24)
_MASSES = _MASSES / _MASSES.sum()
_N_HALVINGS = 30


class Interval(NamedTuple):
    """Numbers or arrays, with NaN where there is none."""

    low: Any
    high: Any


def wilson(events: Any, others: Any) -> Interval:
    """Of the events' share of so many rows."""
    n_rows = np.where(events + others > 0, events + others, np.nan)
    reach = Z * np.sqrt(events * (others / n_rows) + Z**2 / 4)
    low, high = ((events + Z**2 / 2 + side * reach) / (n_rows + Z**2) for side in (-1, 1))
    # Rounding must not leave a rate of 0 or 1 outside.
    return Interval(np.clip(low, 0, events / n_rows), np.clip(high, events / n_rows, 1))


def of_rates(counts: Floats, event: int, row_weights: RowWeights) -> Interval:
    """Wilson's at each class's effective size, with the odds scaled back to the weights."""
    units = np.array(row_weights or (1.0, 1.0))
    rows = counts / units
    found = wilson(rows[:, event], rows[:, 1 - event])
    if row_weights is None:
        return found
    return Interval(*expit(logit(found) + np.log(units[event] / units[1 - event])))


def of_means(stats: Floats, row_weights: RowWeights) -> Interval:
    """Student's, at the effective size. Equal amounts do not show how far others could be."""
    weights, means, squares = stats.T
    n_free = weights / (row_weights or (1.0,))[0] - 1
    n_free = np.where((n_free > 1 - 1e-9) & (squares > 0), n_free, np.nan)
    margins = stdtrit(n_free, 0.975) * np.sqrt(squares / (n_free * weights))
    return Interval(means - margins, means + margins)


def of_bins(bins: Bins) -> Interval:
    """Of the event rate or the mean of each code."""
    stats = bins.applied_stats
    assert stats is not None
    if bins.event is None:
        return of_means(stats, bins.row_weights)
    return of_rates(stats, bins.event, bins.row_weights)


def woe_variances(bins: Bins) -> Floats:
    """Of each code's log-odds, with half a row added to each class."""
    return np.sum(1 / (bins.effective_counts("an interval") + 0.5), axis=1)


class Margins(NamedTuple):
    """How far each term of a model may be off by chance."""

    model: AdditiveModel
    # The terms that know their training rows.
    terms: dict[str, Term]
    # How many of the model's units, such as points, make one of the link's.
    unit: float
    # The sum of the terms' variances over the training rows.
    variance: float
    # The factor on the variance that the family expects of a row. NaN if it is not known.
    dispersion: float
    # Those of a card that is a regression.
    slopes: Mapping[str, Slope]

    @classmethod
    def of(cls, model: AdditiveModel, card: Card | None = None) -> Self:
        counted = map(_with_rows, model.terms if len(model.family.outputs) == 1 else ())
        terms = {term.name: term for term in counted if term.totals is not None}
        unit = 1.0 if card is None else card.scale.factor
        variance = sum(np.square(term.importance / unit) for term in terms.values())
        dispersion = _dispersion(model, list(terms.values()))
        return cls(model, terms, unit, variance, dispersion, {} if card is None else card.slopes)

    def of_term(self, name: str) -> Floats:
        """Half the width of each cell's interval. NaN for a cell without training rows."""
        term = self.terms.get(name)
        if term is None:
            return np.full(self.model.by_name[name].shape, np.nan)
        with np.errstate(all="ignore"):
            if name in self.slopes:
                variances = _of_regression(term, self.slopes[name])
            else:
                variances = _centred(term, self._variances(term))
            margins = Z * self.unit * np.sqrt(np.maximum(variances, 0))
        return np.where(np.isfinite(margins), margins, np.nan)

    def _variances(self, term: Term) -> Floats:
        """Half an event is added to each cell, so that one without any has an interval too."""
        family, weights, totals = self.model.family, term.weights, term.totals
        assert weights is not None
        assert totals is not None
        units = term.bins[0].row_weights or (1.0, 1.0)
        of_others = math.sqrt(max(self.variance - np.square(term.importance / self.unit), 0))
        if isinstance(family, Binomial):
            events = totals / units[family.event] + 0.5
            n_rows = events + (weights - totals) / units[1 - family.event] + 0.5
            return 1 / (n_rows * _mean_curvature(events / n_rows, of_others))
        if family.has_times:
            return 1 / (totals / units[0] + 0.5)
        dispersion = self.dispersion * units[0]
        if isinstance(family, Fraction):
            shares = (totals + dispersion / 2) / (weights + dispersion)
            return dispersion / ((weights + dispersion) * _mean_curvature(shares, of_others))
        half = dispersion / 2 if family.has_factors else 0.0
        return dispersion / (weights * family.information(totals / weights) + half)


def _centred(term: Term, variances: Floats) -> Floats:
    """A term is told against its own mean, in which each cell has a part."""
    assert term.weights is not None
    variances = np.where(term.weights > 0, variances, np.nan)
    for axis, bins in enumerate(term.bins):
        if bins.sets is not None:
            np.moveaxis(variances, axis, 0)[: bins.n_bins] *= _OF_SETS
    shares = term.weights / term.weights.sum()
    return variances * (1 - 2 * shares) + np.nansum(shares**2 * variances)


def _of_regression(term: Term, slope: Slope) -> Floats:
    """The slope sets the term's size, and so only the noise in the evidence's shape is left."""
    if slope.variance is None:
        return np.full(term.shape, np.nan)
    assert term.weights is not None
    woe, noise = term.bins[0].woe, woe_variances(term.bins[0])
    precisions = np.where(term.weights > 0, 1 / noise, 0)
    strength = precisions @ (woe - np.average(woe, weights=precisions)) ** 2
    squares = (woe - np.average(woe, weights=term.weights)) ** 2
    of_shape = _centred(term, noise) - squares / strength
    # A slope below 1 means correlated columns, whose own noise this formula leaves out.
    return slope.variance * squares + max(slope.value**2 + slope.variance, 1) * of_shape


def _with_rows(term: Term) -> Term:
    """The terms of joint bins and of old cards leave the counting to their bins."""
    bins = term.bins[0]
    if term.weights is not None or not term.is_main or (stats := bins.applied_stats) is None:
        return term
    if bins.continuous:
        return replace(term, weights=stats[:, 0], totals=stats[:, 0] * stats[:, 1])
    return replace(term, weights=stats.sum(axis=1), totals=stats[:, bins.event or 0])


def _dispersion(model: AdditiveModel, terms: list[Term]) -> float:
    """It allows for the numbers that were fitted."""
    if not terms or not model.family.has_dispersion:
        return math.nan
    bins, found = terms[0].bins[0], model.dispersion
    if found is None and isinstance(model.family, Normal) and model.terms[0].weights is None:
        found = _unexplained(terms)
    n_rows = bins.effective_counts("an interval").sum()
    n_free = n_rows - 1 - sum(max(term.n_cells - 1, 0) for term in terms)
    return math.nan if found is None or n_free < 1 else found * n_rows / n_free


def _unexplained(terms: list[Term]) -> float:
    """Least squares leaves the target's variance, less its covariance with the terms."""
    every = [term.bins[0].applied_stats for term in terms]
    assert every[0] is not None
    weight, mean, squares = pool(every[0], [0] * len(every[0]), 1, continuous=True)[0]
    for term, stats in zip(terms, every, strict=True):
        assert stats is not None
        squares -= term.values @ (stats[:, 0] * (stats[:, 1] - mean))
    return max(float(squares / weight), 0.0)


def _mean_curvature(rates: Floats, deviation: float) -> Floats:
    """The mean of p(1 − p) among rows with this mean p, whose log-odds are normal.

    Where the other terms tell rows apart, a cell's rows say less than its rate suggests.
    """
    offsets, step = deviation * _NODES, np.abs(deviation * _NODES).max()
    middles = logit(rates)
    for _ in range(_N_HALVINGS):
        step /= 2
        is_low = expit(middles[..., None] + offsets) @ _MASSES < rates
        middles = middles + np.where(is_low, step, -step)
    log_odds = middles[..., None] + offsets
    return (expit(log_odds) * expit(-log_odds)) @ _MASSES
