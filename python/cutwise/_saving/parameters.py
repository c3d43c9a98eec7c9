"""An estimator's class and parameters as JSON. Only the registry's classes can be named."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._methods.base import Discretizer
from cutwise._methods.registry import methods
from cutwise._methods.table import TableDiscretizer
from cutwise._saving.fields import DamagedError, Node, spell_number

_MAX_DEPTH = 16


def _classes() -> dict[str, Any]:
    return {name: info.discretizer for name, info in methods().items()} | {
        "table": TableDiscretizer
    }


def write_estimator(estimator: Any) -> dict[str, Any]:
    names = {known: name for name, known in _classes().items()}
    if type(estimator) not in names:
        raise TypeError(
            f"only cutwise's own discretizers can be saved, since loading runs no other code, "
            f"got a {type(estimator).__name__}. Use pickle for a class of your own."
        )
    parameters = estimator.get_params(deep=False)
    return {
        "method": names[type(estimator)],
        "parameters": {name: _write(name, value) for name, value in parameters.items()},
    }


def _write(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and not math.isnan(value):
        return float(value) if math.isfinite(value) else {"number": spell_number(float(value))}
    if isinstance(value, Discretizer):
        return write_estimator(value)
    if isinstance(value, Mapping):
        # A list of pairs, because the keys of a JSON object cannot be column positions.
        return {"entries": [[_write(name, key), _write(name, item)] for key, item in value.items()]}
    if isinstance(value, bytes) or not hasattr(value, "__len__"):
        raise TypeError(check.refusal(name, "made of numbers, text, lists and dicts", value))
    ordered = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return [_write(name, item) for item in ordered]


def read_estimator(node: Node, depth: int = 0) -> Any:
    fields, classes = node.members(["method", "parameters"]), _classes()
    estimator_class = classes[fields["method"].choice(classes)]
    # A parameter that a later release added is absent, and takes its default.
    parameters = {name: _read(own, depth) for name, own in fields["parameters"].members().items()}
    try:
        return estimator_class(**parameters)
    except TypeError as error:
        raise DamagedError(f"{fields['parameters'].place} do not fit the method: {error}") from None


def _read(node: Node, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise DamagedError(f"{node.place} is nested more than {_MAX_DEPTH} deep")
    if isinstance(node.value, list):
        return [_read(item, depth + 1) for item in node.items()]
    if not isinstance(node.value, dict):
        return node.value
    if "number" in node.value:
        return node.members(["number"])["number"].number(infinite=True)
    if "entries" not in node.value:
        return read_estimator(node, depth + 1)
    entries = {}
    for pair in node.members(["entries"])["entries"].items():
        key, value = pair.items(2)
        key.require(type(key.value) in (str, int), "text or an integer")
        entries[key.value] = _read(value, depth + 1)
    return entries
