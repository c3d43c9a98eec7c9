"""Writes output whole or not at all."""

import gzip
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cutwise._cli.parquet_file import PARQUET_SUFFIXES
from cutwise._cli.rows import SPELLINGS
from cutwise._cli.values import is_text, plain_type
from cutwise._drafts import draft_of, scratch_file
from cutwise._reports.report import printable

STANDARD_OUTPUT = Path("-")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_ROWS_PER_WRITE = 2**16
# Spelling values should neither download anything nor leave a folder behind.
_DUCKDB_SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuses before the work is done, and not after."""
    if path == STANDARD_OUTPUT:
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder, but the output must be a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(path.samefile(given) for given in inputs):
        raise ValueError(f"{path} is also an input, and would be lost. Choose another output.")


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yields a draft, which becomes ``path`` if all goes well."""
    try:
        with _draft_of_standard_output() if path == STANDARD_OUTPUT else draft_of(path) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "to standard output" if path == STANDARD_OUTPUT else path
        cause = os.strerror(error.errno) if error.errno else error
        raise ValueError(f"cannot write {name}: {cause}") from error


@contextmanager
def _draft_of_standard_output() -> Iterator[Path]:
    with scratch_file() as draft:
        yield draft
        with draft.open("rb") as file:
            if sys.stdout.isatty():
                # A terminal would obey the control codes in a name or a level.
                for line in file:
                    print(printable(line.decode(errors="backslashreplace").removesuffix("\n")))
            else:
                shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()


def write_table(batches: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    name = path.name.lower()
    if path.suffix and not name.endswith((*PARQUET_SUFFIXES, *_TEXT_SUFFIXES)):
        raise ValueError(
            f"the output must end in .csv, .tsv, .csv.gz, .tsv.gz or .parquet, got {path}"
        )
    metadata = dict(schema.metadata or {})
    spellings = json.loads(metadata.pop(SPELLINGS, b"{}"))
    header = [spellings.get(column, column) for column in schema.names]
    with whole(path) as draft:
        if name.endswith(PARQUET_SUFFIXES):
            # Few programs read a Parquet file that repeats a name.
            header = header if len(set(header)) == len(header) else schema.names
            schema = pa.schema(map(pa.Field.with_name, schema, header), metadata)
            with pq.ParquetWriter(draft, schema) as writer:
                for batch in batches:
                    writer.write_table(pa.table(batch.columns, schema=schema))
            return
        sep = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        with (
            duckdb.connect(config=_DUCKDB_SETTINGS) as connection,
            gzip.open(draft, "wb", 6) if name.endswith(".gz") else draft.open("wb") as file,
        ):
            names = _fields(pa.array([text or None for text in header], "string"), sep, connection)
            file.write(f"{sep.join(names.to_pylist())}\n".encode())
            for batch in (part for table in batches for part in table.to_batches(_ROWS_PER_WRITE)):
                fields = [_fields(column, sep, connection) for column in batch.columns]
                lines = pc.binary_join_element_wise(*fields, sep).to_numpy(zero_copy_only=False)
                file.write("\n".join([*lines, ""]).encode())


def _fields(column: pa.Array, sep: str, connection: duckdb.DuckDBPyConnection) -> pa.Array:
    """Arrow's own writer quotes every text, drops the point of 1.0, and cannot write a list."""
    kind = plain_type(column.type)
    if pa.types.is_integer(kind) or pa.types.is_decimal256(kind) or pa.types.is_float16(kind):
        return column.cast(pa.string()).fill_null("")
    if not is_text(kind):
        try:
            spelt = pa.table(connection.from_arrow(pa.table({"c": column})).select("c::TEXT"))
            column = spelt[0].combine_chunks()
        except duckdb.NotImplementedException:
            values = column.to_pylist()
            column = pa.array([v if v is None else json.dumps(v, default=str) for v in values])
    text = column.cast(pa.string())
    # An empty text is quoted to tell it from a null, and a # lest it start a comment.
    needed = pc.match_substring_regex(text, f'["\r\n#{sep}]|^$')
    if needed.true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(needed, quoted, text)
    return text.fill_null("")
