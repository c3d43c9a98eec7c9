"""Finds the columns of a table that were also passed as its target or its weights."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise._data.columns import WIDE_INTEGERS
from cutwise._data.labels import as_vector
from cutwise._data.table import Input

# With fewer rows, a column may equal the target by chance, or in an example.
_MIN_ROWS = 20


def copies_of(given: Input, values: Any, itself: int | None) -> list[int]:
    """``itself``, the column that ``values`` is, and those that equal it in every row."""
    if isinstance(values, str) or not np.iterable(values):
        return []
    found = [] if itself is None else [itself]
    if given.n_rows < _MIN_ROWS or issparse(given.native):
        return found
    vector = _as_vector(values, given.n_rows)
    if vector is None or not (differs := _differs(vector, vector[:1])).any():
        return found
    # Two rows rule out nearly all columns, without reading them.
    rows = 0, int(differs.argmax())
    suspects = np.arange(len(given.labels))
    for row in rows:
        if not len(suspects):
            return found
        suspects = suspects[~_differs(given.row(row, suspects.tolist()), vector[row : row + 1])]
    equal = (at for at in suspects.tolist() if at != itself and _is_equal(given, at, vector))
    return [*found, *equal]


def _as_vector(values: Any, n_rows: int) -> NDArray[Any] | None:
    """None for what the fit will refuse anyway."""
    try:
        vector = as_vector(values, n_rows)
    except (TypeError, ValueError):
        return None
    return _as_array(vector) if isinstance(vector, nw.Series) else np.asarray(vector)


def _as_array(series: nw.Series[Any]) -> NDArray[Any]:
    if series.dtype in WIDE_INTEGERS:
        return np.array(series.to_list(), dtype=object)
    return series.to_numpy()


def _is_equal(given: Input, position: int, vector: NDArray[Any]) -> bool:
    if given.library is None:
        return not _differs(np.asarray(given.native[:, position]), vector).any()
    column = given.series(given.labels[position])
    if _differs(_as_array(column.head(_MIN_ROWS)), vector[:_MIN_ROWS]).any():
        return False
    return not _differs(_as_array(column), vector).any()


def _differs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    """Two missing values are alike. So that nothing can fail, objects are compared one by one."""
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        return (first != second) & ((first == first) | (second == second))
    pairs = zip(*(side.tolist() for side in np.broadcast_arrays(first, second)), strict=True)
    plain = (str, int, float, np.number, np.bool_)
    return np.array(
        [not (isinstance(a, plain) and isinstance(b, plain) and a == b) for a, b in pairs], bool
    )
