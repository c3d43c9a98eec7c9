"""Finds a CSV file's separator and header, and refuses a guess that could lose or misread rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from pathlib import Path

from cutwise._cli.dialect import Dialect, Record, squeezed
from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import note, quoted
from cutwise._cli.times import DATE_LIKE
from cutwise._cli.values import AMOUNT, USUAL_MISSING
from cutwise._messages import counted

_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
# What is seldom a name: a number, a date, a time or a truth value.
_VALUE = re.compile(r"(?i)[+-]?([.,]?\d[\d.,:/ tz+-]*(e[+-]?\d+)?|inf)|true|false|yes|no|t|f")
_AMOUNT = re.compile(AMOUNT)
_is_value = re.compile(
    f"{_VALUE.pattern}|{AMOUNT}|(?:{DATE_LIKE.removeprefix('(?i)')}).*"
).fullmatch
_MAX_TITLE = 50


class _Split:
    """The top of a file, as one separator divides it."""

    def __init__(
        self, top: str, sep: str, options: CsvOptions, *, is_aligned: bool = False
    ) -> None:
        self.dialect, self.is_aligned = Dialect(sep, options), is_aligned
        self.text = top = squeezed(top, self.dialect.quote) if is_aligned else top
        records = list(self.dialect.records(top))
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


class Layout:
    def __init__(self, path: Path, top: str, options: CsvOptions) -> None:
        given = "\t" if options.sep in ("tab", "\\t") else options.sep
        seps = [given] if given else [sep for sep in ",|;\t" if sep in top] + ["\x1f"]
        splits = [_Split(top, sep, options) for sep in seps]
        best = max(splits, key=lambda split: (split.merit, split.width))
        if given == " " or not (given or best.is_even):
            aligned = _Split(top, " ", options, is_aligned=True)
            if _is_aligned(aligned, best, is_given=bool(given)):
                best, splits, top = aligned, [aligned], aligned.text
        if not best.rows:
            after = f" after --skip {options.skip}" if options.skip else ""
            raise ValueError(f"{path} is empty{after}")
        first = top_row = best.rows[0]
        if options.skip is None and best.usual:
            least, most = max(row.n_filled for row in best.usual), best.width
            first = next(r for r in best.rows if least <= len(r.fields) and r.n_filled <= most)
            if options.header is not False:
                first = _below_padded_title(first, best, options)
        fields = [text or "" for text in first.fields[: max(best.width, first.n_filled)]] or [""]
        has_header, is_doubtful = options.header, False
        body = [row for row in best.usual if row.start > first.start]
        if options.header_rows and has_header is None:
            has_header = True
        if has_header is None:
            has_header, is_doubtful = _judge_header(fields, body, options)

        sep, shown = best.dialect.sep, quoted(top[top_row.start : top_row.end].strip())
        if first is not top_row:
            skip = best.records.index(first)
            what = f"{counted(skip, 'line')} at the top ({shown})"
            is_title = has_header and not is_doubtful and skip <= _MAX_TITLE
            # --header alone would fit a first line with too few names as well.
            is_title &= not options.header or len(top_row.fields) == best.width
            # An ARFF file has no header, but says where its rows start.
            if not (is_title or top[: first.start].rstrip().lower().endswith("@data")):
                raise ValueError(
                    f"{path}: the rows fill {best.width} fields, unlike the {what}. If that is a "
                    f"title or a header with too few names, pass --skip {skip}, and --names to "
                    f"name the columns. If the separator is not {sep!r}, pass --sep."
                )
            note(f"{path}: passed over {what}, above the {'header' if has_header else 'rows'}.")
        # Decimal commas can divide every row as evenly as the true separator does.
        even = {split.dialect.sep for split in splits if split.merit == best.merit}
        if sep == "," and best.width > 1 and len(even) > 1 and (";" in even or not has_header):
            raise ValueError(
                f"{path}: the first row ({shown}) has two possible separators. Pass --sep."
            )
        # The names as the file or --names spells them.
        self.header = fields if has_header else default_names(len(fields))
        if options.names is not None:
            self.header = [name.strip() for name in options.names.split(",")]
            if not len(set(self.header) - {""}) == len(self.header) == len(fields):
                raise ValueError(
                    f"--names must give {len(fields)} different names for the columns of {path}, "
                    f"got {quoted(options.names)}"
                )
        elif is_doubtful:
            raise ValueError(
                f"{path}: the first row ({shown}) could be names or data. "
                "Pass --header or --no-header."
            )
        elif options.header is None and not has_header:
            note(
                f"{path}: the first row looks like data, so the columns are called "
                f"{self.header[0]} to {self.header[-1]}. If it holds their names, pass --header."
            )
        self.dialect, self.hint = best.dialect, _hint(best)
        self.has_header, self.is_aligned = has_header, best.is_aligned
        # Between commas, a number with a comma would have to be quoted.
        self.bars_commas = sep == "," and best.dialect.quote not in top
        self.is_padded = _is_padded(body or best.usual, best)
        last = first
        if has_header and options.header_rows:
            at = best.records.index(first)
            last = best.records[at : at + options.header_rows][-1]
        elif has_header and (texts := _texts_above_numbers(body, options)):
            advice = (
                f" The row below the names ({quoted(top[body[0].start : body[0].end].strip())}) "
                "has no numbers. If it belongs to the header, pass --header-rows 2; if it is data, "
                "pass --header-rows 1, and --na for its markers. If it has the names, pass "
                f"--skip {best.records.index(body[0])}."
            )
            if len(texts) > 1:
                raise ValueError(f"{path}:{advice}")
            if _is_word(texts[0], options):
                self.hint = advice
        # Some programs end each row, but not the header, with a separator.
        self.n_spare = max(0, best.width - len(fields))
        # A header with broken quoting is left to be refused as a row.
        start = last.end if has_header and first.fields else first.start
        self.n_lines_above = len(re.findall(r"\r\n?|\n", top[:start]))
        self.n_comments = sum(comment.start < start for comment in best.comments)


def default_names(count: int) -> list[str]:
    return [f"column{position:0{len(str(count - 1))}}" for position in range(count)]


def _is_aligned(aligned: _Split, other: _Split, *, is_given: bool) -> bool:
    """Whether runs of blanks part the fields, and not just the words of a single column."""
    if is_given:
        return len(aligned.usual) >= len(other.usual)
    columns = zip(*(row.fields for row in aligned.rows[1:]), strict=False)
    is_number = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?|NA|\?").fullmatch
    n_numbers = sum(all(is_number(text or "") for text in texts) for texts in columns)
    # "Room 1" is more likely one value than two.
    has_numbers = n_numbers > (1 if aligned.width == 2 else 0)
    has_gaps = all("  " in other.text[row.start : row.end].strip() for row in other.rows[1:])
    return aligned.is_even and len(aligned.rows) > 1 and (has_numbers or has_gaps)


def _is_padded(rows: list[Record], split: _Split) -> bool:
    """Whether blanks stand beside every separator, or make all rows equally long."""
    lines = [split.text[row.start : row.end].rstrip("\r\n") for row in rows]
    sep = split.dialect.sep
    if not any(f"{sep} " in line or f" {sep}" in line for line in lines):
        return False
    quote = re.escape(split.dialect.quote)
    outside = [re.sub(f"{quote}.*?{quote}", "q", line) for line in lines]
    is_tight = re.compile(f"[^ ]{re.escape(sep)}[^ ]").search
    is_in_columns = len({line.rfind(sep) for line in lines}) == 1 and len(lines) > 2
    return is_in_columns or not any(map(is_tight, outside))


def _below_padded_title(first: Record, split: _Split, options: CsvOptions) -> Record:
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


def _texts_above_numbers(body: list[Record], options: CsvOptions) -> list[str]:
    """In the first row, unless that has a value above any column of values."""
    if len(body) < 3:
        return []
    if any(_is_value(name) for name, _ in _value_columns(body[0].fields, body[1:3], options)):
        return []
    columns = _value_columns(body[0].fields, body[1:], options)
    markers = _markers(options)
    above = [text for text, below in columns if all(map(_AMOUNT.fullmatch, below))]
    return [text for text in above if text not in markers and text.lower() not in USUAL_MISSING]


def _markers(options: CsvOptions) -> set[str]:
    return {"", "NA", *(marker.strip() for marker in options.na or [])}


def _is_word(text: str, options: CsvOptions) -> bool:
    """Whether it may be a name or a unit, and is neither a value nor a marker."""
    is_marker = text in _markers(options) or text.lower() in USUAL_MISSING
    return not (is_marker or _is_value(text) or re.fullmatch("[-?.*]+", text))


def _value_columns(
    first: Sequence[str | None], body: list[Record], options: CsvOptions
) -> list[tuple[str, set[str]]]:
    """Each column that has only values below a row: its text in that row, and those values."""
    found, markers = [], _markers(options)
    for name, *column in zip(first, *(row.fields for row in body), strict=False):
        texts = {(text or "").strip() for text in column or [name]} - markers
        texts = {text for text in texts if text.lower() not in USUAL_MISSING}
        if texts and all(map(_is_value, texts)):
            found.append(((name or "").strip(), texts))
    return found


def _judge_header(first: list[str], body: list[Record], options: CsvOptions) -> tuple[bool, bool]:
    """Whether the row is a header, and whether that may be only for a marker in a row of data."""

    def is_data(name: str, below: set[str]) -> bool:
        # 25% and Jan 2024 may well be the names of plain numbers.
        is_like_them = bool(_is_value(name)) and not all(map(_VALUE.fullmatch, below))
        return name in _markers(options) or bool(_VALUE.fullmatch(name)) or is_like_them

    columns = _value_columns(first, body, options)
    if columns and all(is_data(name, texts) for name, texts in columns):
        return False, False
    above_numbers = [name for name, texts in columns if all(map(_NUMBER.fullmatch, texts))]
    return True, _mostly_numbers([name.strip() for name in first]) or _mostly_numbers(above_numbers)


def _mostly_numbers(names: list[str]) -> bool:
    return 2 * sum(bool(_NUMBER.fullmatch(name)) for name in names) >= max(1, len(names))


def _hint(split: _Split) -> str:
    """What to try if the columns are not those that the user expects."""
    if split.width == 1:
        return (
            " The file was read as a single column: if it has more, pass --sep (for blanks, "
            "--sep ' '), or --skip for a title. Only CSV, TSV, ARFF, KEEL, Parquet and .xlsx "
            "can be read."
        )
    return ""
