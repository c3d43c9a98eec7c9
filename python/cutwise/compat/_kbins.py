"""scikit-learn's KBinsDiscretizer, with its loops over rows replaced by the kernels.

It is a subclass, so the parameters, defaults and messages are those of the installed version.
That takes three protected names of the parent: ``_validate_params``, ``_validate_n_bins`` and
``_encoder``.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn import get_config, preprocessing
from sklearn.cluster import KMeans
from sklearn.utils import assert_all_finite, resample
from sklearn.utils.validation import check_is_fitted, validate_data

from cutwise._kernels import effort, kernels
from cutwise._pickling import pickled_as
from cutwise._sklearn import check_columns, csr_type, hides_names, with_names_checked
from cutwise._types import Effort, Floats

_Array = NDArray[Any]

_NARROWEST_BIN = 1e-8
# By item size: how close to a border a row counts as tied, and the share that may be. Among
# many float32 rows some are always tied, and so few barely move a centre.
_TIES = {8: (1e-11, 0.0), 4: (1e-6, 1e-3)}


@pickled_as("compat.KBinsDiscretizer")
class KBinsDiscretizer(preprocessing.KBinsDiscretizer):
    """A faster `sklearn.preprocessing.KBinsDiscretizer`, with the same results.

    The parameters, attributes, warnings and errors are the installed scikit-learn's. With
    ``"uniform"`` and ``"quantile"``, the edges and the output are equal to its own. With
    ``"kmeans"``, the edges agree up to rounding.

    Like its parent it uses one thread, unless `joblib.parallel_config` sets ``n_jobs``.

    Notes
    -----
    k-means has the same start, steps and stopping rule, but its sums are in float64 and in another
    order. So a value very close to an edge can change bins, and on float32 data the search can end
    a step apart.

    Where only scikit-learn's own code gives its result, that code runs, at its own speed:

    - a fit with ``sample_weight``;
    - a fit on booleans, float16, long doubles, byte-swapped floats, integers beyond 2⁵³, or floats
      whose square overflows;
    - k-means on a column where a cluster runs empty or rows lie on a border, which is common in
      skewed or whole-number columns. Its OpenMP threads can hang in a forked child;
    - one-hot output under ``sklearn.set_config(transform_output=...)``.

    Examples
    --------
    >>> from cutwise.compat import KBinsDiscretizer
    >>> binner = KBinsDiscretizer(3, encode="ordinal", strategy="uniform")
    >>> binner.fit_transform([[0.0], [1.0], [4.0], [9.0]]).ravel()
    array([0., 0., 1., 2.])
    >>> binner.bin_edges_[0]
    array([0., 3., 6., 9.])
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find each column's bin edges. ``y`` is ignored."""
        if sample_weight is not None:
            # What weights do to the edges differs from one scikit-learn to the next.
            super().fit(X, y, sample_weight)
        else:
            self._validate_params()
            rows = self._subsample(validate_data(self, X, dtype="numeric"))
            if not _is_exact_as_float(rows) or not self._fit_on_kernels(rows):
                super().fit(rows)
                validate_data(self, X, skip_check_array=True)
        if hides_names(X):
            check_columns(self, X, reset=True)
        return self

    def transform(self, X: Any) -> Any:
        """Give each value's bin, as ``encode`` says."""
        check_is_fitted(self)
        checked = with_names_checked(self, X)
        # `transform_output` also reaches the parent's inner encoder, which then shapes the frame.
        is_framed = self.encode != "ordinal" and get_config()["transform_output"] != "default"
        if is_framed or not all(map(_is_comparable, self.bin_edges_)):
            return super(KBinsDiscretizer, checked).transform(X)
        dtype = self.dtype or [np.float64, np.float32]
        values = validate_data(checked, X, dtype=dtype, reset=False, ensure_all_finite=False)
        numbers, is_finite = _bin_numbers(_packed(values), self.bin_edges_)
        if not is_finite:
            assert_all_finite(values, estimator_name=type(self).__name__, input_name="X")
        return numbers if self.encode == "ordinal" else self._one_hot(numbers)

    def _subsample(self, X: _Array) -> _Array:
        if self.subsample is None or len(X) <= self.subsample:
            return X
        # scikit-learn 1.7 added quantile_method, and began to draw with replacement.
        drawn = resample(
            np.arange(len(X)),
            replace=hasattr(self, "quantile_method"),
            n_samples=self.subsample,
            random_state=self.random_state,
        )
        # Rows are quicker to fetch in order, and only the rounding in k-means depends on it.
        return _take_rows(X, drawn if self.strategy == "kmeans" else np.sort(drawn))

    def _quantile_method(self) -> str:
        method = getattr(self, "quantile_method", "linear")
        if method != "warn":
            return method
        # scikit-learn 1.7 and 1.8 announce a new default, in their own words.
        preprocessing.KBinsDiscretizer(2, encode="ordinal").fit([[0], [1]])
        return "linear"

    def _fit_on_kernels(self, rows: _Array) -> bool:
        """Does nothing and returns False if arithmetic on the values could overflow."""
        n_bins = self._validate_n_bins(rows.shape[1])
        float_type = np.float32 if rows.dtype == np.float32 else float
        floats = _packed(rows.astype(float_type, copy=False))
        ends = _ends(floats).astype(rows.dtype)
        if rows.dtype.kind == "f" and np.abs(ends).max() > np.sqrt(np.finfo(rows.dtype).max):
            return False
        edges: Iterable[_Array]
        if self.strategy == "quantile":
            edges = _quantile_edges(floats, rows.dtype, n_bins.tolist(), self._quantile_method())
        else:
            even = list(map(np.linspace, ends[:, 0], ends[:, 1], n_bins + 1))
            edges = even if self.strategy == "uniform" else _kmeans_edges(rows, floats, even)
        self._store(edges, ends[:, 0] < ends[:, 1], rows.dtype)
        return True

    def _store(self, edges: Iterable[_Array], varies: _Array, dtype: np.dtype[Any]) -> None:
        kept = np.empty(len(varies), dtype=object)
        for position, column_edges in enumerate(edges):
            if not varies[position]:
                kept[position] = _one_bin(position)
            elif self.strategy == "uniform":
                kept[position] = column_edges
            else:
                kept[position] = _without_narrow_bins(column_edges, position)
        self.bin_edges_ = kept
        self.n_bins_ = np.array([len(column_edges) - 1 for column_edges in kept])
        if self.encode != "ordinal":
            encoder = preprocessing.OneHotEncoder(
                categories=list(map(np.arange, self.n_bins_)),
                sparse_output=self.encode == "onehot",
                dtype=self.dtype or dtype,
            )
            self._encoder = encoder.fit(np.zeros((1, len(kept))))

    def _one_hot(self, numbers: _Array) -> Any:
        n_rows, n_columns = numbers.shape
        width = int(self.n_bins_.sum())
        index_type: Any = np.int32 if max(numbers.size, width) < 2**31 else np.int64
        ones_at = numbers.astype(index_type, order="C")
        ones_at += np.cumsum(self.n_bins_) - self.n_bins_
        if self.encode == "onehot-dense":
            dense = np.zeros((n_rows, width), dtype=numbers.dtype)
            np.put_along_axis(dense, ones_at, 1, axis=1)
            return dense
        row_starts = np.arange(0, numbers.size + 1, n_columns, dtype=index_type)
        ones = np.ones(numbers.size, dtype=numbers.dtype)
        return csr_type()((ones, ones_at.ravel(), row_starts), shape=(n_rows, width))


def _effort(size: int) -> Effort:
    return effort(effective_n_jobs(None), size)


def _is_exact_as_float(X: _Array) -> bool:
    """Whether the kernels, which compare float64, order the values as numpy does."""
    if X.dtype.kind in "iu":
        return int(X.min()) >= -(2**53) and int(X.max()) <= 2**53
    if X.dtype not in (np.float32, np.float64):
        return False
    return not get_config()["assume_finite"] or bool(np.isfinite(X).all())


def _is_comparable(edges: _Array) -> bool:
    """Overflow leaves edges out of order, and long doubles give edges between two floats."""
    edges = np.asarray(edges)
    return edges.dtype.kind == "f" and edges.itemsize <= 8 and bool(np.all(edges[:-1] <= edges[1:]))


def _one_bin(position: int) -> Floats:
    warnings.warn(f"Feature {position} is constant and will be replaced with 0.", stacklevel=5)
    return np.array([-np.inf, np.inf])


def _without_narrow_bins(edges: _Array, position: int) -> _Array:
    is_wide = np.diff(edges) > _NARROWEST_BIN
    if not is_wide.all():
        warnings.warn(
            f"Bins whose width are too small (i.e., <= 1e-8) in feature {position} are removed. "
            "Consider decreasing the number of bins.",
            stacklevel=5,
        )
    return edges[np.r_[True, is_wide]]


def _bin_numbers(values: _Array, edges: _Array) -> tuple[_Array, bool]:
    """The bins in the type and layout of the values, and whether all values are finite."""
    inner = [np.asarray(column_edges[1:-1], dtype=np.float64) for column_edges in edges]
    numbers = np.empty_like(values)
    finite = [
        kernels.bin_numbers((run, out), [inner[at] for at in columns], _effort(run.size // 16))
        for (run, columns), (out, _) in zip(_runs(values), _runs(numbers), strict=True)
    ]
    return numbers, all(finite)


def _ends(floats: _Array) -> _Array:
    """Each column's least and greatest value."""
    work = _effort(floats.size)
    return np.vstack([kernels.column_ends(run, len(at), work) for run, at in _runs(floats)])


def _quantile_edges(floats: _Array, dtype: Any, n_bins: list[int], method: Any) -> Iterator[_Array]:
    """Each column's quantiles, by one of `numpy.percentile`'s methods.

    The kernels pick values out of the columns. The arithmetic on those few values is numpy's, in
    the columns' original ``dtype``, so it rounds as it does in scikit-learn.
    """
    places = {count: _quantile_places(len(floats), count, method) for count in set(n_bins)}
    ranks = {count: np.r_[np.floor(at), np.ceil(at)].astype(int) for count, at in places.items()}
    wanted = [ranks[count].tolist() for count in n_bins]
    neighbours = kernels.order_statistics(list(floats.T), wanted, _effort(floats.size))
    for values, count in zip(neighbours, n_bins, strict=True):
        lower, upper = np.reshape(values, (2, -1)).astype(dtype)
        gap, share = upper - lower, places[count] % 1
        # From the nearer neighbour, as numpy does.
        yield np.where(share < 0.5, lower + gap * share, upper - gap * (1 - share))


def _kmeans_edges(X: _Array, floats: _Array, uniform: Sequence[_Array]) -> Iterator[_Array]:
    """Lloyd's algorithm from the middles of the uniform bins.

    Columns come one at a time, so that warnings and errors keep the order of the columns.
    """
    starts = [_middles(edges) for edges in uniform]
    listed = [start.tolist() for start in starts]
    found = kernels.lloyd_centers(list(floats.T), listed, _TIES[floats.itemsize], _effort(X.size))
    for column, edges, start, settled in zip(X.T, uniform, starts, found, strict=True):
        centers = start if settled is None else np.array(settled, dtype=floats.dtype)
        # Rounding would also decide whether a bin of just the least width is kept.
        widths = np.diff(_around(centers, edges))
        is_borderline = np.isclose(widths, _NARROWEST_BIN, rtol=1e-3, atol=0)
        if edges[0] < edges[-1] and (settled is None or is_borderline.any()):
            search = KMeans(len(start), init=start[:, None], n_init=1).fit(column[:, None])
            centers = np.sort(search.cluster_centers_[:, 0])
        yield _around(centers, edges)


def _quantile_places(n_rows: int, n_bins: int, method: Any) -> Floats:
    """Each edge's fractional rank. Asking numpy keeps each version's rounding and tie rules."""
    ranks = np.arange(n_rows, dtype=np.float64)
    percents = np.linspace(0, 100, n_bins + 1)
    return np.percentile(ranks, percents, method=method, overwrite_input=True)


def _around(centers: _Array, uniform: _Array) -> _Array:
    return np.r_[uniform[0], _middles(centers), uniform[-1]]


def _middles(points: _Array) -> _Array:
    return (points[:-1] + points[1:]) / 2


def _packed(X: _Array) -> _Array:
    """The array itself if it is row-major or column-major, and otherwise a copy that is."""
    return X if X.flags.aligned and X.flags.forc else X.copy(order="K")


def _runs(X: _Array) -> list[tuple[_Array, range]]:
    """A packed array as flat views, each with the columns that take turns in it."""
    columns = range(X.shape[1])
    if X.flags.c_contiguous:
        return [(X.reshape(-1), columns)]
    return [(X[:, at], columns[at : at + 1]) for at in columns]


def _take_rows(X: _Array, rows: NDArray[np.intp]) -> _Array:
    """`take` is several times faster than indexing, but first copies what is not row-major."""
    if X.flags.c_contiguous:
        return X.take(rows, axis=0)
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X[rows]
