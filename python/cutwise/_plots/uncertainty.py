"""Where a column's cuts fall in bootstrap samples."""

from functools import partial
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._plots import canvas, on_axes
from cutwise._plots.chart import (
    MUTED,
    Axis,
    Bars,
    Chart,
    Mark,
    Note,
    Room,
    Strokes,
    span,
)
from cutwise._reports.uncertainty import CutIntervals

_N_BARS = 60


def cut_intervals(intervals: CutIntervals, column: str | None = None, *, ax: Any = None) -> Any:
    """A histogram of the cuts of all bootstrap samples, under each fitted cut and its interval.

    ``intervals`` is the result of `Discretizer.cut_intervals`, and ``column`` is one of its names.
    The figure at a cut is the share of the samples that found it.
    """
    if not isinstance(intervals, CutIntervals):
        wanted = "the result of cut_intervals(X, y)"
        raise TypeError(f"intervals must be {wanted}, got a {type(intervals).__name__}")
    names = list(intervals.samples)
    name = names[0] if column is None and len(names) == 1 else column
    if name not in names:
        raise ValueError(check.refusal("column", f"one that has intervals, of {names}", column))
    return on_axes.plot(partial(_chart, intervals, name), ax)


def _chart(intervals: CutIntervals, name: str, room: Room) -> Chart:
    bins, n_samples, cuts = intervals.samples[name]
    rows = [row for row in intervals.as_rows() if row["column"] == name]
    ends = bins.keys_of([row[key] for row in rows for key in ("low", "high")])
    ruler = canvas.ruler_for(bins, ends, room)
    places, spans = ruler.place_measured(np.array(cuts)), ruler.place(ends)
    shown = np.concatenate([spans, ruler.cuts])
    if len(places):
        # A few far cuts in a long tail would squeeze the rest into one bar.
        shown = np.append(shown, np.quantile(places, [0.005, 0.995]))
    counts, edges = np.histogram(places, _N_BARS, (shown.min(), shown.max()))
    heights = counts / n_samples
    widths = np.diff(edges)
    bars = Bars(edges[:-1] + widths / 2, heights, MUTED, thickness=widths)
    top = max(heights.max(), 1 / n_samples) / 0.7
    lines = Strokes(ruler.cuts, 0, 0.89 * top, "C3")
    # Neighbouring intervals take turns at three heights, so that their ends and figures show.
    levels = top * (0.75 + 0.07 * (np.arange(len(rows)) % 3))
    ranges = Strokes(levels, spans[::2], spans[1::2], "C0", width=3, is_upright=False)
    marks: list[Mark] = [bars, lines, ranges]
    if len(rows) <= 12:
        for place, height, row in zip(ruler.cuts, levels, rows, strict=True):
            marks.append(Note(place, height + 0.035 * top, f"{row['found']:.0%}"))
    labels = ["fitted cut", "interval", "samples' cuts"]
    legend = canvas.legend([lines, ranges, bars], labels, is_above=True)
    return Chart(name, ruler.axis(span(edges)), Axis((0, top), "cuts per sample"), marks, legend)
