"""Changes to one column's bins. Each returns new ones, without counts if they would be stale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from cutwise._partition.bins import Bins, stats_fields
from cutwise._partition.groups import Groups
from cutwise._partition.partition import Partition
from cutwise._partition.sets import RampSets
from cutwise._types import Floats, Label

_B = TypeVar("_B", bound=Bins)


def with_cuts(partition: Partition, keys: Sequence[float], origins: Sequence[int]) -> Partition:
    """``origins`` has, for each new cut, the position of the old cut that it was, or -1.

    A bin keeps its name if it lies between the same two cuts, moved or not. Sets with
    centres are dropped, since they would no longer cross at the cuts.
    """
    names = None
    if partition.names is not None:
        ends = pairwise([0, *(origin + 1 or -2 for origin in origins), partition.n_bins])
        names = tuple(partition.names[low] if high == low + 1 else None for low, high in ends)
    old, stats = partition._keys(partition.cuts), stats_fields(None, partition.continuous)
    # Counts are known only if every new bin is a union of old ones.
    if np.isin(keys, old).all():
        stats = partition._joined_stats([0, *np.searchsorted(keys, old, "right")], len(keys) + 1)
    names = names if names and any(names) else None
    edited = replace(
        partition, cuts=partition._values(keys), names=names, sets=None, terms=None, **stats
    )
    if isinstance(partition.sets, RampSets):
        wanted = [np.nan if at < 0 else partition.sets.half_widths[at] for at in origins]
        return replace(edited, sets=ramps(edited, np.array(wanted)))
    return edited


def ramps(partition: Partition, wanted: Floats) -> RampSets:
    """A ramp covers at most half of each bin beside it; a new one covers a quarter."""
    ends = np.array([np.inf, -np.inf])
    if partition.value_range is not None:
        ends = partition._keys(partition.value_range)
    edges = np.concatenate([ends[:1], partition._keys(partition.cuts), ends[1:]])
    half_bins = np.diff(partition._measured(edges) / 2)
    caps = np.maximum(np.minimum(half_bins[:-1], half_bins[1:]), 0.0)
    half_widths = np.where(np.isnan(wanted), caps / 2, np.minimum(wanted, caps))
    thresholds = partition._measured(partition._thresholds)
    return RampSets(tuple(thresholds.tolist()), tuple(half_widths.tolist()))


def rounded_cuts(
    partition: Partition, decimals: int, significant: int | None
) -> tuple[list[float], list[int]]:
    """The distinct rounded cuts, and where each came from."""
    origins: dict[float, int] = {}
    for position, cut in enumerate(partition.cuts.tolist()):
        printed = Decimal(partition._format(cut))
        exponent = -decimals if significant is None else printed.adjusted() + 1 - significant
        # A tie goes to the side where no multiple of the unit changes bin: between whole
        # numbers, [24.5, ...) is [25, ...) but (24.5, ...] is (24, ...].
        outward = (partition.closed == "left") == (cut > 0)
        context = Context(prec=1000, rounding=ROUND_HALF_UP if outward else ROUND_HALF_DOWN)
        rounded = float(printed.quantize(Decimal(f"1e{exponent}"), context=context))
        key = partition._given_key("cut", rounded if np.isfinite(rounded) else cut)
        origins.setdefault(key, position)
    return list(origins), list(origins.values())


def with_groups(old: Groups, groups: Sequence[Sequence[Label]], kept: Sequence[int]) -> Groups:
    """``kept`` has, for each new group, the old group whose name it keeps, or -1."""
    names = old.names and tuple(None if code < 0 else old.names[code] for code in kept)
    position = {level: code for code, group in enumerate(groups) for level in group}
    homes = [{position.get(level) for level in group} for group in old.groups]
    stats = stats_fields(None, old.continuous)
    # Counts are known only if every new group is a union of old ones.
    if sum(map(len, old.groups)) == len(position) and all(len(own) == 1 for own in homes):
        joined: Any = [home for (home,) in homes]
        stats = stats if None in joined else old._joined_stats(joined, len(groups))
    levels = [level for group in old.groups for level in group]
    stats |= {"terms": None, "ordered": old.ordered and levels == list(position)}
    return replace(
        old, groups=(*map(tuple, groups),), names=names if names and any(names) else None, **stats
    )


def with_names(bins: _B, names: Mapping[int, str | None]) -> _B:
    old = bins.names or [None] * bins.n_bins
    new = tuple(names.get(code, name) for code, name in enumerate(old))
    return replace(bins, names=new if any(new) else None)
