"""Polars expressions."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np

from cutwise._methods.base import Discretizer
from cutwise._output.codes import greatest_code
from cutwise._partition.numbers import nearest_float32
from cutwise.export._engine import Branches, Engine, Expr, Function
from cutwise.export._outputs import Output, outputs, selection


def to_polars(
    fitted: Any, *, encode: str | None = None, keep: Sequence[str] | None = None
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
    selected, engine = selection(fitted, keep), _Polars()
    found = outputs(fitted, engine, encode, selected)
    return [engine.typed(output, fitted).alias(output.name) for output in found]


class _Polars(Engine):
    def __init__(self) -> None:
        self.pl = import_module("polars")

    def typed(self, output: Output, fitted: Any) -> Expr:
        encoding, pl = output.encoding, self.pl
        if encoding is None or encoding.kind not in ("ordinal", "label"):
            return output.expression
        partition = fitted.partitions_[output.source]
        if encoding.kind == "label":
            labels = partition.labels
            return output.expression.cast(
                pl.Enum([labels[c] for c in encoding.shown_codes(partition)])
            )
        if encoding.missing == "propagate":
            return output.expression.cast(pl.Float64).fill_null(np.nan)
        # An array has one type for all its columns, and a table one for each.
        peers = [*fitted.partitions_.values()] if isinstance(fitted, Discretizer) else [partition]
        greatest = greatest_code(peers, with_missing=encoding.missing != "error")
        return output.expression.cast(
            getattr(pl, f"UInt{8 * np.min_scalar_type(greatest).itemsize}")
        )

    def column(self, name: str) -> Expr:
        # Polars reads such names as patterns, so they need a pattern that matches them alone.
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            escaped = re.sub(r"[^0-9A-Za-z]", lambda match: f"\\x{{{ord(match[0]):x}}}", name)
            return self.pl.col(f"^{escaped}$")
        return self.pl.col(name)

    def as_double(self, name: str) -> Expr:
        return self.column(name).cast(self.pl.Float64)

    def is_missing(self, name: str) -> Expr:
        return self.as_double(name).is_nan().fill_null(True)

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
