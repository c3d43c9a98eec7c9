"""What plots share: text that comes from the user, legends, and axes of bins and of values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from os.path import commonprefix
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.model import Term
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition, TimePartition
from cutwise._data import times
from cutwise._plots.chart import (
    N_DISTINCT_COLORS,
    Axis,
    Legend,
    Room,
    span,
)
from cutwise._plots.ticks import percent
from cutwise._reports import measures, shortening
from cutwise._reports.report import printable
from cutwise._types import Floats

_MAX_LABEL = 26
# The room that a character and a line of small text take, in points.
_CHARACTER, LINE = 5.2, 9.5


def plain(text: object, limit: int | None = None) -> str:
    """Text without control characters, cut in the middle if it is too long."""
    shown = printable(str(text))
    if limit is not None and len(shown) > limit:
        shown = f"{shown[: limit // 2]}…{shown[-((limit - 1) // 2) :]}"
    return shown


def distinct(labels: Sequence[object], limit: int) -> list[str]:
    """Shortened texts. Where two would read the same, each shows where it differs instead."""
    whole = [printable(str(label)) for label in labels]
    shown = [plain(text, limit) for text in whole]
    head = limit // 4
    for places in _alike(shown):
        shared = len(commonprefix([whole[at] for at in places]))  # noqa: RUF071
        for at in places:
            text = whole[at]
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
    return [shared for shared in places.values() if len(shared) > 1]


def legend(
    marks: Sequence[Any],
    labels: Sequence[object],
    title: str | None = None,
    *,
    is_above: bool = False,
) -> Legend:
    """A long legend shows evenly spaced entries, since its colours then run in order."""
    count = len(marks) if len(marks) <= N_DISTINCT_COLORS else 5
    shown = np.linspace(0, len(marks) - 1, count).round().astype(int)
    short = distinct([labels[at] for at in shown], 24)
    return Legend([marks[at] for at in shown], short, title, is_above)


def axis_of_shares(*values: Any, title: str = "") -> Axis:
    return Axis(span(*values, from_zero=True), title, text_of=percent)


# Axes of bins.


def shown_codes(bins: Bins, counts: Floats | None) -> list[int]:
    """The bins, and those of the other codes that hold rows or, without counts, may hold some."""
    if counts is None:
        return np.unique(bins.applied_codes).tolist()
    return [code for code, row in enumerate(counts) if code < bins.n_bins or row.any()]


def size_for(bins: Bins) -> tuple[float, float]:
    """The inches of a figure with a bar for each bin."""
    n_codes = len(shown_codes(bins, bins.applied_counts))
    return float(np.clip(0.3 * n_codes, 6.4, 12)), height_for(bins, 3.4)


def bin_axis(
    name: str, bins: Bins, room: Room, counts: Floats | None = None
) -> tuple[Axis, list[int], NDArray[Any]]:
    """A labelled axis, the codes that it shows, and the position of each."""
    codes = shown_codes(bins, measures.known_counts(name, bins) if counts is None else counts)
    n_bins = bins.n_bins
    labels = short_labels(bins)
    line = _line_height(labels)
    step = math.ceil(len(codes) * line / room.width)
    # Missing and special values stand apart, each with room for its label.
    others = n_bins - 0.5 + step * np.arange(1, len(codes) - n_bins + 1)
    positions = np.concatenate([np.arange(n_bins), others])
    labelled = [*range(0, n_bins, step), *range(n_bins, len(codes))]
    texts = [labels[codes[at]] for at in labelled]
    low, high = span(-0.4, positions + 0.4)
    axis = Axis(
        (low, high),
        "UTC" if _is_utc(bins) else "",
        ticks=positions[labelled],
        labels=texts,
        slant=_slant(texts, room.width * step / (high - low), line, room),
    )
    return axis, codes, positions


def cell_axes(
    pair: Term, columns: list[int], rows: list[int], room: Room
) -> tuple[Axis, Axis, Room]:
    """The axes of a grid of these codes, and about the room in one cell."""
    across, down = (short_labels(bins) for bins in pair.bins)
    # The layout has not yet made room for the labels.
    width = max(room.width - _CHARACTER * max(map(len, _lines(down))), room.width / 2)
    height = max(room.height - _CHARACTER * max(map(len, _lines(across))), room.height / 2)
    axes: list[Axis] = []
    for name, bins, codes, labels, length in zip(
        pair.columns, pair.bins, (columns, rows), (across, down), (width, height), strict=True
    ):
        line = _line_height(labels)
        step = math.ceil(len(codes) * line / length)
        texts = [labels[code] for code in codes[::step]]
        title = plain(name, _MAX_LABEL) + (" (UTC)" if _is_utc(bins) else "")
        ticks = np.arange(len(codes))[::step] + 0.5
        axis = Axis((0, len(codes)), title, ticks=ticks, labels=texts, has_line=False)
        if not axes:
            each = width * step / len(codes)
            axis = replace(axis, slant=_slant(texts, each, line, room._replace(width=width)))
        axes.append(axis)
    return axes[0], axes[1], room._replace(width=width / len(columns), height=height / len(rows))


def _is_utc(bins: Bins) -> bool:
    return isinstance(bins, TimePartition) and bins.clock == "utc"


def _line_height(labels: Sequence[str]) -> float:
    return LINE * (1 + max(label.count("\n") for label in labels))


def _slant(texts: Sequence[str], each: float, line: float, room: Room) -> Literal[0, 40, 90]:
    """How to turn labels that each have so many points along the axis."""
    longest = max(room.text_width(text, "small") for text in _lines(texts))
    if longest * 1.1 <= each:
        return 0
    # Slanted text that reaches far to the left would squeeze the axes.
    return 40 if each > 2 * line and longest < 0.7 * room.width else 90


def height_for(bins: Bins, bare: float) -> float:
    """The height in inches of a plot, with room below it for upright labels."""
    return bare + max(map(len, _lines(short_labels(bins)))) * _CHARACTER / 72


def _lines(texts: Sequence[str]) -> list[str]:
    return "\n".join(texts).split("\n")


def short_labels(bins: Bins) -> list[str]:
    labels = bins.plain_texts
    limit = _MAX_LABEL
    if isinstance(bins, Partition):
        edges = ["-∞", *short_cuts(bins), "∞"]
        opening, closing = "[)" if bins.closed == "left" else "(]"
        intervals = [f"{opening}{low}, {high}{closing}" for low, high in pairwise(edges)]
        labels[: bins.n_bins] = intervals
        if isinstance(bins, TimePartition):
            # Part of a time would not say which time it is.
            limit = max(limit, *map(len, [*intervals, *labels[bins.n_bins :]]))
    labels = distinct(bins.code_names_or(labels), limit)
    if limit > _MAX_LABEL:
        labels = [label.replace(", ", ",\n", 1) for label in labels]
    merged = zip(bins.code_names, labels, bins.texts_with_merged(labels), strict=True)
    labels = [label if name else with_others for name, label, with_others in merged]
    n_bins = bins.n_bins
    is_automatic = bins.merges_missing and bins.merged_codes[n_bins] == n_bins
    if is_automatic and bins.has_missing and bins.counts is not None:
        labels[bins.missing_code] += f" + {labels[n_bins]}"
    return labels


def short_cuts(partition: Partition) -> list[str]:
    """The axis says once that its times are in UTC."""
    return [text.removesuffix(" UTC") for text in shortening.short_cuts(partition)]


# Axes of values.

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


class Ruler(NamedTuple):
    """Numbers lie where they are, and times in units of ``size`` seconds from the key ``start``."""

    partition: Partition
    start: float = 0.0
    size: float = 1.0
    title: str = ""
    is_calendar: bool = False

    @property
    def cuts(self) -> Floats:
        return self.place(self.partition.keys_of(self.partition.cuts))

    def place(self, keys: Floats) -> Floats:
        if isinstance(self.partition, TimePartition):
            return times.seconds_since(self.start, keys) / self.size
        return keys.astype(float)

    def place_measured(self, numbers: Floats) -> Floats:
        """For the numbers that fuzzy sets are defined on."""
        if isinstance(self.partition, TimePartition):
            return self.place(self.partition.keys_of([self.partition.origin])) + numbers / self.size
        return numbers

    def axis(self, limits: tuple[float, float]) -> Axis:
        return Axis(limits, self.title, scale="calendar" if self.is_calendar else "linear")


def ruler_for(partition: Partition, keys: Floats, room: Room) -> Ruler:
    """One that suits the cuts and most of these keys."""
    if not isinstance(partition, TimePartition):
        return Ruler(partition)
    keys = keys[np.isfinite(keys)]
    if len(keys):
        inner = np.quantile(keys, [0.01, 0.99], method="nearest")
        keys = inner if inner[0] < inner[1] else keys
    known = np.concatenate([keys, partition.keys_of(partition.cuts)])
    ends = np.array([known.min(), known.max()] if len(known) else [0.0, 0.0])
    span = times.seconds_since(ends[0], ends)[1]
    low, high = times.seconds_since(0.0, ends)
    reach = 3 * (span or abs(low))
    start = ends[0]
    if partition.clock == "duration":
        # Durations read best from zero, unless their digits differ only far down.
        if reach > 1e-6 * abs(low):
            start = 0.0
            span = max(-low, high)
    elif not 0 < span < 5 and _CALENDAR[0] < low - reach and high + reach < _CALENDAR[1]:
        epoch = np.datetime64(room.epoch)
        title = "UTC" if partition.clock == "utc" else ""
        return Ruler(partition, partition.keys_of([epoch])[0], _DAY, title, is_calendar=True)
    unit = next((name for name, size in _SECONDS_IN.items() if span >= 3 * size), "nanoseconds")
    is_plain = partition.clock == "duration" and not start
    since = "" if is_plain else f" after {partition.text_of(partition.values_of([start])[0])}"
    return Ruler(partition, start, _SECONDS_IN[unit], unit + since)
