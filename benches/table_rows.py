"""The rows of the benchmark on whole tables, categories, amounts and joint bins."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from measures import MILLION, Row, make, pair, peer
from quality_tables import AMOUNT, read_table
from rows import fit_transform
from sklearn.preprocessing import KBinsDiscretizer
from workload import N_BINS, Call, additive, amounts, levels, table, with_pairs

import cutwise

LIBRARIES = {"pandas": pd.DataFrame, "Polars": pl.DataFrame}
# On a smaller table, every tool's time is mostly its overhead.
MIN_REAL_ROWS = 5000


def grouping(library: str, n_rows: int) -> tuple[Call, Call]:
    """The fit, and the library's own count of the levels."""
    x, y = levels(n_rows)
    frame = LIBRARIES[library]({"c": x.tolist()})
    bins = cutwise.TableDiscretizer(kinds="all", n_jobs=1)
    return lambda: bins.fit(frame, y), lambda: frame["c"].value_counts()


def on_amounts(method: str, n_rows: int) -> Call:
    x, y = amounts(n_rows)
    return lambda: make(method).fit(x[:, None], y)


def joint(n_rows: int, n_columns: int = 20) -> Call:
    X, y = additive(n_rows, n_columns)
    return lambda: make("joint").fit(X, y)


def fit_model(n_rows: int, n_jobs: int = 1) -> Call:
    X, y = with_pairs(n_rows)
    return lambda: cutwise.JointClassifier(n_jobs=n_jobs).fit(X, y)


def predict(n_rows: int) -> Call:
    model, (X, _) = fit_model(n_rows)(), with_pairs(n_rows)
    return lambda: model.predict_proba(X)


def hartemink(n_columns: int) -> Call:
    X, _ = table(10**4, n_columns)
    return lambda: make("hartemink").fit(X)


def one_row(transformer: Any, n_columns: int) -> Call:
    frame = pd.DataFrame(table(1000, n_columns)[0]).add_prefix("c")
    fitted, row = transformer.fit(frame), frame.iloc[:1]
    return lambda: fitted.transform(row)


def beside_k_bins() -> tuple[Call, Call]:
    theirs = KBinsDiscretizer(encode="ordinal", strategy="uniform").set_output(transform="pandas")
    return one_row(cutwise.TableDiscretizer(), 20), one_row(theirs, 20)


def with_entries() -> tuple[Call, Call]:
    entries = {f"c{at}": {"n_bins": 4} for at in range(200)}
    tables = cutwise.TableDiscretizer(per_column=entries), cutwise.TableDiscretizer()
    return one_row(tables[0], 200), one_row(tables[1], 200)


def drop_in(n_rows: int) -> Call:
    X, _ = table(n_rows, 10)
    discretizer = cutwise.compat.KBinsDiscretizer(N_BINS, encode="ordinal", random_state=0)
    return lambda: discretizer.fit_transform(X)


def bin_table(method: str, n_columns: int, n_rows: int) -> Call:
    return fit_transform(method, table(n_rows, n_columns)[0])


def array_row(n_rows: int) -> Call:
    X, _ = table(150, 4)
    fitted = make("frequency", n_bins=N_BINS).fit(X)
    return lambda: fitted.transform(X[:n_rows])


def supervised(path: Path) -> Call:
    real = read_table(path)
    target_type = "continuous" if real.task == AMOUNT else "classes"
    bins = cutwise.TableDiscretizer(kinds="all", target_type=target_type, n_jobs=1)
    return lambda: bins.fit(real.X, real.y)


def model_rows() -> Iterator[Row]:
    yield peer("`JointClassifier`, fit", "lightgbm", "lightgbm_fit", 200_000, fit_model)
    yield peer("`JointClassifier`, predict", "lightgbm", "lightgbm_predict", 200_000, predict)
    job, threads = "the fit on two threads", lambda: (fit_model(200_000, 2), fit_model(200_000))
    yield pair(job, threads, "one thread", faster=True)
    yield peer("`JointDiscretizer`, no pairs", "optbinning", "optbinning_table", 200_000, joint)


def table_rows() -> Iterator[Row]:
    k_bins = partial(peer, package="scikit-learn")
    for method, name in (("width", "k_bins_uniform"), ("frequency", "k_bins_quantile")):
        job = f"equal {method}, fit and transform of 100 × 20,000"
        yield k_bins(job, name=name, data=100, ours=partial(bin_table, method, 20_000))
    job = "equal frequency, fit and transform of 150 × 4"
    yield k_bins(job, name="k_bins", data=150, ours=partial(bin_table, "frequency", 4))
    yield k_bins(
        "compat.KBinsDiscretizer, 1e6 × 10", name="k_bins_wide", data=MILLION, ours=drop_in
    )
    yield k_bins("transform of one array row", name="k_bins_transform", data=1, ours=array_row)
    job = "transform of one pandas row of 20 columns"
    yield pair(job, beside_k_bins, "KBinsDiscretizer", faster=True)
    for library in LIBRARIES:
        job, name = f"100 text levels, {library}", "optbinning_levels"
        yield peer(job, "optbinning", name, MILLION, lambda n, of=library: grouping(of, n)[0])
    for method in ("variance", "monotonic"):
        job = f"{method}, continuous target"
        yield peer(job, "optbinning", "optbinning_amounts", MILLION, partial(on_amounts, method))


def table_scaling_rows() -> Iterator[Row]:
    yield pair("one row of 200 columns, each in per_column", with_entries, "without")
    for library in LIBRARIES:
        yield pair(
            f"100 text levels, {library}", partial(grouping, library, MILLION), "value_counts"
        )
    for job, size in {"8e5 × 20": (800_000, 20), "2e5 × 80": (200_000, 80)}.items():
        yield pair(f"joint, {job}", lambda size=size: (joint(*size), joint(200_000)), "2e5 × 20")
    yield pair("hartemink, 1e4 × 100", lambda: (hartemink(100), hartemink(10)), "1e4 × 10")


def real_rows(folder: Path) -> Iterator[Row]:
    """A row for each large CSV table in a folder, or in the folders within it."""
    paths = [*folder.rglob("*.csv"), *folder.rglob("*.csv.gz")]
    for path in sorted(paths, key=lambda path: path.name):
        try:
            real = read_table(path)
            # A table may be refused, as for dates that are text.
            supervised(path)()
        except ValueError as error:
            print(f"Left out {path}: {error}", file=sys.stderr)
            continue
        if len(real.X) >= MIN_REAL_ROWS:
            title = f"{real.name}, {len(real.X):,} × {real.X.shape[1]}"
            yield peer(f"{title}, {real.task}", "optbinning", "optbinning_file", path, supervised)
