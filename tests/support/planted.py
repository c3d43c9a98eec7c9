"""A mixed table with strong known effects, and a joint model of every kind of target for it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cutwise import JointClassifier, JointRegressor, JointSurvival

FEATURES = ["age", "income", "job", "grade", "since", "noise"]
# Each kind's estimator, its parameters, and the columns that are its target and exposure.
KINDS = {
    "two": (JointClassifier, {}, {"y": "bad"}),
    "three": (JointClassifier, {}, {"y": "plan"}),
    "normal": (JointRegressor, {"family": "normal"}, {"y": "margin"}),
    "auto": (JointRegressor, {}, {"y": "cost"}),
    "poisson": (JointRegressor, {}, {"y": "claims", "exposure": "years"}),
    "gamma": (JointRegressor, {"family": "gamma"}, {"y": "cost"}),
    "tweedie": (JointRegressor, {"family": "tweedie"}, {"y": "loss", "exposure": "years"}),
    "fraction": (JointRegressor, {"family": "fraction"}, {"y": "share"}),
    "cox": (JointSurvival, {}, {"y": ("days", "died")}),
}
every_kind = pytest.mark.parametrize("kind", KINDS)
main_kinds = pytest.mark.parametrize("kind", ["two", "three", "normal", "poisson", "cox"])
crisp_and_fuzzy = pytest.mark.parametrize("fuzzy", [False, True], ids=["crisp", "fuzzy"])


def features(n_rows, random):
    grades = pd.Categorical.from_codes(random.integers(0, 4, n_rows), list("DCBA"), ordered=True)
    income = random.lognormal(3, 0.5, n_rows).round(2)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows).astype(float),
            "income": np.where(random.random(n_rows) < 0.1, np.nan, income),
            "job": random.choice(["clerk", "cook", "nurse", "pilot"], n_rows),
            "grade": grades,
            "since": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 730, n_rows), "D"),
            "noise": random.normal(size=n_rows),
        }
    )


def effects(rows):
    """Every column but the noise has one, and age and job have one together."""
    is_young, is_manual = rows.age < 40, rows.job.isin(["cook", "nurse"])
    return (
        0.015 * (rows.age - 50)
        + np.where(rows.income.isna(), 0.8, 0.8 * (rows.income > 20))
        + 0.5 * is_manual
        + 0.3 * rows.grade.cat.codes
        + 0.7 * (rows.since >= "2021")
        + 1.4 * (is_young == is_manual)
        - 2.2
    ).to_numpy()


def table(kind, n_rows=1500, seed=0):
    """The features, and only that kind's columns of the target."""
    random = np.random.default_rng(seed)
    rows = features(n_rows, random)
    sums, years = effects(rows), random.uniform(0.2, 2, n_rows).round(2)
    claims, days = random.poisson(years * np.exp(sums)), random.exponential(300 / np.exp(sums))
    followed = random.uniform(100, 900, n_rows)
    targets = {
        "bad": np.where(random.logistic(size=n_rows) < 2 * sums, "yes", "no"),
        "plan": np.array(list("abc"))[
            np.digitize(2 * sums + random.logistic(size=n_rows), [-1, 1])
        ],
        "margin": sums + random.normal(0, 0.5, n_rows),
        "cost": random.gamma(4, 25 * np.exp(sums)),
        "years": years,
        "claims": claims,
        "loss": random.gamma(3 * claims, 100),
        "share": random.beta(8 * expit(sums), 8 * expit(-sums)),
        "days": np.ceil(np.minimum(days, followed)),
        "died": days < followed,
    }
    return rows.assign(**{name: targets[name] for name in role_columns(kind)})


def roles(kind):
    return KINDS[kind][2]


def role_columns(kind):
    return [str(name) for name in np.hstack(list(roles(kind).values()))]


def role_values(kind, rows):
    """`roles`, with an array in place of each name."""
    return {
        role: rows[name].to_numpy()
        if isinstance(name, str)
        else tuple(rows[n].to_numpy() for n in name)
        for role, name in roles(kind).items()
    }


def make(kind, **parameters):
    estimator, usual, _ = KINDS[kind]
    return estimator(**usual | parameters)


def fit(kind, rows=None, sample_weight=None, **parameters):
    rows = table(kind) if rows is None else rows
    return make(kind, **parameters).fit(rows, sample_weight=sample_weight, **roles(kind))


def scores(model, X):
    """The intercept and the terms, before any link."""
    if isinstance(model, JointClassifier):
        return model.decision_function(X)
    return np.asarray(model.explain(X)).sum(axis=1) + model.intercept_


def layout(model):
    """The labels of the bins of every term."""
    return {
        term.columns: [sorted(bins.labels[: bins.n_bins]) for bins in term.bins]
        for term in model.terms_
    }


def pairs_of(model):
    return {frozenset(term.columns) for term in model.terms_ if len(term.columns) == 2}


def assert_same_model(found, expected, rows, tolerance=1e-6):
    assert layout(found) == layout(expected)
    np.testing.assert_allclose(scores(found, rows), scores(expected, rows), atol=tolerance)
