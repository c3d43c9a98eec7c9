"""The special values of each kind of column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._data.times import TIME_TYPES
from cutwise._partition import partition
from cutwise._partition.bins import MAX_SPECIAL
from cutwise._partition.groups import given_levels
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
    types = [
        "time" if isinstance(v, TIME_TYPES) else "category" * isinstance(v, str) for v in listed
    ]
    # What suits no column goes to the numbers, which refuse it.
    homes = [own if own in held else "number" for own in types]
    lists = {own: [v for v, home in zip(listed, homes, strict=True) if home == own] for own in held}
    return {name: lists[own] for name, own in contents.items()}


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | bytes) or not np.iterable(values) else list(values)
