"""Measures scorecards on tables with two classes, and the serving of one row.

    python benches/scorecards.py table.csv [more.csv ...]

The tables are read as in quality.py, with the target in the last column.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from quality_tables import N_FOLDS, Table, read_table
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import KBinsDiscretizer

import cutwise

CARDS = {
    "default": cutwise.Scorecard(),
    "pairs": cutwise.Scorecard(pairs="auto"),
    "free pairs": cutwise.Scorecard(cutwise.JointDiscretizer(min_bin_size="auto"), pairs="auto"),
    "min_iv": cutwise.Scorecard(min_iv=0.02),
    "drop_wrong_signs": cutwise.Scorecard(drop_wrong_signs=True),
    "regression": cutwise.Scorecard(regression=True),
}


def held_out(table: Table) -> pd.Series:
    """Each card's AUC in percent and the default's bins per column, as means over the folds."""
    results = []
    for rows in StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(table.X, table.y):
        train, test = map(table.take, rows)
        cards = {name: clone(card).fit(train.X, train.y) for name, card in CARDS.items()}
        aucs = {
            name: 100 * roc_auc_score(test.y, card.decision_function(test.X))
            for name, card in cards.items()
        }
        results.append(aucs | {"bins per column": cards["default"].discretizer_.n_bins_.mean()})
    return pd.DataFrame(results).mean()


def microseconds(call: Callable[[], object], number: int) -> float:
    return 1e6 * min(timeit.repeat(call, timer=time.process_time, number=number)) / number


def serving(n_columns: int = 20) -> dict[str, float]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5000, n_columns))).add_prefix("c")
    y = table.sum(axis=1) + rng.logistic(size=len(table)) > 0
    peer = KBinsDiscretizer(encode="ordinal", strategy="uniform").fit(table)
    bins, card = cutwise.EqualWidthDiscretizer().fit(table), cutwise.Scorecard().fit(table, y)
    frame, row = table.iloc[:1], table.iloc[0].to_dict()
    return {
        "KBinsDiscretizer, a pandas row": microseconds(lambda: peer.transform(frame), 100),
        "transform_one of bins": microseconds(lambda: bins.transform_one(row), 2000),
        "transform_one of a scorecard": microseconds(lambda: card.transform_one(row), 2000),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Held-out AUC of scorecards, and serving time.")
    parser.add_argument("tables", nargs="*", type=Path)
    results = {path.name: held_out(read_table(path)) for path in parser.parse_args().tables}
    if results:
        results["mean"] = sum(results.values()) / len(results)
        print(pd.DataFrame(results).T.round(2).to_string())
    times = serving()
    for name, micros in times.items():
        print(f"{name:32}{micros:7.1f} µs, {next(iter(times.values())) / micros:.0f}× as fast")


if __name__ == "__main__":
    main()
