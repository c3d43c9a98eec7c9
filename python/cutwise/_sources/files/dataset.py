"""The input files, as one table that can be read any number of times."""

import glob
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._data.schema import Schema
from cutwise._messages import list_names
from cutwise._sources.base import changed_rows
from cutwise._sources.files.arff import ArffFile, is_arff
from cutwise._sources.files.csv import CsvFile
from cutwise._sources.files.numbers import number_remedy, plain_type, read_numbers
from cutwise._sources.files.options import NameFinder, Note, ReadOptions, default_names, quoted
from cutwise._sources.files.parquet import PARQUET_SUFFIXES, ParquetFile
from cutwise._sources.files.text import WORKBOOK_SUFFIXES, SheetText, TextFile
from cutwise._types import Column

_VALUES_PER_BATCH = 2**21
# A fit makes and merges a summary of each batch, at a cost that does not shrink with the batch.
_PARQUET_FIT_FACTOR = 2
# Fewer rows would cost more to merge into a column's summary than to summarize.
_MIN_BATCH_ROWS = 2**16
_NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
_UNNAMED = " If the first row holds the names, pass --header; otherwise use these, or --names."

_File = ParquetFile | ArffFile | CsvFile
_ShowProgress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]


class Notation(NamedTuple):
    """How a column of text writes its values, where that is known."""

    decimal: str | None = None
    date_order: str | None = None
    # "%" for percentages as text, and "cell" for a workbook's numbers that may show as those.
    unit: str | None = None


class Batch(NamedTuple):
    """Some rows of a file."""

    table: pa.Table
    files: "Files"
    path: Path
    # Counted from 1 in each file.
    first_row: int
    # Whether blanks around the fields only lay the file out.
    is_padded: bool
    # Where each row was in the batch, if some have been left out.
    kept: NDArray[np.intp] | None = None

    def notation(self, name: str) -> Notation:
        return self.files.notations.get(name, Notation())

    def empty_rows(self) -> NDArray[np.bool_]:
        """Spreadsheets save an empty row as separators alone. The batch must have all columns."""
        empty = np.full(len(self.table), not self.files.is_typed and self.table.num_columns > 1)
        for column in self.table.itercolumns():
            if not empty.any():
                break
            empty &= pc.binary_length(pc.ascii_trim_whitespace(column)).fill_null(0).to_numpy() == 0
        return empty

    def refusal(self, row: int, fault: str) -> ValueError:
        row = row if self.kept is None else self.kept[row]
        return ValueError(f"{self.path}, row {self.first_row + row:,}: {fault}")

    def stray(
        self, name: str, strays: pa.ChunkedArray, wanted: str, advise: Callable[[str], str]
    ) -> ValueError:
        """The refusal of the first text that is not null."""
        row = int(strays.is_valid().to_numpy().argmax())
        text = strays[row].as_py()
        fault = f"column {name!r} holds {quoted(text)}, not {wanted}."
        return self.refusal(row, f"{fault} {advise(text)}")

    def numbers(self, name: str, *, float32: bool = False, truths: bool = False) -> Column:
        """Read as float64, the text of a float32 cut could fall below that cut."""
        decimal = self.notation(name).decimal
        numbers, strays = read_numbers(self.table[name], self.files.options, decimal, truths=truths)
        if strays is not None:
            wanted = "a number, true or false" if truths else "a number"
            raise self.stray(name, strays, wanted, number_remedy)
        with np.errstate(over="ignore"):
            return numbers.to_numpy().astype("f4" if float32 else "f8", copy=False)


class Files:
    """``progress`` is entered for each pass, and gives a function to take each batch's length."""

    def __init__(
        self,
        arguments: Sequence[str],
        options: ReadOptions,
        note: Note = lambda message: None,
        progress: _ShowProgress = lambda title, n_rows: nullcontext(lambda n_read: None),
    ) -> None:
        self.options, self.progress = options, progress
        self.paths = [path for argument in arguments for path in expand(argument)]
        self._stamps = {path: _stamp(path) for path in self.paths}
        self._files = [_opened(path, options, note) for path in self.paths]
        _require_alike(self._files)
        first = self._files[0]
        layouts = [file.layout for file in self._files if isinstance(file, CsvFile)]
        self.is_parquet = isinstance(first, ParquetFile)
        self.is_arff = isinstance(first, ArffFile)
        # Whether the files declare what their columns hold.
        self.is_typed = not layouts
        self.has_header = self.is_typed or layouts[0].has_header
        self.has_sheets = first.path.suffix.lower() in WORKBOOK_SUFFIXES
        self.is_comma_separated = not self.is_typed and layouts[0].grammar.sep == ","
        self.bars_commas = not self.is_typed and all(layout.bars_commas for layout in layouts)
        self.hint = first.hint
        # Only Parquet has a count before it has been read.
        self.n_rows = sum(file.n_rows for file in self._files if isinstance(file, ParquetFile))

        self._folders = _folder_columns(self.paths, first.schema.names, as_text=not self.is_typed)
        folder_fields = [pa.field(name, values.type) for name, values in self._folders.items()]
        self.schemas = [
            pa.schema([*file.schema, *folder_fields], file.schema.metadata) for file in self._files
        ]
        self.names: list[str] = self.schemas[0].names
        # The names as the first file spells them, and as DuckDB would tell them apart.
        self.header = [*first.header, *self._folders]
        self._numbered = [*first.numbered, *self._folders]
        pairs = zip(self._numbered, self.names, strict=True)
        self.aliases = {alias: name for alias, name in pairs if alias != name}
        unnamed = not self.is_typed and self.header[0].rstrip("0") == "column"
        hint = self.hint or (_UNNAMED if unnamed else "")
        self.finder = NameFinder(self.names, self.aliases, f"{self}: ", hint)
        # By column: what these files were found to use, and what those of an earlier fit used.
        self.notations: dict[str, Notation] = {}
        self.fitted_notations: dict[str, Notation] = {}
        # What an ARFF header declares.
        self.inputs, self.outputs, self.nominal = set(self.names), [], {}
        if isinstance(first, ArffFile):
            self.inputs, self.outputs, self.nominal = first.inputs, first.outputs, first.nominal
            # Flags and saved bins may know these rows as those of a CSV file without a header.
            for alias, name in zip(default_names(len(self.names)), self.names, strict=True):
                if alias not in self.inputs:
                    self.aliases.setdefault(alias, name)

    def __str__(self) -> str:
        return str(self.paths[0]) if len(self.paths) == 1 else f"the {len(self.paths):,} files"

    def as_fitted(self, name: str) -> Notation:
        """A later file may write the name in another case."""
        known = self.fitted_notations
        return known.get(name) or known.get(name.casefold(), Notation())

    def locate(self, binned: Collection[str], fitted: Schema) -> dict[str, str]:
        """From the files' name of each binned column to its name in the fit.

        Where a header repeats a name, all the names together tell which column one means.
        """
        known = {*fitted.names, *set(fitted.roles).intersection(self._numbered)}
        whole = (names for names in (self.header, self._numbered) if known <= set(names))
        spellings = dict(zip(next(whole, self.names)[::-1], self.names[::-1], strict=True))
        found = {}
        for name in binned:
            found[spellings.get(name) or self.finder.one(name, "the binned column")] = name
        if len(found) < len(binned):
            raise ValueError(f"{self}: two binned columns differ only in case, and one is absent")
        return found

    def types(self, name: str) -> set[pa.DataType]:
        """A file in which a column is all null may give it no type."""
        dtypes = {schema.field(name).type for schema in self.schemas} - {pa.null()}
        return set(map(plain_type, dtypes))

    def read(self, names: Sequence[str], title: str, *, to_fit: bool = False) -> Iterator[Batch]:
        """One pass over these columns, in the order of the rows."""
        n_values = _VALUES_PER_BATCH * (_PARQUET_FIT_FACTOR if to_fit and self.is_parquet else 1)
        batch_rows = max(_MIN_BATCH_ROWS, n_values // len(names))
        n_rows = 0
        with self.progress(title, self.n_rows or None) as advance:
            for at, file in enumerate(self._files):
                is_padded = isinstance(file, CsvFile) and file.layout.is_padded
                first_row = 1
                for table in self._tables(at, names, batch_rows):
                    yield Batch(table, self, file.path, first_row, is_padded)
                    first_row += len(table)
                    n_rows += len(table)
                    advance(len(table))
        self.n_rows = n_rows

    def top(self, names: Sequence[str], n_rows: int) -> pa.Table | None:
        """About this many of the first rows."""
        return next(self._tables(0, names, n_rows), None)

    def _tables(self, at: int, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        file = self._files[at]
        stored = [name for name in names if name not in self._folders]
        self._refuse_changed(file.path)
        for table in file.batches(stored or file.schema.names[:1], n_rows):
            for name in self._folders.keys() & names:
                table = table.append_column(name, pa.repeat(self._folders[name][at], len(table)))
            yield table.select(names) if self._folders else table
        self._refuse_changed(file.path)

    def _refuse_changed(self, path: Path) -> None:
        if _stamp(path) != self._stamps[path]:
            raise ValueError(f"{path}: {changed_rows()}")


def _stamp(path: Path) -> tuple[int, ...]:
    """A copy may keep the size and the time of writing, but not the time of the last change."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _folder_columns(
    paths: Sequence[Path], taken: Collection[str], *, as_text: bool
) -> dict[str, pa.Array]:
    """Hive and Spark keep a column in folders such as ``region=3``. Each file has one value."""
    by_file = []
    for path in paths:
        pairs = (folder.split("=", 1) for folder in path.parent.parts if "=" in folder[1:])
        by_file.append({unquote(key): unquote(value) for key, value in pairs})
    columns = {}
    for name in by_file[0]:
        if name in taken or not all(name in folders for folders in by_file):
            continue
        texts = [None if folders[name] == _NULL_FOLDER else folders[name] for folders in by_file]
        is_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in filter(None, texts))
        column = pa.array([text or None for text in texts], pa.string())
        columns[name] = column.cast(pa.int64()) if is_whole and not as_text else column
    return columns


def _opened(path: Path, options: ReadOptions, note: Note) -> _File:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return ParquetFile(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheet = SheetText(path, options.sheet)
        return CsvFile(sheet, replace(options, sep=",", quote=None, escape=None), note)
    text = TextFile(path, options.encoding or "utf-8")
    if not options.sets_layout and is_arff(text):
        return ArffFile(text, options)
    return CsvFile(text, options, note)


def _require_alike(files: Sequence[_File]) -> None:
    first, *others = files
    if any(type(other) is not type(first) for other in others):
        raise ValueError("the files must be all CSV or all Parquet, or all ARFF and KEEL")
    for other in others:
        if differing := sorted(set(first.schema.names) ^ set(other.schema.names)):
            raise ValueError(
                f"{first.path} and {other.path} must have the same columns, but only one has "
                f"{list_names(differing)}"
            )


def expand(argument: str) -> list[Path]:
    """Not every shell expands wildcards."""
    path = Path(argument)
    paths = [path] if path.exists() else sorted(map(Path, glob.glob(argument, recursive=True)))
    if argument == "-" or any(not (path.is_file() or path.is_dir()) for path in paths):
        raise ValueError(f"{argument} must be a regular file, as it is read more than once")
    if not paths:
        raise ValueError(f"{argument}: no such file")
    for path in paths:
        if path.is_dir():
            pattern = path / "**/*.parquet"
            raise ValueError(f"{path} is a folder. Name its files, as in '{pattern}'.")
    return paths
