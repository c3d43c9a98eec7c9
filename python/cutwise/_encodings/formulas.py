"""How an engine finds a column's code, from which each encoding builds its expressions."""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from operator import or_
from typing import Any, TypeVar

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition, format_number
from cutwise._data.levels import spelling_key
from cutwise._data.times import CLOCK_NOUNS, counts_of, nanoseconds
from cutwise._encodings.engine import BLANKS, SECOND, Branches, Engine, Expr

# More tests than this are nested as a tree, which also keeps an engine's recursion shallow.
MAX_CHAIN = 32

# The branches of a choice, and its default.
Choice = tuple[Branches, Expr]
_V = TypeVar("_V")
_BOOLEAN_WORDS = dict.fromkeys(["t", "true", "yes"], "true")
_BOOLEAN_WORDS |= dict.fromkeys(["f", "false", "no"], "false")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Formulas(ABC):
    """Missing and special values are tested first: engines order NaN in different ways."""

    def __init__(
        self, engine: Engine, name: str, bins: Bins, missing: str, is_missing: Expr
    ) -> None:
        self.engine, self.name, self.bins = engine, name, bins
        self._is_missing = is_missing
        # Each condition under which a value is refused, with its message.
        self._refusals: list[tuple[Expr, str]] = []
        if missing == "error":
            self._refuse(is_missing, 'has a missing value, and missing="error"')
        self._allows_missing = missing != "error"

    @cached_property
    def failures(self) -> list[Expr]:
        """Conditions that stop the query, and never hold."""
        return [self.engine.failure(self.name, test, message) for test, message in self._refusals]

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
        results = [results[code] for code in self.bins.applied_codes.tolist()]
        first = [*self.failures, self._is_missing] if self._allows_missing else self.failures
        missing = [(condition, results[self.bins.n_bins]) for condition in first]
        branches, default = in_bins
        return self.engine.case([*missing, *self._aside(results, in_bins), *branches], default)

    @abstractmethod
    def _by_bin(self, results: Sequence[Expr]) -> Choice: ...

    @abstractmethod
    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Branches:
        """The branches for values that are in no bin, but not missing."""

    def _lookup(self, is_among: Callable[[list[_V]], Expr], results: dict[_V, Expr]) -> Branches:
        """Branches that give each value its result. Values with the same result share a test."""
        alike: dict[int, list[_V]] = {}
        for value, result in results.items():
            alike.setdefault(id(result), []).append(value)

        def branches(groups: list[list[_V]]) -> Iterator[tuple[Expr, Expr]]:
            step = math.ceil(len(groups) / MAX_CHAIN) or 1
            for start in range(0, len(groups), step):
                part = groups[start : start + step]
                result = results[part[-1][0]]
                if len(part) > 1:
                    result = self.engine.case(list(branches(part[:-1])), result)
                yield is_among([value for group in part for value in group]), result

        return list(branches(list(alike.values())))

    def _require(self, wanted: str, is_other: Expr | None) -> None:
        """Stops the query at a value of another kind than the column had in training."""
        if is_other is not None:
            self._refuse(is_other, f"must hold {wanted}, as in training")

    def _refuse(self, condition: Expr, fault: str) -> None:
        self._refusals.append((condition, f"column {self.name!r} {fault}"))


class IntervalFormulas(Formulas):
    @abstractmethod
    def _below(self, position: int) -> Expr:
        """Whether the value is in a bin below this cut."""

    def in_bin(self, code: int, yes: Expr, no: Expr) -> Choice:
        too_low = [(self._below(code - 1), no)] if code else []
        if code == self.bins.n_bins - 1:
            return too_low, yes
        return [*too_low, (self._below(code), yes)], no

    def _by_bin(self, results: Sequence[Expr]) -> Choice:
        return self._search(results, 0, self.bins.n_bins - 1)

    def _search(self, results: Sequence[Expr], first: int, last: int) -> Choice:
        """Tells the bins from ``first`` to ``last`` apart."""
        if last - first <= MAX_CHAIN:
            return [(self._below(at), results[at]) for at in range(first, last)], results[last]
        middle = (first + last) // 2
        lower = self.engine.case(*self._search(results, first, middle))
        upper, default = self._search(results, middle + 1, last)
        return [(self._below(middle), lower), *upper], default


def by_halves(join: Callable[[Expr, Expr], Expr], terms: Sequence[Expr]) -> Expr:
    """Joined as a balanced tree, since engines limit the depth of an expression."""
    middle = len(terms) // 2
    if not middle:
        return terms[0]
    return join(by_halves(join, terms[:middle]), by_halves(join, terms[middle:]))


def any_of(conditions: Sequence[Expr]) -> Expr:
    return by_halves(or_, conditions)


def _is_one_of(engine: Engine, x: Expr, values: Sequence[Any]) -> Expr:
    """Of these floats, or of these texts."""
    if len(values) == 1:
        return x == engine.literal(values[0])
    # An engine's set may tell the two zeros apart.
    return engine.is_in(x, [*values, *(-value for value in values if value == 0)])


def formulas_of(engine: Engine, name: str, bins: Bins, missing: str) -> Formulas:
    kinds = {"number": _NumberFormulas, "time": _TimeFormulas, "category": _LevelFormulas}
    make: Callable[..., Formulas] = kinds[bins.kind]
    return make(engine, name, bins, missing)


class _NumberFormulas(IntervalFormulas):
    bins: Partition

    def __init__(self, engine: Engine, name: str, bins: Partition, missing: str) -> None:
        super().__init__(engine, name, bins, missing, engine.is_missing(name))
        self._require("numbers", engine.is_not_number(name))
        self._is_float32 = engine.is_float32(name) if bins.special else None
        self._special = bins.special_matches(float32=self._is_float32 is not None)
        self._unconditional = dict(reversed(bins.special_matches()))

    @cached_property
    def x(self) -> Expr:
        return self.engine.as_double(self.name)

    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Branches:
        always = self._unconditional
        is_among = partial(_is_one_of, self.engine, self.x)
        if len(self._special) <= MAX_CHAIN:
            branches = []
            for value, code in self._special:
                condition = is_among([value])
                if always.get(value) != code:
                    condition = self._is_float32 & condition
                branches.append((condition, results[code]))
            return branches
        # A test that gives what the default gives is left out.
        idle = None if in_bins[0] else in_bins[1]
        narrowed = {
            value: results[code]
            for value, code in dict(reversed(self._special)).items()
            if always.get(value) != code and (value in always or results[code] is not idle)
        }
        needed = {key: results[code] for key, code in always.items() if results[code] is not idle}
        in_float32 = self._lookup(is_among, narrowed)
        guarded = [(self._is_float32 & condition, result) for condition, result in in_float32]
        return [*guarded, *self._lookup(is_among, needed)]

    def _below(self, position: int) -> Expr:
        """A float32 cut applies as it is printed, and the float32 itself counts as that number."""
        x, number = self.x, self.engine.number
        cut = float(self.bins.cuts[position])
        printed = float(format_number(cut, self.bins.float32))
        if self.bins.closed == "left":
            below = x < number(printed)
            return below & (x != number(cut)) if cut < printed else below
        below = x <= number(printed)
        return below | (x == number(cut)) if cut > printed else below


class _TimeFormulas(IntervalFormulas):
    bins: TimePartition

    def __init__(self, engine: Engine, name: str, bins: TimePartition, missing: str) -> None:
        self._time = engine.time_column(engine, name, bins.clock)
        super().__init__(engine, name, bins, missing, self._time.is_missing())
        self._instant = self._time.instant()
        self._cuts = bins.keys_of(bins.cuts)
        if (is_foreign := self._time.is_foreign()) is not None:
            wanted = f"{CLOCK_NOUNS[bins.clock]}{self._time.form}"
            self._require(wanted, ~self._is_missing & is_foreign)

    @cached_property
    def x(self) -> Expr:
        """In the very steps of `seconds_since`, so that it rounds alike."""
        engine, number = self.engine, self.engine.number
        origin = nanoseconds(self.bins.origin)
        seconds, rest = self._time.since_epoch()
        first, first_rest = divmod(abs(origin), SECOND)
        if origin < 0:
            first, first_rest = -first, -first_rest
            zero = number(0.0)
            carry = engine.case([((seconds < zero) & (zero < rest), number(1.0))], zero)
            seconds, rest = seconds + carry, rest - carry * number(1e9)
        fraction = self._time.quotient(rest - number(float(first_rest)), number(1e9))
        return seconds - number(float(first)) + fraction

    @cached_property
    def _nanoseconds(self) -> Expr | None:
        return self._time.nanoseconds()

    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Branches:
        idle = None if in_bins[0] else in_bins[1]
        special = ((key, results[code]) for key, code in self.bins.special_matches())
        needed = {key: result for key, result in special if result is not idle}
        return self._lookup(lambda keys: any_of([*map(self._has_key, keys)]), needed)

    def _below(self, position: int) -> Expr:
        first, end = _span(self._cuts[position])
        return self._before(first if self.bins.closed == "left" else end, first)

    def _has_key(self, key: float) -> Expr:
        first, end = _span(key)
        rest = first % self._time.tick
        if end - first > 1 or (rest and self._nanoseconds is None):
            return ~self._before(first, first) & self._before(end, first)
        equal = self._instant == self._time.literal(first - rest)
        if self._nanoseconds is None:
            return equal
        return equal & (self._nanoseconds == self.engine.constant(rest))

    def _before(self, end: int, near: int) -> Expr:
        """Whether the time is earlier than ``end``. If it can, it names the tick of ``near``."""
        rest = end % self._time.tick
        if not rest and end > near:
            rest = self._time.tick
        bound = self._time.literal(end - rest)
        if not rest:
            return self._instant < bound
        if rest == self._time.tick or self._nanoseconds is None:
            return self._instant <= bound
        earlier = self._nanoseconds < self.engine.constant(rest)
        return (self._instant < bound) | ((self._instant == bound) & earlier)


def _span(key: float) -> tuple[int, int]:
    """The range of the nanoseconds with this key. Far from 1970 it is a whole microsecond."""
    neighbours = [math.nextafter(key, -math.inf), key, math.nextafter(key, math.inf)]
    before, exact, after = counts_of(neighbours)
    return (before + 1, exact + 1) if exact < 0 else (exact, after)


def _as_spelt(engine: Engine, name: str, levels: Sequence[str]) -> tuple[Expr, Expr | None]:
    """The column as text, and whether it holds none.

    DuckDB reads a file's yes and no as booleans, which print otherwise.
    """
    text = engine.as_text(name)
    is_other = engine.is_not_text(name)
    words = {_BOOLEAN_WORDS.get(level.lower()): level for level in levels}
    if not levels:
        return text, None
    if None in words or (is_boolean := engine.is_boolean(name)) is None:
        return text, is_other
    spelt = [
        (is_boolean & (text == engine.constant(word)), engine.constant(level))
        for word, level in words.items()
    ]
    return engine.case(spelt, text), is_other & ~is_boolean


class _LevelFormulas(Formulas):
    bins: Groups

    def __init__(self, engine: Engine, name: str, bins: Groups, missing: str) -> None:
        levels: list[Any] = list(bins.code_of_level)
        self._is_text = all(isinstance(level, str) for level in levels)
        if self._is_text:
            self._value, is_other = _as_spelt(engine, name, levels)
            is_missing = engine.is_missing_text(name, "" in levels)
            if markers := [text for text in bins.missing_texts if text not in levels]:
                is_missing = is_missing | _is_one_of(engine, self._value, markers)
        else:
            is_other = engine.is_not_number(name)
            if set(levels) <= {0, 1}:
                self._value, is_missing = engine.as_flag(name)
            else:
                self._value, is_missing = engine.as_double(name), engine.is_missing(name)
        super().__init__(engine, name, bins, missing, is_missing)
        self._require("text" if self._is_text else "numbers", is_other)
        if bins.unseen == "error" or (bins.unseen, missing) == ("missing", "error"):
            self._refuse(self._is_new, "has a level that training lacked, and these bins refuse")

    @cached_property
    def _is_new(self) -> Expr:
        levels = list(self.bins.code_of_level)
        return ~self._is_missing & ~self._is_among(levels) if levels else ~self._is_missing

    def in_bin(self, code: int, yes: Expr, no: Expr) -> Choice:
        return self._lookup(self._is_among, dict.fromkeys(self.bins.groups[code], yes)), no

    def _by_bin(self, results: Sequence[Expr]) -> Choice:
        groups = zip(self.bins.groups, results, strict=False)
        known = {level: result for group, result in groups for level in group}
        return self._lookup(self._is_among, known), results[self.bins.unseen_code]

    def _aside(self, results: Sequence[Expr], in_bins: Choice) -> Branches:
        _, default = in_bins
        special = zip(self.bins.special, results[self.bins.n_bins + 1 :], strict=False)
        needed = {level: result for level, result in special if result is not default}
        branches = self._lookup(self._is_among, needed)
        unseen = results[self.bins.unseen_code]
        return branches if unseen is default else [*branches, (self._is_new, unseen)]

    def _is_among(self, levels: Sequence[Any]) -> Expr:
        if self._is_text:
            return self._is_among_texts(levels)
        # A float cannot tell such integers from their neighbours, and no integer type is wider.
        long = {level: None for level in levels if 2**53 <= abs(level) < 10**38}
        short = [float(level) for level in levels if level not in long]
        tests = [_is_one_of(self.engine, self._value, short)] if short else []
        if long:
            tests.append(self.engine.is_in_integers(self.name, [*map(int, long)]))
        return any_of(tests)

    @cached_property
    def _folded(self) -> Expr | None:
        return self.engine.folded(self.name, self._value)

    def _is_among_texts(self, levels: Sequence[str]) -> Expr:
        """A level matches its twins too, unless they are levels with different codes."""
        exact: list[str] = []
        folded: dict[str, None] = {}
        for level in levels:
            has_twins = spelling_key(level) in self.bins.code_of_spelling
            if not has_twins or self._folded is None:
                exact.append(level)
                continue
            bare = level.strip(BLANKS)
            folded[bare.lower()] = None
            if not level.isascii():
                # Engines differ in which other letters they fold, and how.
                for spelling in (bare, bare.upper()):
                    if spelling_key(spelling) == spelling_key(level):
                        folded[spelling.translate(_ASCII_LOWER)] = None
                exact.append(level)
        listed = [(self._value, exact), (self._folded, list(folded))]
        return any_of([_is_one_of(self.engine, value, texts) for value, texts in listed if texts])
