"""The commands and their help."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from cutwise._additive.card import card_of
from cutwise._cli.applying import BinnedFiles, ScoredFiles, with_unseen
from cutwise._cli.comparing import CompareOptions, compare_files
from cutwise._cli.fitting import CardColumns, CardMethod, CardOptions, fit_card, fit_files
from cutwise._cli.flags import (
    ColumnOptions,
    DataFiles,
    MaxCells,
    ReadFlags,
    SavedFile,
    TableOutput,
    Weight,
    command,
)
from cutwise._cli.later_files import (
    NewRowOptions,
    Saved,
    discretizer_of,
    drift_reports,
    files_for,
    new_rows,
    remember_reading,
)
from cutwise._cli.methods import ENCODE_HELP, MISSING_HELP, UNSEEN_HELP, MethodOptions, flags_of
from cutwise._cli.terminal import note
from cutwise._cli.writing import (
    STANDARD_OUTPUT,
    check_output,
    check_plot,
    whole,
    write_plot,
    write_report,
)
from cutwise._discretizers.registry import methods as all_methods
from cutwise._extras import require
from cutwise._messages import list_names
from cutwise._reports.report import Field, Report
from cutwise._saving.files import load, save, write_fit
from cutwise._sources.base import DEFAULT_MAX_CELLS
from cutwise._sources.files.options import find_names, numbered
from cutwise._sources.files.source import FileRows
from cutwise._types import Every
from cutwise._version import __version__
from cutwise.export import to_onnx, to_pmml, to_sql
from cutwise.plot import grid

_Encode = Annotated[str | None, typer.Option(help=f"{ENCODE_HELP} By default as fitted.")]
# With more columns, reading the saved bins back would take longer than fitting them.
_MAX_READ_BACK = 1000
# Apart from 1 for a refusal and 2 for a wrong flag.
_DRIFT_STATUS = 3


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"cutwise {line}" for line in lines)])


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        "fit data.csv --target class -o bins.json",
        "apply bins.json data.csv -o binned.parquet",
        "show bins.json",
        "scorecard loans.csv --target bad -o card.json",
    ),
)


def _load_bins(path: Path) -> Saved:
    if not isinstance(fitted := load(path), Saved):
        raise ValueError(f"{path} holds a {type(fitted).__name__}, which only Python can use")
    return fitted


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cutwise {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Turn the columns of files into intervals, groups or fuzzy sets."""


@app.command(
    epilog=_examples(
        "fit data.csv --target class --method mdlp -o bins.json",
        "fit loans-*.parquet -t default -m monotonic --special income=-1 -x id -o bins.json",
        "fit homes.csv -t price --kinds all --categorical zip",
        "fit export.csv --na '?' --n-bins 10 -o bins.json",
    )
)
@command
def fit(
    files: DataFiles,
    columns: ColumnOptions,
    parameters: MethodOptions,
    reading: ReadFlags,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where to save the bins as JSON; - prints them."),
    ] = None,
    weight: Weight = None,
    max_cells: MaxCells = DEFAULT_MAX_CELLS,
) -> None:
    """Find the bins of each numeric column, or of every kind, in bounded memory."""
    opened = reading.open(files)
    if output is not None:
        check_output(output, opened.paths)
    source = FileRows(
        opened,
        **asdict(columns),
        weight=weight,
        target_type=parameters.target_type,
        missing=parameters.missing,
        max_cells=max_cells,
    )
    fitted = fit_files(source, parameters)
    if output is not None:
        remember_reading(fitted, opened)
        with whole(output) as draft:
            write_fit(fitted, draft, read_back=len(source.forms) <= _MAX_READ_BACK)
    if output != STANDARD_OUTPUT:
        print(fitted.overview())
    if output is None:
        note("The bins were not saved. To keep them, pass -o bins.json.")


@app.command(
    epilog=_examples(
        "apply bins.json data.csv -o binned.parquet",
        "apply bins.json data.csv --encode label | head",
    )
)
@command
def apply(
    bins: SavedFile,
    files: DataFiles,
    reading: ReadFlags,
    output: TableOutput = STANDARD_OUTPUT,
    encode: _Encode = None,
    missing: Annotated[
        str | None, typer.Option(help=f"{MISSING_HELP} By default as fitted.")
    ] = None,
    unseen: Annotated[str | None, typer.Option(help=f"{UNSEEN_HELP} By default as fitted.")] = None,
) -> None:
    """Replace the binned columns of files, and keep the other columns and the row order."""
    fitted = discretizer_of(_load_bins(bins))
    opened = files_for(fitted, files, reading)
    check_output(output, [bins, *opened.paths])
    binning = with_unseen(fitted.binning_.encoded_as(encode or None, missing), unseen)
    BinnedFiles(binning, opened, output).write()


@app.command(epilog=_examples("show bins.json", "show bins.json -c age --plot age.png"))
@command
def show(
    bins: SavedFile,
    columns: Annotated[
        list[str] | None,
        typer.Option("--columns", "-c", help="Only these columns, with commas between."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Also draw them to a .png, .svg or .pdf file. Needs the plot extra."),
    ] = None,
) -> None:
    """Print an overview of saved bins or a card, and each column's table."""
    fitted = _load_bins(bins)
    features = fitted.binning_.schema.names
    binned = list(fitted.binning_.partitions)
    aliases = dict(zip(numbered(features), features, strict=True))
    chosen = find_names(columns, binned, "--columns", aliases)
    if plot is not None:
        check_plot(plot, [bins])
        _draw(fitted, chosen, plot)
    reports = [] if chosen else [fitted.overview()]
    reports += [fitted.table(name) for name in chosen or binned]
    print(*reports, sep="\n\n")


def _draw(fitted: Saved, columns: Sequence[str], path: Path) -> None:
    require("matplotlib", "plot").use("agg")
    axes: Any = grid(fitted, columns=columns or None)[0]
    write_plot(axes.figure, path)
    require("matplotlib.pyplot", "plot").close(axes.figure)


@app.command(
    epilog=_examples(
        "export bins.json --dialect postgres --table loans",
        "export bins.json --table sales.loans --encode woe --keep id -o woe.sql",
        "export card.json -o card.pmml",
    )
)
@command
def export(
    bins: SavedFile,
    table: Annotated[
        str | None, typer.Option(help="For SQL, the table to select from: name or schema.name.")
    ] = None,
    dialect: Annotated[str, typer.Option(help="duckdb, postgres, sqlite or spark.")] = "duckdb",
    points: Annotated[
        bool, typer.Option("--points", help="For a card, add each column's points.")
    ] = False,
    encode: _Encode = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            help="A column to select unchanged. Repeatable. By default all other features."
        ),
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A file to write to. Its ending chooses ONNX or PMML.",
            show_default=False,
        ),
    ] = STANDARD_OUTPUT,
) -> None:
    """Write an SQL query, or an .onnx or .pmml file, that applies saved bins or a card."""
    check_output(output, [bins])
    fitted = _load_bins(bins)
    kind = output.suffix.lower()
    options: dict[str, Any] = {"encode": encode, "points": points}
    if kind in (".onnx", ".pmml") and table is not None:
        raise ValueError(f"--table is for SQL, and {output} is to hold a model")
    if kind == ".pmml" and keep:
        raise ValueError("PMML has no columns to --keep")
    if kind == ".onnx":
        data = to_onnx(fitted, keep=keep or None, **options).SerializeToString()
    elif kind == ".pmml":
        data = to_pmml(fitted, **options).encode()
    elif table is None:
        raise ValueError("an SQL query needs a table to select from. Name it with --table.")
    else:
        data = f"{to_sql(fitted, table, dialect, keep=keep or None, **options)}\n".encode()
    with whole(output) as draft:
        draft.write_bytes(data)


@app.command(
    epilog=_examples(
        "compare data.csv --target class",
        "compare data.csv -t class -m mufcm,kmeans --n-bins 3 --n-bins 5 --repeats 3",
        "compare *.arff --separate --classifiers naive-bayes,tree --plot ranks.png",
        "compare iris-10-*tst.dat --fold-files --scoring kappa",
    )
)
@command
def compare(
    files: DataFiles, columns: ColumnOptions, options: CompareOptions, reading: ReadFlags
) -> None:
    """Compare methods by the held-out score of classifiers on their bins, in memory."""
    print(compare_files(files, columns, reading, options))


@app.command("methods", epilog=_examples("methods"))
@command
def list_methods() -> None:
    """List the methods and their flags."""
    listed = all_methods().values()
    fields = {
        "method": [method.name for method in listed],
        "target": ["needed" if method.supervised else "" for method in listed],
        "gives": ["fuzzy sets" if method.fuzzy else "intervals" for method in listed],
        "measure": [method.measure for method in listed],
        "flags": [" ".join(flags_of(method.name)) for method in listed],
    }
    print(Report("Methods", {name: Field(values) for name, values in fields.items()}))


@app.command(
    epilog=_examples(
        "scorecard loans.csv --target bad -o card.json",
        "scorecard loans.csv -t status --pos-label default -m monotonic --min-iv 0.02 -o card.json",
        "scorecard loans.csv -t bad --from-bins edited.json -o card.json",
    )
)
@command
def scorecard(
    files: DataFiles,
    columns: CardColumns,
    options: CardOptions,
    parameters: CardMethod,
    reading: ReadFlags,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where to save the card as JSON; - prints it."),
    ] = None,
    from_bins: Annotated[
        Path | None, typer.Option(help="Saved bins, or a card's, to keep with their edits.")
    ] = None,
    weight: Weight = None,
    max_cells: MaxCells = DEFAULT_MAX_CELLS,
) -> None:
    """Fit a scorecard, by default on all kinds of columns and with joint bins."""
    given = None if from_bins is None else _load_bins(from_bins)
    opened = reading.open(files) if given is None else files_for(given, files, reading)
    if output is not None:
        check_output(output, [*opened.paths, from_bins] if from_bins else opened.paths)
    bins = None if given is None else discretizer_of(given)
    card = fit_card(opened, columns, weight, parameters, options, bins, max_cells)
    if output is not None:
        remember_reading(card, opened)
        with whole(output) as draft:
            save(card, draft)
    if output != STANDARD_OUTPUT:
        print(card.table().as_text())
    if output is None:
        note("The card was not saved. To keep it, pass -o card.json.")


@app.command(
    epilog=_examples(
        "score card.json applications.csv -o scores.parquet",
        "score card.json applications.csv --keep id --reasons 4",
    )
)
@command
def score(
    card: Annotated[Path, typer.Argument(help="A file from 'cutwise scorecard' or cutwise.save.")],
    files: DataFiles,
    reading: ReadFlags,
    output: TableOutput = STANDARD_OUTPUT,
    keep: Annotated[
        list[str] | None,
        typer.Option(help="The columns to keep, with commas between.", show_default="all"),
    ] = None,
    reasons: Annotated[
        int, typer.Option(min=0, max=100, help="Add this many columns that lose most points.")
    ] = 0,
    points: Annotated[bool, typer.Option("--points", help="Add each column's points.")] = False,
) -> None:
    """Add each row's score, and the probability of the event."""
    fitted = _load_bins(card)
    if (held := card_of(fitted)) is None:
        raise ValueError(f"{card} holds bins, and no points. Use 'cutwise apply' or 'scorecard'.")
    opened = files_for(fitted, files, reading)
    check_output(output, [card, *opened.paths])
    ScoredFiles(held, opened, output, keep, reasons, points).write()


@app.command(
    epilog=_examples(
        "report card.json -o report.html",
        "report card.json holdout.csv --by month -o report.html",
    )
)
@command
def report(
    bins: SavedFile,
    new: NewRowOptions,
    reading: ReadFlags,
    files: Annotated[list[str] | None, typer.Argument(help="New rows to validate on.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file.")] = Path(
        "report.html"
    ),
) -> None:
    """Write one HTML file on a card or bins, validated if the files have the fit's target."""
    fitted = _load_bins(bins)
    opened = files_for(fitted, files, reading) if files else None
    check_output(output, [bins, *(opened.paths if opened else [])])
    if opened is None and new != NewRowOptions():
        raise ValueError(
            "--target, --weight, --by and --every describe new rows. Name their files."
        )
    with whole(output) as draft:
        if opened is None:
            fitted.report(draft)
        else:
            source, by = new_rows(fitted, opened, new, with_target=True)
            fitted.report(draft, source, by=by, every=cast(Every | None, new.every))
            note(*source.remarks())
    if output != STANDARD_OUTPUT:
        note(f"Wrote {output}.")


@app.command(
    epilog=_examples(
        "monitor card.json applications.csv --by month",
        "monitor card.json 2026-*.parquet --by applied --every month --max-psi 0.25 -o psi.csv",
        "monitor card.json matured.csv --by month --target bad",
    )
)
@command
def monitor(
    bins: SavedFile,
    files: DataFiles,
    new: NewRowOptions,
    reading: ReadFlags,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the stability to a .csv or .parquet file."),
    ] = None,
    max_psi: Annotated[
        float | None,
        typer.Option(
            min=0,
            help=f"Exit with status {_DRIFT_STATUS} if a PSI less chance is above this.",
        ),
    ] = None,
) -> int:
    """Show how far new rows have drifted and, with --target, how well they still rank."""
    fitted = _load_bins(bins)
    opened = files_for(fitted, files, reading)
    if output is not None:
        check_output(output, [bins, *opened.paths])
    reports = drift_reports(fitted, opened, new)
    drift = reports[0]
    if output is not None:
        write_report(drift, output)
    if output != STANDARD_OUTPUT:
        print(*(shown.as_text() for shown in reports), sep="\n\n")
    if max_psi is not None and (above := drift["drift"] > max_psi).any():
        names = list_names(dict.fromkeys(drift["column"][above]))[1:-1]
        note(f"PSI is above {max_psi:g} for {names}.")
        return _DRIFT_STATUS
    return 0
