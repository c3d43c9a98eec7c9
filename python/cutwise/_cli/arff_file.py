"""An ARFF or KEEL file, as batches of columns of the declared types."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cutwise._cli.arff_header import Attribute, read_header
from cutwise._cli.arff_syntax import QUOTED, split_at_blanks, split_at_commas, without_comment
from cutwise._cli.arff_values import TYPES, BadValueError, read_column
from cutwise._cli.names import numbered
from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import quoted
from cutwise._cli.text_file import TextFile

_MAX_VALUES = 2**22
_SPARSE_ENTRY = re.compile(rf"""\s*+(\d{{1,9}})\s++({QUOTED}|[^,'"][^,]*+)\s*+(?:,|$)""")
_WEIGHT = re.compile(r",\s*\{\s*[\d.eE+-]+\s*\}$")


class ArffFile:
    hint = ""

    def __init__(self, text: TextFile, options: CsvOptions) -> None:
        self.path, self._text, self._options = text.path, text, options
        self._attributes, self.inputs, self.outputs, self._n_lines = read_header(text)
        self.header = [attribute.name for attribute in self._attributes]
        self.numbered = numbered(self.header)
        self.schema = pa.schema((own.name, TYPES[own.type]) for own in self._attributes)
        self.nominal = {a.name: a.levels for a in self._attributes if a.type == "nominal"}
        self._omitted = [*map(_omitted_value, self._attributes)]

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        place = {name: at for at, name in enumerate(self.header)}
        # A short sparse row still becomes a value for each attribute.
        n_lines, first_row = max(1, min(n_rows, _MAX_VALUES // len(place))), 1
        with self._text.opened() as file:
            lines, first_line = islice(file, self._n_lines, None), self._n_lines + 1
            while block := list(islice(lines, n_lines)):
                texts = self._plain_columns("".join(block)) or self._columns(block, first_line)
                first_line += len(block)
                if texts:
                    columns = [self._typed(place[name], texts, first_row) for name in names]
                    yield pa.table(columns, names)
                    first_row += len(texts[0])

    def _typed(self, at: int, texts: list[pa.ChunkedArray], first_row: int) -> pa.ChunkedArray:
        attribute = self._attributes[at]
        try:
            return read_column(attribute, texts[at], self._options)
        except BadValueError as error:
            row = first_row + pc.index(pc.utf8_trim_whitespace(texts[at]), error.text).as_py()
            raise ValueError(
                f"{self.path}, row {row:,}: column {attribute.name!r} holds {quoted(error.text)}, "
                f"{error.fault}"
            ) from None

    def _plain_columns(self, text: str) -> list[pa.ChunkedArray] | None:
        """Arrow divides rows quickly, if every comma in them parts two values."""
        if len(self.header) > 1 and "%" not in text and "{" not in text:
            names = [str(at) for at in range(len(self.header))]
            data = text.encode()
            with suppress(pa.ArrowInvalid):
                table = csv.read_csv(
                    pa.BufferReader(data),
                    csv.ReadOptions(column_names=names, block_size=len(data)),
                    csv.ParseOptions(quote_char=False),
                    csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
                return table.columns if len(table) else None
        return None

    def _columns(self, lines: list[str], first_line: int) -> list[pa.ChunkedArray]:
        rows = []
        for number, line in enumerate(map(without_comment, lines), first_line):
            try:
                rows += [self._row(line)] if line else []
            except ValueError as error:
                raise ValueError(f"{self.path}, line {number:,}: {quoted(line)} {error}") from None
        return [pa.chunked_array([column], pa.string()) for column in zip(*rows, strict=True)]

    def _row(self, line: str) -> list[str]:
        if line.endswith("}") and _WEIGHT.search(line):
            raise ValueError("ends in a weight. Make that an attribute, and name it in --weight.")
        if line.startswith("{"):
            return self._sparse_row(line)
        width, values = len(self.header), split_at_commas(line)
        if values and len(values) >= width and not any(values[width:]):
            return values[:width]
        if (words := split_at_blanks(line)) and len(words) == width:
            return words
        if values is None:
            raise ValueError("has a quotation mark that is not closed where its value ends")
        raise ValueError(
            f"has too {'many' if len(values) > width else 'few'} values for {width} attributes"
        )

    def _sparse_row(self, line: str) -> list[str]:
        row, entries = self._omitted.copy(), line[1:-1].strip()
        at, seen = 0, set()
        while found := _SPARSE_ENTRY.match(entries, at):
            if (index := int(found[1])) >= len(row) or index in seen:
                raise ValueError(f"must number its attributes from 0 to {len(row) - 1}, once each")
            row[index], at = found[2].rstrip(), found.end()
            seen.add(index)
        if at < len(entries) or not line.endswith("}"):
            raise ValueError("is not a sparse row such as {0 1.5, 3 yes}")
        return row


def _omitted_value(attribute: Attribute) -> str:
    """What a sparse row leaves out is 0, which for a nominal attribute is its first level."""
    if attribute.levels:
        return "'" + re.sub(r"(['\\])", r"\\\1", attribute.levels[0]) + "'"
    return "0" if attribute.type == "numeric" else "?"
