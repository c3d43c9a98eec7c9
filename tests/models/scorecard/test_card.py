import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import cutwise
from cutwise import Scorecard, TableDiscretizer
from cutwise._additive.model import AdditiveModel, Term
from cutwise._discretizers.base import fit_for_model
from cutwise._models.scorecard import discretizing
from cutwise._models.scorecard.scaling import in_points, scaled
from support.contract import run_check
from support.customers import LIBRARIES, features

AB = pd.DataFrame({"x": (["a"] * 4 + ["b"] * 4) * 50, "bad": [0, 0, 0, 1, 0, 1, 1, 1] * 50})
NEW = pd.DataFrame({"x": ["a", "b", "c", None]})
TABLE = features("bad")
ROUTES = [None, "monotonic"]


def fitted(method=None, table=TABLE, **options):
    return Scorecard(method, pos_label="yes", **options).fit(table, "bad")


def loans(n_rows=3000):
    rng = np.random.default_rng(0)
    a, b, noise, blur = rng.normal(size=(4, n_rows))
    table = pd.DataFrame({"a": a, "b": b, "noise": noise, "like a": a + 0.2 * blur})
    return table.assign(bad=(rng.logistic(size=n_rows) < 1.5 * a - b - 1).astype(int))


@pytest.mark.filterwarnings("ignore:The scores separate")
@parametrize_with_checks([Scorecard(), Scorecard("mdlp")])
def test_scikit_learn_contract(estimator, check, monkeypatch):
    # The checks fit on labels such as "one" and "two", and cannot name the event.
    monkeypatch.setattr(discretizing, "_conventional_event", lambda classes: 1)
    run_check(estimator, check, takes_two_classes=True)


def test_the_published_scale():
    card = Scorecard("mdlp", integer_points=False).fit(AB, "bad")
    np.testing.assert_allclose(card.points(NEW), [518.82, 455.42, 487.12, 487.12], atol=0.005)
    np.testing.assert_allclose(card.predict_proba(NEW)[:, 1], [0.25, 0.75, 0.5, 0.5], atol=1e-7)
    other = Scorecard("mdlp", base_points=100, base_odds=3, pdo=10, integer_points=False)
    np.testing.assert_allclose(other.fit(AB, "bad").points(NEW)[:2], [100, 100 - 10 * np.log2(9)])


def test_integer_points_are_rounded_before_they_are_added():
    card = Scorecard("mdlp").fit(AB.assign(z=AB["x"]), "bad")
    scale, binning = card.card_.scale, card.discretizer_.binning_
    values = np.array([10.4, 0, 0, 0]) / -scale.factor
    terms = tuple(Term((name,), (binning.partitions[name],), values) for name in "xz")
    model = AdditiveModel(terms, np.array([scale.log_odds(500.4)]), card.card_.model.family)
    points = scaled(binning, model, scale, True, "neutral")[0].points
    assert points["x"][0] + points["z"][0] == 520


@pytest.mark.parametrize("method", ROUTES)
@pytest.mark.parametrize("is_integer", [True, False])
def test_the_table_the_points_and_the_probability_agree(method, is_integer):
    bins = TableDiscretizer(method or "joint", kinds="all", special={"age": [-1]})
    card = fitted(bins, integer_points=is_integer, regression=method is not None)
    new = TABLE.copy()
    new.loc[::7, "job"], new.loc[::5, "age"] = "new", -1
    labels = card.discretizer_.set_params(encode="label").transform(new)
    printed = card.table().to_pandas().set_index(["column", "bin"])["points"]
    each = {name: printed[name][labels[name]].to_numpy() for name in card.overview()["column"]}
    scores = card.points(new)
    assert scores.dtype.kind == ("i" if is_integer else "f")
    np.testing.assert_allclose(sum(each.values()), scores, rtol=1e-14)
    np.testing.assert_equal(card.points(new, by_column=True), each)
    odds = 50 * 2 ** ((scores - 600) / 20)
    np.testing.assert_allclose(card.predict_proba(new)[:, 1], 1 / (1 + odds))
    assert (card.predict(new) == np.where(odds < 1, "yes", "no")).all()
    rows = [card.transform_one(row) for row in new.to_dict("records")]
    assert [row["score"] for row in rows] == scores.tolist()
    assert [row["reasons"] for row in rows] == card.reasons(new)
    np.testing.assert_allclose([row["probability"] for row in rows], 1 / (1 + odds))


def test_the_default_card_is_the_joint_model():
    table = loans()
    card = Scorecard(integer_points=False).fit(table, "bad")
    joint = cutwise.JointDiscretizer(
        trend="unimodal", min_bin_size="auto", encode="effect", cv=None
    )
    features = table.drop(columns="bad")
    terms = fit_for_model(joint, features, table["bad"]).transform(features)
    np.testing.assert_allclose(card.decision_function(table), joint.intercept_ + terms.sum(axis=1))
    assert card.selection().to_pandas().set_index("column").loc["noise", "kept"] == np.False_
    assert (card.points(table.drop(columns="noise").iloc[:, ::-1]) == card.points(table)).all()
    with pytest.raises(ValueError, match="no coefficients"):
        card.coefficients()


@pytest.mark.parametrize("method", ROUTES)
def test_the_event_is_explicit(method):
    named = AB.assign(bad=np.where(AB["bad"], "Bad", "Good"))
    with pytest.raises(ValueError, match="Say which is the event"):
        Scorecard(method).fit(named, "bad")
    card, plain = (
        Scorecard(method, pos_label="Bad").fit(named, "bad"),
        Scorecard(method).fit(AB, "bad"),
    )
    assert (card.points(NEW) == plain.points(NEW)).all()
    np.testing.assert_allclose(card.predict_proba(NEW), plain.predict_proba(NEW)[:, ::-1])
    assert card.predict(NEW)[:2].tolist() == ["Good", "Bad"]
    flags = Scorecard(method).fit(AB[["x"]], AB["bad"] == 1)
    assert (flags.points(NEW) == plain.points(NEW)).all()


def test_the_event_may_come_from_the_discretizer_and_the_card_overrules_it():
    bins = TableDiscretizer(kinds="all", pos_label=0)
    assert Scorecard(bins).fit(AB, "bad").points(NEW)[:2].tolist() == [455, 519]
    for own in bins, clone(bins).fit(AB, "bad"):
        assert Scorecard(own, pos_label=1).fit(AB, "bad").points(NEW)[:2].tolist() == [519, 455]


@pytest.mark.parametrize(("unseen", "expected"), [("neutral", 487), ("worst", 455)])
def test_what_training_lacked_scores_as_chosen(unseen, expected):
    card = Scorecard("mdlp", unseen=unseen).fit(AB, "bad")
    assert card.points(NEW).tolist() == [519, 455, expected, expected]
    assert card.table()["note"].tolist() == ["", "", *[f"not in training: {unseen}"] * 2]


@pytest.mark.parametrize("method", ROUTES)
def test_missing_rows_score_by_their_own_evidence(method):
    scores = Scorecard(method).fit(AB.replace({"b": None}), "bad").points(NEW)
    assert scores[3] < scores[2] - 25 < scores[0] - 50


def test_strict_bins_refuse_and_the_others_always_score():
    strict = Scorecard(TableDiscretizer(kinds="all", unseen="error", missing="error")).fit(
        AB, "bad"
    )
    assert strict.table()["bin"].tolist() == ["{a}", "{b}"]
    for row, cause in (2, "level 'c'"), (3, "missing value"):
        with pytest.raises(ValueError, match=cause):
            strict.points(NEW.iloc[[0, row]])
        with pytest.raises(ValueError, match=cause):
            strict.transform_one({"x": NEW["x"][row]})
    lenient = Scorecard(TableDiscretizer(kinds="all", missing="propagate")).fit(AB, "bad")
    assert lenient.points(NEW).tolist() == [519, 455, 487, 487]


def test_reasons_are_the_greatest_losses():
    card = Scorecard("mdlp").fit(AB.assign(y=AB["x"], z=AB["x"]), "bad")
    points = {"x": [50, 45, 99, 0], "y": [30, 10, 0, 0], "z": [20, 20, 0, 0]}
    model = in_points(card.card_.binning, {n: np.array(p, float) for n, p in points.items()})
    card.card_ = replace(card.card_, model=model, best={"x": 50, "y": 30, "z": 20})
    rows = pd.DataFrame(dict.fromkeys("xyz", ("b", "a")))
    assert card.reasons(rows) == [["y", "x"], []]
    assert card.reasons(rows, n=1) == [["y"], []]


def test_the_regression_is_the_maximum_of_the_likelihood():
    table = (
        loans().drop(columns=["noise", "like a"]).assign(c=lambda own: own["a"].round() + own["b"])
    )
    weights = np.arange(len(table)) % 3
    card = Scorecard(
        "frequency", integer_points=False, weight_type="frequency", drop_wrong_signs=False
    )
    card.fit(table, "bad", weights)
    woe = card.discretizer_.set_params(encode="woe").transform(table)[["a", "b", "c"]].to_numpy()
    good, design = 1 - table["bad"].to_numpy(), np.column_stack([np.ones(len(woe)), woe])
    peer = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(woe, good, weights)
    found = card.coefficients()
    np.testing.assert_allclose(found["coefficient"], [*peer.intercept_, *peer.coef_[0]], atol=1e-6)
    chances = peer.predict_proba(woe)[:, 1]
    information = design.T @ (design * (weights * chances * (1 - chances))[:, None])
    errors = np.sqrt(np.linalg.inv(information).diagonal())
    np.testing.assert_allclose(found["standard_error"], errors, rtol=1e-4)
    for at, inflation in enumerate(found["vif"][1:]):
        others = np.delete(woe, at, axis=1)
        explained = (
            LinearRegression().fit(others, woe[:, at], weights).score(others, woe[:, at], weights)
        )
        assert inflation == pytest.approx(1 / (1 - explained))


def test_each_dropped_column_has_its_reason():
    table = loans().assign(flat=1.0)
    card = Scorecard("frequency", min_iv=0.05, max_correlation=0.7).fit(table, "bad")
    reasons = card.selection().to_pandas().set_index("column")["reason"]
    assert list(card.points(table, by_column=True)) == ["a", "b"]
    assert reasons["like a"].startswith("its correlation with a, 0.9")
    assert reasons["noise"].endswith("is below 0.05")
    assert reasons["flat"] == "its bins do not differ in risk"
    alone = Scorecard("frequency").fit(table[["a", "b", "bad"]], "bad")
    np.testing.assert_allclose(
        card.coefficients()["coefficient"], alone.coefficients()["coefficient"]
    )


def test_a_wrong_sign_is_dropped_unless_it_is_wanted():
    rng = np.random.default_rng(0)
    a, blur = rng.normal(size=(2, 4000))
    X, y = np.column_stack([a, a + blur]), rng.logistic(size=4000) < 2 * a - 0.7 * blur
    kept = Scorecard("frequency", drop_wrong_signs=False).fit(X, y)
    assert kept.coefficients()["coefficient"][2] < 0
    assert len(Scorecard(regression=True).fit(X, y).coefficients()) == 2
    card = Scorecard("frequency").fit(X, y)
    assert card.selection()["reason"][1].endswith("has the wrong sign")
    assert card.coefficients()["coefficient"][1] == pytest.approx(1)


def test_a_column_that_gives_the_target_away_warns():
    with pytest.warns(UserWarning, match="separate the two classes"):
        card = Scorecard("mdlp").fit(AB.assign(lost=AB["bad"] * (2.5 + AB.index)), "bad")
    assert 100 < np.ptp(card.table("lost")["points"]) < 500


def test_columns_that_separate_the_classes_together_get_finite_points():
    votes = np.random.default_rng(0).integers(0, 2, (400, 3))
    with pytest.warns(UserWarning, match="separate the two classes"):
        card = Scorecard("mdlp").fit(votes, votes.sum(axis=1) > 1)
    assert card.coefficients()["coefficient"][1:].min() > 1
    assert np.ptp(card.table()["points"]) < 250


@pytest.mark.parametrize("method", ROUTES)
def test_a_table_that_tells_nothing_gives_everyone_the_base_rate(method):
    card = Scorecard(method).fit(np.ones((40, 2)), [0, 0, 0, 1] * 10)
    assert card.points([[1, 1], [5, np.nan]]).tolist() == [519, 519]


@pytest.mark.parametrize("wrap", [lambda bins: bins, FrozenEstimator])
def test_edits_survive_fits_and_clones(wrap):
    table = loans()[["a", "b", "bad"]]
    bins = (
        TableDiscretizer().fit(table[:500], "bad").set_cuts("a", [-1, 1]).name_bins("a", [*"LMH"])
    )
    card = clone(Scorecard(wrap(bins))).fit(table, "bad")
    assert card.table("a")["bin"].tolist() == ["L", "M", "H", "missing"]
    assert card.table("a")["weight"].sum() == len(table)
    assert bins.partitions_["a"].counts is None


@pytest.mark.parametrize("method", ["width", "mufcm"])
def test_bins_that_were_fitted_without_a_target_serve(method):
    table = loans()
    X, y = table[["a", "b"]], table["bad"]
    given = Scorecard(TableDiscretizer(method).fit(X)).fit(X, y)
    assert (given.points(X) == Scorecard(method).fit(X, y).points(X)).all()


@pytest.mark.parametrize("method", ROUTES)
def test_frequencies_equal_repeats_and_libraries_agree(method):
    weights = np.arange(len(TABLE)) % 3
    # Polars forgets the order of a pandas categorical.
    plain = TABLE.drop(columns="grade")
    repeated = fitted(method, plain.loc[plain.index.repeat(weights)], weight_type="frequency")
    for library in LIBRARIES.values():
        table = library(plain.assign(w=weights))
        card = clone(repeated).fit(table, "bad", "w")
        assert (card.points(table) == repeated.points(TABLE)).all()


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, [0, 1, 2, 2], "has 3 classes"),
        ({}, [0.5, 1, 2, 2], "continuous"),
        ({}, [1, 1, 1, 1], "one class"),
        ({}, [1, 2, 1, 2], "Say which is the event"),
        ({}, ["no", "yes"] * 2, "Say which is the event"),
        ({"weight_type": "counts"}, [0, 1, 0, 1], "weight_type must be one of"),
        ({"exclude": ["id"]}, [0, 1, 0, 1], "exclude names the column 'id'"),
        ({"pos_label": "bad"}, [0, 1, 0, 1], "pos_label must be one of the classes"),
        ({"pdo": -20}, [0, 1, 0, 1], "pdo must be"),
        ({"unseen": "bin"}, [0, 1, 0, 1], "unseen must be one of 'neutral', 'worst'"),
        ({"discretizer": LogisticRegression()}, [0, 1, 0, 1], "discretizer must be a name"),
    ],
)
def test_refusals_name_the_cause(options, y, message):
    card = Scorecard(**options)
    with pytest.raises((TypeError, ValueError), match=message):
        card.fit([[1], [2], [3], [4]], y)
    with pytest.raises(NotFittedError):
        card.table()


def cards():
    edited = TableDiscretizer(kinds="all").fit(TABLE, "bad").set_cuts("age", [40])
    return fitted(), fitted("monotonic", integer_points=False, unseen="worst"), fitted(edited)


@pytest.mark.slow
def test_a_saved_or_pickled_card_is_whole(tmp_path):
    for card in cards():
        cutwise.save(card, tmp_path / "card.json")
        for copy in cutwise.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)):
            assert (copy.predict_proba(TABLE) == card.predict_proba(TABLE)).all()
            assert (copy.table(), copy.selection()) == (card.table(), card.selection())
            assert copy._model_reports() == card._model_reports()
            assert copy.validate(TABLE) == card.validate(TABLE)
            assert copy.feature_names_in_.tolist() == card.feature_names_in_.tolist()
            assert (copy.fit(TABLE, "bad").points(TABLE) == card.points(TABLE)).all()


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("method", ["joint", "monotonic", "fitted"])
def test_a_fit_in_parts_gives_the_same_card(method, weight):
    frames = pytest.importorskip("dask.dataframe")
    table = loans().round(1)
    table = table.assign(twice=2 * table["a"], id=table.index, good=1 - table["bad"])
    table["w"] = np.random.default_rng(0).uniform(1, 2, len(table)) * (20 - 19 * table["bad"])
    bins = {"joint": None, "fitted": TableDiscretizer().fit(table, "bad")}.get(method, method)
    frame = frames.from_pandas(table, npartitions=3)
    in_parts = cutwise.distributed.fit(Scorecard(bins, exclude=["w"]), frame, "bad", weight)
    whole = Scorecard(bins, exclude=["w"]).fit(table, "bad", weight)
    assert (in_parts.points(table) == whole.points(table)).all()
    for found, expected in zip(
        [in_parts.validate(table).performance, *in_parts._model_reports()],
        [whole.validate(table).performance, *whole._model_reports()],
        strict=True,
    ):
        pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), atol=1e-4)
    assert {"id", "good"}.isdisjoint(whole.points(table, by_column=True))
