"""Lays a chart out as SVG, for the report. matplotlib takes some fifty times as long."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cutwise._plots import svg_marks
from cutwise._plots.canvas import plain
from cutwise._plots.chart import (
    GREY,
    Axis,
    Bars,
    Chart,
    HeatMap,
    Legend,
    Line,
    Mark,
    Room,
    Stairs,
    Strokes,
    inner_size,
)
from cutwise._plots.svg_marks import Placing, box, fill, stroke, text_at, text_height, text_width
from cutwise._plots.ticks import calendar_ticks, round_ticks, tick_texts

# In points.
_PAD, _TICK, _GAP, _SAMPLE, _KEY = 4.0, 3.0, 3.0, 14.0, 8.0
_ROW = 13.0
# The drawing grows rather than leave the plot less than this share of its height.
_LEAST_PLOT = 0.64


class _Ticks(NamedTuple):
    places: Sequence[float]
    labels: Sequence[str]

    @property
    def width(self) -> float:
        return max((text_width(label, "small") for label in self.labels), default=0.0)

    @property
    def height(self) -> float:
        return max((text_height(label, "small") for label in self.labels), default=0.0)


def room_in(width: float, height: float) -> Room:
    """Of a drawing of so many inches."""
    return Room(*inner_size(width, height), text_width)


def drawing(chart: Chart, width: float, height: float) -> str:
    """A document of so many inches, or higher if its labels need that."""
    room, width, height = room_in(width, height), 72 * width, 72 * height
    heat = next((mark for mark in chart.marks if isinstance(mark, HeatMap)), None)
    beside = chart.right.axis if chart.right else heat.key if heat else None
    bottom_ticks, left_ticks = _ticks_across(chart.across, room.width), _ticks(chart.up, 7)

    left = _PAD + _breadth(chart.up, left_ticks)
    right = width - _PAD - (0 if heat is None else _GAP + _KEY)
    if beside is not None:
        right -= _breadth(beside, _ticks(beside, 7))
    left, right = _with_overhang(chart, bottom_ticks, left, right, width)
    header, top = _header(chart, left, right, width)
    depth = _TICK + _GAP + _depth(bottom_ticks, chart.across.slant)
    footer = depth + text_height(chart.across.title, "small") + _GAP + _PAD
    bottom = top + max(height - top - footer, _LEAST_PLOT * height)

    across, up = Placing(chart.across, left, right), Placing(chart.up, bottom, top)
    layers = [_marks(chart.marks, across, up)]
    axes = [*_draw_bottom(across, bottom_ticks, bottom, depth), *_draw_side(up, left, -1)]
    if chart.right is not None:
        side = Placing(chart.right.axis, bottom, top)
        layers.insert(0 if chart.right.is_behind else 1, _marks(chart.right.marks, across, side))
        axes += _draw_side(side, right, 1)
    if heat is not None:
        axes += _draw_key(heat, right + _GAP, top, bottom)
    if chart.top is not None:
        axes += _draw_top(Placing(chart.top, left, right), top)
    size = f"{width:.0f}", f"{bottom + footer:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}pt" height="{size[1]}pt" '
        f'viewBox="0 0 {" ".join(size)}" font-family="system-ui, sans-serif">'
        f'<clipPath id="plot"><path d="{box(left, top, right, bottom)}"/></clipPath>'
        f"{''.join([*header, *layers, *axes])}</svg>"
    )


def _marks(marks: Sequence[Mark], across: Placing, up: Placing) -> str:
    elements = (element for mark in marks for element in svg_marks.elements(mark, across, up))
    groups = []
    for is_clipped, run in groupby(elements, key=lambda element: element[1]):
        joined = "".join(text for text, _ in run)
        groups.append(f'<g clip-path="url(#plot)">{joined}</g>' if is_clipped else joined)
    return "".join(groups)


# Measuring.


def _ticks(axis: Axis, most: int) -> _Ticks:
    if axis.scale == "calendar":
        return _Ticks(*calendar_ticks(*axis.limits, most))
    if axis.ticks is None:
        places = round_ticks(*axis.limits, most, is_whole=axis.is_whole)
    else:
        places = list(axis.ticks)
    if axis.labels is not None:
        return _Ticks(places, axis.labels)
    return _Ticks(places, list(map(axis.text_of, places)) if axis.text_of else tick_texts(places))


def _ticks_across(axis: Axis, length: float) -> _Ticks:
    """Fewer and fewer round ones, until their texts stand apart."""
    for most in range(7, 1, -1):
        ticks = _ticks(axis, most)
        gaps = np.diff(Placing(axis, 0, length)(ticks.places))
        if axis.ticks is not None or gaps.min(initial=np.inf) > 1.15 * ticks.width:
            break
    return ticks


def _breadth(axis: Axis, ticks: _Ticks) -> float:
    """Of an upright axis, with its labels and its title."""
    return _TICK + _GAP + ticks.width + (_ROW + _GAP if axis.title else 0)


def _depth(ticks: _Ticks, slant: int) -> float:
    angle = math.radians(slant)
    return ticks.width * math.sin(angle) + ticks.height * math.cos(angle)


def _with_overhang(
    chart: Chart, ticks: _Ticks, left: float, right: float, width: float
) -> tuple[float, float]:
    """The sides of the plot, moved in until no label above or below it leaves the drawing."""
    rows = [(ticks, chart.across.slant)]
    if chart.top is not None:
        rows.append((_ticks(chart.top, 7), 0))
    for (places, labels), slant in rows:
        shares = Placing(chart.across, 0, 1)(places).tolist()
        for share, label in zip(shares, labels, strict=True):
            reach = text_width(label, "small") * math.cos(math.radians(slant))
            before, after = (reach, 0.0) if slant else (reach / 2, reach / 2)
            if share < 0.5:
                left = max(left, (1 + before - share * right) / (1 - share))
            else:
                right = min(right, left + (width - 1 - after - left) / share)
    return left, right


# Drawing.


def _header(chart: Chart, left: float, right: float, width: float) -> tuple[list[str], float]:
    """The title and the legend, and where the plot begins below them."""
    parts, top, middle = [], _PAD, (left + right) / 2
    if chart.title:
        limit = int(2 * min(middle, width - middle) / text_width("n", "medium"))
        parts.append(text_at(middle, top + _ROW / 2, plain(chart.title, limit), size="medium"))
        top += _ROW + _GAP
    if chart.legend is not None:
        for row in _legend_rows(chart.legend, width - 2 * _PAD):
            length = sum(entry.width for entry in row) - _SAMPLE
            start = max(min(middle - length / 2, width - _PAD - length), _PAD)
            for entry in row:
                parts.append(_draw_entry(entry, start, top + _ROW / 2))
                start += entry.width
            top += _ROW
    return parts, top + _GAP + (0 if chart.top is None else _ROW)


class _Entry(NamedTuple):
    # None for the legend's title.
    mark: Line | Bars | Strokes | Stairs | None
    label: str

    @property
    def width(self) -> float:
        """With the gap after it."""
        sample = 0 if self.mark is None else _SAMPLE + _GAP
        return sample + text_width(self.label, "small") + _SAMPLE


def _legend_rows(legend: Legend, length: float) -> list[list[_Entry]]:
    rows = [[_Entry(None, f"{legend.title}:")] if legend.title else []]
    for entry in map(_Entry, legend.marks, legend.labels):
        if rows[-1] and sum(other.width for other in rows[-1]) + entry.width > length + _SAMPLE:
            rows.append([])
        rows[-1].append(entry)
    return rows


def _draw_entry(entry: _Entry, x: float, y: float) -> str:
    mark = entry.mark
    if mark is None:
        return text_at(x, y, entry.label, "start")
    if isinstance(mark, Bars | Stairs):
        color = mark.color if isinstance(mark.color, str) else mark.color[0]
        sample = fill(box(x, y - 3, x + _SAMPLE, y + 3), color, mark.opacity)
    else:
        sample = stroke(f"M{x:.1f} {y:.1f}h{_SAMPLE}", mark.color, mark.width, mark.is_dashed)
    if isinstance(mark, Line) and mark.marker:
        sample += svg_marks.markers(mark, [x + _SAMPLE / 2], [y])
    return sample + text_at(x + _SAMPLE + _GAP, y, entry.label, "start")


def _draw_bottom(across: Placing, ticks: _Ticks, y: float, depth: float) -> Iterator[str]:
    axis, xs = across.axis, across(ticks.places).tolist()
    if axis.has_line:
        marks = "".join(f"M{x:.1f} {y:.1f}v{_TICK}" for x in xs)
        yield stroke(f"M{across.start:.1f} {y:.1f}H{across.end:.1f}{marks}", GREY, 0.8)
    below = y + _TICK + _GAP
    for x, label in zip(xs, ticks.labels, strict=True):
        half = text_height(label, "small") / 2
        if axis.slant:
            lowered = half * math.cos(math.radians(axis.slant))
            yield text_at(x, below + lowered - 1, label, "end", angle=axis.slant)
        else:
            yield text_at(x, below + half - 1, label)
    middle = y + depth + _GAP + text_height(axis.title, "small") / 2
    yield text_at((across.start + across.end) / 2, middle, axis.title)


def _draw_top(across: Placing, y: float) -> Iterator[str]:
    places, labels = _ticks(across.axis, 7)
    for x, label in zip(across(places).tolist(), labels, strict=True):
        yield text_at(x, y - _ROW / 2, label, size="x-small")


def _draw_side(up: Placing, x: float, outwards: int) -> Iterator[str]:
    axis, ticks = up.axis, _ticks(up.axis, 7)
    ys = up(ticks.places).tolist()
    if axis.has_line:
        marks = "".join(f"M{x:.1f} {y:.1f}h{outwards * _TICK}" for y in ys)
        yield stroke(f"M{x:.1f} {up.start:.1f}V{up.end:.1f}{marks}", GREY, 0.8)
    anchor = "start" if outwards > 0 else "end"
    for y, label in zip(ys, ticks.labels, strict=True):
        yield text_at(x + outwards * (_TICK + _GAP), y, label, anchor)
    middle = x + outwards * (_breadth(axis, ticks) - _ROW / 2)
    yield text_at(middle, (up.start + up.end) / 2, axis.title, angle=90, color=axis.color)


def _draw_key(heat: HeatMap, x: float, top: float, bottom: float) -> Iterator[str]:
    last = len(heat.colors) - 1
    stops = "".join(
        f'<stop offset="{at / last:g}" stop-color="{color}"/>'
        for at, color in enumerate(heat.colors)
    )
    yield f'<linearGradient id="key" x2="0" y1="1" y2="0">{stops}</linearGradient>'
    yield fill(box(x, top, x + _KEY, bottom), "url(#key)")
    yield from _draw_side(Placing(heat.key, bottom, top), x + _KEY - _TICK, 1)
