"""The one way to count rows in given bins, and a binning that takes them as its training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, kinds_of, pool
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._data.amounts import are_amounts
from cutwise._data.labels import sort_classes
from cutwise._data.survival import check_joined
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Reading, Target
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._messages import called, in_python
from cutwise._sources.base import Source, Total
from cutwise._sources.choice import later_source
from cutwise._types import Codes, Floats, WeightType


class Data(NamedTuple):
    """As the user gave them. ``y`` and ``sample_weight`` may name columns of ``X``."""

    X: Any
    y: Any = None
    sample_weight: Any = None


@dataclass(frozen=True)
class Counted:
    """Some rows in the bins of some columns. The counts of parts add up."""

    outcome: Outcome
    n_rows: int
    # A row of stats for each code of each column. Merged values are still apart, so that a rise
    # in missing values shows even where they have joined a bin.
    stats: dict[str, Floats]
    # None without weights.
    weight_sums: WeightSums | None
    # If they were asked for, the least and the greatest key of each column that has any.
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, partitions: Mapping[str, Bins], codes: Sequence[Codes], target: Target) -> Self:
        columns = zip(partitions.items(), codes, strict=True)
        stats = {name: target.tally(rows, bins.n_codes) for (name, bins), rows in columns}
        return cls(target.outcome, target.n_weighted, stats, target.weight_sums())

    def merged(self, other: "Counted") -> "Counted":
        outcome = self.outcome
        if outcome != other.outcome:
            both = self.outcome.classes, other.outcome.classes
            outcome = Outcome() if None in both else Outcome(sort_classes(sum(both, ())))  # type: ignore[arg-type]
            if outcome.has_times:
                check_joined(outcome.classes or ())
        first, second = self.among(outcome), other.among(outcome)
        stats = {}
        for name, rows in first.stats.items():
            codes = np.tile(np.arange(len(rows)), 2)
            stats[name] = pool(
                np.vstack([rows, second.stats[name]]), codes, len(rows), outcome.continuous
            )
        sums = None
        if first.weight_sums is not None and second.weight_sums is not None:
            sums = first.weight_sums.joined(second.weight_sums)
        ranges = dict(first.ranges)
        for name, (low, high) in second.ranges.items():
            least, greatest = ranges.get(name, (low, high))
            ranges[name] = min(low, least), max(high, greatest)
        return Counted(outcome, first.n_rows + second.n_rows, stats, sums, ranges)

    def among(self, outcome: Outcome) -> "Counted":
        """The same rows, among more classes or without any."""
        if outcome == self.outcome:
            return self
        homes = [0] * self.outcome.width
        if outcome.classes is not None:
            position = {label: code for code, label in enumerate(outcome.classes)}
            homes = [position[label] for label in self.outcome.classes or ()]
        stats = {n: pool(rows.T, homes, outcome.width, False).T for n, rows in self.stats.items()}
        sums = self.weight_sums
        # The weights of survival times are of one class.
        if sums is not None and not self.outcome.has_times:
            sums = sums.pooled(homes, outcome.width)
        return replace(self, outcome=outcome, stats=stats, weight_sums=sums)

    def row_weights(self, weight_type: WeightType) -> RowWeights:
        return None if self.weight_sums is None else self.weight_sums.row_weights(weight_type)


def apart_codes(partitions: Mapping[str, Bins], table: Table) -> list[Codes]:
    """Each column's codes, with merged values apart."""
    columns = table.by_name
    return [codes_of(bins.unmerged(), columns[name], name) for name, bins in partitions.items()]


def count(
    partitions: Mapping[str, Bins], source: Source, reading: Reading, *, with_ranges: bool = False
) -> Counted:
    function = partial(_counted, dict(partitions), with_ranges)
    return source.run(Total(kinds_of(partitions), reading, function))


def _counted(
    partitions: Mapping[str, Bins], with_ranges: bool, table: Table, target: Target
) -> Counted:
    codes = apart_codes(partitions, table)
    counted = Counted.of(partitions, codes, target)
    if not with_ranges:
        return counted
    for (name, bins), values, rows in zip(partitions.items(), table.columns, codes, strict=True):
        if isinstance(bins, Partition):
            keys = bins.checked_column(name, values)
            is_ordinary = (rows < bins.n_bins) & np.isfinite(keys)
            if target.weights is not None:
                is_ordinary &= target.weights > 0
            if len(keys := keys[is_ordinary]):
                counted.ranges[name] = keys.min(), keys.max()
    return counted


# New rows for a fitted binning.


def new_rows(binning: Binning, data: Data, names: Sequence[str], *, has_target: bool) -> Source:
    """A table with these columns, which may have others too. One may come on its own."""
    alone = names[0] if len(names) == 1 else None
    X, y, sample_weight = data
    return later_source(binning.schema, X, y, sample_weight, has_target=has_target, alone=alone)


def training_rows(binning: Binning, data: Data, names: Sequence[str]) -> tuple[Source, Reading]:
    """Rows that are to stand for those of the fit, and how to read their target."""
    known = {binning.partitions[name].outcome for name in names} - {Outcome()}
    source = new_rows(binning, data, names, has_target=bool(known))
    if source.weights is None and was_weighted(binning):
        raise ValueError(
            "the bins were fitted with weights, so these rows need theirs. Pass sample_weight, or "
            "sample_weight=1 if the rows count alike."
        )
    return source, Reading.of(known.pop()) if known else Reading()


def read_training_rows(
    binning: Binning, data: Data, names: Sequence[str]
) -> tuple[Sequence[Any], Target]:
    """`training_rows`, all at once."""
    source, reading = training_rows(binning, data, names)
    table, target = source.rows({name: binning.kinds[name] for name in names}, reading)
    is_unused = not reading.required and are_amounts(target.classes)
    return table.columns, target.ignored() if is_unused else target


def fitted_outcome(binning: Binning, source: Source) -> Outcome:
    """That of the fit, with which the target of new rows is to be compared."""
    for name, bins in binning.partitions.items():
        if bins.outcome == Outcome():
            raise ValueError(
                f"column {name!r} was fitted without a target, so there is nothing to compare "
                f"{called.y} with.{in_python(' Call recount(X, y) on the training rows first.')}"
            )
    if source.y is None:
        raise ValueError("y must be a target per row, or the name of its column, got None")
    return bins.outcome


def was_weighted(binning: Binning) -> bool:
    """An old file tells only by a named column of weights, or by fractions in its counts."""
    known = (bins.counts for bins in binning.partitions.values() if bins.counts is not None)
    schema = binning.schema
    return (
        schema.weighted or schema.weight is not None or any((counts % 1).any() for counts in known)
    )
