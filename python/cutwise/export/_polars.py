"""Polars expressions."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from cutwise._bins.partition import nearest_float32
from cutwise._data.times import NANOSECONDS
from cutwise._encodings.engine import BLANKS, Branches, Engine, Expr, Function, TimeColumn
from cutwise._encodings.lookups import CodeLabels
from cutwise._types import Encode
from cutwise.export._outputs import Export, Output, checked_class, export_of


def to_polars(
    fitted: object,
    *,
    encode: Encode | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    explain: bool = False,
    times: float | Sequence[float] | None = None,
) -> list[Any]:
    """A Polars expression for each output column of ``transform``, in the same type.

    Use them in ``select`` or ``with_columns``, on a DataFrame or a LazyFrame. The parameters are
    those of `to_sql`.

    Labels are an ``Enum``, and ``missing="propagate"`` gives NaN for numbers and null for labels.
    Polars reads the names ``*`` and ``^…$`` as patterns, and before 1.32 it refuses a score that
    adds two such columns.

    Examples
    --------
    >>> import cutwise, polars as pl
    >>> people = pl.DataFrame({"age": [12, 18, None]})
    >>> fitted = cutwise.FixedDiscretizer([18]).fit(people)
    >>> people.lazy().select(to_polars(fitted)).collect()["age"].to_list()
    [0, 1, 2]
    """
    export = export_of(fitted, encode, keep, points, explain, times)
    engine = _PolarsEngine()
    return [engine.typed(output, export).alias(output.name) for output in export.outputs(engine)]


class _PolarsTimes(TimeColumn):
    """Counts microseconds, since Polars would compare two units in one that loses digits."""

    engine: "_PolarsEngine"

    def _ticks(self, unit: str) -> Expr:
        by = self.engine.pl.selectors
        if unit == "D":
            types = by.date()
        elif self.clock == "duration":
            types = by.duration(unit)
        else:
            types = by.datetime(unit, "*" if self.clock == "utc" else None)
        return self.engine.if_typed(self.name, types).to_physical().cast(self.engine.pl.Int64)

    def is_foreign(self) -> Expr:
        return self.instant().is_null()

    def instant(self) -> Expr:
        units = ["us", "ms", "D"] if self.clock == "local" else ["us", "ms"]
        coarse = [self._ticks(unit) * (NANOSECONDS[unit] // self.tick) for unit in units]
        nothing = self.engine.pl.lit(None, self.engine.pl.Int64)
        return self.engine.pl.coalesce(self._ticks("ns") // self.tick, *coarse, nothing)

    def nanoseconds(self) -> Expr:
        return self.engine.pl.coalesce(self._ticks("ns") % self.tick, self.literal(0))

    def literal(self, count: int) -> Expr:
        return self.engine.pl.lit(count // self.tick, self.engine.pl.Int64)

    def since_epoch(self) -> tuple[Expr, Expr]:
        instant = self.instant()
        rest = instant % 10**6 * self.tick + self.nanoseconds()
        return (instant // 10**6).cast(float), rest.cast(float)

    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        # Polars would multiply by the reciprocal of a constant.
        return dividend / (dividend * 0 + divisor)


class _PolarsEngine(Engine):
    time_column = _PolarsTimes
    max_copied_terms = 50_000

    def __init__(self) -> None:
        super().__init__()
        self.pl = import_module("polars")

    def typed(self, output: Output, export: Export) -> Expr:
        pl = self.pl
        name = output.source
        if output.is_kept or export.predictor is not None:
            return output.expression
        if name is None:
            is_points = output.name not in ("probability", "grade_probability")
            is_integer = output.name == "grade" or (is_points and export.has_integer_scores)
            return output.expression.cast(pl.Int64 if is_integer else pl.Float64)
        bins = export.binning.partitions[name]
        encoding = export.encoding(name)
        if isinstance(encoding, CodeLabels):
            labels = encoding.values(name, bins)[encoding.shown_codes(bins)]
            return output.expression.cast(pl.Enum(labels.tolist()))
        dtype = encoding.integer_type(export.binning.code_type(name))
        if dtype is None or encoding.is_wide:
            return output.expression
        if encoding.missing == "propagate":
            return output.expression.cast(pl.Float64).fill_null(np.nan)
        return output.expression.cast(getattr(pl, f"UInt{8 * dtype.itemsize}"))

    def column(self, name: str) -> Expr:
        return self.pl.col(_pattern(name) if _is_pattern(name) else name)

    def if_typed(self, name: str, types: Any) -> Expr:
        """The column, if it is among a selector's types. Otherwise it drops out of a coalesce."""
        by = self.pl.selectors
        named = by.matches(_pattern(name)) if _is_pattern(name) else by.by_name(name)
        return (named & types).as_expr()

    def as_double(self, name: str) -> Expr:
        # Polars may cast a decimal to a neighbour of the nearest float, but not so its digits.
        pl = self.pl
        plain = self.column(name).cast(pl.Float64)
        if _is_pattern(name):
            # In a coalesce, Polars 1 would read the name that it finds as a pattern again.
            digits = self.column(name).cast(pl.String).cast(pl.Float64, strict=False)
            return pl.when(self.is_float32(name) | digits.is_null()).then(plain).otherwise(digits)
        decimal = self.if_typed(name, pl.selectors.decimal())
        return pl.coalesce(decimal.cast(pl.String).cast(pl.Float64), plain)

    def is_missing(self, name: str) -> Expr:
        return self.column(name).cast(self.pl.Float64).is_nan().fill_null(True)

    def is_not_number(self, name: str) -> Expr:
        # Polars casts a time to its count of ticks, and may cast a level to its position.
        by = self.pl.selectors
        return self._has_value_of(name, ~(by.numeric() | by.boolean() | by.string()))

    def is_not_text(self, name: str) -> Expr:
        return self._has_value_of(name, self.pl.selectors.numeric() | self.pl.selectors.boolean())

    def _has_value_of(self, name: str, types: Any) -> Expr:
        return self.pl.coalesce(self.if_typed(name, types).is_not_null(), self.pl.lit(False))

    def is_float32(self, name: str) -> Expr:
        # A plain literal takes the type of the column beside it.
        tenth = self.pl.when(False).then(self.column(name)).otherwise(0.1)
        return tenth.cast(self.pl.Float64) == self.number(nearest_float32(0.1))

    def as_text(self, name: str) -> Expr:
        return self.column(name).cast(self.pl.String)

    def folded(self, name: str, text: Expr) -> Expr:
        return text.str.strip_chars(BLANKS).str.to_lowercase()

    def is_null(self, value: Expr) -> Expr:
        return value.is_null()

    def _number(self, value: float) -> Expr:
        return self.pl.lit(value, dtype=self.pl.Float64)

    def constant(self, value: int | str | None) -> Expr:
        return self.pl.lit(value)

    def label(self, value: float | str) -> Expr:
        if type(value) is not int:
            return self.literal(value)
        return self.pl.lit(checked_class(value, 64, "Polars"), self.pl.Int64)

    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        chain = self.pl
        for condition, value in branches:
            chain = chain.when(condition).then(value)
        return chain.otherwise(otherwise)

    def entry(self, values: Sequence[float], position: Expr) -> Expr:
        return position.replace_strict(list(range(len(values))), self.pl.Series(values))

    def is_in(self, value: Expr, values: Sequence[float] | Sequence[str]) -> Expr:
        return value.is_in(list(values))

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Expr:
        pl = self.pl
        low, high = min(integers), max(integers)
        # Polars 1.20 cannot print the widest type, so that is the last resort.
        if low >= -(2**63) and high < 2**63:
            kind = pl.Int64
        else:
            kind = pl.UInt64 if low >= 0 and high < 2**64 else pl.Int128
        digits = self.column(name).cast(kind, strict=False).cast(pl.String)
        return digits.is_in([*map(str, integers)]).fill_null(False)

    def call(self, function: Function, *arguments: Expr) -> Expr:
        if function == "least":
            return self.pl.min_horizontal(arguments)
        if function == "greatest":
            return self.pl.max_horizontal(arguments)
        return getattr(arguments[0], "log" if function == "ln" else function)()

    def failure(self, name: str, condition: Expr, message: str) -> Expr:
        # Polars has no expression that raises, but a failed cast quotes the text.
        text = self.case([(condition, self.constant(message))], self.constant("0"))
        return text.cast(self.pl.Int8) == 1


def _is_pattern(name: str) -> bool:
    """Polars reads such names as patterns, so they need a pattern that matches them alone."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def _pattern(name: str) -> str:
    escaped = re.sub(r"[^0-9A-Za-z]", lambda match: f"\\x{{{ord(match[0]):x}}}", name)
    return f"^{escaped}$"
