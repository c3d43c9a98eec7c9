"""The partition of greatest value whose event rate, or mean, follows a trend."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, xlogy

from cutwise._types import Floats
from cutwise.reference.cells import TIE, CellTable, CheckedLimits, CutPoints, first_best
from cutwise.reference.segments import Estimate, refined_starts, stretches
from cutwise.reference.unsupervised import balanced_starts

_SAME_LEVEL = 1e-12
_TURN_LEVEL = 0.001
_OPPOSITES = {"ascending": "descending", "peak": "valley"}
_MIRRORED = _OPPOSITES | {second: first for first, second in _OPPOSITES.items()}


class Candidates(NamedTuple):
    """Every possible bin, indexed by the cell edges at its start and end."""

    sizes: Floats
    value: Floats
    # A bin is above another if its lowest reading is above the other's highest.
    lowest: Floats
    highest: Floats
    means: Floats
    # The sum of squares about the mean.
    squares: Floats


class SizeRule:
    """The limits on one column's bins. Its first search finds the stretches that stand out."""

    def __init__(self, limits: CheckedLimits) -> None:
        self.limits = limits
        self.cores: list[tuple[float, float]] | None = None if limits.yields else []

    def applied(self, bins: Candidates) -> Candidates:
        """A bin that is too small gets the value -inf."""
        below, least = bins.sizes[0], self.limits.min_weight

        def read(start: int, end: int) -> Estimate:
            size = bins.sizes[start, end]
            return Estimate(bins.means[start, end], size, bins.squares[start, end] / size)

        if self.cores is None:
            found = [(below[start], below[end]) for start, end in stretches(below, least, read)]
            self.cores = [(low + (high - low) / 4, high - (high - low) / 4) for low, high in found]
        allowed = (bins.sizes > 0) & (bins.sizes >= least)
        allowed[0, -1] = True
        for low, high in self.cores:
            allowed |= np.outer(below <= low, below >= high)
        return bins._replace(value=np.where(allowed, bins.value, -np.inf))


class Contrast(NamedTuple):
    """How far apart neighbours must be."""

    max_pvalue: float | None
    min_gap: float | None = None
    # What a unit of each class weighed as given. The gap is between the rates as given.
    row_weights: Sequence[float] | None = None

    def as_given(self, means: Floats) -> Floats:
        if self.row_weights is None:
            return means
        ones = means * self.row_weights[1]
        return ones / (ones + (1 - means) * self.row_weights[0])

    def holds(self, bins: Candidates, start: int, ends: int | slice) -> NDArray[np.bool_]:
        """Between the bins from ``start`` to ``ends``, and each one that ends at ``start``."""
        left, right = np.s_[:start, start], np.s_[start, ends, None]
        gaps = abs(bins.means[left] - bins.means[right])
        given_gaps = abs(self.as_given(bins.means[left]) - self.as_given(bins.means[right]))
        holds = given_gaps >= (self.min_gap or 0) - _SAME_LEVEL
        if self.max_pvalue is not None:
            both = bins.sizes[left] + bins.sizes[right]
            between = bins.sizes[left] * bins.sizes[right] / both * gaps**2
            chi2 = both * between / (between + bins.squares[left] + bins.squares[right])
            holds &= chi2 >= chdtri(1, self.max_pvalue)
        return holds


def monotonic(
    cells: CellTable,
    trend: str,
    event: int,
    limits: CheckedLimits,
    aside: Floats,
    min_class_size: float | None = None,
    max_pvalue: float | None = None,
    min_rate_gap: float | None = None,
    row_weights: Sequence[float] | None = None,
) -> CutPoints:
    least = (min_class_size or 0) * (1 - 1e-12)
    if cells.counts.sum(axis=0).min() < least:
        return CutPoints([])
    contrast = Contrast(max_pvalue, min_rate_gap, row_weights)
    rule = SizeRule(limits)
    is_free = (min_class_size, max_pvalue, min_rate_gap) == (None, None, None)
    first_starts = None if is_free else partial(_with_corners, cells, limits)

    def search(trend: str) -> list[int]:
        def best_among(edges: list[int]) -> list[int]:
            bins = _evidence(np.add.reduceat(cells.counts, edges), aside, least)
            # One class's rate falls where the other's rises.
            followed = trend if event == 1 else _MIRRORED.get(trend, trend)
            return starts_in_trend(rule.applied(bins), followed, limits, contrast)

        return refined_starts(cells.weights, best_among, 1, first_starts)

    def deviance(starts: list[int]) -> float:
        table = np.add.reduceat(cells.counts, [0, *starts])
        return -2 * xlogy(table, table / table.sum(axis=1, keepdims=True)).sum()

    return cells.cut_below(with_significant_turn(trend, search, deviance))


def _with_corners(cells: CellTable, limits: CheckedLimits) -> list[int]:
    """512 cells, each cut where its events are furthest from even, and a Gini tree's cuts."""
    total, m = cells.weights.sum(), len(cells.weights)
    least = max(limits.min_weight / total, (1 - 1e-12) / 128)

    def sides(start: int, end: int) -> tuple[Floats, Floats, Floats]:
        """For each cut, the shares of weight on its sides, and the excess of events below it."""
        below = np.cumsum(cells.counts[start:end], axis=0) / total
        weights = below.sum(axis=1)
        excess = abs(below[:, 1] - weights * below[-1, 1] / weights[-1])
        return weights[:-1], weights[-1] - weights[:-1], excess[:-1]

    def tree(start: int, end: int) -> list[int]:
        left, right, excess = sides(start, end)
        allowed = np.minimum(left, right) >= least
        if not allowed.any():
            return []
        cut = start + 1 + first_best(np.where(allowed, excess / np.sqrt(left * right), -1), TIE)
        return [*tree(start, cut), cut, *tree(cut, end)]

    even = [*balanced_starts(cells.weights, 512)]
    spans = [(a, b) for a, b in pairwise([0, *even, m]) if b - a > 1]
    corners = [a + 1 + first_best(sides(a, b)[2], TIE) for a, b in spans]
    return sorted({*even, *corners, *tree(0, m)})


def with_significant_turn(
    trend: str, search: Callable[[str], list[int]], deviance: Callable[[list[int]], float]
) -> list[int]:
    found = search(trend)
    if trend != "unimodal":
        return found
    steady = search("auto")
    needed = chdtri(max(1, len({*found} - {*steady})), _TURN_LEVEL)
    return found if deviance(steady) - deviance(found) > needed else steady


def _evidence(table: Floats, aside: Floats, min_class_size: float) -> Candidates:
    """Information values, and the rates that a bin's counts and its weight of evidence show."""
    below = np.vstack([[0, 0], np.cumsum(table, axis=0)])
    counts = below[None, :] - below[:, None]
    sizes, padded = counts.sum(axis=2), np.where(counts > 0, counts, 0.5)

    def woe(totals: Floats) -> Floats:
        raw = np.log(padded[..., 0] / totals[0] / (padded[..., 1] / totals[1]))
        least = np.where(counts[..., 1] == 0, 0, -np.inf)
        return np.clip(raw, least, np.where(counts[..., 0] == 0, 0, np.inf))

    rates = [counts[..., 1] / sizes]
    for totals in (below[-1], below[-1] + aside.sum(axis=0)):
        rates.append(1 / (1 + np.exp(woe(totals)) * totals[0] / totals[1]))
    shares = padded / below[-1]
    value = (shares[..., 0] - shares[..., 1]) * woe(below[-1])
    value[counts.min(axis=2) < min_class_size] = -np.inf
    squares = sizes * rates[0] * (1 - rates[0])
    return Candidates(sizes, value, np.min(rates, axis=0), np.max(rates, axis=0), rates[0], squares)


def starts_in_trend(
    bins: Candidates, trend: str, limits: CheckedLimits, contrast: Contrast
) -> list[int]:
    mirrored = bins._replace(lowest=-bins.highest, highest=-bins.lowest)
    shapes = {"ascending": [bins], "peak": [bins], "descending": [mirrored], "valley": [mirrored]}
    may_turn = trend in ("peak", "valley", "unimodal")
    allowed = shapes.get(trend, [bins, mirrored])
    options = [_best(shape, may_turn, limits, contrast) for shape in allowed]
    best = max(value for value, _ in options)
    return min(starts for value, starts in options if value >= best - TIE)


def _best(
    bins: Candidates, may_turn: bool, limits: CheckedLimits, contrast: Contrast
) -> tuple[float, list[int]]:
    m, value = len(bins.sizes) - 1, bins.value

    def is_step(heights: Floats, start: int, ends: int | slice) -> NDArray[np.bool_]:
        is_step = heights > _SAME_LEVEL
        if contrast.max_pvalue or contrast.min_gap:
            return is_step & contrast.holds(bins, start, ends)
        return is_step

    def is_above(start: int, ends: int | slice) -> NDArray[np.bool_]:
        """Whether the bins from ``start`` to ``ends`` lie above each one that ends at ``start``."""
        return is_step(bins.lowest[start, ends, None] - bins.highest[:start, start], start, ends)

    def is_below(start: int, ends: int | slice) -> NDArray[np.bool_]:
        return is_step(bins.lowest[:start, start] - bins.highest[start, ends, None], start, ends)

    # rises[k] is the best value of at most k + 1 bins, the last one given, whose levels only
    # rise. In turns[k] they may rise and then fall.
    first = np.where(np.arange(m + 1)[:, None] == 0, value, -np.inf)
    rises, turns = [first], [first]
    while len(rises) < min(limits.max_bins, m):
        new_rises, new_turns = first.copy(), first.copy()
        for start in range(1, m):
            ends = slice(start + 1, None)
            before = np.where(is_above(start, ends), rises[-1][:start, start], -np.inf).max(axis=1)
            new_rises[start, ends] = value[start, ends] + before
            if may_turn:
                down = np.where(is_below(start, ends), turns[-1][:start, start], -np.inf)
                before = np.maximum(before, down.max(axis=1))
            new_turns[start, ends] = value[start, ends] + before
        if np.array_equal(new_rises, rises[-1]) and np.array_equal(new_turns, turns[-1]):
            break
        rises.append(new_rises)
        turns.append(new_turns)
    # Layers that were left out would equal the last.
    layer = int(min(limits.max_bins, m)) - 1
    rises += rises[-1:] * (layer + 1 - len(rises))
    turns += turns[-1:] * (layer + 1 - len(turns))

    start, end = first_best(turns[-1][:, m], TIE), m
    best, may_fall, starts = turns[-1][start, m], may_turn, []
    while start > 0:
        starts.append(start)
        above, below, layer = is_above(start, end), is_below(start, end), layer - 1
        options = np.where(above, rises[layer][:start, start], -np.inf)
        options = np.where(may_fall & below, turns[layer][:start, start], options)
        start, end = first_best(options, TIE), start
        may_fall = may_fall and below[start]
    return best, starts[::-1]
