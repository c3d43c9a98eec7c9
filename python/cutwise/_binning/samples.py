"""Data given to a fitted binning for an edit, a report or a plot."""

import reprlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from cutwise._binning.binning import Binning
from cutwise._data.columns import as_array
from cutwise._data.labels import event_position
from cutwise._data.table import Input, as_frame
from cutwise._data.target import Target, read_target
from cutwise._partition.codes import codes_of
from cutwise._partition.partition import Partition
from cutwise._types import Codes, Column, Floats


class Data(NamedTuple):
    """As the user gave them. ``y`` and ``sample_weight`` may name columns of ``X``."""

    X: Any
    y: Any = None
    sample_weight: Any = None


def read_sample(
    binning: Binning, data: Data, names: Sequence[str], *, with_target: bool = True
) -> tuple[list[Column], Target]:
    """These columns of a table, which may have others too. One may come on its own.

    Columns that were named as target and weight at the fit keep those roles.
    """
    schema, alone = binning.schema, _as_one_column(data.X) if len(names) == 1 else None
    given = Input(data.X if alone is None else alone)
    columns = given.numbers(schema.locate(given, names) if alone is None else [0], names)
    labelled = with_target and any(binning.partitions[name].classes for name in names)

    def values(own: Any, role: Any) -> Any:
        if own is None and role is not None and given.library and role in given.labels:
            return given.series(role).to_native()
        return given.series(own).to_native() if isinstance(own, str) else own

    y = values(data.y, schema.target if labelled else None)
    weights = values(data.sample_weight, schema.weight)
    target = read_target(y, weights, given.n_rows, needs_labels=labelled)
    if target.n_weighted == 0:
        raise ValueError("X has no rows with a weight above 0, so there is nothing to count")
    return columns, target


def _as_one_column(X: Any) -> Any:
    if as_frame(X) is not None:
        return None
    series = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series):
        return series.alias("").to_frame().to_native()
    array = as_array(X, "X")
    return array[:, None] if array.ndim == 1 else None


def count(partition: Partition, codes: Codes, target: Target) -> Floats:
    """The weight of each code (rows) and class (columns)."""
    n_codes, n_classes = partition._n_codes, len(target.classes or [0])
    cells = codes if target.codes is None else codes.astype(np.intp) * n_classes + target.codes
    counts = np.bincount(cells, target.weights, n_codes * n_classes)
    return counts.reshape(n_codes, n_classes).astype(float)


def recounted(binning: Binning, names: Sequence[str], data: Data) -> Binning:
    columns, target = read_sample(binning, data, names)
    pairs = zip(names, columns, strict=True)
    return binning.with_partitions({n: _recounted(binning, n, x, target) for n, x in pairs})


def _recounted(binning: Binning, name: str, column: Column, target: Target) -> Partition:
    partition, classes = binning.partitions[name], target.classes
    event = partition.event
    if partition.classes is None:
        event = event_position(classes, binning.setups[name].pos_label)
    elif classes is None:
        raise ValueError(f"column {name!r} was fitted with classes, so pass y along with X")
    elif classes != partition.classes:
        raise ValueError(
            f"y has the classes {reprlib.repr(list(classes))}, but column {name!r} was "
            f"fitted with {reprlib.repr(list(partition.classes))}. Pass data with the same classes."
        )
    codes = codes_of(partition, column)
    counts = count(partition, codes, target)
    ordinary = (codes < partition.n_bins) & np.isfinite(column)
    values = column[ordinary if target.weights is None else ordinary & (target.weights > 0)]
    return replace(
        partition,
        classes=partition.classes or classes,
        event=event,
        counts=counts,
        has_missing=bool(counts[partition.n_bins].any()),
        value_range=(float(values.min()) + 0.0, float(values.max()) + 0.0) if len(values) else None,
    )
