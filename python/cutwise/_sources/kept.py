"""The rows of any source, read once and kept, for a caller that fits on them again and again."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from cutwise._data.kinds import Values
from cutwise._data.labels import sort_classes
from cutwise._data.levels import Levels
from cutwise._data.survival import check_joined
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Reading, Target
from cutwise._data.times import Times
from cutwise._sources.base import Source, Total
from cutwise._types import Kind

_T = TypeVar("_T")


class KeptRows(Source):
    """Some columns of another source, with a target whose outcome is known already."""

    is_whole = True
    gathers = "always"

    def __init__(
        self, source: Source, kinds: Mapping[str, Kind], outcome: Outcome, span: str | None
    ) -> None:
        """``span`` is the source's name for an `extra_column` of numbers, which is kept too."""
        if source.gathers == "never":
            raise TypeError("the rows must fit in memory here. Pass a sample, as from toPandas().")
        super().__init__(source.head)
        self.y, self.weights, self.schema = source.y, source.weights, source.schema
        self.missing_texts, self.time, self.span = source.missing_texts, source.time, span
        wanted: dict[str, Kind] = {**kinds} if span is None else {**kinds, span: "number"}
        parts = source.run(Total(wanted, Reading.of(outcome), _listed))
        tables, targets = zip(*parts, strict=True)
        by_column = zip(*(table.columns for table in tables), strict=True)
        self.by_name = dict(zip(wanted, map(_joined_values, by_column), strict=True))
        self.target = _joined_targets(targets)
        self.n_rows = self.target.n_weighted
        self._remembered: dict[Hashable, Any] = {}

    def extra_column(
        self, parameter: str, given: Any, kind: Kind | None = None
    ) -> tuple[str, Kind]:
        assert self.span is not None
        return self.span, "number"

    def rows(self, kinds: Mapping[str, Kind], reading: Reading) -> tuple[Table, Target]:
        table = Table(list(kinds), [self.by_name[name] for name in kinds])
        is_ignored = reading.known == Outcome()
        return table, self.target.ignored() if is_ignored else self.target.clipped(reading.limits)

    def remembered(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]


def _listed(table: Table, target: Target) -> list[tuple[Table, Target]]:
    return [(table, target)]


def _joined_values(parts: Sequence[Any]) -> Values:
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, Levels):
        # Each part has listed its own levels, in an order of its own.
        levels = dict.fromkeys(level for part in parts for level in part.values)
        places = {level: at for at, level in enumerate(levels)}
        codes = [np.array([*map(places.get, part.values)], np.int32)[part.codes] for part in parts]
        return Levels(list(places), np.concatenate(codes), first.ordered)
    if isinstance(first, Times):
        clock = next((part.clock for part in parts if part.clock), None)
        return Times(np.concatenate([part.keys for part in parts]), clock)
    return np.concatenate(parts)


def _joined_targets(parts: Sequence[Target]) -> Target:
    first = parts[0]
    if len(parts) == 1:
        return first
    if first.outcome.has_times:
        # Each part has times of its own.
        classes = sort_classes([label for part in parts for label in part.classes or ()])
        check_joined(classes)
        parts = [part.among(Outcome(classes)) for part in parts]
    values, weights = (
        None if pieces[0] is None else np.concatenate(pieces)
        for pieces in zip(*((part.values, part.weights) for part in parts), strict=True)
    )
    n_weighted = sum(part.n_weighted for part in parts)
    total_weight = sum(part.total_weight for part in parts)
    return Target(parts[0].outcome, values, weights, n_weighted, total_weight)
