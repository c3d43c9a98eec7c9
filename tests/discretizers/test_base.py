"""What every discretizer shares: the binning that it holds, its target, and subclasses."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutwise
from cutwise import (
    Discretizer,
    EqualWidthDiscretizer,
    FixedDiscretizer,
    FuzzyCutDiscretizer,
    JointDiscretizer,
    MDLPDiscretizer,
    Scorecard,
    TableDiscretizer,
)
from support.customers import customers

TABLE = customers()[["job", "age", "bad"]].assign(w=np.arange(600) % 3 + 0.5)
FEATURES = TABLE[["job", "age"]]
NUMBERED = TABLE.set_axis([7, 3, 0, 1], axis=1)


def test_the_base_has_no_mixins_of_ours():
    ours = [base for base in Discretizer.__mro__ if base.__module__.startswith("cutwise")]
    assert ours == [Discretizer]


def test_fitted_bins_cannot_be_changed_by_hand():
    fitted = EqualWidthDiscretizer(2).fit([[0], [10]])
    with pytest.raises(TypeError, match="Use an edit"):
        fitted.partitions_["x0"] = None
    with pytest.raises(AttributeError):
        fitted.partitions_ = {}
    assert fitted.transform([[7]]) == 1


def test_only_the_output_follows_parameters_that_are_set_after_the_fit():
    fitted = TableDiscretizer("width", n_bins=2, kinds="all").fit(FEATURES)
    fitted.set_params(method="mdlp", n_bins=7, columns=["job"], drop_one_bin=True)
    assert set(fitted.overview()["method"]) == {"width"}
    fitted.set_params(encode="label", missing="propagate", unseen="missing")
    assert set(fitted.overview()["method"]) == {"width"}
    row = fitted.transform_one({"job": "new", "age": 20})
    assert row == {"job": None, "age": "[-inf, 48.5)"}


def test_a_column_with_one_bin_comes_back_when_an_edit_cuts_it():
    table = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 2, 3, 4]})
    fitted = TableDiscretizer(per_column={"a": [2.5], "b": []}, drop_one_bin=True).fit(table)
    assert list(fitted.transform(table)) == ["a"]
    assert list(fitted.add_cut("b", 3).remove_cut("a", 2.5).transform(table)) == ["b"]


WAYS = {
    "values": lambda: (FEATURES, TABLE["bad"], TABLE["w"]),
    "names": lambda: (TABLE, "bad", "w"),
    "the table's own series": lambda: (TABLE, TABLE["bad"], TABLE["w"]),
    "copies": lambda: (TABLE, TABLE["bad"].tolist(), TABLE["w"].to_numpy() * 2),
    "a number": lambda: (NUMBERED.drop(columns=1), 0, TABLE["w"].rename(None)),
    "lazy names": lambda: (pl.from_pandas(TABLE).lazy(), "bad", "w"),
    "lazy copies": lambda: (pl.from_pandas(TABLE).lazy(), TABLE["bad"].to_numpy(), "w"),
    "dask names": lambda: (dd.from_pandas(TABLE, npartitions=2), "bad", "w"),
}


@pytest.mark.parametrize("way", WAYS)
def test_joint_bins_take_a_target_as_a_table_of_them_does(way):
    X, y, weights = WAYS[way]()
    alone = JointDiscretizer(encode="effect").fit(X, y, weights)
    table = TableDiscretizer("joint", kinds="all", encode="effect").fit(X, y, weights)
    expected = JointDiscretizer(encode="effect").fit(*WAYS["values"]()).transform(FEATURES)
    assert list(alone.partitions_) == list(table.partitions_)
    whole = (
        NUMBERED.drop(columns=1) if way == "a number" else FEATURES if way == "values" else TABLE
    )
    features = whole.iloc[:, :2]
    for rows in whole, features:
        np.testing.assert_allclose(alone.transform(rows), expected, atol=1e-9)
        np.testing.assert_allclose(table.transform(rows).iloc[:, :2], expected, atol=1e-9)


def test_any_method_takes_the_names_of_its_target_and_weights(tmp_path):
    numbers = TABLE.drop(columns="job")
    fitted = MDLPDiscretizer(encode="woe").fit(numbers, "bad", "w")
    expected = MDLPDiscretizer(encode="woe").fit(numbers[["age"]], TABLE["bad"], TABLE["w"])
    cutwise.save(fitted, tmp_path / "bins.json")
    for bins in fitted, cutwise.load(tmp_path / "bins.json"):
        assert bins.partitions_ == expected.partitions_
        assert (bins.transform(numbers) == expected.transform(numbers[["age"]])).all()
        assert bins.validate(numbers) == expected.validate(numbers, TABLE["bad"], TABLE["w"])
    cross_fitted = expected.fit_transform(numbers[["age"]], TABLE["bad"], TABLE["w"])
    assert (fitted.fit_transform(numbers, "bad", "w") == cross_fitted).all()


def test_every_discretizer_calls_a_numbered_column_by_its_label():
    numbered = pd.DataFrame({7: [1, 2], 0: [5, 6]})
    fitted = FixedDiscretizer({7: [1.5], 0: [9]}).fit(numbered)
    assert {name: bins.cuts.tolist() for name, bins in fitted.partitions_.items()} == {
        "x7": [1.5],
        "x0": [9],
    }
    assert fitted.transform_one({7: 2, 0: 5}) == {"x7": 1, "x0": 0}
    with pytest.raises(ValueError, match="must be in the order of the fit"):
        fitted.transform(numbered[[0, 7]])


class AtMean(FixedDiscretizer):
    def fit(self, X, y=None):
        self.cuts = [[mean] for mean in np.asarray(X).mean(axis=0)]
        return super().fit(X, y)


class OnLogs(EqualWidthDiscretizer):
    def transform(self, X):
        return super().transform(np.log(X))


def test_a_subclass_on_its_own_is_fitted_by_its_own_fit():
    assert AtMean([]).fit_transform([[1], [3]]).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    "call",
    [
        lambda X: TableDiscretizer(AtMean([])).fit(X),
        lambda X: TableDiscretizer(OnLogs()).fit(X),
        lambda X: TableDiscretizer(per_column={"x": AtMean([])}).partial_fit(X),
        lambda X: FuzzyCutDiscretizer(AtMean([])).fit(X),
        lambda X: Scorecard(AtMean([])).fit(X, [0, 1, 0, 1]),
        lambda X: OnLogs(encode="woe", cv=2).fit_transform(X, [0, 1, 0, 1]),
        lambda X: cutwise.distributed.fit(AtMean([]), pl.from_pandas(X).lazy()),
    ],
)
def test_a_subclass_is_refused_where_its_own_code_would_be_skipped(call):
    with pytest.raises(TypeError, match=r"has its own (fit|transform), which would be skipped"):
        call(pd.DataFrame({"x": [1, 2, 3, 4]}))
