"""A numpy array or a pandas, Polars or Arrow table, as named columns of floats."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise._data.columns import as_array, read_array, read_series
from cutwise._types import Column


class Table(NamedTuple):
    names: list[str]
    columns: list[Column]

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def size(self) -> int:
        return self.n_rows * len(self.columns)


def default_names(n_columns: int) -> list[str]:
    return [f"x{position}" for position in range(n_columns)]


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    if isinstance(X, np.ndarray):
        return None
    # narwhals reads Arrow's tables, but not the batches in which its readers hand them out.
    if (pyarrow := nw.dependencies.get_pyarrow()) and isinstance(X, pyarrow.RecordBatch):
        X = pyarrow.Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy {type(X).__name__}, but must be in memory. Collect it first, or fit "
            "it in parts with partial_fit or cutwise.distributed.fit."
        )
    return frame if isinstance(frame, nw.DataFrame) else None


def as_matrix(X: Any) -> NDArray[Any]:
    if issparse(X):
        raise TypeError("X is sparse, but must be dense. Convert it with X.toarray().")
    array = as_array(X, "X")
    if array.ndim != 2:
        raise ValueError(
            f"X must have rows and columns, got a {type(X).__name__} of shape {array.shape}. "
            "Reshape your data: for one column, pass x.reshape(-1, 1) or series.to_frame()."
        )
    return array


def column_names(X: Any) -> list[str]:
    frame = as_frame(X)
    return default_names(as_matrix(X).shape[1]) if frame is None else _names_of(frame)


def _names_of(frame: nw.DataFrame[Any]) -> list[str]:
    """As in scikit-learn, only text counts as a name."""
    labels = frame.columns
    return labels if all(isinstance(label, str) for label in labels) else default_names(len(labels))


def read_table(X: Any, *, min_rows: int = 0) -> Table:
    frame = as_frame(X)
    if frame is None:
        array = as_matrix(X)
        shape, names = array.shape, default_names(array.shape[1])
        columns = [read_array(array[:, at], f"column {name!r}") for at, name in enumerate(names)]
    else:
        shape, names = frame.shape, _names_of(frame)
        columns = [read_series(frame.get_column(at), f"column {at!r}") for at in frame.columns]
    if not columns:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[0] < min_rows:
        raise ValueError(f"X has no rows (shape={shape}), but fitting needs at least one.")
    return Table(names, columns)
