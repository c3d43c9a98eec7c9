"""Fits a model to a raw table, cuts Iris and Wine by μFCM and MDLP, and times a million rows."""

import os
import subprocess
import sys
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine

from cutwise import JointClassifier, MDLPDiscretizer, MuFCMDiscretizer


def made_up_loans(n_rows: int = 9000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    loans = pd.DataFrame({"loan_id": range(n_rows), "age": rng.integers(18, 70, n_rows)})
    loans["job"] = rng.choice(np.array(["clerk", "nurse", "student", None]), n_rows)
    loans["opened"] = np.datetime64("2024-01-01") + rng.integers(0, 366, n_rows)
    risks = loans.age < 30, loans.job == "student", loans.job.isna(), loans.opened >= "2024-10-01"
    loans["default"] = rng.logistic(3, size=n_rows) < np.dot([2, 1.5, 0.7, 1], risks)
    return loans


def show_a_model() -> None:
    loans = made_up_loans()
    print(f"A raw table of {len(loans):,} made-up loans", loans.head(), sep="\n", end="\n\n")
    print(JointClassifier().fit(loans, "default"), end="\n\n")


def show_sets_and_cuts(title: str, names: list[str], X: np.ndarray, y: np.ndarray) -> None:
    fuzzy, crisp = MuFCMDiscretizer().fit(X), MDLPDiscretizer().fit(X, y)
    print(f"{title:<32}{'μFCM sets: centre ± width':<51}MDLP cuts")
    for name, centers, scales, cuts in zip(
        names, fuzzy.centers_, fuzzy.scales_, crisp.cuts_, strict=True
    ):
        sets = [f"{v:.4g} ± {s:.3g}" for v, s in zip(centers, scales, strict=True)]
        print(f"  {name:<30}" + "".join(f"{text:<17}" for text in sets), end="")
        print(", ".join(f"{cut:g}" for cut in cuts) or "none")
    print()


def sort_seconds() -> float:
    """With or without AVX-512, whichever is faster. numpy chooses when it is imported."""
    script = (
        "import numpy as np, timeit; x = np.random.default_rng(0).normal(size=1_000_000); "
        "print(min(timeit.repeat(lambda: np.sort(x), number=1, repeat=10)))"
    )
    times = []
    for disabled in ("", "X86_V4 AVX512_ICL AVX512_SPR"):
        variables = os.environ | {"NPY_DISABLE_CPU_FEATURES": disabled}
        run = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
        # numpy does not start without a feature that it was built to rely on.
        times += [float(run.stdout)] if run.returncode == 0 else []
    return min(times)


def time_a_million_rows() -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 1_000_000)
    X = (rng.normal(size=len(y)) + y).reshape(-1, 1)
    jobs = {
        "μFCM fit": lambda: MuFCMDiscretizer(n_jobs=1).fit(X),
        "MDLP fit": lambda: MDLPDiscretizer(n_jobs=1).fit(X, y),
    }
    times = {name: min(repeat(job, number=1, repeat=10)) for name, job in jobs.items()}
    print("A million rows, one thread, best of 10")
    for name, seconds in (times | {"np.sort, for scale": sort_seconds()}).items():
        print(f"  {name:<20}{1000 * seconds:6.1f} ms")


show_a_model()
for title, data in {"Iris": load_iris(), "Wine": load_wine()}.items():
    show_sets_and_cuts(title, data.feature_names, data.data, data.target)
time_a_million_rows()
