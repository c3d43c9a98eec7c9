"""How an engine finds a column's code, from which each encoding builds its expressions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import or_
from typing import Any

from cutwise._encodings.engine import Branches, Engine, Expr
from cutwise._partition.bins import Bins

# More tests than this are nested as a tree, which also keeps an engine's recursion shallow.
MAX_CHAIN = 32

# The branches of a choice, and its default.
Choice = tuple[Branches, Expr]


class Formulas(ABC):
    """Missing and special values are tested first: engines order NaN in different ways."""

    def __init__(
        self, engine: Engine, name: str, partition: Bins, missing: str, is_missing: Expr
    ) -> None:
        self.engine, self.name, self.partition = engine, name, partition
        self._is_missing = is_missing
        # Conditions that stop the query, and never hold.
        self._failures: list[Expr] = []
        if missing == "error":
            self._refuse(is_missing, 'has a missing value, and missing="error"')
        self._allows_missing = missing != "error"

    @property
    def x(self) -> Expr:
        """The number that fuzzy sets are defined on."""
        raise TypeError(f"column {self.name!r} holds categories, which have no size")

    @abstractmethod
    def in_bin(self, code: int, yes: Expr, no: Expr) -> Choice:
        """For a value that is neither missing nor special."""

    def by_code(self, results: Sequence[Expr]) -> Expr:
        """The entry of ``results`` at the value's code."""
        return self.unless_aside(results, self._by_bin(results))

    def unless_aside(self, results: Sequence[Expr], in_bins: Choice) -> Expr:
        """For a value outside the bins the entry at its code, and otherwise ``in_bins``."""
        results = [results[code] for code in self.partition._applied_codes.tolist()]
        first = [*self._failures, *[self._is_missing] * self._allows_missing]
        missing = [(condition, results[self.partition.n_bins]) for condition in first]
        return self.engine.case([*missing, *self._aside(results, in_bins), *in_bins[0]], in_bins[1])

    @abstractmethod
    def _by_bin(self, results: Sequence[Expr]) -> Choice: ...

    @abstractmethod
    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Branches:
        """The branches for values that are in no bin, but not missing."""

    def _require(self, wanted: str, is_other: Expr | None) -> None:
        """Stops the query at a value of another kind than the column had in training."""
        if is_other is not None:
            self._refuse(is_other, f"must hold {wanted}, as in training")

    def _refuse(self, condition: Expr, fault: str) -> None:
        message = f"column {self.name!r} {fault}"
        self._failures.append(self.engine.failure(self.name, condition, message))


class IntervalFormulas(Formulas):
    @abstractmethod
    def _below(self, position: int) -> Expr:
        """Whether the value is in a bin below this cut."""

    def in_bin(self, code: int, yes: Expr, no: Expr) -> Choice:
        too_low = [(self._below(code - 1), no)] if code else []
        if code == self.partition.n_bins - 1:
            return too_low, yes
        return [*too_low, (self._below(code), yes)], no

    def _by_bin(self, results: Sequence[Expr]) -> Choice:
        return self._search(results, 0, self.partition.n_bins - 1)

    def _search(self, results: Sequence[Expr], first: int, last: int) -> Choice:
        """Tells the bins from ``first`` to ``last`` apart."""
        if last - first <= MAX_CHAIN:
            return [(self._below(at), results[at]) for at in range(first, last)], results[last]
        middle = (first + last) // 2
        lower = self.engine.case(*self._search(results, first, middle))
        upper, default = self._search(results, middle + 1, last)
        return [(self._below(middle), lower), *upper], default


def lookup(
    engine: Engine, is_among: Callable[[list[Any]], Expr], results: dict[Any, Expr]
) -> Branches:
    """Branches that give each value its result. Values with the same result share a test."""
    alike: dict[int, list[Any]] = {}
    for value, result in results.items():
        alike.setdefault(id(result), []).append(value)

    def branches(groups: list[list[Any]]) -> Iterator[tuple[Expr, Expr]]:
        step = math.ceil(len(groups) / MAX_CHAIN) or 1
        for start in range(0, len(groups), step):
            part = groups[start : start + step]
            result = results[part[-1][0]]
            if len(part) > 1:
                result = engine.case(list(branches(part[:-1])), result)
            yield is_among([value for group in part for value in group]), result

    return list(branches(list(alike.values())))


def by_halves(join: Callable[[Expr, Expr], Expr], terms: Sequence[Expr]) -> Expr:
    """Joined as a balanced tree, since engines limit the depth of an expression."""
    middle = len(terms) // 2
    if not middle:
        return terms[0]
    return join(by_halves(join, terms[:middle]), by_halves(join, terms[middle:]))


def any_of(conditions: Sequence[Expr]) -> Expr:
    return by_halves(or_, conditions)


def is_among_numbers(engine: Engine, x: Expr, values: Sequence[float]) -> Expr:
    if len(values) == 1:
        return x == engine.number(values[0])
    # An engine's set may tell the two zeros apart.
    return engine.is_in(x, [*values, *(-value for value in values if value == 0)])
