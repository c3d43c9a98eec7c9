"""The one reader of tables: a 2-D array, or a pandas, Polars or Arrow table."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise._data.columns import as_array, is_numeric, is_readable, read_array, read_series
from cutwise._messages import list_names
from cutwise._types import Column

Kind = Literal["number"]


class Table(NamedTuple):
    """Columns as the kernels read them."""

    names: list[str]
    columns: list[Column]

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def size(self) -> int:
        return self.n_rows * len(self.columns)


class Input:
    """What the user passed as X. Its columns are read by position, and only when asked for."""

    def __init__(self, X: Any) -> None:
        self.library: str | None = None
        self.native, self.labels = X, []
        # Wrapping a pandas frame costs as much as binning one row of it.
        if nw.dependencies.is_pandas_dataframe(X) and X.columns.is_unique:
            self.library, self.labels = "pandas", X.columns.tolist()
        elif self.frame is None:
            self.native = as_matrix(X)
            self.labels = list(range(self.native.shape[1]))
        else:
            self.library = self.frame.implementation.to_native_namespace().__name__
            self.native, self.labels = self.frame.to_native(), self.frame.columns
        self.n_rows = len(self.native)

    @cached_property
    def frame(self) -> nw.DataFrame[Any] | None:
        return as_frame(self.native)

    def series(self, label: Any) -> nw.Series[Any]:
        if self.frame is None:
            raise TypeError(
                f"{label!r} names a column, but X is an array. Pass the column's values."
            )
        if label not in self.labels:
            raise ValueError(f"X has no column {label!r}. It has {list_names(self.labels)}.")
        return self.frame.get_column(label)

    def stored_index(self) -> list[Any]:
        """The columns in which an Arrow table keeps the index of the pandas frame that it was."""
        if self.library != "pyarrow":
            return []
        return (self.native.schema.pandas_metadata or {}).get("index_columns", [])

    def kinds(self, positions: Sequence[int]) -> list[Kind | None]:
        """None for a column that cannot be binned."""
        if self.library is None:
            return ["number"] * len(positions)
        is_number = (self._plain(at) is not None or is_numeric(self._at(at)) for at in positions)
        return ["number" if own else None for own in is_number]

    def numbers(self, positions: Sequence[int], names: Sequence[str]) -> list[Column]:
        if self.library is None and is_readable(by_column := self.native.T):
            return [by_column[at] for at in positions]
        return [self._numbers(at, name) for at, name in zip(positions, names, strict=True)]

    def unchanged(self, position: int) -> Any:
        if self.library == "pandas":
            return self._pandas_arrays[position].copy()
        return self.native[:, position] if self.library is None else self._at(position).to_native()

    def _numbers(self, position: int, name: str) -> Column:
        values = self.native[:, position] if self.library is None else self._plain(position)
        if values is None:
            return read_series(self._at(position), f"column {name!r}")
        return values if is_readable(values) else read_array(values, f"column {name!r}")

    def _at(self, position: int) -> nw.Series[Any]:
        assert self.frame is not None
        return self.frame.get_column(self.labels[position])

    def _plain(self, position: int) -> NDArray[Any] | None:
        """A pandas column's own array, if it holds numpy's numbers."""
        values = self._pandas_arrays[position] if self.library == "pandas" else None
        return values if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" else None

    @cached_property
    def _pandas_arrays(self) -> list[Any]:
        # Making a Series of each column would be most of the cost of a short table.
        if hasattr(self.native, "_iter_column_arrays"):
            return list(self.native._iter_column_arrays())
        columns = (column for _, column in self.native.items())
        return [own.to_numpy() if isinstance(own.dtype, np.dtype) else own.array for own in columns]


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


def are_names(labels: Sequence[Any]) -> bool:
    """As in scikit-learn, only text counts as a name."""
    is_text = {issubclass(kind, str) for kind in set(map(type, labels))}
    if len(is_text) > 1:
        raise mixed_labels(labels)
    return is_text == {True}


def mixed_labels(labels: Sequence[Any]) -> TypeError:
    return TypeError(
        f"column names must be all text or all integers, got {list_names(labels)}. "
        "Convert them, as with X.columns = X.columns.map(str)."
    )


def names_by_position(labels: Sequence[Any]) -> list[str]:
    return [*map(str, labels)] if are_names(labels) else [f"x{at}" for at in range(len(labels))]


def column_names(X: Any) -> list[str]:
    return names_by_position(Input(X).labels)


def check_shape(n_rows: int, n_columns: int, min_rows: int) -> None:
    shape = (n_rows, n_columns)
    if not n_columns:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if n_rows < min_rows:
        raise ValueError(f"X has no rows (0 rows, shape={shape}), but fitting needs at least one.")


def read_table(X: Any, *, min_rows: int = 0) -> Table:
    """Every column as numbers."""
    given = Input(X)
    names = names_by_position(given.labels)
    check_shape(given.n_rows, len(names), min_rows)
    return Table(names, given.numbers(range(len(names)), names))
