"""Plots along a column's values."""

from typing import Any

import numpy as np

from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._bins.sets import CauchySets, RampSets
from cutwise._data.kinds import Values
from cutwise._data.target import Target
from cutwise._encodings.memberships import set_degrees
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._kernels import effort
from cutwise._plots import canvas
from cutwise._plots.bins import draw_counts, draw_means, layer_colors, short_cuts
from cutwise._plots.canvas import Ruler, ruler_for
from cutwise._types import ColumnKey, Floats

_N_BARS = 60
# Beyond this, matplotlib's own arithmetic overflows.
_LARGEST = 1e300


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
    name, partition = binning.column(column)
    (values,), rows = read_training_rows(binning, Data(X, y, sample_weight), [name])
    return draw_histogram(ax, name, partition, values, rows)


def draw_histogram(ax: Any, name: str, partition: Bins, values: Values, rows: Target) -> Any:
    if not isinstance(partition, Partition):
        return draw_counts(ax, name, partition, codes_of(partition, values, name), rows)
    # Missing and special values have no place on the axis, even if they join a bin.
    codes = codes_of(partition.unmerged(), values, name)
    keys: Any = partition.checked_column(name, values)
    ruler = ruler_for(partition, keys[codes < partition.n_bins])
    ax, x, cuts = canvas.axes_or_new(ax), ruler.place(keys), _placed_cuts(partition, ruler)
    weights = np.ones(len(x)) if rows.weights is None else rows.weights
    ordinary = (codes < partition.n_bins) & (np.abs(x) < _LARGEST) & (weights > 0)
    edges = _bar_edges(x[ordinary], cuts)
    drawn = ordinary & (x >= edges[0]) & (x <= edges[-1])
    bottom, layers = np.zeros(len(edges) - 1), []
    for code, color in enumerate(layer_colors(rows)):
        own = drawn if rows.codes is None else drawn & (rows.codes == code)
        top = bottom + np.histogram(x[own], edges, weights=weights[own])[0]
        layers.append(ax.stairs(top, edges, baseline=bottom, fill=True, color=color, alpha=0.85))
        bottom = top
    if rows.classes:
        canvas.add_legend(ax, layers, rows.classes, "class")
    hidden = {
        "missing": codes == partition.n_bins,
        "special": codes > partition.n_bins,
        "far out": (codes < partition.n_bins) & ~drawn,
    }
    totals = {kind: weights[mask].sum() for kind, mask in hidden.items()}
    notes = ", ".join(f"{total:,.10g} {kind}" for kind, total in totals.items() if total)
    lines = [ruler.title, notes and f"not shown: {notes}"]
    ax.set_xlabel("\n".join(filter(None, lines)), fontsize="small")
    ax.set_ylabel("rows" if rows.weights is None else "weight")
    ax.set_ylim(bottom=0)
    _mark_cuts(ax, name, partition, ruler, whole=bool((edges % 1 == 0.5).all()))
    if rows.outcome.continuous:
        ends = np.clip([-np.inf, *cuts, np.inf], *ax.get_xlim())
        stats = rows.tally(codes, partition.n_codes)[: partition.n_bins]
        draw_means(ax, stats, ends[:-1], ends[1:])
    return ax


def _placed_cuts(partition: Partition, ruler: Ruler) -> Floats:
    return ruler.place(partition.keys_of(partition.cuts))


def _bar_edges(values: Floats, cuts: Floats) -> Floats:
    cuts = cuts[np.abs(cuts) < _LARGEST]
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


def _mark_cuts(ax: Any, name: str, partition: Partition, ruler: Ruler, whole: bool = False) -> None:
    """A line per cut, with its value above the plot wherever there is room."""
    cuts = _placed_cuts(partition, ruler)
    drawable = np.abs(cuts) < _LARGEST
    cuts, texts = cuts[drawable], np.array(short_cuts(partition))[drawable]
    transform = ax.get_xaxis_transform()
    # Many dashed lines would hide what is behind them.
    style = {"linestyle": "--", "linewidth": 0.8} if len(cuts) < 10 else {"linewidth": 0.3}
    ax.vlines(cuts, 0, 1, transform=transform, color="black", **style)
    ax.update_datalim(np.column_stack([cuts, np.zeros(len(cuts))]), updatey=False)
    ax.autoscale_view()
    ruler.mark(ax, whole)
    low, high = ax.get_xlim()
    free_from, labelled = -np.inf, []
    for at, position in enumerate((cuts - low) / (high - low) * canvas.size_in_points(ax)[0]):
        half_width = (
            0.55 * canvas.text_width(texts[at], "x-small") + 1 if position > free_from else 0
        )
        if position - half_width > free_from:
            free_from = position + half_width
            labelled.append(at)
    if labelled:
        top = ax.secondary_xaxis("top")
        top.set_xticks(cuts[labelled], texts[labelled], fontsize="x-small")
    canvas.set_title(ax, name)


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
    name, partition = binning_of(fitted).column(column)
    sets = partition.sets
    if sets is None or not isinstance(partition, Partition):
        raise ValueError(f"column {name!r} has crisp bins, not fuzzy sets. Plot its histogram.")
    if mu and not isinstance(sets, CauchySets):
        raise ValueError(f"only μFCM has μ, and column {name!r} has other sets. Leave out mu.")
    x = _curve_points(partition)
    curves = np.empty((len(x), partition.n_bins), order="F")
    set_degrees(sets, x, curves, normalized=not mu, effort=effort(1, 0))
    ax = canvas.axes_or_new(ax)
    ruler = ruler_for(partition, partition.keys_of(partition.value_range or ()))
    x = ruler.place_measured(x)
    colored = zip(curves.T, canvas.colors(partition.n_bins), strict=True)
    lines = [ax.plot(x, curve, color=color)[0] for curve, color in colored]
    ax.set_ylabel("μ" if mu else "membership")
    ax.set_ylim(0, None if mu else 1.05)
    ax.set_xlabel(ruler.title, fontsize="small")
    _mark_cuts(ax, name, partition, ruler)
    canvas.add_legend(ax, lines, partition.names_or([f"set {at}" for at in range(len(lines))]))
    return ax


def _curve_points(partition: Partition) -> Floats:
    """An even grid, with more points where a narrow set would fall between them."""
    ends, cuts = (
        partition.measured(partition.keys_of(own))
        for own in (partition.value_range or (), partition.cuts)
    )
    sets, known = partition.sets, [*ends, *cuts] or [0.0]
    low, high = _widened(np.clip(known, -_LARGEST, _LARGEST).tolist())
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
    x = np.unique(np.concatenate(points))
    return x[(x >= low - margin) & (x <= high + margin)]
