"""The rows of the benchmark: what is timed, against what, and the target."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from environments import HERE, AbsentError, peer_seconds, run, sort_seconds, version
from workload import CUTS, N_BINS, Call, best_seconds, column, table

import cutwise
from cutwise._kernels import plain_path

MILLION = 10**6


class Result(NamedTuple):
    ours: str
    other: str
    ratio: float | None


class Row(NamedTuple):
    section: str
    job: str
    measure: Callable[[], Result]
    # The ratio must be at least `least` or at most `most`.
    least: float | None = None
    most: float | None = None


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def make(method: str, **parameters: Any) -> Any:
    return cutwise.methods()[method].discretizer(**{"n_jobs": 1, **parameters})


def fit(method: str, n_rows: int, **parameters: Any) -> Call:
    x, y = column(n_rows, 2 if method == "monotonic" else 3)
    labels = y if cutwise.methods()[method].supervised else None
    return lambda: make(method, **parameters).fit(x[:, None], labels)


def fit_transform(method: str, X: np.ndarray) -> Call:
    return lambda: make(method, n_bins=N_BINS).fit_transform(X)


def transform(discretizer: Any, X: np.ndarray, n_rows: int) -> Call:
    fitted = discretizer.fit(X)
    return lambda: fitted.transform(X[:n_rows])


def op_elm(n_rows: int, n_neurons: int) -> Call:
    X, y = table(n_rows, 20)
    return lambda: cutwise.OPELMClassifier(n_neurons, random_state=0, n_jobs=1).fit(X, y)


def drop_in(n_rows: int) -> Call:
    X, _ = table(n_rows, 10)
    discretizer = cutwise.compat.KBinsDiscretizer(N_BINS, encode="ordinal", random_state=0)
    return lambda: discretizer.fit_transform(X)


def around(call: Call, other: Callable[[], float]) -> tuple[float, float]:
    """Times ours before and after the other, so that a slow spell cannot hit only ours."""
    before, theirs = best_seconds(call, 0.7), other()
    return min(before, best_seconds(call, 0.7)), theirs


def peer(
    job: str, package: str, name: str, n_rows: int, least: float | None, ours: Callable[[int], Call]
) -> Row:
    def measure() -> Result:
        call = ours(n_rows)
        try:
            seconds, theirs = around(call, lambda: peer_seconds(package, name, n_rows))
        except AbsentError as error:
            return Result(duration(best_seconds(call)), f"{package} is absent: {error}", None)
        other = f"{package} {version(package)}: {duration(theirs)}"
        return Result(duration(seconds), other, theirs / seconds)

    return Row("peers", job, measure, least=least)


def sorts(method: str, most: float) -> Row:
    def measure() -> Result:
        seconds, floor = around(fit(method, MILLION), lambda: sort_seconds(MILLION))
        return Result(duration(seconds), f"np.sort: {duration(floor)}", seconds / floor)

    return Row("sorts", method, measure, most=most)


def pair(calls: Callable[[], tuple[Call, Call]], other: str, faster: bool) -> Callable[[], Result]:
    def measure() -> Result:
        first, second = calls()
        seconds, base = around(first, lambda: best_seconds(second))
        ratio = base / seconds if faster else seconds / base
        return Result(duration(seconds), f"{other}: {duration(base)}", ratio)

    return measure


def within(setting: Callable[[], Any], call: Call) -> tuple[Call, Call]:
    """The call as it is, and inside a context."""

    def inside() -> None:
        with setting():
            call()

    return call, inside


def reference(method: str) -> tuple[Call, Call]:
    return within(lambda: cutwise.config_context(backend="numpy"), fit(method, MILLION))


def threads() -> tuple[Call, Call]:
    X, y = table(MILLION, 50)
    X = np.asfortranarray(X)
    return lambda: make("mdlp", n_jobs=2).fit(X, y), lambda: make("mdlp").fit(X, y)


def layouts(method: str) -> tuple[Call, Call]:
    X, y = table(10**5, 100)
    F = np.asfortranarray(X)
    return lambda: make(method).fit_transform(X, y), lambda: make(method).fit_transform(F, y)


def memory(method: str, most: float, megabytes: int = 8, data: str = "the column") -> Row:
    def measure() -> Result:
        try:
            extra = float(run(sys.executable, HERE / "memory.py", method))
        except AbsentError as error:
            return Result("", f"not measured: {error}", None)
        return Result(f"{extra / 1e6:.0f} MB", f"{data}: {megabytes} MB", extra / (megabytes * 1e6))

    return Row("memory", method, measure, most=most)


def shaped(shape: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = column(MILLION, 20 if shape == "20 classes" else 3)
    order = np.argsort(x)
    return {
        "heavy tails": (np.sinh(3 * x), y),
        "few distinct values": (np.round(2 * x), y),
        "sorted input": (x[order], y[order]),
        "pure noise": (x - y, y),
        "float32": (x.astype(np.float32), y),
        "string labels": (x, np.array(["low", "medium", "high"])[y % 3]),
        "20 classes": (x, y),
    }[shape]


def shape_row(shape: str, method: str) -> Row:
    def calls() -> tuple[Call, Call]:
        x, y = shaped(shape)
        return within(plain_path, lambda: make(method).fit(x[:, None], y))

    return Row("shapes", f"{shape}, {method}", pair(calls, "sorting all", faster=True), least=0.8)


def peer_rows() -> Iterator[Row]:
    def one(n_rows: int) -> np.ndarray:
        return column(n_rows)[0][:, None]

    def small() -> np.ndarray:
        return table(150, 4)[0]

    yield peer("MDLP", "Orange3", "orange", MILLION, 100, lambda n: fit("mdlp", n))
    yield peer("Gini", "scikit-learn", "tree", MILLION, 80, lambda n: fit("gini", n))
    yield peer("CAIM, 1e4 rows", "caimcaim", "caimcaim", 10**4, 3000, lambda n: fit("caim", n))
    yield peer(
        "ChiMerge, 1e5 rows",
        "toad",
        "toad",
        10**5,
        1000,
        lambda n: fit("chimerge", n, max_bins=N_BINS),
    )
    yield peer("MODL", "khiops", "khiops", MILLION, None, lambda n: fit("modl", n))
    yield peer(
        "FCM, 5 sets, 1e5 rows",
        "scikit-fuzzy",
        "skfuzzy",
        10**5,
        200,
        lambda n: fit("fcm", n, n_bins=5),
    )
    yield peer(
        "exact k-means", "ckmeans", "ckmeans", MILLION, 2, lambda n: fit("kmeans", n, n_bins=N_BINS)
    )
    yield peer("monotonic", "optbinning", "optbinning", MILLION, 30, lambda n: fit("monotonic", n))
    yield peer(
        "equal frequency, fit and transform",
        "polars",
        "polars_frequency",
        MILLION,
        1.5,
        lambda n: fit_transform("frequency", one(n)),
    )
    yield peer(
        "equal width, fit and transform",
        "polars",
        "polars_width",
        MILLION,
        2,
        lambda n: fit_transform("width", one(n)),
    )
    yield peer(
        "transform to codes",
        "polars",
        "polars_transform",
        MILLION,
        3,
        lambda n: transform(make("fixed", cuts=CUTS), one(n), n),
    )
    yield peer("OP-ELM, 100 neurons", "hpelm", "hpelm_100", 5000, 6, lambda n: op_elm(n, 100))
    yield peer("OP-ELM, 500 neurons", "hpelm", "hpelm_500", 5000, 30, lambda n: op_elm(n, 500))
    yield peer(
        "compat.KBinsDiscretizer, 10 columns", "scikit-learn", "k_bins_wide", MILLION, 4, drop_in
    )
    yield peer(
        "fit and transform of 150 × 4",
        "scikit-learn",
        "k_bins",
        150,
        1,
        lambda n: fit_transform("frequency", small()),
    )
    yield peer(
        "transform of one row",
        "scikit-learn",
        "k_bins_transform",
        1,
        1,
        lambda n: transform(make("frequency", n_bins=N_BINS), small(), n),
    )


def all_rows() -> Iterator[Row]:
    yield from peer_rows()
    yield Row("peers", "μFCM", pair(lambda: reference("mufcm"), "our numpy twin", True), least=25)
    limits = {"caim": 4, "chisplit": 4, "correlation": 4, "mufcm": 3}
    yield from (sorts(method, most) for method, most in limits.items())
    yield from (sorts(method, 80) for method in ("chimerge", "khiops", "modl"))

    yield Row(
        "scaling", "mdlp, 50 columns, two threads", pair(threads, "one thread", True), least=1.7
    )
    for method in ("mdlp", "frequency"):
        measure = pair(lambda method=method: layouts(method), "column-major", False)
        yield Row("scaling", f"{method}, row-major 1e5 × 100", measure, most=1.5)
    for method in ("mdlp", "frequency", "mufcm", "kmeans", "chimerge"):
        measure = pair(lambda m=method: (fit(m, 10 * MILLION), fit(m, MILLION)), "1e6 rows", False)
        yield Row("scaling", f"{method}, 1e7 rows", measure, most=15)

    for method, info in cutwise.methods().items():
        if method not in ("fixed", "joint"):
            yield memory(method, 20 if info.search == "merging" or method == "kmeans" else 8)
    shapes = ["heavy tails", "few distinct values", "sorted input", "pure noise", "float32"]
    for shape in [*shapes, "string labels", "20 classes"]:
        yield from (shape_row(shape, method) for method in ("mdlp", "frequency"))
