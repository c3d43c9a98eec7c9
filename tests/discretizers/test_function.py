"""A user's own function as a method."""

import json
import pickle
import sqlite3

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import cutwise
from cutwise import FunctionDiscretizer, TableDiscretizer
from support.catalogue import column, make

IRIS = load_iris(as_frame=True).frame.set_axis(["a", "b", "c", "d", "species"], axis=1)
X, Y = IRIS.drop(columns="species"), IRIS.species


def thirds(x, y):
    return np.quantile(x, [1 / 3, 2 / 3])


def tree(x, y, sample_weight):
    fitted = DecisionTreeClassifier(max_leaf_nodes=3).fit(x[:, None], y, sample_weight).tree_
    return np.sort(fitted.threshold[fitted.feature == 0])


def calls_on(*data, weighted=False, **parameters):
    calls = []

    def plain(*arguments):
        calls.append([own if own is None else own.tolist() for own in arguments])
        return []

    function = (lambda x, y, sample_weight: plain(x, y, sample_weight)) if weighted else plain
    FunctionDiscretizer(function, weight_type="frequency", **parameters).fit(*data)
    return calls


class Thirds:
    """A function prints its address, which would give the tests other names in each process."""

    def __call__(self, x, y):
        return thirds(x, y)

    def __repr__(self):
        return "thirds"


@parametrize_with_checks([FunctionDiscretizer(Thirds())])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_it_gets_the_sorted_rows_that_take_part():
    values = column([3, np.nan, 1, np.inf, -9, 3])
    assert calls_on(values, list("zabcdy"), special=[-9]) == [[[1, 3, 3], ["b", "y", "z"]]]
    assert calls_on(values, [0.5, 1, 2.5, 3, 4, 5]) == [[[-9, 1, 3, 3], [4, 2.5, 0.5, 5]]]
    assert calls_on(values) == [[[-9, 1, 3, 3], None]]
    assert calls_on([[1, None], [1, None]]) == []


def test_it_gets_a_target_of_many_classes():
    [(_, y)] = calls_on(column(range(1200)), [f"{row // 2:03}" for row in range(1200)])
    assert len(set(y)) == 600


def test_weights_are_passed_or_repeat_the_rows():
    data = column([2, 1, 3]), ["b", "a", "c"]
    assert calls_on(*data, [2, 1, 0]) == [[[1, 2, 2], ["a", "b", "b"]]]
    assert calls_on(*data, [2.5, 1, 0], weighted=True) == [[[1, 2], ["a", "b"], [1, 2.5]]]
    assert calls_on(*data, weighted=True)[0][2] == [1, 1, 1]
    with pytest.raises(ValueError, match=r"a weight is 2\.5. Give it a parameter named sample_w"):
        calls_on(*data, [2.5, 1, 0])
    with pytest.raises(ValueError, match="would get 3,000,000,000 rows of column 'x0'"):
        calls_on(*data, [1e9] * 3)


def test_it_cannot_change_the_callers_data():
    def spoil(x, y, sample_weight):
        x[:], y[:], sample_weight[:] = 0, 0, 0
        return [1.5]

    data = column([1.0, 2.0]), np.array([0.5, 1.5]), np.array([1.0, 2.0])
    assert FunctionDiscretizer(spoil).fit(*data).table()["weight"][:2].tolist() == [1, 2]
    assert [own.ravel().tolist() for own in data] == [[1, 2], [0.5, 1.5], [1, 2]]


@pytest.mark.parametrize(
    ("answer", "cuts"),
    [([], []), (2, [2]), (np.array(2.5), [2.5]), ((1, 1, 3), [1, 3]), (pd.Series([2.0]), [2])],
)
def test_answers_that_are_taken(answer, cuts):
    assert FunctionDiscretizer(lambda x, y: answer).fit(column([0, 5])).cuts_[0].tolist() == cuts


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (None, TypeError, r"got None. Return \[\]"),
        ("1.5", TypeError, "a list of at most"),
        ([[1, 2]], TypeError, "a list of at most"),
        (np.ones((2, 1)), TypeError, "a list of at most"),
        ([True], TypeError, "a list of at most"),
        (range(100_000), ValueError, "at most 99,999"),
        ([1, np.nan], ValueError, "free of NaN"),
        ([-np.inf, 1], ValueError, "finite"),
        ([2, 1], ValueError, "in increasing order"),
    ],
)
def test_answers_that_are_refused(answer, error, cause):
    with pytest.raises(error, match=f"function returns for column 'a' must be .*{cause}"):
        FunctionDiscretizer(lambda x, y: answer).fit(X)


def test_other_faults_name_their_cause():
    with pytest.raises(TypeError, match="function must be a function of x and y"):
        FunctionDiscretizer("mdlp").fit(X)
    with pytest.raises(TypeError, match="cannot take them: too many positional"):
        FunctionDiscretizer(lambda x: []).fit(X)
    with pytest.raises(AttributeError) as raised:
        FunctionDiscretizer(lambda x, y: y.mean()).fit(X)
    assert "column 'a'. The fit has no target" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="column 'kind' holds categories"):
        TableDiscretizer(FunctionDiscretizer(thirds), kinds="all").fit(X.assign(kind="x"))


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("closed", ["left", "right"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_equals_fixed_bins_at_the_same_cuts(closed, dtype):
    table = X.astype(dtype)
    fitted = FunctionDiscretizer(thirds, closed).fit(table, Y)
    cuts = [thirds(table[name].astype(float), None) for name in table]
    assert fitted.partitions_ == make("fixed", cuts=cuts, closed=closed).fit(table, Y).partitions_


def test_tables_edits_exports_and_fuzzy_sets_work():
    own = FunctionDiscretizer(tree)
    table = TableDiscretizer("width", per_column={"c": own}).fit(IRIS, "species")
    assert table.table("c")["weight"][:3].tolist() == [50, 45, 55]
    edited = table.round_cuts("c", 0, IRIS)
    assert edited.partitions_["c"].cuts.tolist() == [2, 5]
    with sqlite3.connect(":memory:") as database:
        X.to_sql("iris", database, index=False)
        found = pd.read_sql(cutwise.export.to_sql(edited, "iris", dialect="sqlite"), database)
    database.close()
    assert_array_equal(found.c, edited.transform(X).c)
    fuzzy = make("fuzzy-cut", discretizer=own).fit(X, Y)
    assert_array_equal(fuzzy.cuts_[2], table.cuts_[2])


def test_compare_takes_it():
    results = cutwise.study.compare({"iris": (X, Y)}, {"own": FunctionDiscretizer(tree)})
    assert "own" in str(results)


@pytest.mark.parametrize(("closed", "day"), [("left", "03"), ("right", "04")])
def test_times_arrive_as_seconds_since_the_earliest(closed, day):
    frame = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=5)})
    fitted = TableDiscretizer(FunctionDiscretizer(lambda x, y: [2 * 86400], closed), kinds="time")
    assert list(fitted.fit(frame).cuts_[0]) == [np.datetime64(f"2024-01-{day}")]


@pytest.mark.parametrize("function", [thirds, tree])
def test_a_fit_on_parts_equals_the_fit_in_memory(function):
    expected, stream = FunctionDiscretizer(function).fit(X, Y), FunctionDiscretizer(function)
    for start in range(0, 150, 40):
        stream.partial_fit(X[start : start + 40], Y[start : start + 40])
    parts = dd.from_pandas(IRIS, npartitions=4)
    spread = cutwise.distributed.fit(FunctionDiscretizer(function), parts, "species")
    assert stream.partitions_ == spread.partitions_ == expected.partitions_
    with pytest.raises(ValueError, match="needs each row's amount"):
        FunctionDiscretizer(function).partial_fit(X, X.a)


def test_a_file_holds_the_bins_and_no_code(tmp_path):
    path, fitted = tmp_path / "bins.json", FunctionDiscretizer(tree, encode="label").fit(X, Y)
    cutwise.save(fitted, path)
    document, loaded = json.loads(text := path.read_text()), cutwise.load(path)
    assert document["discretizer"]["parameters"]["function"] == {"function": "tree"}
    assert_array_equal(loaded.transform(X), fitted.transform(X))
    assert loaded.merge_bins("a", [0, 1]).n_bins_[0] == 2
    cutwise.save(loaded, path)
    assert path.read_text() == text
    with pytest.raises(ValueError, match="not the code of 'tree'"):
        loaded.fit(X, Y)
    assert loaded.set_params(function=tree).fit(X, Y).partitions_ == fitted.partitions_
    assert pickle.loads(pickle.dumps(fitted)).function is tree


def test_sampling_weights_repeat_the_rows_to_their_effective_size():
    x = np.arange(1000.0)
    for scale in (1e-3, 7.5):
        weights, sizes = scale * np.where(x < 250, 3, 1), []
        median = FunctionDiscretizer(
            lambda x, y, sizes=sizes: sizes.append(len(x)) or [np.median(x)]
        )
        assert median.fit(column(x), None, weights).cuts_[0] == pytest.approx(249.5, abs=1)
        assert sizes == [750]
