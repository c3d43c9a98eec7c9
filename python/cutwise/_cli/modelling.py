"""From the flags of `model` to the joint model that suits the target."""

from dataclasses import replace
from typing import Any

from cutwise._cli.by_column import given_pairs, given_trends
from cutwise._cli.fitting import (
    classes_needed,
    describe_fit,
    given_parameters,
)
from cutwise._cli.flags import ModelOptions, TargetOptions
from cutwise._cli.terminal import note
from cutwise._models.joint.base import JointModel
from cutwise._models.joint.estimators import JointClassifier, JointRegressor, JointSurvival
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ColumnOptions
from cutwise._sources.files.source import FileRows, Span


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
    return FileRows(files, columns, weight, kind, missing, max_cells, span=_span(target))


def _span(target: TargetOptions) -> Span | None:
    if target.time is not None:
        return Span("time", target.time)
    return None if target.exposure is None else Span("exposure", target.exposure)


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
