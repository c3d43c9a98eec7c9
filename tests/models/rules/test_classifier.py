"""FuzzyRuleClassifier as its users see it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit, softmax
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cutwise
from cutwise import FuzzyRuleClassifier
from support.contract import run_check

_iris = load_iris()
X = pd.DataFrame(_iris.data, columns=["sepal_length", "sepal_width", "petal_length", "petal_width"])
y = _iris.target_names[_iris.target]


def texts(model):
    return [rule.text for rule in model.rules_]


def loans(n_rows=600):
    """Bad if the purpose is a boat and the income low, or if the income is not stated."""
    random = np.random.default_rng(0)
    purpose = random.choice(["boat", "car", "house"], n_rows)
    income = random.choice([20.0, 50, 80], n_rows) + random.normal(size=n_rows)
    income[random.random(n_rows) < 0.1] = np.nan
    day = np.datetime64("2024-01-01", "ms") + random.integers(365, size=n_rows).astype("m8[D]")
    bad = ((purpose == "boat") & (income < 35)) | np.isnan(income)
    columns = {"purpose": purpose.tolist(), "income": income, "day": day}
    return columns, np.where(bad, "bad", "good")


@parametrize_with_checks([FuzzyRuleClassifier()])
def test_estimator_checks(estimator, check):
    run_check(estimator, check, takes_two_classes=False)


@pytest.mark.parametrize(("load", "least"), [(load_iris, 0.94), (load_wine, 0.92)])
def test_held_out_accuracy(load, least):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(FuzzyRuleClassifier(), *load(return_X_y=True), cv=folds).mean() > least


def test_a_rule_prints_with_its_weight_and_support():
    model = FuzzyRuleClassifier().fit(X[["petal_width"]], y)
    rule = model.rules_[0]
    assert (rule.conditions, rule.label) == ((("petal_width", "low"),), "setosa")
    assert rule.support == pytest.approx(1 / 3, abs=0.01)
    assert rule.confidence > 0.98
    figures = f"(weight {rule.weight:.2f}, support {rule.support:.1%})"
    assert str(rule) == f"IF petal_width is low THEN setosa {figures}"
    assert "IF petal_width is low THEN setosa" in str(model)
    assert repr(model) == str(FuzzyRuleClassifier()) == "FuzzyRuleClassifier()"


def test_the_printed_rules_are_the_whole_model():
    model = FuzzyRuleClassifier().fit(X, y)
    names = [f"{column} {word}" for column in X for word in ("low", "medium", "high")]
    degrees = pd.DataFrame(model.discretizer_.transform(X), columns=names)
    fired = np.column_stack(
        [degrees[[*map(" ".join, rule.conditions)]].prod(axis=1) for rule in model.rules_]
    )
    table = model.table(points=True)
    points = np.column_stack([table[f"for {label}"] for label in model.classes_])
    assert_allclose(model.firing(X), fired)
    assert_allclose(model.predict_proba(X), softmax(fired @ points + model.intercept_, axis=1))
    assert_allclose(table["support"], fired.mean(axis=0))
    agrees = y[:, None] == [rule.label for rule in model.rules_]
    assert_allclose(table["confidence"], (fired * agrees).sum(axis=0) / fired.sum(axis=0))


def test_a_rule_names_the_class_whose_probability_it_raises_most():
    values = np.random.default_rng(0).normal(size=(5000, 2))
    grades = (5 + values.sum(axis=1)).round()
    model = FuzzyRuleClassifier().fit(values, grades)
    fired, scores = model.firing(values), model.decision_function(values)
    for rule, strength in zip(model.rules_, fired.T, strict=True):
        after, before = softmax(scores, 1), softmax(scores - np.outer(strength, rule.points), 1)
        rises, at = (after - before).mean(axis=0), model.classes_.tolist().index(rule.label)
        assert rises[at] >= 0.1 * rises.max()
        assert rule.label in model.predict(values)
        assert rule.weight > 0
        assert rule.confidence > 0.1
        rise = (logit(after[:, at]) - logit(before[:, at])).sum()
        assert rule.weight == pytest.approx(rise / strength.sum(), rel=1e-4)
    by_points = [model.classes_[np.argmax(rule.points)] for rule in model.rules_]
    assert by_points != [rule.label for rule in model.rules_]


def test_with_two_classes_the_weights_add_up_to_the_log_odds():
    model = FuzzyRuleClassifier().fit(X, y == "virginica")
    signed = [rule.weight if rule.label else -rule.weight for rule in model.rules_]
    log_odds = model.firing(X) @ signed + np.diff(model.intercept_)
    assert_allclose(model.decision_function(X), log_odds, atol=1e-9)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_mixed_table_gives_back_the_rules_that_made_it(convert):
    columns, labels = loans()
    table = convert(columns)
    model = FuzzyRuleClassifier().fit(table, labels)
    assert set(texts(model)[:2]) == {
        "IF purpose is in {boat} AND income is low THEN bad",
        "IF income is missing THEN bad",
    }
    assert model.score(table, labels) == 1
    row = int(np.isnan(columns["income"]).argmax())
    fired = model.explain(table, row)
    assert fired.title.startswith(f"Row {row}: bad, with probability")
    assert (fired["rule"][0], fired["strength"][0]) == ("IF income is missing THEN bad", 1)
    assert_allclose(fired["effect"], fired["strength"] * fired["weight"])


def test_a_new_level_or_gap_fires_no_rule_on_its_column():
    columns, labels = loans()
    table = pd.DataFrame(columns).dropna()
    model = FuzzyRuleClassifier(max_rules=1).fit(table, labels[table.index])
    new = table[:2].assign(purpose=["yacht", "boat"], income=[20.0, np.nan])
    assert model.firing(new).tolist() == [[0], [0]]
    assert model.explain(new, -1).notes == ("No rule fires, so the intercept decides.",)


def test_the_target_and_weights_may_be_columns():
    weights = np.arange(150) % 3
    expected = FuzzyRuleClassifier().fit(X, y, weights)
    model = FuzzyRuleClassifier().fit(X.assign(kind=y, n=weights), "kind", "n")
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))
    assert_allclose(model.predict_proba(X.assign(kind=y)), expected.predict_proba(X))
    model.set_params(discretizer=cutwise.FCMDiscretizer())
    assert texts(model.fit(X.assign(kind=y), "kind")) == texts(clone(model).fit(X, y))


@pytest.mark.parametrize("discretizer", [None, "mdlp"])
def test_frequencies_are_repeats_and_the_order_of_rows_changes_nothing(discretizer):
    weights = np.where(y == "setosa", 0, np.arange(150) % 4)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(150), weights))
    weighted = FuzzyRuleClassifier(discretizer, weight_type="frequency").fit(X, y, weights)
    repeated = FuzzyRuleClassifier(discretizer).fit(X.iloc[rows], y[rows])
    assert weighted.classes_.tolist() == ["versicolor", "virginica"]
    assert texts(weighted) == texts(repeated)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("weight", [1e-100, 1e12, 1e100])
def test_extreme_weights(weight):
    weights = np.full(150, weight)
    assert texts(FuzzyRuleClassifier().fit(X, y, weights)) == texts(FuzzyRuleClassifier().fit(X, y))
    counted = FuzzyRuleClassifier(weight_type="frequency").fit(X, y, weights)
    assert counted.score(X, y) > 0.95 if weight > 1 else counted.rules_ == []


def test_frozen_sets_keep_their_places_and_names():
    sets = cutwise.MuFCMDiscretizer().fit(X[["petal_width"]])
    sets = sets.name_bins("petal_width", ["thin", None, "broad"])
    model = clone(FuzzyRuleClassifier(FrozenEstimator(sets))).fit(X[["petal_width"]][::2], y[::2])
    assert model.discretizer_.partitions_ == sets.partitions_
    assert texts(model)[0] == "IF petal_width is thin THEN setosa"
    assert {rule.conditions[0][1] for rule in model.rules_} <= {"thin", "medium", "broad"}
    with pytest.raises(ValueError, match="feature names should match"):
        model.fit(X, y)
    edited = FuzzyRuleClassifier(sets).fit(X[["petal_width"]], y)
    assert texts(edited)[0] == "IF petal_width is thin THEN setosa"


@pytest.mark.parametrize(
    "discretizer",
    [
        "fcm",
        "fuzzy-cut",
        "joint",
        cutwise.MuFCMDiscretizer(5, encode="mu", missing="propagate"),
        cutwise.GiniDiscretizer(encode="label", missing="merge"),
        cutwise.TableDiscretizer("mufcm", per_column={"petal_width": [0.8, 1.7]}, exclude=[0]),
    ],
    ids=str,
)
def test_takes_any_kind_of_discretizer(discretizer):
    gaps = X.mask(np.arange(600).reshape(150, 4) % 37 == 0)
    assert FuzzyRuleClassifier(discretizer).fit(gaps, y).score(gaps, y) > 0.92


def test_crisp_bins_and_special_values_are_conditions():
    x = np.tile([1.0, 9, -1, 9], 30)[:, None]
    cuts = cutwise.FixedDiscretizer([5], special=[-1])
    assert texts(FuzzyRuleClassifier(cuts, max_rules=1).fit(x, x[:, 0] == 1)) == [
        "IF x0 is in [-inf, 5) THEN True"
    ]
    assert texts(FuzzyRuleClassifier(cuts, max_rules=1).fit(x, x[:, 0] == -1)) == [
        "IF x0 is special -1 THEN True"
    ]


def test_rules_find_columns_that_matter_only_together():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(400, 4))
    model = FuzzyRuleClassifier().fit(bits, bits[:, 1] ^ bits[:, 3])
    assert model.score(bits, bits[:, 1] ^ bits[:, 3]) == 1
    assert {column for rule in model.rules_ for column, _ in rule.conditions} == {"x1", "x3"}


def test_limits_hold():
    model = FuzzyRuleClassifier(max_rules=4, max_conditions=1).fit(*load_wine(return_X_y=True))
    assert [len(rule.conditions) for rule in model.rules_] == [1] * 4


@pytest.mark.parametrize("kind", ["noise", "constant"])
def test_useless_columns_give_no_rules(kind):
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 3)) if kind == "noise" else np.ones((500, 3))
    model = FuzzyRuleClassifier().fit(values, np.arange(500) % 5 == 0)
    assert model.rules_ == []
    assert_allclose(model.predict_proba(values[:1]), [[0.8, 0.2]])
    assert str(model).endswith("Where no rule fires: False, with probability 0.80.")


def test_infinity_is_the_outer_set_and_no_rows_give_no_predictions():
    model = FuzzyRuleClassifier().fit(X, y)
    far = pd.DataFrame([[-np.inf] * 4, [np.inf] * 4], columns=X.columns)
    assert model.predict(far).tolist() == ["setosa", "virginica"]
    assert model.predict_proba(X[:0]).shape == (0, 3)


def test_names_stay_text():
    model = FuzzyRuleClassifier().fit(X[["petal_width"]].set_axis(["<b>\n"], axis=1), y)
    assert "<b>\n" not in str(model) + str(model.rules_)
    assert "IF &lt;b&gt;" in model._repr_mimebundle_()["text/html"]


def test_backends_and_pickles_agree():
    model = FuzzyRuleClassifier(max_rules=3, max_conditions=2).fit(X, y)
    with cutwise.config_context(backend="numpy"):
        assert texts(clone(model).fit(X, y)) == texts(model)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"max_rules": 0}, ValueError, "max_rules must be an integer from 1"),
        ({"max_conditions": 2.0}, TypeError, "max_conditions must be"),
        ({"discretizer": "best"}, ValueError, "discretizer must be one of"),
        ({"discretizer": StandardScaler()}, TypeError, "discretizer must be"),
        ({"discretizer": FrozenEstimator(StandardScaler())}, TypeError, "discretizer must be"),
        ({"discretizer": FrozenEstimator(cutwise.FCMDiscretizer())}, NotFittedError, "not fitted"),
    ],
)
def test_bad_parameters_are_named_and_leave_the_last_fit_whole(parameters, error, message):
    model = FuzzyRuleClassifier(max_rules=2).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(error, match=message):
        model.set_params(**parameters).fit(X, y)
    assert_array_equal(model.predict_proba(X), expected)


def test_bad_data_is_named():
    model = FuzzyRuleClassifier(cutwise.MuFCMDiscretizer(missing="error")).fit(X, y)
    with pytest.raises(ValueError, match="sepal_length"):
        model.predict(X.assign(sepal_length=np.nan))
    with pytest.raises(ValueError, match="row must be an integer from -150 to 149"):
        model.explain(X, 150)
    with pytest.raises(ValueError, match="one class: 'setosa'"):
        model.fit(X, y, y == "setosa")
    with pytest.raises(ValueError, match="GiB"):
        FuzzyRuleClassifier("width").fit(np.arange(3e4)[:, None], np.arange(30_000) % 9000)
