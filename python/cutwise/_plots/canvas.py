"""What all plots share: axes, colours, and text that comes from the user."""

import textwrap
import warnings
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import numpy as np

from cutwise._bins.partition import Partition, TimePartition
from cutwise._data import times
from cutwise._extras import require
from cutwise._reports.report import printable
from cutwise._types import Floats

MUTED = "0.78"
_N_DISTINCT_COLORS = 10


def axes_or_new(ax: Any, width: float = 6.4, height: float = 4.0) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(
        figsize=(width, height), layout="constrained"
    )[1]


def size_in_points(ax: Any) -> tuple[float, float]:
    box, figure = ax.get_position(), ax.figure
    return tuple(box.size * figure.bbox.size * 72 / figure.dpi)


def plain(text: object, limit: int | None = None) -> str:
    """Text that matplotlib will not read as a formula, cut in the middle if it is too long."""
    shown = printable(str(text))
    if limit is not None and len(shown) > limit:
        shown = f"{shown[: limit // 2]}…{shown[-((limit - 1) // 2) :]}"
    return shown.replace("$", r"\$")


def distinct(labels: Sequence[object], limit: int) -> list[str]:
    """Shortened texts. Where two would read the same, each shows where it differs instead."""
    whole = [printable(str(label)) for label in labels]
    shown = [plain(text, limit) for text in whole]
    for places in _alike(shown):
        shared = len(commonprefix([whole[at] for at in places]))  # noqa: RUF071
        for at in places:
            text, head = whole[at], limit // 4
            rest = text[max(head, shared - head) :]
            tail = rest if len(rest) < limit - head else rest[: limit - head - 2] + "…"
            shown[at] = plain(text if len(text) <= limit else f"{text[:head]}…{tail}")
    for places in _alike(shown):
        for number, at in enumerate(places, 1):
            shown[at] += f" ({number})"
    return shown


def _alike(texts: Sequence[str]) -> list[list[int]]:
    places: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        places.setdefault(text, []).append(at)
    return [own for own in places.values() if len(own) > 1]


def text_width(text: str, size: str) -> float:
    """In points, as the font draws it."""
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size)
    measure = require("matplotlib.textpath", "plot").text_to_path
    with warnings.catch_warnings():
        # Drawing tells of a glyph that the font lacks.
        warnings.simplefilter("ignore")
        return measure.get_text_width_height_descent(text, font, ismath=False)[0]


def space_ticks(ax: Any) -> None:
    """Takes fewer ticks along the values, until their numbers stand apart."""
    low, high = ax.get_xlim()
    size = require("matplotlib", "plot").rcParams["xtick.labelsize"]
    for n_intervals in range(6, 0, -1):
        ax.locator_params("x", nbins=n_intervals)
        ticks = ax.get_xticks()
        texts = ax.xaxis.get_major_formatter().format_ticks(ticks)
        room = np.diff(ticks).min(initial=np.inf) / (high - low) * size_in_points(ax)[0]
        if max(text_width(text, size) for text in texts) * 1.15 < room:
            return


def set_title(ax: Any, name: str) -> None:
    width = max(20, int(size_in_points(ax)[0] / 6.5))
    lines = textwrap.wrap(plain(name, 3 * width - 16).replace(r"\$", "$"), width)
    ax.set_title("\n".join(map(plain, lines)), fontsize="medium")


def colors(count: int) -> list[Any]:
    if count <= _N_DISTINCT_COLORS:
        return [f"C{position}" for position in range(count)]
    return list(require("matplotlib", "plot").colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def add_legend(
    ax: Any, handles: Sequence[Any], labels: Sequence[object], title: str | None = None
) -> None:
    """A long legend shows evenly spaced entries, since its colours then run in order."""
    count = len(handles) if len(handles) <= _N_DISTINCT_COLORS else 5
    shown = np.linspace(0, len(handles) - 1, count).round().astype(int)
    legend = ax.legend(
        [handles[at] for at in shown],
        [str(at) for at in shown],
        title=title,
        title_fontsize="small",
        fontsize="small",
        loc="best",
        ncols=1 if count <= 5 else 2,
    )
    # Set afterwards, because matplotlib would drop a label that starts with an underscore.
    for text, label in zip(
        legend.get_texts(), distinct([labels[at] for at in shown], 24), strict=True
    ):
        text.set_text(label)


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
        space_ticks(ax)


class _Elapsed(Ruler):
    """For times, in a unit of ``size`` seconds since the key ``start``."""

    def __init__(self, partition: TimePartition, start: float, size: float, title: str) -> None:
        self._partition, self._start, self._size, self.title = partition, start, size, title

    def place(self, keys: Floats) -> Floats:
        return times.seconds_since(self._start, keys) / self._size

    def place_measured(self, numbers: Floats) -> Floats:
        return self.place(self._partition.keys_of([self._partition.origin])) + numbers / self._size


class _Calendar(_Elapsed):
    def mark(self, ax: Any, whole: bool = False) -> None:
        dates = require("matplotlib.dates", "plot")
        n_ticks = max(8, int(size_in_points(ax)[0] / 42))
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
    known = np.concatenate([keys, partition.keys_of(partition.cuts)])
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
        return _Calendar(partition, partition.keys_of([epoch])[0], _DAY, title)
    else:
        start = ends[0]
    unit = next((name for name, size in _SECONDS_IN.items() if span >= 3 * size), "nanoseconds")
    is_plain = partition.clock == "duration" and not start
    since = "" if is_plain else f" after {partition.text_of(partition.values_of([start])[0])}"
    return _Elapsed(partition, start, _SECONDS_IN[unit], unit + since)
