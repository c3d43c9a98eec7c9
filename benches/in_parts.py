"""Compares fits in parts with fits in memory, for the models that read several columns at once.

    python benches/in_parts.py [--rows 300_000] [table.csv ...]

The last column of a file is its target, of two classes. The fit in parts never gathers rows,
as on Spark. Both fits see four fifths of the rows, and are compared on the rest.
"""

import argparse
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss

import cutwise
from cutwise._fitting import joint
from cutwise._sources.base import Source

MODELS = {
    "hartemink": cutwise.TableDiscretizer("hartemink", kinds="all"),
    "joint": cutwise.TableDiscretizer("joint", kinds="all", encode="effect"),
    "card, joint": cutwise.Scorecard(),
    "card, joint, min_iv": cutwise.Scorecard(min_iv=0.02),
    "card, joint, signs": cutwise.Scorecard(drop_wrong_signs=True),
    "card, monotonic": cutwise.Scorecard("monotonic", drop_wrong_signs=True),
}


def made_up(n_rows: int) -> pl.DataFrame:
    """Eight correlated columns of distinct values, of which five matter."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, n_rows)) + rng.normal(size=n_rows)
    risk = x[0] / 2 - np.tanh(x[1]) + (x[2] > 1) + x[3] ** 2 / 6 - x[4] / 4 - 2
    columns = {f"x{at}": column for at, column in enumerate(x)}
    return pl.DataFrame(columns | {"y": rng.logistic(size=n_rows) < risk})


def probabilities(fitted, X: pl.DataFrame):
    if isinstance(fitted, cutwise.Scorecard):
        return fitted.predict_proba(X)[:, 1]
    return expit(fitted.intercept_ + fitted.transform(X).to_numpy().sum(axis=1))


def compare(title: str, table: pl.DataFrame) -> None:
    table, target = table.sample(fraction=1, shuffle=True, seed=0), table.columns[-1]
    table = table.with_columns(pl.col(target).rank("dense").cast(pl.Int8) - 1)
    test, train = table.head(len(table) // 5), table.slice(len(table) // 5)
    X, y = test.drop(target), test[target]
    for name, model in MODELS.items():
        with (
            patch.object(joint, "gathers", return_value=False),
            patch.object(Source, "run", autospec=True, side_effect=Source.run) as read,
        ):
            found = cutwise.distributed.fit(clone(model), train.lazy(), target)
        expected = clone(model).fit(train, target)
        if name == "hartemink":
            result = f"same bins: {found.transform(X).equals(expected.transform(X))}"
        else:
            ours, other = probabilities(found, X), probabilities(expected, X)
            result = (
                f"mean gap {np.abs(ours - other).mean():.4f}, "
                f"log loss {log_loss(y, ours):.4f} for {log_loss(y, other):.4f} in memory"
            )
        print(f"{title:<16} {name:<20} {read.call_count:2} passes, {result}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=300_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    compare("made up", made_up(options.rows))
    for path in options.files:
        compare(path.name.partition(".")[0], pl.read_csv(path, infer_schema_length=None))


if __name__ == "__main__":
    main()
