"""The commands that fit: `fit` and `scorecard`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any, get_args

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
from cutwise._cli.methods import TREND_HELP, MethodOptions, bin_size_flag, build_table
from cutwise._cli.terminal import note
from cutwise._data.labels import NotClassesError
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.table import TableDiscretizer
from cutwise._messages import counted, list_names
from cutwise._models.scorecard.discretizing import DEFAULT_BINS
from cutwise._models.scorecard.estimator import Lacking, Scorecard
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.numbers import USUAL_MISSING
from cutwise._sources.files.options import quoted
from cutwise._sources.files.source import FileRows, find_label

_card = flags_in("Scorecard")


def fit_files(source: FileRows, options: MethodOptions) -> TableDiscretizer:
    fitted = build_table(options, source)
    source.hold_if_short_and_wide()
    with classes_needed(source):
        fitted.fit(source)
    if options.pos_label is not None:
        # A method that needs no target ignores one that it cannot read, and the event with it.
        find_label(options.pos_label, next(iter(fitted.partitions_.values())).classes)
    _describe_fit(source, fitted)
    for name, reason in fitted.binning_.schema.left_out:
        if name not in source.left_alone:
            note(f"Left alone: {name!r}, as {reason}. To bin it, name it in --columns.")
    return fitted


def _describe_fit(source: FileRows, fitted: Discretizer) -> None:
    partitions = fitted.partitions_
    note(f"Fitted {counted(len(partitions), 'column')} on {counted(source.n_rows or 0, 'row')}.")
    if source.y is not None:
        note(_describe_target(source.y, next(iter(partitions.values()))))
    note(*source.remarks())
    for name, bins in partitions.items():
        if isinstance(bins, Groups) and name not in source.files.nominal:
            _point_out_markers(name, bins)
        if bins.coarseness:
            note(
                f"Coarsened: {name!r} has over {source.max_cells:,} distinct values (--max-cells). "
                f"The largest cell of several holds {100 * bins.coarseness:.2g}% of the rows."
            )


@contextmanager
def classes_needed(source: FileRows, *, takes_amounts: bool = True) -> Iterator[None]:
    try:
        yield
    except NotClassesError as error:
        if not error.looks_continuous:
            raise ValueError(f"the target {source.y!r} cannot be used: {error}") from None
        advice = "Name another column."
        if takes_amounts:
            advice = (
                "If it holds amounts, pass --target-type continuous, with --method variance, "
                "monotonic or an unsupervised one, and without --encode woe. If it holds labels, "
                "pass --target-type classes."
            )
        raise ValueError(
            f"the target {source.y!r} has fractions or too many distinct values to be "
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
    typed = method.pos_label
    weight_type = method.weight_type or "auto"
    method = replace(method, pos_label=None, weight_type=None)
    if bins is None:
        columns = replace(columns, kinds=columns.kinds or "all")
    elif method != CardMethod() or columns != CardColumns(
        columns.target, skip_unlabelled=columns.skip_unlabelled
    ):
        raise ValueError("--from-bins keeps those bins and columns, so no flag may choose others")
    source = FileRows(
        files,
        **asdict(columns),
        weight=weight,
        missing=method.missing,
        max_cells=max_cells,
        fitted=None if bins is None else (bins.binning_.schema, bins.partitions_),
    )
    if source.y is None:
        raise ValueError("a scorecard needs two classes. Name their column with --target.")
    settings: dict[str, Any] = asdict(options) | {"weight_type": weight_type}
    settings["unseen"] = settings.pop("unseen_points")
    card = Scorecard(bins or build_table(_with_defaults(method), source), **settings)
    if typed is not None:
        card.set_params(pos_label=source.label_for(typed))
    with classes_needed(source, takes_amounts=False):
        card.fit(source, None)
    _describe_fit(source, card.discretizer_)
    for name, dropped in card.review_.dropped.items():
        if name not in source.left_alone:
            note(f"Not on the card: {name!r}, as {dropped.reason}.")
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
