"""The commands that fit: `fit` and `scorecard`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from cutwise import _parameters as check
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._cli.flags import (
    KINDS_HELP,
    ColumnOptions,
    column_flag,
    flags_in,
    method_flag,
    parameter_flag,
)
from cutwise._cli.methods import TREND_HELP, MethodOptions, bin_size_flag, build_table, find_label
from cutwise._cli.terminal import note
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
from cutwise._models.scorecard.discretizing import DEFAULT_BINS, plan_of_given
from cutwise._models.scorecard.estimator import Lacking, Scorecard
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.forms import Form
from cutwise._sources.files.numbers import USUAL_MISSING
from cutwise._sources.files.options import quoted
from cutwise._sources.files.source import Part, Training

_card = flags_in("Scorecard")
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
    markers = tuple(filter(None, training.files.options.markers))
    return Source(read, max_cells, n_passes=1, missing_texts=markers)


def describe_fit(training: Training, fitted: Discretizer, n_rows: int, max_cells: int) -> None:
    partitions = fitted.partitions_
    note(f"Fitted {counted(len(partitions), 'column')} on {counted(n_rows, 'row')}.")
    if training.target is not None:
        note(_describe_target(training.target, next(iter(partitions.values()))))
    note(*training.remarks())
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
    markers = (level for level in levels if level and level.strip().lower() in ("", *USUAL_MISSING))
    for marker in islice(markers, 3):
        note(
            f"{quoted(marker)} was taken as a level of {name!r}. If it marks a missing value, pass "
            f"--na {shlex.quote(marker)}."
        )


def _refuse_missing(batch: Part, training: Training) -> None:
    for name, column in zip(*batch.table, strict=True):
        if missing_rows(column).any():
            raise ValueError(
                f"{training.files}: column {name!r} has missing values, and --missing is error"
            )


@dataclass(frozen=True)
class CardOptions:
    base_points: float = _card("The score at the base odds.", default=600)
    base_odds: float = _card("The odds against the event at the base score.", default=50)
    pdo: float = _card("The points that double the odds.", default=20)
    integer_points: bool = _card("Whether to round each bin's points.", default=True)
    unseen_points: str = _card(
        "What a value that training lacked scores: neutral or worst.", default="neutral"
    )
    min_iv: float | None = _card("Drop columns with less information value.")
    max_correlation: float | None = _card(
        "Drop a column that is more correlated with a stronger one."
    )
    drop_wrong_signs: bool | None = _card(
        "Drop columns until no coefficient is negative, as a regression does by default.",
        "--drop-wrong-signs/--keep-wrong-signs",
    )


@dataclass(frozen=True)
class CardColumns(ColumnOptions):
    """With the help of the flags that mean something else for a card."""

    target: str | None = column_flag(
        "The column of two classes. By default KEEL's output.", "--target", "-t"
    )
    kinds: str | None = column_flag(KINDS_HELP, show_default="all")


@dataclass(frozen=True)
class CardMethod(MethodOptions):
    """With the help of the flags that mean something else for a card."""

    method: str | None = method_flag(
        "See 'cutwise methods'. By default joint, whose terms become the points. A regression "
        "follows any other.",
        "--method",
        "-m",
    )
    min_bin_size: str | None = bin_size_flag(
        show_default=f"{DEFAULT_BINS['min_bin_size']} for joint"
    )
    trend: str | None = parameter_flag(
        TREND_HELP, show_default=f"{DEFAULT_BINS['trend']} for joint"
    )
    pos_label: str | None = method_flag(
        "The event, the bad outcome. Not needed if it is 1 or true."
    )
    encode: str | None = method_flag("", hidden=True)
    target_type: str | None = method_flag("", hidden=True)


def fit_card(
    files: Files,
    columns: CardColumns,
    weight: str | None,
    method: CardMethod,
    options: CardOptions,
    bins: Discretizer | None,
    max_cells: int,
) -> Scorecard:
    """``bins`` are fitted ones to keep."""
    check.choice("--unseen-points", options.unseen_points, get_args(Lacking))
    typed, weight_type = method.pos_label, method.weight_type or "auto"
    method = replace(method, pos_label=None, weight_type=None)
    if bins is None:
        columns = replace(columns, kinds=columns.kinds or "all")
    elif method != CardMethod() or columns != CardColumns(
        columns.target, skip_unlabelled=columns.skip_unlabelled
    ):
        raise ValueError("--from-bins keeps those bins and columns, so no flag may choose others")
    training = Training(
        files,
        **asdict(columns),
        weight=weight,
        fitted=None if bins is None else (bins._binning().schema, bins.partitions_),
    )
    if training.target is None:
        raise ValueError("a scorecard needs two classes. Name their column with --target.")
    settings: dict[str, Any] = asdict(options) | {"weight_type": weight_type}
    settings["unseen"] = settings.pop("unseen_points")
    card = Scorecard(bins or build_table(_with_defaults(method), training), **settings)
    schema, source = training.schema(in_model=True), source_of(training, method.missing, max_cells)
    with classes_needed(training, takes_amounts=False):
        if bins is None:
            plan = card._bins_to_fit()._plan(schema)
        else:
            plan = plan_of_given(bins, card._usable(bins, schema))
        first = source.first_tally(plan)
        if typed is not None:
            card.set_params(pos_label=find_label(typed, first.classes))
        card._fit_source(schema, source)
    describe_fit(training, card.discretizer_, first.n_weighted, max_cells)
    for name, reason in card._dropped.items():
        if name not in training.left_alone:
            note(f"Not on the card: {name!r}, as {reason}.")
    return card


def _with_defaults(given: CardMethod) -> CardMethod:
    """Those of `Scorecard`, for the flags that were left out."""
    if given.encode is not None:
        raise ValueError("a scorecard gives points, so it has no --encode")
    given = replace(given, target_type=given.target_type or "classes")
    if given.cuts or given.method not in (None, "joint"):
        return given
    size = DEFAULT_BINS["min_bin_size"] if given.min_bin_size is None else given.min_bin_size
    return replace(
        given, method="joint", trend=given.trend or DEFAULT_BINS["trend"], min_bin_size=size
    )
