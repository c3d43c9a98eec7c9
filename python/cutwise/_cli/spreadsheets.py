"""Text of our making that holds users' names, in files that a spreadsheet may open."""

import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from cutwise._cli.parquet_file import PARQUET_SUFFIXES
from cutwise._cli.writing import write_table
from cutwise._reports.report import Report

# A signed number is no formula.
_FORMULA = re.compile(r"\s*(?![+-](inf|[\d.]+(e[+-]?\d+)?)$)[=+@-]")


def cell_for(path: Path) -> Callable[[str], str]:
    """In a text file, an apostrophe keeps a name from being run as a formula."""
    if path.name.lower().endswith(PARQUET_SUFFIXES):
        return str
    return lambda text: f"'{text}" if _FORMULA.match(text) else text


def write_report(report: Report, path: Path) -> None:
    as_cell, columns = cell_for(path), report.to_dict()
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            columns[name] = [own if own is None else as_cell(str(own)) for own in values]
    table = pa.table(columns)
    write_table([table], table.schema, path)
