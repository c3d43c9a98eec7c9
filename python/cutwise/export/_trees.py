"""Expressions as trees, for the formats whose files declare the type of each input."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, Literal

import numpy as np

from cutwise._data.times import NANOSECONDS
from cutwise._encodings.engine import Branches, Engine, Function

Type = Literal["double", "float", "integer", "boolean", "text", "time"]
_TYPES: dict[str, Type] = {
    "f": "double",
    "i": "integer",
    "u": "integer",
    "b": "boolean",
    "U": "text",
}
_serials = count()


def _arithmetic(sign: str) -> Callable[["Tree", "Tree"], "Tree"]:
    return lambda left, right: Tree(sign, common_type([left, right]), left, right)


def _test(sign: str) -> Callable[["Tree", "Tree"], "Tree"]:
    return lambda left, right: Tree(sign, "boolean", left, right)


class Tree:
    """An operation on other trees. ``value`` is what else it needs, such as a column's name."""

    def __init__(self, operation: str, type: Type, *arguments: "Tree", value: Any = None) -> None:
        self.operation, self.type, self.arguments, self.value = operation, type, arguments, value
        # A tree is younger than its arguments.
        self.serial = next(_serials)

    __add__, __sub__, __mul__, __truediv__ = map(_arithmetic, "+-*/")
    __lt__, __le__, __or__ = map(_test, ["<", "<=", "or"])
    __eq__, __ne__ = map(_test, ["==", "!="])  # type: ignore[assignment]

    def __and__(self, other: "Tree") -> "Tree":
        return other if self is ALWAYS else Tree("and", "boolean", self, other)

    def __invert__(self) -> "Tree":
        return Tree("not", "boolean", self)

    @property
    def branches(self) -> Branches:
        """Those of a case, whose last argument is its default."""
        return list(zip(self.arguments[:-1:2], self.arguments[1::2], strict=True))

    @property
    def is_null(self) -> bool:
        return self.operation == "constant" and (self.value is None or self.value != self.value)


ALWAYS = Tree("constant", "boolean", value=True)


def common_type(trees: Sequence[Tree]) -> Type:
    types = {tree.type for tree in trees}
    if "text" in types:
        return "text"
    return types.pop() if len(types) == 1 else "double"


class TreeEngine(Engine):
    def __init__(self, types: Mapping[str, np.dtype[Any]]) -> None:
        super().__init__()
        self.types = types

    def column(self, name: str) -> Tree:
        dtype = self.types[name]
        kind = "float" if dtype == np.float32 else _TYPES.get(dtype.kind, "time")
        return Tree("column", kind, value=name)

    def tick_of(self, name: str) -> int:
        """The nanoseconds in the unit of a column of times, whose type lets in no other clock."""
        return NANOSECONDS[np.datetime_data(self.types[name])[0]]

    def as_double(self, name: str) -> Tree:
        column = self.column(name)
        return column if column.type == "double" else Tree("double", "double", column)

    def is_missing(self, name: str) -> Tree:
        return self.is_null(self.column(name))

    def is_null(self, value: Tree) -> Tree:
        return Tree("missing", "boolean", value)

    def is_float32(self, name: str) -> Tree | None:
        return ALWAYS if self.types[name] == np.float32 else None

    def as_text(self, name: str) -> Tree:
        return self.column(name)

    def _number(self, value: float) -> Tree:
        return Tree("constant", "double", value=value)

    def constant(self, value: int | str | None) -> Tree:
        if value is None:
            return Tree("constant", "double")
        if isinstance(value, bool):
            return Tree("constant", "boolean", value=value)
        return Tree("constant", "text" if isinstance(value, str) else "integer", value=value)

    def case(self, branches: Branches, otherwise: Tree) -> Tree:
        kind = common_type([*(result for _, result in branches), otherwise])
        return Tree("case", kind, *(tree for branch in branches for tree in branch), otherwise)

    def entry(self, values: Sequence[float], position: Tree) -> Tree:
        return Tree("entry", self.literal(values[0]).type, position, value=tuple(values))

    def is_in(self, value: Tree, values: Sequence[float] | Sequence[str]) -> Tree:
        return Tree("in", "boolean", value, value=tuple(values))

    def call(self, function: Function, *arguments: Tree) -> Tree:
        return Tree(function, "double", *arguments)

    def failure(self, name: str, condition: Tree, message: str) -> Tree:
        return Tree("failure", "boolean", condition, value=message)
