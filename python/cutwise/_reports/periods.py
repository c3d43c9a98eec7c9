"""The period of each row, for reports that follow a population through time."""

from collections.abc import Collection, Iterable
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._data import times
from cutwise._data.kinds import Values
from cutwise._data.levels import Levels, array_levels
from cutwise._data.times import Times
from cutwise._messages import advice, called
from cutwise._types import Every

# A place in the order of periods, and a label. Rows without a period have the label None.
Period = tuple[Any, Any]
WHOLE: Period = (0, None)
_MAX_PERIODS = 1000
_UNITS = {"day": "D", "month": "M", "quarter": "M", "year": "Y"}


def rows_by_period(values: Values, every: Every | None) -> dict[Period, NDArray[np.intp]]:
    if isinstance(values, np.ndarray):
        values = array_levels(values, "by")
    if every is not None:
        check.choice("every", every, get_args(Every))
        if not isinstance(values, Times) or values.clock == "duration":
            raise TypeError(f'every="{every}" needs dates or timestamps as the periods')
    periods, codes = _of_times(values, every) if isinstance(values, Times) else _of_levels(values)
    distinct = {period: at for at, period in enumerate(dict.fromkeys(periods))}
    codes = np.array([distinct[period] for period in periods], np.intp)[codes]
    order = codes.argsort(kind="stable")
    sizes = np.bincount(codes, minlength=len(distinct))
    rows_of = zip(distinct, np.split(order, sizes.cumsum()[:-1]), strict=False)
    found = {period: rows for period, rows in rows_of if len(rows)}
    refuse_many(found)
    return found


def refuse_many(periods: Collection[Period]) -> None:
    if len(periods) > _MAX_PERIODS:
        raise ValueError(
            f"{called.by} has {len(periods):,} distinct values, above the limit of "
            f"{_MAX_PERIODS:,} periods. To group dates, {advice('every', 'month')}."
        )


def in_order(periods: Iterable[Period]) -> list[Period]:
    return sorted(periods, key=lambda period: (period[1] is None, period[0]))


def _of_levels(levels: Levels) -> tuple[list[Period], NDArray[np.integer[Any]]]:
    periods = [
        WHOLE if level is None else (at if levels.ordered else level, level)
        for at, level in enumerate(levels.values)
    ]
    return periods, levels.codes


def _of_times(column: Times, every: Every | None) -> tuple[list[Period], NDArray[np.integer[Any]]]:
    keys, codes = np.unique(column.keys, return_inverse=True)
    counts = times.counts_of(keys[~np.isnan(keys)])
    clock = column.clock or "local"
    if every is None:
        periods = [(count, times.format_time(count, clock)) for count in counts]
    else:
        starts = times.as_times(counts, clock).astype(f"M8[{_UNITS[every]}]")
        labels = np.datetime_as_string(starts).tolist()
        if every == "quarter":
            labels = [f"{label[:-3]}-Q{(int(label[-2:]) + 2) // 3}" for label in labels]
        periods = [(label, label) for label in labels]
    return [*periods, WHOLE], codes
