"""From the flags of `model` to the joint model that suits the target."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

from dataclasses import dataclass, replace
from typing import Any, get_args

from cutwise import _parameters as check
from cutwise._cli.by_column import given_pairs, given_trends
from cutwise._cli.fitting import (
    MAX_PAIRS_HELP,
    PAIRS_HELP,
    TRENDS,
    bin_size,
    classes_needed,
    describe_fit,
    given_parameters,
    same_flag,
)
from cutwise._cli.terminal import flag, note
from cutwise._models.joint.base import JointModel
from cutwise._models.joint.estimators import JointClassifier, JointRegressor, JointSurvival
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import KINDS_HELP, ColumnOptions, column_flag, flags_in
from cutwise._sources.files.source import FileRows, Span
from cutwise._types import TargetType

_target = flags_in("Target")
_method = flags_in("Method")


@dataclass(frozen=True)
class ModelColumns(ColumnOptions):
    """With the help of the flags that mean something else for a model."""

    columns: list[str] | None = column_flag(
        "The columns to use, with commas between. By default all but identifiers.",
        "--columns",
        "-c",
    )
    kinds: str | None = column_flag(KINDS_HELP, default="all")


@dataclass(frozen=True)
class TargetOptions:
    target_type: str | None = _target(
        "classes or continuous. By default fractions or over 20 numbers are amounts."
    )
    pos_label: list[str] | None = _target(
        "The event, by default the later of two classes. Repeat it for several labels."
    )
    family: str | None = _target(
        "For amounts: normal, poisson, gamma, tweedie or fraction. auto is poisson with "
        "--exposure, and otherwise normal or poisson, whichever fits better.",
        show_default="auto",
    )
    power: float | None = _target("For --family tweedie, from 1 to 2.", show_default="1.5")
    exposure: str | None = _target(
        "The column of exposures, such as years insured. The model is then of a rate."
    )
    time: str | None = _target("For survival, the column of times to the event or to censoring.")
    event: str | None = _target(
        "For survival, the column that is 1 or true, and 0 or false where the time is censored."
    )

    def __post_init__(self) -> None:
        if self.target_type is not None:
            check.choice("--target-type", self.target_type, get_args(TargetType))
        if self.event is not None and self.time is None:
            raise ValueError("--event needs --time, the column of times to the event")
        if len(implied := self._implied()) > 1:
            (first, one), (second, other), *_ = implied.items()
            raise ValueError(f"{one} is for {first}, but {other} is for {second}. Drop one.")

    def _implied(self) -> dict[str, str]:
        """Each kind of target that some flag asks for, with that flag."""
        kinds = {"pos_label": "classes", "time": "survival"}
        kinds |= dict.fromkeys(["family", "power", "exposure"], "amounts")
        implied = {kind: flag(key) for key, kind in kinds.items() if getattr(self, key) is not None}
        if self.target_type in ("classes", "continuous"):
            kind = "classes" if self.target_type == "classes" else "amounts"
            implied[kind] = f"--target-type {self.target_type}"
        return implied

    @property
    def declared_type(self) -> str | None:
        """How the target's column is to be read, if the flags tell."""
        if self._implied().keys() & {"amounts", "survival"}:
            return "continuous"
        return "classes" if self.target_type == "classes" else None

    @property
    def span(self) -> Span | None:
        if self.time is not None:
            return Span("time", self.time)
        return None if self.exposure is None else Span("exposure", self.exposure)


@dataclass(frozen=True)
class ModelOptions:
    pairs: list[str] | None = _method(PAIRS_HELP, show_default="auto")
    max_pairs: int = _method(MAX_PAIRS_HELP, default=JointModel.max_pairs)
    fuzzy: bool | None = _method("Give numbers fuzzy sets, and so terms without jumps.", "--fuzzy")
    trend: list[str] | None = _method(f"{TRENDS}, for all columns or as age=peak. Repeatable.")
    cuts: list[str] | None = _method(
        "Bins to keep: age=18,65 for one column, or job=clerk,typist for a group. Repeatable."
    )
    special: list[str] | None = same_flag("special")
    penalty: float = _method("The cost of each further bin.", default=JointModel.penalty)
    max_bins: int | None = _method("The most bins of a column in each term.")
    min_bin_size: str | None = bin_size()
    min_level_size: float | None = same_flag("min_level_size")
    missing: str | None = _method(
        "What a missing value gives: bin, merge or error.", show_default="bin"
    )
    unseen: str | None = same_flag("unseen")
    weight_type: str | None = same_flag("weight_type")


def training_rows(
    files: Files,
    columns: ColumnOptions,
    target: TargetOptions,
    weight: str | None,
    missing: str | None,
    max_cells: int,
) -> FileRows:
    if target.event is not None:
        if columns.target is not None:
            raise ValueError("--time and --event are the target together, so drop --target")
        columns = replace(columns, target=target.event)
    if not columns.target and len(files.outputs) != 1:
        if target.time is not None:
            raise ValueError("--time needs --event, the column that is 0 where a time is censored")
        raise ValueError("a model needs a target. Name it with --target, or --time and --event.")
    kind = target.declared_type
    return FileRows(files, columns, weight, kind, missing, max_cells, span=target.span)


def fit_model(source: FileRows, target: TargetOptions, options: ModelOptions) -> JointModel:
    settings = _settings(source, options)
    span = None if source.span is None else source.span.name
    source.hold_if_short_and_wide()
    model: JointModel
    if target.time is not None:
        model = JointSurvival(**settings).fit(source, (span, source.y))
    elif source.settle_target_type() == "continuous":
        if target.pos_label is not None:
            raise ValueError(f"--pos-label is for classes, but {source.y!r} holds amounts")
        settings |= {"family": "auto" if target.family is None else target.family}
        model = JointRegressor(**settings, power=target.power).fit(source, None, exposure=span)
    else:
        event = source.event_for(target.pos_label, is_binary=True) if target.pos_label else None
        with classes_needed(source, takes_amounts=False):
            model = JointClassifier(**settings, pos_label=event).fit(source, None)
    describe_fit(source, model.partitions_)
    classes = model.classes_.tolist() if isinstance(model, JointClassifier) else []
    if len(classes) > 2 and not isinstance(classes[0], str) and target.declared_type is None:
        note(f"If {source.y!r} holds counts or amounts, pass --target-type continuous.")
    return model


def _settings(source: FileRows, options: ModelOptions) -> dict[str, Any]:
    settings = given_parameters(options, source) | source.selection()
    # The source has already left out the columns of other kinds.
    del settings["kinds"]
    if options.pairs is not None:
        settings["pairs"] = given_pairs(options.pairs, source)
    if options.trend is not None:
        settings["trend"] = given_trends(options.trend, source)
    if (cuts := settings.pop("cuts", None)) is not None:
        settings["per_column"] = (
            cuts if isinstance(cuts, dict) else dict.fromkeys(source.forms, cuts)
        )
    return settings
