"""Whether a target of numbers holds amounts, and which of them are extreme.

docs/kinds.md has both rules.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from cutwise._data.labels import MAX_CLASSES
from cutwise._data.summaries import pooled
from cutwise._pickling import pickled_as
from cutwise._types import Floats, Label

# More distinct whole numbers than this are amounts.
MAX_NUMBERED_CLASSES = 20
# At each end, at most this many rows can be extreme. A smaller table has no rest to speak of.
_MAX_EXTREME_ROWS = 100
_MIN_ROWS = 25
_MARGIN = 0.1
_N_KEPT = _MAX_EXTREME_ROWS + 1

# The least and the greatest amount by which bins are chosen.
Limits = tuple[float, float]


def are_many_numbers(classes: Sequence[Label] | None) -> bool:
    if classes is None:
        return False
    return len(classes) > MAX_NUMBERED_CLASSES and not isinstance(classes[0], str | tuple)


def are_numbered(distinct: Sequence[Label] | Floats) -> bool:
    """Whether sorted whole numbers are exactly 0…k or 1…k, as numbered classes would be."""
    return distinct[0] in (0, 1) and distinct[-1] == distinct[0] + len(distinct) - 1


def are_amounts(classes: Sequence[Label] | None) -> bool:
    """Whether what was read as classes cannot be meant as such."""
    return are_many_numbers(classes) and not are_numbered(classes or ())


@pickled_as("amounts")
class Amounts(NamedTuple):
    """What a fit needs to know of a continuous target as a whole. It adds up across parts."""

    # The weight, the mean and the sum of squares about it.
    moments: Floats
    # The distinct amounts, sorted, with their weights. Of many, only those at the ends.
    values: Floats
    weights: Floats
    # Whether `values` has them all, and they are whole numbers that could stand for classes.
    could_be_classes: bool

    @classmethod
    def of(cls, amounts: Floats, weights: Floats | None) -> Self:
        if weights is not None and not weights.all():
            amounts, weights = amounts[weights > 0], weights[weights > 0]
        offsets = amounts - amounts[0]
        shift = np.average(offsets, weights=weights)
        squares = np.square(offsets - shift, out=offsets)
        total = len(amounts) if weights is None else weights.sum()
        moments = [total, amounts[0] + shift, total * np.average(squares, weights=weights)]
        values = np.unique(amounts)
        could_be_classes = _could_number_classes(values[0], values[-1], values)
        if could_be_classes:
            totals = np.bincount(amounts.astype(np.intp), weights)[values.astype(np.intp)]
        else:
            if len(values) > 2 * _N_KEPT:
                is_outer = (amounts < values[_N_KEPT]) | (amounts > values[-1 - _N_KEPT])
                amounts = amounts[is_outer]
                weights = None if weights is None else weights[is_outer]
            values = _ends(values)
            totals = np.bincount(values.searchsorted(amounts), weights)
        return cls(np.array(moments), values, totals.astype(float), could_be_classes)

    def joined(self, other: Self) -> Self:
        values, inverse = np.unique([*self.values, *other.values], return_inverse=True)
        weights = np.bincount(inverse, np.concatenate([self.weights, other.weights])).astype(float)
        (moments,) = pooled(np.array([self.moments, other.moments]), np.zeros(2, np.intp), 1)
        if self.could_be_classes and other.could_be_classes:
            return type(self)(moments, values, weights, could_be_classes=True)
        return type(self)(moments, _ends(values), _ends(weights), could_be_classes=False)

    @property
    def are_numbered(self) -> bool:
        return self.could_be_classes and are_numbered(self.values)

    def limits(self, row_weight: float) -> Limits | None:
        """None unless a few amounts, far beyond the rest, make up most of the variance."""
        total, mean, squares = self.moments
        extreme_weight = _n_extreme(total / row_weight) * row_weight * (1 + 1e-9)
        from_ends = np.cumsum([self.weights, self.weights[::-1]], axis=1)
        n_low, n_high = np.minimum((from_ends <= extreme_weight).sum(axis=1), _MAX_EXTREME_ROWS)
        values = self.values
        low, high = values[n_low], values[-1 - n_high]
        span = high - low
        inliers = values[(values >= low - span) & (values <= high + span)]
        # Just beyond the others, they still stand out if a column explains them.
        limits = float(inliers[0] - _MARGIN * span), float(inliers[-1] + _MARGIN * span)
        clipped = values.clip(*limits)
        removed = self.weights @ ((values - mean) ** 2 - (clipped - mean) ** 2)
        return limits if removed > squares / 2 else None


def _ends(by_value: Floats) -> Floats:
    """Without the entries of the amounts in the middle, which cannot be extreme."""
    if len(by_value) <= 2 * _N_KEPT:
        return by_value
    return np.concatenate([by_value[:_N_KEPT], by_value[-_N_KEPT:]])


def _n_extreme(n_rows: float) -> float:
    return min(_MAX_EXTREME_ROWS, n_rows**0.5 / 2) if n_rows >= _MIN_ROWS else 0


def _could_number_classes(least: float, greatest: float, amounts: Floats) -> bool:
    is_within = least >= 0 and greatest <= MAX_CLASSES
    # The first rows nearly always show a fraction, if there is one.
    return is_within and all((rows == rows.round()).all() for rows in (amounts[:100], amounts))


def are_plain(amounts: Floats, weights: Floats | None) -> bool:
    """A quick proof that they are not numbered, and that none is extreme."""
    least, greatest = amounts.min(), amounts.max()
    has_room = greatest - least >= MAX_NUMBERED_CLASSES
    if least in (0, 1) and has_room and _could_number_classes(least, greatest, amounts):
        return False
    if weights is None:
        mean = amounts.mean()
        extreme_weight = _n_extreme(len(amounts))
        # Some of the rows have at most the sum of squares of all.
        squares = ((amounts[:: max(len(amounts) // 20_000, 1)] - mean) ** 2).sum()
    else:
        mean = amounts @ weights / weights.sum()
        extreme_weight = _MAX_EXTREME_ROWS * max(weights.max(), 1)
        offsets = amounts - mean
        squares = np.square(offsets, out=offsets) @ weights
    farthest = float(max(greatest - mean, mean - least))
    return bool(2 * float(extreme_weight) * farthest**2 <= squares / 2)
