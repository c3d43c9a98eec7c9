"""The types of columns, the markers of missing values, and the reading of numbers."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._sources.files.options import ReadOptions
from cutwise._types import Floats

# Among numbers these can mean nothing else. In lower case.
USUAL_MISSING = (
    *("na", "n/a", "<na>", "nan", "null", "none", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
NO_TEXT = pa.scalar(None, pa.string())
# In lower case. PostgreSQL writes t and f.
TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_BLANK, _GAPS = "[ \u00a0\u202f]", " '\u00a0\u2009\u202f\u2019"
_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
UNIT = rf"(?:%|[A-Z]{{0,3}}[$¢£¥₠-₿]|{_CODES}|kr\.?|zł|Kč)"
# Loosely, a number as a spreadsheet shows it.
AMOUNT = rf"[-+−(]?(?:{UNIT}{_BLANK}*)?[-+−(]?[.,]?\d[\d.,{_GAPS}]*\)?{_BLANK}*{UNIT}?[-)]?"
# In this order, they leave only the sign, the digits and their marks.
_UNDRESSING = (
    ("−", "-"),
    # The accountants' zero.
    (rf"^{UNIT}{_BLANK}*-$|^-{_BLANK}+{UNIT}$", "0"),
    (rf"^([-+(]?){UNIT}{_BLANK}*", r"\1"),
    (rf"{_BLANK}*{UNIT}(\)?)$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*[.,]\d+)-$", r"-\1"),
)

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan(\(\w*\))?)$"
_MAX_STACKED_ROWS = 2**12
_VALUES_PER_STACK = 2**17
_USUAL_MISSING = pa.array(USUAL_MISSING)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
# The float64 numbers and, if any text is no number and not missing, those texts in place.
_Read = tuple[pa.ChunkedArray, pa.ChunkedArray | None]


def is_text(dtype: pa.DataType) -> bool:
    return plain_type(dtype) in _TEXT_TYPES


def is_numeric(dtype: pa.DataType) -> bool:
    return pa.types.is_integer(dtype) or pa.types.is_floating(dtype) or pa.types.is_decimal(dtype)


def is_time(dtype: pa.DataType) -> bool:
    return pa.types.is_date(dtype) or pa.types.is_timestamp(dtype) or pa.types.is_duration(dtype)


def plain_type(dtype: pa.DataType) -> pa.DataType:
    return dtype.value_type if pa.types.is_dictionary(dtype) else dtype


def read_numbers(
    column: pa.ChunkedArray, options: ReadOptions, decimal: str | None = None, truths: bool = False
) -> _Read:
    column = column.cast(plain_type(column.type))
    if not is_text(column.type):
        # Arrow does not round a decimal to the nearest float, but does so with its digits.
        exact = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
        return exact.cast(pa.float64(), safe=False), None
    text = column if column.type == pa.string() else column.cast(pa.string())
    decimal = decimal or options.decimal_mark or "."
    is_plain = decimal == "." and not options.na
    if is_plain and (numbers := cast_or_none(text, pa.float64())) is not None:
        return numbers, None
    text = without_usual_markers(text, options)
    if truths:
        spelt = pc.index_in(pc.ascii_lower(text), pa.array(TRUTHS.keys()))
        text = pc.coalesce(pa.array(str(int(truth)) for truth in TRUTHS.values()).take(spelt), text)
    if decimal == "." and (numbers := cast_or_none(text, pa.float64())) is not None:
        return numbers, None
    # One quick look rules out words and dates, on which the many steps would be wasted.
    shape = rf"^({AMOUNT}|{UNIT}{_BLANK}*-|-{_BLANK}+{UNIT}|[-+−]?[\d.,]+[eE][-+]?\d+)$|{_NUMBER}"
    may_be_number = matching(text, rf"^[-+]?\d|{shape}" if options.thousands else shape)
    if not may_be_number.any():
        strays = text if text.null_count < len(text) else None
        return pa.chunked_array([pa.nulls(len(text), pa.float64())]), strays
    candidates = text if may_be_number.all() else pc.if_else(may_be_number, text, NO_TEXT)
    return _numbers_in(_plain_digits(candidates, decimal, options.thousands), text)


def _numbers_in(digits: pa.ChunkedArray, text: pa.ChunkedArray) -> _Read:
    numbers = cast_or_none(digits, pa.float64())
    if numbers is not None and numbers.null_count == text.null_count:
        return numbers, None
    is_number = pc.match_substring_regex(digits, _NUMBER).fill_null(False)
    numbers = pc.if_else(is_number, digits, NO_TEXT).cast(pa.float64())
    return numbers, pc.if_else(is_number, NO_TEXT, text)


def without_markers(text: pa.ChunkedArray, options: ReadOptions) -> pa.ChunkedArray:
    """The trimmed texts, with null for those that are empty or given to --na."""
    markers = pa.array(["", *options.markers], pa.string())
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, markers), NO_TEXT, text)


def without_usual_markers(text: pa.ChunkedArray, options: ReadOptions) -> pa.ChunkedArray:
    """For a column in which the usual markers can be no value."""
    text = without_markers(text, options)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _USUAL_MISSING), NO_TEXT, text)


def matching(text: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), dtype=bool)


def cast_or_none(text: pa.ChunkedArray, dtype: pa.DataType) -> pa.ChunkedArray | None:
    with suppress(pa.ArrowInvalid):
        # Arrow goes on after a failure, and is slow at each, so the top is tried first.
        if len(text) > 1000:
            text[:1000].cast(dtype)
        return text.cast(dtype)
    return None


def _plain_digits(text: pa.ChunkedArray, decimal: str, thousands: str | None) -> pa.ChunkedArray:
    """Numbers as they are written, without their units: 8.90% is 8.9, and ($3.50) is -3.5."""
    if matching(text, "[%$(−]|[^ -~]|-$|[A-Z]{3}|kr").any():
        for pattern, replacement in _UNDRESSING:
            text = pc.replace_substring_regex(text, pattern, replacement)
    other = "," if decimal == "." else "."
    point = re.escape(decimal)
    mark = f"[{other}{_GAPS}]" + (f"|{re.escape(thousands)}" if thousands else "")
    # Only whole groups count, so that 1,5 is never read as 15. India groups by twos.
    groups = rf"[1-9]\d{{0,2}}(({mark})\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
    if (is_grouped := matching(text, rf"^[+-]?({groups})({point}\d*)?$")).any():
        text = pc.if_else(is_grouped, pc.replace_substring_regex(text, mark, ""), text)
    if decimal == ",":
        # A point that is left makes the text no number.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    return text


def number_remedy(text: str) -> str:
    """What would make sense of a text among numbers. One with digits is seldom a marker."""
    if re.fullmatch(AMOUNT, text) and re.search("[.,]", text):
        return "Give all numbers the same marks, and check --decimal and --thousands."
    if any(map(str.isdigit, text)):
        return "Write it as a plain number."
    return f"If it marks a missing value, pass --na {shlex.quote(text[:60])}."


class Stack(NamedTuple):
    """The short text columns of a wide table, end to end. A call costs more than their values."""

    names: Sequence[str]
    text: pa.ChunkedArray
    # A row for each column.
    numbers: Floats
    # For each column, whether it has only plain numbers and missing values.
    is_numbers: NDArray[np.bool_]

    def any_row(self, flags: pa.ChunkedArray) -> NDArray[np.bool_]:
        """For each column, whether one of its values has the flag."""
        return flags.fill_null(False).to_numpy().reshape(self.numbers.shape).any(axis=1)


def stacks_of(table: pa.Table, names: Sequence[str], options: ReadOptions) -> Iterator[Stack]:
    """Those of these columns that hold text, if the table is short enough to gain by it."""
    if not 0 < len(table) <= _MAX_STACKED_ROWS or options.decimal_mark == ",":
        return
    step = _VALUES_PER_STACK // len(table)
    string = pa.string()
    for first in range(0, len(names), step):
        columns = {name: table[name] for name in names[first : first + step]}
        if texts := {name: column for name, column in columns.items() if column.type == string}:
            chunks = [chunk for column in texts.values() for chunk in column.chunks]
            text = pa.chunked_array([pa.concat_arrays(chunks)])
            # Only numbers as programs write them count here.
            numbers = None if options.na else cast_or_none(text, pa.float64())
            is_numbers = np.ones(len(texts), bool)
            if numbers is None:
                trimmed = without_usual_markers(text, options)
                numbers, strays = _numbers_in(trimmed, trimmed)
                if strays is not None:
                    is_numbers = strays.is_null().to_numpy().reshape(len(texts), -1).all(axis=1)
            yield Stack(list(texts), text, numbers.to_numpy().reshape(len(texts), -1), is_numbers)
