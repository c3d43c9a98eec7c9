"""Fits on files in bounded memory."""

import shlex
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from cutwise._cli.parameters import MethodOptions, build_table, find_label
from cutwise._cli.terminal import counted, note, quoted
from cutwise._cli.training import Batch, Training
from cutwise._cli.values import USUAL_MISSING
from cutwise._data.kinds import missing_rows
from cutwise._data.labels import NotClassesError
from cutwise._data.schema import Schema
from cutwise._fitting.source import fit_source
from cutwise._fitting.tally import Survey, Tally
from cutwise._messages import list_names
from cutwise._methods.table import TableDiscretizer
from cutwise._partition.bins import Bins
from cutwise._partition.groups import Groups

# A column has suspiciously many levels above the latter, or between them if half its rows differ.
_FEW_LEVELS, _MANY_LEVELS = 30, 1000


def fit_files(training: Training, options: MethodOptions, max_cells: int) -> TableDiscretizer:
    fitted, method = build_table(options, training)
    forms, features = training.forms, tuple(training.features)
    kinds = tuple(forms[name].kind if name in forms else None for name in features)
    has_target = training.target is not None
    schema = Schema(features, True, True, has_target, training.target, training.weight, kinds)

    def read(survey: Survey) -> Tally | None:
        tally = None
        if training.is_continuous and survey.reading.kind == "either":
            # A batch may lack the fractions that others have.
            survey = survey._replace(reading=survey.reading._replace(kind="continuous"))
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
    note(f"Fitted {counted(len(forms), 'column')} on {counted(tally.n_weighted, 'row')}.")
    if training.target is not None:
        note(_describe_target(training.target, next(iter(partitions.values()))))
    training.report()
    for name, partition in partitions.items():
        if isinstance(partition, Groups):
            _doubt_levels(name, partition, tally.n_weighted)
        if partition.coarseness:
            note(
                f"Coarsened: {name!r} has over {max_cells:,} distinct values (--max-cells). The "
                f"largest cell of several holds {100 * partition.coarseness:.2g}% of the rows."
            )
    return fitted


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
                "monotonic or an unsupervised one, and without --encode woe."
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


def _doubt_levels(name: str, bins: Groups, n_rows: int) -> None:
    levels = [str(level) for group in bins.groups for level in group]
    if len(levels) > min(_MANY_LEVELS, max(_FEW_LEVELS, n_rows / 2)):
        note(
            f"Many levels: {name!r} has {len(levels):,}, such as {quoted(levels[0])}. If it holds "
            f"identifiers or free text, pass --exclude {name!r}."
        )
    markers = (own for own in levels if own and own.strip().lower() in ("", *USUAL_MISSING))
    for marker in islice(markers, 3):
        note(
            f"{quoted(marker)} was taken as a level of {name!r}. If it marks a missing value, pass "
            f"--na {shlex.quote(marker)}."
        )
    first: dict[str, str] = {}
    for level in levels:
        plain = " ".join(unicodedata.normalize("NFKC", level).casefold().split())
        if (twin := first.setdefault(plain, level)) != level:
            note(f"Like levels: {name!r} has both {quoted(twin)} and {quoted(level)}.")
            break


def _refuse_missing(batch: Batch, training: Training) -> None:
    for name, column in zip(*batch.table, strict=True):
        if missing_rows(column).any():
            raise ValueError(
                f"{training.files}: column {name!r} has missing values, and --missing is error"
            )
