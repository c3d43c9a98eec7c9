"""A fitted scorecard as a value: an additive model in points, and what their sum means."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from cutwise._additive.grades import Distribution, Grades, interval_labels
from cutwise._additive.model import AdditiveModel, Cells, joint_model_of
from cutwise._additive.one_row import RowReader, from_the_left
from cutwise._additive.predictor import predictor_of
from cutwise._binning.binning import Binning, binning_of
from cutwise._bins.base import Bins
from cutwise._data.kinds import Values
from cutwise._data.pooling import event_text
from cutwise._data.weights import RowWeights
from cutwise._pickling import pickled_as
from cutwise._sklearn import unfrozen
from cutwise._types import ColumnKey, Floats, Label

# A missing or special value needs this many rows to count in full, and enough to expect this many
# of the rarer class.
FULL_ROWS, _FULL_OF_RARER = 30, 5
_N_REASONS = 4
_BLOCK_ROWS = 2**14


@pickled_as("scale")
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

    def score_at(self, log_odds: Any) -> Any:
        return self.offset - self.factor * log_odds

    def probability(self, scores: Any) -> Any:
        """That of the event."""
        return expit(self.log_odds(scores))


@pickled_as("bands")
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
        return interval_labels(self.cuts)


@pickled_as("slope")
class Slope(NamedTuple):
    """What a regression multiplies a column's weights of evidence by."""

    value: float
    # It allows for the noise in the weights of evidence. A card of an earlier release has none.
    variance: float | None = None


@pickled_as("card")
@dataclass(frozen=True, eq=False)
class Card:
    # The columns that the terms read, encoded as their codes. A main term has these very bins.
    binning: Binning
    # Its values are points. The terms share the intercept, so a score is a sum of printed points.
    model: AdditiveModel
    scale: Scale
    # Each term's points for a value that says nothing. Together they score the average row.
    neutral: Mapping[str, float]
    # What the codes without training rows score as: "neutral" or "worst".
    unseen: str
    # The points of each term against which a reason's loss is measured.
    best: Mapping[str, float]
    # None only during the fit.
    bands: Bands | None = None
    # A card of an earlier release has none.
    distribution: Distribution | None = None
    # The points that a calibration has added to every score.
    shift: float = 0.0
    grades: Grades | None = None
    # For each column of a regression. The joint model's terms have none.
    slopes: Mapping[str, Slope] = field(default_factory=dict)

    @cached_property
    def points(self) -> dict[str, Floats]:
        """The values of each term, by its name."""
        return {term.name: term.values for term in self.model.terms}

    @cached_property
    def is_integer(self) -> bool:
        return not any((points % 1).any() for points in self.points.values())

    @property
    def score_type(self) -> type[np.int64 | np.float64]:
        return np.int64 if self.is_integer else np.float64

    @property
    def classes(self) -> tuple[Label, ...]:
        return self._first.classes or ()

    @property
    def event(self) -> int:
        """The event's position among the classes."""
        return self._first.event or 0

    @property
    def event_text(self) -> str:
        return event_text(self.classes[self.event], self.binning.schema.pooling)

    @property
    def row_weights(self) -> RowWeights:
        return self._first.row_weights

    @property
    def _first(self) -> Bins:
        return next(iter(self.binning.partitions.values()))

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

    # Scoring.

    def cells(self, columns: Mapping[str, Values]) -> list[Cells]:
        """Each row's cell in each term. What the bins refuse is refused."""
        codes = dict(zip(self.binning.partitions, self.binning.codes(columns), strict=True))
        return self.model.cells(columns, codes)

    def scores(self, cells: Sequence[Cells]) -> Floats:
        return self.model.sums(cells)

    def points_by_column(self, cells: Sequence[Cells]) -> dict[str, NDArray[Any]]:
        terms = zip(self.model.terms, cells, strict=True)
        return {term.name: term.by_cell.astype(self.score_type).take(rows) for term, rows in terms}

    def reasons(self, cells: Sequence[Cells], n: int) -> list[list[str]]:
        names, reasons = np.array(list(self.points), dtype=object), []
        for worst, sizes in self.worst_terms(cells, n):
            rows = zip(names[worst].tolist(), sizes.tolist(), strict=True)
            reasons += [row[:size] for row, size in rows]
        return reasons

    def worst_terms(self, cells: Sequence[Cells], n: int) -> Iterator[tuple[Cells, Cells]]:
        """For blocks of rows, the places of up to ``n`` terms, and how many terms lose at all.

        The greatest loss comes first, and of equal ones the term that is earlier on the card.
        """
        losses = [self.best[term.name] - term.by_cell for term in self.model.terms]
        for start in range(0, len(cells[0]), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            terms = zip(losses, cells, strict=True)
            lost = np.column_stack([loss.take(rows[block]) for loss, rows in terms])
            yield np.argsort(-lost, axis=1, kind="stable")[:, :n], (lost > 0).sum(axis=1)

    def score_one(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        parts = self._row_reader.parts(row)
        score, losses = from_the_left(parts), {}
        for name, gained in zip(self.points, parts, strict=True):
            if gained < self.best[name]:
                losses[name] = gained - self.best[name]
        graded = {} if self.grades is None else self.grades.outputs(score)
        return {
            "score": int(score) if self.is_integer else score,
            "probability": float(self.scale.probability(score)),
            **{name: value.item() for name, value in graded.items()},
            "reasons": sorted(losses, key=losses.__getitem__)[:_N_REASONS],
        }

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self.binning, self.model)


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
    if isinstance(fitted, type) or not hasattr(type(fitted), "card_"):
        return None
    return fitted.card_


def model_of(fitted: Any) -> AdditiveModel | None:
    """That of a scorecard, of a joint model or of joint bins."""
    holder = card_of(fitted) or predictor_of(fitted)
    return joint_model_of(binning_of(fitted)) if holder is None else holder.model
