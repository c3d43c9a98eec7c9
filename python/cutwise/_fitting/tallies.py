"""The summaries of a part of a table, and how those of several parts add up."""

import reprlib
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise import _parameters as check
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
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
from cutwise._data.schema import Schema
from cutwise._data.summaries import Moments
from cutwise._data.table import Input, Table
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome, Reading, Target, read_target
from cutwise._data.times import Times
from cutwise._data.weights import WeightSums
from cutwise._fitting.basis import Basis
from cutwise._fitting.column_tallies import (
    AnySummary,
    ColumnTally,
    count_if_unique,
    merge_summaries,
    merged,
    tally_levels,
)
from cutwise._fitting.plan import Plan, Recipe
from cutwise._fitting.times import special_keys
from cutwise._kernels import effort
from cutwise._pickling import pickled_as
from cutwise._types import Column, Floats, Kind, Label

DEFAULT_MAX_CELLS = 65_536
UNLIMITED_CELLS = 2**32


class Zone(NamedTuple):
    """A range of values that gets a summary of its own."""

    low: float
    high: float
    max_cells: int


class ColumnTask(NamedTuple):
    special: tuple[Any, ...]
    refuses_missing: bool
    needs_target: bool
    kind: Kind = "number"

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        refuses_missing = recipe.setup.encoding.missing == "error"
        return cls(recipe.special, refuses_missing, recipe.needs_target, recipe.kind)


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
        known = self.outcome, self.weights, self.amounts
        return Basis.of(plan, *known, more_may_follow=more_may_follow)

    def _class_totals(self) -> Floats:
        """Every column has every row."""
        (summary,) = next(iter(self.columns.values())).summaries
        if isinstance(summary, Moments) or self.classes is None:
            return np.array([self.total_weight])
        in_cells = np.bincount(summary.classes, summary.weights, len(self.classes))
        return in_cells + summary.aside.sum(axis=0)

    def _weights_among(self, joint: Outcome) -> WeightSums:
        sums = self.weights or WeightSums.of_counts(self._class_totals())
        if joint.classes is None or self.classes is None:
            return sums.as_one_class()
        return sums.pooled([*map(joint.classes.index, self.classes)], len(joint.classes))

    def _as_amounts(self) -> Amounts | None:
        if self.classes is None:
            return self.amounts
        return Amounts.of(np.array(self.classes, dtype=float), self._class_totals())


class Survey(NamedTuple):
    """What one pass collects. It is small and holds no estimator, so it travels to workers.

    None stands for the tally of no rows.
    """

    tasks: dict[str, ColumnTask]
    max_cells: int
    n_jobs: int | None
    # In a further pass, the columns to read and their zones.
    zones: dict[str, tuple[Zone, ...]] | None = None
    # In a pass that counts the bins, the columns to read. Their codes stand in for their values.
    partitions: dict[str, Bins] | None = None
    reading: Reading = Reading()
    # The columns that may turn out to be identifiers or the target.
    suspects: frozenset[str] = frozenset()

    @classmethod
    def of(cls, plan: Plan, max_cells: Any) -> Self:
        tasks = {name: ColumnTask.of(recipe) for names, recipe in plan.groups for name in names}
        max_cells = check.integer("max_cells", max_cells, 2, 10**8)
        return cls(tasks, max_cells, plan.n_jobs, reading=plan.reading(), suspects=plan.suspects)

    @property
    def kinds(self) -> dict[str, Kind]:
        """The columns to read in this pass, and how."""
        return {name: self.tasks[name].kind for name in self.partitions or self.zones or self.tasks}

    def tally_part(self, schema: Schema, given: Input, y: Any, sample_weight: Any) -> Tally | None:
        return self.tally(schema.read(given, self.kinds), *schema.roles(given, y, sample_weight))

    def tally(self, table: Table, y: Any, sample_weight: Any) -> Tally | None:
        target = read_target(y, sample_weight, table.n_rows, self.reading)
        return self.whole(self.tally_columns(table, target), target) if target.n_weighted else None

    def clipping(self, limits: Limits | None) -> Self:
        """The same pass, in which amounts beyond the limits are read as the limits."""
        return self._replace(reading=Reading("continuous", True, True, limits))

    @property
    def _is_first(self) -> bool:
        return self.zones is None and self.partitions is None

    def whole(self, columns: dict[str, ColumnTally], target: Target) -> Tally:
        """The tally of rows whose columns have these tallies."""
        classes, continuous = target.outcome
        tally = Tally(columns, classes, target.n_weighted, float(target.total_weight), continuous)
        if not self._is_first:
            return tally
        amounts = Amounts.of(target.amounts, target.weights) if continuous else None
        return tally._replace(weights=target.weight_sums(), amounts=amounts)

    def tally_columns(self, table: Table, target: Target) -> dict[str, ColumnTally]:
        values, kinds = dict(zip(*table, strict=True)), self.kinds
        columns = {
            name: tally_levels(
                name,
                values[name],
                self.tasks[name].special,
                target,
                is_suspect=name in self.suspects,
            )
            for name, kind in kinds.items()
            if kind == "category"
        }
        inputs = [self._kernel_input(name, values[name]) for name in kinds if name not in columns]
        max_cells = self.max_cells if self.zones is None else UNLIMITED_CELLS
        summaries = target.summarize(inputs, max_cells, effort(self.n_jobs, table.size))
        for (name, column, special), summary in zip(inputs, summaries, strict=True):
            has_values = len(summary.lows) > 0 or not np.isnan(column).all()
            own = column.itemsize == 4, has_values, getattr(values[name], "clock", None)
            columns[name] = ColumnTally(self._by_zone(name, summary), *own)
            if self._is_first and name in self.suspects and kinds[name] == "number":
                n_unique = count_if_unique(column, special, target.weights)
                columns[name] = columns[name]._replace(n_unique=n_unique)
        for name, tallied in columns.items():
            if self.tasks[name].refuses_missing and tallied.summaries[0].aside[2].any():
                refuse_missing(name, values[name])
        return columns

    def merge(self, *parts: Tally | None) -> Tally | None:
        """The tally of all these rows. It depends on neither their order nor their grouping."""
        tallies = [part for part in parts if part is not None]
        if len(tallies) < 2:
            return tallies[0] if tallies else None
        joint, columns = self._joint_outcome([tally.outcome for tally in tallies]), {}
        for name in self.kinds:
            own = [tally.columns[name].recoded(tally.outcome, joint) for tally in tallies]
            sizes = (
                [self.max_cells] if self.zones is None else [z.max_cells for z in self.zones[name]]
            )
            columns[name] = merged(name, own, sizes, is_suspect=name in self.suspects)
        n_weighted = sum(tally.n_weighted for tally in tallies)
        total_weight = sum(tally.total_weight for tally in tallies)
        whole = Tally(columns, joint.classes, n_weighted, total_weight, joint.continuous)
        if any(tally.weights for tally in tallies):
            sums = (tally._weights_among(joint) for tally in tallies)
            whole = whole._replace(weights=reduce(WeightSums.joined, sums))
        if self._is_first and joint.continuous:
            amounts: Any = [tally._as_amounts() for tally in tallies]
            # A stream from before 0.2.0 has none.
            if all(amounts):
                whole = whole._replace(amounts=reduce(Amounts.joined, amounts))
        return whole

    def _kernel_input(
        self, name: str, values: Column | Times
    ) -> tuple[str, Column, Sequence[float]]:
        special = self.tasks[name].special
        if self.partitions is not None:
            return name, codes_of(self.partitions[name], values, name).astype(np.float64), []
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
            classes = sort_classes([*labels, *[0.5] * is_continuous])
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
