"""The reference, behind the names and signatures of `cutwise._core`."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._data.summaries import Fits, Moments, Summary, joined, pooled
from cutwise._types import (
    AmountRows,
    ClassRows,
    Coder,
    Codes,
    Column,
    ColumnInput,
    Effort,
    Factors,
    Floats,
    Spec,
)
from cutwise.reference import amounts, fuzzy, merging, monotonic, splitting, unsupervised
from cutwise.reference.cells import CellTable, CutPoints, sums_by
from cutwise.reference.compat import bin_numbers, column_ends, lloyd_centers, order_statistics
from cutwise.reference.fuzzy import cluster_closeness, evaluate, fit_clusters
from cutwise.reference.grouping import group_levels
from cutwise.reference.joint import expand_joint, fit_joint, fit_joint_parts
from cutwise.reference.networks import fit_elm, fit_opelm, network_outputs
from cutwise.reference.rules import rank_rules
from cutwise.reference.summaries import (
    AmountUnit,
    ensure_finite,
    merge_amount_summaries,
    merge_summaries,
    moments_of_column,
    of_rows,
    summarize,
    summarize_amounts,
    summarize_column,
    tally_amounts,
    tally_codes,
    weight_sums,
)
from cutwise.reference.together import join_by_consistency, join_by_information, pair_tables

__all__ = [
    "bin_numbers",
    "cluster_closeness",
    "column_ends",
    "expand_joint",
    "fit_clusters",
    "fit_elm",
    "fit_joint",
    "fit_joint_parts",
    "fit_opelm",
    "group_levels",
    "join_by_consistency",
    "join_by_information",
    "lloyd_centers",
    "merge_amount_summaries",
    "merge_summaries",
    "network_outputs",
    "order_statistics",
    "pair_tables",
    "rank_rules",
    "summarize",
    "summarize_amounts",
    "tally_amounts",
    "tally_codes",
    "weight_sums",
]

_METHOD_MODULES = (unsupervised, splitting, merging, monotonic, fuzzy)


def _twin_name(method: str) -> str:
    return "one_r" if method == "1r" else method.replace("-", "_")


def _run(cells: CellTable, aside: Floats, spec: Spec) -> CutPoints:
    """A method's twin is the function of its name, and takes its parameters."""
    parameters = dict(spec)
    name = _twin_name(parameters.pop("method"))
    if "crisp" in parameters:
        parameters["crisp"] = _run(cells, aside, parameters["crisp"])
    if name == "monotonic":
        parameters["aside"] = aside
    if name == "variance":
        raise ValueError("the method 'variance' needs a continuous target")
    (twin,) = [getattr(module, name) for module in _METHOD_MODULES if hasattr(module, name)]
    return twin(cells, **parameters)


# The definitions compute both branches of a choice, and discard the one that is 0/0.
@np.errstate(all="ignore")
def fit_summary(summary: Summary, float32: bool, method: str, effort: Effort) -> Fits:
    cells = CellTable(summary.lows, summary.highs, summary.stats, float32)
    bins = _run(cells, summary.aside, json.loads(method))
    bin_of_cell = np.searchsorted(bins.thresholds, cells.values, "right")
    counts = sums_by(bin_of_cell, cells.counts, len(bins.cuts) + 1)
    return _fit_fields(cells, bins, counts, summary.aside)


def _fit_fields(cells: CellTable, bins: CutPoints, counts: Floats, aside: Floats) -> Fits:
    ends = (float(cells.lows[0]), float(cells.highs[-1])) if len(cells.lows) else None
    cuts = np.array(bins.cuts, dtype=float)
    return Fits(
        cuts=cuts,
        counts=counts.ravel(),
        aside=aside.ravel(),
        sizes=np.array([cuts.size, counts.size, aside.size]),
        right_closed=[bins.closed == "right"],
        sets=[None if bins.sets is None else json.dumps(bins.sets)],
        value_range=[ends],
        converged=[bins.converged],
        n_iter=bins.n_iter,
    )


def fit_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], rows: ClassRows, effort: Effort
) -> Fits:
    return joined(
        [
            fit_summary(
                summarize_column(column, special, rows), column.itemsize == 4, method, effort
            )
            for (_, column, special), method in zip(inputs, methods, strict=True)
        ]
    )


def _run_on_amounts(cells: CellTable, stats: Floats, spec: Spec) -> CutPoints:
    parameters = dict(spec)
    name = _twin_name(parameters.pop("method"))
    if "crisp" in parameters:
        parameters["crisp"] = _run_on_amounts(cells, stats, parameters["crisp"])
    if hasattr(amounts, name):
        return getattr(amounts, name)(cells, stats, **parameters)
    if hasattr(splitting, name) or hasattr(merging, name):
        raise ValueError(f"the method {spec['method']!r} needs classes, not a continuous target")
    return _run(cells, np.empty((0, 1)), spec)


@np.errstate(all="ignore")
def _fit_amounts(moments: Moments, unit: AmountUnit, float32: bool, method: str) -> Fits:
    """The moments are in that unit, and the result is in the target's own."""
    cells = CellTable(moments.lows, moments.highs, moments.stats[:, :1], float32)
    bins = _run_on_amounts(cells, moments.stats, json.loads(method))
    bin_of_cell = np.searchsorted(bins.thresholds, cells.values, "right")
    of_bins = pooled(moments.stats, bin_of_cell, len(bins.cuts) + 1)
    return _fit_fields(cells, bins, unit.undo(of_bins).ravel(), unit.undo(moments.aside).ravel())


def fit_amount_summary(moments: Moments, float32: bool, method: str, effort: Effort) -> Fits:
    unit = AmountUnit.suiting(np.vstack([ensure_finite(moments).stats, moments.aside]))
    scaled = moments._replace(stats=unit.apply(moments.stats), aside=unit.apply(moments.aside))
    return _fit_amounts(scaled, unit, float32, method)


def fit_amount_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], target: AmountRows, effort: Effort
) -> Fits:
    rows = of_rows(target)
    unit = AmountUnit.suiting(rows)
    rows = unit.apply(rows)
    return joined(
        [
            _fit_amounts(
                moments_of_column(column, special, rows), unit, column.itemsize == 4, method
            )
            for (_, column, special), method in zip(inputs, methods, strict=True)
        ]
    )


def encode(columns: Sequence[Column], coders: Iterable[Coder], out: Codes, effort: Effort) -> None:
    for position, (thresholds, missing, exact) in enumerate(coders):
        x = columns[position].astype(np.float64)
        out[:, position] = np.select(
            [np.isnan(x), *(x == value for value, _ in exact)],
            [missing, *(code for _, code in exact)],
            np.searchsorted(thresholds, x, "right"),
        )


@np.errstate(all="ignore")
def memberships(
    columns: Sequence[Column], sets: str, normalized: bool, out: Floats, effort: Effort
) -> None:
    degrees = []
    for x, column_sets in zip(columns, json.loads(sets), strict=True):
        evaluated = evaluate(x.astype(np.float64), column_sets, normalized)
        degrees.append(np.where(np.isnan(x)[:, None], np.nan, evaluated))
    out[:] = np.hstack(degrees)


def factorize_integers(labels: NDArray[Any], max_classes: int) -> Factors:
    _, examples, codes = np.unique(labels, return_index=True, return_inverse=True)
    return (codes.astype(np.uint16), examples.tolist()) if len(examples) <= max_classes else None


def factorize_bytes(bytes: NDArray[np.uint8], width: int, max_classes: int) -> Factors:
    return factorize_integers(bytes.view(f"V{width}"), max_classes)


def factorize_text(
    bytes: NDArray[np.uint8], offsets: NDArray[np.int64], max_classes: int
) -> Factors:
    labels = [bytes[start:end].tobytes() for start, end in pairwise(offsets)]
    return factorize_integers(np.array(labels, dtype=object), max_classes)


def factorize_objects(labels: NDArray[np.object_], max_classes: int) -> Factors:
    return factorize_integers(np.array([id(label) for label in labels]), max_classes)
