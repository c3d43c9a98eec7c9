"""A Dask dataframe or array as a source."""

import reprlib
import sys
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from cutwise._config import config_context, current_backend
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._extras import require
from cutwise._fitting.engine import TALLIES_PER_MERGE, Fits, schema_of
from cutwise._fitting.source import Source
from cutwise._fitting.tallies import Survey, Tally

_F = TypeVar("_F", bound=Fits)
# Gives the features, the target and the weights of a partition.
_Split = Callable[..., tuple[Any, Any, Any]]
# How Dask names the tasks that send rows to other partitions, where they arrive in any order.
_SHUFFLES = ("diskshuffle", "p2pshuffle", "taskshuffle", "simpleshuffle", "hashjoinp2p")


def is_dask(X: Any, *classes: Literal["DataFrame", "Series", "Array"]) -> bool:
    # Whoever holds such a collection has imported its module.
    modules = (sys.modules.get("dask.array" if n == "Array" else "dask.dataframe") for n in classes)
    return any(isinstance(X, getattr(*pair, ())) for pair in zip(modules, classes, strict=True))


def no_rows(X: Any) -> Any:
    """An in-memory table with the columns and types of the collection."""
    if is_dask(X, "Array"):
        return np.empty((0, X.shape[1]), X.dtype)
    return sys.modules["dask.dataframe"].utils.make_meta(X)


def whole_rows(array: Any) -> Any:
    """The array in blocks that span all columns."""
    if array.ndim != 2 or np.isnan(array.shape[1]):
        raise ValueError(
            f"X must have rows and a known number of columns, got a Dask array of shape "
            f"{array.shape}. For one column, pass x[:, None]."
        )
    return array.rechunk({1: -1})


def fit_dask(estimator: _F, frame: Any, target: Any, weight: Any, max_cells: int) -> _F:
    dask = require("dask", "dask")
    if is_dask(frame, "DataFrame"):
        source = _frame_source(frame, target, weight)
    else:
        source = _array_source(whole_rows(frame), target, weight)
    given, schema = Input(source.no_rows[0]), schema_of(estimator, source.no_rows, target, weight)
    if schema.kinds and given.library is not None:
        kinds = list(schema.kinds)
        # A column of objects shows what it holds only in its rows.
        if None in kinds:
            kinds = dask.delayed(_contents)(source.split, kinds, *source.parts[0]).compute()
        unknown = {name for name, kind in zip(schema.names, kinds, strict=True) if kind is None}
        left_out = tuple(entry for entry in schema.left_out if entry[0] in unknown)
        schema = replace(schema, kinds=tuple(kinds), left_out=left_out)
    for role, series in (("weight", weight), ("target", target)):
        if schema.mixed and _is_column_of(frame, series) and series.name in given.labels:
            schema = schema.withholding(schema.names[given.labels.index(series.name)], role)

    def read(survey: Survey) -> Tally | None:
        # As one opaque node, the job is sent once, and Dask does not rebuild its tuples.
        job = dask.delayed(_Job(source.split, schema, survey), traverse=False)
        level = [dask.delayed(_Job.tally)(job, *part) for part in source.parts]
        while len(level) > 1:
            level = [
                dask.delayed(_Job.merge)(job, *level[first : first + TALLIES_PER_MERGE])
                for first in range(0, len(level), TALLIES_PER_MERGE)
            ]
        # The source is optimized already, and Dask's cost of doing so is quadratic in the calls.
        return level[0].compute(optimize_graph=False)

    return estimator._fit_source(schema, Source(read, max_cells, is_parallel=True))


def _contents(split: _Split, known: list[Any], *part: Any) -> list[Any]:
    given = Input(split(*part)[0])
    return [own or given.contents(position) for position, own in enumerate(known)]


def _is_column_of(frame: Any, series: Any) -> bool:
    if not (is_dask(frame, "DataFrame") and is_dask(series, "Series")):
        return False
    tokenize = require("dask.base", "dask").tokenize
    return series.name in frame.columns and tokenize(frame[series.name]) == tokenize(series)


class _Job:
    """What a worker does."""

    def __init__(self, split: _Split, schema: Schema, survey: Survey) -> None:
        self.split, self.schema, self.survey = split, schema, survey
        self.backend = current_backend()

    def tally(self, *part: Any) -> Tally | None:
        X, y, weights = self.split(*part)
        with config_context(backend=self.backend):
            return self.survey.tally_part(self.schema, Input(X), y, weights)

    def merge(self, *tallies: Tally | None) -> Tally | None:
        with config_context(backend=self.backend):
            return self.survey.merge(*tallies)


class _Parts(NamedTuple):
    # The features, target and weights of no rows.
    no_rows: tuple[Any, Any, Any]
    split: _Split
    # For each partition, the delayed arguments of `split`.
    parts: list[tuple[Any, ...]]


def _frame_source(frame: Any, target: Any, weight: Any) -> _Parts:
    keys = []
    for role, given in {"target": target, "weight": weight}.items():
        key = given
        if is_dask(given, "Series"):
            key = f"cutwise {role}"
            frame = _with_column(frame, given, key, role)
        elif given is not None and not (isinstance(given, Hashable) and given in frame.columns):
            raise ValueError(
                f"{role} must be a Dask series or one of the columns "
                f"{reprlib.repr(list(frame.columns))}, got {reprlib.repr(given)}"
            )
        keys.append(key)
    split = partial(_split_frame, keys)
    return _Parts(split(no_rows(frame)), split, [(part,) for part in frame.to_delayed()])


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
    meta = no_rows(frame).assign(**{key: no_rows(series)})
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


def _split_frame(keys: list[Any], part: Any) -> tuple[Any, Any, Any]:
    y, weights = (None if key is None else part[key] for key in keys)
    return part.drop(columns=[key for key in keys if key is not None]), y, weights


def _array_source(array: Any, target: Any, weight: Any) -> _Parts:
    blocks = (_aligned_blocks(array, *given) for given in [("target", target), ("weight", weight)])
    y, weights = (None if given is None else np.empty(0) for given in (target, weight))
    parts = list(zip(array.to_delayed().ravel(), *blocks, strict=True))
    return _Parts((no_rows(array), y, weights), lambda *part: part, parts)


def _aligned_blocks(array: Any, role: str, given: Any) -> list[Any]:
    """A delayed block of ``given`` for each block of the array."""
    if given is None:
        return [None] * array.numblocks[0]
    if np.isscalar(given):
        raise TypeError(
            f"{role} must hold a value per row, as the frame is an array, got {given!r}"
        )
    vector = given.to_dask_array() if is_dask(given, "Series") else given
    if not is_dask(vector, "Array"):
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
