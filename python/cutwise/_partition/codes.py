"""Each value's code, from which every other encoding follows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cutwise._kernels import effort, kernels
from cutwise._partition.numbers import nearest_float32
from cutwise._partition.partition import Partition
from cutwise._types import Codes, Column, Effort


def special_codes(partition: Partition, float32: bool = False) -> list[tuple[float, int]]:
    """The values that have a code of their own. The first match wins.

    If the training column or the new one is float32, a sentinel also matches in that type.
    """
    if not partition.special:
        return []
    codes = list(enumerate(partition.special, partition.n_bins + 1))
    matches = [(value, code) for code, value in codes]
    if partition.float32 or float32:
        narrowed = [(nearest_float32(value), code) for code, value in codes]
        matches = list(dict.fromkeys(narrowed + matches))
    return matches


def code_type(partitions: Iterable[Partition], missing: str = "bin") -> np.dtype[Any]:
    """The smallest type that holds every possible code."""
    lasts = (p._n_codes - 1 - (missing == "error" and not p.special) for p in partitions)
    return np.min_scalar_type(max(lasts))


def compute_codes(
    partitions: Sequence[Partition], columns: Sequence[Column], dtype: DTypeLike, effort: Effort
) -> Codes:
    """A column of codes per partition."""
    codes = np.empty((len(columns[0]), len(columns)), dtype=dtype, order="F")
    coders = [
        (partition._thresholds, partition.n_bins, special_codes(partition, column.itemsize == 4))
        for partition, column in zip(partitions, columns, strict=True)
    ]
    kernels.encode(columns, coders, codes, effort)
    return codes


def codes_of(partition: Partition, column: Column) -> Codes:
    return compute_codes([partition], [column], code_type([partition]), effort(1, 0))[:, 0]
