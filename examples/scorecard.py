"""From a table of loans to a scorecard, and from there to SQL that gives the same scores.

    python examples/scorecard.py                             # made-up loans
    python examples/scorecard.py loans.csv --target default  # your own

It needs pandas, DuckDB and cutwise's ``sql`` extra. Only numeric columns are scored.
"""

import argparse

import duckdb
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sqlglot import exp

import cutwise

# A score of 600 stands for odds of 50 to 1 against the event, and 20 points double the odds.
POINTS_PER_LOG_ODDS = 20 / np.log(2)
OFFSET = 600 - POINTS_PER_LOG_ODDS * np.log(50)
MIN_INFORMATION_VALUE = 0.02
NO_HISTORY = -1


def made_up_loans(n_rows=5000):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 76, n_rows)
    income = rng.lognormal(10.4, 0.5, n_rows).round()
    months = rng.integers(0, 120, n_rows)
    has_history, states_income = rng.random((2, n_rows)) < 0.9
    risk = -0.03 * age - 1.2 * np.log(income / 30_000) + np.where(has_history, -0.015 * months, 0.5)
    return pd.DataFrame(
        {
            "region": rng.choice(["north", "south"], n_rows),
            "age": age,
            "income": np.where(states_income, income, np.nan),
            "months_on_file": np.where(has_history, months, NO_HISTORY),
            "default": (rng.logistic(size=n_rows) < risk).astype(int),
        }
    )


def fit_scorecard(table, target, special=None):
    """The bins of the columns that tell something, and a model on their weight of evidence."""
    bins = cutwise.TableDiscretizer("monotonic", max_bins=5, special=special, encode="woe")
    for column in bins.fit(table, target).partitions_:
        # Round cuts are easier to explain, but only worth it if the trend survives.
        rounded = bins.round_cuts(column, significant=2, X=table)
        if trend(rounded, column) == trend(bins, column):
            bins = rounded
    overview = bins.overview()
    chosen = list(overview["column"][overview["iv"] >= MIN_INFORMATION_VALUE])
    if not chosen:
        raise ValueError(f"no column has an information value of {MIN_INFORMATION_VALUE} or more")
    return bins, LogisticRegression().fit(bins.transform(table)[chosen], table[target])


def trend(bins, column):
    return bins.overview().to_pandas().set_index("column")["trend"][column]


def points(model):
    """The base score, and each column's points per unit of weight of evidence."""
    slopes = dict(zip(model.feature_names_in_, -POINTS_PER_LOG_ODDS * model.coef_[0], strict=True))
    return OFFSET - POINTS_PER_LOG_ODDS * model.intercept_[0], slopes


def card(bins, model):
    tables = []
    for column, slope in points(model)[1].items():
        table = bins.table(column).to_pandas()
        tables.append(table.assign(column=column, points=slope * table["woe"]))
    return pd.concat(tables)[["column", "interval", "weight", "event_rate", "points"]]


def scores(bins, model, table):
    evidence = bins.transform(table)[model.feature_names_in_]
    return OFFSET - POINTS_PER_LOG_ODDS * model.decision_function(evidence)


def scoring_sql(bins, model, table_name, dialect="duckdb"):
    base, slopes = points(model)
    terms = [
        f"{slope:.17e} * {exp.to_identifier(column, quoted=True).sql(dialect)}"
        for column, slope in slopes.items()
    ]
    total = "\n  + ".join([f"{base:.17e}", *terms])
    evidence = cutwise.export.to_sql(bins, table_name, dialect, keep=[])
    return f"SELECT {total} AS score\nFROM (\n{evidence}\n) AS evidence"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("csv", nargs="?", help="a table with a header row")
    parser.add_argument("--target", default="default", help="the column with two classes")
    arguments = parser.parse_args()
    loans = made_up_loans() if arguments.csv is None else pd.read_csv(arguments.csv)
    special = {"months_on_file": [NO_HISTORY]} if arguments.csv is None else None
    training, held_out = train_test_split(loans, test_size=0.3, random_state=0)

    bins, model = fit_scorecard(training, arguments.target, special)
    print(bins, end="\n\n")
    print(f"Base score: {points(model)[0]:.1f}")
    print(card(bins, model).to_string(index=False, float_format="{:.2f}".format), end="\n\n")
    print(bins.stability(held_out), end="\n\n")

    query = scoring_sql(bins, model, "loans")
    print(query, end="\n\n")
    with duckdb.connect() as database:
        database.register("loans", held_out)
        from_sql = database.execute(query).fetchnumpy()["score"]
    difference = np.abs(from_sql - scores(bins, model, held_out)).max()
    print(f"Held-out AUC: {roc_auc_score(held_out[arguments.target], -from_sql):.3f}")
    print(f"Largest difference between SQL and Python: {difference:.1e} points")


if __name__ == "__main__":
    main()
