"""Fuzzy sets that converge on each other become one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.catalogue import column, make

pytestmark = pytest.mark.usefixtures("backend")

PILE = column([0] * 100 + [1, 2, 100])


def test_a_pile_gets_one_set():
    fitted = make("mufcm", n_bins=3).fit(PILE)
    assert_allclose(fitted.centers_[0], [3 / 102, 100], atol=1e-4)
    assert fitted.partitions_["x0"].counts[:2].sum(axis=1).tolist() == [102, 1]
    assert_allclose(fitted.transform([[0], [100]]), np.eye(2), atol=1e-6)


def test_distinct_sets_beside_a_pile_all_stay():
    assert len(make("fcm", n_bins=3).fit(PILE).centers_[0]) == 3


@pytest.mark.parametrize("n_bins", [4, 5, 6, 7])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_column_of_mostly_zeros_has_no_twins(n_bins, unit):
    X = column(np.r_[np.zeros(4000), np.geomspace(0.01, 40, 30).round(2)]) * unit
    fitted = make("mufcm", n_bins=n_bins).fit(X)
    centers, scales = fitted.centers_[0], fitted.scales_[0]
    assert 2 <= len(centers) < n_bins
    assert (np.diff(centers) > np.minimum(scales[:-1], scales[1:])).all()


@pytest.mark.parametrize("m", [1.1, 2, 3])
def test_an_outlier_keeps_one_of_the_centres_that_it_draws(m):
    centers = make("fcm", n_bins=5, m=m).fit(column([*range(50), 1e13])).centers_[0]
    assert (centers > 50).sum() == 1
    assert (np.diff(centers) > 1).all()
