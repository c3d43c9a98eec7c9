"""A Spark DataFrame as a source. Only measures leave the executors, pickled and in pieces."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from itertools import chain, groupby
from typing import Any, NamedTuple

from cutwise._data.table import Input
from cutwise._sources.base import (
    RESULTS_PER_MERGE,
    ColumnMeasure,
    Columns,
    Measured,
    Pass,
    Source,
    changed_rows,
    rows_per_part,
)

_FIELDS = "part int, position int, piece binary"
# Spark Connect sends no row of more than 128 MB.
_PIECE_BYTES = 2**20
# The cells that one job sends to the driver, which takes 1 GB by default. Each has about 40 bytes.
_JOB_CELLS = 100 * 65_536
# Spark Connect does not tell the number, which shapes only the tree.
_ASSUMED_PARTITIONS = 64


class SparkRows(Source):
    is_parallel = True
    gathers = "never"

    @staticmethod
    def accepts(X: Any) -> bool:
        # Before Spark 4, the DataFrame of Spark Connect is a class apart.
        modules = map(sys.modules.get, ("pyspark.sql", "pyspark.sql.connect.dataframe"))
        return any(isinstance(X, getattr(module, "DataFrame", ())) for module in modules)

    def __init__(self, frame: Any) -> None:
        if frame.isStreaming:
            raise ValueError(
                "frame is a stream, which never ends. Use a table that it has written."
            )
        fields = [(field.name, _arrow_type(field.dataType)) for field in frame.schema]
        super().__init__(Input(import_module("pyarrow").schema(fields).empty_table()))
        # Spark reads a dot in a name as a path, and does not tell names apart by their case.
        self._plain = {name: f"c{at}" for at, name in enumerate(frame.columns)}
        self._frame = frame.toDF(*self._plain.values())

    @cached_property
    def _n_partitions(self) -> int:
        is_remote = type(self._frame).__module__.startswith("pyspark.sql.connect")
        return _ASSUMED_PARTITIONS if is_remote else self._frame.rdd.getNumPartitions()

    def measured(self, task: Pass) -> Measured | None:
        measure, names = task.measure, list(task.measure.kinds)
        # As many columns as one job can send to the driver.
        size = max(1, _JOB_CELLS // self.max_cells)
        if not isinstance(measure, ColumnMeasure) or len(names) <= size:
            return self._job(task)
        results = [
            self._job(Pass(measure.only(names[start : start + size]), task.reading))
            for start in range(0, len(names), size)
        ]
        if len({None if result is None else result.n_rows for result in results}) > 1:
            raise changed_rows()
        if not (found := [result for result in results if result is not None]):
            return None
        return Measured(measure.side_by_side([result.value for result in found]), found[0].n_rows)

    def _job(self, task: Pass) -> Measured | None:
        executor = _Executor(task, self.columns(task.measure.kinds))
        needed = self._frame.select([self._plain[label] for label in executor.columns.needed])
        level, width = needed.mapInArrow(executor.measure, _FIELDS), self._n_partitions
        while width > 1:
            width = -(-width // RESULTS_PER_MERGE)
            level = level.repartition(width, "part").sortWithinPartitions("part", "position")
            level = level.mapInArrow(executor.merge, _FIELDS)
        found = executor.merged(sorted(level.collect()))
        if isinstance(found, Exception):
            raise found
        return found


def _arrow_type(spark_type: Any) -> Any:
    """Only what can be binned needs its own type, and bytes stand for the rest."""
    pa, name = import_module("pyarrow"), spark_type.typeName()
    if name == "timestamp":
        # PySpark's versions differ in how they are told the zone, and any zone will do.
        return pa.timestamp("us", "UTC")
    if name not in ("array", "map", "struct"):
        with suppress(TypeError):
            return import_module("pyspark.sql.pandas.types").to_arrow_type(spark_type)
    return pa.binary()


class _Executor(NamedTuple):
    """A refusal of the data travels in place of a result.

    Raised in a task, it would be retried in vain, and reach the user as a Java error.
    """

    task: Pass
    columns: Columns

    def measure(self, batches: Iterator[Any]) -> Iterator[Any]:
        pa, labels, whole = import_module("pyarrow"), self.columns.needed, None
        for run in _grouped(batches, rows_per_part(len(labels))):
            table = pa.Table.from_batches(run).rename_columns(labels)
            whole = _attempt(self.task.merge, whole, _attempt(self._of_table, table))
        return _as_batches(whole)

    def _of_table(self, table: Any) -> Measured | None:
        return self.task.of_part(self.columns.read(table))

    def merge(self, batches: Iterator[Any]) -> Iterator[Any]:
        rows = (zip(*batch.to_pydict().values(), strict=True) for batch in batches)
        return _as_batches(self.merged(chain.from_iterable(rows)))

    def merged(self, rows: Iterable[tuple[int, int, bytes]]) -> Any:
        """The rows have the `_FIELDS`, and are sorted."""
        whole = None
        for _, pieces in groupby(rows, key=lambda row: row[0]):
            result = pickle.loads(b"".join(piece for _, _, piece in pieces))
            whole = _attempt(self.task.merge, whole, result)
        return whole


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    if refusals := [argument for argument in arguments if isinstance(argument, Exception)]:
        return refusals[0]
    try:
        return function(*arguments)
    except (TypeError, ValueError) as refusal:
        return refusal


def _grouped(batches: Iterable[Any], n_rows: int) -> Iterator[list[Any]]:
    """Runs of batches, each but the last with at least this many rows."""
    run, size = [], 0
    for batch in batches:
        run.append(batch)
        size += len(batch)
        if size >= n_rows:
            yield run
            run, size = [], 0
    if run:
        yield run


def _as_batches(result: Any) -> Iterator[Any]:
    pa, part = import_module("pyarrow"), import_module("pyspark").TaskContext.get().partitionId()
    if result is None:
        return
    pickled = pickle.dumps(result)
    for position, start in enumerate(range(0, len(pickled), _PIECE_BYTES)):
        numbers = (pa.array([number], pa.int32()) for number in (part, position))
        piece = pa.array([pickled[start : start + _PIECE_BYTES]], pa.binary())
        yield pa.record_batch([*numbers, piece], ["part", "position", "piece"])
