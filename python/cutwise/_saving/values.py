"""Single values that JSON has no type for: infinite numbers and times."""

import math
import re
from numbers import Integral
from typing import Any

import numpy as np

from cutwise._data.times import Clock, as_times, keys_of, nanoseconds
from cutwise._saving.fields import Node, spell_number

_ISO_TIME = re.compile(r"-?\d{3,5}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.ASCII)


def write_plain(value: Any) -> Any:
    """Text, a boolean or a number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    return float(value) if math.isfinite(value) else {"number": spell_number(float(value))}


def read_plain(node: Node) -> Any:
    if isinstance(node.value, dict):
        return node.members(["number"])["number"].number(infinite=True)
    return node.value


def write_time(time: Any) -> str | int:
    """An instant in ISO 8601, or a duration in nanoseconds."""
    if isinstance(time, np.timedelta64):
        return nanoseconds(time)
    return str(np.datetime_as_string(as_times([nanoseconds(time)], "local")[0], "auto"))


def read_time(node: Node, clock: Clock) -> Any:
    is_duration = clock == "duration"
    wanted = (
        "a whole number of nanoseconds" if is_duration else "a time in ISO 8601, without a zone"
    )
    node.require(
        type(node.value) is int if is_duration else _ISO_TIME.fullmatch(node.text()), wanted
    )
    try:
        times = (
            as_times([node.value], clock) if is_duration else np.array([np.datetime64(node.value)])
        )
    except ValueError:
        times = np.array(["NaT"], "M8[s]")
    node.require(np.isfinite(keys_of(times)[0]), wanted)
    return as_times([nanoseconds(times[0])], clock)[0]
