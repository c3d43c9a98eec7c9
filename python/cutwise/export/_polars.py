"""Polars expressions."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from cutwise._binning.binning import Binning, binning_of
from cutwise._encodings.engine import Branches, Engine, Expr, Function
from cutwise._partition.numbers import nearest_float32
from cutwise._types import Encode
from cutwise.export._outputs import Output, outputs


def to_polars(
    fitted: Any, *, encode: Encode | None = None, keep: Sequence[str] | None = None
) -> list[Any]:
    """A Polars expression for each output column of ``transform``, in the same type.

    Use them in ``select`` or ``with_columns``, on a DataFrame or a LazyFrame.

    Parameters
    ----------
    fitted
        A fitted discretizer.
    encode
        The encoding, if not the discretizer's own.
    keep
        Columns to select unchanged, before the binned ones. By default those that a
        `TableDiscretizer` passes through, in their places.

    Examples
    --------
    >>> import cutwise, polars as pl
    >>> people = pl.DataFrame({"age": [12, 18, None]})
    >>> fitted = cutwise.FixedDiscretizer([18]).fit(people)
    >>> people.lazy().select(to_polars(fitted)).collect()["age"].to_list()
    [0, 1, 2]
    """
    binning, engine = binning_of(fitted).encoded_as(encode), _Polars()
    found = outputs(binning, engine, keep)
    return [engine.typed(output, binning).alias(output.name) for output in found]


class _Polars(Engine):
    def __init__(self) -> None:
        self.pl = import_module("polars")

    def typed(self, output: Output, binning: Binning) -> Expr:
        if not output.is_binned:
            return output.expression
        name, pl = output.source, self.pl
        partition, encoding = binning.partitions[name], binning.setups[name].encoding
        if encoding.is_categorical:
            labels = np.array(partition.labels, dtype=object)[encoding.shown_codes(partition)]
            return output.expression.cast(pl.Enum(labels.tolist()))
        dtype = encoding.integer_type(binning.code_type(name))
        if dtype is None or encoding.is_wide:
            return output.expression
        if encoding.missing == "propagate":
            return output.expression.cast(pl.Float64).fill_null(np.nan)
        return output.expression.cast(getattr(pl, f"UInt{8 * dtype.itemsize}"))

    def column(self, name: str) -> Expr:
        return self.pl.col(_pattern(name) if _is_pattern(name) else name)

    def _if_typed(self, name: str, types: Any) -> Expr:
        """The column, if it is among a selector's types. Otherwise it drops out of a coalesce."""
        by = self.pl.selectors
        named = by.matches(_pattern(name)) if _is_pattern(name) else by.by_name(name)
        return (named & types).as_expr()

    def as_double(self, name: str) -> Expr:
        # Polars may cast a decimal to a neighbour of the nearest float, but not so its digits.
        pl, plain = self.pl, self.column(name).cast(self.pl.Float64)
        if _is_pattern(name):
            # Polars 1 would read what a selector finds as a pattern again.
            digits = self.column(name).cast(pl.String).cast(pl.Float64, strict=False)
            return pl.coalesce(pl.when(~self.is_float32(name)).then(digits), plain)
        decimal = self._if_typed(name, pl.selectors.decimal())
        return pl.coalesce(decimal.cast(pl.String).cast(pl.Float64), plain)

    def is_missing(self, name: str) -> Expr:
        return self.column(name).cast(self.pl.Float64).is_nan().fill_null(True)

    def is_float32(self, name: str) -> Expr:
        # A plain literal takes the type of the column beside it.
        tenth = self.pl.when(False).then(self.column(name)).otherwise(0.1)
        return tenth.cast(self.pl.Float64) == self.number(nearest_float32(0.1))

    def number(self, value: float) -> Expr:
        return self.pl.lit(value, dtype=self.pl.Float64)

    def constant(self, value: int | str | None) -> Expr:
        return self.pl.lit(value)

    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        chain = self.pl
        for condition, value in branches:
            chain = chain.when(condition).then(value)
        return chain.otherwise(otherwise)

    def is_in(self, value: Expr, numbers: Sequence[float]) -> Expr:
        return value.is_in(list(numbers))

    def call(self, function: Function, *arguments: Expr) -> Expr:
        if function == "least":
            return self.pl.min_horizontal(arguments)
        if function == "greatest":
            return self.pl.max_horizontal(arguments)
        return getattr(arguments[0], "log" if function == "ln" else function)()

    def failure(self, name: str, message: str) -> Expr:
        # Polars has no expression that raises, but a failed cast quotes the text.
        text = self.case([(self.is_missing(name), self.constant(message))], self.constant("0"))
        return text.cast(self.pl.Int8) == 1


def _is_pattern(name: str) -> bool:
    """Polars reads such names as patterns, so they need a pattern that matches them alone."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def _pattern(name: str) -> str:
    escaped = re.sub(r"[^0-9A-Za-z]", lambda match: f"\\x{{{ord(match[0]):x}}}", name)
    return f"^{escaped}$"
