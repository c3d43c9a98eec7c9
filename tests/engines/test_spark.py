"""The SQL export and the native columns, on a local Spark session."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql.functions import expr

from cutwise.export import to_spark, to_sql
from engines import local_spark
from export import export_suite as suite
from export.joint_suite import JointSuite
from export.kinds_suite import NANOSECONDS, ZONE, KindsSuite, grouped, without_twins
from export.scores_suite import ScoresSuite
from support.catalogue import make

# PySpark leaves the sockets of its results for the garbage collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    # ANSI is the stricter mode, in which a division by zero is an error.
    settings = {"spark.sql.ansi.enabled": "true", "spark.sql.session.timeZone": ZONE}
    started = local_spark.start(tmp_path_factory.mktemp("spark"), "local[1]", settings)
    yield started
    started.stop()


class Spark(suite.Engine):
    accepts = "zoned"
    widest_card = 210

    def __init__(self, session, folder, native):
        self.session, self.folder, self.native = session, folder, native

    def stored(self, table):
        return suite.in_microseconds(table)

    def __call__(self, fitted, table, **options):
        path = self.folder / f"{len(list(self.folder.iterdir()))}.parquet"
        pq.write_table(table.rename_columns([f"c{at}" for at in range(table.num_columns)]), path)
        frame = self.session.read.parquet(str(path))
        # Parquet has no durations, and keeps their count.
        for at, kind in enumerate(table.schema.types):
            if pa.types.is_duration(kind):
                micros = f"c{at} * {NANOSECONDS[kind.unit] // 1000} * 0.000001BD"
                frame = frame.withColumn(f"c{at}", expr(f"CAST({micros} AS INTERVAL SECOND)"))
        frame = frame.toDF(*table.column_names)
        if self.native:
            result = frame.select(to_spark(fitted, **options))
        else:
            frame.createOrReplaceTempView("given")
            result = self.session.sql(to_sql(fitted, "given", "spark", **options))
        return suite.as_columns(result.columns, result.collect())


class TestSpark(suite.ExportSuite, KindsSuite, ScoresSuite, JointSuite):
    @pytest.fixture(params=["sql", "columns"])
    def engine(self, request, session, tmp_path_factory):
        return Spark(session, tmp_path_factory.mktemp("tables"), request.param == "columns")


def test_a_collation_changes_no_match(session):
    fitted = grouped({"x": list("abcd")}, method=make("frequency", n_bins=2))
    rows = "VALUES ('a'), ('A'), ('B'), ('á') AS v(x)"
    session.sql(f"SELECT x COLLATE UNICODE_CI_AI AS x FROM {rows}").write.saveAsTable("blind")
    for bins, codes in [(fitted, [0, 0, 1, 3]), (without_twins(fitted), [0, 3, 3, 3])]:
        native = session.table("blind").select(to_spark(bins))
        for result in (native, session.sql(to_sql(bins, "blind", "spark"))):
            assert [row.x for row in result.collect()] == codes


@pytest.mark.parametrize("value", ["'8.9%'", "DATE '2024-01-01'"])
def test_what_is_no_number_stops_the_query_without_ansi_mode(session, value):
    fitted = make("width").fit(pa.table({"x": [1.0, 9.0]}))
    session.conf.set("spark.sql.ansi.enabled", "false")
    try:
        session.sql(f"SELECT {value} AS x").createOrReplaceTempView("odd")
        native = session.table("odd").select(to_spark(fitted))
        for result in (native, session.sql(to_sql(fitted, "odd", "spark"))):
            with pytest.raises(Exception, match="must hold numbers"):
                result.collect()
    finally:
        session.conf.set("spark.sql.ansi.enabled", "true")


def test_without_a_session_the_error_says_so():
    code = "import cutwise; cutwise.export.to_spark(cutwise.FixedDiscretizer([1]).fit([[1]]))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "to_spark needs a Spark session" in result.stderr
