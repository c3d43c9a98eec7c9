"""The fit on parts that come one at a time, and cannot be read again."""

from typing import Any, NamedTuple

import numpy as np

from cutwise._data.table import Input, SparseInput
from cutwise._fitting.column_tallies import ColumnTally
from cutwise._fitting.kept import restored
from cutwise._fitting.on_sparse import tally_sparse
from cutwise._fitting.passes import MAX_COARSENESS
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.screening import screened
from cutwise._fitting.summaries import fit_tally
from cutwise._fitting.tallies import DEFAULT_MAX_CELLS, Survey, Tally
from cutwise._messages import warn
from cutwise._pickling import pickled_as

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
    stream: Stream | None, plan: Plan, part: tuple[Input, Any, Any], max_cells: int | None
) -> tuple[Stream, Fitted] | None:
    """The fit on all parts so far, or None if they have no rows."""
    if plan.is_joint:
        raise ValueError(
            'partial_fit cannot fit "joint", which reads the rows twice. Use '
            "cutwise.distributed.fit or the command line."
        )
    if max_cells is None:
        max_cells = DEFAULT_MAX_CELLS if stream is None else stream.survey.max_cells
    survey = Survey.of(plan, max_cells)
    if stream is not None:
        stream = _with_new_kinds(stream, survey)
        _check_continues(stream.survey, survey)
    earlier = None if stream is None else stream.tally
    tally_part: Any = tally_sparse if isinstance(part[0], SparseInput) else Survey.tally_part
    tally = survey.merge(earlier, tally_part(survey, plan.schema, *part))
    if tally is None:
        return None
    basis, clipped = tally.basis(plan, more_may_follow=True), stream and stream.clipped
    if clipped or basis.limits is not None:
        clipping = survey.clipping(basis.limits)
        clipped = survey.merge(clipped or earlier, tally_part(clipping, plan.schema, *part))
    if basis.limits is not None and basis.limits[0] == basis.limits[1]:
        basis = basis._replace(limits=None)
    plan, left_out = screened(plan, tally.columns, tally.outcome, tally.n_weighted)
    fitted = fit_tally(plan, basis, tally, clipped, more_may_follow=True)
    fitted = fitted._replace(partitions=restored(fitted.partitions, plan.kept), left_out=left_out)
    _check_coarseness(tally, earlier, survey.max_cells)
    return Stream(survey, tally, clipped), fitted


def _with_new_kinds(stream: Stream, survey: Survey) -> Stream:
    """A reader gives an empty column any type, so the first values may show another."""
    tasks = dict(stream.survey.tasks)
    changed: dict[str, ColumnTally] = {}
    for name in stream.undecided:
        task = survey.tasks.get(name)
        if task is None:
            del tasks[name]
        elif task.kind != tasks[name].kind:
            (summary,) = stream.tally.columns[name].summaries
            aside = np.pad(summary.aside[:3], [(0, len(task.special)), (0, 0)])
            levels = () if task.kind == "category" else None
            changed[name] = ColumnTally(
                (summary._replace(aside=aside),), False, False, None, levels
            )
            tasks[name] = task

    def updated(tally: Tally) -> Tally:
        return tally._replace(columns={n: changed.get(n, tally.columns[n]) for n in tasks})

    clipped = stream.clipped and updated(stream.clipped)
    return Stream(stream.survey._replace(tasks=tasks), updated(stream.tally), clipped)


def _check_continues(earlier: Survey, survey: Survey) -> None:
    if survey.max_cells != earlier.max_cells:
        raise ValueError(
            f"max_cells is {survey.max_cells:,}, but was {earlier.max_cells:,} for the "
            "earlier parts. Leave it out, or start again on a clone."
        )
    if late := [name for name in survey.tasks if name not in earlier.tasks]:
        raise ValueError(
            f"column {late[0]!r} would be binned now, but was not in the first part. Give "
            "it its type in every part, or list the columns to bin in columns."
        )
    if survey.tasks != earlier.tasks or _is_amounts(survey) != _is_amounts(earlier):
        raise ValueError(
            "the columns, special values, missing policy or use of the target differ from those "
            "of the earlier parts. Set them back, or start again on a clone."
        )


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


def _is_amounts(survey: Survey) -> bool:
    return survey.reading.kind == "continuous"
