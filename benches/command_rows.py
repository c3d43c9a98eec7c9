"""The rows of the benchmark on the command, a large Parquet file and the report.

A command is a process of its own, and its time includes that process's start.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from environments import HERE, ONE_THREAD, AbsentError, run
from measures import Result, Row, duration, pair
from workload import Call, additive

import cutwise

N_ROWS, N_TURNS = 5_000_000, 2
MAX_BYTES = 10**9
CORES = {"one": "one core", "all": "all cores"}


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost_of(cores: str, *step: str | Path) -> Cost:
    variables = dict.fromkeys(ONE_THREAD, str(os.cpu_count() if cores == "all" else 1))
    # An installed package has its bytecode.
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    start = time.perf_counter()
    peak = run(sys.executable, HERE / "command_steps.py", cores, *step, **variables)
    return Cost(time.perf_counter() - start, int(peak))


@cache
def costs() -> dict[tuple[str, str], list[Cost]]:
    """By job and cores. The jobs take turns, so that a slow spell favours none."""
    found = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        data, card, output = (Path(folder, n) for n in ("in.parquet", "card.json", "out.parquet"))
        cost_of("all", "write", data, str(N_ROWS))
        steps = {
            "scorecard": ["command", "scorecard", data, "--target", "bad", "-o", card],
            "reading and fitting in memory": ["fit_in_memory", data],
            "score": ["command", "score", card, data, "-o", output],
            "copying through pyarrow": ["copy", data, output],
        }
        for cores in [*CORES] * N_TURNS:
            for job, step in steps.items():
                found[job, cores].append(cost_of(cores, *step))
                output.unlink(missing_ok=True)
    return found


def time_against(job: str, other: str, cores: str) -> Result:
    try:
        ours, theirs = (min(costs()[name, cores]).seconds for name in (job, other))
    except AbsentError as error:
        return Result("", f"not measured: {error}", None)
    return Result(duration(ours), f"{other}: {duration(theirs)}", ours / theirs)


def peak_memory() -> Result:
    try:
        peak = max(cost.peak_bytes for cores in CORES for cost in costs()["scorecard", cores])
    except AbsentError as error:
        return Result("", f"not measured: {error}", None)
    return Result(f"{peak / 1e6:.0f} MB", "the aim: 1 GB", peak / MAX_BYTES)


def starts() -> tuple[Call, Call]:
    python = partial(run, sys.executable, PYTHONDONTWRITEBYTECODE="")
    return partial(python, "-m", "cutwise", "--help"), partial(python, "-c", "import sklearn")


def report_and_fit() -> tuple[Call, Call]:
    X, y = additive(5000, 300)
    bins = cutwise.EqualFrequencyDiscretizer(n_jobs=1)
    bins.fit(X, y)

    def report() -> None:
        with tempfile.TemporaryDirectory() as folder:
            bins.report(Path(folder, "report.html"))

    return report, lambda: bins.fit(X, y)


def command_rows() -> Iterator[Row]:
    others = {"scorecard": "reading and fitting in memory", "score": "copying through pyarrow"}
    for job, other in others.items():
        for cores, words in CORES.items():
            title = f"`cutwise {job}`, 5e6 × 15 Parquet, {words}"
            yield Row(title, partial(time_against, job, other, cores))
    yield Row("`cutwise scorecard`, 5e6 × 15 Parquet, peak memory", peak_memory)
    yield pair("`cutwise --help`", starts, "importing scikit-learn")
    yield pair("`report` of 5,000 × 300", report_and_fit, "fitting equal frequency")
