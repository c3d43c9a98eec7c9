"""Bins a column of times as numbers, and moves each cut to the roundest instant nearby."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._bins.edits import ramps
from cutwise._bins.partition import TimePartition, given_times
from cutwise._bins.sets import RampSets
from cutwise._data import times
from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._data.times import NANOSECONDS, Clock
from cutwise._fitting.partitions import fit_summary, partitions_of
from cutwise._fitting.plan import Recipe
from cutwise._parameters import refusal
from cutwise._types import Floats

_DAY = NANOSECONDS["D"]
_FIXED_UNITS = (_DAY, 3600 * 10**9, 60 * 10**9, 10**9, 10**6, 10**3, 1)


def fit_times(
    recipe: Recipe, name: str, summary: Summary | Moments, clock: Clock
) -> tuple[TimePartition, Fits]:
    """``summary`` is of the times' keys."""
    origin = summary.lows[0] if len(summary.lows) else 0.0
    measured = _in_seconds(summary, origin)
    closed = recipe.crisp_spec.get("closed", "left")
    if "given" in recipe.crisp_spec:
        counts = given_times(f"cuts of column {name!r}", recipe.crisp_spec["given"], clock)
        if counts != sorted(set(counts)):
            raise ValueError(f"cuts of column {name!r} must be increasing")
        seconds = np.unique(times.seconds_since(origin, _keys(counts, clock))).tolist()
        spec = recipe.with_crisp_spec({"method": "fixed", "cuts": seconds, "closed": closed}).spec
        fit = fit_summary(measured, spec)
    else:
        fit = fit_summary(measured, recipe.spec)
        counts = _round_cuts(fit["cuts"], summary, measured, clock)
    fixed = {"method": "fixed", "cuts": _keys(counts, clock).tolist(), "closed": closed}
    counted = fit_summary(summary, fixed)
    counted["sets"] = fit["sets"]
    state = partitions_of([recipe], counted, [False])[0].__getstate__()

    def each(keys: Any) -> tuple[Any, ...]:
        return tuple(times.as_times([count], clock)[0] for count in times.counts_of(keys))

    state |= {
        "cuts": times.as_times(counts, clock),
        "special": each(special_keys(recipe.special, clock)),
        "value_range": state["value_range"] and each(state["value_range"]),
    }
    partition = TimePartition(**state, clock=clock, origin=each([origin])[0])
    if isinstance(partition.sets, RampSets):
        partition = replace(partition, sets=ramps(partition, np.array(partition.sets.half_widths)))
    return partition, fit


def special_keys(special: tuple[Any, ...], clock: Clock | None) -> list[float]:
    if clock is None:
        # A part without any time has nothing to match, but needs a row for each.
        return [*map(float, range(len(special)))]
    counts = given_times("special", special, clock)
    if len(set(counts)) < len(counts):
        raise ValueError(refusal("special", "free of repeated values", special))
    return [_keys([count], clock)[0] for count in counts]


def _keys(counts: list[int], clock: Clock) -> Floats:
    return times.keys_of(times.as_times(counts, clock))


def _in_seconds(summary: Summary | Moments, origin: float) -> Summary | Moments:
    """Times that a float cannot tell apart get neighbouring floats, so that they stay distinct."""
    keys = np.column_stack([summary.lows, summary.highs]).ravel()
    steps = np.cumsum(np.diff(keys, prepend=origin) > 0)
    bits = times.seconds_since(origin, keys).view(np.int64)
    seconds = (np.maximum.accumulate(bits - steps) + steps).view(np.float64)
    return summary._replace(lows=seconds[::2].copy(), highs=seconds[1::2].copy())


def _round_cuts(
    cuts: Floats, summary: Summary | Moments, measured: Summary | Moments, clock: Clock
) -> list[int]:
    """Each cut stays between the same two times. Cuts that share a gap divide it among them."""
    if not len(cuts):
        return []
    keys, seconds = (
        np.column_stack([cells.lows, cells.highs]).ravel() for cells in (summary, measured)
    )
    above = seconds.searchsorted(cuts)
    lows, highs = (times.counts_of(keys.take(at, mode="clip")) for at in (above - 1, above))
    (origin,) = times.counts_of(keys[:1])
    exact = [origin + round(cut * 1e9) for cut in cuts.tolist()]
    rounded: list[int] = []
    for at, (low, high) in enumerate(zip(lows, highs, strict=True)):
        if low == high:
            low, high = (exact[at] - 1, exact[at])
        if at and above[at - 1] == above[at]:
            low = max(low, (exact[at - 1] + exact[at]) // 2, rounded[-1])
        if at + 1 < len(cuts) and above[at + 1] == above[at]:
            high = min(high, (exact[at] + exact[at + 1]) // 2)
        low = max([low, *rounded[-1:]])
        rounded.append(roundest(low, max(high, low + 1), clock))
    return rounded


def roundest(low: int, high: int, clock: Clock) -> int:
    """The nanosecond above ``low`` and up to ``high`` that starts the largest unit of time.

    Of several it is the nearest to their midpoint, and of two as near, the later.
    """
    middle = (low + high) // 2
    candidates = [[(middle // size + step) * size for step in (1, 0)] for size in _FIXED_UNITS]
    if clock != "duration":
        for unit in "MY":
            start = np.datetime64(middle // _DAY, "D").astype(f"M8[{unit}]")
            days = (start + np.array([1, 0])).astype("M8[D]").view(np.int64).tolist()
            candidates.insert(0, [day * _DAY for day in days])
    inside = ([instant for instant in pair if low < instant <= high] for pair in candidates)
    return min(next(filter(None, inside)), key=lambda instant: abs(2 * instant - low - high))
