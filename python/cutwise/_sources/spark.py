"""A Spark DataFrame as a source. Only tallies leave the executors, pickled and in pieces."""

import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

from cutwise._config import config_context, current_backend
from cutwise._fitting import engine
from cutwise._fitting.source import Source
from cutwise._fitting.sweeps import changed_rows
from cutwise._fitting.tallies import Survey, Tally

_F = TypeVar("_F", bound=engine.Fits)
_FIELDS = "part int, position int, piece binary"
# Spark Connect sends no row of more than 128 MB.
_PIECE_BYTES = 2**20
# The cells that one job sends to the driver, which takes 1 GB by default. Each has about 40 bytes.
_JOB_CELLS = 100 * 65_536
# Spark Connect does not tell the number, which shapes only the tree.
_ASSUMED_PARTITIONS = 64


def is_spark(X: Any) -> bool:
    # Before Spark 4, the DataFrame of Spark Connect is a class apart.
    modules = map(sys.modules.get, ("pyspark.sql", "pyspark.sql.connect.dataframe"))
    return any(isinstance(X, getattr(module, "DataFrame", ())) for module in modules)


def fit_spark(estimator: _F, frame: Any, target: Any, weight: Any, max_cells: int) -> _F:
    pa = import_module("pyarrow")
    if frame.isStreaming:
        raise ValueError("frame is a stream, which never ends. Fit on a table that it has written.")
    names = frame.columns
    for role, given in {"target": target, "weight": weight}.items():
        engine.check_role(role, given, names)
    empty = pa.schema([(own.name, _arrow_type(own.dataType)) for own in frame.schema]).empty_table()
    features = empty.select([at for at, name in enumerate(names) if name not in (target, weight)])
    y, weights = (None if name is None else empty[name] for name in (target, weight))
    schema = engine.schema_of(estimator, (features, y, weights), target, weight)
    # Spark reads a dot in a name as a path, and does not tell names apart by their case.
    plain = {name: f"c{at}" for at, name in enumerate(names)}
    frame = frame.toDF(*plain.values())
    is_remote = type(frame).__module__.startswith("pyspark.sql.connect")
    n_partitions = _ASSUMED_PARTITIONS if is_remote else frame.rdd.getNumPartitions()

    def run(survey: Any) -> Any:
        job = _Job(survey, target, weight, current_backend())
        level = frame.select([plain[name] for name in job.columns]).mapInArrow(job.tally, _FIELDS)
        width = n_partitions
        while width > 1:
            width = -(-width // engine.TALLIES_PER_MERGE)
            level = level.repartition(width, "part").sortWithinPartitions("part", "position")
            level = level.mapInArrow(job.merge, _FIELDS)
        found = job.merged(sorted(level.collect()))
        if isinstance(found, Exception):
            raise found
        return found

    def read(survey: Any) -> Any:
        if not isinstance(survey, Survey):
            return run(survey)
        return _side_by_side([*map(run, _split_by_columns(survey, max_cells))])

    source = Source(read, max_cells, is_parallel=True, gathers="never")
    return estimator._fit_source(schema, source)


def _split_by_columns(survey: Survey, max_cells: int) -> Iterator[Survey]:
    """Surveys of as many columns as one job can send to the driver."""
    names, size = list(survey.kinds), max(1, _JOB_CELLS // max_cells)
    if len(names) <= size:
        yield survey
        return
    # The first of these fields that is set says which columns a pass reads.
    field = next(field for field in ("partitions", "zones", "tasks") if getattr(survey, field))
    for start in range(0, len(names), size):
        narrowed: Any = {name: getattr(survey, field)[name] for name in names[start : start + size]}
        yield survey._replace(**{field: narrowed})


def _side_by_side(tallies: list[Tally | None]) -> Tally | None:
    """One tally from those of different columns of the same rows."""
    if len({tally and (tally.n_weighted, tally.outcome) for tally in tallies}) > 1:
        raise changed_rows()
    found = [tally for tally in tallies if tally is not None]
    columns = {name: column for tally in found for name, column in tally.columns.items()}
    return found[0]._replace(columns=columns) if found else None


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


class _Job(NamedTuple):
    """What an executor does.

    A refusal of the data travels in place of a tally. Raised in a task, it would be retried in
    vain, and reach the user as a Java error.
    """

    survey: Any
    target: str | None
    weight: str | None
    backend: Any

    @property
    def columns(self) -> list[str]:
        return engine.columns_for(self.survey, self.target, self.weight)

    def tally(self, batches: Iterator[Any]) -> Iterator[Any]:
        pa, columns, whole = import_module("pyarrow"), self.columns, None
        for run in engine.grouped(batches, engine.rows_per_part(len(columns))):
            part = pa.Table.from_batches(run).rename_columns(columns)
            own = self._attempt(engine.tally_named, self.survey, part, self.target, self.weight)
            whole = self._attempt(self.survey.merge, whole, own)
        return _as_batches(whole)

    def merge(self, batches: Iterator[Any]) -> Iterator[Any]:
        rows = (zip(*batch.to_pydict().values(), strict=True) for batch in batches)
        return _as_batches(self.merged(chain.from_iterable(rows)))

    def merged(self, rows: Iterable[tuple[int, int, bytes]]) -> Any:
        """The rows have the `_FIELDS`, and are sorted."""
        parts = groupby(rows, key=lambda row: row[0])
        tallies = (pickle.loads(b"".join(row[2] for row in part)) for _, part in parts)
        return engine.merged_in_turn(lambda *two: self._attempt(self.survey.merge, *two), tallies)

    def _attempt(self, function: Any, *arguments: Any) -> Any:
        if refusals := [own for own in arguments if isinstance(own, Exception)]:
            return refusals[0]
        try:
            with config_context(backend=self.backend):
                return function(*arguments)
        except (TypeError, ValueError) as refusal:
            return refusal


def _as_batches(tally: Any) -> Iterator[Any]:
    pa, part = import_module("pyarrow"), import_module("pyspark").TaskContext.get().partitionId()
    if tally is None:
        return
    pickled = pickle.dumps(tally)
    for position, start in enumerate(range(0, len(pickled), _PIECE_BYTES)):
        numbers = (pa.array([number], pa.int32()) for number in (part, position))
        piece = pa.array([pickled[start : start + _PIECE_BYTES]], pa.binary())
        yield pa.record_batch([*numbers, piece], ["part", "position", "piece"])
