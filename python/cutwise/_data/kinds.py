"""What kind of values a column holds, and how it is read as numbers, levels or times."""

from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._data import columns
from cutwise._data.columns import Vector, dtype_of, is_null, without_dictionary
from cutwise._data.levels import Levels, array_levels, series_levels
from cutwise._data.times import CLOCK_NOUNS, TIME_TYPES, Clock, Times, keys_of, read_time
from cutwise._messages import advice, setting
from cutwise._types import Column, Kind

# A "flag" holds booleans, and "coded" numbered categories: both can also be read as numbers.
# "objects" are Python's own integers and floats.
Holding = Literal[Kind, "flag", "coded", "objects", "duration"]
KINDS: dict[Holding, Kind] = {
    "number": "number",
    "objects": "number",
    "category": "category",
    "coded": "category",
    "flag": "category",
    "time": "time",
    "duration": "time",
}
Values = Column | Levels | Times


def contents_of(vector: Vector) -> Holding | None:
    """None for a column that cannot be binned, or holds nothing that would tell."""
    if isinstance(vector, np.ndarray):
        by_letter: dict[str, Holding] = {"M": "time", "m": "duration"}
        if vector.dtype.kind in "OSUT":
            return _contents_of_objects(vector.tolist())
        return by_letter.get(vector.dtype.kind, "number")
    series = without_dictionary(vector)
    dtype = dtype_of(series)
    if series.implementation.is_pandas_like():
        native = series.to_native()
        if hasattr(native, "cat"):
            letter = native.cat.categories.dtype.kind
            return "flag" if letter == "b" else "coded" if letter in "iuf" else "category"
        if _holds_periods(native):
            return "time"
        if native.dtype == object:
            return _contents_of_objects(native.tolist())
    if columns.is_numeric(series):
        return "number" if series is vector else "coded"
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return "duration" if dtype == nw.Duration else "time"
    if dtype == nw.Boolean:
        return "flag"
    return "category" if dtype in (nw.String, nw.Categorical, nw.Enum) else None


def _holds_periods(native: Any) -> bool:
    return type(getattr(native, "dtype", None)).__name__ == "PeriodDtype"


def _is_period(kind: type) -> bool:
    """A period of pandas is binned by its start."""
    return kind.__name__ == "Period"


def _contents_of_objects(values: list[Any]) -> Holding | None:
    examples = dict(zip(map(type, values), values, strict=True)).values()
    # NaN marks a gap among objects of any type.
    types = {type(value) for value in examples if not is_null(value)}
    others = {kind for kind in types if not issubclass(kind, float | np.floating)}
    if any(issubclass(kind, str | bytes) for kind in others):
        return "category"
    if any(issubclass(kind, bool | np.bool_) for kind in others):
        return "flag"
    if others and all(issubclass(kind, TIME_TYPES) or _is_period(kind) for kind in others):
        return "duration" if issubclass(others.pop(), timedelta | np.timedelta64) else "time"
    if not types or not all(issubclass(kind, Real | Decimal) for kind in types):
        return None
    if not others and all(value != value for value in values if not is_null(value)):
        return None
    return "objects" if all(issubclass(kind, Integral) for kind in others) else "number"


def read_values(vector: Vector, kind: Kind, what: str) -> Values:
    of_array: Any = {"number": columns.read_array, "category": array_levels, "time": _array_times}
    of_series: Any = {"number": columns.read_series, "category": series_levels, "time": _times}
    return (of_array if isinstance(vector, np.ndarray) else of_series)[kind](vector, what)


def missing_rows(values: Values) -> NDArray[np.bool_]:
    if isinstance(values, Levels):
        return np.array([level is None for level in values.values])[values.codes]
    return np.isnan(values.keys if isinstance(values, Times) else values)


def refuse_missing(name: str, values: Values) -> None:
    if (missing := missing_rows(values)).any():
        raise ValueError(
            f"column {name!r} has a missing value (NaN or null) in row {missing.argmax()}, and "
            f'{setting("missing", "error")}. Fill it, or {advice("missing", "bin")} or "propagate".'
        )


def take_rows(values: Values, rows: NDArray[Any]) -> Values:
    if isinstance(values, Levels):
        return values._replace(codes=values.codes[rows])
    return values._replace(keys=values.keys[rows]) if isinstance(values, Times) else values[rows]


def _times(series: nw.Series[Any], what: str) -> Times:
    series = without_dictionary(series)
    if _holds_periods(series.to_native()):
        return _array_times(series.to_native().dt.to_timestamp().to_numpy(), what)
    dtype = dtype_of(series)
    if dtype not in (nw.Date, nw.Datetime, nw.Duration):
        return _array_times(np.array(series.to_list(), dtype=object), what)
    is_zoned = getattr(dtype, "time_zone", None) is not None
    native = series.to_native()
    if series.implementation.is_pandas_like():
        if hasattr(native.dtype, "pyarrow_dtype"):
            native = series.to_arrow()
        elif is_zoned:
            native = native.dt.tz_convert(None)
    times = _array_times(np.asarray(native), what)
    return times._replace(clock="utc") if is_zoned else times


def _array_times(array: NDArray[Any], what: str) -> Times:
    if array.dtype.kind in "Mm":
        keys = np.where(np.ma.getmaskarray(array), np.nan, keys_of(np.asarray(array)))
        return Times(keys, "local" if array.dtype.kind == "M" else "duration")
    rows, clocks = array.tolist(), set[Clock]()
    known: dict[Any, float] = {}
    for value in dict.fromkeys(rows):
        if is_null(value) or value != value:
            continue
        start = value.to_timestamp() if _is_period(type(value)) else value
        if not isinstance(start, TIME_TYPES):
            raise TypeError(f"{what} holds {value!r:.60}, but must hold times. Convert it.")
        time, clock = read_time(start)
        known[value] = keys_of(np.array([time]))[0]
        clocks.add(clock)
    if len(clocks) > 1:
        nouns = sorted(CLOCK_NOUNS[clock] for clock in clocks)
        raise TypeError(f"{what} mixes {' and '.join(nouns)}")
    return Times(np.array([known.get(value, np.nan) for value in rows]), next(iter(clocks), None))
