"""A fitted discretizer as SQL, Polars expressions or PySpark columns."""

from cutwise.export._polars import to_polars
from cutwise.export._spark import to_spark
from cutwise.export._sql import to_sql

__all__ = ["to_polars", "to_spark", "to_sql"]
