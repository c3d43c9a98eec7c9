"""The rules that every method keeps, whatever the input."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from support.catalogue import ALL, FUZZY, LIMITED, SUPERVISED, column, labels_for, make
from support.strategies import ANY_VALUES, WHOLE_WEIGHTS, discretizers, samples

pytestmark = pytest.mark.filterwarnings("ignore:The weights of", "ignore:.*reached max_iter")


def partition(discretizer, *sample):
    return clone(discretizer).fit(*sample).partitions_["x0"]


@pytest.mark.parametrize("method", ALL)
@given(data=st.data())
def test_every_number_has_a_bin_and_counts_match_the_codes(method, data):
    X, y, weights = data.draw(samples(method))
    fitted = data.draw(discretizers(method, encode="ordinal"))
    codes = fitted.fit_transform(X, y, weights)[:, 0]
    own, x = fitted.partitions_["x0"], X[:, 0].astype(float)
    assert np.isfinite(own.cuts).all()
    assert (own.cuts[1:] > own.cuts[:-1]).all()
    bins = np.searchsorted(own.cuts, x, "right" if own.closed == "left" else "left")
    assert_array_equal(codes, np.where(np.isnan(x), own.n_bins, bins))
    assert_allclose(own.counts.sum(axis=1), np.bincount(codes, weights, own.n_bins + 1), atol=1e-9)


@pytest.mark.parametrize("method", ALL)
@given(data=st.data())
def test_row_order_does_not_matter(method, data):
    X, y, weights = data.draw(samples(method, weights=WHOLE_WEIGHTS))
    discretizer = data.draw(discretizers(method))
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = X[order], y[order], None if weights is None else weights[order]
    assert partition(discretizer, X, y, weights) == partition(discretizer, *shuffled)


@pytest.mark.parametrize("method", SUPERVISED)
@given(data=st.data())
def test_class_names_do_not_matter(method, data):
    X, y, weights = data.draw(samples(method, weights=WHOLE_WEIGHTS))
    # By default 1R breaks ties by the order of the labels, as Weka does.
    discretizer = data.draw(discretizers(method, **{"ties": "column"} if method == "1r" else {}))
    names = np.array(["e", "b", "d", "a", "c"])
    expected = partition(discretizer, X, y, weights)
    if expected.event is not None:
        discretizer.set_params(pos_label=names[expected.classes[expected.event]])
    assert_array_equal(partition(discretizer, X, names[y], weights).cuts, expected.cuts)


@pytest.mark.parametrize("method", ALL)
@given(data=st.data())
def test_a_weight_equals_repeating_or_dropping_the_row(method, data):
    X, y, weights = data.draw(samples(method, weights=WHOLE_WEIGHTS))
    assume(weights is not None)
    discretizer, repeats = data.draw(discretizers(method)), weights.astype(int)
    repeated = partition(discretizer, X.repeat(repeats, axis=0), y.repeat(repeats))
    assert partition(discretizer, X, y, weights) == repeated


@pytest.mark.parametrize("method", ALL)
@given(data=st.data())
def test_missing_infinite_and_special_rows_do_not_move_the_cuts(method, data):
    X, y, _ = data.draw(samples(method, float32=False))
    discretizer = data.draw(discretizers(method, special=[-77777.5]))
    more = np.vstack([X, column([np.nan, np.inf, -np.inf, -77777.5] * 5)])
    with_gaps = partition(discretizer, more, np.concatenate([y, np.resize(y, 20)]))
    assert_array_equal(with_gaps.cuts, partition(discretizer, X, y).cuts)


@pytest.mark.parametrize("method", [name for name in ALL if name != "fixed"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-300, 0), (1e-9, 0), (1e300, 0), (1000, 1.7e12)])
def test_unit_and_origin_change_no_bin(method, unit, origin):
    rng = np.random.default_rng(1)
    y = labels_for(method, rng.integers(0, 3, 300))
    X = rng.normal(size=(300, 3)) + y[:, None]
    discretizer = make(method, encode="ordinal")
    expected = discretizer.fit_transform(X, y)
    assert expected.max() > 0
    assert_array_equal(discretizer.fit_transform(X * unit + origin, y), expected)


@pytest.mark.parametrize("method", ALL)
def test_threads_do_not_matter(method):
    rng = np.random.default_rng(2)
    y = labels_for(method, rng.integers(0, 3, 9000))
    X, weights = rng.normal(size=(9000, 5)) + y[:, None], rng.random(9000) + 0.5
    one, many = (make(method, n_jobs=n_jobs).fit(X, y, weights) for n_jobs in (1, 4))
    assert one.partitions_ == many.partitions_
    X = np.tile(X, (8, 1))
    assert_array_equal(one.transform(X), many.transform(X))


@pytest.mark.parametrize("method", LIMITED)
@given(data=st.data(), max_bins=st.integers(1, 6), size=st.integers(0, 30) | st.floats(0, 1))
def test_both_limits_hold_together(method, data, max_bins, size):
    discretizer = data.draw(discretizers(method, max_bins=max_bins, min_bin_size=size))
    X, y, weights = data.draw(samples(method))
    # Infinite rows fall in the outer bins, but take no part in the fit.
    own = partition(discretizer, np.where(np.isinf(X), np.nan, X), y, weights)
    sizes = own.counts[: own.n_bins].sum(axis=1)
    least = size if isinstance(size, int) else size * sizes.sum()
    assert own.n_bins <= max_bins
    assert own.n_bins == 1 or sizes.min() >= least * (1 - 1e-9)


@pytest.mark.parametrize("method", FUZZY)
@given(data=st.data())
def test_memberships_sum_to_one_for_every_number(method, data):
    sample = data.draw(samples(method))
    fitted = data.draw(discretizers(method)).fit(*sample)
    x = np.concatenate([sample.X[:, 0], data.draw(ANY_VALUES), [np.inf, -np.inf], *fitted.cuts_])
    memberships = fitted.transform(column(x[~np.isnan(x)]))
    assert (memberships >= 0).all()
    assert_allclose(memberships.sum(axis=1), 1, rtol=1e-12)


@pytest.mark.parametrize("method", ALL)
@given(data=st.data())
def test_the_inverse_lies_in_its_bin(method, data):
    X, y, weights = data.draw(samples(method))
    fitted = data.draw(discretizers(method, encode="ordinal")).fit(X, y, weights)
    assume(fitted.partitions_["x0"].value_range)
    codes = fitted.transform(X)
    assert_array_equal(fitted.transform(fitted.inverse_transform(codes)), codes)


@given(samples("frequency"), st.integers(1, 12))
def test_equal_frequency_fills_as_many_bins_as_it_can(sample, k):
    X, _, weights = sample
    X = np.where(np.isinf(X), np.nan, X)
    distinct = np.unique(X[~np.isnan(X[:, 0]) & (True if weights is None else weights > 0)])
    own = partition(make("frequency", n_bins=k), X, None, weights)
    assert own.n_bins == max(1, min(k, len(distinct)))
    assert not len(distinct) or own.counts[: own.n_bins].all()


@given(st.integers(1, 300), st.integers(1, 40))
def test_equal_frequency_counts_differ_by_at_most_one_without_ties(n_rows, k):
    counts = partition(make("frequency", n_bins=k), column(range(n_rows))).counts[:-1]
    assert np.ptp(counts) <= 1
