"""Which discretizer, with which parameters, bins each column of a table."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from cutwise import _parameters as check
from cutwise._analysis.fitted import find_column, list_names
from cutwise._methods.base import Discretizer
from cutwise._methods.fitting import MAX_SPECIAL
from cutwise._methods.registry import make_discretizer

_SIZES = ("n_bins", "max_bins", "min_bin_size")
# The table's settings, each with the value that means "not set".
_SHARED = {
    **dict.fromkeys(_SIZES),
    "encode": None,
    "missing": "bin",
    "pos_label": None,
    "n_jobs": -1,
}


class Group(NamedTuple):
    """Columns, in table order, and the unfitted discretizer for a table of just these."""

    columns: list[str]
    discretizer: Discretizer


class Features(NamedTuple):
    names: list[str]
    # Whether the names are the table's own, rather than x0, x1, and so on.
    named: bool
    # The labels of the target and the weights, which are no features.
    roles: tuple[Any, ...] = ()

    def find(self, parameter: str, key: Any) -> str:
        name = find_column(key, self.names, self.named)
        if name is None:
            raise ValueError(
                f"{parameter} names the column {key!r}, but the feature columns are "
                f"{list_names(self.names)}"
            )
        return name

    def find_all(self, parameter: str, keys: Any) -> set[str]:
        listed = [keys] if isinstance(keys, str) or check.is_integer(keys) else keys
        if not np.iterable(listed):
            raise TypeError(check.refusal(parameter, "a list of column names", keys))
        if parameter == "exclude":
            listed = [key for key in listed if not self._has_a_role(key)]
        known = set(self.names)
        return {k if isinstance(k, str) and k in known else self.find(parameter, k) for k in listed}

    def _has_a_role(self, key: Any) -> bool:
        return (isinstance(key, str) or check.is_integer(key)) and key in self.roles

    def by_name(self, parameter: str, entries: Any) -> dict[str, Any]:
        if not isinstance(entries, Mapping):
            raise TypeError(check.refusal(parameter, "a dict whose keys are columns", entries))
        return {self.find(parameter, key): entry for key, entry in entries.items()}


def plan_groups(
    settings: Mapping[str, Any], features: Features, numeric: Sequence[bool], has_target: bool
) -> list[Group]:
    """``settings`` are a TableDiscretizer's parameters."""
    per_column = settings["per_column"]
    own = {} if per_column is None else features.by_name("per_column", per_column)
    binned = _binned_columns(settings, features, numeric, own)
    shared = {
        key: settings[key] for key, unset in _SHARED.items() if _differs(settings[key], unset)
    }
    default = configured(default_method(settings["method"], has_target), {}, shared, overrule=True)
    fallback = _per_column("special", default._special(), features, binned)
    special = fallback | _per_column("special", settings["special"], features, binned)
    groups = []
    if rest := [name for name in binned if name not in own]:
        entries = [_listed(special.get(name, [])) for name in rest]
        discretizer = clone(default).set_params(special=entries)
        groups.append(Group(rest, _narrowed(discretizer, rest, features, binned)))
    for name in filter(own.__contains__, binned):
        try:
            discretizer = _for_column(own[name], default, shared, special.get(name))
            _narrowed(discretizer, [name], features, binned)
            discretizer._encoding()
            discretizer._parameters()
        except (TypeError, ValueError) as error:
            raise type(error)(f"per_column[{name!r}]: {error}") from None
        groups.append(Group([name], discretizer))
    _refuse_unused_sizes(shared, groups)
    return groups


def default_method(method: Any, has_target: bool) -> Any:
    if method is not None:
        return method
    return "mdlp" if has_target else "frequency"


def _binned_columns(
    settings: Mapping[str, Any], features: Features, numeric: Sequence[bool], own: Mapping[str, Any]
) -> list[str]:
    if settings["columns"] is None:
        chosen = {
            name for name, is_numeric in zip(features.names, numeric, strict=True) if is_numeric
        }
    else:
        chosen = features.find_all("columns", settings["columns"])
    if settings["exclude"] is not None:
        excluded = features.find_all("exclude", settings["exclude"])
        if both := sorted(excluded & own.keys()):
            raise ValueError(f"column {both[0]!r} is in both exclude and per_column. Choose one.")
        chosen -= excluded
    binned = [name for name in features.names if name in chosen or name in own]
    if not binned:
        raise ValueError(
            f"there is no numeric column to bin among {list_names(features.names)}. If numbers "
            "were read as text, convert them; otherwise check columns and exclude."
        )
    return binned


def _per_column(
    parameter: str, value: Any, features: Features, binned: list[str]
) -> dict[str, Any]:
    if isinstance(value, Mapping):
        entries = features.by_name(parameter, value)
        if unbinned := [name for name in entries if name not in binned]:
            raise ValueError(
                f"{parameter} names the column {unbinned[0]!r}, which is not binned. "
                f"The binned columns are {list_names(binned)}."
            )
    else:
        entries = dict(zip(binned, check.per_column(parameter, value, binned), strict=True))
    return {name: entry for name, entry in entries.items() if entry is not None}


def _narrowed(
    discretizer: Discretizer, columns: list[str], features: Features, binned: list[str]
) -> Discretizer:
    """A dict by column is written for the whole table, but a group sees only its own columns."""
    for key, value in discretizer.get_params().items():
        parameter = key.rpartition("__")[2]
        if parameter in ("cuts", "special") and isinstance(value, Mapping):
            entries = _per_column(parameter, value, features, binned)
            discretizer.set_params(**{key: {n: entries[n] for n in columns if n in entries}})
    return discretizer


def _listed(values: Any) -> list[float]:
    return check.numbers("special", values, MAX_SPECIAL)


def _for_column(
    entry: Any, default: Discretizer, shared: Mapping[str, Any], special: Any
) -> Discretizer:
    if isinstance(entry, list | tuple | np.ndarray):
        entry = {"method": "fixed", "cuts": entry}
    parameters = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
    method = parameters.pop("method", None)
    if method is None:
        return configured(default, {"special": special, **parameters}, {})
    if isinstance(method, Discretizer):
        # A size that equals the class's default may well have been chosen.
        shared = {key: value for key, value in shared.items() if key not in _SIZES}
    inherited = {key: getattr(default, key) for key in ("missing", "pos_label", "n_jobs")}
    discretizer = configured(method, parameters, inherited | dict(shared))
    if discretizer._special() is None:
        discretizer.set_params(special=special)
    is_open = "encode" not in {*parameters, *shared} and _is_default(discretizer, "encode")
    if is_open and not _is_default(default, "encode") and default.encode in discretizer._encodings:
        discretizer.set_params(encode=default.encode)
    return discretizer


def configured(
    method: Any, parameters: Mapping[str, Any], shared: Mapping[str, Any], *, overrule: bool = False
) -> Discretizer:
    """A shared setting fills a parameter that is at its default, or any if it overrules."""
    if isinstance(method, Discretizer):
        known = method.get_params(deep=False)
        if unknown := [key for key in parameters if key not in known]:
            raise TypeError(
                f"method {method._method!r} has no parameter {unknown[0]!r}. "
                f"It takes {', '.join(known)}."
            )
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


def _is_default(discretizer: Discretizer, key: str) -> bool:
    default = signature(type(discretizer)).parameters[key].default
    return not _differs(getattr(discretizer, key), default)


def _differs(value: Any, default: Any) -> bool:
    return type(value) is not type(default) or value != default


def _refuse_unused_sizes(shared: Mapping[str, Any], groups: Sequence[Group]) -> None:
    taken = {key for group in groups for key in _SIZES if hasattr(group.discretizer, key)}
    if unused := [key for key in _SIZES if key in shared and key not in taken]:
        methods = ", ".join(dict.fromkeys(repr(group.discretizer._method) for group in groups))
        others = " or ".join(key for key in _SIZES if key in taken)
        raise ValueError(
            f"{unused[0]} is not a parameter of the method in use ({methods}). "
            f"{f'Use {others}, or choose' if others else 'Choose'} another method."
        )
