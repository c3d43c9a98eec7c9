"""The joint fit at the level of cells. Its Rust tests check the search against brute force."""

import json
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from cutwise import _core
from cutwise.reference import joint as twin

TRENDS = ["auto", "ascending", "descending", "peak", "valley", "unimodal"]
# The number of classes, where 0 means a continuous target.
every_target = pytest.mark.parametrize("n_classes", [0, 2, 3])


def family_of(n_classes):
    named = {0: {"family": "normal"}, 2: {"family": "binomial"}}
    return json.dumps(named.get(n_classes, {"family": "multinomial", "n_classes": n_classes}))


def fit(cells, rules, y, n_classes, weights=None, *, by=_core, threads=1, progress=None, **options):
    target = y, family_of(n_classes), weights
    effort = threads, False
    return by.fit_joint(cells, json.dumps(rules), target, json.dumps(options), progress, effort)


def ordered(n_cells, **more):
    return {"n_cells": n_cells, "ordered": True} | more


def outcomes(scores, n_classes, rng):
    noisy = scores + rng.logistic(size=len(scores))
    if not n_classes:
        return noisy
    return np.digitize(noisy, [0] if n_classes == 2 else [-1, 1]).astype(np.uint16)


def table(n_classes, n_rows=2000, seed=0):
    """A hump with missing values, a number that follows it, a category, and noise."""
    rng = np.random.default_rng(seed)
    hump = rng.integers(0, 17, n_rows)
    follower = np.clip(hump + rng.integers(-4, 5, n_rows), 0, 15)
    level, noise = rng.integers(0, 7, n_rows), rng.integers(0, 16, n_rows)
    scores = 2 * np.sin(hump / 5) - 2 + follower / 8 + (level % 3 - 1)
    cells = [hump.astype("u1"), follower.astype("u1"), level.astype("u2"), noise.astype("u1")]
    rules = [ordered(16, n_aside=2), ordered(16), {"n_cells": 7}, ordered(16)]
    return cells, rules, outcomes(scores, n_classes, rng)


def row_terms(result, cells):
    """Indexed by column, row and output."""
    columns = zip(result["bins"], result["terms"], cells, strict=True)
    return np.array(
        [
            np.vstack([terms[bins], terms[bins.max(initial=0) + 1 :]])[codes]
            for bins, terms, codes in columns
        ]
    )


def scores(result, cells):
    return result["intercept"] + row_terms(result, cells).sum(axis=0)


def n_bins(result):
    return [bins.max(initial=0) + 1 for bins in result["bins"]]


def assert_same(first, second, tolerance=0.0):
    for bins, expected in zip(first["bins"], second["bins"], strict=True):
        assert bins.tolist() == expected.tolist()
    for terms, expected in zip(first["terms"], second["terms"], strict=True):
        np.testing.assert_allclose(terms, expected, rtol=0, atol=tolerance)
    np.testing.assert_allclose(first["intercept"], second["intercept"], rtol=0, atol=tolerance)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = draw(st.sampled_from([300, 60])), draw(st.sampled_from([2, 0, 3]))
    cells, rules, signal = [], [], np.zeros(n_rows)
    for _ in range(draw(st.integers(1, 4))):
        n_cells = draw(st.sampled_from([9, 5, 2, 1, 0]))
        n_aside = draw(st.integers(0 if n_cells else 1, 2))
        shares = rng.dirichlet(np.ones(n_cells + n_aside))
        cells.append(rng.choice(len(shares), n_rows, p=shares).astype(rng.choice(["u1", "u2"])))
        signal += draw(st.sampled_from([2, 0.5, 0])) * rng.normal(size=len(shares))[cells[-1]]
        given_bins = np.sort(rng.integers(0, 4, n_cells)).tolist()
        rules.append(
            {
                "n_cells": n_cells,
                "n_aside": n_aside,
                "ordered": draw(st.sampled_from([True, True, False])),
                "trend": None if n_classes > 2 else draw(st.sampled_from([None, *TRENDS])),
                "limits": draw(
                    st.sampled_from([{}, {"max_bins": 3}, {"min_share": 0.2}, {"min_weight": 20}])
                ),
            }
            | draw(st.sampled_from([{}, {}, {}, {"fixed": True}, {"bins": given_bins}]))
        )
    weights = rng.random(n_rows) * rng.integers(0, 4, n_rows) if draw(st.booleans()) else None
    return cells, rules, outcomes(signal, n_classes, rng), n_classes, weights


@pytest.mark.slow
@settings(max_examples=max(60, settings().max_examples))
@given(problems(), st.sampled_from([0.1, 0.01, 2]))
def test_the_twin_agrees(problem, penalty):
    assert_same(fit(*problem, penalty=penalty), fit(*problem, penalty=penalty, by=twin), 1e-6)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_the_twin_agrees_when_cells_are_merged_before_the_search(is_ordered):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 270, 3000).astype("u2")
    problem = [codes], [{"n_cells": 270, "ordered": is_ordered}], outcomes(codes / 50, 0, rng), 0
    assert n_bins(fit(*problem))[0] > 5
    assert_same(fit(*problem), fit(*problem, by=twin), 1e-6)


@given(problems())
def test_bins_and_terms_keep_their_rules(problem):
    cells, rules, y, _, weights = problem
    weights = np.ones(len(y)) if weights is None else weights
    result = fit(*problem)
    np.testing.assert_allclose(weights @ row_terms(result, cells), 0, atol=1e-9)
    for codes, rule, bins, terms in zip(cells, rules, result["bins"], result["terms"], strict=True):
        is_ordinary = codes < rule["n_cells"]
        sizes = np.bincount(bins[codes[is_ordinary]], weights[is_ordinary])
        moves = np.diff(terms[: bins.max(initial=0) + 1, -1])
        if "fixed" not in rule and "bins" not in rule and len(moves):
            limits = rule["limits"]
            assert len(sizes) == len(moves) + 1 <= limits.get("max_bins", np.inf)
            assert sizes.min() > 0
            assert sizes.min() >= limits.get("min_weight", 0) - 1e-9
            assert sizes.min() >= limits.get("min_share", 0) * sizes.sum() - 1e-9
            assert set(np.diff(bins)) <= {0, 1} if rule["ordered"] else (moves >= 0).all()
        if rule["ordered"] and rule["trend"]:
            signs = "".join("+" if move > 0 else "-" for move in moves if move)
            peak, valley = "-+" not in signs, "+-" not in signs
            holds = [peak and valley, "-" not in signs, "+" not in signs, peak, valley]
            assert [*holds, peak or valley][TRENDS.index(rule["trend"])]


@every_target
def test_the_order_of_rows_and_columns_and_the_threads_change_no_bit(n_classes):
    cells, rules, y = table(n_classes, 70_000)
    rng = np.random.default_rng(1)
    weights, rows = rng.random(len(y)), rng.permutation(len(y))
    shuffled = [codes[rows] for codes in cells[::-1]]
    other = fit(shuffled, rules[::-1], y[rows], n_classes, weights[rows], threads=3)
    other |= {"bins": other["bins"][::-1], "terms": other["terms"][::-1]}
    assert_same(fit(cells, rules, y, n_classes, weights), other)


@every_target
def test_a_whole_weight_equals_repeats(n_classes):
    cells, rules, y = table(n_classes)
    counts = np.random.default_rng(1).integers(0, 4, len(y))
    if not n_classes:
        y[counts == 0] = 1e308
    repeated = fit([codes.repeat(counts) for codes in cells], rules, y.repeat(counts), n_classes)
    assert_same(fit(cells, rules, y, n_classes, counts.astype(float)), repeated)


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (3, 1e6), (-1, 0)])
def test_the_unit_and_origin_of_amounts_change_no_bin(unit, origin):
    cells, rules, y = table(0)
    plain, scaled = fit(cells, rules, y, 0), fit(cells, rules, origin + unit * y, 0)
    assert n_bins(plain) == n_bins(scaled)
    rescaled = (scores(scaled, cells) - origin) / unit
    np.testing.assert_allclose(rescaled, scores(plain, cells), atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_codes_of_classes_change_no_bin(n_classes):
    cells, rules, y = table(n_classes)
    plain, flipped = (fit(cells, rules, labels, n_classes) for labels in (y, n_classes - 1 - y))
    back = -scores(flipped, cells) if n_classes == 2 else scores(flipped, cells)[:, ::-1]
    np.testing.assert_allclose(back, scores(plain, cells), atol=1e-7)


def test_a_column_gets_no_credit_for_what_another_says():
    rng = np.random.default_rng(0)
    cause = rng.integers(0, 16, 50_000)
    echo = np.clip(cause + rng.integers(-3, 4, len(cause)), 0, 15)
    y = outcomes(np.where(cause < 4, -3.0, 1.0), 2, rng)
    cells = [cause.astype("u1"), echo.astype("u1")]
    result = fit(cells, [ordered(16)] * 2, y, 2)
    assert np.ptp(fit(cells[1:], [ordered(16)], y, 2)["terms"][0]) > 2
    assert np.ptp(result["terms"][1]) < 0.15
    np.testing.assert_allclose(scores(result, cells)[:, 0], np.where(cause < 4, -3, 1), atol=0.15)
    assert expit(scores(result, cells)).mean() == pytest.approx(y.mean(), abs=1e-4)


@every_target
@pytest.mark.parametrize("n_rows", [1000, 20_000])
def test_noise_keeps_one_bin(n_classes, n_rows):
    rng = np.random.default_rng(0)
    cells = list(rng.integers(0, 64, (20, n_rows), "u1"))
    y = outcomes(np.zeros(n_rows), n_classes, rng)
    assert n_bins(fit(cells, [ordered(64)] * 20, y, n_classes)).count(1) >= 18


def test_many_slight_effects_are_not_taken_for_noise():
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 16, (100, 1000), "u1")
    truth = (cells - 7.5).sum(axis=0) / 40
    result = fit(list(cells), [ordered(16)] * 100, truth + rng.normal(size=1000), 0)
    assert n_bins(result).count(1) < 10
    assert np.corrcoef(scores(result, cells)[:, 0], truth)[0, 1] > 0.85


@every_target
def test_copies_share_one_effect(n_classes):
    cells, rules, y = table(n_classes)
    alone = scores(fit(cells, rules, y, n_classes), cells)
    cells, rules = cells + cells[:1] * 5, rules + rules[:1] * 5
    difference = scores(fit(cells, rules, y, n_classes), cells) - alone
    assert np.sqrt((difference**2).mean()) < 0.15 * alone.std()


@every_target
def test_given_the_bins_of_a_fit_a_refit_finds_its_terms(n_classes):
    cells, rules, y = table(n_classes)
    first = fit(cells, rules, y, n_classes)
    same = [rule | {"bins": bins.tolist()} for rule, bins in zip(rules, first["bins"], strict=True)]
    assert_same(fit(cells, same, y, n_classes), first, 0.02)


@every_target
@pytest.mark.parametrize("weight", [1, 1e12])
@pytest.mark.parametrize("n_copies", [1, 30])
def test_separable_data_is_fitted_with_finite_terms(n_classes, weight, n_copies):
    codes = (np.arange(600) % 12).astype("u1")
    y = (codes // (12 // (n_classes or 2))).astype("u2" if n_classes else float)
    cells = [codes] * n_copies
    found = scores(
        fit(cells, [ordered(12)] * n_copies, y, n_classes, np.full(600, weight, float)), cells
    )
    assert np.abs(found).max() < 50
    guess = {0: found[:, 0].round(3), 2: found[:, 0] > 0, 3: found.argmax(axis=1)}[n_classes]
    np.testing.assert_array_equal(guess, y)


def test_a_cell_that_holds_all_of_a_rare_class_does_not_overshoot():
    codes, y = np.array([0, 0, 1, 1], "u1"), np.array([0, 1, 0, 1], "u2")
    result = fit([codes] * 3, [ordered(2)] * 3, y, 2, np.array([1e7, 100, 500, 500]))
    np.testing.assert_allclose(scores(result, [codes] * 3)[1:3, 0], [np.log(1e-5), 0], atol=0.05)


@every_target
def test_more_columns_than_rows_give_modest_terms(n_classes):
    rng = np.random.default_rng(0)
    cells = [rng.permutation(30).astype("u1") for _ in range(200)]
    y = outcomes(cells[0] / 2 - 7, n_classes, rng)
    result = fit(cells, [ordered(30)] * 200, y, n_classes)
    sizes = np.abs(row_terms(result, cells)).max(axis=(1, 2))
    assert sizes.argmax() == 0
    assert sizes.max() < 20


@pytest.mark.parametrize("by", [_core, twin])
def test_what_cannot_tell_rows_apart_has_terms_of_zero(by):
    cells, rules, y = table(2)
    constants = [np.zeros(len(y), "u1")] * 2
    result = fit(cells + constants, [*rules, ordered(3), ordered(0, n_aside=2)], y, 2, by=by)
    assert [terms.tolist() for terms in result["terms"][4:]] == [[[0]], [[0]] * 3]
    assert result["terms"][0][-1] == 0
    for same, n_classes, intercept in [
        (0 * y, 1, 0),
        (0 * y, 2, -np.log(4000)),
        (0 * y + 0.1, 0, 0.1),
    ]:
        result = fit(cells, rules, same, n_classes, by=by)
        assert n_bins(result) == [1] * 4
        assert not row_terms(result, cells).any()
        assert result["intercept"] == pytest.approx([intercept])


def test_progress_is_reported_on_the_calling_thread_and_can_stop_the_fit():
    calls = []
    cells, rules, y = table(2, 70_000)
    fit(
        cells,
        rules,
        y,
        2,
        threads=2,
        progress=lambda done, total: calls.append((done, total, threading.get_ident())),
    )
    done, totals, threads = zip(*calls, strict=True)
    assert done[0] < done[-1]
    assert list(done) == sorted(done)
    assert (set(totals), set(threads)) == ({done[-1]}, {threading.get_ident()})
    with pytest.raises(ZeroDivisionError):
        fit(cells, rules, y, 2, progress=lambda done, total: done / 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": [np.array([0, 1, 2], "u1")]}, "codes must be below 2"),
        ({"cells": [np.array([0, 1], "u1")]}, "2 rows, but the target has 3"),
        ({"cells": [np.zeros(6, "u1")[::2]]}, "must be contiguous"),
        ({"cells": []}, "0 columns came with 1 rules"),
        ({"rules": [ordered(10**9)]}, "at most 65536"),
        ({"rules": [ordered(2, bins=[1, 0])]}, "must not decrease"),
        ({"rules": [ordered(2, bins=[0])]}, "each of its 2 cells"),
        ({"rules": [ordered(2, trend="up")]}, "unknown variant `up`"),
        ({"rules": [ordered(2, trend="auto")], "n_classes": 3}, "a trend needs two classes"),
        ({"n_classes": 1}, "class codes must be below 1"),
        ({"rules": [ordered(60_000)], "n_classes": 60_000}, "too much memory"),
        ({"y": np.array([0, 1, np.nan]), "n_classes": 0}, "must be finite"),
        ({"y": np.zeros(3)}, "another kind of target"),
        ({"n_classes": -1}, "bad family"),
        ({"weights": np.zeros(3)}, "weight is above 0"),
        ({"weights": np.array([1.0, -1, 1])}, "not negative"),
        ({"weights": np.full(3, 1e308)}, "must sum to"),
        ({"penalty": -1}, "penalty must be 0 or more"),
    ],
)
def test_bad_input_is_named(change, message):
    cells, y = [np.array([0, 1, 1], "u1")], np.array([0, 1, 1], "u2")
    with pytest.raises(ValueError, match=message):
        fit(**{"cells": cells, "rules": [ordered(2)], "y": y, "n_classes": 2} | change)
