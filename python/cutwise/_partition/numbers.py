"""How the numbers of a float32 or float64 column are printed and matched."""

from collections.abc import Sequence

import numpy as np

from cutwise._types import Column

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def nearest_float32(value: float) -> float:
    """A value beyond float32's range stays as it is, so that it never matches infinity."""
    return float(np.float32(value)) if abs(value) <= _FLOAT32_MAX else value


def format_number(value: float, float32: bool = False) -> str:
    """The shortest text that reads back as this very number, in the column's type."""
    if float32 and nearest_float32(value) == value and abs(value) <= _FLOAT32_MAX:
        value = float(str(np.float32(value)))
    return repr(float(value)).removesuffix(".0")


def in_type_of(column: Column, special: Sequence[float]) -> Sequence[float]:
    """The special values as they are matched in this column."""
    return [*map(nearest_float32, special)] if special and column.itemsize == 4 else special
