"""The plain call on a raw table, with its identifiers, leaks, gaps and useless columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

import cutwise
from cutwise import JointDiscretizer, Scorecard, TableDiscretizer

N = 3000
ROUTES = [None, "monotonic"]


def loans(n_rows=N, level=-2):
    rng = np.random.default_rng(0)
    x, home = rng.normal(size=n_rows), rng.choice(["own", "rent"], n_rows)
    bad = 1 * (rng.logistic(size=n_rows) < x + (home == "rent") + level)
    return pd.DataFrame({"x": x, "home": home, "bad": bad})


def reasons(card):
    found = card.selection()
    return dict(zip(found["column"], found["reason"], strict=True))


def stored(card, folder):
    cutwise.save(card, folder / "card.json")
    return cutwise.load(folder / "card.json"), pickle.loads(pickle.dumps(card))


@pytest.mark.parametrize("method", ROUTES)
def test_a_whole_row_scores(method, tmp_path):
    table = loans().assign(k=7, id=range(N), w=1.5, mail=[f"{at}@a.test" for at in range(N)])
    card = Scorecard(method).fit(table, "bad", "w")
    rows = table[:50].assign(unknown="?").to_dict("records")
    for copy in card, *stored(card, tmp_path):
        found = pd.DataFrame(map(copy.transform_one, rows))
        assert found["score"].tolist() == card.points(table[:50]).tolist()
        assert found["reasons"].tolist() == card.reasons(table[:50])
        assert copy.transform_one({key: rows[0][key] for key in ("x", "home")}) == {**found.iloc[0]}


@pytest.mark.parametrize("labels", [(-1, 1), (0.0, 1.0), ("0", "1"), ("false", "TRUE")])
def test_one_and_true_are_the_event(labels):
    table = loans()
    card = Scorecard().fit(table.assign(bad=np.take(labels, table["bad"])), "bad")
    assert (card.points(table) == Scorecard().fit(table, "bad").points(table)).all()


def test_amounts_are_refused():
    with pytest.raises(ValueError, match="two classes, but the target is continuous"):
        Scorecard().fit(loans()[["x"]], np.arange(N) * 100)


def test_scikit_learn_s_wrappers_work():
    table = loans()
    X, y = table[["x"]], table["bad"].map({0: "repaid", 1: "default"})
    named = Scorecard(pos_label="default")
    for model in (
        BaggingClassifier(Scorecard(), 3, random_state=0),
        AdaBoostClassifier(named, n_estimators=3),
        CalibratedClassifierCV(named, cv=2),
    ):
        assert roc_auc_score(table["bad"], model.fit(X, y).predict_proba(X)[:, 0]) > 0.7
    with pytest.raises(ValueError, match="Leave it out inside scikit-learn's tools"):
        cross_val_predict(named, X, y, method="predict_proba")


def test_a_rare_flag_with_strong_evidence_scores():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=20_000), "f": rng.random(20_000) < 0.04})
    y = rng.logistic(size=20_000) < table["x"] - 3 + 3 * table["f"]
    flagged = Scorecard().fit(table, y).predict_proba(table[table["f"]])[:, 1]
    assert flagged.mean() == pytest.approx(y[table["f"]].mean(), abs=0.03)
    exact = Scorecard(JointDiscretizer(min_bin_size=0.05)).fit(table, y)
    assert reasons(exact)["f"] == "no bins of the allowed size and trend gain enough"


@pytest.mark.parametrize("method", [*ROUTES, "mdlp", "frequency"])
@pytest.mark.parametrize("gap", [np.nan, -99])
@pytest.mark.parametrize("column", ["x", "flat"])
def test_one_missing_or_special_event_is_near_neutral(method, gap, column):
    table = loans(10_000, -4.5).assign(flat=1.0)
    table.loc[row := table["bad"].idxmax(), column] = gap
    card = Scorecard(method, special=[-99]).fit(table, "bad")
    points = card.points(table.loc[[row]], by_column=True)
    assert column not in points or abs(points[column][0] - card.card_.neutral[column]) <= 10


@pytest.mark.parametrize("method", ROUTES)
def test_many_missing_events_count_and_a_few_safe_ones_are_no_baseline(method, tmp_path):
    table = loans(level=0).assign(gaps=1.0)
    table.loc[table.index[table["bad"] == 0][:25], "gaps"] = np.nan
    card = Scorecard(method).fit(table, "bad")
    gaps = card.table("gaps")["points"]
    assert gaps[1] > gaps[0] + 10
    for copy in card, *stored(card, tmp_path):
        assert not any("gaps" in row for row in copy.reasons(table))
        assert "gaps" not in copy.transform_one({"x": 0, "home": "own", "gaps": 1})["reasons"]
    table.loc[table.index[table["bad"] == 0][:200], "gaps"] = np.nan
    assert "gaps" in Scorecard(method).fit(table, "bad").reasons(table[-1:])[0]


@pytest.mark.parametrize("options", [{}, {"min_iv": 0.02}])
def test_a_redundant_column_has_its_own_information_value(options):
    table = loans(20_000)
    blur, noise = np.random.default_rng(1).normal(size=(2, len(table)))
    table = table.assign(like=table["x"] + blur, noise=noise)
    found = Scorecard(**options).fit(table, "bad").selection().to_pandas().set_index("column")
    alone = cutwise.EqualFrequencyDiscretizer(10).fit(table[["like"]], table["bad"])
    assert found["iv"]["like"] == pytest.approx(alone.overview()["iv"][0], abs=0.005)
    assert found["reason"]["like"] == "the other columns already say what it does"
    assert found.loc["noise"].tolist() == [0, False, "its bins do not differ in risk"]


@pytest.mark.slow
@pytest.mark.parametrize(("method", "power"), [("monotonic", 0.9), ("chimerge", 0.4)])
def test_noise_is_significant_about_one_time_in_twenty(method, power):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        x, *noise = rng.normal(size=(3, 300))
        y = rng.logistic(size=300) < 1.5 * x - 1
        card = Scorecard(method, drop_wrong_signs=False).fit(np.column_stack([x, *noise]), y)
        found.append(card.coefficients()["p_value"][1:])
    assert np.mean([p[0] < 0.05 for p in found]) > power
    assert 0.005 < sum((p[1:] < 0.05).sum() for p in found) / 200 < 0.09


def test_a_p_value_is_about_what_the_other_columns_leave():
    table = loans().drop(columns="home").assign(x=lambda table: table["x"].round())
    table["like"] = table["x"] + np.random.default_rng(1).normal(size=N)
    card = Scorecard("monotonic", drop_wrong_signs=False).fit(table, "bad")
    assert card.coefficients()["p_value"][1] < 1e-10 < 0.01 < card.coefficients()["p_value"][2]


@pytest.mark.parametrize("method", ROUTES)
def test_every_column_that_is_left_out_has_its_reason(method):
    table = loans().assign(w=np.linspace(1, 2, N), id=range(N), secret=1, tags=[[]] * N)
    table["status"] = table["bad"].map({0: "paid", 1: "late"})
    card = Scorecard(method, exclude=["secret"]).fit(table, table["bad"], table["w"].to_numpy())
    found = reasons(card)
    assert found.keys() == {*table}
    assert (found["x"], found["home"], found["secret"]) == ("", "", "it is excluded")
    assert (found["bad"], found["w"]) == ("it is the target", "it is the weight")
    assert "target" in found["status"]
    assert "identifier" in found["id"]
    assert "cannot be binned" in found["tags"]
    assert np.isnan(card.selection()["iv"][2:]).all()


def test_a_card_takes_all_kinds_unless_told():
    table = loans().assign(id=1)
    assert reasons(Scorecard(TableDiscretizer(exclude=["id"])).fit(table, "bad"))["home"] == ""
    numbers = Scorecard(TableDiscretizer(kinds="number")).fit(table, "bad")
    assert reasons(numbers)["home"] == "it holds categories, which kinds leaves out"
    both = Scorecard(TableDiscretizer(exclude=["id"]), exclude="home").fit(table, "bad")
    assert reasons(both) == {"x": "", "home": "it is excluded", "id": "it is excluded"}


def test_columns_special_and_categorical_reach_the_bins():
    table = loans().assign(zip=lambda table: np.where(table["home"] == "own", 10115, 80331))
    table.loc[:99, "x"] = -99
    card = Scorecard(columns=["x", "zip"], special={"x": [-99]}, categorical=["zip"])
    assert {"special -99", "{10115}"} <= {*card.fit(table, "bad").table()["bin"]}
    assert reasons(card)["home"] == "it is not among columns"
    with pytest.raises(ValueError, match="Set special on the discretizer"):
        Scorecard(card.discretizer_, special=[-1]).fit(table, "bad")


@pytest.mark.parametrize("is_named", [True, False])
def test_given_bins_of_the_target_or_the_weights_do_not_score(is_named, tmp_path):
    table = loans().assign(id=range(N), good=lambda table: 1 - table["bad"])
    table["w"] = 1.5 + table["good"] * np.linspace(1, 2, N)
    bins = TableDiscretizer("width", kinds="all").fit(table)
    y, weights = ("bad", "w") if is_named else (table["bad"].tolist(), table["w"].tolist())
    card = Scorecard(bins, exclude=["home"]).fit(table.assign(new=1), y, weights)
    for copy in card, *stored(card, tmp_path):
        found = reasons(copy)
        assert [*copy.points(table, by_column=True)] == ["x"]
        assert (found["bad"], found["w"]) == ("it is the target", "it is the weight")
        assert (found["home"], found["new"]) == ("it is excluded", "the given bins do not have it")
        assert "target" in found["good"]
        assert "identifier" in found["id"]


@pytest.mark.slow
@pytest.mark.parametrize("given", [None, "fitted", "frozen", "edited"])
def test_nothing_of_an_unused_column_is_stored_but_its_name(given, tmp_path):
    table = loans().assign(mail=[f"secret{at}@a.test" for at in range(N)], pay=987654.25)
    table["doctor"] = np.resize(["secret a", "secret b"], N)
    bins = given and TableDiscretizer(kinds="all").fit(table, "bad")
    bins = bins.name_bins("doctor", {0: "secret"}) if given == "edited" else bins
    card = Scorecard(FrozenEstimator(bins) if given == "frozen" else bins).fit(table, "bad")
    card.report(tmp_path / "page.html", table)
    cutwise.save(stored(card, tmp_path)[1], tmp_path / "again.json")
    texts = [path.read_bytes() for path in tmp_path.iterdir()]
    texts += [pickle.dumps(card), cutwise.export.to_sql(card, "t").encode()]
    for text in texts:
        for trace in b"secret", b"987654", np.array(987654.25, ">f8").tobytes():
            assert trace not in text
    for copy in stored(card, tmp_path):
        assert copy.selection() == card.selection()
        assert {"mail", "pay", "doctor"} <= reasons(copy).keys()


def test_a_stored_card_takes_the_arrays_of_its_fit(tmp_path):
    table = loans()
    X = np.column_stack([np.ones(N), table["x"], np.ones(N), table["home"] == "own"])
    card = Scorecard().fit(X, table["bad"])
    for copy in stored(card, tmp_path):
        assert (copy.n_features_in_, copy.points(X).tolist()) == (4, card.points(X).tolist())
        assert copy.stability(X) == card.stability(X)
        with pytest.raises(ValueError, match="expecting 4 features"):
            copy.points(X[:, :2])


def test_a_clone_of_edited_bins_keeps_the_edited_column():
    table = loans()
    edited = TableDiscretizer(kinds="all").fit(table, "bad").set_cuts("x", [0])
    for card in Scorecard(clone(edited)), clone(Scorecard(edited)):
        assert card.fit(table, "bad").table("x")["bin"][0] == "[-inf, 0)"
        assert len(card.edits_) == 1
