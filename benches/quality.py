"""Measures held-out score against the numbers in a model, on a folder of CSV files.

Each peer is installed in an environment of its own, in .venv-peers or in the folder that
PEER_ENVIRONMENTS names. Each result is kept in the output's folder "cache" until its file or its
package changes, so delete that after changing the benchmark. A model that refuses a table is shown
as failed, and gets no mean.
"""

import argparse
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path

from environments import HERE, processor
from pages import write_between
from quality_cache import build, result
from quality_models import MODELS, Model
from quality_protocol import SCORES
from quality_report import Results, draw, noise_lines, scaling_lines, score_lines
from quality_tables import Table, read_table, table_name

CHART = HERE.parent / "docs" / "images" / "quality.png"
TABLE_RULES = """A table's name is its file's, without the ending. A column with any text is a
category. Empty cells, ?, NA, NaN and nan are missing, and rows without a target, an exposure or a
time are left out. Numbers with fractions or with more than 20 distinct values are amounts. Last
columns named exposure and target, or time and event, need no option."""


def table_arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, epilog=TABLE_RULES)
    add = parser.add_argument
    add("folder", type=Path, help="holds .csv and .csv.gz files, also in folders within")
    for flag, what in (
        ("--target", "the target of one table or of all; by default the last column"),
        ("--exposure", "the exposure, which makes the target a count"),
        ("--time", "the survival time, which makes the target its event"),
    ):
        add(flag, action="append", default=[], metavar="[TABLE=]COLUMN", help=what)
    for flag, what in ("--classes", "classes"), ("--continuous", "an amount"):
        add(flag, action="append", default=[], metavar="TABLE", help=f"its target is {what}")
    return parser


def arguments() -> argparse.ArgumentParser:
    parser = table_arguments(__doc__)
    add = parser.add_argument
    add("--no-peers", action="store_true", help="measure only cutwise, and install nothing")
    add("--noise", action="store_true", help="also count false pairs on generated tables")
    add("--scaling", action="store_true", help="also measure time and memory against rows")
    add("--out", type=Path, default=HERE.parent / "build" / "quality", help="for results")
    add("--manual", action="store_true", help="also rewrite the manual's tables and plot")
    return parser


def read_tables(options: argparse.Namespace) -> list[Table]:
    files = sorted(options.folder.rglob("*"))
    paths = [path for path in files if path.name.lower().endswith((".csv", ".csv.gz"))]
    if not paths:
        raise SystemExit(f"There is no .csv or .csv.gz file in {options.folder}.")
    # By role, then table. The column for all tables is under the empty name.
    columns = {
        role: dict(given.rpartition("=")[::2] for given in getattr(options, role))
        for role in ("target", "exposure", "time")
    }
    continuous = dict.fromkeys(options.classes, False) | dict.fromkeys(options.continuous, True)
    if unknown := set(continuous).union(*columns.values()) - {"", *map(table_name, paths)}:
        raise SystemExit(f"There is no table named {min(unknown)!r} in {options.folder}.")
    tables = []
    for path in paths:
        name = table_name(path)
        roles = {role: named.get(name, named.get("")) for role, named in columns.items()}
        try:
            tables.append(read_table(path, continuous=continuous.get(name), **roles))
        except (OSError, ValueError) as error:
            raise SystemExit(f"Cannot use {path}: {error}") from None
    return tables


def measure_all(tables: list[Table], models: list[Model], cache: Path) -> Results:
    return {
        task: {
            model.name: [result(table, model, cache) for table in tables if table.task == task]
            for model in models
            if task in model.tasks
        }
        for task in SCORES
        if any(table.task == task for table in tables)
    }


def versions(models: list[Model], results: Results) -> str:
    ran = {name for by_model in results.values() for name in by_model if any(by_model[name])}
    peers = [model.package for model in models if model.package != "cutwise" and model.name in ran]
    named = [f"{package} {version(package)}" for package in ("cutwise", "scikit-learn")]
    named += [f"{peer} {build(peer)}" for peer in peers]
    return f"Measured on {processor()}, with {', '.join(named)}."


def main() -> None:
    options = arguments().parse_args()
    warnings.filterwarnings("ignore", "The least populated class")
    tables = read_tables(options)
    models = [model for model in MODELS if model.package == "cutwise" or not options.no_peers]
    options.out.mkdir(parents=True, exist_ok=True)
    results = measure_all(tables, models, options.out / "cache")
    lines = [versions(models, results), "", *score_lines(tables, results)]
    if options.noise:
        lines += noise_lines()
    if options.scaling:
        lines += scaling_lines()
    report = "\n".join(lines)
    (options.out / "quality.md").write_text(report, encoding="utf-8")
    draw(results, options.out / "quality.png")
    if options.manual:
        write_between("quality.md", "make quality", report)
        shutil.copyfile(options.out / "quality.png", CHART)
    print(f"{report}\nThe tables and the plot are in {options.out}.")


if __name__ == "__main__":
    main()
