"""The quality benchmark's tables and plot."""

from pathlib import Path

import numpy as np
from quality_cache import Result
from quality_models import noise_share
from quality_tables import SCORES, Table

# By task, then model, with a result for each table of that task.
Results = dict[str, dict[str, list[Result | None]]]

PENALTIES = ["joint, penalty 2", "joint, penalty 0.5", "joint", "joint, penalty 0.02"]
STYLES = {
    "joint": ("C0", "*", 14),
    "joint, 5%, unimodal": ("C9", "^", 7),
    "joint, 5%, monotonic": ("C9", "v", 7),
    "joint, at most 10": ("C9", "D", 6),
    "monotonic": ("C2", "o", 7),
    "MDLP": ("C2", "P", 8),
    "optbinning": ("C1", "s", 7),
    "EBM": ("C3", "X", 8),
}


def mean(results: list[Result | None]) -> Result | None:
    """A mean over fewer tables could not be compared with the others, so there is none."""
    return None if None in results else tuple(np.mean(results, axis=0).tolist())


def markdown(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return [lines[0], "|---|" + "--:|" * (len(header) - 1), *lines[1:], ""]


def cell(result: Result | None) -> str:
    return "{:.1f} ({:.1f})".format(*result) if result else "failed"


def score_lines(tables: list[Table], results: Results) -> list[str]:
    lines = []
    for task, by_model in results.items():
        score = SCORES[task][0]
        means = [
            [name, *([f"{value:.2f}" for value in mean(found) or []] or ["failed", ""])]
            for name, found in by_model.items()
        ]
        shown = [name for name in by_model if name in STYLES and "," not in name]
        each = [
            [table.name, f"{len(table.X):,} × {table.X.shape[1]}"]
            + [cell(by_model[name][i]) for name in shown]
            for i, table in enumerate(table for table in tables if table.task == task)
        ]
        lines += [f"### {task.capitalize()}", ""]
        lines += markdown(["model", f"mean {score}", "bins per column"], means)
        lines += [f"Each table's {score}, with its bins per column in brackets:", ""]
        lines += markdown(["table", "rows × columns", *shown], each)
    return lines


def noise_lines() -> list[str]:
    rows = [
        [f"{n_rows:,}", str(n_useful), str(n_tables)]
        + [f"{noise_share(n_rows, n_useful, penalty, n_tables):.0%}" for penalty in (0.1, 2)]
        for n_useful in (0, 5)
        for n_rows, n_tables in ((1_000, 40), (100_000, 10))
    ]
    return [
        "### Noise",
        "",
        "The share of columns of noise that `joint` leaves with one bin, in generated tables of 20",
        "normal columns and two classes. A useful column adds half its value to the log-odds.",
        "",
        *markdown(["rows", "useful columns", "tables", "default", "penalty 2"], rows),
    ]


def draw(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(max(7, 3.6 * len(results)), 4.4), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    legend = {}
    for axes, (task, by_model) in zip(panels, results.items(), strict=True):
        points = {name: mean(found) for name, found in by_model.items() if mean(found)}
        if curve := [points[name] for name in PENALTIES if name in points]:
            scores, bins = zip(*curve, strict=True)
            (legend["joint, penalty 2 to 0.02"],) = axes.plot(bins, scores, "C0.-", linewidth=1)
        for name, (colour, marker, size) in STYLES.items():
            if name in points:
                score, bins = points[name]
                (legend[name],) = axes.plot(bins, score, colour + marker, markersize=size)
        n_tables = len(by_model["joint"])
        axes.set_title(f"{task.capitalize()}, {n_tables} table{'s' * (n_tables > 1)}", fontsize=11)
        axes.set(xscale="log", xlabel="bins per column", ylabel=f"held-out {SCORES[task][0]}, %")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.08)
        axes.grid(alpha=0.3)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)
