"""μFCM and fuzzy c-means on one column, given sets, and fuzzy sets from crisp cuts."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from cutwise._types import Floats
from cutwise.reference.cells import TIE, Bins, Cells, midpoint
from cutwise.reference.memberships import evaluate, inverse_distance, ln_mu, ramp
from cutwise.reference.splitting import entropy


class _Start(NamedTuple):
    """The values and first centres, measured from ``origin`` in interquartile ranges."""

    origin: float
    spread: float
    x: Floats
    centers: Floats


def first_centers(cells: Cells, c: int) -> _Start:
    values = cells.values
    origin = values[len(values) // 2]
    spread = np.subtract(*np.quantile(values - origin, [0.75, 0.25]))
    x = (values - origin) / spread
    shares = (np.arange(c) + 0.5) / c
    centers = cells._replace(lows=x, highs=x).row_quantiles(shares)
    if (np.diff(centers) <= 0).any():
        centers = np.quantile(x, shares)
    return _Start(origin, spread, x, centers)


def _cuts(cells: Cells, centers: Floats, places: list[float]) -> list[float]:
    cuts: list[float] = []
    for place, pair in zip(places, pairwise(centers), strict=True):
        # Sets may share a centre, but each needs a bin of its own.
        cuts.append(max([_readable(cells, place, *pair), *map(cells.next_up, cuts[-1:])]))
    # No cut can lie above the greatest float.
    ceilings = [np.inf]
    for _ in cuts:
        ceilings.append(-cells.next_up(-ceilings[-1]))
    return np.minimum(cuts, ceilings[:0:-1]).tolist()


def _readable(cells: Cells, place: float, lower: float, upper: float) -> float:
    """Rounded if that moves it by at most 1e-5 of the gap, or else up to the column's type."""
    place = max(place, np.nextafter(lower, np.inf))
    short = cells.rounded(place)
    if lower < short <= upper and abs(short - place) <= 1e-5 * upper - 1e-5 * lower:
        return short
    return cells.at_least(place)


def _distinct(centers: Floats, scales: Floats, resolutions: Floats) -> NDArray[np.bool_]:
    """Which sets differ from every earlier one, by over a hundredth of their resolution."""
    apart = np.maximum(*(abs(own[:, None] - own) for own in (centers, scales)))
    return np.asarray(~np.tril(apart <= resolutions[:, None] / 100, -1).any(axis=1))


def _single_center(cells: Cells) -> list[float]:
    return [*cells.values] or [0.0]


def mufcm(cells: Cells, n_bins: int, shoulders: bool | str, tol: float, max_iter: int) -> Bins:
    sets: dict[str, Any] = {"kind": "cauchy", "shoulders": shoulders}
    if len(cells.lows) < 2:
        return Bins([], sets={**sets, "centers": _single_center(cells), "scales": [1.0]})
    origin, spread, x, v = first_centers(cells, n_bins)
    floor = max(np.diff(x).min() / np.sqrt(12), 1 / 1000)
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
    crossings = [_crossing(centers[k : k + 2], scales[k : k + 2]) for k in range(len(centers) - 1)]
    sets |= {"centers": centers.tolist(), "scales": scales.tolist()}
    return Bins(_cuts(cells, centers, crossings), sets=sets, n_iter=n_iter, converged=converged)


def _crossing(centers: Floats, scales: Floats) -> float:
    """Where two neighbours' μ are equal between their centres, or else midway."""
    gap = centers[1] - centers[0]

    def lead(share: float) -> float:
        return np.subtract(*ln_mu(np.array([share * gap]), centers - centers[0], scales)[0])

    if scales[0] == scales[1] or not lead(0) > 0 >= lead(1):
        return midpoint(*centers)
    return centers[0] + gap * brentq(lead, 0, 1, xtol=1e-16)


def fcm(cells: Cells, n_bins: int, shoulders: bool, tol: float, max_iter: int, m: float) -> Bins:
    n_iter, converged = 1, True
    if len(cells.lows) <= n_bins:
        centers = cells.values if len(cells.lows) else np.zeros(1)
    else:
        origin, spread, x, v = first_centers(cells, n_bins)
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
    return Bins(cuts, sets=sets, n_iter=n_iter, converged=converged)


def fixed_sets(cells: Cells, sets: dict[str, Any]) -> Bins:
    return Bins(cuts_between(cells, sets), sets=sets)


def cuts_between(cells: Cells, sets: dict[str, Any]) -> list[float]:
    """Where neighbours' degrees are equal between their centres, or else midway."""
    lists = {key: own for key, own in sets.items() if isinstance(own, list)}
    pairs = (
        sets | {key: own[k : k + 2] for key, own in lists.items()}
        for k in range(len(sets["centers"]) - 1)
    )
    return _cuts(cells, sets["centers"], [*map(_crossing_of, pairs)])


def _crossing_of(pair: dict[str, Any]) -> float:
    low, high = pair["centers"]

    def lead(share: float) -> float:
        x = np.array([share * (high - low)])
        return np.subtract(*evaluate(x, pair | {"centers": [0.0, high - low]}, True)[0])

    is_symmetric = all(len(set(pair.get(key, ()))) < 2 for key in ("scales", "weights"))
    if is_symmetric or not lead(0) > 0 >= lead(1):
        return midpoint(low, high)
    return low + (high - low) * brentq(lead, 0, 1, xtol=1e-16, maxiter=500)


def fuzzy_cut(cells: Cells, crisp: Bins, overlap: str) -> Bins:
    x, half_widths = cells.values, []
    bin_of = np.searchsorted(crisp.thresholds, x, "right")
    low, high = (cells.lows[0], cells.highs[-1]) if len(x) else (np.inf, -np.inf)
    if overlap == "triangle":
        known = [*([low, high] if len(x) else []), *crisp.cuts] or [0.0]
        centers = [midpoint(*ends) for ends in pairwise([min(known), *crisp.cuts, max(known)])]
        return crisp._replace(sets={"kind": "triangles", "centers": [*map(float, centers)]})
    half_bin_widths = np.diff(np.array([low, *crisp.cuts, high]) / 2)
    for i, cut in enumerate(crisp.cuts):
        cap = max(0.0, half_bin_widths[i : i + 2].min())
        sides = [(x[bin_of == side], cells.counts[bin_of == side]) for side in (i, i + 1)]
        if overlap == "width" or cap == 0:
            half_width = cap / 2
        elif overlap == "deviation":
            half_width = min(_deviation(*side) for side in sides)
        elif overlap == "coverage":
            half_width = min(_coverage(abs(values - cut), counts) for values, counts in sides)
        else:
            half_width = _widest_informative(sides, cut, cap)
        half_widths.append(float(min(half_width, cap)))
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
