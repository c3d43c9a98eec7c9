"""A scorecard's passes over the rows, which are the same in memory and for a source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from cutwise._additive.card import Card, Scale
from cutwise._additive.model import add_terms
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, kinds_of
from cutwise._bins.codes import codes_of
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Target
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._discretizers.unsupervised import EqualFrequencyDiscretizer
from cutwise._fitting.basis import Basis
from cutwise._fitting.column_tallies import ColumnTally
from cutwise._fitting.plan import Group, Plan
from cutwise._fitting.rows import fit_table, tallies
from cutwise._fitting.source import Source
from cutwise._fitting.summaries import fit_tally
from cutwise._fitting.tallies import Tally
from cutwise._reports.counting import Counted, ScoreCounts
from cutwise._types import Codes, Floats, Kind, WeightType

_N_CELLS = 10


class Part(NamedTuple):
    """Some rows: their codes in the bins, their codes in the cells, and their target."""

    codes: dict[str, Codes]
    cells: dict[str, Codes]
    target: Target


# Applies a picklable function to each part, and joins the results by their ``merged``.
Pass = Callable[[Callable[[Part], Any]], Any]


class Rows(Protocol):
    @property
    def outcome(self) -> Outcome: ...

    @property
    def weight_sums(self) -> WeightSums | None: ...

    @property
    def n_weighted(self) -> int: ...

    def in_bins(self, partitions: Mapping[str, Bins], cells: Mapping[str, Bins]) -> Pass: ...

    def tallies(self, plan: Plan) -> Mapping[str, ColumnTally]:
        """At least those of the columns that the plan may leave out."""

    def fit(self, plan: Plan) -> dict[str, Bins]:
        """The bins of a method that needs no further pass."""

    def is_out_of_passes(self) -> bool: ...


class RowsInMemory(NamedTuple):
    table: Table
    target: Target
    weight_sums: WeightSums | None

    @property
    def outcome(self) -> Outcome:
        return self.target.outcome

    @property
    def n_weighted(self) -> int:
        return self.target.n_weighted

    def tallies(self, plan: Plan) -> dict[str, ColumnTally]:
        return tallies(plan, self.table, self.target)

    def in_bins(self, partitions: Mapping[str, Bins], cells: Mapping[str, Bins]) -> Pass:
        part = _coded(partitions, cells, self.table, self.target)
        return lambda function: function(part)

    def fit(self, plan: Plan) -> dict[str, Bins]:
        basis = Basis.of(plan, self.outcome, self.weight_sums, None)
        return fit_table(plan, basis, self.table, self.target, self.tallies(plan)).partitions

    def is_out_of_passes(self) -> bool:
        return False


class RowsOfSource(NamedTuple):
    source: Source
    first: Tally
    # The passes that follow a regression.
    n_last: int

    @property
    def outcome(self) -> Outcome:
        return self.first.outcome

    @property
    def weight_sums(self) -> WeightSums | None:
        return self.first.weights

    @property
    def n_weighted(self) -> int:
        return self.first.n_weighted

    def tallies(self, plan: Plan) -> dict[str, ColumnTally]:
        return self.first.columns

    def in_bins(self, partitions: Mapping[str, Bins], cells: Mapping[str, Bins]) -> Pass:
        return lambda function: self.source.sweep(_Measure(dict(partitions), dict(cells), function))

    def fit(self, plan: Plan) -> dict[str, Bins]:
        return fit_tally(plan, self.first.basis(plan), self.first).partitions

    def is_out_of_passes(self) -> bool:
        return self.source.passes_left <= self.n_last


class _Measure(NamedTuple):
    partitions: dict[str, Bins]
    cells: dict[str, Bins]
    function: Callable[[Part], Any]

    @property
    def kinds(self) -> dict[str, Kind]:
        return kinds_of(self.partitions | self.cells)

    def of_rows(self, table: Table, target: Target) -> Any:
        return self.function(_coded(self.partitions, self.cells, table, target))

    def merge(self, parts: Sequence[Any]) -> Any:
        return reduce(type(parts[0]).merged, parts)


def _coded(
    partitions: Mapping[str, Bins], cells: Mapping[str, Bins], table: Table, target: Target
) -> Part:
    columns = dict(zip(*table, strict=True))

    def codes(by_name: Mapping[str, Bins]) -> dict[str, Codes]:
        return {name: codes_of(bins, columns[name], name) for name, bins in by_name.items()}

    return Part(codes(partitions), codes(cells), target)


def cells_of(
    binning: Binning, names: Sequence[str], rows: Rows, weight_type: WeightType
) -> dict[str, Bins]:
    """Tenths of the values, or the levels. No target chose them, so tests on them are fair."""
    if not names:
        return {}
    special = {name: list(binning.partitions[name].special) for name in names}
    method = EqualFrequencyDiscretizer(
        _N_CELLS, special=special, target_type="classes", weight_type=weight_type
    )
    groups = []
    for members, recipe in method._groups({name: binning.kinds[name] for name in names}):
        spec = {"method": "levels"} if recipe.kind == "category" else recipe.spec
        groups.append(Group(members, recipe._replace(spec=spec)))
    return rows.fit(Plan(binning.schema, groups, binning.n_jobs, unnamed=frozenset()))


def recounted(binning: Binning, rows: Rows, event: int, row_weights: RowWeights) -> Binning:
    """The same bins, with these rows as their evidence, whatever target they were fitted on."""
    plain = {name: bins.unmerged() for name, bins in binning.partitions.items()}
    sizes = {name: bins.n_codes for name, bins in plain.items()}
    fields: dict[str, Any] = {"classes": rows.outcome.classes, "event": event, "continuous": False}
    fields |= {"moments": None, "terms": None, "row_weights": row_weights}
    partitions = {}
    for name, counts in rows.in_bins(plain, {})(partial(_counts, sizes)).stats.items():
        bins = binning.partitions[name]
        has_missing = bool(counts[bins.n_bins].any())
        partitions[name] = replace(bins, counts=counts, has_missing=has_missing, **fields)
    schema = replace(binning.schema, weighted=rows.weight_sums is not None)
    return replace(binning, schema=schema, partitions=partitions, intercept=None)


def _counts(sizes: Mapping[str, int], part: Part) -> Counted:
    codes, _, target = part
    stats = {name: target.tally(codes[name], size) for name, size in sizes.items()}
    return Counted(target.outcome, target.n_weighted, stats, None, None, {})


class Scored(NamedTuple):
    scores: ScoreCounts
    # The weight of the events that the card expects in each cell of some columns.
    expected: dict[str, Floats]

    def merged(self, other: "Scored") -> "Scored":
        expected = {name: sums + other.expected[name] for name, sums in self.expected.items()}
        return Scored(self.scores.merged(other.scores), expected)


def scored(card: Card, cells: Mapping[str, Bins], rows: Rows) -> Scored:
    points = [np.array(by_code) for by_code in card.points.values()]
    sizes = {name: bins.n_codes for name, bins in cells.items()}
    run = rows.in_bins(card.binning.partitions, cells)
    return run(partial(_scored, points, card.scale, sizes))


def _scored(points: list[Floats], scale: Scale, sizes: Mapping[str, int], part: Part) -> Scored:
    scores, target = add_terms(points, part.codes.values()), part.target
    expected: dict[str, Any] = {}
    if sizes:
        events = scale.probability(scores) * (1 if target.weights is None else target.weights)
        expected = {name: np.bincount(part.cells[name], events, n) for name, n in sizes.items()}
    return Scored(ScoreCounts.of(scores, target), expected)
