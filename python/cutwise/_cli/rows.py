"""Reads whole rows of files, batch by batch, with some columns as numbers."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from cutwise._cli.files import Files
from cutwise._cli.values import check_numbers
from cutwise._types import Column

# The key of the metadata that tells the writer how the input's header spells each name.
SPELLINGS = b"cutwise.spellings"


class Rows(NamedTuple):
    # A column for each field of the schema. Those that are read as numbers are null.
    table: pa.Table
    numbers: dict[str, Column]
    path: Path
    # Counted from 1 in each file.
    first_row: int


class RowReader:
    """``schema`` has the input's fields, and the metadata that outlives replacing ``numbers``."""

    def __init__(self, files: Files, numbers: Sequence[str], float32: Collection[str]) -> None:
        self._files, self._numbers, self._float32 = files, dict.fromkeys(numbers), set(float32)
        for name in numbers:
            check_numbers(name, files.types(name))
        schemas = [file.schema for file in files.files]
        fields = [
            [pa.field(f.name, pa.null()) if f.name in self._numbers else f for f in schema]
            for schema in schemas
        ]
        unified = pa.unify_schemas(list(map(pa.schema, fields)), promote_options="permissive")
        self.schema = unified.with_metadata(self._kept(dict(schemas[0].metadata or {})))

    def __iter__(self) -> Iterator[Rows]:
        names = self._files.names
        for part in self._files.read(names, "Binning"):
            numbers = {n: part.numbers(n, float32=n in self._float32) for n in self._numbers}
            nulls = pa.nulls(len(part.table))
            columns = [nulls if name in numbers else part.table[name] for name in names]
            yield Rows(pa.table(columns, schema=self.schema), numbers, part.path, part.first_row)

    def _kept(self, metadata: dict[bytes, bytes]) -> dict[bytes, bytes]:
        # Spark trusts its own copy of the schema over the file's.
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
        # pandas would restore a binned column to the type that its notes give.
        if b"pandas" in metadata:
            notes = json.loads(metadata[b"pandas"])
            notes["columns"] = [c for c in notes["columns"] if c["name"] not in self._numbers]
            metadata[b"pandas"] = json.dumps(notes).encode()
        spellings = dict(zip(self._files.names, self._files.files[0].header, strict=True))
        return metadata | {SPELLINGS: json.dumps(spellings).encode()}
