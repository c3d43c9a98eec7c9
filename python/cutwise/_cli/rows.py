"""Reads whole rows of files, batch by batch, with some columns as numbers."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cutwise._cli import sql
from cutwise._cli.contents import is_numeric_type, remedy
from cutwise._cli.files import File, Files, batch_rows
from cutwise._cli.terminal import progress_bar, quoted
from cutwise._data.table import read_table
from cutwise._types import Column

_ALSO_BINNED = ("VARCHAR", "BOOLEAN", '"NULL"')
_Rows = tuple[pa.Table, dict[str, Column]]


class Rows(NamedTuple):
    # A column for each field of the schema. Those that are read as numbers may hold anything.
    table: pa.Table
    numbers: dict[str, Column]
    path: Path
    # Counted from 1 in each file.
    first_row: int


class RowReader:
    """``schema`` has the input's fields, and the metadata that outlives replacing ``numbers``."""

    def __init__(self, files: Files, numbers: Sequence[str], float32: Collection[str]) -> None:
        self._files, self._binned, self._float32 = files, list(numbers), set(float32)
        self._input_schema = self._read_schema()
        self.schema = self._input_schema.with_metadata(self._kept_metadata())

    def __iter__(self) -> Iterator[Rows]:
        files = self._files
        read = self._parquet_rows if files.is_parquet else self._csv_rows
        with progress_bar("Binning", files.count_rows() if files.is_parquet else None) as advance:
            for file in files.files:
                first_row = 1
                for table, numbers in read(file):
                    yield Rows(table, numbers, file.path, first_row)
                    first_row += len(table)
                    advance(len(table))

    def _read_schema(self) -> pa.Schema:
        if not self._files.is_parquet:
            return pa.schema([(name, pa.string()) for name in self._files.names])
        schemas = [pq.read_schema(path) for path in self._files.paths]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        if renamed := [name for name in self._binned if name not in schema.names]:
            raise ValueError(
                f"{self._files}: the column read as {renamed[0]!r} has another name in the file. "
                "Names must not be empty or differ only in case, so rename it and fit again."
            )
        return schema

    def _kept_metadata(self) -> dict[bytes, bytes]:
        """pandas would restore a binned column to the type that its notes give."""
        metadata = dict(self._input_schema.metadata or {})
        # Spark trusts its own copy of the schema over the file's.
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
        if b"pandas" in metadata:
            notes = json.loads(metadata[b"pandas"])
            notes["columns"] = [c for c in notes["columns"] if c["name"] not in self._binned]
            metadata[b"pandas"] = json.dumps(notes).encode()
        return metadata

    def _parquet_rows(self, file: File) -> Iterator[_Rows]:
        """Through DuckDB, the other columns would lose their time zones and categories."""
        schema = self._input_schema
        for name in self._binned:
            if not (is_numeric_type(file.types[name]) or file.types[name] in _ALSO_BINNED):
                raise ValueError(
                    f"{file.path}: column {name!r} is of type {file.types[name]}, not numbers"
                )
        texts = [name for name in self._binned if file.types[name] == "VARCHAR"]
        first_row = 1
        for batch in self._parquet_batches(file):
            table = pa.table(batch).select(schema.names)
            typed = [name for name in self._binned if name not in texts]
            numbers = dict(zip(*read_table(table.select(typed)), strict=True)) if typed else {}
            if texts:
                with sql.connect() as connection:
                    listed = ", ".join(self._parsing(texts))
                    parsed = pa.table(connection.from_arrow(table.select(texts)).select(listed))
                numbers |= self._parsed_numbers(texts, parsed.columns, file, first_row)
            yield table if table.schema == schema else table.cast(schema), numbers
            first_row += len(table)

    def _parquet_batches(self, file: File) -> Iterator[pa.RecordBatch]:
        # Without a buffer, a whole row group is read at once, however large.
        with (
            self._files.reading(file.path),
            pq.ParquetFile(file.path, buffer_size=2**20, pre_buffer=False) as parquet,
        ):
            yield from parquet.iter_batches(batch_rows(len(file.types)))

    def _csv_rows(self, file: File) -> Iterator[_Rows]:
        names, binned, first_row = self._files.names, list(self._binned), 1
        kept = ["NULL" if name in binned else sql.identifier(name) for name in names]
        for batch in self._files.batches(file, [*kept, *self._parsing(binned)]):
            numbers = self._parsed_numbers(binned, batch.columns[len(names) :], file, first_row)
            yield pa.table(batch.columns[: len(names)], names), numbers
            first_row += len(batch)

    def _parsing(self, names: list[str]) -> list[str]:
        """Two expressions per column: its numbers, and the texts that stand among them."""
        options, readers = self._files.options, (sql.number, sql.stray_text)
        return [read(sql.identifier(name), options) for name in names for read in readers]

    def _parsed_numbers(
        self, names: list[str], parsed: list[Any], file: File, first_row: int
    ) -> dict[str, Column]:
        numbers = {}
        for name, values, strays in zip(names, parsed[::2], parsed[1::2], strict=True):
            if strays.null_count < len(strays):
                row = pc.index(pc.is_valid(strays), True).as_py()
                text = strays[row].as_py()
                raise ValueError(
                    f"{file.path}, row {first_row + row:,}: column {name!r} holds {quoted(text)}, "
                    f"not a number. {remedy(text, self._files.options)}"
                )
            # Read as float64, the text of a float32 cut could fall below that cut.
            float32 = name in self._float32
            with np.errstate(over="ignore"):
                numbers[name] = values.to_numpy().astype("f4" if float32 else "f8", copy=False)
        return numbers
