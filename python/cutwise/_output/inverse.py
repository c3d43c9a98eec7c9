"""From an encoding back to a value that stands for the bin."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._data.columns import is_null, read_array
from cutwise._data.table import as_frame, as_matrix
from cutwise._output.arrays import code_values
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition
from cutwise._partition.sets import RampSets
from cutwise._types import Floats


def decode(partitions: Mapping[str, Partition], X: Any, encoding: Encoding) -> Floats:
    frame = as_frame(X)
    if sparse.issparse(X) and encoding.is_wide:
        encoded = sparse.csc_array(X)
    elif frame is not None and encoding.kind == "label":
        encoded = np.array([series.to_list() for series in frame.iter_columns()], dtype=object).T
    else:
        encoded = as_matrix(X if frame is None else frame.to_numpy())
    widths = [len(encoding.feature_names(*item)) for item in partitions.items()]
    if encoded.shape[1] != sum(widths):
        raise ValueError(f"X has {encoded.shape[1]} columns, but transform gives {sum(widths)}")
    out = np.empty((encoded.shape[0], len(partitions)))
    start = 0
    for position, (name, partition) in enumerate(partitions.items()):
        block = encoded[:, start : start + widths[position]]
        start += widths[position]
        if encoding.is_wide:
            out[:, position] = _weighted_centers(name, partition, block, encoding)
        else:
            out[:, position] = _representatives(partition)[_codes(name, partition, block, encoding)]
    return out


def _representatives(partition: Partition) -> Floats:
    """A value for every code: the bins' midpoints, NaN, and the special values."""
    cuts, thresholds = partition.cuts, partition._thresholds
    known = [*(partition.value_range or ()), *cuts[:1], *cuts[-1:]] or [np.nan]
    edges = np.concatenate([[min(known)], cuts, [max(known)]])
    with np.errstate(over="ignore", under="ignore"):
        # Between neighbouring floats, or in an empty outer bin, the midpoint is in the next bin.
        lowest = np.concatenate([[-np.inf], thresholds])
        highest = np.concatenate([np.nextafter(thresholds, -np.inf), [np.inf]])
        midpoints = np.clip(edges[:-1] / 2 + edges[1:] / 2, lowest, highest)
    return np.concatenate([midpoints, [np.nan], partition.special])


def _codes(
    name: str, partition: Partition, block: NDArray[Any], encoding: Encoding
) -> NDArray[np.intp]:
    values = code_values(partition, encoding)
    if encoding.kind == "label":
        # Dataframe libraries give a null category as None or as NaN.
        given = [None if is_null(label) or label != label else label for label in block[:, 0]]
        positions = {None: partition.n_bins} | {label: code for code, label in enumerate(values)}
        unknown = [label for label in given if label not in positions]
        if unknown:
            raise ValueError(f"column {name!r} holds {unknown[0]!r}, which is none of its labels")
        return np.array([positions[label] for label in given], dtype=np.intp)

    distinct, inverse = np.unique(read_array(block[:, 0], f"column {name!r}"), return_inverse=True)
    order = np.argsort(values, kind="stable")
    first, end = (np.searchsorted(values[order], distinct, side) for side in ("left", "right"))
    known = ~np.isnan(distinct)
    if (known & (first == end)).any():
        value = distinct[known & (first == end)][0]
        raise ValueError(f"column {name!r} holds {value}, which transform never gives")
    second = order[np.minimum(first + 1, len(order) - 1)]
    if (known & (end - first > 1) & (second < partition.n_bins)).any():
        raise ValueError(
            f"bins of column {name!r} share a weight of evidence, so it has no inverse. "
            'Use encode="ordinal".'
        )
    return np.where(known, order[np.minimum(first, len(order) - 1)], partition.n_bins)[inverse]


def _weighted_centers(name: str, partition: Partition, block: Any, encoding: Encoding) -> Floats:
    n_bins, centers = partition.n_bins, _representatives(partition)
    if partition.sets is not None and not isinstance(partition.sets, RampSets):
        centers[:n_bins] = partition.sets.centers
    if not sparse.issparse(block):
        block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
    # A row of zeros stands for a missing value, and 0/0 makes it NaN.
    with np.errstate(invalid="ignore", divide="ignore"):
        totals = block[:, :n_bins].sum(axis=1, dtype=float)
        out = (block[:, :n_bins] / totals[:, None]) @ centers[:n_bins]
    out[totals == 0] = np.nan
    for position, code in enumerate(encoding.shown_codes(partition)[n_bins:], n_bins):
        out[block[:, position : position + 1].sum(axis=1) > 0] = centers[code]
    return out
