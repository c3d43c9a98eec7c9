"""What all plots share: axes, colours, and text that comes from the user."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.model import Term
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition, TimePartition
from cutwise._data import times
from cutwise._extras import require
from cutwise._reports import measures, shortening
from cutwise._reports.report import printable
from cutwise._types import Floats

MUTED = "0.78"
_N_DISTINCT_COLORS = 10
_MAX_LABEL = 26
# The room that a character and a line of small text take, in points.
_CHARACTER, LINE = 5.2, 9.5


def axes_or_new(ax: Any, width: float = 6.4, height: float = 4.0) -> Any:
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    return ax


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


def text_width(text: str, size: str) -> float:
    """In points, as the font draws it."""
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size)
    measure = require("matplotlib.textpath", "plot").text_to_path
    with warnings.catch_warnings():
        # Drawing tells of a glyph that the font lacks.
        warnings.simplefilter("ignore")
        return measure.get_text_width_height_descent(text, font, ismath=False)[0]


def set_title(ax: Any, name: str) -> None:
    width = max(20, int(size_in_points(ax)[0] / 6.5))
    lines = textwrap.wrap(plain(name, 3 * width - 16).replace(r"\$", "$"), width)
    ax.set_title("\n".join(map(plain, lines)), fontsize="medium")


def colors(count: int) -> list[Any]:
    if count <= _N_DISTINCT_COLORS:
        return [f"C{position}" for position in range(count)]
    return list(require("matplotlib", "plot").colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def add_legend(
    ax: Any,
    handles: Sequence[Any],
    labels: Sequence[object],
    title: str | None = None,
    **placing: Any,
) -> None:
    """A long legend shows evenly spaced entries, since its colours then run in order."""
    count = len(handles) if len(handles) <= _N_DISTINCT_COLORS else 5
    shown = np.linspace(0, len(handles) - 1, count).round().astype(int)
    style = {"title_fontsize": "small", "fontsize": "small", "ncols": 1 if count <= 5 else 2}
    numbers = [str(at) for at in shown]
    style |= {"loc": "best", **placing}
    legend = ax.legend([handles[at] for at in shown], numbers, title=title, **style)
    # Set afterwards, because matplotlib would drop a label that starts with an underscore.
    short = distinct([labels[at] for at in shown], 24)
    for text, label in zip(legend.get_texts(), short, strict=True):
        text.set_text(label)


def whiskers(ax: Any, positions: Any, lows: Any, highs: Any, color: str) -> Any:
    """An upright line for each 95% interval that is known."""
    is_known = np.isfinite(lows) & np.isfinite(highs)
    ends = (np.asarray(values)[is_known] for values in (positions, lows, highs))
    return ax.vlines(*ends, color=color, linewidth=1, label="95% interval")


# Axes of bins.


def shown_codes(bins: Bins, counts: Floats | None) -> list[int]:
    """The bins, and those of the other codes that hold rows or, without counts, may hold some."""
    if counts is None:
        return np.unique(bins.applied_codes).tolist()
    return [code for code, row in enumerate(counts) if code < bins.n_bins or row.any()]


def bin_axes(
    ax: Any, name: str, bins: Bins, counts: Floats | None = None
) -> tuple[Any, list[int], NDArray[Any]]:
    """Labelled axes, the codes that they show, and the position of each."""
    codes = shown_codes(bins, measures.known_counts(name, bins) if counts is None else counts)
    n_bins = bins.n_bins
    labels = _short_labels(bins)
    ax = axes_or_new(ax, float(np.clip(0.3 * len(codes), 6.4, 12)), height_for(bins, 3.4))
    width = size_in_points(ax)[0]
    line = _line_height(labels)
    step = math.ceil(len(codes) * line / width)
    # Missing and special values stand apart, each with room for its label.
    others = n_bins - 0.5 + step * np.arange(1, len(codes) - n_bins + 1)
    positions = np.concatenate([np.arange(n_bins), others])
    labelled = [*range(0, n_bins, step), *range(n_bins, len(codes))]
    texts = [labels[codes[at]] for at in labelled]
    slant = _slant(texts, width * step / (positions[-1] + 1.5), line, width)
    ax.set_xticks(positions[labelled], texts, fontsize="small", **slant)
    if _is_utc(bins):
        ax.set_xlabel("UTC", fontsize="small")
    set_title(ax, name)
    return ax, codes, positions


def label_cells(ax: Any, pair: Term, columns: list[int], rows: list[int]) -> tuple[float, float]:
    """Labels a grid of these codes, and gives about the width and height of a cell in points."""
    across, down = (_short_labels(bins) for bins in pair.bins)
    width, height = size_in_points(ax)
    # The layout has not yet made room for the labels.
    width = max(width - _CHARACTER * max(map(len, _lines(down))), width / 2)
    height = max(height - _CHARACTER * max(map(len, _lines(across))), height / 2)
    step = math.ceil(len(columns) * _line_height(across) / width)
    texts = [across[code] for code in columns[::step]]
    slant = _slant(texts, width * step / len(columns), _line_height(across), width)
    ax.set_xticks(np.arange(len(columns))[::step] + 0.5, texts, fontsize="small", **slant)
    step = math.ceil(len(rows) * _line_height(down) / height)
    texts = [down[code] for code in rows[::step]]
    ax.set_yticks(np.arange(len(rows))[::step] + 0.5, texts, fontsize="small")
    for axis, name, bins in zip((ax.xaxis, ax.yaxis), pair.columns, pair.bins, strict=True):
        title = plain(name, _MAX_LABEL)
        axis.set_label_text(f"{title} (UTC)" if _is_utc(bins) else title, fontsize="small")
    return width / len(columns), height / len(rows)


def _is_utc(bins: Bins) -> bool:
    return isinstance(bins, TimePartition) and bins.clock == "utc"


def _line_height(labels: Sequence[str]) -> float:
    return LINE * (1 + max(label.count("\n") for label in labels))


def _slant(texts: Sequence[str], room: float, line: float, width: float) -> dict[str, Any]:
    """How to turn labels that each have this much room along axes of this width."""
    longest = max(text_width(text, "small") for text in _lines(texts))
    if longest * 1.15 <= room:
        return {}
    # Slanted text that reaches far to the left would squeeze the axes.
    if room > 2 * line and longest < 0.7 * width:
        return {"rotation": 40, "ha": "right", "va": "top", "rotation_mode": "anchor"}
    return {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}


def height_for(bins: Bins, bare: float) -> float:
    """The height in inches of a plot, with room below it for upright labels."""
    return bare + max(map(len, _lines(_short_labels(bins)))) * _CHARACTER / 72


def _lines(texts: Sequence[str]) -> list[str]:
    return "\n".join(texts).split("\n")


def _short_labels(bins: Bins) -> list[str]:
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

    def mark(self, ax: Any, whole: bool) -> None:
        """Sets the ticks, once the limits are known."""
        width = size_in_points(ax)[0]
        if self.is_calendar:
            dates = require("matplotlib.dates", "plot")
            locator = dates.AutoDateLocator("UTC", minticks=3, maxticks=max(8, int(width / 42)))
            ax.xaxis_date("UTC")
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC"))
            return
        low, high = ax.get_xlim()
        size = require("matplotlib", "plot").rcParams["xtick.labelsize"]
        # Fewer and fewer ticks, until their numbers stand apart.
        for n_intervals in range(6, 0, -1):
            ax.locator_params("x", integer=whole, nbins=n_intervals)
            ticks = ax.get_xticks()
            texts = ax.xaxis.get_major_formatter().format_ticks(ticks)
            room = np.diff(ticks).min(initial=np.inf) / (high - low) * width
            if max(text_width(text, size) for text in texts) * 1.15 < room:
                return


def ruler_for(partition: Partition, keys: Floats) -> Ruler:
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
        epoch = np.datetime64(require("matplotlib.dates", "plot").get_epoch())
        title = "UTC" if partition.clock == "utc" else ""
        return Ruler(partition, partition.keys_of([epoch])[0], _DAY, title, is_calendar=True)
    unit = next((name for name, size in _SECONDS_IN.items() if span >= 3 * size), "nanoseconds")
    is_plain = partition.clock == "duration" and not start
    since = "" if is_plain else f" after {partition.text_of(partition.values_of([start])[0])}"
    return Ruler(partition, start, _SECONDS_IN[unit], unit + since)
