"""Reading and standardising the data that the networks are given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from cutwise._data.table import as_frame, read_table
from cutwise._models.base import check_training_rows
from cutwise._pickling import pickled_as
from cutwise._sklearn import check_columns
from cutwise._types import Floats

_T = TypeVar("_T")


def read_inputs(X: Any) -> Any:
    """``X`` as finite float64. Sparse input stays sparse until its size has been checked."""
    if sparse.issparse(X):
        if X.ndim != 2 or X.shape[1] == 0 or X.dtype.kind == "c":
            raise ValueError(f"X must have columns of real numbers, got {X.dtype} of {X.shape}")
        entries = X.tocoo().astype(np.float64)
        broken = entries.col[~np.isfinite(entries.data)]
        if len(broken):
            raise _not_finite(f"x{broken.min()}")
        return entries
    table = read_table(X)
    inputs = np.array(table.columns, dtype=np.float64, order="C").T
    finite = np.isfinite(inputs).all(axis=0)
    if not finite.all():
        raise _not_finite(table.names[finite.argmin()])
    return inputs


def _not_finite(column: str) -> ValueError:
    return ValueError(
        f"column {column!r} holds NaN or infinity, but a network needs finite numbers. "
        "Fill them, or put a discretizer in front."
    )


def dense(X: Any) -> NDArray[Any]:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def read_targets(y: Any, n_rows: int) -> Floats:
    """A vector or a matrix of finite numbers."""
    check_training_rows(y, n_rows)
    if np.ma.is_masked(y):
        raise ValueError("y has masked entries. Drop those rows, or fill them.")
    try:
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    except OverflowError:
        raise ValueError("y holds a number beyond the range of a float") from None
    if len(y) != n_rows:
        raise ValueError(f"y has {len(y)} rows, but X has {n_rows}")
    return y


def read_new(estimator: Any, X: Any, read: Callable[[Any], _T]) -> _T:
    """Reads ``X`` for a fitted estimator, and reports the graver fault if it has two."""
    if as_frame(X) is not None:
        check_columns(estimator, X, reset=False)
        return read(X)
    values = read(X)
    check_columns(estimator, X, reset=False)
    return values


# A column whose range is under this share of its magnitude varies by rounding alone.
_ROUNDING = 4 * np.finfo(np.float64).eps
# New values are held within this many magnitudes, so that their squares stay finite.
_FARTHEST = 1e100


@pickled_as("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """Gives each column mean 0 and variance 1. A constant column becomes 0 for any input."""

    units: Floats  # powers of two, which divide exactly and keep the sums from overflowing
    means: Floats
    deviations: Floats

    @classmethod
    def fit(cls, values: Floats) -> Self:
        # Sums round differently in another layout, and a seed should give one network.
        values = np.asfortranarray(values)
        low, high = values.min(axis=0), values.max(axis=0)
        units = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])
        reduced = values / units
        varies = high / units - low / units > _ROUNDING
        means = np.where(varies, reduced.mean(axis=0), reduced[0])
        return cls(units, means, reduced.std(axis=0) * varies)

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.divide(values, self.units, order="C")
        scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)
        scaled -= self.means
        scaled /= np.where(self.deviations > 0, self.deviations, np.inf)
        return scaled

    def undo(self, scaled: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (scaled * self.deviations + self.means) * self.units
