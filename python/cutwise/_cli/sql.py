"""The DuckDB connection, and the SQL that reads text as numbers."""

import re
from collections.abc import Mapping
from typing import Any

import duckdb

from cutwise._cli.options import CsvOptions

# Among numbers these can mean nothing else. In lower case.
USUAL_MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")

# Each thread holds a part of the file, and more would not keep the kernels any busier.
_MAX_THREADS = 4
_SETTINGS: dict[str, Any] = {
    "enable_progress_bar": False,
    # Reading a file should neither download anything nor leave a folder behind.
    "autoinstall_known_extensions": False,
    "temp_directory": "",
    # These spend memory on remote files, and the cache would take most of the machine's.
    "enable_external_file_cache": False,
    "disable_parquet_prefetching": True,
    "read_ahead_depth": 0,
}


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    known = dict(connection.sql("SELECT name, value FROM duckdb_settings()").fetchall())
    settings = {**_SETTINGS, "threads": min(_MAX_THREADS, int(known["threads"]))}
    # Not every version of DuckDB has every setting.
    for name in settings.keys() & known.keys():
        connection.execute(f"SET {name} = {literal(settings[name])}")
    return connection


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def call(function: str, path: str, arguments: Mapping[str, Any]) -> str:
    given = [f"{key} = {literal(value)}" for key, value in arguments.items() if value is not None]
    return f"{function}({', '.join([literal(path), *given])})"


def is_marked_missing(text: str, options: CsvOptions) -> str:
    markers = ", ".join(literal(marker.strip()) for marker in ["", *(options.na or [])])
    return f"({text} IS NULL OR trim({text}) IN ({markers}))"


def is_missing_number(text: str, options: CsvOptions) -> str:
    usual = ", ".join(map(literal, USUAL_MISSING))
    return f"({is_marked_missing(text, options)} OR lower(trim({text})) IN ({usual}))"


def number(text: str, options: CsvOptions) -> str:
    """The number in a text, or NULL if it is missing or something else."""
    digits = text
    if options.thousands:
        mark, point = (re.escape(char) for char in (options.thousands, options.decimal))
        # Only whole groups count, so that 1,5 is never read as 15.
        grouped = literal(rf"\s*[+-]?\d{{1,3}}({mark}\d{{3}})+({point}\d*)?\s*")
        digits = (
            f"CASE WHEN regexp_full_match({text}, {grouped}) "
            f"THEN replace({text}, {literal(options.thousands)}, '') ELSE {text} END"
        )
    if options.decimal == ",":
        digits = f"translate({digits}, ',.', '.,')"
    # DuckDB would read a code such as 2024_01 as 202401.
    refused = f"contains({text}, '_')"
    if options.na:
        refused += f" OR {is_marked_missing(text, options)}"
    return f"CASE WHEN NOT ({refused}) THEN nullif(TRY_CAST({digits} AS DOUBLE), 'NaN') END"


def stray_text(text: str, options: CsvOptions) -> str:
    """The text if it is neither a number nor missing, and otherwise NULL."""
    return (
        f"CASE WHEN {number(text, options)} IS NOT NULL THEN NULL "
        f"WHEN NOT {is_missing_number(text, options)} THEN {text} END"
    )
