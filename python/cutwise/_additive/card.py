"""A fitted scorecard as a value: points for every code, and what their sum means."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._data.weights import RowWeights
from cutwise._sklearn import unfrozen
from cutwise._types import ColumnKey, Floats, Label

# A missing or special value needs this many rows to count in full, and enough to expect this many
# of the rarer class.
FULL_ROWS, _FULL_OF_RARER = 30, 5


class Scale(NamedTuple):
    """A score is ``offset - factor * (log-odds of the event)``, so higher is safer."""

    base_points: float
    base_odds: float
    pdo: float

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.base_points - self.factor * math.log(self.base_odds)

    def log_odds(self, scores: Any) -> Any:
        return (self.offset - scores) / self.factor

    def probability(self, scores: Any) -> Any:
        """That of the event."""
        return expit(self.log_odds(scores))


class Bands(NamedTuple):
    """The training scores, in about ten bands of equal weight."""

    # The least score of each band after the first.
    cuts: Floats
    # The weight of each class in each band.
    counts: Floats
    gini: float
    ks: float

    @property
    def labels(self) -> list[str]:
        edges = (f"{edge:.7g}" for edge in [-math.inf, *self.cuts, math.inf])
        return [f"[{low}, {high})" for low, high in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class Card:
    # The columns that score. Their terms are points, and their encoding is "effect".
    binning: Binning
    scale: Scale
    # Each column's points for a value that says nothing. Together they score the average row.
    neutral: Mapping[str, float]
    # What the codes without training rows score as: "neutral" or "worst".
    unseen: str
    # The points of each column against which a reason's loss is measured.
    best: Mapping[str, float]
    # None only during the fit.
    bands: Bands | None = None

    @cached_property
    def points(self) -> dict[str, Floats]:
        """The points of each code of each column."""
        return {name: _terms(bins) for name, bins in self.binning.partitions.items()}

    @cached_property
    def is_integer(self) -> bool:
        return not any((points % 1).any() for points in self.points.values())

    @property
    def classes(self) -> tuple[Label, ...]:
        return self._first.classes or ()

    @property
    def event(self) -> int:
        """The event's position among the classes."""
        return self._first.event or 0

    @property
    def row_weights(self) -> RowWeights:
        return self._first.row_weights

    @property
    def roles(self) -> tuple[ColumnKey | None, ColumnKey | None]:
        """The columns in which a validation looks for the target and the weights."""
        return self.binning.schema.target, self.binning.schema.weight

    def with_roles(self, target: ColumnKey | None, weight: ColumnKey | None) -> "Card":
        # Without names, the features are the columns that the bins' own roles leave.
        if not (schema := self.binning.schema).named:
            return self
        schema = replace(schema, target=target, weight=weight)
        return replace(self, binning=replace(self.binning, schema=schema))

    @property
    def _first(self) -> Bins:
        return next(iter(self.binning.partitions.values()))

    def _binning(self) -> Binning:
        return self.binning

    def scores(self, codes: Sequence[NDArray[Any]]) -> Floats:
        return add_points(self.points.values(), codes)

    @property
    def score_type(self) -> type[np.int64 | np.float64]:
        return np.int64 if self.is_integer else np.float64

    def points_by_column(self, codes: Sequence[NDArray[Any]]) -> dict[str, NDArray[Any]]:
        pairs = zip(self.points.items(), codes, strict=True)
        return {name: points.astype(self.score_type).take(x) for (name, points), x in pairs}


def add_points(points: Iterable[Floats], codes: Iterable[NDArray[Any]]) -> Floats:
    """From left to right, as the exports add them."""
    each = (by_code.take(column) for by_code, column in zip(points, codes, strict=True))
    scores = next(each)
    for gained in each:
        scores += gained
    return scores


def _terms(bins: Bins) -> Floats:
    assert bins.terms is not None
    return bins.terms[:, 0]


def was_seen(bins: Bins) -> NDArray[np.bool_]:
    """Whether each code had training rows."""
    return np.any(bins.known_counts("a scorecard"), axis=1)


def is_light(bins: Bins) -> NDArray[np.bool_]:
    """Whether each code is that of missing or special values with only a few training rows."""
    counts = bins.effective_counts("a scorecard")
    rows, rarer_share = counts.sum(axis=1), counts.sum(axis=0).min() / counts.sum()
    # Scaled weights may miss a limit by rounding.
    is_few = rows * (1 + 1e-9) < max(FULL_ROWS, _FULL_OF_RARER / rarer_share)
    return np.asarray(is_few & (rows > 0) & (np.arange(len(rows)) >= bins.n_bins))


def card_of(fitted: Any) -> Card | None:
    """The card that a fitted scorecard holds, or None for anything else."""
    fitted = unfrozen(fitted)
    if isinstance(fitted, Card):
        return fitted
    return fitted._card() if hasattr(type(fitted), "_card") else None
