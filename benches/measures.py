"""The kinds of row that the benchmark has: each times or weighs cutwise against something."""

import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import peers
from environments import HERE, AbsentError, faster_sort_share, peer_seconds, run, version
from workload import Call, best_seconds, seconds_of

import cutwise

MILLION = 10**6
MAX_TURNS, MAX_SECONDS_FOR_TURNS = 5, 20
MIN_ROUNDS, SECONDS_SIDE_BY_SIDE = 3, 6
# Calls of half a second need longer to meet a quiet spell.
USUAL_ROUNDS, MAX_SECONDS_SIDE_BY_SIDE = 15, 25


class Result(NamedTuple):
    ours: str
    other: str
    ratio: float | None


class Row(NamedTuple):
    job: str
    measure: Callable[[], Result]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def make(method: str, **parameters: Any) -> Any:
    return cutwise.methods()[method].discretizer(**{"n_jobs": 1, **parameters})


def in_turns(call: Call, other: Callable[[], float]) -> tuple[float, float]:
    """The least time of each in equally many turns, so that a slow spell favours neither."""
    ours, theirs, start = math.inf, math.inf, time.perf_counter()
    for _ in range(MAX_TURNS):
        ours, theirs = min(ours, best_seconds(call)), min(theirs, other())
        if time.perf_counter() - start > MAX_SECONDS_FOR_TURNS:
            break
    return ours, theirs


def side_by_side(*calls: Call) -> list[float]:
    """The least time of each call. Those in this process can alternate within any slow spell."""
    best, n_rounds, start = [math.inf] * len(calls), 0, time.perf_counter()
    while n_rounds < MIN_ROUNDS or time.perf_counter() - start < (
        MAX_SECONDS_SIDE_BY_SIDE if n_rounds < USUAL_ROUNDS else SECONDS_SIDE_BY_SIDE
    ):
        for at, call in enumerate(calls):
            # The first of two calls finds the other side's data in the cache.
            best[at] = min(best[at], *(seconds_of(call) for _ in range(2)))
        n_rounds += 1
    return best


def peer(job: str, package: str, name: str, data: int | Path, ours: Callable[[Any], Call]) -> Row:
    """``data``, a number of rows or a file, goes to ``ours`` and to ``name`` in peers.py."""

    def measure() -> Result:
        call = ours(data)
        try:
            seconds, theirs = in_turns(call, lambda: peer_seconds(package, name, data))
        except AbsentError as error:
            return Result(duration(best_seconds(call)), f"{package} did not run: {error}", None)
        other = f"{package} {version(package)}: {duration(theirs)}"
        return Result(duration(seconds), other, theirs / seconds)

    return Row(job, measure)


def in_sorts(job: str, ours: Callable[[], Call]) -> Row:
    def measure() -> Result:
        seconds, sort_seconds = side_by_side(ours(), peers.sort(MILLION))
        floor = sort_seconds * faster_sort_share(MILLION)
        return Result(duration(seconds), f"np.sort: {duration(floor)}", seconds / floor)

    return Row(job, measure)


def pair(job: str, calls: Callable[[], tuple[Call, Call]], other: str, faster: bool = False) -> Row:
    """The first call's time over the second's or, with ``faster``, the reverse."""

    def measure() -> Result:
        seconds, base = side_by_side(*calls())
        ratio = base / seconds if faster else seconds / base
        return Result(duration(seconds), f"{other}: {duration(base)}", ratio)

    return Row(job, measure)


def memory(method: str, megabytes: int = 8, data: str = "the column") -> Row:
    def measure() -> Result:
        try:
            extra = float(run(sys.executable, HERE / "memory.py", method))
        except AbsentError as error:
            return Result("", f"not measured: {error}", None)
        return Result(f"{extra / 1e6:.0f} MB", f"{data}: {megabytes} MB", extra / (megabytes * 1e6))

    return Row(method, measure)
