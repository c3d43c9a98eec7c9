"""A fitted joint model as a value: terms over the bins of a table, and what their sum predicts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._additive.family import Binomial
from cutwise._additive.model import AdditiveModel
from cutwise._additive.one_row import Row, RowReader, from_the_left
from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.partition import format_number
from cutwise._data.kinds import Values
from cutwise._messages import called
from cutwise._pickling import pickled_as
from cutwise._sklearn import unfrozen
from cutwise._types import ColumnKey, Floats, Label

# Each time at which survival is asked for is an output of its own.
MAX_TIMES = 1000


@pickled_as("baseline")
class Baseline(NamedTuple):
    """Breslow's cumulative hazard, for a row whose terms sum to 0."""

    # The distinct times of the training events, and the hazard from each on.
    times: Floats
    hazards: Floats

    def hazards_at(self, times: Floats) -> Floats:
        return np.append(0.0, self.hazards)[self.times.searchsorted(times, "right")]

    def survival(self, sums: Floats, times: Floats) -> Floats:
        """For each row, the chance to be without the event beyond each time."""
        return np.exp(-np.outer(np.exp(sums), self.hazards_at(times)))


@pickled_as("predictor")
@dataclass(frozen=True, eq=False)
class Predictor:
    # The columns that the terms read, or that were edited, encoded as their codes. A main term has
    # these very bins. The schema says why each other column is left out.
    binning: Binning
    # Its terms have their training weights and a mean of 0, and the most important comes first.
    model: AdditiveModel
    # Whether each training row had an exposure or a time, and the column that held it, if named.
    has_spans: bool = False
    span: ColumnKey | None = None
    baseline: Baseline | None = None
    # Bytes are read as text, but predictions must equal the labels that were given.
    byte_labels: tuple[bytes, ...] | None = None

    @property
    def has_exposure(self) -> bool:
        return self.has_spans and not self.model.family.has_times

    def parts(self, columns: Mapping[str, Values]) -> Iterator[Floats]:
        """What each term adds to each row. What the bins refuse is refused."""
        codes = dict(zip(self.binning.partitions, self.binning.codes(columns), strict=True))
        return (term.of_rows(columns, codes) for term in self.model.terms)

    def sums(self, columns: Mapping[str, Values]) -> Floats:
        """The terms from left to right and then the intercept, as the exports add them."""
        parts = self.parts(columns)
        sums = next(parts)
        for part in parts:
            sums += part
        return sums + self.model.intercept

    # What `transform_one` and the exports give.

    @cached_property
    def labels(self) -> list[Label]:
        """The classes, if there are any, in one type."""
        return np.array(getattr(self.model.family, "classes", ())).tolist()

    def checked_times(self, times: Any) -> tuple[float, ...]:
        """Those at which a user asks for the chance of survival."""
        if times is None:
            return ()
        if self.baseline is None:
            raise ValueError(f"{called.times} needs a JointSurvival, got a {self.binning.title}")
        listed = check.numbers("times", check.one_or_many(times), MAX_TIMES)
        return tuple(dict.fromkeys(map(float, listed)))

    def output_names(self, times: Sequence[float] = (), explain: bool = False) -> list[str]:
        endings = [f"_{label}" for label in self.labels] if len(self.labels) > 2 else [""]
        names = ["log_relative_hazard" if self.model.family.has_times else "prediction"]
        if self.labels:
            names += [f"probability{ending}" for ending in endings]
        names += [f"survival_{format_number(time)}" for time in times]
        if explain:
            names += [f"{term}_part{ending}" for term in self.model.by_name for ending in endings]
        return names

    def outputs(
        self, columns: Mapping[str, Values], times: Sequence[float] = (), explain: bool = False
    ) -> list[NDArray[Any]]:
        """A column for each of `output_names`. A class is its place among the `labels`."""
        family, sums = self.model.family, self.sums(columns)
        found: list[NDArray[Any]] = [family.mean(sums)]
        if isinstance(family, Binomial):
            found.insert(0, (sums > 0 if family.event else sums < 0).astype(np.intp))
        elif self.labels:
            found.insert(0, sums.argmax(axis=1))
        if times and self.baseline is not None:
            found.append(self.baseline.survival(sums, np.array(times)))
        if explain:
            found += self.parts(columns)
        return [column for block in found for column in np.atleast_2d(block.T)]

    def predict_one(self, row: Row, times: Any = None, explain: bool = False) -> dict[str, Any]:
        times, family = self.checked_times(times), self.model.family
        parts = self._row_reader.parts(row)
        sums = from_the_left(parts) + self.model.intercept
        found: list[Any] = family.mean(sums).tolist()
        if isinstance(family, Binomial):
            found.insert(0, self.labels[int(sums[0] > 0 if family.event else sums[0] < 0)])
        elif self.labels:
            found.insert(0, self.labels[sums.argmax()])
        if times and self.baseline is not None:
            found += self.baseline.survival(sums, np.array(times))[0].tolist()
        if check.flag("explain", explain):
            found += np.ravel(parts).tolist()
        names = self.output_names(times, explain)
        outputs = dict(zip(names, found, strict=True))
        if len(outputs) < len(names):
            refuse_repeats(names)
        return outputs

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self.binning, self.model)


def predictor_of(fitted: Any) -> Predictor | None:
    """The predictor that a fitted joint model holds, or None for anything else."""
    fitted = unfrozen(fitted)
    if isinstance(fitted, Predictor):
        return fitted
    if isinstance(fitted, type) or not hasattr(type(fitted), "predictor_"):
        return None
    return fitted.predictor_
