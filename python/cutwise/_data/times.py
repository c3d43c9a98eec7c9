"""Dates, timestamps and durations, as floats that order like them and lose no nanosecond.

A float64 cannot count the nanoseconds since 1970, but its 64 bits can. A time's *key* is the
float whose bits are that count. Keys sort and compare as the times do, which is all that
summaries and codes need. Arithmetic on them means nothing: use `seconds_since`.
"""

import datetime as dt
import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._data.columns import is_null
from cutwise._types import Floats

# A date or a timestamp without a zone, a timestamp with one, or a length of time.
Clock = Literal["local", "utc", "duration"]
CLOCK_NOUNS = {"local": "times without a zone", "utc": "times with a zone", "duration": "durations"}
TIME_TYPES = (dt.date, dt.timedelta, np.datetime64, np.timedelta64)
NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_FINER_UNITS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s"}
PRINTED_UNITS = {"d": NANOSECONDS["D"], "h": 3600 * 10**9, "min": 60 * 10**9} | {
    unit: size for unit, size in NANOSECONDS.items() if unit != "D"
}

# Beyond this, some 282 years, a key counts microseconds, which takes it past the year 12,000.
_LINEAR = 103_000 * NANOSECONDS["D"]
_INFINITE_KEY = int(np.float64(np.inf).view(np.int64))


class Times(NamedTuple):
    """A column of times, as the kernels read it."""

    # NaN for a missing time.
    keys: Floats
    # None if every time is missing, and the column's type does not tell.
    clock: Clock | None


def keys_of(times: NDArray[Any]) -> Floats:
    """Of datetime64 or timedelta64 in any unit. A time beyond the keys is infinite."""
    unit, _ = np.datetime_data(times.dtype)
    if unit not in NANOSECONDS:
        unit = _FINER_UNITS.get(unit, "ns")
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    missing = np.isnat(times)
    size = NANOSECONDS[unit]
    lengths = np.abs(np.where(missing, 0, ticks))
    counts = np.minimum(lengths, _LINEAR // size) * size
    if (far := lengths > _LINEAR // size).any():
        room = _INFINITE_KEY - _LINEAR
        beyond = lengths[far] - _LINEAR // size
        factor = max(size // 1000, 1)
        micros = beyond // 1000 if size == 1 else np.minimum(beyond, room // factor + 1) * factor
        counts[far] = _LINEAR + np.minimum(micros, room)
    return np.where(missing, np.nan, np.copysign(counts.view(np.float64), ticks) + 0.0)


def counts_of(keys: Iterable[float]) -> list[int]:
    """The nanoseconds that finite keys stand for, as Python's unbounded integers."""
    floats = np.array([*keys], dtype=np.float64)
    lengths = np.abs(floats).view(np.int64).tolist()
    counts = [min(length, _LINEAR) + 1000 * max(length - _LINEAR, 0) for length in lengths]
    return [-count if key < 0 else count for key, count in zip(floats, counts, strict=True)]


def seconds_since(origin: float, keys: Floats) -> Floats:
    """Both are keys. What is not finite stays as it is."""
    seconds, rest = _seconds_and_nanoseconds(keys)
    first, first_rest = _seconds_and_nanoseconds(np.array([origin]))
    return np.where(np.isfinite(keys), (seconds - first) + (rest - first_rest) / 1e9, keys)


def _seconds_and_nanoseconds(keys: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    lengths = np.abs(keys).view(np.int64)
    signs = np.where(keys < 0, -1, 1)
    seconds, rest = np.divmod(np.minimum(lengths, _LINEAR), 10**9)
    far_seconds, far_rest = np.divmod(np.maximum(lengths - _LINEAR, 0), 10**6)
    return signs * (seconds + far_seconds), signs * (rest + 1000 * far_rest)


def as_times(counts: Iterable[int], clock: Clock) -> NDArray[Any]:
    """Nanoseconds as datetime64 or timedelta64, in the coarsest unit that holds them exactly."""
    listed = list(counts)
    unit = next(
        unit for unit, size in NANOSECONDS.items() if all(count % size == 0 for count in listed)
    )
    ticks = [count // NANOSECONDS[unit] for count in listed]
    if any(abs(tick) >= 2**63 for tick in ticks):
        raise ValueError(
            "times that differ by nanoseconds cannot stand beside times before 1678 or after "
            "2261. Round the column to microseconds."
        )
    letter = "m" if clock == "duration" else "M"
    return np.array(ticks, dtype=np.int64).view(f"{letter}8[{unit}]")


def nanoseconds(time: np.datetime64 | np.timedelta64) -> int:
    """Of one datetime64 since 1970, or of one timedelta64."""
    return counts_of(keys_of(np.array([time])))[0]


def read_time(value: Any) -> tuple[Any, Clock]:
    """One time of Python, numpy or pandas, as datetime64 or timedelta64."""
    if isinstance(value, dt.timedelta | np.timedelta64):
        exact = value.to_timedelta64() if hasattr(value, "to_timedelta64") else value
        return np.timedelta64(exact), "duration"
    offset = value.utcoffset() if isinstance(value, dt.datetime) else None
    clock: Clock = "local" if offset is None else "utc"
    if hasattr(value, "to_datetime64"):
        return value.to_datetime64(), clock
    if offset is None:
        return np.datetime64(value), clock
    return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset), clock


def given_time(value: object, clock: Clock) -> int | None:
    """The nanoseconds of a time that the user gave, or None if it is none of this clock's.

    Text is ISO 8601. For a zoned column, a time without a zone is in UTC.
    """
    try:
        if isinstance(value, str) and clock != "duration":
            # numpy keeps nanoseconds, but warns of a zone, which it then drops.
            has_zone = dt.datetime.fromisoformat(value).tzinfo is not None
            with warnings.catch_warnings(action="ignore"):
                time = np.datetime64(value)
            given_clock = "utc" if has_zone else "local"
        elif isinstance(value, TIME_TYPES) and not is_null(value):
            time, given_clock = read_time(value)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    suits = given_clock == clock or (given_clock, clock) == ("local", "utc")
    return nanoseconds(time) if suits and np.isfinite(keys_of(np.array([time]))[0]) else None


def format_time(count: int, clock: Clock) -> str:
    """The shortest text that says this very time."""
    if clock == "duration":
        rest = abs(count)
        parts = []
        for unit, size in PRINTED_UNITS.items():
            whole, rest = divmod(rest, size)
            if whole:
                parts.append(f"{whole}{unit}")
        length = " ".join(parts) or "0s"
        return f"-{length}" if count < 0 else length
    (time,) = as_times([count], clock)
    text = str(np.datetime_as_string(time, "auto")).replace("T", " ")
    return f"{text} UTC" if clock == "utc" else text
