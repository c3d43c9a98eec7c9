"""Data given to a fitted discretizer for an edit, a report or a plot."""

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cutwise._analysis.fitted import FittedColumns, list_names
from cutwise._config import effort
from cutwise._data.columns import as_array, read_array, read_series
from cutwise._data.rows import Rows, read_rows
from cutwise._data.table import as_frame, as_matrix
from cutwise._output.codes import compute_codes
from cutwise._partition.partition import Partition
from cutwise._types import Column, Floats, Label


def read_columns(fitted: FittedColumns, X: Any, names: Sequence[str]) -> list[Column]:
    """The named columns of a table, which may have others too. One may come on its own."""
    frame, features = as_frame(X), fitted._feature_names()
    if frame is not None and hasattr(fitted, "feature_names_in_"):
        return [read_series(column_of(frame, name), f"column {name!r}") for name in names]
    if frame is not None:
        labels = [label for label in frame.columns if label not in fitted._role_columns()]
        _check_width(len(labels), features)
        fitted._check_order(labels)
        chosen = [frame.get_column(labels[features.index(name)]) for name in names]
        return [read_series(series, f"column {series.name!r}") for series in chosen]
    series = nw.from_native(X, pass_through=True, allow_series=True)
    if len(names) == 1 and isinstance(series, nw.Series):
        return [read_series(series, "X")]
    array = as_array(X, "X")
    if len(names) == 1 and array.ndim == 1:
        return [read_array(array, "X")]
    array = as_matrix(array)
    _check_width(array.shape[1], features)
    return [read_array(array[:, features.index(name)], f"column {name!r}") for name in names]


def _check_width(width: int, features: Sequence[str]) -> None:
    if width != len(features):
        raise ValueError(f"X has {width} columns, but the fit had {len(features)}")


def column_of(frame: nw.DataFrame[Any] | None, label: Any) -> nw.Series[Any]:
    if frame is None:
        raise TypeError(f"{label!r} names a column, but X is an array. Pass the column's values.")
    if label not in frame.columns:
        raise ValueError(f"X has no column {label!r}. It has {list_names(frame.columns)}.")
    return frame.get_column(label)


def values_of(X: Any, given: Any) -> Any:
    """A target or weights, which may be given as the name of a column of X."""
    return column_of(as_frame(X), given).to_native() if isinstance(given, str) else given


def read_sample_rows(
    fitted: FittedColumns, X: Any, y: Any, sample_weight: Any, n_rows: int, *, labelled: bool
) -> Rows:
    """Columns that were named as target and weight at the fit keep those roles."""
    frame, (target, weight) = as_frame(X), fitted._role_columns()
    if frame is not None and y is None and labelled and target in frame.columns:
        y = frame.get_column(target).to_native()
    if frame is not None and sample_weight is None and weight in frame.columns:
        sample_weight = frame.get_column(weight).to_native()
    y, sample_weight = values_of(X, y), values_of(X, sample_weight)
    rows = read_rows(y, sample_weight, n_rows, needs_labels=labelled)
    if rows.n_weighted == 0:
        raise ValueError("X has no rows with a weight above 0, so there is nothing to count")
    return rows


def codes_of(partition: Partition, column: Column) -> Any:
    return compute_codes([partition], [column], effort(1, 0))[:, 0]


def count(partition: Partition, codes: Any, rows: Rows) -> Floats:
    """The weight of each code (rows) and class (columns)."""
    n_codes, n_classes = partition.n_bins + 1 + len(partition.special), len(rows.classes or [0])
    cells = codes if rows.codes is None else codes.astype(np.intp) * n_classes + rows.codes
    counts = np.bincount(cells, rows.weights, n_codes * n_classes)
    return counts.reshape(n_codes, n_classes).astype(float)


def recounted(
    name: str,
    partition: Partition,
    column: Column,
    rows: Rows,
    event_among: Callable[[tuple[Label, ...] | None], int | None],
) -> Partition:
    if partition.classes is None:
        partition = replace(partition, classes=rows.classes, event=event_among(rows.classes))
    elif rows.classes is None:
        raise ValueError(f"column {name!r} was fitted with classes, so pass y along with X")
    elif rows.classes != partition.classes:
        raise ValueError(
            f"y has the classes {reprlib.repr(list(rows.classes))}, but column {name!r} was "
            f"fitted with {reprlib.repr(list(partition.classes))}. Pass data with the same classes."
        )
    codes = codes_of(partition, column)
    counts = count(partition, codes, rows)
    ordinary = (codes < partition.n_bins) & np.isfinite(column)
    values = column[ordinary if rows.weights is None else ordinary & (rows.weights > 0)]
    return replace(
        partition,
        counts=counts,
        has_missing=bool(counts[partition.n_bins].any()),
        value_range=(float(values.min()) + 0.0, float(values.max()) + 0.0) if len(values) else None,
    )
