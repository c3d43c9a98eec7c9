"""A card's training scores, and the master scale that groups them into grades."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from cutwise._pickling import pickled_as
from cutwise._types import Floats

# What a graded card adds to a score and its probability.
GRADE_OUTPUTS = ("grade", "grade_probability")
MAX_GRADES = 50
_MAX_CELLS = 1024


@pickled_as("score distribution")
class Distribution(NamedTuple):
    """The training scores, in narrow cells. With whole points, a cell is usually one score."""

    # The least score that each cell can hold, increasing, and the mean of those that it does.
    lows: Floats
    scores: Floats
    # The weight of each class in each cell.
    counts: Floats

    @classmethod
    def of(cls, scores: Floats, counts: Floats, is_integer: bool) -> "Distribution":
        """From the distinct scores, increasing."""
        # A power of two divides exactly.
        step = 2.0 ** math.ceil(math.log2(max(np.ptp(scores) / _MAX_CELLS, 1e-12)))
        step = max(step, 1.0) if is_integer else step
        lows, starts = np.unique(np.floor(scores / step) * step, return_index=True)
        weights = counts.sum(axis=1)
        above = np.add.reduceat(weights * (scores % step), starts) / np.add.reduceat(
            weights, starts
        )
        return cls(lows, lows + above, np.add.reduceat(counts, starts))

    @property
    def weights(self) -> Floats:
        return self.counts.sum(axis=1)


@pickled_as("grades")
class Grades(NamedTuple):
    """A master scale. Grade 1 is the safest, but these arrays rise with the score."""

    # The least score of each grade after the worst.
    cuts: Floats
    probabilities: Floats
    # The training weight of each class in each grade.
    counts: Floats

    @property
    def numbers(self) -> range:
        return range(len(self.probabilities), 0, -1)

    @property
    def labels(self) -> list[str]:
        return interval_labels(self.cuts)

    def outputs(self, scores: Any) -> dict[str, Any]:
        """Of one score, or of an array."""
        positions = self.cuts.searchsorted(scores, "right")
        found = len(self.probabilities) - positions, self.probabilities[positions]
        return dict(zip(GRADE_OUTPUTS, found, strict=True))


def interval_labels(cuts: Floats) -> list[str]:
    edges = (f"{edge:.7g}" for edge in [-math.inf, *cuts, math.inf])
    return [f"[{low}, {high})" for low, high in pairwise(edges)]
