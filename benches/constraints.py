"""Information value against optbinning's, under the same constraints and without pure bins.

``python benches/constraints.py CSV...`` needs optbinning. Each table's last column is the target,
of two classes, unless the path is followed by ``:TARGET``. Every numeric column is compared.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from optbinning import OptimalBinning
from pages import markdown, write_between
from quality_tables import read_table, text_columns
from scipy.stats import chi2_contingency

from cutwise import MonotonicDiscretizer

EXACT_VALUES = 2048
TRENDS = {"auto": "auto_asc_desc", "peak": "peak", "valley": "valley"}
CONSTRAINTS: list[dict[str, Any]] = [
    {"min_class_size": 20},
    {"min_class_size": 1, "max_pvalue": 0.05},
    {"min_class_size": 1, "min_rate_gap": 0.03},
    {"min_class_size": 10, "max_pvalue": 0.01, "min_rate_gap": 0.01, "max_bins": 4},
]


def peer_cuts(x: np.ndarray, y: np.ndarray, trend: str, limits: dict[str, Any]) -> np.ndarray:
    peer = OptimalBinning(
        monotonic_trend=TRENDS[trend],
        min_bin_size=0.05,
        max_n_bins=limits.get("max_bins"),
        min_bin_n_event=limits["min_class_size"],
        min_bin_n_nonevent=limits["min_class_size"],
        max_pvalue=limits.get("max_pvalue"),
        min_event_rate_diff=limits.get("min_rate_gap", 0),
    )
    return peer.fit(x, y).splits


def our_cuts(x: np.ndarray, y: np.ndarray, trend: Any, limits: dict[str, Any]) -> np.ndarray:
    return MonotonicDiscretizer(trend, n_jobs=1, **limits).fit(x[:, None], y).cuts_[0]


def judged(table: np.ndarray, trend: str, limits: dict[str, Any]) -> tuple[float, bool]:
    """The information value of these class counts, and whether they meet the constraints."""
    if len(table) == 1:
        return 0.0, True
    p, q = (table / table.sum(axis=0)).T
    steps = np.diff(table[:, 1] / table.sum(axis=1))
    turns = np.diff(np.sign(steps))
    pvalues = [chi2_contingency(pair, correction=False).pvalue for pair in pairwise(table)]
    obeys = (
        not {"auto": turns != 0, "peak": turns > 0, "valley": turns < 0}[trend].any()
        and len(table) <= limits.get("max_bins", np.inf)
        and table.sum(axis=1).min() >= 0.05 * table.sum() - 1e-9
        and table.min() >= limits["min_class_size"]
        and abs(steps).min() >= limits.get("min_rate_gap", 0) - 1e-12
        and max(pvalues) <= limits.get("max_pvalue", 1)
    )
    return float((p - q) @ np.log(p / q)), bool(obeys)


def compared(argument: str) -> Iterator[dict[str, Any]]:
    path, _, target = argument.partition(":")
    data = read_table(Path(path), target or None)
    for name, values in data.X.drop(columns=text_columns(data.X)).items():
        x, y = values.dropna().to_numpy(float), data.y[values.notna()]
        for trend, limits in product(TRENDS, CONSTRAINTS):
            row = {"table": data.name, "column": name, "trend": trend, "constraints": str(limits)}
            row["exact"] = len(np.unique(x)) <= EXACT_VALUES
            for who, find in (("ours", our_cuts), ("peer", peer_cuts)):
                start = time.process_time()
                cuts = find(x, y, trend, limits)
                row[f"{who}_seconds"] = time.process_time() - start
                table = pd.crosstab(np.searchsorted(cuts, x, "right"), y).to_numpy()
                row[who], row[f"{who}_obeys"] = judged(table, trend, limits)
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's figures")
    options = parser.parse_args()
    fits = pd.DataFrame([row for argument in options.tables for row in compared(argument)])
    # A partition that breaks a constraint is no rival.
    fits["lower"] = fits.peer_obeys & (fits.ours < fits.peer - 1e-9)
    fits["higher"] = fits.ours > fits.peer + 1e-9
    summary = fits.groupby("exact").agg(
        fits=("ours", "size"),
        **{name: (name, "sum") for name in ("ours_obeys", "peer_obeys", "higher", "lower")},
        **{name: (name, "mean") for name in ("ours", "peer", "ours_seconds", "peer_seconds")},
    )
    print(summary.round(4).to_string())
    if fits.lower.any():
        shown = ["table", "column", "trend", "constraints", "ours", "peer"]
        print(fits.loc[fits.lower, shown].to_string(index=False))
    if options.manual:
        header = "distinct values", "fits", "our information value is higher", "lower", "its mean"
        names = {True: "up to 2,048", False: "more"}
        rows = [
            [names[of.Index], of.fits, of.higher, of.lower, f"{of.ours:.3f}", f"{of.peer:.3f}"]
            for of in summary[::-1].itertuples()
        ]
        lines = markdown([*header, "optbinning's"], rows)
        write_between("methods/monotonic.md", "optbinning", "\n".join(["", *lines]))


if __name__ == "__main__":
    main()
