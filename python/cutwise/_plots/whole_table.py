"""A plot per column, on one figure."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._additive.card import card_of
from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._extras import require
from cutwise._fitting.counting import Data, read_training_rows
from cutwise._plots import bins, values
from cutwise._types import ColumnKey

MAX_PANELS = 200
FROM_THE_FIT: dict[str, Callable[..., Any]] = {
    "event_rate": bins.event_rate,
    "woe": bins.woe,
    "mean": bins.mean,
    "effect": bins.effect,
    "shares": bins.shares,
    "memberships": values.memberships,
    "mu": partial(values.memberships, mu=True),
}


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
        The columns to draw, in order. By default all, in table order.
    axes
        Matplotlib axes to draw on, at least one per column.
    """
    binning = binning_of(fitted)
    binned = binning.partitions
    chosen = [columns] if isinstance(columns, str | int) else columns
    names = list(binned) if chosen is None else [binning.column(key)[0] for key in chosen]
    if not 0 < len(names) <= MAX_PANELS:
        raise ValueError(
            f"a grid shows from 1 to {MAX_PANELS} columns, got {len(names)}. Choose some with "
            'columns, such as the first of overview()["column"].'
        )
    if kind is None and X is not None:
        kind = "histogram"
    if kind is not None:
        check.choice("kind", kind, ["histogram", *FROM_THE_FIT])
    if kind == "histogram":
        if X is None:
            raise ValueError('kind="histogram" needs the data. Pass X.')
        sample, rows = read_training_rows(binning, Data(X, y, sample_weight), names)
    kinds = {
        name: kind or default_kind(binned[name], card_of(fitted) is not None) for name in names
    }
    if axes is None:
        with_bars = [name for name in names if _has_bars(binned[name], kinds[name])]
        height = max([3.2, *(bins.height_for(binned[name], 2.5) for name in with_bars)])
        panels = _new_panels(len(names), height)
    else:
        panels = np.ravel(np.array(axes, dtype=object))
    if len(panels) < len(names):
        raise ValueError(f"axes has {len(panels)} axes, but there are {len(names)} columns to draw")
    try:
        for position, (name, ax) in enumerate(zip(names, panels, strict=False)):
            if kind == "histogram":
                values.draw_histogram(ax, name, binned[name], sample[position], rows)
            else:
                FROM_THE_FIT[kinds[name]](fitted, name, ax=ax)
    except (TypeError, ValueError):
        # A notebook would show the half-drawn figure under the error.
        if axes is None:
            require("matplotlib.pyplot", "plot").close(panels[0].figure)
        raise
    _drop_repeated_legends(panels[: len(names)])
    return panels[: len(names)]


def _drop_repeated_legends(panels: NDArray[np.object_]) -> None:
    legends = set()
    for ax in panels:
        if legend := ax.get_legend():
            texts = tuple(text.get_text() for text in legend.get_texts())
            if texts in legends:
                legend.remove()
            legends.add(texts)


def _has_bars(partition: Bins, kind: str) -> bool:
    return partition.kind == "category" or kind not in ("histogram", "memberships", "mu")


def default_kind(partition: Bins, has_term: bool) -> str:
    if partition.sets is not None:
        return "memberships"
    if has_term or partition.terms is not None:
        return "effect"
    if partition.continuous:
        return "mean"
    return "shares" if partition.event is None else "event_rate"


def _new_panels(count: int, height: float) -> NDArray[np.object_]:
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
