"""What each column holds, judged on every row, and so whether it can be binned."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from cutwise._cli import sql
from cutwise._cli.files import File, Files
from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import counted, quoted

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
# A number under some choice of marks, which a date such as 01.02.2024 is not.
_WITH_MARKS = r"\s*[+-]?(\d*[.,]\d+([eE][+-]?\d+)?|\d{1,3}((,\d{3})+(\.\d+)?|(\.\d{3})+(,\d+)?))\s*"


class Contents(NamedTuple):
    """The counts are of the values that are not missing."""

    n_numbers: int = 0
    n_whole: int = 0
    n_texts: int = 0
    # Texts that would be numbers with another decimal or thousands mark.
    n_marked: int = 0
    # The least and the greatest text, a text with marks, and a number with leading zeros.
    first_text: str | None = None
    last_text: str | None = None
    marked: str | None = None
    padded: str | None = None

    def plus(self, other: "Contents") -> "Contents":
        counts = (own + more for own, more in zip(self[:4], other[:4], strict=True))
        examples = (
            pick((text for text in pair if text is not None), default=None)
            for pick, *pair in zip((min, max, min, min), self[4:], other[4:], strict=True)
        )
        return Contents(*counts, *examples)  # type: ignore[arg-type]

    @property
    def is_codes(self) -> bool:
        return self.padded is not None and self.n_whole == self.n_numbers

    @property
    def is_spoilt_numbers(self) -> bool:
        """Mostly numbers, or numbers and a single marker, however often that occurs."""
        if not self.n_texts:
            return False
        one_marker = self.n_numbers > 0 and self.first_text == self.last_text
        return one_marker or self.n_numbers + self.n_marked >= self.n_texts - self.n_marked


def is_numeric_type(type_name: str) -> bool:
    return _NUMERIC_TYPE.fullmatch(type_name) is not None


def read_contents(files: Files, names: Sequence[str]) -> tuple[int, dict[str, Contents]]:
    """The number of rows, and the contents of these columns of text, in one pass."""
    if not names:
        return files.count_rows(), {}
    n_values, totals = 0, dict.fromkeys(names, Contents())
    for file in files.files:
        for position, count, *found in files.rows(file, _query(file, names, files.options)):
            n_values += count
            totals[names[position]] = totals[names[position]].plus(Contents(*found))
    return n_values // len(names), totals


def _query(file: File, names: Sequence[str], options: CsvOptions) -> str:
    """Stacks the columns, since DuckDB takes very long to plan aggregates for each of many."""
    columns = ", ".join(f"CAST({sql.identifier(name)} AS VARCHAR)" for name in names)
    return f"""
        WITH stacked AS (
            SELECT unnest({list(range(len(names)))}) AS position, unnest([{columns}]) AS text
            FROM {file.source}
        ), parsed AS (
            SELECT *, {sql.number("text", options)} AS number FROM stacked
        ), sorted_out AS (
            SELECT *, CASE WHEN number IS NOT NULL THEN NULL
                WHEN NOT {sql.is_missing_number("text", options)} THEN text END AS stray
            FROM parsed
        ), examined AS (
            SELECT *,
                CASE WHEN number = trunc(number) AND abs(number) < 2 ** 53 THEN 1 END AS whole,
                CASE WHEN regexp_full_match(stray, '{_WITH_MARKS}') THEN stray END AS marked,
                CASE WHEN number NOTNULL AND text >= '00' AND text < '0:' THEN text END AS padded
            FROM sorted_out
        )
        SELECT position, count(*), count(number), count(whole), count(stray), count(marked),
            min(stray), max(stray), min(marked), min(padded)
        FROM examined GROUP BY position
    """


def why_left_alone(contents: Contents) -> str | None:
    """None for a column that is binned unless the user says otherwise."""
    if contents.n_texts:
        numbers = f", and {counted(contents.n_numbers, 'number')}" if contents.n_numbers else ""
        return f"text, such as {quoted(contents.first_text or '')}{numbers}"
    if contents.is_codes:
        return f"codes such as {quoted(contents.padded or '')}; to bin it, name it in --columns"
    return None if contents.n_numbers else "empty"


def remedy(text: str, options: CsvOptions) -> str:
    """The flag that would make sense of a text among numbers."""
    if not re.fullmatch(_WITH_MARKS, text):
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
