"""A scorecard gives the same from every source of rows, and a new source is one class."""

import dask
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from cutwise import Scorecard, TableDiscretizer
from cutwise._data.table import Input
from cutwise._sources.base import Source
from support.customers import features

TABLE = features("bad").drop(columns=["grade", "seen"]).assign(w=np.arange(600) % 4 / 2)


class Chunks(Source):
    """All that a source of tables in a list has to say."""

    def __init__(self, tables, y, weights):
        super().__init__(Input(tables[0]))
        self.tables = tables
        self.set_roles(y, weights)

    def parts(self, kinds, reading):
        return map(self.columns(kinds).read, self.tables)


SOURCES = {
    "polars": lambda table: pl.from_pandas(table).lazy(),
    "dask": lambda table: dd.from_pandas(table, npartitions=3),
    "a class": lambda table: Chunks([table[:200], table[200:200], table[200:]], "bad", "w"),
}
every_source = pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@every_source
@pytest.mark.parametrize("method", [None, "monotonic"])
def test_a_card_is_fitted_and_used_as_in_memory(source, method):
    expected = Scorecard(method, pos_label="yes").fit(TABLE, "bad", "w")
    card = Scorecard(method, pos_label="yes").fit(source(TABLE), "bad", "w")
    assert str(card) == str(expected)
    assert str(card.selection()) == str(expected.selection())
    assert str(card.validate(source(TABLE))) == str(expected.validate(TABLE))
    assert str(card.stability(source(TABLE))) == str(expected.stability(TABLE))


@pytest.mark.parametrize("source", ["polars", "dask"])
def test_scores_come_in_the_order_of_the_rows(source):
    card, rows = Scorecard(pos_label="yes").fit(TABLE, "bad"), SOURCES[source](TABLE)
    assert card.points(rows).tolist() == card.points(TABLE).tolist()
    assert card.reasons(rows) == card.reasons(TABLE)
    assert (card.predict_proba(rows) == card.predict_proba(TABLE)).all()
    assert card.points(SOURCES[source](TABLE[:0])).shape == (0,)


@every_source
def test_an_edit_counts_the_rows_of_any_source(source):
    bins = TableDiscretizer(kinds="all").fit(TABLE, "bad", "w")
    expected = bins.add_cut("age", 20, TABLE)
    assert bins.add_cut("age", 20, source(TABLE)).partitions_ == expected.partitions_


def test_parts_with_different_classes_give_unsupervised_bins_their_target():
    table = TABLE[["age", "bad"]].sort_values("bad", ignore_index=True)
    bins = TableDiscretizer("width").fit(table[["age"]])
    counted = bins.recount(dd.from_pandas(table, npartitions=5), "bad")
    assert counted.partitions_ == bins.recount(table, "bad").partitions_


def test_a_card_takes_a_sparse_matrix():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (500, 3)) * (rng.random((500, 3)) < 0.4)
    y = rng.logistic(size=500) < X[:, 0] - X[:, 1]
    card, expected = Scorecard().fit(csr_array(X), y), Scorecard().fit(X, y)
    assert card.points(csr_array(X)).tolist() == expected.points(X).tolist()
    assert np.ptp(expected.points(X)) > 0


def test_an_edit_refits_joint_terms_from_rows_in_parts():
    joint = TableDiscretizer("joint").fit(TABLE, "bad")
    found, expected = (joint.add_cut("age", 20, X) for X in (SOURCES["polars"](TABLE), TABLE))
    assert np.allclose(found.partitions_["age"].terms, expected.partitions_["age"].terms)


def test_what_needs_each_row_by_its_position_says_so():
    lazy = SOURCES["polars"](TABLE)
    joint = TableDiscretizer("joint").fit(TABLE, "bad")
    with pytest.raises(TypeError, match=r"needs the rows in memory\. Collect X first"):
        joint.overview(lazy)
