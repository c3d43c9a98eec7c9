"""Which discretizer, with which parameters, bins each column of a table."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from cutwise import _parameters as check
from cutwise._data.schema import Schema
from cutwise._encodings import ENCODINGS
from cutwise._messages import list_names
from cutwise._methods.base import Discretizer, is_method
from cutwise._methods.registry import make_discretizer, refuse_unknown

_SIZES = ("n_bins", "max_bins", "min_bin_size")
# The table's settings, each with the value that means "not set".
_SHARED = {
    **dict.fromkeys(_SIZES),
    "encode": None,
    "missing": "bin",
    "pos_label": None,
    "n_jobs": -1,
}
_signature: Any = cache(signature)


class Owner(NamedTuple):
    """Columns, in table order, and the unfitted discretizer for a table of just these."""

    columns: list[str]
    discretizer: Discretizer


def _find(schema: Schema, parameter: str, key: Any) -> str:
    name = schema.find(key)
    if name is None:
        raise ValueError(
            f"{parameter} names the column {key!r}, but the feature columns are "
            f"{list_names(schema.names)}"
        )
    return name


def _find_all(schema: Schema, parameter: str, keys: Any) -> set[str]:
    listed = [keys] if isinstance(keys, str) or check.is_integer(keys) else keys
    if not np.iterable(listed):
        raise TypeError(check.refusal(parameter, "a list of column names", keys))
    if parameter == "exclude":
        roles = {schema.target, schema.weight} - {None}
        listed = [key for key in listed if not (isinstance(key, Hashable) and key in roles)]
    return {_find(schema, parameter, key) for key in listed}


def _by_name(schema: Schema, parameter: str, entries: Any) -> dict[str, Any]:
    if not isinstance(entries, Mapping):
        raise TypeError(check.refusal(parameter, "a dict whose keys are columns", entries))
    return {_find(schema, parameter, key): entry for key, entry in entries.items()}


def plan_owners(settings: Mapping[str, Any], schema: Schema) -> list[Owner]:
    """``settings`` are a TableDiscretizer's parameters."""
    per_column = settings["per_column"]
    own = {} if per_column is None else _by_name(schema, "per_column", per_column)
    binned = _binned_columns(settings, schema, own)
    shared = {
        key: settings[key] for key, unset in _SHARED.items() if _differs(settings[key], unset)
    }
    method = default_method(settings["method"], schema.has_target)
    default = configured(method, {}, shared, overrule=True)
    fallback = _per_column("special", default._inherited("special"), schema, binned)
    special = fallback | _per_column("special", settings["special"], schema, binned)
    owners = []
    if rest := [name for name in binned if name not in own]:
        discretizer = clone(default)
        discretizer.special = {name: special[name] for name in rest if name in special}
        owners.append(Owner(rest, _narrowed(discretizer, rest, schema, binned)))
    for name in filter(own.__contains__, binned):
        try:
            discretizer = _for_column(own[name], default, shared, special.get(name))
            _narrowed(discretizer, [name], schema, binned)
            discretizer._setup()
            discretizer._parameters()
        except (TypeError, ValueError) as error:
            raise type(error)(f"per_column[{name!r}]: {error}") from None
        owners.append(Owner([name], discretizer))
    _refuse_unused_sizes(shared, owners)
    return owners


def default_method(method: Any, has_target: bool) -> Any:
    if method is not None:
        return method
    return "mdlp" if has_target else "frequency"


def _binned_columns(
    settings: Mapping[str, Any], schema: Schema, own: Mapping[str, Any]
) -> list[str]:
    if settings["columns"] is None:
        chosen = {name for name, kind in zip(schema.names, schema.kinds, strict=True) if kind}
    else:
        chosen = _find_all(schema, "columns", settings["columns"])
    if settings["exclude"] is not None:
        excluded = _find_all(schema, "exclude", settings["exclude"])
        if both := sorted(excluded & own.keys()):
            raise ValueError(f"column {both[0]!r} is in both exclude and per_column. Choose one.")
        chosen -= excluded
    binned = [name for name in schema.names if name in chosen or name in own]
    if not binned:
        raise ValueError(
            f"there is no numeric column to bin among {list_names(schema.names)}. If numbers "
            "were read as text, convert them; otherwise check columns and exclude."
        )
    return binned


def _per_column(parameter: str, value: Any, schema: Schema, binned: list[str]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        entries = _by_name(schema, parameter, value)
        if unbinned := sorted(entries.keys() - set(binned)):
            raise ValueError(
                f"{parameter} names the column {unbinned[0]!r}, which is not binned. "
                f"The binned columns are {list_names(binned)}."
            )
    else:
        entries = dict(zip(binned, check.per_column(parameter, value, binned), strict=True))
    return {name: entry for name, entry in entries.items() if entry is not None}


def _narrowed(
    discretizer: Discretizer, columns: list[str], schema: Schema, binned: list[str]
) -> Discretizer:
    """A dict by column is written for the whole table, but an owner sees only its own columns."""
    for key, value in discretizer.get_params().items():
        parameter = key.rpartition("__")[2]
        if parameter in ("cuts", "special") and isinstance(value, Mapping):
            entries = _per_column(parameter, value, schema, binned)
            discretizer.set_params(**{key: {n: entries[n] for n in columns if n in entries}})
    return discretizer


def _for_column(
    entry: Any, default: Discretizer, shared: Mapping[str, Any], special: Any
) -> Discretizer:
    if isinstance(entry, list | tuple | np.ndarray):
        entry = {"method": "fixed", "cuts": entry}
    parameters = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
    method = parameters.pop("method", None)
    if method is None:
        return configured(default, {"special": special, **parameters}, {})
    if is_method(method):
        # A size that equals the class's default may well have been chosen.
        shared = {key: value for key, value in shared.items() if key not in _SIZES}
    inherited = {key: getattr(default, key) for key in ("missing", "pos_label", "n_jobs")}
    discretizer = configured(method, parameters, inherited | dict(shared))
    if discretizer._inherited("special") is None:
        discretizer.set_params(special=special)
    is_open = "encode" not in {*parameters, *shared} and _is_default(discretizer, "encode")
    if is_open and not _is_default(default, "encode") and _suits(default.encode, discretizer):
        discretizer.set_params(encode=default.encode)
    return discretizer


def configured(
    method: Any, parameters: Mapping[str, Any], shared: Mapping[str, Any], *, overrule: bool = False
) -> Discretizer:
    """A shared setting fills a parameter that is at its default, or any if it overrules."""
    if is_method(method):
        refuse_unknown(method, parameters)
        discretizer = clone(method).set_params(**parameters)
    elif isinstance(method, str):
        discretizer = make_discretizer(method, **parameters)
    else:
        wanted = 'a name such as "mdlp", or a cutwise discretizer'
        hint = " Set methods by column with per_column." if isinstance(method, Mapping) else ""
        raise TypeError(f"{check.refusal('method', wanted, method)}.{hint}")
    for key in shared.keys() & discretizer.get_params(deep=False).keys() - parameters.keys():
        if overrule or _is_default(discretizer, key):
            discretizer.set_params(**{key: shared[key]})
    return discretizer


def _suits(encode: Any, discretizer: Discretizer) -> bool:
    return any(encode == name and discretizer._sets in own.sets for name, own in ENCODINGS.items())


def _is_default(discretizer: Discretizer, key: str) -> bool:
    default = _signature(type(discretizer)).parameters[key].default
    return not _differs(getattr(discretizer, key), default)


def _differs(value: Any, default: Any) -> bool:
    return type(value) is not type(default) or value != default


def _refuse_unused_sizes(shared: Mapping[str, Any], owners: Sequence[Owner]) -> None:
    taken = {key for owner in owners for key in _SIZES if hasattr(owner.discretizer, key)}
    if unused := [key for key in _SIZES if key in shared and key not in taken]:
        methods = ", ".join(dict.fromkeys(repr(owner.discretizer._method) for owner in owners))
        others = " or ".join(key for key in _SIZES if key in taken)
        raise ValueError(
            f"{unused[0]} is not a parameter of the method in use ({methods}). "
            f"{f'Use {others}, or choose' if others else 'Choose'} another method."
        )
