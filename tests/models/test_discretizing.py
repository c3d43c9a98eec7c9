"""The models and `compare` on tables that hold identifiers, the target, or a target of amounts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import TargetEncoder

import cutwise
from cutwise import CommitteeClassifier, FuzzyRuleClassifier, Scorecard
from cutwise.study import compare

N = 600
_random = np.random.default_rng(0)
# The rows are sorted by class, so their numbers give it away.
y = np.repeat([0, 1], N // 2)
CLEAN = pd.DataFrame({"x": _random.normal(y), "z": _random.normal(size=N)})
EXTRAS = {
    "id": np.arange(N),
    "mail": [f"user{row}@example.org" for row in range(N)],
    "target": y.copy(),
    "recoded": 5.0 - 3 * y,
    "in words": np.where(y, "late", "paid"),
}
each_extra = pytest.mark.parametrize("extra", EXTRAS)
each_model = pytest.mark.parametrize(
    "model",
    [
        FuzzyRuleClassifier(),
        FuzzyRuleClassifier("joint"),
        CommitteeClassifier(n_neurons=4, random_state=0),
    ],
    ids=["rules", "joint rules", "committee"],
)


@each_model
@each_extra
def test_a_model_uses_neither_identifiers_nor_the_target(model, extra, tmp_path):
    table = CLEAN.assign(**{extra: EXTRAS[extra]})
    fitted = clone(model).fit(table, y)
    assert_array_equal(fitted.predict(table), clone(model).fit(CLEAN, y).predict(CLEAN))
    cutwise.save(fitted, tmp_path / "model.json")
    assert "user7@" not in (tmp_path / "model.json").read_text()
    assert_array_equal(cutwise.load(tmp_path / "model.json").predict(table), fitted.predict(table))


@each_model
@pytest.mark.parametrize("by_name", [False, True])
def test_rows_to_predict_for_need_not_have_the_target(model, by_name):
    table = CLEAN.assign(bad=y)
    fitted = clone(model).fit(table, "bad" if by_name else table.bad)
    assert_array_equal(fitted.predict(CLEAN), fitted.predict(table))


@each_model
def test_frozen_bins_of_the_target_are_not_used(model):
    table = CLEAN.assign(bad=y)
    frozen = FrozenEstimator(cutwise.EqualWidthDiscretizer(4).fit(table))
    assert clone(model).set_params(discretizer=frozen).fit(table, table.bad).score(table, y) < 0.8


def test_rules_leave_out_the_weights_and_say_so():
    table = CLEAN.assign(w=_random.uniform(1, 2, N) + y)
    model = FuzzyRuleClassifier().fit(table, y, table.w)
    assert str(model).endswith("Left out: 'w', as it is the weight.")
    assert {column for rule in model.rules_ for column, _ in rule.conditions} == {"x"}


@pytest.mark.parametrize("columns", [["x", "town"], ["town"]])
@pytest.mark.parametrize(
    "discretizer", [None, "mdlp", "joint", cutwise.MDLPDiscretizer(special={"town": ["unknown"]})]
)
def test_rules_store_no_level_of_an_unused_column(columns, discretizer, tmp_path):
    table = CLEAN.assign(town=np.resize(["Ambridge", "Borchester"], N))[columns]
    model = FuzzyRuleClassifier(discretizer).fit(table, y)
    cutwise.save(model, tmp_path / "model.json")
    assert b"Ambridge" not in (tmp_path / "model.json").read_bytes() + pickle.dumps(model)
    assert_array_equal(cutwise.load(tmp_path / "model.json").predict(table), model.predict(table))
    assert "town" in repr(model.discretizer_.overview())


@each_model
def test_amounts_are_refused_unless_they_are_declared_to_be_classes(model):
    prices = 100 + 5 * (np.arange(N) % 21)
    with pytest.raises(ValueError, match="21 distinct whole numbers, which are amounts"):
        clone(model).fit(CLEAN, prices)
    with pytest.raises(ValueError, match="which are amounts"):
        compare((CLEAN, prices))
    for labels in (prices.astype(str), pd.Series(prices, dtype="category"), np.arange(N) % 21):
        assert len(clone(model).fit(CLEAN, labels).classes_) == 21


@pytest.mark.parametrize("extra", ["id", "target", "recoded"])
def test_a_comparison_hides_such_numbers_from_every_method(extra):
    table = CLEAN.assign(**{extra: EXTRAS[extra]})
    methods = ["mdlp", None, cutwise.TableDiscretizer()]
    found = compare((table, y), methods, classifier="tree", cv=3, on_error="raise")
    assert max(row.accuracy for row in found) < 0.75
    assert f"Left out of data: {extra!r}, as it is" in str(found)


@pytest.mark.parametrize("extra", ["mail", "in words"])
def test_a_comparison_passes_no_such_text_on(extra):
    table = CLEAN.assign(**{extra: EXTRAS[extra]})
    with_it, without = (compare((X, y), "mdlp", classifier="tree", cv=3) for X in (table, CLEAN))
    assert_array_equal(with_it.results[0].scores, without.results[0].scores)


@pytest.mark.parametrize("classifier", [FuzzyRuleClassifier(), Scorecard()], ids=repr)
@pytest.mark.parametrize("method", ["mdlp", "joint", "fcm"])
def test_a_method_becomes_the_discretizer_of_a_classifier_that_has_one(classifier, method):
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    (row,) = compare((CLEAN, y), method, classifier=classifier, scoring="roc_auc", cv=folds)
    direct = clone(classifier).set_params(discretizer=method)
    assert_array_equal(
        row.scores[0], cross_val_score(direct, CLEAN, y, scoring="roc_auc", cv=folds)
    )


def test_a_comparison_takes_the_name_of_the_target():
    named, given = (
        compare(data, ["mdlp", None], classifier="logistic", cv=3)
        for data in [(CLEAN.assign(bad=np.where(y, "b", "a")), "bad"), (CLEAN, y)]
    )
    assert [row.accuracy for row in named] == [row.accuracy for row in given]


def test_so_it_does_inside_an_ensemble():
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    given, direct = (
        BaggingClassifier(FuzzyRuleClassifier(method), 2, random_state=0)
        for method in (None, "fcm")
    )
    (row,) = compare((CLEAN, y), "fcm", classifier=given, cv=folds)
    assert_array_equal(row.scores[0], cross_val_score(direct, CLEAN, y, cv=folds))


@pytest.mark.parametrize("encoder", [cutwise.ChiMergeDiscretizer(encode="woe"), TargetEncoder()])
def test_a_classifier_trains_on_cross_fitted_encodings(encoder):
    noise = np.random.default_rng(1).integers(150, size=(N, 4))
    (row,) = compare((noise, y), encoder, protocol="optimistic-loo")
    assert row.accuracy < 0.62
