"""min_bin_size="auto", and what light cells may say in the joint model."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import cutwise
from cutwise import _core
from cutwise.reference import _kernels as twins
from reference.test_joint_kernel import TRENDS, assert_same, fit, outcomes
from reference.test_joint_parts_kernel import fit_parts

N_ROWS = 20_000
AUTO = {"min_share": 0.05, "yields": True}
SEEDS = st.integers(0, 2**32)
FAST = 1, False


def events(log_odds, rng):
    return (rng.logistic(size=len(log_odds)) < log_odds).astype(int)


def rare_rows(kind, rng):
    """A column, and which of its rows are unlike the rest."""
    normal, is_rare = rng.normal(size=N_ROWS), rng.random(N_ROWS) < 0.03
    is_rarer = rng.random(N_ROWS) < 0.004
    return {
        "flag": (is_rare, is_rare),
        "level": (np.where(is_rarer, "rare", rng.choice(list("abcdefghijkl"), N_ROWS)), is_rarer),
        "not zero": (np.where(is_rare, np.exp(normal), 0), is_rare),
        "sentinel": (np.where(is_rarer, 999, normal), is_rarer),
        "tail": (normal, normal > 1.87),
        "short tail": (normal, normal < -2.65),
    }[kind]


def codes_by(method, X, y, **parameters):
    parameters = {"min_bin_size": "auto"} | parameters if method == "joint" else parameters
    fitted = cutwise.TableDiscretizer(method, kinds="all", **parameters).fit(X, y)
    return np.asarray(fitted.transform(X)).astype(int)


@pytest.mark.parametrize("kind", ["flag", "level", "not zero", "sentinel", "tail", "short tail"])
@pytest.mark.parametrize(
    ("method", "has_classes"),
    [(name, True) for name in ("joint", "monotonic")]
    + [(name, False) for name in ("joint", "monotonic", "variance")],
)
def test_rare_rows_with_strong_evidence_get_a_bin_unless_the_size_is_set(kind, method, has_classes):
    rng = np.random.default_rng(0)
    column, is_rare = rare_rows(kind, rng)
    X = pd.DataFrame({"x": rng.normal(size=N_ROWS), "column": column})
    signal = X["x"].to_numpy() - 3 + 3.5 * is_rare
    y = events(signal, rng) if has_classes else signal + rng.normal(size=N_ROWS)
    codes = codes_by(method, X, y)[:, 1]
    is_small = (np.bincount(codes) < 0.05 * N_ROWS)[codes]
    assert (is_small & is_rare).sum() > 0.7 * (is_small | is_rare).sum()
    assert np.bincount(codes_by(method, X, y, min_bin_size=0.05)[:, 1]).min() >= 0.05 * N_ROWS


@pytest.mark.parametrize("kind", ["flag", "level", "not zero", "sentinel", "tail"])
@pytest.mark.parametrize("effect", [3, -3])
def test_the_joint_model_gives_rare_rows_their_own_rate(kind, effect):
    rng = np.random.default_rng(1)
    column, is_rare = rare_rows(kind, rng)
    X = pd.DataFrame({"x": rng.normal(size=N_ROWS), "column": column})
    y = events(X["x"].to_numpy() + effect * is_rare - max(effect, 0), rng)
    joint = cutwise.JointDiscretizer(min_bin_size="auto", trend="unimodal", encode="effect")
    chances = expit(np.asarray(joint.fit(X, y).transform(X)).sum(axis=1) + joint.intercept_)
    assert chances[is_rare].mean() == pytest.approx(y[is_rare].mean(), abs=0.04)


@pytest.mark.parametrize("n_rows", [400, 4000])
@pytest.mark.parametrize("method", ["joint", "monotonic", "variance"])
def test_noise_gains_no_small_bin(method, n_rows):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(n_rows, 8)), rng.poisson(0.5, (n_rows, 8))])
    targets = [rng.normal(size=n_rows), rng.lognormal(0, 2, n_rows)]
    if method != "variance":
        targets += [rng.random(n_rows) < rate for rate in (0.02, 0.5)]
    for y in targets:
        assert min(np.bincount(codes).min() for codes in codes_by(method, X, y).T) >= 0.05 * n_rows


@pytest.mark.parametrize("method", ["joint", "monotonic", "variance"])
def test_a_plain_slope_gains_no_small_bin_however_sure_it_is(method):
    X = np.arange(6000.0)[:, None] % 60
    y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, len(X))
    assert np.bincount(codes_by(method, X, y)[:, 0]).min() >= 0.05 * len(X)


def test_other_methods_keep_their_own_rule_and_other_words_are_refused():
    X, y = np.arange(100.0)[:, None], np.arange(100) < 3
    assert cutwise.MDLPDiscretizer(min_bin_size="auto").fit(X, y).cuts_[0].tolist() == [2.5]
    with pytest.raises(ValueError, match=r'min_bin_size.*"auto"'):
        cutwise.MonotonicDiscretizer(min_bin_size="5%").fit(X, y)


def spiky(rng, n_cells, n_rows):
    """Cells of uneven weight, of which a few are far from the rest."""
    codes = rng.choice(n_cells, n_rows, p=rng.dirichlet(np.ones(n_cells)))
    spikes = rng.normal(0, 4, n_cells) * (rng.random(n_cells) < 0.15)
    spikes[-rng.integers(1, 4) :] += 3
    return codes, spikes[codes] - 1


def cuts_of(kernels, spec, x, y, weights=None):
    inputs, methods = [("x", x.astype(float), [])], [json.dumps(spec)]
    if y.dtype.kind == "f":
        return kernels.fit_amount_columns(inputs, methods, (y, weights), FAST)["cuts"]
    return kernels.fit_columns(inputs, methods, (y, 2, weights), FAST)["cuts"]


@settings(max_examples=max(30, settings().max_examples // 2))
@given(SEEDS, st.sampled_from([0, 2]), st.sampled_from(TRENDS), st.sampled_from([None, 0.05]))
def test_the_twins_of_single_columns_agree(seed, n_classes, trend, max_pvalue):
    rng = np.random.default_rng(seed)
    x, signal = spiky(rng, rng.choice([6, 40]), 2000)
    y, weights = outcomes(signal, n_classes, rng), rng.uniform(0.5, 1.5, len(x))
    specs = [{"method": "monotonic", "trend": trend, "event": 1, "max_pvalue": max_pvalue}]
    if not n_classes:
        specs.append({"method": "variance"})
    for spec in specs:
        found = (cuts_of(by, spec | {"limits": AUTO}, x, y, weights) for by in (_core, twins))
        assert_array_equal(*found)


@pytest.mark.slow
@settings(max_examples=max(20, settings().max_examples // 2))
@given(SEEDS, st.sampled_from([0, 2, 3]), st.booleans(), st.sampled_from([fit, fit_parts]))
def test_the_twins_of_the_joint_model_agree(seed, n_classes, is_ordered, fit_by):
    rng = np.random.default_rng(seed)
    (first, signal), (second, more) = spiky(rng, 30, 2000), spiky(rng, 8, 2000)
    rules = [
        {"n_cells": 29, "n_aside": 1, "ordered": is_ordered, "limits": AUTO},
        {"n_cells": 8, "ordered": True, "limits": AUTO},
    ]
    cells = [first.astype("u1"), second.astype("u1")]
    problem = cells, rules, outcomes(signal + more, n_classes, rng), n_classes
    assert_same(fit_by(*problem), fit_by(*problem, by=twins), 1e-5)


@given(SEEDS, st.sampled_from([2, 8, 64]), st.sampled_from([0.0, 0.004, 0.5]))
def test_the_twins_of_halved_tails_agree(seed, n_bins, pile):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(3000) < pile, 9, rng.normal(size=3000).round(rng.integers(1, 5)))
    spec = {"method": "frequency", "n_bins": n_bins, "count": "rows", "tails": 4}
    y, weights = np.zeros(len(x), "u2"), rng.integers(1, 9, len(x)).astype(float)
    assert_array_equal(*(cuts_of(by, spec, x, y, weights) for by in (_core, twins)))


@pytest.mark.parametrize("kernels", [_core, twins])
@pytest.mark.parametrize("event", [0, 1])
def test_the_rate_gap_holds_for_the_rates_as_given(kernels, event):
    # The rates are 0.2, 0.5 and 0.8 here, and 0.024, 0.091 and 0.286 as given.
    x, y = np.tile([1, 2, 3], 2), np.repeat([0, 1], 3).astype("u2")
    weights = np.array([80.0, 50, 20, 20, 50, 80])
    spec = {"method": "monotonic", "trend": "auto", "event": event, "limits": {}}
    spec["row_weights"] = [10, 1]
    gaps = 0.06, 0.07, 0.3
    found = [cuts_of(kernels, spec | {"min_rate_gap": gap}, x, y, weights) for gap in gaps]
    assert [len(cuts) for cuts in found] == [2, 1, 0]


def terms_aside(n_rows, n_events, value=np.nan):
    """The term of a few rows set aside, beside a large special value of great effect."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=N_ROWS)
    y = events(x - 4, rng)
    x[-1000:], y[-1000:] = -1, np.arange(1000) % 2
    x[:n_rows], y[:n_rows] = value, np.arange(n_rows) < n_events
    joint = cutwise.JointDiscretizer(encode="effect", special=[-1, -2]).fit(x[:, None], y)
    return joint.transform([[value], [-1]])[:, 0]


@pytest.mark.parametrize("value", [np.nan, -2])
def test_one_row_set_aside_stays_near_neutral(value):
    light, heavy = terms_aside(1, 1, value)
    assert abs(light) < 0.3
    assert heavy > 3.5


def test_a_few_rows_set_aside_keep_an_effect_that_they_support():
    assert_allclose(*terms_aside(30, 15), atol=0.3)


def test_one_value_among_missing_ones_stays_near_neutral():
    x, y = np.full((5000, 1), np.nan), np.arange(5000) % 30 == 0
    x[0] = 1
    assert abs(cutwise.JointDiscretizer(encode="effect").fit(x, y).transform([[1]])) < 0.3
