"""Ranks every method with naive Bayes, a tree and logistic regression, on a folder of CSV files."""

import argparse
import json
import shutil
import sys
import time
import warnings
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np
from environments import HERE
from pages import markdown, write_between
from quality import read_tables, table_arguments
from quality_tables import MORE, N_FOLDS, TWO, Table, text_columns
from sklearn.utils import resample

import cutwise
from cutwise.study import Ranking, compare, friedman

CHART = HERE.parent / "docs" / "images" / "ranks.png"
CLASSIFIERS = {"naive-bayes": "naive Bayes", "tree": "tree", "logistic": "logistic regression"}
RAW, TWO_CLASSES_ONLY = "raw", "monotonic"
# These need given cuts, a continuous target, survival times, and the two classes of a test.
LEFT_OUT = ("fixed", "variance", "logrank", "youden")

# By method, a cell for each table: the accuracy of each classifier, and the bins per column.
Cells = dict[str, list[dict[str, float]]]


def arguments() -> argparse.ArgumentParser:
    parser = table_arguments(__doc__)
    add = parser.add_argument
    add("--max-rows", type=int, default=2000, help="a larger table is sampled, class by class")
    add("--methods", nargs="+", choices=every_method(), default=every_method(), metavar="NAME")
    add("--out", type=Path, default=HERE.parent / "build" / "methods", help="for results")
    add("--manual", action="store_true", help="also rewrite the manual's table and plot")
    return parser


def every_method() -> list[str]:
    return [RAW, *(name for name in cutwise.methods() if name not in LEFT_OUT)]


def numeric_sample(table: Table, max_rows: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = table.X.drop(columns=text_columns(table.X)).to_numpy(float), table.y
    if len(y) > max_rows:
        X, y = resample(X, y, replace=False, n_samples=max_rows, stratify=y, random_state=0)
    return X, y


def measure(X: np.ndarray, y: np.ndarray, method: str) -> dict[str, float]:
    methods = [None if method == RAW else method]
    rows = compare((X, y), methods, classifier=[*CLASSIFIERS], cv=N_FOLDS, progress=False).results
    for row in rows:
        if row.error:
            print(f"{method}, {row.classifier}: {row.error}", file=sys.stderr)
    accuracies = {row.classifier: 100 * row.accuracy for row in rows}
    return accuracies | {"bins": rows[0].n_intervals / X.shape[1]}


def cell(table: Table, max_rows: int, method: str, cache: Path) -> dict[str, float]:
    """Kept until the rows or the version change. A failure is NaN, and is tried again later."""
    X, y = numeric_sample(table, max_rows)
    digest = sha256(X.tobytes() + y.tobytes() + cutwise.__version__.encode()).hexdigest()
    kept = cache / method / f"{table.name}-{digest[:16]}.json"
    if kept.exists():
        return json.loads(kept.read_text())
    start = time.process_time()
    try:
        found = measure(X, y, method)
    except ValueError as error:
        print(f"{table.name}, {method}: failed: {error}", file=sys.stderr)
        return dict.fromkeys([*CLASSIFIERS, "bins"], np.nan)
    print(f"{table.name}, {method}: {time.process_time() - start:.1f} s", file=sys.stderr)
    if not np.isnan([found[name] for name in CLASSIFIERS]).any():
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(found))
    return found


def rankings(cells: Cells) -> dict[str, Ranking]:
    return {
        name: friedman({method: [one[name] for one in scores] for method, scores in cells.items()})
        for name in CLASSIFIERS
    }


def rank_lines(cells: Cells) -> list[str]:
    ranked, rows = rankings(cells), []
    for method in sorted(cells, key=lambda m: sum(ranking.ranks[m] for ranking in ranked.values())):
        bins = np.median([one["bins"] for one in cells[method]])
        row = [RAW if method == RAW else f"`{method}`", "" if np.isnan(bins) else f"{bins:.1f}"]
        for name, ranking in ranked.items():
            text = f"{np.mean([one[name] for one in cells[method]]):.1f}".replace("nan", "failed")
            text += f" ({ranking.ranks[method]:.1f})"
            is_worse = method in ranking.holm and ranking.holm[method].significant
            row.append(text if is_worse else f"**{text}**")
        rows.append(row)
    rows.append(["Friedman's p", "", *(f"{ranking.pvalue:.1g}" for ranking in ranked.values())])
    return markdown(["method", "bins per column", *CLASSIFIERS.values()], rows)


def two_class_lines(cells: Cells) -> list[str]:
    """``cells`` has only the tables with two classes."""
    scores, places = cells[TWO_CLASSES_ONLY], []
    for name, ranking in rankings(cells).items():
        place = 1 + sum(rank < ranking.ranks[TWO_CLASSES_ONLY] for rank in ranking.ranks.values())
        accuracy = np.mean([one[name] for one in scores])
        best = max(np.mean([one[name] for one in others]) for others in cells.values())
        places.append(
            [CLASSIFIERS[name], f"{place} of {len(cells)}", f"{accuracy:.1f}", f"{best:.1f}"]
        )
    return [
        f"`{TWO_CLASSES_ONLY}` takes only two classes. On the {len(scores)} tables that have two:",
        "",
        *markdown(["classifier", "its place by rank", "its accuracy", "the best accuracy"], places),
    ]


def draw(cells: Cells, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3 * (1.6 + 0.13 * len(cells))), layout="constrained")
    for axes, (name, ranking) in zip(figure.subplots(3), rankings(cells).items(), strict=True):
        ranking.plot(axes).set_title(CLASSIFIERS[name], fontweight="bold")
    figure.savefig(path, dpi=90)


def main() -> None:
    options = arguments().parse_args()
    warnings.simplefilter("ignore")
    tables = [table for table in read_tables(options) if table.task in (TWO, MORE)]
    tables = [table for table in tables if len(text_columns(table.X)) < table.X.shape[1]]
    general = [method for method in options.methods if method != TWO_CLASSES_ONLY]
    if len(tables) < 2 or len(general) < 2:
        raise SystemExit("Ranks need two methods, and two tables with classes and numbers.")

    def cells_of(methods: list[str], chosen: list[Table]) -> Cells:
        cache = options.out / "cache"
        return {m: [cell(table, options.max_rows, m, cache) for table in chosen] for m in methods}

    cells = cells_of(general, tables)
    lines = [
        f"Measured on {len(tables)} tables of at most {options.max_rows:,} rows, with cutwise "
        f"{cutwise.__version__} and scikit-learn {version('scikit-learn')}.",
        "",
        *rank_lines(cells),
    ]
    with_two = [table for table in tables if table.task == TWO]
    if TWO_CLASSES_ONLY in options.methods and len(with_two) > 1:
        lines += two_class_lines(cells_of(options.methods, with_two))
    report = "\n".join(lines)
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "ranks.md").write_text(report, encoding="utf-8")
    draw(cells, options.out / "ranks.png")
    if options.manual:
        write_between("choosing.md", "ranks", report)
        shutil.copyfile(options.out / "ranks.png", CHART)
    print(f"{report}\nThe tables and the plot are in {options.out}.")


if __name__ == "__main__":
    main()
