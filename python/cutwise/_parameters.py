"""Checks of parameters. Each returns a plain Python value, or says what would work."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from cutwise._messages import name_of

_MAX_THREADS = 1024
# The methods' parameters that may be a dict by column.
BY_COLUMN = ("cuts", "special", "trend", "centers", "scales", "weights")


def refusal(name: str, wanted: str, value: object) -> str:
    """``name`` starts with the parameter, and may go on to say which of its values is meant."""
    parameter, *rest = re.split("([ ,])", name, maxsplit=1)
    return f"{name_of(parameter)}{''.join(rest)} must be {wanted}, got {reprlib.repr(value)}"


def is_integer(value: object) -> bool:
    # The check against an abstract class is slow, so the usual values skip it.
    if value is None or isinstance(value, bool | str):
        return False
    return isinstance(value, int | Integral)


def is_real(value: object) -> bool:
    if isinstance(value, Decimal):
        return not value.is_nan()
    # numpy counts its durations among the integers.
    return isinstance(value, Real) and not isinstance(value, bool | np.timedelta64)


def one_or_many(given: Any) -> list[Any]:
    """Text is one value, though it can be iterated."""
    return [given] if isinstance(given, str) or not np.iterable(given) else list(given)


def integer(name: str, value: Any, low: int, high: int) -> int:
    wanted = f"an integer from {low:,} to {high:,}"
    if not is_integer(value):
        raise TypeError(refusal(name, wanted, value))
    if not low <= value <= high:
        raise ValueError(refusal(name, wanted, value))
    return int(value)


def real(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """A number in the interval whose brackets are ``ends``."""
    wanted = f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}"
    if not is_real(value):
        raise TypeError(refusal(name, wanted, value))
    # A narrow numpy float would compare in its own type, which may not hold the ends.
    number = value.item() if isinstance(value, np.generic) else value
    excluded = (ends[0] == "(" and number == low) or (ends[1] == ")" and number == high)
    if excluded or not low <= number <= high:
        raise ValueError(refusal(name, wanted, value))
    try:
        return float(value)
    except OverflowError:
        raise ValueError(refusal(name, "within the range of a float", value)) from None


def choice(name: str, value: object, options: Iterable[str]) -> str:
    if not (isinstance(value, str) and value in options):
        raise ValueError(refusal(name, "one of " + ", ".join(map(repr, options)), value))
    return str(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(refusal(name, "True or False", value))
    return bool(value)


def job_count(n_jobs: Any) -> int:
    """``n_jobs`` as scikit-learn reads it: None is 1, and -1 is every core."""
    if n_jobs is None:
        return 1
    if integer("n_jobs", n_jobs, -_MAX_THREADS, _MAX_THREADS) == 0:
        raise ValueError(refusal("n_jobs", "a number of threads, or -1 for every core", n_jobs))
    return int(n_jobs)


def numbers(name: str, values: Any, max_length: int) -> list[float]:
    """A list of numbers other than NaN. One number stands for a list of one."""
    wanted = f"a list of at most {max_length:,} numbers"
    listed = [values] if is_real(values) else values
    # A set has no order, and the position of a value decides its code.
    if isinstance(listed, str | bytes | Mapping | set | frozenset):
        raise TypeError(refusal(name, wanted, values))
    try:
        if len(listed) > max_length:
            raise ValueError(refusal(name, wanted, values))
        if not all(map(is_real, listed)):
            raise TypeError
        floats = [float(value) + 0.0 for value in listed]
    except (TypeError, OverflowError):
        raise TypeError(refusal(name, wanted, values)) from None
    if np.isnan(floats).any():
        raise ValueError(refusal(name, "free of NaN, which always counts as missing", values))
    return floats


def per_column(name: str, value: Any, columns: Sequence[str]) -> list[Any]:
    """One entry per column, or None where there is none.

    ``value`` is one list for all columns, a list of such lists, or a dict whose keys
    are column names or positions.
    """
    if isinstance(value, Mapping):
        positions = {column: position for position, column in enumerate(columns)}
        entries = [None] * len(columns)
        for key, entry in value.items():
            position = key if is_integer(key) else positions.get(key, -1)
            if not 0 <= position < len(columns):
                raise ValueError(
                    f"{name} names the column {key!r}, but the columns are "
                    f"{reprlib.repr(list(columns))}"
                )
            entries[position] = entry
        return entries
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    if is_list and any(isinstance(entry, list | tuple | np.ndarray) for entry in value):
        if len(value) != len(columns):
            raise ValueError(f"{name} has {len(value)} lists, but X has {len(columns)} columns")
        return list(value)
    return [value] * len(columns)


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"
