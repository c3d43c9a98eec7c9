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
from cutwise._plots import canvas, on_axes
from cutwise._plots.chart import (
    ABOVE,
    BELOW,
    GREY,
    INK,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Note,
    Strokes,
    colors,
)
from cutwise._plots.survival import WITHOUT_EVENT
from cutwise._plots.terms import axis_of_values
from cutwise._plots.ticks import tick_text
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
    n_terms = min(check.integer("max_terms", max_terms, 1, _MAX_TERMS), len(predictor.model.terms))
    chart = importance_chart(predictor, n_terms)
    return on_axes.plot(lambda room: chart, ax, height=height_of_bars(n_terms))


def importance_chart(predictor: Predictor, n_terms: int) -> Chart:
    terms, n_hidden = predictor.model.terms[:n_terms], len(predictor.model.terms) - n_terms
    sizes = [term.importance for term in terms]
    paints = ["#3b6c96" if term.is_main else "#a5c3dc" for term in terms]
    bars = Bars(np.arange(n_terms), sizes, paints, thickness=0.7, is_upright=False)
    notes = [Note(size, at, importance_text(size)) for at, size in enumerate(sizes)]
    hidden = f" ({counted(n_hidden, 'more term')} not shown)" if n_hidden else ""
    across = Axis((0, 1.15 * max(sizes) or 1), f"importance{hidden}", text_of=tick_text)
    names = _axis_of_names(canvas.distinct([term.name for term in terms], 36))
    return Chart("", across, names, [bars, *notes])


def height_of_bars(n_bars: int) -> float:
    """In inches."""
    return 1.0 + 0.25 * n_bars


def _axis_of_names(labels: Sequence[str]) -> Axis:
    """From the top down."""
    return Axis((len(labels) - 0.4, -0.6), ticks=range(len(labels)), labels=labels, has_line=False)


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
    across, marks = _waterfall(wording, base, np.array(steps))
    names = _axis_of_names(["base", *labels, "this row"])
    chart = Chart(_verdict(predictor, wording, sums, output), across, names, marks)
    return on_axes.plot(lambda room: chart, ax, 7.0, height_of_bars(len(steps) + 3))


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


def _waterfall(wording: Wording, base: float, steps: Floats) -> tuple[Axis, list[Mark]]:
    levels = base + np.append(0, steps.cumsum())
    shown, places = wording.shown(levels), np.arange(len(levels))
    paints = np.where(steps > 0, ABOVE, BELOW).tolist()
    marks: list[Mark] = [
        Strokes(shown, places, places + 1, GREY, width=0.7),
        Bars(places[1:], np.diff(shown), paints, thickness=0.62, base=shown[:-1], is_upright=False),
        Line(shown[[0, -1]], [0, len(levels)], INK, width=0, marker="o"),
    ]
    ends = list(map(wording.level, levels[[0, -1]]))
    texts = [ends[0], *map(wording.step, steps), ends[1]]
    rights = [shown[0], *np.maximum(shown[:-1], shown[1:]), shown[-1]]
    for at, (text, right) in enumerate(zip(texts, rights, strict=True)):
        marks.append(Note(right, at, text, is_bold=at in (0, len(levels))))
    width = np.ptp(levels) or 1.0
    low, high = levels.min() - 0.05 * width, levels.max() + 0.18 * width
    title = "" if wording.value in ("effect", "factor") else wording.value
    return axis_of_values(wording, low, high, title), marks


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
    chart = survival_chart(_predictor(fitted, "survival"), X, labels)
    return on_axes.plot(lambda room: chart, ax)


def survival_chart(
    predictor: Predictor, X: Any = None, labels: Sequence[Any] | None = None
) -> Chart:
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
    lines = []
    for group, color in zip(groups, colors(len(groups)), strict=True):
        # One time at once, since all rows by all times might not fit in memory.
        curve = [baseline.survival(group, time).mean() for time in times[:, None]]
        lines.append(Line(times, curve, color, steps="post"))
    legend = canvas.legend(lines, names if labels is None else list(labels))
    across = Axis((0, times[-1] or 1), canvas.plain(predictor.span or "time", 40))
    return Chart("", across, WITHOUT_EVENT, lines, legend)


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
