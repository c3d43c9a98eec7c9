"""A fitted joint model as a value: terms over the bins of a table, and what their sum predicts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.model import AdditiveModel
from cutwise._binning.binning import Binning
from cutwise._data.kinds import Values
from cutwise._pickling import pickled_as
from cutwise._sklearn import unfrozen
from cutwise._types import ColumnKey, Floats


@pickled_as("baseline")
class Baseline(NamedTuple):
    """Breslow's cumulative hazard, for a row whose terms sum to 0."""

    # The distinct times of the training events, and the hazard from each on.
    times: Floats
    hazards: Floats

    def survival(self, sums: Floats, times: Floats) -> Floats:
        """For each row, the chance to be without the event beyond each time."""
        hazards = np.append(0.0, self.hazards)[self.times.searchsorted(times, "right")]
        return np.exp(-np.outer(np.exp(sums), hazards))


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


def predictor_of(fitted: Any) -> Predictor | None:
    """The predictor that a fitted joint model holds, or None for anything else."""
    fitted = unfrozen(fitted)
    if isinstance(fitted, Predictor):
        return fitted
    if isinstance(fitted, type) or not hasattr(type(fitted), "predictor_"):
        return None
    return fitted.predictor_
