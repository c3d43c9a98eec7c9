"""Writes the tables of choosing.md and the picture of fuzzy.md."""

from pathlib import Path

import numpy as np

import cutwise

DOCS = Path(__file__).parent.parent


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def write_between(page: str, name: str, content: str) -> None:
    path, marker = DOCS / page, f"<!-- {name} -->"
    before, _, after = path.read_text(encoding="utf-8").split(marker)
    path.write_text(f"{before}{marker}{content}{marker}{after}", encoding="utf-8")


def method_table() -> str:
    rows = [
        [
            f"`{name}`",
            f"`{method.discretizer.__name__}`",
            "needed" if method.supervised else "no",
            "found" if method.picks_n_bins else "given",
            method.measure,
        ]
        for name, method in cutwise.methods().items()
    ]
    return markdown(["name", "class", "target", "number of bins", "measure"], rows)


def noise_table() -> str:
    rng, sizes = np.random.default_rng(0), [100, 1000, 100_000]
    samples = [(rng.normal(size=(n, 21)), rng.integers(0, 2, n)) for n in sizes]
    timed = [(X, (rng.integers(1, 1000, len(y)), y)) for X, y in samples]

    def n_bins(method: cutwise.MethodInfo) -> list[str]:
        rows = timed if method.name == "logrank" else samples
        return [f"{np.median(method.discretizer().fit(X, y).n_bins_):,.0f}" for X, y in rows]

    names_by_result: dict[tuple[str, ...], list[str]] = {}
    for name, method in cutwise.methods().items():
        if method.supervised and not method.fuzzy:
            names_by_result.setdefault(tuple(n_bins(method)), []).append(f"`{name}`")
    rows = [[", ".join(names), *result] for result, names in names_by_result.items()]
    return markdown(["method", *(f"{n:,} rows" for n in sizes)], rows)


def draw_iris() -> None:
    from matplotlib.figure import Figure
    from sklearn.datasets import load_iris

    iris = load_iris(as_frame=True)
    X, y = iris.data[["petal length (cm)"]], iris.target_names[iris.target]
    figure = Figure(figsize=(9, 2.9), layout="constrained")
    left, right = figure.subplots(1, 2)
    cutwise.plot.histogram(cutwise.MDLPDiscretizer().fit(X, y), 0, X, y, ax=left)
    cutwise.plot.memberships(cutwise.MuFCMDiscretizer(shoulders=True).fit(X), ax=right)
    for axes, title in [(left, "MDLP cuts"), (right, "μFCM sets")]:
        axes.set(title=title, xlabel=X.columns[0])
    figure.savefig(DOCS / "images" / "iris.png", dpi=100)


if __name__ == "__main__":
    write_between("choosing.md", "methods", f"\n\n{method_table()}\n")
    write_between("choosing.md", "noise", f"\n\n{noise_table()}\n")
    draw_iris()
