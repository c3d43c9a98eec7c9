"""Equal width, equal frequency, k-means and fixed cuts."""

import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from cutwise._bins.partition import nearest_float32
from cutwise._types import Floats
from cutwise.reference.cells import CellTable, CutPoints, first_best, interpolate, midpoint


def fixed(cells: CellTable, cuts: list[float], closed: Literal["left", "right"]) -> CutPoints:
    cuts = [cells.nearest(cut) for cut in cuts]
    if len(set(cuts)) < len(cuts):
        raise ValueError("cuts must be increasing and distinct in the column's floating-point type")
    return CutPoints(cuts, closed)


def width(cells: CellTable, n_bins: int, trim: float) -> CutPoints:
    if not len(cells.lows) or n_bins == 1:
        return CutPoints([])
    low, high = cells.lows[0], cells.highs[-1]
    if trim > 0:
        trimmed = cells.row_quantiles([trim, 1 - trim])
        if trimmed[0] < trimmed[1]:
            low, high = trimmed
    if low == high:
        return CutPoints([])
    exact = interpolate(low, high, np.arange(1, n_bins) / n_bins)
    cuts = [cells.tidy(cut, max(abs(low), abs(high))) for cut in exact]
    if all(a < b for a, b in pairwise([low, *cuts])) and cuts[-1] <= high:
        return CutPoints(cuts)
    inside = {cut for cut in map(cells.at_least, exact) if low < cut <= high}
    return CutPoints(sorted(inside) or [cells.at_least(high)])


def frequency(
    cells: CellTable, n_bins: int, count: str, tails: int = 0, round: bool = False
) -> CutPoints:
    if count != "rows":
        return cells.cut_below(balanced_starts(np.ones(len(cells.lows)), n_bins))
    starts = balanced_starts(cells.weights, n_bins, tails)
    return round_cuts(cells, starts) if round else cells.cut_below(starts)


def round_cuts(cells: CellTable, starts: list[int]) -> CutPoints:
    """A cut passes at most a quarter of either bin, and nothing if one is a single value."""
    bins = np.split(cells.weights, starts)
    cuts: list[float] = []
    for start, plain, (below, above) in zip(
        starts, cells.cut_below(starts).cuts, pairwise(bins), strict=True
    ):
        share = 0.25 * (1 + 1e-9) if min(len(below), len(above)) > 1 else 0
        down, up = (np.sum(side.cumsum() <= share * side.sum()) for side in (below[::-1], above))
        low, high = max([cells.lows[start - 1 - down], *cuts]), cells.highs[start + up]
        inside = (cut for cut in _roundest_first(cells, plain) if low < cut <= high)
        # The rows on a cut must not fall below it when they come as float32.
        firm = (cut for cut in inside if nearest_float32(cut) >= cut or cut not in cells.lows)
        cuts.append(next(firm, plain))
    return CutPoints(cuts)


def _roundest_first(cells: CellTable, x: float) -> Iterator[float]:
    """0, and then the multiples around ``x`` of ever smaller steps: …, 10, 5, 1, 0.5, …"""
    yield 0.0
    written = Decimal(f"{abs(x):.16e}")
    size = Fraction(written)
    for place in range(written.adjusted() + 1, written.adjusted() - 16, -1):
        for step in Fraction(10) ** place, Fraction(10) ** place / 2:
            around = math.ceil(size / step) * step, math.floor(size / step) * step
            for multiple in sorted(around, key=lambda multiple: abs(multiple - size)):
                if multiple <= sys.float_info.max:
                    yield cells.nearest(math.copysign(multiple, x))


def balanced_starts(weights: Floats, k: int, tails: int = 0) -> list[int]:
    m = len(weights)
    if m <= k:
        return list(range(1, m))
    # The fair share t solves Σ min(w, t) = k·t, and the values above it are piles.
    piles = np.zeros(m, dtype=bool)
    while True:
        free_bins, free_weight = k - piles.sum(), weights[~piles].sum()
        heavier = ~piles & (weights * free_bins > free_weight * (1 + 1e-12))
        if not heavier.any():
            break
        piles |= heavier
    # Everything is multiplied by the number of free bins, which keeps whole weights whole.
    share = free_weight
    below = np.cumsum(np.where(piles, share, weights * free_bins))[:-1]
    beside_pile = piles[:-1] | piles[1:]
    slack = 1e-13 * k * share
    starts = [0]
    for j in range(1, k):
        offset = below - j * share
        preferred = beside_pile & (offset >= -share / 2 - slack) & (offset < share / 2 - slack)
        closeness = np.where(preferred | ~preferred.any(), -np.abs(offset), -np.inf)
        start = 1 + first_best(closeness, slack)
        starts.append(min(max(start, starts[-1] + 1), m - (k - j)))
    for reach in share / 2.0 ** np.arange(1, tails + 1):
        if reach >= 20 * free_bins * (1 - 1e-12):
            starts.append(min(1 + int((below < reach - slack).sum()), m - 1))
            starts.append(max(int((below <= k * share - reach + slack).sum()), 1))
    return sorted(set(starts[1:]))


def kmeans(cells: CellTable, n_bins: int) -> CutPoints:
    values, weights = cells.values, cells.weights
    m, k = len(values), min(n_bins, len(values))
    if k < 2:
        return CutPoints([])
    unit = values[-1] / 2 - values[0] / 2 or 1.0
    # least[j, end] is the least sum of squares of the first `end` values in j bins.
    least, last_start = np.full((k + 1, m + 1), np.inf), np.zeros((k + 1, m + 1), dtype=int)
    least[0, 0] = 0
    for end in range(1, m + 1):
        # Offsets from the bin's own last value keep the squares from cancelling.
        offsets = (values[:end] / 2 - values[end - 1] / 2) / unit
        mass, first, second = (
            np.cumsum((weights[:end] * offsets**p)[::-1])[::-1] for p in range(3)
        )
        for j in range(1, min(k, end) + 1):
            costs = least[j - 1, :end] + np.maximum(second - first**2 / mass, 0)
            least[j, end], last_start[j, end] = costs.min(), first_best(-costs, 1e-13 * costs.min())
    edges = [m]
    for j in range(k, 0, -1):
        edges.insert(0, last_start[j, edges[0]])
    centers = [values[a:b] @ (weights[a:b] / weights[a:b].sum()) for a, b in pairwise(edges)]
    gaps = [(cells.highs[start - 1], cells.lows[start]) for start in edges[1:-1]]
    places = zip(pairwise(centers), gaps, strict=True)
    return CutPoints([cells.cut_near(midpoint(*pair), *gap) for pair, gap in places])
