"""The fit on rows in memory."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from cutwise._binning.joint import cells_of, choose_bins
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import in_type_of
from cutwise._data.kinds import refuse_missing
from cutwise._data.table import Input, Table
from cutwise._data.target import Target, read_target
from cutwise._data.weights import whole_if_near
from cutwise._fitting.basis import Basis
from cutwise._fitting.column_tallies import ColumnTally
from cutwise._fitting.function import Call, with_cuts_found
from cutwise._fitting.jobs import Job, partitions_of, settle, warn_of_unsettled
from cutwise._fitting.kept import restored
from cutwise._fitting.plan import Fitted, Group, Plan
from cutwise._fitting.screening import may_be_left_out, screened
from cutwise._fitting.summaries import fit_jobs
from cutwise._fitting.sweeps import RowSweep
from cutwise._fitting.tallies import UNLIMITED_CELLS, ColumnTask, Survey
from cutwise._fitting.together import joined_together
from cutwise._kernels import effort
from cutwise._types import Column


def fit_rows(plan: Plan, given: Input, y: Any, sample_weight: Any) -> Fitted:
    table = plan.schema.read(given, plan.kinds)
    y, sample_weight = plan.schema.roles(given, y, sample_weight)
    target = read_target(y, sample_weight, table.n_rows, plan.reading())
    if target.n_weighted == 0:
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    basis, plan = Basis.of_rows(plan, target), plan.given(target.outcome)
    columns = tallies(plan, table, target)
    plan, left_out = screened(plan, columns, target.outcome, target.n_weighted)
    rest, fitted = _after_own_fits(plan, given, y, sample_weight)
    if rest.groups:
        fitted = fit_table(rest, basis, table, target, columns).joined(fitted)
    found = joined_together(rest, restored(fitted.partitions, plan.kept), RowSweep(table, target))
    if not plan.is_joint:
        return Fitted(found, fitted.n_iter, None, left_out)
    values = dict(zip(*table, strict=True))
    cells = {name: found[name] for name in table.names if name in found}
    codes = [cells_of(name, bins, values[name]) for name, bins in cells.items()]
    found, intercept = choose_bins(
        cells, plan.setups, codes, target, plan.n_jobs, basis.limits, plan.kept
    )
    return Fitted(found, fitted.n_iter, intercept, left_out)


def tallies(plan: Plan, table: Table, target: Target) -> dict[str, ColumnTally]:
    """Of categories and times, which are fitted as a source's are, and of suspect numbers."""
    suspects = plan.suspects
    values = dict(zip(*table, strict=True)) if suspects else {}
    tasks: dict[str, ColumnTask] = {}
    for names, recipe in plan.groups:
        if recipe.kind != "number":
            tasks |= dict.fromkeys(names, ColumnTask.of(recipe))
        elif suspects:
            doubted = (n for n in names if n in suspects and may_be_left_out(n, values[n], target))
            tasks |= dict.fromkeys(doubted, ColumnTask.of(recipe))
    if not tasks:
        return {}
    return Survey(tasks, UNLIMITED_CELLS, plan.n_jobs, suspects=suspects).tally_columns(
        table, target
    )


def fit_table(
    plan: Plan, basis: Basis, table: Table, target: Target, columns: dict[str, ColumnTally]
) -> Fitted:
    jobs = settle(plan, target.outcome, basis)
    # Those that see the same target share a call of the kernels.
    numbers: dict[Any, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.recipe.kind == "number":
            numbers[job.outcome, job.divisors, job.limits].append(job)
    fits = [_fit_numbers(alike, table, target, plan.n_jobs) for alike in numbers.values()]
    if others := [job for job in jobs if job.recipe.kind != "number"]:
        clipped = None
        if basis.limits is not None:
            clipped = tallies(plan, table, target.clipped(basis.limits))
        fits.append(fit_jobs(others, target.outcome, columns, clipped))
    return reduce(Fitted.joined, fits)


def _fit_numbers(jobs: Sequence[Job], table: Table, target: Target, n_jobs: int | None) -> Fitted:
    """The kernels read the rows themselves, since most methods need not sort them all."""
    names, columns = [name for job in jobs for name in job.names], table.columns
    if names != table.names:
        columns = list(map(dict(zip(*table, strict=True)).__getitem__, names))
    special: list[Sequence[float]] = []
    for job in jobs:
        special += [job.recipe.special] * len(job.names)
    if any(special):
        special = list(map(in_type_of, columns, special))
    true = target if jobs[0].outcome == target.outcome else target.ignored()
    target = true.effective(jobs[0].divisors).clipped(jobs[0].limits)
    methods: list[str] = []
    for job in jobs:
        at = len(methods)
        on_rows = partial(Call.on_rows, column=columns[at], special=special[at], target=target)
        methods += [json.dumps(with_cuts_found(job.recipe.spec, on_rows))] * len(job.names)
    inputs = zip(names, columns, special, strict=True)
    fits = target.fit_columns(inputs, methods, effort(n_jobs, table.size))
    warn_of_unsettled(jobs, fits["converged"])
    found = partitions_of(jobs, fits, [column.itemsize == 4 for column in columns])
    partitions: dict[str, Bins] = dict(zip(names, found, strict=True))
    if target is not true:
        for (name, bins), column in zip(partitions.items(), columns, strict=True):
            partitions[name] = _with_true_counts(bins, jobs[0], column, true)
    for job in jobs:
        for name in job.names if job.recipe.setup.encoding.missing == "error" else ():
            if partitions[name].has_missing:
                refuse_missing(name, columns[names.index(name)])
    return Fitted(partitions, fits["n_iter"])


def _with_true_counts(bins: Bins, job: Job, column: Column, target: Target) -> Bins:
    """Scaled weights can be scaled back, but clipped amounts must be counted again."""
    if job.limits is None and job.divisors is not None:
        return replace(bins, counts=whole_if_near(bins.known_counts("a fit") * job.divisors))
    stats = target.tally(codes_of(bins, column), bins.n_codes)
    return replace(bins, **stats_fields(stats, bins.continuous))


def _after_own_fits(plan: Plan, given: Input, y: Any, sample_weight: Any) -> tuple[Plan, Fitted]:
    """Runs the subclasses that have a `fit` of their own, and gives what is left of the plan."""
    columns_of: dict[Any, list[str]] = defaultdict(list)
    for names, recipe in plan.groups:
        if recipe.own_fit is not None:
            columns_of[recipe.own_fit] += names
    found: dict[str, Bins] = {}
    for fit, names in columns_of.items():
        own = given.select(plan.schema.locate(given, names))
        found.update(zip(names, fit(own, y, sample_weight), strict=True))
    groups = [group for group in plan.groups if group.recipe.own_fit is None]
    # Fuzzy sets around a subclass's cuts are still to be made.
    for names, recipe in plan.groups:
        for name in (
            names
            if recipe.own_fit and "crisp" in recipe.spec and found[names[0]].sets is None
            else ()
        ):
            crisp: Any = found.pop(name)
            fixed = {"method": "fixed", "cuts": crisp.cuts.tolist(), "closed": crisp.closed}
            groups.append(Group([name], recipe.with_crisp_spec(fixed)))
    return plan._replace(groups=groups), Fitted(found)
