"""Asks DuckDB how a CSV file is laid out, and refuses a guess that could lose or misread rows."""

import glob
import re
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from cutwise._cli import sql
from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import counted, note, quoted

_ENCODINGS = ("utf-8", "utf-16", "latin-1")
_NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?\s*", re.IGNORECASE)
_MAX_TITLE_LINES = 50


class CsvLayout(NamedTuple):
    # The arguments of read_csv that read every field as text, with nothing left to guess.
    arguments: dict[str, Any]
    # What to try if the columns are not those that the user expects.
    hint: str


class _Guess(NamedTuple):
    sep: str
    skip: int
    header: bool
    names: list[str]
    # The names of the columns whose values DuckDB takes for numbers.
    numeric: list[str]

    @property
    def header_looks_like_data(self) -> bool:
        """A missing marker in the first row of data is enough for DuckDB to see a header."""
        return self.header and any(map(_mostly_numbers, (self.names, self.numeric)))


def csv_layout(connection: duckdb.DuckDBPyConnection, path: Path, options: CsvOptions) -> CsvLayout:
    fixed = _fixed_arguments(options)
    guess = _guess(connection, path, options, fixed)
    lines = _top_lines(connection, path, fixed["encoding"], guess.skip + _MAX_TITLE_LINES)
    if not any(lines[guess.skip :]):
        raise ValueError(
            f"{path} is empty" + (f" after --skip {guess.skip}" if options.skip else "")
        )
    # Empty rows above the header would be taken for it.
    n_empty = next(
        (n for n, line in enumerate(lines[guess.skip :]) if line.strip(guess.sep + ' "')), 0
    )
    if n_empty and len(guess.names) > 1:
        guess = _guess(connection, path, options, {**fixed, "skip": guess.skip + n_empty})
    if options.skip is None:
        _check_skipped_lines(path, guess, lines, options)
    if options.header is None and options.names is None:
        _check_header(path, guess, lines[guess.skip], options)
    found = {"sep": guess.sep, "skip": guess.skip, "header": guess.header}
    names = guess.names
    if options.names is not None:
        names = _given_names(path, guess, options.names)
    elif guess.header and any(name.startswith("column") for name in names):
        # DuckDB replaces a name that is also a missing marker, such as NA.
        names = _guess(connection, path, options, {**fixed, **found, "nullstr": [""]}).names
    # An empty text in quotation marks is written back as it was.
    reading = {"auto_detect": False, "allow_quoted_nulls": False, "hive_partitioning": False}
    columns = dict.fromkeys(names, "VARCHAR")
    return CsvLayout({**fixed, **found, **reading, "columns": columns}, _hint(guess, lines))


def pattern(path: Path) -> str:
    """What DuckDB reads as this local file alone, and not as a URL or a wildcard."""
    return glob.escape(str(path.absolute()))


def _fixed_arguments(options: CsvOptions) -> dict[str, Any]:
    """Left to guess, DuckDB takes a row that starts with #N/A for a comment, and drops it."""
    if options.decimal not in (".", ","):
        raise ValueError(f"--decimal must be '.' or ',', got {options.decimal!r}")
    if options.thousands == options.decimal:
        raise ValueError("--thousands and --decimal must differ. Give both.")
    encoding = re.sub(r"^(utf|latin)_?(\d)", r"\1-\2", options.encoding.lower())
    if encoding not in _ENCODINGS:
        raise ValueError(
            f"--encoding must be one of {', '.join(_ENCODINGS)}, got {options.encoding!r}. "
            "For a Western Windows file, try latin-1."
        )
    return {
        "sep": "\t" if options.sep in ("tab", "\\t") else options.sep,
        "skip": options.skip,
        "header": options.header,
        "encoding": encoding,
        "quote": options.quote,
        "escape": options.escape or options.quote,
        "comment": options.comment or "",
    }


def _guess(
    connection: duckdb.DuckDBPyConnection, path: Path, options: CsvOptions, fixed: dict[str, Any]
) -> _Guess:
    def sniff(**more: Any) -> _Guess:
        # DuckDB tells a header by its types, so it must know the markers.
        markers: dict[str, Any] = {"nullstr": ["", "NA", *(options.na or [])]}
        if options.sep not in (None, ","):
            markers["decimal_separator"] = options.decimal
        source = sql.call("sniff_csv", pattern(path), {**markers, **fixed, **more})
        query = f"SELECT Delimiter, SkipRows, HasHeader, Columns FROM {source}"
        sep, skip, header, columns = connection.sql(query).fetchall()[0]
        numeric = [column["name"] for column in columns if column["type"] in ("BIGINT", "DOUBLE")]
        return _Guess(sep, skip, header, [column["name"] for column in columns], numeric)

    # One bad line makes DuckDB give up, or settle for a single column. The layout of the other
    # lines then lets the strict read that follows name the bad one.
    lenient = {"ignore_errors": True, "strict_mode": False}
    try:
        guess = sniff()
    except duckdb.InvalidInputException as error:
        if "Error when sniffing" not in str(error):
            raise
        return sniff(**lenient)
    if len(guess.names) > 1:
        return guess
    retries = (sniff(**lenient, **more) for more in ({}, {"quote": "", "escape": ""}))
    return next((retry for retry in retries if len(retry.names) > 1), guess)


def _top_lines(
    connection: duckdb.DuckDBPyConnection, path: Path, encoding: str, count: int
) -> list[str]:
    whole_lines = {"sep": "\x01", "quote": "", "escape": "", "columns": {"line": "VARCHAR"}}
    reading = {"auto_detect": False, "header": False, "strict_mode": False, "encoding": encoding}
    source = sql.call("read_csv", pattern(path), {**whole_lines, **reading})
    rows = connection.sql(f"SELECT line FROM {source} LIMIT {count}").fetchall()
    return [(line or "").strip() for (line,) in rows]


def _check_skipped_lines(path: Path, guess: _Guess, lines: list[str], options: CsvOptions) -> None:
    ignored = guess.sep + ' "'
    skipped = [
        line
        for line in lines[: guess.skip]
        if line.strip(ignored) and not (options.comment and line.startswith(options.comment))
    ]
    if not skipped:
        return
    what = f"{counted(guess.skip, 'line')} at the top ({quoted(skipped[0])})"
    found_header = guess.header and options.header is None and not guess.header_looks_like_data
    if found_header and guess.skip <= _MAX_TITLE_LINES:
        note(f"{path}: passed over {what}, above the header.")
        return
    raise ValueError(
        f"{path}: the rows have {len(guess.names)} fields, unlike the {what}. If that is a title "
        f"or a header with too few names, pass --skip {guess.skip}, and --names to name the "
        "columns. If the separator is not "
        f"{guess.sep!r}, pass --sep."
    )


def _check_header(path: Path, guess: _Guess, first: str, options: CsvOptions) -> None:
    if guess.header_looks_like_data:
        raise ValueError(
            f"{path}: the first row ({quoted(first)}) could be names or data. "
            "Pass --header or --no-header."
        )
    if guess.header:
        return
    if options.sep is None and guess.sep == "," and re.search("[;\t|]", first):
        raise ValueError(
            f"{path}: the first row ({quoted(first)}) has two possible separators. Pass --sep."
        )
    note(
        f"{path}: the first row looks like data, so the columns are called {guess.names[0]} to "
        f"{guess.names[-1]}. If it holds their names, pass --header."
    )


def _mostly_numbers(names: list[str]) -> bool:
    # DuckDB tells repeated names apart by a suffix.
    numbers = [name for name in names if _NUMBER.fullmatch(re.sub(r"(_\d+)+$", "", name))]
    return 2 * len(numbers) >= max(1, len(names))


def _given_names(path: Path, guess: _Guess, listed: str) -> list[str]:
    names = [name.strip() for name in listed.split(",")]
    if len({name.lower() for name in names if name}) != len(names) or len(names) != len(
        guess.names
    ):
        raise ValueError(
            f"--names must give {len(guess.names)} different names for the columns of {path}, "
            f"got {quoted(listed)}"
        )
    return names


def _hint(guess: _Guess, lines: list[str]) -> str:
    if len(guess.names) == 1:
        return (
            " The file was read as a single column: if it has more, pass --sep (for blanks, "
            "--sep ' '), or --skip for a title. Only CSV, TSV and Parquet can be read."
        )
    if not guess.header:
        return ""
    # A spreadsheet pads a title with separators, so that it passes for the header.
    for number, line in enumerate(lines[guess.skip :], guess.skip):
        if sum(bool(field.strip(' "')) for field in line.split(guess.sep)) > len(guess.names) / 2:
            if number > guess.skip:
                return f" If the header is line {number + 1}, below a title, pass --skip {number}."
            break
    return ""


def explain(error: Exception, path: Path) -> ValueError:
    """DuckDB's report on a file, cut to its cause, with this command's flags as the remedy."""
    report = str(error)
    line = re.search(r"CSV Error on Line: (\d+)", report)
    place = f"{path}, line {int(line[1]):,}" if line else str(path)
    content = re.search(r"Original Line: \s*?([^\r\n]+)", report)
    if "Invalid unicode" in report or "not latin-1 encoded" in report or "UTF-16" in report:
        cause = (
            "not text in the expected encoding. For a CSV file, pass --encoding latin-1 or utf-16, "
            "or save it as UTF-8. Other formats, such as Excel's, must be saved as CSV or Parquet."
        )
    elif content and content[1].isspace():
        cause = "the line holds only blanks, which DuckDB reads as a field. Delete them."
    elif fields := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", report):
        wanted, found = map(int, fields.groups())
        cause = (
            f"{quoted(content[1]) if content else 'it'} has too "
            f"{'many' if found > wanted else 'few'} fields for {wanted} columns. Mend the line if "
            "the file is damaged or cut short; else check --sep, --skip, --quote and --comment."
        )
    elif "unterminated quote" in report:
        cause = (
            "a quotation mark is not closed where its field ends. Mend the line if the file is "
            "damaged or cut short; otherwise pass --escape, or --quote ''."
        )
    elif "state machine" in report or "Error when sniffing" in report:
        cause = (
            "cannot be read as CSV: it is in another format, or mixes kinds of line ends. "
            "Save it again as CSV or Parquet."
        )
    elif "Maximum line size" in report:
        cause = (
            "a line is over 2 MB long, so this is no CSV file, or a quotation mark is not closed."
        )
    elif "GZIP" in report.upper():
        cause = "the gzip file is cut short or damaged, or is not one."
    else:
        cause = re.sub(r"^[\w ]+ Error: ", "", report.partition("\n")[0])
    return ValueError(f"{place}: {cause}")
