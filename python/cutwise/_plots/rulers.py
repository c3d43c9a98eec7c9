"""Where numbers and times lie along an axis."""

from typing import Any

import numpy as np

from cutwise._data import times
from cutwise._extras import require
from cutwise._partition.partition import Partition
from cutwise._partition.times import TimePartition
from cutwise._plots import canvas
from cutwise._types import Floats

_DAY = 86_400
_SECONDS_IN = {
    "days": _DAY,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "milliseconds": 1e-3,
    "microseconds": 1e-6,
    "nanoseconds": 1e-9,
}
# matplotlib's calendar has the years 1 to 9999, here in seconds since 1970.
_CALENDAR = (-6.2e10, 2.5e11)


class Ruler:
    """For numbers, which lie where they are."""

    title = ""

    def place(self, keys: Floats) -> Floats:
        return keys.astype(float)

    def place_measured(self, numbers: Floats) -> Floats:
        """For the numbers that fuzzy sets are defined on."""
        return numbers

    def mark(self, ax: Any, whole: bool = False) -> None:
        """Sets the ticks, once the limits are known."""
        ax.locator_params("x", integer=whole)
        canvas.space_ticks(ax)


class _Elapsed(Ruler):
    """For times, in a unit of ``size`` seconds since the key ``start``."""

    def __init__(self, partition: TimePartition, start: float, size: float, title: str) -> None:
        self._partition, self._start, self._size, self.title = partition, start, size, title

    def place(self, keys: Floats) -> Floats:
        return times.seconds_since(self._start, keys) / self._size

    def place_measured(self, numbers: Floats) -> Floats:
        return self.place(self._partition._keys([self._partition.origin])) + numbers / self._size


class _Calendar(_Elapsed):
    def mark(self, ax: Any, whole: bool = False) -> None:
        dates = require("matplotlib.dates", "plot")
        n_ticks = max(8, int(canvas.size_in_points(ax)[0] / 42))
        locator = dates.AutoDateLocator("UTC", minticks=3, maxticks=n_ticks)
        ax.xaxis_date("UTC")
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC"))


def ruler_for(partition: Partition, keys: Floats) -> Ruler:
    """One that suits the cuts and most of these keys."""
    if not isinstance(partition, TimePartition):
        return Ruler()
    keys = keys[np.isfinite(keys)]
    if len(keys):
        inner = np.quantile(keys, [0.01, 0.99], method="nearest")
        keys = inner if inner[0] < inner[1] else keys
    known = np.concatenate([keys, partition._keys(partition.cuts)])
    ends = np.array([known.min(), known.max()] if len(known) else [0.0, 0.0])
    span = times.seconds_since(ends[0], ends)[1]
    low, high = times.seconds_since(0.0, ends)
    reach = 3 * (span or abs(low))
    if partition.clock == "duration":
        # Durations read best from zero, unless their digits differ only far down.
        start, span = (0.0, max(-low, high)) if reach > 1e-6 * abs(low) else (ends[0], span)
    elif not 0 < span < 5 and _CALENDAR[0] < low - reach and high + reach < _CALENDAR[1]:
        epoch = np.datetime64(require("matplotlib.dates", "plot").get_epoch())
        title = "UTC" if partition.clock == "utc" else ""
        return _Calendar(partition, partition._keys([epoch])[0], _DAY, title)
    else:
        start = ends[0]
    unit = next((name for name, size in _SECONDS_IN.items() if span >= 3 * size), "nanoseconds")
    is_plain = partition.clock == "duration" and not start
    since = "" if is_plain else f" after {partition._format(partition._values([start])[0])}"
    return _Elapsed(partition, start, _SECONDS_IN[unit], unit + since)
