"""How much a weighted row counts for when bins are chosen. docs/bins.md has the rule."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cutwise._kernels import effort, kernels
from cutwise._messages import advice
from cutwise._pickling import pickled_as
from cutwise._types import Floats, WeightType

# For each class, or for all rows, the weight that counts as one row. None if 1 does.
RowWeights = tuple[float, ...] | None

# Whole weights above this mean are as likely to count rows as to come from a survey.
_MAX_PLAIN_MEAN = 10
_MAX_RATIO = 1e12


def whole_if_near(sums: Floats) -> Floats:
    """Scaling rounds sums of weights, but whole ones must stay whole, and equal ones tie."""
    whole = sums.round()
    return np.where(np.abs(sums - whole) <= 1e-10 * whole, whole, sums)


@pickled_as("weight sums")
class WeightSums(NamedTuple):
    """The weights of some rows, with an entry for each class. A weight of 0 is no row."""

    n_rows: Floats
    totals: Floats
    squares: Floats
    least: Floats
    greatest: Floats
    are_whole: bool

    @classmethod
    def of(cls, weights: Floats, codes: NDArray[Any] | None, n_classes: int) -> Self:
        sums, are_whole = kernels.weight_sums((codes, n_classes, weights), effort(1, 0))
        n_rows, totals, squares, least, greatest = sums.T
        return cls(n_rows, totals, squares, least, greatest, are_whole)

    @classmethod
    def of_counts(cls, n_rows: Floats) -> Self:
        """Of rows without weights."""
        ones = np.ones(len(n_rows))
        return cls(n_rows, n_rows, n_rows, ones, ones, are_whole=True)

    def pooled(self, codes: ArrayLike, n_classes: int) -> Self:
        """The sums after entry ``i`` has joined the class ``codes[i]``."""
        codes = np.asarray(codes, np.intp)
        least, greatest = np.full(n_classes, np.inf), np.zeros(n_classes)
        np.minimum.at(least, codes, self.least)
        np.maximum.at(greatest, codes, self.greatest)
        n_rows, totals, squares = (
            np.bincount(codes, sums, n_classes).astype(float)
            for sums in (self.n_rows, self.totals, self.squares)
        )
        return type(self)(n_rows, totals, squares, least, greatest, self.are_whole)

    def as_one_class(self) -> Self:
        return self.pooled(np.zeros(len(self.totals)), 1)

    def joined(self, other: Self) -> Self:
        """With the rows of another part, which has the same classes."""
        return type(self)(
            self.n_rows + other.n_rows,
            self.totals + other.totals,
            self.squares + other.squares,
            np.minimum(self.least, other.least),
            np.maximum(self.greatest, other.greatest),
            self.are_whole and other.are_whole,
        )

    def row_weights(self, weight_type: WeightType) -> RowWeights:
        """Dividing by these scales each class to its effective size, (Σw)² / Σw²."""
        if weight_type == "frequency":
            return None
        # Equal weights must become exactly 1, so that they break ties as no weights do.
        do_vary = self.least < self.greatest
        units = np.where(do_vary, self.squares, self.greatest) / np.where(do_vary, self.totals, 1)
        units[units == 0] = 1
        return None if (units == 1).all() else tuple(units.tolist())

    def lightest(self, weight_type: WeightType) -> RowWeights:
        """Dividing by this makes the lightest row one row, as far as the kernels' range allows."""
        unit = max(self.least.min(), self.greatest.max() / _MAX_RATIO)
        return None if weight_type == "frequency" or unit == 1 else (float(unit),)

    def refuse_ambiguous(self, weight_type: WeightType, who: str) -> None:
        mean = self.totals.sum() / self.n_rows.sum()
        do_vary = (self.least < self.greatest).any()
        if weight_type == "auto" and self.are_whole and do_vary and mean > _MAX_PLAIN_MEAN:
            raise ValueError(
                f"the weights are whole numbers with a mean of {mean:,.1f}, and {who} must know "
                "what they mean. If each counts identical rows, "
                f"{advice('weight_type', 'frequency')}. If they come from a survey or are "
                f"exposures, {advice('weight_type', 'sampling')}."
            )
