"""Finds the columns of a table that were also passed as its target or its weights."""

import math
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise._data.columns import WIDE_INTEGERS, Vector
from cutwise._data.labels import as_vector
from cutwise._data.table import Input

# With fewer rows, a column may equal the target by chance, or in an example.
_MIN_ROWS = 20
# The first rows rule out most columns, and text costs an object for each row that is read.
_FIRST_THEN_ALL = slice(40), slice(None)
# That of float32.
_ROUNDING = 1e-6
_NUMBERS = int | float | np.integer | np.floating


def copies_of(
    given: Input, values: Any, itself: int | None, *, are_weights: bool = False
) -> list[int]:
    """``itself``, the column that ``values`` is, and those that equal it in every row."""
    if isinstance(values, str) or not np.iterable(values):
        return []
    found = [] if itself is None else [itself]
    if given.n_rows < _MIN_ROWS or issparse(given.native):
        return found
    vector = _as_vector(values, given.n_rows)
    if vector is None or (probes := _two_that_differ(vector)) is None:
        return found
    if itself is None:
        found = _recoded_namesake(given, getattr(values, "name", None), vector)
    if are_weights and probes[0].dtype.kind in "iuf":
        return sorted({*found, *_multiples(given, _as_array(vector))})
    # Two rows rule out nearly all columns, without reading them.
    suspects = np.arange(len(given.labels))
    for row, value in probes.items():
        suspects = suspects[~_differs(given.row(row, suspects.tolist()), value)]
    equal = (at for at in suspects.tolist() if at not in found and _is_equal(given, at, vector))
    return [*found, *equal]


def _two_that_differ(vector: Vector) -> dict[int, NDArray[Any]] | None:
    """The first row and the first unlike it, each with an array of its value."""
    for rows in _FIRST_THEN_ALL:
        values = _as_array(vector[rows])
        if (differs := _differs(values, values[:1])).any():
            return {row: values[row : row + 1] for row in (0, int(differs.argmax()))}
    return None


def may_be_copy(given: Input, position: int, y: Any) -> bool:
    """Whether a later part has nothing against the column being the target."""
    if (vector := _as_vector(y, given.n_rows)) is None:
        return True
    return getattr(y, "name", None) == given.labels[position] or _is_equal(given, position, vector)


def _recoded_namesake(given: Input, name: Any, vector: Vector) -> list[int]:
    """A series keeps its name through ``df.y.map(...)`` or ``df.y == "yes"``."""
    if given.library is None or not isinstance(name, str) or name not in given.labels:
        return []
    column = given.series(name)
    try:
        for rows in _FIRST_THEN_ALL:
            originals, recoded = _as_array(column[rows]).tolist(), _as_array(vector[rows]).tolist()
            pairs = set(zip(originals, recoded, strict=True))
            if not len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs}):
                return []
    except TypeError:
        return []
    # Any rising function of a column of distinct values is one to one too.
    return [given.labels.index(name)] if len(pairs) <= given.n_rows / _MIN_ROWS else []


def _multiples(given: Input, weights: NDArray[Any]) -> list[int]:
    """The scale of weights means nothing, so they may be any multiple of a column."""
    heaviest, lightest = int(weights.argmax()), int(weights.argmin())
    if not 0 < weights[heaviest] < np.inf:
        return []
    shares = weights / weights[heaviest]
    positions = list(range(len(given.labels)))
    highs, lows = given.row(heaviest, positions), given.row(lightest, positions)
    found = []
    for position, high, low in zip(positions, highs, lows, strict=True):
        is_real = isinstance(high, _NUMBERS) and isinstance(low, _NUMBERS) and 0 < high < np.inf
        if is_real and math.isclose(low / high, shares[lightest], rel_tol=_ROUNDING):
            with suppress(TypeError, ValueError):
                (column,) = given.numbers([position], [""])
                if np.allclose(column / high, shares, rtol=_ROUNDING, atol=0):
                    found.append(position)
    return found


def _as_vector(values: Any, n_rows: int) -> Vector | None:
    """None for what the fit will refuse anyway."""
    try:
        return as_vector(values, n_rows)
    except (TypeError, ValueError):
        return None


def _as_array(vector: Vector) -> NDArray[Any]:
    if not isinstance(vector, nw.Series):
        return np.asarray(vector)
    if vector.dtype in WIDE_INTEGERS:
        return np.array(vector.to_list(), dtype=object)
    return vector.to_numpy()


def _is_equal(given: Input, position: int, vector: Vector) -> bool:
    is_array = given.library is None
    column = given.native[:, position] if is_array else given.series(given.labels[position])
    return not any(
        _differs(_as_array(column[rows]), _as_array(vector[rows])).any() for rows in _FIRST_THEN_ALL
    )


def _differs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    """Two missing values are alike. So that nothing can fail, objects are compared one by one."""
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        return (first != second) & ((first == first) | (second == second))
    pairs = zip(*(side.tolist() for side in np.broadcast_arrays(first, second)), strict=True)
    plain = (str, int, float, np.number, np.bool_)
    are_equal = [
        isinstance(left, plain) and isinstance(right, plain) and left == right
        for left, right in pairs
    ]
    return ~np.array(are_equal, bool)
