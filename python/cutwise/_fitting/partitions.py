"""From the answers of the kernels to the partitions of numbers and of times."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from operator import not_
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cutwise._bins.edits import ramps
from cutwise._bins.packed import PackedPartitions, has_plain_cuts
from cutwise._bins.partition import Partition, TimePartition, given_times
from cutwise._bins.sets import RampSets
from cutwise._data import times
from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._data.times import NANOSECONDS, Clock
from cutwise._fitting.function import with_cuts_found
from cutwise._fitting.plan import Recipe
from cutwise._kernels import effort, kernels
from cutwise._messages import called, name_of, warn
from cutwise._parameters import refusal
from cutwise._types import Floats, Spec


def fit_summary(summary: Summary | Moments, spec: Spec, float32: bool = False) -> Fits:
    spec = with_cuts_found(spec, lambda call: call.on_summary(summary, float32))
    method, work = json.dumps(spec), effort(1, 0)
    if isinstance(summary, Moments):
        return kernels.fit_amount_summary(summary, float32, method, work)
    return kernels.fit_summary(summary, float32, method, work)


def cell_cuts(summary: Summary | Moments, spec: Spec, float32: bool, clock: Clock | None) -> Floats:
    """The keys at which a spec of equal frequency cuts numbers or, with a clock, times."""
    if clock is not None and spec.get("round"):
        return _keys(_round_cells(summary, spec, clock)[0], clock)
    return fit_summary(summary, spec, float32)["cuts"]


def warn_of_unsettled(recipes: Sequence[Recipe], converged: Sequence[bool]) -> None:
    """``converged`` has an entry for each column of the recipes."""
    if all(converged):
        return
    unsettled: dict[str, list[str]] = defaultdict(list)
    columns = ((recipe.title, name) for recipe in recipes for name in recipe.names)
    for title, name in compress(columns, map(not_, converged)):
        unsettled[title].append(repr(name))
    for title, names in unsettled.items():
        problem = f"{name_of(title)} reached {called.max_iter} on {', '.join(names)}"
        warn(f"{problem}. Raise {called.max_iter} or {called.tol}.", ConvergenceWarning)


def partitions_of(
    recipes: Sequence[Recipe], fits: Fits, float32: Sequence[bool]
) -> Mapping[str, Partition]:
    """One for each column of the recipes, which must have the same outcome."""
    names: list[str] = []
    shared: list[dict[str, Any]] = []
    for recipe in recipes:
        names += recipe.names
        shared += [recipe.target_fields | {"special": recipe.special}] * len(recipe.names)
    packed = PackedPartitions(names, fits, recipes[0].outcome, shared, float32)
    is_plain = not any(recipe.special for recipe in recipes) and has_plain_cuts(fits)
    return packed if is_plain else packed.unpacked


_DAY = NANOSECONDS["D"]
_FIXED_UNITS = (_DAY, 3600 * 10**9, 60 * 10**9, 10**9, 10**6, 10**3, 1)
# A quarter, which rounding in the sums of fractional weights must not undercut.
_MOVABLE_SHARE = 0.25 * (1 + 1e-9)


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
            raise ValueError(f"{called.cuts} of column {name!r} must be increasing")
        seconds = np.unique(times.seconds_since(origin, _keys(counts, clock))).tolist()
        spec = recipe.with_crisp_spec({"method": "fixed", "cuts": seconds, "closed": closed}).spec
        fit = fit_summary(measured, spec)
    elif recipe.spec.get("round"):
        counts, fit = _round_cells(summary, recipe.spec, clock)
    else:
        fit = fit_summary(measured, recipe.spec)
        counts = _round_cuts(fit["cuts"], summary, measured, clock)
    fixed = {"method": "fixed", "cuts": _keys(counts, clock).tolist(), "closed": closed}
    counted = fit_summary(summary, fixed)
    counted["sets"] = fit["sets"]
    state = partitions_of([recipe], counted, [False])[name].__getstate__()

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


def _round_cells(summary: Summary | Moments, spec: Spec, clock: Clock) -> tuple[list[int], Fits]:
    """The roundest time in each window, as `round_cuts.rs` has it for numbers; the plain fit."""
    fit, weights = fit_summary(summary, spec | {"round": False}), summary.cell_weights
    edges = [0, *summary.lows.searchsorted(fit["cuts"]).tolist(), len(weights)]
    rounded: list[int] = []
    for start, gap, end in zip(edges, edges[1:], edges[2:], strict=False):
        first, last = gap - 1, gap
        if gap - start > 1 and end - gap > 1:
            first -= _n_movable(weights[start:gap][::-1])
            last += _n_movable(weights[gap:end])
        keys = [summary.lows[first], summary.highs[gap - 1], summary.lows[gap], summary.highs[last]]
        low, lower, upper, high = times.counts_of(np.array(keys))
        rounded.append(roundest(max([low, *rounded[-1:]]), high, clock, (lower, upper)))
    return rounded, fit


def _n_movable(weights: Floats) -> int:
    """How many of a bin's first values a cut may pass over."""
    passed = np.cumsum(weights)
    return int(passed.searchsorted(_MOVABLE_SHARE * passed[-1], "right"))


def roundest(low: int, high: int, clock: Clock, gap: tuple[int, int] | None = None) -> int:
    """The nanosecond above ``low`` and up to ``high`` that starts the largest unit of time.

    Of several it is the nearest to their midpoint, or to that of a ``gap`` between them, and of
    two as near, the later.
    """
    twice_middle = sum(gap or (low, high))
    middle = twice_middle // 2
    candidates = [[(middle // size + step) * size for step in (1, 0)] for size in _FIXED_UNITS]
    if clock != "duration":
        for unit in "MY":
            start = np.datetime64(middle // _DAY, "D").astype(f"M8[{unit}]")
            days = (start + np.array([1, 0])).astype("M8[D]").view(np.int64).tolist()
            candidates.insert(0, [day * _DAY for day in days])
    inside = ([instant for instant in pair if low < instant <= high] for pair in candidates)
    return min(next(filter(None, inside)), key=lambda instant: abs(2 * instant - twice_middle))
