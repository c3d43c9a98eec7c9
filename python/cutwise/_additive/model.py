"""An intercept and terms over bins, whose sum predicts the target through a family's link."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.family import Family, family_of
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.sets import TriangularSets
from cutwise._data.kinds import Values
from cutwise._pickling import pickled_as
from cutwise._types import Floats

# Each row's place among the cells of a term, counted row by row of its grid.
Cells = NDArray[np.integer[Any]]
# Each row's cell, and its degree in that cell, or None if every row is wholly in its own.
Place = tuple[Cells, Floats | None]


@pickled_as("term")
@dataclass(frozen=True, eq=False)
class Term:
    """What one column, or a pair of columns, adds to a model's score.

    Attributes
    ----------
    columns
        The names of its one or two columns.
    bins
        The `Bins` of each. A pair has bins of its own.
    values
        What each cell adds. There is an axis for the codes of each column, which has the missing,
        special and unseen values after the bins. More than two classes have a last axis.
    weights
        For each cell, the training rows' weight, times their exposure and their degree in the cell.
    totals
        For each cell, the sum of the target: of events, claims or amounts. More than two classes
        have None.

    Examples
    --------
    >>> from cutwise import JointRegressor
    >>> (term,) = JointRegressor().fit([[1], [9]] * 50, [-1, 2, -2, 1] * 25).terms_
    >>> term.columns, term.bins[0].labels, term.values.round(1).tolist()
    (('x0',), ['[-inf, 5)', '[5, inf)', 'missing'], [-1.5, 1.5, 0.0])
    """

    columns: tuple[str, ...]
    bins: tuple[Bins, ...]
    values: Floats
    weights: Floats | None = None
    totals: Floats | None = None

    def __post_init__(self) -> None:
        if len(set(self.columns)) != len(self.bins) or self.values.shape[: len(self.bins)] != (
            self.shape
        ):
            raise ValueError(
                f"the term {self.name!r} must have distinct columns, bins for each, and values of "
                f"the shape {self.shape}, got {self.values.shape}"
            )

    @property
    def name(self) -> str:
        """Such as ``"age"`` or ``"age × job"``."""
        return " × ".join(self.columns)

    @property
    def is_main(self) -> bool:
        return len(self.columns) == 1

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(bins.n_codes for bins in self.bins)

    @property
    def is_fuzzy(self) -> bool:
        return any(bins.sets is not None for bins in self.bins)

    @cached_property
    def importance(self) -> float:
        """The standard deviation of its values over the training rows, pooled over any outputs."""
        assert self.weights is not None
        shares = self.weights.ravel() / self.weights.sum()
        values = self.by_cell[shares > 0] - self.by_cell[shares.argmax()]
        deviations = values - shares[shares > 0] @ values
        largest = np.abs(deviations).max() or 1.0
        return float(largest * np.sqrt(np.mean(shares[shares > 0] @ (deviations / largest) ** 2)))

    @property
    def n_cells(self) -> int:
        """Those that hold training rows, if the term varies."""
        assert self.weights is not None
        return int(np.count_nonzero(self.weights)) if self.importance else 0

    @cached_property
    def by_cell(self) -> Floats:
        """The values, with one axis for all cells."""
        return self.values.reshape(-1, *self.values.shape[len(self.bins) :])

    def cells(self, columns: Mapping[str, Values]) -> Cells:
        axes = zip(self.columns, self.bins, strict=True)
        codes = [codes_of(bins, columns[name], name) for name, bins in axes]
        return np.asarray(np.ravel_multi_index(codes, self.shape))

    def places(self, columns: Mapping[str, Values], codes: Mapping[str, Cells]) -> Iterator[Place]:
        """The cells that each row is in: one, or two along each fuzzy axis.

        ``codes`` may have those of a main term, to save computing them again.
        """
        if self.is_main and self.name in codes:
            return self.places_of(columns, [codes[self.name]])
        axes = zip(self.columns, self.bins, strict=True)
        return self.places_of(columns, [codes_of(bins, columns[name], name) for name, bins in axes])

    def places_of(self, columns: Mapping[str, Values], codes: Sequence[Cells]) -> Iterator[Place]:
        """The same, from the codes along each axis."""
        axes = []
        for name, bins, found in zip(self.columns, self.bins, codes, strict=True):
            axes.append(
                [(found, None)] if bins.sets is None else _in_sets(bins, columns[name], found)
            )
        if self.is_main:
            yield from axes[0]
            return
        for (down, first), (across, second) in product(*axes):
            degrees = second if first is None else first if second is None else first * second
            yield down.astype(np.intp) * self.shape[1] + across, degrees

    def of_rows(self, columns: Mapping[str, Values], codes: Mapping[str, Cells]) -> Floats:
        """What it adds to each row. ``codes`` are as in `places`."""
        parts = []
        for cells, degrees in self.places(columns, codes):
            values = self.by_cell.take(cells, axis=0)
            parts.append(values if degrees is None else (values.T * degrees).T)
        return sum(parts[1:], parts[0])


def _in_sets(bins: Bins, column: Any, codes: Cells) -> list[Place]:
    """The set below each value and that above it. Any other row is wholly in its code."""
    assert isinstance(bins.sets, TriangularSets)
    centers = np.array(bins.sets.centers)
    is_ordinary = (codes_of(bins.unmerged(), column) if bins.has_merges else codes) < bins.n_bins
    # Halves cannot overflow.
    halves = np.clip(column.astype(float), centers[0], centers[-1]) / 2
    below = np.minimum((centers / 2).searchsorted(halves, "right"), len(centers) - 1) - 1
    rise = (halves - centers[below] / 2) / np.diff(centers / 2)[below]
    rise = np.where(is_ordinary, rise, 0.0)
    return [
        (np.where(is_ordinary, below + step, codes), by) for step, by in enumerate([1 - rise, rise])
    ]


@pickled_as("additive model")
@dataclass(frozen=True, eq=False)
class AdditiveModel:
    terms: tuple[Term, ...]
    # One for each of the family's outputs.
    intercept: Floats
    family: Family
    # Of a joint model of amounts, the training rows' squared residuals over their information.
    dispersion: float | None = None

    def __post_init__(self) -> None:
        if len(self.by_name) < len(self.terms):
            raise ValueError("two terms of a model may not have the same name")

    @cached_property
    def by_name(self) -> dict[str, Term]:
        return {term.name: term for term in self.terms}

    @cached_property
    def columns(self) -> frozenset[str]:
        """Those that some term reads."""
        return frozenset(column for term in self.terms for column in term.columns)

    def main_term(self, column: str) -> Term | None:
        term = self.by_name.get(column)
        return term if term is not None and term.is_main else None

    def cells(self, columns: Mapping[str, Values], codes: Mapping[str, Cells]) -> list[Cells]:
        """For each term. ``codes`` are those of each column in the bins of its main term."""
        return [codes[term.name] if term.is_main else term.cells(columns) for term in self.terms]

    def sums(self, cells: Sequence[Cells]) -> Floats:
        """The intercept and each row's terms, added from left to right as the exports do."""
        sums = add_terms((term.by_cell for term in self.terms), cells)
        if self.intercept.any():
            sums += self.intercept
        return sums


def add_terms(values: Iterable[Floats], cells: Iterable[Cells]) -> Floats:
    parts = (by_cell.take(rows, axis=0) for by_cell, rows in zip(values, cells, strict=True))
    sums = next(parts)
    for part in parts:
        sums += part
    return sums


def joint_model_of(binning: Binning) -> AdditiveModel | None:
    """The model of joint bins. A column that was edited without the whole table has no term."""
    if binning.intercept is None:
        return None
    first, terms = next(iter(binning.partitions.values())), []
    for name, bins in binning.partitions.items():
        if bins.terms is not None:
            values = bins.terms[:, 0] if bins.terms.shape[1] == 1 else bins.terms
            terms.append(Term((name,), (bins,), values))
    return AdditiveModel(tuple(terms), binning.intercept, family_of(first.outcome, first.event))
