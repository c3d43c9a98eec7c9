"""A joint model's `validate`, and the figures with which a page opens."""

import re
from functools import cache
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

import cutwise
from cutwise import JointClassifier, JointRegressor, JointSurvival
from cutwise._reports import concordance, quality
from cutwise._sources import polars as lazy

Z = stats.norm.ppf(0.975)
KINDS = ["two", "three", "normal", "poisson", "gamma", "tweedie", "fraction", "survival"]


def rows_of(kind, seed=1, n_rows=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.integers(0, 5, n_rows), "b": rng.choice(["p", "q"], n_rows)})
    sums, noise = 0.6 * table.a + (table.b == "q") - 2, rng.logistic(size=n_rows)
    if kind == "poisson":
        table["years"] = rng.uniform(0.2, 2, n_rows)
    if kind == "survival":
        table["days"] = np.ceil(rng.exponential(50 / np.exp(sums))).clip(0, 100)
    targets = {
        "two": lambda: np.where(noise < sums, "bad", "good"),
        "three": lambda: np.digitize(2 * sums + noise, [-1, 1]),
        "normal": lambda: sums + noise,
        "poisson": lambda: rng.poisson(np.exp(sums) * table.years),
        "gamma": lambda: rng.gamma(2, np.exp(sums)),
        "tweedie": lambda: rng.gamma(rng.poisson(np.exp(sums)), 3),
        "fraction": lambda: expit(sums + noise),
        "survival": lambda: (table.days < 100) & (noise < 2),
    }
    table["y"] = targets[kind]()
    return table.assign(w=rng.integers(0, 4, n_rows), region=rng.choice(["n", "s"], n_rows))


@cache
def model_of(kind, weight_type="auto"):
    table = rows_of(kind, 0).drop(columns=["w", "region"])
    options = {"pairs": None, "weight_type": weight_type}
    if kind == "survival":
        return JointSurvival(**options).fit(table, ("days", "y"))
    if kind in ("two", "three"):
        return JointClassifier(**options, pos_label="bad" if kind == "two" else None).fit(
            table, "y"
        )
    exposure = "years" if kind == "poisson" else None
    return JointRegressor(**options, family=kind).fit(table, "y", exposure=exposure)


def assert_same(found, expected, without=()):
    for one, other in (found, expected), (found.bands, expected.bands):
        frames = (
            part.to_pandas().drop(columns=[*without], errors="ignore") for part in (one, other)
        )
        pd.testing.assert_frame_equal(*frames, rtol=1e-9)


def test_two_classes_have_the_auc_and_delong_s_interval():
    model, rows = model_of("two"), rows_of("two")
    found, chances, is_bad = model.validate(rows), model.predict_proba(rows)[:, 0], rows.y == "bad"
    auc = metrics.roc_auc_score(is_bad, chances)
    assert found["auc"][0] == pytest.approx(auc)
    assert [found["events"][0], found["expected_events"][0]] == pytest.approx(
        [is_bad.sum(), chances.sum()]
    )
    wins = (np.sign(chances[is_bad, None] - chances[~is_bad]) + 1) / 2
    variance = sum(stats.sem(wins.mean(axis=axis)) ** 2 for axis in (0, 1))
    ends = 2 * expit(logit(auc) + np.array([-Z, Z]) * variance**0.5 / (auc * (1 - auc))) - 1
    assert [found["low"][0], found["high"][0]] == pytest.approx(ends)
    assert (np.diff(found.bands["predicted"]) > 0).all()
    assert found.bands["share"] @ found.bands["observed"] == pytest.approx(is_bad.mean())


def test_more_classes_have_the_accuracy_and_the_mean_auc():
    model, rows = model_of("three"), rows_of("three")
    found = model.validate(rows)
    assert found["accuracy"][0] == pytest.approx(model.score(rows, "y"))
    expected = metrics.roc_auc_score(rows.y, model.predict_proba(rows), multi_class="ovr")
    assert found["auc"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "power"), [("normal", 0), ("poisson", 1), ("tweedie", 1.5), ("gamma", 2)]
)
def test_amounts_have_the_explained_deviance(kind, power):
    model, rows = model_of(kind), rows_of(kind)
    years = rows.get("years", 1)
    found, means = model.validate(rows, sample_weight="w"), model.predict(rows)
    expected = metrics.d2_tweedie_score(
        rows.y / years, means, sample_weight=rows.w * years, power=power
    )
    assert found["low"][0] < expected < found["high"][0]
    assert found["explained" if power else "r2"][0] == pytest.approx(expected)
    assert found["total"][0] == pytest.approx(rows.w @ rows.y)
    assert found["expected_total"][0] == pytest.approx(rows.w @ (means * years))
    assert ("lift" in found.columns) == bool(power)


def test_lift_and_gini_worked_by_hand():
    model = JointRegressor(family="poisson").fit([[0], [1]] * 200, [1, 5] * 200, exposure=1)
    found = model.validate([[0], [1]], [3, 6], exposure=[3, 1])
    # Three quarters of the exposure have a third of the claims.
    assert [found["lift"][0], found["gini"][0]] == pytest.approx([6, 3 / 4 - 1 / 3])


def test_survival_has_the_concordance_and_expects_its_training_events():
    model, rows = model_of("survival"), rows_of("survival", 0)
    found = model.validate(rows)
    assert found["concordance"][0] == pytest.approx(model.score(rows, ("days", "y")))
    assert found["expected_events"][0] == pytest.approx(rows.y.sum())
    assert_same(model.validate(rows[["a", "b"]], rows[["y", "days"]]), found)


def test_influence_is_the_slope_of_the_concordance():
    rng = np.random.default_rng(0)
    columns = rng.integers(0, [[8], [2], [5]], (3, 30)).astype(float)
    weights = rng.uniform(0.5, 2, 30)
    value, influence = concordance.with_influence(*columns, weights)
    moved = [concordance.concordance(*columns, weights + step) for step in 1e-6 * np.eye(30)]
    np.testing.assert_allclose((np.array(moved) - value) / 1e-6, influence, atol=1e-7)


def test_kaplan_meier_worked_by_hand():
    curve = quality._kaplan_meier("", np.array([1, 2, 2, 3.0]), np.array([1, 0, 1, 0]), np.ones(4))
    assert curve.up.tolist() == pytest.approx([1, 3 / 4, 1 / 2, 1 / 2])


@pytest.mark.parametrize("kind", KINDS)
def test_weights_count_rows_only_if_they_are_frequencies(kind):
    model, rows = model_of(kind, "frequency"), rows_of(kind)
    repeated = rows.loc[rows.index.repeat(rows.w)]
    assert_same(model.validate(rows, sample_weight="w"), model.validate(repeated), ["rows"])
    totals = ["events", "expected_events", "total", "expected_total"]
    assert_same(
        model_of(kind).validate(rows, sample_weight=7.5), model_of(kind).validate(rows), totals
    )


@pytest.mark.parametrize("kind", ["two", "three", "poisson", "survival"])
def test_parts_and_periods_give_the_same(kind, monkeypatch):
    monkeypatch.setattr(lazy, "rows_per_part", lambda n_columns: 250)
    model, rows = model_of(kind), rows_of(kind).sort_values("y", ignore_index=True)
    expected = model.validate(rows, sample_weight="w", by="region")
    for parts in pl.from_pandas(rows).lazy(), dd.from_pandas(rows, 3):
        assert_same(model.validate(parts, sample_weight="w", by="region"), expected)
    south = model.validate(rows[rows.region == "s"], sample_weight="w")
    assert expected["low"][1] == pytest.approx(south["low"][0])


@pytest.mark.parametrize("kind", KINDS)
def test_one_row_has_no_interval_of_a_ranking(kind):
    found = model_of(kind).validate(rows_of(kind)[:1])
    assert np.isnan(found["low"][0]) or kind == "three"
    assert len(found.bands) == 1


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("poisson", lambda rows: rows.drop(columns="years"), "need theirs. Pass exposure"),
        ("poisson", lambda rows: rows.assign(y=-1), "y must be 0 or more"),
        ("poisson", lambda rows: rows.assign(years=0), "nothing can happen"),
        ("survival", lambda rows: rows.drop(columns="days"), "need their times and events"),
        ("survival", lambda rows: rows.assign(y=2), "the event must be 1 or true"),
        ("two", lambda rows: rows.drop(columns="y"), "y must be a target"),
        ("two", lambda rows: rows.assign(y="odd"), "has the classes"),
    ],
)
def test_rows_that_cannot_be_judged_are_refused(kind, change, message):
    with pytest.raises(ValueError, match=message):
        model_of(kind).validate(change(rows_of(kind)))


def opening(fitted, folder, *data):
    fitted.report(folder / "page.html", *data)
    page = (folder / "page.html").read_text(encoding="utf-8")
    return re.search(r"<section.*?</section>", page, re.S)[0]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["two", "three", "normal", "poisson", "survival"])
def test_a_model_s_page_opens_with_its_measures(kind, tmp_path):
    model, rows = model_of(kind), rows_of(kind)
    found, text = model.validate(rows), opening(model, tmp_path, rows)
    low, high = (format(found[end][0], found.fields[end].style) for end in ("low", "high"))
    assert f"95% interval {low} to {high}" in text
    assert text.count("<img") == (2 if kind == "normal" else 3)
    assert "the 1 row given" in opening(model, tmp_path, rows[:1])
    assert "Not measured" in opening(model, tmp_path, rows[["a", "b"]])


@pytest.mark.slow
def test_a_card_s_page_opens_with_its_gini_on_new_rows_or_in_training(tmp_path):
    training, rows = rows_of("two", 0).drop(columns=["w", "region"]), rows_of("two")
    card = cutwise.Scorecard(pos_label="bad").fit(training, "y")
    for data, scored, words in (
        ((), training, "its training rows"),
        ((rows,), rows, "600 rows given"),
    ):
        text = opening(card, tmp_path, *data)
        gini = 2 * metrics.roc_auc_score(scored.y == "good", card.points(scored)) - 1
        assert f"<span>Gini</span><strong>{gini:.3f}</strong><span>95% interval" in text
        assert words in text
        ends = (card.validate(scored).performance[end][0] for end in ("low", "high"))
        assert "interval {:.3f} to {:.3f}".format(*ends) in text
        assert re.findall('alt="(.*?)"', text) == ["ROC curve", "Calibration", "Scores"]


@pytest.mark.slow
def test_an_old_card_knows_only_how_it_ranked(tmp_path):
    card = cutwise.load(Path(__file__).parents[1] / "releases/0b5ad7c/joint-card.json")
    text = opening(card, tmp_path)
    assert f"<strong>{card.card_.bands.gini:.3f}</strong><span>95% interval" in text
    assert re.findall('alt="(.*?)"', text) == ["ROC curve"]
