"""The bin edges of scikit-learn's three strategies, from the kernels.

The kernels pick values out of the columns. The arithmetic on those few values is numpy's, in
the columns' own type, so it rounds as it does in scikit-learn.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from cutwise._kernels import kernels
from cutwise._types import Column, Effort, Floats
from cutwise.compat._layout import Array, packed, runs

NARROWEST_BIN = 1e-8
# By item size: how close to a border a row counts as tied, and the share that may be. Among
# many float32 rows some are always tied, and so few barely move a centre.
_TIES = {8: (1e-11, 0.0), 4: (1e-6, 1e-3)}


class Sample:
    """The rows that edges are found from."""

    def __init__(self, X: Array, effort: Effort) -> None:
        self._X, self._effort = X, effort
        self._floats = packed(X.astype(np.float32 if X.dtype == np.float32 else float, copy=False))
        self._columns: list[Column] = list(self._floats.T)

    def ends(self) -> Array:
        """Each column's least and greatest value."""
        found = [
            pair
            for values, columns in runs(self._floats)
            for pair in kernels.column_ends(values, len(columns), self._effort)
        ]
        return np.array(found).astype(self._X.dtype)

    def quantile_edges(self, n_bins: Sequence[int], method: Any) -> list[Array]:
        """Each column's quantiles, by one of `numpy.percentile`'s methods."""
        places = {count: _quantile_places(len(self._X), count, method) for count in set(n_bins)}
        ranks = {
            count: np.r_[np.floor(at), np.ceil(at)].astype(int) for count, at in places.items()
        }
        neighbours = kernels.order_statistics(
            self._columns, [ranks[count].tolist() for count in n_bins], self._effort
        )
        return [
            _interpolate(np.reshape(values, (2, -1)).astype(self._X.dtype), places[count] % 1)
            for values, count in zip(neighbours, n_bins, strict=True)
        ]

    def kmeans_edges(self, uniform: Sequence[Array]) -> Iterator[Array]:
        """Lloyd's algorithm from the middles of the uniform bins.

        Columns come one at a time, so that warnings and errors keep the order of the columns.
        """
        starts = [_middles(edges) for edges in uniform]
        ties = _TIES[self._floats.itemsize]
        found = kernels.lloyd_centers(
            self._columns, [start.tolist() for start in starts], ties, self._effort
        )
        for column, edges, start, settled in zip(self._X.T, uniform, starts, found, strict=True):
            centers = start if settled is None else np.array(settled, dtype=self._floats.dtype)
            # Rounding would also decide whether a bin of just the least width is kept.
            is_borderline = np.isclose(np.diff(_around(centers, edges)), NARROWEST_BIN, 1e-3, 0)
            if edges[0] < edges[-1] and (settled is None or is_borderline.any()):
                search = KMeans(len(start), init=start[:, None], n_init=1).fit(column[:, None])
                centers = np.sort(search.cluster_centers_[:, 0])
            yield _around(centers, edges)


def _quantile_places(n_rows: int, n_bins: int, method: Any) -> Floats:
    """Each edge's fractional rank. Asking numpy keeps each version's rounding and tie rules."""
    ranks = np.arange(n_rows, dtype=np.float64)
    return np.percentile(
        ranks, np.linspace(0, 100, n_bins + 1), method=method, overwrite_input=True
    )


def _interpolate(neighbours: Array, share: Floats) -> Floats:
    """From the nearer neighbour, as numpy does."""
    lower, upper = neighbours
    gap = upper - lower
    return np.where(share < 0.5, lower + gap * share, upper - gap * (1 - share))


def _around(centers: Array, uniform: Array) -> Array:
    return np.r_[uniform[0], _middles(centers), uniform[-1]]


def _middles(points: Array) -> Array:
    return (points[:-1] + points[1:]) / 2
