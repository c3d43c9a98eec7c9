"""Edits of a card, fitted joint bins, and the options that drop columns."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from typer.testing import CliRunner

import cutwise
from cutwise import JointDiscretizer, Scorecard, TableDiscretizer
from cutwise._cli.app import app
from releases.stored_0b5ad7c import LOANS


def loans(n_rows=3000):
    """Given `a`, the column `shadow` lowers the risk, although alone it goes with a higher one."""
    rng = np.random.default_rng(0)
    a, blur, weak = rng.integers(0, 6, n_rows), rng.integers(0, 3, n_rows), rng.random(n_rows) < 0.5
    job = rng.choice(["clerk", "cook", "nurse"], n_rows)
    risk = 1.1 * a - 0.7 * blur + 0.5 * weak + 1.0 * (job == "cook") - 3
    table = pd.DataFrame({"flat": 1.0, "a": a, "shadow": a + blur, "weak": weak * 1.0, "job": job})
    return table.assign(bad=(rng.logistic(size=n_rows) < risk).astype(int))


TABLE = loans()


@cache
def fitted(kind="joint"):
    given = {
        "joint": None,
        "regression": "mdlp",
        "given": TableDiscretizer("joint", kinds="all").fit(TABLE, "bad"),
        "frozen": FrozenEstimator(TableDiscretizer(kinds="all").fit(TABLE, "bad")),
    }
    return Scorecard(given[kind]).fit(TABLE, "bad")


KINDS = ["joint", "regression", "given", "frozen"]


def has_terms(card):
    return not card.review_.coefficients


def reasons_of(card):
    return dict(zip(card.selection()["column"], card.selection()["reason"], strict=True))


def stored(card, folder):
    cutwise.save(card, folder / "card.json")
    return cutwise.load(folder / "card.json"), pickle.loads(pickle.dumps(card))


# Fitted joint bins.


def test_its_own_bins_give_the_same_card():
    again = Scorecard(fitted().discretizer_).fit(TABLE, "bad")
    assert has_terms(again)
    np.testing.assert_allclose(again.points(TABLE), fitted().points(TABLE), atol=2)


def test_edited_joint_bins_keep_the_terms_of_the_discretizer():
    bins = TableDiscretizer("joint", kinds="all", encode="effect").fit(TABLE, "bad")
    card = Scorecard(bins.merge_bins("a", [0, 1]), integer_points=False).fit(TABLE, "bad")
    edited = bins.merge_bins("a", [0, 1], TABLE)
    expected = edited.intercept_ + edited.transform(TABLE).drop(columns="bad").sum(axis=1)
    np.testing.assert_allclose(card.decision_function(TABLE), expected, atol=1e-6)


def test_a_trend_keeps_its_meaning_if_the_card_has_the_other_event():
    table = TABLE[["a", "bad"]]
    bins = JointDiscretizer(trend="descending", pos_label=0).fit(table, "bad")
    points = Scorecard(bins, pos_label=1).fit(table, "bad").table("a")["points"][:-1]
    assert len(points) > 3
    assert (np.diff(points) < 0).all()


def test_the_regression_on_joint_bins_is_asked_for():
    with pytest.raises(ValueError, match=r"regression=True"):
        Scorecard(fitted().discretizer_).fit(TABLE, "bad").coefficients()
    fresh = Scorecard(regression=True).fit(TABLE, "bad")
    given = Scorecard(fitted().discretizer_, regression=True).fit(TABLE, "bad")
    assert fresh.coefficients() == given.coefficients()


# Dropping columns.


@pytest.mark.parametrize(
    ("options", "column", "reason"),
    [
        ({"min_iv": 0.06}, "weak", "is below 0.06"),
        ({"max_correlation": 0.6}, "shadow", "its correlation with a"),
        ({"drop_wrong_signs": True}, "shadow", "its terms run against its own evidence"),
    ],
)
@pytest.mark.parametrize("is_given", [False, True])
def test_the_other_columns_get_their_joint_terms(options, column, reason, is_given, tmp_path):
    bins = fitted().discretizer_
    card = Scorecard(bins if is_given else None, **options).fit(TABLE, "bad")
    assert column in fitted().card_.points
    assert reason in reasons_of(card)[column]
    assert has_terms(card)
    without = Scorecard(bins, columns=list(card.card_.points)).fit(TABLE, "bad")
    np.testing.assert_allclose(card.points(TABLE), without.points(TABLE), atol=2)
    for copy in stored(card, tmp_path):
        assert (copy.points(TABLE) == card.points(TABLE)).all()


def test_options_that_drop_nothing_change_nothing():
    card = Scorecard(min_iv=1e-3, max_correlation=0.99).fit(TABLE, "bad")
    assert card.table() == fitted().table()


def test_without_any_column_everyone_gets_the_base_rate(tmp_path):
    card = Scorecard(min_iv=50, integer_points=False).fit(TABLE, "bad")
    for copy in card, *stored(card, tmp_path):
        np.testing.assert_allclose(copy.predict_proba(TABLE)[:, 1], TABLE["bad"].mean())


def test_the_last_column_may_have_given_cuts(tmp_path):
    bins = TableDiscretizer("joint", per_column={"a": [2, 4]}, columns=["a", "weak"])
    card = Scorecard(bins, min_iv=0.5, integer_points=False).fit(TABLE, "bad")
    rates = TABLE.groupby(TABLE["a"] // 2)["bad"].transform("mean")
    for copy in card, stored(card, tmp_path)[0].recount(TABLE):
        np.testing.assert_allclose(copy.predict_proba(TABLE)[:, 1], rates, atol=0.02)


# Edits.


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_gives_the_card_of_the_edited_bins(kind):
    card = fitted(kind)
    before, edited = card.table(), card.set_cuts("a", [2, 4], TABLE)
    assert card.table() == before
    assert card.edits_ == ()
    assert [edit.name for edit in edited.edits_] == ["set_cuts"]
    assert has_terms(edited) == has_terms(card) == (kind in ("joint", "given"))
    bins = card.select(list(card.binning_.partitions)).set_cuts("a", [2, 4])
    expected = Scorecard(bins).fit(TABLE, "bad")
    found, wanted = edited.table().to_dict(), expected.table().to_dict()
    # An edit's regression starts from the earlier coefficients, and so stops a little elsewhere.
    margins = (np.array(table.pop("margin"), float) for table in (found, wanted))
    np.testing.assert_allclose(*margins, rtol=1e-4)
    assert found == wanted
    assert edited.card_.bands.gini == expected.card_.bands.gini
    assert reasons_of(edited)["flat"] == reasons_of(card)["flat"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_edits_survive_clones_fits_and_storage(kind, tmp_path):
    edited = fitted(kind).set_cuts("a", [2, 4], TABLE).name_bins("a", [*"LMH"])
    edited = edited.set_groups("job", [["clerk", "cook", "nurse"]], TABLE)
    assert "job" not in edited.card_.points
    for copy in edited, *stored(edited, tmp_path):
        assert copy.table() == edited.table()
        for again in clone(copy), pickle.loads(pickle.dumps(clone(copy))):
            again = clone(again.fit(TABLE[:2000], "bad")).fit(TABLE[1000:], "bad")
            assert again.table("a")["bin"].tolist() == ["L", "M", "H", "missing"]
            assert again.table("a")["weight"].sum() == 2000
            assert "job" not in again.card_.points


@pytest.mark.parametrize("kind", ["joint", "given"])
def test_forgotten_edits_do_not_come_back(kind):
    edited = fitted(kind).set_cuts("a", [2.25], TABLE)
    afresh = edited.forget_edits()
    assert afresh.edits_ == ()
    assert (afresh.points(TABLE) == edited.points(TABLE)).all()
    for card in afresh, clone(edited).forget_edits():
        assert (
            clone(card).fit(TABLE, "bad").table() == clone(fitted(kind)).fit(TABLE, "bad").table()
        )


@pytest.mark.parametrize("kind", ["joint", "regression"])
@pytest.mark.parametrize("has_names", [True, False])
def test_a_stored_card_is_edited_like_the_fitted_one(kind, has_names, tmp_path):
    X, y = TABLE.drop(columns=["job", "bad"]), TABLE["bad"]
    X = X if has_names else X.to_numpy()
    card = clone(fitted(kind)).fit(X, y)
    expected = card.set_cuts(1, [2, 4], X, y)
    for copy in stored(card, tmp_path):
        edited = copy.set_cuts(1, [2, 4], X, y)
        for found in edited, *stored(edited, tmp_path):
            assert (found.table(), found.selection()) == (expected.table(), expected.selection())
            assert (found.points(X) == expected.points(X)).all()


def test_an_edit_can_bring_a_column_onto_the_card():
    off = fitted().set_cuts("weak", [], TABLE)
    assert reasons_of(off)["weak"] == "its bins do not differ in risk"
    on = off.add_cut("weak", 1, TABLE)
    assert reasons_of(on)["weak"] == ""
    np.testing.assert_allclose(on.points(TABLE), fitted().points(TABLE), atol=2)


def test_names_need_no_rows_and_move_no_points():
    named = fitted().name_bins("weak", ["no", "yes"])
    assert named.table("weak")["bin"].tolist() == ["no", "yes", "missing"]
    assert (named.points(TABLE) == fitted().points(TABLE)).all()


def test_a_recount_takes_other_rows_for_all_columns(tmp_path):
    for card in stored(recounted := fitted().recount(TABLE[:1500]), tmp_path):
        assert card.table("a")["weight"].sum() == card.card_.bands.counts.sum() == 1500
    assert recounted.discretizer_.table("flat")["weight"].sum() == 1500


def test_an_edit_reads_the_weights_of_the_fit():
    table = TABLE.assign(w=np.where(TABLE["bad"], 1.0, 7.5))
    card = Scorecard(fitted().discretizer_).fit(table, "bad", "w")
    np.testing.assert_allclose(card.recount(table).points(table), card.points(table), atol=2)
    with pytest.raises(ValueError, match="fitted with weights"):
        card.recount(TABLE)


def test_an_edit_is_refused_without_its_rows():
    with pytest.raises(ValueError, match="needs the training rows"):
        fitted().merge_bins("a", [0, 1])
    with pytest.raises(ValueError, match="these rows lack 1"):
        fitted().recount(TABLE[TABLE["bad"] == 0])
    with pytest.raises(ValueError, match="y"):
        fitted().recount(TABLE.drop(columns="bad"))
    with pytest.raises(NotFittedError):
        Scorecard().merge_bins("a", [0, 1], TABLE)


@pytest.mark.parametrize("name", ["joint-card", "evidence-card", "edited-card"])
@pytest.mark.parametrize("suffix", ["json", "pickle"])
def test_a_released_card_can_be_edited_and_keeps_its_model(name, suffix, tmp_path):
    path = Path(__file__).parents[2] / "releases" / "0b5ad7c" / f"{name}.{suffix}"
    card = cutwise.load(path) if suffix == "json" else pickle.loads(path.read_bytes())
    edited = card.set_cuts("age", [40], LOANS, LOANS["bad"], LOANS["weight"])
    assert has_terms(edited) == has_terms(card)
    assert stored(edited, tmp_path)[0].binning_.partitions["age"].cuts.tolist() == [40]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--regression"]])
def test_the_command_weighs_saved_joint_bins_as_asked(flags, tmp_path):
    data, bins, card = (str(tmp_path / name) for name in ("loans.csv", "bins.json", "card.json"))
    TABLE.to_csv(data, index=False)
    cutwise.save(fitted(), bins)
    arguments = ["scorecard", data, "-t", "bad", "--from-bins", bins, "-o", card, *flags]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert has_terms(cutwise.load(card)) == (not flags)
