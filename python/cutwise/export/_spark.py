"""PySpark columns."""

import math
from collections.abc import Sequence
from decimal import Decimal
from importlib import import_module
from operator import add
from typing import Any

from cutwise._encodings.engine import BLANKS, Branches, Engine, Expr, Function, TimeColumn
from cutwise._encodings.formulas import by_halves
from cutwise._types import Encode
from cutwise.export import _sql
from cutwise.export._outputs import checked_class, export_of

# Spark Connect sends an expression as protobuf, which allows a depth of about 45 operations.
_MAX_CHAINED_TERMS = 12


def to_spark(
    fitted: object,
    *,
    encode: Encode | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    explain: bool = False,
    times: float | Sequence[float] | None = None,
) -> list[Any]:
    """A native PySpark column for each output column of ``transform``, for ``select``.

    It needs PySpark 3.5 or later and an active session. No Python runs on the executors. The
    parameters are those of `to_sql`.

    The session may be one of Spark Connect. Bins of times without a zone also take a ``TIMESTAMP``,
    by the session's clock. Columns have no named steps, so each probability repeats the terms of
    every class. With many classes, `to_sql` with the dialect ``"spark"`` is several times as fast.

    Examples
    --------
    >>> spark.table("people").select(to_spark(fitted))  # doctest: +SKIP
    """
    export = export_of(fitted, encode, keep, points, explain, times)
    found = export.outputs(_SparkEngine())
    _sql.refuse_names_alike(export.sources, found, "spark")
    return [output.expression.alias(output.name) for output in found]


class _SparkColumnTimes(TimeColumn):
    engine: "_SparkEngine"

    def is_foreign(self) -> Expr:
        return ~self.engine.functions.typeof(self.column).rlike(_sql.SPARK_TYPES[self.clock][1])

    def instant(self) -> Expr:
        return self.column.cast(_sql.SPARK_TYPES[self.clock][0])

    def literal(self, count: int) -> Expr:
        # A Python datetime would be read in the driver's zone.
        return self.engine.functions.expr(_sql.spark_literal(self.name, count, self.clock))

    def since_epoch(self) -> tuple[Expr, Expr]:
        if self.clock == "utc":
            # Spark subtracts zoned times by the clock of the session's zone.
            exact = self.engine.functions.unix_micros(self.instant()) * Decimal("0.000001")
        else:
            length = self.instant() - self.literal(0) if self.clock == "local" else self.instant()
            exact = length.cast("decimal(20, 6)")
        seconds = self.engine.functions.floor(exact)
        return seconds.cast("double"), ((exact - seconds) * 10**9).cast("double")


class _SparkEngine(Engine):
    time_column = _SparkColumnTimes
    max_copied_terms = 5000

    def __init__(self) -> None:
        super().__init__()
        self.functions = import_module("pyspark.sql.functions")
        try:
            self.functions.lit(0)
        except (AssertionError, RuntimeError):
            # PySpark's own complaint is a bare AssertionError.
            raise RuntimeError(
                "to_spark needs a Spark session. Start one first, as with "
                "SparkSession.builder.getOrCreate()."
            ) from None

    def column(self, name: str) -> Expr:
        # Without backticks, a dot would select a field of a struct.
        return self.functions.col("`" + name.replace("`", "``") + "`")

    def as_double(self, name: str) -> Expr:
        return self.column(name).cast("double")

    def is_missing(self, name: str) -> Expr:
        return self.column(name).isNull() | self.functions.isnan(self.as_double(name))

    def is_not_number(self, name: str) -> Expr:
        # Without ANSI mode, a cast that fails gives null.
        column = self.column(name)
        is_time = self.functions.typeof(column).rlike(_sql.SPARK_TIMES)
        return column.isNotNull() & (is_time | self.as_double(name).isNull())

    def is_not_text(self, name: str) -> Expr:
        column = self.column(name)
        return column.isNotNull() & self.functions.typeof(column).rlike(_sql.SPARK_NUMBERS)

    def is_float32(self, name: str) -> Expr:
        return self.functions.typeof(self.column(name)) == self.constant("float")

    def as_text(self, name: str) -> Expr:
        return self.column(name).cast("string")

    def folded(self, name: str, text: Expr) -> Expr:
        return self.functions.lower(self.functions.btrim(text, self.constant(BLANKS)))

    def is_null(self, value: Expr) -> Expr:
        return value.isNull()

    def _number(self, value: float) -> Expr:
        return self.functions.lit(None if math.isnan(value) else value)

    def constant(self, value: int | str | None) -> Expr:
        return self.functions.lit(value)

    def label(self, value: float | str) -> Expr:
        return self.literal(checked_class(value, 64, "Spark"))

    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        chain = self.functions
        for condition, value in branches:
            chain = chain.when(condition, value)
        return chain.otherwise(otherwise)

    def entry(self, values: Sequence[float], position: Expr) -> Expr:
        return self.functions.array(*map(self.literal, values))[position]

    def is_in(self, value: Expr, values: Sequence[float] | Sequence[str]) -> Expr:
        return value.isin(list(values))

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Expr:
        return self.column(name).isin([*map(Decimal, integers)])

    def total(self, terms: Sequence[Expr]) -> Expr:
        if len(terms) <= _MAX_CHAINED_TERMS:
            return super().total(terms)
        rest = self.functions.array(*terms[1:])
        return self.functions.aggregate(rest, terms[0], lambda total, term: total + term)

    def integer_total(self, terms: Sequence[Expr]) -> Expr:
        # Spark compiles this, and only interprets an aggregate.
        return by_halves(add, terms)

    def call(self, function: Function, *arguments: Expr) -> Expr:
        return getattr(self.functions, function)(*arguments)

    def failure(self, name: str, condition: Expr, message: str) -> Expr:
        error = self.functions.raise_error(self.constant(message))
        return self.case([(condition, error)], self.functions.lit(False))
