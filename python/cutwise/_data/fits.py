"""What the kernels found for some columns."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Floats


class Fits(TypedDict):
    # These hold one column after another. `counts` has a row of stats for each bin, and `aside`
    # one each for -inf, +inf, missing and every special value.
    cuts: Floats
    counts: Floats
    aside: Floats
    # How much of those three each column has.
    sizes: NDArray[np.integer[Any]]
    # These have an entry for each column. Fuzzy sets are JSON.
    right_closed: list[bool]
    sets: list[str | None]
    value_range: list[tuple[float, float] | None]
    converged: list[bool]
    # The most that any column took.
    n_iter: int


def joined(parts: Sequence[Any]) -> Fits:
    arrays = {
        k: np.concatenate([p[k] for p in parts]) for k in ("cuts", "counts", "aside", "sizes")
    }
    lists = ("right_closed", "sets", "value_range", "converged")
    listed = {key: [entry for part in parts for entry in part[key]] for key in lists}
    return Fits(**arrays, **listed, n_iter=max(part["n_iter"] for part in parts))  # type: ignore[typeddict-item]
