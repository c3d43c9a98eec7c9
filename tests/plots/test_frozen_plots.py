"""Every plot draws what a FrozenEstimator holds."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import plot

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 1))
AMOUNTS = 3 * X[:, 0] + RNG.logistic(size=400)
EVENTS = AMOUNTS > 0


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")


def pixels(drawn):
    figure = np.ravel(drawn)[0].figure
    figure.canvas.draw()
    image = np.array(figure.canvas.buffer_rgba())
    plt.close(figure)
    return image


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "model", "y"),
    [
        (plot.event_rate, cutwise.MDLPDiscretizer(), EVENTS),
        (plot.woe, cutwise.MDLPDiscretizer(), EVENTS),
        (plot.mean, cutwise.VarianceDiscretizer(), AMOUNTS),
        (plot.effect, cutwise.Scorecard(), EVENTS),
        (plot.grid, cutwise.Scorecard(), EVENTS),
        (plot.memberships, cutwise.FuzzyCutDiscretizer(), EVENTS),
        (lambda fitted: plot.histogram(fitted, 0, X, EVENTS), cutwise.MDLPDiscretizer(), EVENTS),
    ],
)
def test_a_frozen_model_gives_the_same_picture(draw, model, y):
    model.fit(X, y)
    np.testing.assert_array_equal(pixels(draw(FrozenEstimator(model))), pixels(draw(model)))
