"""One column's summary, whatever its kind, and how those of several parts add up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cutwise._data.levels import MAX_LEVELS, Levels, refuse_mixed
from cutwise._data.moments import Moments
from cutwise._data.summary import Summary
from cutwise._data.target import Outcome, Target
from cutwise._data.times import CLOCK_NOUNS, Clock
from cutwise._fitting.grouping import summary_of
from cutwise._fitting.jobs import MAX_COUNTS
from cutwise._kernels import effort, kernels
from cutwise._types import Label

AnySummary = Summary | Moments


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

    def recoded(self, own: Outcome, joint: Outcome) -> "ColumnTally":
        """The same rows, with their target as it reads over all parts."""
        if own == joint:
            return self
        return self._replace(summaries=tuple(_recoded(s, own, joint) for s in self.summaries))


def tally_levels(name: str, column: Levels, special: Sequence[Any], target: Target) -> ColumnTally:
    found = {level for level in column.values if level is not None}.difference(special)
    if len(found) > MAX_LEVELS or len(found) * target.outcome.width > MAX_COUNTS:
        # Its type may know levels that no row has.
        used = np.flatnonzero(np.bincount(column.codes, target.weights)).tolist()
        found &= {column.values[code] for code in used}
        _check_size(name, len(found), target.outcome.width)
    refuse_mixed([*list(found)[:1], *special], f"column {name!r}, with its special values,")
    levels = sorted(found)
    row_of = {level: row for row, level in enumerate([None, *special, *levels], 2)}
    rows = np.array([row_of.get(level, 0) for level in column.values], np.uint32)
    stats = target.tally(rows.take(column.codes), len(row_of) + 2)
    aside, stats = np.split(stats, [3 + len(special)])
    is_present: Any = stats.any(axis=1)
    present = tuple(level for level, kept in zip(levels, is_present.tolist(), strict=True) if kept)
    order = tuple(own for own in column.values if own is not None) if column.ordered else None
    summary = summary_of(stats[is_present], aside, target.outcome.continuous)
    return ColumnTally(
        (summary,), False, bool(present) or bool(aside[3:].any()), None, present, order
    )


def merged(name: str, parts: Sequence[ColumnTally], max_cells: Sequence[int]) -> ColumnTally:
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
        return first._replace(summaries=tuple(merge_summaries(own, n) for n, *own in zones))
    refuse_mixed([part.levels[0] for part in parts if part.levels], f"column {name!r}")
    levels = sorted({level for part in parts for level in part.levels or ()})
    _check_size(name, len(levels), first.summaries[0].aside.shape[1])
    place, summaries = {level: float(at) for at, level in enumerate(levels)}, []
    for part in parts:
        places = np.array([place[level] for level in part.levels or ()])
        summaries.append(part.summaries[0]._replace(lows=places, highs=places))
    summary = merge_summaries(summaries, MAX_LEVELS)
    return first._replace(summaries=(summary,), levels=tuple(levels), order=_order(name, deciding))


def merge_summaries(summaries: Sequence[Any], max_cells: int) -> AnySummary:
    if isinstance(summaries[0], Moments):
        return Moments.from_kernel(
            kernels.merge_amount_summaries(summaries, max_cells, effort(1, 0))
        )
    fields = kernels.merge_summaries(summaries, max_cells, effort(1, 0))
    return Summary.from_kernel(fields, summaries[0].aside.shape[1])


def _recoded(summary: AnySummary, own: Outcome, joint: Outcome) -> AnySummary:
    if isinstance(summary, Moments):
        return summary_of(summary.stats[:, :1], summary.aside[:, :1], False)._replace(
            lows=summary.lows, highs=summary.highs, dropped_bits=summary.dropped_bits
        )
    if joint.continuous:
        return summary.as_moments(np.array(own.classes, dtype=float))
    if joint.classes is None:
        return summary.without_classes()
    position = {label: code for code, label in enumerate(joint.classes)}
    return summary.with_classes([position[label] for label in own.classes or ()], len(position))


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
