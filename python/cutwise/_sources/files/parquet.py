"""A Parquet file, as batches of typed columns."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cutwise._messages import list_names
from cutwise._sources.files.options import numbered

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
PLAIN_TEXTS = (pa.string(), pa.large_string())
CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
# A longer dictionary would cost each batch more than its codes save.
_MAX_DICTIONARY_BYTES = 2**15


class ParquetFile:
    hint = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Nanoseconds reach only from 1677 to 2262, and Arrow lets other INT96 times wrap around.
        self._int96_unit = "us"
        with self._opened() as parquet:
            self.schema = parquet.schema_arrow
            self.n_rows = parquet.metadata.num_rows
            is_int96 = [leaf.physical_type == "INT96" for leaf in parquet.schema]
            writer_keys = parquet.metadata.metadata or {}
        self.header = self.schema.names
        self.numbered = numbered([name or f"C{at}" for at, name in enumerate(self.header)])
        if len(set(self.header)) < len(self.header):
            raise ValueError(f"{path} has two columns of one name: {list_names(self.header)}")
        if not any(is_int96):
            return
        leaves = iter(is_int96)
        in_utc = pa.schema([_in_utc(field, leaves) for field in self.schema], self.schema.metadata)
        if any(key.startswith(b"org.apache.spark.") for key in writer_keys):
            self.schema = in_utc
        else:
            pairs = zip(in_utc, self.schema, strict=True)
            self._keep_nanoseconds([new.name for new, old in pairs if new != old])

    def batches(self, names: Sequence[str], n_rows: int) -> Iterator[pa.Table]:
        """Text of few levels comes as a dictionary, which spares making and hashing each value."""
        coded = [name for name in names if name in self._coded_texts]
        schema = pa.schema(map(self.schema.field, names))
        for at in map(schema.get_field_index, coded):
            schema = schema.set(at, schema.field(at).with_type(CODED_TEXT))
        for table in self._as_stored(names, n_rows, coded):
            yield table if table.schema == schema else table.cast(schema)

    def _as_stored(
        self, names: Sequence[str], n_rows: int, coded: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        # Each row group has a dictionary of its own, and so ends a batch early. Its pieces are
        # joined again, unless the file declares a dictionary, whose codes may be too narrow.
        is_declared = any(pa.types.is_dictionary(self.schema.field(name).type) for name in names)
        pieces, n_held = [], 0
        with self._opened(coded) as parquet:
            for batch in parquet.iter_batches(n_rows, columns=names):
                pieces.append(batch)
                n_held += len(batch)
                if is_declared or n_held >= n_rows:
                    yield pa.Table.from_batches(pieces).select(names)
                    pieces, n_held = [], 0
        if pieces:
            yield pa.Table.from_batches(pieces).select(names)

    @cached_property
    def _coded_texts(self) -> set[str]:
        """The columns of text that every row group stores as codes of a short dictionary."""
        texts = {field.name for field in self.schema if field.type in PLAIN_TEXTS}
        with self._opened() as parquet:
            groups = list(map(parquet.metadata.row_group, range(parquet.num_row_groups)))
            # A field within another has a path of several names.
            places = {
                leaf.name: at for at, leaf in enumerate(parquet.schema) if leaf.name == leaf.path
            }
        return {
            name
            for name, at in places.items()
            if name in texts and all(_has_few_levels(group.column(at)) for group in groups)
        }

    def _keep_nanoseconds(self, names: Sequence[str]) -> None:
        """Hive and Impala store them. They are kept if every time is within their reach."""
        self._int96_unit = "ns"
        with self._opened() as parquet:
            fine = parquet.schema_arrow
        self._int96_unit = "us"
        for table in self._as_stored(names, 2**16):
            try:
                table.cast(pa.schema(map(fine.field, names)))
            except pa.ArrowInvalid:
                return
        self.schema = fine
        self._int96_unit = "ns"

    @contextmanager
    def _opened(self, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(os.fsencode(self.path.absolute())) as file:
            try:
                yield pq.ParquetFile(
                    file,
                    # Without a buffer, a whole row group is read at once, however large.
                    buffer_size=2**20,
                    pre_buffer=False,
                    read_dictionary=coded,
                    page_checksum_verification=True,
                    coerce_int96_timestamp_unit=self._int96_unit,
                )
            except (ValueError, OSError) as error:
                fault = "is cut short, damaged or not Parquet"
                raise ValueError(f"{self.path} {fault}: {error}") from error


def _has_few_levels(chunk: pq.ColumnChunkMetaData) -> bool:
    """A writer may give up its dictionary midway. A plain text takes at least four bytes."""
    return (
        chunk.has_dictionary_page
        # Arrow cannot read these into a dictionary.
        and not any(encoding.startswith("DELTA") for encoding in chunk.encodings)
        and chunk.data_page_offset - chunk.dictionary_page_offset <= _MAX_DICTIONARY_BYTES
        and chunk.total_uncompressed_size <= _MAX_DICTIONARY_BYTES + 2 * chunk.num_values
    )


def _in_utc(field: pa.Field, is_int96: Iterator[bool]) -> pa.Field:
    """Gives a zone to the INT96 times at any depth. ``is_int96`` tells of each leaf in turn."""
    dtype = field.type
    inner = [_in_utc(dtype.field(at), is_int96) for at in range(dtype.num_fields)]
    if pa.types.is_struct(dtype):
        return field.with_type(pa.struct(inner))
    if pa.types.is_map(dtype):
        return field.with_type(pa.map_(*inner[0].type))
    if inner:
        return field.with_type(pa.list_(inner[0])) if inner[0] != dtype.field(0) else field
    return field.with_type(pa.timestamp("us", "UTC")) if next(is_int96) else field
