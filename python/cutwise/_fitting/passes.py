"""The fit on rows that are read in parts, with the further passes that make it exact."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.partition import Partition
from cutwise._data.summaries import coarse_shares
from cutwise._data.target import Reading
from cutwise._data.weights import RowWeights
from cutwise._fitting.counting import count
from cutwise._fitting.partitions import fit_summary
from cutwise._fitting.plan import Found, Plan
from cutwise._fitting.settling import Basis, settle
from cutwise._fitting.summaries import counted_in, fit_summaries
from cutwise._fitting.tallies import Survey, Tally, Zone
from cutwise._sources.base import Source, changed_rows
from cutwise._types import Spec

MAX_COARSENESS = 0.001
# With this many, a pass resolves at least 6 of a value's 64 bits, which bounds the passes.
MIN_ZONE_CELLS = 64


def fit_parts(
    plan: Plan, basis: Basis, first: Tally, survey: Survey, source: Source
) -> tuple[Found, dict[str, Bins] | None]:
    """The bins and, if a joint fit must clip the amounts, the same bins with those counts."""
    first = first._replace(columns={name: first.columns[name] for name in survey.kinds})
    tally, clipped = _refined(plan, basis, first, survey, source), None
    clipping = survey.clipping(basis.limits)
    if basis.limits is not None:
        clipped = _refined(plan, basis, source.run(clipping), clipping, source)
    recipes = settle(plan, tally.outcome, basis)
    found = fit_summaries(recipes, tally.outcome, tally.columns, clipped and clipped.columns)
    counted = _with_exact_counts(found.partitions, tally, survey.reading, source)
    found = found._replace(partitions=counted)
    if clipped is None or not plan.is_joint:
        return found, None
    cells = {name: counted_in(bins, clipped.columns[name]) for name, bins in counted.items()}
    return found, _with_exact_counts(cells, clipped, clipping.reading, source)


def _refined(plan: Plan, basis: Basis, tally: Tally, survey: Survey, source: Source) -> Tally:
    """With no heavy cell left, and with exact quantiles where a method starts from those.

    Hartemink's and the joint method choose among near ties, so a starting cut that is off by a
    few rows can move a final cut by a whole bin.
    """
    while heavy := _heavy_cells(tally, survey.max_cells):
        tally = _with_cells_split(tally, heavy, survey, source)
    specs = {
        name: (recipe.spec, basis.seen_by(recipe)[0])
        for recipe in plan.recipes
        if (recipe.together or recipe.setup.joint) and recipe.spec["method"] == "frequency"
        for name in recipe.names
    }
    while beside := _beside_cuts(specs, tally, survey.max_cells):
        tally = _with_cells_split(tally, beside, survey, source)
    return tally


def _with_exact_counts(
    partitions: Mapping[str, Bins], tally: Tally, reading: Reading, source: Source
) -> dict[str, Bins]:
    """A cut that is given or computed, and not chosen among the gaps, may lie inside a cell."""
    exact = dict(partitions)
    if inexact := {n: bins for n, bins in partitions.items() if _cuts_a_cell(bins, tally, n)}:
        counted = count(inexact, source, reading)
        by_outcome = {
            outcome: counted.among(outcome) for outcome in {b.outcome for b in inexact.values()}
        }
        for name, bins in inexact.items():
            stats = by_outcome[bins.outcome].stats[name]
            exact[name] = replace(bins, **stats_fields(stats, bins.continuous))
    return exact


def _cuts_a_cell(bins: Bins, tally: Tally, name: str) -> bool:
    if not isinstance(bins, Partition):
        return False
    (summary,), thresholds = tally.columns[name].summaries, bins.thresholds
    begun, ended = summary.lows.searchsorted(thresholds), summary.highs.searchsorted(thresholds)
    return bool((begun > ended).any())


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


def _with_cells_split(
    tally: Tally, heavy: dict[str, dict[int, Zone]], survey: Survey, source: Source
) -> Tally:
    """One pass, which splits some cells of some columns, given by their positions."""
    finer = source.run(survey.in_zones({n: tuple(zones.values()) for n, zones in heavy.items()}))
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
