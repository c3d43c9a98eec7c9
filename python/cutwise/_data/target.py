"""What all columns of a table share: each row's weight, and its class or amount if it has one."""

import reprlib
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._data.amounts import Limits, are_many_numbers
from cutwise._data.columns import Vector, series_or_array
from cutwise._data.kinds import read_values
from cutwise._data.labels import MAX_CLASSES, NotClassesError, as_vector, read_labels
from cutwise._data.pooling import Pooling
from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._data.survival import (
    Survival,
    are_times,
    how_to_pass_times,
    read_times,
    who_takes_times,
)
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._kernels import effort, kernels
from cutwise._messages import called, in_python
from cutwise._parameters import is_real
from cutwise._pickling import pickled_as
from cutwise._types import Floats, Label, WeightType

# Within these, no sum or product of weights in the kernels overflows or vanishes.
_MIN_WEIGHT, _MAX_WEIGHT = 1e-100, 1e100
# A method that needs no labels ignores a target with more of them.
MAX_OPTIONAL_CLASSES = 500
# The kernels number rows in 32 bits.
_MAX_ROWS = 2**32 - 1


@pickled_as("outcome")
class Outcome(NamedTuple):
    """What a target turned out to be: classes, continuous, or neither.

    Survival times are classes of a kind, which `cutwise._data.survival` describes.
    """

    classes: tuple[Label, ...] | None = None
    continuous: bool = False

    @property
    def has_times(self) -> bool:
        return are_times(self.classes)

    @property
    def noun(self) -> str:
        if self.classes is None:
            return "a continuous target" if self.continuous else "no target"
        return "survival times" if self.has_times else "classes"

    @property
    def width(self) -> int:
        """The length of a row of *stats*: a weight per class, or weight, mean and squares."""
        return 3 if self.continuous else len(self.classes or [None])


@pickled_as("reading")
class Reading(NamedTuple):
    """How a fit reads its target."""

    # "either" takes fractions and many whole numbers for amounts, and anything else for classes.
    kind: Literal["classes", "continuous", "either", "survival"] = "classes"
    # Otherwise a target that cannot be read in this way is ignored.
    required: bool = False
    # Whether the user said what the target is, so that even fractions may be classes.
    declared: bool = False
    # Amounts beyond these are read as these.
    limits: Limits | None = None
    # What the target turned out to be in an earlier pass or fit. These rows may lack a class.
    known: Outcome | None = None
    # The labels that are read as true and as false. A source fills it in from its schema.
    pooling: Pooling | None = None

    @classmethod
    def of(cls, known: Outcome, limits: Limits | None = None) -> "Reading":
        """As it was read before, whatever it looks like now."""
        if known.has_times:
            # Other rows have other times.
            return cls("survival", required=True)
        is_used = known != Outcome()
        return cls("continuous" if known.continuous else "classes", is_used, is_used, limits, known)


class OtherClassesError(ValueError):
    """A target has a class that an earlier pass or fit lacked."""


class Target(NamedTuple):
    outcome: Outcome
    # Each row's class code or amount, or None.
    values: NDArray[Any] | None
    weights: Floats | None
    # The number of rows whose weight is not zero, and their total weight.
    n_weighted: int
    total_weight: float

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.outcome.classes

    @property
    def codes(self) -> NDArray[np.uint16] | None:
        return None if self.outcome.continuous else self.values

    @property
    def amounts(self) -> Floats:
        assert self.values is not None
        return self.values

    def clipped(self, limits: Limits | None) -> "Target":
        if limits is None or not self.outcome.continuous:
            return self
        return self._replace(values=self.amounts.clip(*limits))

    def of_rows(self, rows: slice | NDArray[np.intp], n_rows: int) -> "Target":
        """Some of the rows, which are this many, coded by the same classes."""
        values = None if self.values is None else self.values[rows]
        if self.weights is None:
            return Target(self.outcome, values, None, n_rows, n_rows)
        weights = self.weights[rows]
        return Target(self.outcome, values, weights, int(np.count_nonzero(weights)), weights.sum())

    def ignored(self) -> "Target":
        """The weights alone."""
        return self._replace(outcome=Outcome(), values=None)

    def weighted(self, weights: Floats) -> "Target":
        """A weight of 0 equals dropping the row, so a class of such rows does not exist."""
        n_weighted = int(np.count_nonzero(weights))
        target = self._replace(weights=weights, n_weighted=n_weighted, total_weight=weights.sum())
        if self.codes is None or self.classes is None or n_weighted in (0, len(weights)):
            return target
        if self.outcome.has_times:
            return target
        present = np.bincount(self.codes, weights, len(self.classes)) > 0
        new_codes = np.maximum(np.cumsum(present) - 1, 0).astype(np.uint16)
        classes = tuple(label for label, kept in zip(self.classes, present, strict=True) if kept)
        return target._replace(outcome=Outcome(classes), values=new_codes.take(self.codes))

    def weight_sums(self) -> WeightSums | None:
        if self.weights is None:
            return None
        if self.outcome.has_times:
            return WeightSums.of(self.weights, None, 1)
        return WeightSums.of(self.weights, self.codes, len(self.classes or [None]))

    def row_weights(self, weight_type: WeightType, who: str) -> RowWeights:
        """The weight that counts as one row in each class. ``who`` needs to know."""
        if weight_type == "frequency" or (sums := self.weight_sums()) is None:
            return None
        sums.refuse_ambiguous(weight_type, who)
        return sums.row_weights(weight_type)

    def effective(self, row_weights: RowWeights) -> "Target":
        """With weights that count rows: those by which to choose, test and shrink."""
        if row_weights is None or self.weights is None:
            return self
        units = np.array(row_weights)
        weights = self.weights / (units if len(units) == 1 else units[self.values])
        # The lightest rows must stay within the kernels' range.
        np.maximum(weights, _MIN_WEIGHT, out=weights, where=self.weights > 0)
        return self._replace(weights=weights, total_weight=weights.sum())

    def among(self, outcome: Outcome) -> "Target":
        """The same rows, coded by classes of which they may have only some."""
        if self.codes is None or outcome.classes is None or self.outcome == outcome:
            return self
        if not set(self.classes or ()) <= set(outcome.classes):
            raise OtherClassesError(
                f"{called.y} has the classes {reprlib.repr(list(self.classes or ()))}, but the "
                f"bins were fitted with {reprlib.repr(list(outcome.classes))}. Pass data with the "
                "same classes."
            )
        positions = np.array([*map(outcome.classes.index, self.classes or ())], np.uint16)
        return self._replace(outcome=outcome, values=positions[self.codes])

    def fit_columns(self, inputs: Any, methods: list[str], work: Any) -> Fits:
        fit = kernels.fit_amount_columns if self.outcome.continuous else kernels.fit_columns
        return fit(inputs, methods, self._for_kernel(), work)

    def summarize(self, inputs: Any, max_cells: int, work: Any) -> list[Summary | Moments]:
        if self.outcome.continuous:
            found = kernels.summarize_amounts(inputs, self._for_kernel(), max_cells, work)
            return [Moments.from_kernel(fields) for fields in found]
        found = kernels.summarize(inputs, self._for_kernel(), max_cells, work)
        return [Summary.from_kernel(fields, self.outcome.width) for fields in found]

    def tally(self, codes: NDArray[Any], n_codes: int) -> Floats:
        """A row of stats for each code."""
        tally = kernels.tally_amounts if self.outcome.continuous else kernels.tally_codes
        narrow = np.ascontiguousarray(codes, dtype=np.uint32)
        return tally(narrow, n_codes, self._for_kernel(), effort(1, 0)).reshape(n_codes, -1)

    def _for_kernel(self) -> Any:
        if self.outcome.continuous:
            return self.values, self.weights
        return self.values, self.outcome.width, self.weights


def read_target(y: Any, sample_weight: Any, n_rows: int, reading: Reading) -> Target:
    if n_rows > _MAX_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, above the limit of {_MAX_ROWS:,} for one call. "
            "Pass it in parts to partial_fit."
        )
    target = Target(Outcome(), None, None, n_rows, n_rows)
    weights = read_weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        reading = reading._replace(pooling=None)
    if y is not None and reading.known != Outcome():
        try:
            if isinstance(y, Survival) or reading.kind == "survival":
                outcome, values = _read_survival(y, n_rows, weights, reading)
            else:
                outcome, values = _read_outcome(_of_weighted(y, weights), n_rows, reading)
            target = target._replace(outcome=outcome, values=values)
        except NotClassesError:
            if reading.required:
                raise
    target = target.clipped(reading.limits)
    if weights is not None:
        target = target.weighted(weights)
    return target.among(reading.known) if reading.known and target.n_weighted else target


def _read_survival(
    y: Any, n_rows: int, weights: Floats | None, reading: Reading
) -> tuple[Outcome, NDArray[Any]]:
    if not isinstance(y, Survival):
        raise NotClassesError(f"the bins need survival times. {how_to_pass_times()}")
    if reading.required and reading.kind != "survival":
        raise NotClassesError(f"{called.y} must be one value per row here. {who_takes_times()}")
    classes, codes = read_times(y, n_rows, weights)
    return Outcome(classes), codes


def _of_weighted(y: Any, weights: Floats | None) -> Any:
    """A row of weight 0 is dropped, so its target must not count: it gets another row's."""
    if weights is None or weights.all():
        return y
    if not weights.any():
        return np.zeros(len(as_vector(y, len(weights))))
    rows = np.where(weights > 0, np.arange(len(weights)), weights.argmax())
    return nw.to_native(as_vector(y, len(weights))[rows], pass_through=True)


def _read_outcome(y: Any, n_rows: int, reading: Reading) -> tuple[Outcome, NDArray[Any]]:
    if reading.kind == "continuous":
        return _read_amounts(y, n_rows)
    if reading.pooling is not None:
        return _read_pooled(y, n_rows, reading.pooling)
    limit = MAX_CLASSES if reading.required else MAX_OPTIONAL_CLASSES
    try:
        labels = read_labels(y, n_rows, limit, fractions=reading.declared)
    except NotClassesError as refusal:
        if reading.kind == "classes" or not refusal.looks_continuous:
            raise
        try:
            return _read_amounts(y, n_rows)
        except NotClassesError:
            raise
        except (TypeError, ValueError):
            raise refusal from None
    if reading.kind == "either" and are_many_numbers(labels.classes):
        return _read_amounts(y, n_rows)
    return Outcome(labels.classes), labels.codes


def _read_pooled(y: Any, n_rows: int, pooling: Pooling) -> tuple[Outcome, NDArray[np.uint16]]:
    labels = read_labels(y, n_rows, fractions=True)
    flags = pooling.flags(labels.classes)
    classes = tuple(sorted(set(flags)))
    return Outcome(classes), np.array([*map(classes.index, flags)], np.uint16).take(labels.codes)


def _floats(vector: Vector, what: str) -> Floats:
    return np.ascontiguousarray(read_values(vector, "number", what), dtype=np.float64)


def _read_amounts(y: Any, n_rows: int) -> tuple[Outcome, Floats]:
    amounts = _floats(as_vector(y, n_rows), "the continuous target" + in_python(" y"))
    if n_rows and not -_MAX_WEIGHT <= amounts.min() <= amounts.max() <= _MAX_WEIGHT:
        row = int((np.abs(amounts) <= _MAX_WEIGHT).argmin())
        raise NotClassesError(
            f"{called.y} is {amounts[row]} in row {row}, but a continuous target may not be "
            f"missing, or beyond ±{_MAX_WEIGHT}. Drop those rows, or fill them."
        )
    return Outcome(continuous=True), amounts


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if is_real(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    given = series_or_array(sample_weight, "sample_weight")
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {given.shape}, but X has {n_rows} rows")
    weights = _floats(given, "sample_weight")
    usable = (weights == 0) | ((weights >= _MIN_WEIGHT) & (weights <= _MAX_WEIGHT))
    if not usable.all():
        row = int(usable.argmin())
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row}, but may not be negative or missing: "
            f"a weight is 0 or lies between {_MIN_WEIGHT} and {_MAX_WEIGHT}"
        )
    return weights
