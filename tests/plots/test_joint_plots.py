"""The plots and the page of a joint model."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutwise
from cutwise import plot
from support.riders import FEATURES, KINDS, PAIR, fitted, riders

TABLE = riders()


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def texts(labels):
    return [label.get_text() for label in labels]


def test_factors_are_steps_on_a_log_axis():
    model = fitted("claims")
    ax, factors = plot.effect(model, "temp"), model.table("temp")["factor"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), factors[:-1].repeat(2))
    assert ax.patches[0].get_y() + ax.patches[0].get_height() == pytest.approx(factors[-1])
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "factor")
    assert texts(ax.get_xticklabels())[-1] == "missing"


def test_a_fuzzy_term_is_a_line_through_its_peaks():
    model = fitted("cost", True)
    ax, values = plot.effect(model, "temp"), model.table("temp")["value"][:-1]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), np.pad(values, 1, "edge"))


def test_a_long_peak_is_shortened_and_marked():
    values = np.tile([1 / 3, 2 / 3], 200)
    amounts = 3 * values + np.random.default_rng(0).normal(0, 0.1, 400)
    model = cutwise.JointRegressor(fuzzy=True).fit(pd.DataFrame({"share": values}), amounts)
    assert texts(plot.effect(model, "share").get_xticklabels()) == ["~0.3333", "~0.6667"]


def test_a_fuzzy_heat_map_shows_what_the_model_adds_between_peaks():
    model = fitted("cost", True)
    hours, jobs = model.predictor_.model.by_name[PAIR].bins
    mesh = plot.effect(model, PAIR).collections[0]
    edges = mesh.get_coordinates()[0, :, 0]
    places = (edges[:-1] + edges[1:]) / 2
    between = np.interp(places, np.arange(hours.n_bins) + 0.5, hours.sets.centers)
    rows = pd.DataFrame({"hour": between, "job": jobs.groups[0][0], "temp": 0.0})
    np.testing.assert_allclose(mesh.get_array()[0], model.explain(rows)[PAIR], atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_grid_has_every_term_on_one_scale(kind, fuzzy):
    model = fitted(kind, fuzzy)
    axes = plot.grid(model)
    axes[0].figure.canvas.draw()
    assert [ax.get_title() for ax in axes] == [term.name for term in model.terms_]
    assert len({ax.get_ylim() for ax in axes if ax.get_title() != PAIR}) == 1


def test_importance_has_a_bar_per_term():
    model = fitted("late")
    ax = plot.importance(model, max_terms=2)
    assert [bar.get_width() for bar in ax.patches] == model.overview()["importance"][:2].tolist()
    assert "not shown" in ax.get_xlabel()


@pytest.mark.parametrize("max_terms", [1, 12])
@pytest.mark.parametrize("kind", ["claims", "cost"])
def test_a_waterfall_ends_at_the_prediction(kind, max_terms):
    model = fitted(kind, True)
    last = plot.explain(model, TABLE, 5, max_terms=max_terms).patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(model.predict(TABLE)[5])


def test_a_row_may_come_in_any_form():
    model, table = fitted("late"), TABLE[TABLE.temp.isna()]
    row = table.iloc[0]
    for given in (table, pl.from_pandas(table), row, row.to_dict()):
        ax = plot.explain(model, given)
        labels = texts(ax.get_yticklabels())
        assert {"temp = missing", f"hour = {row.hour}, job = {row.job}"} <= set(labels)
        assert ax.get_title().endswith(f"{model.predict_proba(table)[0, 1]:.1%}")
    with pytest.raises(ValueError, match=r"the row lacks the columns \['temp'\]"):
        plot.explain(model, row.drop("temp"))
    with pytest.raises(ValueError, match="row must be"):
        plot.explain(model, table, len(table))


def test_of_more_classes_the_predicted_one_is_explained():
    model = fitted("mode")
    assert model.predict(TABLE)[0] in plot.explain(model, TABLE).get_title()
    chance = model.predict_proba(TABLE)[0, 1]
    assert plot.explain(model, TABLE, label="car").get_title().endswith(f"car: {chance:.1%}")
    with pytest.raises(ValueError, match="label must be one of"):
        plot.explain(model, TABLE, label="tram")


def test_survival_curves_are_the_model_s():
    model = fitted("left")
    ax = plot.survival(model, TABLE[:2], labels=["Ann", "Bo"])
    curves = model.predict_survival(TABLE[:2], ax.lines[0].get_xdata())
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], curves)
    assert texts(ax.get_legend().get_texts()) == ["Ann", "Bo"]
    quarters = plot.survival(model, TABLE[:40]).lines
    whole = model.predict_survival(TABLE[:40], quarters[0].get_xdata()).mean(axis=0)
    np.testing.assert_allclose(np.mean([line.get_ydata() for line in quarters], axis=0), whole)


def test_what_is_no_such_model_is_refused():
    with pytest.raises(TypeError, match="needs a JointSurvival, got a JointClassifier"):
        plot.survival(fitted("late"))
    with pytest.raises(TypeError, match="importance needs a fitted JointClassifier"):
        plot.importance(cutwise.FixedDiscretizer([1]).fit([[0], [2]]))


def test_the_plots_of_bins_take_a_model():
    model = fitted("late")
    rates = plot.event_rate(model, "temp").lines[0].get_ydata()
    np.testing.assert_allclose(rates, model.table("temp")["observed"][:-1])
    assert plot.histogram(model, "temp", TABLE[[*FEATURES, "late"]], "late").get_title() == "temp"
    fuzzy = fitted("cost", True)
    assert len(plot.memberships(fuzzy, "temp").lines) == fuzzy.partitions_["temp"].n_bins
