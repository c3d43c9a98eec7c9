"""Round places on an axis, and their texts."""

import math
from collections.abc import Sequence

import numpy as np

from cutwise._types import Floats

_MS_PER_DAY = 86_400_000
# numpy's units, their length in days, and the multiples of each that read as round.
_CALENDAR_STEPS = (
    ("s", 1 / 86_400, (1, 2, 5, 15, 30)),
    ("m", 1 / 1440, (1, 2, 5, 15, 30)),
    ("h", 1 / 24, (1, 2, 3, 6, 12)),
    ("D", 1, (1, 2, 7, 14)),
    ("M", 30.44, (1, 2, 3, 6)),
    ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)),
)


def tick_text(value: float) -> str:
    return _with_digits(value, 10)


def percent(share: float) -> str:
    return f"{100 * share:zg}%"


def _with_digits(value: float, digits: int) -> str:
    return f"{value:z,.{digits}g}".replace("-", "\N{MINUS SIGN}")


def tick_texts(ticks: Sequence[float]) -> list[str]:
    """With as many digits as tell them apart."""
    for digits in range(10, 18):
        texts = [_with_digits(tick, digits) for tick in ticks]
        if len(set(texts)) == len(texts):
            break
    return texts


def round_ticks(low: float, high: float, most: int, *, is_whole: bool = False) -> list[float]:
    """The multiples of a step of 1, 2 or 5 times a power of ten, in at most so many steps."""
    least = max((high - low) / most, float(is_whole))
    size = 10.0 ** math.floor(math.log10(least))
    step = next(size * multiple for multiple in (1, 2, 5, 10, 20) if size * multiple >= least)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [step * count for count in range(first, last + 1)]


def factor_ticks(low: float, high: float) -> Floats:
    """Round factors between these two logs."""
    low, high = np.clip([low, high], -700, 700)
    if high - low < 1:
        size = 10.0 ** np.floor(np.log10(np.exp(high) - np.exp(low)) - 1)
        steps = (size * multiple for multiple in (1, 2, 5, 10, 20))
        step = next(step for step in steps if np.exp(high) - np.exp(low) < 6.5 * step)
        return step * np.arange(np.ceil(np.exp(low) / step), np.floor(np.exp(high) / step) + 1)
    decades = 10.0 ** np.arange(np.floor(low / np.log(10)), np.ceil(high / np.log(10)) + 1)
    for multiples in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = np.outer(decades, multiples).ravel()
        ticks = ticks[(np.log(ticks) >= low) & (np.log(ticks) <= high)]
        if len(ticks) <= 7:
            break
    return ticks[:: math.ceil(len(ticks) / 7)]


def calendar_ticks(low: float, high: float, most: int) -> tuple[list[float], list[str]]:
    """Round times between these days since 1970, as days and as texts."""
    unit, multiple = next(
        (unit, multiple)
        for unit, days, multiples in _CALENDAR_STEPS
        for multiple in multiples
        if multiple * days * most >= high - low
    )
    ends = (np.array([low, high]) * _MS_PER_DAY).astype("M8[ms]")
    first, last = ends.astype(f"M8[{unit}]").astype(np.int64)
    counts = np.arange(first, last + 1)
    times = counts[(counts + (1970 if unit == "Y" else 0)) % multiple == 0].astype(f"M8[{unit}]")
    times = times[times >= ends[0]]
    texts, last_date = [], None
    for text in np.datetime_as_string(times, "m" if unit == "h" else None).tolist():
        date, _, clock = text.partition("T")
        texts.append(clock if date == last_date else f"{clock}\n{date}".lstrip())
        last_date = date
    return (times.astype("M8[ms]").astype(np.int64) / _MS_PER_DAY).tolist(), texts
