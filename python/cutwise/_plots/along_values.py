"""The plots along a column's values: its histogram, and its fuzzy sets."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._bins.sets import CauchySets, RampSets
from cutwise._data.kinds import Values
from cutwise._data.target import Outcome, Target
from cutwise._encodings.memberships import set_degrees
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._kernels import effort
from cutwise._plots import canvas, on_axes, per_bin
from cutwise._plots.chart import (
    INK,
    LARGEST,
    MUTED,
    Axis,
    Chart,
    Line,
    Room,
    Side,
    Stairs,
    Strokes,
    colors,
    span,
)
from cutwise._types import ColumnKey, Floats

_N_BARS = 60


def histogram(
    fitted: Any,
    column: ColumnKey | None,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    ax: Any = None,
) -> Any:
    """A histogram of one column, stacked by class, with a line at each cut.

    What cannot be drawn is counted under the axis: missing, special and infinite values,
    and outliers so far away that they would flatten the rest. Categories get a bar per group.
    With a continuous target, a red line shows each bin's mean.

    Parameters
    ----------
    fitted
        A fitted discretizer.
    column
        A name or position.
    X
        A table with that column, or its values alone.
    y, sample_weight
        A target and a weight per row, or the names of their columns.
    ax
        The matplotlib axes to draw on.
    """
    binning = binning_of(fitted)
    name, bins = binning.column(column)
    (values,), rows = read_training_rows(binning, Data(X, y, sample_weight), [name])
    size = () if isinstance(bins, Partition) else canvas.size_for(bins)
    return on_axes.plot(partial(histogram_chart, name, bins, values, rows), ax, *size)


def histogram_chart(name: str, bins: Bins, values: Values, rows: Target, room: Room) -> Chart:
    if rows.outcome.has_times and rows.codes is not None:
        rows = rows._replace(outcome=Outcome(per_bin.ENDINGS), values=rows.codes % 2)
    if isinstance(bins, Partition):
        return _of_values(name, bins, values, rows, room)
    stats = rows.tally(codes_of(bins, values, name), bins.n_codes)
    counts = stats[:, :1] if rows.outcome.continuous else stats
    across, codes, positions = canvas.bin_axis(name, bins, room, counts)
    layers = per_bin.stacked(positions, counts[codes].T, _layer_colors(rows))
    legend, up = per_bin.class_legend(layers, rows.classes), _axis_of_rows(counts.sum(axis=1), rows)
    means = (
        _means(stats[codes], positions - 0.4, positions + 0.4) if rows.outcome.continuous else None
    )
    return Chart(name, across, up, layers, legend, right=means)


def _layer_colors(rows: Target) -> list[str]:
    return [MUTED] if rows.outcome.continuous else colors(len(rows.classes or [0]))


def _axis_of_rows(heights: Floats, rows: Target) -> Axis:
    return Axis(span(heights, from_zero=True), "rows" if rows.weights is None else "weight")


def _means(stats: Floats, starts: Floats, ends: Floats) -> Side:
    """A level line at the mean target of each bin that has rows, on an axis of its own."""
    has_rows = stats[:, 0] > 0
    means = stats[has_rows, 1]
    lines = Strokes(means, starts[has_rows], ends[has_rows], "C3", width=1.5, is_upright=False)
    return Side(Axis(span(means), "mean target", color="C3"), [lines])


def _of_values(name: str, partition: Partition, values: Values, rows: Target, room: Room) -> Chart:
    # Missing and special values have no place on the axis, even if they join a bin.
    codes = codes_of(partition.unmerged(), values, name)
    keys = partition.checked_column(name, values).astype(float, copy=False)
    ruler = canvas.ruler_for(partition, keys[codes < partition.n_bins], room)
    positions = ruler.place(keys)
    weights = np.ones(len(positions)) if rows.weights is None else rows.weights
    ordinary = (codes < partition.n_bins) & (np.abs(positions) < LARGEST) & (weights > 0)
    edges = _bar_edges(positions[ordinary], ruler.cuts)
    drawn = ordinary & (positions >= edges[0]) & (positions <= edges[-1])
    bottom = np.zeros(len(edges) - 1)
    layers = []
    for code, color in enumerate(_layer_colors(rows)):
        in_layer = drawn if rows.codes is None else drawn & (rows.codes == code)
        top = bottom + np.histogram(positions[in_layer], edges, weights=weights[in_layer])[0]
        layers.append(Stairs(edges, top, color, 0.85, bottom))
        bottom = top
    hidden = {
        "missing": codes == partition.n_bins,
        "special": codes > partition.n_bins,
        "far out": (codes < partition.n_bins) & ~drawn,
    }
    totals = {kind: weights[mask].sum() for kind, mask in hidden.items()}
    notes = ", ".join(f"{total:,.10g} {kind}" for kind, total in totals.items() if total)
    lines = [ruler.title, f"not shown: {notes}" if notes else ""]
    across = replace(
        ruler.axis(span(edges, ruler.cuts[np.abs(ruler.cuts) < LARGEST])),
        title="\n".join(filter(None, lines)),
        is_whole=bool((edges % 1 == 0.5).all()),
    )
    means = None
    if rows.outcome.continuous:
        ends = np.clip([-np.inf, *ruler.cuts, np.inf], *across.limits)
        stats = rows.tally(codes, partition.n_codes)[: partition.n_bins]
        means = _means(stats, ends[:-1], ends[1:])
    legend, up = per_bin.class_legend(layers, rows.classes), _axis_of_rows(bottom, rows)
    return _with_cuts(Chart(name, across, up, layers, legend, right=means), ruler, room)


def _bar_edges(values: Floats, cuts: Floats) -> Floats:
    cuts = cuts[np.abs(cuts) < LARGEST]
    if not len(values):
        return np.linspace(*_widened([*cuts] or [0.0]), 2)
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    reach = 2 * (high - low) or np.inf
    lowest, highest = min([low - reach, *cuts[:1]]), max([high + reach, *cuts[-1:]])
    near = values[(values >= lowest) & (values <= highest)]
    low, high = near.min(), near.max()
    # Whole numbers get bars of whole width, or the bars would hold unequal shares of them.
    if max(-low, high) < 1e12 and (near == np.floor(near)).all():
        step = np.ceil((high - low + 1) / _N_BARS)
        return np.arange(low - 0.5, high + step, step)
    return np.unique(np.linspace(*_widened([low, high]), _N_BARS + 1))


def _widened(points: list[float]) -> tuple[float, float]:
    low, high = min(points), max(points)
    margin = 0.0 if low < high else abs(low) / 2 or 0.5
    return low - margin, high + margin


def _with_cuts(chart: Chart, ruler: canvas.Ruler, room: Room) -> Chart:
    """A line per cut, with its value above the plot wherever there is room."""
    drawable = np.abs(ruler.cuts) < LARGEST
    cuts, texts = ruler.cuts[drawable], np.array(canvas.short_cuts(ruler.partition))[drawable]
    # Many dashed lines would hide what is behind them.
    is_few = len(cuts) < 10
    lines = Strokes(cuts, *chart.up.limits, INK, width=0.8 if is_few else 0.3, is_dashed=is_few)
    low, high = chart.across.limits
    free_from = -np.inf
    labelled = []
    for at, position in enumerate((cuts - low) / (high - low) * room.width):
        if position <= free_from:
            continue
        half_width = 0.55 * room.text_width(texts[at], "x-small") + 1
        if position - half_width > free_from:
            free_from = position + half_width
            labelled.append(at)
    top = Axis((low, high), ticks=cuts[labelled], labels=texts[labelled].tolist())
    return replace(chart, marks=[*chart.marks, lines], top=top if labelled else None)


def memberships(
    fitted: Any, column: ColumnKey | None = None, *, mu: bool = False, ax: Any = None
) -> Any:
    """A curve per fuzzy set over the training range, with a line at each cut.

    Parameters
    ----------
    fitted
        A fitted fuzzy discretizer.
    column
        A name or position. It may be left out if only one column is binned.
    mu
        Draw μFCM's μ, instead of memberships that sum to 1.
    ax
        The matplotlib axes to draw on.
    """
    name, bins = binning_of(fitted).column(column)
    return on_axes.plot(partial(memberships_chart, name, bins, mu=mu), ax)


def memberships_chart(name: str, partition: Bins, room: Room, *, mu: bool = False) -> Chart:
    sets = partition.sets
    if sets is None or not isinstance(partition, Partition):
        raise ValueError(f"column {name!r} has crisp bins, not fuzzy sets. Plot its histogram.")
    if mu and not isinstance(sets, CauchySets):
        raise ValueError(f"only μFCM has μ, and column {name!r} has other sets. Leave out mu.")
    positions = _curve_points(partition)
    curves = np.empty((len(positions), partition.n_bins), order="F")
    set_degrees(sets, positions, curves, normalized=not mu, effort=effort(1, 0))
    ruler = canvas.ruler_for(partition, partition.keys_of(partition.value_range or ()), room)
    positions = ruler.place_measured(positions)
    colored = zip(curves.T, colors(partition.n_bins), strict=True)
    lines = [Line(positions, curve, color) for curve, color in colored]
    up = Axis(span(curves, from_zero=True), "μ") if mu else Axis((0, 1.05), "membership")
    legend = canvas.legend(lines, partition.names_or([f"set {at}" for at in range(len(lines))]))
    return _with_cuts(Chart(name, ruler.axis(span(positions)), up, lines, legend), ruler, room)


def _curve_points(partition: Partition) -> Floats:
    """An even grid, with more points where a narrow set would fall between them."""
    ends = partition.measured(partition.keys_of(partition.value_range or ()))
    cuts = partition.measured(partition.keys_of(partition.cuts))
    sets = partition.sets
    known = [*ends, *cuts] or [0.0]
    low, high = _widened(np.clip(known, -LARGEST, LARGEST).tolist())
    margin = (high - low) / 20
    points = [np.linspace(low - margin, high + margin, 400)]
    with np.errstate(over="ignore"):
        if isinstance(sets, RampSets):
            points += [cuts + side * np.array(sets.half_widths) for side in (-1, 1)]
            points += [np.nextafter(sets.thresholds, -np.inf)]
        elif isinstance(sets, CauchySets):
            points += [np.ravel(sets.centers + np.outer(np.linspace(-4, 4, 33), sets.scales))]
        elif sets is not None:
            steps = np.arange(0, len(sets.centers) - 0.99, 1 / 16)
            points += [np.interp(steps, np.arange(len(sets.centers)), sets.centers)]
    positions = np.unique(np.concatenate(points))
    return positions[(positions >= low - margin) & (positions <= high + margin)]
