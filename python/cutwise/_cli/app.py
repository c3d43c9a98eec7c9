"""The commands and their help."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from cutwise._analysis.report import Field, Report
from cutwise._binning.binning import binning_of
from cutwise._cli.applying import BinnedFiles, with_unseen
from cutwise._cli.comparing import compare_files
from cutwise._cli.files import Files
from cutwise._cli.fitting import classes_needed, fit_files
from cutwise._cli.names import find_names, numbered
from cutwise._cli.options import ColumnOptions, CsvOptions, command
from cutwise._cli.parameters import ENCODE_HELP, MISSING_HELP, UNSEEN_HELP, MethodOptions, own_flags
from cutwise._cli.terminal import counted, note
from cutwise._cli.training import Training
from cutwise._cli.wording import in_flags
from cutwise._cli.writing import STANDARD_OUTPUT, check_output, whole, write_table
from cutwise._extras import require
from cutwise._fitting.tally import DEFAULT_MAX_CELLS
from cutwise._methods.registry import methods as all_methods
from cutwise._saving.files import load, save
from cutwise._version import __version__
from cutwise.export import to_sql
from cutwise.plot import grid

DataFiles = Annotated[
    list[str],
    typer.Argument(help="CSV, TSV, their .gz forms, or Parquet, with the same columns."),
]
Bins = Annotated[Path, typer.Argument(help="A file from 'cutwise fit' or cutwise.save.")]
Encode = Annotated[str | None, typer.Option(help=f"{ENCODE_HELP} By default as fitted.")]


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
    ),
)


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
        "fit homes.csv -t price --target-type continuous --kinds all --categorical zip",
        "fit export.csv --decimal , --na '?' --n-bins 10 -o bins.json",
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
    weight: Annotated[
        str | None,
        typer.Option("--weight", "-w", help="The column of weights.", rich_help_panel="Columns"),
    ] = None,
    max_cells: Annotated[
        int,
        typer.Option(min=2, max=10**8, help="Exact up to this many distinct values per column."),
    ] = DEFAULT_MAX_CELLS,
) -> None:
    """Find the bins of each numeric column, or of every kind, in bounded memory."""
    source = Files(files, csv)
    if output is not None:
        check_output(output, source.paths)
    training = Training(source, columns, weight, parameters.target_type)
    with in_flags():
        fitted = fit_files(training, parameters, max_cells)
    if output is not None:
        with whole(output) as draft:
            save(fitted, draft)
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
    bins: Bins,
    files: DataFiles,
    csv: CsvOptions,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. By default CSV is printed.",
            show_default=False,
        ),
    ] = STANDARD_OUTPUT,
    encode: Encode = None,
    missing: Annotated[
        str | None, typer.Option(help=f"{MISSING_HELP} By default as fitted.")
    ] = None,
    unseen: Annotated[str | None, typer.Option(help=f"{UNSEEN_HELP} By default as fitted.")] = None,
) -> None:
    """Replace the binned columns of files, and keep the other columns and the row order."""
    fitted, source = load(bins), Files(files, csv)
    check_output(output, [bins, *source.paths])
    with in_flags():
        binning = with_unseen(binning_of(fitted).encoded_as(encode or None, missing), unseen)
        binned = BinnedFiles(binning, source)
        write_table(binned, binned.schema, output)
    if output != STANDARD_OUTPUT:
        note(f"Wrote {counted(binned.n_rows, 'row')} to {output}.")


@app.command(epilog=_examples("show bins.json", "show bins.json -c age --plot age.png"))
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
    """Print an overview of saved bins, and each column's table."""
    fitted = load(bins)
    features = binning_of(fitted).schema.names
    aliases = dict(zip(numbered(features), features, strict=True))
    chosen = find_names(columns, list(fitted.partitions_), "--columns", aliases)
    if plot is not None:
        check_output(plot, [bins])
        _draw(fitted, chosen, plot)
    reports = [] if chosen else [fitted.overview()]
    reports += [fitted.table(name) for name in chosen or fitted.partitions_]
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
    epilog=_examples(
        "export bins.json --dialect postgres --table loans",
        "export bins.json --table sales.loans --encode woe --keep id -o woe.sql",
    )
)
@command
def export(
    bins: Bins,
    table: Annotated[str, typer.Option(help="The table to select from: name or schema.name.")],
    dialect: Annotated[str, typer.Option(help="duckdb, postgres, sqlite or spark.")] = "duckdb",
    encode: Encode = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            help="A column to select unchanged. Repeatable. By default all other features."
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A file to write to.", show_default=False)
    ] = STANDARD_OUTPUT,
) -> None:
    """Print an SQL query that applies saved bins in a database."""
    check_output(output, [bins])
    fitted = load(bins)
    with in_flags():
        query = to_sql(fitted, table, dialect, encode=cast(Any, encode), keep=keep or None)
    with whole(output) as draft:
        draft.write_bytes(f"{query}\n".encode())


@app.command(
    epilog=_examples(
        "compare data.csv --target class",
        "compare data.csv -t class -m mufcm,kmeans --n-bins 3 --n-bins 5 --repeats 3",
    )
)
@command
def compare(
    files: DataFiles,
    columns: ColumnOptions,
    csv: CsvOptions,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--methods",
            "--method",
            "-m",
            help="Method names, with commas between.",
            show_default="frequency,kmeans,mdlp,modl,mufcm",
        ),
    ] = None,
    n_bins: Annotated[
        list[int] | None,
        typer.Option("--n-bins", "--bins", help="A number of bins to try. Repeatable."),
    ] = None,
    cv: Annotated[int, typer.Option(min=2, help="The number of folds.")] = 10,
    repeats: Annotated[int, typer.Option(min=1, help="How often to repeat, with new folds.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The same seed repeats the accuracies.")] = 0,
) -> None:
    """Compare methods by the held-out accuracy of a classifier on their bins, in memory."""
    if columns.target is None:
        raise ValueError("compare needs class labels. Name their column with --target.")
    names = ",".join(methods or ["frequency,kmeans,mdlp,modl,mufcm"]).split(",")
    training = Training(Files(files, csv), columns)
    with in_flags(), classes_needed(training, takes_amounts=False):
        comparison = compare_files(
            training,
            list(dict.fromkeys(name.strip() for name in names)),
            n_bins or None,
            cv=cv,
            repeats=repeats,
            random_state=seed,
            progress=None if sys.stderr.isatty() else False,
        )
    training.report()
    print(comparison)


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
        "flags": [" ".join(own_flags(method.name)) for method in listed],
    }
    print(Report("Methods", {name: Field(values) for name, values in fields.items()}))
