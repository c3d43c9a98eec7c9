"""The summaries of a part of a table, and how those of several parts add up."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from heapq import nsmallest
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._bins.base import pool
from cutwise._bins.partition import in_type_of
from cutwise._data.amounts import Amounts, Limits, are_many_numbers
from cutwise._data.kinds import refuse_missing
from cutwise._data.labels import (
    MAX_CLASSES,
    ContinuousError,
    NotClassesError,
    sort_classes,
    who_takes_amounts,
)
from cutwise._data.levels import MAX_LEVELS, Levels, refuse_mixed
from cutwise._data.summaries import Moments, Summary
from cutwise._data.survival import are_times, check_joined
from cutwise._data.table import Table
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome, Reading, Target
from cutwise._data.times import CLOCK_NOUNS, Clock, Times
from cutwise._data.weights import RowWeights, WeightSums, whole_if_near
from cutwise._fitting.grouping import summary_of
from cutwise._fitting.partitions import special_keys
from cutwise._fitting.plan import Plan
from cutwise._fitting.settling import MAX_COUNTS, Basis
from cutwise._kernels import effort, kernels
from cutwise._messages import called
from cutwise._pickling import pickled_as
from cutwise._sources.base import ColumnMeasure, changed_rows
from cutwise._types import Column, Floats, Kind, Label, WeightType

N_EXAMPLES = 1000
# An extract often has a few rows twice. Among the first rows, they may be a greater share.
_MIN_UNIQUE_SHARE, MIN_FIRST_SHARE = 0.99, 0.9
_MAX_EXACT, _MAX_KEY = 2.0**53, 2.0**64

AnySummary = Summary | Moments


@pickled_as("column tally")
class ColumnTally(NamedTuple):
    """One column's share of a `Tally`."""

    # One summary for each zone of the survey.
    summaries: tuple[AnySummary, ...]
    float32: bool
    # A part that holds only missing values often has another type, and must not decide.
    has_values: bool
    clock: Clock | None = None
    # For a category, the sorted levels that the cells stand for, and the order of its type.
    levels: tuple[Label, ...] | None = None
    order: tuple[Label, ...] | None = None
    # The number of rows of each level, whatever they weigh.
    level_rows: Floats | None = None
    # If it has too many levels to keep, some of them. All rows are then in one cell.
    examples: tuple[Label, ...] = ()
    # For numbers that may be one, the number of rows if they hardly ever repeat, or else 0.
    n_unique: int | None = None

    def effective(self, row_weights: RowWeights) -> AnySummary:
        """The summary, with each class's weights divided by the weight of one row."""
        (summary,) = self.summaries
        if row_weights is None:
            return summary
        if isinstance(summary, Moments):
            divisors = stat_divisors(row_weights, continuous=True)
            return summary._replace(stats=summary.stats / divisors, aside=summary.aside / divisors)
        divisors = np.broadcast_to(row_weights, summary.aside.shape[1:])
        weights = whole_if_near(summary.weights / divisors.take(summary.classes))
        return summary._replace(weights=weights, aside=whole_if_near(summary.aside / divisors))

    def recoded(self, found: Outcome, joint: Outcome) -> "ColumnTally":
        """The same rows, with their target as it reads over all parts."""
        if found == joint:
            return self
        return self._replace(
            summaries=tuple(_recoded(summary, found, joint) for summary in self.summaries)
        )


def stat_divisors(row_weights: tuple[float, ...], *, continuous: bool) -> Floats:
    """What turns a row of stats into effective rows. A mean stays as it is."""
    return np.array((row_weights[0], 1, row_weights[0]) if continuous else row_weights)


def tally_levels(
    name: str, column: Levels, special: Sequence[Any], target: Target, *, is_suspect: bool
) -> ColumnTally:
    found = {level for level in column.values if level is not None}.difference(special)
    if len(found) > MAX_LEVELS or len(found) * target.outcome.width > MAX_COUNTS:
        # Its type may know levels that no row has.
        used = np.flatnonzero(np.bincount(column.codes, target.weights)).tolist()
        found &= {column.values[code] for code in used}
        if is_suspect and len(found) > MAX_LEVELS:
            as_one = [
                None if level is None else level if level in special else ""
                for level in column.values
            ]
            tally = tally_levels(
                name, column._replace(values=as_one), special, target, is_suspect=False
            )
            return _with_examples(tally, found)
        _check_size(name, len(found), target.outcome.width)
    refuse_mixed([*list(found)[:1], *special], f"column {name!r}, with its special values,")
    levels = sorted(found)
    row_of = {level: row for row, level in enumerate([None, *special, *levels], 2)}
    rows = np.array([row_of.get(level, 0) for level in column.values], np.uint32)
    codes = rows.take(column.codes)
    stats = target.tally(codes, len(row_of) + 2)
    aside, stats = np.split(stats, [3 + len(special)])
    is_present: Any = stats.any(axis=1)
    present = tuple(level for level, kept in zip(levels, is_present.tolist(), strict=True) if kept)
    order = tuple(level for level in column.values if level is not None) if column.ordered else None
    summary = summary_of(stats[is_present], aside, target.outcome.continuous)
    tally = ColumnTally(
        (summary,), False, bool(present) or bool(aside[3:].any()), None, present, order
    )
    if target.weights is None:
        return tally._replace(level_rows=summary.cell_weights)
    n_rows = np.bincount(codes, target.weights > 0, len(row_of) + 2)[len(aside) :]
    return tally._replace(level_rows=n_rows[is_present])


def _with_examples(tally: ColumnTally, levels: Iterable[Label]) -> ColumnTally:
    """The least are the same however the rows were split."""
    return tally._replace(
        levels=(), order=None, level_rows=None, examples=tuple(nsmallest(N_EXAMPLES, levels))
    )


def merged(
    name: str, parts: Sequence[ColumnTally], max_cells: Sequence[int], *, is_suspect: bool
) -> ColumnTally:
    """``max_cells`` has an entry for each zone."""
    deciding = [part for part in parts if part.has_values] or parts
    first = deciding[0]
    clocks = {part.clock for part in deciding if part.clock}
    if len(clocks) > 1 and first.has_values:
        mixed = " and of ".join(sorted(CLOCK_NOUNS[clock] for clock in clocks))
        raise TypeError(f"column {name!r} has parts of {mixed}. Give them all one type.")
    first = first._replace(float32=all(part.float32 for part in deciding))
    if first.levels is None:
        zones = zip(max_cells, *(part.summaries for part in parts), strict=True)
        summaries = tuple(merge_summaries(of_parts, n) for n, *of_parts in zones)
        return first._replace(summaries=summaries, n_unique=_n_unique(parts, summaries))
    refuse_mixed([part.levels[0] for part in parts if part.levels], f"column {name!r}")
    levels = sorted({level for part in parts for level in part.levels or ()})
    if any(part.examples for part in parts) or (is_suspect and len(levels) > MAX_LEVELS):
        summary = merge_summaries([_in_one_cell(part.summaries[0]) for part in parts], 2)
        examples = {*levels, *(level for part in parts for level in part.examples)}
        return _with_examples(first._replace(summaries=(summary,)), examples)
    _check_size(name, len(levels), first.summaries[0].aside.shape[1])
    place, renumbered = {level: float(at) for at, level in enumerate(levels)}, []
    n_rows = np.zeros(len(levels))
    for part in parts:
        places = np.array([place[level] for level in part.levels or ()])
        renumbered.append(part.summaries[0]._replace(lows=places, highs=places))
        if part.level_rows is not None:
            n_rows[places.astype(np.intp)] += part.level_rows
    return first._replace(
        summaries=(merge_summaries(renumbered, MAX_LEVELS),),
        levels=tuple(levels),
        order=_order(name, deciding),
        # A stream from before 0.2.0 did not count them.
        level_rows=n_rows if all(part.level_rows is not None for part in deciding) else None,
    )


def _in_one_cell(summary: AnySummary) -> AnySummary:
    continuous, n_cells = isinstance(summary, Moments), len(summary.lows)
    stats = pool(summary.stats, np.zeros(n_cells, np.intp), min(n_cells, 1), continuous)
    return summary_of(stats, summary.aside, continuous)


def _n_unique(parts: Sequence[ColumnTally], merged: Sequence[AnySummary]) -> int | None:
    """Once values share cells, only a range that is too narrow shows repeats between parts."""
    counts = [part.n_unique for part in parts if len(part.summaries[0].lows)]
    if len(merged) > 1 or not counts or None in counts:
        return None
    (summary,), n_rows = merged, sum(filter(None, counts))
    room = summary.highs[-1] - summary.lows[0] + 1 if summary.coarseness else len(summary.lows)
    return (
        n_rows
        if all(counts) and (_MIN_UNIQUE_SHARE * n_rows <= room or summary.highs[-1] >= _MAX_EXACT)
        else 0
    )


def count_if_unique(column: Column, special: Sequence[float], weights: Floats | None) -> int:
    """The number of values if they are whole and hardly ever repeat, or else 0."""
    # Most columns fail within their first rows.
    for rows, share in (slice(N_EXAMPLES // 10), MIN_FIRST_SHARE), (slice(None), _MIN_UNIQUE_SHARE):
        values = column[rows] if weights is None else column[rows][weights[rows] > 0]
        values = values[np.isfinite(values) & ~np.isin(values, special)]
        if (values % 1).any() or not seldom_repeat(values, share):
            return 0
    return len(values)


def seldom_repeat(values: Column, share: float) -> bool:
    """Whether this share of them is distinct. Keys too long for a float may only seem equal."""
    if (np.abs(values) > _MAX_KEY).any():
        return False
    exact = values[np.abs(values) < _MAX_EXACT]
    return len(exact) - len(np.unique(exact)) <= (1 - share) * len(values)


def merge_summaries(summaries: Sequence[Any], max_cells: int) -> AnySummary:
    if isinstance(summaries[0], Moments):
        return Moments.from_kernel(
            kernels.merge_amount_summaries(summaries, max_cells, effort(1, 0))
        )
    fields = kernels.merge_summaries(summaries, max_cells, effort(1, 0))
    return Summary.from_kernel(fields, summaries[0].aside.shape[1])


def _recoded(summary: AnySummary, found: Outcome, joint: Outcome) -> AnySummary:
    if isinstance(summary, Moments):
        return summary_of(summary.stats[:, :1], summary.aside[:, :1], False)._replace(
            lows=summary.lows, highs=summary.highs, dropped_bits=summary.dropped_bits
        )
    if joint.continuous:
        return summary.as_moments(np.array(found.classes, dtype=float))
    if joint.classes is None:
        return summary.without_classes()
    position = {label: code for code, label in enumerate(joint.classes)}
    return summary.with_classes([position[label] for label in found.classes or ()], len(position))


def _order(name: str, parts: Sequence[ColumnTally]) -> tuple[Label, ...] | None:
    """A part may lack some levels of the order, as long as another has them all."""
    orders = {part.order for part in parts if part.has_values} or {None}
    if orders == {None}:
        return None
    longest = max(orders, key=lambda order: len(order or ()))
    for order in orders:
        rest = iter(longest or ())
        if order is None or not all(level in rest for level in order):
            raise ValueError(
                f"the parts disagree on the order of the levels of column {name!r}. Give it the "
                "same categories in every part."
            )
    return longest


def _check_size(name: str, n_levels: int, width: int) -> None:
    limit = min(MAX_LEVELS, MAX_COUNTS // width)
    if n_levels > limit:
        raise ValueError(
            f"column {name!r} has more than the limit of {limit:,} levels. If it holds "
            f"identifiers or free text, name it in {called.exclude}."
        )


UNLIMITED_CELLS = 2**32


class Zone(NamedTuple):
    """A range of values that gets a summary of its own."""

    low: float
    high: float
    max_cells: int


def _within(
    zones: Sequence[Zone], name: str, column: Column, special: Sequence[float], target: Target
) -> AnySummary:
    """The exact summary of the rows in some zones, which are mostly few of all."""
    lows, highs = np.array([zone.low for zone in zones]), np.array([zone.high for zone in zones])
    with np.errstate(over="ignore", under="ignore"):
        edges = np.union1d(lows, np.nextafter(highs, np.inf))
    codes = np.empty((len(column), 1), np.min_scalar_type(len(edges)))
    kernels.encode([column], [(edges, 0, ())], codes, effort(1, 0))
    rows = np.flatnonzero(np.append(False, np.isin(edges, lows)).take(codes[:, 0]))
    inside = target.of_rows(rows, len(rows))
    return inside.summarize([(name, column[rows], special)], UNLIMITED_CELLS, effort(1, 0))[0]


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
        return Basis.of(plan, self.outcome, self.weights, self.amounts, more_may_follow)

    def n_effective(self, weight_type: WeightType) -> float:
        """The number of rows that the weights stand for."""
        if self.weights is None:
            return self.total_weight
        return float(np.sum(self.weights.totals / (self.weights.row_weights(weight_type) or 1)))

    def _class_totals(self) -> Floats:
        """Every column has every row."""
        (summary,) = next(iter(self.columns.values())).summaries
        if isinstance(summary, Moments) or self.classes is None:
            return np.array([self.total_weight])
        in_cells = np.bincount(summary.classes, summary.weights, len(self.classes))
        return in_cells + summary.aside.sum(axis=0)

    def weights_among(self, joint: Outcome) -> WeightSums:
        sums = self.weights or WeightSums.of_counts(self._class_totals())
        if joint.classes is None or self.classes is None or joint.has_times:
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
        if self.zones is None:
            summaries = target.summarize(inputs, self.max_cells, effort(self.n_jobs, table.size))
        else:
            summaries = [_within(self.zones[given[0]], *given, target) for given in inputs]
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
        if are_times(classes):
            if not self.reading.required and len(classes) > MAX_CLASSES:
                return Outcome()
            check_joined(classes)
            return Outcome(classes)
        if is_continuous or (self.reading.kind == "either" and are_many_numbers(classes)):
            return Outcome(continuous=True)
        if not self.reading.required:
            return Outcome(classes if len(classes) <= MAX_OPTIONAL_CLASSES else None)
        if len(classes) > MAX_CLASSES:
            raise ContinuousError(
                f"{called.y} has more than {MAX_CLASSES:,} distinct values "
                f"({reprlib.repr(classes)}), so it looks continuous, but must hold class labels. "
                f"{who_takes_amounts()}"
            )
        return Outcome(classes)
