"""SQL text for each engine. SQLGlot quotes every name and label."""

import math
from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from typing import ClassVar

from cutwise._data.times import Clock
from cutwise._encodings.engine import MAX_TERMS, Branches, Engine, Function
from cutwise._extras import require
from cutwise.export import _sql_times
from cutwise.export._text import AND, COMPARISON, OR, PRODUCT, Sql, select

# Columns are qualified, as SQLite would read an unknown "name" as text, and other engines
# could take it for the output column of that name.
TABLE_ALIAS = "t"
_MAX_BARE_NUMBERS = 1000
MAX_POSTGRES_NAME_BYTES = 63
# Patterns for what Spark's TYPEOF gives. It casts a timestamp to a number, and a date to NULL.
SPARK_NUMBERS = "^(boolean|(tiny|small|big)?int$|float|double|decimal)"
SPARK_TIMES = "^(date|time|interval)"


class Dialect(Engine):
    name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE"
    # A column as text that matches exactly, whatever its type and collation.
    exact_text: ClassVar[str]
    # Text as `Engine.folded` describes it.
    folded_text: ClassVar[str]
    time_column: ClassVar[type[_sql_times.SqlTimes]]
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

    def named(self, terms: Mapping[str, Sql]) -> list[Sql]:
        self._steps.append({self._free_name(name): str(term) for name, term in terms.items()})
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
            inner, hidden = select([*items, f"{TABLE_ALIAS}.*"], "  "), {}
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

    def times(self, name: str, clock: Clock) -> _sql_times.SqlTimes:
        return self.time_column(name, clock, self.column(name), self.derived)

    def _number(self, value: float) -> Sql:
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

    def is_in(self, value: Sql, values: Sequence[float] | Sequence[str]) -> Sql:
        listed = (self.constant(v) if isinstance(v, str) else self.number(v) for v in values)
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


class DuckDB(Dialect):
    name = "duckdb"
    exact_text = 'CAST({} AS TEXT) COLLATE "binary"'
    # To DuckDB alone, the dotted capital is a plain i.
    folded_text = r"LOWER(REPLACE(TRIM({}, E' \t\n\r'), CHR(304), 'i' || CHR(775)))"
    time_column = _sql_times.DuckDBTimes
    hidden_columns = ("rowid", "filename", "file_row_number")

    def as_double(self, name: str) -> Sql:
        # DuckDB may cast a decimal to a neighbour of the nearest float, but not so its digits.
        column = self.column(name)
        is_decimal = f"TYPEOF({column}) LIKE 'DECIMAL%'"
        exact = f"IF({is_decimal}, {column}::TEXT::DOUBLE, {column}::DOUBLE)"
        return self.derived(f"{name} as double", exact)

    def as_integer(self, name: str) -> Sql:
        return Sql(f"TRY_CAST({self.column(name)} AS HUGEINT)")

    def is_not_text(self, name: str) -> Sql:
        column, numbers = self.column(name), "BOOLEAN|[A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*"
        return Sql(f"{column} IS NOT NULL AND TYPEOF({column}) SIMILAR TO '{numbers}'", AND)

    def is_boolean(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'BOOLEAN'", COMPARISON)

    def is_float32(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'FLOAT'", COMPARISON)


class Postgres(Dialect):
    name = "postgres"
    double = "DOUBLE PRECISION"
    # A cast would drop the blanks that pad a CHAR(n), which a client reads.
    exact_text = 'CONCAT({}) COLLATE "C"'
    folded_text = r"LOWER(BTRIM({}, E' \t\n\r'))"
    time_column = _sql_times.PostgresTimes
    max_columns = 1664

    def __init__(self, sources: Sequence[str]) -> None:
        super().__init__(sources)
        # For each join, the items that each role adds to those of the roles before it.
        self._joins: list[dict[str, list[str]]] = []

    def _free_name(self, name: str) -> str:
        # The end of a long name would be cut off, and the rest might be another column's.
        is_long = len(name.encode()) > MAX_POSTGRES_NAME_BYTES - 10
        return super()._free_name(f"term {len(self._taken)}" if is_long else name)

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

    def folded(self, name: str, text: Sql) -> Sql:
        # The planner would copy a derived column back into each place.
        return Sql(self.folded_text.format(text))

    def is_not_text(self, name: str) -> Sql:
        column, numbers = self.column(name), "{bool,int2,int4,int8,float4,float8,numeric}"
        return Sql(
            f"{column} IS NOT NULL AND PG_TYPEOF({column}) = ANY('{numbers}'::REGTYPE[])", AND
        )

    def as_flag(self, name: str) -> tuple[Sql, Sql]:
        # A boolean cannot be cast to a float, and a float would be rounded to an integer.
        column = self.column(name)
        words = "WHEN 'true' THEN 1 WHEN 'false' THEN 0"
        value = f"CASE {column}::TEXT {words} ELSE {column}::TEXT::FLOAT8 END"
        return Sql(value), Sql(f"{column} IS NULL OR {column}::TEXT = 'NaN'", OR)

    def is_nan(self, name: str) -> str:
        return f"{self.as_double(name)} = 'NaN'"

    def is_float32(self, name: str) -> Sql:
        return Sql(f"PG_TYPEOF({self.column(name)}) = 'real'::REGTYPE", COMPARISON)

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
    exact_text = "CAST({} AS TEXT) COLLATE BINARY"
    folded_text = "LOWER(TRIM({}, CHAR(32, 9, 10, 13)))"
    time_column = _sql_times.SQLiteTimes
    hidden_columns = ("rowid", "oid", "_rowid_")
    max_columns = 2000
    takes_empty_names = True

    def _number(self, value: float) -> Sql:
        # SQLite's planner compares each constant with all before it, unless it is in a function.
        plain = super()._number(value)
        return plain if len(self._numbers) < _MAX_BARE_NUMBERS else Sql(f"IFNULL({plain}, NULL)")

    def is_nan(self, name: str) -> str:
        # SQLite stores NaN as NULL. But any column can hold text, such as the '' of an imported
        # CSV file, which a cast would make 0.
        return f"CAST({self.column(name)} AS NUMERIC) <> {self.column(name)}"

    def is_not_number(self, name: str) -> Sql:
        # Text with a digit, such as a date or 8.9%, is no mark for a missing value.
        return Sql(f"{self.is_nan(name)} AND {self.column(name)} GLOB '*[0-9]*'", AND)

    def is_not_text(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) IN ('integer', 'real')", COMPARISON)

    def is_missing_text(self, name: str, is_empty_a_level: bool) -> Sql:
        is_null = self.is_null(self.column(name))
        return is_null if is_empty_a_level else is_null | (self.as_text(name) == self.constant(""))

    def as_flag(self, name: str) -> tuple[Sql, Sql]:
        # An imported CSV file has its booleans as words.
        column = self.column(name)
        words = f"LOWER({column}) WHEN 'true' THEN 1 WHEN 'false' THEN 0"
        number = f"CASE WHEN {self.is_nan(name)} THEN NULL ELSE {self.as_double(name)} END"
        value = self.derived(f"{name} as flag", f"CASE {words} ELSE {number} END")
        return value, self.is_null(value)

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
            return Sql(f"{whole}.0 / {10**places}", PRODUCT)
        fraction, exponent = math.frexp(value)
        steps, rest = divmod(abs(exponent - 53), 62)
        factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * steps, str(2**rest)]
        return Sql((" * " if exponent > 53 else " / ").join(factors), PRODUCT)

    def error(self, name: str, message: str) -> str:
        # RAISE works only in triggers, but the complaint about a bad path quotes it.
        path = f"{self.constant(message)} || SUBSTR(TYPEOF({self.column(name)}), 1, 0)"
        return f"JSON_EXTRACT('0', {path})"


class Spark(Dialect):
    name = "spark"
    exact_text = "CAST({} AS STRING)"
    folded_text = r"LOWER(BTRIM({}, ' \t\n\r'))"
    time_column = _sql_times.SparkTimes
    takes_empty_names = True

    def is_not_number(self, name: str) -> Sql:
        # Without ANSI mode, a cast that fails gives NULL.
        column = self.column(name)
        is_other = f"TYPEOF({column}) RLIKE '{SPARK_TIMES}' OR {self.as_double(name)} IS NULL"
        return Sql(f"{column} IS NOT NULL AND ({is_other})", AND)

    def is_not_text(self, name: str) -> Sql:
        column = self.column(name)
        return Sql(f"{column} IS NOT NULL AND TYPEOF({column}) RLIKE '{SPARK_NUMBERS}'", AND)

    def is_float32(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'float'", COMPARISON)

    def finite(self, value: float) -> Sql:
        return Sql(f"{repr(value).removesuffix('.0')}D")

    def total(self, terms: Sequence[Sql]) -> Sql:
        # Spark would merge the steps of a long sum into one expression, too deep for its stack.
        if len(terms) <= MAX_TERMS:
            return super().total(terms)
        rest = ", ".join(map(str, terms[1:]))
        return Sql(f"AGGREGATE(ARRAY({rest}), {terms[0]}, (total, term) -> total + term)")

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
