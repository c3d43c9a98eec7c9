"""The commands and their help. Each imports what it needs when it runs, so help comes at once."""

# A flag is declared by its default, which `_command` replaces.
# ruff: noqa: B008

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import Field, fields, is_dataclass, replace
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from cutwise._cli.flags import (
    ENCODE_HELP,
    MISSING_HELP,
    STDOUT,
    UNSEEN_HELP,
    CardColumns,
    CardMethod,
    CardOptions,
    CompareOptions,
    EditOptions,
    MethodOptions,
    ModelColumns,
    ModelOptions,
    NewRowOptions,
    SurvivalOptions,
    TargetOptions,
)
from cutwise._defaults import DEFAULT_MAX_CELLS
from cutwise._extras import require
from cutwise._messages import list_names
from cutwise._sources.files.options import (
    ColumnOptions,
    NameFinder,
    ReadOptions,
    flags_in,
    numbered,
)
from cutwise._version import __version__

# With more columns, reading the saved bins back would take longer than fitting them.
_MAX_READ_BACK = 1000
# Apart from 1 for a refusal and 2 for a wrong flag.
_DRIFT_STATUS = 3

_flag = flags_in(None)


def _output(text: str, **settings: Any) -> Any:
    return _flag(text, "--output", "-o", **settings)


_FORMATS = "CSV, TSV, ARFF or KEEL, also as .gz, Parquet or .xlsx, with like columns."
_DataFiles = Annotated[list[str], typer.Argument(help=_FORMATS)]
_SavedFile = Annotated[
    Path, typer.Argument(help="A file from 'cutwise fit', 'scorecard', 'model' or cutwise.save.")
]
_ENCODE = _flag(f"{ENCODE_HELP} By default as fitted.")
_WEIGHT = flags_in("Columns")("The column of weights.", "--weight", "-w")
_MAX_CELLS = _flag(
    "Exact up to this many distinct values per column.", default=DEFAULT_MAX_CELLS, min=2, max=10**8
)
_EXPLAIN = _flag("For a model, add each term's part.", "--explain", default=False)
_TIMES = _flag("For survival, add the chance to last beyond these times, with commas between.")
_KEEP = _flag("The columns to keep, with commas between.", show_default="all")
_TABLE_OUTPUT = _output(
    "A .csv, .tsv, .csv.gz, .tsv.gz or .parquet file. By default CSV is printed.",
    default=STDOUT,
    show_default=False,
)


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
        "model homes.csv --target price -o model.json",
    ),
)


def _command(*examples: str) -> Callable[[Callable[..., int | None]], None]:
    """Adds a command that reports its failures, and may return an exit status of its own.

    Typer is shown each field of a dataclass parameter as a flag.
    """

    def add(function: Callable[..., int | None]) -> None:
        groups: dict[str, Any] = {}
        flat = []
        for name, parameter in signature(function).parameters.items():
            if is_dataclass(group := parameter.annotation):
                groups[name] = group
                flat += [_parameter(flag.name, flag.type, flag) for flag in fields(group)]
            else:
                flat.append(_parameter(name, parameter.annotation, parameter.default))

        @wraps(function)
        def run(**flags: Any) -> None:
            require("pyarrow", "cli")
            from cutwise._cli.terminal import reporting

            with reporting():
                for name, group in groups.items():
                    given = {flag.name: flags.pop(flag.name) for flag in fields(group)}
                    flags[name] = group(**given)
                status = function(**flags)
            if status:
                raise typer.Exit(status)

        run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        app.command(epilog=_examples(*examples))(run)

    return add


def _parameter(name: str, annotation: object, default: object) -> Parameter:
    if isinstance(default, Field):
        declared = default.metadata
        default = typer.Option(default.default, *declared["names"], **declared["settings"])
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"cutwise {__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version."
)


@app.callback()
def _main(version: Annotated[bool, _VERSION] = False) -> None:
    """Turn the columns of files into intervals, groups or fuzzy sets."""


@_command(
    "fit data.csv --target class --method mdlp -o bins.json",
    "fit loans-*.parquet -t default -m monotonic --special income=-1 -x id -o bins.json",
    "fit homes.csv -t price --kinds all --categorical zip",
    "fit trial.csv --time days --event died",
    "fit export.csv --na '?' --n-bins 10 -o bins.json",
)
def fit(
    files: _DataFiles,
    columns: ColumnOptions,
    survival: SurvivalOptions,
    parameters: MethodOptions,
    reading: ReadOptions,
    output: Path | None = _output("Where to save the bins as JSON; - prints them."),
    weight: str | None = _WEIGHT,
    max_cells: int = _MAX_CELLS,
) -> None:
    """Find the bins of each numeric column, or of every kind, in bounded memory."""
    from cutwise._cli import applying, fitting
    from cutwise._cli.terminal import note, open_files
    from cutwise._cli.writing import check_output, whole
    from cutwise._saving.files import write_fit

    opened = open_files(files, reading)
    check_output(output, opened.paths)
    settings = {"target_type": parameters.target_type, "missing": parameters.missing}
    source = fitting.rows_for(
        survival, opened, columns, weight=weight, max_cells=max_cells, **settings
    )
    fitted = fitting.fit_table(source, parameters)
    if output is None:
        note("The bins were not saved. To keep them, pass -o bins.json.")
    else:
        applying.remember_reading(fitted, opened)
        with whole(output) as draft:
            write_fit(fitted, draft, read_back=len(source.forms) <= _MAX_READ_BACK)
    if output != STDOUT:
        print(fitted.overview())


@_command(
    "apply bins.json data.csv -o binned.parquet", "apply bins.json data.csv --encode label | head"
)
def apply(
    bins: _SavedFile,
    files: _DataFiles,
    reading: ReadOptions,
    output: Path = _TABLE_OUTPUT,
    encode: str | None = _ENCODE,
    missing: str | None = _flag(f"{MISSING_HELP} By default as fitted."),
    unseen: str | None = _flag(f"{UNSEEN_HELP} By default as fitted."),
) -> None:
    """Replace the binned columns of files, and keep the other columns and the row order."""
    from cutwise._cli import applying
    from cutwise._cli.saved import load_bins
    from cutwise._cli.writing import check_output

    fitted = applying.discretizer_of(load_bins(bins))
    opened = applying.files_for(fitted, files, reading)
    check_output(output, [bins, *opened.paths])
    binning = applying.with_unseen(fitted.binning_.encoded_as(encode or None, missing), unseen)
    applying.BinnedFiles(binning, opened, output).write()


@_command("show bins.json", "show bins.json -c age --plot age.png")
def show(
    bins: _SavedFile,
    columns: list[str] | None = _flag(
        "Only these columns, with commas between.", "--columns", "-c"
    ),
    plot: Path | None = _flag("Also draw them to a .png, .svg or .pdf file. Needs the plot extra."),
) -> None:
    """Print a model, or an overview of bins or a card with each column's table."""
    from cutwise._cli.saved import load_saved, print_grades
    from cutwise._cli.writing import check_plot, write_plot
    from cutwise._models.joint.base import JointModel

    fitted = load_saved(bins)
    binned = list(fitted.binning_.partitions)
    features = fitted.binning_.schema.names
    aliases = dict(zip(numbered(features), features, strict=True))
    chosen = NameFinder(binned, aliases).all(columns, "--columns")
    if isinstance(fitted, JointModel) and chosen:
        chosen = [term.name for term in fitted.terms_ if set(term.columns) & set(chosen)]
    if plot is not None:
        from cutwise.plot import grid

        check_plot(plot, [bins])
        require("matplotlib", "plot").use("agg")
        axes: Any = grid(fitted, columns=chosen or None)[0]
        write_plot(axes.figure, plot)
        require("matplotlib.pyplot", "plot").close(axes.figure)
    if chosen:
        print(*map(fitted.table, chosen), sep="\n\n")
    elif isinstance(fitted, JointModel):
        print(fitted)
    else:
        print(fitted.overview(), *map(fitted.table, binned), sep="\n\n")
        print_grades(fitted)


@_command(
    "export bins.json --dialect postgres --table loans",
    "export bins.json --table sales.loans --encode woe --keep id -o woe.sql",
    "export card.json -o card.pmml",
)
def export(
    bins: _SavedFile,
    table: str | None = _flag("For SQL, the table to select from: name or schema.name."),
    dialect: str = _flag("duckdb, postgres, sqlite or spark.", default="duckdb"),
    points: bool = _flag("For a card, add each column's points.", "--points", default=False),
    explain: bool = _EXPLAIN,
    times: list[str] | None = _TIMES,
    encode: str | None = _ENCODE,
    keep: list[str] | None = _flag(
        "A column to select unchanged. Repeatable. For bins, by default all other features."
    ),
    output: Path = _output(
        "A file to write to. Its ending chooses ONNX or PMML.", default=STDOUT, show_default=False
    ),
) -> None:
    """Write an SQL query, or an .onnx or .pmml file, that applies bins, a card or a model."""
    from cutwise._cli import applying
    from cutwise._cli.saved import load_saved
    from cutwise._cli.writing import check_output, whole
    from cutwise.export import to_onnx, to_pmml, to_sql

    check_output(output, [bins])
    fitted = load_saved(bins)
    kind = output.suffix.lower()
    options: dict[str, Any] = {"encode": encode, "points": points, "explain": explain}
    options["times"] = applying.given_times(times)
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


@_command(
    "compare data.csv --target class",
    "compare data.csv -t class -m mufcm,kmeans --n-bins 3 --n-bins 5 --repeats 3",
    "compare *.arff --separate --classifiers naive-bayes,tree --plot ranks.png",
    "compare iris-10-*tst.dat --fold-files --scoring kappa",
)
def compare(
    files: _DataFiles, columns: ColumnOptions, options: CompareOptions, reading: ReadOptions
) -> None:
    """Compare methods by the held-out score of classifiers on their bins, in memory."""
    from cutwise._cli.comparing import compare_files

    print(compare_files(files, columns, reading, options))


@_command("methods")
def methods() -> None:
    """List the methods and their flags."""
    from cutwise._cli import fitting

    print(fitting.method_report())


@_command(
    "scorecard loans.csv --target bad -o card.json",
    "scorecard loans.csv -t status --pos-label default -m monotonic --min-iv 0.02 -o card.json",
    "scorecard loans.csv -t bad --event-rate 0.02 --grades 7 -o card.json",
    "scorecard loans.csv -t bad --from-bins edited.json -o card.json",
)
def scorecard(
    files: _DataFiles,
    columns: CardColumns,
    options: CardOptions,
    parameters: CardMethod,
    reading: ReadOptions,
    output: Path | None = _output("Where to save the card as JSON; - prints it."),
    from_bins: Path | None = _flag("Saved bins, or a card's, to keep with their edits."),
    weight: str | None = _WEIGHT,
    max_cells: int = _MAX_CELLS,
) -> None:
    """Fit a scorecard, by default on all kinds of columns and with joint bins."""
    from cutwise._cli import applying, fitting
    from cutwise._cli.saved import load_bins, print_grades, save_fitted
    from cutwise._cli.terminal import open_files
    from cutwise._cli.writing import check_output
    from cutwise._sources.files.source import FileRows

    if from_bins is None:
        bins = None
        opened = open_files(files, reading)
        columns = replace(columns, kinds=columns.kinds or "all")
    else:
        given = load_bins(from_bins)
        bins = applying.discretizer_of(given)
        opened = applying.files_for(given, files, reading)
        fitting.refuse_other_bins(columns, parameters)
    check_output(output, [*opened.paths, from_bins] if from_bins else opened.paths)
    kept = None if bins is None else (bins.binning_.schema, bins.partitions_)
    source = FileRows(opened, columns, weight, None, parameters.missing, max_cells, kept)
    card = fitting.fit_card(source, parameters, options, bins)
    save_fitted(card, opened, output, "card")
    if output != STDOUT:
        print(card.table().as_text())
        print_grades(card)


@_command(
    "score card.json applications.csv -o scores.parquet",
    "score card.json applications.csv --keep id --reasons 4",
)
def score(
    card: Annotated[Path, typer.Argument(help="A file from 'cutwise scorecard' or cutwise.save.")],
    files: _DataFiles,
    reading: ReadOptions,
    output: Path = _TABLE_OUTPUT,
    keep: list[str] | None = _KEEP,
    reasons: int = _flag("Add this many columns that lose most points.", default=0, min=0, max=100),
    points: bool = _flag("Add each column's points.", "--points", default=False),
) -> None:
    """Add each row's score, and the probability of the event."""
    from cutwise._additive.card import card_of
    from cutwise._cli import applying
    from cutwise._cli.saved import load_saved, unsuited
    from cutwise._cli.writing import check_output

    fitted = load_saved(card)
    if (held := card_of(fitted)) is None:
        raise unsuited(card, fitted, "points")
    opened = applying.files_for(fitted, files, reading)
    check_output(output, [card, *opened.paths])
    applying.ScoredFiles(held.binning, opened, output, keep, held, reasons, points).write()


@_command(
    "model homes.csv --target price -o model.json",
    "model policies.csv -t claims --exposure years --trend bonus=ascending --report model.html",
    "model patients.csv --time days --event died --pairs age,stage -o model.json",
)
def model(
    files: _DataFiles,
    columns: ModelColumns,
    target: TargetOptions,
    options: ModelOptions,
    reading: ReadOptions,
    output: Path | None = _output("Where to save the model as JSON; - prints it."),
    report: Path | None = _flag("Also write the model's report to this HTML file."),
    weight: str | None = _WEIGHT,
    max_cells: int = _MAX_CELLS,
) -> None:
    """Fit a readable model of classes, amounts or survival, with terms for columns and pairs."""
    from cutwise._cli import modelling
    from cutwise._cli.saved import save_fitted
    from cutwise._cli.terminal import open_files
    from cutwise._cli.writing import check_output, whole

    opened = open_files(files, reading)
    check_output(output, opened.paths)
    check_output(report, opened.paths)
    if report is not None and output is not None and report.resolve() == output.resolve():
        raise ValueError(f"--report and --output must differ, but both are {output}")
    source = modelling.training_rows(opened, columns, target, weight, options.missing, max_cells)
    fitted = modelling.fit_model(source, target, options)
    # If either cannot be made, neither is written.
    with ExitStack() as drafts:
        if report is not None:
            fitted.report(drafts.enter_context(whole(report)))
        save_fitted(fitted, opened, output, "model")
    if STDOUT not in (output, report):
        print(fitted)


@_command(
    "predict model.json new.csv -o predictions.parquet",
    "predict model.json new.csv --keep id --explain",
    "predict survival.json patients.csv --times 365,1825",
)
def predict(
    model: Annotated[Path, typer.Argument(help="A file from 'cutwise model' or cutwise.save.")],
    files: _DataFiles,
    reading: ReadOptions,
    output: Path = _TABLE_OUTPUT,
    keep: list[str] | None = _KEEP,
    explain: bool = _EXPLAIN,
    times: list[str] | None = _TIMES,
) -> None:
    """Add a model's prediction to each row."""
    from cutwise._cli import applying
    from cutwise._cli.saved import load_saved, unsuited
    from cutwise._cli.terminal import note
    from cutwise._cli.writing import check_output
    from cutwise._models.joint.base import JointModel

    fitted = load_saved(model)
    if not isinstance(fitted, JointModel):
        raise unsuited(model, fitted, "model")
    predictor = fitted.predictor_
    asked = predictor.checked_times(applying.given_times(times))
    opened = applying.files_for(fitted, files, reading)
    check_output(output, [model, *opened.paths])
    if predictor.has_exposure:
        note("Each prediction is per unit of exposure.")
    if asked and predictor.baseline and max(asked) > (last := predictor.baseline.times[-1]):
        note(f"The fit's last event was at time {last:g}, so later chances stay as they were then.")
    binning = predictor.binning
    applying.PredictedFiles(binning, opened, output, keep, predictor, asked, explain).write()


@_command(
    "edit card.json loans.csv -o edited.json",
    "edit model.json train.csv --held-out test.csv -o edited.json",
)
def edit(
    bins: _SavedFile,
    files: _DataFiles,
    options: EditOptions,
    reading: ReadOptions,
    output: Path = _output("Where every edit is saved.", default=Path("edited.json")),
) -> None:
    """Drag the cuts of bins, a card or a model in a browser. It needs the training rows."""
    from cutwise._cli.editing import edit_files
    from cutwise._cli.saved import load_saved

    edit_files(bins, load_saved(bins), files, reading, options, output)


@_command(
    "report card.json -o report.html", "report card.json holdout.csv --by month -o report.html"
)
def report(
    bins: _SavedFile,
    new: NewRowOptions,
    reading: ReadOptions,
    files: Annotated[list[str] | None, typer.Argument(help="New rows to check it on.")] = None,
    output: Path = _output("The HTML file.", default=Path("report.html")),
) -> None:
    """Write one HTML file on bins, a card or a model, and on any new rows."""
    from cutwise._cli import applying
    from cutwise._cli.saved import load_saved
    from cutwise._cli.terminal import note
    from cutwise._cli.writing import check_output, whole

    fitted = load_saved(bins)
    opened = applying.files_for(fitted, files, reading) if files else None
    check_output(output, [bins, *(opened.paths if opened else [])])
    if opened is None and new != NewRowOptions():
        raise ValueError(
            "--target, --weight, --by and such flags describe new rows. Name their files."
        )
    with whole(output) as draft:
        if opened is None:
            fitted.report(draft)
        else:
            applying.write_report_on(fitted, opened, new, draft)
    if output != STDOUT:
        note(f"Wrote {output}.")


@_command(
    "monitor card.json applications.csv --by month",
    "monitor card.json 2026-*.parquet --by applied --every month --max-psi 0.25 -o psi.csv",
    "monitor card.json matured.csv --by month --target bad",
)
def monitor(
    bins: _SavedFile,
    files: _DataFiles,
    new: NewRowOptions,
    reading: ReadOptions,
    output: Path | None = _output("Write the stability to a .csv or .parquet file."),
    max_psi: float | None = _flag(
        f"Exit with status {_DRIFT_STATUS} if a PSI less chance is above this.", min=0
    ),
) -> int:
    """Show how far new rows have drifted and, with --target, how well they still rank."""
    from cutwise._cli import applying
    from cutwise._cli.saved import load_saved
    from cutwise._cli.terminal import note
    from cutwise._cli.writing import check_output, write_report

    fitted = load_saved(bins)
    opened = applying.files_for(fitted, files, reading)
    check_output(output, [bins, *opened.paths])
    reports = applying.drift_reports(fitted, opened, new)
    drift = reports[0]
    if output is not None:
        write_report(drift, output)
    if output != STDOUT:
        print(*(shown.as_text() for shown in reports), sep="\n\n")
    if max_psi is not None and (above := drift["drift"] > max_psi).any():
        names = list_names(dict.fromkeys(drift["column"][above]))[1:-1]
        note(f"PSI is above {max_psi:g} for {names}.")
        return _DRIFT_STATUS
    return 0
