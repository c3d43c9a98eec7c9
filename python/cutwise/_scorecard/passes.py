"""A scorecard's passes over the rows, which are the same in memory and for a source."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from cutwise._analysis.counting import Counted
from cutwise._analysis.scores import ScoreCounts
from cutwise._binning.binning import Binning
from cutwise._binning.card import Card, add_points
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Target
from cutwise._fitting.sweeps import Sweep
from cutwise._partition.bins import Bins, kinds_of
from cutwise._partition.codes import codes_of
from cutwise._types import Codes, Kind

OfCodes = Callable[[Mapping[str, Codes], Target], Any]


class CodeMeasure(NamedTuple):
    """A picklable function of each part's codes and target, whose results have ``merged``."""

    partitions: dict[str, Bins]
    function: OfCodes

    @property
    def kinds(self) -> dict[str, Kind]:
        return kinds_of(self.partitions)

    def of_rows(self, table: Table, target: Target) -> Any:
        codes = map(codes_of, self.partitions.values(), table.columns, table.names)
        return self.function(dict(zip(table.names, codes, strict=True)), target)

    def merge(self, parts: Sequence[Any]) -> Any:
        return reduce(type(parts[0]).merged, parts)


def recounted(binning: Binning, sweep: Sweep, outcome: Outcome, event: int) -> Binning:
    """The same bins, with these rows as their evidence, whatever target they were fitted on."""
    plain = {name: bins._unmerged() for name, bins in binning.partitions.items()}
    sizes = {name: bins._n_codes for name, bins in plain.items()}
    fields: dict[str, Any] = {"classes": outcome.classes, "event": event, "continuous": False}
    fields |= {"moments": None, "terms": None}
    partitions = {}
    for name, counts in sweep(CodeMeasure(plain, partial(_counts, sizes))).stats.items():
        bins = binning.partitions[name]
        has_missing = bool(counts[bins.n_bins].any())
        partitions[name] = replace(bins, counts=counts, has_missing=has_missing, **fields)
    return replace(binning, partitions=partitions, intercept=None)


def _counts(sizes: Mapping[str, int], codes: Mapping[str, Codes], target: Target) -> Counted:
    stats = {name: target.tally(codes[name], size) for name, size in sizes.items()}
    return Counted(target.outcome, target.n_weighted, stats, None, target.weight_sums(), {})


def with_bands(card: Card, sweep: Sweep) -> Card:
    points = {name: np.array(own) for name, own in card.points.items()}
    measure = CodeMeasure(dict(card.binning.partitions), partial(_scores, points))
    return replace(card, bands=sweep(measure).bands(card.event))


def _scores(points: Mapping[str, Any], codes: Mapping[str, Codes], target: Target) -> ScoreCounts:
    return ScoreCounts.of(add_points(points.values(), codes.values()), target)
