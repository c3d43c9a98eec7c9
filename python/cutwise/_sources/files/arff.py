"""An ARFF file, or KEEL's variant of it, as batches of columns of the declared types.

SciPy's reader refuses sparse rows, strings and levels outside ASCII, liac-arff refuses dates, and
neither reads KEEL's header. So the grammar is ours.
"""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cutwise._messages import list_names
from cutwise._sources.files.dates import mapped, parse_time
from cutwise._sources.files.numbers import NO_TEXT, cast_or_none, number_remedy, read_numbers
from cutwise._sources.files.options import ReadOptions, numbered, quoted
from cutwise._sources.files.text import MAX_RECORD, TextFile

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A mark inside a word, as in 5' or 10%, is part of that word.
_CODE = re.compile(rf"(?:{_QUOTED}|[\s,{{}}]++|[^\s,{{}}%][^\s,{{}}]*+)*+")
_BEFORE_COMMA = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,]*+)\s*+,""")
_BEFORE_BLANK = re.compile(rf"""({_QUOTED}|[^\s,'"][^\s,]*+)(?:\s*+,\s*+|\s++|$)""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}

_KEYWORD = re.compile(r"@([a-zA-Z]+)\s*(.*)")
_START = re.compile(r"(?i)@(relation|attribute)(\s|$)")
_NUMERIC = "(?:numeric|real|integer)"
# KEEL follows a number's type with its range, and often leaves out the blank before a bracket.
_ATTRIBUTE = re.compile(
    rf"""(?i)(?P<name>{_QUOTED}|[^'"].*?)(?:"""
    rf"(?:\s+{_NUMERIC})?\s*+\{{(?P<nominal>.*)\}}"
    rf"|(?P<numeric>\s+{_NUMERIC}(?:\s*\[[^\]]*\])?|\s*\[[^\]]*\])"
    rf"|\s+(?P<string>string)|\s+(?P<relational>relational)"
    rf"|\s+(?P<date>date)(?:\s+(?P<spelling>{_QUOTED}|\S+))?)"
)

_TYPES = {
    "numeric": pa.float64(),
    "nominal": pa.string(),
    "string": pa.string(),
    "date": pa.timestamp("us"),
}
_MISSING = pa.array(["", "?", "<null>"])
_WHOLLY_QUOTED = re.compile(_QUOTED)
# From the letters of Java's SimpleDateFormat to the codes of strptime.
_JAVA_CODES = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "EEEE": "%A", "EEE": "%a", "HH": "%H", "H": "%H", "hh": "%I"},
    **{"h": "%I", "a": "%p", "mm": "%M", "m": "%M", "ss": "%S", "s": "%S", "y": "%y"},
    **dict.fromkeys(["S", "SS", "SSS"], "%f"),
}
_JAVA_PIECE = re.compile(r"'([^']*)'|([a-zA-Z])\2*|%")

_MAX_VALUES = 2**22
_SPARSE_ENTRY = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'"][^,]*+)\s*+(?:,|$)""")
_WEIGHT = re.compile(r",\s*\{\s*[\d.eE+-]+\s*\}$")


def _without_comment(line: str) -> str:
    return (next(_CODE.finditer(line))[0] if "%" in line else line).strip()


def _split_at_commas(text: str) -> list[str] | None:
    """The values with their quotation marks, or None if those are broken."""
    if "'" not in text and '"' not in text:
        return [value.strip() for value in text.split(",")]
    return _split(_BEFORE_COMMA, text + ",")


def _split_at_blanks(text: str) -> list[str] | None:
    """Weka takes a blank or a tab for a comma, while KEEL's values may hold blanks."""
    return _split(_BEFORE_BLANK, text.strip())


def _split(pattern: re.Pattern[str], text: str) -> list[str] | None:
    values, at = [], 0
    while at < len(text):
        if not (found := pattern.match(text, at)):
            return None
        values.append(found[1].rstrip())
        at = found.end()
    return values


def _unquoted(value: str) -> str:
    return _ESCAPE.sub(_unescaped, value[1:-1]) if value.startswith(("'", '"')) else value


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)


class _Attribute(NamedTuple):
    name: str
    type: Literal["numeric", "nominal", "string", "date"]
    levels: tuple[str, ...] = ()
    # A date's pattern in Java's notation, unless it is ISO 8601.
    spelling: str | None = None


def is_arff(text: TextFile) -> bool:
    """By its first line, since KEEL's files end in .dat, as many others do."""
    with text.opened() as file:
        _, first = next(_statements(iter(lambda: file.readline(MAX_RECORD), "")), (0, ""))
    return bool(_START.match(first))


def _statements(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if statement := _without_comment(line.removeprefix("\ufeff")):
            yield number, statement


def _attribute(declaration: str) -> _Attribute:
    if not (found := _ATTRIBUTE.fullmatch(declaration)):
        raise ValueError(
            f"the attribute {quoted(declaration)} needs a name, and then numeric, real, integer, "
            "string, date or a list such as {a, b}"
        )
    name = _unquoted(found["name"])
    if found["relational"]:
        raise ValueError(f"the attribute {name!r} is relational, and a table has no nested rows")
    if found["nominal"] is not None:
        return _Attribute(name, "nominal", tuple(_listed(found["nominal"])))
    if found["date"]:
        spelling = _unquoted(found["spelling"]) if found["spelling"] else None
        return _Attribute(name, "date", (), spelling)
    return _Attribute(name, "string" if found["string"] else "numeric")


def _listed(text: str) -> list[str]:
    values = _split_at_commas(text)
    if values is None or len(values) == 1:
        # One value with blanks cannot be told from several without commas, so both are kept.
        values = [*(_split_at_blanks(text) or []), *(values or [])]
        if not values:
            raise ValueError(f"a quotation mark in {quoted(text)} is not closed")
    return [_unquoted(value) for value in dict.fromkeys(values) if value]


class _BadValueError(ValueError):
    """Its arguments are the value as it is spelt, and the fault."""


def _read_column(
    attribute: _Attribute, text: pa.ChunkedArray, options: ReadOptions
) -> pa.ChunkedArray:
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
            raise _BadValueError(stray, f"not a number. {number_remedy(stray)}")
        return numbers
    markers, declared = options.markers, set(attribute.levels)

    def convert(spelt: str) -> str | dt.datetime | None:
        try:
            if spelt.startswith(("'", '"')) and not _WHOLLY_QUOTED.fullmatch(spelt):
                raise ValueError("whose quotation mark is not closed where the value ends")
            if (value := _unquoted(spelt)) in markers:
                return None
            if attribute.type == "nominal" and value not in declared:
                raise ValueError(
                    f"which is not among its declared levels {list_names(attribute.levels)}. If it "
                    "marks a missing value, name it in --na."
                )
            return _time(attribute.spelling, value) if attribute.type == "date" else value
        except ValueError as error:
            raise _BadValueError(spelt, error) from None

    return mapped(text, convert, _TYPES[attribute.type])


def _time(spelling: str | None, value: str) -> dt.datetime:
    pattern = _JAVA_PIECE.sub(_strptime_code, spelling or "")
    with suppress(ValueError, re.error):
        time = _as_java_reads(value, pattern) if pattern else dt.datetime.fromisoformat(value)
        if time.tzinfo is None:
            return time
    declared = spelling or "yyyy-MM-dd'T'HH:mm:ss"
    raise ValueError(f"which is not a date of the form {declared!r}")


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


class ArffFile:
    hint = ""

    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        self.path, self._text, self._options = text.path, text, options
        self._attributes: dict[str, _Attribute] = {}
        # KEEL names the roles. In ARFF every attribute is an input.
        self._roles: dict[str, list[str]] = {}
        self._n_lines = self._read_header()
        self.header = list(self._attributes)
        self.numbered = numbered(self.header)
        self.inputs, self.outputs = self._inputs_and_outputs()
        columns = self._attributes.values()
        self.schema = pa.schema((column.name, _TYPES[column.type]) for column in columns)
        self.nominal = {
            column.name: column.levels for column in columns if column.type == "nominal"
        }
        self._omitted = [*map(_omitted_value, columns)]

    def _read_header(self) -> int:
        """Returns its number of lines."""
        with self._text.opened() as file:
            for number, line in _statements(file):
                if line.lower() == "@data" and self._attributes:
                    return number
                try:
                    self._declare(line)
                except ValueError as error:
                    raise ValueError(f"{self.path}, line {number:,}: {error}") from None
        raise ValueError(f"{self.path} has no @data line, so it may be cut short")

    def _declare(self, line: str) -> None:
        found = _KEYWORD.fullmatch(line)
        keyword, rest = (found[1].lower(), found[2]) if found else ("", line)
        if keyword == "attribute":
            attribute = _attribute(rest)
            if self._attributes.setdefault(attribute.name, attribute) is not attribute:
                raise ValueError(f"the attribute {attribute.name!r} is declared twice")
        elif keyword in ("input", "inputs", "output", "outputs"):
            self._roles.setdefault(keyword.rstrip("s"), []).extend(_listed(rest))
        elif keyword != "relation":
            raise ValueError(
                f"{quoted(line)} is not expected. The header needs @attribute lines, "
                "and then @data on a line of its own."
            )

    def _inputs_and_outputs(self) -> tuple[set[str], list[str]]:
        """Where KEEL names only the inputs or only the outputs, the rest are the others."""
        declared = set(self.header)
        for role, names in self._roles.items():
            known = " ".join(name for name in names if name in declared).split()
            if unknown := [name for name in names if not set(name.split()) <= set(known)]:
                raise ValueError(
                    f"{self.path}: @{role}s names {unknown[0]!r}, which is no attribute"
                )
        outputs = set(self._roles.get("output", ()))
        inputs = declared.intersection(self._roles.get("input", declared)) - outputs
        outputs = outputs or declared - inputs
        return inputs, [name for name in self.header if name in outputs]

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        # A short sparse row still becomes a value for each attribute.
        n_lines = max(1, min(n_rows, _MAX_VALUES // len(self.header)))
        first_row, first_line = 1, self._n_lines + 1
        with self._text.opened() as file:
            lines = islice(file, self._n_lines, None)
            while block := list(islice(lines, n_lines)):
                texts = self._plain_columns("".join(block)) or self._columns(block, first_line)
                first_line += len(block)
                if texts:
                    by_name = dict(zip(self.header, texts, strict=True))
                    columns = [self._typed(name, by_name[name], first_row) for name in names]
                    yield pa.table(columns, names)
                    first_row += len(texts[0])

    def _typed(self, name: str, text: pa.ChunkedArray, first_row: int) -> pa.ChunkedArray:
        try:
            return _read_column(self._attributes[name], text, self._options)
        except _BadValueError as error:
            value, fault = error.args
            row = first_row + pc.index(pc.utf8_trim_whitespace(text), value).as_py()
            place = f"{self.path}, row {row:,}"
            raise ValueError(f"{place}: column {name!r} holds {quoted(value)}, {fault}") from None

    def _plain_columns(self, text: str) -> list[pa.ChunkedArray] | None:
        """Arrow divides rows quickly, if every comma in them parts two values."""
        if len(self.header) == 1 or "%" in text or "{" in text:
            return None
        names = [str(at) for at in range(len(self.header))]
        data = text.encode()
        reading = csv.ReadOptions(column_names=names, block_size=len(data))
        parsing = csv.ParseOptions(quote_char=False)
        converting = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
            return table.columns if len(table) else None
        return None

    def _columns(self, lines: list[str], first_line: int) -> list[pa.ChunkedArray]:
        rows = []
        for number, line in enumerate(map(_without_comment, lines), first_line):
            try:
                if line:
                    rows.append(self._row(line))
            except ValueError as error:
                raise ValueError(f"{self.path}, line {number:,}: {quoted(line)} {error}") from None
        return [pa.chunked_array([column], pa.string()) for column in zip(*rows, strict=True)]

    def _row(self, line: str) -> list[str]:
        if line.endswith("}") and _WEIGHT.search(line):
            raise ValueError("ends in a weight. Make that an attribute, and name it in --weight.")
        if line.startswith("{"):
            return self._sparse_row(line)
        width = len(self.header)
        values = _split_at_commas(line)
        if values and len(values) >= width and not any(values[width:]):
            return values[:width]
        if (words := _split_at_blanks(line)) and len(words) == width:
            return words
        if values is None:
            raise ValueError("has a quotation mark that is not closed where its value ends")
        amount = "many" if len(values) > width else "few"
        raise ValueError(f"has too {amount} values for {width} attributes")

    def _sparse_row(self, line: str) -> list[str]:
        row = self._omitted.copy()
        entries = line[1:-1].strip()
        at, seen = 0, set()
        while found := _SPARSE_ENTRY.match(entries, at):
            if (index := int(found[1])) >= len(row) or index in seen:
                raise ValueError(f"must number its attributes from 0 to {len(row) - 1}, once each")
            row[index] = found[2].rstrip()
            at = found.end()
            seen.add(index)
        if at < len(entries) or not line.endswith("}"):
            raise ValueError("is not a sparse row such as {0 1.5, 3 yes}")
        return row


def _omitted_value(attribute: _Attribute) -> str:
    """What a sparse row leaves out is 0, which for a nominal attribute is its first level."""
    if attribute.levels:
        return "'" + re.sub(r"(['\\])", r"\\\1", attribute.levels[0]) + "'"
    return "0" if attribute.type == "numeric" else "?"
