"""The one reading of text as times: ISO 8601, and the spellings that --time-format gives."""

import datetime as dt
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import quoted
from cutwise._cli.values import NO_TEXT, cast_or_none, matching, without_usual_markers
from cutwise._data.times import keys_of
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


class TextTimes(NamedTuple):
    keys: Floats
    is_zoned: NDArray[np.bool_]
    # The texts that are no time and not missing, in place, if there are any.
    strays: pa.ChunkedArray | None


def read_times(column: pa.ChunkedArray, options: CsvOptions) -> TextTimes:
    given = without_usual_markers(column.cast(pa.string()), options)
    text = _respelt(given, options.time_format) if options.time_format else given
    for zone in (None, "UTC"):
        if (times := cast_or_none(text, pa.timestamp("us", zone))) is not None:
            keys = keys_of(times.to_numpy())
            return TextTimes(keys, ~np.isnan(keys) & bool(zone), None)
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


def remedy(text: str) -> str:
    """The flag that would make sense of a text among times."""
    if re.search(DATE_LIKE, text) and not re.match(_ISO, text):
        return "Give its spelling, as in --time-format '%d/%m/%Y' or '%m/%d/%Y %H:%M'."
    return f"If it marks a missing value, pass --na {shlex.quote(text[:60])}."


def _only_times(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null for any other text, since Arrow would refuse the whole column for it."""
    text = pc.if_else(matching(text, _ISO), text, NO_TEXT)
    days, real = pc.utf8_slice_codeunits(text, 0, 10), []
    for day in days.unique().drop_null().to_pylist():
        with suppress(ValueError):
            real.append(dt.date.fromisoformat(day).isoformat())
    return pc.if_else(pc.is_in(days, pa.array(real, pa.string())), text, NO_TEXT)


def _respelt(text: pa.ChunkedArray, formats: Sequence[str]) -> pa.ChunkedArray:
    """Arrow's own strptime differs between systems, and reads 1/2/24 as a day of the year 24."""
    distinct = text.unique().drop_null()
    spelt = pa.array([_as_iso(own, formats) for own in distinct.to_pylist()], pa.string())
    return pa.chunked_array([spelt]).take(pc.index_in(text, distinct))


def _as_iso(text: str, formats: Sequence[str]) -> str:
    found = set()
    for spelling in formats:
        with suppress(ValueError):
            time = dt.datetime.strptime(text, spelling)
            # Otherwise %Y%m%d would take the amount 200111 for a date.
            if not text.isdigit() or len(text) == len(time.strftime(spelling)):
                found.add(time.isoformat())
    if len(found) > 1:
        raise ValueError(f"two of the --time-format flags read {quoted(text)} as different times")
    return found.pop() if found else text
