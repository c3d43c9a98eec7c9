"""The fit on rows that are read in parts. A source of rows supplies only ``read``."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from cutwise._binning.joint import choose_bins
from cutwise._fitting.cells import MAX_HELD_VALUES, CellSurvey, whole
from cutwise._fitting.grouping import fit_groups
from cutwise._fitting.jobs import Job, fit_summary, partitions_of, settle, warn_of_unsettled
from cutwise._fitting.passes import Read, with_exact_counts, with_fine_cells
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.tally import Survey, Tally
from cutwise._fitting.times import fit_times
from cutwise._messages import warn
from cutwise._partition.bins import Bins


def fit_source(plan: Plan, read: Read, max_cells: int, first: Tally | None = None) -> Fitted:
    """``first`` is the tally of the first pass, if the caller has made that already."""
    survey = Survey.of(plan, max_cells)
    tally = first or read(survey)
    if tally is None:
        raise ValueError("there are no rows with a weight above zero, so there is nothing to fit")
    tally = with_fine_cells(tally, read, survey)
    fitted = fit_tally(plan, tally)
    found, plan = (
        with_exact_counts(fitted.partitions, read, survey, tally),
        plan.given(tally.outcome),
    )
    if not plan.is_joint:
        return fitted._replace(partitions=found)
    if tally.n_weighted * len(found) > MAX_HELD_VALUES:
        raise ValueError(
            f"the joint model holds a byte for each value, at most {MAX_HELD_VALUES:,}, but there "
            f"are {tally.n_weighted:,} rows of {len(found):,} columns. Fit it on a sample."
        )
    codes, target = whole(cast(Any, read)(CellSurvey(found, tally.outcome)))
    found, intercept = choose_bins(found, plan.setups, codes, target, plan.n_jobs)
    return Fitted(found, fitted.n_iter, intercept)


def fit_tally(plan: Plan, tally: Tally, *, more_may_follow: bool = False) -> Fitted:
    plan = plan.given(tally.outcome)
    plan.check_outcome(tally.outcome, tally.total_weight, tally.n_weighted)
    for title in {recipe.title for _, recipe in plan.groups if recipe.own_fit}:
        warn(f"A fit in parts cannot call the subclass's own fit, so {title} runs without it.")
    return fit_jobs(settle(plan, tally.outcome, more_may_follow=more_may_follow), tally)


def fit_jobs(jobs: Sequence[Job], tally: Tally) -> Fitted:
    """Runs each method on summaries in place of rows."""
    found: dict[str, Bins] = {}
    fits = []
    for job, name in ((own, name) for own in jobs for name in own.names):
        column, recipe = tally.columns[name].recoded(tally.outcome, job.outcome), job.recipe
        (summary,) = column.summaries
        # Cells do not know how many values they hold, and balancing cells would mean nothing.
        if summary.coarseness and recipe.crisp_spec.get("count") == "distinct":
            raise ValueError(
                f'count="distinct" needs every distinct value, but column {name!r} has more '
                'than max_cells of them. Raise max_cells, or use count="rows".'
            )
        if column.levels is not None:
            found[name] = fit_groups(job, name, summary, column.levels, column.order)
            continue
        own = job._replace(names=[name])
        if recipe.kind == "time":
            found[name], fit = fit_times(own, name, summary, column.clock or "local")
        else:
            fit = fit_summary(summary, recipe.spec, column.float32)
            (found[name],) = partitions_of([own], fit, [column.float32])
        fits.append(fit)
        if summary.coarseness:
            found[name] = replace(found[name], coarseness=summary.coarseness)
    with_cuts = [job for job in jobs if job.recipe.kind != "category"]
    warn_of_unsettled(with_cuts, [fit["converged"][0] for fit in fits])
    return Fitted(found, max((fit["n_iter"] for fit in fits), default=0))
