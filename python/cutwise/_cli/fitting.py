"""Fits on files in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from cutwise._cli.parameters import MethodOptions, build_discretizer, find_label
from cutwise._cli.terminal import counted, note
from cutwise._cli.training import Batch, Training
from cutwise._data.labels import NotClassesError
from cutwise._data.schema import Schema
from cutwise._fitting.source import fit_source
from cutwise._fitting.tally import Survey, Tally
from cutwise._messages import list_names
from cutwise._methods.table import TableDiscretizer
from cutwise._types import Label


def fit_files(training: Training, options: MethodOptions, max_cells: int) -> TableDiscretizer:
    binned, has_target = training.binned, training.target is not None
    method = build_discretizer(options, binned, has_target)
    # These are the table's own, so that they can be set again on the loaded object.
    shared = {key: getattr(options, key) for key in ("encode", "missing") if getattr(options, key)}
    fitted = TableDiscretizer(method, columns=binned, **shared)
    schema = Schema((*training.features,), True, True, has_target, training.target, training.weight)

    def read(survey: Survey) -> Tally | None:
        tally = None
        for batch in training.batches(list(survey.kinds)):
            if options.missing == "error":
                _refuse_missing(batch, training)
            tally = survey.merge(tally, survey.tally(*batch))
        return tally

    with classes_needed(training):
        # The event is typed as text, and which label it means shows only in the first pass.
        tally = read(Survey.of(fitted._plan(schema), max_cells))
        if tally and options.pos_label is not None:
            method.set_params(pos_label=find_label(options.pos_label, tally.classes))
        fitted._hold(schema, fit_source(fitted._plan(schema), read, max_cells, tally))
    assert tally is not None
    partitions = fitted.partitions_
    note(f"Fitted {counted(len(binned), 'column')} on {counted(tally.n_weighted, 'row')}.")
    if training.target is not None:
        note(_describe_classes(training.target, partitions[binned[0]].classes))
    training.report()
    for name, partition in partitions.items():
        if partition.coarseness:
            note(
                f"Coarsened: {name!r} has over {max_cells:,} distinct values (--max-cells). The "
                f"largest cell of several holds {100 * partition.coarseness:.2g}% of the rows."
            )
    return fitted


@contextmanager
def classes_needed(training: Training) -> Iterator[None]:
    try:
        yield
    except NotClassesError:
        raise ValueError(
            f"the target {training.target!r} has fractions or too many distinct values to be "
            "class labels. Name another column, or fit by an unsupervised --method."
        ) from None


def _describe_classes(target: str, classes: tuple[Label, ...] | None) -> str:
    if classes is None:
        return f"The target {target!r} does not hold classes, and was not used."
    return f"Classes of {target!r}: {list_names(list(classes))[1:-1]}"


def _refuse_missing(batch: Batch, training: Training) -> None:
    for name, column in zip(*batch.table, strict=True):
        if np.isnan(column).any():
            raise ValueError(
                f"{training.files}: column {name!r} has missing values, and --missing is error"
            )
