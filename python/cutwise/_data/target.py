"""What all columns of a table share: each row's class and weight."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._data.columns import as_array, read_array, read_series
from cutwise._data.labels import Labels, NotClassesError, read_labels
from cutwise._parameters import is_real
from cutwise._types import Floats, Label

# Within these, no sum or product of weights in the kernels overflows or vanishes.
_MIN_WEIGHT, _MAX_WEIGHT = 1e-100, 1e100
# A method that needs no labels takes a target with more values for a quantity.
MAX_OPTIONAL_CLASSES = 500
# The kernels number rows in 32 bits.
_MAX_ROWS = 2**32 - 1


class Target(NamedTuple):
    codes: NDArray[np.uint16] | None
    classes: tuple[Label, ...] | None
    weights: Floats | None
    # The number of rows whose weight is not zero, and their total weight.
    n_weighted: int
    total_weight: float

    def for_kernel(self) -> tuple[NDArray[np.uint16] | None, int, Floats | None]:
        return self.codes, len(self.classes) if self.classes else 1, self.weights

    def ignored(self) -> "Target":
        """The weights alone."""
        return self._replace(codes=None, classes=None)


def read_target(y: Any, sample_weight: Any, n_rows: int, *, needs_labels: bool) -> Target:
    if n_rows > _MAX_ROWS:
        raise ValueError(
            f"X has {n_rows:,} rows, above the limit of {_MAX_ROWS:,} for one call. "
            "Pass it in parts to partial_fit."
        )
    labels = None
    if y is not None and needs_labels:
        labels = read_labels(y, n_rows)
    elif y is not None:
        labels = _labels_if_classes(y, n_rows)
    weights = read_weights(sample_weight, n_rows)
    n_weighted = n_rows if weights is None else int(np.count_nonzero(weights))
    if labels is not None and 0 < n_weighted < n_rows:
        labels = _without_weightless_classes(labels, weights)
    codes, classes = (None, None) if labels is None else labels
    return Target(codes, classes, weights, n_weighted, n_rows if weights is None else weights.sum())


def _labels_if_classes(y: Any, n_rows: int) -> Labels | None:
    try:
        return read_labels(y, n_rows, MAX_OPTIONAL_CLASSES)
    except NotClassesError:
        return None


def _without_weightless_classes(labels: Labels, weights: Floats | None) -> Labels:
    """A weight of 0 equals dropping the row, so a class of such rows does not exist."""
    present = np.bincount(labels.codes, weights, len(labels.classes)) > 0
    new_codes = np.maximum(np.cumsum(present) - 1, 0).astype(np.uint16)
    classes = tuple(label for label, kept in zip(labels.classes, present, strict=True) if kept)
    return Labels(new_codes.take(labels.codes), classes)


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if is_real(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    given = nw.from_native(sample_weight, pass_through=True, allow_series=True)
    if not isinstance(given, nw.Series):
        given = as_array(sample_weight, "sample_weight")
    if given.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {given.shape}, but X has {n_rows} rows")
    if isinstance(given, nw.Series):
        column = read_series(given, "sample_weight")
    else:
        column = read_array(given, "sample_weight")
    weights = np.ascontiguousarray(column, dtype=np.float64)
    usable = (weights == 0) | ((weights >= _MIN_WEIGHT) & (weights <= _MAX_WEIGHT))
    if not usable.all():
        row = int(usable.argmin())
        raise ValueError(
            f"sample_weight is {weights[row]} in row {row}, but may not be negative or missing: "
            f"a weight is 0 or lies between {_MIN_WEIGHT} and {_MAX_WEIGHT}"
        )
    return weights
