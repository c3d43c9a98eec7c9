"""How the command read the files of a fit, which is its default for later files."""

import datetime as dt
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cutwise._saving.fields import DamagedError, Node

DECIMAL_MARKS = (".", ",")
# Of the day, the month and the year.
DATE_ORDERS = ("dmy", "mdy", "ymd")

_TEXTS = (
    *("sep", "encoding", "names", "quote", "escape", "comment", "sheet"),
    *("decimal", "thousands", "date_order"),
)
_NOTATIONS = {"decimal": DECIMAL_MARKS, "date_order": DATE_ORDERS, "unit": ("%", "cell")}
_LISTS = ("na", "time_format")
_LEAST = {"skip": 0, "header_rows": 1}


def checked_reading(node: Node) -> dict[str, Any]:
    """The flags that were given, and the notation that was found in each column."""
    fields = node.members(["flags", "columns"])
    for key, flag in fields["flags"].members([], [*_TEXTS, *_LISTS, *_LEAST, "header"]).items():
        if key in _TEXTS:
            flag.text()
        elif key in _LISTS:
            for item in flag.items():
                item.text()
        elif key in _LEAST:
            flag.integer(_LEAST[key], 2**63)
        else:
            flag.flag()
    try:
        check_flags(fields["flags"].value)
    except ValueError as error:
        raise DamagedError(f"in {fields['flags'].place}, {error}") from None
    for column in fields["columns"].members().values():
        for key, choice in column.members([], _NOTATIONS).items():
            choice.choice(_NOTATIONS[key])
    return dict(node.value)


def check_flags(flags: Mapping[str, Any]) -> None:
    """``flags`` has only those that were given."""
    if (decimal := flags.get("decimal", ".")) not in DECIMAL_MARKS:
        raise ValueError(f"--decimal must be '.' or ',', got {decimal!r}")
    if (order := flags.get("date_order", "dmy")) not in DATE_ORDERS:
        raise ValueError(f"--date-order must be dmy, mdy or ymd, got {order!r}")
    if "decimal" in flags and flags.get("thousands") == decimal:
        raise ValueError("--thousands and --decimal must differ")
    for key, mark in ("quote", flags.get("quote", '"')), ("escape", flags.get("escape", "")):
        if len(mark) > 1 or not mark.isascii() or (mark and mark == flags.get("sep")):
            raise ValueError(f"--{key} must be one ASCII character, unlike --sep, got {mark!r}")
    for spelling in flags.get("time_format", []):
        _check_time_format(spelling)
    try:
        "x".encode(flags.get("encoding", "utf-8"))
    except (LookupError, ValueError):
        raise ValueError(
            f"--encoding must be one of Python's, such as cp1252, got {flags['encoding']!r}"
        ) from None


def _check_time_format(spelling: str) -> None:
    sample = dt.datetime(2024, 1, 31, tzinfo=dt.UTC)
    with suppress(ValueError, re.error):
        # Python reads a zone's name, and then drops it.
        if "%Z" not in spelling and re.search("%[Yy]", spelling):
            dt.datetime.strptime(sample.strftime(spelling), spelling)
            return
    raise ValueError(
        "--time-format must have a year, and the codes of Python's strptime other than %Z, as in "
        f"'%d/%m/%Y %H:%M', got {spelling!r}"
    )
