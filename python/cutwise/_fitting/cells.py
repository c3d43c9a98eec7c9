"""The pass that gives the joint model a source's rows, as one small code for each value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cutwise._binning.joint import cells_of
from cutwise._data.schema import Schema
from cutwise._data.table import Input, Table
from cutwise._data.target import Outcome, Reading, Target, read_target
from cutwise._partition.bins import Bins
from cutwise._types import Codes, Kind

MAX_HELD_VALUES = 4 * 10**9


class Part(NamedTuple):
    codes: list[Codes]
    target: Target


class CellSurvey(NamedTuple):
    """A source reads it as it reads a `Survey`, but its tally is a list of parts."""

    cells: Mapping[str, Bins]
    outcome: Outcome

    @property
    def kinds(self) -> dict[str, Kind]:
        return {name: bins._kind for name, bins in self.cells.items()}

    def tally_part(self, schema: Schema, given: Input, y: Any, sample_weight: Any) -> list[Part]:
        return self.tally(schema.read(given, self.kinds), *schema.roles(given, y, sample_weight))

    def tally(self, table: Table, y: Any, sample_weight: Any) -> list[Part]:
        reading = Reading("continuous" if self.outcome.continuous else "classes", True, True)
        target = read_target(y, sample_weight, table.n_rows, reading)
        if not target.n_weighted:
            return []
        codes = [
            cells_of(name, self.cells[name], values) for name, values in zip(*table, strict=True)
        ]
        return [Part(codes, target.among(self.outcome))]

    def merge(self, *tallies: list[Part] | None) -> list[Part]:
        return [part for parts in tallies for part in parts or ()]


def whole(parts: list[Part]) -> Part:
    codes = [np.concatenate(own) for own in zip(*(part.codes for part in parts), strict=True)]
    targets = [part.target for part in parts]
    values = np.concatenate([np.asarray(own.values) for own in targets])
    target = Target(targets[0].outcome, values, None, len(values), len(values))
    if targets[0].weights is not None:
        target = target.weighted(np.concatenate([np.asarray(own.weights) for own in targets]))
    return Part(codes, target)
