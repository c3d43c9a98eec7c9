"""Each value's code, from which every encoding follows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.packed import PackedPartitions
from cutwise._bins.partition import Partition
from cutwise._data.kinds import Values
from cutwise._kernels import effort, kernels
from cutwise._types import Codes, Effort

_COLUMNS_PER_PASS = 32


def code_type(column_bins: Iterable[Bins], missing: str = "bin") -> np.dtype[Any]:
    """The smallest type that holds every possible code."""
    sizes = {(bins.n_bins, len(bins.special) + len(bins.last_codes)) for bins in column_bins}
    # If missing values are refused, their code needs room only where others follow it.
    last_codes = (
        n_bins - 1 if missing == "error" and not n_after else n_bins + n_after
        for n_bins, n_after in sizes
    )
    return np.min_scalar_type(max(last_codes))


def compute_codes(
    column_bins: Sequence[Bins], columns: Sequence[Any], dtype: DTypeLike, effort: Effort
) -> Codes:
    """A column of codes for each of some checked columns."""
    if Groups in set(map(type, column_bins)):
        by_column = [
            bins.codes_of_levels(column)
            if isinstance(bins, Groups)
            else compute_codes([bins], [column], dtype, effort)[:, 0]
            for bins, column in zip(column_bins, columns, strict=True)
        ]
        return np.array(by_column, dtype=dtype).T
    partitions = cast("Sequence[Partition]", column_bins)
    codes = np.empty((len(columns[0]), len(columns)), dtype=dtype, order="F")
    prepared, coders = zip(*map(Partition.coder, partitions, columns), strict=True)
    kernels.encode(list(prepared), coders, codes, effort)
    return codes


def table_codes(
    partitions: Mapping[str, Bins], columns: Sequence[Any], dtype: DTypeLike, effort: Effort
) -> Codes:
    """As `compute_codes`, for bins that may be packed."""
    if not isinstance(partitions, PackedPartitions) or _any_widened(partitions, columns):
        return compute_codes(list(partitions.values()), columns, dtype, effort)
    return partitions.codes(columns, effort)


def _any_widened(packed: PackedPartitions, columns: Sequence[Any]) -> bool:
    """Whether a column that was float32 in training is float64 now."""
    return any(packed.float32) and any(c.itemsize == 8 for c in compress(columns, packed.float32))


def codes_of(bins: Bins, values: Values, name: str = "X") -> Codes:
    column = bins.checked_column(name, values)
    return compute_codes([bins], [column], code_type([bins]), effort(1, 0))[:, 0]


def codes_in_turn(
    axes: Sequence[tuple[str, Bins]], columns: Mapping[str, Values], n_jobs: int | None
) -> Iterator[Codes]:
    """The `codes_of` each named column. Several share a pass, as rows may lie together."""
    for start in range(0, len(axes), _COLUMNS_PER_PASS):
        some, found = dict(enumerate(axes[start : start + _COLUMNS_PER_PASS])), {}
        narrow = {
            at: bins.checked_column(name, columns[name])
            for at, (name, bins) in some.items()
            if isinstance(bins, Partition) and code_type([bins]) == np.uint8
        }
        if narrow:
            work = effort(n_jobs, sum(map(len, narrow.values())))
            codes = compute_codes([some[at][1] for at in narrow], [*narrow.values()], "u1", work)
            found = dict(zip(narrow, codes.T, strict=True))
        for at, (name, bins) in some.items():
            yield found[at] if at in found else codes_of(bins, columns[name], name)
