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
        known = set(self.names)
        return {k if isinstance(k, str) and k in known else self.find(parameter, k) for k in listed}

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
    fallback = _per_column(default._special(), features, binned)
    special = fallback | _per_column(settings["special"], features, binned)
    groups = []
    if rest := [name for name in binned if name not in own]:
        entries = [_listed(special.get(name, [])) for name in rest]
        groups.append(Group(rest, clone(default).set_params(special=entries)))
    for name in filter(own.__contains__, binned):
        try:
            discretizer = _for_column(own[name], default, shared, special.get(name))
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


def _per_column(special: Any, features: Features, binned: list[str]) -> dict[str, Any]:
    if isinstance(special, Mapping):
        entries = features.by_name("special", special)
        if unbinned := [name for name in entries if name not in binned]:
            raise ValueError(
                f"special names the column {unbinned[0]!r}, which is not binned. "
                f"The binned columns are {list_names(binned)}."
            )
    else:
        entries = dict(zip(binned, check.per_column("special", special, binned), strict=True))
    return {name: entry for name, entry in entries.items() if entry is not None}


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
    discretizer = configured(method, parameters, shared)
    if discretizer._special() is None:
        discretizer.set_params(special=special)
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
    defaults = signature(type(discretizer)).parameters
    for key in shared.keys() & defaults.keys() - parameters.keys():
        if overrule or not _differs(getattr(discretizer, key), defaults[key].default):
            discretizer.set_params(**{key: shared[key]})
    return discretizer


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
