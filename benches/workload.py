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


def alternating(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Two classes that take turns every 50 rows, so that each split takes off one short bin."""
    return np.arange(float(n_rows)), np.arange(n_rows) // 50 % 2


def seconds_of(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(call: Call) -> float:
    """The least wall time of at least three calls and 0.4 s, or of as many as begin within 3 s."""
    times: list[float] = []
    while sum(times) < (0.4 if len(times) >= 3 else 3):
        times.append(seconds_of(call))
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
    X, log_odds = _bending(n_rows, n_columns, rng)
    return X, (rng.logistic(size=n_rows) < log_odds).astype(int)


def with_pairs(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """As `additive` with 20 columns, and a smooth pair, a corner and a slope that changes sign."""
    rng = np.random.default_rng(0)
    X, log_odds = _bending(n_rows, 20, rng)
    a, b, c, d, e, f = X.T[:6]
    log_odds += 0.6 * np.tanh(a) * np.tanh(b) + 0.6 * (c > 0.5) * (d < 0) + 0.3 * e * np.sign(f)
    return X, (rng.logistic(size=n_rows) < log_odds).astype(int)


def _bending(
    n_rows: int, n_columns: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    X = 0.7**0.5 * rng.normal(size=(n_rows, n_columns)) + 0.3**0.5 * rng.normal(size=(n_rows, 1))
    return X, np.tanh(X) @ rng.normal(size=n_columns) * 2 / n_columns**0.5
