"""From the flags of ``scorecard`` to a fitted card."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, get_args

from cutwise import _parameters as check
from cutwise._cli.files import Files
from cutwise._cli.fitting import classes_needed, describe_fit, source_of
from cutwise._cli.options import (
    KINDS_HELP,
    ColumnOptions,
    column_flag,
    flags_in,
    method_flag,
    parameter_flag,
)
from cutwise._cli.parameters import (
    TREND_HELP,
    MethodOptions,
    bin_size_flag,
    build_table,
    find_label,
)
from cutwise._cli.terminal import note
from cutwise._cli.training import Training
from cutwise._discretizers.base import Discretizer
from cutwise._models.scorecard.discretizing import DEFAULT_BINS, plan_of_given
from cutwise._models.scorecard.estimator import Lacking, Scorecard

_card = flags_in("Scorecard")


@dataclass(frozen=True)
class CardOptions:
    base_points: Annotated[float, _card("The score at the base odds.")] = 600
    base_odds: Annotated[float, _card("The odds against the event at the base score.")] = 50
    pdo: Annotated[float, _card("The points that double the odds.")] = 20
    integer_points: Annotated[bool, _card("Whether to round each bin's points.")] = True
    unseen_points: Annotated[
        str, _card("What a value that training lacked scores: neutral or worst.")
    ] = "neutral"
    min_iv: Annotated[float | None, _card("Drop columns with less information value.")] = None
    max_correlation: Annotated[
        float | None, _card("Drop a column that is more correlated with a stronger one.")
    ] = None
    drop_wrong_signs: Annotated[
        bool | None,
        _card(
            "Drop columns until no coefficient is negative, as a regression does by default.",
            "--drop-wrong-signs/--keep-wrong-signs",
        ),
    ] = None


@dataclass(frozen=True)
class CardColumns(ColumnOptions):
    """With the help of the flags that mean something else for a card."""

    target: Annotated[
        str | None,
        column_flag("The column of two classes. By default KEEL's output.", "--target", "-t"),
    ] = None
    kinds: Annotated[str | None, column_flag(KINDS_HELP, show_default="all")] = None


@dataclass(frozen=True)
class CardMethod(MethodOptions):
    """With the help of the flags that mean something else for a card."""

    method: Annotated[
        str | None,
        method_flag(
            "See 'cutwise methods'. By default joint, whose terms become the points. A regression "
            "follows any other.",
            *("--method", "-m"),
        ),
    ] = None
    min_bin_size: Annotated[
        str | None, bin_size_flag(show_default=f"{DEFAULT_BINS['min_bin_size']} for joint")
    ] = None
    trend: Annotated[
        str | None, parameter_flag(TREND_HELP, show_default=f"{DEFAULT_BINS['trend']} for joint")
    ] = None
    pos_label: Annotated[
        str | None, method_flag("The event, the bad outcome. Not needed if it is 1 or true.")
    ] = None
    encode: Annotated[str | None, method_flag("", hidden=True)] = None
    target_type: Annotated[str | None, method_flag("", hidden=True)] = None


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
    training = Training(files, columns, weight, fitted=bins and bins._binning())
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
