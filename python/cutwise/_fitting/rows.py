"""The fit on rows in memory."""

from typing import Any

from cutwise._data.columns import refuse_missing
from cutwise._data.table import Input
from cutwise._data.target import read_target
from cutwise._fitting.jobs import collect, settle
from cutwise._fitting.plan import Fitted, Plan
from cutwise._kernels import effort, kernels
from cutwise._partition.numbers import in_type_of


def fit_rows(plan: Plan, given: Input, y: Any, sample_weight: Any) -> Fitted:
    table = plan.schema.read(given, plan.names)
    plan.check_target()
    y, sample_weight = plan.schema.roles(given, y, sample_weight)
    target = read_target(y, sample_weight, table.n_rows, needs_labels=plan.needs_labels)
    if target.n_weighted == 0:
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    plan.check_weights(target.total_weight, target.n_weighted)
    jobs = settle(plan, target.classes)
    fits: dict[str, Any] = {}
    columns = dict(zip(*table, strict=True))
    for own in [target] if target.classes is None else [target, target.ignored()]:
        inputs, methods = [], []
        for names, recipe, method, *_ in (job for job in jobs if job.classes is own.classes):
            inputs += [(n, columns[n], in_type_of(columns[n], recipe.special)) for n in names]
            methods += [method] * len(names)
        if inputs:
            work = effort(plan.n_jobs, table.size)
            found = kernels.fit_columns(inputs, methods, own.for_kernel(), work)
            fits.update(zip([name for name, _, _ in inputs], found, strict=True))
    fitted = collect(jobs, fits, {name for name, x in columns.items() if x.itemsize == 4})
    for names, recipe in plan.groups:
        for name in names if recipe.setup.encoding.missing == "error" else ():
            if fitted.partitions[name].has_missing:
                refuse_missing(name, columns[name])
    return fitted
