"""A Dask dataframe or array as a source."""

import reprlib
import sys
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from cutwise._data.schema import NumberedColumn, Schema
from cutwise._data.table import Input
from cutwise._extras import require
from cutwise._parameters import is_integer
from cutwise._sources.base import RESULTS_PER_MERGE, Columns, Measured, PartTransform, Pass, Source

# How Dask names the tasks that send rows to other partitions, where they arrive in any order.
_SHUFFLES = ("diskshuffle", "p2pshuffle", "taskshuffle", "simpleshuffle", "hashjoinp2p")


class DaskRows(Source):
    is_parallel = True
    is_mappable = True

    @staticmethod
    def accepts(X: Any) -> bool:
        return _is_dask(X, "DataFrame", "Array")

    def __init__(self, collection: Any) -> None:
        self._dask, self._is_array = require("dask", "dask"), _is_dask(collection, "Array")
        self._collection = _in_whole_rows(collection) if self._is_array else collection
        super().__init__(Input(_no_rows(self._collection)))
        # The target and the weights that were given as series, which become further columns.
        self._series: dict[str, Any] = {}
        # For each partition, the delayed table and, beside an array, its target and weights.
        self._partitions: list[tuple[Any, ...]] = []

    def set_roles(self, y: Any, weights: Any) -> None:
        if self._is_array:
            array = self._collection
            blocks = _aligned_blocks(array, "target", y), _aligned_blocks(array, "weight", weights)
            self._partitions = list(zip(array.to_delayed().ravel(), *blocks, strict=True))
            self.y, self.weights = (None if role is None else np.empty(0) for role in (y, weights))
            return
        self.y, self.weights = self._in_head("target", y), self._in_head("weight", weights)
        frame = self._collection
        for role, series in self._series.items():
            frame = _with_column(frame, series, _label_of(role), role)
        self._partitions = [(partition,) for partition in frame.to_delayed()]

    def _in_head(self, role: str, given: Any) -> Any:
        if _is_dask(given, "Series"):
            self._series[role] = given
            # Without rows, it would equal any column of its name.
            return _no_rows(given).rename(_label_of(role))
        if given is not None and not (
            (isinstance(given, str) or is_integer(given)) and given in self.head.labels
        ):
            raise ValueError(
                f"{role} must be a Dask series or one of the columns "
                f"{reprlib.repr(self.head.labels)}, got {reprlib.repr(given)}"
            )
        return NumberedColumn(given) if is_integer(given) else given

    def mixed_schema(self) -> Schema:
        schema = super().mixed_schema()
        if self._is_array:
            return schema
        positions = schema.features_in(self.head)
        # A column of objects shows what it holds only in its rows.
        if None in schema.kinds:
            first = self._partitions[0][0]
            kinds = self._dask.delayed(_contents)(first, list(positions), schema.kinds).compute()
            unknown = {name for name, kind in zip(schema.names, kinds, strict=True) if kind is None}
            left_out = tuple((name, reason) for name, reason in schema.left_out if name in unknown)
            schema = replace(schema, kinds=tuple(kinds), left_out=left_out)
        name_of = {self.head.labels[at]: n for at, n in zip(positions, schema.names, strict=True)}
        tokenize = require("dask.base", "dask").tokenize
        for role, series in reversed(self._series.items()):
            label = series.name
            if label in name_of and tokenize(self._collection[label]) == tokenize(series):
                schema = schema.withholding(name_of[label], role)
        return schema

    def measured(self, task: Pass) -> Measured | None:
        columns = self.columns(task.measure.kinds)
        columns = columns._replace(**{role: _label_of(role) for role in self._series})  # type: ignore[arg-type]
        delayed = self._dask.delayed
        # As one opaque node, the work is sent once, and Dask does not rebuild its tuples.
        worker = delayed(_Worker(task, columns), traverse=False)
        level = [delayed(_Worker.measure)(worker, *partition) for partition in self._partitions]
        while len(level) > 1:
            level = [
                delayed(_Worker.merge)(worker, *level[first : first + RESULTS_PER_MERGE])
                for first in range(0, len(level), RESULTS_PER_MERGE)
            ]
        # The source is optimized already, and Dask's cost of doing so is quadratic in the calls.
        return level[0].compute(optimize_graph=False)

    def mapped(self, transform: PartTransform) -> Any:
        """A dataframe gives a dataframe and an array an array, whatever ``set_output`` says."""
        # This also refuses wrong columns now, and not when the result is computed.
        collection, empty = self._collection, transform(self.head.native, "default")
        of_part = partial(transform, output="default")
        if self._is_array:
            chunks = collection.chunks[0], (empty.shape[1],)
            return collection.map_blocks(of_part, chunks=chunks, meta=empty)
        if not hasattr(empty, "columns"):
            of_part = partial(transform, output="pandas")
        return collection.map_partitions(of_part, meta=of_part(self.head.native))


class _Worker:
    def __init__(self, task: Pass, columns: Columns) -> None:
        self.task, self.columns = task, columns

    def measure(self, *partition: Any) -> Measured | None:
        return self.task.of_part(self.columns.read(*partition))

    def merge(self, *results: Measured | None) -> Measured | None:
        return self.task.merge(*results)


def _is_dask(X: Any, *classes: Literal["DataFrame", "Series", "Array"]) -> bool:
    # Whoever holds such a collection has imported its module.
    modules = (sys.modules.get("dask.array" if n == "Array" else "dask.dataframe") for n in classes)
    return any(isinstance(X, getattr(*pair, ())) for pair in zip(modules, classes, strict=True))


def _no_rows(X: Any) -> Any:
    """An in-memory table with the columns and types of the collection."""
    if _is_dask(X, "Array"):
        return np.empty((0, X.shape[1]), X.dtype)
    return sys.modules["dask.dataframe"].utils.make_meta(X)


def _in_whole_rows(array: Any) -> Any:
    """The array in blocks that span all columns."""
    if array.ndim != 2 or np.isnan(array.shape[1]):
        raise ValueError(
            f"X must have rows and a known number of columns, got a Dask array of shape "
            f"{array.shape}. For one column, pass x[:, None]."
        )
    return array.rechunk({1: -1})


def _label_of(role: str) -> str:
    return f"cutwise {role}"


def _contents(partition: Any, positions: list[int], known: tuple[Any, ...]) -> list[Any]:
    given = Input(partition)
    return [held or given.contents(at) for at, held in zip(positions, known, strict=True)]


def _with_column(frame: Any, series: Any, key: str, role: str) -> Any:
    if frame.known_divisions and series.known_divisions:
        return frame.assign(**{key: series})
    # Here `assign` would join on the index. Partitions read from files repeat theirs, and rows
    # would be lost without a word.
    if frame.npartitions != series.npartitions:
        raise ValueError(
            f"{role} has {series.npartitions} partitions and the frame {frame.npartitions}, with "
            "unknown divisions, so their rows cannot be paired. Make it a column of the frame."
        )
    _check_order(frame, series, role)
    meta = _no_rows(frame).assign(**{key: _no_rows(series)})
    return frame.map_partitions(_paired, series, key, role, meta=meta, align_dataframes=False)


def _check_order(frame: Any, values: Any, role: str) -> None:
    """Rows that are paired by their position must have been shuffled together, or not at all."""
    if _shuffles(frame) != _shuffles(values):
        raise ValueError(
            f"Dask keeps no order of rows through a merge, shuffle or sort, and {role} did not go "
            "through the same one as the frame, so their rows cannot be paired. Fit on a Dask "
            f"dataframe that has {role} as a column, and pass its name."
        )


def _shuffles(collection: Any) -> set[str]:
    names = (key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__())
    return {name for name in map(str, names) if name.startswith(_SHUFFLES)}


def _paired(part: Any, column: Any, key: str, role: str) -> Any:
    if not part.index.equals(column.index):
        raise ValueError(
            f"a partition of {role} has another index than the frame's, so their rows cannot be "
            "paired. Make it a column of the frame."
        )
    return part.assign(**{key: column})


def _aligned_blocks(array: Any, role: str, given: Any) -> list[Any]:
    """A delayed block of ``given`` for each block of the array."""
    if given is None:
        return [None] * array.numblocks[0]
    if np.isscalar(given):
        raise TypeError(
            f"{role} must hold a value per row, as the frame is an array, got {given!r}"
        )
    vector = given.to_dask_array() if _is_dask(given, "Series") else given
    if not _is_dask(vector, "Array"):
        vector = require("dask.array", "dask").from_array(np.asanyarray(vector), chunks=-1)
    if vector.shape[1:] not in [(), (1,)] or vector.ndim == 0:
        raise ValueError(f"{role} must hold one value per row, got shape {vector.shape}")
    _check_order(array, vector, role)
    if vector.ndim == 2:
        vector = vector[:, 0]
    if np.isnan([array.shape[0], vector.shape[0]]).any():
        if vector.numblocks[0] != array.numblocks[0]:
            raise ValueError(
                f"{role} has {vector.numblocks[0]} blocks and the frame {array.numblocks[0]}, "
                "of unknown sizes. Call compute_chunk_sizes() on both."
            )
    elif vector.shape[0] != array.shape[0]:
        raise ValueError(f"{role} has {vector.shape[0]} rows, but the frame has {array.shape[0]}")
    else:
        vector = vector.rechunk((array.chunks[0],))
    return list(vector.to_delayed())
