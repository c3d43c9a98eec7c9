"""Inputs that are known to break binning tools. The invariants cover their whole kinds."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cutwise
from support.catalogue import (
    ALL,
    CRISP,
    FUZZY,
    LIMITED,
    SUPERVISED,
    column,
    encodings_of,
    labels_for,
    make,
)

pytestmark = pytest.mark.usefixtures("backend")

NAN, INF = np.nan, np.inf


def codes(discretizer, values, y=None):
    return discretizer.set_params(encode="ordinal").fit_transform(column(values), y)[:, 0].tolist()


def cuts(discretizer, values, y=None):
    return discretizer.fit(column(values), y).cuts_[0].tolist()


@pytest.mark.parametrize(
    ("values", "k", "counts"),
    [
        ([0] * 9 + [4, 7, 9], 3, [9, 1, 2]),
        ([3] * 4 + [8] * 5, 3, [4, 5]),
        ([2, 2, 2, 2, 5, 5, 5, 5, 6, 7, 8, 9], 6, [4, 4, 1, 1, 1, 1]),
        ([1] + [2] * 10 + [3], 2, [1, 11]),
        (range(18), 9, [2] * 9),
    ],
)
def test_equal_frequency_with_piles(values, k, counts):
    assert np.bincount(codes(make("frequency", n_bins=k), values)).tolist() == counts


@pytest.mark.parametrize(
    ("method", "k", "values", "expected"),
    [
        ("frequency", 4, np.arange(1, 9) * 1e-10, [0, 0, 1, 1, 2, 2, 3, 3]),
        ("width", 10, np.arange(11) / 10, [*range(10), 9]),
        ("width", 10, np.float32(np.arange(11) / 10), [*range(10), 9]),
        ("width", 10, np.arange(-3, 8) / 10, [*range(10), 9]),
        ("width", 10, np.float32(np.arange(-3, 8) / 10), [*range(10), 9]),
        ("frequency", 4, 1 + np.arange(3) * 2.0**-52, [0, 1, 2]),
        ("frequency", 3, [-1, -0.0, -0.0, 0.0, 0.0, 1], [0, 1, 1, 1, 1, 2]),
        ("width", 2, [-1.5e308, -1e307, 1e307, 1.5e308], [0, 0, 1, 1]),
        ("frequency", 2, np.int8([-100, -90, 90, 100]), [0, 0, 1, 1]),
        ("kmeans", 3, [7, 8, 24, 25, 27, 32], [0, 0, 1, 1, 1, 2]),
        ("frequency", 2, [10, 20, NAN, 30, 40, NAN, NAN], [0, 0, 2, 1, 1, 2, 2]),
        ("frequency", 2, [-INF, 1, 2, 3, 4, INF], [0, 0, 0, 1, 1, 1]),
        ("width", 2, [-INF, 1, 2, 3, 4, INF], [0, 0, 0, 1, 1, 1]),
    ],
)
def test_codes(method, k, values, expected):
    assert codes(make(method, n_bins=k), values) == expected


@pytest.mark.parametrize(
    ("method", "values", "cut"),
    [
        ("width", [-1.5e308, -1e307, 1e307, 1.5e308], 0),
        ("frequency", [10, 20, NAN, 30, 40, NAN, NAN], 25),
        ("width", [-INF, 1, 2, 3, 4, INF], 2.5),
        ("frequency", [0.1, 0.2], 0.15),
        ("frequency", np.arange(200002.0), 100000.5),
    ],
)
def test_the_cut_of_two_bins(method, values, cut):
    assert cuts(make(method, n_bins=2), values) == [cut]


def test_trimming_ignores_an_outlier_but_never_erases_a_column():
    assert cuts(make("width", n_bins=2, trim=0.1), [*range(10), 1e9]) == [5]
    assert cuts(make("width", n_bins=2, trim=0.2), [0] * 20 + [8]) == [4]


def test_equal_frequency_over_distinct_values():
    assert cuts(make("frequency", n_bins=2, count="distinct"), [1] * 50 + [2, 3, 4]) == [2.5]


def test_a_label_shows_the_cut_that_is_applied():
    labels = make("frequency", n_bins=2, encode="label").fit_transform
    assert labels(column([1, 2.0002, 2.0004, 3]))[1:3, 0].tolist() == [
        "[-inf, 2.0003)",
        "[2.0003, inf)",
    ]
    assert labels(column([0.1, 0.2], np.float32))[1, 0] == "[0.15, inf)"


def test_nullable_integers_keep_their_rows():
    frame = pd.DataFrame({"age": pd.array([11, None, 35, 22], dtype="Int64")})
    assert make("fixed", cuts=[20, 30]).fit_transform(frame)[:, 0].tolist() == [0, 3, 2, 1]


STEPS = np.arange(40.0)
HALVES = STEPS // 20


@pytest.mark.parametrize("method", ALL)
class TestEveryMethod:
    def test_a_float32_sentinel_is_matched(self, method):
        values = np.float32([*STEPS, -999.9])
        discretizer = make(method, special=[-999.9])
        assert codes(discretizer, values, [*HALVES, 0])[-1] == discretizer.n_bins_[0] + 1
        assert discretizer.partitions_["x0"].value_range == (0, 39)
        assert discretizer.partitions_["x0"].labels[-1] == "special -999.9"

    def test_constant_and_empty_columns_leave_the_others_alone(self, method):
        X = np.column_stack([np.full(40, 7.0), np.full(40, NAN), STEPS])
        fitted = make(method, encode="ordinal").fit(X, HALVES)
        assert fitted.cuts_[2].tolist() == cuts(make(method), STEPS, HALVES) != []
        assert (fitted.transform(X)[:, 1] == fitted.n_bins_[1]).all()
        if method != "fixed":
            assert fitted.n_bins_[:2].tolist() == [1, 1]
            assert_array_equal(fitted.inverse_transform(fitted.transform(X))[0, :2], [7, NAN])

    def test_new_extremes_go_to_the_outer_bins(self, method):
        fitted = make(method, encode="ordinal").fit(column(STEPS), HALVES)
        last = fitted.n_bins_[0] - 1
        assert fitted.transform([[-INF], [-9], [99], [INF]])[:, 0].tolist() == [0, 0, last, last]

    def test_one_row_has_the_schema_of_a_batch(self, method):
        for encode in encodings_of(method):
            fitted = make(method, encode=encode).fit(column(STEPS), HALVES)
            batch = fitted.transform(column(STEPS))
            for X in ([[None]], [[3]], np.empty((0, 1))):
                out = fitted.transform(X)
                assert (out.shape, out.dtype) == ((len(X), batch.shape[1]), batch.dtype)


@pytest.mark.parametrize("method", SUPERVISED)
class TestSupervisedMethods:
    def test_equal_values_are_never_split(self, method):
        x, y = np.repeat([1, 2], 20), np.repeat([0, 1], [23, 17])
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(40)
            assert cuts(make(method), x[order], y[order]) == [1.5]

    def test_a_perfect_predictor_is_cut(self, method):
        assert cuts(make(method), STEPS, HALVES) == [19.5]

    def test_a_column_without_information_stays_as_one_bin(self, method):
        assert codes(make(method), STEPS // 10, STEPS % 2) == [0] * 40
        assert codes(make(method), STEPS, [1] * 40) == [0] * 40


def test_mdlp_cases():
    assert cuts(make("mdlp"), [1] * 20 + [2] * 20, [0] * 30 + [1] * 10) == [1.5]
    assert cuts(make("mdlp"), STEPS, STEPS // 10) == [9.5, 19.5, 29.5]
    assert codes(make("mdlp"), range(8), [0, 1] * 4) == [0] * 8


@pytest.mark.parametrize("method", LIMITED)
@pytest.mark.parametrize("weight", [1, 0.5])
def test_limits_hold_together_and_count_weight(method, weight):
    x, y = np.repeat(np.arange(8), 10), labels_for(method, np.repeat([0, 1] * 4, 10))
    discretizer = make(method, max_bins=3, min_bin_size=0.2)
    sizes = np.bincount(discretizer.fit_transform(column(x), y, np.full(80, weight))[:, 0])
    assert len(sizes) <= 3
    assert sizes.min() >= 16


@pytest.mark.parametrize("method", CRISP)
def test_missing_and_special_rows_have_their_own_evidence(method):
    x = np.repeat([1, 2, NAN, -9], 400)
    y = np.repeat([0, 0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 1], 100)
    own = {"fixed": {"cuts": [1.5]}, "width": {"n_bins": 2}}.get(method, {})
    fitted = make(method, special=[-9], encode="woe", **own).fit(column(x), y)
    expected = np.log(3) * np.array([1, -1, -1, 1])
    assert_allclose(fitted.transform(column([1, 2, NAN, -9]))[:, 0], expected)
    assert_allclose(fitted.partitions_["x0"].woe, expected)


def test_the_fuzzifier_must_exceed_one():
    X = column([0, 1, 2, 10, 11, 12])
    for m in (0.8, 1):
        with pytest.raises(ValueError, match=r"m must be a number in \(1, 100\]"):
            make("fcm", n_bins=2, m=m).fit(X)
    fitted = make("fcm", n_bins=2, m=1.001).fit(X)
    assert_allclose(fitted.centers_[0], [1, 11])
    assert np.isfinite(fitted.transform(X)).all()


@pytest.mark.parametrize("method", FUZZY)
def test_a_pile_of_zeros_does_not_collapse_the_sets(method):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(500) < 0.8, 0, rng.lognormal(size=500))
    memberships = make(method).fit(column(x), x > 1).transform(column([*x, -INF, INF, 1e308]))
    assert memberships.shape[1] > 1
    assert_allclose(memberships.sum(axis=1), 1)


def test_mufcm_tails_and_shoulders():
    X = column(np.random.default_rng(0).lognormal(size=300))
    plain, shouldered = (make("mufcm", shoulders=flag).fit(X) for flag in (False, True))
    squares = plain.scales_[0] ** 2
    assert_allclose(plain.transform([[-INF], [INF]]), [squares / squares.sum()] * 2)
    outer_centers = column(plain.centers_[0][[0, -1]])
    assert_allclose(shouldered.transform([[-INF], [1e6]]), plain.transform(outer_centers))
    assert_array_equal(plain.set_params(encode="mu").transform([[INF]]), [[0, 0, 0]])


@pytest.mark.parametrize("method", [cutwise.MuFCMDiscretizer, cutwise.FCMDiscretizer])
@pytest.mark.parametrize(("dtype", "origin"), [("float32", 1_234_567), ("float64", 2**50)])
def test_far_from_zero_fuzzy_cuts_still_part_the_same_rows(method, dtype, origin):
    x = np.random.default_rng(0).integers(0, 90, (500, 1)).astype(dtype)
    near, far = (method(encode="ordinal").fit_transform(values) for values in (x, x + origin))
    assert far.tolist() == near.tolist()
