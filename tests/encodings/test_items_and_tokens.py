"""The outputs for association rules and Bayesian networks."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise.export import to_polars
from export import export_suite
from export.kinds_suite import LEVELS, grouped
from export.test_exports import DuckDB, Polars, SQLite
from support.catalogue import FUZZY, column, make
from support.customers import LIBRARIES, as_lists, features

X = column([5, 30, 70, np.nan, -1])
NOISY = pd.DataFrame({"id": list("abcd"), "same": 1.0, "size": [1, 2, 8, 9], "flat": 0.0})


def fixed(encode, **parameters):
    return FixedDiscretizer([18, 65], special=[-1], encode=encode, **parameters).fit(X)


def test_items_are_booleans_named_by_their_labels():
    fitted = fixed("items").name_bins(0, {2: "old"})
    found = fitted.transform(X)
    assert found.dtype == bool
    assert (found == np.eye(5)).all()
    assert fitted.get_feature_names_out().tolist() == [
        *("x0=[-inf, 18)", "x0=[18, 65)", "x0=old", "x0=missing", "x0=special -1")
    ]


def test_a_value_that_stays_missing_has_no_item():
    assert fixed("items", missing="propagate").transform(X).sum(axis=1).tolist() == [1, 1, 1, 0, 1]


@pytest.mark.parametrize("name", FUZZY)
def test_fuzzy_sets_give_the_items_of_their_cuts(name):
    x = column(np.arange(60))
    fitted = make(name, encode="items").fit(x, x[:, 0] > 29)
    items = fitted.transform(x)
    assert (
        items == np.eye(len(items.T))[fitted.set_params(encode="ordinal").transform(x)[:, 0]]
    ).all()


def test_tokens():
    def tokens(fitted):
        return " ".join(fitted.transform(X).ravel())

    assert tokens(fixed("token")) == "0_below_18 1_18_to_65 2_from_65 3_missing 4_special_-1"
    assert tokens(fixed("token", closed="right")).startswith("0_up_to_18 1_18_to_65 2_above_65")
    edited = fixed("token").merge_bins(0, [1, "missing"]).name_bins(0, {0: "young, (very)"})
    assert tokens(edited).startswith("0_young_very 1_18_to_65_or_missing")
    assert tokens(edited.set_cuts(0, [1e20])).startswith("0_below_1e20_or_missing")
    assert tokens(fixed("token").set_cuts(0, [])).startswith("0_any")


def test_tokens_sort_as_their_codes_and_have_only_safe_characters():
    numbers = FixedDiscretizer(np.arange(-60, 60) / 7, special=[-np.inf]).fit(X)
    levels = grouped({"own": LEVELS}, method=make("frequency", n_bins=40))
    times = TableDiscretizer("frequency", kinds="time").fit(features(None))
    tables = (
        column([*np.arange(-9, 9, 0.1), np.nan, -np.inf]),
        pa.table({"own": LEVELS}),
        features(None),
    )
    for fitted, table in zip((numbers, levels, times), tables, strict=True):
        for name in fitted.set_output(transform="pandas").partitions_:
            codes = fitted.set_params(encode="ordinal").transform(table)[name]
            tokens = fitted.set_params(encode="token").transform(table)[name].astype(str)
            assert (tokens.rank(method="dense") == codes.rank(method="dense")).all()
            assert all(re.fullmatch(r"[\w.-]+", token) for token in tokens)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("encode", ["items", "token"])
def test_tables_files_and_the_inverse(library, encode, tmp_path):
    table = LIBRARIES[library](features("bad"))
    fitted = TableDiscretizer(kinds="all", exclude=["owner"], encode=encode).fit(table, "bad")
    cutwise.save(fitted, tmp_path / "bins.json")
    encoded = cutwise.load(tmp_path / "bins.json").transform(table)
    assert type(as_lists(encoded)[fitted.get_feature_names_out()[0]][1]) in (bool, str)
    assert as_lists(fitted.transform(fitted.inverse_transform(encoded))) == as_lists(encoded)


@pytest.mark.parametrize("engine", [DuckDB, SQLite, Polars])
@pytest.mark.parametrize("missing", ["bin", "propagate", "merge"])
@pytest.mark.parametrize("encode", ["items", "token"])
def test_exports(engine, missing, encode):
    table = pa.table({"x": X[:, 0], "same": np.ones(5), "level": ["a", "b", None, "a", "c"]})
    fitted = TableDiscretizer(
        n_bins=2, kinds="all", min_level_size=1, drop_one_bin=True, encode=encode, missing=missing
    ).fit(table)
    export_suite.check(engine(), fitted, table)
    if engine is Polars:
        frame = pl.from_arrow(table)
        assert_frame_equal(frame.select(to_polars(fitted)), fitted.transform(frame))


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_with_one_bin_can_be_dropped(library, tmp_path):
    table = LIBRARIES[library](NOISY)
    fitted = TableDiscretizer(n_bins=2, drop_one_bin=True).fit(table)
    cutwise.save(fitted, tmp_path / "bins.json")
    for bins in (fitted, cutwise.load(tmp_path / "bins.json")):
        assert as_lists(bins.transform(table)) == {"id": list("abcd"), "size": [0, 0, 1, 1]}
        assert bins.get_feature_names_out().tolist() == ["id", "size"]
    assert list(as_lists(fitted.inverse_transform(fitted.transform(table)))) == ["id", "size"]
    assert list(as_lists(fitted.add_cut("flat", 1).transform(table))) == ["id", "size", "flat"]
    assert len(as_lists(fitted.set_params(drop_one_bin=False).fit_transform(table))) == 4


def test_dropping_in_an_array_in_parts_and_in_folds():
    numbers, dropping = NOISY.drop(columns="id").to_numpy(), {"n_bins": 2, "drop_one_bin": True}
    stream = TableDiscretizer(**dropping).partial_fit(numbers[:1])
    assert stream.transform(numbers).shape == (4, 0)
    assert stream.partial_fit(numbers[1:]).transform(numbers).tolist() == [[0], [0], [1], [1]]
    folded = TableDiscretizer("frequency", encode="mean", cv=2, **dropping)
    assert folded.fit_transform(numbers, [0, 1, 0, 1]).shape == (4, 1)


def test_missing_values_count_as_a_bin_unless_they_are_merged():
    table = NOISY.assign(same=[1, 1, 1, None])
    fitted = TableDiscretizer(n_bins=2, encode="items", drop_one_bin=True).fit(table)
    row = fitted.transform_one(table.iloc[3])
    assert [key for key, value in row.items() if value is True] == ["same=missing", "size=[5, inf)"]
    assert "same=missing" not in fitted.set_params(missing="merge").transform(table)
    assert fitted.get_support().tolist() == [False, False, True, False]


def test_dropping_every_column_keeps_the_index():
    table = NOISY.set_index("id")[["same", "flat"]]
    found = cutwise.discretize(table, drop_one_bin=True)
    assert found.shape == (4, 0)
    assert found.index.equals(table.index)
    with pytest.raises(TypeError, match="drop_one_bin"):
        cutwise.discretize(table, drop_one_bin="yes")
