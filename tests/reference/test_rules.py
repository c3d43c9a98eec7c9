"""The search for rules, and the logistic regression that gives them points."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from cutwise import _core
from cutwise._models.rules.training import C, fit_points
from cutwise.reference import rules as reference

ONE_THREAD = (1, False)
each_kernel = pytest.mark.parametrize(
    "rank", [_core.rank_rules, reference.rank_rules], ids=["rust", "numpy"]
)


def problem(seed, n_rows, n_columns, n_sets=2, n_classes=2, kind="fuzzy", weights="ones"):
    random = np.random.default_rng(seed)
    degrees = softmax(3 * random.normal(size=(n_columns, n_sets, n_rows)), axis=1)
    if kind == "crisp":
        degrees = (degrees == degrees.max(axis=1, keepdims=True)).astype(float)
    if kind == "repeated":
        degrees[-1] = degrees[0]
    signal = degrees[0, 0] * degrees[-1, -1] + 0.6 * random.random(n_rows)
    codes = signal.argsort().argsort() * n_classes // n_rows
    weights = {
        "ones": np.ones(n_rows),
        "counts": np.r_[1.0, 2, random.integers(0, 4, n_rows - 2)],
        "fractions": random.uniform(0.1, 2, n_rows),
    }[weights]
    columns = np.repeat(np.arange(n_columns), n_sets).tolist()
    return list(degrees.reshape(-1, n_rows)), columns, (codes.astype("u2"), n_classes, weights)


def strengths_of(rules, degrees):
    return np.column_stack([np.prod([degrees[at] for at in rule], axis=0) for rule in rules])


@settings(max_examples=20)
@given(
    st.builds(
        problem,
        seed=st.integers(0, 2**32 - 1),
        n_rows=st.sampled_from([4, 9, 60, 289]),
        n_columns=st.integers(1, 4),
        n_sets=st.integers(2, 3),
        n_classes=st.integers(2, 4),
        kind=st.sampled_from(["fuzzy", "crisp", "repeated"]),
        weights=st.sampled_from(["ones", "counts", "fractions"]),
    ),
    st.tuples(st.integers(1, 4), st.integers(1, 3), st.sampled_from([0.01, 1.0])),
)
def test_the_twins_agree(problem, options):
    rules, errors = _core.rank_rules(*problem, options, ONE_THREAD)
    twin_rules, twin_errors = reference.rank_rules(*problem, options, ONE_THREAD)
    assert rules == twin_rules
    assert_allclose(errors, twin_errors, rtol=1e-7, atol=1e-12)


def test_the_twins_agree_after_families_were_forgotten():
    arguments = *problem(0, 100, 3, n_sets=3, n_classes=3), (12, 2, 1.0), ONE_THREAD
    assert _core.rank_rules(*arguments)[0] == reference.rank_rules(*arguments)[0]


@each_kernel
def test_each_rule_is_the_best_of_all_where_the_beam_holds_them_all(rank):
    degrees, columns, target = problem(1, 120, 3, n_classes=3)
    indicators = np.eye(3)[target[0]]

    def error(rules):
        inputs = strengths_of(rules, degrees)
        fit = Ridge(1.0).fit(inputs, indicators)
        return np.sum((fit.predict(inputs) - indicators) ** 2) + np.sum(fit.coef_**2)

    pairs = [[a, b] for a, b in combinations(range(6), 2) if columns[a] != columns[b]]
    rules, before = [], len(indicators) * indicators.var(axis=0).sum()
    for _ in range(3):
        short, long = (
            max((before - error([*rules, rule]), rule) for rule in candidates if rule not in rules)
            for candidates in ([[at] for at in range(6)], pairs)
        )
        rules.append(long[1] if long[0] > 1.05 * short[0] else short[1])
        before = error(rules)
    found = rank(degrees, columns, target, (3, 2, 1.0), ONE_THREAD)[0]
    assert error(found) == pytest.approx(before)
    assert [len(rule) for rule in found] == [len(rule) for rule in rules]


@each_kernel
@pytest.mark.parametrize("weights", ["counts", "fractions"])
def test_the_error_is_that_of_refitting_without_each_row(rank, weights):
    degrees, columns, (codes, _, weights) = arguments = problem(2, 20, 3, weights=weights)
    rules, errors = rank(*arguments, (2, 2, 1.0), ONE_THREAD)
    inputs, indicators, squares = strengths_of(rules, degrees), np.eye(2)[codes], []
    for row, left_out in enumerate(np.eye(20)):
        fit = Ridge(1.0).fit(inputs, indicators, np.maximum(weights - left_out, 0))
        squares.append(np.sum((fit.predict(inputs[[row]]) - indicators[row]) ** 2))
    assert errors[-1] == pytest.approx(np.average(squares, weights=weights))
    assert all(len({columns[at] for at in rule}) == len(rule) for rule in rules)


def test_threads_change_nothing():
    arguments = *problem(3, 12_000, 4), (4, 3, 1.0)
    assert _core.rank_rules(*arguments, (3, False)) == _core.rank_rules(*arguments, ONE_THREAD)


def test_shares_of_rows_add_up():
    arguments = *problem(4, 10_000, 2), (2, 2, 1.0), ONE_THREAD
    assert _core.rank_rules(*arguments)[0] == reference.rank_rules(*arguments)[0]


def test_the_kernel_refuses_what_does_not_fit_together():
    degrees, columns, (codes, _, weights) = problem(0, 9, 2)
    with pytest.raises(ValueError, match="each condition needs a column"):
        _core.rank_rules(degrees, columns[1:], (codes, 2, weights), (1, 1, 1.0), ONE_THREAD)
    with pytest.raises(ValueError, match="class code"):
        _core.rank_rules(degrees, columns, (codes, 1, weights), (1, 1, 1.0), ONE_THREAD)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_the_points_are_those_of_scikit_learn(n_classes):
    degrees, _, (codes, _, weights) = problem(5, 300, 3, n_classes=n_classes, weights="fractions")
    inputs = np.column_stack(degrees)
    points, intercept = fit_points(inputs, codes, n_classes, weights)
    peer = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(inputs, codes, weights)
    probabilities = softmax(inputs @ points + intercept, axis=1)
    assert_allclose(probabilities, peer.predict_proba(inputs), atol=1e-7)
    assert_allclose(points.sum(axis=1), 0, atol=1e-12)
