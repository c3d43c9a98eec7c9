import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import cutwise

WINE, CULTIVARS = load_wine(return_X_y=True)


def test_wine_is_recovered_in_any_unit():
    fitted = cutwise.MuFCM(3).fit(WINE)
    assert adjusted_rand_score(CULTIVARS, fitted.labels_) > 0.88
    assert_array_equal(cutwise.MuFCM(3).fit_predict(WINE * 1e-200), fitted.labels_)
    assert_allclose(fitted.predict_proba(np.vstack([WINE, WINE * 1e300])).sum(axis=1), 1)


def test_mu_and_the_objective_follow_from_the_fitted_clusters():
    X = WINE[:, :2]
    fitted = cutwise.MuFCM(3).fit(X)
    offsets = X[:, None] - fitted.cluster_centers_
    squared = np.einsum("nki,kij,nkj->nk", offsets, np.linalg.inv(fitted.covariances_), offsets)
    mu = (1 + squared) ** -1.5 / np.sqrt(np.linalg.det(fitted.covariances_))
    assert_allclose(fitted.mu(X), mu)
    assert_allclose(fitted.objective_, (mu * squared).sum(axis=0))


@pytest.mark.filterwarnings("ignore:.*reached max_iter")
@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 5), st.booleans())
def test_the_twin_takes_the_same_steps(seed, n_clusters, n_columns, with_constant):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, n_columns)) + rng.integers(0, 3, (60, 1)) * 3
    X = np.column_stack([X, np.ones(60)]) if with_constant else X
    weights = rng.integers(0, 4, 60)
    ours = cutwise.MuFCM(n_clusters, max_iter=8).fit(X, sample_weight=weights)
    with cutwise.config_context(backend="numpy"):
        twin = cutwise.MuFCM(n_clusters, max_iter=8).fit(X, sample_weight=weights)
        expected = twin.predict_proba(X)
    assert_allclose(ours.covariances_, twin.covariances_, atol=1e-7)
    assert_allclose(ours.predict_proba(X), expected, atol=1e-6)


def test_too_few_distinct_rows():
    with pytest.raises(ValueError, match="n_clusters=3 needs as many distinct rows"):
        cutwise.MuFCM(3).fit([[1], [1], [2]])


@pytest.mark.parametrize("weight_type", ["auto", "sampling", "frequency"])
def test_only_the_ratios_of_weights_matter(weight_type):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(80, 2)), random.integers(500, 3000, 80)
    found = cutwise.MuFCM(weight_type=weight_type).fit(X, sample_weight=weights)
    expected = cutwise.MuFCM().fit(X, sample_weight=weights / weights.sum())
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_)


def test_a_row_of_weight_zero_may_have_gaps():
    X = np.random.default_rng(0).normal(size=(80, 2))
    found = cutwise.MuFCM().fit(np.r_[X, [[np.nan, 1]]], sample_weight=np.arange(81) < 80)
    assert found.labels_.tolist() == [*cutwise.MuFCM().fit(X).labels_, -1]
