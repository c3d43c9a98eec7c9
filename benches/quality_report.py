"""The quality benchmark's tables and plot."""

import json
import sys
from pathlib import Path

import numpy as np
from environments import HERE, AbsentError, run
from pages import markdown
from quality_generated import N_FITS, NOISE_CASES, fits_with_a_pair
from quality_protocol import SCORES, Result
from quality_tables import AMOUNT, COUNT, SURVIVAL, TWO, Table

# By task, then model, with a result for each table of that task.
Results = dict[str, dict[str, list[Result | None]]]

NOISE_ROWS = (1_000, 10_000)
SCALING_ROWS = (10_000, 100_000, 1_000_000)
# The colour, marker and size of each model.
STYLES = {
    "cutwise": ("C0", "*", 15),
    "cutwise, no pairs": ("C9", "v", 8),
    "cutwise, fuzzy": ("C2", "^", 8),
    "EBM": ("C3", "X", 9),
    "LightGBM": ("C1", "s", 8),
    "linear Cox": ("C4", "D", 7),
}


def summary(results: list[Result | None]) -> Result | None:
    """A mean over fewer tables could not be compared with the others, so there is none."""
    if None in results:
        return None
    scores, numbers, seconds = zip(*results, strict=True)
    return Result(float(np.mean(scores)), float(np.median(numbers)), sum(seconds))


def table_cell(result: Result | None) -> str:
    return f"{result.score:.2f} ({result.numbers:,.0f})" if result else "failed"


def score_lines(tables: list[Table], results: Results) -> list[str]:
    lines = []
    for task, by_model in results.items():
        rows = [
            [table.name, f"{len(table.X):,} × {table.X.shape[1]}"]
            + [table_cell(found[i]) for found in by_model.values()]
            for i, table in enumerate(table for table in tables if table.task == task)
        ]
        totals = [summary(found) for found in by_model.values()]
        rows.append(["**all**", "", *map(table_cell, totals)])
        rows.append(["**time**", "", *(f"{one.seconds:,.2f} s" if one else "" for one in totals)])
        lines += [f"### {task.capitalize()}", ""]
        lines += [f"Each table's {SCORES[task]}, with the model's numbers in brackets:", ""]
        lines += markdown(["table", "rows × columns", *by_model], rows)
    return lines


def noise_lines() -> list[str]:
    rows = [
        [f"{task}, {truth}", *(str(fits_with_a_pair(task, truth, n)) for n in NOISE_ROWS)]
        for task, truth in NOISE_CASES
    ]
    return [
        "### False pairs",
        "",
        f"How many of {N_FITS} default fits have any pair, each on a new generated table:",
        "",
        *markdown(["table", *(f"{n_rows:,} rows" for n_rows in NOISE_ROWS)], rows),
    ]


def cost_cell(task: str, n_rows: int) -> str:
    try:
        line = run(sys.executable, HERE / "quality_generated.py", task, str(n_rows))
    except AbsentError as error:
        print(f"{task}, {n_rows:,} rows: failed: {error}", file=sys.stderr)
        return "failed"
    seconds, extra_bytes, input_bytes = json.loads(line)
    return f"{seconds:.2f} s ({extra_bytes / input_bytes:.0%})"


def scaling_lines() -> list[str]:
    rows = [
        [task, *(cost_cell(task, n_rows) for n_rows in SCALING_ROWS)]
        for task in (TWO, AMOUNT, COUNT, SURVIVAL)
    ]
    header = ["target", *(f"{n_rows:,} rows" for n_rows in SCALING_ROWS)]
    return [
        "### Time and memory",
        "",
        "One default fit on a generated table with one true pair, with its extra peak memory as a",
        "share of the table's size:",
        "",
        *markdown(header, rows),
    ]


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter

    n_across = min(2, len(results))
    n_down = -(-len(results) // n_across)
    figure = Figure(figsize=(9, 0.5 + 3.2 * n_down), layout="constrained")
    legend = {}
    for place, (task, by_model) in enumerate(results.items(), start=1):
        axes = figure.add_subplot(n_down, n_across, place)
        points = {name: point for name, found in by_model.items() if (point := summary(found))}
        # A model without any term has no numbers, and a log scale has no 0.
        sizes = {name: max(point.numbers, 1) for name, point in points.items()}
        for name, point in points.items():
            colour, marker, size = STYLES[name]
            (legend[name],) = axes.plot(sizes[name], point.score, colour + marker, markersize=size)
        n_tables = len(by_model["cutwise"])
        axes.set_title(f"{task.capitalize()}, {n_tables} table{'s' * (n_tables > 1)}", fontsize=11)
        axes.set(xscale="log", xlabel="numbers in the model", ylabel=f"{SCORES[task]}, %")
        # Whole powers of ten at both ends, so that every panel has at least two labelled ticks.
        powers = np.log10([*sizes.values()] or [1])
        axes.set_xlim(10 ** np.floor(powers.min() - 0.1), 10 ** np.ceil(powers.max() + 0.1))
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(y=0.15)
        axes.grid(alpha=0.3)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=6, frameon=False)
    figure.savefig(path, dpi=100)
