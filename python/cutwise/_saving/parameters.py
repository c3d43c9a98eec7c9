"""An estimator's class and parameters as JSON. Only our own classes can be named."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from cutwise import _parameters as check
from cutwise._data import times
from cutwise._data.times import TIME_TYPES, Clock
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.function import FunctionDiscretizer, UnsavedFunction, name_of
from cutwise._discretizers.fuzzy import FixedSetsDiscretizer
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import TableDiscretizer
from cutwise._discretizers.table_plan import as_given
from cutwise._saving.fields import (
    DamagedError,
    Node,
    read_plain,
    read_time,
    write_plain,
    write_time,
)

_Estimator = TypeVar("_Estimator")

MAX_DEPTH = 16
_SPLITTERS = {
    splitter.__name__: splitter
    for splitter in (KFold, StratifiedKFold, GroupKFold, StratifiedGroupKFold)
}


def discretizer_classes() -> dict[str, type[Discretizer]]:
    named = {name: info.discretizer for name, info in methods().items()}
    unlisted = {"function": FunctionDiscretizer, "fixed-sets": FixedSetsDiscretizer}
    return named | unlisted | {"table": TableDiscretizer}


def write_estimator(estimator: Discretizer) -> dict[str, Any]:
    names = {known: name for name, known in discretizer_classes().items()}
    if type(estimator) not in names:
        raise TypeError(
            f"only cutwise's own discretizers can be saved, since loading runs no other code, "
            f"got a {type(estimator).__name__}. Use pickle for a class of your own."
        )
    given = estimator.get_params(deep=False)
    if isinstance(estimator, TableDiscretizer):
        # A frozen entry of per_column is written as its cuts. The partitions have the rest.
        given |= as_given(given)
    return {"method": names[type(estimator)], "parameters": write_parameters(given)}


def write_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: write_value(name, value) for name, value in given.items()}


def write_value(name: str, value: Any) -> Any:
    if value is None:
        return value
    if isinstance(value, TIME_TYPES):
        time, clock = times.read_time(value)
        return {"time": write_time(time), "clock": clock}
    if isinstance(value, str | bool | np.bool_) or (check.is_real(value) and value == value):
        return write_plain(value)
    if type(value) in _SPLITTERS.values():
        settings = {key: write_value(name, setting) for key, setting in vars(value).items()}
        return {"splitter": type(value).__name__, **settings}
    if isinstance(value, Discretizer):
        return write_estimator(value)
    if name == "function" and callable(value):
        return {"function": name_of(value)}
    if isinstance(value, Mapping):
        # A list of pairs, because the keys of a JSON object cannot be column positions.
        return {
            "entries": [
                [write_value(name, key), write_value(name, entry)] for key, entry in value.items()
            ]
        }
    if isinstance(value, bytes) or not hasattr(value, "__len__"):
        raise TypeError(check.refusal(name, "made of numbers, text, lists and dicts", value))
    ordered = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return [write_value(name, entry) for entry in ordered]


def read_estimator(node: Node, depth: int = 0) -> Discretizer:
    fields, classes = node.members(["method", "parameters"]), discretizer_classes()
    return from_parameters(fields["parameters"], classes[fields["method"].choice(classes)], depth)


def from_parameters(node: Node, estimator_class: type[_Estimator], depth: int = 0) -> _Estimator:
    """An unfitted estimator. Its next fit checks the values."""
    given = {name: _read_value(value, depth) for name, value in node.members().items()}
    try:
        return estimator_class(**given)
    except TypeError as error:
        raise DamagedError(f"{node.place} do not fit {estimator_class.__name__}: {error}") from None


def _read_value(node: Node, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise DamagedError(f"{node.place} is nested more than {MAX_DEPTH} deep")
    if isinstance(node.value, list):
        return [_read_value(entry, depth + 1) for entry in node.items()]
    if not isinstance(node.value, dict):
        return node.value
    if "number" in node.value:
        return read_plain(node)
    if "function" in node.value:
        return UnsavedFunction(node.members(["function"])["function"].text())
    if "time" in node.value:
        fields = node.members(["time", "clock"])
        return read_time(fields["time"], fields["clock"].choice(get_args(Clock)))
    if "splitter" in node.value:
        fields = node.members(["splitter", "n_splits", "shuffle", "random_state"])
        splitter = _SPLITTERS[fields.pop("splitter").choice(_SPLITTERS)]
        return node.build(splitter, **{key: field.value for key, field in fields.items()})
    if "entries" not in node.value:
        return read_estimator(node, depth + 1)
    entries = {}
    for pair in node.members(["entries"])["entries"].items():
        key, value = pair.items(2)
        key.require(type(key.value) in (str, int), "text or an integer")
        entries[key.value] = _read_value(value, depth + 1)
    return entries
