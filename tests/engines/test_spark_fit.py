"""Fitting on a DataFrame of a local Spark session."""

import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.sql import functions as F
from sklearn.base import clone

import cutwise
from cutwise import EqualFrequencyDiscretizer, JointDiscretizer, MDLPDiscretizer, TableDiscretizer
from cutwise.distributed import fit
from discretizers.test_joint import predicted
from engines import local_spark
from support import planted
from support.customers import customers

pytestmark = pytest.mark.filterwarnings(
    # PySpark leaves the sockets of its results for the garbage collector to close.
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore:PySpark does not yet fully support pandas:FutureWarning",
)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    # The rows of the largest test would not fit through to the driver.
    settings = {"spark.driver.maxResultSize": "1m", "spark.sql.session.timeZone": "Asia/Tokyo"}
    # One thread, and two attempts at each task.
    started = local_spark.start(tmp_path_factory.mktemp("spark"), "local[1,2]", settings)
    yield started
    started.stop()


@pytest.fixture
def collected(session, monkeypatch):
    """For each pass, the number of records that reach the driver."""
    frame_class, sizes = type(session.range(1)), []
    collect = frame_class.collect

    def counted(frame):
        sizes.append(len(records := collect(frame)))
        return records

    monkeypatch.setattr(frame_class, "collect", counted)
    return sizes


@pytest.fixture(scope="module")
def table():
    rows = customers()
    day = np.arange(len(rows)) % 400 + 200 * (rows["bad"] == "yes")
    instants = pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(day, "D")
    return pa.table(
        {
            "a.b `c`": pa.array(rows["age"], pa.float64(), from_pandas=True),
            "single": pa.array(rows["spend"].to_numpy("f4")),
            "Single": pa.array(day, pa.int16()),
            "price": [Decimal(int(own)) / 100 for own in day],
            "job": pa.array(rows["job"].astype(object), pa.string(), from_pandas=True),
            "flag": day > 300,
            "date": pa.array(instants.dt.date),
            "zoned": pa.array(instants, pa.timestamp("us", "UTC")),
            "wait": pa.array(pd.to_timedelta(day, "h"), pa.duration("us")),
            "list": [[1]] * len(rows),
            "two": pa.array(rows["bad"].astype(object), pa.string()),
            "three": pd.qcut(rows["spend"], 3, labels=False),
            "amount": rows["spend"],
            "w": np.arange(len(rows)) % 3,
        }
    )


def in_parts(session, table, target):
    """Some partitions lack a class."""
    frame = session.createDataFrame(table.rename_columns(list(map(str, range(table.num_columns)))))
    return frame.repartitionByRange(3, str(table.column_names.index(target))).toDF(
        *table.column_names
    )


def assert_alike(found, expected):
    assert list(found.partitions_) == list(expected.partitions_)
    for own, other in zip(*(f.partitions_.values() for f in (found, expected)), strict=True):
        assert own.labels == other.labels
        np.testing.assert_array_equal(own.counts, other.counts)


@pytest.mark.parametrize("target", ["two", "three", "amount"])
def test_every_kind_of_column_and_target(session, table, target):
    found = fit(TableDiscretizer(kinds="all"), in_parts(session, table, target), target, "w")
    assert_alike(found, TableDiscretizer(kinds="all").fit(table, target, "w"))
    assert set(table.column_names) - set(found.partitions_) == {target, "w", "list"}


def test_nan_and_null_are_missing_and_local_times_stay_local(session):
    frame = session.sql(
        "SELECT x, make_timestamp_ntz(2024, 1, nanvl(x, null) * 2 - 1, 0, 0, 0) AS t "
        "FROM VALUES (1d), (2d), (double('nan')), (null), (3d), (4d) AS v(x)"
    )
    fitted = fit(TableDiscretizer(EqualFrequencyDiscretizer(2), kinds="all"), frame)
    assert fitted.cuts_[0].tolist() == [2.5]
    assert fitted.cuts_[1] == np.datetime64("2024-01-04")
    assert fitted.partitions_["x"].counts.ravel().tolist() == [2, 2, 2]


def test_a_task_that_fails_midway_is_counted_once(session, tmp_path, collected):
    marker = str(tmp_path / "failed")

    def flaky(batches):
        task = TaskContext.get()
        for at, batch in enumerate(batches):
            if (task.partitionId(), task.attemptNumber(), at) == (4, 0, 1):
                os.mkdir(marker)
                raise OSError("the disk went away")
            yield batch

    # Ten partitions make a tree of two levels.
    frame = session.range(0, 200_000, 1, 10).select((F.col("id") % 100).alias("x"))
    frame = frame.withColumn("y", F.col("x") >= 60)
    fitted = fit(MDLPDiscretizer(), frame.mapInArrow(flaky, frame.schema), "y")
    assert os.path.isdir(marker)
    assert collected == [1]
    assert fitted.partitions_["x"].counts.tolist() == [[120_000, 0], [0, 80_000], [0, 0]]


def test_the_joint_model_comes_from_sums_and_not_from_rows(session, collected):
    a, b = F.col("id") % 7, (F.col("id") % 7 + F.col("id") % 3)
    y = (F.abs(F.hash("id")) % 100 < 10 + 8 * a + 20 * (b > 4).cast("int")).alias("y")
    frame = session.range(0, 600_000, 1, 2).select(a.alias("a"), b.alias("b"), y)
    found = fit(JointDiscretizer(encode="effect"), frame, "y")
    assert collected == [1] * len(collected)
    assert 2 < len(collected) <= 20
    counted = frame.groupBy("a", "b", "y").count().toArrow()
    X = counted.select(["a", "b"])
    expected = JointDiscretizer(encode="effect", weight_type="frequency")
    expected.fit(X, counted["y"], counted["count"])
    assert_alike(found, expected)
    np.testing.assert_allclose(predicted(found, X), predicted(expected, X), atol=0.02)


@pytest.mark.parametrize(
    ("estimator", "tolerance"),
    [
        (cutwise.HarteminkDiscretizer(), 0),
        (cutwise.Scorecard("monotonic", pos_label="yes", integer_points=False), 1e-6),
        (cutwise.Scorecard(pos_label="yes"), 0.02),
    ],
)
def test_what_reads_several_columns_at_once(session, table, collected, estimator, tolerance):
    rows = table.select(["a.b `c`", "Single", "two"])
    found = fit(clone(estimator), session.createDataFrame(rows).coalesce(1), "two")
    X = rows.drop_columns("two")
    expected = clone(estimator).fit(X, rows["two"])
    output = "transform" if hasattr(found, "partitions_") else "predict_proba"
    own, other = (np.asarray(getattr(f, output)(X), float) for f in (found, expected))
    assert np.abs(own - other).mean() <= tolerance
    assert 2 <= len(collected) <= 20


def test_refusals_reach_the_driver_as_they_are(session):
    frame = session.sql("SELECT * FROM VALUES (1, 0), (2, null) AS v(x, y)").repartition(2)
    with pytest.raises(ValueError, match="missing"):
        fit(MDLPDiscretizer(), frame, "y")
    with pytest.raises(ValueError, match="target must be one of the columns"):
        fit(MDLPDiscretizer(), frame, "z")
    with pytest.raises(ValueError, match="no rows"):
        fit(MDLPDiscretizer(), frame.limit(0), "y")
    with pytest.raises(ValueError, match="sends none to the driver"):
        fit(cutwise.Chi2Discretizer(), frame.dropna().coalesce(1), "y")
    with pytest.raises(TypeError, match="to_spark"):
        cutwise.FixedDiscretizer([1]).fit([[1, 2]]).transform(frame)


def test_identifiers_twins_and_sampling_weights_are_treated_as_in_memory(session):
    rng = np.random.default_rng(0)
    x, home = (
        rng.normal(size=3000),
        rng.choice(["own", "rent", "RENT"], 3000, p=[0.5, 0.498, 0.002]),
    )
    rows = pa.table(
        {
            "x": x,
            "home": home,
            "mail": [f"user{at}@example.org" for at in range(3000)],
            "y": rng.logistic(size=3000) < x + (home == "own"),
            "w": rng.uniform(500, 3000, 3000),
        }
    )
    found = fit(TableDiscretizer(kinds="all"), in_parts(session, rows, "y"), "y", "w")
    expected = TableDiscretizer(kinds="all").fit(rows, "y", "w")
    assert list(found.partitions_) == ["x", "home"]
    assert found.transform(rows).equals(expected.transform(rows))


def test_a_card_is_fitted_and_validated_there_and_its_scores_are_left_to_the_export(session):
    rows = customers()[["job", "age", "bad"]].assign(month=np.arange(600) // 200)
    frame = session.createDataFrame(pa.Table.from_pandas(rows)).repartition(2)
    card = cutwise.Scorecard("mdlp", pos_label="yes", exclude=["month"])
    expected = clone(card).fit(rows, "bad")
    assert str(card.fit(frame, "bad")) == str(expected)
    assert str(card.validate(frame, by="month")) == str(expected.validate(rows, by="month"))
    assert str(card.stability(frame)) == str(expected.stability(rows))
    with pytest.raises(TypeError, match=r"Score them with cutwise\.export\.to_spark"):
        card.points(frame)


@pytest.mark.parametrize(("kind", "fuzzy"), [("two", False), ("poisson", True), ("cox", False)])
def test_a_joint_model_equals_that_in_memory(session, kind, fuzzy):
    rows = planted.table(kind, 800).drop(columns=["grade", "since"])
    frame = session.createDataFrame(pa.Table.from_pandas(rows)).repartition(2).persist()
    found = planted.fit(kind, frame, fuzzy=fuzzy)
    planted.assert_same_model(found, planted.fit(kind, rows, fuzzy=fuzzy), rows)
    with pytest.raises(TypeError, match=r"Score them with cutwise\.export\.to_spark"):
        found.predict(frame)
