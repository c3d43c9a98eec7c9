"""A scorecard's passes over rows: those of its fit, and the one that scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.card import Card, Scale
from cutwise._additive.model import Cells, Term, add_terms
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, kinds_of
from cutwise._bins.codes import codes_of
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._data.weights import RowWeights
from cutwise._fitting.counting import count
from cutwise._fitting.fit import fit_without_passes
from cutwise._fitting.plan import plan_of_cells
from cutwise._fitting.tallies import Tally
from cutwise._models.scoring import of_all_rows
from cutwise._reports.counting import ScoreCounts
from cutwise._sources.base import Source
from cutwise._types import Codes, Floats, WeightType

# What a joint fit in parts leaves for a refit of its terms.
REFIT_PASSES = 7


class CodedRows(NamedTuple):
    """Some rows: their codes in the bins and pairs, their codes in the cells, and their target."""

    codes: dict[str, Codes]
    cells: dict[str, Codes]
    target: Target


# Applies a picklable function to each part, and joins the results by their ``merged``.
Sweep = Callable[[Callable[[CodedRows], Any]], Any]


class TrainingRows(NamedTuple):
    """A scorecard's passes over its source."""

    source: Source
    first: Tally
    event: int
    weight_type: WeightType
    # The passes that follow the fit of the terms or the coefficients.
    n_last: int

    @property
    def row_weights(self) -> RowWeights:
        sums = self.first.weights
        return None if sums is None else sums.row_weights(self.weight_type)

    def are_counted_in(self, binning: Binning) -> bool:
        """Whether the bins have the card's own event and meaning of the weights."""
        found = {
            (bins.classes, bins.event, bins.row_weights) for bins in binning.partitions.values()
        }
        return found == {(self.first.classes, self.event, self.row_weights)}

    def in_bins(
        self,
        partitions: Mapping[str, Bins],
        cells: Mapping[str, Bins],
        pairs: Sequence[Term] = (),
        *,
        is_repeated: bool = False,
    ) -> Sweep:
        kinds, reading = kinds_of({**partitions, **cells}), Reading.of(self.first.outcome)
        code = partial(_coded, partitions, cells, pairs)
        if is_repeated:
            return self.source.repeatedly(kinds, reading, code)
        return partial(self.source.once, kinds, reading, code)

    def is_out_of_passes(self) -> bool:
        return self.source.passes_left <= self.n_last

    def cells(self, binning: Binning, names: Iterable[str]) -> Mapping[str, Bins]:
        """No target chose them, so tests on them are fair."""
        plan = plan_of_cells(binning, names, self.weight_type)
        if not plan.recipes:
            return {}
        fit = partial(fit_without_passes, plan, self.source, self.first)
        return self.source.remembered(("tenths", plan.fingerprint), fit)


def _coded(
    partitions: Mapping[str, Bins],
    cells: Mapping[str, Bins],
    pairs: Sequence[Term],
    table: Table,
    target: Target,
) -> CodedRows:
    columns = table.by_name

    def codes(by_name: Mapping[str, Bins]) -> dict[str, Codes]:
        return {name: codes_of(bins, columns[name], name) for name, bins in by_name.items()}

    of_pairs: dict[str, Any] = {pair.name: pair.cells(columns) for pair in pairs}
    return CodedRows(codes(partitions) | of_pairs, codes(cells), target)


def recounted(binning: Binning, rows: TrainingRows) -> Binning:
    """The same bins, with these rows as their evidence, whatever target they were fitted on."""
    outcome, partitions = rows.first.outcome, {}
    fields: dict[str, Any] = {"classes": outcome.classes, "event": rows.event, "continuous": False}
    fields |= {"moments": None, "terms": None, "row_weights": rows.row_weights}
    for name, counts in count(binning.partitions, rows.source, Reading.of(outcome)).stats.items():
        bins = binning.partitions[name]
        has_missing = bool(counts[bins.n_bins].any())
        partitions[name] = replace(bins, counts=counts, has_missing=has_missing, **fields)
    schema = replace(binning.schema, weighted=rows.first.weights is not None, has_times=False)
    return replace(binning, schema=schema, partitions=partitions, intercept=None)


class Scored(NamedTuple):
    scores: ScoreCounts
    # The weight of the events that the card expects in each cell of some columns.
    expected: dict[str, Floats]

    def merged(self, other: "Scored") -> "Scored":
        expected = {name: sums + other.expected[name] for name, sums in self.expected.items()}
        return Scored(self.scores.merged(other.scores), expected)


def scored(card: Card, cells: Mapping[str, Bins], rows: TrainingRows) -> Scored:
    sizes = {name: bins.n_codes for name, bins in cells.items()}
    pairs = [term for term in card.model.terms if not term.is_main]
    run = rows.in_bins(card.binning.partitions, cells, pairs)
    points = {term.name: term.by_cell for term in card.model.terms}
    return run(partial(_scored, points, card.scale, sizes))


def _scored(
    points: Mapping[str, Floats], scale: Scale, sizes: Mapping[str, int], part: CodedRows
) -> Scored:
    scores, target = add_terms(points.values(), (part.codes[name] for name in points)), part.target
    expected: dict[str, Any] = {}
    if sizes:
        events = scale.probability(scores) * (1 if target.weights is None else target.weights)
        expected = {name: np.bincount(part.cells[name], events, n) for name, n in sizes.items()}
    return Scored(ScoreCounts.of(scores, target), expected)


def cells_of_rows(card: Card, X: Any) -> list[Cells]:
    return of_all_rows(card.binning, X, card.cells)
