"""From the text of an ARFF attribute's values to a column of its type."""

import datetime as dt
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli.arff_header import Attribute
from cutwise._cli.arff_syntax import QUOTED, unquoted
from cutwise._cli.options import CsvOptions
from cutwise._cli.times import parse_time
from cutwise._cli.values import NO_TEXT, cast_or_none, read_numbers, remedy
from cutwise._messages import list_names

TYPES = {
    "numeric": pa.float64(),
    "nominal": pa.string(),
    "string": pa.string(),
    "date": pa.timestamp("us"),
}
_MISSING = pa.array(["", "?", "<null>"])
_QUOTED = re.compile(QUOTED)
# From the letters of Java's SimpleDateFormat to the codes of strptime.
_JAVA_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I"},
    **{"h": "%I", "a": "%p", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "y": "%y"},
    **dict.fromkeys(["S", "SS", "SSS"], "%f"),
}
_JAVA_PIECE = re.compile(r"'([^']*)'|([a-zA-Z])\2*|%")


class BadValueError(ValueError):
    def __init__(self, text: str, fault: str) -> None:
        self.text, self.fault = text, fault


def read_column(attribute: Attribute, text: pa.ChunkedArray, options: CsvOptions) -> Any:
    """``text`` still has its blanks and quotation marks, since only a bare ? is missing."""
    is_numeric = attribute.type == "numeric"
    if is_numeric and not options.na and (plain := cast_or_none(text, pa.float64())) is not None:
        return plain
    text = pc.utf8_trim_whitespace(text)
    text = pc.if_else(pc.is_in(text, _MISSING), NO_TEXT, text)
    if is_numeric:
        numbers, strays = read_numbers(pc.ascii_trim(text, "'\""), options)
        if strays is not None:
            stray = text.filter(strays.is_valid())[0].as_py()
            raise BadValueError(stray, f"not a number. {remedy(stray)}")
        return numbers
    convert, distinct = _converter(attribute), text.unique().drop_null()
    markers, values = {marker.strip() for marker in options.na or []}, []
    for spelt in distinct.to_pylist():
        try:
            if spelt.startswith(("'", '"')) and not _QUOTED.fullmatch(spelt):
                raise ValueError("whose quotation mark is not closed where the value ends")
            values.append(None if (value := unquoted(spelt)) in markers else convert(value))
        except ValueError as error:
            raise BadValueError(spelt, str(error)) from None
    return pa.chunked_array([values], TYPES[attribute.type]).take(pc.index_in(text, distinct))


def _converter(attribute: Attribute) -> Callable[[str], Any]:
    if attribute.type == "date":
        return partial(_time, attribute.spelling)
    declared = set(attribute.levels)

    def level(value: str) -> str:
        if attribute.type == "nominal" and value not in declared:
            raise ValueError(
                f"which is not among its declared levels {list_names(attribute.levels)}. If it "
                "marks a missing value, name it in --na."
            )
        return value

    return level


def _time(spelling: str | None, value: str) -> dt.datetime:
    pattern = spelling and _JAVA_PIECE.sub(_strptime_code, spelling)
    try:
        time = _as_java_reads(value, pattern) if pattern else dt.datetime.fromisoformat(value)
    except (ValueError, re.error):
        time = None
    if time is None or time.tzinfo:
        declared = spelling or "yyyy-MM-dd'T'HH:mm:ss"
        raise ValueError(f"which is not a date of the form {declared!r}")
    return time


def _as_java_reads(value: str, pattern: str) -> dt.datetime:
    try:
        time = parse_time(value, pattern)
    except ValueError:
        # Under yy, a year that is written in full is taken as it stands.
        pattern = pattern.replace("%y", "%Y")
        time = parse_time(value, pattern)
    if not time.microsecond:
        return time
    # S counts milliseconds, so .5 is 5 of them. Of the runs of digits, it is the one at its place.
    shape = re.findall(r"(?:%[YymdHIMSf]|\d)+", pattern)
    place = next(at for at, run in enumerate(shape) if "%f" in run)
    digits = re.findall(r"\d+", value)[place]
    if shape[place] != "%f":
        digits = digits[len(time.strftime(shape[place].partition("%f")[0])) :]
    return time.replace(microsecond=0) + dt.timedelta(milliseconds=int(digits))


def _strptime_code(piece: re.Match[str]) -> str:
    if not piece[2]:
        return piece[0].replace("%", "%%").strip("'") or "'"
    if piece[0] not in _JAVA_CODES:
        raise ValueError(
            f"but {piece[0]!r} in its date format cannot be read. Declare the attribute as a "
            "string, and pass --time-format."
        )
    return _JAVA_CODES[piece[0]]
