"""Raw columns: identifiers, numbers as text, spellings, and types that have no bins."""

import datetime as dt
import pickle
import unicodedata

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer
from cutwise._discretizers.base import fit_for_model
from support.sources import events, every_source

N = 900
RNG = np.random.default_rng(0)
X = RNG.normal(size=N).round(2)
TABLE = pd.DataFrame({"x": X, "y": events(RNG, 2 * X)})
EMAILS = [f"user{at}@example.org" for at in range(N)]
ALL = TableDiscretizer(kinds="all")


def left_out(fitted):
    return dict(fitted.binning_.schema.left_out)


@every_source
@pytest.mark.parametrize(
    "keys",
    [
        EMAILS,
        [f"{200 + at}.276.6720" for at in range(N)],
        [*map(str, np.random.default_rng(1).choice(10**7, N, replace=False))],
        [f"{at:05}" for at in range(N)],
        [str(7000 + at) for at in range(N)],
    ],
)
def test_an_identifier_is_listed_and_not_stored(fit, keys, tmp_path):
    table = TABLE.assign(who=keys)
    bins = fit(ALL, table, "y")
    assert list(bins.partitions_) == ["x"]
    assert "identifier" in left_out(bins)["who"]
    assert bins.transform(table)["who"].tolist() == keys
    cutwise.save(bins, tmp_path / "bins.json")
    assert f'"{keys[5]}"' not in (tmp_path / "bins.json").read_text()
    assert left_out(cutwise.load(tmp_path / "bins.json")) == left_out(bins)
    assert "identifier" in str(bins)


@every_source
def test_so_is_one_with_more_levels_than_can_be_kept(fit, monkeypatch):
    for limit in (200, 500):
        monkeypatch.setattr("cutwise._fitting.tallies.MAX_LEVELS", limit)
        assert list(fit(ALL, TABLE.assign(who=EMAILS), "y").partitions_) == ["x"]


def test_joint_bins_know_no_level_of_an_identifier():
    table = TABLE[["x"]].assign(who=EMAILS)
    joint = JointDiscretizer(encode="effect").fit(table, TABLE["y"])
    assert b"example.org" not in pickle.dumps(joint)
    assert np.ptp(joint.transform(table)[:, 1]) == 0
    assert joint.partitions_["who"].counts.sum() == N


def test_a_named_identifier_is_binned():
    table = TABLE.assign(who=EMAILS)
    for parameters in (
        {"columns": ["who"]},
        {"categorical": ["who"]},
        {"per_column": {"who": "gini"}},
    ):
        assert "who" in TableDiscretizer(**parameters).fit(table, "y").partitions_
    with pytest.raises(ValueError, match="'who' is left out, as it is an identifier"):
        ALL.fit(table[["who", "y"]], "y")


def test_small_tables_and_tables_of_counts_have_no_identifiers():
    small = TABLE[:18].assign(town=EMAILS[:18], age=np.arange(20, 38))
    assert list(fit_for_model(ALL, small, "y").partitions_) == ["x", "town", "age"]
    counts = TableDiscretizer(kinds="all", weight_type="frequency")
    assert "town" in counts.fit(TABLE.assign(town=EMAILS), "y", 30).partitions_


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("n", np.arange(N), False),
        ("n", RNG.permutation(1200)[:N] + 10.0**9, False),
        ("customerID", RNG.permutation(10**6)[:N], False),
        ("loan_no", RNG.permutation(10**6)[:N], False),
        ("id", np.arange(N) + 10**18, False),
        ("n", np.r_[0, : N - 1], False),
        ("savings_account", RNG.permutation(10**6)[:N], True),
        ("price_index", RNG.permutation(10**6)[:N], True),
        ("status", np.where(TABLE["y"], np.resize(["late", "lost"], N), "paid"), False),
        ("paid", RNG.permutation(10**6)[:N], True),
        ("branch_id", np.arange(N) % 300, True),
        ("n", np.arange(N) + 0.5, True),
        ("copy", TABLE["y"], False),
        ("good", 1 - TABLE["y"], False),
        ("status", np.where(TABLE["y"], "late", "paid"), False),
        ("late", np.where(TABLE["y"], 1, np.nan), False),
        ("hint", TABLE["y"] * (np.arange(N) % 9 > 0), True),
    ],
)
def test_a_model_uses_neither_row_numbers_nor_the_target(name, values, is_used):
    table = TABLE.assign(**{name: values})
    assert name in ALL.fit(table, "y").partitions_
    in_memory = cutwise.Scorecard().fit(table, "y")
    parts = dd.from_pandas(table, npartitions=3)
    in_parts = cutwise.distributed.fit(cutwise.Scorecard(), parts, "y", max_cells=100)
    for card in (in_memory, in_parts):
        assert (name not in left_out(card.discretizer_)) == is_used


TEXTS = {
    "numbers": [
        [f"{10 * value:.1f}%" for value in X],
        [" ", *(f"{value:.2f}" for value in X[1:])],
        [f"${1000 * abs(value):,.0f}" for value in X],
        [f"{value:.2f}".replace(".", ",") for value in X],
        [str(int(value)) for value in RNG.lognormal(10, 1, N)],
    ],
    "dates": [
        [str(dt.date(2024, 1, 1) + dt.timedelta(int(30 * value))) for value in X],
        [f"2024-03-01T10:{at // 60:02}:{at % 60:02}Z" for at in range(N)],
        [f"{1 + at % 28}/{1 + at % 12}/2024" for at in range(N)],
    ],
}


@every_source
@pytest.mark.parametrize(("form", "texts"), [(f, t) for f, listed in TEXTS.items() for t in listed])
def test_numbers_and_dates_as_text_are_refused_unless_called_levels(fit, form, texts):
    table = TABLE.assign(field=texts)
    with pytest.raises(ValueError, match=f"'field' holds {form} as text.*Convert.*categorical"):
        fit(ALL, table, "y")
    assert "field" in fit(TableDiscretizer(categorical=["field"]), table, "y").groups_
    assert "field" not in fit(TableDiscretizer(), table, "y").partitions_


@pytest.mark.parametrize(
    "levels", [["01", "10", "250"], ["1", "2", "3+"], ["1", "own"], ["2024-01-31"], ["0-5", "6-9"]]
)
def test_codes_that_repeat_are_levels(levels):
    assert "code" in ALL.fit(TABLE.assign(code=np.resize(levels, N)), "y").groups_


def test_periods_are_times_and_other_types_are_listed():
    months = pd.PeriodIndex.from_ordinals(600 + (3 * X).astype(int), freq="M")
    table = TABLE.assign(month=months, at=dt.time(9, 30), nothing=None)
    bins = ALL.fit(table, "y")
    as_times = clone(ALL).fit(table.assign(month=months.to_timestamp()), "y")
    assert bins.partitions_["month"] == as_times.partitions_["month"]
    assert bins.partitions_["month"].n_bins > 2
    assert bins.transform_one(table.iloc[0].to_dict())["month"] == bins.transform(table)["month"][0]
    assert list(left_out(bins)) == ["at", "nothing"]
    assert "time" in left_out(bins)["at"]


def homes(*extra):
    levels = ["rent"] * 200 + ["own"] * 200 + ["1"] * 200 + list(extra)
    return pd.DataFrame({"home": levels, "y": [level in ("rent", "AA") for level in levels]})


@every_source
@pytest.mark.parametrize("method", ["mdlp", "frequency", "joint"])
def test_a_rare_spelling_goes_with_its_twin(fit, method):
    table = homes("RENT", " rent ", "ｒｅｎｔ", "1.0")
    bins = fit(TableDiscretizer(method, kinds="all"), table, "y")
    codes = bins.transform(table)["home"]
    assert codes[-4:].tolist() == [codes[0]] * 3 + [codes[400]]
    assert bins.partitions_["home"].counts[codes[0]].sum() == 203


def test_a_new_spelling_is_its_twin():
    bins = TableDiscretizer("frequency", kinds="all", unseen="error").fit(homes(), "y")
    for new, known in {"OWN": "own", "1.0": "1", "Rent\u00a0": "rent"}.items():
        codes = bins.transform(pd.DataFrame({"home": [new, known]}))["home"]
        assert codes[0] == codes[1] == bins.transform_one({"home": new})["home"]


def test_common_twins_stay_apart_but_not_the_forms_of_one_accent():
    forms = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    table = homes(*["AA", "Aa", *forms] * 50)
    bins = TableDiscretizer("frequency", n_bins=9, kinds="all", encode="label").fit(table, "y")
    assert {("AA",), ("Aa",)} < set(bins.partitions_["home"].groups)
    assert set(forms) in map(set, bins.groups_["home"])
    assert bins.transform_one({"home": "aa"}) == {"home": "unseen"}


def test_a_level_cannot_steer_the_terminal():
    table = pd.DataFrame({"home": ["a\x1b[2J", "b\u202ec", "\x9b1m"] * 20})
    bins = TableDiscretizer(kinds="all").fit(table)
    for text in (repr(bins.partitions_["home"]), str(bins.table("home")), str(bins)):
        assert text.replace("\n", "").isprintable()
    assert r'"b\u202ec"' in repr(bins.partitions_["home"])


USELESS = {
    "constant": lambda rng: 7,
    "constant text": lambda rng: "2024-01-31",
    "empty": lambda rng: np.nan,
    "nothing": lambda rng: None,
    "noise": lambda rng: rng.normal(size=N),
    "levels": lambda rng: rng.choice(list("abcdefgh"), N),
    "row number": lambda rng: np.arange(N),
    "e-mail": lambda rng: EMAILS,
    "time of day": lambda rng: dt.time(9, 30),
    "lists": lambda rng: [[1]] * N,
}


@pytest.mark.parametrize("useless", USELESS)
@given(
    method=st.sampled_from([None, "joint", "monotonic", "frequency", "fuzzy-cut"]),
    first=st.booleans(),
    seed=st.integers(0, 99),
)
@settings(max_examples=4)
def test_a_useless_column_changes_no_calls_success(useless, method, first, seed, tmp_path_factory):
    table = TABLE.copy()
    table.insert(0 if first else 2, "extra", USELESS[useless](np.random.default_rng(seed)))
    bins, path = (
        TableDiscretizer(method, kinds="all"),
        tmp_path_factory.mktemp("useless") / "a.json",
    )
    output = bins.fit_transform(table, "y")
    cutwise.save(bins.name_bins("x", {0: "low"}).recount(table), path)
    assert cutwise.load(path).transform(table).shape == output.shape
    assert len(bins.transform_one(table.iloc[0].to_dict())) == output.shape[1] - 1
    assert bins.inverse_transform(output).shape == table.shape
    for report in (bins.overview(table), bins.table(), bins.stability(table)):
        assert "x" in list(report["column"]) if "column" in report.columns else len(report["code"])
    assert "x" in str(bins.validate(table))
    assert "CASE" in cutwise.export.to_sql(bins, "loans")


@pytest.mark.parametrize("special", [{0: [5]}, [[5], [-9]]])
def test_the_settings_of_a_column_that_is_left_out_do_no_harm(special):
    bins = fit_for_model(TableDiscretizer(special=special), np.c_[np.arange(N), X], TABLE["y"])
    assert list(bins.partitions_) == ["x1"]


@every_source
@pytest.mark.parametrize("method", ["mdlp", "joint"])
@pytest.mark.parametrize("has_placeholder", [True, False])
def test_addresses_are_not_stored_beside_a_placeholder_or_in_pairs(
    fit, method, has_placeholder, tmp_path
):
    emails = np.where(X > 0.3, EMAILS, "none") if has_placeholder else np.repeat(EMAILS[::2], 2)
    table = TABLE[["y"]].assign(who=emails)
    bins = fit(TableDiscretizer(method, kinds="all", encode="woe"), table, "y")
    cutwise.save(bins, tmp_path / "bins.json")
    assert "@" not in (tmp_path / "bins.json").read_text()
    assert bins.partitions_["who"].counts.sum() == N
    # That there is an address still tells.
    assert (bins.transform_one({"who": "new@example.org"})["who"] < -1) == has_placeholder


def test_neither_a_declared_order_nor_small_counts_hide_an_identifier():
    ordered = TABLE.assign(who=pd.Categorical(EMAILS, ordered=True))
    counting = TableDiscretizer(kinds="all", weight_type="frequency")
    assert list(counting.fit(ordered, "y", 1 + np.arange(N) % 4).partitions_) == ["x"]


def test_nor_are_they_when_edited_groups_are_counted_again():
    table = TABLE[["y"]].assign(who=np.where(X > 0.3, EMAILS, "none"))
    edited = clone(ALL).fit(table, "y").name_bins("who", {0: "unknown"})
    again = clone(edited).fit(table, "y")
    assert again.groups_ == {"who": [["none"]]}
    assert again.partitions_ == edited.partitions_
