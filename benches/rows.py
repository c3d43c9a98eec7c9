"""The rows of the benchmark on columns of numbers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from measures import MILLION, Row, in_sorts, make, memory, pair, peer
from workload import CUTS, N_BINS, Call, alternating, column, table

import cutwise

NAMES = np.array(["low", "medium", "high"])
# Each makes another column and its labels out of the usual ones.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Any]]] = {
    "80 distinct values": lambda x, y: (np.round(10 * x).clip(-30, 49), y),
    "3,000 distinct values": lambda x, y: (np.round(300 * x), y),
    "half of the rows equal": lambda x, y: (np.maximum(x, 1), y),
    "heavy tails": lambda x, y: (np.sinh(3 * x), y),
    "sorted rows": lambda x, y: (np.sort(x), y[np.argsort(x)]),
    "pure noise": lambda x, y: (x - y, y),
    "float32": lambda x, y: (x.astype(np.float32), y),
    "text labels, numpy": lambda x, y: (x, NAMES[y]),
    "text labels, Python objects": lambda x, y: (x, NAMES.astype(object)[y]),
    "text labels, pandas": lambda x, y: (x, pd.Series(NAMES[y], dtype="string")),
    "text labels, Polars": lambda x, y: (x, pl.Series(NAMES[y])),
    "20 classes": lambda x, y: column(len(x), 20),
}


def fit_to(method: str, x: np.ndarray, y: Any, **parameters: Any) -> Call:
    labels = y if cutwise.methods()[method].supervised else None
    return lambda: make(method, **parameters).fit(x[:, None], labels)


def fit(method: str, n_rows: int, **parameters: Any) -> Call:
    return fit_to(
        method, *column(n_rows, 2 if method in ("monotonic", "youden") else 3), **parameters
    )


def fit_shape(method: str, shape: str) -> Call:
    return fit_to(method, *SHAPES[shape](*column(MILLION)))


def fit_transform(method: str, X: np.ndarray) -> Call:
    return lambda: make(method, n_bins=N_BINS).fit_transform(X)


def bin_column(method: str, n_rows: int) -> Call:
    return fit_transform(method, column(n_rows)[0][:, None])


def apply_cuts(n_rows: int) -> Call:
    X = column(n_rows)[0][:, None]
    fitted = make("fixed", cuts=CUTS).fit(X)
    return lambda: fitted.transform(X)


def op_elm(n_neurons: int, n_rows: int) -> Call:
    X, y = table(n_rows, 20)
    return lambda: cutwise.OPELMClassifier(n_neurons, random_state=0, n_jobs=1).fit(X, y)


def threads() -> tuple[Call, Call]:
    X, y = table(MILLION, 20)
    X = np.asfortranarray(X)
    return lambda: make("mdlp", n_jobs=2).fit(X, y), lambda: make("mdlp").fit(X, y)


def layouts(method: str) -> tuple[Call, Call]:
    X, y = table(10**5, 100)
    F = np.asfortranarray(X)
    return lambda: make(method).fit_transform(X, y), lambda: make(method).fit_transform(F, y)


def tenfold(method: str) -> tuple[Call, Call]:
    return fit(method, 10 * MILLION), fit(method, MILLION)


def tenfold_alternating(method: str) -> tuple[Call, Call]:
    return fit_to(method, *alternating(500_000)), fit_to(method, *alternating(50_000))


def tenfold_noise(method: str) -> tuple[Call, Call]:
    (x, y), few = column(MILLION), MILLION // 10
    return fit_to(method, x - y, y), fit_to(method, (x - y)[:few], y[:few])


def peer_rows() -> Iterator[Row]:
    yield peer("MDLP", "Orange3", "orange", MILLION, partial(fit, "mdlp"))
    yield peer("Gini", "scikit-learn", "tree", MILLION, partial(fit, "gini"))
    yield peer("CAIM, 1e4 rows", "caimcaim", "caimcaim", 10**4, partial(fit, "caim"))
    chimerge = partial(fit, "chimerge", max_bins=N_BINS)
    yield peer("ChiMerge, 1e5 rows", "toad", "toad", 10**5, chimerge)
    yield peer("MODL", "khiops", "khiops", MILLION, partial(fit, "modl"))
    fcm = partial(fit, "fcm", n_bins=5)
    yield peer("FCM, 5 sets, 1e5 rows", "scikit-fuzzy", "skfuzzy", 10**5, fcm)
    kmeans = partial(fit, "kmeans", n_bins=N_BINS)
    yield peer("exact k-means", "ckmeans", "ckmeans", MILLION, kmeans)
    yield peer("monotonic", "optbinning", "optbinning", MILLION, partial(fit, "monotonic"))
    for method in ("frequency", "width"):
        job = f"equal {method}, fit and transform"
        yield peer(job, "polars", f"polars_{method}", MILLION, partial(bin_column, method))
    yield peer("transform to codes", "polars", "polars_transform", MILLION, apply_cuts)
    for size in (100, 500):
        yield peer(f"OP-ELM, {size} neurons", "hpelm", f"hpelm_{size}", 5000, partial(op_elm, size))


def column_methods() -> list[str]:
    """The methods that fit one column at a time, and need neither a parameter nor times."""
    others = "fixed", "joint", "hartemink", "logrank"
    return [name for name in cutwise.methods() if name not in others]


def method_rows() -> Iterator[Row]:
    return (in_sorts(method, partial(fit, method, MILLION)) for method in column_methods())


def shape_rows() -> Iterator[Row]:
    for shape in SHAPES:
        yield in_sorts(f"mdlp, {shape}", partial(fit_shape, "mdlp", shape))
    for method in ("frequency", "kmeans", "chimerge", "monotonic"):
        shape = SHAPES["80 distinct values"]
        yield in_sorts(
            f"{method}, 80 distinct values",
            lambda method=method, shape=shape: fit_to(method, *shape(*column(MILLION, 2))),
        )


def scaling_rows() -> Iterator[Row]:
    yield pair("mdlp, 20 columns, two threads", threads, "one thread")
    for method in ("mdlp", "frequency"):
        yield pair(f"{method}, row-major 1e5 × 100", partial(layouts, method), "column-major")
    for method in ("mdlp", "frequency", "mufcm", "kmeans", "chimerge"):
        yield pair(f"{method}, 1e7 rows", partial(tenfold, method), "1e6 rows")
    for method in ("mdlp", "chisplit"):
        job = f"{method}, alternating classes, 5e5 rows"
        yield pair(job, partial(tenfold_alternating, method), "5e4 rows")
    yield pair("cacc, pure noise", partial(tenfold_noise, "cacc"), "1e5 rows")


def memory_rows() -> Iterator[Row]:
    # The others need as much as one of these.
    families = "width frequency kmeans mdlp chimerge chi2 monotonic variance mufcm"
    yield from map(memory, families.split())
    yield memory("joint", 32, "the table")._replace(job="joint, 2e5 × 20")
