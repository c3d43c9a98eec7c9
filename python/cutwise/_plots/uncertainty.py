"""Where a column's cuts fall in bootstrap samples."""

from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._plots import canvas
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
    bins, n_samples, cuts = intervals.samples[name]
    rows = [row for row in intervals.as_rows() if row["column"] == name]
    ends = bins.keys_of([row[key] for row in rows for key in ("low", "high")])
    ruler = canvas.ruler_for(bins, ends)
    places, spans = ruler.place_measured(np.array(cuts)), ruler.place(ends)
    shown = np.concatenate([spans, ruler.cuts])
    if len(places):
        # A few far cuts in a long tail would squeeze the rest into one bar.
        shown = np.append(shown, np.quantile(places, [0.005, 0.995]))
    ax = canvas.axes_or_new(ax)
    counts, edges = np.histogram(places, _N_BARS, (shown.min(), shown.max()))
    heights = counts / n_samples
    bars = ax.bar(edges[:-1], heights, np.diff(edges), align="edge", color=canvas.MUTED)
    top, across = max(heights.max(), 1 / n_samples), ax.get_xaxis_transform()
    line = ax.vlines(ruler.cuts, 0, 0.78, transform=across, color="C3", linewidth=1)
    # Neighbouring intervals take turns at three heights, so that their ends and figures show.
    levels = 0.66 + 0.06 * (np.arange(len(rows)) % 3)
    span = ax.hlines(levels, spans[::2], spans[1::2], transform=across, linewidth=3)
    if len(rows) <= 12:
        for place, level, row in zip(ruler.cuts, levels, rows, strict=True):
            text = f" {row['found']:.0%}"
            ax.text(place, level + 0.012, text, transform=across, fontsize="small")
    ax.set_ylim(0, top / 0.62)
    ax.set_ylabel("cuts per sample")
    ax.set_xlabel(ruler.title, fontsize="small")
    ruler.mark(ax, whole=False)
    labels = ["fitted cut", "interval", "samples' cuts"]
    ax.legend([line, span, bars], labels, loc="upper center", ncols=3, fontsize="small")
    canvas.set_title(ax, name)
    return ax
