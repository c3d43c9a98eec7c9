"""A joint model in print, in tables, in rules, and on new rows."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cutwise
from cutwise._reports.report import width_of
from support.riders import FEATURES, KINDS, PAIR, fitted, riders

TABLE = riders()
SCRIPT = "<script>\x1b[2J\n"


def holds(label, value):
    """Whether a printed label covers a value."""
    if pd.isna(value) or label == "missing":
        return pd.isna(value) and label == "missing"
    if isinstance(value, str):
        return value in label.strip("{}").split(", ")
    numbers = [float(text) for text in re.findall(r"-?[\d.]+", label)]
    low, high = {"<": [-np.inf, *numbers], ">": [*numbers, np.inf], "[": numbers}[label[0]]
    return low <= value < high


@pytest.mark.parametrize("kind", ["claims", "late", "cost", "left"])
def test_the_table_gives_every_prediction(kind):
    model, rows = fitted(kind), riders(1, 40)
    cells, sums = model.table().to_pandas(), np.full(40, model.intercept_)
    for term, label, value in zip(cells.term, cells.bin, cells.value, strict=True):
        axes = zip(term.split(" × "), label.split(" × "), strict=True)
        sums += value * np.all(
            [[holds(text, x) for x in rows[name]] for name, text in axes], axis=0
        )
    predicted = model.decision_function(rows) if kind == "late" else model.predict(rows)
    np.testing.assert_allclose(np.exp(sums) if kind == "claims" else sums, predicted, atol=1e-9)


def test_a_tariff_shows_factors_exposure_and_claims_per_year():
    model = fitted("claims")
    row, chosen = model.table("temp").as_rows()[-1], TABLE[TABLE.temp.isna()]
    share, rate = chosen.years.sum() / TABLE.years.sum(), chosen.claims.sum() / chosen.years.sum()
    factor = np.exp(model.explain(chosen)["temp"].iloc[0])
    assert row["bin"] == "missing"
    assert (row["factor"], row["share"], row["observed"]) == pytest.approx((factor, share, rate))
    text = str(model)
    assert re.search(rf"missing +{factor:.3f} +{share:.1%} +{rate:.2f}", text)
    base = float(re.search(r"base of ([\d.]+),", text)[1])
    assert base == pytest.approx(np.exp(model.intercept_), rel=1e-3)
    assert text.startswith("JointRegressor for 'claims' per unit of 'years'")


def test_the_rate_is_that_of_the_event():
    model = cutwise.JointClassifier(None, pos_label=False).fit(TABLE[["temp", "late"]], "late")
    assert model.table("temp")["observed"][-1] == pytest.approx(
        1 - TABLE.late[TABLE.temp.isna()].mean()
    )
    assert "the probability that 'late' is False" in str(model)


def test_survival_states_the_risk_of_an_average_row():
    model = fitted("left")
    chance, time = re.search(
        r"chance of (\d+)% .* time ([\d.]+)\.", " ".join(str(model).split())
    ).groups()
    baseline = model.predictor_.baseline
    assert chance == "50"
    assert baseline.survival([0.0], np.array([float(time)]))[0, 0] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_model_prints_its_terms_in_order(kind, fuzzy):
    model = fitted(kind, fuzzy)
    text, page = str(model), model._repr_mimebundle_()["text/html"]
    for rank, term in enumerate(model.terms_, 1):
        assert f"{rank}. {term.name}" in text
        assert f"{rank}. {term.name}" in page
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(r"Left out, as .*: flat\.", text)
    assert "unseen" not in text
    # A Windows program whose output goes to a file writes in this encoding.
    assert text.encode("cp1252")
    overview = model.overview()
    assert overview["term"].tolist() == [term.name for term in model.terms_]
    assert overview["n_cells"].sum() == model.n_cells_
    assert len(model.rules()) == len(model.table())


def test_before_a_fit_it_prints_its_parameters():
    assert str(cutwise.JointRegressor(fuzzy=True)) == "JointRegressor(fuzzy=True)"


def test_a_grid_marks_the_cells_without_rows():
    table = fitted("cost").table(("job", "hour"))
    assert table == fitted("cost").table(PAIR) == fitted("cost").table("job × hour")
    empty = [f"{value:+.0f}" for value in table["value"][table["weight"] == 0]]
    marked = re.findall(r"([-+][\d.]+)\*", repr(table))
    assert empty
    assert sorted(map(float, marked)) == pytest.approx(sorted(map(float, empty)), abs=0.51)
    assert "missing" not in " ".join(table["bin"])


def test_a_wide_grid_keeps_every_cell_within_the_page():
    random = np.random.default_rng(0)
    x, y = random.integers(0, 16, (2, 8000))
    levels = np.array([f"司机 number {at:02} of a long list" for at in range(16)])
    table = pd.DataFrame({"a": levels[x], "b" * 120: levels[y]})
    amounts = random.normal(0, 100, (16, 16))[x, y] + random.normal(size=8000)
    model = cutwise.JointRegressor([(0, 1)]).fit(table, amounts)
    cells = model.table((0, 1))
    assert len(cells) > 150
    assert max(map(width_of, str(model).splitlines())) <= 100
    style = cells.fields["value"].style
    printed = re.findall(r"[-+]\d[\d.,]*", repr(cells).split(" rows\n")[0])
    assert sorted(printed) == sorted(format(value, style) for value in cells["value"])


def test_a_long_group_is_listed_whole_below_its_table():
    levels = np.arange(2000) % 40
    table = pd.DataFrame({"zip": [f"z{level}" for level in levels]})
    notes = " ".join(cutwise.JointRegressor().fit(table, (levels < 20) * 1.5).table("zip").notes)
    assert set(re.findall(r"z\d+", notes)) == set(table.zip)


def test_a_missing_value_is_listed_with_the_bin_that_it_joins():
    model = cutwise.JointRegressor(None, missing="merge").fit(TABLE[["temp", "cost"]], "cost")
    (row,) = [row for row in model.table("temp").as_rows() if "missing" in row["bin"]]
    assert row["bin"].endswith(" + missing")
    assert row["value"] + model.intercept_ == pytest.approx(
        model.predict(pd.DataFrame({"temp": [np.nan]}))[0]
    )
    assert "or is missing)" in model.rules()["rule"][row["code"]]


def test_names_stay_text():
    table = pd.DataFrame({SCRIPT: TABLE.job + SCRIPT, "hour": TABLE.hour, f"y{SCRIPT}": TABLE.cost})
    model = cutwise.JointRegressor([(0, 1)]).fit(table, f"y{SCRIPT}")
    shown = [model.table(), model.table((0, 1)), model.overview(), model.rules(), model.selection()]
    assert all("\x1b" not in str(one) for one in [model, *shown])
    assert all("<script" not in one._repr_html_() for one in [model, *shown])


def test_the_selection_has_every_column_and_says_why_a_term_is_absent():
    model = fitted("claims")
    found = model.selection().to_pandas().set_index("column")
    assert found.kept.to_dict() == dict.fromkeys(FEATURES, True) | {"flat": False, "years": False}
    assert found.reason["years"] == "it is the exposure"
    with pytest.raises(ValueError, match=f"'flat' has no term, as {found.reason['flat']}"):
        model.table("flat")
    with pytest.raises(ValueError, match=r"term must be one of the terms .* got 'nope'"):
        model.table("nope")


def test_a_rule_holds_at_the_peak_of_its_set():
    model = fitted("cost", True)
    rules = model.rules("temp")
    peaks = dict(re.findall(r"([a-z][a-z ]*) at ([\d.]*\d)", repr(rules).split("temp: ")[1]))
    assert len(peaks) == len(rules) - 1
    for rule in rules["rule"][:-1]:
        word, step = re.fullmatch(r"IF temp is (.*) THEN (.*)", rule).groups()
        part = model.explain(TABLE[:1].assign(temp=float(peaks[word])))["temp"].iloc[0]
        assert float(step) == pytest.approx(part, abs=0.51)
    assert re.fullmatch(r"IF hour is .* AND job is .* THEN [-+].*", model.rules(PAIR)["rule"][0])


def test_rules_and_tables_use_the_user_s_names():
    model = fitted("claims", True).name_bins("temp", {0: "cold"})
    assert model.rules("temp")["rule"][0].startswith("IF temp is cold THEN ×")
    assert "Peaks of temp: cold at " in repr(model.rules("temp"))
    assert model.table("temp")["bin"][0].startswith("cold (at ")


# New rows.


@pytest.mark.parametrize("fuzzy", [False, True])
@pytest.mark.parametrize("kind", ["claims", "late", "left"])
def test_a_shift_is_the_move_of_a_term_s_mean(kind, fuzzy):
    model, new = fitted(kind, fuzzy), riders(1).query("job != 'cook' or hour < 8")
    found = model.stability(new).to_pandas().set_index("column")
    means = [
        np.average(model.explain(rows), 0, rows.years if kind == "claims" else None)
        for rows in (new, TABLE)
    ]
    names = [term.name for term in model.terms_]
    np.testing.assert_allclose(found["shift"][names], means[0] - means[1], atol=1e-9)
    assert found["shift"]["(score)"] == pytest.approx(sum(means[0] - means[1]))
    lazily = model.stability(pl.from_pandas(new).lazy()).to_pandas().set_index("column")
    np.testing.assert_allclose(lazily["shift"][names], found["shift"][names], atol=1e-9)


def test_a_pair_drifts_though_neither_column_does():
    model, new = fitted("late"), riders(1)
    assert not model.stability(new).to_pandas().drift.any()
    new = new.assign(hour=np.sort(new.hour)[new.job.argsort().argsort()])
    found = model.stability(new).to_pandas().set_index("column").drift
    assert found.index[1] == PAIR
    assert found[PAIR] > 0.25
    assert not found[["hour", "job"]].any()
    cells = model.stability(new, PAIR)
    assert [cells[key].sum() for key in ("training_share", "share")] == pytest.approx([1, 1])


def test_each_period_has_its_own_shift():
    model, new = fitted("cost", True), riders(1)
    found = model.stability(new, by="mode").to_pandas().query("column == '(score)'")
    means = pd.Series(model.predict(new)).groupby(new["mode"]).mean() - model.intercept_
    np.testing.assert_allclose(found["shift"], means)


def test_rows_without_their_exposure_get_no_shift():
    model = fitted("claims")
    found = model.stability(TABLE[FEATURES])
    assert "shift" not in found.columns
    assert "pass exposure" in found.notes[0]
    given = model.stability(TABLE[FEATURES], exposure=TABLE.years)
    np.testing.assert_allclose(given["shift"], 0, atol=1e-9)
    with pytest.raises(ValueError, match="exposure must be 0 or more, but a row has -1"):
        model.stability(TABLE, exposure=-1)
    with pytest.raises(ValueError, match="exposure is for new rows, after a fit that had one"):
        fitted("late").stability(TABLE, exposure="years")


# A card with a pair.


@pytest.fixture(scope="module")
def card():
    return cutwise.Scorecard(pairs=[("hour", "job")]).fit(TABLE[[*FEATURES, "late"]], "late")


def test_a_card_s_pair_is_a_grid_with_counts(card):
    table = card.table(PAIR)
    first = table.as_rows()[0]
    hours, jobs = first["bin"].replace("[-inf, ", "< ").split(" × ")
    chosen = TABLE[[holds(hours, h) and holds(jobs, j) for h, j in TABLE[["hour", "job"]].values]]
    assert (first["weight"], first["event_rate"]) == pytest.approx(
        (len(chosen), chosen.late.mean())
    )
    assert re.search(rf"{PAIR} +points", str(card))
    assert f"{chosen.late.mean():.1%}" in repr(table)
    assert "does not hold" not in str(card)


def test_a_card_s_pair_has_a_shift_of_points(card):
    new = TABLE[TABLE.hour > 5]
    found = card.stability(new).to_pandas().set_index("column")
    assert "mean_points" not in found
    assert found.points_shift[PAIR]
    assert found.points_shift["(score)"] == pytest.approx(
        card.points(new).mean() - card.points(TABLE).mean()
    )


@pytest.mark.parametrize("length", [10, 27, 28, 31, 45])
def test_a_heading_keeps_a_long_name_whole(length):
    name, values = "n" * length, np.arange(400) % 2
    lines = str(cutwise.JointRegressor().fit(pd.DataFrame({name: values}), values * 1.5 + 1))
    assert f"\n1. {name}" in lines
    assert "importance" in lines.split("\n---")[0]
