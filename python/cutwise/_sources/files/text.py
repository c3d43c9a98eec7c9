"""Files that are read as text: plain or compressed ones, and the sheets of workbooks."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from cutwise._extras import require
from cutwise._messages import list_names

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
# In characters.
MAX_RECORD = 2**24
NOT_TEXT = (
    "is not text in the expected encoding. Name that of a CSV file, as in --encoding cp1252 for "
    "Windows, --encoding latin-1 or --encoding utf-16. Other formats, such as .xls, must be "
    "saved as CSV or Parquet, or as .xlsx under a name that ends so."
)


class TextFile:
    hint = ""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self._encoding = codecs.lookup(encoding).name
        self._compression = _COMPRESSIONS.get(path.suffix.lower())
        with self.opened() as file:
            if self._encoding == "utf-16" and file.buffer.read(2) not in (b"\xff\xfe", b"\xfe\xff"):
                self._encoding = "utf-16-le"
            # The checksum comes last, and damage would be blamed on a row before it is reached.
            while self._compression and file.buffer.read(2**17):
                pass

    @contextmanager
    def opened(self) -> Iterator[io.TextIOWrapper]:
        stream = pa.input_stream(self.path.open("rb"), self._compression)
        try:
            with io.TextIOWrapper(stream, self._encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 10) : error.end + 10]
            raise ValueError(f"{self.path}: {near!r} {NOT_TEXT}") from error
        except OSError as error:
            damaged = f"the {self._compression} file is cut short or damaged, or is not one"
            raise ValueError(f"{self.path}: {error.strerror or damaged}") from error


class SheetText:
    """A sheet as the text of a CSV file, so that one reader serves both."""

    hint = ""

    def __init__(self, path: Path, name: str | None) -> None:
        self.path = path
        calamine = require("python_calamine", "cli")
        text = io.StringIO()
        try:
            with calamine.CalamineWorkbook.from_path(path) as book:
                name = self._chosen(book, name, calamine)
                rows = book.get_sheet_by_name(name, load_merged_cells=False).iter_rows()
                csv.writer(text).writerows(map(_spelt, row) for row in rows)
        except calamine.CalamineError as error:
            fault = "is cut short, damaged, locked or not a workbook"
            raise ValueError(f"{path} {fault}: {error}") from error
        self._data = text.getvalue().encode()

    def _chosen(self, book: Any, name: str | None, calamine: Any) -> str:
        worksheet = calamine.SheetTypeEnum.WorkSheet
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == worksheet]
        names = [sheet.name for sheet in sheets]
        if name is None:
            visible = calamine.SheetVisibleEnum.Visible
            shown = [sheet.name for sheet in sheets if sheet.visible == visible]
            name = next(iter(shown), "")
            if len(shown) > 1:
                self.hint = f" The sheet {name!r} was read, of {list_names(shown)}. See --sheet."
        # Excel does not let two sheets differ only in case.
        for spelt in names:
            if spelt.casefold() == name.casefold():
                return str(spelt)
        raise ValueError(f"{self.path}: --sheet must be one of {list_names(names)}, got {name!r}")

    def opened(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")


def _spelt(cell: object) -> str:
    """A workbook stores whole numbers as floats too."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
