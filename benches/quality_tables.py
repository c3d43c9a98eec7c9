"""Reads a table and scores a method on its folds. The peers' environments import this too."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold

TWO, MORE, AMOUNT = "two classes", "more classes", "continuous"
SCORES = {
    TWO: ("AUC", roc_auc_score),
    AMOUNT: ("R²", r2_score),
    MORE: ("accuracy", accuracy_score),
}
MISSING = ["", "?", "NA", "NaN", "nan"]
MOST_CLASSES = 20
N_FOLDS = 5

# A fitted model: what gives log-odds, classes or amounts for new rows, and its bins per column.
Fitted = tuple[Callable[[pd.DataFrame], np.ndarray], float]
Method = Callable[[pd.DataFrame, np.ndarray, str], Fitted]


@dataclass
class Table:
    path: Path
    target: str
    task: str
    X: pd.DataFrame
    y: np.ndarray

    @property
    def name(self) -> str:
        return table_name(self.path)


def table_name(path: Path) -> str:
    return path.name.removesuffix(".gz")[: -len(".csv")]


def text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if X[name].dtype.kind not in "iuf"]


def read_table(path: Path, target: str | None = None, continuous: bool | None = None) -> Table:
    """The target is the last column by default. Rows that lack it are left out."""
    X = pd.read_csv(
        path, keep_default_na=False, na_values=MISSING, skipinitialspace=True, low_memory=False
    )
    if X.shape[1] < 2:
        raise ValueError("it has one column, and commas must separate a target from the others")
    target = target or X.columns[-1]
    if target not in X:
        raise ValueError(f"it has no column {target!r}")
    X = X.dropna(subset=target).reset_index(drop=True)
    y = X.pop(target)
    if y.nunique() < 2:
        raise ValueError(f"its target {target!r} has fewer than two values")
    for name in text_columns(X):
        X[name] = X[name].map(str, na_action="ignore").astype(object)
    if continuous is None:
        continuous = y.dtype.kind in "iuf" and (y.nunique() > MOST_CLASSES or (y % 1).any())
    if continuous:
        return Table(path, target, AMOUNT, X, y.to_numpy(float))
    codes, classes = pd.factorize(y, sort=True)
    return Table(path, target, TWO if len(classes) == 2 else MORE, X, codes)


def linear_model(
    encode: Callable[[pd.DataFrame], object], X: pd.DataFrame, y: np.ndarray, task: str
) -> Callable[[pd.DataFrame], np.ndarray]:
    """The model on top of every method that has none of its own."""
    model = Ridge() if task == AMOUNT else LogisticRegression(max_iter=2000)
    model.fit(np.asarray(encode(X), float), y)
    predict = model.decision_function if task == TWO else model.predict
    return lambda rows: predict(np.asarray(encode(rows), float))


def held_out(table: Table, method: Method) -> tuple[float, float]:
    """The score in percent and the bins per column, as means over the folds."""
    X, y, task = table.X, table.y, table.task
    folds = (KFold if task == AMOUNT else StratifiedKFold)(N_FOLDS, shuffle=True, random_state=0)
    results = []
    for train, test in folds.split(X, y):
        predict, bins = method(X.iloc[train], y[train], task)
        results.append((100 * SCORES[task][1](y[test], predict(X.iloc[test])), bins))
    score, bins = np.mean(results, axis=0).tolist()
    return score, bins
