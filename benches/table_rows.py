"""The rows of the benchmark on whole tables, categories, amounts and joint bins."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import polars as pl
from rows import MILLION, Row, fit_transform, make, memory, pair, peer
from sklearn.preprocessing import KBinsDiscretizer
from workload import Call, additive, amounts, levels, table

import cutwise

LIBRARIES = {"pandas": pd.DataFrame, "Polars": pl.DataFrame}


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


def _faster() -> Iterator[Row]:
    job = "equal width, fit and transform of 100 × 20,000"
    yield peer(
        job,
        "scikit-learn",
        "k_bins_uniform",
        100,
        2,
        lambda n: fit_transform("width", table(n, 20_000)[0]),
    )
    yield Row(
        "",
        "transform of one pandas row of 20 columns",
        pair(beside_k_bins, "KBinsDiscretizer", True),
    )
    for own in LIBRARIES:
        job = f"100 text levels, {own}"
        yield peer(
            job,
            "optbinning",
            "optbinning_levels",
            MILLION,
            30,
            lambda n, own=own: grouping(own, n)[0],
        )
    for own in ("variance", "monotonic"):
        job = f"{own}, continuous target"
        yield peer(
            job,
            "optbinning",
            "optbinning_amounts",
            MILLION,
            40,
            lambda n, own=own: on_amounts(own, n),
        )
    yield peer("joint, 2e5 × 20", "optbinning", "optbinning_table", 200_000, 10, joint)


def _costs() -> Iterator[Row]:
    yield Row(
        "",
        "one row of 200 columns, each in per_column",
        pair(with_entries, "without", False),
        most=1.1,
    )
    for own in LIBRARIES:
        measure = pair(lambda own=own: grouping(own, MILLION), "value_counts", False)
        yield Row("", f"100 text levels, {own}", measure, most=3)
    for job, size in {"8e5 × 20": (800_000, 20), "2e5 × 80": (200_000, 80)}.items():
        measure = pair(lambda size=size: (joint(*size), joint(200_000)), "2e5 × 20", False)
        yield Row("", f"joint, {job}", measure, most=6)
    yield memory("joint", 0.5, 32, "the table")._replace(job="joint, extra memory at 2e5 × 20")


def table_rows() -> Iterator[Row]:
    yield from (row._replace(section="tables") for row in _faster())
    yield from (row._replace(section="tables, costs") for row in _costs())
