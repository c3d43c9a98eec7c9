"""The degree of each value (rows) in each fuzzy set (columns)."""

from typing import Any

import numpy as np
from scipy.special import softmax

from cutwise._types import Floats


def ln_mu(x: Floats, centers: Floats, scales: Floats) -> Floats:
    """ln of μ = (1 + d²)^(−3/2) / s, where d = (x − v) / s."""
    return 2 * np.log(scales) - 3 * np.log(np.hypot(scales, x[:, None] - centers))


def inverse_distance(x: Floats, centers: Floats, m: float) -> Floats:
    distances = np.abs(x[:, None] - centers)
    nearest = distances.min(axis=1, keepdims=True)
    # Dividing by the nearest distance cancels out, and gives a point on a centre to it alone.
    closeness = np.where(distances > nearest, nearest / distances, 1.0) ** (2 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def ramp(x: Any, cut: Any, half_width: Any) -> Floats:
    return np.where(half_width > 0, np.clip(((x - cut) / half_width + 1) / 2, 0, 1), x >= cut)


def triangles(x: Floats, centers: Floats) -> Floats:
    """A value is shared between the centres on either side of it."""
    x, degrees = np.minimum(x, centers[-1]), np.zeros((len(x), len(centers)))
    upper = np.minimum(centers.searchsorted(x, "right"), len(centers) - 1)
    lower, rows = np.maximum(upper - 1, 0), np.arange(len(x))
    gaps = centers[upper] / 2 - centers[lower] / 2
    shares = np.where(gaps > 0, (x / 2 - centers[lower] / 2) / gaps, 1.0)
    degrees[rows, lower] = 1 - shares
    degrees[rows, upper] = shares
    return degrees


def posteriors(x: Floats, centers: Floats, scales: Floats, weights: Floats) -> Floats:
    reach = 1e6 * max(np.ptp(centers), scales.max())
    distances = abs(np.clip(x, centers[0] - reach, centers[-1] + reach)[:, None] - centers) / scales
    # Taking out the least square cancels out, and keeps the digits of the weights.
    nearest = distances.min(axis=1, keepdims=True)
    excess = (distances - nearest) * (distances + nearest) / 2
    return softmax(np.log(weights) - np.log(scales) - excess, axis=1)


def evaluate(x: Floats, sets: dict[str, Any], normalized: bool) -> Floats:
    if sets["kind"] == "ramps":
        rising = ramp(x[:, None], np.array(sets["thresholds"]), np.array(sets["half_widths"]))
        rising = np.column_stack([np.ones(len(x)), rising, np.zeros(len(x))])
        return rising[:, :-1] - rising[:, 1:]
    centers = np.array(sets["centers"])
    if sets["kind"] == "triangles":
        return triangles(x, centers)
    has_shoulders = normalized if sets["shoulders"] == "auto" else sets["shoulders"]
    if has_shoulders:
        x = np.clip(x, centers[0], centers[-1])
    if sets["kind"] == "inverse-distance":
        return inverse_distance(x, centers, sets["m"])
    scales = np.array(sets["scales"])
    if sets["kind"] == "gaussian":
        return posteriors(x, centers, scales, np.array(sets["weights"]))
    logarithms = ln_mu(x, centers, scales)
    if not normalized:
        return np.exp(logarithms)
    logarithms[np.isinf(x)] = 2 * np.log(scales)
    return softmax(logarithms, axis=1)
