"""The plots of a whole joint model: its terms' importance, one row's prediction, and survival."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._additive.family import Binomial, Fraction
from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._bins.base import Bins
from cutwise._bins.partition import TimePartition
from cutwise._data.kinds import Values, read_values
from cutwise._data.levels import Levels
from cutwise._data.target import Outcome, Reading
from cutwise._fitting.counting import Data, new_rows
from cutwise._messages import counted, list_names
from cutwise._plots import canvas
from cutwise._plots.terms import ABOVE, BELOW, INK, set_scale, tick_text, tidy
from cutwise._reports.terms import importance_text
from cutwise._reports.wording import Wording, subject
from cutwise._types import Floats, Label

_MAX_TERMS = 200
_MAX_CURVES = 10
_QUARTERS = ("lowest", "second", "third", "highest")
_MAX_TIMES = 500


def importance(fitted: Any, *, max_terms: int = 30, ax: Any = None) -> Any:
    """A bar for each of a joint model's most important terms. Those of pairs are lighter.

    Importance is the standard deviation of a term over the training rows.
    """
    predictor = _predictor(fitted, "importance")
    every = predictor.model.terms
    terms = every[: check.integer("max_terms", max_terms, 1, _MAX_TERMS)]
    ax = canvas.axes_or_new(ax, height=height_of_bars(len(terms)))
    sizes = [term.importance for term in terms]
    colors = ["#3b6c96" if term.is_main else "#a5c3dc" for term in terms]
    bars = ax.barh(range(len(terms)), sizes, 0.7, color=colors)
    ax.bar_label(bars, list(map(importance_text, sizes)), padding=3, fontsize="small")
    _label_bars(ax, canvas.distinct([term.name for term in terms], 36))
    ax.set_xlim(0, 1.15 * max(sizes) or 1)
    ax.xaxis.set_major_formatter(tick_text)
    hidden = f" ({counted(len(every) - len(terms), 'more term')} not shown)"
    ax.set_xlabel("importance" + (hidden if len(terms) < len(every) else ""), fontsize="small")
    return ax


def height_of_bars(n_bars: int) -> float:
    """In inches."""
    return 1.0 + 0.25 * n_bars


def _label_bars(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    tidy(ax)
    ax.spines["left"].set_visible(False)
    ax.tick_params("y", length=0)


def explain(
    fitted: Any,
    X: Any,
    row: int = 0,
    *,
    label: Label | None = None,
    max_terms: int = 12,
    ax: Any = None,
) -> Any:
    """A waterfall from a joint model's base to one row's prediction, with the row's values.

    Parameters
    ----------
    fitted
        A fitted joint model.
    X
        A table, or one row as a dict or a pandas Series.
    row
        The row's position in the table.
    label
        Of more than two classes, the one to explain. By default the one that is predicted.
    max_terms
        The most terms that get a bar of their own. The others share one.
    ax
        The matplotlib axes to draw on.
    """
    predictor = _predictor(fitted, "explain")
    model, wording = predictor.model, Wording.of(predictor)
    check.integer("max_terms", max_terms, 1, _MAX_TERMS)
    columns = _columns(predictor, X)
    all_parts = list(predictor.parts(columns))
    n_rows = len(all_parts[0])
    row = check.integer("row", row, -n_rows, n_rows - 1)
    by_output = np.array([part[row] for part in all_parts]).reshape(len(all_parts), -1)
    sums = by_output.sum(axis=0) + model.intercept
    output = _output(wording, label, sums)
    parts, base = by_output[:, output], model.intercept[output]
    order = np.argsort(-np.abs(parts), kind="stable")
    shown = order if len(order) <= max_terms + 1 else order[:max_terms]
    steps, labels = parts[shown].tolist(), []
    for term in (model.terms[at] for at in shown):
        axes = zip(term.columns, term.bins, strict=True)
        labels.append(", ".join(_stated(name, bins, columns[name], row) for name, bins in axes))
    if len(rest := order[len(shown) :]):
        steps.append(parts[rest].sum())
        labels.append(counted(len(rest), "other term"))
    ax = canvas.axes_or_new(ax, 7.0, height_of_bars(len(steps) + 3))
    _draw_waterfall(ax, wording, base, np.array(steps))
    _label_bars(ax, ["base", *labels, "this row"])
    canvas.set_title(ax, _verdict(predictor, wording, sums, output))
    return ax


def _output(wording: Wording, label: Label | None, sums: Floats) -> int:
    if label is None:
        return int(sums.argmax())
    if len(wording.outputs) == 1:
        raise ValueError(f"label is for a model of more than two classes, got {label!r}")
    if label not in wording.outputs:
        raise ValueError(check.refusal("label", f"one of {list_names(wording.outputs)}", label))
    return wording.outputs.index(label)


def _stated(name: str, bins: Bins, values: Any, row: int) -> str:
    if isinstance(values, Levels):
        value = values.values[values.codes[row]]
        text = "missing" if value is None else bins.text_of(value)
    elif np.isnan(key := bins.checked_column(name, values)[row]):
        text = "missing"
    elif isinstance(bins, TimePartition):
        text = bins.text_of(bins.values_of([key])[0])
    else:
        text = f"{key:,.0f}" if 1e5 <= abs(key) < 1e15 else f"{key:.6g}"
    return f"{canvas.plain(name, 20)} = {canvas.plain(text, 20)}"


def _draw_waterfall(ax: Any, wording: Wording, base: float, steps: Floats) -> None:
    levels = base + np.append(0, steps.cumsum())
    shown, places = wording.shown(levels), np.arange(len(levels))
    colors = np.where(steps > 0, ABOVE, BELOW).tolist()
    ax.barh(places[1:], np.diff(shown), 0.62, shown[:-1], color=colors)
    ax.vlines(shown, places, places + 1, color="0.55", linewidth=0.7, zorder=0)
    ax.plot(shown[[0, -1]], [0, len(levels)], "o", color=INK, markersize=5)
    ends = list(map(wording.level, levels[[0, -1]]))
    texts = [ends[0], *map(wording.step, steps), ends[1]]
    rights = [shown[0], *np.maximum(shown[:-1], shown[1:]), shown[-1]]
    for at, (text, right) in enumerate(zip(texts, rights, strict=True)):
        weight = "bold" if at in (0, len(levels)) else "normal"
        style = {"textcoords": "offset points", "va": "center", "fontsize": "small"}
        ax.annotate(text, (right, at), (5, 0), weight=weight, **style)
    span = np.ptp(levels) or 1.0
    set_scale(ax, "x", wording, levels.min() - 0.05 * span, levels.max() + 0.18 * span)
    if wording.value not in ("effect", "factor"):
        ax.set_xlabel(wording.value, fontsize="small")


def _verdict(predictor: Predictor, wording: Wording, sums: Floats, output: int) -> str:
    family = predictor.model.family
    if family.has_times:
        return f"Predicted hazard ratio: {wording.text(sums[0])}"
    prediction = family.mean(sums)[output]
    if len(sums) > 1:
        return f"Predicted probability of {wording.heads[output]}: {prediction:.1%}"
    style = ".1%" if isinstance(family, Binomial | Fraction) else wording.observed_style
    return f"Predicted {subject(predictor).removeprefix('the ')}: {prediction:{style}}"


def survival(
    fitted: Any, X: Any = None, *, labels: Sequence[Any] | None = None, ax: Any = None
) -> Any:
    """The chance to be still without the event, over time, by a `JointSurvival`.

    Parameters
    ----------
    fitted
        A fitted `JointSurvival`.
    X
        Up to ten rows get a curve each. More get the mean curve of each quarter by hazard. Without
        rows, the curves are those of the hazard ratios 0.5, 1 and 2.
    labels
        A name for each curve.
    ax
        The matplotlib axes to draw on.
    """
    predictor = _predictor(fitted, "survival")
    if (baseline := predictor.baseline) is None:
        raise TypeError(f"survival needs a JointSurvival, got a {predictor.binning.title}")
    picks = np.unique(np.linspace(0, len(baseline.times) - 1, _MAX_TIMES).round().astype(int))
    times = np.append(0.0, baseline.times[picks])
    if X is None:
        groups = list(np.log([[0.5], [1.0], [2.0]]))
        names = [f"hazard ratio {ratio}" for ratio in (0.5, 1, 2)]
    elif len(sums := predictor.sums(_columns(predictor, X))) <= _MAX_CURVES:
        groups = list(sums[:, None])
        names = [f"row {at} (ratio {ratio:.2f})" for at, ratio in enumerate(np.exp(sums))]
    else:
        groups = np.array_split(np.sort(sums), len(_QUARTERS))
        names = [f"{quarter} quarter by risk" for quarter in _QUARTERS]
    if labels is not None and (isinstance(labels, str) or len(labels) != len(groups)):
        raise ValueError(check.refusal("labels", f"a list of {len(groups)} names", labels))
    ax, lines = canvas.axes_or_new(ax), []
    for group, color in zip(groups, canvas.colors(len(groups)), strict=True):
        # One time at once, since all rows by all times might not fit in memory.
        curve = [baseline.survival(group, time).mean() for time in times[:, None]]
        lines += ax.step(times, curve, where="post", color=color, linewidth=1.5)
    canvas.add_legend(ax, lines, names if labels is None else list(labels))
    ax.set(xlim=(0, times[-1] or 1), ylim=(0, 1.02))
    ax.yaxis.set_major_formatter(lambda share, position: f"{share:.0%}")
    ax.set_xlabel(canvas.plain(predictor.span or "time", 40), fontsize="small")
    ax.set_ylabel("without the event", fontsize="small")
    tidy(ax)
    return ax


def _predictor(fitted: Any, plot: str) -> Predictor:
    if (predictor := predictor_of(fitted)) is None:
        raise TypeError(
            f"{plot} needs a fitted JointClassifier, JointRegressor or JointSurvival, got a "
            f'{type(fitted).__name__}. From a pipeline, pass the step: pipeline["name"].'
        )
    return predictor


def _columns(predictor: Predictor, X: Any) -> Mapping[str, Values]:
    """Those that the model reads, of a table or of one row."""
    binning = predictor.binning
    if isinstance(X, Mapping) or (hasattr(X, "to_dict") and getattr(X, "ndim", 2) == 1):
        row = {binning.schema.find(key): value for key, value in dict(X).items()}
        if absent := [name for name in binning.kinds if name not in row]:
            raise ValueError(f"the row lacks the columns {list_names(absent)}")
        return {
            name: read_values(np.array([row[name]], object), kind, f"column {name!r}")
            for name, kind in binning.kinds.items()
        }
    source = new_rows(binning, Data(X, None, 1), list(binning.kinds), has_target=False)
    return source.rows(binning.kinds, Reading.of(Outcome()))[0].by_name
