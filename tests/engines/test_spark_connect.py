"""Native columns and fits through a local Spark Connect server."""

import numpy as np
import pyarrow as pa
import pytest

from cutwise import EqualWidthDiscretizer, MDLPDiscretizer
from cutwise._sources import spark as spark_source
from cutwise.distributed import fit
from engines import local_spark
from engines.test_spark import Spark
from export import export_suite as suite
from export.joint_suite import check_joint
from export.kinds_suite import a_group_each
from export.scores_suite import check_random_card
from support.joint import awkward_rows, joint_model

pytestmark = pytest.mark.filterwarnings(
    # PySpark leaves the sockets of its results for the garbage collector to close.
    "ignore::pytest.PytestUnraisableExceptionWarning",
    "ignore:PySpark does not yet fully support pandas:FutureWarning",
)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    settings = {"spark.driver.maxResultSize": "4m"}
    with local_spark.connected(tmp_path_factory.mktemp("spark"), settings) as client:
        yield client


@pytest.fixture
def engine(session, tmp_path):
    return Spark(session, tmp_path, native=True)


@pytest.mark.parametrize("is_integer", [True, False])
@pytest.mark.parametrize("n_columns", [12, 60, 200])
def test_a_card_of_any_width(engine, n_columns, is_integer):
    check_random_card(engine, [f"x{at}" for at in range(n_columns)], is_integer)


@pytest.mark.parametrize("case", ["fuzzy multinomial", "cox"])
def test_a_joint_model(engine, case):
    check_joint(engine, joint_model(case), awkward_rows())


def test_twins_of_levels(engine):
    suite.check(engine, a_group_each(["own", "rent"]), pa.table({"x": [" OWN", "rent", "x", None]}))


def test_a_summary_that_is_too_large_for_one_job_comes_in_several(session, monkeypatch):
    monkeypatch.setattr(spark_source, "_JOB_CELLS", 2 * 65_536)
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 50_000)
    X = pa.table({f"x{at}": rng.normal(y) for at in range(5)})
    frame = session.createDataFrame(X.append_column("y", [y])).repartition(2)
    found = fit(MDLPDiscretizer(), frame, "y")
    assert found.partitions_ == MDLPDiscretizer().fit(X, y).partitions_


def test_further_passes_are_split_too(session, monkeypatch):
    monkeypatch.setattr(spark_source, "_JOB_CELLS", 16)
    monkeypatch.setattr(spark_source, "_ASSUMED_PARTITIONS", 1)
    X = pa.table({name: np.random.default_rng(0).normal(size=300) for name in "ab"})
    found = fit(EqualWidthDiscretizer(), session.createDataFrame(X).coalesce(1), max_cells=16)
    for name, expected in EqualWidthDiscretizer().fit(X).partitions_.items():
        assert found.partitions_[name].counts.tolist() == expected.counts.tolist()
