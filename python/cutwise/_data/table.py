"""The one reader of tables: a dense or sparse array, or a pandas, Polars or Arrow table."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from cutwise._data.columns import WIDE_INTEGERS, Vector, as_array, is_readable, series_or_array
from cutwise._data.kinds import Holding, Values, contents_of, read_values
from cutwise._messages import list_names
from cutwise._types import Kind

_WIDER_THAN_NUMPY = (*WIDE_INTEGERS, nw.Decimal)
# Within these, copying a pandas frame costs less than asking it for each column.
_MAX_COPIED_ROWS, _MIN_WIDE = 500, 100


class Table(NamedTuple):
    """Columns as the kernels read them."""

    names: list[str]
    # Columns of numbers are arrays. Only a mixed table has levels and times too.
    # The sequence may be a matrix with a row for each column.
    columns: Sequence[Any]

    @property
    def n_rows(self) -> int:
        first = self.columns[0]
        return len(first if isinstance(first, np.ndarray) else getattr(first, "codes", first[0]))

    @property
    def by_name(self) -> dict[str, Any]:
        return dict(zip(self.names, self.columns, strict=True))

    @property
    def size(self) -> int:
        return self.n_rows * len(self.columns)


class Input:
    """What the user passed as X. Its columns are read by position, and only when asked for."""

    def __init__(self, X: Any) -> None:
        self.library: str | None = None
        self.native, self.labels = X, []
        is_pandas = not isinstance(X, np.ndarray) and nw.dependencies.is_pandas_dataframe(X)
        # Wrapping a pandas frame costs as much as binning one row of it.
        if is_pandas and X.columns.is_unique:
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
        return self._wrapped(label)

    def position_of(self, given: Any) -> int | None:
        """The position of the column that ``given`` is, as in ``y=X["bad"]`` or its array."""
        if isinstance(given, str | list | tuple) or not np.iterable(given):
            return None
        series = nw.from_native(given, pass_through=True, allow_series=True)
        if isinstance(series, nw.DataFrame) and series.shape[1] == 1:
            series = series[:, 0]
        if self.library in (None, "pyarrow") or not isinstance(series, nw.Series):
            memory = _memory(given)
            unchanged = map(self.unchanged, range(len(self.labels)))
            columns = self._pandas_arrays if self.library == "pandas" else unchanged
            shared = (at for at, column in enumerate(columns) if memory == _memory(column))
            return next(shared, None) if memory else None
        if series.name not in self.labels or len(series) != self.n_rows:
            return None
        position = self.labels.index(series.name)
        column = self._at(position)
        is_equal = type(column.to_native()) is type(series.to_native()) and np.array_equal(
            column.to_numpy(), series.to_numpy()
        )
        return position if is_equal else None

    def stored_index(self) -> list[Any]:
        """The columns in which an Arrow table keeps the index of the pandas frame that it was."""
        if self.library != "pyarrow":
            return []
        return (self.native.schema.pandas_metadata or {}).get("index_columns", [])

    def contents(self, position: int) -> Holding | None:
        found = contents_of(self._vector(position))
        # An array promises numbers, unless it holds something else.
        return "number" if self.library is None and found in (None, "flag", "objects") else found

    def type_name(self, position: int) -> str:
        vector = self._vector(position)
        if isinstance(vector, np.ndarray):
            return str(vector.dtype)
        native = vector.to_native()
        if vector.dtype == nw.Object or str(getattr(native, "dtype", "")) == "object":
            return next((type(v).__name__ for v in vector.drop_nulls().head(1)), "object")
        return str(native.type if self.library == "pyarrow" else native.dtype)

    def numbers(self, positions: Sequence[int], names: Sequence[str]) -> Sequence[Any]:
        if (matrix := self._matrix()) is None:
            return [
                self.read(at, name, "number") for at, name in zip(positions, names, strict=True)
            ]
        by_column = matrix.T
        if positions == range(len(by_column)):
            return cast("Sequence[Any]", by_column)
        return [by_column[at] for at in positions]

    def _matrix(self) -> NDArray[Any] | None:
        """All columns as one array for the kernels, where that is cheaper than one by one."""
        values = self.native
        is_short_and_wide = self.n_rows <= _MAX_COPIED_ROWS and len(self.labels) >= _MIN_WIDE
        if self.library == "pandas" and is_short_and_wide:
            first, *others = set(values.dtypes.tolist())
            if not others and isinstance(first, np.dtype) and first.kind == "f":
                values = values.to_numpy()
        return values if is_readable(values) else None

    def table(self, positions: Sequence[int], kinds: Mapping[str, Kind]) -> Table:
        """The columns at these positions, under the names of ``kinds`` and read as it says."""
        names = list(kinds)
        if set(kinds.values()) == {"number"}:
            return Table(names, self.numbers(positions, names))
        return Table(names, list(map(self.read, positions, names, kinds.values())))

    def read(self, position: int, name: str, kind: Kind) -> Values:
        floats = self._floats(position) if kind == "number" else None
        vector = self._vector(position) if floats is None else floats
        if kind == "number" and isinstance(vector, np.ndarray) and is_readable(vector):
            return vector
        return read_values(vector, kind, f"column {name!r}")

    def row(self, row: int, positions: list[int]) -> NDArray[Any]:
        if self.library is None:
            return np.asarray(self.native[row])[positions]
        if self.library == "pandas":
            values = (self._pandas_arrays[at][row] for at in positions)
        else:
            assert self.frame is not None
            whole = self.frame.row(row)
            values = (whole[at] for at in positions)
        return np.fromiter(values, object, len(positions))

    def without(self, positions: Collection[int]) -> Self:
        kept = [at for at in range(len(self.labels)) if at not in positions]
        if self.frame is None:
            return type(self)(self.native[:, kept])
        return type(self)(self.frame[:, kept].to_native())

    def unchanged(self, position: int) -> Any:
        if self.library == "pandas":
            return self._pandas_arrays[position].copy()
        return self.native[:, position] if self.library is None else self._at(position).to_native()

    def _vector(self, position: int) -> Vector:
        if self.library is None:
            return self.native[:, position]
        values = self._pandas_arrays[position] if self.library == "pandas" else None
        is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "iuf"
        return values if is_plain else self._at(position)  # type: ignore[return-value]

    def _floats(self, position: int) -> NDArray[Any] | None:
        """A Polars or Arrow column of floats. Wrapping it would cost a short one ten times more."""
        if self.library == "polars":
            column = self.native.to_series(position)
            return column.to_numpy() if column.dtype.is_float() else None
        if self.library == "pyarrow":
            column = self.native.column(position)
            return column.to_numpy() if str(column.type) in ("double", "float") else None
        return None

    def _at(self, position: int) -> nw.Series[Any]:
        return self._wrapped(self.labels[position])

    def _wrapped(self, label: Any) -> nw.Series[Any]:
        """A fit asks for its target again and again, and wrapping a column is slow."""
        assert self.frame is not None
        if label not in self._series:
            self._series[label] = self.frame.get_column(label)
        return self._series[label]

    @cached_property
    def _series(self) -> dict[Any, nw.Series[Any]]:
        return {}

    @cached_property
    def _pandas_arrays(self) -> list[Any]:
        # Making a Series of each column would be most of the cost of a short table.
        if (arrays := getattr(self.native, "_iter_column_arrays", None)) is not None:
            return list(arrays())
        return [
            series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
            for _, series in self.native.items()
        ]


def _memory(column: Any) -> Any:
    """Where an array's values lie, if that can be told without copying them."""
    if nw.dependencies.is_polars_series(column) and column.dtype.is_numeric():
        is_wide = nw.from_native(column, series_only=True).dtype in _WIDER_THAN_NUMPY
        is_plain = column.n_chunks() == 1 and not column.has_nulls() and not is_wide
        column = column.to_numpy() if is_plain else None
    if isinstance(column, np.ndarray):
        column = column[:, 0] if column.shape[1:] == (1,) else column
        return column.size and (column.ctypes.data, column.shape, column.strides, column.dtype)
    # Arrow's empty arrays all have one address.
    if (chunks := getattr(column, "chunks", None)) and len(column):
        return [
            (chunk.offset, len(chunk), [buffer.address for buffer in chunk.buffers() if buffer])
            for chunk in chunks
        ]
    # pandas hands out its own array of text or categories.
    return id(column) if hasattr(column, "isna") else None


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    if isinstance(X, np.ndarray):
        return None
    # narwhals reads Arrow's tables, but not the batches in which its readers hand them out.
    if (pyarrow := nw.dependencies.get_pyarrow()) and isinstance(X, pyarrow.RecordBatch):
        X = pyarrow.Table.from_batches([X])
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(
            f"X is a lazy {type(X).__name__}, but must be in memory here. Collect it first. "
            "On Spark, cutwise.export.to_spark transforms and scores."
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


class SparseInput(Input):
    """It reads as an array does, and makes only the columns dense that are asked for."""

    def __init__(self, X: Any) -> None:
        if X.ndim != 2:
            raise ValueError(
                f"X must have rows and columns, got a sparse array of shape {X.shape}. "
                "Reshape your data: for one column, pass x.reshape(-1, 1)."
            )
        self.library, self.frame, self.native = None, None, csc_array(X)
        if not self.native.has_canonical_format:
            # The arrays may still be the caller's.
            self.native = self.native.copy()
            self.native.sum_duplicates()
        self.n_rows, self.labels = X.shape[0], list(range(X.shape[1]))

    def stored(self, position: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows in which a column has an entry, and those entries."""
        entries = slice(*self.native.indptr[position : position + 2])
        return self.native.indices[entries], self.native.data[entries]

    def position_of(self, given: Any) -> None:
        return None

    def contents(self, position: int) -> Holding:
        return "number"

    def unchanged(self, position: int) -> NDArray[Any]:
        (rows, entries), column = self.stored(position), np.zeros(self.n_rows, self.native.dtype)
        column[rows] = entries
        return column

    _vector = unchanged


def as_one_column(X: Any) -> Any:
    """A series or a flat array as a table of one column, and None for anything else."""
    if issparse(X) or as_frame(X) is not None:
        return None
    vector = series_or_array(X, "X")
    if isinstance(vector, nw.Series):
        return vector.alias("").to_frame().to_native()
    return vector[:, None] if vector.ndim == 1 else None
