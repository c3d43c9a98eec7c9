"""What sampling weights change in fuzzy rules, and what they must not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

import cutwise
from cutwise import FuzzyRuleClassifier

WEIGHTS = {
    "none": lambda random, X, y: None,
    "large": lambda random, X, y: random.uniform(500, 3000, len(y)),
    "skewed": lambda random, X, y: random.lognormal(0, 2, len(y)),
    "by column": lambda random, X, y: np.exp(X[:, 0] + X[:, 1]),
    "by class": lambda random, X, y: np.where(y, 1, 1 / 0.03),
    "one heavy row": lambda random, X, y: np.r_[40.5, np.ones(len(y) - 1)],
}


def sample(n_rows=1500, level=0.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    return random, X, (random.logistic(size=n_rows) < 2 * X[:, 0] + level) * 1


@pytest.mark.parametrize("kind", WEIGHTS)
def test_noise_seldom_gets_a_rule_under_any_weights(kind):
    n_alarms = 0
    for random in map(np.random.default_rng, range(20)):
        X, y = random.normal(size=(400, 4)), random.integers(2, size=400)
        model = FuzzyRuleClassifier(max_rules=3).fit(X, y, WEIGHTS[kind](random, X, y))
        n_alarms += bool(model.rules_)
    # At the promised 5%, more than 3 of 20 has a chance of 1.6%.
    assert n_alarms <= 3


@pytest.mark.parametrize("discretizer", [None, "mdlp"])
@pytest.mark.parametrize("scale", [1e-9, 1 / 3000, 1e9])
def test_the_scale_of_weights_changes_nothing(discretizer, scale):
    random, X, y = sample()
    weights = random.uniform(1, 4, len(y))
    one, other = (FuzzyRuleClassifier(discretizer).fit(X, y, weights * s) for s in (1, scale))
    assert one.rules_
    assert str(one) == str(other)
    assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=1e-7)


def test_weights_restore_the_level_of_a_thinned_class():
    random, X, y = sample(20_000, level=-5)
    is_kept = (y == 1) | (random.random(len(y)) < 0.03)
    weights = np.where(y, 1, 1 / 0.03)[is_kept]
    model = FuzzyRuleClassifier().fit(X[is_kept], y[is_kept], weights)
    fitted_rate = np.average(model.predict_proba(X[is_kept])[:, 1], weights=weights)
    assert fitted_rate == pytest.approx(np.average(y[is_kept], weights=weights))
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


def test_weights_that_could_be_counts_are_refused_until_they_are_declared():
    random, X, y = sample()
    weights = random.integers(500, 3000, len(y))
    with pytest.raises(ValueError, match=r"FuzzyRuleClassifier must know .* weight_type"):
        FuzzyRuleClassifier().fit(X, y, weights)
    declared = FuzzyRuleClassifier("mdlp", weight_type="sampling").fit(X, y, weights)
    inner = FuzzyRuleClassifier(cutwise.MDLPDiscretizer(weight_type="sampling")).fit(X, y, weights)
    assert str(declared) == str(inner) == str(FuzzyRuleClassifier("mdlp").fit(X, y, weights / 7))


def test_a_row_of_weight_zero_needs_no_label():
    _, X, y = sample()
    has_label = np.arange(len(y)) % 5 > 0
    model = FuzzyRuleClassifier().fit(X, pd.Series(y).astype(str).where(has_label), has_label * 1)
    expected = FuzzyRuleClassifier().fit(X[has_label], y[has_label].astype(str))
    assert str(model) == str(expected)


@pytest.mark.parametrize("ensemble", [AdaBoostClassifier, BaggingClassifier])
def test_ensembles_work_with_the_default(ensemble):
    _, X, y = sample()
    model = ensemble(FuzzyRuleClassifier(), n_estimators=3, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.75
