"""An estimator's class and parameters as JSON. Only our own classes can be named."""

from collections.abc import Mapping
from typing import Any, get_args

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
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.old import with_earlier_defaults
from cutwise._saving.values import read_plain, read_time, write_plain, write_time

_MAX_DEPTH = 16
_SPLITTERS = {
    splitter.__name__: splitter
    for splitter in (KFold, StratifiedKFold, GroupKFold, StratifiedGroupKFold)
}


def _classes() -> dict[str, Any]:
    named = {name: info.discretizer for name, info in methods().items()}
    unlisted = {"function": FunctionDiscretizer, "fixed-sets": FixedSetsDiscretizer}
    return named | unlisted | {"table": TableDiscretizer}


def write_estimator(estimator: Any) -> dict[str, Any]:
    names = {known: name for name, known in _classes().items()}
    if type(estimator) not in names:
        raise TypeError(
            f"only cutwise's own discretizers can be saved, since loading runs no other code, "
            f"got a {type(estimator).__name__}. Use pickle for a class of your own."
        )
    given = estimator.get_params(deep=False)
    # A frozen entry of per_column is written as its cuts. The partitions have the rest.
    given |= as_given(given) if isinstance(estimator, TableDiscretizer) else {}
    return {
        "method": names[type(estimator)],
        "parameters": {name: write_value(name, value) for name, value in given.items()},
    }


def write_value(name: str, value: Any) -> Any:
    if value is None:
        return value
    if isinstance(value, TIME_TYPES):
        time, clock = times.read_time(value)
        return {"time": write_time(time), "clock": clock}
    if isinstance(value, str | bool | np.bool_) or (check.is_real(value) and value == value):
        return write_plain(value)
    if type(value) in _SPLITTERS.values():
        own = {key: write_value(name, item) for key, item in vars(value).items()}
        return {"splitter": type(value).__name__, **own}
    if isinstance(value, Discretizer):
        return write_estimator(value)
    if name == "function" and callable(value):
        return {"function": name_of(value)}
    if isinstance(value, Mapping):
        # A list of pairs, because the keys of a JSON object cannot be column positions.
        return {
            "entries": [
                [write_value(name, key), write_value(name, item)] for key, item in value.items()
            ]
        }
    if isinstance(value, bytes) or not hasattr(value, "__len__"):
        raise TypeError(check.refusal(name, "made of numbers, text, lists and dicts", value))
    ordered = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return [write_value(name, item) for item in ordered]


def read_estimator(node: Node, depth: int = 0) -> Any:
    fields, classes = node.members(["method", "parameters"]), _classes()
    estimator_class = classes[fields["method"].choice(classes)]
    parameters = {
        name: read_value(own, depth) for name, own in fields["parameters"].members().items()
    }
    try:
        return estimator_class(**with_earlier_defaults(estimator_class, parameters))
    except TypeError as error:
        raise DamagedError(f"{fields['parameters'].place} do not fit the method: {error}") from None


def read_value(node: Node, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise DamagedError(f"{node.place} is nested more than {_MAX_DEPTH} deep")
    if isinstance(node.value, list):
        return [read_value(item, depth + 1) for item in node.items()]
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
        entries[key.value] = read_value(value, depth + 1)
    return entries
