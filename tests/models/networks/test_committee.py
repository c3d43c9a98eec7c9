"""The committee: what it keeps, and that no label leaks into its members' votes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cutwise
from cutwise import CommitteeClassifier

X, y = load_iris(return_X_y=True)
NOISY = np.column_stack([X, np.full(150, 7.0), np.random.default_rng(0).normal(size=150)])


def small(*arguments, **parameters):
    return CommitteeClassifier(*arguments, **{"n_neurons": 10, "random_state": 0} | parameters)


def held_out(model, X, y):
    return cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0)).mean()


@parametrize_with_checks([CommitteeClassifier("width", n_neurons=6)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_petal_columns_score_best_and_useless_ones_are_discarded():
    committee = CommitteeClassifier(random_state=0).fit(NOISY, y)
    assert_allclose(committee.member_scores_, [0.74, 0.55, 0.95, 0.96, 1 / 3, 1 / 3], atol=0.09)
    assert set(committee.member_scores_.argsort()[-2:]) == {2, 3}
    assert committee.support_[2:4].any()
    assert not committee.support_[4:].any()


@pytest.mark.slow
def test_a_constant_and_a_noise_column_cost_at_most_three_points():
    committee = CommitteeClassifier(random_state=0)
    assert held_out(committee, NOISY, y) >= max(held_out(committee, X, y) - 0.03, 0.9)


def test_a_useless_member_does_not_give_the_label_away():
    assert held_out(small(select=False), NOISY[:, 2:5], y) > 0.9


@pytest.mark.parametrize("discretizer", ["mufcm", cutwise.ChiMergeDiscretizer(alpha=0.5)])
def test_shuffled_labels_score_at_chance(discretizer):
    random = np.random.default_rng(1)
    X, y = random.normal(size=(400, 3)), random.permutation(400) % 2
    assert held_out(small(discretizer), X, y) == pytest.approx(0.5, abs=0.08)
    assert_allclose(small(discretizer).fit(X, y).member_scores_, 0.5, atol=0.08)


def test_a_member_that_adds_nothing_to_another_is_discarded():
    twice = np.column_stack([X[:, 3], X[:, 3]])
    committee = small("kmeans", n_neurons=0).fit(twice, y)
    assert committee.member_scores_.min() > 0.9
    assert committee.support_.tolist() == [True, False]


def test_one_member_stays_when_none_helps():
    committee = small().fit(np.ones((9, 2)), ["a"] * 3 + ["b"] * 6)
    assert committee.support_.tolist() == [True, False]
    assert committee.predict([[1, 5]]).tolist() == ["b"]


def test_an_excluded_column_has_no_effect():
    frame = pd.DataFrame(X, columns=list("abcd"))
    committee = small(exclude=["b", 0], select=False).fit(frame, y)
    assert committee.support_.tolist() == [False, False, True, True]
    assert np.isnan(committee.member_scores_).tolist() == [True, True, False, False]
    without = small(select=False).fit(X[:, 2:], y)
    assert_array_equal(committee.decision_function(frame), without.decision_function(X[:, 2:]))


def test_selects_features_in_a_pipeline():
    frame = pd.DataFrame(NOISY, columns=list("abcdef"))
    pipeline = make_pipeline(small(), LogisticRegression(max_iter=1000)).fit(frame, y)
    kept = frame.columns[pipeline[0].support_]
    assert pipeline[0].get_feature_names_out().tolist() == kept.tolist()
    assert_array_equal(pipeline[0].transform(frame), frame[kept])
    assert pipeline.score(frame, y) > 0.9


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_missing_and_special_values_inform_their_members(convert):
    y = np.arange(90) % 3
    noise = np.random.default_rng(0).normal(size=90)
    table = convert({"a": np.where(y == 0, np.nan, noise), "b": np.where(y == 1, -9, noise)})
    discretizer = cutwise.EqualWidthDiscretizer(2, special={"b": [-9]}, missing="propagate")
    assert small(discretizer).fit(table, y).score(table, y) == 1
    assert (discretizer.encode, discretizer.missing) == ("ordinal", "propagate")


@pytest.mark.parametrize(
    "discretizer",
    [
        "mdlp",
        "fuzzy-cut",
        "monotonic",
        cutwise.MuFCMDiscretizer(encode="mu"),
        cutwise.FCMDiscretizer(encode="label"),
        cutwise.GiniDiscretizer(encode="woe", pos_label="yes"),
        cutwise.FixedDiscretizer({0: [4.9], 1: [1.7]}, encode="onehot"),
    ],
    ids=str,
)
def test_takes_any_kind_of_discretizer(discretizer):
    labels = np.where(y == 2, "yes", "no")
    assert small(discretizer).fit(X[:, 2:], labels).score(X[:, 2:], labels) > 0.9


def test_classes_with_fewer_rows_than_folds():
    rows = [0, 1, 2, 50, 51, 52, 100]
    assert small().fit(X[rows], y[rows]).decision_function(X).shape == (150, 3)


def test_backends_agree():
    expected = small().fit(X[:, 1:3], y)
    with cutwise.config_context(backend="numpy"):
        twin = small().fit(X[:, 1:3], y)
    assert_array_equal(twin.member_scores_, expected.member_scores_)
    assert_allclose(
        twin.decision_function(X[:, 1:3]), expected.decision_function(X[:, 1:3]), 0, 1e-4
    )


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"exclude": ["x4"]}, ValueError, "exclude names the column 'x4'"),
        ({"exclude": 4}, ValueError, "positions from 0 to 3"),
        ({"exclude": [True]}, ValueError, "exclude names the column True"),
        ({"exclude": range(4)}, ValueError, "every column"),
        ({"select": "yes"}, TypeError, "select must be"),
        ({"discretizer": "best"}, ValueError, "must be one of"),
        ({"discretizer": StandardScaler()}, TypeError, "discretizer must be"),
        ({"n_neurons": 10**9}, ValueError, "GiB"),
    ],
)
def test_bad_parameters_are_named(parameters, error, message):
    with pytest.raises(error, match=message):
        small(**parameters).fit(X, y)


@pytest.mark.parametrize("kind", ["named", "numbered", "polars", "array"])
def test_an_excluded_column_may_hold_text(kind):
    X, y = load_iris(return_X_y=True, as_frame=True)
    expected = cutwise.CommitteeClassifier(n_neurons=10, random_state=0).fit(X, y).predict(X)
    X.insert(1, "id", [f"plant {row}" for row in range(len(X))])
    X = {
        "named": X,
        "numbered": X.set_axis(range(5), axis=1),
        "polars": pl.from_pandas(X),
        "array": X.to_numpy(),
    }[kind]
    fitted = cutwise.CommitteeClassifier(n_neurons=10, exclude=1, random_state=0).fit(X, y)
    assert fitted.predict(X).tolist() == expected.tolist()
    assert np.asarray(X)[0, 1] == "plant 0"


@pytest.mark.parametrize("encode", ["token", "label", "items"])
def test_members_get_indicators_in_place_of_text(encode):
    committee = small(cutwise.MDLPDiscretizer(encode=encode)).fit(X, y)
    assert_allclose(committee.predict_proba(X), small("mdlp").fit(X, y).predict_proba(X))


def test_columns_that_a_table_drops_are_useless_members(tmp_path):
    committee = small(cutwise.TableDiscretizer(drop_one_bin=True)).fit(NOISY, y)
    assert not committee.support_[4:].any()
    assert committee.score(NOISY, y) > 0.9
    cutwise.save(committee.set_params(select=False).fit(NOISY, y), tmp_path / "model.json")
    loaded = cutwise.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(NOISY), committee.predict_proba(NOISY))


def test_members_train_on_cross_fitted_evidence():
    random = np.random.default_rng(0)
    noise, labels = random.normal(size=(600, 2)), random.integers(2, size=600)

    def members_claim(cv):
        evidence = cutwise.ChiMergeDiscretizer(encode="woe", cv=cv)
        committee = small(evidence, select=False).fit(noise, labels)
        inputs = committee.discretizer_.transform(noise)
        votes = [member.outputs(inputs[:, [at]], 1) for at, member in committee.members_.items()]
        return np.mean(np.hstack(votes) * (2 * labels[:, None] - 1))

    assert members_claim("auto") < 0.1 < members_claim(None)


def mixed_iris():
    """The species can be told from two columns that are not numbers, and from one that is."""
    columns = {"id": [f"plant {row}" for row in range(150)], "width": X[:, 1]}
    columns["color"] = np.where(y == 0, "white", np.where(X[:, 0] > 6, "blue", "violet")).tolist()
    columns["day"] = np.datetime64("2024-01-01", "ms") + (10 * X[:, 3]).astype("m8[D]")
    return columns


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("method", [None, "mufcm"])
def test_a_table_discretizer_gives_members_to_categories_and_times(convert, method):
    table = convert(mixed_iris())
    discretizer = cutwise.TableDiscretizer(method, kinds="all", exclude=["id"], missing="propagate")
    committee = small(discretizer).fit(table, y)
    assert np.isnan(committee.member_scores_).tolist() == [True, False, False, False]
    assert committee.member_scores_[2:].min() > 0.7
    assert committee.score(table, y) > 0.93
    assert "day" in committee.get_feature_names_out()


def test_a_table_of_numbers_gives_what_its_method_gives():
    table = small(cutwise.TableDiscretizer("mdlp")).fit(X, y)
    assert_allclose(table.predict_proba(X), small("mdlp").fit(X, y).predict_proba(X))


def test_frozen_sets_are_used_as_they_are(monkeypatch):
    table = pd.DataFrame(mixed_iris())
    sets = cutwise.TableDiscretizer("mufcm", kinds="all", exclude=["id"], encode="label")
    sets = sets.fit(table[::2]).name_bins("width", ["thin", "plain", "broad"])
    monkeypatch.delattr(cutwise.Discretizer, "fit")
    committee = clone(small(FrozenEstimator(sets), exclude="color")).fit(table, y)
    assert committee.discretizer_.partitions_ == sets.partitions_
    assert np.isnan(committee.member_scores_).tolist() == [True, False, True, False]
    assert committee.score(table, y) > 0.9
    assert sets.encode == "label"
    with pytest.raises(ValueError, match="every binned column"):
        small(FrozenEstimator(sets), exclude=[1, 2, 3]).fit(table, y)
    with pytest.raises(ValueError, match="feature names should match"):
        committee.fit(table[["width"]].assign(color="red"), y)
