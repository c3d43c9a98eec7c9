"""Reads whole rows of files, batch by batch, with some columns in the form that bins need."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cutwise._cli.files import Files, Part
from cutwise._cli.forms import Form, prepare
from cutwise._cli.terminal import note
from cutwise._data.kinds import Values
from cutwise._messages import counted

# The key of the metadata that tells the writer how the input's header spells each name.
SPELLINGS = b"cutwise.spellings"


class Rows(NamedTuple):
    # A column for each field of the schema. Those that the caller replaces are null.
    table: pa.Table
    values: dict[str, Values]
    part: Part


class RowReader:
    """``schema`` has the input's fields, and the metadata that outlives replacing some columns."""

    def __init__(self, files: Files, forms: Mapping[str, Form], *, replaces: bool) -> None:
        self._files, self._forms, self._replaced = files, forms, forms if replaces else {}
        prepare(files, forms)
        schemas = files.schemas
        fields = [
            [pa.field(f.name, pa.null()) if f.name in self._replaced else f for f in schema]
            for schema in schemas
        ]
        unified = pa.unify_schemas(list(map(pa.schema, fields)), promote_options="permissive")
        self.schema = unified.with_metadata(self._kept(dict(schemas[0].metadata or {})))

    def __iter__(self) -> Iterator[Rows]:
        names = self._files.names
        for part in self._parts():
            values = {name: form.read(part, name) for name, form in self._forms.items()}
            nulls = pa.nulls(len(part.table))
            columns = [nulls if name in self._replaced else part.table[name] for name in names]
            yield Rows(pa.table(columns, schema=self.schema), values, part)

    def _parts(self) -> Iterator[Part]:
        """Bins keep every row in its place, but an empty row is nobody to score."""
        n_empty = 0
        for part in self._files.read(self._files.names, "Binning"):
            if self._replaced or not (is_empty := part.empty_rows()).any():
                yield part
                continue
            n_empty += int(is_empty.sum())
            yield part._replace(table=part.table.filter(~is_empty), kept=np.flatnonzero(~is_empty))
        if n_empty:
            note(f"Left out {counted(n_empty, 'empty row')}.")

    def _kept(self, metadata: dict[bytes, bytes]) -> dict[bytes, bytes]:
        # Spark trusts its own copy of the schema over the file's.
        metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
        # pandas would restore a binned column to the type that its notes give.
        if b"pandas" in metadata:
            notes = json.loads(metadata[b"pandas"])
            notes["columns"] = [c for c in notes["columns"] if c["name"] not in self._replaced]
            metadata[b"pandas"] = json.dumps(notes).encode()
        spellings = dict(zip(self._files.names, self._files.header, strict=True))
        return metadata | {SPELLINGS: json.dumps(spellings).encode()}
