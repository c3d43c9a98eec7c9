"""Writes the tables of choosing.md and the README's picture."""

from pathlib import Path

import numpy as np

import cutwise

DOCS = Path(__file__).parent.parent


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def method_table() -> str:
    header = ["name", "class", "target", "sets", "search", "scope", "bins", "measure", "stop"]
    rows = [
        [
            f"`{name}`",
            f"`{method.discretizer.__name__}`",
            "needed" if method.supervised else "no",
            "fuzzy" if method.fuzzy else "crisp",
            method.search,
            method.scope,
            "found" if method.picks_n_bins else "given",
            method.measure,
            method.stop,
        ]
        for name, method in cutwise.methods().items()
    ]
    return markdown(header, rows)


def noise_table() -> str:
    rng, sizes = np.random.default_rng(0), [100, 1000, 100_000]
    samples = [(rng.normal(size=(n, 21)), rng.integers(0, 2, n)) for n in sizes]
    timed = [(X, (rng.integers(1, 1000, len(y)), y)) for X, y in samples]

    def n_bins(method: cutwise.MethodInfo) -> list[str]:
        rows = timed if method.name == "logrank" else samples
        return [f"{np.median(method.discretizer().fit(X, y).n_bins_):,.0f}" for X, y in rows]

    rows = [
        [f"`{name}`", *n_bins(method)]
        for name, method in cutwise.methods().items()
        if method.supervised and not method.fuzzy
    ]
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
    page = DOCS / "choosing.md"
    text = page.read_text(encoding="utf-8")
    for name, table in {"methods": method_table(), "noise": noise_table()}.items():
        marker = f"<!-- {name} -->"
        before, _, after = text.split(marker)
        text = f"{before}{marker}\n\n{table}\n{marker}{after}"
    page.write_text(text, encoding="utf-8")
    draw_iris()
