"""SQL text for each engine. SQLGlot quotes every name and label."""

import math
from collections.abc import Callable, Sequence
from decimal import Context, Decimal
from typing import ClassVar

from cutwise._encodings.engine import Branches, Engine, Function
from cutwise._extras import require

# Columns are qualified, as SQLite would read an unknown "name" as text, and other engines
# could take it for the output column of that name.
TABLE_ALIAS = "t"
_OR, _AND, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(6)
_MAX_BARE_NUMBERS = 1000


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
    __ne__ = _operator("<>", _COMPARISON)  # type: ignore[assignment]
    __and__, __or__ = _operator("AND", _AND), _operator("OR", _OR)


class Dialect(Engine):
    name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE"
    function_names: ClassVar[dict[str, str]] = {}
    max_columns: ClassVar[float] = math.inf
    takes_empty_names: ClassVar[bool] = False
    # Columns that a table has, but that `*` leaves out.
    hidden_columns: ClassVar[tuple[str, ...]] = ()

    def __init__(self, sources: Sequence[str]) -> None:
        """``sources`` are the columns that the statement reads."""
        self.sqlglot = require("sqlglot", "sql")
        self._taken = {name.lower() for name in sources}
        self._derived: dict[str, str] = {}

    def derived(self, name: str, expression: str) -> Sql:
        """A column that a subquery adds to the table's, under about this name."""
        if expression not in self._derived:
            while name.lower() in self._taken:
                name += "_"
            self._taken.add(name.lower())
            self._derived[expression] = name
        return self.column(self._derived[expression])

    def source(self, table: str) -> str:
        """What follows FROM. The table's columns stay in reach of a WHERE that a user adds."""
        if not self._derived:
            return f"{table} AS {TABLE_ALIAS}"
        # Of two columns with one name the first is read, so these come before the table's.
        items = [f"{text} AS {self.identifier(name)}" for text, name in self._derived.items()]
        items += [self.column(name).text for name in self.hidden_columns if name in self._taken]
        inner = select([*items, f"{TABLE_ALIAS}.*"], "  ")
        return f"(\n{inner}\n  FROM {table} AS {TABLE_ALIAS}\n) AS {TABLE_ALIAS}"

    def identifier(self, name: str) -> str:
        if not name and not self.takes_empty_names:
            raise ValueError(f"{self.name} cannot read a column whose name is empty. Rename it.")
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

    def is_in(self, value: Sql, numbers: Sequence[float]) -> Sql:
        listed = ", ".join(self.number(number).text for number in numbers)
        return Sql(f"{value} IN ({listed})", _COMPARISON)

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
    hidden_columns = ("rowid", "filename", "file_row_number")

    def as_double(self, name: str) -> Sql:
        # DuckDB may cast a decimal to a neighbour of the nearest float, but not so its digits.
        column = self.column(name)
        is_decimal = f"TYPEOF({column}) LIKE 'DECIMAL%'"
        exact = f"IF({is_decimal}, {column}::TEXT::DOUBLE, {column}::DOUBLE)"
        return self.derived(f"{name} as double", exact)

    def is_float32(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'FLOAT'", _COMPARISON)


class Postgres(Dialect):
    name = "postgres"
    double = "DOUBLE PRECISION"
    max_columns = 1664

    def __init__(self, sources: Sequence[str]) -> None:
        super().__init__(sources)
        # For each join, the items that each role adds to those of the roles before it.
        self._joins: list[dict[str, list[str]]] = []

    def begin_sharing(self) -> None:
        # A subquery has the same limit on columns, and one column's terms must stay together.
        if not self._joins or sum(map(len, self._joins[-1].values())) > self.max_columns / 2:
            self._joins.append({})

    def shared(self, role: str, terms: Sequence[Sql]) -> list[Sql]:
        """PostgreSQL would compile and compute a term once for each place that has it."""
        items, named = self._joins[-1].setdefault(role, []), []
        for term in terms:
            name = self.identifier(f"{role} {len(items) + 1}")
            items.append(f"{term} AS {name}")
            named.append(Sql(f"s{len(self._joins)}.{name}"))
        return named

    def source(self, table: str) -> str:
        # The offset keeps the planner from copying the terms back into their places.
        lines = [super().source(table)]
        for number, roles in enumerate(self._joins, 1):
            inner = ""
            for items in roles.values():
                query = (
                    f"{select(['*', *items], '  ')}\n  FROM {inner}"
                    if inner
                    else select(items, "  ")
                )
                inner = f"(\n{query}\n  OFFSET 0\n) AS s{number}"
            lines.append(f"CROSS JOIN LATERAL {inner}")
        return "\n".join(lines)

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
    max_columns = 2000
    takes_empty_names = True
    _n_numbers = 0

    def number(self, value: float) -> Sql:
        # SQLite's planner compares each constant with all before it, unless it is in a function.
        self._n_numbers += 1
        plain = super().number(value)
        return plain if self._n_numbers <= _MAX_BARE_NUMBERS else Sql(f"IFNULL({plain}, NULL)")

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
    takes_empty_names = True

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


def select(items: Sequence[str], indent: str = "") -> str:
    return f"{indent}SELECT\n" + ",\n".join(f"{indent}  {item}" for item in items)


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
    return text
