"""How an engine finds a column's code, from which each encoding builds its expressions."""

from collections.abc import Iterator, Sequence

from cutwise._encodings.engine import Branches, Engine, Expr
from cutwise._partition.codes import special_codes
from cutwise._partition.partition import Partition

# More cuts than this are searched by halves, which also keeps an engine's recursion shallow.
_MAX_CHAIN = 32

# The branches of a choice, and its default.
Choice = tuple[Branches, Expr]


class Formulas:
    """Missing and special values are tested first: engines order NaN in different ways."""

    def __init__(self, engine: Engine, name: str, partition: Partition, missing: str) -> None:
        self.engine, self.name, self.partition = engine, name, partition
        self.x = engine.as_double(name)
        self._aside = [(self._missing(missing), partition.n_bins), *self._special()]

    def by_code(self, results: Sequence[Expr]) -> Expr:
        """The entry of ``results`` at the value's code."""
        return self.unless_aside(results, self._search(results, 0, self.partition.n_bins - 1))

    def unless_aside(self, results: Sequence[Expr], in_bins: Choice) -> Expr:
        """For a missing or special value the entry at its code, and otherwise ``in_bins``."""
        aside = [(condition, results[code]) for condition, code in self._aside]
        return self.engine.case([*aside, *in_bins[0]], in_bins[1])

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

    def _special(self) -> Iterator[tuple[Expr, int]]:
        unconditional = set(special_codes(self.partition))
        is_float32 = self.engine.is_float32(self.name)
        for value, code in special_codes(self.partition, float32=is_float32 is not None):
            equal = self.x == self.engine.number(value)
            yield equal if (value, code) in unconditional else is_float32 & equal, code

    def _below(self, position: int) -> Expr:
        cut = self.engine.number(float(self.partition.cuts[position]))
        return self.x < cut if self.partition.closed == "left" else self.x <= cut

    def _search(self, results: Sequence[Expr], first: int, last: int) -> Choice:
        """Tells the bins from ``first`` to ``last`` apart."""
        if last - first <= _MAX_CHAIN:
            return [(self._below(at), results[at]) for at in range(first, last)], results[last]
        middle = (first + last) // 2
        lower = self.engine.case(*self._search(results, first, middle))
        upper, default = self._search(results, middle + 1, last)
        return [(self._below(middle), lower), *upper], default
