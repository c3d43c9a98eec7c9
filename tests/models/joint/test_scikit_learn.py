"""The joint models keep scikit-learn's contract, and work in its pipelines and searches."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import cutwise
from cutwise import JointClassifier, JointRegressor, JointSurvival
from support import planted
from support.contract import run_check
from support.planted import FEATURES, main_kinds


@estimator_checks.parametrize_with_checks(
    [JointClassifier(), JointRegressor(), JointRegressor(fuzzy=True)]
)
def test_the_contract(estimator, check):
    run_check(estimator, check, takes_two_classes=False)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
    ],
)
def test_survival_passes_the_checks_that_need_no_target(check):
    check("JointSurvival", JointSurvival())


@main_kinds
def test_a_pickle_predicts_alike_and_a_clone_is_unfitted(kind):
    rows, model = planted.table(kind), planted.fit(kind, max_bins=5)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows), model.predict(rows))
    assert clone(model).get_params() == model.get_params()
    for use in (lambda m: m.predict(rows), lambda m: m.terms_, lambda m: m.recount(rows)):
        with pytest.raises(NotFittedError):
            use(clone(model))


def test_a_search_over_a_pipeline_finds_that_pairs_help():
    rows = planted.table("normal")
    pipeline = make_pipeline(FunctionTransformer(), JointRegressor())
    search = GridSearchCV(pipeline, {"jointregressor__pairs": [None, "auto"]}, cv=2)
    assert search.fit(rows[FEATURES], rows.margin).best_params_ == {"jointregressor__pairs": "auto"}
    assert search.best_score_ > 0.7


def test_survival_is_cross_validated_with_a_table_or_an_array_of_records():
    rows = planted.table("cox")
    records = rows[["died", "days"]].to_records(index=False)
    expected = cross_val_score(JointSurvival(), rows[FEATURES], records, cv=2)
    assert all(0.7 < score < 0.8 for score in expected)
    assert_allclose(cross_val_score(JointSurvival(), rows, rows[["days", "died"]], cv=2), expected)


def test_the_exposure_reaches_the_fit_and_the_score_of_each_fold():
    rows, folds, expected = planted.table("poisson"), KFold(2), []
    for train, test in ((rows.iloc[a], rows.iloc[b]) for a, b in folds.split(rows)):
        rates = planted.fit("poisson", train).predict(test)
        expected.append(r2_score(test.claims, rates * test.years))
    by_name = {"exposure": "years"}
    found = cross_val_score(JointRegressor(), rows, rows.claims, cv=folds, params=by_name)
    assert_allclose(found, expected)
    with sklearn.config_context(enable_metadata_routing=True):
        model = JointRegressor().set_fit_request(exposure=True).set_score_request(exposure=True)
        pipeline, routed = make_pipeline(FunctionTransformer(), model), {"exposure": rows.years}
        found = cross_val_score(model, rows[FEATURES], rows.claims, cv=folds, params=routed)
        assert_allclose(found, expected)
        pipeline.fit(rows[FEATURES], rows.claims, **routed)
    assert_allclose(pipeline.predict(rows[FEATURES]), planted.fit("poisson").predict(rows))


def test_rates_are_not_scored_against_counts():
    rows = planted.table("poisson")
    model = JointRegressor().fit(rows[FEATURES], rows.claims, exposure=rows.years)
    with pytest.raises(ValueError, match=r"the fit had an exposure.*exposure=1"):
        model.score(rows[FEATURES], rows.claims)


@main_kinds
def test_a_score_takes_names_as_the_fit_does(kind):
    rows = planted.table(kind).assign(w=np.arange(1500) % 3)
    model = planted.fit(kind, rows, "w")
    expected = model.score(rows, sample_weight=rows.w, **planted.role_values(kind, rows))
    for given in (rows, pl.from_pandas(rows), pl.from_pandas(rows).lazy()):
        assert model.score(given, sample_weight="w", **planted.roles(kind)) == pytest.approx(
            expected
        )
    repeated = rows.loc[rows.index.repeat(rows.w)]
    assert model.score(repeated, **planted.roles(kind)) == pytest.approx(expected)


LABELS = {
    "bytes": np.array([b"no", b"yes"]),
    "flags": np.array([False, True]),
    "text": np.array(["no", "yes"]),
    "objects": np.array(["no", "yes"], object),
    "floats": np.array([-1.0, 1.0]),
    "bytes of three": np.array([b"A", b"B\xff", b"c"], object),
    "numbered": np.arange(22),
    "large": np.array([2**62, 2**62 + 1]),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_predictions_are_the_labels_that_were_given(labels, tmp_path):
    X = np.arange(660)[:, None] % (2 * len(labels))
    y = labels[X[:, 0] // 2]
    model = JointClassifier().fit(X, y)
    assert model.classes_.tolist() == labels.tolist()
    cutwise.save(model.recount(X, y), tmp_path / "model.json")
    assert cutwise.load(tmp_path / "model.json").classes_.tolist() == labels.tolist()
    assert (model.predict(X) == y).mean() == model.score(X, y) > 0.97


def test_the_event_turns_the_terms_and_not_the_probabilities():
    rows = planted.table("two")
    usual, turned = planted.fit("two"), planted.fit("two", pos_label="no")
    assert_allclose(turned.predict_proba(rows), usual.predict_proba(rows), atol=1e-6)
    pd.testing.assert_frame_equal(turned.explain(rows), -usual.explain(rows), atol=1e-6)
