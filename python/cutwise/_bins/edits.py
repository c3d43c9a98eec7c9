"""Changes to one column's bins. Each returns new ones, without counts if they would be stale."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._bins.sets import RampSets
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
    old, stats = partition.keys_of(partition.cuts), stats_fields(None, partition.continuous)
    # Counts are known only if every new bin is a union of old ones.
    if np.isin(keys, old).all():
        stats = partition.joined_stats([0, *np.searchsorted(keys, old, "right")], len(keys) + 1)
    names = names if names and any(names) else None
    merged = _moved_hosts(partition, len(keys) + 1, partial(_heir_of_bin, old, keys, origins))
    edited = replace(
        partition,
        cuts=partition.values_of(keys),
        names=names,
        merged=merged,
        sets=None,
        terms=None,
        **stats,
    )
    if isinstance(partition.sets, RampSets):
        wanted = [np.nan if at < 0 else partition.sets.half_widths[at] for at in origins]
        return replace(edited, sets=ramps(edited, np.array(wanted)))
    return edited


def _heir_of_bin(
    old: Floats, new: Sequence[float], origins: Sequence[int], code: int
) -> int | None:
    """The new bin between the same cuts or further ones, or else the one that covers this bin."""
    ends = pairwise([0, *(origin + 1 or np.nan for origin in origins), len(old) + 1])
    for heir, (low, high) in enumerate(ends):
        if low <= code < high:
            return heir
    edges = [-np.inf, *old, np.inf]
    first = int(np.searchsorted(new, edges[code], "right"))
    return first if first == np.searchsorted(new, edges[code + 1], "left") else None


def _moved_hosts(
    old: Bins, n_bins: int, heir_of: Callable[[int], int | None]
) -> tuple[int, ...] | None:
    """``merged`` after a change of the bins. What had joined a bin without an heir stands apart."""
    if old.merged is None:
        return None
    shift = n_bins - old.n_bins
    heirs = {host: heir_of(host) if host < old.n_bins else host + shift for host in {*old.merged}}
    moved = enumerate(map(heirs.__getitem__, old.merged), n_bins)
    return _if_any_merged([code if heir is None else heir for code, heir in moved], n_bins)


def _if_any_merged(hosts: Sequence[int], n_bins: int) -> tuple[int, ...] | None:
    return None if list(hosts) == [*range(n_bins, n_bins + len(hosts))] else tuple(hosts)


def ramps(partition: Partition, wanted: Floats) -> RampSets:
    """A ramp covers at most half of each bin beside it; a new one covers a quarter."""
    ends = np.array([np.inf, -np.inf])
    if partition.value_range is not None:
        ends = partition.keys_of(partition.value_range)
    edges = np.concatenate([ends[:1], partition.keys_of(partition.cuts), ends[1:]])
    half_bins = np.diff(partition.measured(edges) / 2)
    caps = np.maximum(np.minimum(half_bins[:-1], half_bins[1:]), 0.0)
    half_widths = np.where(np.isnan(wanted), caps / 2, np.minimum(wanted, caps))
    thresholds = partition.measured(partition.thresholds)
    return RampSets(tuple(thresholds.tolist()), tuple(half_widths.tolist()))


def rounded_cuts(
    partition: Partition, decimals: int, significant: int | None
) -> tuple[list[float], list[int]]:
    """The distinct rounded cuts, and where each came from."""
    origins: dict[float, int] = {}
    for position, cut in enumerate(partition.cuts.tolist()):
        printed = Decimal(partition.text_of(cut))
        exponent = -decimals if significant is None else printed.adjusted() + 1 - significant
        # A tie goes to the side where no multiple of the unit changes bin: between whole
        # numbers, [24.5, ...) is [25, ...) but (24.5, ...] is (24, ...].
        outward = (partition.closed == "left") == (cut > 0)
        context = Context(prec=1000, rounding=ROUND_HALF_UP if outward else ROUND_HALF_DOWN)
        rounded = float(printed.quantize(Decimal(f"1e{exponent}"), context=context))
        key = partition.given_key("cut", rounded if np.isfinite(rounded) else cut)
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
        stats = stats if None in joined else old.joined_stats(joined, len(groups))
    levels = [level for group in old.groups for level in group]
    stats |= {"terms": None, "ordered": old.ordered and levels == list(position)}

    def heir_of(code: int) -> int | None:
        if code in kept:
            return kept.index(code)
        return next(iter(homes[code])) if len(homes[code]) == 1 else None

    stats["merged"] = _moved_hosts(old, len(groups), heir_of)
    return replace(
        old, groups=(*map(tuple, groups),), names=names if names and any(names) else None, **stats
    )


def with_names(bins: _B, names: Mapping[int, str | None]) -> _B:
    """``names`` may have any code."""
    new = tuple(names.get(code, name) for code, name in enumerate(bins.code_names))
    own, others = new[: bins.n_bins], new[bins.n_bins :]
    return replace(
        bins, names=own if any(own) else None, other_names=others if any(others) else None
    )


def with_merged(bins: _B, codes: Collection[int], into: int | None) -> _B:
    """These codes after the bins join the bin ``into``, or with None each other.

    A pool moves as a whole, but what had joined a bin leaves it alone.
    """
    hosts = bins.merged_codes
    pools = {hosts[code] for code in codes if hosts[code] >= bins.n_bins}
    members = [code for code, host in enumerate(hosts) if code in codes or host in pools]
    return _with_hosts(bins, dict.fromkeys(members, members[0] if into is None else into))


def with_unmerged(bins: _B, codes: Collection[int]) -> _B:
    """These codes stand apart again, and the rest of a pool stays together."""
    changed = {code: code for code in codes}
    for host, others in bins.merged_into.items():
        if host in codes and (rest := [code for code in others if code not in codes]):
            changed |= dict.fromkeys(rest, rest[0])
    return _with_hosts(bins, changed)


def _with_hosts(bins: _B, changed: Mapping[int, int]) -> _B:
    """A code after the bins loses its name if it then stands for other values, or for none."""
    hosts = [changed.get(code, host) for code, host in enumerate(bins.merged_codes)]
    merged = _if_any_merged(hosts[bins.n_bins :], bins.n_bins)
    if merged == bins.merged:
        return bins
    moves = [pair for pair in zip(bins.merged_codes, hosts, strict=True) if pair[0] != pair[1]]
    renamed = {code: None for pair in moves for code in pair if code >= bins.n_bins}
    return with_names(replace(bins, merged=merged, terms=None), renamed)


# The adverbs on each side of the middle, from the outside in, by how many a side needs.
_ADVERBS = (
    (),
    ("",),
    ("very ", ""),
    ("very ", "", "fairly "),
    ("extremely ", "very ", "", "fairly "),
)


def words_for(n_bins: int) -> tuple[str, ...]:
    """Beyond nine, no words have an order that a reader would know, so the bins are ranked."""
    if n_bins == 1:
        return ("any",)
    if n_bins // 2 >= len(_ADVERBS):
        return tuple(f"{rank} of {n_bins}" for rank in range(1, n_bins + 1))
    adverbs = _ADVERBS[n_bins // 2]
    return (
        *(f"{adverb}low" for adverb in adverbs),
        *["medium"] * (n_bins % 2),
        *(f"{adverb}high" for adverb in reversed(adverbs)),
    )
