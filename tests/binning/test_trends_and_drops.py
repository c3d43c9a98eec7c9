"""The two edits that are not about one bin, for every kind of object that has edits."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import cutwise


def table():
    random = np.random.default_rng(0)
    x, z, w = random.uniform(0, 10, (3, 1500)).round(1)
    risk = 0.25 * x + 2 * (np.abs(x - 3) < 1) + 0.3 * z - 0.2 * w + 1.5 * ((x > 5) == (z > 5)) - 3
    bad = random.random(1500) < 1 / (1 + np.exp(-risk))
    return pd.DataFrame({"x": x, "z": z, "w": w, "bad": bad.astype(int)})


ROWS = table()
CUTS = [2, 4, 6, 8]
MODELS = {
    "card": cutwise.Scorecard(),
    "card with a pair": cutwise.Scorecard(pairs=[("x", "z")]),
    "regression": cutwise.Scorecard("mdlp"),
    "classifier": cutwise.JointClassifier(pairs=[("x", "z")], trend={"x": "unimodal"}),
    "regressor": cutwise.JointRegressor(family="normal"),
}
BINS = {
    "table": cutwise.TableDiscretizer("mdlp", special={"x": [-1]}),
    "method": cutwise.MDLPDiscretizer(),
    "joint": cutwise.JointDiscretizer(encode="effect"),
}


def stored(fitted, folder):
    cutwise.save(fitted, folder / "fitted.json")
    return cutwise.load(folder / "fitted.json"), pickle.loads(pickle.dumps(fitted))


def risks(model, z):
    rows = pd.DataFrame({"x": [1, 3, 5, 7, 9], "z": z, "w": 5})
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize("name", MODELS)
def test_a_trend_holds_for_the_whole_model_and_lasts(name, tmp_path):
    model = clone(MODELS[name]).fit(ROWS, "bad").set_cuts("x", CUTS, ROWS)
    rising = model.set_trend("x", "ascending", ROWS)
    for again in rising, clone(rising).fit(ROWS, "bad"), *stored(rising, tmp_path):
        for z in (1, 9):
            # The points of a pair and of its column are rounded apart.
            assert np.diff(risks(again.recount(ROWS), z)).min() > -0.04
    assert rising.edits_[-1].name == "set_trend"


def test_lifting_the_trend_of_a_card_frees_its_points():
    card = cutwise.Scorecard().fit(ROWS, "bad").set_cuts("x", CUTS, ROWS)
    free = card.set_trend("x", None, ROWS)
    assert np.sign(np.diff(risks(free, 1)))[:3].tolist() == [1, -1, 1]
    assert len(set(risks(card, 1))) < len(set(risks(free, 1)))
    assert free.set_trend("x", None, ROWS).edits_ == free.edits_


@pytest.mark.parametrize("trend", ["ascending", "descending", "peak", "valley"])
@pytest.mark.parametrize("seed", range(4))
def test_merging_for_a_trend_loses_least(trend, seed):
    x, y = np.arange(70) % 7, np.random.default_rng(seed).normal(size=70)
    bins = cutwise.TableDiscretizer(per_column={0: [1, 2, 3, 4, 5, 6]}, encode="mean")
    bins.fit(x[:, None], y)

    def error(cuts):
        codes = np.searchsorted(cuts, x, "right")
        means = np.bincount(codes, y) / np.bincount(codes)
        steps = np.sign(np.diff(means)) * (1 if trend in ("ascending", "peak") else -1)
        holds = (np.diff(steps) <= 0).all() if trend in ("peak", "valley") else (steps > 0).all()
        return ((y - means[codes]) ** 2).sum() if holds else np.inf

    least = min(error(cuts) for n in range(7) for cuts in combinations(range(1, 7), n))
    assert error(bins.set_trend(0, trend).cuts_[0]) == pytest.approx(least)


@pytest.mark.parametrize("name", MODELS)
def test_a_dropped_column_is_not_needed_and_stays_out(name, tmp_path):
    model = clone(MODELS[name]).fit(ROWS, "bad").set_cuts("x", CUTS, ROWS)
    dropped, rest = model.drop_column("x", ROWS), ROWS[["z", "w"]]
    for again in dropped, clone(dropped).fit(ROWS, "bad"), *stored(dropped, tmp_path):
        assert [edit[:2] for edit in again.edits_] == [("x", "drop_column")]
        reasons = dict(zip(again.selection()["column"], again.selection()["reason"], strict=True))
        assert reasons["x"] == "it was dropped by an edit"
        assert len(clone(again).fit(ROWS, "bad").predict(rest)) == len(rest)
    assert np.array_equal(dropped.predict(rest), stored(dropped, tmp_path)[0].predict(rest))
    assert "x" in dropped.forget_edits().fit(ROWS, "bad").binning_.partitions


@pytest.mark.parametrize("name", BINS)
def test_bins_give_no_output_for_a_dropped_column(name, tmp_path):
    dropped = clone(BINS[name]).fit(ROWS, "bad").drop_column("x", ROWS)
    for again in dropped, clone(dropped).fit(ROWS, "bad"), *stored(dropped, tmp_path):
        assert again.get_feature_names_out().tolist() == ["z", "w"]
        assert again.edits_[-1][:2] == ("x", "drop_column")
        assert len(again.transform(ROWS)) == len(ROWS)


def test_refusals():
    rows = ROWS.assign(kind=np.where(ROWS.x > 5, "a", "b"))
    bins = cutwise.TableDiscretizer(kinds="all").fit(rows, "bad")
    with pytest.raises(ValueError, match="no order"):
        bins.set_trend("kind", "ascending")
    with pytest.raises(ValueError, match="trend must be"):
        bins.set_trend("x", "up")
    with pytest.raises(ValueError, match="only one that is left"):
        bins.select(["x"]).drop_column("x")
    with pytest.raises(ValueError, match="needs the training rows"):
        cutwise.Scorecard().fit(ROWS, "bad").drop_column("x")
