import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import cutwise
from cutwise import FixedDiscretizer, JointClassifier, JointRegressor, JointSurvival, plot

Z = stats.norm.ppf(0.975)


def test_rates_have_wilson_s_interval():
    events, sizes = [0, 3, 7, 1], [10, 40, 7, 1]
    y = np.concatenate([np.arange(size) < n for n, size in zip(events, sizes, strict=True)])
    table = FixedDiscretizer([1, 2, 3]).fit(np.repeat(range(4), sizes)[:, None], y).table("x0")
    expected = [
        stats.binomtest(*n).proportion_ci(method="wilson") for n in zip(events, sizes, strict=True)
    ]
    np.testing.assert_allclose(
        np.transpose([table["low"], table["high"]])[:4], expected, atol=1e-12
    )
    assert table.to_dict()["low"][4] is None


def test_a_class_that_was_sampled_keeps_its_size():
    X, y = np.zeros((100, 1)), np.arange(100) < 50
    plain = FixedDiscretizer([]).fit(X, y).table("x0")
    sampled = FixedDiscretizer([]).fit(X, y, np.where(y, 1, 9)).table("x0")
    for end in ("low", "high"):
        odds = plain[end][0] / (1 - plain[end][0]) / 9
        assert sampled[end][0] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("y", [np.arange(60) % 3 == 0, np.arange(60) ** 0.5], ids=["rate", "mean"])
def test_only_frequency_weights_narrow_an_interval(y):
    X, kind = np.arange(60.0)[:, None], "classes" if y.dtype == bool else "continuous"

    def lows(X, y, weights=None, **options):
        bins = cutwise.TableDiscretizer(per_column={0: [25]}, target_type=kind, **options)
        return bins.fit(X, y, weights).table("x0")["low"]

    np.testing.assert_allclose(lows(X, y, 4.0), lows(X, y))
    repeated = lows(X.repeat(4, axis=0), y.repeat(4))
    np.testing.assert_allclose(lows(X, y, 4.0, weight_type="frequency"), repeated)


def test_means_have_student_s_interval_if_they_vary():
    y = np.array([1.5, 2, 4, 8, 3, 3, 3, 9])
    bins = cutwise.TableDiscretizer(per_column={0: [4, 7]}, target_type="continuous")
    table = bins.fit(np.arange(8)[:, None], y).table("x0").to_dict()
    expected = stats.ttest_1samp(y[:4], 0).confidence_interval()
    assert (table["low"][0], table["high"][0]) == pytest.approx(tuple(expected))
    assert table["low"][1:] == [None] * 3


def halves(n_rows=4000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.arange(n_rows) % 2, "b": np.arange(n_rows) // 2 % 2})
    return rng, X


@pytest.mark.parametrize("family", ["normal", "poisson", "gamma", "tweedie", "fraction"])
def test_the_margin_of_two_halves_is_that_of_half_their_difference(family):
    rng, X = halves()
    y = rng.beta(20 + 4 * X.a, 20)
    model = JointRegressor(None, family=family, per_column={"a": [1]}).fit(X[["a"]], y)
    rows = pd.Series(y).groupby(X.a)
    means = rows.mean()
    slopes = {"normal": 1, "fraction": 1 / (means * (1 - means))}.get(family, 1 / means)
    table = model.table("a")
    widths = (
        table["high"] - table["low"]
        if "factor" not in table.columns
        else np.log(table["high"] / table["low"])
    )
    np.testing.assert_allclose(widths, Z * np.hypot(*(rows.sem() * slopes)), rtol=0.01)


def test_a_tariff_s_interval_counts_claims_in_any_unit_and_outlasts_saving(tmp_path):
    rng, X = halves()
    years = rng.uniform(0.1, 3, len(X))
    claims = rng.poisson(years * (0.2 + 0.2 * X.a))
    model = JointRegressor(None).fit(X[["a"]], claims, exposure=years)
    table = model.table("a")
    error = np.hypot(*np.bincount(X.a, claims) ** -0.5) * (1 - table["share"])
    np.testing.assert_allclose(np.log(table["high"] / table["factor"]), Z * error, rtol=0.04)
    other = JointRegressor(None).fit(X[["a"]], claims * 250.0, exposure=years * 365)
    np.testing.assert_allclose(other.table("a")["low"], table["low"], rtol=1e-6)
    cutwise.save(model, tmp_path / "model.json")
    assert cutwise.load(tmp_path / "model.json").table("a") == table
    assert pickle.loads(pickle.dumps(model)).table("a") == table


def test_a_hazard_ratio_s_interval_counts_events():
    rng, X = halves()
    times = rng.exponential(1 + X.a)
    table = JointSurvival(None).fit(X[["a"]], (times.clip(0, 1), times < 1)).table("a")
    error = np.hypot(*np.bincount(X.a, times < 1) ** -0.5) / 2
    np.testing.assert_allclose(np.log(table["high"]) - table["value"], Z * error, rtol=0.01)


def test_a_strong_other_column_widens_log_odds_and_narrows_amounts():
    rng, X = halves()
    X["b"] = rng.normal(size=len(X))
    sums = X.a - 0.5 + 2 * X.b
    y, chances = rng.logistic(size=len(X)) < sums, expit(sums)
    expected = Z * np.hypot(*np.bincount(X.a, chances * (1 - chances)) ** -0.5) / 2
    table = JointClassifier(None).fit(X, y).table("a")
    np.testing.assert_allclose(table["high"] - table["value"], expected, rtol=0.05)
    joint = cutwise.JointDiscretizer().fit(X, y)
    np.testing.assert_allclose(joint.table("a")["margin"][:2], expected, rtol=0.05)
    points = cutwise.Scorecard().fit(X, y).table("a")["margin"]
    np.testing.assert_allclose(points[:2], expected * 20 / np.log(2), rtol=0.05)
    assert np.isnan(points[2])
    amounts = cutwise.JointDiscretizer().fit(X, sums + rng.normal(size=len(X)))
    np.testing.assert_allclose(amounts.table("a")["margin"][:2], Z / len(X) ** 0.5, rtol=0.06)


def correlated(rng, n_rows, correlation):
    """Each column in quarters. The effect of b is against that of its companions."""
    values = rng.normal(size=(n_rows, 3)) * (1 - correlation) ** 0.5
    values += rng.normal(size=(n_rows, 1)) * correlation**0.5
    X = pd.DataFrame(np.digitize(values, [-0.67, 0, 0.67]), columns=[*"abc"])
    steps = {"a": [-1.5, -0.5, 0.5, 1.5], "b": [0.6, 0.3, 0, -0.6], "c": [0.5, -0.3, -0.3, 0.4]}
    return X, rng.logistic(size=n_rows) < sum(np.take(steps[name], X[name]) for name in X) - 1


def regression_card(X, y, weights=None):
    bins = FixedDiscretizer([1, 2, 3])
    return cutwise.Scorecard(bins, integer_points=False, drop_wrong_signs=False).fit(X, y, weights)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.6])
def test_a_regression_s_margins_cover_the_points_of_unlimited_rows(correlation):
    rng, hits = np.random.default_rng(0), []
    limit = regression_card(*correlated(rng, 500_000, correlation))
    for _ in range(100):
        card = regression_card(*correlated(rng, 5000, correlation))
        for name in "abc":
            rows = card.table(name)
            errors = rows["points"] - limit.table(name)["points"]
            errors -= np.average(errors, weights=rows["weight"])
            hits += list((np.abs(errors) <= rows["margin"])[:4])
    assert 0.92 < np.mean(hits) < 0.98


def test_a_regression_on_two_halves_has_the_margins_of_a_free_one():
    rng, X = halves()
    X["b"] = np.where(rng.random(len(X)) < 0.1, 1 - X.a, X.a)
    y = rng.logistic(size=len(X)) < X.a + 0.5 * X.b - 1
    card = cutwise.Scorecard(FixedDiscretizer([1]), integer_points=False).fit(X, y)
    design, chances = np.column_stack([np.ones(len(X)), X]), card.predict_proba(X)[:, 1]
    error = np.linalg.inv(design.T * chances * (1 - chances) @ design)[1, 1] ** 0.5
    np.testing.assert_allclose(card.table("a")["margin"][:2], Z * error / 2 * 20 / np.log(2), 1e-3)


def test_a_regression_s_margins_outlast_saving_and_any_scale_of_weights(tmp_path):
    X, y = correlated(np.random.default_rng(0), 2000, 0.6)
    card = regression_card(X, y)
    cutwise.save(card, tmp_path / "card.json")
    others = cutwise.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card))
    for other in *others, card.calibrate(0.05), regression_card(X, y, 0.01):
        np.testing.assert_allclose(other.table("b")["margin"], card.table("b")["margin"])


def test_a_regression_of_an_earlier_release_has_none(tmp_path):
    old = cutwise.load(Path(__file__).parents[1] / "releases" / "0b5ad7c" / "evidence-card.json")
    cutwise.save(old, tmp_path / "card.json")
    for card in old, cutwise.load(tmp_path / "card.json"):
        assert np.isnan(card.table()["margin"]).all()
        assert "nan" not in str(card.table()).split()


def test_more_classes_have_none():
    _, X = halves(400)
    assert "low" not in JointClassifier(None).fit(X, X.a + X.b).table().columns


def test_the_plots_draw_the_intervals_of_the_tables():
    figure = pytest.importorskip("matplotlib.figure")
    rng, X = halves()
    y = rng.logistic(size=len(X)) < 2 * X.a - X.b

    def drawn(draw, fitted):
        ax = draw(fitted, "a", ax=figure.Figure().subplots())
        (lines,) = (lines for lines in ax.collections if lines.get_label() == "95% interval")
        return np.array(lines.get_segments())[:, :, 1].T

    bins, card = FixedDiscretizer([1]).fit(X, y), cutwise.Scorecard().fit(X, y)
    tariff = JointRegressor(None, family="poisson").fit(X, y * 1.0)
    for draw, fitted in (plot.event_rate, bins), (plot.effect, tariff):
        table = fitted.table("a")
        np.testing.assert_allclose(drawn(draw, fitted), [table["low"][:2], table["high"][:2]])
    points, margins = (card.table("a")[key][:2] for key in ("points", "margin"))
    np.testing.assert_allclose(drawn(plot.effect, card), [points - margins, points + margins])
