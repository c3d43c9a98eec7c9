"""Whether a column of a regression tells anything that the other columns do not.

Bins that were chosen by the target, and their evidence, fit noise too, so Wald's test of the
coefficient would find it significant. This is a score test on cells that no target chose.
"""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from cutwise._partition.bins import Bins
from cutwise._scorecard.passes import Part, Pass
from cutwise._scorecard.regression import Evidence, Regression, blocks
from cutwise._types import Floats


class _CellSums(NamedTuple):
    # For each cell of each column: the gradient of a term for that cell, and then the information
    # that this term shares with each coefficient.
    sums: Floats

    def merged(self, other: "_CellSums") -> "_CellSums":
        return _CellSums(self.sums + other.sums)


def p_values(
    fit: Regression, evidence: Evidence, cells: Mapping[str, Bins], run: Pass
) -> list[float]:
    """One for each column. ``run`` is a pass over the rows in their bins and cells."""
    starts = np.cumsum([0, *(cells[name]._n_codes for name in fit.names)])
    found = run(partial(_cell_sums, evidence.of_columns(fit.names), fit.coefficients, starts))
    covariance = fit.covariance
    return [
        _p_value(sums, fit.coefficients, covariance, at)
        for at, sums in enumerate(np.split(found.sums, starts[1:-1]), 1)
    ]


def _cell_sums(evidence: Evidence, coefficients: Floats, starts: Floats, part: Part) -> _CellSums:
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
