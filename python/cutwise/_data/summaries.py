"""A column reduced to its sorted distinct values, with a weight per class or with moments."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutwise._pickling import pickled_as
from cutwise._types import Floats


class Fits(TypedDict):
    """The kernels' answer for some columns."""

    # These hold one column after another. `counts` has a row of stats for each bin, and `aside`
    # one each for -inf, +inf, missing and every special value.
    cuts: Floats
    counts: Floats
    aside: Floats
    # How much of those three each column has.
    sizes: NDArray[np.integer[Any]]
    # The least and the greatest value of each column, or NaN twice if it has none.
    value_range: Floats
    # These have an entry for each column. Fuzzy sets are JSON.
    right_closed: list[bool]
    sets: list[str | None]
    converged: list[bool]
    # The most that any column took.
    n_iter: int


def joined(parts: Sequence[Fits]) -> Fits:
    return Fits(
        cuts=np.concatenate([part["cuts"] for part in parts]),
        counts=np.concatenate([part["counts"] for part in parts]),
        aside=np.concatenate([part["aside"] for part in parts]),
        sizes=np.concatenate([part["sizes"] for part in parts]),
        right_closed=[is_right for part in parts for is_right in part["right_closed"]],
        sets=[sets for part in parts for sets in part["sets"]],
        value_range=np.concatenate([part["value_range"] for part in parts]),
        converged=[has_converged for part in parts for has_converged in part["converged"]],
        n_iter=max(part["n_iter"] for part in parts),
    )


@pickled_as("moments")
class Moments(NamedTuple):
    """A *cell* is one distinct value or, once coarsened, a run of neighbouring values.

    Cell ``i`` spans ``lows[i]`` to ``highs[i]``. Row ``i`` of ``stats`` holds its weight, the
    target's mean, and the weighted sum of squares about that mean; all are 0 for no rows.
    """

    lows: Floats
    highs: Floats
    stats: Floats
    # The same three columns, and a row each for -inf, +inf, missing and every special value.
    aside: Floats
    # Values share a cell when their ordered bits agree except for this many at the end.
    dropped_bits: int

    @classmethod
    def from_kernel(cls, fields: dict[str, Any]) -> Self:
        return cls(**fields | {name: fields[name].reshape(-1, 3) for name in ("stats", "aside")})

    @property
    def cell_weights(self) -> Floats:
        return self.stats[:, 0]

    @property
    def coarseness(self) -> float:
        return float(coarse_shares(self).max(initial=0.0))

    def cells(self, first: int, end: int) -> "Moments":
        """A view of these cells alone."""
        return self._replace(
            lows=self.lows[first:end], highs=self.highs[first:end], stats=self.stats[first:end]
        )

    def with_cells_split(self, cells: Sequence[int], finer: Sequence["Moments"]) -> "Moments":
        """Puts each finer summary in its cell's place. The result can be fitted, not merged."""
        pieces = _spliced(self, cells, finer)
        return self._replace(
            lows=np.concatenate([piece.lows for piece in pieces]),
            highs=np.concatenate([piece.highs for piece in pieces]),
            stats=np.concatenate([piece.stats for piece in pieces]),
        )


def pooled(stats: Floats, groups: NDArray[np.integer[Any]], n_groups: int) -> Floats:
    """A row of moments for each group, where row ``i`` of ``stats`` belongs to ``groups[i]``."""
    held = stats[:, 0] > 0
    weights, means, squares = stats[held].T
    members = np.asarray(groups, np.intp)[held]

    def summed(values: Floats) -> Floats:
        return np.bincount(members, values, n_groups).astype(np.float64)

    # Measuring from one of the group's own means keeps the digits that a far origin would cost,
    # and gives equal means exactly no spread.
    origins = np.zeros(n_groups)
    origins[members] = means
    offsets = means - origins[members]
    totals = summed(weights)
    shifts = summed(weights / totals[members] * offsets)
    with np.errstate(over="ignore", under="ignore"):
        spreads = summed(squares + weights * (offsets - shifts[members]) ** 2)
    return np.column_stack([totals, origins + shifts, spreads])


@pickled_as("summary")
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

    @classmethod
    def of_levels(cls, stats: Floats, aside: Floats) -> Self:
        """Cells at 0, 1, 2, and so on, from a row of class weights for each."""
        cells, classes = np.nonzero(stats)
        starts = cells.searchsorted(np.arange(len(stats) + 1)).astype(np.uint32)
        places = np.arange(float(len(stats)))
        return cls(places, places, starts, classes.astype(np.uint16), stats[stats > 0], aside, 0)

    @property
    def stats(self) -> Floats:
        """A row of class weights for each cell."""
        dense = np.zeros((len(self.lows), self.aside.shape[1]))
        dense[self._cell_of_entry, self.classes] = self.weights
        return dense

    @property
    def _cell_of_entry(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.lows)), np.diff(self.starts))

    def as_moments(self, amounts: Floats) -> Moments:
        """The summary of a continuous target, of which class ``i`` is the value ``amounts[i]``."""

        def moments(weights: Floats, means: Floats, rows: NDArray[np.intp], n_rows: int) -> Floats:
            return pooled(np.column_stack([weights, means, np.zeros_like(weights)]), rows, n_rows)

        rows, classes = np.nonzero(self.aside)
        aside = moments(self.aside[rows, classes], amounts[classes], rows, len(self.aside))
        stats = moments(self.weights, amounts[self.classes], self._cell_of_entry, len(self.lows))
        return Moments(self.lows, self.highs, stats, aside, self.dropped_bits)

    @property
    def cell_weights(self) -> Floats:
        return np.add.reduceat(self.weights, self.starts[:-1].astype(np.intp))

    @property
    def coarseness(self) -> float:
        return float(coarse_shares(self).max(initial=0.0))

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
        pieces = _spliced(self, cells, finer)
        sizes = np.concatenate([[0], *(np.diff(piece.starts) for piece in pieces)])
        return self._replace(
            lows=np.concatenate([piece.lows for piece in pieces]),
            highs=np.concatenate([piece.highs for piece in pieces]),
            starts=np.cumsum(sizes).astype(np.uint32),
            classes=np.concatenate([piece.classes for piece in pieces]),
            weights=np.concatenate([piece.weights for piece in pieces]),
        )


_S = TypeVar("_S", Moments, Summary)


def coarse_shares(summary: Moments | Summary) -> Floats:
    """Each cell's share of the weight, or 0 if the cell holds one value."""
    weights = summary.cell_weights
    return np.where(summary.lows < summary.highs, weights / weights.sum(), 0.0)


def _spliced(summary: _S, cells: Sequence[int], finer: Sequence[_S]) -> list[_S]:
    """The summary in pieces, with a finer one in the place of each of these cells."""
    pieces: list[_S] = []
    first = 0
    for cell, piece in zip(cells, finer, strict=True):
        pieces += [summary.cells(first, cell), piece]
        first = cell + 1
    pieces.append(summary.cells(first, len(summary.lows)))
    return pieces
