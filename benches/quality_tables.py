"""Reads a table for the benchmarks. The peers' environments import this too."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

TWO, MORE, AMOUNT = "two classes", "more classes", "amounts"
COUNT, SURVIVAL = "counts", "survival"
MISSING = ["", "?", "NA", "NaN", "nan"]
MOST_CLASSES = 20
# For the benchmarks of bins, cards and rules. That of the models has folds of its own.
N_FOLDS = 5


@dataclass
class Table:
    """With counts, ``span`` is the exposure. With survival it is the time, and ``y`` the event."""

    path: Path
    task: str
    X: pd.DataFrame
    y: np.ndarray
    span: np.ndarray | None = None
    # What read_table was told, so that a peer's process can read the same table.
    options: dict[str, object] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return table_name(self.path)

    def take(self, rows: np.ndarray) -> "Table":
        span = None if self.span is None else self.span[rows]
        return replace(self, X=self.X.iloc[rows], y=self.y[rows], span=span)


def table_name(path: Path) -> str:
    return path.name.removesuffix(".gz")[: -len(".csv")]


def text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if X[name].dtype.kind not in "iuf"]


def read_table(
    path: Path,
    target: str | None = None,
    continuous: bool | None = None,
    exposure: str | None = None,
    time: str | None = None,
) -> Table:
    """The target is the last column by default. Rows that lack it, or its span, are left out."""
    X = pd.read_csv(
        path, keep_default_na=False, na_values=MISSING, skipinitialspace=True, low_memory=False
    )
    if X.shape[1] < 2:
        raise ValueError("it has one column, and commas must separate a target from the others")
    if exposure and time:
        raise ValueError(f"it cannot have both the exposure {exposure!r} and the time {time!r}")
    target = target or X.columns[-1]
    if continuous is None and not (exposure or time):
        exposure = "exposure" if (X.columns[-2], target) == ("exposure", "target") else None
        time = "time" if (X.columns[-2], target) == ("time", "event") else None
    span = exposure or time
    if span == target:
        raise ValueError(f"its target {target!r} cannot also be its exposure or time")
    needed = [target, span] if span else [target]
    for name in needed:
        if name not in X:
            raise ValueError(f"it has no column {name!r}")
    rows = X.dropna(subset=needed).reset_index(drop=True)
    X, y = rows.drop(columns=needed), rows[target]
    if X.shape[1] == 0:
        raise ValueError(f"it has no columns but {target!r} and {span!r}")
    if y.nunique() < 2:
        raise ValueError(f"its target {target!r} has fewer than two values")
    for name in text_columns(X):
        X[name] = X[name].map(str, na_action="ignore").astype(object)

    options = {"target": target, "continuous": continuous, "exposure": exposure, "time": time}
    if exposure:
        exposures = not_negative(rows[exposure])
        if not exposures.all():
            raise ValueError(f"its exposure {exposure!r} has a 0, and must be above 0")
        return Table(path, COUNT, X, not_negative(y), exposures, options)
    if time:
        if not y.isin([0, 1]).all():
            raise ValueError(f"its event {target!r} must be 1, or 0 for a censored row")
        return Table(path, SURVIVAL, X, y.to_numpy(int), not_negative(rows[time]), options)
    if continuous is None:
        continuous = y.dtype.kind in "iuf" and (y.nunique() > MOST_CLASSES or (y % 1).any())
    if continuous:
        return Table(path, AMOUNT, X, y.to_numpy(float), None, options)
    codes, classes = pd.factorize(y, sort=True)
    return Table(path, TWO if len(classes) == 2 else MORE, X, codes, None, options)


def not_negative(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column, errors="coerce").to_numpy(float)
    wrong = column[~np.isfinite(values) | (values < 0)].tolist()
    if wrong:
        raise ValueError(
            f"its column {column.name!r} has {wrong[0]!r}, and needs numbers from 0 up"
        )
    return values
