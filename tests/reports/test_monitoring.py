import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import cutwise
from cutwise import FixedDiscretizer, Scorecard, TableDiscretizer
from cutwise._reports.counting import ScoreCounts
from support.customers import LIBRARIES, features

TABLE = features("bad")
TRAINING, NEW = TABLE[:400], TABLE[400:]
HALVES = FixedDiscretizer([5]).fit(pd.DataFrame({"x": [1, 9] * 50}))


@pytest.fixture(scope="module", params=[True, False])
def card(request):
    return Scorecard(pos_label="yes", integer_points=request.param).fit(TRAINING, "bad")


def test_psi_by_period():
    new = pd.DataFrame({"x": [1, 9, 1, 9, 9, 9] * 25, "month": [10, 10, 2, 2, 2, 2] * 25})
    found = HALVES.stability(new, by="month")
    assert (found["period"].tolist(), found["rows"].tolist()) == ([2, 10], [100, 50])
    np.testing.assert_allclose(found["psi"], [0.27465, 0], atol=1e-5)
    assert HALVES.stability(new[["x"]], by=new["month"].to_numpy()) == found
    by_bin = HALVES.stability(new, "x", by="month")
    assert by_bin["share"].tolist() == [0.25, 0.75, 0, 0.5, 0.5, 0]


@pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize(
    ("every", "periods"),
    [
        (None, ["2025-12-31", "2026-01-01", "2026-04-01 12:00"]),
        ("day", ["2025-12-31", "2026-01-01", "2026-04-01"]),
        ("month", ["2025-12", "2026-01", "2026-04"]),
        ("quarter", ["2025-Q4", "2026-Q1", "2026-Q2"]),
        ("year", ["2025", "2026"]),
    ],
)
def test_dates_are_grouped(library, every, periods):
    when = pd.to_datetime(["2026-04-01 12:00", None, "2025-12-31", "2026-01-01"], format="ISO8601")
    found = HALVES.stability(library(pd.DataFrame({"x": 1, "when": when})), by="when", every=every)
    assert [
        period[: len(text)] for period, text in zip(found["period"], periods, strict=False)
    ] == periods
    assert found["period"][-1] == "missing"
    assert found["rows"].sum() == 4


def test_drift_allows_for_chance():
    rng = np.random.default_rng(0)
    bins = cutwise.EqualFrequencyDiscretizer(10).fit(rng.normal(size=(20_000, 1)))
    new, months = rng.normal(size=(6000, 1)), np.arange(6000) // 30
    found = bins.stability(new, by=months)
    assert np.mean(found["psi"] > 0.25) > 0.3
    assert np.mean(found["drift"] > 0) <= 0.01
    assert (bins.stability(new + 2, by=months)["drift"] > 0.25).all()
    large = bins.stability(new + 0.5)
    assert large["drift"] == pytest.approx(large["psi"] - 9 * (1 / 6000 + 1 / 20_000))


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_the_scale_of_new_weights_changes_no_psi(card, scale):
    weights = np.random.default_rng(0).uniform(1, 4, 40)
    for report in card.stability, card.validate:
        found, expected = (report(NEW[:40], None, w) for w in (weights * scale, weights))
        for key in {"psi", "drift", "iv"} & {*found}:
            np.testing.assert_allclose(found[key], expected[key])
        assert not found["drift"].any()


def test_whole_weights_of_new_rows_need_a_meaning():
    new = pd.DataFrame({"x": [1, 9]})
    with pytest.raises(ValueError, match='set weight_type="frequency"'):
        HALVES.stability(new, sample_weight=[100, 900])
    counting = pickle.loads(pickle.dumps(HALVES)).set_params(weight_type="frequency")
    repeated = counting.stability(new.loc[new.index.repeat([100, 900])])
    assert counting.stability(new, sample_weight=[100, 900]) == repeated
    assert repeated["drift"] > 0.25


@pytest.mark.parametrize("origin", [0, np.float32(0.1), pd.Timestamp("2020-01-01")])
def test_one_bin_has_no_psi_but_a_share_beyond_its_range(origin):
    step = pd.Timedelta(days=1) if isinstance(origin, pd.Timestamp) else np.float32(1)
    old = pd.DataFrame({"x": [origin + step * at for at in range(200)]})
    bins = TableDiscretizer("width", n_bins=1, kinds="all").fit(old)
    for shift, share in (0, 0), (50, 0.25), (-1000, 1):
        found = bins.stability(old + shift * step).to_dict()
        assert (found["psi"], found["drift"], found["beyond_range"]) == ([None], [None], [share])
    assert bins.stability(old, "x").to_dict()["psi"] == [None, None]
    assert bins.stability(old.mask(old < origin + 100 * step))["drift"] > 1


def test_ordered_periods_keep_their_order():
    month = pd.Categorical(["Feb", "Jan"], ["Jan", "Feb", "Mar"], ordered=True)
    found = HALVES.stability(pd.DataFrame({"x": 1, "month": month}), by="month")
    assert found["period"].tolist() == ["Jan", "Feb"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "month"}, "no column 'month'"),
        ({"by": [1, 2]}, "by has 2 values, but X has 2,000"),
        ({"by": "x"}, "above the limit of 1,000"),
        ({"by": "x", "every": "month"}, "needs dates"),
        ({"every": "month"}, "pass by too"),
    ],
)
def test_periods_that_cannot_be_used(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HALVES.stability(pd.DataFrame({"x": range(2000)}), **options)


def test_the_shifts_add_up_to_that_of_the_mean_score(card):
    new = NEW.assign(age=NEW["age"] + 20, job="new")
    found = card.stability(new).to_pandas().set_index("column")
    before, after = (card.points(rows, by_column=True) for rows in (TRAINING, new))
    for name in before:
        assert found["points_shift"][name] == pytest.approx(
            after[name].mean() - before[name].mean()
        )
    shift = card.points(new).mean() - card.points(TRAINING).mean()
    assert found["points_shift"]["(score)"] == pytest.approx(shift)
    assert found["psi"]["(score)"] > 0.1
    np.testing.assert_allclose(card.stability(TRAINING)["psi"], 0, atol=1e-12)


def test_gini_ks_and_expected_events(card):
    weights = np.arange(len(NEW)) % 3
    rows = NEW.loc[NEW.index.repeat(weights)]
    found, scores, is_bad = (
        card.validate(NEW, None, weights),
        card.points(rows),
        rows["bad"] == "yes",
    )
    assert found.performance["gini"] == pytest.approx(2 * roc_auc_score(is_bad, -scores) - 1)
    assert found.performance["ks"] == pytest.approx(
        ks_2samp(scores[is_bad], scores[~is_bad]).statistic
    )
    bands = card.card_.bands.cuts.searchsorted(scores, "right")
    chances = card.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(found.bands["events"], np.bincount(bands, is_bad))
    np.testing.assert_allclose(found.bands["expected_events"], np.bincount(bands, chances))
    np.testing.assert_allclose(found.bands["training_share"], 0.1, atol=0.02)
    same = card.validate(TRAINING).performance
    assert (same["gini"], same["ks"]) == (same["training_gini"], same["training_ks"])


@pytest.mark.parametrize("how", ["policy", "edit"])
def test_missing_values_are_watched_after_they_join_a_bin(how):
    old = pd.DataFrame({"x": [1, 1, 1, 1, 9, 9, 9, 9, None], "bad": [0, 0, 0, 1, 0, 1, 1, 1, 1]})
    bins = FixedDiscretizer([5], missing="merge" if how == "policy" else "bin")
    bins.fit(old[["x"]], old["bad"])
    card = Scorecard(bins.merge_bins("x", [1, "missing"]) if how == "edit" else bins)
    card.fit(old, "bad")
    new = pd.DataFrame({"x": [1, None, None, None], "bad": [0, 0, 0, 1], "month": 1})
    found = card.stability(new, by="month")
    assert (found["missing"][1], card.validate(new)["missing"][0]) == (0.75, 0.75)
    assert card.validate(new).bins["share"].tolist() == [0.25, 0.75]
    shift = card.points(new).mean() - card.points(old).mean()
    np.testing.assert_allclose(found["points_shift"], shift)
    expected = card.predict_proba(new)[:, 1].sum()
    np.testing.assert_allclose(card.validate(new).performance["expected_events"], expected)


def test_the_bins_stay_frozen_and_match_a_recount():
    bins = TableDiscretizer(kinds="all", missing="merge").fit(TRAINING, "bad")
    before, found = dict(bins.partitions_), bins.validate(NEW)
    assert bins.partitions_ == before
    codes = bins.transform(NEW)
    for row in found.bins.to_pandas().itertuples():
        rows = NEW["bad"][codes[row.column] == row.code] == "yes"
        np.testing.assert_allclose([row.weight, row.event_rate], [len(rows), rows.mean()])
    plain = TableDiscretizer(kinds="all").fit(TRAINING, "bad")
    for key, source in ("iv", plain.recount(NEW)), ("training_iv", plain):
        expected = source.overview().to_pandas().set_index("column")["iv"][list(before)]
        np.testing.assert_allclose(plain.validate(NEW)[key], expected)


def test_reversals_follow_the_training_order_not_a_trend():
    x, groups = np.repeat([1, 2, 3], 4), np.repeat(["c", "a", "b"], 4)
    table = pd.DataFrame({"x": x, "g": groups})
    given = {"x": [1.5, 2.5], "g": [["a"], ["b"], ["c"]]}
    peak = [0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 1]
    bins = TableDiscretizer(per_column=given).fit(table, peak)
    assert bins.validate(table, peak)["reversals"].tolist() == [0, 0]
    found = bins.validate(table, [0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1])
    assert found["reversals"].tolist() == [1, 1]
    assert found.bins["bin"][found.bins["reversed"]].tolist() == ["[2.5, inf)", "{a}"]


@pytest.mark.filterwarnings("ignore:The behavior of DataFrame concatenation:FutureWarning")
def test_a_period_without_events_or_values_is_reported(card):
    quiet = NEW[NEW["bad"] == "no"].assign(month=1)
    empty = (
        NEW[["bad"]].reindex(columns=NEW.columns).astype(dict.fromkeys(NEW, object)).assign(month=2)
    )
    found = card.validate(pd.concat([quiet, empty]), by="month")
    assert found.performance.to_dict()["gini"] == [None, 0.0]
    assert found.performance["events"][0] == 0
    assert np.isnan(found["iv"][found["period"] == 1]).all()
    assert (found["missing"][found["period"] == 2] == 1).all()
    assert card.validate(quiet).performance.to_dict()["ks"] == [None]


def test_other_targets_are_validated_by_their_own_measures():
    amounts = features("spend")
    bins = TableDiscretizer(columns=["age"]).fit(amounts[:400], "spend")
    found, codes = bins.validate(amounts[400:]), bins.transform(amounts[400:])["age"]
    np.testing.assert_allclose(found.bins["mean"], amounts["spend"][400:].groupby(codes).mean())
    assert found["r2"] == pytest.approx(bins.recount(amounts[400:]).overview()["r2"])
    X, y = [[1], [2], [3]] * 9, ["a", "b", "c"] * 9
    assert cutwise.MDLPDiscretizer().fit(X, y).validate(X[:2], y[:2])["gain"] == pytest.approx(1)


def test_what_cannot_be_validated(card):
    with pytest.raises(ValueError, match="fitted without a target"):
        HALVES.validate(pd.DataFrame({"x": [1]}), [0])
    with pytest.raises(ValueError, match="y must be a target per row"):
        card.validate(NEW.drop(columns="bad"))
    with pytest.raises(ValueError, match="same classes"):
        card.validate(NEW, np.arange(len(NEW)) % 2)


def test_very_many_scores_are_pooled_without_moving_the_gini():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=300_000)
    is_bad = rng.logistic(size=len(scores)) > scores
    parts = [ScoreCounts(scores[at::2], np.eye(2)[1 * is_bad[at::2]]) for at in (0, 1)]
    merged = parts[0].merged(parts[1])
    assert len(merged.scores) <= 2**17
    assert merged.ranking(1)[0] == pytest.approx(2 * roc_auc_score(is_bad, -scores) - 1, abs=1e-6)


def test_held_out_information_value_sees_through_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 31)).round(1), np.arange(2000) < 41
    X[:, 0] += 1.5 * y
    found = cutwise.MonotonicDiscretizer().fit(X, y).overview(X, y)
    assert found["column"][0] == "x0"
    assert np.mean(found["iv"][1:] > 0.1) > 0.5
    assert abs(found["cv_iv"][1:].mean()) < 0.05 < 1 < found["cv_iv"][0]


def test_held_out_information_value_by_its_definition(tmp_path):
    bins = TableDiscretizer("monotonic", kinds="all").fit(TABLE, "bad")
    folds = [(np.arange(300), np.arange(300, 600)), (np.arange(300, 600), np.arange(300))]
    refit = TableDiscretizer("monotonic", kinds="all", encode="woe")
    woe = pd.concat(refit.fit(TABLE.iloc[a], "bad").transform(TABLE.iloc[b]) for a, b in folds)
    means = woe.groupby("bad").mean()
    cutwise.save(bins, tmp_path / "bins.json")
    for fitted in bins, cutwise.load(tmp_path / "bins.json"):
        found = fitted.overview(TABLE.assign(id=1), cv=folds)
        np.testing.assert_allclose(
            found["cv_iv"], (means.loc["no"] - means.loc["yes"])[found["column"]]
        )


def test_all_bins_in_one_table():
    bins = TableDiscretizer(kinds="all").fit(TABLE, "bad").name_bins("owner", {0: "first"})
    whole = bins.table().to_pandas()
    for name in bins.partitions_:
        alone = bins.table(name).to_pandas()
        found = whole[whole["column"] == name][alone.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(found, alone, check_dtype=False)


def test_tables_of_fuzzy_sets_show_centres_and_scales():
    sets = cutwise.MuFCMDiscretizer(2).fit([[1], [2], [3], [7], [8], [9]])
    table, cauchy = sets.table().to_dict(), sets.partitions_["x0"].sets
    assert (table["center"], table["scale"]) == ([*cauchy.centers, None], [*cauchy.scales, None])


@pytest.mark.parametrize("fitted_with", ["arrays", "other columns"])
def test_a_card_is_validated_on_its_own_target_and_weight(fitted_with, tmp_path):
    table = pd.DataFrame({"x": [1, 1, 1, 9, 9, 9], "late": [0, 0, 1, 0, 1, 1], "n": 1})
    table = table.assign(lost=[0, 1, 1, 0, 0, 1], loans=[1, 2, 3, 4, 5, 6])
    if fitted_with == "arrays":
        bins = FixedDiscretizer([5]).fit(table[["x"]], table["late"])
    else:
        bins = TableDiscretizer(FixedDiscretizer([5]), columns=["x"]).fit(table, "late", "n")
    card = Scorecard(bins).fit(table, "lost", "loans")
    cutwise.save(card, tmp_path / "card.json")
    for copy in card, pickle.loads(pickle.dumps(card)), cutwise.load(tmp_path / "card.json"):
        assert copy.validate(table).performance["events"].tolist() == [11]
        assert copy.points(table).tolist() == card.points(table).tolist()
