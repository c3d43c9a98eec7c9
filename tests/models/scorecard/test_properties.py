"""What must hold for any weights, and beside any useless column."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise import Scorecard, TableDiscretizer
from models.scorecard.test_raw_tables import loans

WEIGHTS = {
    "survey": lambda rng, y: rng.uniform(500, 3000, len(y)),
    "small": lambda rng, y: rng.integers(1, 5, len(y)),
    "shares": lambda rng, y: rng.dirichlet(np.full(len(y), 5)),
    "by class": lambda rng, y: np.where(y, 1, 1 / 0.03),
}
N = 600
USELESS = {
    "constant": 7,
    "one level": "a",
    "empty": np.nan,
    "no objects": None,
    "no times": pd.NaT,
    "noise": np.random.default_rng(1).normal(size=N),
    "noise levels": np.random.default_rng(1).choice([*"abcdefgh"], N),
    "one value": [1.0, *[np.nan] * (N - 1)],
    "infinite": np.inf,
    "row number": range(N),
    "address": [f"{at}@a.test" for at in range(N)],
    "lists": [[1]] * N,
    "complex": 1j,
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", WEIGHTS)
def test_noise_gets_no_signal_under_any_weights(kind):
    rng, n_kept, p_values = np.random.default_rng(0), {None: 0, "mdlp": 0}, []
    for _ in range(10):
        X, y = rng.normal(size=(2000, 10)).round(1), rng.random(2000) < 0.3
        weights = WEIGHTS[kind](rng, y)
        for method in n_kept:
            card = Scorecard(method).fit(X, y, weights)
            n_kept[method] += card.selection()["kept"].sum()
            level = np.average(card.predict_proba(X)[:, 1], weights=weights)
            assert level == pytest.approx(np.average(y, weights=weights), rel=0.05)
        p_values += [*Scorecard("monotonic").fit(X, y, weights).coefficients()["p_value"][1:]]
    assert max(n_kept.values()) <= 10
    assert np.less(p_values, 0.05).sum() <= 10


@pytest.mark.parametrize("method", [None, "monotonic", "frequency"])
def test_a_sample_of_the_non_events_gives_the_level_of_all(method):
    whole = loans(40_000, -4.5)
    sample = whole[(whole["bad"] == 1) | (np.random.default_rng(1).random(len(whole)) < 0.03)]
    card = Scorecard(method).fit(sample, "bad", np.where(sample["bad"], 1, 1 / 0.03))
    assert card.predict_proba(whole)[:, 1].mean() == pytest.approx(whole["bad"].mean(), rel=0.1)
    # New rows need no weights.
    checked = card.validate(whole).performance
    assert checked["expected_events"] == pytest.approx(checked["events"], rel=0.1)
    assert card.stability(whole)["drift"].max() < 0.02
    if method is not None:
        unweighted = Scorecard(card.discretizer_).fit(sample, "bad").coefficients()
        for key in "coefficient", "standard_error":
            np.testing.assert_allclose(card.coefficients()[key][1:], unweighted[key][1:], 1e-5)


@pytest.mark.parametrize("method", [None, "monotonic", "frequency", "given"])
@pytest.mark.parametrize("scale", [1e-6, 365.25])
def test_the_scale_of_weights_changes_nothing(method, scale):
    table, rng = loans(), np.random.default_rng(1)
    table = table.assign(like=table["x"] + rng.normal(size=len(table)))
    table.loc[:4, "x"] = np.nan
    weights = rng.uniform(1, 4, len(table))
    method = TableDiscretizer(kinds="all").fit(table, "bad") if method == "given" else method

    def results(weights):
        card = Scorecard(method).fit(table, "bad", weights)
        checked = card.validate(table[:200], None, weights[:200])
        reports = [card.table(), card.overview(), *card._model_reports(), checked, checked.bands]
        reports += [checked.performance, card.stability(table[:200], None, weights[:200])]
        in_weights = ["weight", "events", "expected_events"]
        return [report.to_pandas().drop(columns=in_weights, errors="ignore") for report in reports]

    for found, expected in zip(results(weights * scale), results(weights), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("method", [None, "width"])
def test_whole_weights_that_could_mean_either_are_refused(method):
    table = loans(N).drop(columns="home").assign(w=np.arange(N) % 50)
    with pytest.raises(ValueError, match="a scorecard must know what they mean"):
        Scorecard(method).fit(table, "bad", "w")
    counts = Scorecard(method, weight_type="frequency").fit(table, "bad", "w")
    repeats = Scorecard(method).fit(table.loc[table.index.repeat(table.pop("w"))], "bad")
    assert (counts.points(table) == repeats.points(table)).all()


@pytest.mark.parametrize("method", [None, "monotonic"])
@pytest.mark.parametrize("kind", USELESS)
def test_a_useless_column_changes_no_call_s_success(method, kind, tmp_path):
    plain = loans(N, 0)
    table = pd.DataFrame({"useless": USELESS[kind], **plain})
    expected = Scorecard(method).fit(plain, "bad").predict_proba(plain)
    card = Scorecard(method).fit(table, "bad")
    cutwise.save(card, tmp_path / "card.json")
    for copy in card, cutwise.load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)):
        assert np.abs(copy.predict_proba(table) - expected).mean() < 0.05
        assert copy.score(table, table["bad"]) == np.mean(copy.predict(table) == table["bad"])
        assert np.isfinite(copy.decision_function(table)).all()
        one = copy.transform_one(table.iloc[0].to_dict())
        assert (one["score"], one["reasons"]) == (copy.points(table)[0], copy.reasons(table)[0])
        assert {*copy.selection()["column"]} == {"useless", "x", "home"}
        for report in copy.table(), copy.overview(), copy.stability(table), copy.validate(table):
            assert "x" in report["column"]
        assert method is None or "x" in copy.coefficients()["column"]
        assert copy.select(["x"]).transform(table).shape == (N, 2)
        assert (copy.edits_, str(copy)) == ((), str(card))
        assert "home" in cutwise.export.to_sql(copy, "loans")
    if kind == "empty":
        card.report(tmp_path / "page.html", table)
        assert "useless" in (tmp_path / "page.html").read_text(encoding="utf-8")
