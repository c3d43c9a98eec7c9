"""μFCM on several standardised columns at once."""

import numpy as np
from scipy.special import softmax

from cutwise._types import Effort, Floats


def cluster_closeness(
    points: Floats, clusters: tuple[Floats, Floats], effort: Effort
) -> tuple[Floats, Floats]:
    """ln μ and d² of each point (rows) in each cluster (columns)."""
    centers, covariances = clusters
    offsets = points[:, None, :] - centers
    squared = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(covariances), offsets)
    exponent = max(3, points.shape[1] + 1) / 2
    return -exponent * np.log1p(squared) - np.linalg.slogdet(covariances)[1] / 2, squared


def fit_clusters(
    points: Floats,
    weights: Floats,
    start: tuple[Floats, Floats],
    tol: float,
    max_iter: int,
    effort: Effort,
) -> tuple[Floats, Floats, int | None]:
    old = start
    for step in range(1, max_iter + 1):
        pull = weights[:, None] * softmax(cluster_closeness(points, old, effort)[0], axis=1) ** 2
        pull /= pull.sum(axis=0)
        centers = pull.T @ points
        offsets = points[:, None, :] - centers
        scatter = np.einsum("nk,nki,nkj->kij", pull, offsets, offsets)
        new = centers, scatter + 1e-6 * np.eye(points.shape[1])
        if all(np.abs(a - b).max() <= tol for a, b in zip(new, old, strict=True)):
            return *new, step
        old = new
    return *old, None
