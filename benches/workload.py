"""The data and the clock that both cutwise and its peers are timed with. Needs only numpy."""

import time
from collections.abc import Callable

import numpy as np

N_BINS = 10
CUTS = np.linspace(-1, 3, N_BINS - 1).tolist()

Call = Callable[[], object]


def column(n_rows: int, n_classes: int = 3) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n_rows)
    return rng.normal(size=n_rows) + y, y


def table(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, n_rows)
    return rng.normal(size=(n_rows, n_columns)) + y[:, None], y


def best_seconds(call: Call, budget: float = 1.5) -> float:
    """The least wall time of at least three calls, or one call if it takes over 10 s."""
    times: list[float] = []
    while sum(times) < (budget if len(times) >= 3 else 10):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def levels(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """100 levels of text, whose event rates run from 10% to 50%."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 100, n_rows)
    names = np.array([f"level {number}" for number in rng.permutation(100)], dtype=object)
    return names[codes], (rng.random(n_rows) < 0.1 + 0.004 * codes).astype(int)


def amounts(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    x, noise = np.random.default_rng(0).normal(size=(2, n_rows))
    return x, x + noise


def additive(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns with a correlation of 0.3, and two classes whose log-odds bend in each."""
    rng = np.random.default_rng(0)
    X = 0.7**0.5 * rng.normal(size=(n_rows, n_columns)) + 0.3**0.5 * rng.normal(size=(n_rows, 1))
    log_odds = np.tanh(X) @ rng.normal(size=n_columns) * 2 / n_columns**0.5
    return X, (rng.logistic(size=n_rows) < log_odds).astype(int)
