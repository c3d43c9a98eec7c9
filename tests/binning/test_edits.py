import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from cutwise import FixedDiscretizer, FuzzyCutDiscretizer, TableDiscretizer
from support.catalogue import ALL, CRISP, FUZZY, column, make
from support.loans import SENTINEL, loans, numbers_and_labels

X, Y = numbers_and_labels()


def fixed(cuts=(30, 40, 50), **parameters):
    return FixedDiscretizer(cuts, special=[SENTINEL], **parameters).fit(X[["age"]], Y)


@pytest.mark.parametrize("name", ALL)
def test_an_edit_equals_a_fit_with_those_cuts_and_leaves_the_original(name):
    fitted = make(name, special=[SENTINEL], encode="label").fit(X, Y)
    before = copy.deepcopy(fitted)
    edited = fitted.set_cuts("age", [30, 41]).add_cut("age", 60).move_cut("age", 41, 40, X, Y)
    assert type(edited) is type(fitted)
    fields = dict(edited.table("age").fields)
    # Ramps outlast an edit.
    assert (fields.pop("half_width", None) is not None) == (name == "fuzzy-cut")
    assert fields == fixed([30, 40, 60]).table().fields
    assert (
        edited.transform(X)[:, 1] == fixed([30, 40, 60], encode="label").transform(X[["age"]]).T
    ).all()
    assert edited.partitions_["amount"] == fitted.partitions_["amount"]
    assert fitted.partitions_ == before.partitions_


values = st.sampled_from([np.nan, -np.inf, np.inf, -9, -0.0, 0.1, 0.7, 1, 2, 3])


@pytest.mark.slow
@given(
    st.lists(st.tuples(values, st.booleans(), st.sampled_from([0, 0.5, 2])), max_size=20),
    st.sets(st.sampled_from([-1, 0, 0.1, 0.7, 2, 50])),
    st.sampled_from(["left", "right"]),
    st.sampled_from([np.float32, np.float64]),
)
def test_new_counts_are_those_of_the_kernels(rows, cuts, closed, dtype):
    x, y, weights = zip(*rows, (np.nan, False, 1), (-9, True, 1), strict=True)
    data = column(x, dtype), y, weights
    fitted = FixedDiscretizer([1], closed, special=[-9]).fit(*data)
    expected = FixedDiscretizer(sorted(cuts), closed, special=[-9]).fit(*data)
    assert fitted.set_cuts(0, sorted(cuts), *data).partitions_ == expected.partitions_


def test_joining_bins_needs_no_data():
    assert fixed().remove_cut("age", 40).partitions_ == fixed([30, 50]).partitions_
    assert fixed().merge_bins("age", [3, 1, 2]).partitions_ == fixed([30]).partitions_
    assert fixed().merge_bins(0, ["[-inf, 30)", 1]).partitions_ == fixed([40, 50]).partitions_
    assert fixed().set_cuts("age", []).partitions_ == fixed([]).partitions_
    assert fixed().round_cuts().partitions_ == fixed().partitions_


@pytest.mark.parametrize(
    "edit",
    [
        lambda fitted: fitted.add_cut("age", 45),
        lambda fitted: fitted.move_cut("age", 40, 45),
        lambda fitted: fitted.round_cuts("age", -2),
        lambda fitted: fitted.add_cut("age", 45).remove_cut("age", 30),
    ],
)
@pytest.mark.filterwarnings("ignore:Rounding leaves no training row")
def test_stale_counts_are_never_shown(edit):
    edited, ages = edit(fixed(encode="woe")), X[["age"]]
    assert edited.table().columns == ["code", "interval"]
    assert "iv" not in edited.overview()
    assert "recount(X, y)" in str(edited)
    for use in (edited.transform, edited.stability):
        with pytest.raises(ValueError, match="column 'age' has no counts"):
            use(ages)
    expected = fixed(edited.cuts_[0], encode="woe").transform(ages)
    assert (edited.recount(X, Y).transform(ages) == expected).all()


@pytest.mark.parametrize("name", CRISP)
def test_a_cut_that_leaves_a_bin_empty_is_kept(name):
    edited = make(name, encode="woe").fit(X, Y).add_cut("age", 500, X, Y)
    assert edited.cuts_[1][-1] == 500
    assert edited.table("age")["weight"][-2] == 0
    assert np.isfinite(edited.transform(X.assign(age=600))).all()


@pytest.mark.parametrize(
    ("cuts", "closed", "options", "rounded"),
    [
        ([-2.5, -0.5, 24.5], "left", {}, [-2, 0, 25]),
        ([-2.5, -0.5, 24.5], "right", {}, [-3, -1, 24]),
        ([0.145, 2.675], "left", {"decimals": 2}, [0.15, 2.68]),
        ([1234, 1249, 1280], "left", {"decimals": -2}, [1200, 1300]),
        ([-0.001234, 0, 98765, 1.7e308], "left", {"significant": 1}, [-0.001, 0, 1e5, 1.7e308]),
    ],
)
def test_rounding(cuts, closed, options, rounded):
    assert fixed(cuts, closed=closed).round_cuts("age", **options).cuts_[0].tolist() == rounded


def test_a_float32_column_takes_cuts_as_they_print():
    x = column([0.6, 0.7, 0.8], np.float32)
    edited = FixedDiscretizer([0.1], encode="label").fit(x).move_cut(0, 0.1, 0.66).round_cuts(0, 1)
    assert edited.transform(x).ravel().tolist() == ["[-inf, 0.7)", "[0.7, inf)", "[0.7, inf)"]
    assert edited.remove_cut(0, 0.7).n_bins_ == [1]


def test_names_follow_their_bins():
    named = fixed(encode="label").name_bins("age", ["a", "b", "c", "d"])

    def names(fitted):
        return fitted.partitions_["age"].names

    assert named.transform(pd.DataFrame({"age": [35, None]})).tolist() == [["b"], ["missing"]]
    assert names(named.move_cut("age", 40, 45)) == ("a", "b", "c", "d")
    assert names(named.add_cut("age", 35)) == ("a", None, None, "c", "d")
    assert names(named.add_cut("age", 1)) == (None, None, "b", "c", "d")
    assert names(named.merge_bins("age", ["c", "d"])) == ("a", "b", None)
    assert names(named.name_bins("age", {"b": "B", "[40, 50)": None})) == ("a", "B", None, "d")
    assert names(named.name_bins("age", None)) is None
    assert named.add_cut("age", 35).partitions_["age"].labels[1] == "[30, 35)"


@pytest.mark.parametrize("name", FUZZY)
def test_fuzzy_sets_can_be_named(name):
    fitted = make(name).fit(X[["amount"]], Y)
    names = ["low", "medium", "high", "top"][: fitted.n_bins_[0]]
    named = fitted.name_bins("amount", names).set_output(transform="pandas")
    assert list(named.transform(X[["amount"]])) == [f"amount_{text}" for text in names]
    assert (named.transform(X[["amount"]]) == fitted.transform(X[["amount"]])).all(axis=None)


def test_ramps_move_with_their_cuts_and_never_overlap():
    x = column([0, 100])
    fitted = FuzzyCutDiscretizer(FixedDiscretizer([40, 80])).fit(x)
    assert fitted.partitions_["x0"].sets.half_widths == (10, 5)
    edited = fitted.move_cut(0, 40, 72).add_cut(0, 20)
    assert edited.partitions_["x0"].sets.half_widths == (5, 4, 4)
    assert edited.transform([[20], [72]]).tolist() == [[0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0]]
    assert edited.transform(column(range(101))).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", ["mufcm", "fcm"])
def test_cuts_and_centred_sets_never_disagree(name):
    with pytest.raises(ValueError, match="follow from its sets' centres"):
        make(name).fit(X).add_cut("age", 30)
    crisp = make(name, encode="ordinal").fit(X).add_cut("age", 30)
    assert [len(centers) for centers in crisp.centers_] == [3, 0, 3]
    with pytest.raises(ValueError, match="column 'age' has no fuzzy sets"):
        crisp.set_params(encode="membership").transform(X)


def test_a_table_remembers_its_target_and_weight():
    table = loans().assign(w=2.0)
    fitted = TableDiscretizer(special=[SENTINEL]).fit(table, "bad", "w")
    edited = fitted.set_cuts("age", [30, 40, 50], table)
    assert (edited.table("age")["class_yes"] == 2 * fixed().table()["class_yes"]).all()
    assert edited.transform(table)["age"].max() == 5


def test_one_column_can_come_alone_and_labels_can_come_late():
    unlabelled = FixedDiscretizer([1], special=[SENTINEL]).fit(X)
    assert unlabelled.set_cuts("age", [30, 40, 50], X["age"], Y).table("age") == fixed().table()


def test_a_frozen_edit_survives_a_pipelines_fit():
    edited = fixed().set_cuts("age", [33])
    assert make_pipeline(FrozenEstimator(edited)).fit_transform(X[["age"]], Y).max() == 3
    assert edited.fit(X[["age"]], Y).cuts_[0].tolist() == [33]


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("add_cut", [40], ValueError, "already has the cut 40"),
        ("add_cut", [np.inf], ValueError, "must be finite"),
        ("add_cut", [np.nan], ValueError, "must be finite"),
        ("add_cut", [10**400], ValueError, "must be finite"),
        ("add_cut", ["45"], TypeError, "must be a number"),
        ("add_cut", [45, X], ValueError, "pass y along with X"),
        ("add_cut", [45, None, Y], ValueError, "Pass X too"),
        ("add_cut", [45, X, Y[:9]], ValueError, "y has 9 rows"),
        ("add_cut", [45, X, Y == "yes"], ValueError, r"fitted with \['no', 'yes'\]"),
        ("move_cut", [1, 45], ValueError, "no cut at 1. Its cuts are: 30, 40, 50"),
        ("move_cut", [40, 50], ValueError, "on or past a neighbour"),
        ("remove_cut", [41], ValueError, "no cut at 41"),
        ("set_cuts", [[2, 1]], ValueError, "increasing"),
        ("merge_bins", [[0, 2]], ValueError, "neighbours"),
        ("merge_bins", [[3, 4]], ValueError, "a code from 0 to 3"),
        ("merge_bins", [1], TypeError, "a list of codes or labels"),
        ("merge_bins", [[0, 1], 2], ValueError, "X must have rows"),
        ("round_cuts", [0.5], TypeError, "decimals must be an integer"),
        ("name_bins", [["a", "b"]], ValueError, "each of the 4 bins"),
        ("name_bins", ["abcd"], TypeError, "a list or a dict"),
        ("name_bins", [[1, 2, 3, 4]], TypeError, "text or None"),
        ("name_bins", [{0: ""}], ValueError, "may not be empty"),
        ("name_bins", [{0: "a", 1: "a"}], ValueError, "would be called 'a'"),
        ("name_bins", [{0: "missing"}], ValueError, "would be called 'missing'"),
        ("name_bins", [{0: "1"}], ValueError, "would be called '1'"),
    ],
)
def test_refusals(method, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(fixed(), method)("age", *arguments)
