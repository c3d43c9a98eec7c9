"""Compares fits in parts with fits in memory, for the models that read several columns at once.

    python benches/in_parts.py [--rows 300_000] [table.csv ...] [--manual]

The last column of a file is its target, of two classes. The fit in parts never gathers rows,
as on Spark. Both fits see four fifths of the rows, and are compared on the rest.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from pages import markdown, write_between
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss

import cutwise
from cutwise._fitting import joint
from cutwise._sources.base import Source

MODELS = {
    "`hartemink`": cutwise.TableDiscretizer("hartemink", kinds="all"),
    "`joint`": cutwise.TableDiscretizer("joint", kinds="all", encode="effect"),
    "the default `Scorecard`": cutwise.Scorecard(),
    "the same with `min_iv=0.02`": cutwise.Scorecard(min_iv=0.02),
    "the same with `drop_wrong_signs=True`": cutwise.Scorecard(drop_wrong_signs=True),
    '`Scorecard("monotonic")`': cutwise.Scorecard("monotonic"),
}


class Difference(NamedTuple):
    """Of a fit in parts from that in memory."""

    n_passes: int
    # The mean difference in probability or, for bins without a model, the share of other codes.
    gap: float
    log_loss: float | None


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


def differences(table: pl.DataFrame) -> Iterator[Difference]:
    """One for each of the models."""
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
        if name == "`hartemink`":
            ours, other = (fitted.transform(X).to_numpy() for fitted in (found, expected))
            yield Difference(read.call_count, np.mean(ours != other), None)
        else:
            ours, other = probabilities(found, X), probabilities(expected, X)
            change = log_loss(y, ours) - log_loss(y, other)
            yield Difference(read.call_count, np.abs(ours - other).mean(), change)


def over_tables(found: tuple[Difference, ...]) -> list[str]:
    passes, gaps, changes = zip(*found, strict=True)
    losses = "" if None in changes else f"{min(changes):+.4f} to {max(changes):+.4f}"
    reads = " to ".join(map(str, sorted({min(passes), max(passes)})))
    return [reads, f"{max(gaps):.4f}", losses.replace("-", "−")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's figures")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    tables = [pl.read_csv(path, infer_schema_length=None) for path in options.files]
    by_model = zip(*map(differences, [made_up(options.rows), *tables]), strict=True)
    rows = [[name, *over_tables(found)] for name, found in zip(MODELS, by_model, strict=True)]
    header = ["model", "reads of the rows", "greatest gap", "change in log loss"]
    print(report := "\n".join(markdown(header, rows)))
    if options.manual:
        write_between("large-data.md", "in parts", f"\n{report}")


if __name__ == "__main__":
    main()
