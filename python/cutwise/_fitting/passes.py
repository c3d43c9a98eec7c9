"""Further passes over rows that can be read again: to split heavy cells, and to count bins."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.partition import Partition
from cutwise._data.summaries import coarse_shares
from cutwise._data.weights import RowWeights
from cutwise._fitting.basis import Basis
from cutwise._fitting.jobs import fit_summary
from cutwise._fitting.plan import Plan
from cutwise._fitting.sweeps import changed_rows
from cutwise._fitting.tallies import UNLIMITED_CELLS, Survey, Tally, Zone
from cutwise._types import Spec

MAX_COARSENESS = 0.001
# With this many, a pass resolves at least 6 of a value's 64 bits, which bounds the passes.
MIN_ZONE_CELLS = 64

# Makes one pass over all rows.
Read = Callable[[Survey], Tally | None]


def with_fine_cells(tally: Tally, read: Read, survey: Survey) -> Tally:
    while heavy := _heavy_cells(tally, survey.max_cells):
        tally = with_zones_read(tally, heavy, read, survey)
    return tally


def with_zones_read(
    tally: Tally, cells: dict[str, dict[int, Zone]], read: Read, survey: Survey
) -> Tally:
    """One pass, which splits some cells of some columns, given by their positions."""
    zones = {name: tuple(own.values()) for name, own in cells.items()}
    return _split_cells(tally, cells, read_again(read, survey._replace(zones=zones), tally))


def with_exact_counts(
    partitions: Mapping[str, Bins], read: Read, survey: Survey, tally: Tally
) -> dict[str, Bins]:
    """A cut that is given or computed, and not chosen among the gaps, may lie inside a cell."""
    inexact = {name: p for name, p in partitions.items() if _cuts_a_cell(p, tally, name)}
    exact = dict(partitions)
    if not inexact:
        return exact
    counting = survey._replace(partitions=inexact, max_cells=UNLIMITED_CELLS)
    for name, column in read_again(read, counting, tally).columns.items():
        partition = partitions[name]
        (codes,) = column.recoded(tally.outcome, partition.outcome).summaries
        stats = np.zeros((partition.n_codes, partition.outcome.width))
        stats[codes.lows.astype(int)] = codes.stats
        exact[name] = replace(partition, **stats_fields(stats, partition.continuous))
    return exact


def _cuts_a_cell(partition: Bins, tally: Tally, name: str) -> bool:
    if not isinstance(partition, Partition):
        return False
    (summary,), thresholds = tally.columns[name].summaries, partition.thresholds
    begun, ended = summary.lows.searchsorted(thresholds), summary.highs.searchsorted(thresholds)
    return bool((begun > ended).any())


def read_again(read: Read, survey: Survey, first: Tally) -> Tally:
    tally = read(survey)
    if tally is None or (tally.n_weighted, tally.outcome) != (first.n_weighted, first.outcome):
        raise changed_rows()
    return tally


def _heavy_cells(tally: Tally, max_cells: int) -> dict[str, dict[int, Zone]]:
    """A column's heavy cells share a second allowance of cells, by their weight."""
    heavy: dict[str, dict[int, Zone]] = {}
    for name, column in tally.columns.items():
        (summary,) = column.summaries
        shares = coarse_shares(summary)
        for cell in np.flatnonzero(shares > MAX_COARSENESS).tolist():
            # A power of two keeps rounding in the sums of weights from changing the number.
            room = max(MIN_ZONE_CELLS, 2 ** round(math.log2(shares[cell] * max_cells)))
            heavy.setdefault(name, {})[cell] = Zone(summary.lows[cell], summary.highs[cell], room)
    return heavy


def _split_cells(tally: Tally, heavy: dict[str, dict[int, Zone]], finer: Tally) -> Tally:
    columns = dict(tally.columns)
    for name, zones in heavy.items():
        summary: Any = columns[name].summaries[0]
        cells = list(zones)
        pieces = finer.columns[name].summaries
        weights = [piece.cell_weights.sum() for piece in pieces]
        if not np.allclose(weights, summary.cell_weights[cells], rtol=1e-6, atol=0):
            raise changed_rows()
        columns[name] = columns[name]._replace(summaries=(summary.with_cells_split(cells, pieces),))
    return tally._replace(columns=columns)


def with_exact_quantiles(
    plan: Plan, basis: Basis, tally: Tally, read: Read, survey: Survey
) -> Tally:
    specs = {
        name: (recipe.spec, basis.seen_by(recipe)[0])
        for names, recipe in plan.given(tally.outcome).groups
        if (recipe.together or recipe.setup.joint) and recipe.spec["method"] == "frequency"
        for name in names
    }
    while zones := _beside_cuts(specs, tally, survey.max_cells):
        tally = with_zones_read(tally, zones, read, survey)
    return tally


def _beside_cuts(
    specs: Mapping[str, tuple[Spec, RowWeights]], tally: Tally, max_cells: int
) -> dict[str, dict[int, Zone]]:
    """A cut takes the gap nearest to its quantile, which so lies in one of the cells beside it."""
    zones = {}
    for name, (spec, divisors) in specs.items():
        summary = tally.columns[name].effective(divisors)
        if not summary.coarseness:
            continue
        above = summary.lows.searchsorted(fit_summary(summary, spec)["cuts"])
        beside = np.union1d(above - 1, above)
        if cells := beside[summary.lows[beside] < summary.highs[beside]].tolist():
            room = max(MIN_ZONE_CELLS, max_cells // len(cells))
            zones[name] = {at: Zone(summary.lows[at], summary.highs[at], room) for at in cells}
    return zones
