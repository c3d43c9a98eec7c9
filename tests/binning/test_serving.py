"""`transform_one`, `select` and `get_support`."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from support.customers import LIBRARIES, as_lists, features

TABLE = features("bad")


def rows_of(fitted, table):
    return pd.DataFrame(map(fitted.transform_one, table.to_dict("records")))


@pytest.mark.parametrize("missing", ["bin", "propagate", "merge"])
@pytest.mark.parametrize(
    ("method", "encode"),
    [
        *(("mdlp", own) for own in ("ordinal", "label", "onehot", "woe", "mean", "ramp")),
        ("joint", "effect"),
        ("fcm", "membership"),
    ],
)
def test_a_dict_gives_the_row_of_transform(method, encode, missing):
    special = {"age": [20], "job": ["cook"]}
    bins = TableDiscretizer(method, kinds="all", encode=encode, missing=missing, special=special)
    new = TABLE.drop(columns="bad")[:70].replace({"clerk": "new"})
    expected = bins.fit(TABLE, "bad").transform(new)
    assert as_lists(rows_of(bins, new)) == as_lists(expected)


@given(
    st.lists(st.floats(-1e3, 1e3, width=32), min_size=1, max_size=4, unique=True),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from(["left", "right"]),
)
def test_values_on_and_beside_the_cuts(cuts, dtype, closed):
    cuts = sorted({round(cut, 2) + 0.0 for cut in cuts})
    bins = FixedDiscretizer(cuts, closed=closed, special=[0.1]).fit(np.ones((1, 1), dtype))
    near = np.array([*cuts, *np.float32([*cuts, 0.1]), 0.1, -0.0], float)
    values = np.concatenate([near, np.nextafter(near, 1e9), np.nextafter(near, -1e9)])
    for column in np.append(values, [np.inf, -np.inf, np.nan]), values.astype(np.float32):
        found = [bins.transform_one({"x0": value})["x0"] for value in column]
        assert found == bins.transform(column[:, None])[:, 0].tolist()


def test_rows_as_servers_get_them():
    bins = TableDiscretizer(kinds="all", exclude=["wait", "seen"]).fit(TABLE, "bad")
    row = {"job": "cook", "grade": "mid", "owner": True, "age": 41.0}
    row["joined"] = pd.Timestamp("2023-05-01")
    expected = bins.transform_one(row)
    assert list(expected) == list(row)
    spelt = {"extra": [], "age": Decimal(41), "joined": "2023-05-01", "owner": 1}
    assert bins.transform_one(dict(reversed((row | spelt).items()))) == expected
    assert bins.transform_one(pd.Series(row | {"age": 41, "wait": 3})) == expected | {"wait": 3}
    missing = bins.transform_one(dict.fromkeys(row))
    assert list(missing.values()) == bins.n_bins_.tolist()
    assert bins.transform_one(dict.fromkeys(row, np.nan)) == missing
    assert FixedDiscretizer([5]).fit([[1, 1]]).transform_one({1: 9, 0: 0}) == {"x0": 0, "x1": 1}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"job": "cook"}, "no key 'age'"),
        ({"job": "cook", "age": "old"}, "column 'age'"),
        ({"job": "cook", "age": [1]}, "must be one value"),
        ({"job": 3, "age": 1}, "fitted as text"),
        (["cook", 1], "row must be a dict"),
    ],
)
def test_a_bad_row_is_refused(row, message):
    bins = TableDiscretizer(columns=["job", "age"]).fit(TABLE, "bad")
    with pytest.raises((TypeError, ValueError), match=message):
        bins.transform_one(row)


def test_one_row_follows_later_parameters():
    bins = FixedDiscretizer([5]).fit([[1]])
    bins.transform_one({"x0": 7})["x0"] = "spoilt"
    assert bins.transform_one({"x0": 7}) == {"x0": 1}
    assert pickle.loads(pickle.dumps(bins)).set_params(encode="label").transform_one({"x0": 7}) == {
        "x0": "[5, inf)"
    }


@pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)
def test_select_keeps_only_those_columns(library, tmp_path):
    own = {"age": {"method": "width", "encode": "label"}, 0: [["cook"]], "wait": "frequency"}
    bins = TableDiscretizer(kinds="all", per_column=own, special={3: [20], "job": ["clerk"]})
    table = library(TABLE)
    whole = as_lists(bins.fit(table, "bad").transform(table))
    cutwise.save(few := bins.select(["age", 1]), tmp_path / "few.json")
    for copy in few, cutwise.load(tmp_path / "few.json"), pickle.loads(pickle.dumps(few)):
        assert as_lists(copy.transform(table)) == {n: whole[n] for n in ("grade", "age", "bad")}
        alone = library(TABLE[["grade", "age"]])
        assert as_lists(copy.transform(alone)) == {n: whole[n] for n in ("grade", "age")}
        assert as_lists(copy.select("age").transform(table)).keys() == {"age", "bad"}
    assert '"job"' not in cutwise.export.to_sql(few, "t")
    assert few.validate(table)["column"].tolist() == ["grade", "age"]


def test_select_on_arrays_and_by_support():
    X = np.array([[1, 5, 1, np.nan], [2, 5, 9, 3]])
    bins = FixedDiscretizer([[1.5], [], [4], []]).fit(X)
    assert bins.get_support().tolist() == [True, False, True, True]
    assert bins.get_support(indices=True).tolist() == [0, 2, 3]
    few = bins.select(bins.get_support())
    for table in X, X[:, [0, 2, 3]]:
        assert few.transform(table).tolist() == [[0, 0, 1], [1, 1, 0]]
    assert few.get_feature_names_out().tolist() == ["x0", "x2", "x3"]
    assert few.transform_one({0: 2, 2: 0, 3: 1}) == {"x0": 1, "x2": 0, "x3": 0}


def test_select_refuses_what_it_cannot_keep():
    bins = TableDiscretizer().fit(TABLE, "bad")
    with pytest.raises(ValueError, match=r"among .* got 'aeg'"):
        bins.select(["aeg"])
    with pytest.raises(ValueError, match="a list with a binned column"):
        bins.select(["job"])


def test_a_card_is_fitted_again_on_its_selected_bins():
    card = cutwise.Scorecard(pos_label="yes").fit(TABLE, "bad")
    smaller = cutwise.Scorecard(card.select(["job", "age"])).fit(TABLE, "bad")
    assert list(smaller.card_.points) == ["job", "age"]
    assert smaller.table("age")["bin"].tolist() == card.table("age")["bin"].tolist()


def test_a_sparse_matrix_may_have_the_columns_that_select_left_out():
    X = np.random.default_rng(0).normal(size=(60, 3))
    narrow = cutwise.EqualWidthDiscretizer(3).fit(X).select([0, 2])
    assert narrow.transform(csr_array(X)).toarray().tolist() == narrow.transform(X).tolist()


@pytest.mark.parametrize("n_columns", [3, 4])
def test_sparse_output_lacks_a_column_that_was_the_target(n_columns):
    X = np.random.default_rng(0).normal(size=(60, 4))
    X[:, 3] = y = X[:, 0] > 0
    fitted = TableDiscretizer().fit(X, y)
    output = fitted.transform(csr_array(X[:, :n_columns]))
    assert output.toarray().tolist() == fitted.transform(X[:, :3]).tolist()
