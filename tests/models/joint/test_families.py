"""On fixed bins and many rows, where shrinkage is slight, each family equals its regression."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from cutwise import JointClassifier, JointRegressor, JointSurvival
from support import planted
from support.planted import crisp_and_fuzzy

N_ROWS = 10_000
BINS = {"x": [0.25, 0.5, 0.75], "group": [["a"], ["b"], ["c"]]}
LOG = sm.families.links.Log()
PEERS = {
    "normal": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, 1.5),
    "fraction": sm.families.Binomial(),
}


def problem():
    """Two related columns, their indicators, and the true sums."""
    random = np.random.default_rng(0)
    x = random.random(N_ROWS)
    group = np.digitize(x + random.normal(0, 0.5, N_ROWS), [0.2, 0.8])
    step = np.digitize(x, BINS["x"])
    indicators = np.column_stack([np.eye(4)[step], np.eye(3)[group][:, 1:]])
    X = pd.DataFrame({"x": x, "group": np.array(list("abc"))[group]})
    return X, indicators, indicators @ [-0.6, 0.3, -0.2, 0.8, 0.5, -0.5], random


def amounts(family, sums, exposure, random):
    counts = random.poisson(exposure * np.exp(sums))
    return {
        "normal": exposure * sums + random.normal(0, np.sqrt(exposure)),
        "poisson": counts,
        "gamma": random.gamma(2 * exposure, 50 * np.exp(sums)),
        "tweedie": random.gamma(2 * counts, 50),
        "fraction": exposure * random.beta(4 * expit(sums), 4 * expit(-sums)),
    }[family]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("has_exposure", [False, True])
@pytest.mark.parametrize("family", PEERS)
def test_amounts_equal_a_generalized_linear_model(family, has_exposure, is_weighted):
    X, indicators, sums, random = problem()
    exposure = random.uniform(0.2, 3, N_ROWS) if has_exposure else np.ones(N_ROWS)
    weights = random.uniform(0.5, 2, N_ROWS) if is_weighted else np.ones(N_ROWS)
    y = amounts(family, sums, exposure, random)
    model = JointRegressor(None, family=family, per_column=BINS)
    model.fit(X, y, weights if is_weighted else None, exposure if has_exposure else None)
    peer = sm.GLM(y / exposure, indicators, PEERS[family], var_weights=exposure * weights).fit()
    assert model.family_ == family
    assert_allclose(planted.scores(model, X), indicators @ peer.params, atol=0.01)
    assert_allclose(model.predict(X), peer.fittedvalues, rtol=0.01, atol=0.01)


def test_two_classes_equal_a_logistic_regression():
    X, indicators, sums, random = problem()
    y = random.random(N_ROWS) < expit(sums)
    expected = sm.GLM(y, indicators, sm.families.Binomial()).fit().fittedvalues
    found = JointClassifier(None, per_column=BINS).fit(X, y).predict_proba(X)
    assert_allclose(found[:, 1], expected, atol=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("grain", [0.001, 0.5], ids=["few ties", "many ties"])
def test_survival_equals_cox_regression_with_breslows_ties(grain):
    X, indicators, sums, random = problem()
    until, followed = random.exponential(1 / np.exp(sums)), random.uniform(0, 3, N_ROWS)
    time, event = np.ceil(np.minimum(until, followed) / grain) * grain, until < followed
    model = JointSurvival(None, per_column=BINS).fit(X, (time, event))
    peer = sm.PHReg(time, indicators[:, 1:], event, ties="breslow").fit()
    expected = indicators[:, 1:] @ peer.params
    assert_allclose(model.predict(X), expected - expected.mean(), atol=0.01)
    moments, risks = [0.25, 1, 2], np.exp(expected)
    steps = {t: event[time == t].sum() / risks[time >= t].sum() for t in np.unique(time)}
    hazards = [sum(step for t, step in steps.items() if t <= moment) for moment in moments]
    assert_allclose(
        model.predict_survival(X, moments), np.exp(-np.outer(risks, hazards)), atol=0.005
    )


def test_curves_start_at_one_and_never_rise():
    rows, model = planted.table("cox"), planted.fit("cox")
    curves = model.predict_survival(rows, np.arange(0, 1200, 50))
    assert (curves[:, 0] == 1).all()
    assert (np.diff(curves) <= 0).all()
    assert_allclose(model.predict_survival(rows, 100), curves[:, 2:3])
    assert_allclose(model.predict_survival(rows, [200, 100]), curves[:, [4, 2]])


def test_the_concordance_equals_a_count_of_all_pairs():
    rows, model = planted.table("cox", 300, seed=1), planted.fit("cox", max_bins=2)
    time, event = rows.days.to_numpy() // 30, rows.died.to_numpy()
    risks, weights = model.predict(rows), np.arange(300) % 4 / 3
    is_before = (time[:, None] < time) | (time[:, None] == time) & ~event
    compared = np.outer(weights * event, weights) * is_before
    expected = np.average((np.sign(risks[:, None] - risks) + 1) / 2, weights=compared)
    assert model.score(rows, (time, event), weights) == pytest.approx(expected)


@crisp_and_fuzzy
@pytest.mark.parametrize("n_rows", [100, 3000])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("penalty", [0.1, 1000])
def test_a_tariff_predicts_the_total_of_the_claims(fuzzy, n_rows, is_weighted, penalty):
    rows = planted.table("poisson", n_rows)
    weights = 1 + is_weighted * (rows.claims > 1) * 2.5
    model = planted.fit("poisson", rows, weights, fuzzy=fuzzy, penalty=penalty)
    assert weights @ (model.predict(rows) * rows.years) == pytest.approx(
        weights @ rows.claims, 1e-9
    )


def test_the_automatic_family():
    rows = planted.table("normal")
    assert JointRegressor().fit(rows, "margin").family_ == "normal"
    assert JointRegressor().fit(rows.assign(margin=rows.margin + 4), "margin").family_ == "normal"
    assert planted.fit("auto").family_ == planted.fit("poisson").family_ == "poisson"


@crisp_and_fuzzy
@pytest.mark.parametrize("family", ["auto", "normal"])
def test_a_target_that_is_never_negative_is_never_predicted_so(family, fuzzy):
    X = np.random.default_rng(0).random((2000, 4))
    y = np.maximum(X.sum(axis=1) - 2, 0)
    model = JointRegressor(None, family=family, fuzzy=fuzzy).fit(X, y)
    for fitted in (model, model.recount(X, y)):
        assert fitted.predict(np.vstack([X, np.zeros(4), np.full(4, -np.inf)])).min() >= 0


@pytest.mark.parametrize("kind", ["poisson", "tweedie", "fraction", "cox"])
def test_a_few_events_among_many_rows_are_not_taken_for_outliers(kind):
    x = np.arange(4000) % 40
    events = np.zeros(4000)
    events[np.flatnonzero(x >= 38)[::10]] = 1
    spans = np.random.default_rng(0).uniform(1, 2, 4000)
    roles = {"y": (spans, events)} if kind == "cox" else {"y": events, "exposure": spans}
    low, high = planted.scores(planted.make(kind).fit(x[:, None], **roles), [[5], [39]])
    assert high - low > 2


def test_a_large_exposure_makes_no_outlier_of_its_claims():
    """The rows of a table of totals differ in size, and the few large ones say the most."""
    random = np.random.default_rng(0)
    x, exposure = np.arange(1000) % 10, np.where(np.arange(1000) < 10, 1e5, 1.0)
    claims = random.poisson(exposure * np.where(x < 5, 0.5, 0.6))
    model = JointRegressor().fit(x[:, None], claims, exposure=exposure)
    assert_allclose(model.predict([[2], [7]]), [0.5, 0.6], atol=0.01)
