"""Fits on files in bounded memory."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._cli.forms import Form
from cutwise._cli.parameters import MethodOptions, build_table, find_label
from cutwise._cli.terminal import note, quoted
from cutwise._cli.training import Batch, Training
from cutwise._cli.values import USUAL_MISSING
from cutwise._data.kinds import missing_rows
from cutwise._data.labels import NotClassesError
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._data.target import read_target
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.table import TableDiscretizer
from cutwise._fitting.rows import fit_rows
from cutwise._fitting.source import Source
from cutwise._fitting.tallies import Survey, Tally
from cutwise._messages import counted, list_names

_MIN_WIDE_COLUMNS, _MAX_HELD_VALUES = 500, 2**25


def fit_files(training: Training, options: MethodOptions, max_cells: int) -> TableDiscretizer:
    fitted, schema = build_table(options, training), training.schema()
    with classes_needed(training):
        if _is_short_and_wide(training, max_cells):
            n_rows = _fit_whole(training, fitted, options)
        else:
            source = source_of(training, options.missing, max_cells)
            first = source.first_tally(fitted._plan(schema))
            _set_event(fitted, options.pos_label, first.classes)
            fitted._fit_source(schema, source)
            n_rows = first.n_weighted
    describe_fit(training, fitted, n_rows, max_cells)
    for name, reason in fitted._binning().schema.left_out:
        if name not in training.left_alone:
            note(f"Left alone: {name!r}, as {reason}. To bin it, name it in --columns.")
    return fitted


def _set_event(table: TableDiscretizer, typed: str | None, classes: tuple[Any, ...] | None) -> None:
    """The event is typed as text, and which label it means shows only once the rows are read."""
    if typed is not None:
        owner: Any = table.method or table
        owner.set_params(pos_label=find_label(typed, classes))


def _is_short_and_wide(training: Training, max_cells: int) -> bool:
    """Its summaries would be exact, and cost far more to make one by one than its rows to hold."""
    n_rows, n_columns = training.n_rows, len(training.forms)
    return (
        n_columns >= _MIN_WIDE_COLUMNS
        and n_rows <= min(max_cells, _MAX_HELD_VALUES // n_columns)
        and set(training.forms.values()) in ({Form()}, {Form(float32=True)})
    )


def _fit_whole(training: Training, fitted: TableDiscretizer, options: MethodOptions) -> int:
    """Fits on all rows at once, and gives the number of those that have weight."""
    schema, names = training.schema(), list(training.forms)
    batches = list(training.batches(names))
    for batch in batches if options.missing == "error" else ():
        _refuse_missing(batch, training)
    X = np.hstack([np.array(batch.table.columns) for batch in batches]).T
    y = weights = None
    if training.target is not None:
        y = pa.chunked_array([own for b in batches for own in b.y.chunks], batches[0].y.type)
    if training.weight is not None:
        weights = np.concatenate([np.asarray(batch.weights) for batch in batches])
    if not len(X) or (weights is not None and not weights.any()):
        raise ValueError("there are no rows with a weight above zero, so there is nothing to fit")
    target = read_target(y, weights, len(X), fitted._plan(schema).reading())
    _set_event(fitted, options.pos_label, target.outcome.classes)
    binned = Schema(tuple(names), named=True, has_target=schema.has_target)
    plan = fitted._plan_anew(schema)._replace(schema=binned)
    fitted._hold(schema, fit_rows(plan, Input(X), y, weights))
    return target.n_weighted


def source_of(training: Training, missing: str | None, max_cells: int) -> Source:
    def read(survey: Survey) -> Tally | None:
        tally = None
        if training.is_continuous and survey.reading.kind == "either":
            # A batch may lack the fractions that others have.
            survey = survey._replace(reading=survey.reading._replace(kind="continuous"))
        for batch in training.batches(list(survey.kinds)):
            if missing == "error":
                _refuse_missing(batch, training)
            tally = survey.merge(tally, survey.tally(*batch))
        return tally

    # The pass that checked the columns counts too.
    markers = tuple(filter(None, (marker.strip() for marker in training.files.options.na or ())))
    return Source(read, max_cells, n_passes=1, missing_texts=markers)


def describe_fit(training: Training, fitted: Discretizer, n_rows: int, max_cells: int) -> None:
    partitions = fitted.partitions_
    note(f"Fitted {counted(len(partitions), 'column')} on {counted(n_rows, 'row')}.")
    if training.target is not None:
        note(_describe_target(training.target, next(iter(partitions.values()))))
    training.report()
    for name, partition in partitions.items():
        if isinstance(partition, Groups) and name not in training.files.nominal:
            _point_out_markers(name, partition)
        if partition.coarseness:
            note(
                f"Coarsened: {name!r} has over {max_cells:,} distinct values (--max-cells). The "
                f"largest cell of several holds {100 * partition.coarseness:.2g}% of the rows."
            )


@contextmanager
def classes_needed(training: Training, *, takes_amounts: bool = True) -> Iterator[None]:
    try:
        yield
    except NotClassesError as error:
        if not error.looks_continuous:
            raise ValueError(f"the target {training.target!r} cannot be used: {error}") from None
        advice = "Name another column."
        if takes_amounts:
            advice = (
                "If it holds amounts, pass --target-type continuous, with --method variance, "
                "monotonic or an unsupervised one, and without --encode woe. If it holds labels, "
                "pass --target-type classes."
            )
        raise ValueError(
            f"the target {training.target!r} has fractions or too many distinct values to be "
            f"class labels. {advice}"
        ) from None


def _describe_target(target: str, bins: Bins) -> str:
    if bins.continuous:
        return f"The target {target!r} is continuous."
    if bins.classes is None:
        return f"The target {target!r} does not hold classes, and was not used."
    return f"Classes of {target!r}: {list_names(list(bins.classes))[1:-1]}"


def _point_out_markers(name: str, bins: Groups) -> None:
    levels = [str(level) for group in bins.groups for level in group]
    markers = (own for own in levels if own and own.strip().lower() in ("", *USUAL_MISSING))
    for marker in islice(markers, 3):
        note(
            f"{quoted(marker)} was taken as a level of {name!r}. If it marks a missing value, pass "
            f"--na {shlex.quote(marker)}."
        )


def _refuse_missing(batch: Batch, training: Training) -> None:
    for name, column in zip(*batch.table, strict=True):
        if missing_rows(column).any():
            raise ValueError(
                f"{training.files}: column {name!r} has missing values, and --missing is error"
            )
