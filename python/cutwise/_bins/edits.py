"""Changes to one column's bins. Each returns new ones, without counts if they would be stale."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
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
    old_keys = partition.keys_of(partition.cuts)
    # For each new bin, the old bins between the same two cuts. None are, beside a new cut.
    edges = [0, *(None if origin < 0 else origin + 1 for origin in origins), partition.n_bins]
    spans = [
        range(0) if low is None or high is None else range(low, high)
        for low, high in pairwise(edges)
    ]
    # For each old bin, the new one that covers it, or -1.
    firsts = np.searchsorted(keys, np.append(-np.inf, old_keys), "right")
    lasts = np.searchsorted(keys, np.append(old_keys, np.inf), "left")
    homes = np.where(firsts == lasts, firsts, -1).tolist()
    hosts = partition.merged or ()
    heirs = {host: heir for host in hosts for heir, span in enumerate(spans) if host in span}
    kept = [span[0] if len(span) == 1 else -1 for span in spans]
    carried = _carried_over(partition, kept, homes, heirs, -1 not in homes)
    edited = replace(partition, cuts=partition.values_of(keys), sets=None, **carried)
    if isinstance(partition.sets, RampSets):
        wanted = [np.nan if at < 0 else partition.sets.half_widths[at] for at in origins]
        return replace(edited, sets=ramps(edited, np.array(wanted)))
    return edited


def _carried_over(
    old: Bins, kept: Sequence[int], homes: list[int], heirs: Mapping[int, int], are_unions: bool
) -> dict[str, Any]:
    """The fields that follow from a change of the bins.

    Each new bin has the name of the old one in ``kept``. Counts are known only if the new bins
    ``are_unions`` of old ones. What had joined a bin goes to its heir, or else to its home, the
    new bin that holds all of it. Without either, it stands apart.
    """
    n_bins = len(kept)
    names = merged = None
    if old.names is not None:
        names = _if_any_named([None if code < 0 else old.names[code] for code in kept])
    if old.merged is not None:
        shift = n_bins - old.n_bins
        hosts = []
        for code, host in enumerate(old.merged, n_bins):
            heir = heirs.get(host, homes[host]) if host < old.n_bins else host + shift
            hosts.append(code if heir < 0 else heir)
        merged = _if_any_merged(hosts, n_bins)
    stats = old.joined_stats(homes, n_bins) if are_unions else stats_fields(None, old.continuous)
    return {"names": names, "merged": merged, "terms": None, **stats}


def _if_any_merged(hosts: Sequence[int], n_bins: int) -> tuple[int, ...] | None:
    return None if list(hosts) == [*range(n_bins, n_bins + len(hosts))] else tuple(hosts)


def _if_any_named(names: Sequence[str | None]) -> tuple[str | None, ...] | None:
    return tuple(names) if any(names) else None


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
    old_levels = [level for group in old.groups for level in group]
    new_code = {level: code for code, group in enumerate(groups) for level in group}
    # For each old group, the new one that has all its levels, or -1.
    found = ({new_code.get(level, -1) for level in group} for group in old.groups)
    homes = [codes.pop() if len(codes) == 1 else -1 for codes in found]
    heirs = {host: kept.index(host) for host in old.merged or () if host in kept}
    are_unions = len(old_levels) == len(new_code) and -1 not in homes
    carried = _carried_over(old, kept, homes, heirs, are_unions)
    is_ordered = old.ordered and old_levels == list(new_code)
    return replace(old, groups=tuple(map(tuple, groups)), ordered=is_ordered, **carried)


def with_names(bins: _B, names: Mapping[int, str | None]) -> _B:
    """``names`` may have any code."""
    by_code = [names.get(code, name) for code, name in enumerate(bins.code_names)]
    of_bins, of_others = by_code[: bins.n_bins], by_code[bins.n_bins :]
    return replace(bins, names=_if_any_named(of_bins), other_names=_if_any_named(of_others))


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
    moves = [(old, new) for old, new in zip(bins.merged_codes, hosts, strict=True) if old != new]
    unnamed = {code: None for move in moves for code in move if code >= bins.n_bins}
    return with_names(replace(bins, merged=merged, terms=None), unnamed)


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
    lows = [f"{adverb}low" for adverb in adverbs]
    highs = [f"{adverb}high" for adverb in reversed(adverbs)]
    return (*lows, "medium", *highs) if n_bins % 2 else (*lows, *highs)
