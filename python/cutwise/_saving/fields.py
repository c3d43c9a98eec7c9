"""The values of a JSON document that may be damaged. Every fault names its place."""

import math
import re
import reprlib
import sys
from collections.abc import Callable, Collection
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cutwise._data.times import Clock, as_times, keys_of, nanoseconds
from cutwise._types import Floats, Label

_T = TypeVar("_T")
# JSON has no infinite numbers.
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}
_ISO_TIME = re.compile(r"-?\d{3,5}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d{1,9})?)?)?", re.ASCII)
# No fit gives more, and products of a few such numbers stay finite.
LARGEST = 1e100


class DamagedError(ValueError):
    """The document breaks a rule of the format."""


class Node(NamedTuple):
    """A value, and the way to it from the top of the document."""

    value: Any
    place: str = ""

    def require(self, holds: object, wanted: str) -> None:
        if not holds:
            raise DamagedError(f"{self.place} must be {wanted}, got {reprlib.repr(self.value)}")

    def build(self, kind: Callable[..., _T], **fields: Any) -> _T:
        """For a value that checks itself, and whose refusals begin with a field's name."""
        try:
            return kind(**fields)
        except (TypeError, ValueError) as error:
            raise DamagedError(f"{self.place}.{error}") from None

    def members(
        self, keys: Collection[str] | None = None, optional: Collection[str] = ()
    ) -> dict[str, "Node"]:
        """An object's members: if ``keys`` are given, all of them and no other but ``optional``."""
        self.require(isinstance(self.value, dict), "an object")
        if keys is not None and (faults := (self.value.keys() ^ set(keys)) - set(optional)):
            key = min(faults)
            fault = "has the unknown key" if key in self.value else "lacks the key"
            raise DamagedError(f"{self.place or 'the document'} {fault} {key!r}")
        prefix = f"{self.place}." if self.place else ""
        return {key: Node(value, prefix + key) for key, value in self.value.items()}

    def member(self, key: str) -> "Node":
        """One member of an object, or null if it has none."""
        self.require(isinstance(self.value, dict), "an object")
        return Node(self.value.get(key), f"{self.place}.{key}" if self.place else key)

    def items(self, length: int | None = None) -> list["Node"]:
        self._require_list(length)
        return [Node(value, f"{self.place}[{at}]") for at, value in enumerate(self.value)]

    def _require_list(self, length: int | None) -> None:
        self.require(isinstance(self.value, list), "a list")
        self.require(length in (None, len(self.value)), f"a list of length {length}")

    def numbers(self, length: int | None = None) -> tuple[float, ...]:
        self._require_list(length)
        self.require(all(map(_is_finite, self.value)), "a list of finite numbers")
        return tuple(map(float, self.value))

    def number(self, *, infinite: bool = False) -> float:
        if infinite and isinstance(self.value, str) and self.value in _INFINITIES:
            return _INFINITIES[self.value]
        self.require(_is_finite(self.value), "a number")
        return float(self.value)

    def share(self) -> float:
        self.require(0 <= self.number() <= 1, "a number from 0 to 1")
        return self.number()

    def vector(self, length: int | None, low: float = -LARGEST, high: float = LARGEST) -> Floats:
        vector = np.array(self.numbers(length))
        is_within = (low <= vector) & (vector <= high)
        self.require(is_within.all(), f"numbers from {low:g} to {high:g}")
        return vector

    def array(self, *shape: int, low: float = -LARGEST, high: float = LARGEST) -> Floats:
        if len(shape) == 1:
            return self.vector(shape[0], low, high)
        rows = [row.array(*shape[1:], low=low, high=high) for row in self.items(shape[0])]
        return np.array(rows).reshape(shape)

    def integer(self, low: int, high: int) -> int:
        holds = type(self.value) is int and low <= self.value <= high
        self.require(holds, f"an integer from {low} to {high}" if low < high else str(low))
        return int(self.value)

    def flag(self) -> bool:
        self.require(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def text(self) -> str:
        self.require(isinstance(self.value, str), "text")
        return str(self.value)

    def texts(self) -> tuple[str, ...]:
        return tuple(entry.text() for entry in self.items())

    def choice(self, options: Collection[str | None]) -> Any:
        if not (isinstance(self.value, str | None) and self.value in options):
            self.require(False, f"one of {', '.join(map(repr, options))}")
        return self.value

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return self.members(["number"])["number"].number(infinite=True)
        return self.value

    def time(self, clock: Clock) -> Any:
        if clock == "duration":
            wanted = "a whole number of nanoseconds"
            self.require(type(self.value) is int, wanted)
        else:
            wanted = "a time in ISO 8601, without a zone"
            self.require(_ISO_TIME.fullmatch(self.text()), wanted)
        try:
            if clock == "duration":
                times = as_times([self.value], clock)
            else:
                times = np.array([np.datetime64(self.value)])
        except ValueError:
            times = np.array(["NaT"], "M8[s]")
        self.require(np.isfinite(keys_of(times)[0]), wanted)
        return as_times([nanoseconds(times[0])], clock)[0]


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


# Values that JSON has no type for: infinite numbers and times.


def spell_number(value: float) -> float | str:
    if math.isfinite(value):
        return float(value)
    return "Infinity" if value > 0 else "-Infinity"


def write_plain(value: Any) -> Label | dict[str, float | str]:
    """Text, a boolean or a number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    return float(value) if math.isfinite(value) else {"number": spell_number(float(value))}


def write_time(time: np.datetime64 | np.timedelta64) -> str | int:
    """An instant in ISO 8601, or a duration in nanoseconds."""
    if isinstance(time, np.timedelta64):
        return nanoseconds(time)
    return str(np.datetime_as_string(as_times([nanoseconds(time)], "local")[0], "auto"))


def read_bytes(digits: Node) -> bytes:
    is_hexadecimal = len(digits.text()) % 2 == 0 and set(digits.text()) <= set("0123456789abcdef")
    digits.require(is_hexadecimal, "pairs of hexadecimal digits")
    return bytes.fromhex(digits.text())
