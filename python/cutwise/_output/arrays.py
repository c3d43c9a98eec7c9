"""Every encoding, as an array."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._kernels import kernels
from cutwise._output.codes import compute_codes
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition
from cutwise._partition.sets import Sets, sets_to_dict
from cutwise._sklearn import csr_type
from cutwise._types import Codes, Column, Effort, Floats

MAX_DENSE_VALUES = 10**10


def refuse_missing(name: str, column: Column) -> None:
    missing = np.isnan(column)
    if missing.any():
        raise ValueError(
            f"column {name!r} has a missing value (NaN or null) in row {missing.argmax()}, and "
            'missing="error". Fill it, or set missing="bin" or "propagate".'
        )


def checked_codes(
    partitions: Mapping[str, Partition], columns: Sequence[Column], missing: str, effort: Effort
) -> Codes:
    if missing == "error":
        for name, column in zip(partitions, columns, strict=True):
            refuse_missing(name, column)
    return compute_codes([*partitions.values()], columns, effort, with_missing=missing != "error")


def encode_array(
    partitions: Mapping[str, Partition],
    columns: Sequence[Column],
    encoding: Encoding,
    effort: Effort,
) -> Any:
    codes = checked_codes(partitions, columns, encoding.missing, effort)
    if encoding == ("ordinal", "bin") or encoding == ("ordinal", "error"):
        return codes
    for name, partition in partitions.items():
        check_encodable(name, partition, encoding)
    listed = list(partitions.values())
    if encoding.kind == "onehot":
        return csr_type()(_sparse_indicators(listed, codes, encoding))
    if encoding.is_wide:
        return _dense(listed, columns, codes, encoding, effort)
    out = np.empty(codes.shape, dtype=object if encoding.kind == "label" else float, order="F")
    for position, partition in enumerate(listed):
        code_values(partition, encoding).take(codes[:, position], out=out[:, position], mode="clip")
    return out


def check_encodable(name: str, partition: Partition, encoding: Encoding) -> None:
    """An edit can take away what an encoding needs."""
    if encoding.kind == "woe" and partition.counts is None:
        raise ValueError(
            f"column {name!r} has no counts for its weight of evidence, because its cuts were "
            "edited without data. Pass X and y to the edit, or call recount(X, y)."
        )
    if encoding.kind in ("membership", "mu") and partition.sets is None:
        raise ValueError(
            f"column {name!r} has no fuzzy sets, because its cuts were edited. "
            'Set encode="ordinal" or "label", or fit again.'
        )


def code_values(partition: Partition, encoding: Encoding) -> NDArray[Any]:
    """What each code becomes in an encoding that has one output column per input."""
    values: NDArray[Any]
    if encoding.kind == "label":
        values = np.array(partition.labels, dtype=object)
    elif encoding.kind == "woe":
        values = partition.woe
    else:
        values = np.arange(partition.n_bins + 1.0 + len(partition.special))
    if encoding.missing == "propagate":
        values[partition.n_bins] = None if encoding.kind == "label" else np.nan
    return values


def column_of_code(partition: Partition, encoding: Encoding) -> NDArray[np.intp]:
    """Each code's position among the shown codes, or -1."""
    shown = encoding.shown_codes(partition)
    positions = np.full(partition.n_bins + 1 + len(partition.special), -1)
    positions[shown] = np.arange(len(shown))
    return positions


def _sparse_indicators(
    partitions: Sequence[Partition], codes: Codes, encoding: Encoding
) -> sparse.csr_matrix:
    n_rows = len(codes)
    widths = np.array([len(encoding.shown_codes(partition)) for partition in partitions])
    starts = np.cumsum(widths) - widths
    targets = np.empty(codes.shape, dtype=np.int32 if widths.sum() < 2**31 else np.int64)
    for position, partition in enumerate(partitions):
        own = column_of_code(partition, encoding)
        targets[:, position] = np.where(own < 0, -1, own + starts[position])[codes[:, position]]
    shown = targets >= 0
    row_starts = np.concatenate([[0], np.cumsum(shown.sum(axis=1))])
    shape = (n_rows, int(widths.sum()))
    out = sparse.csr_matrix((np.ones(row_starts[-1]), targets[shown], row_starts), shape=shape)
    if encoding.missing == "propagate" and not shown.all():
        owners = np.repeat(np.arange(len(widths)), widths)
        spread = sparse.csr_matrix((np.full(len(owners), np.nan), (owners, np.arange(len(owners)))))
        out = out + sparse.csr_matrix(~shown, dtype=float) @ spread
    return out


def set_degrees(
    sets: Sets, column: Column, out: Floats, *, normalized: bool, effort: Effort
) -> None:
    """Fill a column of ``out`` per set, with memberships or, if not normalized, with μ."""
    kernels.memberships([column], json.dumps([sets_to_dict(sets)]), normalized, out, effort)


def _dense(
    partitions: Sequence[Partition],
    columns: Sequence[Column],
    codes: Codes,
    encoding: Encoding,
    effort: Effort,
) -> Floats:
    widths = [len(encoding.shown_codes(partition)) for partition in partitions]
    shape = (len(codes), sum(widths))
    if shape[0] * shape[1] > MAX_DENSE_VALUES:
        raise ValueError(
            f"encode={encoding.kind!r} would give {shape[0]:,} × {shape[1]:,} values, above the "
            f"limit of {MAX_DENSE_VALUES:,}. Transform fewer rows at a time, or use fewer bins."
        )
    out = np.zeros(shape, order="F")
    start = 0
    for position, (partition, width) in enumerate(zip(partitions, widths, strict=True)):
        block, own_codes = out[:, start : start + width], codes[:, position]
        start += width
        if partition.sets is None:
            rows = np.arange(len(codes))
        else:
            normalized, bins = encoding.kind == "membership", block[:, : partition.n_bins]
            set_degrees(
                partition.sets, columns[position], bins, normalized=normalized, effort=effort
            )
            rows = np.flatnonzero(own_codes >= partition.n_bins)
            if not len(rows):
                continue
            block[rows] = 0.0
        targets = column_of_code(partition, encoding)[own_codes[rows]]
        block[rows[targets >= 0], targets[targets >= 0]] = 1.0
        if encoding.missing == "propagate":
            block[rows[targets < 0]] = np.nan
    return out
