"""The commands that take a table to a monitored score."""

from pathlib import Path
from typing import Annotated

import typer

from cutwise._additive.card import card_of
from cutwise._cli.arguments import (
    Bins,
    DataFiles,
    MaxCells,
    TableOutput,
    Weight,
    examples,
    load_bins,
)
from cutwise._cli.cards import CardColumns, CardMethod, CardOptions, fit_card
from cutwise._cli.files import Files
from cutwise._cli.later_files import files_for, remember_reading
from cutwise._cli.monitoring import NewRowOptions, count_files
from cutwise._cli.options import CsvOptions, command
from cutwise._cli.scoring import ScoredFiles
from cutwise._cli.spreadsheets import cell_for, write_report
from cutwise._cli.terminal import note
from cutwise._cli.wording import in_flags
from cutwise._cli.writing import STANDARD_OUTPUT, check_output, whole, write_table
from cutwise._fitting.tallies import DEFAULT_MAX_CELLS
from cutwise._messages import counted, list_names
from cutwise._reports import stability
from cutwise._reports.validation import validation
from cutwise._saving.files import save

# Apart from 1 for a refusal and 2 for a wrong flag.
_DRIFT_STATUS = 3

commands = typer.Typer()


@commands.command(
    epilog=examples(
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
    csv: CsvOptions,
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
    given = None if from_bins is None else load_bins(from_bins)
    source = Files(files, csv) if given is None else files_for(given, files, csv)
    if output is not None:
        check_output(output, [*source.paths, *filter(None, [from_bins])])
    bins = getattr(given, "discretizer_", given)
    with in_flags():
        card = fit_card(source, columns, weight, parameters, options, bins, max_cells)
    if output is not None:
        remember_reading(card, source)
        with whole(output) as draft:
            save(card, draft)
    if output != STANDARD_OUTPUT:
        print(card.table()._text(max_rows=None))
    if output is None:
        note("The card was not saved. To keep it, pass -o card.json.")


@commands.command(
    epilog=examples(
        "score card.json applications.csv -o scores.parquet",
        "score card.json applications.csv --keep id --reasons 4",
    )
)
@command
def score(
    card: Annotated[Path, typer.Argument(help="A file from 'cutwise scorecard' or cutwise.save.")],
    files: DataFiles,
    csv: CsvOptions,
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
    fitted = load_bins(card)
    if (held := card_of(fitted)) is None:
        raise ValueError(f"{card} holds bins, and no points. Use 'cutwise apply' or 'scorecard'.")
    source = files_for(fitted, files, csv)
    check_output(output, [card, *source.paths])
    with in_flags():
        scored = ScoredFiles(held, source, keep, reasons, points, cell_for(output))
        write_table(scored, scored.schema, output)
    if output != STANDARD_OUTPUT:
        note(f"Wrote {counted(scored.rows.n_rows, 'row')} to {output}.")


@commands.command(
    epilog=examples(
        "report card.json -o report.html",
        "report card.json holdout.csv --by month -o report.html",
    )
)
@command
def report(
    bins: Bins,
    new: NewRowOptions,
    csv: CsvOptions,
    files: Annotated[list[str] | None, typer.Argument(help="New rows to validate on.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The HTML file.")] = Path(
        "report.html"
    ),
) -> None:
    """Write one HTML file on a card or bins, validated if the files have the fit's target."""
    fitted = load_bins(bins)
    source = files_for(fitted, files, csv) if files else None
    check_output(output, [bins, *(source.paths if source else [])])
    if source is None and new != NewRowOptions():
        raise ValueError(
            "--target, --weight, --by and --every describe new rows. Name their files."
        )
    with in_flags():
        counts = source and count_files(
            fitted, source, new.or_as_fitted(fitted, source, with_target=True)
        )
        text = fitted._page(counts)
    with whole(output) as draft:
        draft.write_bytes(text)
    if output != STANDARD_OUTPUT:
        note(f"Wrote {output}.")


@commands.command(
    epilog=examples(
        "monitor card.json applications.csv --by month",
        "monitor card.json 2026-*.parquet --by applied --every month --max-psi 0.25 -o psi.csv",
        "monitor card.json matured.csv --by month --target bad",
    )
)
@command
def monitor(
    bins: Bins,
    files: DataFiles,
    new: NewRowOptions,
    csv: CsvOptions,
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
    fitted = load_bins(bins)
    source = files_for(fitted, files, csv)
    if output is not None:
        check_output(output, [bins, *source.paths])
    with in_flags():
        census, periods = count_files(
            fitted, source, new.or_as_fitted(fitted, source, with_target=False)
        )
        drift = stability.by_column(census, periods)
    if output is not None:
        write_report(drift, output)
    if output != STANDARD_OUTPUT:
        reports = [drift, *([validation(census, periods)] if census.with_target else [])]
        print(*(own._text(max_rows=None) for own in reports), sep="\n\n")
    if max_psi is not None and (above := drift["drift"] > max_psi).any():
        names = list_names(dict.fromkeys(drift["column"][above]))[1:-1]
        note(f"PSI is above {max_psi:g} for {names}.")
        return _DRIFT_STATUS
    return 0
