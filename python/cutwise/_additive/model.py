"""An intercept and terms over bins, whose sum predicts the target through a family's link."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.family import Family, family_of
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._data.kinds import Values
from cutwise._pickling import pickled_as
from cutwise._types import Floats

# Each row's place among the cells of a term, counted row by row of its grid.
Cells = NDArray[np.integer[Any]]


@pickled_as("term")
@dataclass(frozen=True, eq=False)
class Term:
    """What one column, or a pair of columns, adds. A pair has bins of its own."""

    columns: tuple[str, ...]
    bins: tuple[Bins, ...]
    # An axis for the codes of each column, and a last one if the family has several outputs.
    values: Floats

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
        return " × ".join(self.columns)

    @property
    def is_main(self) -> bool:
        return len(self.columns) == 1

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(bins.n_codes for bins in self.bins)

    @cached_property
    def by_cell(self) -> Floats:
        """The values, with one axis for all cells."""
        return self.values.reshape(-1, *self.values.shape[len(self.bins) :])

    def cells(self, columns: Mapping[str, Values]) -> Cells:
        axes = zip(self.columns, self.bins, strict=True)
        codes = [codes_of(bins, columns[name], name) for name, bins in axes]
        return np.asarray(np.ravel_multi_index(codes, self.shape))


@pickled_as("additive model")
@dataclass(frozen=True, eq=False)
class AdditiveModel:
    terms: tuple[Term, ...]
    # One for each of the family's outputs.
    intercept: Floats
    family: Family

    def __post_init__(self) -> None:
        if len(self.by_name) < len(self.terms):
            raise ValueError("two terms of a model may not have the same name")

    @cached_property
    def by_name(self) -> dict[str, Term]:
        return {term.name: term for term in self.terms}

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
