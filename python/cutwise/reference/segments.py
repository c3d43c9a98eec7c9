"""The searches over runs of cells that several methods share."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import first_best
from cutwise.reference.unsupervised import balanced_starts

# The cell edges at its start and end.
Stretch = tuple[int, int]

_MIN_ROWS = 10 * (1 - 1e-12)


class Estimate(NamedTuple):
    """The mean of some rows, whose own variance is ``variance / precision``."""

    mean: float
    precision: float
    variance: float


Read = Callable[[int, int], Estimate]


def cheapest_starts(
    gains: Floats, max_bins: float, cost: Callable[[int, float], float], tie: float
) -> list[int]:
    """``gains[start, end]`` is a bin's gain, or -inf, and ``cost`` takes the bins and their sum."""
    m = len(gains) - 1
    # greatest[k][end] is the greatest gain of exactly k bins up to that end.
    greatest = [np.where(np.arange(m + 1) == 0, 0, -np.inf)]
    best_bins, least = 0, np.inf
    for n_bins in range(1, int(min(max_bins, m)) + 1):
        greatest.append((greatest[-1][:, None] + gains).max(axis=0))
        if greatest[-1][m] == -np.inf:
            break
        if (price := cost(n_bins, greatest[-1][m])) < least - tie:
            best_bins, least = n_bins, price
    edges = [m]
    for n_earlier in range(best_bins - 1, 0, -1):
        edges.insert(0, first_best(greatest[n_earlier] + gains[:, edges[0]], tie))
    return edges[:-1]


def ln_groupings(n_levels: int, max_groups: int) -> Floats:
    """ln B(V, I) at index I, by the recurrence S(v, k) = k·S(v − 1, k) + S(v − 1, k − 1)."""
    ln_stirling = np.where(np.arange(max_groups + 1) == 0, 0, -np.inf)
    ln_k = np.log(np.arange(1, max_groups + 1))
    for _ in range(n_levels):
        ln_stirling = np.append(-np.inf, np.logaddexp(ln_k + ln_stirling[1:], ln_stirling[:-1]))
    return np.logaddexp.accumulate(ln_stirling)


def refined_starts(
    weights: Floats,
    best_starts: Callable[[list[int]], list[int]],
    rounds: int,
    first_starts: Callable[[], list[int]] | None = None,
) -> list[int]:
    """Runs a program that is quadratic in its cells on coarse cells, and again beside its cuts.

    ``best_starts`` takes the first value of each cell, and gives the cells that start bins.
    """
    m = len(weights)
    first_starts = first_starts or (lambda: [*balanced_starts(weights, 1024)])
    edges = coarse = list(range(m)) if m <= 2048 else [0, *first_starts()]
    found = [edges[start] for start in best_starts(edges)]
    for _ in range(rounds):
        beside = [(a, b) for a, b in pairwise([*edges, m]) if a in found or b in found]
        # A stretch that spans coarse cells is left whole.
        beside = [(a, b) for a, b in beside if not any(a < edge < b for edge in coarse)]
        finer = {0, *found}
        for a, b in beside:
            n_parts = max(1, 512 // len(beside))
            finer |= {a + part * (b - a) // n_parts for part in range(n_parts + 1)}
        if finer <= {*edges, m}:
            break
        edges = sorted(finer - {m})
        found = [edges[start] for start in best_starts(edges)]
    return found


def _judge(n_candidates: int, parts: Sequence[Estimate]) -> Callable[[Estimate, Estimate], float]:
    """Gives the χ² of a difference that is significant and matters to the column, or else 0."""
    means, precisions, _ = np.array(parts).T
    explained = precisions @ (means - np.average(means, weights=precisions)) ** 2

    def strength(a: Estimate, b: Estimate) -> float:
        gain = (a.mean - b.mean) ** 2 / (1 / a.precision + 1 / b.precision)
        chi2 = gain / max(a.variance, b.variance, 1e-10)
        is_strong = chi2 / 2 > 6 + np.log(n_candidates) and gain >= 0.02 * explained
        return float(np.float32(chi2)) if is_strong else 0.0

    return strength


def stretches(weights_below: Floats, min_weight: float, read: Read) -> list[Stretch]:
    """The light stretches whose rows differ so clearly that they may be bins."""
    m = len(weights_below) - 1
    weights = weights_below[None, :] - weights_below[:, None]
    is_light = (weights >= _MIN_ROWS) & (weights < min_weight)
    candidates = [
        (start, end)
        for start, end in np.argwhere(is_light).tolist()
        if start == 0 or end == m or (end - start).bit_count() == 1
    ]
    if not candidates:
        return []

    def window_end(start: int) -> int:
        return int(np.flatnonzero(weights[start] >= min_weight).min(initial=m))

    parts, edge = [], 0
    while weights[edge, m] > 0:
        parts.append(read(edge, window_end(edge)))
        edge = window_end(edge)
    strength = _judge(len(candidates), parts)

    def against_sides(start: int, end: int) -> float:
        window_start = int(np.flatnonzero(weights[:, start] >= min_weight).max(initial=0))
        windows = (window_start, start), (end, window_end(end))
        inside, sides = read(start, end), [read(a, b) for a, b in windows if a < b]
        is_between = len({inside.mean > side.mean for side in sides}) > 1
        if is_between and end - start > 1:
            return 0.0
        return min((strength(inside, side) for side in sides), default=0.0)

    def divided(start: int, end: int) -> list[Stretch]:
        cuts = np.flatnonzero(is_light[start] & is_light[:, end]).tolist()
        strengths = [strength(read(start, cut), read(cut, end)) for cut in cuts]
        if not any(strengths):
            return [(start, end)]
        cut = cuts[np.argmax(strengths)]
        return divided(start, cut) + divided(cut, end)

    found: list[Stretch] = []
    for score, start, end in sorted((-against_sides(a, b), a, b) for a, b in candidates):
        if score < 0 and all(b <= start or end <= a for a, b in found):
            found += divided(start, end)
    return found


def levels(weights_below: Floats, min_weight: float, read: Read) -> list[Stretch]:
    """Of cells without an order, those that differ from all the others together."""
    weights = np.diff(weights_below)
    parts = [read(cell, cell + 1) for cell in range(len(weights))]
    candidates = np.flatnonzero((weights >= _MIN_ROWS) & (weights < min_weight)).tolist()
    strength = _judge(len(candidates), parts)
    variance = read(0, len(parts)).variance

    def others(cell: int) -> Estimate:
        means, precisions, _ = np.delete(np.array(parts), cell, axis=0).T
        return Estimate(np.average(means, weights=precisions), precisions.sum(), variance)

    return [(cell, cell + 1) for cell in candidates if strength(parts[cell], others(cell))]
