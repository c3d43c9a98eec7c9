"""The flags and arguments that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from cutwise._cli.terminal import note, progress_bar, reporting
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ReadOptions

KINDS_HELP = "all, or some of number, category and time, with commas between."

DataFiles = Annotated[
    list[str],
    typer.Argument(
        help="CSV, TSV, ARFF or KEEL, also as .gz, Parquet or .xlsx, with like columns."
    ),
]
SavedFile = Annotated[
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


def flags_in(panel: str) -> Callable[..., object]:
    def flag(text: str, *names: str, **settings: Any) -> object:
        return typer.Option(*names, help=text, rich_help_panel=panel, **settings)

    return flag


_reading = flags_in("Reading files")
column_flag = flags_in("Columns")
method_flag = flags_in("Method")
parameter_flag = flags_in("Parameters of single methods")


@dataclass(frozen=True)
class ReadFlags(ReadOptions):
    sep: Annotated[
        str | None, _reading("The separator, such as ';', ' ' or tab. By default it is found.")
    ] = None
    decimal: Annotated[
        str | None, _reading("The decimal mark: '.' or ','. By default it is found.")
    ] = None
    thousands: Annotated[
        str | None, _reading("The mark between thousands. By default it is found.")
    ] = None
    encoding: Annotated[
        str | None, _reading("Any of Python's, such as cp1252 or utf-16.", show_default="utf-8")
    ] = None
    sheet: Annotated[str | None, _reading("The sheet of a workbook.", show_default="the first")] = (
        None
    )
    skip: Annotated[int | None, _reading("The number of lines to skip at the top.", min=0)] = None
    header: Annotated[
        bool | None,
        _reading("Whether the first row names the columns. By default its values decide."),
    ] = None
    header_rows: Annotated[
        int | None, _reading("How many rows the header has. The first gives the names.", min=1)
    ] = None
    names: Annotated[str | None, _reading("Names for all columns, with commas between.")] = None
    na: Annotated[list[str] | None, _reading("A marker of missing values. Repeatable.")] = None
    quote: Annotated[
        str | None, _reading("The quotation mark, or '' for none.", show_default='"')
    ] = None
    escape: Annotated[
        str | None, _reading("What precedes a quotation mark in a field. By default it is doubled.")
    ] = None
    comment: Annotated[str | None, _reading("The character that starts a comment line.")] = None
    date_order: Annotated[
        str | None,
        _reading("dmy, mdy or ymd, for dates such as 01/02/2024. By default it is found."),
    ] = None
    time_format: Annotated[
        list[str] | None,
        _reading("How times are spelt, if that cannot be found, as in %d/%m/%Y. Repeatable."),
    ] = None

    def open(self, arguments: Sequence[str]) -> Files:
        return Files(arguments, self, note, progress_bar)


@dataclass(frozen=True)
class ColumnOptions:
    target: Annotated[
        str | None,
        column_flag(
            "The column of class labels or amounts. By default KEEL's output.", "--target", "-t"
        ),
    ] = None
    columns: Annotated[
        list[str] | None,
        column_flag(
            "The columns to bin, with commas between. By default those of --kinds.",
            "--columns",
            "-c",
        ),
    ] = None
    exclude: Annotated[
        list[str] | None, column_flag("Columns to leave alone.", "--exclude", "-x")
    ] = None
    kinds: Annotated[str | None, column_flag(KINDS_HELP, show_default="number")] = None
    categorical: Annotated[
        list[str] | None, column_flag("Columns to bin as categories, such as postcodes.")
    ] = None
    skip_unlabelled: Annotated[
        bool, column_flag("Leave out rows whose target is missing.", "--skip-unlabelled")
    ] = False


def command(function: Callable[..., int | None]) -> Callable[..., None]:
    """Shows Typer each field of a dataclass parameter as a flag, and reports failures.

    A command that has done its work may still return an exit status.
    """
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if is_dataclass(parameter.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(function)
    def run(**flags: Any) -> None:
        with reporting():
            for name, group in groups.items():
                flags[name] = group(**{field: flags.pop(field) for field in fields[name]})
            status = function(**flags)
        if status:
            raise typer.Exit(status)

    flat = []
    for parameter in parameters:
        shown = fields[parameter.name].values() if parameter.name in groups else [parameter]
        flat += [flag.replace(kind=inspect.Parameter.KEYWORD_ONLY) for flag in shown]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
