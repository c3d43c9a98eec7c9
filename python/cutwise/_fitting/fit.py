"""The one fit: from a plan and any source of rows to a binning."""

from dataclasses import replace

from cutwise import _parameters as check
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._data.target import Reading
from cutwise._fitting.joint import fit_joint
from cutwise._fitting.kept import restored
from cutwise._fitting.passes import fit_parts
from cutwise._fitting.plan import Fitted, Found, Plan
from cutwise._fitting.rows import column_tallies, fit_rows, tally_rows
from cutwise._fitting.screening import screened
from cutwise._fitting.settling import settle
from cutwise._fitting.summaries import fit_summaries
from cutwise._fitting.tallies import Survey, Tally
from cutwise._fitting.together import joined_together
from cutwise._sources.base import Source


def fit(plan: Plan, source: Source, first: Tally | None = None) -> Fitted:
    """``first`` is the result of `first_pass`, if the caller has needed it already."""
    first = first or first_pass(plan, source, plan.reading())
    basis, reading = first.basis(plan), Reading.of(first.outcome)
    plan = screened(plan.given(first.outcome), first)
    if source.is_whole:
        found, clipped = (
            fit_rows(plan, basis, first.columns, *source.rows(plan.kinds, reading)),
            None,
        )
    else:
        found, clipped = fit_parts(plan, basis, first, _survey(plan, source, reading), source)
    partitions = restored(_with_missing_texts(found.partitions, source.missing_texts), plan.kept)
    partitions, intercept = joined_together(plan, partitions, source, reading), None
    if plan.is_joint:
        clipped = None if clipped is None else restored(clipped, plan.kept)
        partitions, intercept = fit_joint(plan, partitions, source, basis.limits, clipped)
    return plan.fitted(Found(partitions, found.n_iter), intercept)


def first_pass(plan: Plan, source: Source, reading: Reading) -> Tally:
    """What the target is, and the summaries that show which columns must not be binned."""
    source.schema = plan.schema
    if source.is_whole:
        return tally_rows(plan, *source.rows(plan.kinds, reading))
    return source.run(_survey(plan, source, reading))


def fit_without_passes(plan: Plan, source: Source, first: Tally) -> dict[str, Bins]:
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


def _with_missing_texts(found: dict[str, Bins], texts: tuple[str, ...]) -> dict[str, Bins]:
    if not texts:
        return found
    groups = {name: bins for name, bins in found.items() if isinstance(bins, Groups)}
    return found | {name: replace(bins, missing_texts=texts) for name, bins in groups.items()}
