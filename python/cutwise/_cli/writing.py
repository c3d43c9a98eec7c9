"""Writes output whole or not at all."""

import errno
import gzip
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from cutwise._cli import sql
from cutwise._cli.files import PARQUET_SUFFIXES
from cutwise._drafts import draft_of, scratch_file

STANDARD_OUTPUT = Path("-")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")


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
    """Yields a draft in a folder of its own, which becomes ``path`` if all goes well."""
    try:
        with _draft_of_standard_output() if path == STANDARD_OUTPUT else draft_of(path) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except (OSError, duckdb.IOException) as error:
        name = "to standard output" if path == STANDARD_OUTPUT else path
        raise ValueError(f"cannot write {name}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    """The system's own words, without the draft's path that libraries put around them."""
    reasons = [os.strerror(number) for number in errno.errorcode]
    return max((text for text in reasons if text in str(error)), key=len, default=str(error))


@contextmanager
def _draft_of_standard_output() -> Iterator[Path]:
    with scratch_file() as draft:
        yield draft
        with draft.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()


def write_table(batches: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    name = path.name.lower()
    if path.suffix and not name.endswith((*PARQUET_SUFFIXES, *_TEXT_SUFFIXES)):
        raise ValueError(
            f"the output must end in .csv, .tsv, .csv.gz, .tsv.gz or .parquet, got {path}"
        )
    with whole(path) as draft:
        if name.endswith(PARQUET_SUFFIXES):
            _write_parquet(batches, schema, draft)
        else:
            sep = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            _write_csv(batches, schema, draft, sep, compressed=name.endswith(".gz"))


def _write_parquet(batches: Iterable[pa.Table], schema: pa.Schema, draft: Path) -> None:
    with pq.ParquetWriter(draft, schema) as writer:
        for batch in batches:
            writer.write_table(batch)


def _write_csv(
    batches: Iterable[pa.Table], schema: pa.Schema, draft: Path, sep: str, *, compressed: bool
) -> None:
    """DuckDB quotes only the fields that need it, but cannot append to a file."""
    piece = draft.with_name("piece")
    with (
        sql.connect() as connection,
        gzip.open(draft, "wb", compresslevel=6) if compressed else draft.open("wb") as file,
    ):

        def append(table: pa.Table, *, header: bool) -> None:
            connection.from_arrow(table).write_csv(str(piece), sep=sep, header=header)
            with piece.open("rb") as written:
                shutil.copyfileobj(written, file)
            piece.unlink()

        append(schema.empty_table(), header=True)
        for batch in batches:
            append(batch, header=False)
