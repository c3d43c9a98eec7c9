"""Each value's code, from which every encoding follows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cutwise._data.kinds import Values
from cutwise._kernels import effort, kernels
from cutwise._partition.bins import Bins
from cutwise._partition.groups import Groups
from cutwise._partition.numbers import format_number, nearest_float32
from cutwise._partition.partition import Partition
from cutwise._types import Codes, Column, Effort, Floats


def special_codes(partition: Partition, float32: bool = False) -> list[tuple[float, int]]:
    """The keys that have a code of their own. The first match wins.

    If the training column or the new one is float32, a sentinel also matches in that type.
    """
    codes = list(enumerate(partition._keys(partition.special).tolist(), partition.n_bins + 1))
    matches = [(value, code) for code, value in codes]
    if partition.float32 or float32:
        narrowed = [(nearest_float32(value), code) for code, value in codes]
        matches = list(dict.fromkeys(narrowed + matches))
    return matches


def code_type(partitions: Iterable[Bins], missing: str = "bin") -> np.dtype[Any]:
    """The smallest type that holds every possible code."""
    sizes = {(bins.n_bins, len(bins.special) + len(bins._last_codes)) for bins in partitions}
    is_refused = missing == "error"
    return np.min_scalar_type(max(n + after - (is_refused and not after) for n, after in sizes))


def compute_codes(
    partitions: Sequence[Any], columns: Sequence[Any], dtype: DTypeLike, effort: Effort
) -> Codes:
    """A column of codes for each of some checked columns."""
    if Groups in set(map(type, partitions)):
        pairs = zip(partitions, columns, strict=True)
        each = [
            own._codes(x)
            if isinstance(own, Groups)
            else compute_codes([own], [x], dtype, effort)[:, 0]
            for own, x in pairs
        ]
        return np.array(each, dtype=dtype).T
    codes = np.empty((len(columns[0]), len(columns)), dtype=dtype, order="F")
    columns, thresholds = list(columns), [own._thresholds for own in partitions]
    missing = [len(own) + 1 for own in thresholds]
    special: list[Any] = [()] * len(columns)
    for at, partition in enumerate(partitions):
        if partition.float32 and columns[at].itemsize == 8:
            columns[at], thresholds[at] = _as_printed(partition, columns[at])
        if partition.merges_missing:
            missing[at] = partition._missing_code
        if partition.special:
            special[at] = special_codes(partition, columns[at].itemsize == 4)
    kernels.encode(columns, zip(thresholds, missing, special, strict=True), codes, effort)
    return codes


def _as_printed(partition: Partition, column: Column) -> tuple[Column, Floats]:
    """A float64 value is compared with the cut that a float32 column's label prints.

    The float32 cut itself counts as that number, so that widening a column moves no row.
    """
    cuts = partition.cuts
    printed = np.array([float(format_number(cut, True)) for cut in cuts])
    if len(cuts):
        nearest = np.minimum(cuts.searchsorted(column), len(cuts) - 1)
        is_special = np.isin(cuts, [value for value, _ in special_codes(partition)])
        column = np.where(
            cuts[nearest] == column, np.where(is_special, cuts, printed)[nearest], column
        )
    return column, printed if partition.closed == "left" else np.nextafter(printed, np.inf)


def codes_of(partition: Bins, values: Values, name: str = "X") -> Codes:
    column = partition._checked(name, values)
    return compute_codes([partition], [column], code_type([partition]), effort(1, 0))[:, 0]
