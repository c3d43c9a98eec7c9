"""Plots with a bar per bin, drawn from the training counts alone."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._analysis import measures
from cutwise._binning.binning import binning_of
from cutwise._partition.numbers import format_number
from cutwise._partition.partition import Partition
from cutwise._plots import canvas
from cutwise._types import ColumnKey, Floats

_MAX_LABEL = 26
# The room that a character and a line of small text take, in points.
_CHARACTER, _LINE = 5.2, 9.5


def event_rate(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's event rate, over grey bars for its share of the weight. It needs two classes.

    The dashed line is the overall rate. Missing and special values show if training had any.
    """
    name, partition, counts, event = _two_classes(fitted, column, "the event rate")
    ax, codes, x = _bin_axes(ax, name, partition)
    shares = counts.sum(axis=1)[codes] / counts.sum()
    rates, n_bins = measures.event_rates(counts, event)[codes], partition.n_bins
    bars = ax.bar(x, shares, color=canvas.MUTED)
    (line,) = ax.plot(x[:n_bins], rates[:n_bins], "o-", color="C3", markersize=4, clip_on=False)
    ax.plot(x[n_bins:], rates[n_bins:], "o", color="C3", markersize=4, clip_on=False)
    ax.axhline(counts[:, event].sum() / counts.sum(), color="C3", linestyle="--", linewidth=0.7)
    canvas.add_legend(
        ax, [line, bars], [f"rate of class {partition._event_label}", "share of weight"]
    )
    _show_percent(ax)
    return ax


def woe(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's weight of evidence, red where the event is likelier. It needs two classes."""
    name, partition, _, _ = _two_classes(fitted, column, "weight of evidence")
    ax, codes, x = _bin_axes(ax, name, partition)
    values = partition.woe[codes]
    ax.bar(x, values, color=["C3" if value < 0 else "C0" for value in values])
    ax.axhline(0, color="black", linewidth=0.7)
    ax.set_ylabel(f"WoE (IV {measures.information_values(partition).sum():.3f})")
    return ax


def shares(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's share of the weight, stacked by class."""
    name, partition = binning_of(fitted).column(column)
    counts = measures.known_counts(name, partition)
    ax, codes, x = _bin_axes(ax, name, partition)
    heights = counts[codes].T / counts.sum()
    layers = zip(heights, heights.cumsum(axis=0), canvas.colors(len(heights)), strict=True)
    bars = [ax.bar(x, own, bottom=top - own, color=color) for own, top, color in layers]
    if partition.classes:
        canvas.add_legend(ax, bars, partition.classes, "class")
    ax.set_ylabel("share of weight")
    _show_percent(ax)
    return ax


def _two_classes(
    fitted: Any, column: ColumnKey | None, what: str
) -> tuple[str, Partition, Floats, int]:
    name, partition = binning_of(fitted).column(column)
    if partition.event is None:
        found = f"{len(partition.classes)} classes" if partition.classes else "no class labels"
        raise ValueError(f"{what} needs two classes, but column {name!r} was fitted with {found}")
    return name, partition, measures.known_counts(name, partition), partition.event


def _show_percent(ax: Any) -> None:
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(lambda share, position: f"{100 * share:g}%")


def _bin_axes(ax: Any, name: str, partition: Partition) -> tuple[Any, list[int], NDArray[Any]]:
    """Labelled axes, the codes that they show, and the position of each."""
    n_bins, weights = partition.n_bins, measures.known_counts(name, partition).sum(axis=1)
    codes = [code for code, weight in enumerate(weights) if code < n_bins or weight > 0]
    labels = canvas.distinct(_short_labels(partition), _MAX_LABEL)
    ax = canvas.axes_or_new(
        ax, float(np.clip(0.3 * len(codes), 6.4, 12)), height_for(partition, 3.4)
    )
    width = canvas.size_in_points(ax)[0]
    step = math.ceil(len(codes) * _LINE / width)
    # Missing and special values stand apart, each with room for its label.
    others = n_bins - 0.5 + step * np.arange(1, len(codes) - n_bins + 1)
    x = np.concatenate([np.arange(n_bins), others])
    labelled = [*range(0, n_bins, step), *range(n_bins, len(codes))]
    texts = [labels[codes[at]] for at in labelled]
    room = width * step / (x[-1] + 1.5)
    style: dict[str, Any] = {}
    if max(canvas.text_width(text, "small") for text in texts) * 1.15 > room:
        style = {
            "rotation": 40 if room > 2 * _LINE else 90,
            "ha": "right",
            "rotation_mode": "anchor",
        }
        style["va"] = "top" if style["rotation"] < 90 else "center"
    ax.set_xticks(x[labelled], texts, fontsize="small", **style)
    canvas.set_title(ax, name)
    return ax, codes, x


def height_for(partition: Partition, bare: float) -> float:
    """The height in inches of a plot, with room below it for upright labels."""
    return bare + min(_MAX_LABEL, max(map(len, _short_labels(partition)))) * _CHARACTER / 72


def _short_labels(partition: Partition) -> list[str]:
    edges = ["-∞", *short_cuts(partition), "∞"]
    opening, closing = "[)" if partition.closed == "left" else "(]"
    intervals = [f"{opening}{a}, {b}{closing}" for a, b in pairwise(edges)]
    return [*partition._names_or(intervals), *partition.labels[partition.n_bins :]]


def short_cuts(partition: Partition) -> list[str]:
    """A long cut is rounded as far as it stays apart from the others, and marked with ≈."""
    cuts = partition.cuts.tolist()
    digits = next(n for n in range(4, 18) if len({f"{cut:.{n}g}" for cut in cuts}) == len(cuts))
    exact = [format_number(cut, partition.float32) for cut in cuts]
    rounded = ["≈" + format_number(float(f"{cut:.{digits}g}")) for cut in cuts]
    return [a if len(a) <= len(b) + 2 else b for a, b in zip(exact, rounded, strict=True)]
