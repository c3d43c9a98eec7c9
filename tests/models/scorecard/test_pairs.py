"""Cards whose fit finds pairs, or is given them."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import cutwise
from cutwise import JointDiscretizer, Scorecard
from support.pairs import applicants, card_with_fitted_pairs, planted

TABLE, PAIR = planted(), "x × home"
ROWS = pd.DataFrame(
    {"x": [1, 1, 2, 2, 1, None], "home": ["own", "rent", "own", "rent", "boat", "boat"], "debt": 2}
)


@cache
def fitted(**options):
    return Scorecard("joint", pairs="auto", **options).fit(TABLE, "bad")


def reasons_of(card):
    return dict(zip(card.selection()["column"], card.selection()["reason"], strict=True))


def test_the_points_are_those_of_the_joint_classifier():
    model = cutwise.JointClassifier().fit(TABLE, "bad")
    card = fitted(integer_points=False)
    np.testing.assert_allclose(
        card.decision_function(TABLE), model.decision_function(TABLE), atol=1e-6
    )
    planted_odds = np.array([1.5, -1.5, -1.5, 1.5]) - 0.25
    np.testing.assert_allclose(card.decision_function(ROWS[:4]), planted_odds, atol=0.3)


def test_a_score_is_a_sum_of_whole_points_and_the_bands_count_it():
    card = fitted()
    by_term, scores = card.points(TABLE, by_column=True), card.points(TABLE)
    assert PAIR in by_term
    assert scores.dtype.kind == "i"
    assert (sum(by_term.values()) == scores).all()
    assert card.card_.bands.gini == pytest.approx(2 * roc_auc_score(1 - TABLE["bad"], scores) - 1)
    assert sum(card.card_.neutral.values()) == pytest.approx(scores.mean(), abs=1.5)
    for term in card.card_.model.terms:
        assert (term.weights.sum(), term.totals.sum()) == (len(TABLE), TABLE["bad"].sum())


def test_a_pair_is_a_reason():
    card, rows = fitted(), ROWS[:4].assign(debt=0)
    assert [reasons[:1] == [PAIR] for reasons in card.reasons(rows[::3])] == [True, True]
    assert min(map(len, card.reasons(rows))) < len(card.reasons(rows)[0])
    served = [card.transform_one(row) for row in rows.to_dict("records")]
    assert [row["reasons"] for row in served] == card.reasons(rows)
    assert [row["score"] for row in served] == card.points(rows).tolist()


def test_a_cell_of_a_few_rows_is_no_baseline_for_reasons():
    a, b = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [1000, 1000, 1000, 25], axis=1)
    y = (np.arange(len(a)) % 10 < np.where(a | b, 9, 5)) & ~(a & b).astype(bool)
    card = Scorecard("joint", pairs=[(0, 1)]).fit(np.column_stack([a, b]), y).card_
    (pair,) = (term for term in card.model.terms if not term.is_main)
    assert card.best[pair.name] == pair.values[pair.weights > 25].max() < pair.values[1, 1]


def test_a_value_that_training_lacked_leaves_what_the_other_column_says():
    # The trend keeps the means of this pair from being 0.
    card = Scorecard(pairs=[("x", "home")], integer_points=False).fit(TABLE, "bad")
    points = card.points(ROWS, by_column=True)[PAIR]
    assert points[4] == pytest.approx(points[:2].mean())
    assert points[5] == pytest.approx(card.card_.neutral[PAIR])


def test_the_worst_points_are_the_least_that_the_lacking_value_could_give():
    points = fitted(unseen="worst").points(ROWS, by_column=True)[PAIR]
    assert (points[4], points[5]) == (points[:2].min(), points[:4].min())


def test_a_column_may_score_in_a_pair_alone():
    card = fitted(pdo=2)
    assert list(card.points(ROWS, by_column=True)) == ["debt", PAIR]
    assert reasons_of(card)["home"] == f"it scores only in {PAIR}"
    assert card.selection()["kept"].tolist() == [True, True, True, False]
    with pytest.raises(ValueError, match="home"):
        card.points(ROWS.drop(columns="home"))


def test_a_dropped_column_takes_its_pairs_along():
    card = Scorecard("joint", pairs=[("x", "home")], min_iv=0.02).fit(TABLE, "bad")
    assert list(card.points(ROWS, by_column=True)) == ["debt"]
    assert reasons_of(card)[PAIR] == "x is dropped"
    assert card.predict_proba(TABLE)[:, 1].mean() == pytest.approx(TABLE["bad"].mean(), abs=0.01)


@pytest.mark.parametrize("options", [{"drop_wrong_signs": True}, {"max_correlation": 0.9}])
def test_a_column_in_a_pair_needs_no_evidence_of_its_own(options):
    assert PAIR in fitted(**options).card_.points


@pytest.mark.parametrize("options", [{"pairs": None}, {"pairs": "auto", "max_pairs": 0}])
def test_there_are_no_pairs_unless_they_are_asked_for(options):
    assert PAIR not in Scorecard("joint", **options).fit(TABLE, "bad").card_.points


def test_a_pair_joins_fitted_bins():
    bins = JointDiscretizer().fit(TABLE, "bad").set_cuts("x", [1.5])
    bins = bins.set_groups("home", [["own"], ["rent"]])
    card = Scorecard(bins, pairs="auto").fit(TABLE, "bad")
    assert card.card_.model.by_name[PAIR].bins[0].cuts.tolist() == [1.5]
    np.testing.assert_allclose(card.points(ROWS), fitted().points(ROWS), atol=4)


def test_an_edit_keeps_the_pairs_and_moves_their_cuts():
    edited = fitted().set_cuts("x", [1.25], TABLE).merge_bins("debt", [0, 1], TABLE)
    assert edited.card_.model.by_name[PAIR].bins[0].cuts.tolist() == [1.25]
    np.testing.assert_allclose(edited.points(ROWS), fitted().points(ROWS), atol=4)
    assert PAIR in clone(edited).fit(TABLE, "bad").card_.points


def test_a_stored_card_scores_and_is_edited_alike(tmp_path):
    card = fitted(pdo=2)
    cutwise.save(card, tmp_path / "card.json")
    for copy in cutwise.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)):
        assert (copy.table(), copy.selection()) == (card.table(), card.selection())
        assert copy.reasons(ROWS) == card.reasons(ROWS)
        edited = (one.merge_bins("debt", [0, 1], TABLE).table() for one in (copy, card))
        assert next(edited) == next(edited)


def test_a_lazy_frame_gives_the_same_card():
    frame = pl.from_pandas(TABLE).lazy()
    card = clone(fitted()).fit(frame, "bad")
    assert (card.points(frame) == fitted().points(TABLE)).all()
    assert card.recount(frame).table() == fitted().recount(TABLE).table()


def test_the_scale_of_sampling_weights_changes_no_points():
    weights = np.where(TABLE["bad"], 1.5, 20.5)
    first, second = (clone(fitted()).fit(TABLE, "bad", weights * by) for by in (1, 1e-3))
    assert (first.points(ROWS) == second.points(ROWS)).all()
    expected = np.average(first.predict_proba(TABLE)[:, 1], weights=weights)
    assert expected == pytest.approx(np.average(TABLE["bad"], weights=weights), rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"discretizer": "mdlp", "pairs": "auto"}, "pairs needs .* bins that are not joint"),
        ({"regression": True, "pairs": "auto"}, "pairs needs .* regression asks for"),
        ({"pairs": [("x", "age")]}, "pairs names the column 'age'"),
        ({"pairs": [("x", "home")], "exclude": ["x"]}, "'x', which the model leaves out"),
        ({"pairs": ("x", "home")}, "pairs must be"),
        ({"max_pairs": -1}, "max_pairs must be"),
        ({"regression": "yes"}, "regression must be"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Scorecard(**options).fit(TABLE, "bad")


def test_the_exports_give_the_fitted_points():
    duckdb = pytest.importorskip("duckdb")
    card, rows = card_with_fitted_pairs(), applicants()
    rows.loc[0, "job"] = "astronaut"
    connection = duckdb.connect()
    connection.register("rows", rows)
    scores = connection.sql(cutwise.export.to_sql(card, "rows")).df()["score"]
    assert (scores == card.points(rows)).all()
