"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cutwise._discretizers.reports import Reports
from cutwise._saving.files import load

DataFiles = Annotated[
    list[str],
    typer.Argument(
        help="CSV, TSV, ARFF or KEEL, also as .gz, Parquet or .xlsx, with like columns."
    ),
]
Bins = Annotated[
    Path, typer.Argument(help="A file from 'cutwise fit', 'scorecard' or cutwise.save.")
]
Weight = Annotated[
    str | None,
    typer.Option("--weight", "-w", help="The column of weights.", rich_help_panel="Columns"),
]
MaxCells = Annotated[
    int, typer.Option(min=2, max=10**8, help="Exact up to this many distinct values per column.")
]
TableOutput = Annotated[
    Path,
    typer.Option(
        "--output",
        "-o",
        help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. By default CSV is printed.",
        show_default=False,
    ),
]


def examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"cutwise {line}" for line in lines)])


def load_bins(path: Path) -> Any:
    """A discretizer or a scorecard."""
    if not isinstance(fitted := load(path), Reports):
        raise ValueError(f"{path} holds a {type(fitted).__name__}, which only Python can use")
    return fitted
