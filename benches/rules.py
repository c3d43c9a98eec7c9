"""Fuzzy rules beside a decision tree: held-out accuracy on your tables, and the time of a fit.

    python benches/rules.py FOLDER... [--manual]

It reads each CSV file whose last column holds classes and whose other columns hold numbers.
The means in docs/rules.md are over ecoli, glass, haberman, ionosphere, page_blocks, pendigits,
phoneme, satimage, seeds, segment, sonar, spambase, wine_quality_red, banknote, iris, thyroid,
vertebral and wine.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import numpy as np
from environments import processor
from pages import write_between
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


def accuracy_text(folders: list[Path]) -> str:
    paths = sorted(path for folder in folders for path in folder.glob("*.csv"))
    tables = [read_table(path, continuous=False) for path in paths]
    results = np.array([held_out(table) for table in tables if not text_columns(table.X)])
    n_rules, ours, small, large = results.mean(axis=0)
    return (
        f"Over {len(results)} tables, the models have {n_rules:.1f} rules on average, and an "
        f"accuracy of {ours:.1f}%. A tree with as many leaves has {small:.1f}%. One with 12 leaves "
        f"has {large:.1f}%, and beats the rules on {np.sum(results[:, 3] > results[:, 1])} tables."
    )


def time_text() -> str:
    """CPU time, so that the threads of a fit give it no advantage."""
    X, y = make_classification(*TIMED_SHAPE, n_informative=10, n_classes=3, random_state=0)
    ours, tree = (
        min(repeat(partial(model.fit, X, y), timer=time.process_time, number=1, repeat=2))
        for model in (cutwise.FuzzyRuleClassifier(), DecisionTreeClassifier(random_state=0))
    )
    return (
        f"On {len(X):,} rows and {X.shape[1]} columns, a fit takes {ours:.1f} s of CPU time on "
        f"{processor()}, and an unpruned tree takes {tree:.1f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help="folders of CSV files")
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's figures")
    options = parser.parse_args()
    with threadpool_limits(1):
        print(report := f"{accuracy_text(options.folders)}\n\n{time_text()}")
    if options.manual:
        write_between("rules.md", "measured", f"\n{report}\n")


if __name__ == "__main__":
    main()
