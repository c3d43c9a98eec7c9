"""Opens the files and pickles of earlier releases. No other module knows their forms."""

import sys
from collections import namedtuple
from dataclasses import replace
from functools import cache
from inspect import Parameter, signature
from types import ModuleType
from typing import Any

from cutwise._additive.card import Bands, Card, Scale
from cutwise._data.schema import Schema
from cutwise._data.target import Reading
from cutwise._discretizers.base import Discretizer, binning_by_parameters, hold
from cutwise._fitting.stream import Stream
from cutwise._fitting.tallies import Survey
from cutwise._models.scorecard.estimator import Review, Scorecard
from cutwise._models.scorecard.model import Coefficient
from cutwise._models.scorecard.scaling import earlier_baselines, in_points, scoring_bins
from cutwise._models.scorecard.selection import DroppedColumn, information_value
from cutwise._pickling import CLASSES

_MODULES = {
    "_analysis": "report validation",
    "_binning": "history",
    "_data": "moments summary",
    "_fitting": "column_tally tally",
    "_methods": "base fixed_sets function fuzzy joint merging monotonic registry splitting "
    "supervised table together unsupervised variance",
    "_mufcm": "",
    "_networks": "calibration committee estimators layer scaling training",
    "_partition": "bins groups partition sets times",
    "_rules": "classifier wording",
    "_scorecard": "estimator",
    "_streaming": "layouts mixin table_layout tally",
    "_table": "discretizer groups",
}
# The named tuples that are gone. Earlier releases had only the first of the fields.
_GONE = {
    "Layout": "features has_target target weight",
    "Features": "names named roles",
    "_Stream": "layout survey has_target tally",
    "AllColumns": "names",
    "SomeColumns": "labels numeric has_target roles binned",
    "Survey": "tasks max_cells n_jobs zones partitions reading suspects",
    "ColumnTask": "special refuses_missing needs_target kind",
}
# What a parameter meant before it was stored, where that is not today's default.
_EARLIER_DEFAULTS: dict[str, Any] = {"cv": None, "kinds": "number", "weight_type": "frequency"}


def register() -> None:
    """A pickle finds a class by its module's name, so the old modules must seem to exist."""
    classes = {cls.__name__: cls for cls in CLASSES.values()}
    for name, fields in _GONE.items():
        classes[name] = namedtuple(name, fields, defaults=[None] * len(fields.split()))
    for package, modules in _MODULES.items():
        for path in (package, *(f"{package}.{module}" for module in modules.split())):
            old = ModuleType(f"cutwise.{path}")
            vars(old).update(classes, __path__=[])
            sys.modules.setdefault(old.__name__, old)


def with_earlier_defaults(estimator_class: type, stored: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a file or a pickle, and those that its release lacked or left out."""
    absent = {
        name: _EARLIER_DEFAULTS.get(name, parameter.default)
        for name, parameter in _parameters_of(estimator_class).items()
        if name not in stored and parameter.default is not Parameter.empty
    }
    return stored | absent


@cache
def _parameters_of(estimator_class: type) -> dict[str, Parameter]:
    """A user's subclass may name only some of those that it has."""
    ours = next(base for base in estimator_class.__mro__ if base.__module__.startswith("cutwise."))
    return dict(signature(ours).parameters)


def visibly_edited(partitions: dict[str, Any]) -> dict[str, Any]:
    """The first release kept no list of edits, but its bins may still show that there were some."""
    return {name: bins for name, bins in partitions.items() if bins.names or bins.counts is None}


def upgrade(estimator: Any) -> None:
    """Gives an estimator the attributes that this release would have pickled."""
    state = vars(estimator)
    state.update(with_earlier_defaults(type(estimator), state))
    if "partitions_" in state:
        _upgrade_discretizer(estimator)
    elif isinstance(estimator, Scorecard) and "_held" in state:
        _upgrade_scorecard(estimator)
    elif "_learned" in state and not state["_learned"].labels:
        state["_learned"] = state["_learned"].labelled_by_points()


def _upgrade_discretizer(discretizer: Discretizer) -> None:
    state = discretizer.__dict__
    partitions, stream = state.pop("partitions_"), state.pop("_stream", None)
    state.pop("_held", None)
    # These flags did not say which columns were edited.
    if state.pop("_is_edited", False) | state.pop("_has_unlisted_edits", False):
        state["_inherited_edits"] = dict(partitions)
    if (schema := state.pop("_schema", None)) is None:
        schema = _first_schema(state, partitions, stream)
        if edited := visibly_edited(partitions):
            state.setdefault("_inherited_edits", edited)
    is_named = schema.named and "feature_names_in_" in state
    schema = replace(schema, named=is_named, file_reading=state.pop("_file_reading", None))
    binning = binning_by_parameters(discretizer, schema, partitions, state.pop("_intercept", None))
    hold(discretizer, binning, state.get("n_iter_", 0))
    if stream is not None:
        state["_stream"] = Stream(
            _survey(stream.survey), stream.tally, getattr(stream, "clipped", None)
        )


def _first_schema(state: dict[str, Any], partitions: dict[str, Any], stream: Any) -> Schema:
    if (layout := state.pop("_layout", None)) is None:
        has_target = stream is not None and stream.has_target
        return Schema(tuple(partitions), "feature_names_in_" in state, False, has_target)
    numeric = () if stream is None else stream.layout.numeric
    kinds: Any = tuple("number" if is_numeric else None for is_numeric in numeric)
    names, named, _ = layout.features
    return Schema(tuple(names), named, True, layout.has_target, layout.target, layout.weight, kinds)


def _survey(old: Any) -> Survey:
    tasks = old.tasks.items()
    return Survey(
        kinds={name: task.kind or "number" for name, task in tasks},
        reading=old.reading or Reading(required=any(task.needs_target for _, task in tasks)),
        special={name: task.special for name, task in tasks},
        complete=frozenset(name for name, task in tasks if task.refuses_missing),
        suspects=old.suspects or frozenset(),
        max_cells=old.max_cells,
        n_jobs=old.n_jobs,
    )


def _upgrade_scorecard(scorecard: Scorecard) -> None:
    state, binning = scorecard.__dict__, scorecard.discretizer_.binning_
    points, scale, neutral, unseen, bands, roles = state.pop("_held")
    scoring = scoring_bins(binning, points, state.pop("_columns", None))
    model, reasons = in_points(scoring, points), state.pop("_dropped")
    best = state.pop("_best", None) or earlier_baselines(model)
    card = Card(scoring, model, Scale(*scale), neutral, unseen, best, Bands(*bands))
    scorecard.card_ = card.with_roles(*roles)
    if (iv := state.pop("_dropped_iv", None)) is None:
        iv = {name: information_value(binning.partitions[name]) for name in reasons}
    coefficients = tuple(
        Coefficient(*fields)
        if len(fields) == len(Coefficient._fields)
        else Coefficient.by_wald(*fields)
        for fields in state.pop("_coefficients")
    )
    state.pop("_stores_all_bins", None)
    dropped = {name: DroppedColumn(reason, iv[name]) for name, reason in reasons.items()}
    scorecard.review_ = Review(dropped, coefficients)
