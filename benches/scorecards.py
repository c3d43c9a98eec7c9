"""Measures the default scorecard on tables with two classes, and the serving of one row.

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
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import KBinsDiscretizer

import cutwise


def held_out(table: Table) -> tuple[float, float]:
    """The AUC in percent and the bins per column, as means over the folds."""
    results = []
    for rows in StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(table.X, table.y):
        train, test = map(table.take, rows)
        card = cutwise.Scorecard().fit(train.X, train.y)
        auc = 100 * roc_auc_score(test.y, card.decision_function(test.X))
        results.append((auc, card.discretizer_.n_bins_.mean()))
    return tuple(np.mean(results, axis=0))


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
        results["mean"] = tuple(np.mean([*results.values()], axis=0))
    for name, (auc, bins) in results.items():
        print(f"{name:32}AUC {auc:5.2f}, {bins:.1f} bins per column")
    times = serving()
    for name, micros in times.items():
        print(f"{name:32}{micros:7.1f} µs, {next(iter(times.values())) / micros:.0f}× as fast")


if __name__ == "__main__":
    main()
