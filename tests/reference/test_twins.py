"""The Rust kernels against their numpy twins."""

from inspect import isbuiltin

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import cutwise
from cutwise import _core
from cutwise.reference import _kernels as twins
from support.catalogue import ALL, CRISP, FUZZY, METHODS, encodings_of, make
from support.strategies import (
    ANY_VALUES,
    ORDINARY_VALUES,
    Sample,
    discretizers,
    rich_samples,
    samples,
)

pytestmark = pytest.mark.filterwarnings("ignore:The weights of", "ignore:.*reached max_iter")

ITERATIVE = [name for name in ALL if "max_iter" in make(name).get_params()]
# These place their cuts by arithmetic on the values, so twins agree up to rounding.
ARITHMETIC = [*ITERATIVE, "kmeans"]


def test_every_kernel_has_a_twin_of_its_name():
    kernels = {name for name, value in vars(_core).items() if isbuiltin(value)}
    # The package calls neither of these.
    for name in kernels - {"ln_chi2_tail", "simd_level"}:
        assert getattr(twins, name).__name__ == name
    assert not hasattr(twins, "simd_level")


def fit_both(discretizer, sample):
    with cutwise.config_context(backend="numpy"):
        twin = clone(discretizer).fit(*sample)
    return discretizer.fit(*sample), twin


@pytest.mark.slow
@pytest.mark.parametrize("method", [name for name in ALL if name not in ARITHMETIC])
@given(data=st.data())
def test_cuts_and_counts_are_identical(method, data):
    sample = data.draw(samples(method))
    ours, twin = fit_both(data.draw(discretizers(method, encode="ordinal")), sample)
    if getattr(ours, "trim", 0) and sample.weights is not None and (sample.weights % 1).any():
        # A trimmed end is interpolated by sums of weights, whose rounding depends on their order.
        largest = np.abs(ours.partitions_["x0"].value_range or 0).max()
        rounding = 1e-5 if sample.X.dtype == np.float32 else 1e-12
        assert_allclose(ours.cuts_[0], twin.cuts_[0], rtol=0, atol=rounding * largest)
        assume(ours.cuts_[0].tolist() == twin.cuts_[0].tolist())
    assert ours.cuts_[0].tolist() == twin.cuts_[0].tolist()
    assert_allclose(ours.partitions_["x0"].counts, twin.partitions_["x0"].counts, atol=1e-9)
    assert ours.partitions_["x0"].value_range == twin.partitions_["x0"].value_range
    with cutwise.config_context(backend="numpy"):
        expected = twin.transform(sample.X)
    assert_array_equal(ours.transform(sample.X), expected, strict=True)


@pytest.mark.parametrize("method", [name for name in CRISP if METHODS[name].search != "direct"])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_searches_agree_on_many_values_and_classes(method, data):
    sample = data.draw(rich_samples(method))
    ours, twin = fit_both(data.draw(discretizers(method, target_type="classes")), sample)
    assert ours.cuts_[0].tolist() == twin.cuts_[0].tolist()
    assert_allclose(ours.partitions_["x0"].counts, twin.partitions_["x0"].counts, atol=1e-9)


@given(discretizers("kmeans"), samples("kmeans", ORDINARY_VALUES))
def test_k_means_reaches_the_same_sum_of_squares(discretizer, sample):
    finite = np.isfinite(sample.X[:, 0]) & (True if sample.weights is None else sample.weights > 0)
    assume(finite.any())
    x = sample.X[finite, 0].astype(float)
    x, w = x - x[0], np.ones(len(x)) if sample.weights is None else sample.weights[finite]

    def cost(fitted):
        codes = fitted.transform(sample.X[finite])[:, 0]
        return w @ (x - (np.bincount(codes, w * x) / np.bincount(codes, w))[codes]) ** 2

    ours, twin = fit_both(discretizer, sample)
    assert ours.n_bins_ == twin.n_bins_
    assert cost(ours) == pytest.approx(cost(twin), rel=1e-9, abs=1e-20 * np.ptp(x) ** 2)


@pytest.mark.parametrize("method", ITERATIVE)
@given(data=st.data())
def test_iterations_take_the_same_steps(method, data):
    """A long run can leave a symmetric saddle either way, so this compares the first steps."""
    sample = data.draw(samples(method, ORDINARY_VALUES))
    ours, twin = fit_both(data.draw(discretizers(method, max_iter=6)), sample)
    low, high = ours.partitions_["x0"].value_range or (0, 0)
    close = {"atol": 1e-7 * (high - low), "rtol": 1e-14}
    assert_allclose(ours.centers_[0], twin.centers_[0], **close)
    assert_allclose(getattr(ours, "scales_", 0), getattr(twin, "scales_", 0), **close)


@pytest.mark.parametrize("method", ARITHMETIC)
@pytest.mark.parametrize("shape", ["normal", "lognormal", "poisson"])
def test_converged_fits_agree(method, shape):
    X = getattr(np.random.default_rng(0), shape)(2, size=(400, 2))
    ours, twin = fit_both(make(method), [X])
    assert getattr(ours, "n_iter_", None) == getattr(twin, "n_iter_", None)
    assert_allclose(np.concatenate(ours.cuts_), np.concatenate(twin.cuts_), rtol=1e-9)


@given(discretizers("fuzzy-cut"), samples("fuzzy-cut", ORDINARY_VALUES))
def test_ramps_are_as_wide(discretizer, sample):
    ours, twin = (fitted.partitions_["x0"].sets for fitted in fit_both(discretizer, sample))
    key = "centers" if discretizer.overlap == "triangle" else "half_widths"
    assert_allclose(getattr(ours, key), getattr(twin, key), rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("method", FUZZY)
@given(data=st.data())
def test_memberships_agree(method, data):
    encode = data.draw(st.sampled_from(sorted({"membership", "mu"} & {*encodings_of(method)})))
    sample = data.draw(samples(method, ORDINARY_VALUES))
    fitted = data.draw(discretizers(method, encode=encode)).fit(*sample)
    X = np.concatenate([sample.X[:, 0], data.draw(ANY_VALUES), *fitted.cuts_]).reshape(-1, 1)
    with cutwise.config_context(backend="numpy"):
        expected = fitted.transform(X)
    assert_allclose(fitted.transform(X), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("weight", [0.1, 0.125, 0.07, 0.003])
def test_a_weight_that_ends_amid_a_row_is_not_decided_by_rounding(weight):
    # In units of the lightest value, the three values end at 1.5, 2.5 and 4.5 rows.
    X = np.repeat([-1.0, 0.0, 1.0], [3, 2, 4])[:, None]
    sample = Sample(X, None, np.full(9, weight))
    trimmed = cutwise.EqualWidthDiscretizer(2, trim=0.05, weight_type="frequency")
    for fitted in fit_both(trimmed, sample):
        assert_allclose(fitted.cuts_[0], [0.0875])
