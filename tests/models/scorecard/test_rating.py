"""Calibration, grades and cut-offs, against their definitions on the rows."""

import json
import pickle
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.base import clone

import cutwise
from cutwise import Scorecard
from support.loans import loans
from support.pairs import applicants, card_with_fitted_pairs

TABLE = loans(1500)
TABLE["bad"] = TABLE["bad"] == "yes"
BAD = TABLE["bad"].to_numpy()
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(TABLE)) * np.where(BAD, 1, 5)
SETTINGS = {
    "whole": {},
    "unrounded": {"integer_points": False},
    "regression": {"discretizer": "mdlp", "pos_label": False, "unseen": "worst"},
}
every_card = pytest.mark.parametrize("kind", SETTINGS)


@cache
def fitted(kind="whole"):
    return Scorecard(**SETTINGS[kind]).fit(TABLE, "bad")


def probabilities(card, table=TABLE):
    return card.predict_proba(table)[:, card.card_.event]


def assert_nearest(card, rate, table=TABLE, weights=None):
    def miss(shift):
        odds = 50 * 2 ** ((card.points(table) + shift - 600) / 20)
        return abs(np.average(1 / (1 + odds), weights=weights) - rate)

    assert miss(0) <= min(miss(-1), miss(1)) if card.integer_points else miss(0) < 1e-5 * rate


@every_card
@pytest.mark.parametrize("rate", [1e-4, 0.02, 0.9])
def test_calibration_moves_all_scores_alike_to_the_rate(kind, rate):
    card = fitted(kind)
    before = card.points(TABLE)
    moved = card.calibrate(rate)
    assert_nearest(moved, rate)
    assert np.ptp(moved.points(TABLE) - before) < 1e-9
    assert moved.reasons(TABLE) == card.reasons(TABLE)
    assert_array_equal(card.points(TABLE), before)
    assert_allclose(card.calibrate(0.5).calibrate(rate).points(TABLE), moved.points(TABLE))
    assert moved.validate(TABLE).performance["psi"] == pytest.approx(0, abs=1e-12)


def test_calibration_follows_weights_and_pairs():
    card = Scorecard().fit(TABLE, "bad", WEIGHTS)
    assert_nearest(card.calibrate(0.01), 0.01, weights=WEIGHTS)
    assert_nearest(card_with_fitted_pairs().calibrate(0.01), 0.01, applicants())


@every_card
def test_the_rate_and_the_grades_outlast_edits_and_fits(kind):
    card = fitted(kind).grades(4).calibrate(0.02)
    edited = card.set_cuts("age", [30, 40], TABLE)
    lazy = clone(card).fit(pl.from_pandas(TABLE).lazy(), "bad")
    for later in edited, lazy, card.name_in_words():
        assert_nearest(later, 0.02)
        assert set(later.grade(TABLE)) == {1, 2, 3, 4}
    assert_array_equal(card.grade(TABLE), fitted(kind).grades(4).grade(TABLE))
    assert "grade" not in card.grades(None).transform_one(TABLE.iloc[0].to_dict())


@every_card
def test_a_grade_has_the_mean_probability_of_its_rows(kind):
    card = fitted(kind).calibrate(0.05).grades(5)
    scale, grade, chances = card.master_scale(), card.grade(TABLE), probabilities(card)
    assert scale["grade"].tolist() == [1, 2, 3, 4, 5]
    assert_array_equal(scale["weight"], np.bincount(grade)[1:])
    assert_allclose(scale["probability"], np.bincount(grade, chances)[1:] / scale["weight"], 1e-4)
    assert (np.diff(grade[chances.argsort()]) >= 0).all()
    for row, number in zip(TABLE[:50].to_dict("records"), grade, strict=False):
        served = json.loads(json.dumps(card.transform_one(row)))
        assert served["grade"] == number
        assert served["grade_probability"] == scale["probability"][number - 1]


def test_grades_leave_the_least_squares_of_all_groupings():
    card = Scorecard(cutwise.EqualFrequencyDiscretizer(4), columns=["age", "amount"])
    scores = card.fit(TABLE, "bad").points(TABLE)

    def squares(groups):
        return sum(scores[groups == one].var() * (groups == one).sum() for one in set(groups))

    every = (np.digitize(scores, cuts) for cuts in combinations(np.unique(scores)[1:], 2))
    assert squares(card.grades(3).grade(TABLE)) == pytest.approx(min(map(squares, every)))


@every_card
def test_given_limits_hold_every_row(kind):
    card, limits = fitted(kind), [1e-8, 0.05, 0.2, 0.5]
    graded = card.grades(limits)
    assert_array_equal(graded.grade(TABLE), 1 + np.searchsorted(limits, probabilities(card)))
    assert graded.master_scale()["probability"][0] == 5e-9
    assert graded.validate(TABLE).grades["verdict"][0] is None


def test_validation_tests_each_grade():
    card = fitted().grades(4)
    found = card.validate(TABLE).grades
    events, rows, chance = found["events"], found["weight"], found["probability"]
    assert_array_equal(events, np.bincount(card.grade(TABLE), BAD)[1:])
    tails = binom.cdf(events, rows, chance), binom.sf(events - 1, rows, chance)
    assert_allclose(found["p_value"], np.minimum(1, 2 * np.minimum(*tails)))
    assert set(found["verdict"]) == {"ok"}
    assert set(card.calibrate(0.01).validate(TABLE).grades["verdict"][1:]) == {"too low"}
    assert set(card.calibrate(0.9).validate(TABLE).grades["verdict"]) == {"too high"}
    assert_allclose(card.validate(TABLE, None, 1000).grades["p_value"], found["p_value"])
    by_owner = card.validate(TABLE, by="owner").grades
    assert_array_equal(by_owner["events"].reshape(2, 4).sum(axis=0), events)


def test_the_test_of_grades_keeps_its_level_when_non_events_are_sampled():
    card, rng = fitted().grades(4), np.random.default_rng(0)
    chances = card.master_scale()["probability"][card.grade(TABLE) - 1]
    p_values = []
    for _ in range(60):
        bad = rng.random(len(TABLE)) < chances
        weights = np.where(bad, 1, 4 * (rng.random(len(TABLE)) < 0.25))
        p_values += card.validate(TABLE, bad, weights / 3).grades["p_value"].tolist()
    assert np.mean(np.array(p_values) < 0.05) < 0.08
    assert np.mean(np.array(p_values) < 0.5) > 0.3


@every_card
def test_files_and_pickles_keep_both(kind, tmp_path):
    card = fitted(kind).calibrate(0.02).grades([0.01, 0.05])
    cutwise.save(card, tmp_path / "card.json")
    for again in cutwise.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)):
        assert str(again) == str(card)
        assert again.validate(TABLE) == card.validate(TABLE)
        assert again.calibrate(0.1).grades(3).master_scale() == (
            card.calibrate(0.1).grades(3).master_scale()
        )
        assert_nearest(again.recount(TABLE), 0.02)


@pytest.mark.parametrize(
    ("key", "damage", "message"),
    [
        ("shift", lambda shift: shift + 50, "do not add up"),
        ("grades", lambda old: old | {"cuts": old["cuts"][::-1]}, "increasing"),
        ("grades", lambda old: old | {"probabilities": [0.1, 0.2, 0.3]}, "decreasing"),
        ("distribution", lambda old: old | {"scores": []}, "length"),
    ],
)
def test_a_damaged_file_is_refused(key, damage, message, tmp_path):
    path = tmp_path / "card.json"
    cutwise.save(fitted().calibrate(0.02).grades(3), path)
    document = json.loads(path.read_text())
    document["contents"][key] = damage(document["contents"][key])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        cutwise.load(path)


@every_card
@pytest.mark.parametrize("container", [lambda table: table, lambda t: pl.from_pandas(t).lazy()])
def test_cutoffs_are_those_of_the_rows(kind, container):
    card = fitted(kind)
    found = card.cutoffs(container(TABLE.assign(w=WEIGHTS)), "bad", "w")
    scores, events = card.points(TABLE), card.classes_[card.card_.event] == BAD
    assert_array_equal(found["score"], np.unique(scores))
    accepted = (scores >= found["score"][:, None]) * WEIGHTS
    rejected = (WEIGHTS - accepted)[1:]
    assert_allclose(found["accepted"], accepted.sum(axis=1) / WEIGHTS.sum())
    assert_allclose(found["event_rate"], accepted @ events / accepted.sum(axis=1))
    assert_allclose(found["expected_rate"], accepted @ probabilities(card) / accepted.sum(axis=1))
    assert_allclose(found["rejected_event_rate"][1:], rejected @ events / rejected.sum(axis=1))
    assert_allclose(found["events_rejected"][1:], rejected @ events / (WEIGHTS @ events))


def test_cutoffs_need_no_target_and_no_event():
    unlabelled = fitted().cutoffs(TABLE.drop(columns="bad"))
    assert unlabelled.columns == ["score", "weight", "accepted", "expected_rate"]
    assert not fitted().cutoffs(TABLE[~BAD])["event_rate"].any()


def test_the_plot_draws_the_table():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax, table = cutwise.plot.cutoffs(fitted(), TABLE, ax=figure.subplots()), fitted().cutoffs(TABLE)
    assert_array_equal(ax.lines[0].get_ydata(), table["accepted"])
    rates = figure.axes[1].lines[0].get_ydata()
    assert_array_equal(rates, table["event_rate"][table["accepted"] >= 0.01])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda card: card.calibrate(0), "event_rate must be a number"),
        (lambda card: card.calibrate(2), "event_rate must be a number"),
        (lambda card: card.calibrate(np.nan), "event_rate must be a number"),
        (lambda card: card.calibrate(None), "event_rate must be a number"),
        (lambda card: card.grades(1), "n must be an integer from 2 to 50"),
        (lambda card: card.grades([0.2, 0.1]), "increasing probabilities"),
        (lambda card: card.grades([1, 5]), "each limit in n"),
        (lambda card: card.grades([0.1, 0.10001]), "no score has a probability between"),
        (lambda card: card.master_scale(), "has no grades"),
        (lambda card: card.grade(TABLE), "has no grades"),
        (lambda card: Scorecard().calibrate(0.1), "not fitted"),
        (lambda card: Scorecard(columns=["owner"], grading=3).fit(TABLE, "bad"), "too few for 3"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(fitted())


def test_a_card_without_its_training_scores_asks_for_them():
    old = fitted().name_in_words()
    old.card_ = replace(old.card_, distribution=None)
    with pytest.raises(ValueError, match="call recount"):
        old.calibrate(0.1)
    assert_nearest(old.recount(TABLE).calibrate(0.1), 0.1)
