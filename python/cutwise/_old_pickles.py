"""Opens the pickles of earlier releases, whose private classes have since moved or gone."""

import sys
from collections import namedtuple
from functools import cache
from inspect import Parameter, signature
from types import ModuleType
from typing import Any

from cutwise._data.schema import Schema
from cutwise._data.target import Reading
from cutwise._fitting import tallies
from cutwise._fitting.stream import Stream
from cutwise._pickling import CLASSES

_GONE = {
    "_table.discretizer.Layout": "features has_target target weight",
    "_table.groups.Features": "names named roles",
    "_streaming.mixin._Stream": "layout survey has_target tally",
    "_streaming.layouts.AllColumns": "names",
    "_streaming.table_layout.SomeColumns": "labels numeric has_target roles binned",
}
# What a parameter meant before it was stored, where that is not today's default.
_EARLIER_DEFAULTS: dict[str, Any] = {"cv": None, "kinds": "number", "weight_type": "frequency"}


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


def register() -> None:
    """A pickle finds a class by its module's name, so the old modules must seem to exist."""
    classes = {cls.__name__: cls for cls in CLASSES.values()}
    classes |= {
        path.rpartition(".")[2]: namedtuple("Gone", fields) for path, fields in _GONE.items()
    }
    classes |= {name: getattr(tallies, name) for name in ("Survey", "ColumnTask")}
    for package, modules in _MODULES.items():
        for path in (package, *(f"{package}.{module}" for module in modules.split())):
            old = ModuleType(f"cutwise.{path}")
            vars(old).update(classes, __path__=[])
            sys.modules.setdefault(old.__name__, old)


def visibly_edited(partitions: dict[str, Any]) -> dict[str, Any]:
    """The first release kept no list of edits, but its bins may still show that there were some."""
    return {name: bins for name, bins in partitions.items() if bins.names or bins.counts is None}


def upgraded(state: dict[str, Any], estimator_class: type) -> dict[str, Any]:
    """A discretizer's attributes, as this release would have stored them."""
    state = with_earlier_defaults(estimator_class, state)
    if "partitions_" in state:
        state.setdefault("_file_reading", None)
    # These flags did not say which columns were edited.
    was_edited = state.pop("_is_edited", False) | state.pop("_has_unlisted_edits", False)
    if was_edited and "partitions_" in state:
        state["_inherited_edits"] = dict(state["partitions_"])
    if "_schema" in state or "partitions_" not in state:
        return state
    layout, stream = state.pop("_layout", None), state.get("_stream")
    if layout is None:
        has_target = stream is not None and stream.has_target
        schema = Schema((*state["partitions_"],), "feature_names_in_" in state, False, has_target)
    else:
        numeric = () if stream is None else stream.layout.numeric
        kinds: Any = tuple("number" if is_numeric else None for is_numeric in numeric)
        names, named, _ = layout.features
        schema = Schema(tuple(names), named, True, *layout[1:], kinds=kinds)  # type: ignore[misc]
    if stream is not None:
        is_required = any(task.needs_target for task in stream.survey.tasks.values())
        stream = Stream(stream.survey._replace(reading=Reading(required=is_required)), stream.tally)
    if edited := visibly_edited(state["partitions_"]):
        state.setdefault("_inherited_edits", edited)
    return state | {
        "_schema": schema,
        "_stream": stream,
        "_held": None,
        "_intercept": None,
    }
