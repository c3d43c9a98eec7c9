"""The plots with a bar or a cell for each bin."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.model import Term
from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._plots import canvas, on_axes
from cutwise._plots.chart import (
    ABOVE,
    BELOW,
    BLUE_TO_RED,
    INK,
    MUTED,
    WHITE,
    Axis,
    Bars,
    Chart,
    HeatMap,
    Legend,
    Line,
    Mark,
    Note,
    Room,
    Side,
    colors,
    level,
    span,
    whiskers,
)
from cutwise._plots.ticks import percent, round_ticks
from cutwise._reports import intervals, measures
from cutwise._types import ColumnKey, Floats, Label

ENDINGS = ("censored", "event")
_MAX_UNIT = 42
_RED = "C3"


def _plot(
    chart_of: Callable[[str, Bins, Room], Chart], fitted: Any, column: ColumnKey | None, ax: Any
) -> Any:
    name, bins = binning_of(fitted).column(column)
    return on_axes.plot(partial(chart_of, name, bins), ax, *canvas.size_for(bins))


def event_rate(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's event rate and its 95% interval, over grey bars for its share of the weight.

    It needs two classes. The dashed line is the overall rate. Missing and special values show if
    training had any.
    """
    return _plot(event_rate_chart, fitted, column, ax)


def event_rate_chart(name: str, bins: Bins, room: Room) -> Chart:
    counts, event = _two_classes(name, bins, "the event rate")
    across, codes, positions = canvas.bin_axis(name, bins, room)
    shares = Bars(positions, counts.sum(axis=1)[codes] / counts.sum(), MUTED)
    rates = measures.event_rates(counts, event)[codes]
    lows, highs = (ends[codes] for ends in intervals.of_bins(bins))
    points = _points(bins, positions, rates)
    overall = level(across, counts[:, event].sum() / counts.sum(), _RED, is_dashed=True)
    marks: list[Mark] = [shares, *points, whiskers(positions, lows, highs, _RED), overall]
    labels = [f"rate of class {bins.event_label}", "share of weight"]
    legend = canvas.legend([points[0], shares], labels, is_above=True)
    return Chart(name, across, canvas.axis_of_shares(shares.lengths, rates, highs), marks, legend)


def _points(bins: Bins, positions: Floats, values: Floats) -> tuple[Line, Line]:
    """Of the bins, and of the other codes. Only intervals are joined: groups may have no order."""
    n_bins, width = bins.n_bins, 1.5 if isinstance(bins, Partition) else 0
    return (
        Line(positions[:n_bins], values[:n_bins], _RED, width=width, marker="o"),
        Line(positions[n_bins:], values[n_bins:], _RED, width=0, marker="o"),
    )


def woe(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's weight of evidence, red where the event is likelier. It needs two classes."""
    return _plot(woe_chart, fitted, column, ax)


def woe_chart(name: str, bins: Bins, room: Room) -> Chart:
    _two_classes(name, bins, "weight of evidence")
    across, codes, positions = canvas.bin_axis(name, bins, room)
    values = bins.woe[codes]
    bars = Bars(positions, values, [_RED if value < 0 else "C0" for value in values])
    up = Axis(span(0, values), f"WoE (IV {measures.information_values(bins).sum():.3f})")
    return Chart(name, across, up, [bars, level(across, 0, INK)])


def mean(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's mean of a continuous target and its 95% interval, over its share of the weight.

    The dashed line is the overall mean. Missing and special values show if training had any.
    """
    return _plot(mean_chart, fitted, column, ax)


def mean_chart(name: str, bins: Bins, room: Room) -> Chart:
    if not bins.continuous:
        raise _wrong_target("the plot of means needs a continuous target", name, bins)
    weights = measures.known_counts(name, bins)[:, 0]
    across, codes, positions = canvas.bin_axis(name, bins, room)
    means = np.where(weights > 0, bins.means, np.nan)[codes]
    lows, highs = (ends[codes] for ends in intervals.of_bins(bins))
    points = _points(bins, positions, means)
    overall = level(across, np.average(bins.means, weights=weights), _RED, is_dashed=True)
    marks: list[Mark] = [*points, whiskers(positions, lows, highs, _RED), overall]
    shares = Bars(positions, weights[codes] / weights.sum(), MUTED)
    # The bars keep to the lower part, where they hide less.
    top = 1.05 * shares.lengths.max()
    of_shares = Axis((0, 2.5 * top), ticks=round_ticks(0, top, 3), text_of=percent)
    labels = ["mean, 95% interval", "share of weight"]
    legend = canvas.legend([points[0], shares], labels, is_above=True)
    up = Axis(span(means, lows, highs), "target")
    return Chart(name, across, up, marks, legend, right=Side(of_shares, [shares], is_behind=True))


def shares_chart(name: str, bins: Bins, room: Room) -> Chart:
    """Each bin's share of the weight, stacked by class."""
    counts = measures.known_counts(name, bins)
    across, codes, positions = canvas.bin_axis(name, bins, room)
    shares, classes = counts[codes].T / counts.sum(), bins.classes
    if bins.outcome.has_times:
        shares, classes = np.array([shares[::2].sum(axis=0), shares[1::2].sum(axis=0)]), ENDINGS
    layers = stacked(positions, shares, colors(len(shares)))
    up = canvas.axis_of_shares(shares.sum(axis=0), title="share of weight")
    return Chart(name, across, up, layers, class_legend(layers, classes))


def stacked(positions: Floats, heights: Floats, paints: Sequence[str]) -> list[Bars]:
    layers = zip(heights, heights.cumsum(axis=0), paints, strict=True)
    return [Bars(positions, part, color, base=top - part) for part, top, color in layers]


def class_legend(layers: Sequence[Mark], classes: Sequence[Label | None] | None) -> Legend | None:
    return canvas.legend(layers, classes, "class") if classes else None


class Unit(NamedTuple):
    """What the values of a term are in."""

    name: str
    # The value of a row that says nothing.
    neutral: float
    # Whether less means more risk, as with points.
    is_reversed: bool
    outputs: Sequence[Label | None]


def term_chart(term: Term, margins: Floats, unit: Unit, room: Room) -> Chart:
    """The bars start from the neutral value. Red is more risk."""
    across, codes, positions = canvas.bin_axis(term.name, term.bins[0], room)
    layers, neutral = term.values[codes].reshape(len(codes), -1).T, unit.neutral
    marks: list[Mark]
    if len(layers) == 1:
        (tops,) = layers
        paints = np.where(tops < neutral if unit.is_reversed else tops > neutral, ABOVE, BELOW)
        ends = tops - margins[codes], tops + margins[codes]
        bars = Bars(positions, tops - neutral, paints.tolist(), base=neutral)
        marks, legend = [bars, whiskers(positions, *ends, INK)], None
        limits = span(neutral, tops, *ends)
    else:
        width = 0.8 / len(layers)
        marks = [
            Bars(
                positions - 0.4 + (at + 0.5) * width,
                tops - neutral,
                color,
                thickness=width,
                base=neutral,
            )
            for at, (tops, color) in enumerate(zip(layers, colors(len(layers)), strict=True))
        ]
        legend, limits = class_legend(marks, unit.outputs), span(neutral, layers)
    up = Axis(limits, canvas.plain(unit.name, _MAX_UNIT))
    return Chart(term.name, across, up, [*marks, level(across, neutral, INK)], legend)


def pair_chart(pair: Term, unit: Unit, room: Room) -> Chart:
    """The first column runs from left to right. Red is below the neutral value, and blue above."""
    columns, rows = (canvas.shown_codes(bins, bins.applied_counts) for bins in pair.bins)
    values, neutral = pair.values[np.ix_(columns, rows)].T, unit.neutral
    reach = np.abs(values - neutral).max() or 1.0
    key = Axis(
        (neutral - reach, neutral + reach), canvas.plain(unit.name, _MAX_UNIT), has_line=False
    )
    edges = np.arange(len(columns) + 1.0), np.arange(len(rows) + 1.0)
    marks: list[Mark] = [HeatMap(*edges, values, key, BLUE_TO_RED[::-1])]
    across, up, cell = canvas.cell_axes(pair, columns, rows, room)
    texts = [f"{value:.0f}" if value % 1 == 0 else f"{value:.3g}" for value in values.flat]
    if cell.height > canvas.LINE and room.text_width(max(texts, key=len), "x-small") < cell.width:
        for ((row, column), value), text in zip(np.ndenumerate(values), texts, strict=True):
            color = WHITE if abs(value - neutral) > 0.6 * reach else INK
            marks.append(
                Note(column + 0.5, row + 0.5, text, is_centred=True, color=color, size="x-small")
            )
    return Chart(pair.name, across, up, marks)


def _wrong_target(need: str, name: str, bins: Bins) -> ValueError:
    found = f"{len(bins.classes)} classes" if bins.classes else "no class labels"
    if bins.continuous or bins.outcome.has_times:
        found = bins.outcome.noun
    return ValueError(f"{need}, but column {name!r} was fitted with {found}")


def _two_classes(name: str, bins: Bins, what: str) -> tuple[Floats, int]:
    if bins.event is None:
        raise _wrong_target(f"{what} needs two classes", name, bins)
    return measures.known_counts(name, bins), bins.event
