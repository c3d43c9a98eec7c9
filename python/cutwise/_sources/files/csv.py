"""A CSV file: the grammar of its records, its separator and header, and its rows as text.

Arrow parses quickly, but lets an open quotation mark swallow the rows below it, and knows no
comments. So it is given only text that the grammar has passed or rewritten.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from cutwise._messages import counted
from cutwise._sources.files.dates import DATE_LIKE
from cutwise._sources.files.numbers import AMOUNT, USUAL_MISSING
from cutwise._sources.files.options import Note, ReadOptions, default_names, numbered, quoted
from cutwise._sources.files.text import MAX_RECORD, NOT_TEXT, SheetText, TextFile

# Stands for a mark that is not in use. Decoded text never holds a lone surrogate.
_UNUSED = "\ud800"
_LINE_END = re.compile(r"\r\n?|\n")

_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
# What is seldom a name: a number, a date, a time or a truth value.
_VALUE = re.compile(r"(?i)[+-]?([.,]?\d[\d.,:/ tz+-]*(e[+-]?\d+)?|inf)|true|false|yes|no|t|f")
_AMOUNT = re.compile(AMOUNT)
_DATE = DATE_LIKE.removeprefix("(?i)")
_is_value = re.compile(f"{_VALUE.pattern}|{AMOUNT}|(?:{_DATE}).*").fullmatch
_MAX_TITLE = 50
_SINGLE_COLUMN = (
    " The file was read as a single column: if it has more, pass --sep (for blanks, --sep ' '), "
    "or --skip for a title. Only CSV, TSV, ARFF, KEEL, Parquet and .xlsx can be read."
)
# In characters.
_TOP_SIZE = 2**17
_USUAL_FIELD = 8
_MAX_BLOCK = 2**26
# In lines.
_MIN_TOP = 10


class Record(NamedTuple):
    start: int
    end: int
    # None is empty and not quoted. A comment has no fields, nor has a line with broken quoting.
    fields: list[str | None]
    is_comment: bool = False

    @property
    def n_filled(self) -> int:
        """The number of fields, without the blank ones at the end."""
        counts = range(len(self.fields), 0, -1)
        return next((n for n in counts if (self.fields[n - 1] or "").strip()), 0)


def _squeezed(text: str, quote: str) -> str:
    """Lines whose columns are aligned by blanks, with one blank between the fields."""
    if quote in text:
        quotation_or_gap = rf"({re.escape(quote)}[^\r\n]*?{re.escape(quote)})|[ \t]+"
        text = re.sub(quotation_or_gap, lambda found: found[1] or " ", text)
    else:
        text = re.sub(r"[ \t]{2,}|\t", " ", text)
    for end in "\r\n":
        text = text.replace(f" {end}", end).replace(f"{end} ", end)
    return text.removeprefix(" ")


class Grammar:
    """How records are written, in text that ends with a line end."""

    def __init__(self, sep: str, options: ReadOptions) -> None:
        self.sep = sep
        self.quote = options.quote_mark or _UNUSED
        self.comment = options.comment or _UNUSED
        escape = options.escape or self.quote
        s, q, e, c = map(re.escape, (sep, self.quote, escape, self.comment))
        before, blanks = ("", "") if sep.startswith(" ") else (" *+", " *")
        in_quotes = rf"{before}{q}((?:[^{q}{e}]++|{e}[{q}{e}]|(?!{q}){e})*+){q}{blanks}"
        bare = rf"(?!{before}{q})([^\r\n]+?)??"
        self._field = re.compile(rf"(?:{in_quotes}|{bare})(?:({s})|\r\n?|\n)")
        self._escaped = re.compile(f"{e}([{q}{e}])")
        self._comment = re.compile(f"{blanks}{c}")
        tight = f"(?:{q}[^{q}]*+{q})++" if e == q else f"{q}[^{q}{e}]*+{q}"
        self._plain = rf"(?:{tight}|(?!{before}{q})[^{s}\r\n]*+)"
        # Arrow takes a separator of one byte. Another is replaced, and so must not be quoted.
        self.arrow_sep = sep if len(sep.encode()) == 1 else "\x1f"
        if sep != self.arrow_sep:
            self._plain = rf"(?:(?!{s})[^{q}\r\n])*+"
            tight = _UNUSED
        # Going from one quotation mark to the next is far quicker than going by fields.
        self._tight = re.compile(rf"(?:[^{q}]*+(?<![^{s}\r\n]){tight}(?=[{s}\r\n]))*+[^{q}]*+")

    def record_at(self, text: str, start: int) -> Record:
        line_end = next(_LINE_END.finditer(text, start))
        if self._comment.match(text, start):
            return Record(start, line_end.end(), [], is_comment=True)
        if self.quote not in (line := text[start : line_end.start()]):
            return Record(start, line_end.end(), [field or None for field in line.split(self.sep)])
        fields, end = [], start
        while found := self._field.match(text, end):
            inside, plain, sep = found.groups()
            fields.append(plain if inside is None else self._escaped.sub(r"\1", inside))
            end = found.end()
            if not sep:
                return Record(start, end, fields)
        return Record(start, line_end.end(), [])

    def is_plain(self, text: str) -> bool:
        """Whether Arrow either reads the text rightly or refuses it."""
        return self.comment not in text and bool(self._tight.fullmatch(text))

    def plain_records(self, width: int, n_spare: int) -> re.Pattern[str]:
        """Matches a run of records that Arrow reads rightly, which end in empty spare fields."""
        field, s = self._plain, re.escape(self.sep)
        fields = f"{field}(?:{s}{field}){{{width - 1}}}{s * n_spare}"
        return re.compile(rf"(?:(?!{self._comment.pattern}){fields}(?:\r\n?|\n))*+")

    def plain(self, fields: list[str | None]) -> str:
        """A record as Arrow reads it rightly."""
        q = self.quote.replace(_UNUSED, "")
        texts = ("" if text is None else q + text.replace(q, q + q) + q for text in fields)
        return self.arrow_sep.join(texts) + "\r\n"


class _Split:
    """The top of a file, as one separator divides it."""

    def __init__(self, top: str, sep: str, options: ReadOptions, is_aligned: bool = False) -> None:
        self.grammar = Grammar(sep, options)
        self.is_aligned = is_aligned
        self.text = top = _squeezed(top, self.grammar.quote) if is_aligned else top
        records: list[Record] = []
        while (start := records[-1].end if records else 0) < len(top):
            records.append(self.grammar.record_at(top, start))
        self.comments = [record for record in records if record.is_comment]
        self.records = [record for record in records if not record.is_comment]
        rows = [row for row in self.records[options.skip :] if row.n_filled or not row.fields]
        # What follows broken quoting may be the inside of a field that the top cuts short.
        self.rows = rows[:1] + list(takewhile(lambda row: row.fields, rows[1:]))
        counts = [len(row.fields) for row in self.rows if row.fields]
        # A title may have more lines than the table.
        below = list(dropwhile(lambda count: count == 1, counts))
        widths = Counter(below if len(below) > 1 and 1 not in below else counts)
        self.width = max(widths, key=lambda width: (widths[width], width > 1), default=1)
        self.usual = [row for row in self.rows if len(row.fields) == self.width]
        self.merit = self.width > 1, sum(row.end - row.start for row in self.usual)
        self.is_even = self.width > 1 and len(self.usual) == len(self.rows)

    def line(self, row: Record) -> str:
        return self.text[row.start : row.end]


class Layout:
    """Finds the separator and the header, and refuses a guess that could lose or misread rows."""

    def __init__(self, path: Path, top: str, options: ReadOptions, note: Note) -> None:
        self._path, self._options, self._note = path, options, note
        split, rivals = _best_split(top, options)
        self._split = split
        if not split.rows:
            after = f" after --skip {options.skip}" if options.skip else ""
            raise ValueError(f"{path} is empty{after}")
        self.grammar, self.is_aligned = split.grammar, split.is_aligned
        self._top_row = quoted(split.line(split.rows[0]).strip())
        # What to try if the columns are not those that the user expects.
        self.hint = _SINGLE_COLUMN if split.width == 1 else ""

        first = _first_of_table(split, options)
        fields = [text or "" for text in first.fields[: max(split.width, first.n_filled)]] or [""]
        body = [row for row in split.usual if row.start > first.start]
        if options.header is None and not options.header_rows:
            self.has_header, is_doubtful = _judge_header(fields, body, options)
        else:
            self.has_header, is_doubtful = options.header is not False, False
        if first is not split.rows[0]:
            self._pass_over_title(first, is_doubtful=is_doubtful)
        # Decimal commas can divide every row as evenly as the true separator does.
        is_comma = self.grammar.sep == ","
        if is_comma and split.width > 1 and rivals and (";" in rivals or not self.has_header):
            raise self._doubt("has two possible separators. Pass --sep.")
        # The names as the file or --names spells them.
        self.header = self._names(fields, is_doubtful=is_doubtful)
        # Between commas, a number with a comma would have to be quoted.
        self.bars_commas = is_comma and self.grammar.quote not in split.text
        self.is_padded = _is_padded(body or split.usual, split)
        # Some programs end each row, but not the header, with a separator.
        self.n_spare = max(0, split.width - len(fields))

        last = first
        if self.has_header and options.header_rows:
            at = split.records.index(first)
            last = split.records[at : at + options.header_rows][-1]
        elif self.has_header:
            self._question_second_row(body)
        # A header with broken quoting is left to be refused as a row.
        start = last.end if self.has_header and first.fields else first.start
        self.n_lines_above = len(_LINE_END.findall(split.text[:start]))
        self.n_comments = sum(comment.start < start for comment in split.comments)

    def _doubt(self, fault: str) -> ValueError:
        return ValueError(f"{self._path}: the first row ({self._top_row}) {fault}")

    def _pass_over_title(self, first: Record, *, is_doubtful: bool) -> None:
        split = self._split
        skip = split.records.index(first)
        what = f"{counted(skip, 'line')} at the top ({self._top_row})"
        is_title = self.has_header and not is_doubtful and skip <= _MAX_TITLE
        # --header alone would fit a first line with too few names as well.
        is_title &= not self._options.header or len(split.rows[0].fields) == split.width
        # An ARFF file has no header, but says where its rows start.
        if not (is_title or split.text[: first.start].rstrip().lower().endswith("@data")):
            raise ValueError(
                f"{self._path}: the rows fill {split.width} fields, unlike the {what}. If that is "
                f"a title or a header with too few names, pass --skip {skip}, and --names to "
                f"name the columns. If the separator is not {self.grammar.sep!r}, pass --sep."
            )
        below = "header" if self.has_header else "rows"
        self._note(f"{self._path}: passed over {what}, above the {below}.")

    def _names(self, fields: list[str], *, is_doubtful: bool) -> list[str]:
        if (given := self._options.names) is not None:
            names = [name.strip() for name in given.split(",")]
            if not len(set(names) - {""}) == len(names) == len(fields):
                raise ValueError(
                    f"--names must give {len(fields)} different names for the columns of "
                    f"{self._path}, got {quoted(given)}"
                )
            return names
        if is_doubtful:
            raise self._doubt("could be names or data. Pass --header or --no-header.")
        if self.has_header:
            return fields
        names = default_names(len(fields))
        if self._options.header is None:
            self._note(
                f"{self._path}: the first row looks like data, so the columns are called "
                f"{names[0]} to {names[-1]}. If it holds their names, pass --header."
            )
        return names

    def _question_second_row(self, body: list[Record]) -> None:
        if not (texts := _texts_above_numbers(body, self._options)):
            return
        advice = (
            f" The row below the names ({quoted(self._split.line(body[0]).strip())}) "
            "has no numbers. If it belongs to the header, pass --header-rows 2; if it is data, "
            "pass --header-rows 1, and --na for its markers. If it has the names, pass "
            f"--skip {self._split.records.index(body[0])}."
        )
        if len(texts) > 1:
            raise ValueError(f"{self._path}:{advice}")
        if _is_word(texts[0], self._options):
            self.hint = advice


def _best_split(top: str, options: ReadOptions) -> tuple[_Split, list[str]]:
    """With the other separators that divide the rows as well."""
    given = "\t" if options.sep in ("tab", "\\t") else options.sep
    seps = [given] if given else [sep for sep in ",|;\t" if sep in top] + ["\x1f"]
    splits = [_Split(top, sep, options) for sep in seps]
    best = max(splits, key=lambda split: (split.merit, split.width))
    if given == " " or not (given or best.is_even):
        aligned = _Split(top, " ", options, is_aligned=True)
        if _is_aligned(aligned, best, is_given=bool(given)):
            return aligned, []
    others = [split for split in splits if split is not best]
    return best, [split.grammar.sep for split in others if split.merit == best.merit]


def _first_of_table(split: _Split, options: ReadOptions) -> Record:
    """The header or the first row of data, below any title."""
    if options.skip is not None or not split.usual:
        return split.rows[0]
    least, most = max(row.n_filled for row in split.usual), split.width
    first = next(row for row in split.rows if least <= len(row.fields) and row.n_filled <= most)
    return first if options.header is False else _below_padded_title(first, split, options)


def _is_aligned(aligned: _Split, other: _Split, *, is_given: bool) -> bool:
    """Whether runs of blanks part the fields, and not just the words of a single column."""
    if is_given:
        return len(aligned.usual) >= len(other.usual)
    columns = zip(*(row.fields for row in aligned.rows[1:]), strict=False)
    is_number = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?|NA|\?").fullmatch
    n_numbers = sum(all(is_number(text or "") for text in texts) for texts in columns)
    # "Room 1" is more likely one value than two.
    has_numbers = n_numbers > (1 if aligned.width == 2 else 0)
    has_gaps = all("  " in other.line(row).strip() for row in other.rows[1:])
    return aligned.is_even and len(aligned.rows) > 1 and (has_numbers or has_gaps)


def _is_padded(rows: list[Record], split: _Split) -> bool:
    """Whether blanks stand beside every separator, or make all rows equally long."""
    lines = [split.line(row).rstrip("\r\n") for row in rows]
    sep = split.grammar.sep
    if not any(f"{sep} " in line or f" {sep}" in line for line in lines):
        return False
    quote = re.escape(split.grammar.quote)
    outside = [re.sub(f"{quote}.*?{quote}", "q", line) for line in lines]
    is_tight = re.compile(f"[^ ]{re.escape(sep)}[^ ]").search
    is_in_columns = len({line.rfind(sep) for line in lines}) == 1 and len(lines) > 2
    return is_in_columns or not any(map(is_tight, outside))


def _below_padded_title(first: Record, split: _Split, options: ReadOptions) -> Record:
    """A spreadsheet pads a title with separators, so that it has as many fields as the header."""
    rows = [row for row in split.usual if row.start >= first.start]
    width = max((row.n_filled for row in rows), default=0)

    def is_full(row: Record) -> bool:
        return 2 * sum(bool((text or "").strip()) for text in row.fields) > width

    if is_full(first):
        return first
    after_gap = {row.end for row in split.records if not row.n_filled}
    for at, row in enumerate(rows[: min(_MAX_TITLE, len(rows) - 1)]):
        if not (at and is_full(row)):
            continue
        names = [name for name, _ in _value_columns(row.fields, rows[at + 1 :], options) if name]
        if (names and all(_is_word(name, options) for name in names)) or row.start in after_gap:
            return row
        # Only a line such as "Author:,Ann" may still be a part of the title.
        if row.n_filled == width:
            break
    return first


def _texts_above_numbers(body: list[Record], options: ReadOptions) -> list[str]:
    """In the first row, unless that has a value above any column of values."""
    if len(body) < 3:
        return []
    if any(_is_value(name) for name, _ in _value_columns(body[0].fields, body[1:3], options)):
        return []
    columns = _value_columns(body[0].fields, body[1:], options)
    above = [text for text, below in columns if all(map(_AMOUNT.fullmatch, below))]
    return [text for text in above if not _is_marker(text, options)]


def _is_marker(text: str, options: ReadOptions) -> bool:
    return not text or text in options.markers or text.lower() in USUAL_MISSING


def _is_word(text: str, options: ReadOptions) -> bool:
    """Whether it may be a name or a unit, and is neither a value nor a marker."""
    return not (_is_marker(text, options) or _is_value(text) or re.fullmatch("[-?.*]+", text))


def _value_columns(
    first: Sequence[str | None], body: list[Record], options: ReadOptions
) -> list[tuple[str, set[str]]]:
    """Each column that has only values below a row: its text in that row, and those values."""
    found = []
    for name, *column in zip(first, *(row.fields for row in body), strict=False):
        texts = {(text or "").strip() for text in column or [name]}
        texts = {text for text in texts if not _is_marker(text, options)}
        if texts and all(map(_is_value, texts)):
            found.append(((name or "").strip(), texts))
    return found


def _judge_header(first: list[str], body: list[Record], options: ReadOptions) -> tuple[bool, bool]:
    """Whether the row is a header, and whether that may be only for a marker in a row of data."""

    def is_data(name: str, below: set[str]) -> bool:
        # 25% and Jan 2024 may well be the names of plain numbers.
        is_like_them = bool(_is_value(name)) and not all(map(_VALUE.fullmatch, below))
        return name in ("", "NA", *options.markers) or bool(_VALUE.fullmatch(name)) or is_like_them

    columns = _value_columns(first, body, options)
    if columns and all(is_data(name, texts) for name, texts in columns):
        return False, False
    above_numbers = [name for name, texts in columns if all(map(_NUMBER.fullmatch, texts))]
    return True, _mostly_numbers([name.strip() for name in first]) or _mostly_numbers(above_numbers)


def _mostly_numbers(names: list[str]) -> bool:
    return 2 * sum(bool(_NUMBER.fullmatch(name)) for name in names) >= max(1, len(names))


class CsvFile:
    def __init__(self, text: TextFile | SheetText, options: ReadOptions, note: Note) -> None:
        self.path, self._opened, self._note = text.path, text.opened, note
        if text.hint:
            note(f"{self.path}:{text.hint}")
        top = self._top(options)
        layout = self.layout = Layout(self.path, top.removeprefix("\ufeff"), options, note)
        self._n_marks = int(top.startswith("\ufeff"))
        self.header = layout.header
        self.hint = layout.hint + text.hint
        names, self.numbered = _distinct(self.header)
        self.schema = pa.schema((name, pa.string()) for name in names)
        self._plain_records = layout.grammar.plain_records(len(self.header), layout.n_spare)

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        size = min(n_rows * len(names) * _USUAL_FIELD, _MAX_BLOCK)
        rest = ""
        with self._opened() as file:
            file.read(self._n_marks)
            self._n_lines = self.layout.n_lines_above
            for _ in range(self._n_lines):
                file.readline()
            self._n_comments = self.layout.n_comments
            while text := rest + (more := _ended(file.read(size) + file.readline())):
                if self.layout.is_aligned:
                    text = _squeezed(text, self.layout.grammar.quote)
                table, end = self._parse(text, is_last=not more)
                self._n_lines += _count_lines(text[:end])
                rest = text[end:]
                if table:
                    yield table.select(names)
        if self._n_comments:
            self._note(f"{self.path}: skipped {counted(self._n_comments, 'comment line')}.")

    def _top(self, options: ReadOptions) -> str:
        """Enough whole lines to show the layout."""
        lines: list[str] = []
        size, n_below = 0, -(options.skip or 0)
        with self._opened() as file:
            while (size < _TOP_SIZE or n_below < _MIN_TOP) and (line := file.readline(MAX_RECORD)):
                if len(line) == MAX_RECORD or (not lines and "\0" in line):
                    raise ValueError(f"{self.path} {NOT_TEXT}")
                lines.append(line)
                if not (options.comment and line.startswith(options.comment)):
                    n_below += 1
                    size += len(line.strip()) if n_below > 0 else 0
        return _ended("".join(lines))

    def _parse(self, text: str, *, is_last: bool) -> tuple[pa.Table | None, int]:
        """The rows of the whole records in the text, and where those end."""
        grammar, width = self.layout.grammar, len(self.header)
        pieces, at = [], 0
        if grammar.is_plain(text):
            with suppress(pa.ArrowInvalid):
                return self._table(text.replace(grammar.sep, grammar.arrow_sep)), len(text)
        while at < len(text):
            if run := next(self._plain_records.finditer(text, at))[0]:
                pieces.append(run.replace(grammar.sep, grammar.arrow_sep))
                at += len(run)
                continue
            record = grammar.record_at(text, at)
            fields, line = record.fields, text[at : record.end].rstrip("\r\n")
            if record.is_comment:
                self._n_comments += 1
            elif record.n_filled <= width <= len(fields):
                pieces.append(grammar.plain(fields[:width] + [None] * self.layout.n_spare))
            elif not (fields or is_last or len(text) - at > MAX_RECORD):
                # The next block may close the quotation mark.
                break
            elif line.strip():
                place = f"{self.path}, line {self._n_lines + _count_lines(text[:at]) + 1:,}"
                raise ValueError(f"{place}: {_fault(line, len(fields), width)}")
            at = record.end
        return self._table("".join(pieces)) if pieces else None, at

    def _table(self, text: str) -> pa.Table:
        grammar = self.layout.grammar
        data = pa.scalar(text, pa.large_string()).as_buffer()
        spare = [(f"\0{number}", pa.null()) for number in range(self.layout.n_spare)]
        schema = pa.schema([*self.schema, *spare])
        reading = csv.ReadOptions(column_names=schema.names, block_size=len(data))
        # In a single column, an empty line is a missing value.
        parsing = csv.ParseOptions(ignore_empty_lines=len(self.header) > 1, newlines_in_values=True)
        parsing.delimiter = grammar.arrow_sep
        parsing.quote_char = grammar.quote if grammar.quote.isascii() else False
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

    A column keeps its name unless that is the numbered name of another.
    """
    pairs = zip(header, default_names(len(header)), strict=True)
    trimmed = [spelt.strip() or default for spelt, default in pairs]
    others = numbered(trimmed)
    names, taken = [], set(others)
    for name, other in zip(trimmed, others, strict=True):
        names.append(other if name in taken else name)
        taken.add(name)
    return names, others
