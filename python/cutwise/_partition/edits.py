"""Changes to a partition. Each returns a new one, without counts if they would be stale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
from itertools import pairwise

import numpy as np

from cutwise._partition.numbers import format_number, nearest_float32
from cutwise._partition.partition import Partition
from cutwise._partition.sets import RampSets
from cutwise._types import Floats


def in_column_type(partition: Partition, value: float) -> float:
    """A float32 0.7 lies below the float64 0.7, yet the user means them to be equal."""
    return nearest_float32(value) + 0.0 if partition.float32 else value


def with_cuts(partition: Partition, cuts: Sequence[float], origins: Sequence[int]) -> Partition:
    """``origins`` has, for each new cut, the position of the old cut that it was, or -1.

    A bin keeps its name if it lies between the same two cuts, moved or not. Sets with
    centres are dropped, since they would no longer cross at the cuts.
    """
    names = None
    if partition.names is not None:
        ends = pairwise([0, *(origin + 1 or -2 for origin in origins), partition.n_bins])
        names = tuple(partition.names[low] if high == low + 1 else None for low, high in ends)
    edited = replace(
        partition,
        cuts=np.array(cuts, dtype=float),
        counts=_merged_counts(partition, cuts),
        names=names if names and any(names) else None,
        sets=None,
    )
    if isinstance(partition.sets, RampSets):
        wanted = [np.nan if at < 0 else partition.sets.half_widths[at] for at in origins]
        return replace(edited, sets=_ramps(edited, np.array(wanted)))
    return edited


def _merged_counts(partition: Partition, cuts: Sequence[float]) -> Floats | None:
    """Counts are known only if every new bin is a union of old ones."""
    if partition.counts is None or not np.isin(cuts, partition.cuts).all():
        return None
    starts = [0, *(np.searchsorted(partition.cuts, cuts) + 1)]
    bins, others = np.split(partition.counts, [partition.n_bins])
    return np.concatenate([np.add.reduceat(bins, starts), others])


def _ramps(partition: Partition, wanted: Floats) -> RampSets:
    """A ramp covers at most half of each bin beside it; a new one covers a quarter."""
    low, high = partition.value_range or (np.inf, -np.inf)
    half_bins = np.diff(np.concatenate([[low], partition.cuts, [high]]) / 2)
    caps = np.maximum(np.minimum(half_bins[:-1], half_bins[1:]), 0.0)
    half_widths = np.where(np.isnan(wanted), caps / 2, np.minimum(wanted, caps))
    return RampSets(tuple(partition._thresholds.tolist()), tuple(half_widths.tolist()))


def rounded_cuts(
    partition: Partition, decimals: int, significant: int | None
) -> tuple[list[float], list[int]]:
    """The distinct rounded cuts, and where each came from."""
    origins: dict[float, int] = {}
    for position, cut in enumerate(partition.cuts.tolist()):
        printed = Decimal(format_number(cut, partition.float32))
        exponent = -decimals if significant is None else printed.adjusted() + 1 - significant
        # A tie goes to the side where no multiple of the unit changes bin: between whole
        # numbers, [24.5, ...) is [25, ...) but (24.5, ...] is (24, ...].
        outward = (partition.closed == "left") == (cut > 0)
        context = Context(prec=1000, rounding=ROUND_HALF_UP if outward else ROUND_HALF_DOWN)
        rounded = float(printed.quantize(Decimal(f"1e{exponent}"), context=context)) + 0.0
        origins.setdefault(
            in_column_type(partition, rounded if np.isfinite(rounded) else cut), position
        )
    return list(origins), list(origins.values())


def with_names(partition: Partition, names: Mapping[int, str | None]) -> Partition:
    old = partition.names or [None] * partition.n_bins
    new = tuple(names.get(code, name) for code, name in enumerate(old))
    return replace(partition, names=new if any(new) else None)
