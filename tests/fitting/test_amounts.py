"""Continuous targets, means, merged missing values and cross-fitting."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, ShuffleSplit

import cutwise
from cutwise import TableDiscretizer, VarianceDiscretizer
from support.catalogue import column, make

X, STEP = column(range(8)), np.array([100.5] * 4 + [300.5] * 4)


@pytest.mark.parametrize("y", [STEP, STEP * 1e-30, 1e9 - STEP, STEP.round().astype(int)])
def test_the_unit_of_the_target_changes_no_cut(y, backend):
    assert VarianceDiscretizer().fit(X, y).cuts_[0].tolist() == [3.5]


def test_a_table_has_means_and_deviations():
    x, y = [0, 0, 1, 1, np.inf, None, None], [1.5, 2.5, 9, 11, 10, 4, 8]
    fitted = make("fixed", cuts=[0.5], special=[7], encode="mean").fit(column(x), y)
    table = fitted.table()
    assert table.columns[2:] == ["weight", "share", "mean", "low", "high", "deviation"]
    np.testing.assert_allclose(table["mean"], [2, 10, 6, np.nan])
    np.testing.assert_allclose(table["deviation"], [0.5, np.sqrt(2 / 3), 2, np.nan])
    np.testing.assert_allclose(
        fitted.transform([[0], [5], [None], [7]]).ravel(), [2, 10, 6, 46 / 7]
    )
    assert fitted.overview()["r2"][0] == pytest.approx(1 - 10.5 / (7 * np.var(y)))
    assert fitted.overview()["trend"][0] == "ascending"
    merged = fitted.remove_cut(0, 0.5)
    np.testing.assert_allclose(merged.table()["deviation"][0], np.std(y[:5]))
    np.testing.assert_allclose(merged.recount(column(x), y).table()["mean"], merged.table()["mean"])


def test_the_default_method_and_the_kind_of_target():
    def method(y, **parameters):
        return TableDiscretizer(**parameters).fit(X, y).overview()["method"][0]

    assert method(STEP) == method(STEP.round(), target_type="continuous") == "variance"
    assert method(STEP.round()) == method(STEP, target_type="classes") == "mdlp"
    assert make("monotonic").fit(X, STEP).partitions_["x0"].continuous
    assert not make("width").fit(X, STEP).partitions_["x0"].continuous
    assert make("width", target_type="continuous").fit(X, STEP).partitions_["x0"].continuous
    ramps = make("fuzzy-cut", discretizer="variance", overlap="entropy").fit(X, STEP)
    assert ramps.cuts_[0].tolist() == [3.5]


def test_the_mean_of_classes():
    halves = make("width", n_bins=2, encode="mean", cv=None)
    assert halves.fit_transform(X, [1, 1, 1, 5, 9, 9, 9, 9])[[0, 7], 0].tolist() == [2, 9]
    assert halves.fit_transform(X, list("nnnyyyyy"))[[0, 7], 0].tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("discretizer", "y", "message"),
    [
        (make("mdlp"), STEP, "y is continuous.*variance, monotonic and joint"),
        (
            make("mdlp", target_type="continuous"),
            STEP,
            "MDLPDiscretizer needs class labels.*variance",
        ),
        (make("width", encode="woe"), STEP, "y is continuous"),
        (TableDiscretizer(encode="woe"), STEP, "y is continuous"),
        (make("variance", encode="woe"), STEP, "needs two classes"),
        (make("variance", target_type="classes"), STEP, "VarianceDiscretizer needs a continuous"),
        (make("variance"), list("aabbccdd"), "the continuous target y holds the text 'a'"),
        (make("variance"), [np.nan, *STEP[1:]], "y is nan in row 0"),
        (make("monotonic"), [*STEP[1:], np.inf], "y is inf in row 7"),
        (make("monotonic"), range(8), 'target_type="continuous"'),
        (make("variance"), None, "requires y .* an amount per row"),
        (make("width", encode="mean"), None, 'encode="mean" requires y'),
        (make("width", encode="mean"), list("aabbccdd"), "needs numbers or two classes"),
        (make("width", encode="mean", cv=ShuffleSplit()), STEP, "every row exactly once"),
        (make("width", encode="woe", cv=2), [1] + [0] * 7, "without one of the classes"),
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_refusals(discretizer, y, message):
    with pytest.raises(ValueError, match=message):
        discretizer.fit_transform(X, y)


def test_parts_of_whole_numbers_join_parts_with_fractions():
    x, y = column(range(60)), np.repeat([1, 2, 30.5], 20)
    stream = TableDiscretizer().partial_fit(x[:40], y[:40])
    assert stream.partitions_["x0"].classes == (1, 2)
    stream.partial_fit(x[40:], y[40:])
    assert stream.partitions_ == TableDiscretizer().fit(x, y).partitions_
    assert stream.overview()["method"][0] == "variance"


GAPPED = column([0] * 4 + [1] * 4 + [None] * 2)


def test_missing_rows_join_the_bin_of_nearest_rate():
    fitted = make("fixed", cuts=[0.5], missing="merge").fit(GAPPED, [0, 0, 0, 1, 0, 1, 1, 1, 1, 1])
    assert fitted.transform([[0], [1], [None]]).ravel().tolist() == [0, 1, 1]
    assert fitted.table()["weight"].tolist() == [4, 6, 0]
    woe = np.log([4.5, 0.3, 0.3])
    np.testing.assert_allclose(fitted.partitions_["x0"].woe[:2], woe[:2])
    np.testing.assert_allclose(
        fitted.set_params(encode="woe").transform([[0], [1], [None]])[:, 0], woe
    )
    assert fitted.set_params(encode="onehot").transform([[None]]).toarray().tolist() == [[0, 1]]
    assert fitted.stability(GAPPED)["psi"][0] == 0
    assert fitted.set_params(missing="bin").table()["weight"].tolist() == [4, 4, 2]


@pytest.mark.parametrize(
    ("x", "y", "code"),
    [
        (GAPPED, [1.5] * 4 + [9] * 4 + [2, 3], 0),
        (GAPPED, list("aaabbbccbc"), 1),
        (GAPPED[1:], None, 1),
        (GAPPED[:7], [0, 1, 0, 1, 0, 1, 1], 0),
    ],
)
def test_missing_rows_join_by_mean_by_classes_or_else_by_weight(x, y, code):
    assert make("fixed", cuts=[0.5], missing="merge").fit(x, y).transform([[None]]) == code


def test_a_merged_missing_value_is_wholly_in_its_set():
    fitted = make("fcm", n_bins=2, missing="merge").fit(GAPPED[1:])
    assert fitted.transform([[None]]).tolist() == [[0, 1]]


def test_cross_fitting_keeps_noise_from_looking_like_signal():
    rng = np.random.default_rng(0)
    noise, y = rng.normal(size=(2000, 2)), rng.random(2000) < 0.5

    def training_auc(cv):
        evidence = make("chimerge", encode="woe", cv=cv).fit_transform(noise, y)
        return roc_auc_score(y, LogisticRegression().fit(evidence, y).decision_function(evidence))

    assert training_auc(None) > 0.75
    assert training_auc(5) == pytest.approx(0.5, abs=0.04)


def test_each_fold_is_encoded_by_a_fit_on_the_others():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"c": rng.choice(list("abc"), 90), "n": rng.random(90), "k": rng.random(90)}
    )
    table = table.assign(y=(table.c == "a") + table.n, w=rng.integers(1, 4, 90))
    settings = {"kinds": "all", "encode": "mean", "per_column": {"k": {"encode": "label"}}}
    fitted = TableDiscretizer(cv=KFold(3), **settings)
    found, whole = fitted.fit_transform(table, "y", "w"), fitted.transform(table)
    assert found.equals(cutwise.discretize(table, "y", sample_weight="w", cv=KFold(3), **settings))
    assert found[["k", "y", "w"]].equals(whole[["k", "y", "w"]])
    for train, test in KFold(3).split(table):
        expected = TableDiscretizer(**settings).fit(table.iloc[train], "y", "w").transform(table)
        shift = np.average(table.y, weights=table.w) - np.average(
            table.y[train], weights=table.w[train]
        )
        expected = (expected.loc[test, ["c", "n"]] + shift).clip(table.y.min(), table.y.max())
        np.testing.assert_allclose(found.loc[test, ["c", "n"]], expected)
