"""The session's edits are the library's, and its figures are those of the edited object."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import cutwise
from cutwise._editor.rows import Given, held_out_rows
from cutwise._editor.session import Session
from support.editing import FEATURES, MARKUP, applications, ask, run

ROWS, OTHERS = applications(), applications(800, seed=1)
PAIR = [("age", "income")]
# Each has its target, and any exposure.
KINDS = {
    "card": (cutwise.Scorecard(), "bad", None),
    "card with a pair": (cutwise.Scorecard(pairs=PAIR), "bad", None),
    "regression": (cutwise.Scorecard("mdlp"), "bad", None),
    "table": (cutwise.TableDiscretizer(kinds="all"), "bad", None),
    "table of amounts": (cutwise.TableDiscretizer(kinds="all"), "loss", None),
    "joint bins": (cutwise.JointDiscretizer(), "bad", None),
    "classifier": (cutwise.JointClassifier(PAIR), "bad", None),
    "three classes": (cutwise.JointClassifier(PAIR), "grade", None),
    "fuzzy": (cutwise.JointRegressor(PAIR, fuzzy=True), "loss", None),
    "tariff": (cutwise.JointRegressor(None), "claims", "years"),
    "log-rank": (cutwise.TableDiscretizer("logrank", kinds="all"), ("days", "bad"), None),
    "survival": (cutwise.JointSurvival(None), ("days", "bad"), None),
}


def opened(kind, weight=None):
    estimator, y, exposure = KINDS[kind]
    roles = [*np.atleast_1d(y), *filter(None, [exposure, weight])]
    X = ROWS[FEATURES + roles]
    more = {"exposure": exposure} if exposure else {}
    fitted = clone(estimator).fit(X, y, weight, **more)
    given = Given(X, y, weight, exposure)
    return fitted, X, Session(fitted, given, held_out_rows(OTHERS, given))


def edit(session, column, **gesture):
    reply = ask(session, "edit", column, **gesture)
    assert "error" not in reply, reply["error"]
    return reply["state"]


def as_file(fitted, folder):
    cutwise.save(fitted, folder / "fitted.json")
    return (folder / "fitted.json").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_the_code_repeats_every_edit(kind, tmp_path):
    fitted, X, session = opened(kind)
    before = as_file(fitted, tmp_path)
    for entry in ask(session, "view")["state"]["entries"]:
        assert ask(session, "view", entry["columns"])["state"]["view"]["name"] == entry["name"]
    edit(session, "age", action="add", text="33.25")
    edit(session, "age", action="move", cut=0, steps=-2)
    edit(session, "age", action="merge", codes=[1, 2])
    n_bins = session.result.binning_.partitions["age"].n_bins
    edit(session, "age", action="place", code=n_bins, to=0)
    edit(session, "age", action="rename", code=0, text='"); raise SystemExit #')
    edit(session, "income", action="add", text="12345.678")
    edit(session, "income", action="round", digits=2)
    edit(session, "income", action="remove", cut=0)
    if kind not in ("three classes", "log-rank"):
        edit(session, "income", action="trend", trend="ascending")
    edit(session, "opened", action="add", at=0.21)
    edit(session, "opened", action="move", cut=0, at=0.12)
    edit(
        session,
        "job",
        action="level",
        level=0,
        to=session.result.binning_.partitions["job"].n_bins - 1,
    )
    edit(session, "arrears", action="words")
    state = edit(session, "arrears", action="drop")
    assert len(state["history"]) == len(session.code.splitlines()) - 1 >= 13
    assert as_file(run(session.code, fitted, X=X), tmp_path) == as_file(session.result, tmp_path)
    assert as_file(fitted, tmp_path) == before


def value_of(tile):
    return pytest.approx(float(tile["text"]), abs=6e-5)


@pytest.mark.parametrize("weight", [None, "years"])
def test_the_figures_are_those_of_the_edited_card(weight):
    card, _, session = opened("card", weight)
    state = edit(session, "age", action="merge", codes=[0, 1])
    for tile, rows in zip(state["scores"], (ROWS, OTHERS), strict=True):
        weights = rows[weight] if weight else None
        old, new = (
            2 * roc_auc_score(rows.bad, -one.points(rows), sample_weight=weights) - 1
            for one in (card, session.result)
        )
        assert new == value_of(tile)
        assert new - old == value_of({"text": tile["change"]["text"].replace("−", "-")})
    table = session.result.table("age")
    assert table["iv"].sum() == value_of(state["view"]["measures"][0])
    recounted = session.result.recount(OTHERS).table("age")
    assert recounted["iv"].sum() == pytest.approx(float(state["view"]["measures"][1]["text"]), 0.01)
    assert [row["term"]["value"] for row in state["view"]["bins"]] == table["points"].tolist()


@pytest.mark.parametrize("kind", ["fuzzy", "survival"])
def test_the_score_of_a_model_is_its_own(kind):
    model, _, session = opened(kind)
    held_out = ask(session, "view")["state"]["scores"][1]
    assert model.score(OTHERS, KINDS[kind][1]) == value_of(held_out)


@pytest.mark.parametrize("kind", ["card", "table of amounts", "tariff", "log-rank"])
@pytest.mark.parametrize("column", ["income", "arrears", "opened"])
def test_a_drag_shows_the_counts_that_its_drop_brings(kind, column):
    _, _, session = opened(kind)
    gesture = {"action": "move", "cut": 0, "at": 0.1}
    counts = ask(session, "count", column, **gesture)["counts"]
    tried = ask(session, "try", column, **gesture)["state"]
    assert (session.revision, session.result.edits_) == (0, ())
    state = edit(session, column, **gesture)
    assert (tried["view"], tried["scores"]) == (state["view"], state["scores"])
    for quick, exact in zip(counts["bins"], state["view"]["bins"], strict=True):
        assert (quick["label"], quick["weight"]) == (exact["label"], exact["weight"])
        assert quick["rate"] == (exact["rate"] and pytest.approx(exact["rate"]))
    texts = [[tile["text"] for tile in one["measures"]] for one in (counts, state["view"])]
    assert texts[0] == texts[1]


def test_a_cut_stops_at_its_neighbour_and_lands_on_a_round_value():
    X, y = ROWS[["income"]], ROWS.bad
    session = Session(cutwise.FixedDiscretizer([15_000, 30_000]).fit(X, y), Given(X, y))
    edit(session, "income", action="move", cut=0, at=5.0)
    first, second = session.result.cuts_[0]
    assert 28_000 < first < second == 30_000
    assert first % 100 == 0


def test_a_column_of_many_classes_is_counted_without_running_sums(monkeypatch):
    gesture = {"action": "move", "cut": 0, "at": 0.1}
    expected = ask(opened("three classes")[2], "count", "income", **gesture)
    monkeypatch.setattr("cutwise._editor.profile._MAX_SUMS", 0)
    assert ask(opened("three classes")[2], "count", "income", **gesture) == expected


def test_undo_and_redo():
    card, _, session = opened("card")
    edit(session, "age", action="remove", cut=0)
    once = session.result
    edit(session, "income", action="remove", cut=0)
    state = ask(session, "undo", "job")["state"]
    assert (session.result, state["view"]["name"]) == (once, "income")
    assert [step["is_done"] for step in state["history"]] == [True, False]
    for _ in range(3):
        ask(session, "undo")
    assert (session.result, session.code) == (card, "edited = fitted\n")
    ask(session, "redo")
    assert session.result is once
    assert len(edit(session, "age", action="words")["history"]) == 2
    assert ask(session, "redo")["state"]["history"][-1]["column"] == "age"


def test_other_rows_are_fitted_first_and_the_code_says_so():
    card = opened("card")[0]
    session = Session(card, Given(OTHERS))
    assert "not the rows" in ask(session, "view")["state"]["warnings"][0]
    assert np.array_equal(
        run(session.code, card, X=OTHERS).points(ROWS), session.result.points(ROWS)
    )
    assert not np.array_equal(card.points(ROWS), session.result.points(ROWS))


def test_arrays_and_bins_that_were_fitted_without_a_target():
    X, y = ROWS[["age", "income"]].to_numpy(np.float32), ROWS.bad.to_numpy()
    bins = cutwise.EqualFrequencyDiscretizer(3).fit(X)
    assert edit(Session(bins, Given(X)), "x1", action="add", at=0.9)["view"]["rate"] is None
    session = Session(bins, Given(X, y), held_out_rows((X[:50], 0 * y[:50]), Given(X, y)))
    state = edit(session, "x1", action="move", cut=1, at=0.7)
    assert state["view"]["measures"][1]["text"] == "–"
    assert run(session.code, bins, X=X, y=y).partitions_ == session.result.partitions_


def test_rows_in_parts_are_edited_as_those_in_memory(monkeypatch):
    monkeypatch.setattr("cutwise._sources.base._MAX_PART_ROWS", 300)
    card, X, session = opened("card")
    lazy = Session(card, Given(pl.from_pandas(X).lazy()))
    for one in session, lazy:
        edit(one, "job", action="merge", codes=[0, 1])
    assert np.array_equal(lazy.result.points(ROWS), session.result.points(ROWS))


def test_fuzzy_sets_are_curves_and_a_pair_is_a_grid():
    model, _, session = opened("fuzzy")
    curves = ask(session, "view", "income")["state"]["view"]["curves"]
    assert np.allclose(np.sum(curves["sets"], axis=0), 1)
    term = next(term for term in model.terms_ if term.name == "income")
    assert max(curves["term"][0]) == pytest.approx(term.values[:-1].max(), abs=0.02)
    pair = next(term for term in model.terms_ if not term.is_main)
    cells = ask(session, "view", list(pair.columns))["state"]["view"]["cells"]
    assert cells[1][0]["value"] == pair.values[1, 0]


ODD = {
    "constant": np.ones(60),
    "empty": np.full(60, np.nan),
    "infinite": np.r_[-np.inf, np.arange(58.0), np.inf],
    "huge": np.linspace(-1, 1, 60) * 1e300,
    "tiny": np.arange(60) * 1e-300,
    "close": 1e15 + np.arange(60),
    "spike": np.r_[np.zeros(20), np.arange(40.0)],
    "duration": pd.to_timedelta(np.arange(60) * 7, "h"),
    "zoned": pd.date_range("2024-01-01", periods=60, freq="s", tz="Asia/Tokyo"),
}


@pytest.mark.parametrize("name", ODD)
@pytest.mark.parametrize("scale", ["linear", "rank"])
def test_odd_columns(name, scale):
    X, y = pd.DataFrame({"x": ODD[name]}), np.arange(60) % 3 == 0
    bins = cutwise.TableDiscretizer("frequency", kinds="all", columns=["x"]).fit(X, y)
    session, focus = Session(bins, Given(X, y)), {"scale": scale}
    reply = ask(session, "edit", "x", focus, action="add", at=0.53)
    if name in ("constant", "empty"):
        assert "no two values" in reply["error"]
        return
    moved = ask(session, "edit", "x", focus, action="move", cut=0, steps=-3)["state"]
    assert len(moved["history"]) == 2
    assert run(session.code, bins, X=X, y=y).partitions_ == session.result.partitions_


@pytest.mark.parametrize(
    ("column", "gesture", "words"),
    [
        ("age", {"action": "add", "text": "ten"}, "must be a number"),
        ("age", {"action": "add", "text": "nan"}, "finite"),
        ("age", {"action": "move", "cut": 0, "text": "500"}, "past a neighbour"),
        ("age", {"action": "move", "cut": 99, "at": 0.5}, "cut must be"),
        ("age", {"action": "move", "cut": 0, "at": "x"}, "at must be"),
        ("age", {"action": "merge", "codes": [0, 2]}, "neighbours"),
        ("age", {"action": "level", "level": 0}, "action must be"),
        ("age", {"action": "__class__"}, "action must be"),
        ("job", {"action": "trend", "trend": "peak"}, "no order"),
        ("nothing", {"action": "drop"}, "columns must be"),
    ],
)
def test_a_refusal_changes_nothing(column, gesture, words):
    card, _, session = opened("card")
    assert words in ask(session, "edit", column, **gesture)["error"]
    assert (session.result, session.revision) == (card, 0)


def test_a_gesture_on_an_older_view_is_refused():
    _, _, session = opened("card")
    gesture = {"action": "remove", "cut": 0}
    request = {"type": "edit", "focus": {"columns": ["age"]}, "gesture": gesture, "revision": 0}
    assert "error" not in session.handle(request)
    assert "another view" in session.handle(request)["error"]
    assert len(session.result.edits_) == 1


def test_levels_are_found_by_their_text():
    view = ask(opened("card")[2], "view", "job", {"search": "IMG"})["state"]["view"]
    (level,) = [level for row in view["bins"] for level in row.get("levels", ())]
    assert MARKUP[:8] in level["text"]


def test_the_widget_carries_requests():
    card, X, _ = opened("card")
    widget, sent = cutwise.editor(card, X, held_out=OTHERS), []
    widget.send = sent.append
    request = {"type": "edit", "focus": {"columns": ["age"]}, "gesture": {"action": "drop"}}
    widget._handle_custom_msg({"id": "7", "request": request | {"revision": 0}}, [])
    assert (sent[0]["id"], widget.revision) == ("7", 1)
    assert widget.code == "edited = fitted\nedited = edited.drop_column('age', X)\n"
    assert widget.result.edits_[0].name == "drop_column"


def test_what_the_editor_cannot_open():
    card, X, _ = opened("card")
    with pytest.raises(TypeError, match="takes a fitted discretizer"):
        cutwise.editor(cutwise.ELMClassifier(), X)
    with pytest.raises(ValueError, match="not fitted"):
        cutwise.editor(cutwise.Scorecard(), X)
    with pytest.raises(ValueError, match="held-out rows need their target"):
        cutwise.editor(card, X, held_out=OTHERS[FEATURES])
    with pytest.raises(ValueError, match="exposure is for a model"):
        cutwise.editor(card, X, exposure=ROWS.years)
    with pytest.raises(ValueError, match="need theirs"):
        cutwise.editor(opened("tariff")[0], ROWS.drop(columns="years"))
