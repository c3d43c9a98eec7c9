"""Runs each method on a column's summary in place of its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TypeVar

import numpy as np

from cutwise._bins.base import Bins, pool, stats_fields
from cutwise._bins.groups import Groups
from cutwise._bins.packed import stats_by_code
from cutwise._bins.partition import Partition
from cutwise._data.levels import rare_twins
from cutwise._data.summaries import Fits
from cutwise._data.target import Outcome
from cutwise._fitting.grouping import fit_groups, summary_of
from cutwise._fitting.partitions import (
    fit_summary,
    fit_times,
    partitions_of,
    warn_of_unsettled,
)
from cutwise._fitting.plan import Found, Recipe
from cutwise._fitting.screening import MAX_PRIVATE_ROWS
from cutwise._fitting.tallies import AnySummary, ColumnTally
from cutwise._messages import called, setting
from cutwise._types import Label

_B = TypeVar("_B", bound=Bins)


def fit_summaries(
    recipes: Sequence[Recipe],
    outcome: Outcome,
    columns: Mapping[str, ColumnTally],
    clipped: Mapping[str, ColumnTally] | None,
) -> Found:
    """``clipped`` are of the same rows, with their amounts within the recipes' limits."""
    found: dict[str, Bins] = {}
    fits = []
    for recipe in recipes:
        for name in recipe.names:
            column = true = columns[name].recoded(outcome, recipe.outcome)
            if recipe.limits is not None and clipped is not None:
                column = clipped[name]
            if column.levels is not None:
                found[name] = _fit_levels(recipe, name, column, true)
                continue
            bins, fit = _fit_cuts(recipe, name, column)
            is_true = column is true and recipe.divisors is None
            found[name] = bins if is_true else counted_in(bins, true)
            fits.append(fit)
    with_cuts = [recipe for recipe in recipes if recipe.kind != "category"]
    warn_of_unsettled(with_cuts, [fit["converged"][0] for fit in fits])
    return Found(found, max((fit["n_iter"] for fit in fits), default=0))


def _fit_cuts(recipe: Recipe, name: str, column: ColumnTally) -> tuple[Partition, Fits]:
    recipe, summary = recipe._replace(names=[name]), column.effective(recipe.divisors)
    # Cells do not know how many values they hold, and balancing cells would mean nothing.
    if summary.coarseness and recipe.crisp_spec.get("count") == "distinct":
        raise ValueError(
            f"{setting('count', 'distinct')} needs every distinct value, but column {name!r} has "
            f"more than {called.max_cells} of them. Raise {called.max_cells}, or use "
            f"{setting('count', 'rows')}."
        )
    bins: Partition
    if recipe.kind == "time":
        bins, fit = fit_times(recipe, name, summary, column.clock or "local")
    else:
        fit = fit_summary(summary, recipe.spec, column.float32)
        bins = partitions_of([recipe], fit, [column.float32])[name]
    return replace(bins, coarseness=summary.coarseness) if summary.coarseness else bins, fit


def _fit_levels(recipe: Recipe, name: str, column: ColumnTally, true: ColumnTally) -> Bins:
    """A rare spelling has no say in the groups, and then follows its twin."""
    if recipe.spec["method"] == "none":
        return _without_levels(recipe, true)
    levels, summary = column.levels or (), column.effective(recipe.divisors)
    given = recipe.crisp_spec.get("given")
    hosts = {} if column.order else rare_twins(levels, summary.cell_weights, given)
    if hosts:
        levels, summary = _with_twins_pooled(levels, summary, hosts, recipe.outcome.continuous)
    if recipe.forgets_rare and column.level_rows is not None:
        n_rows = dict(zip(column.levels or (), column.level_rows.tolist(), strict=True))
        kept = np.array([n_rows[level] > MAX_PRIVATE_ROWS for level in levels])
        levels = tuple(compress(levels, kept))
        summary = summary_of(summary.stats[kept], summary.aside, recipe.outcome.continuous)
        hosts = {twin: host for twin, host in hosts.items() if n_rows[host] > MAX_PRIVATE_ROWS}
    bins = fit_groups(recipe, name, summary, levels, column.order)
    if hosts:
        groups = [list(group) for group in bins.groups]
        for twin, host in hosts.items():
            groups[bins.code_of_level[host]].append(twin)
        bins = replace(bins, groups=tuple(map(tuple, groups)))
    is_true = column is true and recipe.divisors is None and not recipe.forgets_rare
    return bins if is_true else counted_in(bins, true)


def _without_levels(recipe: Recipe, column: ColumnTally) -> Groups:
    """For an identifier in an output that has no room for it as it is. Every level is unseen."""
    (summary,) = column.summaries
    bins = Groups(
        groups=((),),
        special=recipe.special,
        has_missing=bool(summary.aside[2].any()),
        **recipe.target_fields,
    )
    return counted_in(bins, column)


def _with_twins_pooled(
    levels: Sequence[Label], summary: AnySummary, hosts: dict[Label, Label], continuous: bool
) -> tuple[tuple[Label, ...], AnySummary]:
    kept = tuple(level for level in levels if level not in hosts)
    place = {level: at for at, level in enumerate(kept)}
    members = [place[hosts.get(level, level)] for level in levels]
    stats = pool(summary.stats, members, len(kept), continuous)
    return kept, summary_of(stats, summary.aside, continuous)


def counted_in(bins: _B, column: ColumnTally) -> _B:
    """The same bins, with the counts of this column."""
    (summary,) = column.summaries
    if isinstance(bins, Groups):
        home = {level: code for code, group in enumerate(bins.groups) for level in group}
        unseen = bins.n_codes - 1
        codes = [home.get(level, unseen) for level in column.levels or ()]
        codes = codes or [unseen] * len(summary.lows)
        codes += range(bins.n_bins, unseen)
        stats = np.concatenate([summary.stats, summary.aside[2:]])
        by_code = pool(stats, np.array(codes), bins.n_codes, bins.continuous)
        return replace(bins, **stats_fields(by_code, bins.continuous))
    assert isinstance(bins, Partition)
    fixed = {"method": "fixed", "cuts": bins.thresholds.tolist(), "closed": "left"}
    by_code = stats_by_code(fit_summary(summary, fixed), bins.outcome)
    return replace(bins, **stats_fields(by_code, bins.continuous))
