"""Fits and applies bins on a large file, beside DuckDB's own scan of it.

    python benches/large_file.py [--rows 100_000_000] [--format parquet] [--folder /big/disk]

The file has four float64 columns, nearly all of whose values are distinct, and a class.
A Polars LazyFrame then reads the same file. A wide CSV file and a sparse matrix come last.
Each step runs in a process of its own, and its figures include that process's start.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pages import markdown, write_between

ROWS_PER_PART = 1_000_000
FEATURES = ["normal", "lognormal", "timestamp", "uniform"]
WIDE_SHAPE, SPARSE_SHAPE, SPARSE_DENSITY = (100, 20_000), (1_000_000, 5_000), 0.001


def make_part(number: int, n_rows: int):
    import numpy as np
    import pyarrow as pa

    rng = np.random.default_rng(number)
    normal, lognormal, uniform = (
        rng.normal(size=n_rows),
        rng.lognormal(size=n_rows),
        rng.random(n_rows),
    )
    timestamp = 1.7e9 + 3e7 * rng.random(n_rows)
    risk = 0.1 + 0.3 * (normal > 0.5) + 0.2 * (lognormal > 2) + 0.1 * (timestamp > 1.72e9)
    columns = [normal, lognormal, timestamp, uniform, (rng.random(n_rows) < risk).astype("i1")]
    return pa.table(columns, [*FEATURES, "class"])


def write(path: str, n_rows: str) -> None:
    import pyarrow.csv
    import pyarrow.parquet

    writer = pyarrow.csv.CSVWriter if path.endswith(".csv") else pyarrow.parquet.ParquetWriter
    with writer(path, make_part(0, 1).schema) as file:
        for number, first in enumerate(range(0, int(n_rows), ROWS_PER_PART)):
            file.write_table(make_part(number, min(ROWS_PER_PART, int(n_rows) - first)))


def scan(path: str) -> None:
    import duckdb

    duckdb.execute("SET enable_progress_bar = false")
    read = duckdb.read_csv if path.endswith(".csv") else duckdb.read_parquet
    read(path).aggregate("sum(COLUMNS(*))").fetchall()


def lazy_frame(path: str):
    import polars as pl

    return (pl.scan_csv if path.endswith(".csv") else pl.scan_parquet)(path)


def fit_lazily(path: str) -> None:
    import cutwise

    cutwise.MDLPDiscretizer().fit(lazy_frame(path), "class")


def transform_lazily(bins: str, path: str, output: str) -> None:
    import cutwise

    cutwise.load(bins).transform(lazy_frame(path).select(FEATURES)).sink_parquet(output)


def write_wide(path: str) -> None:
    """A tenth of the columns tell the class."""
    import numpy as np

    rng, (n_rows, n_columns) = np.random.default_rng(0), WIDE_SHAPE
    X, y = rng.normal(size=WIDE_SHAPE), rng.integers(0, 2, n_rows)
    X[:, : n_columns // 10] += 1.5 * y[:, None]
    header = ",".join([*(f"gene{at}" for at in range(n_columns)), "class"])
    np.savetxt(path, np.column_stack([X, y]), "%.6g", ",", header=header, comments="")


def fit_sparse() -> None:
    import numpy as np
    from scipy import sparse

    import cutwise

    rng = np.random.default_rng(0)
    X = sparse.random_array(SPARSE_SHAPE, density=SPARSE_DENSITY, format="csr", random_state=rng)
    y = X @ (np.arange(X.shape[1]) < X.shape[1] // 10) > 0.5
    codes = cutwise.MDLPDiscretizer().fit_transform(X, y)
    print(f"{X.nnz:,} entries gave {codes.nnz:,}. Dense, X has {np.prod(X.shape) * 8e-9:.0f} GB.")


def summary_size() -> None:
    """What a Dask worker sends for one partition, and what making and merging it costs."""
    import pickle

    import cutwise
    from cutwise._defaults import DEFAULT_MAX_CELLS
    from cutwise._discretizers.base import plan_of, schema_of
    from cutwise._fitting.tallies import Survey
    from cutwise._sources.choice import source_of

    method = cutwise.MDLPDiscretizer()
    parts = [source_of(make_part(number, ROWS_PER_PART), "class") for number in range(8)]
    plan = plan_of(method, schema_of(method, parts[0]))
    survey = Survey.of(plan, plan.reading(), DEFAULT_MAX_CELLS, n_jobs=1)
    for part in parts:
        part.schema = plan.schema
    start = time.process_time()
    tallies = [part.run(survey) for part in parts]
    middle = time.process_time()
    survey.merge(tallies)
    print(
        f"A partition of {ROWS_PER_PART:,} rows: its summary has "
        f"{len(pickle.dumps(tallies[0])) / 1e6:.1f} MB, takes {(middle - start) / 8:.3f} s of CPU "
        f"to make and {(time.process_time() - middle) / 8:.3f} s to merge."
    )


STEPS = [write, scan, fit_lazily, transform_lazily, write_wide, fit_sparse, summary_size]


def step(function, *arguments: object) -> list[object]:
    return [__file__, "--step", function.__name__, *arguments]


def measure(title: str, *arguments: object, is_quiet: bool = False) -> list[str]:
    start, output = time.perf_counter(), subprocess.DEVNULL if is_quiet else None
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    row = [title, f"{cpu:.1f} s", f"{wall:.1f} s", f"{peak / 1e6:.0f} MB"]
    print(*row, sep=", ", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--folder", help="where the temporary files go")
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's figures")
    # A child's peak memory starts from its parent's, so this process imports nothing large.
    parser.add_argument("--step", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        name, *arguments = options.step
        {function.__name__: function for function in STEPS}[name](*arguments)
        return
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        data, binned = (Path(folder, f"{name}.{options.format}") for name in ("data", "binned"))
        bins = Path(folder, "bins.json")
        measure("write", *step(write, data, options.rows))
        print(f"{options.rows:,} rows in {data.stat().st_size / 1e9:.2f} GB", flush=True)
        command, wide, lazy = ("-m", "cutwise"), Path(folder, "wide.csv"), Path(folder, "lazy")
        measure("write wide", *step(write_wide, wide))
        steps = {
            "DuckDB sums every column": step(scan, data),
            "`cutwise fit`": [*command, "fit", data, "-t", "class", "-o", bins],
            "`cutwise apply`": [*command, "apply", bins, data, "-o", binned],
            "`fit` on a `LazyFrame`": step(fit_lazily, data),
            "`transform` of a `LazyFrame`": step(transform_lazily, bins, data, lazy),
            "`cutwise fit` on a CSV file of 100 × 20,000": (
                [*command, "fit", wide, "-t", "class", "-o", bins]
            ),
            "`fit_transform` of a sparse 1e6 × 5,000 with 5e6 entries": step(fit_sparse),
        }
        rows = [measure(title, *arguments, is_quiet=True) for title, arguments in steps.items()]
    measure("summaries", *step(summary_size))
    if options.manual:
        lines = markdown(["step", "CPU time", "wall time", "peak memory"], rows)
        write_between("large-data.md", "large file", "\n".join(["", *lines]))


if __name__ == "__main__":
    main()
