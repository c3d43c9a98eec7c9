"""A Polars LazyFrame gives what its collected form gives."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline

import cutwise
from cutwise import MDLPDiscretizer, TableDiscretizer
from cutwise._sources.base import Columns
from support.customers import customers

pytestmark = pytest.mark.skipif(
    not hasattr(pl.LazyFrame, "collect_batches"), reason="a LazyFrame needs Polars 1.34"
)
TABLE = pl.from_pandas(customers()).with_columns(w=pl.int_range(pl.len()) % 3)
NUMBERS = TABLE.select("age", pl.col("spend").alias("^s.*$"))


@pytest.fixture(autouse=True)
def batch_sizes(monkeypatch):
    sizes, read = [], Columns.read

    def counted(columns, part, *roles):
        sizes.append(len(part))
        return read(columns, part, *roles)

    monkeypatch.setattr("cutwise._sources.polars.rows_per_part", lambda n_columns: 170)
    monkeypatch.setattr(Columns, "read", counted)
    return sizes


@pytest.mark.parametrize("method", ["mdlp", "joint"])
def test_a_file_of_every_kind_is_fitted_in_batches(method, tmp_path, batch_sizes):
    TABLE.write_parquet(tmp_path / "table.parquet", row_group_size=250)
    frames = pl.scan_parquet(tmp_path / "table.parquet"), TABLE
    found, expected = (TableDiscretizer(method, kinds="all").fit(X, "bad", "w") for X in frames)
    assert found.partitions_ == expected.partitions_
    assert max(batch_sizes) <= 170 < len(TABLE)


@pytest.mark.parametrize(
    "form", [pl.Series.to_numpy, pl.Series.to_list, pl.Series.to_pandas, pl.Series.clone]
)
def test_the_target_and_weights_may_be_in_memory(form):
    found = MDLPDiscretizer().fit(NUMBERS.lazy(), form(TABLE["bad"]), form(TABLE["w"]))
    assert found.partitions_ == MDLPDiscretizer().fit(NUMBERS, TABLE["bad"], TABLE["w"]).partitions_


def test_a_column_that_is_also_the_target_is_not_binned():
    fitted = TableDiscretizer(kinds="all").fit(TABLE.lazy(), TABLE["bad"], 2)
    assert (
        fitted.partitions_ == TableDiscretizer(kinds="all").fit(TABLE, TABLE["bad"], 2).partitions_
    )
    assert "bad" not in fitted.partitions_


@pytest.mark.parametrize("form", [pl.Series.to_numpy, pl.Series.to_list, pl.Series.clone])
def test_copies_of_the_target_and_the_weights_leave_the_output(form):
    y, weights = form(TABLE["bad"]), form(TABLE["w"])
    found, expected = (TableDiscretizer().fit(X, y, weights) for X in (TABLE.lazy(), TABLE))
    assert found.partitions_ == expected.partitions_
    assert_frame_equal(found.transform(TABLE.lazy()).collect(), expected.transform(TABLE))
    assert not {"bad", "w"} & set(found.get_feature_names_out())


def test_a_target_that_only_shares_the_name_of_a_column_leaves_it_in():
    fitted = TableDiscretizer().fit(TABLE.lazy().select("spend", "age"), TABLE["spend"] > 50)
    assert list(fitted.partitions_) == ["spend", "age"]


def test_distributed_fit_takes_max_cells(batch_sizes):
    frame = TABLE.lazy().select("spend", "bad")
    fitted = cutwise.distributed.fit(MDLPDiscretizer(), frame, "bad", max_cells=16)
    assert list(fitted.partitions_) == ["spend"]
    assert fitted.partitions_ == MDLPDiscretizer().fit(TABLE[["spend"]], TABLE["bad"]).partitions_
    assert sum(batch_sizes) >= 2 * len(TABLE)


@pytest.mark.parametrize("encode", ["ordinal", "label", "woe", "onehot-dense"])
def test_transform_is_lazy_and_keeps_the_bins_of_its_time(encode):
    fitted = TableDiscretizer(kinds="all", encode=encode).fit(TABLE, "bad")
    expected = fitted.transform(TABLE)
    lazy = fitted.transform(pl.concat([TABLE.lazy().head(5), TABLE.lazy().slice(5)]))
    fitted.fit(TABLE.head(50), "bad")
    assert lazy.collect_schema() == expected.schema
    assert_frame_equal(lazy.collect(engine="streaming"), expected)
    first = expected.columns[0]
    wanted = pl.col(first) == expected[0, first]
    assert_frame_equal(
        lazy.filter(wanted).select(first).collect(), expected.filter(wanted).select(first)
    )


def test_a_pipeline_stays_lazy():
    steps = make_pipeline(MDLPDiscretizer(), cutwise.EqualWidthDiscretizer(2))
    lazy = steps.fit_transform(NUMBERS.lazy(), TABLE["bad"])
    np.testing.assert_array_equal(
        lazy.collect().to_numpy(), steps.fit_transform(NUMBERS, TABLE["bad"])
    )


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ("sick", "y must be values in memory or the name of one of the columns"),
        (pl.col("age") > 3, "y must be values in memory"),
        (NUMBERS.lazy(), "y must be values in memory"),
        ([0, 1], f"y has 2 rows, but X has {len(TABLE)}"),
    ],
)
def test_a_target_that_cannot_be_paired_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        MDLPDiscretizer().fit(NUMBERS.lazy(), y)


KEYED = NUMBERS.lazy().with_row_index("key")


@pytest.mark.parametrize(
    "query",
    [
        KEYED.join(KEYED.select("key"), on="key"),
        KEYED.group_by("key").first(),
        KEYED.unique("key"),
        KEYED.sort("age"),
        KEYED.join(KEYED.select("key"), on="key").filter(pl.col("key") >= 0),
        KEYED.select(pl.col("key").unique()),
    ],
    ids=["join", "group_by", "unique", "sort", "join and filter", "expression"],
)
def test_values_in_memory_are_refused_where_rows_have_no_order(query):
    with pytest.raises(ValueError, match="Make y a column of the query"):
        MDLPDiscretizer().fit(query, TABLE["bad"])
    with pytest.raises(ValueError, match="Make sample_weight a column of the query"):
        cutwise.EqualWidthDiscretizer().fit(query, None, TABLE["w"])


def test_a_joined_query_takes_its_target_by_name():
    query = KEYED.join(TABLE.lazy().select("bad").with_row_index("key"), on="key").drop("key")
    found = MDLPDiscretizer().fit(query, "bad")
    assert found.partitions_ == MDLPDiscretizer().fit(NUMBERS, TABLE["bad"]).partitions_


def test_steps_that_keep_the_order_take_values_in_memory(tmp_path):
    NUMBERS.write_parquet(tmp_path / "JOIN.parquet")
    rows = pl.scan_parquet(tmp_path / "JOIN.parquet").with_row_index("key")
    query = pl.concat([rows.head(9), rows.filter(pl.col("key") >= 9)])
    query = query.sort("key", maintain_order=True).select(pl.col("age").alias("a\nJOIN"))
    found, expected = (MDLPDiscretizer().fit(X, TABLE["bad"]) for X in (query, query.collect()))
    assert found.partitions_ == expected.partitions_


def test_wrong_columns_are_refused_at_once_and_no_rows_too():
    fitted = MDLPDiscretizer().fit(NUMBERS, TABLE["bad"])
    with pytest.raises(ValueError, match="yet now missing"):
        fitted.transform(NUMBERS.lazy().select("age"))
    with pytest.raises(ValueError, match="no rows"):
        TableDiscretizer().fit(TABLE.lazy().filter(False), "bad")
