"""The kernels that read columns row by row: `encode`, and those of `cutwise.compat`."""

from collections.abc import Iterable, Sequence

import numpy as np

from cutwise._types import Coder, Codes, Column, Effort, Floats


def encode(columns: Sequence[Column], coders: Iterable[Coder], out: Codes, effort: Effort) -> None:
    for position, (thresholds, missing, exact) in enumerate(coders):
        x = columns[position].astype(np.float64)
        out[:, position] = np.select(
            [np.isnan(x), *(x == value for value, _ in exact)],
            [missing, *(code for _, code in exact)],
            np.searchsorted(thresholds, x, "right"),
        )


def encode_plain(
    columns: Sequence[Column], thresholds: Floats, sizes: Codes, out: Codes, effort: Effort
) -> None:
    by_column = np.split(thresholds, sizes.cumsum(dtype=np.intp)[:-1])
    encode(columns, [(cuts, len(cuts) + 1, ()) for cuts in by_column], out, effort)


def order_statistics(
    columns: Sequence[Column], ranks: Sequence[Sequence[int]], effort: Effort
) -> list[list[float]]:
    return [np.sort(x)[list(wanted)].tolist() for x, wanted in zip(columns, ranks, strict=True)]


def bin_numbers(buffers: tuple[Column, Column], edges: Sequence[Floats], effort: Effort) -> bool:
    values, out = (buffer.reshape(-1, len(edges)) for buffer in buffers)
    for position, inner in enumerate(edges):
        out[:, position] = np.searchsorted(inner, values[:, position], "right")
    return bool(np.isfinite(values).all())


def column_ends(values: Column, n_columns: int, effort: Effort) -> list[list[float]]:
    return [[float(x.min()), float(x.max())] for x in values.reshape(-1, n_columns).T]


def lloyd_centers(
    columns: Sequence[Column],
    starts: Sequence[Sequence[float]],
    ties: tuple[float, float],
    effort: Effort,
) -> list[list[float] | None]:
    closeness, tolerated = ties
    return [
        _lloyd(x.astype(np.float64), np.array(start), closeness, tolerated)
        for x, start in zip(columns, starts, strict=True)
    ]


@np.errstate(over="ignore", under="ignore")
def _lloyd(x: Floats, centers: Floats, closeness: float, tolerated: float) -> list[float] | None:
    """Lloyd's centres, or None if a cluster runs empty or too many rows lie on a border."""

    def borders() -> Floats:
        return (centers[:-1] + centers[1:]) / 2

    def is_tied() -> bool:
        near = np.abs(x[:, None] - borders()) <= closeness * np.abs(x).max()
        return bool(near.sum() > tolerated * len(x))

    if not np.finfo(float).tiny <= x.var() < np.inf:
        return None
    for _ in range(300):
        nearest = np.searchsorted(borders(), x, "right")
        sizes = np.bincount(nearest, minlength=len(centers))
        if is_tied() or not sizes.all():
            return None
        centers, previous = np.bincount(nearest, x) / sizes, centers
        if ((centers - previous) ** 2).sum() <= 1e-4 * x.var():
            break
    return None if is_tied() else centers.tolist()
