"""One column's summary, whatever its kind, and how those of several parts add up."""

from collections.abc import Iterable, Sequence
from heapq import nsmallest
from typing import Any, NamedTuple

import numpy as np

from cutwise._bins.base import pool
from cutwise._data.levels import MAX_LEVELS, Levels, refuse_mixed
from cutwise._data.summaries import Moments, Summary
from cutwise._data.target import Outcome, Target
from cutwise._data.times import CLOCK_NOUNS, Clock
from cutwise._data.weights import RowWeights, whole_if_near
from cutwise._fitting.grouping import summary_of
from cutwise._fitting.settling import MAX_COUNTS
from cutwise._kernels import effort, kernels
from cutwise._pickling import pickled_as
from cutwise._types import Column, Floats, Label

N_EXAMPLES = 1000
# An extract often has a few rows twice. Among the first rows, they may be a greater share.
_MIN_UNIQUE_SHARE, MIN_FIRST_SHARE = 0.99, 0.9
_MAX_EXACT, _MAX_KEY = 2.0**53, 2.0**64

AnySummary = Summary | Moments


@pickled_as("column tally")
class ColumnTally(NamedTuple):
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
            "identifiers or free text, exclude it."
        )
