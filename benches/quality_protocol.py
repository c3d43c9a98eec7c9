"""The rows, folds and scores that every model gets. The peers' environments import this too."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from quality_tables import AMOUNT, COUNT, MORE, SURVIVAL, TWO, Table
from sklearn.metrics import accuracy_score, mean_poisson_deviance, r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from threadpoolctl import threadpool_limits

SCORES = {
    TWO: "AUC",
    AMOUNT: "R²",
    COUNT: "deviance explained",
    SURVIVAL: "concordance",
    MORE: "accuracy",
}
MOST_ROWS, MOST_ROWS_FOR_ALL_FOLDS = 20_000, 5_000


class Fitted(NamedTuple):
    """``predict`` gives log-odds, classes, amounts, counts per exposure or log hazards."""

    predict: Callable[[pd.DataFrame], np.ndarray]
    count_numbers: Callable[[], int]


class Result(NamedTuple):
    """The score is in percent, and the seconds are the CPU time of all the fits."""

    score: float
    numbers: float
    seconds: float


Method = Callable[[Table], Fitted]


def folds(table: Table) -> list[tuple[Table, Table]]:
    """The training rows and the held-out rows of each fold that is used."""
    # Claims and deaths are rare, so those tables need all their rows and folds for a steady score.
    may_shorten = table.task not in (COUNT, SURVIVAL)
    if may_shorten and len(table.y) > MOST_ROWS:
        rows = pd.Series(range(len(table.y))).sample(MOST_ROWS, random_state=0)
        table = table.take(rows.to_numpy())
    splitter = StratifiedKFold if table.task in (TWO, MORE) else KFold
    splits = list(splitter(3, shuffle=True, random_state=0).split(table.X, table.y))
    if may_shorten and len(table.y) > MOST_ROWS_FOR_ALL_FOLDS:
        splits = splits[:1]
    return [(table.take(train), table.take(test)) for train, test in splits]


def deviance_explained(test: Table, rates: np.ndarray) -> float:
    base_rate = test.y.sum() / test.span.sum()
    deviance = mean_poisson_deviance(test.y, rates * test.span)
    return 1 - deviance / mean_poisson_deviance(test.y, base_rate * test.span)


def concordance(test: Table, hazards: np.ndarray) -> float:
    """Harrell's index. A row that is censored at the time of an event has outlived it."""
    agreeing, n_pairs = 0.0, 0
    for row in np.flatnonzero(test.y):
        outlived = (test.span > test.span[row]) | ((test.span == test.span[row]) & (test.y == 0))
        others = hazards[outlived]
        agreeing += np.sum(others < hazards[row]) + np.sum(others == hazards[row]) / 2
        n_pairs += len(others)
    if not n_pairs:
        raise ValueError("a fold has no event that another row outlives")
    return agreeing / n_pairs


def score(test: Table, predictions: np.ndarray) -> float:
    if test.task == COUNT:
        return deviance_explained(test, predictions)
    if test.task == SURVIVAL:
        return concordance(test, predictions)
    metric = {TWO: roc_auc_score, AMOUNT: r2_score, MORE: accuracy_score}[test.task]
    return metric(test.y, predictions)


def held_out(table: Table, method: Method) -> Result:
    scores, numbers, seconds = [], [], 0.0
    with threadpool_limits(1):
        for train, test in folds(table):
            start = time.process_time()
            fitted = method(train)
            seconds += time.process_time() - start
            scores.append(100 * score(test, np.asarray(fitted.predict(test.X))))
            numbers.append(fitted.count_numbers())
    if not np.isfinite(scores).all():
        raise ValueError(f"a fold has too few rows or classes for its {SCORES[table.task]}")
    return Result(float(np.mean(scores)), float(np.mean(numbers)), seconds)
