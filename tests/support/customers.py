"""A table with every kind of column, gaps in each, two classes and an amount."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}
JOBS = ["clerk", "cook", "it's 100%", "nurse ", "nurse", "司机", "", "a\\b"]
GRADES = ["low", "mid", "high", "top"]


def customers(n_rows=600):
    rng = np.random.default_rng(3)
    job, grade = rng.integers(0, len(JOBS), n_rows), rng.integers(0, len(GRADES), n_rows)
    days, age, owner = rng.integers(0, 1400, n_rows), rng.integers(18, 80, n_rows), job % 3 == 0
    score = 2 * (job % 2) + grade + 2 * (days > 700) + age / 30 + rng.normal(size=n_rows)
    table = pd.DataFrame(
        {
            "job": np.array(JOBS)[job],
            "grade": pd.Categorical.from_codes(grade, GRADES, ordered=True),
            "owner": owner,
            "age": age.astype(float),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "seen": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(days, "h"),
            "wait": pd.to_timedelta(days, "min"),
        }
    )
    for at, name in enumerate(table.columns.drop("owner")):
        table.loc[at::23, name] = None
    return table.assign(bad=np.where(score > 5.5, "yes", "no"), spend=score.round(3))


def features(target):
    return customers().drop(columns={"bad", "spend"} - {target})


def as_lists(table):
    """NaN and null alike become None."""
    columns = pa.table(table).to_pydict().items()
    return {name: [None if v != v else v for v in values] for name, values in columns}
