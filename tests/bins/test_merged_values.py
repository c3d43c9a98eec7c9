"""Missing, special and unseen values that were named, pooled, or merged into a bin."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import cutwise
from cutwise import FixedDiscretizer, JointDiscretizer, TableDiscretizer
from export import export_suite, test_exports
from support.catalogue import FUZZY, column, make
from support.customers import as_lists

NAN = np.nan
ROWS = np.arange(420)
VALUES = np.array([5, 15, 25, NAN, -1, -2, 12])
X, Y = column(VALUES[ROWS % 7]), ROWS % 11 < ROWS % 7 + 2
PROBES = column(VALUES[:6])
DAY = np.datetime64("2024-01-01")
TABLE = pd.DataFrame(
    {
        "number": X[:, 0],
        "time": DAY + pd.to_timedelta(X[:, 0], "D"),
        "level": np.array(["a", "b", "c", None, "?", "!", "b"])[ROWS % 7],
    }
)
NEW = TABLE[:7].assign(level=["a", "b", "c", None, "?", "!", "new"])
# In each column, labels by their codes less the number of bins.
OTHERS = {
    "number": ["missing", "special -1", "special -2"],
    "time": ["missing", "special 2023-12-31", "special 2023-12-30"],
    "level": ["missing", "special ?", "special !"],
}
# Bins by their codes, and the others by their place in the lists above, as text.
MERGES = {
    "missing in a bin": [[1, "0"]],
    "a pool with missing": [["0", "2"]],
    "a pool without": [["1", "2"]],
    "all in bins": [[0, "1"], [1, 2, "0", "2"]],
}


def fixed(**parameters):
    return FixedDiscretizer([10, 20], special=[-1, -2], **parameters).fit(X, Y)


def codes(fitted):
    return fitted.transform(PROBES).ravel().tolist()


def mixed(merges=(), y=Y, **parameters):
    cuts = {"number": [10, 20], "time": [DAY + 10, DAY + 20], "level": [["a"], ["b"], ["c"]]}
    special = {"number": [-1, -2], "time": [DAY - 1, DAY - 2], "level": ["?", "!"]}
    fitted = TableDiscretizer(per_column=cuts, special=special, **parameters).fit(TABLE, y)
    for name, labels in OTHERS.items():
        for keys in merges:
            bins = [labels[int(key)] if isinstance(key, str) else key for key in keys]
            fitted = fitted.merge_bins(name, bins)
    return fitted


@pytest.mark.parametrize(
    ("bins", "expected", "label"),
    [
        ([1, "missing"], [0, 1, 2, 1, 4, 5], "[10, 20) + missing"),
        (["special -2", "missing"], [0, 1, 2, 3, 4, 3], "missing + special -2"),
        (["special -1", "special -2"], [0, 1, 2, 3, 4, 4], "special -1 + special -2"),
        ([1, "[20, inf)", "special -1"], [0, 1, 1, 2, 1, 4], "[10, inf) + special -1"),
    ],
)
def test_codes_and_labels(bins, expected, label):
    merged = fixed().merge_bins(0, bins)
    assert codes(merged) == expected
    assert label in merged.table()["interval"]
    assert codes(merged.set_params(encode="label")).count(label) == max(np.bincount(expected))


@pytest.mark.parametrize("encode", ["ordinal", "woe", "mean"])
@pytest.mark.parametrize(
    ("bins", "instead"), [([1, "missing"], 15), (["missing", "special -1"], -1)]
)
def test_a_merge_equals_replacing_the_values(encode, bins, instead):
    merged = fixed(encode=encode).merge_bins(0, bins)
    filled = np.where(np.isnan(X) | (instead == X), 15 if instead == 15 else NAN, X)
    expected = fixed(encode=encode).fit(filled, Y)
    assert (merged.transform(X) == expected.transform(filled)).all()
    for key in ("weight", "woe", "iv"):
        assert (merged.table()[key] == expected.table()[key]).all()
    later = np.arange(len(X)) % 7 > 1
    assert merged.stability(X[later])["psi"] == expected.stability(filled[later])["psi"]


def test_means_of_amounts_are_pooled():
    amounts = ROWS % 7 + ROWS / 100
    merged = mixed([[1, "0"]], amounts, encode="mean")
    mean = amounts[np.isin(ROWS % 7, [1, 3, 6])].mean()
    assert merged.transform(TABLE).to_numpy()[[1, 3]] == pytest.approx(mean)


@pytest.mark.parametrize("merges", MERGES.values(), ids=MERGES)
@pytest.mark.parametrize("missing", ["bin", "propagate", "merge"])
def test_every_kind_and_encoding_agrees_with_the_codes(merges, missing):
    fitted = mixed(merges, missing=missing)
    found = fitted.transform(TABLE[:7]).to_numpy(float)
    assert np.array_equal(found, found[:, [0, 0, 0]], equal_nan=True)
    alike = np.nan_to_num(found[:, :1], nan=-1) == np.nan_to_num(found[:, 0], nan=-1)
    for encode in ("label", "onehot", "woe", "ordinal"):
        encoded = fitted.set_params(encode=encode).transform(TABLE[:7])
        rows = np.array([str(row) for row in encoded.to_numpy().tolist()])
        same = rows[:, None] == rows
        # Two bins may have the same weight of evidence.
        assert same[alike].all() if encode == "woe" else (same == alike).all()
        assert encode != "onehot" or (encoded.sum() > 0).all()
        assert as_lists(fitted.transform(fitted.inverse_transform(encoded))) == as_lists(encoded)


@pytest.mark.parametrize("engine", [test_exports.DuckDB, test_exports.SQLite, test_exports.Polars])
@pytest.mark.parametrize(
    ("merges", "missing"),
    [*zip(MERGES.values(), ["propagate"] * 2 + ["bin"] * 2, strict=True), ([["0", "1"]], "merge")],
)
def test_exports_agree(engine, merges, missing):
    fitted = mixed(merges, missing=missing).merge_bins("level", [0, "unseen"])
    fitted, engine = fitted.name_bins("number", {"[-inf, 10)": "it's low"}), engine()
    for encode in ("ordinal", "label", "woe", "onehot", "ramp"):
        table = engine.stored(pa.Table.from_pandas(NEW))
        export_suite.check(engine, fitted.set_params(encode=encode), table, exact=encode != "ramp")


@pytest.mark.parametrize("name", FUZZY)
def test_a_merged_value_belongs_wholly_to_its_set(name):
    fitted = make(name, special=[-1, -2]).fit(TABLE[["number"]], X[:, 0] > 13)
    merged = fitted.merge_bins(0, [1, "special -1"]).merge_bins(0, [0, "missing"])
    expected = np.eye(fitted.n_bins_[0] + 1)[[0, 1, -1]]
    assert (merged.transform(TABLE[["number"]][3:6]) == expected).all()
    export_suite.check(test_exports.DuckDB(), merged, exact=False)


def test_a_merged_value_is_halfway_up_its_ramp():
    merged = fixed(encode="ramp").merge_bins(0, [1, "special -1"]).merge_bins(0, [2, "missing"])
    assert merged.transform(PROBES[3:]).tolist() == [[1, 1, 0.5, 0], [1, 0.5, 0, 0], [0, 0, 0, 1]]


def test_an_edit_stands_above_a_policy_but_for_a_refusal():
    for missing in ("propagate", "merge"):
        assert codes(fixed(missing=missing).merge_bins(0, [0, "missing"]))[3] == 0
    pooled = fixed(encode="label").merge_bins(0, ["missing", "special -1"])
    assert codes(pooled.set_params(missing="propagate"))[3:] == [None, None, "special -2"]
    assert codes(pooled.set_params(missing="merge"))[3:5] == ["[10, 20)"] * 2
    strict = pooled.set_params(missing="error").set_output(transform="pandas")
    assert strict.transform([[-1]])["x0"].tolist() == ["missing + special -1"]
    with pytest.raises(ValueError, match="missing"):
        strict.transform([[NAN]])


def test_unseen_levels_follow_missing_ones_unless_they_are_merged():
    fitted = mixed([[1, "0"]], unseen="missing")
    assert fitted.transform(NEW)["level"].tolist() == [0, 1, 2, 1, 4, 5, 1]
    assert fitted.merge_bins("level", [2, "unseen"]).transform(NEW)["level"].iloc[-1] == 2


def test_names():
    named = mixed([["1", "2"]], encode="label").name_bins("level", {"unseen": "other"})
    named = named.name_bins("number", {"missing": "no record", "special -1": "refused"})
    assert named.transform(NEW)["number"].tolist()[3:6] == ["no record", "refused", "refused"]
    assert named.transform(NEW)["level"].iloc[-1] == "other"
    assert named.table("number")["name"].tolist() == [*[None] * 3, "no record", "refused", None]
    assert "Code 4 includes code 5." in str(named.table("number"))
    columns = named.set_params(encode="onehot").get_feature_names_out().tolist()
    assert columns[3:6] == ["number_no record", "number_refused", "time_0"]
    assert named.name_bins("number", None).partitions_["number"].other_names is None


def test_a_bin_keeps_its_name_and_a_changed_pool_does_not():
    named = fixed(encode="label").name_bins(0, {0: "low", "missing": "none", "special -1": "one"})
    assert codes(named.merge_bins(0, ["low", "none"]))[3:5] == ["low", "one"]
    assert codes(named.merge_bins(0, ["one", "none"]))[3] == "missing + special -1"
    with pytest.raises(ValueError, match="its name would never show"):
        named.merge_bins(0, ["low", "none"]).name_bins(0, {"missing": "gone"})
    with pytest.raises(ValueError, match="would be called 'low'"):
        named.name_bins(0, {"special -2": "low"})


def test_a_pool_moves_whole_and_a_value_leaves_a_bin_alone():
    pooled = fixed().merge_bins(0, ["missing", "special -1"])
    in_bin = pooled.merge_bins(0, [0, "special -1"])
    assert codes(in_bin) == [0, 1, 2, 0, 0, 5]
    assert codes(in_bin.merge_bins(0, [2, "missing"])) == [0, 1, 2, 2, 0, 5]
    assert codes(in_bin.merge_bins(0, ["special -2", "missing"])) == [0, 1, 2, 3, 0, 3]
    all_three = pooled.merge_bins(0, ["special -1", "special -2"])
    assert codes(all_three.unmerge(0, "missing")) == [0, 1, 2, 3, 4, 4]
    assert in_bin.unmerge(0, ["missing", "special -1"]).partitions_ == fixed().partitions_


@pytest.mark.parametrize(
    ("edit", "label"),
    [
        (lambda fitted: fitted.add_cut(0, 3), "[10, 20) + missing"),
        (lambda fitted: fitted.move_cut(0, 10, 14), "[14, 20) + missing"),
        (lambda fitted: fitted.remove_cut(0, 10), "[-inf, 20) + missing"),
        (lambda fitted: fitted.set_cuts(0, [1, 2, 22]), "[2, 22) + missing"),
        (lambda fitted: fitted.move_cut(0, 20, 21).round_cuts(0, -1), "[10, 20) + missing"),
        (lambda fitted: fitted.merge_bins(0, ["[10, 20) + missing", 2]), "[10, inf) + missing"),
    ],
)
def test_merged_values_follow_their_bin(edit, label):
    merged = fixed(encode="label").merge_bins(0, [1, "missing"])
    edited = edit(merged.merge_bins(0, ["special -1", "special -2"]))
    assert codes(edited)[3:] == [label, *["special -1 + special -2"] * 2]


def test_merged_values_follow_their_group():
    def label(fitted):
        return fitted.transform(NEW)["level"][3]

    merged = mixed([[1, "0"]], encode="label")
    assert label(merged.move_level("level", "a", "b")) == "{b, a} + missing"
    assert label(merged.move_level("level", "b", "c")) == "{c, b} + missing"
    assert label(merged.set_groups("level", [["c"], ["a", "b"]])) == "{a, b} + missing"
    with pytest.warns(UserWarning, match="the bin that held missing was split"):
        split = merged.merge_bins("level", [0, 1]).set_groups("level", [["a"], ["b"]])
    assert label(split) == "missing"


def test_splitting_their_bin_sets_them_apart_with_a_warning():
    with pytest.warns(UserWarning, match="held missing and special -1 was split"):
        split = fixed().merge_bins(0, [1, "missing", "special -1"]).add_cut(0, 13, X, Y)
    assert split.partitions_ == fixed().add_cut(0, 13, X, Y).partitions_
    assert split.edits_[-1].description.endswith("which set apart missing and special -1")


keys = st.sampled_from([0, *OTHERS["number"]])


@settings(max_examples=30)
@given(st.lists(st.lists(keys, min_size=2, unique=True), max_size=4))
def test_counts_are_those_of_the_output_whatever_was_merged(merges):
    fitted = fixed()
    for bins in merges:
        fitted = fitted.merge_bins(0, bins)
    weights = np.bincount(fitted.transform(X)[:, 0], minlength=6)
    assert (fitted.table()["weight"] == weights).all()
    assert fitted.recount(X, Y).partitions_ == fitted.partitions_


def test_joint_terms_count_merged_rows_where_they_went():
    table = TABLE[["number"]].assign(other=ROWS % 11 + ROWS % 5)
    fitted = JointDiscretizer(penalty=0.001, special=[-1, -2], encode="effect").fit(table, Y)
    merged = fitted.merge_bins("number", [0, "missing"])
    with pytest.raises(ValueError, match="has no terms"):
        merged.transform(table)
    merged = merged.merge_bins("number", ["special -1", "special -2"], table, Y)
    terms = np.asarray(merged.transform(table))[:, 0]
    assert terms[3] == terms[0] != np.asarray(fitted.transform(table))[0, 0]
    assert terms[4] == terms[5]
    bins = merged.partitions_["number"]
    assert bins.terms[[bins.n_bins, -1], 0].tolist() == [0, 0]


def test_plots_show_one_bar_for_what_was_merged():
    merged = fixed().merge_bins(0, [1, "missing"]).merge_bins(0, ["special -1", "special -2"])
    ax = cutwise.plot.woe(merged.name_bins(0, {"special -1": "refused"}), ax=Figure().subplots())
    texts = [label.get_text() for label in ax.get_xticklabels()]
    assert texts == ["[-∞, 10)", "[10, 20) + missing", "[20, ∞)", "refused"]
    ax = cutwise.plot.histogram(merged, 0, X, Y, ax=Figure().subplots())
    assert ax.get_xlabel() == "not shown: 60 missing, 120 special"


def test_files_and_pickles(tmp_path):
    fitted = mixed([[0, "1"], ["0", "2"]], encode="label").name_bins("time", {"missing": "never"})
    cutwise.save(fitted, tmp_path / "bins.json")
    for again in (cutwise.load(tmp_path / "bins.json"), pickle.loads(pickle.dumps(fitted))):
        assert again.partitions_ == fitted.partitions_
        assert again.transform(NEW).equals(fitted.transform(NEW))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("merged", [4, 4, 5]),
        ("merged", [0, 3, 5]),
        ("merged", [3, 4, 5]),
        ("merged", [0]),
        ("other_names", ["special -1", None, None]),
        ("edits", [{"name": "add_cut"}]),
    ],
)
def test_a_damaged_file_is_refused(key, value, tmp_path):
    path = tmp_path / "bins.json"
    cutwise.save(fixed().merge_bins(0, [0, "missing"]), path)
    document = json.loads(path.read_text())
    document["partitions"][0][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"damaged: partitions\[0\]\.{key}"):
        cutwise.load(path)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("merge_bins", ["missing"], "two or more"),
        ("merge_bins", [0, 2, "missing"], "no gap"),
        ("merge_bins", [0, "special -3"], "or one of .'missing', 'special -1', 'special -2'."),
        ("merge_bins", [2, 3], "a code from 0 to 2"),
        ("unmerge", "missing", "it has none"),
    ],
)
def test_refusals(method, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(fixed(), method)(0, argument)
