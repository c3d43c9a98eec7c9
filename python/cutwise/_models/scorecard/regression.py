"""Logistic regression of the non-event on the weights of evidence, in passes over the rows."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from cutwise._bins.base import Bins
from cutwise._data.weights import RowWeights
from cutwise._models.newton import Local, minimum
from cutwise._models.scorecard.passes import CodedRows, Sweep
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


class Block(NamedTuple):
    """Some rows at some coefficients. The residuals and curvatures are weighted."""

    rows: slice
    # A row for the intercept and for each column.
    design: Floats
    weight: float
    likelihood: float
    residuals: Floats
    curvatures: Floats


def blocks(evidence: Evidence, coefficients: Floats, part: CodedRows) -> Iterator[Block]:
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
        yield Block(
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

    def merged(self, other: "_CellSums") -> "_CellSums":
        return _CellSums(self.sums + other.sums)


def p_values(
    fit: Regression, evidence: Evidence, cells: Mapping[str, Bins], run: Sweep
) -> list[float]:
    """One for each column. ``run`` is a pass over the rows in their bins and cells."""
    starts = np.cumsum([0, *(cells[name].n_codes for name in fit.names)])
    found = run(partial(_cell_sums, evidence.of_columns(fit.names), fit.coefficients, starts))
    covariance = fit.covariance
    return [
        _p_value(sums, fit.coefficients, covariance, at)
        for at, sums in enumerate(np.split(found.sums, starts[1:-1]), 1)
    ]


def _cell_sums(
    evidence: Evidence, coefficients: Floats, starts: Floats, part: CodedRows
) -> _CellSums:
    sums = np.zeros((starts[-1], len(coefficients) + 1))
    for block in blocks(evidence, coefficients, part):
        codes = np.column_stack([part.cells[name][block.rows] for name in evidence.woe])
        places = (codes + starts[:-1]).ravel()
        firsts = np.arange(0, codes.size + 1, codes.shape[1])
        is_in_cell = csr_array((np.ones(codes.size), places, firsts), (len(codes), starts[-1]))
        sums += is_in_cell.T @ np.vstack([block.residuals, block.design * block.curvatures]).T
    return _CellSums(sums)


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
