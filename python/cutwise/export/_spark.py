"""PySpark columns."""

import math
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from cutwise._binning.binning import binning_of
from cutwise._encodings.engine import Branches, Engine, Expr, Function
from cutwise._types import Encode
from cutwise.export._outputs import outputs
from cutwise.export._sql import refuse_names_alike


def to_spark(
    fitted: Any, *, encode: Encode | None = None, keep: Sequence[str] | None = None
) -> list[Any]:
    """A native PySpark column for each output column of ``transform``, for ``select``.

    It needs PySpark 3.5 or later and an active session. No Python runs on the executors.

    Parameters
    ----------
    fitted
        A fitted discretizer.
    encode
        The encoding, if not the discretizer's own.
    keep
        Columns to select unchanged, before the binned ones. By default those that a
        `TableDiscretizer` passes through, in their places.
    """
    found = outputs(binning_of(fitted).encoded_as(encode), _Spark(), keep)
    refuse_names_alike(found, "spark")
    return [output.expression.alias(output.name) for output in found]


class _Spark(Engine):
    def __init__(self) -> None:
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

    def is_float32(self, name: str) -> Expr:
        return self.functions.typeof(self.column(name)) == self.constant("float")

    def number(self, value: float) -> Expr:
        return self.functions.lit(None if math.isnan(value) else value)

    def constant(self, value: int | str | None) -> Expr:
        return self.functions.lit(value)

    def case(self, branches: Branches, otherwise: Expr) -> Expr:
        chain = self.functions
        for condition, value in branches:
            chain = chain.when(condition, value)
        return chain.otherwise(otherwise)

    def is_in(self, value: Expr, numbers: Sequence[float]) -> Expr:
        return value.isin(list(numbers))

    def call(self, function: Function, *arguments: Expr) -> Expr:
        return getattr(self.functions, function)(*arguments)

    def failure(self, name: str, message: str) -> Expr:
        error = self.functions.raise_error(self.constant(message))
        return self.case([(self.is_missing(name), error)], self.functions.lit(False))
