"""The Kaplan–Meier curves of a column's bins."""

from functools import partial
from typing import Any

import numpy as np

from cutwise._binning.binning import Binning, binning_of
from cutwise._data.survival import at_risk_in, times_of
from cutwise._plots import canvas, on_axes
from cutwise._plots.chart import (
    Area,
    Axis,
    Chart,
    Line,
    Room,
    colors,
    span,
)
from cutwise._plots.ticks import percent
from cutwise._reports import measures, survival
from cutwise._types import ColumnKey

# More bands than this hide the curves.
_MAX_BANDS = 4
WITHOUT_EVENT = Axis((0, 1.02), "without the event", text_of=percent)


def kaplan_meier(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's Kaplan–Meier curve, up to its last time. It needs survival times.

    Up to four curves have their 95% bands, which take the bins as given. Those of missing and
    special values are dashed.
    """
    return on_axes.plot(partial(kaplan_meier_chart, binning_of(fitted), column), ax)


def kaplan_meier_chart(binning: Binning, column: ColumnKey | None, room: Room) -> Chart:
    name, bins = binning.column(column)
    if not bins.outcome.has_times:
        raise ValueError(
            f"Kaplan–Meier curves need survival times, but column {name!r} was fitted with "
            f"{bins.outcome.noun}"
        )
    codes = np.flatnonzero(measures.known_counts(name, bins).any(axis=1)).tolist()
    counts, times = bins.effective_counts("a curve"), times_of(bins.classes)
    lines, bands = [], []
    for code, color in zip(codes, colors(len(codes)), strict=True):
        n_times = np.count_nonzero(at_risk_in(counts[code]))
        steps = np.append(0, times[:n_times])
        shares = survival.kaplan_meier(counts[code]), *survival.survival_band(counts[code])
        curve, low, high = (np.append(1, values[:n_times]) for values in shares)
        lines.append(Line(steps, curve, color, is_dashed=code >= bins.n_bins, steps="post"))
        if len(codes) <= _MAX_BANDS:
            bands.append(Area(steps, low, high, color, 0.15, steps="post"))
    across = Axis(span(times, from_zero=True), canvas.plain(binning.schema.time or "time", 42))
    labels = canvas.short_labels(bins)
    legend = canvas.legend(lines, [labels[code].replace("\n", " ") for code in codes])
    return Chart(name, across, WITHOUT_EVENT, [*bands, *lines], legend)
