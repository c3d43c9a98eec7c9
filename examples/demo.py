"""Discretizes Iris and Wine by μFCM and by MDLP, and then times both on a million rows."""

from timeit import repeat

import numpy as np
from sklearn.datasets import load_iris, load_wine

from cutwise import MDLPDiscretizer, MuFCMDiscretizer


def show(title: str, names: list[str], X: np.ndarray, y: np.ndarray) -> None:
    fuzzy, crisp = MuFCMDiscretizer().fit(X), MDLPDiscretizer().fit(X, y)
    print(f"{title:<32}{'μFCM sets: centre ± width':<51}MDLP cuts")
    for name, centers, scales, cuts in zip(
        names, fuzzy.centers_, fuzzy.scales_, crisp.cuts_, strict=True
    ):
        sets = [f"{v:.4g} ± {s:.3g}" for v, s in zip(centers, scales, strict=True)]
        print(f"  {name:<30}" + "".join(f"{text:<17}" for text in sets), end="")
        print(", ".join(f"{cut:g}" for cut in cuts) or "none")
    print()


def time_a_million_rows() -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 1_000_000)
    X = (rng.normal(size=len(y)) + y).reshape(-1, 1)
    jobs = {
        "μFCM fit": lambda: MuFCMDiscretizer(n_jobs=1).fit(X),
        "MDLP fit": lambda: MDLPDiscretizer(n_jobs=1).fit(X, y),
        "np.sort, for scale": lambda: np.sort(X[:, 0]),
    }
    print("A million rows, one thread, best of 10")
    for name, job in jobs.items():
        print(f"  {name:<20}{1000 * min(repeat(job, number=1, repeat=10)):6.1f} ms")


for title, data in {"Iris": load_iris(), "Wine": load_wine()}.items():
    show(title, data.feature_names, data.data, data.target)
time_a_million_rows()
