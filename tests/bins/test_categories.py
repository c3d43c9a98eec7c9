from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.naive_bayes import CategoricalNB

import cutwise
from cutwise import TableDiscretizer
from support.catalogue import EVERY, METHODS, make, target_for

AB = pd.DataFrame({"c": np.repeat(["a"] * 4 + ["b"] * 4, 50)})
AB_Y = np.repeat([0, 0, 0, 1, 0, 1, 1, 1], 50)


def fit(column, y=None, method=None, weights=None, **parameters):
    table = column if hasattr(column, "columns") else pd.DataFrame({"c": column})
    return TableDiscretizer(method, **{"kinds": "all"} | parameters).fit(table, y, weights)


def coded(fitted, values):
    return fitted.transform(pd.DataFrame({"c": values}))["c"].tolist()


def with_rates(rates, size=200):
    """Each level has exactly its event rate."""
    levels = np.repeat(list(rates), size)
    return levels, np.concatenate([np.arange(size) < rate * size for rate in rates.values()])


def test_a_new_level_has_its_own_code_and_no_evidence(backend):
    fitted = fit(AB, AB_Y)
    assert fitted.groups_ == {"c": [["a"], ["b"]]}
    assert fitted.cuts_[0].size == 0
    assert coded(fitted, ["a", "b", None, "c"]) == [0, 1, 2, 3]
    woe = coded(fitted.set_params(encode="woe"), ["a", "b", None, "c"])
    assert woe == pytest.approx([np.log(3), -np.log(3), 0, 0])
    assert coded(fitted.set_params(encode="label"), ["a", None, "c"]) == [
        "{a}",
        "missing",
        "unseen",
    ]
    assert coded(fitted.set_params(encode="mean"), ["a", "c"]) == [0.25, 0.5]


def test_policies_for_new_levels():
    new = pd.DataFrame({"c": ["b", "c"]})
    assert coded(fit(AB, AB_Y, unseen="missing"), new["c"]) == [1, 2]
    assert np.isnan(coded(fit(AB, AB_Y, unseen="missing", missing="propagate"), ["c"])).all()
    indicators = fit(AB, AB_Y, encode="onehot", missing="propagate").transform(new)
    assert indicators.to_dict("list") == {"c_0": [0, 0], "c_1": [1, 0]}
    for strict in ({"unseen": "error"}, {"unseen": "missing", "missing": "error"}):
        with pytest.raises(ValueError, match="column 'c' has the level 'c' in row 1"):
            fit(AB, AB_Y, **strict).transform(new)


def test_naive_bayes_meets_no_new_code():
    fitted = fit(AB, AB_Y, missing="merge", unseen="missing")
    model = CategoricalNB().fit(fitted.transform(AB), AB_Y)
    assert len(model.predict(fitted.transform(pd.DataFrame({"c": [None, "c"]})))) == 2


@pytest.mark.parametrize("continuous", [False, True])
def test_identifiers_and_noise_stay_one_group(continuous):
    rng = np.random.default_rng(0)
    for levels in (np.arange(1000), rng.integers(0, 500, 20_000)):
        y = rng.normal(size=len(levels))
        fitted = fit(levels.astype(str), y if continuous else y > 0, categorical=["c"])
        assert [len(group) for group in fitted.groups_["c"]] == [len(set(levels))]


def test_text_that_looks_missing_is_a_level():
    column = pd.Series(["nan", "", None, np.nan] * 20, dtype=object)
    fitted = fit(column)
    assert fitted.groups_["c"] == [[""], ["nan"]]
    assert coded(fitted, column[:4]) == [1, 0, 2, 2]
    assert fitted.partitions_["c"].labels == ['{""}', "{nan}", "missing", "unseen"]


@pytest.mark.parametrize("method", [name for name in EVERY if METHODS[name].supervised])
def test_supervised_methods_join_levels_of_one_rate(method, backend):
    levels, y = with_rates({"a": 0.9, "b": 0.1, "c": 0.9, "d": 0.1})
    assert fit(levels, target_for(method, y), method).groups_["c"] == [["b", "d"], ["a", "c"]]


@pytest.mark.parametrize("method", ["mdlp", "chimerge", "gini"])
def test_more_classes(method):
    rng = np.random.default_rng(0)
    level = rng.integers(0, 6, 6000)
    y = np.where(rng.random(6000) < 0.8, level % 3, rng.integers(0, 3, 6000))
    for names in (np.array(["x", "y", "z"]), np.array(["z", "x", "y"])):
        found = fit(np.array(list("abcdef"))[level], names[y], method, max_bins=3).groups_["c"]
        assert sorted(found) == [["a", "d"], ["b", "e"], ["c", "f"]]


@pytest.mark.parametrize("method", ["width", "frequency", "kmeans", "mufcm"])
def test_unsupervised_methods_keep_the_heaviest_levels(method):
    levels = ["a"] * 20 + ["b"] * 50 + ["c"] * 30 + ["d"] * 12 + list("efghijk") * 9
    assert fit(levels, None, method, n_bins=3).groups_["c"] == [["b"], ["c"], list("adefghijk")]


def test_rare_levels_are_pooled_before_the_target_is_seen():
    levels, y = with_rates({"a": 0.5, "b": 0.0, "c": 1.0}, 40)
    assert len(fit(levels, y, "chimerge").groups_["c"]) == 3
    for size in (41, 0.4):
        assert fit(levels, y, "chimerge", min_level_size=size).groups_["c"] == [["a", "b", "c"]]


@pytest.mark.parametrize(
    "ordered",
    [
        lambda levels, order: pd.DataFrame({"c": pd.Categorical(levels, order, ordered=True)}),
        lambda levels, order: pl.DataFrame({"c": pl.Series(levels, dtype=pl.Enum(order))}),
        lambda levels, order: pa.table({"c": pd.Categorical(levels, order, ordered=True)}),
    ],
)
def test_an_ordered_category_is_cut_into_runs(ordered):
    levels, y = with_rates({"one": 0.1, "two": 0.1, "three": 0.9, "five": 0.1})
    table = ordered([*levels, "four"], ["zero", "one", "two", "three", "four", "five"])
    assert fit(table, [*y, True]).groups_["c"] == [["one", "two"], ["three"], ["four", "five"]]


TEXT = ["b", "a", None, "c"] * 30


@pytest.mark.parametrize(
    "table",
    [
        *(pd.DataFrame({"c": pd.Series(TEXT, dtype=t)}) for t in (object, "string", "category")),
        pd.DataFrame({"c": pd.Categorical(TEXT, ["unused", "c", "b", "a"])}),
        pd.DataFrame({"c": pd.Series(TEXT, dtype=pd.ArrowDtype(pa.string()))}),
        *(pl.DataFrame({"c": pl.Series(TEXT, dtype=t)}) for t in (pl.String, pl.Categorical)),
        *(pa.table({"c": pa.array(TEXT, t)}) for t in (pa.string(), pa.large_string())),
        pa.table({"c": pa.chunked_array([TEXT[:1], TEXT[1:]])}),
        pa.table(
            {"c": pa.chunked_array([pa.array(p).dictionary_encode() for p in (TEXT[:2], TEXT[2:])])}
        ),
    ],
)
def test_every_type_of_text(table):
    fitted = fit(table, [1, 0, 0, 1] * 30)
    assert fitted.partitions_ == fit(TEXT, [1, 0, 0, 1] * 30).partitions_
    assert pa.table(fitted.transform(table))["c"].to_pylist()[:4] == [1, 0, 2, 1]


def test_an_array_of_objects():
    X = np.array([[level, float(row)] for row, level in enumerate(TEXT)], dtype=object)
    fitted = TableDiscretizer(kinds="all", n_bins=2).fit(X)
    assert fitted.groups_ == {"x0": [["a"], ["b", "c"]]}
    assert fitted.transform(X[:3]).tolist() == [[1, 0], [0, 0], [2, 0]]


def test_a_polars_level_that_comes_late():
    table = pl.DataFrame({"c": ["a"] * 30_000 + ["b"] * 10 + [None]})
    assert fit(table).partitions_["c"].counts.ravel().tolist() == [30_000, 10, 1, 0]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_booleans_and_numbers_as_levels(library):
    codes = [2**53 + 1, 2**53, 7] * 20
    table = library({"flag": [True, False, None] * 20, "zip": codes, "rate": [1.0, 2.5, None] * 20})
    fitted = fit(table, categorical=["zip", "rate"])
    expected = {"flag": [[False], [True]], "zip": [[7], [2**53], [2**53 + 1]], "rate": [[1], [2.5]]}
    assert repr(fitted.groups_) == repr(expected)
    new = library({"flag": [1, 0], "zip": [7.0, 8.0], "rate": [Decimal("2.5"), Decimal(1)]})
    assert pa.table(fitted.transform(new)).to_pydict() == {
        "flag": [1, 0],
        "zip": [0, 4],
        "rate": [1, 0],
    }


def test_which_columns_are_binned():
    table = AB.assign(n=AB_Y, flag=AB_Y > 0, day=pd.Timestamp("2020-01-01"))

    def kinds(**parameters):
        fitted = TableDiscretizer(**parameters).fit(table)
        return {name: type(bins).__name__[0] for name, bins in fitted.partitions_.items()}

    assert kinds() == {"n": "P"}
    assert kinds(kinds="all") == {"c": "G", "n": "P", "flag": "G", "day": "T"}
    assert kinds(kinds=["category", "time"], exclude=["c"]) == {"flag": "G", "day": "T"}
    assert kinds(columns=["c", "flag"], per_column={"day": "width"}) == {
        "c": "G",
        "flag": "P",
        "day": "T",
    }
    assert kinds(categorical="n") == {"n": "G"}
    note = "Not binned: 'flag', 'day'. To bin categories and times, set kinds=\"all\"."
    assert TableDiscretizer(exclude="c").fit(table).overview().notes == (note,)


def test_weights_are_frequencies_and_order_does_not_matter():
    rng = np.random.default_rng(1)
    levels, weights = rng.choice(list("abcdefg"), 300), rng.integers(0, 4, 300)
    y, weights[levels == "g"] = rng.random(300) < np.where(levels < "c", 0.8, 0.2), 0
    rows = rng.permutation(np.repeat(np.arange(300), weights))
    counted = fit(levels, y, weights=weights, weight_type="frequency")
    assert counted.partitions_ == fit(levels[rows], y[rows]).partitions_


def test_special_levels_and_a_common_list():
    table = pd.DataFrame({"c": ["a", "?", "b"] * 10, "n": [1, -1, 2] * 10, "zip": [5, -1, 6] * 10})
    fitted = fit(table, special=[-1, "?"], categorical=["zip"])
    assert [bins.special for bins in fitted.partitions_.values()] == [("?",), (-1,), (-1,)]
    assert fitted.transform(table).iloc[1].tolist() == [3, 3, 3]
    assert fitted.transform(table.assign(c="new"))["c"][0] == 4


def test_given_groups():
    fitted = fit(list("abcd"), per_column={"c": [["c", "a"], ["z"]]})
    assert fitted.groups_["c"] == [["c", "a"], ["z"], ["b", "d"]]


def test_labels_tell_groups_apart():
    groups = [["a", "b"], ["a, b"], ["missing"], [" x"], [*map(str, range(20))]]
    labels = fit(["a"], per_column={"c": groups}).partitions_["c"].labels
    assert labels[:5] == [
        "{a, b}",
        '{"a, b"}',
        "{missing}",
        '{" x"}',
        "{0, 1, 2, 3, 4, 5, 6, … 13 more}",
    ]


def test_edits():
    levels, y = with_rates({"a": 0.1, "b": 0.1, "c": 0.5, "d": 0.9})
    table = pd.DataFrame({"c": levels})
    fitted = fit(table, y, encode="woe").name_bins("c", ["safe", "fair", "risky"])
    merged = fitted.merge_bins("c", ["safe", 2])
    assert merged.partitions_["c"].labels[:2] == ["{a, b, d}", "fair"]
    assert merged.partitions_ == merged.recount(table, y).partitions_
    moved = fitted.move_level("c", "b", "fair", table, y)
    assert moved.groups_["c"] == [["a"], ["c", "b"], ["d"]]
    assert moved.table("c")["event_rate"][:3].tolist() == [0.1, 0.3, 0.9]
    assert moved.partitions_["c"].names == ("safe", "fair", "risky")
    assert fitted.move_level("c", "c", "d").table("c")["weight"][:2].tolist() == [400, 400]
    assert fitted.move_level("c", ["a", "new"], None).groups_["c"][3] == ["a", "new"]
    assert fitted.set_groups("c", [["d"], ["a", "b"]]).partitions_["c"].names == (
        "risky",
        "safe",
        "fair",
    )
    with pytest.raises(ValueError, match="column 'c' has no counts"):
        fitted.move_level("c", "b", 1).transform(table)
    assert fitted.round_cuts().partitions_ == fitted.partitions_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(pd.Series([1, "1"], dtype=object)), r"mixes numbers \(1\) and text"),
        (lambda: fit(pd.Series([1, True], dtype=object)), "mixes numbers .* and booleans"),
        (lambda: fit(pd.Series(["a", ["b"]])), "must hold levels, but holds an unhashable"),
        (lambda: coded(fit(AB), [1]), "holds numbers, but its levels were fitted as text"),
        (
            lambda: fit(np.arange(100_001).astype(str), categorical=["c"]),
            "limit of 100,000 levels.*name it in exclude",
        ),
        (lambda: fit(AB, special={"c": [1]}), "with its special values, mixes"),
        (lambda: fit(AB, method=make("fixed")), "must be groups, each a list of levels"),
        (lambda: fit(AB, per_column={"c": [["a"], ["a"]]}), "distinct levels"),
        (lambda: fit(AB, kinds="text"), "kinds must be one of"),
        (lambda: fit(AB, unseen="drop"), "unseen must be one of"),
        (lambda: fit(AB, min_level_size=-1), "min_level_size must be"),
        (lambda: fit(["a", None], missing="error"), "column 'c' has a missing value .* row 1"),
        (lambda: fit(AB).add_cut("c", 1), "has groups of levels, not cuts"),
        (lambda: fit([1.0]).move_level("c", 1, 0), "has cuts, not groups"),
        (lambda: fit(AB).move_level("c", 1, 0), "mixes"),
        (lambda: cutwise.Groups(groups=[["a"], ["a"]]), "free of repeated levels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.slow
def test_identifiers_cannot_fill_a_stream():
    stream = TableDiscretizer(categorical=["id"])
    ids = pd.DataFrame({"id": np.arange(120_000).astype(str)})
    stream.partial_fit(ids[:60_000])
    with pytest.raises(ValueError, match="column 'id' has more than the limit"):
        stream.partial_fit(ids[60_000:])


@pytest.mark.parametrize("binned", [["c"], ["c", "n"]])
def test_sparse_indicators_of_a_table_decode_as_dense_ones(binned):
    table = AB.assign(n=np.arange(len(AB)) % 4)
    fitted = fit(table, method="width", encode="onehot", columns=binned)
    encoded = fitted.transform(table).to_numpy(float)
    decoded = fitted.inverse_transform(sparse.csr_array(encoded))
    assert decoded[:, 0].tolist() == table["c"].tolist()
    assert decoded.tolist() == fitted.inverse_transform(encoded).tolist()
