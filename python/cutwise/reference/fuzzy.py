"""Fuzzy sets: the degree of each value (rows) in each set (columns), and the methods.

These are μFCM, fuzzy c-means, given sets, sets from crisp cuts, a Gaussian mixture, and last μFCM
on several standardised columns at once.
"""

import json
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from cutwise._types import Clusters, Column, Effort, Floats
from cutwise.reference.cells import TIE, CellTable, CutPoints, midpoint
from cutwise.reference.splitting import entropy


def ln_mu(x: Floats, centers: Floats, scales: Floats) -> Floats:
    """ln of μ = (1 + d²)^(−3/2) / s, where d = (x − v) / s."""
    return 2 * np.log(scales) - 3 * np.log(np.hypot(scales, x[:, None] - centers))


def inverse_distance(x: Floats, centers: Floats, m: float) -> Floats:
    distances = np.abs(x[:, None] - centers)
    nearest = distances.min(axis=1, keepdims=True)
    # Dividing by the nearest distance cancels out, and gives a point on a centre to it alone.
    closeness = np.where(distances > nearest, nearest / distances, 1.0) ** (2 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def ramp(x: Floats, cut: Floats | float, half_width: Floats | float) -> Floats:
    return np.where(half_width > 0, np.clip(((x - cut) / half_width + 1) / 2, 0, 1), x >= cut)


def triangles(x: Floats, centers: Floats) -> Floats:
    """A value is shared between the centres on either side of it."""
    x = np.minimum(x, centers[-1])
    degrees = np.zeros((len(x), len(centers)))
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


@np.errstate(all="ignore")
def memberships(
    columns: Sequence[Column], sets: str, normalized: bool, out: Floats, effort: Effort
) -> None:
    degrees = []
    for x, column_sets in zip(columns, json.loads(sets), strict=True):
        evaluated = evaluate(x.astype(np.float64), column_sets, normalized)
        degrees.append(np.where(np.isnan(x)[:, None], np.nan, evaluated))
    out[:] = np.hstack(degrees)


class _Start(NamedTuple):
    """The values and first centres, measured from ``origin`` in interquartile ranges."""

    origin: float
    spread: float
    x: Floats
    centers: Floats
    # The least scale of a set.
    floor: float


def _first_centers(cells: CellTable, c: int) -> _Start:
    values = cells.values
    origin = values[len(values) // 2]
    spread = np.subtract(*np.quantile(values - origin, [0.75, 0.25]))
    x = (values - origin) / spread
    shares = (np.arange(c) + 0.5) / c
    centers = cells._replace(lows=x, highs=x).row_quantiles(shares)
    if (np.diff(centers) <= 0).any():
        centers = np.quantile(x, shares)
    return _Start(origin, spread, x, centers, max(np.diff(x).min() / np.sqrt(12), 1 / 1000))


def _cuts(cells: CellTable, centers: Floats, places: list[float]) -> list[float]:
    cuts: list[float] = []
    for place, (lower, upper) in zip(places, pairwise(centers), strict=True):
        inside = max(place, np.nextafter(lower, np.inf))
        # Rounded if that moves it by at most 1e-5 of the gap, or else up to the column's type.
        cut = cells.rounded(inside)
        if not (lower < cut <= upper and abs(cut - inside) <= 1e-5 * upper - 1e-5 * lower):
            cut = cells.at_least(inside)
        # Sets may share a centre, but each needs a bin of its own.
        cuts.append(max(cut, cells.next_up(cuts[-1])) if cuts else cut)
    # No cut can lie above the greatest float.
    ceilings = [np.inf]
    for _ in cuts:
        ceilings.append(-cells.next_up(-ceilings[-1]))
    return np.minimum(cuts, ceilings[:0:-1]).tolist()


def _distinct(centers: Floats, scales: Floats, resolutions: Floats) -> NDArray[np.bool_]:
    """Which sets differ from every earlier one, by over a hundredth of their resolution."""
    apart = np.maximum(abs(centers[:, None] - centers), abs(scales[:, None] - scales))
    return np.asarray(~np.tril(apart <= resolutions[:, None] / 100, -1).any(axis=1))


def mufcm(
    cells: CellTable, n_bins: int, shoulders: bool | str, tol: float, max_iter: int
) -> CutPoints:
    sets: dict[str, Any] = {"kind": "cauchy", "shoulders": shoulders}
    if len(cells.lows) < 2:
        return CutPoints([], sets=sets | {"centers": [*cells.values] or [0.0], "scales": [1.0]})
    origin, spread, x, v, floor = _first_centers(cells, n_bins)
    n_iter, converged = 1, True
    if len(x) <= n_bins:
        centers, scales = cells.values, np.full(len(x), floor * spread)
    else:
        s, weights = np.full(n_bins, max(1 / n_bins, floor)), cells.weights[:, None]
        n_iter, converged = 0, False
        while n_iter < max_iter and not converged:
            mu = (1 + ((x[:, None] - v) / s) ** 2) ** -1.5 / s
            pull = weights * (mu / mu.sum(axis=1, keepdims=True)) ** 2
            pull /= pull.sum(axis=0)
            new_v = x @ pull
            new_s = np.maximum(np.sqrt((pull * (x[:, None] - new_v) ** 2).sum(axis=0)), floor)
            converged = bool((np.maximum(abs(new_v - v), abs(new_s - s)) <= tol * new_s).all())
            v, s, n_iter = new_v, new_s, n_iter + 1
            if converged:
                kept = _distinct(origin + v * spread, s * spread, s * spread)
                v, s, converged = v[kept], s[kept], bool(kept.all())
        order = np.argsort(v, kind="stable")
        centers, scales = origin + v[order] * spread, s[order] * spread
    sets |= {"centers": centers.tolist(), "scales": scales.tolist()}
    return fixed_sets(cells, sets)._replace(n_iter=n_iter, converged=converged)


def fcm(
    cells: CellTable, n_bins: int, shoulders: bool, tol: float, max_iter: int, m: float
) -> CutPoints:
    n_iter, converged = 1, True
    if len(cells.lows) <= n_bins:
        centers = cells.values if len(cells.lows) else np.zeros(1)
    else:
        origin, spread, x, v, _ = _first_centers(cells, n_bins)
        n_iter, converged = 0, False
        while n_iter < max_iter and not converged:
            pull = cells.weights[:, None] * inverse_distance(x, v, m) ** m
            new_v = np.where(pull.any(axis=0), x @ pull / pull.sum(axis=0), v)
            converged = bool((abs(new_v - v) <= tol).all())
            v, n_iter = new_v, n_iter + 1
            if converged:
                gaps = np.diff(cells.values, prepend=-np.inf, append=np.inf)
                resolutions = np.minimum(gaps[:-1], gaps[1:])[abs(x[:, None] - v).argmin(axis=0)]
                kept = _distinct(origin + v * spread, np.zeros(len(v)), resolutions)
                v, converged = v[kept], bool(kept.all())
        centers = origin + np.sort(v) * spread
    cuts = _cuts(cells, centers, [midpoint(*pair) for pair in pairwise(centers)])
    sets = {"kind": "inverse-distance", "centers": centers.tolist(), "m": m, "shoulders": shoulders}
    return CutPoints(cuts, sets=sets, n_iter=n_iter, converged=converged)


def fixed_sets(cells: CellTable, sets: dict[str, Any]) -> CutPoints:
    """The cuts lie where neighbours' degrees are equal between their centres, or else midway."""
    lists = {key: by_set for key, by_set in sets.items() if isinstance(by_set, list)}
    pairs = (
        sets | {key: by_set[k : k + 2] for key, by_set in lists.items()}
        for k in range(len(sets["centers"]) - 1)
    )
    return CutPoints(_cuts(cells, sets["centers"], [*map(_crossing, pairs)]), sets=sets)


def _crossing(pair: dict[str, Any]) -> float:
    low, high = pair["centers"]

    def lead(share: float) -> float:
        x = np.array([share * (high - low)])
        return np.subtract(*evaluate(x, pair | {"centers": [0.0, high - low]}, True)[0])

    is_symmetric = all(len(set(pair.get(key, ()))) < 2 for key in ("scales", "weights"))
    if is_symmetric or not lead(0) > 0 >= lead(1):
        return midpoint(low, high)
    return low + (high - low) * brentq(lead, 0, 1, xtol=1e-16, maxiter=500)


def fuzzy_cut(cells: CellTable, crisp: CutPoints, overlap: str) -> CutPoints:
    x, bin_of = cells.values, crisp.codes(cells.values)
    if overlap == "triangle":
        known = [cells.lows[0], cells.highs[-1], *crisp.cuts] if len(x) else crisp.cuts or [0.0]
        centers = [midpoint(*ends) for ends in pairwise([min(known), *crisp.cuts, max(known)])]
        return crisp._replace(sets={"kind": "triangles", "centers": [*map(float, centers)]})

    def half_width(i: int, cap: float) -> float:
        cut = crisp.cuts[i]
        sides = [(x[bin_of == side], cells.counts[bin_of == side]) for side in (i, i + 1)]
        if overlap == "width" or cap == 0:
            return cap / 2
        if overlap == "deviation":
            return min(_deviation(values, counts) for values, counts in sides)
        if overlap == "coverage":
            return min(_coverage(abs(values - cut), counts) for values, counts in sides)
        return _widest_informative(sides, cut, cap)

    return with_ramps(cells, crisp, half_width)


def with_ramps(
    cells: CellTable, crisp: CutPoints, half_width: Callable[[int, float], float]
) -> CutPoints:
    """``half_width`` takes a cut's position and its cap: half of the narrower bin beside it."""
    low, high = (cells.lows[0], cells.highs[-1]) if len(cells.lows) else (np.inf, -np.inf)
    half_bin_widths = np.diff(np.array([low, *crisp.cuts, high]) / 2)
    caps = [max(0.0, min(both)) for both in pairwise(half_bin_widths)]
    half_widths = [float(min(half_width(i, cap), cap)) for i, cap in enumerate(caps)]
    sets = {"kind": "ramps", "thresholds": crisp.thresholds.tolist(), "half_widths": half_widths}
    return crisp._replace(sets=sets)


def _deviation(x: Floats, counts: Floats) -> float:
    if len(x) < 2:
        return 0.0
    shares, unit = counts.sum(axis=1) / counts.sum(), x[-1] - x[0]
    offsets = (x - x[0]) / unit
    return unit * np.sqrt(shares @ (offsets - shares @ offsets) ** 2)


def _coverage(distances: Floats, counts: Floats) -> float:
    """The distance from the cut within which a tenth of the bin lies."""
    order = np.argsort(distances)
    reached = np.cumsum(counts.sum(axis=1)[order]) >= counts.sum() / 10 * (1 - 1e-12)
    return distances[order][reached][0] if len(order) else 0.0


def _widest_informative(sides: list[tuple[Floats, Floats]], cut: float, cap: float) -> float:
    x, counts = (np.concatenate(parts) for parts in zip(*sides, strict=True))

    def gain(upper: Floats) -> float:
        parts = [counts.sum(axis=0), (1 - upper) @ counts, upper @ counts]
        whole, left, right = (part.sum() * entropy(part) if part.any() else 0 for part in parts)
        return whole - left - right

    crisp_gain = gain((np.arange(len(x)) >= len(sides[0][0])).astype(float))
    needed = 0.9 * crisp_gain - TIE * counts.sum()
    widths = cap * (np.arange(1, 21) / 20)
    return max((width for width in widths if gain(ramp(x, cut, width)) >= needed), default=0.0)


class _Mixture(NamedTuple):
    centers: Floats
    scales: Floats
    weights: Floats
    likelihood: float = 0.0
    n_iter: int = 1
    converged: bool = True


def mixture(
    cells: CellTable, n_bins: int, shoulders: bool, tol: float, max_iter: int, by_bic: bool = False
) -> CutPoints:
    if len(cells.lows) < 2:
        best = _Mixture(np.array([*cells.values] or [0.0]), np.ones(1), np.ones(1))
    else:
        most, n = min(n_bins, len(cells.lows)), cells.weights.sum()
        sizes = range(1 if by_bic else most, most + 1)
        runs = [_fit_mixture(cells, c, tol, max_iter) for c in sizes]
        bic = [(3 * len(r.centers) - 1) * np.log(max(n, 1)) - 2 * n * r.likelihood for r in runs]
        best = runs[np.argmax(np.array(bic) <= min(bic) + 2 * n * TIE)]
    order = np.argsort(best.centers, kind="stable")
    sets: dict[str, Any] = {"kind": "gaussian", "shoulders": shoulders}
    sets |= {key: getattr(best, key)[order].tolist() for key in ("centers", "scales", "weights")}
    return fixed_sets(cells, sets)._replace(n_iter=best.n_iter, converged=best.converged)


def _fit_mixture(cells: CellTable, c: int, tol: float, max_iter: int) -> _Mixture:
    origin, spread, x, v, floor = _first_centers(cells, c)
    shares = cells.weights / cells.weights.sum()

    def ln_densities(v: Floats, s: Floats, w: Floats) -> Floats:
        reach = 1e6 * max(np.ptp(v), s.max())
        held = x.clip(v.min() - reach, v.max() + reach)
        return np.log(w / s) - ((held[:, None] - v) / s) ** 2 / 2

    def likelihood(v: Floats, s: Floats, w: Floats) -> float:
        return float(shares @ logsumexp(ln_densities(v, s, w), axis=1))

    if len(x) == c:
        s = np.full(c, floor)
        return _Mixture(cells.values, s * spread, shares, likelihood(x, s, shares))
    s, w = np.full(c, max(1 / c, floor)), np.full(c, 1 / c)
    last, n_iter, converged = -np.inf, 0, False
    while n_iter < max_iter and not converged:
        reached = likelihood(v, s, w)
        parts = shares[:, None] * softmax(ln_densities(v, s, w), axis=1)
        parts = parts[:, parts.sum(axis=0) >= 1e-12]
        w = parts.sum(axis=0)
        v = x @ parts / w
        s = np.maximum(np.sqrt((parts * (x[:, None] - v) ** 2).sum(axis=0) / w), floor)
        if abs(reached - last) <= tol:
            v, s, w = _without_twins(v, s, w)
            converged = len(w) == parts.shape[1]
        last, n_iter = reached, n_iter + 1
    return _Mixture(origin + v * spread, s * spread, w, likelihood(v, s, w), n_iter, converged)


def _without_twins(v: Floats, s: Floats, w: Floats) -> tuple[Floats, Floats, Floats]:
    """A set within a hundredth of its scale of an earlier one gives that one its weight."""
    kept: dict[int, float] = {}
    for k in range(len(v)):
        twins = (j for j in kept if max(abs(v[j] - v[k]), abs(s[j] - s[k])) <= s[k] / 100)
        heir = next(twins, k)
        kept[heir] = kept.get(heir, 0.0) + w[k]
    return v[[*kept]], s[[*kept]], np.array([*kept.values()])


def cluster_closeness(points: Floats, clusters: Clusters, effort: Effort) -> tuple[Floats, Floats]:
    """ln μ and d² of each point (rows) in each cluster (columns)."""
    centers, covariances = clusters
    offsets = points[:, None, :] - centers
    squared = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(covariances), offsets)
    exponent = max(3, points.shape[1] + 1) / 2
    return -exponent * np.log1p(squared) - np.linalg.slogdet(covariances)[1] / 2, squared


def fit_clusters(
    points: Floats, weights: Floats, start: Clusters, tol: float, max_iter: int, effort: Effort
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
