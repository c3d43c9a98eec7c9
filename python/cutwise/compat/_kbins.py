"""scikit-learn's KBinsDiscretizer, with its loops over rows replaced by the kernels.

It is a subclass, so the parameters, defaults and messages are those of the installed version.
That takes three protected names of the parent: ``_validate_params``, ``_validate_n_bins`` and
``_encoder``.
"""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config, preprocessing
from sklearn.utils import assert_all_finite, resample
from sklearn.utils.validation import check_is_fitted, validate_data

from cutwise._kernels import effort, kernels
from cutwise._sklearn import (
    bins_per_column,
    check_columns,
    csr_type,
    hides_names,
    set_one_hot_encoder,
    validate_parameters,
    with_names_checked,
)
from cutwise._types import Effort, Floats
from cutwise.compat._edges import NARROWEST_BIN, Sample
from cutwise.compat._layout import Array, packed, runs, take_rows


class KBinsDiscretizer(preprocessing.KBinsDiscretizer):
    """A faster `sklearn.preprocessing.KBinsDiscretizer`, with the same results.

    The parameters, attributes, warnings and errors are the installed scikit-learn's. With
    ``"uniform"`` and ``"quantile"``, the edges and the output are equal to its own. With
    ``"kmeans"``, the edges agree up to rounding.

    Like its parent it uses one thread, unless `joblib.parallel_config` sets ``n_jobs``.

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
            validate_parameters(self)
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
        return with_names_checked(self, X)._transform(X)

    def _transform(self, X: Any) -> Any:
        # That setting also reaches the parent's inner encoder, which then shapes the frame.
        is_framed = self.encode != "ordinal" and get_config()["transform_output"] != "default"
        if is_framed or not all(map(_is_comparable, self.bin_edges_)):
            return super().transform(X)
        dtype = self.dtype or [np.float64, np.float32]
        values = validate_data(self, X, dtype=dtype, reset=False, ensure_all_finite=False)
        numbers, is_finite = _bin_numbers(packed(values), self.bin_edges_)
        if not is_finite:
            assert_all_finite(values, estimator_name=type(self).__name__, input_name="X")
        return numbers if self.encode == "ordinal" else self._one_hot(numbers)

    def _subsample(self, X: Array) -> Array:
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
        return take_rows(X, drawn if self.strategy == "kmeans" else np.sort(drawn))

    def _quantile_method(self) -> str:
        method = getattr(self, "quantile_method", "linear")
        if method != "warn":
            return method
        # scikit-learn 1.7 and 1.8 announce a new default, in their own words.
        preprocessing.KBinsDiscretizer(2, encode="ordinal").fit([[0], [1]])
        return "linear"

    def _fit_on_kernels(self, rows: Array) -> bool:
        """Does nothing and returns False if arithmetic on the values could overflow."""
        n_bins = bins_per_column(self, rows.shape[1])
        sample = Sample(rows, _effort(rows.size))
        ends = sample.ends()
        if rows.dtype.kind == "f" and np.abs(ends).max() > np.sqrt(np.finfo(rows.dtype).max):
            return False
        edges: Iterable[Array]
        if self.strategy == "quantile":
            edges = sample.quantile_edges(n_bins.tolist(), self._quantile_method())
        else:
            even = [
                np.linspace(ends[at, 0], ends[at, 1], count + 1) for at, count in enumerate(n_bins)
            ]
            edges = even if self.strategy == "uniform" else sample.kmeans_edges(even)
        self._store(edges, ends[:, 0] < ends[:, 1], rows.dtype)
        return True

    def _store(self, edges: Iterable[Array], varies: Array, dtype: np.dtype[Any]) -> None:
        kept = np.empty(len(varies), dtype=object)
        for position, own in enumerate(edges):
            if not varies[position]:
                own = _one_bin(position)
            elif self.strategy != "uniform":
                own = _without_narrow_bins(own, position)
            kept[position] = own
        self.bin_edges_ = kept
        self.n_bins_ = np.array([len(own) - 1 for own in self.bin_edges_])
        if self.encode != "ordinal":
            encoder = preprocessing.OneHotEncoder(
                categories=list(map(np.arange, self.n_bins_)),
                sparse_output=self.encode == "onehot",
                dtype=self.dtype or dtype,
            )
            set_one_hot_encoder(self, encoder.fit(np.zeros((1, len(kept)))))

    def _one_hot(self, numbers: Array) -> Any:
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
        parts = np.ones(numbers.size, dtype=numbers.dtype), ones_at.ravel(), row_starts
        return csr_type()(parts, shape=(n_rows, width))


def _effort(size: int) -> Effort:
    return effort(effective_n_jobs(None), size)


def _is_exact_as_float(X: Array) -> bool:
    """Whether the kernels, which compare float64, order the values as numpy does."""
    if X.dtype.kind in "iu":
        return int(X.min()) >= -(2**53) and int(X.max()) <= 2**53
    if X.dtype not in (np.float32, np.float64):
        return False
    return not get_config()["assume_finite"] or bool(np.isfinite(X).all())


def _is_comparable(edges: Array) -> bool:
    """Overflow leaves edges out of order, and long doubles give edges between two floats."""
    edges = np.asarray(edges)
    return edges.dtype.kind == "f" and edges.itemsize <= 8 and bool(np.all(edges[:-1] <= edges[1:]))


def _one_bin(position: int) -> Floats:
    warnings.warn(f"Feature {position} is constant and will be replaced with 0.", stacklevel=5)
    return np.array([-np.inf, np.inf])


def _without_narrow_bins(edges: Array, position: int) -> Array:
    is_wide = np.diff(edges) > NARROWEST_BIN
    if not is_wide.all():
        warnings.warn(
            f"Bins whose width are too small (i.e., <= 1e-8) in feature {position} are removed. "
            "Consider decreasing the number of bins.",
            stacklevel=5,
        )
    return edges[np.r_[True, is_wide]]


def _bin_numbers(values: Array, edges: Array) -> tuple[Array, bool]:
    """The bins in the type and layout of the values, and whether all values are finite."""
    inner = [np.asarray(own[1:-1], dtype=np.float64) for own in edges]
    numbers = np.empty_like(values)
    finite = [
        kernels.bin_numbers((run, out), [inner[at] for at in columns], _effort(run.size // 16))
        for (run, columns), (out, _) in zip(runs(values), runs(numbers), strict=True)
    ]
    return numbers, all(finite)
