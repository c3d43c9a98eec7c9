"""The summaries of a part of a table, and how those of several parts add up."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._bins.partition import in_type_of
from cutwise._data.amounts import Amounts, Limits, are_many_numbers
from cutwise._data.kinds import refuse_missing
from cutwise._data.labels import (
    FOR_AMOUNTS,
    MAX_CLASSES,
    ContinuousError,
    NotClassesError,
    sort_classes,
)
from cutwise._data.summaries import Moments
from cutwise._data.table import Table
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome, Reading, Target
from cutwise._data.times import Times
from cutwise._data.weights import WeightSums
from cutwise._fitting.column_tallies import (
    AnySummary,
    ColumnTally,
    count_if_unique,
    merge_summaries,
    merged,
    tally_levels,
)
from cutwise._fitting.plan import Plan
from cutwise._fitting.settling import Basis
from cutwise._fitting.times import special_keys
from cutwise._kernels import effort
from cutwise._pickling import pickled_as
from cutwise._sources.base import ColumnMeasure, changed_rows
from cutwise._types import Column, Floats, Kind, Label

UNLIMITED_CELLS = 2**32


class Zone(NamedTuple):
    """A range of values that gets a summary of its own."""

    low: float
    high: float
    max_cells: int


@pickled_as("tally")
class Tally(NamedTuple):
    """All that a fit needs to know of some rows."""

    columns: dict[str, ColumnTally]
    classes: tuple[Label, ...] | None
    # The number of rows whose weight is not zero, and their total weight.
    n_weighted: int
    total_weight: float
    continuous: bool = False
    # Only a first pass has these: the first for weighted rows, and the second for amounts.
    weights: WeightSums | None = None
    amounts: Amounts | None = None

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.classes, self.continuous)

    def basis(self, plan: Plan, *, more_may_follow: bool = False) -> Basis:
        return Basis.of(
            plan, self.outcome, self.weights, self.amounts, more_may_follow=more_may_follow
        )

    def _class_totals(self) -> Floats:
        """Every column has every row."""
        (summary,) = next(iter(self.columns.values())).summaries
        if isinstance(summary, Moments) or self.classes is None:
            return np.array([self.total_weight])
        in_cells = np.bincount(summary.classes, summary.weights, len(self.classes))
        return in_cells + summary.aside.sum(axis=0)

    def weights_among(self, joint: Outcome) -> WeightSums:
        sums = self.weights or WeightSums.of_counts(self._class_totals())
        if joint.classes is None or self.classes is None:
            return sums.as_one_class()
        return sums.pooled([*map(joint.classes.index, self.classes)], len(joint.classes))

    def as_amounts(self) -> Amounts | None:
        if self.classes is None:
            return self.amounts
        return Amounts.of(np.array(self.classes, dtype=float), self._class_totals())


@pickled_as("survey")
@dataclass(frozen=True)
class Survey(ColumnMeasure[Tally]):
    """The measure that gives a `Tally`. It holds no estimator, so it is small."""

    kinds: Mapping[str, Kind]
    reading: Reading
    special: Mapping[str, tuple[Any, ...]]
    # The columns that refuse missing values.
    complete: frozenset[str]
    # The columns that may turn out to be identifiers or the target.
    suspects: frozenset[str]
    max_cells: int
    n_jobs: int | None
    # In a further pass, the zones of each column.
    zones: Mapping[str, tuple[Zone, ...]] | None = None

    @classmethod
    def of(cls, plan: Plan, reading: Reading, max_cells: int, n_jobs: int | None) -> Self:
        special = {name: recipe.special for recipe in plan.recipes for name in recipe.names}
        strict = (recipe for recipe in plan.recipes if recipe.setup.encoding.missing == "error")
        complete = frozenset(name for recipe in strict for name in recipe.names)
        return cls(plan.kinds, reading, special, complete, plan.suspects, max_cells, n_jobs)

    def only(self, names: Sequence[str]) -> Self:
        return replace(self, kinds={name: self.kinds[name] for name in names})

    def in_zones(self, zones: Mapping[str, tuple[Zone, ...]]) -> Self:
        return replace(self.only(list(zones)), zones=zones)

    def clipping(self, limits: Limits | None) -> Self:
        """The same pass, in which amounts beyond the limits are read as the limits."""
        return replace(self, reading=Reading.of(Outcome(continuous=True), limits))

    def whole(self, columns: dict[str, ColumnTally], target: Target) -> Tally:
        classes, continuous = target.outcome
        tally = Tally(columns, classes, target.n_weighted, float(target.total_weight), continuous)
        if self.zones is not None:
            return tally
        amounts = Amounts.of(target.amounts, target.weights) if continuous else None
        return tally._replace(weights=target.weight_sums(), amounts=amounts)

    def side_by_side(self, parts: Sequence[Tally]) -> Tally:
        if len({part.outcome for part in parts}) > 1:
            raise changed_rows()
        columns = {name: column for part in parts for name, column in part.columns.items()}
        return parts[0]._replace(columns=columns)

    def of_columns(self, table: Table, target: Target) -> dict[str, ColumnTally]:
        values, columns, inputs = table.by_name, {}, []
        for name, kind in self.kinds.items():
            if kind == "category":
                special, is_suspect = self.special[name], name in self.suspects
                columns[name] = tally_levels(
                    name, values[name], special, target, is_suspect=is_suspect
                )
            else:
                inputs.append(self._kernel_input(name, values[name]))
        max_cells = self.max_cells if self.zones is None else UNLIMITED_CELLS
        summaries = target.summarize(inputs, max_cells, effort(self.n_jobs, table.size))
        for (name, column, sentinels), summary in zip(inputs, summaries, strict=True):
            n_unique = None
            if self.zones is None and name in self.suspects and self.kinds[name] == "number":
                n_unique = count_if_unique(column, sentinels, target.weights)
            columns[name] = ColumnTally(
                self._by_zone(name, summary),
                float32=column.itemsize == 4,
                has_values=len(summary.lows) > 0 or not np.isnan(column).all(),
                clock=getattr(values[name], "clock", None),
                n_unique=n_unique,
            )
        for name, tallied in columns.items():
            if name in self.complete and tallied.summaries[0].aside[2].any():
                refuse_missing(name, values[name])
        return columns

    def merge(self, parts: Sequence[Tally]) -> Tally:
        """It depends on neither the order of the parts nor their grouping."""
        joint, columns = self._joint_outcome([part.outcome for part in parts]), {}
        for name in self.kinds:
            recoded = [part.columns[name].recoded(part.outcome, joint) for part in parts]
            sizes = [self.max_cells]
            if self.zones is not None:
                sizes = [zone.max_cells for zone in self.zones[name]]
            columns[name] = merged(name, recoded, sizes, is_suspect=name in self.suspects)
        n_weighted = sum(part.n_weighted for part in parts)
        total_weight = sum(part.total_weight for part in parts)
        whole = Tally(columns, joint.classes, n_weighted, total_weight, joint.continuous)
        if any(part.weights for part in parts):
            sums = (part.weights_among(joint) for part in parts)
            whole = whole._replace(weights=reduce(WeightSums.joined, sums))
        if self.zones is None and joint.continuous:
            amounts: Any = [part.as_amounts() for part in parts]
            # A stream from before 0.2.0 has none.
            if all(amounts):
                whole = whole._replace(amounts=reduce(Amounts.joined, amounts))
        return whole

    def _kernel_input(
        self, name: str, values: Column | Times
    ) -> tuple[str, Column, Sequence[float]]:
        special = self.special[name]
        if isinstance(values, Times):
            has_times = not np.isnan(values.keys).all()
            return name, values.keys, special_keys(special, values.clock if has_times else None)
        return name, values, in_type_of(values, special)

    def _by_zone(self, name: str, summary: AnySummary) -> tuple[AnySummary, ...]:
        if self.zones is None:
            return (summary,)
        zones = self.zones[name]
        firsts = summary.lows.searchsorted([zone.low for zone in zones], "left")
        ends = summary.lows.searchsorted([zone.high for zone in zones], "right")
        # The first pass has counted the rows that are set aside.
        summary = summary._replace(aside=np.zeros_like(summary.aside[:3]))
        return tuple(
            merge_summaries([summary.cells(first, end)], zone.max_cells)
            for zone, first, end in zip(zones, firsts, ends, strict=True)
        )

    def _joint_outcome(self, outcomes: Sequence[Outcome]) -> Outcome:
        """As in one fit: whole numbers are amounts if they are many or beside fractions, and a
        method that needs no target ignores one that it cannot read."""
        if Outcome() in outcomes:
            return Outcome()
        labels = [label for outcome in outcomes for label in outcome.classes or ()]
        is_continuous = any(outcome.continuous for outcome in outcomes)
        try:
            # A fraction among the labels refuses text, as it would in one column.
            classes = sort_classes([*labels, 0.5] if is_continuous else labels)
        except NotClassesError:
            if self.reading.required:
                raise
            return Outcome()
        if is_continuous or (self.reading.kind == "either" and are_many_numbers(classes)):
            return Outcome(continuous=True)
        if not self.reading.required:
            return Outcome(classes if len(classes) <= MAX_OPTIONAL_CLASSES else None)
        if len(classes) > MAX_CLASSES:
            raise ContinuousError(
                f"y has more than {MAX_CLASSES:,} distinct values ({reprlib.repr(classes)}), so it "
                f"looks continuous, but must hold class labels. {FOR_AMOUNTS}"
            )
        return Outcome(classes)
