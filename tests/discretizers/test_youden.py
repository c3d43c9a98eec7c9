"""Youden's cut, against R and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_curve

from cutwise import TableDiscretizer, YoudenDiscretizer
from support.catalogue import column
from support.trial import trial

TRIAL = trial()[["marker", "noise", "ill"]]


def test_the_cuts_and_their_accuracy_are_those_of_cutpointr(backend):
    # From version 1.1.2, with metric=youden and use_midpoints=TRUE.
    fitted = TableDiscretizer("youden", per_column={"noise": {"trend": "descending"}})
    overview = fitted.fit(TRIAL, "ill").overview()
    assert_allclose(fitted.cuts_, [[34.5], [0.71135]])
    assert_allclose(overview["sensitivity"], [0.88, 0.816])
    assert_allclose(overview["specificity"], [0.5428571429, 0.2971428571])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("trend", "sign"), [("ascending", 1), ("descending", -1)])
def test_no_point_of_the_roc_curve_is_better(seed, trend, sign):
    random = np.random.default_rng(seed)
    y, weights = random.integers(0, 2, 80), random.random(80)
    x = np.round(random.normal(sign * y), 1)
    false_alarms, hits, _ = roc_curve(y, sign * x, sample_weight=weights)
    overview = YoudenDiscretizer(trend).fit(column(x), y, weights).overview()
    index = overview["sensitivity"] + overview["specificity"] - 1
    assert_allclose(index, (hits - false_alarms).max())


def test_a_trend_that_the_rows_contradict_gives_no_cut():
    X, y = column([1, 2, 3, 4]), ["ill", "ill", "well", "well"]
    assert YoudenDiscretizer("ascending", pos_label="ill").fit(X, y).n_bins_ == [1]
    assert YoudenDiscretizer("descending", pos_label="ill").fit(X, y).cuts_ == [[2.5]]


def test_it_needs_two_classes():
    with pytest.raises(ValueError, match="YoudenDiscretizer needs two classes, but y has 3"):
        YoudenDiscretizer().fit(column([1, 2, 3]), [0, 1, 2])
