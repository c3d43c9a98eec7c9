"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from cutwise._cli.terminal import reporting
from cutwise._saving.reading import check_flags

KINDS_HELP = "all, or some of number, category and time, with commas between."


def flags_in(panel: str) -> Callable[..., Any]:
    def flag(text: str, *names: str, **settings: Any) -> Any:
        return typer.Option(*names, help=text, rich_help_panel=panel, **settings)

    return flag


_csv, column_flag = flags_in("Reading files"), flags_in("Columns")
method_flag, parameter_flag = flags_in("Method"), flags_in("Parameters of single methods")


@dataclass(frozen=True)
class CsvOptions:
    sep: Annotated[
        str | None, _csv("The separator, such as ';', ' ' or tab. By default it is found.")
    ] = None
    decimal: Annotated[
        str | None, _csv("The decimal mark: '.' or ','. By default it is found.")
    ] = None
    thousands: Annotated[
        str | None, _csv("The mark between thousands. By default it is found.")
    ] = None
    encoding: Annotated[
        str | None, _csv("Any of Python's, such as cp1252 or utf-16.", show_default="utf-8")
    ] = None
    sheet: Annotated[str | None, _csv("The sheet of a workbook.", show_default="the first")] = None
    skip: Annotated[int | None, _csv("The number of lines to skip at the top.", min=0)] = None
    header: Annotated[
        bool | None,
        _csv("Whether the first row names the columns. By default its values decide."),
    ] = None
    header_rows: Annotated[
        int | None, _csv("How many rows the header has. The first gives the names.", min=1)
    ] = None
    names: Annotated[str | None, _csv("Names for all columns, with commas between.")] = None
    na: Annotated[list[str] | None, _csv("A marker of missing values. Repeatable.")] = None
    quote: Annotated[str | None, _csv("The quotation mark, or '' for none.", show_default='"')] = (
        None
    )
    escape: Annotated[
        str | None, _csv("What precedes a quotation mark in a field. By default it is doubled.")
    ] = None
    comment: Annotated[str | None, _csv("The character that starts a comment line.")] = None
    date_order: Annotated[
        str | None, _csv("dmy, mdy or ymd, for dates such as 01/02/2024. By default it is found.")
    ] = None
    time_format: Annotated[
        list[str] | None,
        _csv("How times are spelt, if that cannot be found, as in %d/%m/%Y. Repeatable."),
    ] = None

    @property
    def sets_layout(self) -> bool:
        """Whether a flag says where the rows and names are, which an ARFF header would too."""
        return any(flag is not None for flag in (self.sep, self.skip, self.header, self.names))

    @property
    def decimal_mark(self) -> str | None:
        """The one that the flags give or imply."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    def given(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value not in (None, [])}

    def __post_init__(self) -> None:
        check_flags(self.given())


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
    kinds: Annotated[
        str | None,
        column_flag(KINDS_HELP, show_default="number"),
    ] = None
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
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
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

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in parameters
        for parameter in (fields[own.name].values() if own.name in groups else [own])
    ]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
