"""μFCM on several columns at once, as a clusterer."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from cutwise import _parameters as check
from cutwise._data.table import Table, read_table
from cutwise._data.target import read_weights
from cutwise._kernels import effort, kernels
from cutwise._messages import warn
from cutwise._models.base import Model
from cutwise._pickling import pickled_as
from cutwise._sklearn import check_columns
from cutwise._types import Floats, WeightType

# Each column's origin and unit, and the centres and covariances as measured in them.
_Frame = tuple[Floats, Floats]
_Clusters = tuple[Floats, Floats]

_MAX_CLUSTERS = 1000
_MAX_COVARIANCE_ENTRIES = 10**8
_MAX_MEMBERSHIPS = 250_000_000
# The kernels add the same ridge at every step.
_RIDGE = 1e-6
_thread_pools = cache(ThreadpoolController)


@pickled_as("MuFCM")
@dataclass(repr=False, eq=False)
class MuFCM(ClusterMixin, Model):
    """μFCM clustering: each cluster has a centre and a fuzzy covariance.

    Parameters
    ----------
    n_clusters
        The number of clusters.
    tol
        Stop when no entry of a centre or covariance moves by more, on standardised columns.
    max_iter
        Stop with a warning after this many iterations.
    random_state
        Seeds the k-means runs that give the start.
    weight_type
        As in every discretizer. Only the ratios of weights move a cluster, so ``"sampling"`` and
        ``"frequency"`` give the same ones, and ``"auto"`` refuses no weights.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        Ordered by their first coordinate.
    covariances_ : array of shape (n_clusters, n_features, n_features)
    determinants_ : array of shape (n_clusters,)
        The determinant of each fuzzy covariance.
    objective_ : array of shape (n_clusters,)
        Σ μ·d² over the training rows. An iteration need not lower it.
    labels_ : array of shape (n_samples,)
        -1 for a row with gaps, which must have weight 0.
    n_iter_ : int

    Examples
    --------
    >>> from cutwise import MuFCM
    >>> clusters = MuFCM(2).fit([[0, 1], [1, 0], [1, 2], [8, 8], [9, 7], [9, 9]])
    >>> clusters.predict([[1, 1], [9, 8]]).tolist()
    [0, 1]
    """

    n_clusters: int = 3
    _: KW_ONLY
    tol: float = 1e-6
    max_iter: int = 100_000
    random_state: int | np.random.RandomState | None = 0
    weight_type: WeightType = "auto"

    frame_: _Frame = field(init=False)
    clusters_: _Clusters = field(init=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of rows without gaps. A weight of 0 drops a row; ``y`` is ignored."""
        n_clusters = check.integer("n_clusters", self.n_clusters, 1, _MAX_CLUSTERS)
        tol = check.real("tol", self.tol, 0, np.inf, "[)")
        max_iter = check.integer("max_iter", self.max_iter, 1, 10**9)
        check.choice("weight_type", self.weight_type, get_args(WeightType))
        table = read_table(X, min_rows=1)
        given_weights = read_weights(sample_weight, table.n_rows)
        rows = _points_of(table, given_weights)
        if n_clusters * rows.shape[1] ** 2 > _MAX_COVARIANCE_ENTRIES:
            raise ValueError(
                f"{n_clusters} covariances of {rows.shape[1]:,} columns exceed the limit of "
                f"{_MAX_COVARIANCE_ENTRIES:,} entries. Use fewer columns or clusters."
            )
        _check_memberships(len(rows), n_clusters)
        points, weights = _distinct_points(rows, given_weights)
        if len(points) < n_clusters:
            raise ValueError(
                f"n_clusters={n_clusters} needs as many distinct rows, but X has "
                f"n_samples={len(points)}"
            )
        origin, unit = _standard_frame(points, weights)
        points = points / unit - origin / unit
        start = _start(points, weights, n_clusters, self.random_state)
        centers, covariances, steps = kernels.fit_clusters(
            points, weights, start, tol, max_iter, effort(1, 0)
        )
        if steps is None:
            warn("MuFCM reached max_iter. Raise max_iter or tol.", ConvergenceWarning)

        # The work is done on a copy, so that a lack of memory leaves the last fit whole.
        fitted = copy(self)
        order = np.lexsort(centers.T[::-1])
        check_columns(fitted, X, reset=True)
        fitted.n_iter_ = steps or max_iter
        hold_clusters(fitted, (origin, unit), (centers[order], covariances[order]))
        ln_mu, squared_distances = kernels.cluster_closeness(points, fitted.clusters_, effort(1, 0))
        with np.errstate(over="ignore", invalid="ignore"):
            fitted.objective_ = weights @ (np.exp(ln_mu - np.log(unit).sum()) * squared_distances)
        is_whole = np.isfinite(rows).all(axis=1)
        fitted.labels_ = np.full(len(rows), -1)
        fitted.labels_[is_whole] = _ln_mu(fitted, rows[is_whole]).argmax(axis=1)
        self.__dict__ = dict(vars(fitted))
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The cluster that each row belongs to most."""
        return _ln_mu(self, self._read_new(X)).argmax(axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """The memberships u, which sum to 1 in each row."""
        return softmax(_ln_mu(self, self._read_new(X)), axis=1)

    def mu(self, X: Any) -> Floats:
        """The paper's μ of each row in each cluster. Its unit is that of a density."""
        return np.exp(_ln_mu(self, self._read_new(X)))

    def _read_new(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = _points_of(read_table(X))
        check_columns(self, X, reset=False)
        _check_memberships(len(rows), len(self.cluster_centers_))
        return rows


def hold_clusters(fitted: MuFCM, frame: _Frame, clusters: _Clusters) -> None:
    fitted.frame_, fitted.clusters_ = frame, clusters
    origin, unit = frame
    centers, covariances = clusters
    # With many columns these may leave the range of floats, though memberships never do.
    with np.errstate(over="ignore", invalid="ignore"):
        fitted.cluster_centers_ = origin + centers * unit
        fitted.covariances_ = covariances * np.outer(unit, unit)
        fitted.determinants_ = np.exp(np.linalg.slogdet(covariances)[1] + 2 * np.log(unit).sum())


def _ln_mu(fitted: MuFCM, rows: Floats) -> Floats:
    origin, unit = fitted.frame_
    # Beyond this distance memberships no longer change, and squares would overflow.
    with np.errstate(over="ignore"):
        points = np.clip(rows / unit - origin / unit, -1e140, 1e140)
    ln_mu, _ = kernels.cluster_closeness(points, fitted.clusters_, effort(1, 0))
    return ln_mu - np.log(unit).sum()


def _points_of(table: Table, weights: Floats | None = None) -> Floats:
    counted = slice(None) if weights is None else weights > 0
    for name, column in zip(*table, strict=True):
        if not np.isfinite(column[counted]).all():
            raise ValueError(
                f"column {name!r} holds NaN or infinity, but MuFCM needs finite rows. "
                "Fill or drop them, or use MuFCMDiscretizer column by column."
            )
    return np.stack(table.columns, axis=1, dtype=np.float64)


def _check_memberships(n_rows: int, n_clusters: int) -> None:
    if n_rows * n_clusters > _MAX_MEMBERSHIPS:
        raise ValueError(
            f"{n_rows:,} rows by {n_clusters:,} clusters are above the limit of "
            f"{_MAX_MEMBERSHIPS:,} memberships. Use fewer rows at a time, or fewer clusters."
        )


def _distinct_points(rows: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Sorted and merged, so that the seeded start depends on neither order nor repeats."""
    # np.unique(axis=0) is one sort that Ctrl-C cannot stop for seconds.
    order = np.arange(len(rows))
    for column in rows.T[::-1]:
        order = order[column[order].argsort(kind="stable")]
    ordered = rows[order]
    is_new = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    points, point_of_row = ordered[is_new], is_new.cumsum() - 1
    totals = np.bincount(point_of_row, None if weights is None else weights[order]).astype(float)
    if not totals.any():
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    return points[totals > 0], totals[totals > 0]


def _standard_frame(points: Floats, weights: Floats) -> _Frame:
    """Each column's mean and standard deviation, or 1 for a constant column."""
    size = np.maximum(np.abs(points).max(axis=0), np.finfo(float).tiny)
    mean = np.average(points / size, axis=0, weights=weights)
    deviation = np.sqrt(np.average((points / size - mean) ** 2, axis=0, weights=weights))
    varies = (points.min(axis=0) < points.max(axis=0)) & (deviation * size > 0)
    return np.where(varies, mean * size, points[0]), np.where(varies, deviation * size, 1.0)


def _start(points: Floats, weights: Floats, n_clusters: int, seed: Any) -> _Clusters:
    # Loading any saved file imports this module, and should not wait for that one.
    from sklearn.cluster import KMeans

    k_means = KMeans(n_clusters, n_init=10, random_state=seed)
    # OpenMP's pool of threads does not survive a fork, and a child that uses it hangs.
    with _thread_pools().limit(limits=1, user_api="openmp"):
        k_means.fit(points, sample_weight=weights)
    covariances = np.tile(_RIDGE * np.eye(points.shape[1]), (n_clusters, 1, 1))
    for cluster in np.unique(k_means.labels_):
        members = k_means.labels_ == cluster
        offsets = points[members] - k_means.cluster_centers_[cluster]
        covariances[cluster] += (offsets.T * weights[members]) @ offsets / weights[members].sum()
    return k_means.cluster_centers_, covariances
