"""What the models and `compare` make of their discretizer, of identifiers and of the target."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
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


all_three = pytest.mark.parametrize(
    "model",
    [FuzzyRuleClassifier(), CommitteeClassifier(n_neurons=4, random_state=0), Scorecard()],
    ids=["rules", "committee", "scorecard"],
)
TOWNS = CLEAN.assign(town=np.where(y, np.resize(list("abb"), N), np.resize(list("acc"), N)))


def given(model, discretizer):
    return clone(model).set_params(discretizer=discretizer)


def cuts_of(model, column):
    return list(model.discretizer_.partitions_[column].cuts)


@all_three
@pytest.mark.parametrize(
    "discretizer", [None, "mdlp", cutwise.MDLPDiscretizer(), cutwise.TableDiscretizer()], ids=repr
)
def test_what_is_not_fitted_bins_every_kind_of_column(model, discretizer):
    assert [*given(model, discretizer).fit(TOWNS, y).discretizer_.partitions_] == [*TOWNS]
    assert not hasattr(discretizer, "partitions_")


@all_three
def test_a_table_keeps_to_the_kinds_that_it_sets(model):
    fitted = given(model, cutwise.TableDiscretizer(kinds="number")).fit(TOWNS, y)
    assert [*fitted.discretizer_.partitions_] == [*CLEAN]


@all_three
def test_given_groups_are_used(model):
    fixed = cutwise.FixedDiscretizer({"x": [0], "z": [0], "town": [["a", "b"], ["c"]]})
    groups = given(model, fixed).fit(TOWNS, y).discretizer_.partitions_["town"].groups
    assert groups == (("a", "b"), ("c",))


@each_model
def test_given_cuts_apply_to_numbered_categories(model):
    table = CLEAN.assign(grade=pd.Categorical(np.arange(N) % 3 + y))
    assert cuts_of(given(model, cutwise.FixedDiscretizer([1.5])).fit(table, y), "grade") == [1.5]


@all_three
@pytest.mark.parametrize("state", ["fitted", "edited", "frozen"])
def test_fitted_bins_are_kept_and_a_clone_keeps_them_if_edited_or_frozen(model, state, tmp_path):
    bins = cutwise.EqualWidthDiscretizer(4).fit(CLEAN[:50])
    if state == "edited":
        bins = bins.set_cuts("z", [0])
    cuts = list(bins.partitions_["x"].cuts)
    fitted = given(model, FrozenEstimator(bins) if state == "frozen" else bins).fit(CLEAN, y)
    assert cuts_of(fitted, "x") == cuts
    assert (cuts_of(clone(clone(fitted)).fit(CLEAN, y), "x") == cuts) == (state != "fitted")
    cutwise.save(fitted, tmp_path / "model.json")
    assert_array_equal(cutwise.load(tmp_path / "model.json").predict(CLEAN), fitted.predict(CLEAN))


@all_three
def test_a_clone_of_edited_bins_keeps_only_the_edited_columns(model):
    bins = cutwise.EqualWidthDiscretizer(4).fit(CLEAN[:50]).set_cuts("z", [0])
    fitted = given(model, clone(bins)).fit(CLEAN, y)
    assert cuts_of(fitted, "z") == [0]
    assert cuts_of(fitted, "x") != list(bins.partitions_["x"].cuts)


@all_three
@pytest.mark.parametrize("extra", ["id", "recoded"])
@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda bins: bins], ids=["frozen", "fitted"])
def test_fitted_bins_of_an_identifier_or_a_recoded_target_are_not_used(model, extra, wrap):
    table = CLEAN.assign(**{extra: EXTRAS[extra]})
    bins = wrap(cutwise.EqualWidthDiscretizer(4).fit(table))
    assert given(model, bins).fit(table, y).score(table, y) < 0.8


def test_a_committee_judges_its_members_on_bins_that_did_not_see_the_rows():
    noise = pd.DataFrame(np.random.default_rng(2).normal(size=(N, 2)), columns=["a", "b"])
    overfitted = cutwise.ChiMergeDiscretizer(encode="woe", cv=None).fit(noise, y)
    committee = CommitteeClassifier(n_neurons=4, random_state=0)
    refitted = given(committee, overfitted).fit(noise, y).member_scores_
    frozen = given(committee, FrozenEstimator(overfitted)).fit(noise, y).member_scores_
    assert refitted.max() < 0.56 < frozen.min()


@all_three
def test_anything_else_is_refused_in_the_same_words(model):
    for wrong in TargetEncoder(), FrozenEstimator(TargetEncoder().fit(CLEAN, y)), 3:
        with pytest.raises(TypeError, match='discretizer must be a name such as "mdlp", or a'):
            given(model, wrong).fit(CLEAN, y)
    with pytest.raises(ValueError, match="discretizer must be"):
        given(model, "mlp").fit(CLEAN, y)
    with pytest.raises(NotFittedError):
        given(model, FrozenEstimator(cutwise.MDLPDiscretizer())).fit(CLEAN, y)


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
    named, passed = (
        compare(data, ["mdlp", None], classifier="logistic", cv=3)
        for data in [(CLEAN.assign(bad=np.where(y, "b", "a")), "bad"), (CLEAN, y)]
    )
    assert [row.accuracy for row in named] == [row.accuracy for row in passed]


def test_so_it_does_inside_an_ensemble():
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    ensemble, direct = (
        BaggingClassifier(FuzzyRuleClassifier(method), 2, random_state=0)
        for method in (None, "fcm")
    )
    (row,) = compare((CLEAN, y), "fcm", classifier=ensemble, cv=folds)
    assert_array_equal(row.scores[0], cross_val_score(direct, CLEAN, y, cv=folds))


@pytest.mark.parametrize("encoder", [cutwise.ChiMergeDiscretizer(encode="woe"), TargetEncoder()])
def test_a_classifier_trains_on_cross_fitted_encodings(encoder):
    noise = np.random.default_rng(1).integers(150, size=(N, 4))
    (row,) = compare((noise, y), encoder, protocol="optimistic-loo")
    assert row.accuracy < 0.62


WHOLE = CLEAN.assign(target=y)[["target", "z", "x"]]
FEATURES = WHOLE.drop(columns="target")
WAYS_TO_FIT = {
    "apart": lambda fit: fit(FEATURES, y),
    "by name": lambda fit: fit(WHOLE, "target"),
    "by column": lambda fit: fit(WHOLE, WHOLE["target"]),
}


@all_three
@pytest.mark.parametrize("method", [cutwise.MDLPDiscretizer, cutwise.TableDiscretizer])
@pytest.mark.parametrize("selects", [False, True])
@pytest.mark.parametrize("fit_bins", WAYS_TO_FIT.values(), ids=WAYS_TO_FIT)
@pytest.mark.parametrize("fit_model", WAYS_TO_FIT.values(), ids=WAYS_TO_FIT)
def test_given_bins_and_their_model_may_each_take_the_target_in_any_way(
    model, method, selects, fit_bins, fit_model, tmp_path
):
    def fitted(fit_bins, fit_model):
        bins = fit_bins(method().fit)
        return fit_model(given(model, bins.select(["x"]) if selects else bins).fit)

    found = fitted(fit_bins, fit_model)
    expected = fitted(WAYS_TO_FIT["apart"], WAYS_TO_FIT["apart"]).predict_proba(FEATURES)
    cutwise.save(found, tmp_path / "model.json")
    for twin in found, cutwise.load(tmp_path / "model.json"):
        assert_array_equal(twin.predict_proba(FEATURES), expected)
        if fit_model is not WAYS_TO_FIT["apart"]:
            assert_array_equal(twin.predict_proba(WHOLE), expected)


def test_rules_on_given_bins_take_the_name_of_their_weights():
    weights = np.resize([0.5, 1.0, 2.5], N)
    rules = FuzzyRuleClassifier(cutwise.MDLPDiscretizer().fit(FEATURES, y))
    expected = rules.fit(FEATURES, y, weights).predict_proba(FEATURES)
    table = WHOLE.assign(weight=weights)
    assert_array_equal(rules.fit(table, "target", "weight").predict_proba(table), expected)


def test_a_committee_takes_evidence_bins_that_were_edited_without_rows():
    bins = cutwise.TableDiscretizer(encode="woe").fit(CLEAN, y).set_cuts("x", [0.5])
    committee = CommitteeClassifier(bins, n_neurons=4, random_state=0).fit(CLEAN, y)
    assert_array_equal(committee.predict(CLEAN), CLEAN["x"] > 0.5)


def test_a_committee_takes_joint_bins_whose_edit_left_a_column_without_terms():
    joint = cutwise.JointDiscretizer(encode="effect").fit(CLEAN, y).select(["x"])
    bins = joint.set_cuts("x", [0.0, 0.5], CLEAN, y).merge_bins("x", [0, 1])
    committee = CommitteeClassifier(bins, n_neurons=4, random_state=0).fit(CLEAN, y)
    assert_array_equal(committee.predict(CLEAN), CLEAN["x"] > 0.5)


def test_a_column_without_terms_does_not_change_what_the_other_members_see():
    table = CLEAN.assign(z=CLEAN["z"] + 2 * y)
    joint = cutwise.JointDiscretizer(encode="effect").fit(table, y)
    unedited, edited = (
        CommitteeClassifier(FrozenEstimator(bins), random_state=0).fit(table, y).member_scores_[1]
        for bins in (joint, joint.set_cuts("x", [0.5]))
    )
    assert unedited > 0.8
    assert edited == pytest.approx(unedited, abs=0.02)
