"""Picks the source for what the user passed."""

from typing import Any

import numpy as np

from cutwise._data.schema import NumberedColumn, Schema
from cutwise._data.table import as_one_column
from cutwise._sources.base import Source
from cutwise._sources.dask import DaskRows
from cutwise._sources.memory import RowsInMemory, SparseRows
from cutwise._sources.polars import LazyFrameRows
from cutwise._sources.spark import SparkRows
from cutwise._types import ColumnKey

# Whatever none of these accepts is taken for a table in memory.
SOURCES = (SparseRows, LazyFrameRows, DaskRows, SparkRows)


def source_type(X: Any) -> Any:
    # Asking every source would add a tenth to the time of encoding one row.
    if isinstance(X, np.ndarray):
        return RowsInMemory
    return next((kind for kind in SOURCES if kind.accepts(X)), RowsInMemory)


def source_of(X: Any, y: Any = None, sample_weight: Any = None) -> Source:
    """``X`` may be a source already, which then has its target and weights."""
    if isinstance(X, Source):
        return X
    source = source_type(X)(X)
    source.take_roles(y, sample_weight)
    return source


def later_source(
    schema: Schema, X: Any, y: Any, sample_weight: Any, *, has_target: bool, alone: str | None
) -> Source:
    """Rows for an earlier fit, whose columns of the target and the weights keep their roles.

    ``alone`` is the name of the one column that is needed, which may then come on its own.
    """
    if isinstance(X, Source):
        X.schema = schema
        return X
    kind = source_type(X)
    if alone is not None and kind is RowsInMemory and (column := as_one_column(X)) is not None:
        source: Source = RowsInMemory(column, only=alone)
    else:
        source = kind(X)
    if y is None and has_target:
        y = _if_present(schema.target, source)
        if schema.has_times and y is not None:
            time = _if_present(schema.time, source)
            y = None if time is None else (time, y)
    if sample_weight is None:
        label = _if_present(schema.weight, source)
        sample_weight = NumberedColumn(label) if isinstance(label, int) else label
    source.schema = schema
    source.take_roles(y, sample_weight)
    return source


def _if_present(label: ColumnKey | None, source: Source) -> ColumnKey | None:
    return label if source.head.library is not None and label in source.head.labels else None
