"""The one reading of text as times: ISO 8601, the usual spellings, and those of --time-format."""

import datetime as dt
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._data.times import keys_of
from cutwise._sources.files.numbers import NO_TEXT, cast_or_none, matching, without_usual_markers
from cutwise._sources.files.options import ReadOptions, quoted
from cutwise._types import Floats

_HOUR = r"([01]\d|2[0-3])"
_ZONE = rf" ?(Z|UTC|[+-]{_HOUR}(:?[0-5]\d)?)"
_ISO = rf"^\d{{4}}-\d\d-\d\d([T ]{_HOUR}(:[0-5]\d(:[0-5]\d(\.\d{{1,9}})?)?)?({_ZONE})?)?$"
_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
# A date in any of the usual spellings.
DATE_LIKE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})($|[ T,])"
    rf"|^(\w+,? )?(\d\d?\.?[-/ ]?)?({_MONTH})\.?[-/ ,]*\d\d?(\d\d)?\b"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A day whose meaning depends on the order of its parts. 1.2.10 is more likely a version.
_ORDERED = r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d|\d\d?(?:[-/]|\. ?)\d\d?(?:[-/]|\. ?)\d{4}"
_NAME = r"[a-z]{3,9}\.?"
_NTH = r"\d\d?(?:st|nd|rd|th|\.)?"
MONTH_NUMBER = r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
_SPELT = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<day>{_ORDERED}|\d{{4}}[-/.](?:\d\d?|{_NAME})[-/.]\d\d?|{_NAME}[-/ ]\d{{4}}"
    rf"|(?:{_NTH}[-/ ]?{_NAME},?[-/ ]?|{_NAME}[-/ ]{_NTH},?[-/ ])\d\d(?:\d\d)?|{MONTH_NUMBER})"
    r"(?:(?:,? +|T|:)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r"(?P<zone> ?(?:Z|UTC|[+-][\d:]+))?)?$"
)
# As in Java, a year of two digits lies at most this far ahead.
_YEARS_AHEAD = 20


class TextTimes(NamedTuple):
    keys: Floats
    is_zoned: NDArray[np.bool_]
    # The texts that are no time and not missing, in place, if there are any.
    strays: pa.ChunkedArray | None


def read_times(column: pa.ChunkedArray, options: ReadOptions, order: str | None) -> TextTimes:
    """Without an ``order``, a day such as 31/01/2024 is no time."""
    given = without_usual_markers(column.cast(pa.string()), options)
    text = given
    if options.time_format:
        text = mapped(given, partial(_as_iso, formats=options.time_format))
    for zone in (None, "UTC"):
        if (times := cast_or_none(text, pa.timestamp("us", zone))) is not None:
            keys = keys_of(times.to_numpy())
            return TextTimes(keys, ~np.isnan(keys) & bool(zone), None)
    if matching(text, _SPELT).any():
        text = pc.coalesce(_usual_as_iso(text, order), text)
    text = _only_times(text)
    is_zoned = matching(text, rf"^.{{13}}.*{_ZONE}$")
    text = pc.replace_substring_regex(text, r" ?(UTC|Z)$", "Z")
    text = pc.replace_substring_regex(text, " ([+-])", r"\1")
    # A count of nanoseconds reaches only from 1677 to 2262.
    is_fine = matching(text, r"^(1[7-9]|2[01]).*\.\d{7}")
    text = pc.if_else(is_fine, text, pc.replace_substring_regex(text, r"(\.\d{6})\d+", r"\1"))
    keys = np.full(len(text), np.nan)
    for unit, zone in ("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC"):
        rows = (is_fine == (unit == "ns")) & (is_zoned == bool(zone))
        keys[rows] = keys_of(text.filter(rows).cast(pa.timestamp(unit, zone)).to_numpy())
    strays = pc.if_else(np.isnan(keys), given, NO_TEXT)
    return TextTimes(keys, is_zoned, strays if strays.null_count < len(strays) else None)


def time_remedy(text: str) -> str:
    """The flag that would make sense of a text among times."""
    if re.search(DATE_LIKE, text) and not re.match(_ISO, text):
        return "Give its spelling, as in --time-format '%d/%m/%Y' or '%m/%d/%Y %H:%M'."
    if re.search("[1-9]", text):
        return f"Mend it or, if it marks a missing value, pass --na {shlex.quote(text[:60])}."
    return f"If it marks a missing value, pass --na {shlex.quote(text[:60])}."


def _only_times(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null for any other text, since Arrow would refuse the whole column for it."""
    text = pc.if_else(matching(text, _ISO), text, NO_TEXT)
    days = pc.utf8_slice_codeunits(text, 0, 10)
    real = []
    for day in days.unique().drop_null().to_pylist():
        with suppress(ValueError):
            real.append(dt.date.fromisoformat(day).isoformat())
    return pc.if_else(pc.is_in(days, pa.array(real, pa.string())), text, NO_TEXT)


def ordered_days(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """The day of each text that can be read only once its order is known. Others are null."""
    # A search is far quicker than an extraction.
    if not matching(text, _SPELT).any():
        return pa.chunked_array([pa.nulls(len(text), pa.string())])
    days = pc.struct_field(pc.extract_regex(text, _SPELT), "day")
    return pc.if_else(matching(days, f"^(?:{_ORDERED})$"), days, NO_TEXT)


def iso_day(text: str, order: str | None) -> str | None:
    parts = re.findall(r"\d+|[a-z]{3,}", text.lower())
    if len(parts) == 2:
        parts = [*parts, "1"] if parts[0].isdigit() else ["1", *parts]
    if len(parts[0]) == 4 and parts[0].isdigit():
        order = "ymd"
    elif not (parts[0].isdigit() and parts[1].isdigit()):
        order = "dmy" if parts[0].isdigit() else "mdy"
    elif len(parts[2]) == 4 and int(parts[0]) == int(parts[1]):
        order = "dmy"
    if order is None:
        return None
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    with suppress(ValueError):
        number = _MONTHS.index(month[:3]) + 1 if re.fullmatch(_MONTH, month) else int(month)
        if len(year) > 1 and len(day) <= 2:
            date = dt.datetime(int(year) + (2000 if len(year) == 2 else 0), number, int(day))
            return (_in_its_century(date) if len(year) == 2 else date).date().isoformat()
    return None


def parse_time(text: str, spelling: str) -> dt.datetime:
    """Arrow's own strptime differs between systems, and reads 1/2/24 as a day of the year 24."""
    time = dt.datetime.strptime(text, spelling)
    return _in_its_century(time) if "%y" in spelling else time


def _in_its_century(time: dt.datetime) -> dt.datetime:
    today = dt.date.today()
    last = (today.year + _YEARS_AHEAD, today.month, today.day)
    year = last[0] - (last[0] - time.year) % 100
    return time.replace(year=year - 100 if (year, time.month, time.day) > last else year)


def _usual_as_iso(text: pa.ChunkedArray, order: str | None) -> pa.ChunkedArray:
    """Null for any other text. Only the distinct days and hours pass through Python."""
    day, hour, minutes, half, zone = pc.extract_regex(text, _SPELT).flatten()
    days = mapped(day, partial(iso_day, order=order))
    hours = mapped(pc.binary_join_element_wise(hour, pc.ascii_lower(half), ""), _iso_hour)
    return pc.binary_join_element_wise(days, hours, minutes, zone, "")


def _iso_hour(text: str) -> str | None:
    if not text.endswith("m"):
        return f"T{text:0>2}" if text else ""
    hour = int(text[:-2])
    return f"T{hour % 12 + (12 if text.endswith('pm') else 0):02}" if hour <= 12 else None


def mapped(
    text: pa.ChunkedArray, convert: Callable[[str], object], dtype: pa.DataType = NO_TEXT.type
) -> pa.ChunkedArray:
    distinct = text.unique().drop_null()
    converted = pa.array([*map(convert, distinct.to_pylist())], dtype)
    return pa.chunked_array([converted]).take(pc.index_in(text, distinct))


def _as_iso(text: str, formats: Sequence[str]) -> str:
    found = set()
    for spelling in formats:
        with suppress(ValueError):
            time = parse_time(text, spelling)
            # Otherwise %Y%m%d would take the amount 200111 for a date.
            if not text.isdigit() or len(text) == len(time.strftime(spelling)):
                found.add(time.isoformat())
    if len(found) > 1:
        raise ValueError(f"two of the --time-format flags read {quoted(text)} as different times")
    return found.pop() if found else text
