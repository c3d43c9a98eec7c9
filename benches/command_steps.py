"""The processes that command_rows.py times. Each ends by printing its peak memory. Linux only.

    python benches/command_steps.py one|all STEP ARGUMENT...

With "one", the process and all its threads stay on one core. Each step imports what it needs.
"""

import os
import re
import sys
from pathlib import Path

ROWS_PER_GROUP = 10**6
PURPOSES = ["car", "debts", "education", "holiday", "home improvement", "medical", "other"]


def loans(seed: int, n_rows: int):
    """Six columns of floats, five of whole numbers, three of text, and the target."""
    import numpy as np
    import pyarrow as pa

    rng = np.random.default_rng(seed)

    def with_gaps(values, share: float):
        return pa.array(values, mask=rng.random(n_rows) < share)

    income, used = rng.lognormal(10.8, 0.6, n_rows), rng.beta(2, 3, n_rows)
    debt, bureau = rng.gamma(4, 0.08, n_rows), rng.normal(680, 60, n_rows).round()
    age, late = rng.integers(18, 80, n_rows), rng.poisson(0.4, n_rows)
    months, home = rng.geometric(1 / 70, n_rows), rng.choice(3, n_rows, p=[0.45, 0.15, 0.4])
    purpose, region = rng.zipf(1.5, n_rows) % len(PURPOSES), rng.zipf(1.2, n_rows) % 50
    risk = -2.6 - 0.5 * np.log(income / 5e4) + 1.5 * used**2 + 1.2 * debt - (bureau - 680) / 90
    risk += 0.35 * late.clip(0, 3) + 0.5 * ((age - 50) / 35) ** 2 - 0.1 * np.log(months)
    risk += 0.25 * np.sin(purpose) + 0.2 * (home == 2) + 0.15 * np.cos(region)
    columns = {
        "income": with_gaps(income.round(2), 0.08),
        "amount": rng.lognormal(9.2, 0.8, n_rows).round(-1),
        "utilization": with_gaps(used, 0.03),
        "debt_ratio": debt,
        "rate": rng.normal(12 - (bureau - 680) / 25, 2).round(2),
        "balance": rng.normal(3000, 5000, n_rows).round(2),
        "age": age,
        "bureau": with_gaps(bureau.astype(int), 0.05),
        "late": late,
        "months_employed": with_gaps(months, 0.1),
        "accounts": rng.poisson(8, n_rows),
        "purpose": pa.array(PURPOSES).take(with_gaps(purpose, 0.02)),
        "home": pa.array(["mortgage", "own", "rent"]).take(home),
        "region": pa.array(f"region {number}" for number in range(50)).take(region),
        "bad": (rng.logistic(size=n_rows) < risk).astype("i1"),
    }
    return pa.table(columns)


def write(path: str, n_rows: str) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, loans(0, 1).schema) as writer:
        for seed, first in enumerate(range(0, int(n_rows), ROWS_PER_GROUP)):
            writer.write_table(loans(seed, min(ROWS_PER_GROUP, int(n_rows) - first)))


def fit_in_memory(path: str) -> None:
    import pyarrow.parquet as pq

    import cutwise

    cutwise.Scorecard().fit(pq.ParquetFile(path).read(), "bad")


def copy(path: str, output: str) -> None:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(path)
    with pq.ParquetWriter(output, file.schema_arrow) as writer:
        for batch in file.iter_batches():
            writer.write_batch(batch)


def command(*arguments: str) -> None:
    from cutwise.__main__ import main

    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise


if __name__ == "__main__":
    cores, name, *arguments = sys.argv[1:]
    if cores == "one":
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    {step.__name__: step for step in (write, fit_in_memory, copy, command)}[name](*arguments)
    # Unlike getrusage's, this peak does not start from the parent's.
    print(1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]))
