"""Each value's degree in every fuzzy set."""

import json
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._bins.sets import SET_KINDS, CauchySets, RampSets, Sets, sets_to_dict
from cutwise._encodings.formulas import Choice, Formulas
from cutwise._encodings.indicators import Wide
from cutwise._encodings.set_formulas import degrees
from cutwise._kernels import kernels
from cutwise._types import Codes, Column, Effort, Floats


def set_degrees(sets: Sets, column: Column, out: Floats, normalized: bool, effort: Effort) -> None:
    """Fill a column of ``out`` per set, with memberships or, if not normalized, with μ."""
    kernels.memberships([column], json.dumps([sets_to_dict(sets)]), normalized, out, effort)


class Memberships(Wide):
    name = "membership"
    sets: ClassVar[tuple[str | None, ...]] = (*SET_KINDS,)
    normalized: ClassVar[bool] = True

    def prepare(self, name: str, partition: Bins) -> Any:
        # Groups of levels have no degrees in between, and give indicators.
        if partition.sets is None and isinstance(partition, Partition):
            raise ValueError(
                f"column {name!r} has no fuzzy sets, because its cuts were edited. "
                'Set encode="ordinal" or "label", or fit again.'
            )
        return super().prepare(name, partition)

    def fill_bins(
        self, partition: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        if isinstance(partition, Partition) and partition.sets is not None:
            set_degrees(partition.sets, partition.measured(column), out, self.normalized, effort)
        else:
            super().fill_bins(partition, column, codes, out, effort)

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        if (sets := formulas.partition.sets) is None:
            return super().bin_expressions(formulas)
        if isinstance(sets, CauchySets) and sets.shoulders == "auto":
            sets = replace(sets, shoulders=self.normalized)
        found = degrees(formulas.engine, formulas.x, formulas.name, sets, not self.normalized)
        return [([], degree) for degree in found]

    def centers(self, partition: Bins) -> Floats:
        if partition.sets is None or isinstance(partition.sets, RampSets):
            return super().centers(partition)
        return np.array(partition.sets.centers)


class Mu(Memberships):
    name = "mu"
    sets = (CauchySets.kind,)
    normalized = False
