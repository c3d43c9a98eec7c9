"""The Kaplan–Meier curves of a column's bins."""

from typing import Any

import numpy as np

from cutwise._binning.binning import binning_of
from cutwise._data.survival import at_risk_in, times_of
from cutwise._plots import canvas
from cutwise._reports import measures, survival
from cutwise._types import ColumnKey

# More bands than this hide the curves.
_MAX_BANDS = 4


def kaplan_meier(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's Kaplan–Meier curve, up to its last time. It needs survival times.

    Up to four curves have their 95% bands, which take the bins as given. Those of missing and
    special values are dashed.
    """
    name, bins = binning_of(fitted).column(column)
    if not bins.outcome.has_times:
        raise ValueError(
            f"Kaplan–Meier curves need survival times, but column {name!r} was fitted with "
            f"{bins.outcome.noun}"
        )
    codes = np.flatnonzero(measures.known_counts(name, bins).any(axis=1)).tolist()
    counts, times = bins.effective_counts("a curve"), times_of(bins.classes)
    ax, lines = canvas.axes_or_new(ax), []
    for code, color in zip(codes, canvas.colors(len(codes)), strict=True):
        n_times = np.count_nonzero(at_risk_in(counts[code]))
        steps = np.append(0, times[:n_times])
        shares = survival.kaplan_meier(counts[code]), *survival.survival_band(counts[code])
        curve, low, high = (np.append(1, values[:n_times]) for values in shares)
        style = "-" if code < bins.n_bins else "--"
        lines += ax.step(steps, curve, style, where="post", color=color, linewidth=1.4)
        if len(codes) <= _MAX_BANDS:
            ax.fill_between(steps, low, high, step="post", color=color, alpha=0.15, linewidth=0)
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(lambda share, position: f"{100 * share:g}%")
    ax.set_xlabel(canvas.plain(binning_of(fitted).schema.time or "time", 42))
    ax.set_ylabel("without the event")
    labels = bins.labels
    canvas.add_legend(ax, lines, [labels[code] for code in codes])
    canvas.set_title(ax, name)
    return ax
