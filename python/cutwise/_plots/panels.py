"""The plots of one column or one term, each on one pair of axes, and grids of them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._additive.card import Card, card_of, model_of
from cutwise._additive.model import AdditiveModel, Term
from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._binning.binning import Binning, binning_of
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._bins.sets import CauchySets, RampSets
from cutwise._data.kinds import Values
from cutwise._data.target import Outcome, Target
from cutwise._encodings.memberships import set_degrees
from cutwise._extras import require
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._kernels import effort
from cutwise._plots import canvas, terms
from cutwise._plots.survival import kaplan_meier
from cutwise._reports import intervals, measures
from cutwise._reports.intervals import Margins
from cutwise._reports.points import find_term, pairs_of
from cutwise._reports.terms import named_term
from cutwise._reports.wording import Wording
from cutwise._types import ColumnKey, Floats, Label

MAX_PANELS = 200
_ENDINGS = ("censored", "event")
_MAX_UNIT = 42
_N_BARS = 60
_MIN_HEIGHT, _TERM_HEIGHT = 3.2, 2.9
# Beyond this, matplotlib's own arithmetic overflows.
_LARGEST = 1e300


class Panels(NamedTuple):
    """The plots that need no rows, by their kind."""

    binning: Binning
    model: AdditiveModel | None
    card: Card | None
    predictor: Predictor | None = None
    margins: Margins | None = None
    # The scale that a joint model's terms share. Without one, each fills its axes.
    extent: terms.Extent | None = None

    @classmethod
    def of(cls, fitted: Any) -> Self:
        model, card = model_of(fitted), card_of(fitted)
        margins = None if model is None else Margins.of(model, card)
        return cls(binning_of(fitted), model, card, predictor_of(fitted), margins)

    def _margins_of(self, term: Term) -> Floats:
        assert self.margins is not None
        return self.margins.of_term(term.name)

    def sharing_scale(self, names: Sequence[str]) -> Self:
        if self.predictor is None:
            return self
        by_name = self.predictor.model.by_name
        shown = [by_name[name] for name in names if name in by_name]
        return self._replace(extent=terms.Extent.of(shown, list(map(self._margins_of, shown))))

    def default_kind(self, name: str) -> str:
        if self.predictor is not None:
            return "effect"
        bins = self.binning.partitions.get(name)
        if bins is not None and bins.sets is not None:
            return "memberships"
        if bins is None or (self.model is not None and name in self.model.by_name):
            return "effect"
        if bins.continuous:
            return "mean"
        if bins.outcome.has_times:
            return "kaplan_meier"
        return "shares" if bins.event is None else "event_rate"

    def names(self, columns: Sequence[ColumnKey] | None, *, of_terms: bool) -> list[str]:
        keys = [columns] if isinstance(columns, str | int) else columns
        if of_terms and (predictor := self.predictor) is not None:
            if keys is None:
                return list(predictor.model.by_name)
            return [named_term(predictor, key).name for key in keys]
        if keys is None:
            return list(self.card.points if of_terms and self.card else self.binning.partitions)
        pairs = list(pairs_of(self.model)) if of_terms else []
        return [str(key) if key in pairs else self.binning.column(key)[0] for key in keys]

    def height(self, name: str, kind: str) -> float:
        """In inches. The labels of bins need room below the axes."""
        if self.predictor is not None and kind == "effect":
            return _TERM_HEIGHT
        bins = self.binning.partitions.get(name)
        if bins is None:
            bins = pairs_of(self.model)[name].bins[0]
        elif kind == "kaplan_meier" or (
            bins.kind != "category" and kind in ("histogram", "memberships", "mu")
        ):
            return _MIN_HEIGHT
        return max(_MIN_HEIGHT, canvas.height_for(bins, 2.5))

    def draw(self, kind: str, column: ColumnKey | None, ax: Any) -> Any:
        if kind != "effect":
            return _OF_BINS[kind](self.binning, column, ax=ax)
        if (predictor := self.predictor) is not None:
            every = predictor.model.terms
            term = every[0] if column is None and len(every) == 1 else named_term(predictor, column)
            return terms.draw(ax, term, self._margins_of(term), Wording.of(predictor), self.extent)
        term = find_term(self.model, self.binning, column)
        assert self.model is not None
        unit = self.model.family.unit if self.card is None else "points"
        neutral = 0.0 if self.card is None else self.card.neutral[term.name]
        if term.is_main:
            return self._draw_term(ax, term, neutral, unit)
        return _draw_pair(ax, term, neutral, unit)

    def _draw_term(self, ax: Any, term: Term, neutral: float, unit: str) -> Any:
        """The bars start from the value of a row that says nothing. Red is more risk."""
        assert self.model is not None
        ax, codes, positions = canvas.bin_axes(ax, term.name, term.bins[0])
        layers = term.values[codes].reshape(len(codes), -1).T
        colors, width = canvas.colors(len(layers)), 0.8 / len(layers)
        if len(layers) == 1:
            is_risky = layers[0] > neutral if self.card is None else layers[0] < neutral
            colors = [np.where(is_risky, terms.ABOVE, terms.BELOW).tolist()]
            margins = self._margins_of(term)[codes]
            canvas.whiskers(ax, positions, layers[0] - margins, layers[0] + margins, terms.INK)
        bars = [
            ax.bar(
                positions - 0.4 + (at + 0.5) * width, tops - neutral, width, neutral, color=color
            )
            for at, (tops, color) in enumerate(zip(layers, colors, strict=True))
        ]
        if len(bars) > 1:
            canvas.add_legend(ax, bars, self.model.family.outputs, "class")
        ax.use_sticky_edges = False
        ax.axhline(neutral, color="black", linewidth=0.7)
        ax.set_ylabel(canvas.plain(unit, _MAX_UNIT))
        return ax


# A bar or a cell for each bin.


def event_rate(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's event rate and its 95% interval, over grey bars for its share of the weight.

    It needs two classes. The dashed line is the overall rate. Missing and special values show if
    training had any.
    """
    name, bins, counts, event = _two_classes(fitted, column, "the event rate")
    ax, codes, positions = canvas.bin_axes(ax, name, bins)
    shares = counts.sum(axis=1)[codes] / counts.sum()
    rates = measures.event_rates(counts, event)[codes]
    n_bins = bins.n_bins
    bars = ax.bar(positions, shares, color=canvas.MUTED)
    # The layout would take an unclipped line without points for one in the figure's corner.
    style = {"color": "C3", "markersize": 4, "clip_on": False, "in_layout": False}
    (line,) = ax.plot(positions[:n_bins], rates[:n_bins], _marks(bins), **style)
    ax.plot(positions[n_bins:], rates[n_bins:], "o", **style)
    lows, highs = intervals.of_bins(bins)
    canvas.whiskers(ax, positions, lows[codes], highs[codes], "C3")
    ax.axhline(counts[:, event].sum() / counts.sum(), color="C3", linestyle="--", linewidth=0.7)
    _show_percent(ax)
    _legend_above(ax, [line, bars], [f"rate of class {bins.event_label}", "share of weight"])
    return ax


def woe(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's weight of evidence, red where the event is likelier. It needs two classes."""
    name, bins, _, _ = _two_classes(fitted, column, "weight of evidence")
    ax, codes, positions = canvas.bin_axes(ax, name, bins)
    values = bins.woe[codes]
    ax.bar(positions, values, color=["C3" if value < 0 else "C0" for value in values])
    ax.axhline(0, color="black", linewidth=0.7)
    ax.set_ylabel(f"WoE (IV {measures.information_values(bins).sum():.3f})")
    return ax


def mean(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's mean of a continuous target and its 95% interval, over its share of the weight.

    The dashed line is the overall mean. Missing and special values show if training had any.
    """
    name, bins = binning_of(fitted).column(column)
    if not bins.continuous:
        raise _wrong_target("the plot of means needs a continuous target", name, bins)
    weights = measures.known_counts(name, bins)[:, 0]
    ax, codes, positions = canvas.bin_axes(ax, name, bins)
    means = np.where(weights > 0, bins.means, np.nan)[codes]
    margins = intervals.of_bins(bins).high[codes] - means
    n_bins = bins.n_bins
    style = {"color": "C3", "markersize": 4}
    points = ax.errorbar(positions, means, margins, fmt="o", elinewidth=0.9, **style)
    ax.plot(positions[:n_bins], means[:n_bins], _marks(bins), **style)
    overall = np.average(bins.means, weights=weights)
    ax.axhline(overall, color="C3", linestyle="--", linewidth=0.7)
    ax.set_ylabel("target")
    behind = ax.twinx()
    bars = behind.bar(positions, weights[codes] / weights.sum(), color=canvas.MUTED)
    # The bars keep to the lower part, where they hide less.
    top = behind.get_ylim()[1]
    behind.set_ylim(0, 2.5 * top)
    behind.set_yticks([tick for tick in behind.get_yticks() if 0 <= tick <= top])
    _show_percent(behind)
    ax.set_zorder(behind.get_zorder() + 1)
    ax.patch.set_visible(False)
    _legend_above(ax, [points, bars], ["mean, 95% interval", "share of weight"])
    return ax


def _legend_above(ax: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """In a strip of its own, since matplotlib would place it over an interval."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low, high + 0.14 * (high - low))
    canvas.add_legend(ax, handles, labels, loc="upper center", ncols=2, frameon=False)


def effect(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's term in the joint model, with a colour for each of more than two classes.

    For a scorecard, each bin's points. A pair, such as ``"age × job"``, is a heat map. Upright
    lines are 95% intervals, which more than two classes lack.

    A joint model's term runs along the column's values, over grey bars for the training rows.
    Factors lie on a log axis, and a cross marks a pair's cell without training rows.
    """
    return Panels.of(fitted).draw("effect", column, ax)


def _draw_pair(ax: Any, pair: Term, neutral: float, unit: str) -> Any:
    """The first column runs from left to right. Red is below the neutral value, and blue above."""
    ax = canvas.axes_or_new(ax, height=canvas.height_for(pair.bins[0], 3.4))
    columns, rows = (canvas.shown_codes(bins, bins.applied_counts) for bins in pair.bins)
    values = pair.values[np.ix_(columns, rows)].T
    reach = np.abs(values - neutral).max() or 1.0
    mesh = ax.pcolormesh(values, cmap="RdBu", vmin=neutral - reach, vmax=neutral + reach)
    ax.figure.colorbar(mesh, ax=ax, label=canvas.plain(unit, _MAX_UNIT))
    width, height = canvas.label_cells(ax, pair, columns, rows)
    texts = [f"{value:.0f}" if value % 1 == 0 else f"{value:.3g}" for value in values.flat]
    if height > canvas.LINE and canvas.text_width(max(texts, key=len), "x-small") < width:
        for ((row, column), value), text in zip(np.ndenumerate(values), texts, strict=True):
            color = "white" if abs(value - neutral) > 0.6 * reach else "black"
            style = {"ha": "center", "va": "center", "fontsize": "x-small", "color": color}
            ax.text(column + 0.5, row + 0.5, text, **style)
    canvas.set_title(ax, pair.name)
    return ax


def _shares(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's share of the weight, stacked by class."""
    name, bins = binning_of(fitted).column(column)
    counts = measures.known_counts(name, bins)
    ax, codes, positions = canvas.bin_axes(ax, name, bins)
    shares, classes = counts[codes].T / counts.sum(), bins.classes
    if bins.outcome.has_times:
        shares, classes = np.array([shares[::2].sum(axis=0), shares[1::2].sum(axis=0)]), _ENDINGS
    _stack(ax, positions, shares, classes, canvas.colors(len(shares)))
    ax.set_ylabel("share of weight")
    _show_percent(ax)
    return ax


def _draw_means(ax: Any, stats: Floats, starts: Floats, ends: Floats) -> None:
    """A level line at the mean target of each bin that has rows, on an axis of its own."""
    limits = ax.get_xlim()
    right = ax.twinx()
    has_rows = stats[:, 0] > 0
    right.hlines(stats[has_rows, 1], starts[has_rows], ends[has_rows], color="C3")
    right.set_ylabel("mean target", color="C3")
    ax.set_xlim(limits)


def _layer_colors(rows: Target) -> list[Any]:
    return [canvas.MUTED] if rows.outcome.continuous else canvas.colors(len(rows.classes or [0]))


def _stack(
    ax: Any, positions: Floats, heights: Floats, classes: Sequence[Label] | None, colors: list[Any]
) -> None:
    layers = zip(heights, heights.cumsum(axis=0), colors, strict=True)
    bars = [ax.bar(positions, part, bottom=top - part, color=color) for part, top, color in layers]
    if classes:
        canvas.add_legend(ax, bars, classes, "class")


def _marks(bins: Bins) -> str:
    """Only intervals are joined by a line, as groups need have no order."""
    return "o-" if isinstance(bins, Partition) else "o"


def _wrong_target(need: str, name: str, bins: Bins) -> ValueError:
    found = f"{len(bins.classes)} classes" if bins.classes else "no class labels"
    if bins.continuous or bins.outcome.has_times:
        found = bins.outcome.noun
    return ValueError(f"{need}, but column {name!r} was fitted with {found}")


def _two_classes(fitted: Any, column: ColumnKey | None, what: str) -> tuple[str, Bins, Floats, int]:
    name, bins = binning_of(fitted).column(column)
    if bins.event is None:
        raise _wrong_target(f"{what} needs two classes", name, bins)
    return name, bins, measures.known_counts(name, bins), bins.event


def _show_percent(ax: Any) -> None:
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(lambda share, position: f"{100 * share:g}%")


# Along a column's values.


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
    return _draw_histogram(ax, name, bins, values, rows)


def _draw_histogram(ax: Any, name: str, bins: Bins, values: Values, rows: Target) -> Any:
    if rows.outcome.has_times and rows.codes is not None:
        rows = rows._replace(outcome=Outcome(_ENDINGS), values=rows.codes % 2)
    if isinstance(bins, Partition):
        return _draw_values(ax, name, bins, values, rows)
    stats = rows.tally(codes_of(bins, values, name), bins.n_codes)
    counts = stats[:, :1] if rows.outcome.continuous else stats
    ax, codes, positions = canvas.bin_axes(ax, name, bins, counts)
    _stack(ax, positions, counts[codes].T, rows.classes, _layer_colors(rows))
    ax.set_ylabel("rows" if rows.weights is None else "weight")
    if rows.outcome.continuous:
        _draw_means(ax, stats[codes], positions - 0.4, positions + 0.4)
    return ax


def _draw_values(ax: Any, name: str, partition: Partition, values: Values, rows: Target) -> Any:
    # Missing and special values have no place on the axis, even if they join a bin.
    codes = codes_of(partition.unmerged(), values, name)
    keys = partition.checked_column(name, values).astype(float, copy=False)
    ruler = canvas.ruler_for(partition, keys[codes < partition.n_bins])
    ax = canvas.axes_or_new(ax)
    positions = ruler.place(keys)
    weights = np.ones(len(positions)) if rows.weights is None else rows.weights
    ordinary = (codes < partition.n_bins) & (np.abs(positions) < _LARGEST) & (weights > 0)
    edges = _bar_edges(positions[ordinary], ruler.cuts)
    drawn = ordinary & (positions >= edges[0]) & (positions <= edges[-1])
    bottom = np.zeros(len(edges) - 1)
    layers = []
    for code, color in enumerate(_layer_colors(rows)):
        in_layer = drawn if rows.codes is None else drawn & (rows.codes == code)
        top = bottom + np.histogram(positions[in_layer], edges, weights=weights[in_layer])[0]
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
    lines = [ruler.title, f"not shown: {notes}" if notes else ""]
    ax.set_xlabel("\n".join(filter(None, lines)), fontsize="small")
    ax.set_ylabel("rows" if rows.weights is None else "weight")
    ax.set_ylim(bottom=0)
    _mark_cuts(ax, name, ruler, whole=bool((edges % 1 == 0.5).all()))
    if rows.outcome.continuous:
        ends = np.clip([-np.inf, *ruler.cuts, np.inf], *ax.get_xlim())
        stats = rows.tally(codes, partition.n_codes)[: partition.n_bins]
        _draw_means(ax, stats, ends[:-1], ends[1:])
    return ax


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


def _mark_cuts(ax: Any, name: str, ruler: canvas.Ruler, whole: bool = False) -> None:
    """A line per cut, with its value above the plot wherever there is room."""
    drawable = np.abs(ruler.cuts) < _LARGEST
    cuts, texts = ruler.cuts[drawable], np.array(canvas.short_cuts(ruler.partition))[drawable]
    transform = ax.get_xaxis_transform()
    # Many dashed lines would hide what is behind them.
    style = {"linestyle": "--", "linewidth": 0.8} if len(cuts) < 10 else {"linewidth": 0.3}
    ax.vlines(cuts, 0, 1, transform=transform, color="black", **style)
    ax.update_datalim(np.column_stack([cuts, np.zeros(len(cuts))]), updatey=False)
    ax.autoscale_view()
    ruler.mark(ax, whole)
    low, high = ax.get_xlim()
    free_from = -np.inf
    labelled = []
    for at, position in enumerate((cuts - low) / (high - low) * canvas.size_in_points(ax)[0]):
        if position <= free_from:
            continue
        half_width = 0.55 * canvas.text_width(texts[at], "x-small") + 1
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
    positions = _curve_points(partition)
    curves = np.empty((len(positions), partition.n_bins), order="F")
    set_degrees(sets, positions, curves, normalized=not mu, effort=effort(1, 0))
    ax = canvas.axes_or_new(ax)
    ruler = canvas.ruler_for(partition, partition.keys_of(partition.value_range or ()))
    positions = ruler.place_measured(positions)
    colored = zip(curves.T, canvas.colors(partition.n_bins), strict=True)
    lines = [ax.plot(positions, curve, color=color)[0] for curve, color in colored]
    ax.set_ylabel("μ" if mu else "membership")
    ax.set_ylim(0, None if mu else 1.05)
    ax.set_xlabel(ruler.title, fontsize="small")
    _mark_cuts(ax, name, ruler)
    canvas.add_legend(ax, lines, partition.names_or([f"set {at}" for at in range(len(lines))]))
    return ax


def _curve_points(partition: Partition) -> Floats:
    """An even grid, with more points where a narrow set would fall between them."""
    ends = partition.measured(partition.keys_of(partition.value_range or ()))
    cuts = partition.measured(partition.keys_of(partition.cuts))
    sets = partition.sets
    known = [*ends, *cuts] or [0.0]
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
    positions = np.unique(np.concatenate(points))
    return positions[(positions >= low - margin) & (positions <= high + margin)]


_OF_BINS: dict[str, Callable[..., Any]] = {
    "event_rate": event_rate,
    "woe": woe,
    "mean": mean,
    "shares": _shares,
    "memberships": memberships,
    "mu": partial(memberships, mu=True),
    "kaplan_meier": kaplan_meier,
}
_KINDS = ["histogram", "effect", *_OF_BINS]


# A plot for each column.


def grid(
    fitted: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    kind: str | None = None,
    columns: Sequence[ColumnKey] | None = None,
    axes: Any = None,
) -> NDArray[np.object_]:
    """A plot for each binned column. It returns a flat array with the axes of each.

    Parameters
    ----------
    fitted
        A fitted discretizer, scorecard or joint model.
    X, y, sample_weight
        The data, which only histograms need.
    kind
        ``"histogram"``, ``"event_rate"``, ``"woe"``, ``"mean"``, ``"effect"``, ``"shares"``,
        ``"memberships"``, ``"mu"`` or ``"kaplan_meier"``. By default histograms if ``X`` is given.
        Otherwise memberships for fuzzy sets, Kaplan–Meier curves for survival times,
        the mean for a continuous target, the event rate for two
        classes, and else each bin's share of the weight. A joint model shows the effects of its
        terms by importance, on one scale.
    columns
        The columns to draw, in order. By default all, in table order. For the effects of a
        model, its terms, of which a pair is named like ``"age × job"``.
    axes
        Matplotlib axes to draw on, at least one per column.
    """
    if kind is not None:
        check.choice("kind", kind, _KINDS)
    elif X is not None:
        kind = "histogram"
    panels = Panels.of(fitted)
    names = panels.names(columns, of_terms=kind in (None, "effect"))
    if not 0 < len(names) <= MAX_PANELS:
        raise ValueError(
            f"a grid shows from 1 to {MAX_PANELS} columns, got {len(names)}. Choose some with "
            'columns, such as the first of overview()["column"].'
        )
    if kind == "histogram":
        if X is None:
            raise ValueError('kind="histogram" needs the data. Pass X.')
        sample, rows = read_training_rows(panels.binning, Data(X, y, sample_weight), names)
    panels = panels.sharing_scale(names)
    kinds = {name: kind or panels.default_kind(name) for name in names}
    if axes is None:
        height = max(panels.height(name, kinds[name]) for name in names)
        flat = _new_axes(len(names), height)
    else:
        flat = np.ravel(np.array(axes, dtype=object))[: len(names)]
    if len(flat) < len(names):
        raise ValueError(f"axes has {len(flat)} axes, but there are {len(names)} columns to draw")
    try:
        for position, (name, ax) in enumerate(zip(names, flat, strict=True)):
            if kind == "histogram":
                _draw_histogram(ax, name, panels.binning.partitions[name], sample[position], rows)
            else:
                panels.draw(kinds[name], name, ax)
    except (TypeError, ValueError):
        # A notebook would show the half-drawn figure under the error.
        if axes is None:
            require("matplotlib.pyplot", "plot").close(flat[0].figure)
        raise
    _drop_repeated_legends(flat)
    return flat


def _drop_repeated_legends(axes: NDArray[np.object_]) -> None:
    seen = set()
    for legend in filter(None, (ax.get_legend() for ax in axes)):
        texts = tuple(text.get_text() for text in legend.get_texts())
        if texts in seen:
            legend.remove()
        seen.add(texts)


def _new_axes(count: int, height: float) -> NDArray[np.object_]:
    n_rows = math.ceil(count / max(3, math.isqrt(count)))
    n_columns = math.ceil(count / n_rows)
    size = (4.4 * n_columns, height * n_rows)
    pyplot = require("matplotlib.pyplot", "plot")
    _, axes = pyplot.subplots(n_rows, n_columns, figsize=size, layout="constrained", squeeze=False)
    for spare in axes.flat[count:]:
        spare.remove()
    return axes.ravel()[:count]
