"""One SELECT statement, in each dialect. SQLGlot quotes every name and label."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Context, Decimal
from typing import ClassVar

from cutwise import _parameters as check
from cutwise._data.times import Clock, format_time
from cutwise._encodings.engine import MAX_TERMS, SECOND, Branches, Engine, Function, TimeColumn
from cutwise._extras import require
from cutwise._messages import setting
from cutwise._types import Encode
from cutwise.export._outputs import Output, export_of, refuse_empty

OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(7)
# Columns are qualified, as SQLite would read an unknown "name" as text, and other engines
# could take it for the output column of that name.
TABLE_ALIAS = "t"
EPOCH = dt.datetime(1970, 1, 1)
_UNITS = {"days": 86_400 * 10**6, "hours": 3600 * 10**6, "minutes": 60 * 10**6, "seconds": 10**6}
_MAX_BARE_NUMBERS = 1000
MAX_POSTGRES_NAME_BYTES = 63
# Patterns for what Spark's TYPEOF gives. It casts a timestamp to a number, and a date to NULL.
SPARK_NUMBERS = "^(boolean|(tiny|small|big)?int$|float|double|decimal)"
SPARK_TIMES = "^(date|time|interval)"
# The type to compare in, and a pattern for those that a column may have. Spark reads times
# without a zone into TIMESTAMP by default, so that is taken by the session's clock.
SPARK_TYPES = {
    "local": ("TIMESTAMP_NTZ", "^(date|timestamp)"),
    "utc": ("TIMESTAMP_LTZ", "^timestamp(?!_ntz)"),
    "duration": ("INTERVAL DAY TO SECOND", "^interval"),
}


def to_sql(
    fitted: object,
    table: str | Sequence[str],
    dialect: str = "duckdb",
    *,
    encode: Encode | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    explain: bool = False,
    times: float | Sequence[float] | None = None,
) -> str:
    """A SELECT statement that gives the columns of ``transform``. It needs the ``sql`` extra.

    Parameters
    ----------
    fitted
        A fitted discretizer; a `Scorecard`, which gives ``score`` and ``probability``; or a joint
        model, which gives the outputs of its ``transform_one``.
    table
        The table or view to read: ``"loans"``, ``"sales.loans"``, or a tuple of the parts
        if one has a dot. Every part is quoted.
    dialect
        ``"duckdb"``, ``"postgres"``, ``"sqlite"`` or ``"spark"``.
    encode
        The encoding, if not the discretizer's own.
    keep
        Columns to select unchanged, before the others. By default those that a
        `TableDiscretizer` passes through, in their places, and none for a model.
    points
        For a scorecard, whether to add each column's points, as ``age_points``.
    explain
        For a joint model, whether to add each term's part, as ``age_part``.
    times
        For a `JointSurvival`, the times at which to give the chance of survival, as
        ``survival_365``.

    Notes
    -----
    The statement reads the table as ``t``, so a clause such as ``WHERE t.country = 'FR'`` can be
    appended. Unless they name a dialect, these notes also hold for `to_polars` and `to_spark`.

    - **Values.** NULL and NaN are both missing. ``missing="propagate"`` gives NULL, and ``"error"``
      fails the query with the column's name. So does a column of another kind, except that bins of
      numbers take text that is a plain number. Decimals are compared as the nearest float.
    - **Levels** match in a text, enum or categorical column, whatever its collation. Integer levels
      stay exact beyond 2⁵³, and booleans may be stored as 0 and 1. Twins in different bins match
      character for character. So do all levels of bins from before 0.2.0, for which a PostgreSQL
      ``char(n)`` has its padding.
    - **Times** may have any unit, and a date counts as its midnight. A fit without a zone takes
      dates and timestamps without one, a zoned fit takes zoned timestamps and compares them in UTC,
      and a fit on durations takes intervals. Any other value fails the query.
    - **Names** are refused if the engine cannot tell them apart: by case, or in PostgreSQL after 63
      bytes. SQL cannot hold the NUL character, DuckDB and PostgreSQL cannot read an empty name, and
      the dialect ``"spark"`` cannot take ``${`` in one.
    - **Fuzzy sets** are refused if they would overflow: centres or μFCM scales beyond 10²⁵⁰, scales
      below 10⁻²⁵⁰, or a scale under 10⁻⁵⁵ of the sets' extent.
    - **Exponents** are kept within ±700, since PostgreSQL calls an overflow or an underflow an
      error. So a probability that is 0 in Python may be a number below 10⁻²⁵⁰. Classes that were
      bytes come as text.
    - **PostgreSQL** cannot cast a ``boolean`` to a number, so store a flag that is binned as a
      number as an integer.
    - **SQLite** needs its math functions for probabilities and memberships, and has no durations.
      Its times are ISO 8601 text, with an offset only under a zoned fit. In a CSV file that was
      imported as text, ``''`` is missing unless it is a level. Among numbers so is any text without
      a digit, and text such as ``8.9%`` fails the query. A pair's cells are tried in turn, so the
      time per row grows with their number.

    Examples
    --------
    >>> import cutwise
    >>> print(to_sql(cutwise.FixedDiscretizer([18]).fit([[1]]), "people", "postgres"))
    SELECT
      CASE
        WHEN t."x0" IS NULL OR CAST(t."x0" AS DOUBLE PRECISION) = 'NaN' THEN 2
        WHEN CAST(t."x0" AS DOUBLE PRECISION) < 18::FLOAT8 THEN 0
        ELSE 1
      END AS "x0"
    FROM "people" AS t
    """
    export = export_of(fitted, encode, keep, points, explain, times)
    engine = DIALECTS[check.choice("dialect", dialect, DIALECTS)](export.sources)
    parts = table.split(".") if isinstance(table, str) else table
    wanted = 'a name such as "loans" or "sales.loans", or a tuple of its parts'
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise TypeError(check.refusal("table", wanted, table))
    if not parts or not all(parts):
        raise ValueError(check.refusal("table", wanted, table))
    found = export.outputs(engine)
    refuse_empty(found)
    refuse_names_alike(export.sources, found, dialect)
    if len(found) > engine.max_columns:
        narrower = "without points=True" if points else f"with {setting('encode', 'ordinal')}"
        if export.predictor is not None:
            narrower = "with fewer times, and without explain=True"
        raise ValueError(
            f"{dialect} can select at most {engine.max_columns:,} columns, but this export has "
            f"{len(found):,}. Bin or keep fewer columns, or export {narrower}."
        )
    items = [f"{output.expression} AS {engine.identifier(output.name)}" for output in found]
    return f"{select(items)}\nFROM {engine.source('.'.join(map(engine.identifier, parts)))}"


def refuse_names_alike(sources: Sequence[str], found: Sequence[Output], dialect: str) -> None:
    """An engine that takes two names for one would read or return the wrong column."""
    for names in (sources, [output.name for output in found]):
        seen: dict[str | bytes, str] = {}
        for name in names:
            key: str | bytes
            if dialect == "postgres":
                key = name.encode()[:MAX_POSTGRES_NAME_BYTES].decode(errors="ignore")
                reason = f"keeps only the first {MAX_POSTGRES_NAME_BYTES} bytes of a name"
            else:
                # Only Spark also folds letters beyond ASCII.
                key = name.lower() if dialect == "spark" else name.encode().lower()
                reason = "ignores case in names"
            if seen.setdefault(key, name) != name:
                raise ValueError(
                    f"{dialect} {reason}, so it cannot tell the columns {seen[key]!r} and "
                    f"{name!r} apart. Rename a column or a bin."
                )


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


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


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
    engine: "SqlEngine"

    def derived(self, role: str, expression: str) -> Sql:
        return self.engine.derived(f"{self.name} {role}", expression)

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
    """What all dialects of SQL spell alike."""

    name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE"
    # A {column} as text that matches exactly, whatever its type and collation.
    exact_text: ClassVar[str]
    # A {column} as an integer of any length.
    integer_text: ClassVar[str] = "{column}"
    # Whether a {column} has a type of numbers or booleans, and whether that is float32.
    is_number_text: ClassVar[str]
    is_float32_text: ClassVar[str | None] = None
    # A boolean that fails with a {message} about a {column}.
    error_text: ClassVar[str] = "ERROR({message})"
    # Text as `Engine.folded` describes it.
    folded_text: ClassVar[str]
    # The entry of a list of values at a position that counts from 0.
    entry_text: ClassVar[str]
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
        return Sql(self.exact_text.format(column=self.column(name)))

    def is_not_text(self, name: str) -> Sql:
        column = self.column(name)
        return Sql(f"{column} IS NOT NULL AND {self.is_number_text.format(column=column)}", AND)

    def is_float32(self, name: str) -> Sql | None:
        text = self.is_float32_text
        return None if text is None else Sql(text.format(column=self.column(name)), COMPARISON)

    def folded(self, name: str, text: Sql) -> Sql:
        return self.derived(f"{name} folded", self.folded_text.format(text))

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
        listed = _listed(map(self.literal, values))
        return Sql(self.entry_text.format(values=listed, position=position))

    def is_in(self, value: Sql, values: Sequence[float] | Sequence[str]) -> Sql:
        return Sql(f"{value} IN ({_listed(map(self.literal, values))})", COMPARISON)

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Sql:
        value = self.integer_text.format(column=self.column(name))
        return Sql(f"{value} IN ({_listed(integers)})", COMPARISON)

    def call(self, function: Function, *arguments: Sql) -> Sql:
        name = self.function_names.get(function, function.upper())
        return Sql(f"{name}({_listed(arguments)})")

    def failure(self, name: str, condition: Sql, message: str) -> Sql:
        error = self.error_text.format(column=self.column(name), message=self.constant(message))
        return Sql(f"CASE WHEN {condition} THEN {error} ELSE FALSE END")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Rename it.")
    return text


class DuckDBTimes(SqlTimes):
    """A zoned time becomes a timestamp in UTC, so that the session's zone has no say."""

    def instant(self) -> Sql:
        column = self.column
        if self.clock == "duration":
            return self.derived("as interval", f"TO_MICROSECONDS(EPOCH_US({column}))")
        # A cast would round nanoseconds, or cut them off toward 1970.
        floor = f"EPOCH_NS({column}) // 1000 - (EPOCH_NS({column}) % 1000 < 0)::INTEGER"
        finite = f"MAKE_TIMESTAMP(IF({self._has_nanoseconds}, {floor}, EPOCH_US({column})))"
        text = f"IF(ISFINITE({column}), {finite}, {column}::TEXT::TIMESTAMP)"
        return self.derived("as timestamp", text)

    @property
    def _has_nanoseconds(self) -> str:
        return f"TYPEOF({self.column}) LIKE '%NS'"

    def nanoseconds(self) -> Sql | None:
        if self.clock == "duration":
            return None
        rest = f"(EPOCH_NS({self.column}) % 1000 + 1000) % 1000"
        text = f"IF({self._has_nanoseconds} AND ISFINITE({self.column}), {rest}, 0)"
        return self.derived("nanoseconds", text)

    def is_foreign(self) -> Sql:
        if self.clock == "duration":
            return Sql(f"TYPEOF({self.column}) <> 'INTERVAL'", COMPARISON)
        is_zoned = Sql(f"REGEXP_MATCHES(TYPEOF({self.column}), 'ZONE|TZ')")
        return ~is_zoned if self.clock == "utc" else is_zoned

    def since_epoch(self) -> tuple[Sql, Sql]:
        instant = self.instant()
        count = f"EPOCH_US({instant})"
        rest = f"({count} % 1000000 + 1000000) % 1000000"
        seconds = f"({count} - {rest}) / 1e6"
        if self.clock == "duration":
            return Sql(seconds, PRODUCT), Sql(f"{rest} * 1e3", PRODUCT)
        infinity = f"IF({instant} < {self.literal(0)}, '-Infinity', 'Infinity')::DOUBLE"
        return (
            Sql(f"IF(ISFINITE({instant}), {seconds}, {infinity})"),
            Sql(f"IF(ISFINITE({instant}), {rest} * 1e3 + {self.nanoseconds()}, 0e0)"),
        )


class DuckDB(SqlEngine):
    name = "duckdb"
    exact_text = 'CAST({column} AS TEXT) COLLATE "binary"'
    integer_text = "TRY_CAST({column} AS HUGEINT)"
    is_number_text = (
        "TYPEOF({column}) SIMILAR TO 'BOOLEAN|[A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL.*'"
    )
    is_float32_text = "TYPEOF({column}) = 'FLOAT'"
    # To DuckDB alone, the dotted capital is a plain i.
    folded_text = r"LOWER(REPLACE(TRIM({}, E' \t\n\r'), CHR(304), 'i' || CHR(775)))"
    entry_text = "[{values}][{position} + 1]"
    time_column = DuckDBTimes
    hidden_columns = ("rowid", "filename", "file_row_number")

    def as_double(self, name: str) -> Sql:
        # DuckDB may cast a decimal to a neighbour of the nearest float, but not so its digits.
        column = self.column(name)
        is_decimal = f"TYPEOF({column}) LIKE 'DECIMAL%'"
        exact = f"IF({is_decimal}, {column}::TEXT::DOUBLE, {column}::DOUBLE)"
        return self.derived(f"{name} as double", exact)

    def is_boolean(self, name: str) -> Sql:
        return Sql(f"TYPEOF({self.column(name)}) = 'BOOLEAN'", COMPARISON)


class PostgresTimes(SqlTimes):
    def literal(self, count: int) -> Sql:
        if self.clock == "utc":
            return Sql(f"TIMESTAMPTZ '{iso_text(self.name, count)}+00'")
        return super().literal(count)

    def is_foreign(self) -> Sql | None:
        if self.clock == "duration":
            return None
        # PostgreSQL would compare these, in the session's zone.
        types = ["timestamptz"] if self.clock == "local" else ["timestamp", "date"]
        listed = ", ".join(f"'{name}'::REGTYPE" for name in types)
        return Sql(f"PG_TYPEOF({self.column}) IN ({listed})", COMPARISON)

    def since_epoch(self) -> tuple[Sql, Sql]:
        exact = f"EXTRACT(EPOCH FROM {self.column})"
        rest = f"CASE WHEN ISFINITE({self.column}) THEN {exact} - FLOOR({exact}) ELSE 0 END"
        return Sql(f"FLOOR({exact})::FLOAT8"), Sql(f"({rest} * 1e9)::FLOAT8")


class Postgres(SqlEngine):
    name = "postgres"
    double = "DOUBLE PRECISION"
    # A cast would drop the blanks that pad a CHAR(n), which a client reads.
    exact_text = 'CONCAT({column}) COLLATE "C"'
    is_number_text = (
        "PG_TYPEOF({column}) = ANY('{{bool,int2,int4,int8,float4,float8,numeric}}'::REGTYPE[])"
    )
    is_float32_text = "PG_TYPEOF({column}) = 'real'::REGTYPE"
    # A failed cast quotes its text. The column keeps the planner from trying it early.
    error_text = "CAST({message} || LEFT(CONCAT({column}), 0) AS BOOLEAN)"
    folded_text = r"LOWER(BTRIM({}, E' \t\n\r'))"
    entry_text = "(ARRAY[{values}])[{position} + 1]"
    time_column = PostgresTimes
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
        items = self._joins[-1].setdefault(role, [])
        named = []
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
                if inner:
                    query = f"{select(['*', *items], '  ')}\n  FROM {inner}"
                else:
                    query = select(items, "  ")
                inner = f"(\n{query}\n  OFFSET 0\n) AS s{number}"
            lines.append(f"CROSS JOIN LATERAL {inner}")
        return "\n".join(lines)

    def folded(self, name: str, text: Sql) -> Sql:
        # The planner would copy a derived column back into each place.
        return Sql(self.folded_text.format(text))

    def as_flag(self, name: str) -> tuple[Sql, Sql]:
        # A boolean cannot be cast to a float, and a float would be rounded to an integer.
        column = self.column(name)
        words = "WHEN 'true' THEN 1 WHEN 'false' THEN 0"
        value = f"CASE {column}::TEXT {words} ELSE {column}::TEXT::FLOAT8 END"
        return Sql(value), Sql(f"{column} IS NULL OR {column}::TEXT = 'NaN'", OR)

    def is_nan(self, name: str) -> str:
        return f"{self.as_double(name)} = 'NaN'"

    def finite(self, value: float) -> Sql:
        return Sql(f"{repr(value).removesuffix('.0')}::FLOAT8")


class SQLiteTimes(SqlTimes):
    """SQLite's own functions round to milliseconds, so the fraction of a second is read apart."""

    tick = SECOND
    form = " in ISO 8601 text"

    def is_missing(self) -> Sql:
        return Sql(f"{self.column} IS NULL OR {self.column} = ''", OR)

    def instant(self) -> Sql:
        if self.clock == "duration":
            raise ValueError(
                f"column {self.name!r} holds durations, for which sqlite has no type. Convert it "
                "to a number, such as seconds, and fit on that."
            )
        column = self.column
        whole = f"SUBSTR({column}, 1, 19) || LTRIM(SUBSTR({column}, 20), '.0123456789')"
        # DATETIME would also take a number, a time of day, or 'now'.
        text = f"CASE WHEN {column} LIKE '____-__-__%' THEN DATETIME({whole}) END"
        return self.derived("as datetime", text)

    def literal(self, count: int) -> Sql:
        return Sql(f"'{iso_text(self.name, count)}'")

    def nanoseconds(self) -> Sql:
        fraction = f"CAST('0' || SUBSTR({self.column}, 20) AS REAL)"
        return self.derived("nanoseconds", f"ROUND({fraction} * 1000000000)")

    def is_foreign(self) -> Sql:
        is_unread = Sql(f"{self.instant()} IS NULL", COMPARISON)
        has_zone = Sql(f"SUBSTR({self.column}, 11) GLOB '*[-+Zz]*'", COMPARISON)
        return is_unread | has_zone if self.clock == "local" else is_unread

    def since_epoch(self) -> tuple[Sql, Sql]:
        return Sql(f"CAST(STRFTIME('%s', {self.instant()}) AS REAL)"), self.nanoseconds()


class SQLite(SqlEngine):
    name = "sqlite"
    double = "REAL"
    function_names: ClassVar[dict[str, str]] = {"least": "MIN", "greatest": "MAX"}
    exact_text = "CAST({column} AS TEXT) COLLATE BINARY"
    # RAISE works only in triggers, but the complaint about a bad path quotes it.
    error_text = "JSON_EXTRACT('0', {message} || SUBSTR(TYPEOF({column}), 1, 0))"
    folded_text = "LOWER(TRIM({}, CHAR(32, 9, 10, 13)))"
    time_column = SQLiteTimes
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

    def entry(self, values: Sequence[float], position: Sql) -> Sql:
        # SQLite has no arrays.
        branches = (f"WHEN {at} THEN {self.literal(value)}" for at, value in enumerate(values))
        return Sql(f"CASE {position} {' '.join(branches)} END")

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


def spark_literal(name: str, count: int, clock: Clock) -> str:
    if clock == "duration":
        size = dt.timedelta(microseconds=abs(count) // 1000)
        time = (EPOCH + dt.timedelta(0, size.seconds, size.microseconds)).time()
        sign = "-" if count < 0 else ""
        return f"INTERVAL '{sign}{size.days} {time}' DAY TO SECOND"
    text = iso_text(name, count)
    return f"TIMESTAMP_LTZ '{text}Z'" if clock == "utc" else f"TIMESTAMP_NTZ '{text}'"


class SparkSqlTimes(SqlTimes):
    def instant(self) -> Sql:
        return Sql(f"CAST({self.column} AS {SPARK_TYPES[self.clock][0]})")

    def literal(self, count: int) -> Sql:
        return Sql(spark_literal(self.name, count, self.clock))

    def is_foreign(self) -> Sql:
        return Sql(f"TYPEOF({self.column}) NOT RLIKE '{SPARK_TYPES[self.clock][1]}'", COMPARISON)

    def since_epoch(self) -> tuple[Sql, Sql]:
        if self.clock == "utc":
            # Spark subtracts zoned times by the clock of the session's zone.
            exact = f"UNIX_MICROS({self.instant()}) * 0.000001BD"
        else:
            length = self.instant() - self.literal(0) if self.clock == "local" else self.instant()
            exact = f"CAST({length} AS DECIMAL(20, 6))"
        rest = f"({exact} - FLOOR({exact})) * 1000000000"
        return Sql(f"CAST(FLOOR({exact}) AS DOUBLE)"), Sql(f"CAST({rest} AS DOUBLE)")


class SparkSql(SqlEngine):
    name = "spark"
    exact_text = "CAST({column} AS STRING)"
    is_number_text = f"TYPEOF({{column}}) RLIKE '{SPARK_NUMBERS}'"
    is_float32_text = "TYPEOF({column}) = 'float'"
    error_text = "RAISE_ERROR({message})"
    folded_text = r"LOWER(BTRIM({}, ' \t\n\r'))"
    entry_text = "ARRAY({values})[{position}]"
    time_column = SparkSqlTimes
    takes_empty_names = True

    def is_not_number(self, name: str) -> Sql:
        # Without ANSI mode, a cast that fails gives NULL.
        column = self.column(name)
        is_other = f"TYPEOF({column}) RLIKE '{SPARK_TIMES}' OR {self.as_double(name)} IS NULL"
        return Sql(f"{column} IS NOT NULL AND ({is_other})", AND)

    def finite(self, value: float) -> Sql:
        return Sql(f"{repr(value).removesuffix('.0')}D")

    def total(self, terms: Sequence[Sql]) -> Sql:
        # Spark would merge the steps of a long sum into one expression, too deep for its stack.
        if len(terms) <= MAX_TERMS:
            return super().total(terms)
        rest = _listed(terms[1:])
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


DIALECTS: dict[str, type[SqlEngine]] = {
    engine.name: engine for engine in (DuckDB, Postgres, SQLite, SparkSql)
}
