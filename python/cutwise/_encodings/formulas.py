"""How an engine finds a column's code, from which each encoding builds its expressions."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cutwise._encodings.engine import Branches, Engine, Expr
from cutwise._partition.codes import special_codes
from cutwise._partition.numbers import format_number
from cutwise._partition.partition import Partition

# More tests than this are nested as a tree, which also keeps an engine's recursion shallow.
_MAX_CHAIN = 32

# The branches of a choice, and its default.
Choice = tuple[Branches, Expr]


class Formulas:
    """Missing and special values are tested first: engines order NaN in different ways."""

    def __init__(self, engine: Engine, name: str, partition: Partition, missing: str) -> None:
        self.engine, self.name, self.partition = engine, name, partition
        self.x = engine.as_double(name)
        self._is_missing = self._missing(missing)
        self._is_float32 = engine.is_float32(name) if partition.special else None
        self._special = special_codes(partition, float32=self._is_float32 is not None)
        self._unconditional = dict(reversed(special_codes(partition)))

    def by_code(self, results: Sequence[Expr]) -> Expr:
        """The entry of ``results`` at the value's code."""
        return self.unless_aside(results, self._search(results, 0, self.partition.n_bins - 1))

    def unless_aside(self, results: Sequence[Expr], in_bins: Choice) -> Expr:
        """For a missing or special value the entry at its code, and otherwise ``in_bins``."""
        missing = self._is_missing, results[self.partition.n_bins]
        return self.engine.case([missing, *self._aside(results, in_bins), *in_bins[0]], in_bins[1])

    def in_bin(self, code: int, yes: Expr, no: Expr) -> Choice:
        too_low = [(self._below(code - 1), no)] if code else []
        if code == self.partition.n_bins - 1:
            return too_low, yes
        return [*too_low, (self._below(code), yes)], no

    def _missing(self, policy: str) -> Expr:
        if policy != "error":
            return self.engine.is_missing(self.name)
        message = f'column {self.name!r} has a missing value, and missing="error"'
        return self.engine.failure(self.name, message)

    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Iterator[tuple[Expr, Expr]]:
        always = self._unconditional
        if len(self._special) <= _MAX_CHAIN:
            for value, code in self._special:
                equal = self._is_among([value])
                yield (
                    equal if always.get(value) == code else self._is_float32 & equal,
                    results[code],
                )
            return
        # A test that gives what the default gives is left out.
        idle = None if in_bins[0] else in_bins[1]
        narrowed = {
            value: results[code]
            for value, code in dict(reversed(self._special)).items()
            if always.get(value) != code and (value in always or results[code] is not idle)
        }
        for condition, result in lookup(self.engine, self._is_among, narrowed):
            yield self._is_float32 & condition, result
        needed = {v: results[code] for v, code in always.items() if results[code] is not idle}
        yield from lookup(self.engine, self._is_among, needed)

    def _is_among(self, values: Sequence[float]) -> Expr:
        if len(values) == 1:
            return self.x == self.engine.number(values[0])
        # An engine's set may tell the two zeros apart.
        return self.engine.is_in(self.x, [*values, *(-value for value in values if value == 0)])

    def _below(self, position: int) -> Expr:
        """A float32 cut applies as it is printed, and the float32 itself counts as that number."""
        x, number, cut = self.x, self.engine.number, float(self.partition.cuts[position])
        printed = float(format_number(cut, self.partition.float32))
        if self.partition.closed == "left":
            below = x < number(printed)
            return below & (x != number(cut)) if cut < printed else below
        below = x <= number(printed)
        return below | (x == number(cut)) if cut > printed else below

    def _search(self, results: Sequence[Expr], first: int, last: int) -> Choice:
        """Tells the bins from ``first`` to ``last`` apart."""
        if last - first <= _MAX_CHAIN:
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

    def branches(groups: list[list[Any]], step: int) -> Iterator[tuple[Expr, Expr]]:
        for start in range(0, len(groups), step):
            part = groups[start : start + step]
            result = results[part[-1][0]]
            if len(part) > 1:
                result = engine.case(tree(part[:-1]), result)
            yield is_among([value for group in part for value in group]), result

    def tree(groups: list[list[Any]]) -> Branches:
        return list(branches(groups, math.ceil(len(groups) / _MAX_CHAIN) or 1))

    return tree(list(alike.values()))
