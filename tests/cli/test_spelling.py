"""Values in text output are spelt as DuckDB spells them."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from cutwise._cli.writing import as_text

EDGES = [0.0, -0.0, 1.0, 1e-4, 9.9e-5, 1e-7, 1e10 - 1, 1e10, 1e15, 1e16, np.nan, -np.inf, None]
RNG = np.random.default_rng(0)
FLOATS = [*EDGES, *RNG.normal(size=500) * 10.0 ** RNG.integers(-20, 20, 500)]
TEXTS = ["a", "", None, "a b", " a", "a\t", "it's", "Null", "é", *'"(),:=[]{}\\#']
TICKS = [0, 90, 1500, -1, 10**6, 1234567891, -(10**10), None]
UNITS = ["s", "ms", "us", "ns"]
COLUMNS = [
    pa.array(FLOATS),
    pa.array([*EDGES, 0.1, 1 / 3], pa.float32()),
    pa.array([True, False, None]),
    pa.array([Decimal("1e-8"), Decimal(0), Decimal("-0.5"), None], pa.decimal128(12, 10)),
    pa.array([dt.date.min, dt.date.max, None]),
    *(pa.array(TICKS, pa.timestamp(unit, zone)) for unit in UNITS for zone in (None, "Asia/Tokyo")),
    *(pa.array(TICKS, pa.duration(unit)) for unit in UNITS[:-1]),
    pa.array([0, 1500, None], pa.time32("ms")),
    pa.array([b"ab", b"\0\xff\\'\"~\x7f ", b"", None]),
    pa.array([uuid.UUID(int=5).bytes, None], pa.uuid()),
    pa.array([1.0, None, 2.5]).dictionary_encode(),
    pa.array([[1, None], [], None]),
    pa.array([[text] for text in TEXTS]),
    pa.array([[[1.0], None, []], [[2.5, 3.0]]]),
    pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)),
    pa.array([{"a": [1], "b'c": "x,y", "at": dt.time(1, 2)}, None, {"a": None}]),
    pa.array([[("a", 1), ("b,c", None)], [], None], pa.map_(pa.string(), pa.int64())),
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_duckdb_agrees(column):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        rows = database.from_arrow(pa.table({"c": column})).select("c::TEXT").fetchall()
    expected = [text for (text,) in rows]
    for start in 0, 1, len(column):
        assert as_text(column[start:]).to_pylist() == expected[start:]


def test_a_duration_keeps_its_nanoseconds():
    assert as_text(pa.array([-1501], pa.duration("ns"))).to_pylist() == ["-00:00:00.000001501"]
