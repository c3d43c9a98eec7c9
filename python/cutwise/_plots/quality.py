"""The plots with which a page opens: how well a card or a model ranks, and what it expects."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.card import Card
from cutwise._additive.family import Binomial, Multinomial
from cutwise._additive.predictor import Predictor
from cutwise._plots import canvas
from cutwise._plots.terms import ABOVE, BELOW, INK, factor_ticks, tick_text, tidy
from cutwise._reports.quality import Calibration, Curve, Histogram, Quality
from cutwise._reports.wording import Wording

_LINE = "#2b6496"
_DIAGONAL = {"color": "0.6", "linewidth": 0.8, "linestyle": "--", "zorder": 0}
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
    draw: Callable[[Any], None]


def plots_of(owner: Card | Predictor, quality: Quality) -> list[Plot]:
    family, bands, histogram = owner.model.family, quality.calibration, quality.histogram
    if bands is None or histogram is None:
        return [Plot("ROC curve", _ROC, partial(_roc, quality.curves))] if quality.curves else []
    if isinstance(owner, Card) or isinstance(family, Binomial):
        title, across = (
            ("Scores", "score") if isinstance(owner, Card) else ("Predictions", "probability")
        )
        return [
            Plot("ROC curve", _ROC, partial(_roc, quality.curves)),
            _calibration_plot(bands, "event rate", "rows"),
            Plot(title, "How each class is spread.", partial(_histogram, histogram, across)),
        ]
    if isinstance(family, Multinomial):
        return [
            Plot("ROC curves", "Each class against the rest.", partial(_roc, quality.curves)),
            _calibration_plot(bands, "accuracy", "rows"),
            Plot(
                "Predictions",
                "How sure the model is of the likeliest class.",
                partial(_histogram, histogram, "probability"),
            ),
        ]
    if family.has_times:
        return [
            Plot(
                "Survival by group of risk",
                "Kaplan–Meier curves of about a quarter of the rows each. The model's are dashed.",
                partial(_survival, quality, str(owner.span or "time")),
            ),
            Plot(
                "Calibration",
                "Each group's events over those that the model expects, with a 95% interval.",
                partial(_ratios, bands),
            ),
            Plot("Predictions", "How the rows are spread.", partial(_hazards, histogram)),
        ]
    wording = Wording.of(owner)
    caption = f"How the predictions are spread over the {wording.weight}."
    plots = [
        _calibration_plot(bands, wording.observed, wording.weight),
        Plot(
            "Predictions", caption, partial(_histogram, histogram, f"predicted {wording.observed}")
        ),
    ]
    if quality.curves:
        caption = "The further it bends from the diagonal, the better the model tells rows apart."
        draw = partial(_lorenz, quality.curves[0], wording.weight)
        plots.insert(0, Plot("Lorenz curve", caption, draw))
    return plots


def _calibration_plot(bands: Calibration, what: str, weight: str) -> Plot:
    draw = partial(_calibration, bands, what)
    return Plot("Calibration", _ON_DIAGONAL.format(weight), draw)


def _percent(share: float, position: object = None) -> str:
    return f"{100 * share:g}%"


def _finish(ax: Any, across: str, up: str) -> None:
    ax.set_xlabel(canvas.plain(across, 48), fontsize="small")
    ax.set_ylabel(up, fontsize="small")
    tidy(ax)


def _unit_square(ax: Any, across: str, up: str) -> None:
    ax.plot([0, 1], [0, 1], **_DIAGONAL)
    ax.set(xlim=(0, 1), ylim=(0, 1.01))
    ax.xaxis.set_major_formatter(_percent)
    ax.yaxis.set_major_formatter(_percent)
    _finish(ax, across, up)


def _roc(curves: Sequence[Curve], ax: Any) -> None:
    if len(curves) == 1:
        _shaded(ax, curves[0])
    elif curves:
        colored = zip(curves, canvas.colors(len(curves)), strict=True)
        lines = [ax.plot(curve.across, curve.up, color=color)[0] for curve, color in colored]
        canvas.add_legend(ax, lines, [curve.name for curve in curves])
    _unit_square(ax, "share of the other rows", "share of the events")


def _lorenz(curve: Curve, weight: str, ax: Any) -> None:
    _shaded(ax, curve)
    _unit_square(ax, f"share of the {weight}, lowest prediction first", "share of the total")


def _shaded(ax: Any, curve: Curve) -> None:
    ax.plot(curve.across, curve.up, color=_LINE, linewidth=1.8)
    ax.fill_between(curve.across, curve.up, curve.across, color=_LINE, alpha=0.12, linewidth=0)


def _points(ax: Any, places: Any, bands: Calibration) -> None:
    canvas.whiskers(ax, places, *bands.interval, _LINE)
    ax.plot(places, bands.observed, "o", color=_LINE, markersize=4)


def _calibration(bands: Calibration, what: str, ax: Any) -> None:
    _points(ax, bands.predicted, bands)
    low, high = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.locator_params(nbins=6)
    if bands.style.endswith("%") and 0.05 < high > 5 * np.median(bands.predicted):
        # Most bands would crowd into one corner.
        low, what = 0, f"{what} (square-root scale)"
        ticks = [tick for tick in _RATE_TICKS if tick == 0 or high / 200 < tick <= high]
        for set_scale in (ax.set_xscale, ax.set_yscale):
            set_scale("function", functions=(lambda rates: np.abs(rates) ** 0.5, np.square))
        ax.set(xticks=ticks, yticks=ticks)
    ax.plot([low, high], [low, high], **_DIAGONAL)
    ax.set(xlim=(low, high), ylim=(low, high))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent if bands.style.endswith("%") else tick_text)
    _finish(ax, f"predicted {what}", f"observed {what}")


def _histogram(histogram: Histogram, across: str, ax: Any) -> None:
    layers = []
    for shares, color in zip(histogram.shares.values(), (BELOW, ABOVE), strict=False):
        layers.append(ax.stairs(shares, histogram.edges, fill=True, color=color, alpha=0.45))
        ax.stairs(shares, histogram.edges, color=color)
    if len(layers) > 1:
        ax.set_ylim(0, 1.12 * ax.get_ylim()[1])
        placing: dict[str, Any] = {"loc": "upper center", "ncols": 2, "frameon": False}
        canvas.add_legend(ax, layers, [f"class {name}" for name in histogram.shares], **placing)
    ax.locator_params(nbins=5)
    ax.xaxis.set_major_formatter(_percent if across == "probability" else tick_text)
    ax.yaxis.set_major_formatter(_percent)
    _finish(ax, across, "share of the class" if len(layers) > 1 else "share")


def _hazards(histogram: Histogram, ax: Any) -> None:
    _histogram(histogram, "hazard ratio", ax)
    ratios = factor_ticks(*histogram.edges[[0, -1]])
    ax.set_xticks(np.log(ratios), list(map(tick_text, ratios)))


def _group_names(n_groups: int) -> list[str]:
    if n_groups == 1:
        return ["all rows"]
    return ["lowest", *["second", "third"][: n_groups - 2], "highest"]


def _survival(quality: Quality, time: str, ax: Any) -> None:
    n_groups, lines = len(quality.curves), []
    picks = np.linspace(0, len(_RISKS) - 1, n_groups).round().astype(int)
    for seen, predicted, pick in zip(quality.curves, quality.predicted_curves, picks, strict=True):
        color = _RISKS[pick] if n_groups > 1 else INK
        lines += ax.step(seen.across, seen.up, where="post", color=color, linewidth=1.5)
        ax.plot(predicted.across, predicted.up, "--", color=color, linewidth=0.9)
    canvas.add_legend(ax, lines, _group_names(n_groups), frameon=False)
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.02)
    ax.locator_params("x", nbins=5)
    ax.xaxis.set_major_formatter(tick_text)
    ax.yaxis.set_major_formatter(_percent)
    _finish(ax, time, "without the event")


def _ratios(bands: Calibration, ax: Any) -> None:
    places = np.arange(len(bands.observed))
    _points(ax, places, bands)
    ax.axhline(1, **_DIAGONAL)
    ax.set_xticks(places, _group_names(len(places)))
    ax.set_xlim(-0.5, len(places) - 0.5)
    ax.set_ylim(0, max(ax.get_ylim()[1], 2))
    _finish(ax, "group of risk", "events over expected events")
