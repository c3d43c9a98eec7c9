"""Iterations that crawl for more than a thousand steps still reach their end by default."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_iris

import cutwise

IRIS = load_iris().data


@pytest.mark.parametrize(
    ("sets", "seed"), [(cutwise.FCMDiscretizer(10), 219), (cutwise.MuFCMDiscretizer(5), 728)]
)
def test_a_crawling_column_reaches_the_fixed_point(sets, seed):
    X = IRIS[np.random.default_rng(seed).random(150) < 0.8]
    found, exact = sets.fit(X), clone(sets).set_params(tol=1e-12).fit(X)
    assert found.n_iter_ > 1000
    assert_allclose(np.hstack(found.centers_), np.hstack(exact.centers_), atol=1e-3)


@pytest.mark.slow
def test_crawling_clusters_reach_the_fixed_point():
    X = np.random.default_rng(20).normal(size=(400, 2))
    found, exact = cutwise.MuFCM(5).fit(X), cutwise.MuFCM(5, tol=1e-10).fit(X)
    assert found.n_iter_ > 1000
    assert_allclose(found.cluster_centers_, exact.cluster_centers_, atol=1e-3)
