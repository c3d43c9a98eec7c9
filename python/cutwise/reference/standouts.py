"""The light stretches of a column whose rows differ so clearly that they may be bins."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cutwise._types import Floats

# The cell edges at its start and end.
Stretch = tuple[int, int]

_MIN_ROWS = 10 * (1 - 1e-12)


class Estimate(NamedTuple):
    """The mean of some rows, whose own variance is ``variance / precision``."""

    mean: float
    precision: float
    variance: float


Read = Callable[[int, int], Estimate]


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
    m, weights = len(weights_below) - 1, weights_below[None, :] - weights_below[:, None]
    is_light = (weights >= _MIN_ROWS) & (weights < min_weight)
    candidates = [
        (start, end)
        for start, end in np.argwhere(is_light).tolist()
        if start == 0 or end == m or (end - start).bit_count() == 1
    ]
    if not candidates:
        return []

    def window_start(end: int) -> int:
        return int(np.flatnonzero(weights[:, end] >= min_weight).max(initial=0))

    def window_end(start: int) -> int:
        return int(np.flatnonzero(weights[start] >= min_weight).min(initial=m))

    parts, edge = [], 0
    while weights[edge, m] > 0:
        parts.append(read(edge, edge := window_end(edge)))
    strength = _judge(len(candidates), parts)

    def against_sides(start: int, end: int) -> float:
        windows = (window_start(start), start), (end, window_end(end))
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
    for score, start, end in sorted((-against_sides(*cells), *cells) for cells in candidates):
        if score < 0 and all(b <= start or end <= a for a, b in found):
            found += divided(start, end)
    return found


def levels(weights_below: Floats, min_weight: float, read: Read) -> list[Stretch]:
    """Of cells without an order, those that differ from all the others together."""
    weights = np.diff(weights_below)
    parts = [read(cell, cell + 1) for cell in range(len(weights))]
    candidates = np.flatnonzero((weights >= _MIN_ROWS) & (weights < min_weight)).tolist()
    strength, variance = _judge(len(candidates), parts), read(0, len(parts)).variance

    def others(cell: int) -> Estimate:
        means, precisions, _ = np.delete(np.array(parts), cell, axis=0).T
        return Estimate(np.average(means, weights=precisions), precisions.sum(), variance)

    return [(cell, cell + 1) for cell in candidates if strength(parts[cell], others(cell))]
