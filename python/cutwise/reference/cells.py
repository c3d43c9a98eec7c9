"""What a method reads and returns, and where exactly a cut lies."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.partition import nearest_float32
from cutwise._types import Floats, SizeLimits

Numbers = NDArray[np.intp]

# Scores this close, relative to the larger of 1 and the best, tie.
TIE = 1e-10


class CutPoints(NamedTuple):
    cuts: list[float]
    closed: Literal["left", "right"] = "left"
    sets: dict[str, Any] | None = None
    n_iter: int = 1
    converged: bool = True

    @property
    def thresholds(self) -> Floats:
        """The least value of each bin after the first."""
        cuts = np.array(self.cuts)
        return cuts if self.closed == "left" else np.nextafter(cuts, np.inf)

    def codes(self, x: Floats) -> Numbers:
        return np.searchsorted(self.thresholds, x, "right")


class CheckedLimits(NamedTuple):
    max_bins: float
    min_weight: float
    # Whether a bin may be lighter if it holds a stretch that stands out.
    yields: bool


def checked_limits(limits: SizeLimits, total: float) -> CheckedLimits:
    # 7 rows of 100 must count as a share of 0.07, though 0.07 * 100 exceeds 7.
    least = max(limits.get("min_weight", 0), limits.get("min_share", 0) * total) * (1 - 1e-12)
    return CheckedLimits(limits.get("max_bins", np.inf), least, limits.get("yields", False))


class CellTable(NamedTuple):
    """A column's distinct values, or runs of neighbouring ones, with a weight per class."""

    lows: Floats
    highs: Floats
    counts: Floats
    float32: bool

    @property
    def values(self) -> Floats:
        return np.where(self.lows == self.highs, self.lows, self.lows / 2 + self.highs / 2)

    @property
    def weights(self) -> Floats:
        return self.counts.sum(axis=1)

    @property
    def present(self) -> Floats:
        """The counts, without the classes that the column lacks."""
        return self.counts[:, self.counts.any(axis=0)]

    def nearest(self, x: float) -> float:
        """The nearest number of the column's type."""
        return (nearest_float32(x) if self.float32 else float(x)) + 0.0

    def next_up(self, x: float) -> float:
        kind = np.float32 if self.float32 else np.float64
        return float(np.nextafter(kind(x), kind(np.inf)))

    def at_least(self, x: float) -> float:
        """The least number of the column's type that is not below ``x``."""
        nearest = self.nearest(x)
        return nearest if nearest >= x else self.next_up(nearest)

    def rounded(self, x: float) -> float:
        return self.nearest(_significant(x, 6 if self.float32 else 15))

    def tidy(self, cut: float, magnitude: float) -> float:
        """Takes a short decimal for a cut if the rounding error of the range explains the rest."""
        error, digits = (2.0**-24, 4) if self.float32 else (2.0**-51, 10)
        for short in (0.0, _significant(cut, digits)):
            if abs(short - cut) <= error * magnitude:
                return self.rounded(short)
        return self.rounded(cut)

    def cut_near(self, x: float, lower: float, upper: float) -> float:
        """The most readable number near ``x`` with lower < cut ≤ upper."""
        inside = (cut for cut in (self.rounded(x), self.nearest(x)) if lower < cut <= upper)
        return next(inside, self.nearest(upper))

    def cut_below(self, starts: Iterable[int]) -> CutPoints:
        """The bins that begin at these cells."""
        gaps = [(self.highs[start - 1], self.lows[start]) for start in sorted(starts)]
        return CutPoints([self.cut_near(midpoint(*gap), *gap) for gap in gaps])

    def row_quantiles(self, shares: Iterable[float]) -> Floats:
        """Linear quantiles with weights as repeats. A value lighter than 1 sets the unit."""
        values, unit = self.values, min(1.0, self.weights.min())
        rows_through = np.cumsum(self.weights) / unit
        ranks = np.array(list(shares)) * (rows_through[-1] - 1)
        whole = np.floor(np.maximum(ranks, 0))
        lower, upper = (
            values[np.searchsorted(rows_through[:-1], (row + 0.5) * (1 + 1e-12), "right")]
            for row in (whole, whole + 1)
        )
        return interpolate(lower, upper, ranks - whole)


def sums_by(groups: Numbers, rows: Floats, n_groups: int = 0) -> Floats:
    """The rows past the end of ``groups`` are left out."""
    sums = [np.bincount(groups, column[: len(groups)], n_groups) for column in rows.T]
    return np.column_stack(sums).astype(np.float64)


def _significant(x: float, digits: int) -> float:
    return float(f"{x:.{digits - 1}e}")


def midpoint(low: float, high: float) -> float:
    return (low + high) / 2 if np.isfinite(low + high) else low / 2 + high / 2


def interpolate(low: Floats | float, high: Floats | float, share: Floats) -> Floats:
    direct = low + share * (high - low)
    return np.where(np.isfinite(high - low), direct, low * (1 - share) + high * share)


def first_best(scores: Floats | Sequence[float], tie: float | None = None) -> int:
    """The leftmost score that ties with the greatest."""
    best = np.max(scores)
    width = TIE * max(1, abs(best)) if tie is None else tie
    return int(np.argmax(np.asarray(scores) >= best - width))
