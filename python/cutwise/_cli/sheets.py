"""A sheet of an Excel workbook, as the text of a CSV file, so that one reader serves both."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cutwise._cli.terminal import note
from cutwise._extras import require
from cutwise._messages import list_names

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


class SheetText:
    def __init__(self, path: Path, name: str | None) -> None:
        self.path, self.hint = path, ""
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
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if name is None:
            shown = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
            name = next(iter(shown), "")
            if len(shown) > 1:
                self.hint = f" The sheet {name!r} was read, of {list_names(shown)}. See --sheet."
                note(f"{self.path}:{self.hint}")
        # Excel does not let two sheets differ only in case.
        for spelt in names:
            if spelt.casefold() == name.casefold():
                return str(spelt)
        raise ValueError(f"{self.path}: --sheet must be one of {list_names(names)}, got {name!r}")

    @contextmanager
    def opened(self) -> Iterator[io.TextIOWrapper]:
        with io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="") as file:
            yield file


def _spelt(cell: Any) -> str:
    """A workbook stores whole numbers as floats too."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
