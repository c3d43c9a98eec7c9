"""A column reduced to its sorted distinct values, with a weight per class."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Floats


class Summary(NamedTuple):
    """A *cell* is one distinct value or, once coarsened, a run of neighbouring values.

    Cell ``i`` spans ``lows[i]`` to ``highs[i]``, and owns ``starts[i]:starts[i + 1]`` of
    ``classes`` (increasing) and ``weights``.
    """

    lows: Floats
    highs: Floats
    starts: NDArray[np.uint32]
    classes: NDArray[np.uint16]
    weights: Floats
    # A column per class, and a row each for -inf, +inf, missing and every special value.
    aside: Floats
    # Values share a cell when their ordered bits agree except for this many at the end.
    dropped_bits: int

    @classmethod
    def from_kernel(cls, fields: dict[str, Any], n_classes: int) -> Self:
        return cls(**{**fields, "aside": fields["aside"].reshape(-1, n_classes)})
