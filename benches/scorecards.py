"""Measures scorecards on tables with two classes, and the serving of one row.

    python benches/scorecards.py table.csv [more.csv ...] [--manual]

The tables are read as in quality.py, with the target in the last column.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from environments import processor
from pages import markdown, write_between
from quality_tables import N_FOLDS, Table, read_table
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import KBinsDiscretizer

import cutwise

CARDS = {
    "default": cutwise.Scorecard(),
    '`pairs="auto"`': cutwise.Scorecard(pairs="auto"),
    "pairs without a trend": cutwise.Scorecard(
        cutwise.JointDiscretizer(min_bin_size="auto"), pairs="auto"
    ),
    "`min_iv=0.02`": cutwise.Scorecard(min_iv=0.02),
    "`drop_wrong_signs=True`": cutwise.Scorecard(drop_wrong_signs=True),
    "`regression=True`": cutwise.Scorecard(regression=True),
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
        "`KBinsDiscretizer`, on a pandas row": microseconds(lambda: peer.transform(frame), 100),
        "`transform_one` of bins": microseconds(lambda: bins.transform_one(row), 2000),
        "`transform_one` of a scorecard": microseconds(lambda: card.transform_one(row), 2000),
    }


def auc_lines(tables: list[Table]) -> list[str]:
    results = pd.DataFrame({table.name: held_out(table) for table in tables})
    results["**mean**"] = results.mean(axis=1)
    rows = [[name, *(f"{results[name][card]:.1f}" for card in CARDS)] for name in results]
    n_bins = results["**mean**"]["bins per column"]
    note = f"The default card has {n_bins:.1f} bins per column."
    return [*markdown(["table", *CARDS], rows), note, ""]


def serving_lines() -> list[str]:
    times = serving()
    of_peer = next(iter(times.values()))
    rows = [
        [name, f"{micros:,.0f} µs", f"{of_peer / micros:.0f}"] for name, micros in times.items()
    ]
    return markdown(["call", f"CPU time on {processor()}", "times as fast"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Held-out AUC of scorecards, and serving time.")
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's tables")
    options = parser.parse_args()
    if options.manual and not options.tables:
        parser.error("--manual needs the tables")
    lines = auc_lines([read_table(path) for path in options.tables]) if options.tables else []
    report = "\n".join([*lines, *serving_lines()])
    print(report)
    if options.manual:
        write_between("scorecard-reference.md", "scorecards", report)


if __name__ == "__main__":
    main()
