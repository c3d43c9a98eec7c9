"""Each value's code, from which every encoding follows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._data.kinds import Values
from cutwise._kernels import effort, kernels
from cutwise._types import Codes, Effort


def code_type(partitions: Iterable[Bins], missing: str = "bin") -> np.dtype[Any]:
    """The smallest type that holds every possible code."""
    sizes = {(bins.n_bins, len(bins.special) + len(bins.last_codes)) for bins in partitions}
    is_refused = missing == "error"
    return np.min_scalar_type(max(n + after - (is_refused and not after) for n, after in sizes))


def compute_codes(
    partitions: Sequence[Any], columns: Sequence[Any], dtype: DTypeLike, effort: Effort
) -> Codes:
    """A column of codes for each of some checked columns."""
    if Groups in set(map(type, partitions)):
        pairs = zip(partitions, columns, strict=True)
        each = [
            own.codes_of_levels(x)
            if isinstance(own, Groups)
            else compute_codes([own], [x], dtype, effort)[:, 0]
            for own, x in pairs
        ]
        return np.array(each, dtype=dtype).T
    codes = np.empty((len(columns[0]), len(columns)), dtype=dtype, order="F")
    prepared, coders = zip(*map(Partition.coder, partitions, columns), strict=True)
    kernels.encode(list(prepared), coders, codes, effort)
    return codes


def float64_rules(partition: Partition) -> tuple[list[float], set[float]]:
    """The thresholds that code a float64 value, and the values that they may not decide."""
    special = {value for value, _ in partition.special_matches()}
    if not partition.float32:
        return partition.thresholds.tolist(), special
    return partition.as_printed(np.empty(0))[1].tolist(), special | {*partition.cuts.tolist()}


def codes_of(partition: Bins, values: Values, name: str = "X") -> Codes:
    column = partition.checked_column(name, values)
    return compute_codes([partition], [column], code_type([partition]), effort(1, 0))[:, 0]
