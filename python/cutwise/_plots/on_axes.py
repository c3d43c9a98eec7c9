"""Draws a chart on matplotlib's axes."""

import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cutwise._extras import require
from cutwise._plots.canvas import plain
from cutwise._plots.chart import (
    GREY,
    Area,
    Axis,
    Bars,
    Chart,
    HeatMap,
    Legend,
    Line,
    Mark,
    Note,
    Room,
    Stairs,
    Strokes,
    TextSize,
    inner_size,
)

_SLANTS: dict[int, dict[str, Any]] = {
    0: {},
    40: {"rotation": 40, "ha": "right", "va": "top", "rotation_mode": "anchor"},
    90: {"rotation": 90, "ha": "right", "va": "center", "rotation_mode": "anchor"},
}
# The share by which the plot grows to make a strip for its legend.
_LEGEND_STRIP = 0.14


def plot(make: Callable[[Room], Chart], ax: Any, width: float = 6.4, height: float = 4.0) -> Any:
    """Without axes, on a new figure of so many inches. A refusal leaves no figure open."""
    size = inner_size(width, height) if ax is None else _size_in_points(ax)
    chart = make(Room(*size, _text_width, require("matplotlib.dates", "plot").get_epoch()))
    ax = axes_or_new(ax, width, height)
    _draw(chart, ax)
    return ax


def axes_or_new(ax: Any, width: float, height: float) -> Any:
    if ax is None:
        pyplot = require("matplotlib.pyplot", "plot")
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    return ax


def literal(text: str) -> str:
    """Text that matplotlib will not read as a formula."""
    return text.replace("$", r"\$")


def _size_in_points(ax: Any) -> tuple[float, float]:
    box, figure = ax.get_position(), ax.figure
    return tuple(box.size * figure.bbox.size * 72 / figure.dpi)


def _text_width(text: str, size: TextSize) -> float:
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size)
    measure = require("matplotlib.textpath", "plot").text_to_path
    with warnings.catch_warnings():
        # Drawing tells of a glyph that the font lacks.
        warnings.simplefilter("ignore")
        return measure.get_text_width_height_descent(text, font, ismath=False)[0]


def _draw(chart: Chart, ax: Any) -> None:
    artists = _draw_marks(ax, chart.marks)
    _tidy(ax)
    _set_axis(ax, "x", chart.across)
    _set_axis(ax, "y", chart.up)
    ax.spines["bottom"].set_visible(chart.across.has_line)
    ax.spines["left"].set_visible(chart.up.has_line)
    sides = [ax]
    if chart.right is not None:
        right = ax.twinx()
        artists |= _draw_marks(right, chart.right.marks)
        _tidy(right)
        _set_axis(right, "y", chart.right.axis)
        right.spines["right"].set_visible(True)
        if chart.right.is_behind:
            ax.set_zorder(right.get_zorder() + 1)
            ax.patch.set_visible(False)
        sides.append(right)
    if chart.top is not None:
        top = ax.secondary_xaxis("top")
        top.set_xticks(chart.top.ticks, list(map(literal, chart.top.labels or ())))
        top.tick_params(labelsize="x-small", color=GREY, length=3.5 if chart.top.has_line else 0)
        top.spines[:].set(visible=False)
    if maps := [mark for mark in chart.marks if isinstance(mark, HeatMap)]:
        _add_key(ax, artists[maps[0]], maps[0].key)
    if chart.legend is not None:
        _add_legend(sides, chart.legend, artists)
    per_line = max(20, int(_size_in_points(ax)[0] / 6.5))
    lines = textwrap.wrap(plain(chart.title, 3 * per_line - 16), per_line)
    ax.set_title(literal("\n".join(lines)), fontsize="medium")


def _tidy(ax: Any) -> None:
    ax.spines[:].set(visible=False, color=GREY)
    ax.tick_params(labelsize="small", color=GREY)


def _draw_marks(ax: Any, marks: Sequence[Mark]) -> dict[Mark, Any]:
    # Below the axes' own lines, and else in the order given.
    return {mark: _draw_mark(ax, mark, zorder=2) for mark in marks}


def _draw_mark(ax: Any, mark: Mark, **style: Any) -> Any:
    if isinstance(mark, Line | Strokes):
        style |= {"linewidth": mark.width, "linestyle": "--" if mark.is_dashed else "-"}
    match mark:
        case Line():
            style |= {"marker": mark.marker, "markersize": 4, "markeredgewidth": 0.7}
            style |= {"drawstyle": f"steps-{mark.steps}" if mark.steps else "default"}
            # A marker may lie on the edge. The layout would put an unclipped line without points
            # in the figure's corner.
            style |= {"clip_on": mark.marker is None, "in_layout": False}
            return ax.plot(mark.across, mark.up, color=mark.color, **style)[0]
        case Bars():
            draw = ax.bar if mark.is_upright else ax.barh
            style |= {"color": mark.color, "alpha": mark.opacity}
            return draw(mark.places, mark.lengths, mark.thickness, mark.base, **style)
        case Strokes():
            draw = ax.vlines if mark.is_upright else ax.hlines
            style |= {"color": mark.color, "label": mark.name or ""}
            return draw(mark.places, mark.starts, mark.ends, **style)
        case Area():
            style |= {"color": mark.color, "alpha": mark.opacity, "linewidth": 0}
            return ax.fill_between(mark.across, mark.lows, mark.highs, step=mark.steps, **style)
        case Stairs():
            style |= {"color": mark.color, "alpha": mark.opacity or 1, "fill": mark.opacity > 0}
            return ax.stairs(mark.tops, mark.edges, baseline=mark.base, **style)
        case HeatMap():
            maps = require("matplotlib.colors", "plot").LinearSegmentedColormap
            style |= {"cmap": maps.from_list("cutwise", mark.colors), "rasterized": mark.is_fine}
            style["vmin"], style["vmax"] = mark.key.limits
            return ax.pcolormesh(mark.across_edges, mark.up_edges, mark.values, **style)
        case Note():
            offset, side = ((0, 0), "center") if mark.is_centred else ((4, 0), "left")
            style |= {"textcoords": "offset points", "ha": side, "va": "center"}
            style |= {"fontsize": mark.size, "weight": "bold" if mark.is_bold else "normal"}
            style |= {"color": mark.color} if mark.color else {}
            return ax.annotate(literal(mark.text), (mark.across, mark.up), offset, **style)


def _set_axis(ax: Any, which: str, axis: Axis) -> None:
    drawn = getattr(ax, f"{which}axis")
    set_scale = getattr(ax, f"set_{which}scale")
    if axis.scale == "log":
        set_scale("log")
        drawn.set_ticks([], minor=True)
    elif axis.scale == "root":
        set_scale("function", functions=(lambda values: np.abs(values) ** 0.5, np.square))
    _set_ticks(drawn, axis)
    ax.set(**{f"{which}lim": axis.limits})
    if axis.scale == "calendar":
        _mark_dates(ax)
    elif axis.ticks is None and which == "x":
        _mark_numbers(ax, axis)
    elif axis.ticks is None:
        ax.locator_params("y", nbins=6)
    if not axis.has_line:
        ax.tick_params(which, length=0)
    color = {"color": axis.color} if axis.color else {}
    drawn.set_label_text(literal(axis.title), fontsize="small", **color)


def _set_ticks(drawn: Any, axis: Axis) -> None:
    if axis.labels is not None:
        drawn.set_ticks(axis.ticks, list(map(literal, axis.labels)), **_SLANTS[axis.slant])
    elif axis.ticks is not None:
        drawn.set_ticks(axis.ticks)
    if (text_of := axis.text_of) is not None:
        drawn.set_major_formatter(lambda value, position: text_of(value))


def _mark_dates(ax: Any) -> None:
    dates = require("matplotlib.dates", "plot")
    most = max(8, int(_size_in_points(ax)[0] / 42))
    locator = dates.AutoDateLocator("UTC", minticks=3, maxticks=most)
    ax.xaxis_date("UTC")
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC"))


def _mark_numbers(ax: Any, axis: Axis) -> None:
    """Fewer and fewer ticks, until their numbers stand apart."""
    low, high = ax.get_xlim()
    for n_intervals in range(6, 0, -1):
        ax.locator_params("x", integer=axis.is_whole, nbins=n_intervals)
        ticks = ax.get_xticks()
        texts = ax.xaxis.get_major_formatter().format_ticks(ticks)
        room = np.diff(ticks).min(initial=np.inf) / (high - low) * _size_in_points(ax)[0]
        if max(_text_width(text, "small") for text in texts) * 1.15 < room:
            return


def _add_key(ax: Any, mesh: Any, key: Axis) -> None:
    # As an inset, it leaves the other plots of a grid in line.
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.02, 0, 0.03, 1)))
    _set_ticks(bar.ax.yaxis, key)
    bar.set_label(literal(key.title), fontsize="small")
    bar.ax.tick_params(labelsize="x-small", length=0)
    bar.outline.set_visible(False)


def _add_legend(sides: Sequence[Any], legend: Legend, artists: dict[Mark, Any]) -> None:
    count = len(legend.marks)
    style: dict[str, Any] = {"loc": "best", "ncols": 1 if count <= 5 else 2}
    if legend.is_above:
        style = {"loc": "upper center", "ncols": count, "frameon": False}
        style |= {"handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1.2}
        for side in sides:
            low, high = side.get_ylim()
            side.set_yticks([tick for tick in side.get_yticks() if low <= tick <= high])
            side.set_ylim(low, high + _LEGEND_STRIP * (high - low))
    handles, numbers = [artists[mark] for mark in legend.marks], list(map(str, range(count)))
    style |= {"title": legend.title, "title_fontsize": "small", "fontsize": "small"}
    drawn = sides[0].legend(handles, numbers, **style)
    # Set afterwards, because matplotlib would drop a label that starts with an underscore.
    for text, label in zip(drawn.get_texts(), legend.labels, strict=True):
        text.set_text(literal(label))
