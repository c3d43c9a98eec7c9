"""The summaries of a part of a table, and how those of several parts add up."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise import _parameters as check
from cutwise._data.columns import refuse_missing
from cutwise._data.labels import MAX_CLASSES, NotClassesError, sort_classes
from cutwise._data.schema import Schema
from cutwise._data.summary import Summary
from cutwise._data.table import Input, Table
from cutwise._data.target import MAX_OPTIONAL_CLASSES, read_target
from cutwise._fitting.plan import Plan
from cutwise._kernels import effort, kernels
from cutwise._partition.codes import codes_of
from cutwise._partition.numbers import in_type_of
from cutwise._partition.partition import Partition
from cutwise._types import Column, Label

DEFAULT_MAX_CELLS = 65_536
UNLIMITED_CELLS = 2**32


class Zone(NamedTuple):
    """A range of values that gets a summary of its own."""

    low: float
    high: float
    max_cells: int


class ColumnTask(NamedTuple):
    special: tuple[float, ...]
    refuses_missing: bool
    needs_labels: bool


class ColumnTally(NamedTuple):
    # One summary for each zone of the survey.
    summaries: tuple[Summary, ...]
    float32: bool
    # A part that holds only missing values often has another type, and must not decide.
    has_values: bool


class Tally(NamedTuple):
    """All that a fit needs to know of some rows."""

    columns: dict[str, ColumnTally]
    classes: tuple[Label, ...] | None
    # The number of rows whose weight is not zero, and their total weight.
    n_weighted: int
    total_weight: float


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
    partitions: dict[str, Partition] | None = None

    @classmethod
    def of(cls, plan: Plan, max_cells: Any) -> Self:
        plan.check_target()
        tasks = {
            name: ColumnTask(own.special, own.setup.encoding.missing == "error", own.needs_labels)
            for names, own in plan.groups
            for name in names
        }
        return cls(tasks, check.integer("max_cells", max_cells, 2, 10**8), plan.n_jobs)

    @property
    def names(self) -> list[str]:
        return list(self.partitions or self.zones or self.tasks)

    @property
    def needs_labels(self) -> bool:
        return any(task.needs_labels for task in self.tasks.values())

    def tally_part(self, schema: Schema, given: Input, y: Any, sample_weight: Any) -> Tally | None:
        return self.tally(schema.read(given, self.names), *schema.roles(given, y, sample_weight))

    def tally(self, table: Table, y: Any, sample_weight: Any) -> Tally | None:
        rows = read_target(y, sample_weight, table.n_rows, needs_labels=self.needs_labels)
        if rows.n_weighted == 0:
            return None
        by_name = dict(zip(table.names, table.columns, strict=True))
        n_classes, work = rows.for_kernel()[1], effort(self.n_jobs, table.size)
        found = kernels.summarize(
            [self._kernel_input(name, by_name[name]) for name in self.names],
            rows.for_kernel(),
            self.max_cells if self.zones is None else UNLIMITED_CELLS,
            work,
        )
        columns = {}
        for name, fields in zip(self.names, found, strict=True):
            summary, column = Summary.from_kernel(fields, n_classes), by_name[name]
            if self.tasks[name].refuses_missing and summary.aside[2].any():
                refuse_missing(name, column)
            has_values = len(summary.lows) > 0 or not np.isnan(column).all()
            columns[name] = ColumnTally(
                self._by_zone(name, summary), column.itemsize == 4, has_values
            )
        return Tally(columns, rows.classes, rows.n_weighted, float(rows.total_weight))

    def merge(self, *parts: Tally | None) -> Tally | None:
        """The tally of all these rows. It depends on neither their order nor their grouping."""
        tallies = [part for part in parts if part is not None]
        if len(tallies) < 2:
            return tallies[0] if tallies else None
        classes = self._joint_classes(tallies)
        columns = {}
        for name in self.names:
            own = [tally.columns[name] for tally in tallies]
            aligned = [
                _align_classes(column.summaries, tally.classes, classes)
                for column, tally in zip(own, tallies, strict=True)
            ]
            zones = zip(self._zones_of(name), *aligned, strict=True)
            deciding = [column for column in own if column.has_values] or own
            columns[name] = ColumnTally(
                tuple(_merge(summaries, zone.max_cells) for zone, *summaries in zones),
                all(column.float32 for column in deciding),
                deciding[0].has_values,
            )
        n_weighted = sum(tally.n_weighted for tally in tallies)
        return Tally(columns, classes, n_weighted, sum(tally.total_weight for tally in tallies))

    def _kernel_input(self, name: str, column: Column) -> tuple[str, Column, Sequence[float]]:
        if self.partitions is not None:
            return name, codes_of(self.partitions[name], column).astype(np.float64), []
        return name, column, in_type_of(column, self.tasks[name].special)

    def _zones_of(self, name: str) -> Sequence[Zone]:
        return [Zone(-np.inf, np.inf, self.max_cells)] if self.zones is None else self.zones[name]

    def _by_zone(self, name: str, summary: Summary) -> tuple[Summary, ...]:
        if self.zones is None:
            return (summary,)
        zones = self.zones[name]
        firsts = summary.lows.searchsorted([zone.low for zone in zones], "left")
        ends = summary.lows.searchsorted([zone.high for zone in zones], "right")
        # The first pass has counted the rows that are set aside.
        summary = summary._replace(aside=np.zeros_like(summary.aside[:3]))
        return tuple(
            _merge([summary.cells(first, end)], zone.max_cells)
            for zone, first, end in zip(zones, firsts, ends, strict=True)
        )

    def _joint_classes(self, tallies: Sequence[Tally]) -> tuple[Label, ...] | None:
        """As in one fit, a method that needs no labels ignores a target that is not classes."""
        if any(tally.classes is None for tally in tallies):
            return None
        try:
            classes = sort_classes([label for tally in tallies for label in tally.classes or ()])
        except NotClassesError:
            if self.needs_labels:
                raise
            return None
        if not self.needs_labels:
            return classes if len(classes) <= MAX_OPTIONAL_CLASSES else None
        if len(classes) > MAX_CLASSES:
            raise NotClassesError(
                f"y has more than {MAX_CLASSES:,} distinct values ({reprlib.repr(classes)}), so it "
                "looks continuous, but must hold class labels. Bin it first, or use an "
                "unsupervised method."
            )
        return classes


def _align_classes(
    summaries: Sequence[Summary], own: tuple[Label, ...] | None, joint: tuple[Label, ...] | None
) -> Sequence[Summary]:
    """Summaries of the classes ``own``, coded by their place among ``joint``."""
    if own is None or own == joint:
        return summaries
    if joint is None:
        return [summary.without_classes() for summary in summaries]
    position = {label: code for code, label in enumerate(joint)}
    codes = [position[label] for label in own]
    return [summary.with_classes(codes, len(joint)) for summary in summaries]


def _merge(summaries: Sequence[Summary], max_cells: int) -> Summary:
    fields = kernels.merge_summaries(summaries, max_cells, effort(1, 0))
    return Summary.from_kernel(fields, summaries[0].aside.shape[1])
