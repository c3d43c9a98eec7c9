"""The fit on rows that are read in parts. A source of rows supplies only ``read``."""

from dataclasses import replace

from cutwise._fitting.jobs import collect, settle
from cutwise._fitting.passes import Read, with_exact_counts, with_fine_cells
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.tally import Survey, Tally
from cutwise._kernels import effort, kernels


def fit_source(plan: Plan, read: Read, max_cells: int, first: Tally | None = None) -> Fitted:
    """``first`` is the tally of the first pass, if the caller has made that already."""
    survey = Survey.of(plan, max_cells)
    tally = first or read(survey)
    if tally is None:
        raise ValueError("there are no rows with a weight above zero, so there is nothing to fit")
    tally = with_fine_cells(tally, read, survey)
    fitted = fit_tally(plan, tally)
    return fitted._replace(partitions=with_exact_counts(fitted.partitions, read, survey, tally))


def fit_tally(plan: Plan, tally: Tally, *, more_may_follow: bool = False) -> Fitted:
    plan.check_weights(tally.total_weight, tally.n_weighted)
    jobs = settle(plan, tally.classes, more_may_follow=more_may_follow)
    fits, shares = {}, {}
    for name, job in ((name, own) for own in jobs for name in own.names):
        (summary,), float32, _ = tally.columns[name]
        if job.classes != tally.classes:
            summary = summary.without_classes()
        shares[name] = summary.coarseness
        # Cells do not know how many values they hold, and balancing cells would mean nothing.
        if shares[name] and job.recipe.crisp_spec.get("count") == "distinct":
            raise ValueError(
                f'count="distinct" needs every distinct value, but column {name!r} has more '
                'than max_cells of them. Raise max_cells, or use count="rows".'
            )
        fits[name] = kernels.fit_summary(summary, float32, job.method, effort(plan.n_jobs, 0))
    fitted = collect(jobs, fits, {name for name, own in tally.columns.items() if own.float32})
    coarse = {n: replace(fitted.partitions[n], coarseness=s) for n, s in shares.items() if s}
    return fitted._replace(partitions=fitted.partitions | coarse)
