"""Numbers and times along a line, and which of them are round enough to be a cut or a tick."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from cutwise._bins.partition import Partition, TimePartition
from cutwise._data import times
from cutwise._types import Floats

_SECONDS = {"d": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_PART_OF_DURATION = r"(\d+(?:\.\d+)?)\s*(d|h|min|s|ms|us|ns)\b\s*"
# The steps of a clock and of a calendar, in seconds.
_CLOCK_STEPS = (86_400, 6 * 3600, 3600, 900, 60, 15)
_MONTH_STEPS = (1200, 120, 60, 24, 12, 6, 3, 1)


class NumberRuler:
    """A *mark* is a value as a float that can be added to: a number, or a time in seconds."""

    def __init__(self, bins: Partition) -> None:
        self.bins = bins

    def marks(self, keys: Floats) -> Floats:
        return keys

    def keys(self, marks: Floats) -> Floats:
        return marks

    def cut(self, mark: float) -> Any:
        """As the library's edits take it."""
        return mark

    def typed(self, text: str) -> Any:
        try:
            return float(text.replace("−", "-"))
        except ValueError:
            raise ValueError(f"a cut must be a number, such as 2.5, got {text!r:.40}") from None

    def tick_text(self, mark: float) -> str:
        return f"{mark:z,.10g}" if abs(mark) < 1e10 else f"{mark:.4g}"

    def candidates(self, mark: float, reach: float) -> Iterator[float]:
        """The multiples beside a mark, of ever finer steps. The first exceed ``reach``."""
        start = min(math.ceil(math.log10(max(reach, abs(mark), 1e-300))), 307)
        for exponent in range(start, start - 18, -1):
            for factor in (10, 5):
                step = Decimal(factor).scaleb(exponent - 1)
                below = (Decimal(mark) / step).to_integral_value("ROUND_FLOOR")
                yield from _nearer_first(mark, float(below * step), float((below + 1) * step))

    def roundest(self, mark: float, low: float, high: float) -> float:
        """The roundest mark from ``low`` to ``high``. Of two that are alike, the nearer."""
        found = self.candidates(float(mark), high / 2 - low / 2)
        return next((round_ for round_ in found if low <= round_ <= high), float(mark)) + 0.0


class TimeRuler(NumberRuler):
    """From a place on the chart to a round time, and back."""

    bins: TimePartition

    def marks(self, keys: Floats) -> Floats:
        return times.seconds_since(0.0, keys)

    def keys(self, marks: Floats) -> Floats:
        return self.bins.keys_of(times.as_times(map(_nanoseconds, marks), self.bins.clock))

    def cut(self, mark: float) -> Any:
        return times.as_times([_nanoseconds(mark)], self.bins.clock)[0]

    def typed(self, text: str) -> Any:
        if self.bins.clock != "duration":
            return text.removesuffix(" UTC")
        if not re.fullmatch(f"-?(?:{_PART_OF_DURATION})+", text):
            raise ValueError(f"a cut must be a duration, such as 7d 12h, got {text!r:.40}")
        parts = re.findall(_PART_OF_DURATION, text)
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
        return self.cut(-seconds if text.startswith("-") else seconds)

    def tick_text(self, mark: float) -> str:
        return self.bins.text_of(self.cut(mark)).removesuffix(" UTC")

    def candidates(self, mark: float, reach: float) -> Iterator[float]:
        if self.bins.clock == "duration":
            days = super().candidates(mark / 86_400, reach / 86_400)
            yield from (day * 86_400 for day in days if day.is_integer())
        else:
            month = np.datetime64(math.floor(mark), "s").astype("M8[M]").astype(int)
            for step in _MONTH_STEPS:
                ends = np.array([0, step]) + month // step * step
                yield from _nearer_first(mark, *ends.astype("M8[M]").astype("M8[s]").astype(float))
        for step in _CLOCK_STEPS:
            yield from _nearer_first(mark, mark // step * step, (mark // step + 1) * step)
        for digits in range(7):
            yield round(mark, digits)


def _nanoseconds(seconds: float) -> int:
    """A float of seconds since 1970 is exact to a microsecond, and no further."""
    return round(float(seconds) * 1e6) * 1000 if abs(seconds) > 1 else round(float(seconds) * 1e9)


def _nearer_first(mark: float, *others: float) -> list[float]:
    return sorted(map(float, others), key=lambda other: abs(other - mark))


def ruler_for(bins: Partition) -> NumberRuler:
    return TimeRuler(bins) if isinstance(bins, TimePartition) else NumberRuler(bins)
