"""The flags and arguments that several commands share."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, field, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from cutwise._cli.terminal import note, progress_bar, reporting
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ReadOptions

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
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


def flags_in(panel: str | None) -> Callable[..., Any]:
    """Gives a function that declares a dataclass's field as a flag in this panel of the help."""

    def flag(text: str, *names: str, default: object = None, **settings: Any) -> Any:
        option = typer.Option(*names, help=text, rich_help_panel=panel, **settings)
        return field(default=default, metadata={"option": option})

    return flag


_reading = flags_in("Reading files")
column_flag = flags_in("Columns")
method_flag = flags_in("Method")
parameter_flag = flags_in("Parameters of single methods")


@dataclass(frozen=True)
class ReadFlags(ReadOptions):
    sep: str | None = _reading("The separator, such as ';', ' ' or tab. By default it is found.")
    decimal: str | None = _reading("The decimal mark: '.' or ','. By default it is found.")
    thousands: str | None = _reading("The mark between thousands. By default it is found.")
    encoding: str | None = _reading(
        "Any of Python's, such as cp1252 or utf-16.", show_default="utf-8"
    )
    sheet: str | None = _reading("The sheet of a workbook.", show_default="the first")
    skip: int | None = _reading("The number of lines to skip at the top.", min=0)
    header: bool | None = _reading(
        "Whether the first row names the columns. By default its values decide."
    )
    header_rows: int | None = _reading(
        "How many rows the header has. The first gives the names.", min=1
    )
    names: str | None = _reading("Names for all columns, with commas between.")
    na: list[str] | None = _reading("A marker of missing values. Repeatable.")
    quote: str | None = _reading("The quotation mark, or '' for none.", show_default='"')
    escape: str | None = _reading(
        "What precedes a quotation mark in a field. By default it is doubled."
    )
    comment: str | None = _reading("The character that starts a comment line.")
    date_order: str | None = _reading(
        "dmy, mdy or ymd, for dates such as 01/02/2024. By default it is found."
    )
    time_format: list[str] | None = _reading(
        "How times are spelt, if that cannot be found, as in %d/%m/%Y. Repeatable."
    )

    def open(self, arguments: Sequence[str]) -> Files:
        return Files(arguments, self, note, progress_bar)


@dataclass(frozen=True)
class ColumnOptions:
    target: str | None = column_flag(
        "The column of class labels or amounts. By default KEEL's output.", "--target", "-t"
    )
    columns: list[str] | None = column_flag(
        "The columns to bin, with commas between. By default those of --kinds.", "--columns", "-c"
    )
    exclude: list[str] | None = column_flag("Columns to leave alone.", "--exclude", "-x")
    kinds: str | None = column_flag(KINDS_HELP, show_default="number")
    categorical: list[str] | None = column_flag("Columns to bin as categories, such as postcodes.")
    skip_unlabelled: bool = column_flag(
        "Leave out rows whose target is missing.", "--skip-unlabelled", default=False
    )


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

    @wraps(function)
    def run(**flags: Any) -> None:
        with reporting():
            for name, group in groups.items():
                flags[name] = group(**{flag.name: flags.pop(flag.name) for flag in fields(group)})
            status = function(**flags)
        if status:
            raise typer.Exit(status)

    flat: list[inspect.Parameter] = []
    for parameter in parameters:
        if parameter.name in groups:
            flat += map(_as_parameter, fields(groups[parameter.name]))
        else:
            flat.append(parameter.replace(kind=_KEYWORD))
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _as_parameter(flag: Field[Any]) -> inspect.Parameter:
    annotation = Annotated[flag.type, flag.metadata["option"]]  # type: ignore[name-defined]
    return inspect.Parameter(flag.name, _KEYWORD, default=flag.default, annotation=annotation)
