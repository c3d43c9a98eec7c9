"""What the formulas ask of an engine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, ClassVar, Literal

from cutwise._data.times import Clock

# An engine's expression. It has the operators + - * / < <= == != | & ~, between expressions.
Expr = Any
Branches = Sequence[tuple[Expr, Expr]]
Function = Literal["abs", "ln", "exp", "sqrt", "least", "greatest"]
SECOND = 10**9
# A longer sum is made in steps, since engines limit the depth of an expression.
MAX_TERMS = 200
# What every engine strips from around a new spelling of a level.
BLANKS = " \t\n\r"


class TimeColumn(ABC):
    """An engine's column of times, as whole ticks and the nanoseconds after the last tick."""

    # In nanoseconds.
    tick: int = 1000
    # How a message says that times are stored.
    form: ClassVar[str] = ""

    def __init__(self, engine: "Engine", name: str, clock: Clock) -> None:
        self.engine, self.name, self.clock = engine, name, clock
        self.column = engine.column(name)

    def is_missing(self) -> Expr:
        return self.engine.is_null(self.column)

    def is_foreign(self) -> Expr | None:
        """Whether a value is no time of this clock, or None if the engine refuses that itself."""
        return None

    def instant(self) -> Expr:
        """The time, rounded down to a tick."""
        return self.column

    def nanoseconds(self) -> Expr | None:
        """What that rounding took away, or None if the engine has no finer times."""
        return None

    @abstractmethod
    def literal(self, count: int) -> Expr:
        """The instant at this many nanoseconds, which are whole ticks."""

    @abstractmethod
    def since_epoch(self) -> tuple[Expr, Expr]:
        """Whole seconds, rounded down, and the nanoseconds after them, both as float64."""

    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        """Correctly rounded."""
        return dividend / divisor


class Engine(ABC):
    time_column: ClassVar[type[TimeColumn]]
    # An engine without named steps copies every class's terms into each probability. It can plan
    # about this many copies in a minute.
    max_copied_terms: ClassVar[float] = math.inf

    def __init__(self) -> None:
        self._numbers: dict[str, Expr] = {}

    @abstractmethod
    def column(self, name: str) -> Expr: ...

    @abstractmethod
    def as_double(self, name: str) -> Expr: ...

    @abstractmethod
    def is_missing(self, name: str) -> Expr:
        """Whether the value is null or NaN."""

    def is_not_number(self, name: str) -> Expr | None:
        """Whether the value is a date or the like, or None if the engine refuses that itself."""
        return None

    def is_not_text(self, name: str) -> Expr | None:
        """Whether the value is a number or a boolean, or None if the column's type is declared."""
        return None

    def is_missing_text(self, name: str, is_empty_a_level: bool) -> Expr:
        return self.is_null(self.column(name))

    def is_boolean(self, name: str) -> Expr | None:
        """Whether the column's type is boolean, if the engine reads words in a file as such."""
        return None

    @abstractmethod
    def is_float32(self, name: str) -> Expr | None:
        """Whether the column's type is float32, or None if the engine has no such type."""

    @abstractmethod
    def as_text(self, name: str) -> Expr:
        """The column as text that equals only the same characters."""

    def folded(self, name: str, text: Expr) -> Expr | None:
        """The column's text in lower case and without outer `BLANKS`, if the engine can do that.

        Letters beyond ASCII may stay as they are, but none may become another word's letter.
        """
        return None

    def as_flag(self, name: str) -> tuple[Expr, Expr]:
        """A column of booleans or numbers as float64, and whether the value is missing."""
        return self.as_double(name), self.is_missing(name)

    @abstractmethod
    def is_null(self, value: Expr) -> Expr: ...

    def number(self, value: float) -> Expr:
        """Exactly this float64, which may be infinite. NaN stands for a missing result.

        The same number gives the same object, by which formulas know equal results.
        """
        if (key := repr(value)) not in self._numbers:
            self._numbers[key] = self._number(value)
        return self._numbers[key]

    @abstractmethod
    def _number(self, value: float) -> Expr: ...

    @abstractmethod
    def constant(self, value: int | str | None) -> Expr:
        """A code or a label."""

    def literal(self, value: float | str | None) -> Expr:
        """A float as a `number`, and anything else as a `constant`."""
        return self.number(value) if isinstance(value, float) else self.constant(value)

    def label(self, value: float | str) -> Expr:
        """A class, which may also be a boolean."""
        return self.literal(value)

    @abstractmethod
    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        """The value of the first branch whose condition holds."""

    @abstractmethod
    def entry(self, values: Sequence[float], position: Expr) -> Expr:
        """One of these floats, or of these integers, counted from 0. It has ``position`` once."""

    @abstractmethod
    def is_in(self, value: Expr, values: Sequence[float] | Sequence[str]) -> Expr: ...

    @abstractmethod
    def is_in_integers(self, name: str, integers: Sequence[int]) -> Expr:
        """Whether the column has one of these, which are too long for a float."""

    def begin_sharing(self) -> None:  # noqa: B027
        """The terms that are shared from here on use none that were shared before."""

    def shared(self, role: str, terms: Sequence[Expr]) -> Sequence[Expr]:
        """The terms, for use in many places. An engine may name them, and compute each once.

        They are then computed for every row, so they must not fail on any.
        """
        return terms

    def named(self, steps: Mapping[str, Expr]) -> Sequence[Expr]:
        """The expressions, computed under about these names if the engine has steps."""
        return list(steps.values())

    def total(self, terms: Sequence[Expr]) -> Expr:
        """Added from left to right, so that it rounds alike everywhere."""
        total = reduce(add, terms[:MAX_TERMS])
        for start in range(MAX_TERMS, len(terms), MAX_TERMS):
            (total,) = self.named({f"sum of {start} terms": total})
            total = reduce(add, terms[start : start + MAX_TERMS], total)
        return total

    def integer_total(self, terms: Sequence[Expr]) -> Expr:
        """Of terms that add up alike in any order."""
        return self.total(terms)

    @abstractmethod
    def call(self, function: Function, *arguments: Expr) -> Expr: ...

    def clip(self, value: Expr, low: float, high: float) -> Expr:
        return self.call("least", self.call("greatest", value, self.number(low)), self.number(high))

    @abstractmethod
    def failure(self, name: str, condition: Expr, message: str) -> Expr:
        """A condition that raises an error where this one on the column holds, and never holds."""
