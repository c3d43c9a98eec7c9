"""Counts false pairs, and measures time and memory, on generated tables whose truth is known.

``quality_generated.py TASK ROWS`` prints one fit's cost. It needs a process of its own, and Linux.
"""

import ctypes
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from memory import extra_peak_bytes
from quality_models import fit_joint
from quality_tables import AMOUNT, COUNT, SURVIVAL, TWO, Table
from threadpoolctl import threadpool_limits

MAIN_EFFECTS, UNEVEN_NOISE, TRUE_PAIR = "only main effects", "uneven noise", "one true pair"
N_COLUMNS, N_FITS = 20, 20


def generate(task: str, truth: str, n_rows: int, seed: int) -> Table:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(N_COLUMNS, n_rows))
    # A main effect that is fitted badly looks like a pair where columns are correlated.
    for column in range(1, N_COLUMNS):
        x[column] = 0.5 * x[column - 1] + np.sqrt(0.75) * x[column]
    total = 0.5 * (x[0] + np.sin(2 * x[1]) + np.abs(x[2]) + (x[3] > 0.5) - np.tanh(x[4])) - 0.5
    if truth == TRUE_PAIR:
        total += 0.5 * np.sign(x[0]) * np.sign(x[10])

    span = None
    if task == TWO:
        y = (total + rng.logistic(size=n_rows) > 0).astype(int)
    elif task == AMOUNT:
        spread = np.exp(0.5 * (x[0] + x[10])) if truth == UNEVEN_NOISE else 1
        y = total + spread * rng.normal(size=n_rows)
    elif task == COUNT:
        span = rng.uniform(0.1, 1, n_rows)
        y = rng.poisson(span * np.exp(total))
    else:
        death, censoring = rng.exponential(np.exp(-total)), rng.exponential(2, n_rows)
        y, span = (death < censoring).astype(int), np.minimum(death, censoring)
    return Table(Path(), task, pd.DataFrame(x.T).add_prefix("x"), y, span)


NOISE_CASES = [
    (TWO, MAIN_EFFECTS),
    (AMOUNT, MAIN_EFFECTS),
    (AMOUNT, UNEVEN_NOISE),
    (COUNT, MAIN_EFFECTS),
    (SURVIVAL, MAIN_EFFECTS),
    # A search that never finds anything would pass all the cases above.
    (TWO, TRUE_PAIR),
    (AMOUNT, TRUE_PAIR),
]


def fits_with_a_pair(task: str, truth: str, n_rows: int) -> int:
    models = (fit_joint(generate(task, truth, n_rows, seed)) for seed in range(N_FITS))
    return sum(any(len(term.columns) == 2 for term in model.terms_) for model in models)


def cost(task: str, n_rows: int) -> tuple[float, int, int]:
    """One fit's CPU seconds, the bytes that it adds at its peak, and the bytes of its input."""
    # The first fit of a process imports modules and maps some huge pages, whatever its size.
    fit_joint(generate(task, TRUE_PAIR, 1000, seed=1))
    table = generate(task, TRUE_PAIR, n_rows, seed=0)
    # Otherwise the fit could reuse memory that was freed above, and it would not be counted.
    ctypes.CDLL(None).malloc_trim(0)
    with threadpool_limits(1):
        start = time.process_time()
        extra_bytes = extra_peak_bytes(lambda: fit_joint(table))
        seconds = time.process_time() - start
    arrays = [table.X.to_numpy(), table.y, table.span]
    return seconds, extra_bytes, sum(array.nbytes for array in arrays if array is not None)


if __name__ == "__main__":
    print(json.dumps(cost(sys.argv[1], int(sys.argv[2]))))
