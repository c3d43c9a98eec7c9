"""Chooses the plot of a column or a term, and lays many out in a grid."""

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
from cutwise._extras import require
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._plots import along_values, canvas, on_axes, per_bin, terms
from cutwise._plots.chart import (
    Chart,
    Room,
)
from cutwise._plots.survival import kaplan_meier_chart
from cutwise._reports.intervals import Margins
from cutwise._reports.points import find_term, pairs_of
from cutwise._reports.terms import named_term
from cutwise._reports.wording import Wording
from cutwise._types import ColumnKey, Floats

MAX_PANELS = 200
_MIN_HEIGHT, _TERM_HEIGHT = 3.2, 2.9
_OF_BINS: dict[str, Callable[[str, Bins, Room], Chart]] = {
    "event_rate": per_bin.event_rate_chart,
    "woe": per_bin.woe_chart,
    "mean": per_bin.mean_chart,
    "shares": per_bin.shares_chart,
    "memberships": along_values.memberships_chart,
    "mu": partial(along_values.memberships_chart, mu=True),
}
_KINDS = ["histogram", "effect", *_OF_BINS, "kaplan_meier"]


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

    def term(self, key: ColumnKey | None) -> Term:
        if self.predictor is None:
            return find_term(self.model, self.binning, key)
        every = self.predictor.model.terms
        return every[0] if key is None and len(every) == 1 else named_term(self.predictor, key)

    def chart(self, kind: str, column: ColumnKey | None, room: Room) -> Chart:
        if kind == "kaplan_meier":
            return kaplan_meier_chart(self.binning, column, room)
        if kind != "effect":
            return _OF_BINS[kind](*self.binning.column(column), room)
        term = self.term(column)
        if self.predictor is not None:
            wording = Wording.of(self.predictor)
            return terms.chart(term, self._margins_of(term), wording, self.extent, room)
        assert self.model is not None
        family = self.model.family
        if self.card is None:
            unit = per_bin.Unit(family.unit, 0.0, False, family.outputs)
        else:
            unit = per_bin.Unit("points", self.card.neutral[term.name], True, family.outputs)
        if term.is_main:
            return per_bin.term_chart(term, self._margins_of(term), unit, room)
        return per_bin.pair_chart(term, unit, room)


def effect(fitted: Any, column: ColumnKey | None = None, *, ax: Any = None) -> Any:
    """Each bin's term in the joint model, with a colour for each of more than two classes.

    For a scorecard, each bin's points. A pair, such as ``"age × job"``, is a heat map. Upright
    lines are 95% intervals, which more than two classes lack.

    A joint model's term runs along the column's values, over grey bars for the training rows.
    Factors lie on a log axis, and a cross marks a pair's cell without training rows.
    """
    panels = Panels.of(fitted)
    size = canvas.size_for(panels.term(column).bins[0]) if panels.predictor is None else ()
    return on_axes.plot(partial(panels.chart, "effect", column), ax, *size)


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
                bins = panels.binning.partitions[name]
                make = partial(along_values.histogram_chart, name, bins, sample[position], rows)
            else:
                make = partial(panels.chart, kinds[name], name)
            on_axes.plot(make, ax)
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
