"""What the parameters say of each column: if it is binned, as what kind, and what is special."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from sklearn.base import BaseEstimator

from cutwise import _parameters as check
from cutwise._bins import partition
from cutwise._bins.base import MAX_SPECIAL
from cutwise._bins.groups import given_levels
from cutwise._data.kinds import KINDS, Holding
from cutwise._data.schema import Schema
from cutwise._data.times import given_time
from cutwise._messages import advice, called, list_names
from cutwise._types import Kind


def binned_kinds(settings: Mapping[str, Any], schema: Schema) -> dict[str, Kind]:
    """In table order. ``settings`` are a TableDiscretizer's parameters."""
    wanted = _wanted_kinds(settings["kinds"])
    entries = by_name(schema, "per_column", settings["per_column"])
    listed, excluded, categorical = (
        find_all(schema, key, settings[key]) for key in ("columns", "exclude", "categorical")
    )
    if both := sorted(excluded & entries.keys()):
        raise ValueError(f"column {both[0]!r} is in both exclude and per_column. Choose one.")
    contents = dict(zip(schema.names, schema.kinds, strict=False))
    kinds: dict[str, Any] = {}
    for name in schema.names:
        held, entry = contents.get(name), entries.get(name)
        is_wanted = name in categorical or _is_wanted(held, wanted)
        is_chosen = is_wanted if settings["columns"] is None else name in listed
        if name in categorical and held in ("time", "duration"):
            raise ValueError(f"categorical names column {name!r}, which holds times. Make it text.")
        if name in entries or (is_chosen and name not in excluded):
            kinds[name] = "category" if name in categorical else _kind(held, entry, wanted)
    # A copy of the target is binned only if it is named, or is all that there is.
    copies = set(schema.withheld) - listed - categorical - entries.keys()
    kinds = {name: kind for name, kind in kinds.items() if name not in copies} or kinds
    if not kinds:
        noun = "numeric column" if wanted == {"number"} else "column"
        raise ValueError(
            f"there is no {noun} to bin among {list_names(schema.names)}. If numbers were read as "
            f"text, convert them; to bin categories and times, {advice('kinds', 'all')}; or check "
            f"columns, exclude and {called.y}."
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
    listed = kinds if is_list else [kinds]
    chosen = {check.choice("kinds", kind, ["all", *get_args(Kind)]) for kind in listed}
    return {*get_args(Kind)} if "all" in chosen else chosen


def _is_wanted(held: Holding | None, wanted: set[str]) -> bool:
    # Python's own numbers in a column of objects are often identifiers.
    return held is not None and KINDS[held] in wanted and (held != "objects" or len(wanted) > 1)


def _kind(held: Holding | None, entry: Any, wanted: set[str]) -> Kind:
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
        roles = set(schema.roles)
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

    def of(
        self, value: Any, parameter: str, of_estimator: Callable[..., Any], *, is_entry: bool
    ) -> Any:
        """Positions become names, since they move. ``is_entry`` is for one column's settings."""
        if isinstance(value, BaseEstimator):
            return of_estimator(value, self, is_entry=is_entry)
        if parameter in _LISTS_OF_COLUMNS and value is not None:
            # `exclude` may also name the target or the weights.
            listed = set(map(self.schema.find, check.one_or_many(value)))
            return [name for name in self.kept if name in listed]
        if parameter not in _DICTS_BY_COLUMN:
            if isinstance(value, Mapping) and is_entry:
                return {
                    key: self.of(setting, key, of_estimator, is_entry=True)
                    for key, setting in value.items()
                }
            return value
        if isinstance(value, Mapping):
            entries = {self.schema.find(key): entry for key, entry in value.items()}
        elif (
            is_entry
            or (listed_entries := check.per_column(parameter, value, self.binned))[0] is value
        ):
            return value
        else:
            entries = dict(zip(self.binned, listed_entries, strict=True))
        return {
            name: self.of(entry, "", of_estimator, is_entry=True)
            for name, entry in entries.items()
            if name in self.kept
        }


def checked_special(values: Any, kind: Kind) -> tuple[Any, ...]:
    """Times are checked later, once the column has shown what times it holds."""
    if values is None or kind == "number":
        return partition.checked_special(values)
    listed = _listed(values)
    if isinstance(values, set | frozenset | Mapping) or len(listed) > MAX_SPECIAL:
        raise TypeError(check.refusal("special", f"a list of at most {MAX_SPECIAL:,}", values))
    return given_levels("special", listed) if kind == "category" else tuple(listed)


def shared_out(values: Any, schema: Schema, kinds: Mapping[str, Kind]) -> dict[str, Any]:
    """Of one list for all columns, each gets the values of the type that it holds."""
    types = dict(zip(schema.names, schema.kinds, strict=False))
    contents = {n: kind if kind == "number" else types.get(n, kind) for n, kind in kinds.items()}
    listed, held = _listed(values), set(contents.values())
    if held == {"number"} or isinstance(values, set | frozenset):
        return dict.fromkeys(contents, values)
    homes = [_homes(value) & held for value in listed]
    # What suits no column goes to the numbers, which refuse it with their own words.
    if "number" in held:
        homes = [home or {"number"} for home in homes]
    elif set() in homes and not all(map(check.is_real, listed)):
        stray = listed[homes.index(set())]
        raise TypeError(f"special has {stray!r:.60}, but no binned column holds values of its type")
    lists = {
        kind: [v for v, home in zip(listed, homes, strict=True) if kind in home] for kind in held
    }
    return {name: lists[kind] for name, kind in contents.items()}


def _homes(value: Any) -> set[str]:
    """The contents of the columns that may hold this value."""
    if given_time(value, "duration") is not None:
        return {"duration"}
    as_time = set() if given_time(value, "utc") is None else {"time"}
    if isinstance(value, str):
        return as_time | {"category"}
    return as_time or {"number", "coded", "objects"}


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | bytes) or not np.iterable(values) else list(values)
