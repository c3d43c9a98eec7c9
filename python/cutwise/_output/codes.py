"""Each value's code, from which every other encoding follows."""

from collections.abc import Sequence

import numpy as np

from cutwise._kernels import kernels
from cutwise._partition.numbers import nearest_float32
from cutwise._partition.partition import Partition
from cutwise._types import Codes, Column, Effort


def special_codes(partition: Partition, float32: bool = False) -> list[tuple[float, int]]:
    """The values that have a code of their own. The first match wins.

    If the training column or the new one is float32, a sentinel also matches in that type.
    """
    codes = list(enumerate(partition.special, partition.n_bins + 1))
    matches = [(value, code) for code, value in codes]
    if partition.float32 or float32:
        narrowed = [(nearest_float32(value), code) for code, value in codes]
        matches = list(dict.fromkeys(narrowed + matches))
    return matches


def greatest_code(partitions: Sequence[Partition], *, with_missing: bool = True) -> int:
    return max(p.n_bins + len(p.special) - (not with_missing and not p.special) for p in partitions)


def compute_codes(
    partitions: Sequence[Partition],
    columns: Sequence[Column],
    effort: Effort,
    *,
    with_missing: bool = True,
) -> Codes:
    """A column of codes per partition, in the smallest type that holds every possible code."""
    dtype = np.min_scalar_type(greatest_code(partitions, with_missing=with_missing))
    codes = np.empty((len(columns[0]), len(columns)), dtype=dtype, order="F")
    coders = [
        (partition._thresholds, partition.n_bins, special_codes(partition, column.itemsize == 4))
        for partition, column in zip(partitions, columns, strict=True)
    ]
    kernels.encode(columns, coders, codes, effort)
    return codes
