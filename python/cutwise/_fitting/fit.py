"""The one fit: from a plan and any source of rows to a binning."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.codes import codes_of
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, in_type_of
from cutwise._data.amounts import Amounts, are_plain
from cutwise._data.kinds import refuse_missing
from cutwise._data.labels import refuse_identifiers
from cutwise._data.summaries import coarse_shares
from cutwise._data.survival import events_in
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._data.weights import RowWeights, whole_if_near
from cutwise._fitting.cells import with_fine_cells
from cutwise._fitting.counting import count
from cutwise._fitting.function import Call, with_cuts_found
from cutwise._fitting.joint import Cells, Design, fit_joint
from cutwise._fitting.partitions import cell_cuts, fit_summary, partitions_of, warn_of_unsettled
from cutwise._fitting.plan import Fitted, Found, Plan, Recipe, restored
from cutwise._fitting.screening import may_be_left_out, screened
from cutwise._fitting.settling import Basis, choosers, settle
from cutwise._fitting.summaries import counted_in, fit_summaries
from cutwise._fitting.tallies import UNLIMITED_CELLS, ColumnTally, Survey, Tally, Zone
from cutwise._fitting.together import joined_together
from cutwise._kernels import effort
from cutwise._messages import name_of
from cutwise._sources.base import Source, changed_rows
from cutwise._types import Column, ColumnInput, PlainInputs, Spec

MAX_COARSENESS = 0.001
# With this many, a pass resolves at least 6 of a value's 64 bits, which bounds the passes.
MIN_ZONE_CELLS = 64


def fit(plan: Plan, source: Source, first: Tally | None = None) -> Fitted:
    """``first`` is the result of `first_pass`, if the caller has needed it already."""
    plan, cells, n_iter = fit_alone(plan, source, first)
    if not plan.is_joint:
        return plan.fitted(Found(cells.partitions, n_iter))
    joint = fit_joint(cells, source, Design())
    return plan.fitted(Found(joint.partitions, n_iter), joint.intercept)


def fit_alone(
    plan: Plan, source: Source, first: Tally | None = None, *, is_fine: bool = False
) -> tuple[Plan, Cells, int]:
    """All but the joint model: the screened plan, each column's bins or cells, the iterations."""
    first = first or first_pass(plan, source, plan.reading())
    basis, reading = first.basis(plan), Reading.of(first.outcome)
    plan = screened(plan.given(first.outcome), first)
    if is_fine:
        plan = with_fine_cells(plan, first.n_effective(plan.weight_type))
    if source.is_whole:
        table, target = source.rows(plan.kinds, reading)
        found, clipped = fit_rows(plan, basis, first.columns, table, target), None
    else:
        found, clipped = fit_parts(plan, basis, first, _survey(plan, source, reading), source)
    partitions = restored(_with_missing_texts(found.partitions, source.missing_texts), plan.kept)
    _refuse_without_events(plan, partitions)
    partitions, setups, given = joined_together(plan, partitions, source), {}, {}
    if plan.is_joint or plan.schema.in_model:
        setups = plan.setups
        partitions = {name: partitions[name] for name in setups}
        given = {n: bins for n, bins in partitions.items() if n in plan.kept or not setups[n].joint}
    if clipped is not None:
        clipped = restored(clipped, plan.kept)
        clipped = {name: clipped[name] for name in partitions}
    return plan, Cells(partitions, setups, given, plan.n_jobs, basis.limits, clipped), found.n_iter


def _refuse_without_events(plan: Plan, partitions: Mapping[str, Bins]) -> None:
    """One bin would say that the column does not matter, where nothing is known."""
    recipe = next((one for one in plan.recipes if one.takes == "survival" and one.names), None)
    if recipe is None:
        return
    counts = partitions[recipe.names[0]].counts
    if counts is not None and not events_in(counts).any():
        raise ValueError(
            f"the target has no event, so {name_of(recipe.title)} has nothing to cut by. The event "
            "must be 1 or true where it happened, and 0 or false where the time is censored."
        )


def first_pass(plan: Plan, source: Source, reading: Reading) -> Tally:
    """What the target is, and the summaries that show which columns must not be binned."""
    source.schema = plan.schema
    # A model reads the target in its own way, whatever its method would.
    for recipe in plan.recipes:
        if recipe.takes == "survival" and reading.kind != "survival":
            method = name_of(recipe.title)
            raise ValueError(f"{method} needs survival times, which this model does not take")
    if source.is_whole:
        tally = tally_rows(plan, *source.rows(plan.kinds, reading))
    else:
        tally = source.run(_survey(plan, source, reading))
    is_declared = any(recipe.target_type == "classes" for recipe in plan.recipes)
    if reading.required and reading.known is None and not is_declared:
        is_counted = plan.weight_type == "frequency"
        refuse_identifiers(tally.classes, tally.total_weight if is_counted else tally.n_weighted)
    return tally


def fit_without_passes(plan: Plan, source: Source, first: Tally) -> Mapping[str, Bins]:
    """Other bins for columns of the first pass, as exact as its summaries."""
    basis = first.basis(plan)
    if not source.is_whole:
        recipes = settle(plan, first.outcome, basis)
        return fit_summaries(recipes, first.outcome, first.columns, None).partitions
    table, target = source.rows(plan.kinds, Reading.of(first.outcome))
    return fit_rows(plan, basis, column_tallies(plan, table, target), table, target).partitions


def _survey(plan: Plan, source: Source, reading: Reading) -> Survey:
    max_cells = check.integer("max_cells", source.max_cells, 2, 10**8)
    return Survey.of(plan, reading, max_cells, source.threads(plan.n_jobs))


def _with_missing_texts(found: Mapping[str, Bins], texts: tuple[str, ...]) -> Mapping[str, Bins]:
    if not texts:
        return found
    groups = {name: bins for name, bins in found.items() if isinstance(bins, Groups)}
    return {**found} | {name: replace(bins, missing_texts=texts) for name, bins in groups.items()}


def tally_rows(plan: Plan, table: Table, target: Target) -> Tally:
    """As much of a first pass as `fit_rows` and the screening need."""
    classes, continuous = target.outcome
    amounts = None
    if continuous and choosers(plan) and not are_plain(target.amounts, target.weights):
        amounts = Amounts.of(target.amounts, target.weights)
    columns = column_tallies(plan.given(target.outcome), table, target)
    size = target.n_weighted, float(target.total_weight)
    return Tally(columns, classes, *size, continuous, target.weight_sums(), amounts)


def column_tallies(plan: Plan, table: Table, target: Target) -> dict[str, ColumnTally]:
    """Of categories and times, which are fitted as a source's are, and of suspect numbers."""
    suspects, names = plan.suspects, []
    values = table.by_name if suspects else {}
    for recipe in plan.recipes:
        if recipe.kind != "number":
            names += recipe.names
        elif suspects:
            doubted = (name for name in recipe.names if name in suspects)
            names += [name for name in doubted if may_be_left_out(name, values[name], target)]
    if not names:
        return {}
    survey = Survey.of(plan, Reading.of(target.outcome), UNLIMITED_CELLS, plan.n_jobs)
    return survey.only(names).of_columns(table, target)


def fit_rows(
    plan: Plan, basis: Basis, columns: dict[str, ColumnTally], table: Table, target: Target
) -> Found:
    recipes = settle(plan, target.outcome, basis)
    # Those that see the same target share a call of the kernels.
    numbers: dict[Any, list[Recipe]] = defaultdict(list)
    for recipe in recipes:
        if recipe.kind == "number":
            numbers[recipe.outcome, recipe.divisors, recipe.limits].append(recipe)
    fits = [_fit_numbers(alike, table, target, plan.n_jobs) for alike in numbers.values()]
    if others := [recipe for recipe in recipes if recipe.kind != "number"]:
        clipped = None
        if basis.limits is not None:
            clipped = column_tallies(plan, table, target.clipped(basis.limits))
        fits.append(fit_summaries(others, target.outcome, columns, clipped))
    return reduce(Found.joined, fits)


def _fit_numbers(
    recipes: Sequence[Recipe], table: Table, true: Target, n_jobs: int | None
) -> Found:
    """Most methods need not sort all rows. The recipes see the same target."""
    names, columns = [*chain(*(recipe.names for recipe in recipes))], table.columns
    if names != table.names:
        columns = list(map(table.by_name.__getitem__, names))
    special: list[Sequence[float]] = []
    for recipe in recipes:
        special += [recipe.special] * len(recipe.names)
    inputs: Iterable[ColumnInput] = PlainInputs(names, columns)
    if any(recipe.special for recipe in recipes):
        special = list(map(in_type_of, columns, special))
        inputs = zip(names, columns, special, strict=True)
    if recipes[0].outcome != true.outcome:
        true = true.ignored()
    seen = true.effective(recipes[0].divisors).clipped(recipes[0].limits)
    methods: list[str] = []
    for recipe in recipes:
        at = len(methods)
        on_rows = partial(Call.on_rows, column=columns[at], special=special[at], target=seen)
        methods += [json.dumps(with_cuts_found(recipe.spec, on_rows))] * len(recipe.names)
    fits = seen.fit_columns(inputs, methods, effort(n_jobs, table.size))
    warn_of_unsettled(recipes, fits["converged"])
    partitions: Mapping[str, Bins]
    partitions = partitions_of(recipes, fits, _are_float32(columns))
    if seen is not true:
        partitions = {
            name: _with_true_counts(bins, recipes[0], column, true)
            for (name, bins), column in zip(partitions.items(), columns, strict=True)
        }
    for recipe in recipes:
        if recipe.setup.encoding.missing == "error":
            for name in recipe.names:
                if partitions[name].has_missing:
                    refuse_missing(name, columns[names.index(name)])
    return Found(partitions, fits["n_iter"])


def _are_float32(columns: Sequence[Column]) -> list[bool]:
    if isinstance(columns, np.ndarray):
        return [columns.itemsize == 4] * len(columns)
    return [column.itemsize == 4 for column in columns]


def _with_true_counts(bins: Bins, recipe: Recipe, column: Column, target: Target) -> Bins:
    """Scaled weights can be scaled back, but clipped amounts must be counted again."""
    if recipe.limits is None and recipe.divisors is not None:
        return bins.with_derived(counts=whole_if_near(bins.known_counts("a fit") * recipe.divisors))
    stats = target.tally(codes_of(bins, column), bins.n_codes)
    return bins.with_derived(**stats_fields(stats, bins.continuous))


def fit_parts(
    plan: Plan, basis: Basis, first: Tally, survey: Survey, source: Source
) -> tuple[Found, Mapping[str, Bins] | None]:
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
        for recipe in settle(plan, tally.outcome, basis)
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
    """A cut takes the gap nearest to its quantile, which so lies in one of the cells beside it.

    A round cut is also exact only once it splits no cell.
    """
    zones = {}
    for name, (spec, divisors) in specs.items():
        column = tally.columns[name]
        summary = column.effective(divisors)
        if not summary.coarseness:
            continue
        above = summary.lows.searchsorted(fit_summary(summary, spec | {"round": False})["cuts"])
        beside = np.union1d(above - 1, above)
        if spec.get("round"):
            cuts = cell_cuts(summary, spec, column.float32, column.clock)
            below = summary.lows.searchsorted(cuts) - 1
            beside = np.union1d(beside, below[cuts <= summary.highs[below]])
        if cells := beside[summary.lows[beside] < summary.highs[beside]].tolist():
            room = max(MIN_ZONE_CELLS, max_cells // len(cells))
            zones[name] = {at: Zone(summary.lows[at], summary.highs[at], room) for at in cells}
    return zones
