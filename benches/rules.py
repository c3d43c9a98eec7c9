"""Fuzzy rules beside a decision tree: held-out accuracy on your tables, and the time of a fit.

    python benches/rules.py FOLDER...

It reads each CSV file whose last column holds classes and whose other columns hold numbers.
The means in docs/rules.md are over ecoli, glass, haberman, ionosphere, page_blocks, pendigits,
phoneme, satimage, seeds, segment, sonar, spambase, wine_quality_red, banknote, iris, thyroid,
vertebral and wine.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from quality_tables import N_FOLDS, Table, read_table, text_columns
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import cutwise

TIMED_SHAPE = (100_000, 20)


def held_out(table: Table) -> list[float]:
    """The number of rules, and the accuracy of the rules and of two trees, as means."""
    X, y, results = table.X, table.y, []
    for train, test in StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(X, y):
        rules = cutwise.FuzzyRuleClassifier().fit(X.iloc[train], y[train])
        # Two rules and an intercept tell three classes apart, and two leaves cannot. So a second
        # tree always gets as many leaves as there might have been rules.
        trees = [
            DecisionTreeClassifier(max_leaf_nodes=size, random_state=0).fit(X.iloc[train], y[train])
            for size in (max(len(rules.rules_), 2), rules.max_rules)
        ]
        scores = [100 * model.score(X.iloc[test], y[test]) for model in (rules, *trees)]
        results.append([len(rules.rules_), *scores])
    return np.mean(results, axis=0).tolist()


def print_accuracy(folders: list[Path]) -> None:
    print("| table | rules | their accuracy | tree, as many leaves | tree, 12 leaves |")
    print("|---|--:|--:|--:|--:|")
    line, results = "| {} | {:.1f} | {:.1f} | {:.1f} | {:.1f} |", []
    for path in sorted(path for folder in folders for path in folder.glob("*.csv")):
        table = read_table(path, continuous=False)
        if not text_columns(table.X):
            results.append(held_out(table))
            print(line.format(table.name, *results[-1]), flush=True)
    if results:
        print(line.format(f"mean of {len(results)}", *np.mean(results, axis=0)))


def print_times(repeats: int) -> None:
    """CPU time, so that the threads of a fit give it no advantage."""
    X, y = make_classification(*TIMED_SHAPE, n_informative=10, n_classes=3, random_state=0)
    for model in (cutwise.FuzzyRuleClassifier(), DecisionTreeClassifier(random_state=0)):
        seconds = []
        for _ in range(repeats):
            start = time.process_time()
            model.fit(X, y)
            seconds.append(time.process_time() - start)
        print(f"{type(model).__name__} on {len(X):,} × {X.shape[1]}: {min(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="*", type=Path, help="folders of CSV files")
    parser.add_argument("--repeats", type=int, default=2, help="timed fits; 0 skips them")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        if arguments.folders:
            print_accuracy(arguments.folders)
        if arguments.repeats:
            print_times(arguments.repeats)


if __name__ == "__main__":
    main()
