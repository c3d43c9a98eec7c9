"""The terms of a joint model: steps, broken lines, groups and heat maps."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._additive.model import Term
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._bins.sets import TriangularSets
from cutwise._plots import canvas
from cutwise._reports.terms import reach_of
from cutwise._reports.wording import Wording, labels_of, listed_codes, peak_texts, shares_of
from cutwise._types import Floats

ABOVE, BELOW, INK = "#d6604d", "#4393c3", "#22272e"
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


class _Axis(NamedTuple):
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


def _axis_of(bins: Bins, codes: list[int], *, is_even: bool) -> _Axis:
    labels = labels_of(bins)
    # A lone cut would not say which side it belongs to.
    if not isinstance(bins, Partition) or (bins.n_bins <= 2 and bins.sets is None):
        starts = np.arange(len(codes), dtype=float)
        texts = [labels[code] for code in codes]
        return _Axis(codes, starts, starts + 1, 0, np.empty(0), [], texts, False)
    n_bins, is_fuzzy = bins.n_bins, isinstance(bins.sets, TriangularSets)
    if isinstance(bins.sets, TriangularSets):
        values, texts = np.array(bins.sets.centers), peak_texts(bins)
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
    return _Axis(codes, starts, ends, n_bins, knots, texts, others, is_fuzzy)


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


def _mark_across(ax: Any, axis: _Axis, width: float, offsets: Sequence[float] = (0,)) -> None:
    """``width`` is that of the axis in points. It is repeated at each offset."""
    scale, slots = width / axis.length, axis.middles[axis.n_ordered :]
    room = scale * (axis.ends[-1] - axis.starts[-1])
    texts = [_folded(text, room) for text in axis.slot_texts]
    style: dict[str, Any] = {}
    if None in texts and not axis.n_ordered:
        step = math.ceil(canvas.LINE * 1.3 / room)
        slots, texts = slots[::step], [*canvas.distinct(axis.slot_texts, _MAX_LABEL)[::step]]
        style = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    else:
        short = canvas.distinct(axis.slot_texts, 12)
        texts = [text or other for text, other in zip(texts, short, strict=True)]
    places, labels = [*axis.knots, *slots], [*axis.knot_texts, *map(str, texts)]
    kept = list(range(len(places)))
    if not style:
        lines = (label.split("\n") for label in labels)
        sizes = [max(canvas.text_width(line, "small") for line in label) + 4 for label in lines]
        kept = _with_room(np.array(places) * scale, sizes, len(axis.knots))
    ticks = [offset + places[at] for offset in offsets for at in kept]
    ax.set_xticks(ticks, [labels[at] for at in kept] * len(offsets), fontsize="small", **style)


def _mark_upwards(ax: Any, axis: _Axis, height: float) -> None:
    places = np.array([*axis.knots, *axis.middles[axis.n_ordered :]])
    labels = [*axis.knot_texts, *canvas.distinct(axis.slot_texts, _MAX_LABEL)]
    kept = _with_room(places * height / axis.length, [canvas.LINE] * len(places), len(axis.knots))
    ax.set_yticks(places[kept], [labels[at] for at in kept], fontsize="small")


def _with_room(places: Floats, sizes: Sequence[float], n_knots: int) -> list[int]:
    """The labels that do not touch. Those of slots come first, as no neighbour hints at them."""
    kept: list[int] = []
    for at in [*range(n_knots, len(places)), *range(n_knots)]:
        if all(abs(places[at] - places[by]) >= (sizes[at] + sizes[by]) / 2 for by in kept):
            kept.append(at)
    return sorted(kept)


def _folded(text: str, room: float) -> str | None:
    """In up to four lines of this many points, or None if a word is too long for them."""
    lines: list[str] = []
    for word in canvas.plain(text).split():
        if lines and canvas.text_width(f"{lines[-1]} {word}", "small") + 5 < room:
            lines[-1] += f" {word}"
        elif canvas.text_width(word, "small") + 5 < room:
            lines.append(word)
        else:
            return None
        if len(lines) > 4:
            break
    return "\n".join(lines if len(lines) <= 4 else [*lines[:3], "…"])


def factor_ticks(low: float, high: float) -> Floats:
    """Round factors between these two logs."""
    low, high = np.clip([low, high], -700, 700)
    if high - low < 1:
        size = 10.0 ** np.floor(np.log10(np.exp(high) - np.exp(low)) - 1)
        steps = (size * multiple for multiple in (1, 2, 5, 10, 20))
        step = next(step for step in steps if np.exp(high) - np.exp(low) < 6.5 * step)
        return step * np.arange(np.ceil(np.exp(low) / step), np.floor(np.exp(high) / step) + 1)
    decades = 10.0 ** np.arange(np.floor(low / np.log(10)), np.ceil(high / np.log(10)) + 1)
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = np.outer(decades, multiples).ravel()
        ticks = ticks[(np.log(ticks) >= low) & (np.log(ticks) <= high)]
        if len(ticks) <= 7:
            break
    return ticks[:: math.ceil(len(ticks) / 7)]


def tick_text(value: float, position: object = None) -> str:
    return f"{value:z,.10g}".replace("-", "\N{MINUS SIGN}")


def set_scale(ax: Any, which: str, wording: Wording, low: float, high: float) -> None:
    """Limits and ticks for values of terms, which as factors lie on a log axis."""
    axis = getattr(ax, f"{which}axis")
    if wording.has_factors:
        ax.set(**{f"{which}scale": "log"})
        axis.set_ticks(factor_ticks(low, high))
        axis.set_ticks([], minor=True)
    else:
        ax.locator_params(which, nbins=6)
    ax.set(**{f"{which}lim": wording.shown(np.array([low, high]))})
    axis.set_major_formatter(tick_text)


def tidy(ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color("0.6")
    ax.tick_params(labelsize="small", color="0.6")


def draw(ax: Any, term: Term, margins: Floats, wording: Wording, extent: Extent | None) -> Any:
    ax, extent = canvas.axes_or_new(ax), extent or Extent.of([term], [margins])
    if term.is_main:
        _draw_main(ax, term, margins, wording, extent)
    else:
        _draw_pair(ax, term, wording, extent)
    return ax


def _draw_main(ax: Any, term: Term, margins: Floats, wording: Wording, extent: Extent) -> None:
    axis = _axis_of(term.bins[0], listed_codes(term)[0], is_even=False)
    layers = wording.shown(term.values[axis.codes].reshape(len(axis.codes), -1).T)
    neutral, n_ordered, lines = wording.shown(0.0), axis.n_ordered, []
    is_alone = len(layers) == 1
    colors = [INK] if is_alone else canvas.colors(len(layers))
    widths = (axis.ends - axis.starts)[n_ordered:] * 0.7 / len(layers)
    for at, (values, color) in enumerate(zip(layers, colors, strict=True)):
        along, heights = _outline(axis, values[:n_ordered])
        lines += ax.plot(along, heights, color=color, linewidth=1.5, solid_joinstyle="miter")
        if axis.is_fuzzy:
            ax.plot(axis.knots, values[:n_ordered], "o", color=color, markersize=3.5)
        if is_alone:
            for side, fill in ((heights >= neutral, ABOVE), (heights <= neutral, BELOW)):
                style = {"color": fill, "alpha": 0.35, "linewidth": 0, "interpolate": True}
                ax.fill_between(along, heights, neutral, where=side, **style)
        apart = values[n_ordered:]
        places = axis.middles[n_ordered:] + (at - (len(layers) - 1) / 2) * widths
        fills = np.where(apart > neutral, ABOVE, BELOW).tolist() if is_alone else color
        ax.bar(places, apart - neutral, widths, neutral, color=fills, alpha=0.35)
        ax.hlines(apart, places - widths / 2, places + widths / 2, color=color, linewidth=1.5)
    if is_alone:
        lows, highs = (wording.shown(term.values + side * margins)[axis.codes] for side in (-1, 1))
        canvas.whiskers(ax, axis.middles, lows, highs, "0.4")
    ax.axhline(neutral, color="0.6", linewidth=0.7, zorder=0)
    shares = shares_of(term)[axis.codes]
    thickness = np.minimum(0.8 * (axis.ends - axis.starts), 0.035 * axis.length)
    foot = {"transform": ax.get_xaxis_transform(), "color": canvas.MUTED, "zorder": 0}
    ax.bar(axis.middles, _FOOT * shares / shares.max(), thickness, **foot)
    span = extent.high - extent.low
    set_scale(ax, "y", wording, extent.low - 1.5 * _FOOT * span, extent.high + 0.06 * span)
    ax.set_xlim(0, axis.length)
    ax.set_ylabel(canvas.plain(wording.value), fontsize="small")
    tidy(ax)
    _mark_across(ax, axis, canvas.size_in_points(ax)[0])
    if not is_alone:
        canvas.add_legend(ax, lines, wording.outputs)
    canvas.set_title(ax, term.name)


def _outline(axis: _Axis, values: Floats) -> tuple[Floats, Floats]:
    """The corners of the steps, or of the broken line."""
    starts, ends = axis.starts[: len(values)], axis.ends[: len(values)]
    if axis.is_fuzzy:
        return np.array([0, *axis.knots, ends[-1]]), np.pad(values, 1, "edge")
    return np.column_stack([starts, ends]).ravel(), values.repeat(2)


def _strips(axis: _Axis) -> tuple[Floats, Floats]:
    """The edges of strips across the axis, and each one's degree in each code. A gap has NaN."""
    edges = np.union1d(axis.starts, axis.ends)
    if axis.is_fuzzy:
        fine = np.arange(axis.n_ordered * _STRIPS_PER_SET + 1) / _STRIPS_PER_SET
        edges = np.union1d(edges, fine)
    middles = (edges[:-1] + edges[1:])[:, None] / 2
    degrees = ((axis.starts < middles) & (middles < axis.ends)).astype(float)
    if axis.is_fuzzy:
        inside = middles[middles < axis.n_ordered]
        for code, hat in enumerate(np.eye(axis.n_ordered)):
            degrees[: len(inside), code] = np.interp(inside, axis.knots, hat)
    degrees[~degrees.any(axis=1)] = np.nan
    return edges, degrees


def _draw_pair(ax: Any, pair: Term, wording: Wording, extent: Extent) -> None:
    """With more than two classes, their maps stand side by side."""
    codes = listed_codes(pair)
    axes = [_axis_of(bins, at, is_even=True) for bins, at in zip(pair.bins, codes, strict=True)]
    grids = pair.values[np.ix_(*codes)].reshape(*map(len, codes), -1)
    has_rows, names = shares_of(pair)[np.ix_(*codes)] > 0, pair.columns
    # The labels of groups are easier to read at the side.
    if axes[1].n_ordered and not axes[0].n_ordered:
        axes, grids, has_rows, names = axes[::-1], grids.swapaxes(0, 1), has_rows.T, names[::-1]
    across, up = axes
    (x_edges, x_degrees), (y_edges, y_degrees) = map(_strips, axes)
    offsets = 1.08 * across.length * np.arange(grids.shape[2])
    colors = {"cmap": "RdBu_r", "vmin": -1.15 * extent.reach, "vmax": 1.15 * extent.reach}
    for offset, values in zip(offsets, np.moveaxis(grids, 2, 0), strict=True):
        field = y_degrees @ values.T @ x_degrees.T
        mesh = ax.pcolormesh(x_edges + offset, y_edges, field, rasterized=pair.is_fuzzy, **colors)
    _add_colorbar(ax, mesh, wording, extent.reach)
    width, height = canvas.size_in_points(ax)
    # The layout has not yet made room for the labels at the side.
    longest = min(max(map(len, [*up.knot_texts, *up.slot_texts])), _MAX_LABEL)
    width = max(width - 4.5 * max(longest - 5, 0), width / 2) / (1.08 * len(offsets) - 0.08)
    texts = np.vectorize(lambda value: _cell_text(value, wording))(grids)
    widest = canvas.text_width(max(texts.flat, key=len), "x-small")
    has_room = widest + 1 < width / across.length and height / up.length > canvas.LINE
    for (column, row, output), text in np.ndenumerate(texts):
        place = across.middles[column] + offsets[output], up.middles[row]
        color = "white" if abs(grids[column, row, output]) > 0.7 * extent.reach else INK
        if not has_rows[column, row]:
            ax.plot(*place, "x", color=color, markersize=4, markeredgewidth=0.7)
        elif has_room:
            ax.text(*place, text, ha="center", va="center", fontsize="x-small", color=color)
    ax.spines[:].set_visible(False)
    ax.tick_params(color="0.6")
    _mark_across(ax, across, width, offsets.tolist())
    _mark_upwards(ax, up, height)
    ax.set_xlabel(canvas.plain(names[0], 40), fontsize="small")
    ax.set_ylabel(canvas.plain(names[1], 30), fontsize="small")
    if len(offsets) > 1:
        top = ax.secondary_xaxis("top")
        classes = canvas.distinct(wording.outputs, max(int(width / 5), 4))
        top.set_xticks(offsets + across.length / 2, classes, fontsize="small")
        top.tick_params(length=0)
        top.spines[:].set_visible(False)
    canvas.set_title(ax, pair.name)


def _cell_text(value: float, wording: Wording) -> str:
    return format(wording.shown(value), ".2f" if wording.has_factors else wording.style)


def _add_colorbar(ax: Any, mesh: Any, wording: Wording, reach: float) -> None:
    # As an inset, it leaves the other plots of a grid in line.
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.03, 1)), format=tick_text)
    if wording.has_factors:
        factors = factor_ticks(-reach, reach)
        bar.set_ticks(np.log(factors), labels=list(map(tick_text, factors)))
    bar.ax.set_title(wording.value.replace(" ", "\n"), fontsize="x-small", loc="left", pad=3)
    bar.ax.tick_params(labelsize="x-small", length=0)
    bar.outline.set_visible(False)
