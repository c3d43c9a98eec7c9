"""Writes output whole or not at all."""

import gzip
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cutwise._cli.spelling import as_text
from cutwise._drafts import draft_of, scratch_file
from cutwise._extras import require
from cutwise._reports.report import Report, printable
from cutwise._sources.files.numbers import is_numeric
from cutwise._sources.files.parquet import PARQUET_SUFFIXES

STDOUT = Path("-")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_ROWS_PER_WRITE = 2**16
# A signed number is no formula.
_FORMULA = re.compile(r"\s*(?![+-](inf|[\d.]+(e[+-]?\d+)?)$)[=+@-]")


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuses before the work is done, and not after."""
    if path is None or path == STDOUT:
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
        with _draft_of_standard_output() if path == STDOUT else draft_of(path) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "to standard output" if path == STDOUT else path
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


def write_table(
    batches: Iterable[pa.Table], schema: pa.Schema, path: Path, spellings: Mapping[str, str]
) -> None:
    """``spellings`` has the names that the input's header writes in another way."""
    name = path.name.lower()
    if path.suffix and not name.endswith((*PARQUET_SUFFIXES, *_TEXT_SUFFIXES)):
        raise ValueError(
            f"the output must end in .csv, .tsv, .csv.gz, .tsv.gz or .parquet, got {path}"
        )
    header = [spellings.get(column, column) for column in schema.names]
    with whole(path) as draft:
        if name.endswith(PARQUET_SUFFIXES):
            # Few programs read a Parquet file that repeats a name.
            header = header if len(set(header)) == len(header) else schema.names
            schema = pa.schema(map(pa.Field.with_name, schema, header), schema.metadata)
            with pq.ParquetWriter(draft, schema) as writer:
                for batch in batches:
                    writer.write_table(pa.table(batch.columns, schema=schema))
            return
        sep = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        with gzip.open(draft, "wb", 6) if name.endswith(".gz") else draft.open("wb") as file:
            names = _fields(pa.array([text or None for text in header], "string"), sep)
            file.write(f"{sep.join(names.to_pylist())}\n".encode())
            for batch in (part for table in batches for part in table.to_batches(_ROWS_PER_WRITE)):
                fields = [_fields(column, sep) for column in batch.columns]
                lines = pc.binary_join_element_wise(*fields, sep).to_numpy(zero_copy_only=False)
                file.write("\n".join([*lines, ""]).encode())


def _fields(column: pa.Array, sep: str) -> pa.Array:
    """Arrow's own writer quotes every text."""
    text = as_text(column)
    if is_numeric(column.type):
        return text.fill_null("")
    # An empty text is quoted to tell it from a null, and a # lest it start a comment.
    needed = pc.match_substring_regex(text, f'["\r\n#{sep}]|^$')
    if needed.true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(needed, quoted, text)
    return text.fill_null("")


def cell_for(path: Path) -> Callable[[str], str]:
    """In a text file, an apostrophe keeps a name from being run as a formula."""
    if path.name.lower().endswith(PARQUET_SUFFIXES):
        return str
    return lambda text: f"'{text}" if _FORMULA.match(text) else text


def write_report(report: Report, path: Path) -> None:
    as_cell = cell_for(path)
    columns = report.to_dict()
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            columns[name] = [None if value is None else as_cell(str(value)) for value in values]
    table = pa.table(columns)
    write_table([table], table.schema, path, spellings={})


def check_plot(path: Path, inputs: Iterable[Path]) -> None:
    check_output(path, inputs)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf, got {path}")
    require("matplotlib", "plot")


def write_plot(figure: Any, path: Path) -> None:
    with whole(path) as draft:
        figure.savefig(draft, format=path.suffix.lower()[1:], dpi=150)
