"""The partitions of many columns, as the kernels gave them.

An object for each column would cost a wide table several times what its fit does.
"""

import json
from collections.abc import ItemsView, Iterator, Mapping, Sequence
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from cutwise._bins.base import pool, stats_fields
from cutwise._bins.partition import Partition
from cutwise._bins.sets import sets_from_dict
from cutwise._data.summaries import Fits
from cutwise._data.target import Outcome
from cutwise._kernels import kernels
from cutwise._types import Codes, Column, Effort, Floats

PACKED_CODE_TYPE = np.dtype(np.uint8)


def has_plain_cuts(fits: Fits) -> bool:
    """Whether the cuts are the thresholds, and a byte holds the code of a missing value."""
    return not any(fits["right_closed"]) and fits["sizes"][::3].max() < 255


class PackedPartitions(Mapping[str, Partition]):
    """The first request for a `Partition` makes them all. Their names and codes need none.

    Only those with plain cuts and without special values may stay packed.
    """

    def __init__(
        self,
        names: list[str],
        fits: Fits,
        outcome: Outcome,
        fields: Sequence[Mapping[str, Any]],
        float32: Sequence[bool],
    ) -> None:
        """``fields`` has, for each column, those of its partition that the fit does not tell."""
        self._names, self._fits, self._outcome = names, fits, outcome
        self._fields, self.float32 = fields, float32

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._name_set

    def __getitem__(self, name: str) -> Partition:
        return self.unpacked[name]

    def items(self) -> ItemsView[str, Partition]:
        return self.unpacked.items()

    def __reduce__(self) -> Any:
        return dict, (self.unpacked,)

    def __repr__(self) -> str:
        return repr(self.unpacked)

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self._names)

    def codes(self, columns: Sequence[Column], effort: Effort) -> Codes:
        """For columns of which none is wider than it was in training."""
        codes = np.empty((len(columns[0]), len(columns)), PACKED_CODE_TYPE, order="F")
        sizes = self._fits["sizes"][::3].astype(np.uint32)
        kernels.encode_plain(columns, self._fits["cuts"], sizes, codes, effort)
        return codes

    @cached_property
    def unpacked(self) -> dict[str, Partition]:
        """Fits of one size share their arithmetic, which a wide table would else be made of."""
        fits, outcome = self._fits, self._outcome
        ends = fits["value_range"].tolist()
        pairs = zip(ends[::2], ends[1::2], strict=True)
        ranges = [None if isnan(low) else (low, high) for low, high in pairs]
        found: list[Any] = [None] * len(self)
        for alike, (cuts, bins, aside) in _by_size(fits):
            stats = _by_code(bins, aside, outcome)
            fields = stats_fields(stats.reshape(-1, outcome.width), outcome.continuous)
            counts, moments = (_by_fit(fields[key], len(alike)) for key in ("counts", "moments"))
            cuts.flags.writeable = False
            has_missing = counts[:, cuts.shape[1] + 1].any(axis=1).tolist()
            for at, *arrays in zip(alike, cuts, counts, moments, has_missing, strict=True):
                # The kernels' answers need no check, which would cost more than finding them.
                found[at] = partition = object.__new__(Partition)
                state = vars(partition)
                state.update(self._fields[at])
                state["cuts"], state["counts"], state["moments"], state["has_missing"] = arrays
                state["value_range"], state["float32"] = ranges[at], self.float32[at]
                state["closed"] = "right" if fits["right_closed"][at] else "left"
                if (sets := fits["sets"][at]) is not None:
                    state["sets"] = sets_from_dict(json.loads(sets))
        return dict(zip(self._names, found, strict=True))


def stats_by_code(fit: Fits, outcome: Outcome) -> Floats:
    """A row of stats for each code of one column."""
    ((_, (_, bins, aside)),) = _by_size(fit)
    return _by_code(bins, aside, outcome)[0]


def _by_size(fits: Fits) -> Iterator[tuple[Sequence[int], list[Floats]]]:
    """The positions of the fits of each size, with their cuts, counts and aside: a row per fit."""
    sizes = fits["sizes"].reshape(-1, 3).astype(np.intp)
    flats = fits["cuts"], fits["counts"], fits["aside"]
    shapes = sizes[:, 0] << 32 | sizes[:, 2]
    distinct = set(shapes.tolist())
    if len(distinct) == 1:
        yield range(len(sizes)), [flat.reshape(len(sizes), -1).copy() for flat in flats]
        return
    starts = sizes.cumsum(axis=0) - sizes
    for shape in distinct:
        alike = np.flatnonzero(shapes == shape)
        places = (starts[alike, at, None] + np.arange(n) for at, n in enumerate(sizes[alike[0]]))
        yield alike.tolist(), [flat[where] for flat, where in zip(flats, places, strict=True)]


def _by_fit(rows: Floats | None, n_fits: int) -> Any:
    if rows is None:
        return [None] * n_fits
    rows.flags.writeable = False
    return rows.reshape(n_fits, -1, rows.shape[1])


def _by_code(bins: Floats, aside: Floats, outcome: Outcome) -> Floats:
    """For each fit, a row of stats for each code. -inf and inf go to the outer bins."""
    bins, aside = (flat.reshape(len(flat), -1, outcome.width) for flat in (bins, aside))
    stats = np.concatenate([bins, aside[:, 2:]], axis=1)
    for code, infinite in ((0, aside[:, 0]), (bins.shape[1] - 1, aside[:, 1])):
        if infinite.any():
            both, owners = np.concatenate([stats[:, code], infinite]), [*range(len(bins))] * 2
            stats[:, code] = pool(both, owners, len(bins), outcome.continuous)
    return stats
