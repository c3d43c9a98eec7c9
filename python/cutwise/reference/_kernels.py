"""The reference, behind the names and signatures of `cutwise._core`."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._data.summary import Summary
from cutwise._types import Codes, Column, Effort, Floats, Spec
from cutwise.reference import fuzzy, merging, monotonic, splitting, unsupervised
from cutwise.reference.cells import Bins, Cells
from cutwise.reference.clusters import cluster_closeness, fit_clusters
from cutwise.reference.compat import bin_numbers, column_ends, lloyd_centers, order_statistics
from cutwise.reference.memberships import evaluate
from cutwise.reference.networks import fit_elm, fit_opelm, network_outputs
from cutwise.reference.summaries import dense_counts, merge_summaries, summarize, summarize_column

__all__ = [
    "bin_numbers",
    "cluster_closeness",
    "column_ends",
    "fit_clusters",
    "fit_elm",
    "fit_opelm",
    "lloyd_centers",
    "merge_summaries",
    "network_outputs",
    "order_statistics",
    "summarize",
]

_FAMILIES = (unsupervised, splitting, merging, monotonic, fuzzy)


def _run(cells: Cells, spec: Spec) -> Bins:
    """A method's twin is the function of its name, and takes its parameters."""
    parameters = dict(spec)
    name = parameters.pop("method").replace("-", "_")
    if "crisp" in parameters:
        parameters["crisp"] = _run(cells, parameters["crisp"])
    (twin,) = [getattr(family, name) for family in _FAMILIES if hasattr(family, name)]
    return twin(cells, **parameters)


# The definitions compute both branches of a choice, and discard the one that is 0/0.
@np.errstate(all="ignore")
def fit_summary(summary: Summary, float32: bool, method: str, effort: Effort) -> dict[str, Any]:
    cells = Cells(summary.lows, summary.highs, dense_counts(summary), float32)
    bins = _run(cells, json.loads(method))
    counts = np.zeros((len(bins.cuts) + 1, cells.counts.shape[1]))
    np.add.at(counts, np.searchsorted(bins.thresholds, cells.values, "right"), cells.counts)
    ends = (float(cells.lows[0]), float(cells.highs[-1])) if len(cells.lows) else None
    return bins._asdict() | {
        "sets": None if bins.sets is None else json.dumps(bins.sets),
        "counts": counts,
        "aside": summary.aside,
        "value_range": ends,
    }


def fit_columns(
    inputs: Sequence[Any], methods: Sequence[str], rows: tuple[Any, int, Any], effort: Effort
) -> list[dict[str, Any]]:
    return [
        fit_summary(summarize_column(column, special, *rows), column.itemsize == 4, method, effort)
        for (_, column, special), method in zip(inputs, methods, strict=True)
    ]


def encode(columns: Sequence[Column], coders: Sequence[Any], out: Codes, effort: Effort) -> None:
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
    out[:] = np.hstack(
        [
            np.where(np.isnan(x)[:, None], np.nan, evaluate(x.astype(np.float64), own, normalized))
            for x, own in zip(columns, json.loads(sets), strict=True)
        ]
    )


def factorize_integers(labels: NDArray[Any], max_classes: int) -> Any:
    _, examples, codes = np.unique(labels, return_index=True, return_inverse=True)
    return (codes.astype(np.uint16), examples) if len(examples) <= max_classes else None


def factorize_bytes(bytes: NDArray[np.uint8], width: int, max_classes: int) -> Any:
    return factorize_integers(bytes.view(f"V{width}"), max_classes)


def factorize_objects(labels: NDArray[np.object_], max_classes: int) -> Any:
    return factorize_integers(np.array([id(label) for label in labels]), max_classes)
