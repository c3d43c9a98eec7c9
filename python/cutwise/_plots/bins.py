"""Plots with a bar per bin, drawn from the training counts or from given rows."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.card import card_of
from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition, TimePartition, format_number
from cutwise._data.target import Target
from cutwise._encodings.lookups import Effects
from cutwise._plots import canvas
from cutwise._reports import measures
from cutwise._reports.report import Report
from cutwise._types import Codes, ColumnKey, Floats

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
    # The layout would take an unclipped line without points for one in the figure's corner.
    style = {"color": "C3", "markersize": 4, "clip_on": False, "in_layout": False}
    (line,) = ax.plot(x[:n_bins], rates[:n_bins], _marks(partition), **style)
    ax.plot(x[n_bins:], rates[n_bins:], "o", **style)
    ax.axhline(counts[:, event].sum() / counts.sum(), color="C3", linestyle="--", linewidth=0.7)
    canvas.add_legend(
        ax, [line, bars], [f"rate of class {partition.event_label}", "share of weight"]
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


def mean(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's mean and standard deviation of a continuous target, over its share of the weight.

    The dashed line is the overall mean. Missing and special values show if training had any.
    """
    name, partition = binning_of(fitted).column(column)
    if not partition.continuous:
        raise ValueError(
            f"the plot of means needs a continuous target, but column {name!r} was fitted "
            f"with {_target_of(partition)}"
        )
    weights = measures.known_counts(name, partition)[:, 0]
    assert partition.applied_stats is not None
    known = np.where(weights > 0, weights, np.nan)
    means = np.where(weights > 0, partition.means, np.nan)
    deviations = np.sqrt(partition.applied_stats[:, 2] / known)
    ax, codes, x = _bin_axes(ax, name, partition)
    n_bins, style = partition.n_bins, {"color": "C3", "markersize": 4}
    points = ax.errorbar(x, means[codes], deviations[codes], fmt="o", elinewidth=0.9, **style)
    ax.plot(x[:n_bins], means[:n_bins], _marks(partition), **style)
    overall = np.average(partition.means, weights=weights)
    ax.axhline(overall, color="C3", linestyle="--", linewidth=0.7)
    ax.set_ylabel("target")
    behind = ax.twinx()
    bars = behind.bar(x, weights[codes] / weights.sum(), color=canvas.MUTED)
    # The bars keep to the lower part, where they hide less.
    top = behind.get_ylim()[1]
    behind.set_ylim(0, 2.5 * top)
    behind.set_yticks([tick for tick in behind.get_yticks() if 0 <= tick <= top])
    _show_percent(behind)
    ax.set_zorder(behind.get_zorder() + 1)
    ax.patch.set_visible(False)
    canvas.add_legend(ax, [points, bars], ["mean ± deviation", "share of weight"])
    return ax


def effect(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's term in the joint model, with a colour for each of more than two classes.

    For a scorecard, each bin's points.
    """
    name, partition = binning_of(fitted).column(column)
    card = card_of(fitted)
    terms = Effects("bin").values(name, partition) if card is None else card.points[name][:, None]
    ax, codes, x = _bin_axes(ax, name, partition)
    layers = list(zip(terms[codes].T, canvas.colors(terms.shape[1]), strict=True))
    width = 0.8 / len(layers)
    bars = [
        ax.bar(x - 0.4 + (at + 0.5) * width, own, width, color=color)
        for at, (own, color) in enumerate(layers)
    ]
    if len(bars) > 1:
        canvas.add_legend(ax, bars, partition.classes or (), "class")
    ax.axhline(0, color="black", linewidth=0.7)
    odds = f"log-odds of class {canvas.plain(partition.event_label, 24)}"
    ax.set_ylabel("points" if card_of(fitted) else "term" if partition.event is None else odds)
    return ax


def shares(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's share of the weight, stacked by class."""
    name, partition = binning_of(fitted).column(column)
    counts = measures.known_counts(name, partition)
    ax, codes, x = _bin_axes(ax, name, partition)
    _stack(ax, x, counts[codes].T / counts.sum(), partition.classes, canvas.colors(counts.shape[1]))
    ax.set_ylabel("share of weight")
    _show_percent(ax)
    return ax


def draw_counts(ax: Any, name: str, partition: Bins, row_codes: Codes, rows: Target) -> Any:
    """A bar for the given rows of each code."""
    stats = rows.tally(row_codes, partition.n_codes)
    counts = stats[:, :1] if rows.outcome.continuous else stats
    ax, codes, x = _bin_axes(ax, name, partition, counts)
    _stack(ax, x, counts[codes].T, rows.classes, layer_colors(rows))
    ax.set_ylabel("rows" if rows.weights is None else "weight")
    if rows.outcome.continuous:
        draw_means(ax, stats[codes], x - 0.4, x + 0.4)
    return ax


def draw_means(ax: Any, stats: Floats, starts: Floats, ends: Floats) -> None:
    """A level line at the mean target of each bin that has rows, on an axis of its own."""
    limits, right, has_rows = ax.get_xlim(), ax.twinx(), stats[:, 0] > 0
    right.hlines(stats[has_rows, 1], starts[has_rows], ends[has_rows], color="C3")
    right.set_ylabel("mean target", color="C3")
    ax.set_xlim(limits)


def layer_colors(rows: Target) -> list[Any]:
    return [canvas.MUTED] if rows.outcome.continuous else canvas.colors(len(rows.classes or [0]))


def _stack(
    ax: Any, x: Floats, heights: Floats, classes: Sequence[object] | None, colors: Sequence[Any]
) -> None:
    layers = zip(heights, heights.cumsum(axis=0), colors, strict=True)
    bars = [ax.bar(x, own, bottom=top - own, color=color) for own, top, color in layers]
    if classes:
        canvas.add_legend(ax, bars, classes, "class")


def _marks(partition: Bins) -> str:
    """Only intervals are joined by a line, as groups need have no order."""
    return "o-" if isinstance(partition, Partition) else "o"


def _target_of(partition: Bins) -> str:
    if partition.continuous:
        return "a continuous target"
    return f"{len(partition.classes)} classes" if partition.classes else "no class labels"


def _two_classes(fitted: Any, column: ColumnKey | None, what: str) -> tuple[str, Bins, Floats, int]:
    name, partition = binning_of(fitted).column(column)
    if partition.event is None:
        found = _target_of(partition)
        raise ValueError(f"{what} needs two classes, but column {name!r} was fitted with {found}")
    return name, partition, measures.known_counts(name, partition), partition.event


def _show_percent(ax: Any) -> None:
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(lambda share, position: f"{100 * share:g}%")


def _bin_axes(
    ax: Any, name: str, partition: Bins, counts: Floats | None = None
) -> tuple[Any, list[int], NDArray[Any]]:
    """Labelled axes, the codes that they show, and the position of each."""
    counts = measures.known_counts(name, partition) if counts is None else counts
    n_bins, weights = partition.n_bins, counts.sum(axis=1)
    codes = [code for code, weight in enumerate(weights) if code < n_bins or weight > 0]
    labels = _short_labels(partition)
    ax = canvas.axes_or_new(
        ax, float(np.clip(0.3 * len(codes), 6.4, 12)), height_for(partition, 3.4)
    )
    width = canvas.size_in_points(ax)[0]
    line = _LINE * (1 + max(label.count("\n") for label in labels))
    step = math.ceil(len(codes) * line / width)
    # Missing and special values stand apart, each with room for its label.
    others = n_bins - 0.5 + step * np.arange(1, len(codes) - n_bins + 1)
    x = np.concatenate([np.arange(n_bins), others])
    labelled = [*range(0, n_bins, step), *range(n_bins, len(codes))]
    texts = [labels[codes[at]] for at in labelled]
    room = width * step / (x[-1] + 1.5)
    style: dict[str, Any] = {}
    longest = max(canvas.text_width(text, "small") for text in _lines(texts))
    if longest * 1.15 > room:
        # Slanted text that reaches far to the left would squeeze the axes.
        style = {
            "rotation": 40 if room > 2 * line and longest < 0.7 * width else 90,
            "ha": "right",
            "rotation_mode": "anchor",
        }
        style["va"] = "top" if style["rotation"] < 90 else "center"
    ax.set_xticks(x[labelled], texts, fontsize="small", **style)
    if getattr(partition, "clock", None) == "utc":
        ax.set_xlabel("UTC", fontsize="small")
    canvas.set_title(ax, name)
    return ax, codes, x


def height_for(partition: Bins, bare: float) -> float:
    """The height in inches of a plot, with room below it for upright labels."""
    return bare + max(map(len, _lines(_short_labels(partition)))) * _CHARACTER / 72


def _lines(texts: Sequence[str]) -> list[str]:
    return "\n".join(texts).split("\n")


def _short_labels(partition: Bins) -> list[str]:
    labels, limit = partition.plain_texts, _MAX_LABEL
    if isinstance(partition, Partition):
        edges = ["-∞", *short_cuts(partition), "∞"]
        opening, closing = "[)" if partition.closed == "left" else "(]"
        intervals = [f"{opening}{a}, {b}{closing}" for a, b in pairwise(edges)]
        labels[: partition.n_bins] = intervals
        if isinstance(partition, TimePartition):
            # Part of a time would not say which time it is.
            limit = max(limit, *map(len, [*intervals, *labels[partition.n_bins :]]))
    labels = canvas.distinct(partition.code_names_or(labels), limit)
    if limit > _MAX_LABEL:
        labels = [label.replace(", ", ",\n", 1) for label in labels]
    merged = zip(partition.code_names, labels, partition.texts_with_merged(labels), strict=True)
    labels = [own if name else with_others for name, own, with_others in merged]
    n_bins = partition.n_bins
    is_automatic = partition.merges_missing and partition.merged_codes[n_bins] == n_bins
    if is_automatic and partition.has_missing and partition.counts is not None:
        labels[partition.missing_code] += f" + {labels[n_bins]}"
    return labels


def short_cuts(partition: Partition) -> list[str]:
    """A long cut is rounded as far as it stays apart from the others, and marked with ≈."""
    if isinstance(partition, TimePartition):
        return [partition.text_of(cut).removesuffix(" UTC") for cut in partition.cuts]
    cuts = partition.cuts.tolist()
    digits = next(n for n in range(4, 18) if len({f"{cut:.{n}g}" for cut in cuts}) == len(cuts))
    exact = [format_number(cut, partition.float32) for cut in cuts]
    rounded = ["≈" + format_number(float(f"{cut:.{digits}g}")) for cut in cuts]
    return [a if len(a) <= len(b) + 2 else b for a, b in zip(exact, rounded, strict=True)]


def calibration(bands: Report, *, ax: Any) -> Any:
    """The periods of a validation are added up."""
    labels = list(dict.fromkeys(bands["band"]))
    weights, events, expected = (
        bands[key].reshape(-1, len(labels)).sum(axis=0)
        for key in ("weight", "events", "expected_events")
    )
    x, known = np.arange(len(labels)), np.where(weights > 0, weights, np.nan)
    bars = ax.bar(x, events / known, color="C3")
    (line,) = ax.plot(x, expected / known, "o-", color="black", markersize=4, linewidth=1)
    ax.set_xticks(x, labels, rotation=35, ha="right", rotation_mode="anchor", fontsize="small")
    ax.set_xlabel("score")
    ax.set_ylabel("event rate")
    ax.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    canvas.add_legend(ax, [bars, line], ["actual", "expected"])
    return ax
