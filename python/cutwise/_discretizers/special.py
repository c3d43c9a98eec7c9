"""The special values of each kind of column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._bins import partition
from cutwise._bins.base import MAX_SPECIAL
from cutwise._bins.groups import given_levels
from cutwise._data.times import given_time
from cutwise._types import Kind


def checked_special(values: Any, kind: Kind) -> tuple[Any, ...]:
    """Times are checked later, once the column has shown what times it holds."""
    if values is None or kind == "number":
        return partition.checked_special(values)
    listed = _listed(values)
    if isinstance(values, set | frozenset | Mapping) or len(listed) > MAX_SPECIAL:
        raise TypeError(check.refusal("special", f"a list of at most {MAX_SPECIAL:,}", values))
    return given_levels("special", listed) if kind == "category" else tuple(listed)


def shared_out(values: Any, contents: Mapping[str, Any]) -> dict[str, Any]:
    """Of one list for all columns, each gets the values of the type that it holds."""
    listed, held = _listed(values), set(contents.values())
    if held == {"number"} or isinstance(values, set | frozenset):
        return dict.fromkeys(contents, values)
    homes = [_homes(value) & held for value in listed]
    # What suits no column goes to the numbers, which refuse it with their own words.
    if "number" in held:
        homes = [own or {"number"} for own in homes]
    elif set() in homes and not all(map(check.is_real, listed)):
        stray = listed[homes.index(set())]
        raise TypeError(f"special has {stray!r:.60}, but no binned column holds values of its type")
    lists = {own: [v for v, home in zip(listed, homes, strict=True) if own in home] for own in held}
    return {name: lists[own] for name, own in contents.items()}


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
