"""The reference, behind the names and signatures of `cutwise._core`."""

import json
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from cutwise._data.summaries import Fits, Moments, Summary, joined, pooled
from cutwise._types import AmountRows, ClassRows, ColumnInput, Effort, Floats, Spec
from cutwise.reference import (
    amounts,
    clinical,
    fuzzy,
    merging,
    monotonic,
    splitting,
    summaries,
    unsupervised,
)
from cutwise.reference.cells import CellTable, CutPoints, checked_limits, sums_by
from cutwise.reference.summaries import AmountUnit

_OF_KERNELS = (
    "compat",
    "fuzzy",
    "grouping",
    "joint",
    "networks",
    "resampling",
    "rules",
    "summaries",
    "together",
)
_FOR_CLASSES = (splitting, merging, monotonic, clinical)


def __getattr__(name: str) -> Any:
    """A kernel's twin is the function of its name."""
    for file in _OF_KERNELS:
        if hasattr(module := import_module(f"cutwise.reference.{file}"), name):
            return getattr(module, name)
    raise AttributeError(f"the kernel {name!r} has no twin")


def _run(spec: Spec, cells: CellTable, aside: Floats, moments: Floats | None = None) -> CutPoints:
    """A method's twin is the function of its name, and takes its parameters."""
    parameters = dict(spec)
    method = parameters.pop("method")
    name = "one_r" if method == "1r" else method.replace("-", "_")
    if "limits" in spec:
        parameters["limits"] = checked_limits(spec["limits"], cells.counts.sum())
    if "crisp" in spec:
        parameters["crisp"] = _run(spec["crisp"], cells, aside, moments)
    if moments is not None and hasattr(amounts, name):
        return getattr(amounts, name)(cells, moments, **parameters)
    if name == "variance":
        raise ValueError("the method 'variance' needs a continuous target")
    if name == "monotonic":
        parameters["aside"] = aside
    (module,) = [module for module in (unsupervised, fuzzy, *_FOR_CLASSES) if hasattr(module, name)]
    if module in _FOR_CLASSES and moments is not None:
        raise ValueError(f"the method {method!r} needs classes, not a continuous target")
    if module in _FOR_CLASSES and cells.present.shape[1] < 2:
        return CutPoints([])
    return getattr(module, name)(cells, **parameters)


# The definitions compute both branches of a choice, and discard the one that is 0/0.
@np.errstate(all="ignore")
def fit_summary(summary: Summary, float32: bool, method: str, effort: Effort) -> Fits:
    cells = CellTable(summary.lows, summary.highs, summary.stats, float32)
    bins = _run(json.loads(method), cells, summary.aside)
    counts = sums_by(bins.codes(cells.values), cells.counts, len(bins.cuts) + 1)
    return _fit_fields(cells, bins, counts, summary.aside)


def _fit_fields(cells: CellTable, bins: CutPoints, counts: Floats, aside: Floats) -> Fits:
    ends = [cells.lows[0], cells.highs[-1]] if len(cells.lows) else [np.nan, np.nan]
    cuts = np.array(bins.cuts, dtype=float)
    return Fits(
        cuts=cuts,
        counts=counts.ravel(),
        aside=aside.ravel(),
        sizes=np.array([cuts.size, counts.size, aside.size]),
        right_closed=[bins.closed == "right"],
        sets=[None if bins.sets is None else json.dumps(bins.sets)],
        value_range=np.array(ends, dtype=float),
        converged=[bins.converged],
        n_iter=bins.n_iter,
    )


def fit_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], rows: ClassRows, effort: Effort
) -> Fits:
    fits = []
    for (_, column, special), method in zip(inputs, methods, strict=True):
        summary = summaries.summarize_column(column, special, rows)
        fits.append(fit_summary(summary, column.itemsize == 4, method, effort))
    return joined(fits)


@np.errstate(all="ignore")
def _fit_amounts(moments: Moments, unit: AmountUnit, float32: bool, method: str) -> Fits:
    """The moments are in that unit, and the result is in the target's own."""
    cells = CellTable(moments.lows, moments.highs, moments.stats[:, :1], float32)
    bins = _run(json.loads(method), cells, moments.aside, moments.stats)
    of_bins = pooled(moments.stats, bins.codes(cells.values), len(bins.cuts) + 1)
    return _fit_fields(cells, bins, unit.undo(of_bins), unit.undo(moments.aside))


def fit_amount_summary(moments: Moments, float32: bool, method: str, effort: Effort) -> Fits:
    unit = AmountUnit.suiting(np.vstack([summaries.ensure_finite(moments).stats, moments.aside]))
    scaled = moments._replace(stats=unit.apply(moments.stats), aside=unit.apply(moments.aside))
    return _fit_amounts(scaled, unit, float32, method)


def fit_amount_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], target: AmountRows, effort: Effort
) -> Fits:
    rows = summaries.of_rows(target)
    unit = AmountUnit.suiting(rows)
    fits = []
    for (_, column, special), method in zip(inputs, methods, strict=True):
        moments = summaries.moments_of_column(column, special, unit.apply(rows))
        fits.append(_fit_amounts(moments, unit, column.itemsize == 4, method))
    return joined(fits)
