"""A CSV file, as batches of text columns.

Arrow parses quickly, but lets an open quotation mark swallow the rows below it, and knows no
comments. So it is given only text that the dialect has passed or rewritten.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa
from pyarrow import csv

from cutwise._cli.dialect import squeezed
from cutwise._cli.layout import Layout, default_names
from cutwise._cli.names import numbered
from cutwise._cli.options import CsvOptions
from cutwise._cli.sheets import SheetText
from cutwise._cli.terminal import note, quoted
from cutwise._cli.text_file import MAX_RECORD, NOT_TEXT, TextFile
from cutwise._messages import counted

# In characters.
_TOP_SIZE, _USUAL_FIELD, _MAX_BLOCK = 2**17, 8, 2**26
# In lines.
_MIN_TOP = 10


class CsvFile:
    def __init__(self, text: TextFile | SheetText, options: CsvOptions) -> None:
        self.path, self._opened = text.path, text.opened
        top = self._top(options)
        layout = self.layout = Layout(self.path, top.removeprefix("\ufeff"), options)
        self._n_marks = int(top.startswith("\ufeff"))
        self.header, self.hint = layout.header, layout.hint + text.hint
        names, self.numbered = _distinct(self.header)
        self.schema = pa.schema((name, pa.string()) for name in names)
        self._plain_records = layout.dialect.plain_records(len(self.header), layout.n_spare)

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        size, rest = min(n_rows * len(names) * _USUAL_FIELD, _MAX_BLOCK), ""
        with self._opened() as file:
            file.read(self._n_marks)
            self._n_lines = self.layout.n_lines_above
            for _ in range(self._n_lines):
                file.readline()
            self._n_comments = self.layout.n_comments
            while text := rest + (more := _ended(file.read(size) + file.readline())):
                if self.layout.is_aligned:
                    text = squeezed(text, self.layout.dialect.quote)
                table, end = self._parse(text, is_last=not more)
                self._n_lines += _count_lines(text[:end])
                rest = text[end:]
                if table:
                    yield table.select(names)
        if self._n_comments:
            note(f"{self.path}: skipped {counted(self._n_comments, 'comment line')}.")

    def _top(self, options: CsvOptions) -> str:
        """Enough whole lines to show the layout."""
        lines: list[str] = []
        size, n_below = 0, -(options.skip or 0)
        with self._opened() as file:
            while (size < _TOP_SIZE or n_below < _MIN_TOP) and (line := file.readline(MAX_RECORD)):
                if len(line) == MAX_RECORD or (not lines and "\0" in line):
                    raise ValueError(f"{self.path} {NOT_TEXT}")
                lines.append(line)
                n_below += (is_row := not (options.comment and line.startswith(options.comment)))
                size += len(line.strip()) if is_row and n_below > 0 else 0
        return _ended("".join(lines))

    def _parse(self, text: str, *, is_last: bool) -> tuple[pa.Table | None, int]:
        """The rows of the whole records in the text, and where those end."""
        dialect, width, pieces, at = self.layout.dialect, len(self.header), [], 0
        if dialect.is_plain(text):
            with suppress(pa.ArrowInvalid):
                return self._table(text.replace(dialect.sep, dialect.arrow_sep)), len(text)
        while at < len(text):
            if run := next(self._plain_records.finditer(text, at))[0]:
                pieces.append(run.replace(dialect.sep, dialect.arrow_sep))
                at += len(run)
                continue
            record = next(dialect.records(text, at))
            fields, line = record.fields, text[at : record.end].rstrip("\r\n")
            if record.is_comment:
                self._n_comments += 1
            elif record.n_filled <= width <= len(fields):
                pieces.append(dialect.plain(fields[:width] + [None] * self.layout.n_spare))
            elif not (fields or is_last or len(text) - at > MAX_RECORD):
                # The next block may close the quotation mark.
                break
            elif line.strip():
                place = f"{self.path}, line {self._n_lines + _count_lines(text[:at]) + 1:,}"
                raise ValueError(f"{place}: {_fault(line, len(fields), width)}")
            at = record.end
        return self._table("".join(pieces)) if pieces else None, at

    def _table(self, text: str) -> pa.Table:
        dialect, data = self.layout.dialect, pa.scalar(text, pa.large_string()).as_buffer()
        spare = [(f"\0{number}", pa.null()) for number in range(self.layout.n_spare)]
        schema = pa.schema([*self.schema, *spare])
        reading = csv.ReadOptions(column_names=schema.names, block_size=len(data))
        # In a single column, an empty line is a missing value.
        parsing = csv.ParseOptions(ignore_empty_lines=len(self.header) > 1, newlines_in_values=True)
        parsing.delimiter = dialect.arrow_sep
        parsing.quote_char = dialect.quote.isascii() and dialect.quote
        nulls = {"strings_can_be_null": True, "quoted_strings_can_be_null": False}
        converting = csv.ConvertOptions(column_types=schema, null_values=[""], **nulls)
        return csv.read_csv(pa.BufferReader(data), reading, parsing, converting)


def _fault(line: str, n_fields: int, width: int) -> str:
    mend = "Mend the line if the file is damaged or cut short; otherwise"
    if not n_fields:
        fault = "a quotation mark is not closed where its field ends"
        return f"{fault}. {mend} pass --escape, or --quote ''."
    return (
        f"{quoted(line)} has too {'many' if n_fields > width else 'few'} fields for {width} "
        f"columns. {mend} check --sep, --skip, --quote and --comment."
    )


def _ended(text: str) -> str:
    return text if not text or text[-1] in "\r\n" else text + "\n"


def _count_lines(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _distinct(header: list[str]) -> tuple[list[str], list[str]]:
    """The names by which flags and saved bins know the columns, and their numbered forms.

    A column keeps its own name unless that is the numbered name of another.
    """
    pairs = zip(header, default_names(len(header)), strict=True)
    trimmed = [spelt.strip() or default for spelt, default in pairs]
    others = numbered(trimmed)
    names, taken = [], set(others)
    for own, other in zip(trimmed, others, strict=True):
        names.append(other if own in taken else own)
        taken.add(own)
    return names, others
