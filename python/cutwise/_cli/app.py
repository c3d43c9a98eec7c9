"""The commands and their help."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from cutwise._binning.binning import binning_of
from cutwise._cli.applying import BinnedFiles, with_unseen
from cutwise._cli.arguments import (
    Bins,
    DataFiles,
    MaxCells,
    TableOutput,
    Weight,
    examples,
    load_bins,
)
from cutwise._cli.card_commands import commands as card_commands
from cutwise._cli.comparing import CompareOptions, compare_files
from cutwise._cli.files import Files
from cutwise._cli.fitting import fit_files
from cutwise._cli.later_files import files_for, remember_reading
from cutwise._cli.names import find_names, numbered
from cutwise._cli.options import ColumnOptions, CsvOptions, command
from cutwise._cli.parameters import ENCODE_HELP, MISSING_HELP, UNSEEN_HELP, MethodOptions, own_flags
from cutwise._cli.spreadsheets import cell_for
from cutwise._cli.terminal import note
from cutwise._cli.training import Training
from cutwise._cli.wording import in_flags
from cutwise._cli.writing import STANDARD_OUTPUT, check_output, whole, write_table
from cutwise._discretizers.registry import methods as all_methods
from cutwise._extras import require
from cutwise._fitting.tallies import DEFAULT_MAX_CELLS
from cutwise._messages import counted
from cutwise._reports.report import Field, Report
from cutwise._saving.files import write_fit
from cutwise._version import __version__
from cutwise.export import to_onnx, to_pmml, to_sql
from cutwise.plot import grid

Encode = Annotated[str | None, typer.Option(help=f"{ENCODE_HELP} By default as fitted.")]
# With more columns, reading the saved bins back would take longer than fitting them.
_MAX_READ_BACK = 1000

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=examples(
        "fit data.csv --target class -o bins.json",
        "apply bins.json data.csv -o binned.parquet",
        "show bins.json",
        "scorecard loans.csv --target bad -o card.json",
    ),
)
app.add_typer(card_commands)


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
    epilog=examples(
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
    csv: CsvOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where to save the bins as JSON; - prints them."),
    ] = None,
    weight: Weight = None,
    max_cells: MaxCells = DEFAULT_MAX_CELLS,
) -> None:
    """Find the bins of each numeric column, or of every kind, in bounded memory."""
    source = Files(files, csv)
    if output is not None:
        check_output(output, source.paths)
    training = Training(source, columns, weight, parameters.target_type)
    with in_flags():
        fitted = fit_files(training, parameters, max_cells)
    if output is not None:
        remember_reading(fitted, source)
        with whole(output) as draft:
            write_fit(fitted, draft, read_back=len(training.forms) <= _MAX_READ_BACK)
    if output != STANDARD_OUTPUT:
        print(fitted.overview())
    if output is None:
        note("The bins were not saved. To keep them, pass -o bins.json.")


@app.command(
    epilog=examples(
        "apply bins.json data.csv -o binned.parquet",
        "apply bins.json data.csv --encode label | head",
    )
)
@command
def apply(
    bins: Bins,
    files: DataFiles,
    csv: CsvOptions,
    output: TableOutput = STANDARD_OUTPUT,
    encode: Encode = None,
    missing: Annotated[
        str | None, typer.Option(help=f"{MISSING_HELP} By default as fitted.")
    ] = None,
    unseen: Annotated[str | None, typer.Option(help=f"{UNSEEN_HELP} By default as fitted.")] = None,
) -> None:
    """Replace the binned columns of files, and keep the other columns and the row order."""
    fitted = load_bins(bins)
    fitted = getattr(fitted, "discretizer_", fitted)
    source = files_for(fitted, files, csv)
    check_output(output, [bins, *source.paths])
    with in_flags():
        binning = with_unseen(binning_of(fitted).encoded_as(encode or None, missing), unseen)
        binned = BinnedFiles(binning, source, cell_for(output))
        write_table(binned, binned.schema, output)
    if output != STANDARD_OUTPUT:
        note(f"Wrote {counted(binned.rows.n_rows, 'row')} to {output}.")


@app.command(epilog=examples("show bins.json", "show bins.json -c age --plot age.png"))
@command
def show(
    bins: Bins,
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
    fitted = load_bins(bins)
    features, binned = binning_of(fitted).schema.names, list(binning_of(fitted).partitions)
    aliases = dict(zip(numbered(features), features, strict=True))
    chosen = find_names(columns, binned, "--columns", aliases)
    if plot is not None:
        check_output(plot, [bins])
        _draw(fitted, chosen, plot)
    reports = [] if chosen else [fitted.overview()]
    reports += [fitted.table(name) for name in chosen or binned]
    print(*reports, sep="\n\n")


def _draw(fitted: Any, columns: Sequence[str], path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf, got {path}")
    require("matplotlib", "plot").use("agg")
    axes: Any = grid(fitted, columns=columns or None)[0]
    figure = axes.figure
    with whole(path) as draft:
        figure.savefig(draft, format=kind, dpi=150)
    require("matplotlib.pyplot", "plot").close(figure)


@app.command(
    epilog=examples(
        "export bins.json --dialect postgres --table loans",
        "export bins.json --table sales.loans --encode woe --keep id -o woe.sql",
        "export card.json -o card.pmml",
    )
)
@command
def export(
    bins: Bins,
    table: Annotated[
        str | None, typer.Option(help="For SQL, the table to select from: name or schema.name.")
    ] = None,
    dialect: Annotated[str, typer.Option(help="duckdb, postgres, sqlite or spark.")] = "duckdb",
    points: Annotated[
        bool, typer.Option("--points", help="For a card, add each column's points.")
    ] = False,
    encode: Encode = None,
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
    fitted, kind = load_bins(bins), output.suffix.lower()
    options: dict[str, Any] = {"encode": encode, "points": points}
    if kind in (".onnx", ".pmml") and table is not None:
        raise ValueError(f"--table is for SQL, and {output} is to hold a model")
    if kind == ".pmml" and keep:
        raise ValueError("PMML has no columns to --keep")
    with in_flags():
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
    epilog=examples(
        "compare data.csv --target class",
        "compare data.csv -t class -m mufcm,kmeans --n-bins 3 --n-bins 5 --repeats 3",
        "compare *.arff --separate --classifiers naive-bayes,tree --plot ranks.png",
        "compare iris-10-*tst.dat --fold-files --scoring kappa",
    )
)
@command
def compare(
    files: DataFiles, columns: ColumnOptions, options: CompareOptions, csv: CsvOptions
) -> None:
    """Compare methods by the held-out score of classifiers on their bins, in memory."""
    print(compare_files(files, columns, csv, options))


@app.command("methods", epilog=examples("methods"))
@command
def list_methods() -> None:
    """List the methods and their flags."""
    listed = all_methods().values()
    fields = {
        "method": [method.name for method in listed],
        "target": ["needed" if method.supervised else "" for method in listed],
        "gives": ["fuzzy sets" if method.fuzzy else "intervals" for method in listed],
        "measure": [method.measure for method in listed],
        "flags": [" ".join(own_flags(method.name)) for method in listed],
    }
    print(Report("Methods", {name: Field(values) for name, values in fields.items()}))
