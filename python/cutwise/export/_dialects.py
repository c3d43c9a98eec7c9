"""SQL text for each engine. SQLGlot quotes every name and label."""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from typing import ClassVar

from cutwise._encodings.engine import Branches, Engine, Function
from cutwise._extras import require

# Columns are qualified, as SQLite would read an unknown "name" as text, and other engines
# could take it for the output column of that name.
TABLE_ALIAS = "t"
_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(6)


def _operator(sign: str, level: int) -> Callable[["Sql", "Sql"], "Sql"]:
    def apply(left: "Sql", right: "Sql") -> "Sql":
        # Float arithmetic is not associative, so the right side keeps its brackets.
        return Sql(f"{left.within(level)} {sign} {right.within(level + 1)}", level)

    return apply


class Sql:
    """An expression's text, and how tightly its outermost operator binds."""

    def __init__(self, text: str, level: int = _ATOM) -> None:
        self.text, self.level = text, level

    def __str__(self) -> str:
        return self.text

    def within(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    __add__, __sub__ = _operator("+", _SUM), _operator("-", _SUM)
    __mul__, __truediv__ = _operator("*", _PRODUCT), _operator("/", _PRODUCT)
    __lt__, __le__ = _operator("<", _COMPARISON), _operator("<=", _COMPARISON)
    __eq__ = _operator("=", _COMPARISON)  # type: ignore[assignment]
    __and__, __or__ = _operator("AND", _AND), _operator("OR", _OR)


class Dialect(Engine):
    name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE"
    function_names: ClassVar[dict[str, str]] = {}

    def __init__(self) -> None:
        self.sqlglot = require("sqlglot", "sql")

    def identifier(self, name: str) -> str:
        return self.sqlglot.exp.to_identifier(_without_nul(name), quoted=True).sql(self.name)

    def column(self, name: str) -> Sql:
        return Sql(f"{TABLE_ALIAS}.{self.identifier(name)}")

    def as_double(self, name: str) -> Sql:
        return Sql(f"CAST({self.column(name)} AS {self.double})")

    def is_missing(self, name: str) -> Sql:
        return Sql(f"{self.column(name)} IS NULL OR {self.is_nan(name)}", _OR)

    def is_nan(self, name: str) -> str:
        return f"ISNAN({self.as_double(name)})"

    def number(self, value: float) -> Sql:
        if math.isnan(value):
            return Sql("NULL")
        return self.infinity(value) if math.isinf(value) else self.finite(value)

    def infinity(self, value: float) -> Sql:
        return Sql(f"CAST('{'-' * (value < 0)}Infinity' AS {self.double})")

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

    def call(self, function: Function, *arguments: Sql) -> Sql:
        name = self.function_names.get(function, function.upper())
        return Sql(f"{name}({', '.join(map(str, arguments))})")

    def failure(self, name: str, message: str) -> Sql:
        error = self.error(name, message)
        return Sql(f"CASE WHEN {self.is_missing(name)} THEN {error} ELSE FALSE END")

    def error(self, name: str, message: str) -> str:
        return f"ERROR({self.constant(message)})"


class DuckDB(Dialect):
    name = "duckdb"

    def is_float32(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'FLOAT'", _COMPARISON)


class Postgres(Dialect):
    name = "postgres"
    double = "DOUBLE PRECISION"

    def is_nan(self, name: str) -> str:
        return f"{self.as_double(name)} = 'NaN'"

    def is_float32(self, name: str) -> Sql:
        return Sql(f"PG_TYPEOF({self.column(name)}) = 'real'::REGTYPE", _COMPARISON)

    def finite(self, value: float) -> Sql:
        return Sql(f"{repr(value).removesuffix('.0')}::FLOAT8")

    def error(self, name: str, message: str) -> str:
        # A failed cast quotes its text. The column keeps the planner from trying it early.
        text = f"{self.constant(message)} || LEFT(CONCAT({self.column(name)}), 0)"
        return f"CAST({text} AS BOOLEAN)"


class SQLite(Dialect):
    name = "sqlite"
    double = "REAL"
    function_names: ClassVar[dict[str, str]] = {"least": "MIN", "greatest": "MAX"}

    def is_nan(self, name: str) -> str:
        # SQLite stores NaN as NULL. But any column can hold text, such as the '' of an imported
        # CSV file, which a cast would make 0.
        return f"CAST({self.column(name)} AS NUMERIC) <> {self.column(name)}"

    def is_float32(self, name: str) -> None:
        return None

    def infinity(self, value: float) -> Sql:
        return Sql("-9e999" if value < 0 else "9e999")

    def finite(self, value: float) -> Sql:
        """SQLite may read a decimal as a neighbouring float, but its arithmetic is exact."""
        numerator, denominator = value.as_integer_ratio()
        if abs(numerator) < 10**12 and denominator <= 8:
            return Sql(repr(value))
        digits = Decimal(repr(value))
        places = max(0, -int(digits.as_tuple().exponent))
        whole = int(digits.scaleb(places, Context(prec=20)))
        if abs(whole) < 10**15 and places <= 18:
            return Sql(f"{whole}.0 / {10**places}", _PRODUCT)
        fraction, exponent = math.frexp(value)
        steps, rest = divmod(abs(exponent - 53), 62)
        factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * steps, str(2**rest)]
        return Sql((" * " if exponent > 53 else " / ").join(factors), _PRODUCT)

    def error(self, name: str, message: str) -> str:
        # RAISE works only in triggers, but the complaint about a bad path quotes it.
        path = f"{self.constant(message)} || SUBSTR(TYPEOF({self.column(name)}), 1, 0)"
        return f"JSON_EXTRACT('0', {path})"


class Spark(Dialect):
    name = "spark"

    def is_float32(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'float'", _COMPARISON)

    def finite(self, value: float) -> Sql:
        return Sql(f"{repr(value).removesuffix('.0')}D")

    def identifier(self, name: str) -> str:
        if "${" in name:
            raise ValueError(
                f"Spark SQL would read part of the name {name!r} as a variable. "
                "Rename it, or use to_spark."
            )
        return super().identifier(name)

    def constant(self, value: int | str | None) -> Sql:
        # Spark replaces ${variables} before it parses, even within quotes.
        return Sql(super().constant(value).text.replace("${", "$\\u007B"))

    def error(self, name: str, message: str) -> str:
        return f"RAISE_ERROR({self.constant(message)})"


DIALECTS: dict[str, type[Dialect]] = {d.name: d for d in (DuckDB, Postgres, SQLite, Spark)}


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
    return text
