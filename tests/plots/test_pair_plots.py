"""The plots of a card with pair terms."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from cutwise import plot
from support.pairs import applicants, card_with_pairs

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def card():
    return card_with_pairs()


def titles(axes):
    return [ax.get_title() for ax in axes]


def test_a_pair_is_a_heat_map_of_its_points(card):
    ax = plot.effect(card, "age × job")
    # No training row had an unseen job.
    points = card.card_.points["age × job"][:, :-1].T
    (mesh,) = ax.collections
    np.testing.assert_array_equal(mesh.get_array().reshape(points.shape), points)
    assert [int(text.get_text()) for text in ax.texts] == points.ravel().tolist()
    across = [label.get_text() for label in ax.get_xticklabels()]
    assert across == ["[-∞, 33)", "[33, 61)", "[61, ∞)", "missing"]
    assert ax.get_yticklabels()[0].get_text() == "{clerk, cook}"
    assert (ax.get_xlabel(), ax.get_ylabel(), mesh.norm(0)) == ("age", "job", 0.5)
    assert mesh.colorbar.ax.get_ylabel() == "points"


@pytest.mark.slow
def test_a_grid_of_effects_has_the_terms_and_any_other_the_columns(card):
    assert titles(plot.grid(card)) == ["job", "age", "joined", "age × job", "joined × noise"]
    assert titles(plot.grid(card, columns=["age × job", "noise"])) == ["age × job", "noise"]
    columns = ["job", "age", "joined", "noise"]
    assert titles(plot.grid(card, kind="woe")) == titles(plot.grid(card, applicants())) == columns
    with pytest.raises(ValueError, match="one of the binned columns"):
        plot.grid(card, kind="woe", columns="age × job")
    with pytest.raises(ValueError, match="'noise' is only in pairs"):
        plot.effect(card, "noise")
