"""One array or series of any real type, as floats with NaN for what is missing."""

import reprlib
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._types import Column

_KERNEL_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
# numpy has no integers as wide as these.
WIDE_INTEGERS = (nw.Int128, nw.UInt128)

Vector = nw.Series[Any] | NDArray[Any]


def read_series(series: nw.Series[Any], what: str) -> Column:
    series = without_dictionary(series)
    dtype = dtype_of(series)
    if is_decimal(series):
        return _read_decimals(series)
    if dtype.is_numeric() or dtype == nw.Boolean:
        # Casting first makes nulls NaN, where an integer or boolean column would give objects.
        if not dtype.is_float():
            return read_array(_as_float64(series), what)
    elif series.null_count() == len(series):
        return np.full(len(series), np.nan)
    elif dtype.is_temporal() or dtype.is_nested():
        raise TypeError(_not_numbers(what, f"values of type {dtype}"))
    return read_array(series.to_numpy(), what)


def dtype_of(series: nw.Series[Any]) -> nw.dtypes.DType:
    """narwhals knows neither Arrow's wide dates nor pandas' times in an unusual zone."""
    dtype = series.dtype
    if dtype != nw.Unknown:
        return dtype
    native = series.to_native()
    is_pandas = series.implementation.is_pandas_like()
    native_type = native.dtype if is_pandas else getattr(native, "type", None)
    stored: Any = getattr(native_type, "pyarrow_dtype", native_type)
    if (zone := getattr(stored, "tz", None)) is not None:
        return nw.Datetime(stored.unit, str(zone))
    return nw.Date() if str(stored) == "date64[ms]" else dtype


def without_dictionary(series: nw.Series[Any]) -> nw.Series[Any]:
    """narwhals takes an Arrow dictionary for text, and its `to_numpy` turns nulls into values."""
    if series.implementation.is_pyarrow() and series.dtype == nw.Categorical:
        native = series.to_native()
        return nw.from_native(native.cast(native.type.value_type), series_only=True)
    return series


def is_numeric(series: nw.Series[Any]) -> bool:
    if is_decimal(series):
        return True
    # narwhals does not know pandas' sparse types, but they have a numpy kind.
    if series.dtype == nw.Unknown and series.implementation.is_pandas_like():
        return series.to_native().dtype.kind in ("i", "u", "f")
    return series.dtype.is_numeric()


def is_decimal(series: nw.Series[Any]) -> bool:
    # Of Arrow's four widths of decimal, narwhals knows one.
    if series.dtype == nw.Unknown and series.implementation.is_pyarrow():
        return str(series.to_native().type).startswith("decimal")
    if series.dtype == nw.Unknown and series.implementation.is_pandas():
        return str(series.to_native().dtype).startswith("decimal")
    return series.dtype == nw.Decimal


def _read_decimals(series: nw.Series[Any]) -> Column:
    """Through text, since a direct cast may miss the nearest float, and so the bin of a cut."""
    if series.implementation.is_polars():
        return series.cast(nw.String).cast(nw.Float64).to_numpy()
    return series.to_arrow().cast("string").cast("float64").to_numpy(zero_copy_only=False)


def _as_float64(series: nw.Series[Any]) -> NDArray[Any]:
    # Arrow's checked cast, which narwhals uses, refuses integers beyond 2**53.
    if series.implementation.is_pyarrow():
        return series.to_native().cast("float64", safe=False).to_numpy()
    if series.implementation.is_pandas():
        return series.to_native().to_numpy(np.float64, na_value=np.nan)
    return series.cast(nw.Float64).to_numpy()


def is_readable(values: NDArray[Any]) -> bool:
    """Whether the kernels can read it as it is."""
    return type(values) is np.ndarray and values.dtype in _KERNEL_TYPES and values.flags.aligned


def read_array(values: NDArray[Any], what: str) -> Column:
    """A float64 or float32 array in native byte order is returned as it is."""
    if isinstance(values, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(values)
        return np.where(missing, np.nan, read_array(np.asarray(values.filled(0)), what))
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: {what} must hold real numbers")
    if kind in "OSUT":
        return np.fromiter((_number(value, what) for value in values.tolist()), float, len(values))
    if kind not in "biuf":
        raise TypeError(_not_numbers(what, f"values of type {values.dtype}"))
    dtype = np.float32 if kind == "f" and values.itemsize <= 4 else np.float64
    if values.dtype == dtype and values.flags.aligned:
        return values
    # A long double beyond float64 becomes infinite, and goes to an outer bin.
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(dtype)


def is_null(value: object) -> bool:
    # pandas' own markers are told by name, so that pandas need not be imported.
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def _number(value: Any, what: str) -> float:
    if isinstance(value, float | int | Real | Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return -np.inf if value < 0 else np.inf
    if is_null(value):
        return np.nan
    if isinstance(value, str | bytes):
        raise ValueError(_not_numbers(what, f"the text {reprlib.repr(value)}"))
    # scikit-learn's estimator checks look for these words.
    raise TypeError(
        f"{what} holds {reprlib.repr(value)}, but each argument must be neither a string nor "
        f"a {type(value).__name__}: only a number or a missing value"
    )


def _not_numbers(what: str, found: str) -> str:
    return f"{what} holds {found}, but must hold numbers. Convert it, or leave it out."


def as_array(values: Any, what: str) -> NDArray[Any]:
    """Keeps a mask, and keeps numbers that stand beside text in a list from becoming text."""
    if isinstance(values, np.ma.MaskedArray):
        return values
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {what} must all have the same length") from error
    if array.dtype.kind in "SU" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def series_or_array(values: Any, what: str) -> Vector:
    series = nw.from_native(values, pass_through=True, allow_series=True)
    return series if isinstance(series, nw.Series) else as_array(values, what)
