"""Which columns of a table a discretizer's parameters name, and as what kind they are binned."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._data.kinds import KINDS, Contents
from cutwise._data.schema import Schema
from cutwise._messages import list_names
from cutwise._types import Kind


def binned_kinds(settings: Mapping[str, Any], schema: Schema) -> dict[str, Kind]:
    """In table order. ``settings`` are a TableDiscretizer's parameters."""
    wanted, own = (
        _wanted_kinds(settings["kinds"]),
        by_name(schema, "per_column", settings["per_column"]),
    )
    listed, excluded, categorical = (
        find_all(schema, key, settings[key]) for key in ("columns", "exclude", "categorical")
    )
    if both := sorted(excluded & own.keys()):
        raise ValueError(f"column {both[0]!r} is in both exclude and per_column. Choose one.")
    contents = dict(zip(schema.names, schema.kinds, strict=False))
    kinds: dict[str, Any] = {}
    for name in schema.names:
        held, entry = contents.get(name), own.get(name)
        is_wanted = name in categorical or _is_wanted(held, wanted)
        is_chosen = is_wanted if settings["columns"] is None else name in listed
        if name in categorical and held in ("time", "duration"):
            raise ValueError(f"categorical names column {name!r}, which holds times. Make it text.")
        if name in own or (is_chosen and name not in excluded):
            kinds[name] = "category" if name in categorical else _kind(held, entry, wanted)
    # A copy of the target is binned only if it is named, or is all that there is.
    if others := {
        n: k
        for n, k in kinds.items()
        if n not in schema.withheld or n in listed | categorical | own.keys()
    }:
        kinds = others
    if not kinds:
        raise ValueError(
            f"there is no {'numeric ' * (wanted == {'number'})}column to bin among "
            f"{list_names(schema.names)}. If numbers were read as text, convert them; to bin "
            'categories and times, set kinds="all"; or check columns, exclude and y.'
        )
    return kinds


def named_columns(settings: Mapping[str, Any], schema: Schema) -> tuple[set[str], frozenset[str]]:
    """The columns that the user has named to bin, and those whose values they call levels."""
    entries = by_name(schema, "per_column", settings["per_column"])
    listed, as_levels = (find_all(schema, key, settings[key]) for key in ("columns", "categorical"))
    return listed | as_levels | entries.keys(), frozenset(as_levels)


def passed_by_default(
    settings: Mapping[str, Any], schema: Schema, binned: Collection[str]
) -> tuple[str, ...]:
    """The columns that are not binned only because of their kind."""
    if settings["columns"] is not None or _wanted_kinds(settings["kinds"]) == {*get_args(Kind)}:
        return ()
    excluded = find_all(schema, "exclude", settings["exclude"])
    accounted_for = {*binned, *excluded, *dict(schema.left_out)}
    return tuple(name for name in schema.names if name not in accounted_for)


def _wanted_kinds(kinds: Any) -> set[str]:
    if kinds is None:
        return {"number"}
    is_list = isinstance(kinds, list | tuple | set | frozenset) and kinds
    chosen = {
        check.choice("kinds", kind, ["all", *get_args(Kind)])
        for kind in (kinds if is_list else [kinds])
    }
    return {*get_args(Kind)} if "all" in chosen else chosen


def _is_wanted(held: Contents | None, wanted: set[str]) -> bool:
    # Python's own numbers in a column of objects are often identifiers.
    return held is not None and KINDS[held] in wanted and (held != "objects" or len(wanted) > 1)


def _kind(held: Contents | None, entry: Any, wanted: set[str]) -> Kind:
    """Booleans and numbered categories are numbers, unless categories or groups were asked for."""
    if held not in ("coded", "flag"):
        return KINDS[held or "number"]
    if isinstance(entry, list | tuple) and entry:
        return "category" if np.iterable(entry[0]) else "number"
    return "category" if "category" in wanted else "number"


def _find(schema: Schema, parameter: str, key: Any) -> str:
    name = schema.find(key)
    if name is None:
        raise ValueError(
            f"{parameter} names the column {key!r}, but the feature columns are "
            f"{list_names(schema.names)}"
        )
    return name


def find_all(schema: Schema, parameter: str, keys: Any) -> set[str]:
    listed = [keys] if isinstance(keys, str) or check.is_integer(keys) else keys
    if keys is None:
        return set()
    if not np.iterable(listed):
        raise TypeError(check.refusal(parameter, "a list of column names", keys))
    if parameter == "exclude":
        roles = {schema.target, schema.weight} - {None}
        listed = [key for key in listed if not (isinstance(key, Hashable) and key in roles)]
    return {_find(schema, parameter, key) for key in listed}


def by_name(schema: Schema, parameter: str, entries: Any) -> dict[str, Any]:
    if entries is None:
        return {}
    if not isinstance(entries, Mapping):
        raise TypeError(check.refusal(parameter, "a dict whose keys are columns", entries))
    return {_find(schema, parameter, key): entry for key, entry in entries.items()}


_DICTS_BY_COLUMN = ("per_column", *check.BY_COLUMN)
_LISTS_OF_COLUMNS = ("columns", "exclude", "categorical")


def selected_names(schema: Schema, columns: Any) -> list[str]:
    """In table order. ``columns`` has names, positions, or a flag for each column."""
    keys = check.one_or_many(columns)
    if len(keys) == len(schema.names) and all(isinstance(key, bool | np.bool_) for key in keys):
        return [name for name, is_kept in zip(schema.names, keys, strict=True) if is_kept]
    names = {schema.find(key) for key in keys}
    if None in names:
        unknown = next(key for key in keys if schema.find(key) is None)
        raise ValueError(check.refusal("columns", f"among {list_names(schema.names)}", unknown))
    return [name for name in schema.names if name in names]


class Narrowing(NamedTuple):
    schema: Schema
    binned: Sequence[str]
    kept: Sequence[str]

    def of(self, value: Any, parameter: str = "", *, is_entry: bool = False) -> Any:
        """Positions become names, since they move. ``is_entry`` is for one column's settings."""
        if isinstance(value, FrozenEstimator):
            return value
        if isinstance(value, BaseEstimator):
            given = value.get_params(deep=False).items()
            copy = clone(value).set_params(
                **{k: self.of(v, k, is_entry=is_entry) for k, v in given}
            )
            if edited := getattr(copy, "_inherited_edits", None):
                copy._pass_on({name: edited[name] for name in self.kept if name in edited})
            return copy
        if parameter in _LISTS_OF_COLUMNS and value is not None:
            # `exclude` may also name the target or the weights.
            listed = set(map(self.schema.find, check.one_or_many(value)))
            return [name for name in self.kept if name in listed]
        if parameter not in _DICTS_BY_COLUMN:
            if isinstance(value, Mapping) and is_entry:
                return {key: self.of(own, key, is_entry=True) for key, own in value.items()}
            return value
        if isinstance(value, Mapping):
            entries = {self.schema.find(key): entry for key, entry in value.items()}
        elif is_entry or (each := check.per_column(parameter, value, self.binned))[0] is value:
            return value
        else:
            entries = dict(zip(self.binned, each, strict=True))
        return {n: self.of(own, is_entry=True) for n, own in entries.items() if n in self.kept}
