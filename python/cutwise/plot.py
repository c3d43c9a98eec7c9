"""Plots of a fitted discretizer. They need the ``plot`` extra.

Each draws on the axes that it is given, or on a new figure, and returns the axes.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._extras import require
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._plots.canvas import height_for
from cutwise._plots.panels import (
    MAX_PANELS,
    Panels,
    draw_histogram,
    effect,
    event_rate,
    histogram,
    mean,
    memberships,
    woe,
)
from cutwise._reports.points import pairs_of
from cutwise._types import ColumnKey

__all__ = ["effect", "event_rate", "grid", "histogram", "mean", "memberships", "woe"]

_KINDS = ["histogram", "event_rate", "woe", "mean", "effect", "shares", "memberships", "mu"]
_MIN_HEIGHT = 3.2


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
        A fitted discretizer.
    X, y, sample_weight
        The data, which only histograms need.
    kind
        ``"histogram"``, ``"event_rate"``, ``"woe"``, ``"mean"``, ``"effect"``, ``"shares"``,
        ``"memberships"`` or ``"mu"``. By default histograms if ``X`` is given. Otherwise
        memberships for fuzzy sets, the mean for a continuous target, the event rate for two
        classes, and else each bin's share of the weight.
    columns
        The columns to draw, in order. By default all, in table order. For the effects of a
        scorecard, its terms, of which a pair is named like ``"age × job"``.
    axes
        Matplotlib axes to draw on, at least one per column.
    """
    if kind is None and X is not None:
        kind = "histogram"
    if kind is not None:
        check.choice("kind", kind, _KINDS)
    panels = Panels.of(fitted)
    names = _names(panels, columns, of_terms=kind in (None, "effect"))
    if not 0 < len(names) <= MAX_PANELS:
        raise ValueError(
            f"a grid shows from 1 to {MAX_PANELS} columns, got {len(names)}. Choose some with "
            'columns, such as the first of overview()["column"].'
        )
    binning = panels.binning
    if kind == "histogram":
        if X is None:
            raise ValueError('kind="histogram" needs the data. Pass X.')
        sample, rows = read_training_rows(binning, Data(X, y, sample_weight), names)
    kinds = {name: kind or panels.default_kind(name) for name in names}
    if axes is None:
        height = max(_height(panels, name, kinds[name]) for name in names)
        flat = _new_axes(len(names), height)
    else:
        flat = np.ravel(np.array(axes, dtype=object))[: len(names)]
    if len(flat) < len(names):
        raise ValueError(f"axes has {len(flat)} axes, but there are {len(names)} columns to draw")
    try:
        for position, (name, ax) in enumerate(zip(names, flat, strict=True)):
            if kind == "histogram":
                draw_histogram(ax, name, binning.partitions[name], sample[position], rows)
            else:
                panels.draw(kinds[name], name, ax)
    except (TypeError, ValueError):
        # A notebook would show the half-drawn figure under the error.
        if axes is None:
            require("matplotlib.pyplot", "plot").close(flat[0].figure)
        raise
    _drop_repeated_legends(flat)
    return flat


def _names(panels: Panels, columns: Sequence[ColumnKey] | None, *, of_terms: bool) -> list[str]:
    if columns is None:
        return list(panels.card.points if of_terms and panels.card else panels.binning.partitions)
    pairs = list(pairs_of(panels.model)) if of_terms else []
    keys = [columns] if isinstance(columns, str | int) else columns
    return [str(key) if key in pairs else panels.binning.column(key)[0] for key in keys]


def _height(panels: Panels, name: str, kind: str) -> float:
    """In inches. The labels of bins need room below the axes."""
    if name not in panels.binning.partitions:
        return max(_MIN_HEIGHT, height_for(pairs_of(panels.model)[name].bins[0], 2.5))
    bins = panels.binning.partitions[name]
    if bins.kind != "category" and kind in ("histogram", "memberships", "mu"):
        return _MIN_HEIGHT
    return max(_MIN_HEIGHT, height_for(bins, 2.5))


def _drop_repeated_legends(axes: NDArray[np.object_]) -> None:
    legends = set()
    for ax in axes:
        if legend := ax.get_legend():
            texts = tuple(text.get_text() for text in legend.get_texts())
            if texts in legends:
                legend.remove()
            legends.add(texts)


def _new_axes(count: int, height: float) -> NDArray[np.object_]:
    n_rows = math.ceil(count / max(3, math.isqrt(count)))
    n_columns = math.ceil(count / n_rows)
    _, axes = require("matplotlib.pyplot", "plot").subplots(
        n_rows,
        n_columns,
        figsize=(4.4 * n_columns, height * n_rows),
        layout="constrained",
        squeeze=False,
    )
    for spare in axes.flat[count:]:
        spare.remove()
    return axes.ravel()[:count]
