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


def test_out_of_bag_accuracy_is_that_of_cutpointr():
    rows = TRIAL[["marker", "ill"]]
    (found,) = YoudenDiscretizer().fit(rows, "ill").diagnostic_accuracy(rows).as_rows()
    assert (found["positive"], found["sensitivity"]) == ("[34.5, inf)", pytest.approx(0.88))
    # The means of its own 1,000 samples. Ours differ by chance.
    assert found["oob_sensitivity"] == pytest.approx(0.7921, abs=0.02)
    assert found["oob_specificity"] == pytest.approx(0.5780, abs=0.02)


def test_noise_is_no_test_out_of_bag():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 40)), np.arange(60) % 2
    found = YoudenDiscretizer().fit(X, y).diagnostic_accuracy(X, y, n_resamples=30)
    assert np.mean(found["sensitivity"] + found["specificity"]) > 1.15
    assert 0.96 < np.mean(found["oob_sensitivity"] + found["oob_specificity"]) < 1.04


def test_accuracy_follows_weights_and_the_event_and_leaves_out_missing_values(backend):
    def accuracy(rows, weights=None, **parameters):
        fitted = YoudenDiscretizer(weight_type="frequency", **parameters).fit(rows, "ill", weights)
        return fitted.diagnostic_accuracy(rows, None, weights, n_resamples=20)

    repeats = 1 + TRIAL.index % 3
    expected = accuracy(TRIAL.loc[TRIAL.index.repeat(repeats)])
    gaps = TRIAL.reindex(range(len(TRIAL) + 9)).fillna({"ill": 1}).astype({"ill": int})
    assert accuracy(gaps, np.append(repeats, [1] * 9)) == expected
    flipped = accuracy(TRIAL, repeats, pos_label=0)
    assert_allclose(flipped["oob_sensitivity"], expected["oob_specificity"])


def test_accuracy_is_only_for_cuts_that_youden_chose():
    edited = YoudenDiscretizer().fit(TRIAL, "ill").set_cuts("noise", [0.5], TRIAL)
    assert edited.diagnostic_accuracy(TRIAL, n_resamples=2)["column"].tolist() == ["marker"]
    with pytest.raises(ValueError, match='is for the cuts of "youden"'):
        TableDiscretizer().fit(TRIAL, "ill").diagnostic_accuracy(TRIAL)
