"""Reads a 2-D array in the order in which it lies in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def packed(X: Array) -> Array:
    """The array itself if it is row-major or column-major, and otherwise a copy that is."""
    return X if X.flags.aligned and X.flags.forc else X.copy(order="K")


def runs(X: Array) -> list[tuple[Array, range]]:
    """A packed array as flat views, each with the columns that take turns in it."""
    columns = range(X.shape[1])
    if X.flags.c_contiguous:
        return [(X.reshape(-1), columns)]
    return [(X[:, at], columns[at : at + 1]) for at in columns]


def take_rows(X: Array, rows: NDArray[np.intp]) -> Array:
    """`take` is several times faster than indexing, but first copies what is not row-major."""
    if X.flags.c_contiguous:
        return X.take(rows, axis=0)
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X[rows]
