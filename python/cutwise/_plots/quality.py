"""The plots with which a page opens: how well a card or a model ranks, and what it expects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.card import Card
from cutwise._additive.family import Binomial, Multinomial
from cutwise._additive.predictor import Predictor
from cutwise._plots import canvas
from cutwise._plots.chart import (
    ABOVE,
    BELOW,
    GREY,
    INK,
    Area,
    Axis,
    Chart,
    Legend,
    Line,
    Mark,
    Stairs,
    colors,
    span,
    whiskers,
)
from cutwise._plots.survival import WITHOUT_EVENT
from cutwise._plots.ticks import factor_ticks, percent, tick_text
from cutwise._reports.quality import Calibration, Curve, Histogram, Quality
from cutwise._reports.wording import Wording

_LINE = "#2b6496"
# From low risk to high.
_RISKS = ("#2166ac", "#67a9cf", "#ef8a62", "#b2182b")
_ROC = "The share of events that a cut-off catches, against that of the other rows."
_ON_DIAGONAL = (
    "Each point is about a tenth of the {}, with its 95% interval. On the diagonal, it is as "
    "predicted."
)
_RATE_TICKS = (0, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1)


class Plot(NamedTuple):
    title: str
    caption: str
    chart: Chart


def plots_of(owner: Card | Predictor, quality: Quality) -> list[Plot]:
    family, bands, histogram = owner.model.family, quality.calibration, quality.histogram
    if bands is None or histogram is None:
        return [Plot("ROC curve", _ROC, _roc(quality.curves))] if quality.curves else []
    if isinstance(owner, Card) or isinstance(family, Binomial):
        title, across = (
            ("Scores", "score") if isinstance(owner, Card) else ("Predictions", "probability")
        )
        return [
            Plot("ROC curve", _ROC, _roc(quality.curves)),
            _calibration_plot(bands, "event rate", "rows"),
            Plot(title, "How each class is spread.", _histogram(histogram, across)),
        ]
    if isinstance(family, Multinomial):
        return [
            Plot("ROC curves", "Each class against the rest.", _roc(quality.curves)),
            _calibration_plot(bands, "accuracy", "rows"),
            Plot(
                "Predictions",
                "How sure the model is of the likeliest class.",
                _histogram(histogram, "probability"),
            ),
        ]
    if family.has_times:
        return [
            Plot(
                "Survival by group of risk",
                "Kaplan–Meier curves of about a quarter of the rows each. The model's are dashed.",
                _survival(quality, str(owner.span or "time")),
            ),
            Plot(
                "Calibration",
                "Each group's events over those that the model expects, with a 95% interval.",
                _ratios(bands),
            ),
            Plot("Predictions", "How the rows are spread.", _hazards(histogram)),
        ]
    wording = Wording.of(owner)
    caption = f"How the predictions are spread over the {wording.weight}."
    plots = [
        _calibration_plot(bands, wording.observed, wording.weight),
        Plot("Predictions", caption, _histogram(histogram, f"predicted {wording.observed}")),
    ]
    if quality.curves:
        caption = "The further it bends from the diagonal, the better the model tells rows apart."
        plots.insert(0, Plot("Lorenz curve", caption, _lorenz(quality.curves[0], wording.weight)))
    return plots


def _calibration_plot(bands: Calibration, what: str, weight: str) -> Plot:
    return Plot("Calibration", _ON_DIAGONAL.format(weight), _calibration(bands, what))


def _guide(across: Sequence[float], up: Sequence[float]) -> Line:
    return Line(across, up, GREY, width=0.8, is_dashed=True)


def _unit_square(
    across: str, up: str, marks: Sequence[Mark], legend: Legend | None = None
) -> Chart:
    axes = Axis((0, 1), across, text_of=percent), Axis((0, 1.01), up, text_of=percent)
    return Chart("", *axes, [_guide((0, 1), (0, 1)), *marks], legend)


def _roc(curves: Sequence[Curve]) -> Chart:
    titles = "share of the other rows", "share of the events"
    if len(curves) == 1:
        return _unit_square(*titles, _shaded(curves[0]))
    colored = zip(curves, colors(len(curves)), strict=True)
    lines = [Line(curve.across, curve.up, color) for curve, color in colored]
    legend = canvas.legend(lines, [curve.name for curve in curves]) if curves else None
    return _unit_square(*titles, lines, legend)


def _lorenz(curve: Curve, weight: str) -> Chart:
    across = f"share of the {weight}, lowest prediction first"
    return _unit_square(across, "share of the total", _shaded(curve))


def _shaded(curve: Curve) -> list[Mark]:
    shade = Area(curve.across, curve.across, curve.up, _LINE, 0.12)
    return [shade, Line(curve.across, curve.up, _LINE, width=1.8)]


def _points(places: Any, bands: Calibration) -> list[Mark]:
    points = Line(places, bands.observed, _LINE, width=0, marker="o")
    return [whiskers(places, *bands.interval, _LINE), points]


def _calibration(bands: Calibration, what: str) -> Chart:
    low, high = span(bands.predicted, bands.observed, *bands.interval)
    is_share = bands.style.endswith("%")
    axis = Axis((low, high), text_of=percent if is_share else tick_text)
    if is_share and 0.05 < high > 5 * np.median(bands.predicted):
        # Most bands would crowd into one corner.
        ticks = [tick for tick in _RATE_TICKS if tick == 0 or high / 200 < tick <= high]
        axis = replace(axis, limits=(0, high), scale="root", ticks=ticks)
        what = f"{what} (square-root scale)"
    across, up = (replace(axis, title=f"{side} {what}") for side in ("predicted", "observed"))
    return Chart(
        "", across, up, [_guide(axis.limits, axis.limits), *_points(bands.predicted, bands)]
    )


def _histogram(histogram: Histogram, title: str) -> Chart:
    colored = list(zip(histogram.shares.values(), (BELOW, ABOVE), strict=False))
    layers = [Stairs(histogram.edges, shares, color, 0.45) for shares, color in colored]
    outlines = [replace(layer, opacity=0) for layer in layers]
    legend, share = None, "share"
    if len(layers) > 1:
        labels = [f"class {name}" for name in histogram.shares]
        legend, share = canvas.legend(layers, labels, is_above=True), "share of the class"
    text_of = percent if title == "probability" else None
    across = Axis(span(histogram.edges), title, text_of=text_of)
    up = canvas.axis_of_shares(*histogram.shares.values(), title=share)
    return Chart("", across, up, [*layers, *outlines], legend)


def _hazards(histogram: Histogram) -> Chart:
    chart = _histogram(histogram, "hazard ratio")
    ratios = factor_ticks(*chart.across.limits)
    across = replace(chart.across, ticks=np.log(ratios), labels=list(map(tick_text, ratios)))
    return replace(chart, across=across)


def _group_names(n_groups: int) -> list[str]:
    if n_groups == 1:
        return ["all rows"]
    return ["lowest", *["second", "third"][: n_groups - 2], "highest"]


def _survival(quality: Quality, time: str) -> Chart:
    n_groups, lines, expected = len(quality.curves), [], []
    picks = np.linspace(0, len(_RISKS) - 1, n_groups).round().astype(int)
    for seen, predicted, pick in zip(quality.curves, quality.predicted_curves, picks, strict=True):
        color = _RISKS[pick] if n_groups > 1 else INK
        lines.append(Line(seen.across, seen.up, color, steps="post"))
        expected.append(Line(predicted.across, predicted.up, color, width=0.9, is_dashed=True))
    marks = [*lines, *expected]
    limits = span(0, *(line.across for line in marks), from_zero=True)
    legend = canvas.legend(lines, _group_names(n_groups))
    return Chart("", Axis(limits, canvas.plain(time, 48)), WITHOUT_EVENT, marks, legend)


def _ratios(bands: Calibration) -> Chart:
    places = np.arange(len(bands.observed), dtype=float)
    names = _group_names(len(places))
    across = Axis((-0.5, len(places) - 0.5), "group of risk", ticks=places, labels=names)
    up = Axis(
        span(2, bands.observed, *bands.interval, from_zero=True), "events over expected events"
    )
    return Chart("", across, up, [_guide(across.limits, (1, 1)), *_points(places, bands)])
