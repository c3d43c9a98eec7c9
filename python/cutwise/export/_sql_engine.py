"""What the dialects of SQL share. SQLGlot quotes every name and label."""

import datetime as dt
import math
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from cutwise._data.times import Clock, format_time
from cutwise._encodings.engine import Branches, Engine, Function, TimeColumn
from cutwise._extras import require

OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(7)
# Columns are qualified, as SQLite would read an unknown "name" as text, and other engines
# could take it for the output column of that name.
TABLE_ALIAS = "t"
EPOCH = dt.datetime(1970, 1, 1)
_UNITS = {"days": 86_400 * 10**6, "hours": 3600 * 10**6, "minutes": 60 * 10**6, "seconds": 10**6}


def _operator(sign: str, level: int) -> Callable[["Sql", "Sql"], "Sql"]:
    def apply(left: "Sql", right: "Sql") -> "Sql":
        # Float arithmetic is not associative, so the right side keeps its brackets.
        return Sql(f"{left.within(level)} {sign} {right.within(level + 1)}", level)

    return apply


class Sql:
    """An expression's text, and how tightly its outermost operator binds."""

    def __init__(self, text: str, level: int = ATOM) -> None:
        self.text, self.level = text, level

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    __add__, __sub__ = _operator("+", SUM), _operator("-", SUM)
    __mul__, __truediv__ = _operator("*", PRODUCT), _operator("/", PRODUCT)
    __lt__, __le__ = _operator("<", COMPARISON), _operator("<=", COMPARISON)
    __eq__ = _operator("=", COMPARISON)  # type: ignore[assignment]
    __ne__ = _operator("<>", COMPARISON)  # type: ignore[assignment]
    __and__, __or__ = _operator("AND", AND), _operator("OR", OR)

    def __invert__(self) -> "Sql":
        return Sql(f"NOT {self.within(ATOM)}", NOT)


def select(columns: Sequence[str], indent: str = "") -> str:
    return f"{indent}SELECT\n" + ",\n".join(f"{indent}  {column}" for column in columns)


def iso_text(name: str, count: int) -> str:
    """Whole microseconds, given in nanoseconds since 1970."""
    try:
        return (EPOCH + dt.timedelta(microseconds=count // 1000)).isoformat(" ")
    except OverflowError:
        raise ValueError(
            f"column {name!r} has a cut or special value at {format_time(count, 'local')}, but "
            "SQL and Spark take only those in the years 1 to 9999. Move or remove it."
        ) from None


class SqlTimes(TimeColumn):
    def __init__(
        self, name: str, clock: Clock, column: Sql, derived: Callable[[str, str], Sql]
    ) -> None:
        super().__init__(name, clock)
        self.column, self.derived = column, derived

    def is_missing(self) -> Sql:
        return Sql(f"{self.column} IS NULL", COMPARISON)

    def literal(self, count: int) -> Sql:
        if self.clock != "duration":
            return Sql(f"TIMESTAMP '{iso_text(self.name, count)}'")
        sign = "-" if count < 0 else ""
        rest = abs(count) // 1000
        parts = []
        for unit, size in (_UNITS | {"microseconds": 1}).items():
            whole, rest = divmod(rest, size)
            if whole:
                parts.append(f"{sign}{whole} {unit}")
        return Sql(f"INTERVAL '{' '.join(parts) or '0 seconds'}'")


class SqlEngine(Engine):
    name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE"
    # A column as text that matches exactly, whatever its type and collation.
    exact_text: ClassVar[str]
    # Text as `Engine.folded` describes it.
    folded_text: ClassVar[str]
    # The entry of a list of values at a position that counts from 0.
    entry_text: ClassVar[str]
    time_column: ClassVar[type[SqlTimes]]
    function_names: ClassVar[dict[str, str]] = {}
    max_columns: ClassVar[float] = math.inf
    takes_empty_names: ClassVar[bool] = False
    # Columns that a table has, but that `*` leaves out.
    hidden_columns: ClassVar[tuple[str, ...]] = ()

    def __init__(self, sources: Sequence[str]) -> None:
        """``sources`` are the columns that the statement reads."""
        super().__init__()
        self.sqlglot = require("sqlglot", "sql")
        self._taken = {name.lower() for name in sources}
        self._derived: dict[str, str] = {}
        # The subqueries around that of the derived columns, each from name to expression.
        self._steps: list[dict[str, str]] = []

    def derived(self, name: str, expression: str) -> Sql:
        """A column that a subquery adds to the table's, under about this name."""
        if expression not in self._derived:
            self._derived[expression] = self._free_name(name)
        return self.column(self._derived[expression])

    def named(self, steps: Mapping[str, Sql]) -> list[Sql]:
        self._steps.append({self._free_name(name): str(step) for name, step in steps.items()})
        return [*map(self.column, self._steps[-1])]

    def _free_name(self, name: str) -> str:
        while name.lower() in self._taken:
            name += "_"
        self._taken.add(name.lower())
        return name

    def source(self, table: str) -> str:
        """What follows FROM. The table's columns stay in reach of a WHERE that a user adds."""
        hidden = {name: str(self.column(name)) for name in self.hidden_columns}
        hidden = {name: text for name, text in hidden.items() if name in self._taken}
        derived = {name: text for text, name in self._derived.items()}
        for step in filter(None, [derived, *self._steps]):
            # Of two columns with one name the first is read, so these come before the table's.
            items = [f"{text} AS {self.identifier(name)}" for name, text in (step | hidden).items()]
            inner = select([*items, f"{TABLE_ALIAS}.*"], "  ")
            hidden = {}
            table = f"(\n{inner}\n  FROM {table} AS {TABLE_ALIAS}\n)"
        return f"{table} AS {TABLE_ALIAS}"

    def identifier(self, name: str) -> str:
        if not name and not self.takes_empty_names:
            raise ValueError(f"{self.name} cannot read a column whose name is empty. Rename it.")
        return self.sqlglot.exp.to_identifier(_without_nul(name), quoted=True).sql(self.name)

    def column(self, name: str) -> Sql:
        return Sql(f"{TABLE_ALIAS}.{self.identifier(name)}")

    def as_double(self, name: str) -> Sql:
        return Sql(f"CAST({self.column(name)} AS {self.double})")

    def is_missing(self, name: str) -> Sql:
        return Sql(f"{self.column(name)} IS NULL OR {self.is_nan(name)}", OR)

    def is_nan(self, name: str) -> str:
        return f"ISNAN({self.as_double(name)})"

    def is_null(self, value: Sql) -> Sql:
        return Sql(f"{value} IS NULL", COMPARISON)

    def as_text(self, name: str) -> Sql:
        return Sql(self.exact_text.format(self.column(name)))

    def folded(self, name: str, text: Sql) -> Sql:
        return self.derived(f"{name} folded", self.folded_text.format(text))

    def times(self, name: str, clock: Clock) -> SqlTimes:
        return self.time_column(name, clock, self.column(name), self.derived)

    def _number(self, value: float) -> Sql:
        if math.isnan(value):
            return Sql("NULL")
        return self.infinity(value) if math.isinf(value) else self.finite(value)

    def infinity(self, value: float) -> Sql:
        sign = "-" if value < 0 else ""
        return Sql(f"CAST('{sign}Infinity' AS {self.double})")

    def finite(self, value: float) -> Sql:
        # Without an exponent, a literal is a decimal, and may not convert to the nearest float.
        return Sql(repr(value) if "e" in repr(value) else f"{repr(value).removesuffix('.0')}e0")

    def constant(self, value: int | str | None) -> Sql:
        if isinstance(value, str):
            return Sql(self.sqlglot.exp.Literal.string(_without_nul(value)).sql(self.name))
        return Sql("NULL" if value is None else str(value))

    def case(self, branches: Branches, otherwise: Sql) -> Sql:
        lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
        return Sql("\n    ".join(["CASE", *lines, f"ELSE {otherwise}\n  END"]))

    def entry(self, values: Sequence[float], position: Sql) -> Sql:
        listed = ", ".join(str(self.literal(value)) for value in values)
        return Sql(self.entry_text.format(values=listed, position=position))

    def is_in(self, value: Sql, values: Sequence[float] | Sequence[str]) -> Sql:
        listed = map(self.literal, values)
        return Sql(f"{value} IN ({', '.join(map(str, listed))})", COMPARISON)

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Sql:
        return Sql(f"{self.as_integer(name)} IN ({', '.join(map(str, integers))})", COMPARISON)

    def as_integer(self, name: str) -> Sql:
        return self.column(name)

    def call(self, function: Function, *arguments: Sql) -> Sql:
        name = self.function_names.get(function, function.upper())
        return Sql(f"{name}({', '.join(map(str, arguments))})")

    def failure(self, name: str, condition: Sql, message: str) -> Sql:
        error = self.error(name, message)
        return Sql(f"CASE WHEN {condition} THEN {error} ELSE FALSE END")

    def error(self, name: str, message: str) -> str:
        return f"ERROR({self.constant(message)})"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
    return text
