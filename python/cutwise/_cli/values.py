"""The types of columns, the markers of missing values, and the reading of numbers."""

import re
import shlex
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._cli.options import CsvOptions

# Among numbers these can mean nothing else. In lower case.
USUAL_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")
NO_TEXT = pa.scalar(None, pa.string())
# In lower case. PostgreSQL writes t and f.
TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
# A number under some choice of marks, which a date such as 01.02.2024 is not.
WITH_MARKS = r"^[+-]?(\d*[.,]\d+([eE][+-]?\d+)?|\d{1,3}((,\d{3})+(\.\d+)?|(\.\d{3})+(,\d+)?))$"
# An amount as a spreadsheet shows it: with a currency, as a percentage, or in spaced thousands.
_SIGN, _GAP = "[$€£¥%]", "[ '\u00a0\u202f\u2019]"
_SPACED = rf"^[+-]?\d{{1,3}}({_GAP})\d{{3}}({_GAP}\d{{3}})*([.,]\d+)?$"
_DIGITS = rf"{_GAP}?[+-]?\d([\d.,]|{_GAP})*"
FORMATTED = rf"{_SPACED}|^[+-]?{_SIGN}{_DIGITS}$|^{_DIGITS}{_SIGN}$"

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan(\(\w*\))?)$"
_USUAL_MISSING = pa.array(USUAL_MISSING)
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def is_text(kind: pa.DataType) -> bool:
    return kind in _TEXT_TYPES


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind)


def plain_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def read_numbers(
    column: pa.ChunkedArray, options: CsvOptions, *, truths: bool = False
) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """The float64 numbers and, if any text is no number and not missing, those texts in place."""
    column = column.cast(plain_type(column.type))
    if not is_text(column.type):
        # Arrow does not round a decimal to the nearest float, but does so with its digits.
        exact = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
        return exact.cast(pa.float64(), safe=False), None
    text = column if column.type == pa.string() else column.cast(pa.string())
    is_plain = not (options.na or options.thousands or options.decimal == ",")
    if is_plain and (numbers := cast_or_none(text, pa.float64())) is not None:
        return numbers, None
    text = without_usual_markers(text, options)
    if truths:
        spelt = pc.index_in(pc.ascii_lower(text), pa.array(TRUTHS.keys()))
        text = pc.coalesce(pa.array(str(int(own)) for own in TRUTHS.values()).take(spelt), text)
    digits = _without_marks(text, options)
    if (numbers := cast_or_none(digits, pa.float64())) is not None:
        return numbers, None
    is_number = pc.match_substring_regex(digits, _NUMBER)
    numbers = pc.if_else(is_number, digits, NO_TEXT).cast(pa.float64())
    return numbers, pc.if_else(is_number, NO_TEXT, text)


def without_markers(text: pa.ChunkedArray, options: CsvOptions) -> pa.ChunkedArray:
    """The trimmed texts, with null for those that are empty or given to --na."""
    markers = pa.array([marker.strip() for marker in ["", *(options.na or [])]], pa.string())
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, markers), NO_TEXT, text)


def without_usual_markers(text: pa.ChunkedArray, options: CsvOptions) -> pa.ChunkedArray:
    """For a column in which the usual markers can be no value."""
    text = without_markers(text, options)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), _USUAL_MISSING), NO_TEXT, text)


def matching(text: pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), dtype=bool)


def cast_or_none(text: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    with suppress(pa.ArrowInvalid):
        # Arrow goes on after a failure, and is slow at each, so the top is tried first.
        if len(text) > 1000:
            text[:1000].cast(kind)
        return text.cast(kind)
    return None


def _without_marks(text: pa.ChunkedArray, options: CsvOptions) -> pa.ChunkedArray:
    if options.thousands:
        mark, point = re.escape(options.thousands), re.escape(options.decimal)
        # Only whole groups count, so that 1,5 is never read as 15.
        grouped = pc.match_substring_regex(text, rf"^[+-]?\d{{1,3}}({mark}\d{{3}})+({point}\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring(text, options.thousands, ""), text)
    if options.decimal == ",":
        # A point that is left makes the text no number.
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    return text


def remedy(text: str) -> str:
    """The flag that would make sense of a text among numbers."""
    if spaced := re.fullmatch(_SPACED, text):
        comma = " --decimal ','" * ("," in text)
        return f"To read it, pass --thousands {shlex.quote(spaced[1])}{comma}."
    if not re.fullmatch(WITH_MARKS, text):
        marker = f"it marks a missing value, pass --na {shlex.quote(text[:60])}."
        is_wordy = not any(map(str.isdigit, text))
        return f"If {marker}" if is_wordy else f"Write it as a plain number or, if {marker}"
    marks = re.findall("[.,]", text)
    if len(marks) > 1:
        decimal = "," if marks[0] == "." else "."
        return f"To read it, pass --thousands {marks[0]!r} --decimal {decimal!r}."
    return (
        f"If {marks[0]!r} is the decimal mark, pass --decimal {marks[0]!r}; if it parts thousands, "
        f"pass --thousands {marks[0]!r}."
    )
