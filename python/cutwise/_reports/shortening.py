"""Cuts and fuzzy sets at a glance, for overviews and plots. Labels and exports never shorten."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition, TimePartition, format_number
from cutwise._bins.sets import CauchySets, GaussianSets, RampSets, TriangularSets
from cutwise._data import times

# Python cannot print ≈ to a file or a pipe in the usual encoding of Windows.
MARK = "~"
_MAX_CUTS = 6
_DIGITS, _SCALE_DIGITS = 4, 2
# A value moves by less than this share of the way to a neighbour, so the order stays.
_SLACK = 0.05
_TIME_STEPS = tuple(times.PRINTED_UNITS.values())


def short_cuts(partition: Partition) -> list[str]:
    if isinstance(partition, TimePartition):
        return _short_times(partition, times.counts_of(partition.keys_of(partition.cuts)))
    return _short_numbers(partition, partition.cuts.tolist())


def short_peaks(partition: Partition) -> list[str]:
    assert isinstance(partition.sets, TriangularSets)
    return _short_places(partition, partition.sets.centers)


def listed_cuts(bins: Bins) -> str:
    if isinstance(bins, Partition):
        return _listed(short_cuts(bins), _MAX_CUTS)
    return bins.listing(_MAX_CUTS)


def listed_sets(bins: Bins, limit: int = 5) -> str | None:
    """Such as "centres ~1.461 ± 0.17, ~4.258 ± 0.45", "peaks 1, 5" or "ramps 2 to 3"."""
    sets = bins.sets
    if sets is None or not isinstance(bins, Partition):
        return None
    if isinstance(sets, RampSets):
        ramps = zip(sets.thresholds, sets.half_widths, strict=True)
        sums = (end for at, half in ramps for end in (at - half, at + half))
        # The last digit of a sum is noise, and would put a mark on a round end.
        ends = _short_places(bins, [float(f"{end:.15g}") for end in sums])
        texts = list(map("{} to {}".format, ends[::2], ends[1::2]))
        return f"ramps {_listed(texts, limit - 1)}" if texts else None
    noun = "peaks" if isinstance(sets, TriangularSets) else "centres"
    return f"{noun} {_listed(_set_texts(bins), limit)}"


def _set_texts(partition: Partition) -> list[str]:
    """Each set's centre, with its scale if it has one. One mark stands for both."""
    sets = partition.sets
    assert sets is not None
    assert not isinstance(sets, RampSets)
    centers = _short_places(partition, sets.centers)
    if not isinstance(sets, CauchySets | GaussianSets):
        return centers
    texts = []
    for center, scale in zip(centers, sets.scales, strict=True):
        width = _short_scale(partition, scale)
        mark = MARK if MARK in center + width else ""
        texts.append(f"{mark}{center.removeprefix(MARK)} ± {width.removeprefix(MARK)}")
    return texts


def legend(texts: Iterable[str]) -> list[str]:
    """A note on the signs in these lists of cuts and sets, if they have any."""
    meanings = {"±": "± gives a set's scale.", MARK: f"{MARK} marks a rounded value."}
    # The levels of a group stand in braces, and may hold any sign.
    joined = "".join(text for text in texts if "{" not in text)
    used = [meaning for sign, meaning in meanings.items() if sign in joined]
    return [" ".join(used)] if used else []


def _listed(texts: list[str], limit: int) -> str:
    return ", ".join(texts if len(texts) <= limit else [*texts[: limit - 2], "...", texts[-1]])


def _short_places(partition: Partition, places: Sequence[float]) -> list[str]:
    """Of the numbers that sets are defined on, which for times are seconds since the origin."""
    if isinstance(partition, TimePartition):
        origin = times.nanoseconds(partition.origin)
        return _short_times(partition, [origin + round(place * 1e9) for place in places])
    return _short_numbers(partition, places)


def _short_scale(partition: Partition, scale: float) -> str:
    if isinstance(partition, TimePartition):
        count = round(scale * 1e9)
        step = next((size for size in _TIME_STEPS if 5 * size <= count), 1)
        rounded = _nearest_multiple(count, step)
        return ("" if rounded == count else MARK) + times.format_time(rounded, "duration")
    short = float(f"{scale:.{_least_digits(scale, _SCALE_DIGITS)}g}")
    return ("" if short == scale else MARK) + format_number(short)


def _slacks(values: Sequence[float], ends: Sequence[float]) -> list[float]:
    """How far each value may move. A lone one must still say where it is between the ends."""
    width = (ends[1] - ends[0] if ends else 0) or math.inf
    distinct = sorted(set(values))
    gaps = [width, *(high - low for low, high in pairwise(distinct)), width]
    nearest = dict(zip(distinct, map(min, pairwise(gaps)), strict=False))
    return [_SLACK * nearest[value] for value in values]


def _least_digits(value: float, digits: int) -> int:
    """To round the whole part would save no room."""
    return max(digits, len(str(int(abs(value))))) if abs(value) < 1e16 else digits


def _short_numbers(partition: Partition, values: Sequence[float]) -> list[str]:
    texts = []
    for value, slack in zip(values, _slacks(values, partition.value_range or ()), strict=True):
        roundings = (float(f"{value:.{n}g}") for n in range(_least_digits(value, _DIGITS), 17))
        rounded = next((near for near in roundings if abs(near - value) < slack), value)
        texts.append(_shorter(partition.text_of(value), format_number(rounded)))
    return texts


def _short_times(partition: TimePartition, counts: Sequence[int]) -> list[str]:
    ends = list(map(times.nanoseconds, partition.value_range or ()))
    texts = []
    for count, slack in zip(counts, _slacks(counts, ends), strict=True):
        # Without a neighbour or a range, nothing tells which units matter.
        step = next((size for size in _TIME_STEPS if size <= 2 * slack < math.inf), 1)
        pair = count, _nearest_multiple(count, step)
        texts.append(_shorter(*(times.format_time(one, partition.clock) for one in pair)))
    return texts


def _nearest_multiple(count: int, step: int) -> int:
    return (count + step // 2) // step * step


def _shorter(exact: str, rounded: str) -> str:
    """The exact text is worth a few more characters."""
    return exact if len(exact) <= len(rounded) + 3 else MARK + rounded
