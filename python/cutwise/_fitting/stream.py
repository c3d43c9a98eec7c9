"""The fit on parts that come one at a time, and cannot be read again."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutwise import _parameters as check
from cutwise._defaults import DEFAULT_MAX_CELLS
from cutwise._fitting.fit import MAX_COARSENESS
from cutwise._fitting.plan import Fitted, Plan, restored
from cutwise._fitting.screening import screened
from cutwise._fitting.settling import settle
from cutwise._fitting.summaries import fit_summaries
from cutwise._fitting.tallies import ColumnTally, Survey, Tally
from cutwise._messages import warn
from cutwise._pickling import pickled_as
from cutwise._sources.base import NoRowsError, Source

# A cut misses its place by at most the share of the rows in one cell.
_MAX_HARMLESS_SHARE = 0.01
_USUAL_UNEVENNESS = 256


@pickled_as("stream")
class Stream(NamedTuple):
    """What `partial_fit` keeps of the parts so far."""

    survey: Survey
    tally: Tally
    # Once some amounts were extreme, the same rows with each part clipped as it came.
    clipped: Tally | None = None

    @property
    def undecided(self) -> set[str]:
        """The columns that have had only missing values, whose type tells nothing."""
        return {name for name, column in self.tally.columns.items() if not column.has_values}


def add_part(
    stream: Stream | None, plan: Plan, source: Source, max_cells: int | None
) -> tuple[Stream, Fitted] | None:
    """The fit on all parts so far, or None if they have no rows."""
    for recipe in plan.recipes:
        if recipe.setup.joint or recipe.together:
            raise ValueError(
                f'partial_fit cannot fit "{recipe.setup.method}", which reads the rows twice. Use '
                "cutwise.distributed.fit or the command line."
            )
    if max_cells is None:
        max_cells = DEFAULT_MAX_CELLS if stream is None else stream.survey.max_cells
    max_cells = check.integer("max_cells", max_cells, 2, 10**8)
    survey, source.schema = Survey.of(plan, plan.reading(), max_cells, plan.n_jobs), plan.schema
    earlier = clipped = None
    if stream is not None:
        stream = _with_new_kinds(stream, survey)
        _check_continues(stream.survey, survey)
        earlier, clipped = stream.tally, stream.clipped
    if (tally := _extended(earlier, survey, source)) is None:
        return None
    basis = tally.basis(plan, more_may_follow=True)
    # The rest of a stream may vary, even if all amounts so far would be clipped to one.
    if clipped is not None or basis.extremes is not None:
        clipped = _extended(clipped or earlier, survey.clipping(basis.extremes), source)
    plan = screened(plan.given(tally.outcome), tally)
    recipes = settle(plan, tally.outcome, basis, more_may_follow=True)
    found = fit_summaries(recipes, tally.outcome, tally.columns, clipped and clipped.columns)
    fitted = plan.fitted(found._replace(partitions=restored(found.partitions, plan.kept)))
    _check_coarseness(tally, earlier, max_cells)
    return Stream(survey, tally, clipped), fitted


def _extended(earlier: Tally | None, survey: Survey, source: Source) -> Tally | None:
    try:
        part = source.run(survey)
    except NoRowsError:
        return earlier
    return part if earlier is None else survey.merge([earlier, part])


def _with_new_kinds(stream: Stream, survey: Survey) -> Stream:
    """A reader gives an empty column any type, so the first values may show another."""
    kinds, special = dict(stream.survey.kinds), dict(stream.survey.special)
    changed: dict[str, ColumnTally] = {}
    for name in stream.undecided:
        if name not in survey.kinds:
            del kinds[name], special[name]
        elif survey.kinds[name] != kinds[name]:
            kinds[name], special[name] = survey.kinds[name], survey.special[name]
            (summary,) = stream.tally.columns[name].summaries
            aside = np.pad(summary.aside[:3], [(0, len(special[name])), (0, 0)])
            levels = () if kinds[name] == "category" else None
            changed[name] = ColumnTally(
                (summary._replace(aside=aside),), False, False, None, levels
            )

    def updated(tally: Tally) -> Tally:
        return tally._replace(columns={n: changed.get(n, tally.columns[n]) for n in kinds})

    complete = stream.survey.complete.intersection(kinds)
    earlier = replace(stream.survey, kinds=kinds, special=special, complete=complete)
    clipped = None if stream.clipped is None else updated(stream.clipped)
    return Stream(earlier, updated(stream.tally), clipped)


def _check_continues(earlier: Survey, survey: Survey) -> None:
    if survey.max_cells != earlier.max_cells:
        raise ValueError(
            f"max_cells is {survey.max_cells:,}, but was {earlier.max_cells:,} for the "
            "earlier parts. Leave it out, or start again on a clone."
        )
    if late := [name for name in survey.kinds if name not in earlier.kinds]:
        raise ValueError(
            f"column {late[0]!r} would be binned now, but was not in the first part. Give "
            "it its type in every part, or list the columns to bin in columns."
        )
    if _what_it_asks(survey) != _what_it_asks(earlier):
        raise ValueError(
            "the columns, special values, missing policy or use of the target differ from those "
            "of the earlier parts. Set them back, or start again on a clone."
        )


def _what_it_asks(survey: Survey) -> tuple[Any, ...]:
    is_amounts = survey.reading.kind == "continuous"
    return survey.kinds, survey.special, survey.complete, survey.reading.required, is_amounts


def _check_coarseness(tally: Tally, earlier: Tally | None, max_cells: int) -> None:
    known = _heavy_columns(earlier)
    for name, share in _heavy_columns(tally).items():
        message = (
            f"{share:.2%} of the rows of column {name!r} now share a cell, and no cut can part "
            "them. Raise max_cells, list far-off sentinels in special, or use "
            "cutwise.distributed.fit or the command line, which read such cells again."
        )
        # Few cells, if that is what the user asked for, are heavy even on even values.
        if share > max(_MAX_HARMLESS_SHARE, _USUAL_UNEVENNESS / max_cells):
            raise ValueError(message)
        # Once is enough, and not again with every later part.
        if name not in known:
            warn(message)


def _heavy_columns(tally: Tally | None) -> dict[str, float]:
    columns = {} if tally is None else tally.columns
    shares = {name: column.summaries[0].coarseness for name, column in columns.items()}
    return {name: share for name, share in shares.items() if share > MAX_COARSENESS}
