"""The terms of a joint model: steps, broken lines, groups and heat maps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._additive.model import Term
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._bins.sets import TriangularSets
from cutwise._plots import canvas
from cutwise._plots.chart import (
    ABOVE,
    BELOW,
    GREY,
    INK,
    MUTED,
    WHITE,
    Area,
    Axis,
    Bars,
    Chart,
    HeatMap,
    Line,
    Mark,
    Note,
    Room,
    Strokes,
    colors,
    level,
    whiskers,
)
from cutwise._plots.ticks import factor_ticks, tick_text
from cutwise._reports.shortening import short_peaks
from cutwise._reports.terms import reach_of
from cutwise._reports.wording import Wording, labels_of, listed_codes, shares_of
from cutwise._types import Floats

# The part of a plot's height that the bars of the training rows may take.
_FOOT = 0.13
_STRIPS_PER_SET = 24
_MAX_LABEL = 22


class Extent(NamedTuple):
    """The scale that some terms share."""

    low: float
    high: float
    # The value that has the fullest colour in a heat map.
    reach: float

    @classmethod
    def of(cls, terms: Sequence[Term], margins: Sequence[Floats]) -> Self:
        mains = [term.values.ravel() for term in terms if term.is_main]
        values = np.concatenate([[0.0], *mains])
        # The interval of a few rows must not flatten all terms, so it may run off the plot.
        room = np.ptp(values) / 3
        limits = values.min() - room, values.max() + room
        for term, margin in zip(terms, margins, strict=True):
            if term.values.ndim == 1:
                ends = np.concatenate([term.values - margin, term.values + margin])
                values = np.append(values, np.clip(ends[~np.isnan(ends)], *limits))
        reach = max((reach_of(term) for term in terms if not term.is_main), default=0.0)
        low, high = (values.min(), values.max()) if values.any() else (-1.0, 1.0)
        return cls(low, high, reach or 1.0)


class _Layout(NamedTuple):
    """Where the listed codes of one column lie, from 0 on."""

    codes: list[int]
    starts: Floats
    ends: Floats
    # The first codes are this many intervals or sets. The others each have a slot and a label.
    n_ordered: int
    # The places of the cuts or the peaks, and their texts.
    knots: Floats
    knot_texts: list[str]
    slot_texts: list[str]
    is_fuzzy: bool

    @property
    def middles(self) -> Floats:
        middles = (self.starts + self.ends) / 2
        if self.is_fuzzy:
            middles[: self.n_ordered] = self.knots
        return middles

    @property
    def length(self) -> float:
        return float(self.ends[-1])


def _layout_of(bins: Bins, codes: list[int], *, is_even: bool) -> _Layout:
    labels = labels_of(bins)
    # A lone cut would not say which side it belongs to.
    if not isinstance(bins, Partition) or (bins.n_bins <= 2 and bins.sets is None):
        starts = np.arange(len(codes), dtype=float)
        texts = [labels[code] for code in codes]
        return _Layout(codes, starts, starts + 1, 0, np.empty(0), [], texts, False)
    n_bins, is_fuzzy = bins.n_bins, isinstance(bins.sets, TriangularSets)
    if isinstance(bins.sets, TriangularSets):
        values, texts = np.array(bins.sets.centers), short_peaks(bins)
    else:
        values, texts = bins.measured(bins.keys_of(bins.cuts)), canvas.short_cuts(bins)
    knots: Floats
    if is_even:
        knots, length = (
            np.arange(len(values), dtype=float) + (0.5 if is_fuzzy else 1.0),
            float(n_bins),
        )
    else:
        knots, length = _to_scale(values, bins.measured(bins.keys_of(bins.value_range or ()))), 1.0
    inner = (knots[:-1] + knots[1:]) / 2 if is_fuzzy else knots
    slot = max(length / 7, 1.0 if is_even else 0.0)
    slots = length + slot * (0.25 + np.arange(len(codes) - n_bins))
    starts = np.concatenate([[0.0], inner, slots])
    ends = np.concatenate([inner, [length], slots + slot])
    others = [labels[code] for code in codes[n_bins:]]
    return _Layout(codes, starts, ends, n_bins, knots, texts, others, is_fuzzy)


def _to_scale(knots: Any, ends: Any) -> Floats:
    """Places from 0 to 1. Far outer values are cut off, and crowded knots are evenly spaced."""
    # Halves cannot overflow.
    knots, ends = knots / 2, ends / 2
    span = knots[-1] - knots[0]
    places, margins = (knots - knots[0]) / span, np.full(2, 0.15)
    if np.median(np.diff(places)) * (len(knots) - 1) < 0.3:
        places = np.linspace(0, 1, len(knots))
    elif len(ends):
        room = np.array([knots[0] - ends[0], ends[1] - knots[-1]])
        margins = np.maximum(np.minimum(room, 0.25 * span) / span, min(0.8 / len(knots), 0.2))
    return (places + margins[0]) / (1 + margins.sum())


def _axis_across(layout: _Layout, room: Room, offsets: Sequence[float] = (0,)) -> Axis:
    """The room is that of one layout, which is repeated at each offset."""
    scale, slots = room.width / layout.length, layout.middles[layout.n_ordered :]
    slot = room._replace(width=scale * (layout.ends[-1] - layout.starts[-1]))
    texts = [_folded(text, slot) for text in layout.slot_texts]
    is_slanted = None in texts and not layout.n_ordered
    if is_slanted:
        step = math.ceil(canvas.LINE * 1.3 / slot.width)
        slots, texts = slots[::step], [*canvas.distinct(layout.slot_texts, _MAX_LABEL)[::step]]
    else:
        short = canvas.distinct(layout.slot_texts, 12)
        texts = [text or other for text, other in zip(texts, short, strict=True)]
    places, labels = [*layout.knots, *slots], [*layout.knot_texts, *map(str, texts)]
    kept = list(range(len(places)))
    if not is_slanted:
        lines = (label.split("\n") for label in labels)
        sizes = [max(room.text_width(line, "small") for line in label) + 4 for label in lines]
        points = np.array(places) * scale
        if len(offsets) > 1:
            # A label must not reach into the next layout.
            reaches = np.abs(points - room.width / 2) + np.divide(sizes, 2)
            kept = np.flatnonzero(reaches <= 0.55 * room.width).tolist()
        n_knots = sum(at < len(layout.knots) for at in kept)
        kept = [kept[at] for at in _with_room(points[kept], [sizes[at] for at in kept], n_knots)]
    return Axis(
        (0, offsets[-1] + layout.length),
        ticks=[offset + places[at] for offset in offsets for at in kept],
        labels=[labels[at] for at in kept] * len(offsets),
        slant=40 if is_slanted else 0,
    )


def _axis_upwards(layout: _Layout, height: float) -> Axis:
    places = np.array([*layout.knots, *layout.middles[layout.n_ordered :]])
    labels = [*layout.knot_texts, *canvas.distinct(layout.slot_texts, _MAX_LABEL)]
    sizes = [canvas.LINE] * len(places)
    kept = _with_room(places * height / layout.length, sizes, len(layout.knots))
    return Axis((0, layout.length), ticks=places[kept], labels=[labels[at] for at in kept])


def _with_room(places: Floats, sizes: Sequence[float], n_knots: int) -> list[int]:
    """The labels that do not touch. Those of slots come first, as no neighbour hints at them."""
    kept: list[int] = []
    for at in [*range(n_knots, len(places)), *range(n_knots)]:
        if all(abs(places[at] - places[by]) >= (sizes[at] + sizes[by]) / 2 for by in kept):
            kept.append(at)
    return sorted(kept)


def _folded(text: str, room: Room) -> str | None:
    """In up to four lines, or None if a word is too long for them."""
    lines: list[str] = []
    for word in canvas.plain(text).split():
        if lines and room.text_width(f"{lines[-1]} {word}", "small") + 5 < room.width:
            lines[-1] += f" {word}"
        elif room.text_width(word, "small") + 5 < room.width:
            lines.append(word)
        else:
            return None
        if len(lines) > 4:
            break
    return "\n".join(lines if len(lines) <= 4 else [*lines[:3], "…"])


def axis_of_values(wording: Wording, low: float, high: float, title: str) -> Axis:
    """For values of terms, which as factors lie on a log axis."""
    if not wording.has_factors:
        return Axis((low, high), title, text_of=tick_text)
    limits = np.exp(low), np.exp(high)
    return Axis(limits, title, scale="log", ticks=factor_ticks(low, high), text_of=tick_text)


def chart(
    term: Term, margins: Floats, wording: Wording, extent: Extent | None, room: Room
) -> Chart:
    extent = extent or Extent.of([term], [margins])
    if term.is_main:
        return _main_chart(term, margins, wording, extent, room)
    return _pair_chart(term, wording, extent, room)


def _main_chart(term: Term, margins: Floats, wording: Wording, extent: Extent, room: Room) -> Chart:
    layout = _layout_of(term.bins[0], listed_codes(term)[0], is_even=False)
    layers = term.values[layout.codes].reshape(len(layout.codes), -1).T
    neutral, n_ordered, is_alone = wording.shown(0.0), layout.n_ordered, len(layers) == 1
    width = extent.high - extent.low
    low, high = extent.low - 1.5 * _FOOT * width, extent.high + 0.06 * width
    across = _axis_across(layout, room)
    behind: list[Mark] = []
    lines, in_front = [], [level(across, neutral, GREY)]
    widths = (layout.ends - layout.starts)[n_ordered:] * 0.7 / len(layers)
    steps: list[Mark] = []
    for at, color in enumerate([INK] if is_alone else colors(len(layers))):
        values = wording.shown(layers[at])
        along, heights = _outline(layout, layers[at, :n_ordered])
        lines.append(Line(along, wording.shown(heights), color))
        if layout.is_fuzzy:
            in_front.append(Line(layout.knots, values[:n_ordered], color, width=0, marker="o"))
        if is_alone:
            behind += _shades(along, heights, wording)
        apart = values[n_ordered:]
        places = layout.middles[n_ordered:] + (at - (len(layers) - 1) / 2) * widths
        fills = np.where(apart > neutral, ABOVE, BELOW).tolist() if is_alone else color
        behind.append(
            Bars(places, apart - neutral, fills, thickness=widths, base=neutral, opacity=0.35)
        )
        ends = places - widths / 2, places + widths / 2
        steps.append(Strokes(apart, *ends, color, width=1.5, is_upright=False))
    if is_alone:
        lows, highs = (
            wording.shown(term.values + side * margins)[layout.codes] for side in (-1, 1)
        )
        steps.append(whiskers(layout.middles, lows, highs, "#666666"))
    shares, floor = shares_of(term)[layout.codes], wording.shown(low)
    tops = wording.shown(low + (high - low) * _FOOT * shares / shares.max())
    thickness = np.minimum(0.8 * (layout.ends - layout.starts), 0.035 * layout.length)
    behind.append(Bars(layout.middles, tops - floor, MUTED, thickness=thickness, base=floor))
    up = axis_of_values(wording, low, high, canvas.plain(wording.value))
    legend = None if is_alone else canvas.legend(lines, wording.outputs)
    return Chart(term.name, across, up, [*behind, *lines, *in_front, *steps], legend)


def _shades(along: Floats, heights: Floats, wording: Wording) -> list[Area]:
    """Red between a line and the neutral value where it is above that, and blue where below."""
    before = np.flatnonzero(np.sign(heights[:-1]) * np.sign(heights[1:]) < 0)
    shares = heights[before] / (heights[before] - heights[before + 1])
    along = np.insert(along, before + 1, along[before] + shares * np.diff(along)[before])
    heights, neutral = np.insert(heights, before + 1, 0), wording.shown(0.0)
    return [
        Area(along, neutral, wording.shown(heights.clip(min=0)), ABOVE, 0.35),
        Area(along, neutral, wording.shown(heights.clip(max=0)), BELOW, 0.35),
    ]


def _outline(layout: _Layout, values: Floats) -> tuple[Floats, Floats]:
    """The corners of the steps, or of the broken line."""
    starts, ends = layout.starts[: len(values)], layout.ends[: len(values)]
    if layout.is_fuzzy:
        return np.array([0, *layout.knots, ends[-1]]), np.pad(values, 1, "edge")
    return np.column_stack([starts, ends]).ravel(), values.repeat(2)


def _strips(layout: _Layout) -> tuple[Floats, Floats]:
    """The edges of strips across the axis, and each one's degree in each code. A gap has NaN."""
    edges = np.union1d(layout.starts, layout.ends)
    if layout.is_fuzzy:
        fine = np.arange(layout.n_ordered * _STRIPS_PER_SET + 1) / _STRIPS_PER_SET
        edges = np.union1d(edges, fine)
    middles = (edges[:-1] + edges[1:])[:, None] / 2
    degrees = ((layout.starts < middles) & (middles < layout.ends)).astype(float)
    if layout.is_fuzzy:
        inside = middles[middles < layout.n_ordered]
        for code, hat in enumerate(np.eye(layout.n_ordered)):
            degrees[: len(inside), code] = np.interp(inside, layout.knots, hat)
    degrees[~degrees.any(axis=1)] = np.nan
    return edges, degrees


def _pair_chart(pair: Term, wording: Wording, extent: Extent, room: Room) -> Chart:
    """With more than two classes, their maps stand side by side."""
    codes = listed_codes(pair)
    layouts = [
        _layout_of(bins, at, is_even=True) for bins, at in zip(pair.bins, codes, strict=True)
    ]
    grids = pair.values[np.ix_(*codes)].reshape(*map(len, codes), -1)
    has_rows, names = shares_of(pair)[np.ix_(*codes)] > 0, pair.columns
    # The labels of groups are easier to read at the side.
    if layouts[1].n_ordered and not layouts[0].n_ordered:
        layouts, grids, has_rows, names = (
            layouts[::-1],
            grids.swapaxes(0, 1),
            has_rows.T,
            names[::-1],
        )
    across, up = layouts
    (x_edges, x_degrees), (y_edges, y_degrees) = map(_strips, layouts)
    offsets = 1.08 * across.length * np.arange(grids.shape[2])
    key = _key(wording, extent.reach)
    marks: list[Mark] = []
    for offset, values in zip(offsets, np.moveaxis(grids, 2, 0), strict=True):
        field = y_degrees @ values.T @ x_degrees.T
        marks.append(HeatMap(x_edges + offset, y_edges, field, key, is_fine=pair.is_fuzzy))
    # The layout has not yet made room for the labels at the side.
    longest = min(max(map(len, [*up.knot_texts, *up.slot_texts])), _MAX_LABEL)
    width = max(room.width - 4.5 * max(longest - 5, 0), room.width / 2)
    width /= 1.08 * len(offsets) - 0.08
    texts = np.vectorize(lambda value: _cell_text(value, wording))(grids)
    widest = room.text_width(max(texts.flat, key=len), "x-small")
    has_room = widest + 1 < width / across.length and room.height / up.length > canvas.LINE
    x_middles, y_middles = across.middles, up.middles
    crosses: dict[str, list[tuple[float, float]]] = {}
    for (column, row, output), text in np.ndenumerate(texts):
        place = float(x_middles[column] + offsets[output]), float(y_middles[row])
        color = WHITE if abs(grids[column, row, output]) > 0.7 * extent.reach else INK
        if not has_rows[column, row]:
            crosses.setdefault(color, []).append(place)
        elif has_room:
            marks.append(Note(*place, str(text), is_centred=True, color=color, size="x-small"))
    for color, places in crosses.items():
        xs, ys = np.transpose(places)
        marks.append(Line(xs, ys, color, width=0, marker="x"))
    bottom = _axis_across(across, room._replace(width=width), offsets.tolist())
    top = None
    if len(offsets) > 1:
        classes = canvas.distinct(wording.outputs, max(int(width / 5), 4))
        top = Axis(bottom.limits, ticks=offsets + across.length / 2, labels=classes, has_line=False)
    bottom = replace(bottom, title=canvas.plain(names[0], 40))
    side = replace(_axis_upwards(up, room.height), title=canvas.plain(names[1], 30))
    return Chart(pair.name, bottom, side, marks, top=top)


def _cell_text(value: float, wording: Wording) -> str:
    return format(wording.shown(value), ".2f" if wording.has_factors else wording.style)


def _key(wording: Wording, reach: float) -> Axis:
    key = Axis((-1.15 * reach, 1.15 * reach), canvas.plain(wording.value), has_line=False)
    if not wording.has_factors:
        return replace(key, text_of=tick_text)
    factors = factor_ticks(-reach, reach)
    return replace(key, ticks=np.log(factors), labels=list(map(tick_text, factors)))
