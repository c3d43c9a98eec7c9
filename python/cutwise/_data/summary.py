"""A column reduced to its sorted distinct values, with a weight per class."""

from collections.abc import Sequence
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

    @property
    def cell_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.starts[:-1].astype(np.intp))

    @property
    def coarse_shares(self) -> Floats:
        """Each cell's share of the weight, or 0 if the cell holds one value."""
        return np.where(self.lows < self.highs, self.cell_weights / self.weights.sum(), 0.0)

    @property
    def coarseness(self) -> float:
        return float(self.coarse_shares.max(initial=0.0))

    def cells(self, first: int, end: int) -> "Summary":
        """A view of these cells alone."""
        entries = slice(self.starts[first], self.starts[end])
        return self._replace(
            lows=self.lows[first:end],
            highs=self.highs[first:end],
            starts=self.starts[first : end + 1] - self.starts[first],
            classes=self.classes[entries],
            weights=self.weights[entries],
        )

    def with_classes(self, codes: Sequence[int], n_classes: int) -> "Summary":
        """The same cells among more classes, where class ``i`` has the code ``codes[i]``."""
        aside = np.zeros((len(self.aside), n_classes))
        aside[:, codes] = self.aside
        return self._replace(classes=np.array(codes, np.uint16).take(self.classes), aside=aside)

    def without_classes(self) -> "Summary":
        return self._replace(
            starts=np.arange(len(self.lows) + 1, dtype=np.uint32),
            classes=np.zeros(len(self.lows), np.uint16),
            weights=self.cell_weights,
            aside=self.aside.sum(axis=1, keepdims=True),
        )

    def with_cells_split(self, cells: Sequence[int], finer: Sequence["Summary"]) -> "Summary":
        """Puts each finer summary in its cell's place. The result can be fitted, not merged."""
        pieces, first = [], 0
        for cell, piece in zip(cells, finer, strict=True):
            pieces += [self.cells(first, cell), piece]
            first = cell + 1
        pieces.append(self.cells(first, len(self.lows)))
        sizes = np.concatenate([[0], *(np.diff(piece.starts) for piece in pieces)])
        return self._replace(
            lows=np.concatenate([piece.lows for piece in pieces]),
            highs=np.concatenate([piece.highs for piece in pieces]),
            starts=np.cumsum(sizes).astype(np.uint32),
            classes=np.concatenate([piece.classes for piece in pieces]),
            weights=np.concatenate([piece.weights for piece in pieces]),
        )
