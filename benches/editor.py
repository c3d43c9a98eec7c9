"""How the editor keeps up on a million rows: a drag against `transform`, a refit against the fit.

    python benches/editor.py [--rows 1_000_000] [--manual]

Times are of the processor, summed over threads, and each is the median of some runs. A request's
time includes writing its reply as JSON.
"""

import argparse
import json
import time
from collections.abc import Callable
from itertools import count
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from pages import markdown, write_between

import cutwise
from cutwise._editor.rows import Given
from cutwise._editor.session import Session

MODELS = {
    "`Scorecard()`": cutwise.Scorecard,
    '`Scorecard("mdlp")`': lambda: cutwise.Scorecard("mdlp"),
    "`JointClassifier()`": cutwise.JointClassifier,
    "`TableDiscretizer()`": lambda: cutwise.TableDiscretizer(kinds="all"),
}


def table(n_rows: int) -> pd.DataFrame:
    """Eight columns of numbers and two of categories, of which two interact."""
    random = np.random.default_rng(0)
    numbers, levels = random.normal(size=(8, n_rows)), random.integers(0, 12, (2, n_rows))
    risk = np.linspace(0.8, 0.1, 8) @ np.tanh(numbers) + 0.08 * levels.sum(axis=0) - 3
    risk += 0.5 * (numbers[0] * numbers[1] > 0)
    columns: dict[str, Any] = {f"x{at}": column for at, column in enumerate(numbers)}
    columns |= {f"kind{at}": pd.Categorical(column) for at, column in enumerate(levels)}
    return pd.DataFrame(columns | {"bad": random.random(n_rows) < 1 / (1 + np.exp(-risk))})


def milliseconds(work: Callable[[], object], n_runs: int) -> float:
    spent = []
    for _ in range(n_runs):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return 1000 * median(spent)


def measured(model: Any, rows: pd.DataFrame) -> list[float]:
    fit = milliseconds(lambda: model.fit(rows, "bad"), 3)
    cuts, column = model.binning_.partitions["x0"].cuts, rows[["x0"]]
    alone = cutwise.FixedDiscretizer(cuts).fit(column)
    transform = milliseconds(lambda: alone.transform(column), 21)
    session, places = Session(model, Given(rows)), (0.02 + step % 5 / 50 for step in count())

    def ask(kind: str) -> None:
        gesture = {"action": "move", "cut": 0, "at": next(places)}
        request = {"type": kind, "focus": {"columns": ["x0"]}, "gesture": gesture}
        reply = session.handle(request | {"revision": session.revision})
        assert "error" not in json.loads(json.dumps(reply)), reply

    opening = milliseconds(lambda: ask("view"), 1)
    drag = milliseconds(lambda: ask("count"), 21)
    first, later = milliseconds(lambda: ask("try"), 1), milliseconds(lambda: ask("try"), 3)
    return [transform, drag, opening, fit, first, later]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--manual", action="store_true", help="also rewrite the manual's figures")
    options = parser.parse_args()
    rows = table(options.rows)
    heads = "`transform`", "a step of a drag", "opening a column", "`fit`", "first refit", "later"
    lines = [
        [name, *(f"{ms:,.{int(ms < 10)}f}" for ms in measured(make(), rows))]
        for name, make in MODELS.items()
    ]
    print(report := "\n".join(markdown(["ms", *heads], lines)))
    if options.manual:
        write_between("editor.md", "speed", f"\n{report}")


if __name__ == "__main__":
    main()
