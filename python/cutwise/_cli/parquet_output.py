"""Writes a Parquet file batch by batch, with a dictionary only where one pays."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cutwise._sources.files.parquet import CODED_TEXT, PLAIN_TEXTS

# A column with this share of distinct values among these first rows has tens of thousands in all.
_SAMPLE_ROWS, _MIN_DISTINCT_SHARE = 2**14, 0.75
_COUNTED_TYPES = (pa.float32(), pa.float64(), *PLAIN_TEXTS)


def with_codes_kept(schema: pa.Schema, columns: Sequence[pa.ChunkedArray]) -> pa.Schema:
    """The schema, with a dictionary for its text that these columns hold as one."""
    fields = []
    for field, column in zip(schema, columns, strict=True):
        is_coded = column.type == CODED_TEXT and field.type in PLAIN_TEXTS
        fields.append(field.with_type(CODED_TEXT) if is_coded else field)
    return pa.schema(fields)


def write_parquet(batches: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    """Each batch is written while the next is made. The schema gives the names and the types."""
    batches = iter(batches)
    if (batch := next(batches, None)) is None:
        pq.ParquetWriter(path, schema).close()
        return
    # Parquet stores text and its dictionary alike, and codes are written without hashing.
    stored = with_codes_kept(schema, batch.columns)
    batch = _as_stored(batch, stored, schema)
    options = {"use_dictionary": _repeating(batch), "store_schema": False}
    with pq.ParquetWriter(path, stored, **options) as writer, ThreadPoolExecutor(1) as thread:
        # This is where Arrow keeps the types that it gives back, which must not be dictionaries.
        types = {b"ARROW:schema": b64encode(schema.serialize())}
        writer.add_key_value_metadata((schema.metadata or {}) | types)
        writing = thread.submit(writer.write_table, batch)
        for batch in batches:
            table = _as_stored(batch, stored, schema)
            writing.result()
            writing = thread.submit(writer.write_table, table)
        writing.result()


def _as_stored(batch: pa.Table, stored: pa.Schema, schema: pa.Schema) -> pa.Table:
    columns = batch.columns
    for at, (field, declared) in enumerate(zip(stored, schema, strict=True)):
        if field.type != declared.type:
            # Another input file may have plain text. A row group has room for one dictionary.
            columns[at] = columns[at].dictionary_encode().unify_dictionaries()
    return pa.table(columns, schema=stored)


def _repeating(table: pa.Table) -> list[str] | bool:
    """The paths of the columns that get a dictionary, or True for all.

    Where values hardly repeat, one takes ten times as long to write and makes the file larger.
    """
    if len(table) < _SAMPLE_ROWS:
        return True
    columns = zip(table.column_names, table[:_SAMPLE_ROWS].columns, strict=True)
    distinct = {name for name, column in columns if _hardly_repeats(column)}
    # Parquet names the fields within a list or a struct in its own way.
    written: list[pq.FileMetaData] = []
    pq.ParquetWriter(pa.MockOutputStream(), table.schema, metadata_collector=written).close()
    return [leaf.path for leaf in written[0].schema if leaf.path not in distinct]


def _hardly_repeats(column: pa.ChunkedArray) -> bool:
    dtype = column.type
    if not (dtype in _COUNTED_TYPES or pa.types.is_integer(dtype) or pa.types.is_timestamp(dtype)):
        return False
    return bool(pc.count_distinct(column).as_py() > _MIN_DISTINCT_SHARE * len(column))
