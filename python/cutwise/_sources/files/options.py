"""What the user says of files: how to read them, and which columns are meant."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

import datetime as dt
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, get_args

from cutwise._messages import list_names

DECIMAL_MARKS = (".", ",")
# Of the day, the month and the year.
DATE_ORDERS = ("dmy", "mdy", "ymd")
KINDS_HELP = "all, or some of number, category and time, with commas between."
_MAX_QUOTED_LENGTH = 60
# Is told what the user should know, such as that a title was passed over.
Note = Callable[[str], None]


def flags_in(panel: str | None) -> Callable[..., Any]:
    """Gives a function that declares a flag in this panel of the help, with Typer's settings."""

    def flag(text: str, *names: str, default: object = None, **settings: Any) -> Any:
        settings |= {"help": text, "rich_help_panel": panel}
        return field(default=default, metadata={"names": names, "settings": settings})

    return flag


_reading = flags_in("Reading files")
column_flag = flags_in("Columns")


@dataclass(frozen=True)
class ReadOptions:
    """The command's flags for reading, whose names the refusals use. None means: find it."""

    sep: str | None = _reading("The separator, such as ';', ' ' or tab. By default it is found.")
    decimal: str | None = _reading("The decimal mark: '.' or ','. By default it is found.")
    thousands: str | None = _reading("The mark between thousands. By default it is found.")
    encoding: str | None = _reading(
        "Any of Python's, such as cp1252 or utf-16.", show_default="utf-8"
    )
    sheet: str | None = _reading("The sheet of a workbook.", show_default="the first")
    skip: int | None = _reading("The number of lines to skip at the top, without comments.", min=0)
    header: bool | None = _reading(
        "Whether the first row names the columns. By default its values decide."
    )
    header_rows: int | None = _reading(
        "How many rows the header has. The first gives the names.", min=1
    )
    names: str | None = _reading("Names for all columns, with commas between.")
    na: list[str] | None = _reading("A marker of missing values. Repeatable.")
    quote: str | None = _reading("The quotation mark, or '' for none.", show_default='"')
    escape: str | None = _reading(
        "What precedes a quotation mark in a field. By default it is doubled."
    )
    comment: str | None = _reading("The character that starts a comment line.")
    date_order: str | None = _reading(
        "dmy, mdy or ymd, for dates such as 01/02/2024. By default it is found."
    )
    time_format: list[str] | None = _reading(
        "How times are spelt, if that cannot be found, as in %d/%m/%Y. Repeatable."
    )

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise ValueError(f"--decimal must be '.' or ',', got {self.decimal!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise ValueError(f"--date-order must be dmy, mdy or ymd, got {self.date_order!r}")
        if self.decimal and self.thousands == self.decimal:
            raise ValueError("--thousands and --decimal must differ")
        for key, mark in ("quote", self.quote_mark), ("escape", self.escape):
            if mark and (len(mark) > 1 or not mark.isascii() or mark == self.sep):
                raise ValueError(f"--{key} must be one ASCII character, unlike --sep, got {mark!r}")
        for spelling in self.time_format or []:
            _check_time_format(spelling)
        try:
            "x".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise ValueError(
                f"--encoding must be one of Python's, such as cp1252, got {self.encoding!r}"
            ) from None

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value not in (None, [])}

    @property
    def sets_layout(self) -> bool:
        """Whether a flag says where the rows and names are, which an ARFF header would too."""
        return any(flag is not None for flag in (self.sep, self.skip, self.header, self.names))

    @property
    def decimal_mark(self) -> str | None:
        """The one that the flags give or imply."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def quote_mark(self) -> str:
        return '"' if self.quote is None else self.quote

    @property
    def markers(self) -> list[str]:
        """The texts that stand for a missing value, without blanks around them."""
        return [marker.strip() for marker in self.na or []]


@dataclass(frozen=True)
class ColumnOptions:
    target: str | None = column_flag(
        "The column of class labels or amounts. By default KEEL's output.", "--target", "-t"
    )
    columns: list[str] | None = column_flag(
        "The columns to bin, with commas between. By default those of --kinds.", "--columns", "-c"
    )
    exclude: list[str] | None = column_flag("Columns to leave alone.", "--exclude", "-x")
    kinds: str | None = column_flag(KINDS_HELP, show_default="number")
    categorical: list[str] | None = column_flag("Columns to bin as categories, such as postcodes.")
    skip_unlabelled: bool = column_flag(
        "Leave out rows whose target is missing.", "--skip-unlabelled", default=False
    )

    def wanted_kinds(self) -> list[str]:
        # The command's help imports this file, and does without numpy.
        from cutwise._types import Kind

        listed = "number" if self.kinds is None else self.kinds
        kinds = {kind.strip() for kind in listed.split(",")}
        if not kinds <= {"all", *get_args(Kind)}:
            raise ValueError(
                "--kinds must be all, or some of number, category and time with commas between, "
                f"got {listed!r}"
            )
        return [kind for kind in get_args(Kind) if kind in kinds or "all" in kinds]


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


def quoted(text: str) -> str:
    """Text from a file, short enough for a message."""
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "...")


def default_names(count: int) -> list[str]:
    return [f"column{position:0{len(str(count - 1))}}" for position in range(count)]


def numbered(names: Sequence[str]) -> list[str]:
    """As DuckDB tells names apart: ``k, K, k`` become ``k, K_1, k_2``."""

    def folded(name: str) -> str:
        return re.sub("[A-Z]", lambda letter: letter[0].lower(), name)

    counts: dict[str, int] = {}
    distinct = []
    for spelt in names:
        name = spelt
        while (key := folded(name)) in counts:
            counts[key] += 1
            name = f"{name}_{counts[key]}"
        counts[key] = 0
        distinct.append(name)
    return distinct


@dataclass(frozen=True)
class NameFinder:
    """Finds the columns that flags name. Case and outer blanks count only to tell columns apart."""

    names: Sequence[str]
    aliases: Mapping[str, str]
    # What precedes and follows the refusal of a name that is not there.
    place: str = ""
    hint: str = ""

    def one(self, typed: str, flag: str) -> str:
        matches = self.matches(typed)
        if len(matches) > 1:
            raise ValueError(f"{flag} {typed!r} could be any of {matches}. Give the exact name.")
        if not matches:
            fault = f"{flag} {typed!r} is not among the columns {list_names(self.names)}."
            raise ValueError(f"{self.place}{fault}{self.hint}")
        return matches[0]

    def all(self, entries: Sequence[str] | None, flag: str) -> list[str]:
        """Each entry is a name, which may hold commas, or names with commas between."""
        found = []
        for entry in entries or []:
            listed = [entry] if self.matches(entry) else entry.split(",")
            found += [self.one(typed, flag) for typed in listed]
        return found

    def matches(self, typed: str) -> list[str]:
        if typed in self.names:
            return [typed]
        present = set(self.names)
        known = {alias: name for alias, name in self.aliases.items() if name in present}
        if typed in known:
            return [known[typed]]
        loose = typed.strip().casefold()
        pairs = [*zip(self.names, self.names, strict=True), *known.items()]
        found = (name for spelt, name in pairs if spelt.strip().casefold() == loose)
        return list(dict.fromkeys(found))
