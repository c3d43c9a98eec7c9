"""The joint fit from sums over pairs of cells, against its twin and against the fit on rows."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from cutwise import _core
from cutwise.reference import joint as twin
from reference.test_joint_kernel import (
    assert_same,
    family_of,
    fit,
    ordered,
    problems,
    scores,
    table,
)

EFFORT = 1, False


def sizes_of(rules):
    return [rule["n_cells"] + rule.get("n_aside", 0) for rule in rules]


def fit_parts(cells, rules, y, n_classes, weights=None, *, by=_core, max_passes=16, seen=None):
    def stats(codes, size):
        if n_classes:
            flat = _core.tally_codes(codes.astype("u4"), size, (y, n_classes, weights), EFFORT)
        else:
            flat = _core.tally_amounts(codes.astype("u4"), size, (y, weights), EFFORT)
        return flat.reshape(size, -1)

    def expand(terms):
        if seen is not None:
            seen.append(terms)
        return by.expand_joint(cells, terms, family_of(n_classes), weights, EFFORT)

    margins = list(map(stats, cells, sizes_of(rules)))
    passes = expand, max_passes
    return by.fit_joint_parts(
        margins, json.dumps(rules), family_of(n_classes), "{}", passes, EFFORT
    )


@pytest.mark.slow
@settings(max_examples=max(30, settings().max_examples // 2))
@given(problems(), st.sampled_from([16, 6, 1]))
def test_the_twin_agrees(problem, max_passes):
    found, expected = (fit_parts(*problem, by=by, max_passes=max_passes) for by in (_core, twin))
    assert_same(found, expected, 1e-6)


@pytest.mark.parametrize("n_classes", [0, 1, 2, 4])
def test_the_tables_of_parts_add_up_to_the_twins_of_the_whole(n_classes):
    (cells, rules, _), rng = table(2, 50_000), np.random.default_rng(0)
    terms = [rng.normal(size=(size, 4 if n_classes > 2 else 1)) for size in sizes_of(rules)]
    weights = rng.random(50_000)
    parts = [
        _core.expand_joint(
            [codes[rows] for codes in cells], terms, family_of(n_classes), weights[rows], (2, False)
        )
        for rows in (slice(0), slice(100), slice(100, None))
    ]
    expected = twin.expand_joint(cells, terms, family_of(n_classes), weights, EFFORT)
    np.testing.assert_allclose(sum(parts), expected, rtol=1e-9)


@pytest.mark.parametrize("by", [_core, twin])
@pytest.mark.parametrize("family", [{"family": "tweedie", "power": 1}, {"family": "cox"}])
def test_other_families_need_the_rows(by, family):
    with pytest.raises(ValueError, match="needs the rows"):
        by.expand_joint([np.zeros(1, "u1")], [np.zeros((1, 1))], json.dumps(family), None, EFFORT)


@pytest.mark.parametrize("by", [_core, twin])
def test_a_single_class_has_terms_of_zero(by):
    cells, rules, y = table(2)
    assert not scores(fit_parts(cells, rules, 0 * y, 1, by=by), cells).any()


def test_amounts_take_one_pass_and_give_the_fit_on_rows():
    problem, seen = (*table(0), 0), []
    assert_same(fit_parts(*problem, seen=seen), fit(*problem), 1e-8)
    assert len(seen) == 1


@pytest.mark.parametrize("max_passes", [16, 8])
def test_a_rare_class_and_correlated_columns_do_not_overshoot(max_passes):
    rng, seen = np.random.default_rng(0), []
    cause = rng.normal(size=40_000)
    cuts = np.linspace(-2, 2, 15)
    cells = [np.digitize(rng.normal(cause, 0.3), cuts).astype("u1") for _ in range(8)]
    y = (rng.random(len(cause)) < expit(2.5 * cause - 8)).astype("u2")
    problem = cells, [ordered(16)] * 8, y, 2
    found = fit_parts(*problem, max_passes=max_passes, seen=seen), fit(*problem)
    first, second = (expit(scores(result, cells)) for result in found)
    assert len(seen) <= max_passes
    assert np.abs(first - second).mean() < 0.1 * y.mean()


def test_a_pass_that_fails_or_does_not_fit_is_reported():
    def call(expand):
        rules = json.dumps([ordered(2)])
        return _core.fit_joint_parts([np.eye(2)], rules, family_of(2), "{}", (expand, 5), EFFORT)

    with pytest.raises(ZeroDivisionError):
        call(lambda terms: 1 / 0)
    with pytest.raises(ValueError, match="another size"):
        call(lambda terms: np.zeros(3))
    with pytest.raises(ValueError, match="codes must be below 2"):
        _core.expand_joint([np.array([2], "u1")], [np.zeros((2, 1))], family_of(2), None, EFFORT)
