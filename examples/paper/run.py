"""Reruns the study of the μFCM paper, and writes its tables and figures."""

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import data_sets
import experiments
import figures
import tables
from experiments import BIN_COUNTS, METHODS, Effort
from published import IRIS_EXAMPLES

# For each set: the numbers of its two figures, and the columns that committees leave out.
COMMITTEES = {
    "Iris": (11, 13, [[0], [1], [2], [3], [0, 1]]),
    "Vertebral": (12, 14, [[0], [1], [2], [3], [4], [5]]),
}


def study(
    data: dict[str, data_sets.DataSet], n_seeds: int, n_folds: int, out: Path
) -> Iterator[str]:
    """Draws the figures, and yields each table as soon as it is known."""
    names, iris = list(data), data["Iris"][0]
    full = Effort(n_seeds, n_seeds, n_folds)
    # A held-out run costs a fit per fold, so beyond Table 3 it gets fewer seeds.
    reduced = full._replace(held_out_seeds=max(2, n_seeds // 6))
    yield (
        f"Accuracies are in percent: the mean and standard deviation over {n_seeds} seeds, or "
        f"{reduced.held_out_seeds} for the held-out parts of figures 9, 13 and 14. "
        f"Held-out runs have {n_folds} folds.\n"
    )

    butterfly = experiments.butterfly()
    figures.save(figures.butterfly(butterfly), out, 1)
    yield tables.butterfly(butterfly)

    for number in IRIS_EXAMPLES:
        figures.save(figures.iris(iris, number), out, number)
    yield tables.iris_examples(iris)

    scores = experiments.single_networks(data, list(METHODS), [3], full)
    figures.save(figures.accuracy(scores, names), out, 10)
    yield tables.accuracy(scores, names)
    yield tables.signed_ranks(scores, names)

    scores = experiments.single_networks(data, ["k-means", "μ"], BIN_COUNTS, reduced)
    figures.save(figures.granularity(scores, names), out, 9)
    yield tables.granularity(scores, names)

    for name, (members_number, number, exclusions) in COMMITTEES.items():
        if name not in data:
            yield f"Figures {members_number} and {number} are not drawn: {name} is absent.\n"
            continue
        members = experiments.members(data[name], n_seeds)
        figures.save(figures.members(name, members, data[name][1]), out, members_number)
        yield tables.members(f"Figure {members_number}: members on {name}", members)
        committees = experiments.committees(data[name], exclusions, reduced)
        figures.save(figures.committees(name, committees), out, number)
        yield tables.committees(f"Figure {number}: committees on {name}", committees)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of CSV files; see docs/paper.md")
    parser.add_argument("--out", type=Path, default=Path("build/paper"), help="where to write")
    parser.add_argument("--seeds", type=int, default=30, help="repeats of each experiment")
    parser.add_argument("--folds", type=int, default=10, help="folds of a held-out run")
    options = parser.parse_args()
    if options.data is not None and not options.data.is_dir():
        parser.error(f"--data must be a folder, got {options.data}")
    for name in ("seeds", "folds"):
        if getattr(options, name) < 2:
            parser.error(f"--{name} must be at least 2, got {getattr(options, name)}")
    try:
        data, notes = data_sets.load(options.data)
        options.out.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    start = time.monotonic()
    sys.stdout.reconfigure(errors="replace")
    with open(options.out / "tables.md", "w", encoding="utf-8") as report:
        heading = ["# The μFCM paper, rerun\n", *(f"{note}\n" for note in notes)]
        for part in chain(heading, study(data, options.seeds, options.folds, options.out)):
            print(part, flush=True)
            print(part, file=report, flush=True)
    print(f"Wrote tables.md and the figures to {options.out} in {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
