"""The input files, as one table that DuckDB can read any number of times."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from cutwise._analysis.fitted import list_names
from cutwise._cli import dialect, sql
from cutwise._cli.options import CsvOptions

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_VALUES_PER_BATCH = 2**21
# Fewer rows would cost more to merge into a column's summary than to summarize.
_MIN_BATCH_ROWS = 2**16


class File(NamedTuple):
    path: Path
    # What follows FROM.
    source: str
    # DuckDB's type of each column. In a CSV file all are text.
    types: dict[str, str]
    hint: str


class Files:
    def __init__(self, arguments: Sequence[str], options: CsvOptions) -> None:
        self.paths = [path for argument in arguments for path in _expand(argument)]
        kinds = {path.suffix.lower() in PARQUET_SUFFIXES for path in self.paths}
        if len(kinds) > 1:
            raise ValueError("the files must be all CSV or all Parquet")
        self.is_parquet, self.options = kinds.pop(), options
        self._connection = sql.connect()
        self.files = [self._open(path) for path in self.paths]
        first, *others = self.files
        self.names, self.hint = list(first.types), first.hint
        for other in others:
            if differing := sorted(first.types.keys() ^ other.types.keys()):
                raise ValueError(
                    f"{first.path} and {other.path} must have the same columns, but only one has "
                    f"{list_names(differing)}"
                )

    def __str__(self) -> str:
        return str(self.paths[0]) if len(self.paths) == 1 else f"the {len(self.paths):,} files"

    def lacking(self, error: Exception) -> ValueError:
        """The error for a column that was not found, with its likely cause."""
        unnamed = not self.is_parquet and self.names[0].rstrip("0") == "column"
        hint = " If the first row holds the names, pass --header; otherwise use these, or --names."
        return ValueError(f"{self}: {error}{self.hint or (hint if unnamed else '')}")

    def rows(self, file: File, query: str) -> list[tuple[Any, ...]]:
        with self.reading(file.path):
            return self._connection.sql(query).fetchall()

    def batches(self, file: File, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The values of these SQL expressions, in the order of the file's rows."""
        listed = ", ".join(f"{column} AS c{position}" for position, column in enumerate(columns))
        with self.reading(file.path):
            relation = self._connection.sql(f"SELECT {listed} FROM {file.source}")
            with relation.to_arrow_reader(batch_rows(len(columns))) as reader:
                for batch in reader:
                    yield pa.table(batch)

    def count_rows(self) -> int:
        return sum(
            self.rows(file, f"SELECT count(*) FROM {file.source}")[0][0] for file in self.files
        )

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if isinstance(error, duckdb.OutOfMemoryException | MemoryError):
                raise MemoryError from error
            explained = dialect.explain(error, path)
            if self.is_parquet:
                cause = (
                    str(explained)
                    .removeprefix(f"{path}: ")
                    .replace(str(path.absolute()), path.name)
                )
                explained = ValueError(f"{path} is cut short, damaged or not Parquet: {cause}")
            raise explained from error

    def _open(self, path: Path) -> File:
        # This raises the system's own error if the file may not be read.
        path.open("rb").close()
        if path.stat().st_size == 0:
            raise ValueError(f"{path} is empty")
        with self.reading(path):
            if self.is_parquet:
                arguments: Mapping[str, Any] = {"hive_partitioning": False}
                source, hint = sql.call("read_parquet", dialect.pattern(path), arguments), ""
            else:
                arguments, hint = dialect.csv_layout(self._connection, path, self.options)
                source = sql.call("read_csv", dialect.pattern(path), arguments)
            relation = self._connection.sql(f"FROM {source}")
            types = dict(zip(relation.columns, map(str, relation.types), strict=True))
        return File(path, source, types, hint)


def batch_rows(n_columns: int) -> int:
    return max(_MIN_BATCH_ROWS, _VALUES_PER_BATCH // n_columns)


def _expand(argument: str) -> list[Path]:
    """Not every shell expands wildcards."""
    path = Path(argument)
    paths = [path] if path.exists() else sorted(map(Path, glob.glob(argument, recursive=True)))
    if argument == "-" or any(not (path.is_file() or path.is_dir()) for path in paths):
        raise ValueError(f"{argument} must be a regular file, as it is read more than once")
    if not paths:
        raise ValueError(f"{argument}: no such file")
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name its files, as in '{path / '*.parquet'}'.")
    return paths
