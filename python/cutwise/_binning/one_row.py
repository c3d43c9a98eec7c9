"""One row as a dict, for serving.

A plain value is coded without any array. Each code's output is made once, by the code that
encodes whole columns, so the two cannot differ.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._data.kinds import Values, read_values
from cutwise._data.times import Times
from cutwise._encodings.base import Coded, Encoding
from cutwise._encodings.indicators import DenseIndicators
from cutwise._encodings.lookups import Lookup

# From a value to its output columns.
ValueEncoder = Callable[[Any], dict[str, Any]]
# Values with the same key have the same code. None stands for a value that has no such key.
_KeyOf = Callable[[Any], Hashable]
_PLAIN_NUMBERS = frozenset({int, np.float64, np.int64, np.int32})
_MISSING, _UNSEEN = "missing", "unseen"


def encode_row(
    encoders: Sequence[tuple[str, ValueEncoder | None]], row: Any, named: bool
) -> dict[str, Any]:
    if type(row) is not dict:
        if not hasattr(row, "keys"):
            raise TypeError(f"row must be a dict from column to value, got a {type(row).__name__}")
        row = dict(row)
    out: dict[str, Any] = {}
    for name, encode in encoders:
        # The columns of an array may also be given by position: 3 for "x3".
        key = name if named or name in row else int(name[1:])
        if key in row:
            out.update({name: row[key]} if encode is None else encode(row[key]))
        elif encode is not None:
            raise ValueError(f"row has no key {name!r}. For a missing value, pass None.")
    return out


def value_encoder(
    name: str, bins: Bins, encoding: Encoding, code: Callable[[list[Values]], Coded]
) -> ValueEncoder:
    outputs = encoding.column_names(name, bins)

    def as_column(value: Any) -> dict[str, Any]:
        coded = code([_column_of(name, bins, value)])
        (row,) = encoding.table_columns(coded, None).tolist()
        return dict(zip(outputs, row, strict=True))

    # Memberships and ramps vary within a bin.
    if not isinstance(encoding, Lookup | DenseIndicators):
        return as_column
    assert isinstance(bins, Groups | Partition)
    key_of = _level_keys(bins) if isinstance(bins, Groups) else _interval_keys(bins)
    known: dict[Hashable, dict[str, Any]] = {}

    def by_code(value: Any) -> dict[str, Any]:
        key = key_of(value)
        if key in known:
            return known[key]
        output = as_column(value)
        if key is not None:
            known[key] = output
        return output

    return by_code


def number_in(row: Any, name: str, bins: Bins) -> float:
    """The value of a column of numbers, in a row that `encode_row` has taken."""
    value = row[name] if name in row else row[int(name[1:])]
    if type(value) is float or (type(value) in _PLAIN_NUMBERS and abs(value) <= 1e308):
        return float(value)
    return float(bins.checked_column(name, _column_of(name, bins, value))[0])


def _interval_keys(partition: Partition) -> _KeyOf:
    if partition.kind == "time":
        return lambda value: _MISSING if value is None else None
    _, (for_float64, _, _) = partition.coder(np.empty(0))
    thresholds = for_float64.tolist()
    # The values that the thresholds may not decide.
    exceptions = {value for value, _ in partition.special_matches()}
    if partition.float32:
        exceptions.update(partition.cuts.tolist())

    def key_of(value: Any) -> Hashable:
        if type(value) is not float:
            if type(value) not in _PLAIN_NUMBERS or abs(value) > 1e308:
                return _MISSING if value is None else None
            value = float(value)
        if value != value:
            return _MISSING
        # A tuple, so that the value 1.0 is not taken for bin 1.
        return (value,) if value in exceptions else bisect_right(thresholds, value)

    return key_of


def _level_keys(bins: Groups) -> _KeyOf:
    plain = set(map(type, bins.code_of_level))

    def key_of(value: Any) -> Hashable:
        if type(value) in plain and value == value:
            code = bins.known_code(value)
            return _UNSEEN if code is None else code
        return _MISSING if value is None else None

    return key_of


def _column_of(name: str, bins: Bins, value: Any) -> Values:
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        raise TypeError(f"row[{name!r}] must be one value, got a {type(value).__name__}")
    # JSON has no other way to hold a time.
    if isinstance(bins, Partition) and bins.kind == "time" and isinstance(value, str):
        return Times(np.array([bins.given_key(f"row[{name!r}]", value)]), None)
    column = np.array([value], dtype=np.float32 if type(value) is np.float32 else object)
    return read_values(column, bins.kind, f"column {name!r}")
