"""predict_proba of the networks and the committee."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

from cutwise import CommitteeClassifier, ELMClassifier, OPELMClassifier
from cutwise._models.networks.training import Calibration

each_classifier = pytest.mark.parametrize(
    "model",
    [
        ELMClassifier(20, random_state=0),
        OPELMClassifier(20, random_state=0),
        CommitteeClassifier("fcm", n_neurons=6, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)


def drawn(n_rows, offsets, seed):
    """Rows, classes that were drawn with known probabilities, and those."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 2))
    truth = softmax(X @ np.array([[1.5, -1, 0], [0, 1, -1.5]])[:, : len(offsets)] + offsets, axis=1)
    return X, (random.random((n_rows, 1)) > truth.cumsum(axis=1)).sum(axis=1), truth


@each_classifier
@pytest.mark.parametrize("offsets", [(0, 0), (0, -5), (0, 0, -2)], ids=["even", "rare", "three"])
def test_probabilities_come_true_as_often_as_they_say(model, offsets):
    model = clone(model).fit(*drawn(2000, offsets, 0)[:2])
    X, _, truth = drawn(5000, offsets, 1)
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X))
    for fifth in np.array_split(probabilities[:, -1].argsort(), 5):
        assert probabilities[fifth, -1].mean() == pytest.approx(truth[fifth, -1].mean(), abs=0.06)


def test_a_network_that_learns_noise_by_heart_is_not_confident():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(80, 5)), np.arange(80) % 2
    model = ELMClassifier(150, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert model.predict_proba(random.normal(size=(200, 5))).max(axis=1).mean() < 0.65


@each_classifier
def test_without_information_the_probabilities_are_the_shares(model):
    model = clone(model).fit(np.ones((300, 1)), np.repeat([0, 1, 2], [180, 90, 30]))
    assert_allclose(model.predict_proba([[1]]), [[0.6, 0.3, 0.1]], atol=0.03)


def test_few_rows_that_are_all_right_do_not_give_certainty():
    calibration = Calibration.fit(np.repeat([[-1.0], [1.0]], 8, axis=0), np.repeat([0, 1], 8))
    assert calibration.probabilities(np.array([[1.0]]))[0, 1] == pytest.approx(0.9, abs=0.02)


def test_wild_outputs_leave_the_curve_increasing():
    random = np.random.default_rng(0)
    outputs = random.standard_cauchy((500, 3)) ** 5
    calibration = Calibration.fit(outputs, random.integers(3, size=500))
    assert_array_equal(calibration.probabilities(outputs).argmax(axis=1), outputs.argmax(axis=1))


def test_a_sample_of_many_rows_gives_the_same_curve(monkeypatch):
    monkeypatch.setattr("cutwise._models.networks.training._MAX_OUTPUTS", 30_000)
    random = np.random.default_rng(0)
    truth = np.sort(random.random(60_000))
    calibration = Calibration.fit(2 * truth[:, None] - 1, (random.random(60_000) < truth) * 1)
    found = calibration.probabilities(np.array([[-0.8], [0.0], [0.5]]))[:, 1]
    assert_allclose(found, [0.1, 0.5, 0.75], atol=0.015)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["ELMClassifier", "OPELMClassifier", "committee"])
def test_an_old_pickle_has_probabilities_once_it_is_fitted_again(name):
    path = Path(__file__).parents[2] / "releases" / "0.1.0" / f"{name}.pickle"
    model = pickle.loads(path.read_bytes())
    with pytest.raises(AttributeError) as refusal:
        model.predict_proba  # noqa: B018
    assert "Fit it again" in str(refusal.value.__cause__)
    X, y, _ = drawn(60, (0, 0), 0)
    assert model.fit(X, y).predict_proba(X).shape == (60, 2)
