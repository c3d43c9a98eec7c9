"""What the formulas ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal

# An engine's expression. It has the operators + - * / < <= == != | &, between expressions.
Expr = Any
Branches = Sequence[tuple[Expr, Expr]]
Function = Literal["abs", "ln", "exp", "sqrt", "least", "greatest"]


class Engine(ABC):
    @abstractmethod
    def column(self, name: str) -> Expr:
        """The column as it is."""

    @abstractmethod
    def as_double(self, name: str) -> Expr:
        """The column as float64."""

    @abstractmethod
    def is_missing(self, name: str) -> Expr:
        """Whether the value is null or NaN."""

    @abstractmethod
    def is_float32(self, name: str) -> Expr | None:
        """Whether the column's type is float32, or None if the engine has no such type."""

    @abstractmethod
    def number(self, value: float) -> Expr:
        """Exactly this float64, which may be infinite. NaN stands for a missing result."""

    @abstractmethod
    def constant(self, value: int | str | None) -> Expr:
        """A code or a label."""

    @abstractmethod
    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        """The value of the first branch whose condition holds."""

    @abstractmethod
    def is_in(self, value: Expr, numbers: Sequence[float]) -> Expr: ...

    def begin_sharing(self) -> None:  # noqa: B027
        """The terms that are shared from here on use none that were shared before."""

    def shared(self, role: str, terms: Sequence[Expr]) -> Sequence[Expr]:
        """The terms, for use in many places. An engine may name them, and compute each once.

        They are then computed for every row, so they must not fail on any.
        """
        return terms

    @abstractmethod
    def call(self, function: Function, *arguments: Expr) -> Expr: ...

    @abstractmethod
    def failure(self, name: str, message: str) -> Expr:
        """A condition that raises an error on a missing value, and holds for no other."""
