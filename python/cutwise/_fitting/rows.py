"""The fit on rows in memory."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from cutwise._binning.joint import cells_of, choose_bins
from cutwise._data.kinds import refuse_missing
from cutwise._data.table import Input, Table
from cutwise._data.target import Target, read_target
from cutwise._fitting.jobs import Fit, Job, iterations, partitions_of, settle
from cutwise._fitting.plan import Fitted, Group, Plan
from cutwise._fitting.source import fit_jobs
from cutwise._fitting.tally import UNLIMITED_CELLS, ColumnTask, Survey
from cutwise._kernels import effort
from cutwise._partition.bins import Bins
from cutwise._partition.numbers import in_type_of
from cutwise._types import Column, Effort


def fit_rows(plan: Plan, given: Input, y: Any, sample_weight: Any) -> Fitted:
    table = plan.schema.read(given, plan.kinds)
    y, sample_weight = plan.schema.roles(given, y, sample_weight)
    target = read_target(y, sample_weight, table.n_rows, plan.reading())
    if target.n_weighted == 0:
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    plan = plan.given(target.outcome)
    rest, fitted = _after_own_fits(plan, given, y, sample_weight)
    if rest.groups:
        fitted = fitted.joined(_fit_table(rest, table, target))
    if not plan.is_joint:
        return fitted
    cells = {name: fitted.partitions[name] for name in table.names}
    codes = list(map(cells_of, table.names, cells.values(), table.columns))
    found, intercept = choose_bins(cells, plan.setups, codes, target, plan.n_jobs)
    return Fitted(found, fitted.n_iter, intercept)


def _fit_table(plan: Plan, table: Table, target: Target) -> Fitted:
    plan.check_outcome(target.outcome, target.total_weight, target.n_weighted)
    jobs, columns = settle(plan, target.outcome), dict(zip(*table, strict=True))
    work = effort(plan.n_jobs, table.size)
    numbers = [job for job in jobs if job.recipe.kind == "number"]
    fitted = _fit_numbers(numbers, columns, target, work)
    if others := [job for job in jobs if job.recipe.kind != "number"]:
        fitted = fitted.joined(_fit_others(others, table, target, plan.n_jobs))
    return fitted


def _fit_numbers(
    jobs: Sequence[Job], columns: Mapping[str, Column], target: Target, work: Effort
) -> Fitted:
    """The kernels read the rows themselves, since most methods need not sort them all."""
    fits: dict[str, Fit] = {}
    for own in [target] if target.values is None else [target, target.ignored()]:
        inputs, methods = [], []
        for names, recipe, _, _ in (job for job in jobs if job.outcome == own.outcome):
            inputs += [(n, columns[n], in_type_of(columns[n], recipe.special)) for n in names]
            methods += [json.dumps(recipe.spec)] * len(names)
        if inputs:
            found = own.fit_columns(inputs, methods, work)
            fits.update(zip([name for name, _, _ in inputs], found, strict=True))
    partitions: dict[str, Bins] = {}
    float32 = {name for name in fits if columns[name].itemsize == 4}
    for job in jobs:
        partitions |= partitions_of(job, fits, float32)
        for name in job.names if job.recipe.setup.encoding.missing == "error" else ():
            if partitions[name].has_missing:
                refuse_missing(name, columns[name])
    return Fitted(partitions, iterations(jobs, fits))


def _fit_others(jobs: Sequence[Job], table: Table, target: Target, n_jobs: int | None) -> Fitted:
    """Categories and times go through their summaries, as the rows of a source do."""
    tasks = {name: ColumnTask.of(job.recipe) for job in jobs for name in job.names}
    return fit_jobs(jobs, Survey(tasks, UNLIMITED_CELLS, n_jobs).tally_read(table, target))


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
