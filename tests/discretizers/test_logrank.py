"""The log-rank cuts, against R, brute force and their twin."""

from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import cutwise
from cutwise import LogRankDiscretizer, TableDiscretizer
from cutwise._data.survival import MAX_TIMES
from support.catalogue import EVERY, METHODS, column, make
from support.trial import trial

TRIAL = trial().drop(columns="ill")
NUMBERS = TRIAL.drop(columns="stage")
Y = ("days", "died")


def cuts(x, y, weights=None, **parameters):
    return LogRankDiscretizer(**parameters).fit(column(x), y, weights).cuts_[0].tolist()


# R's maxstat 0.7-25 gives the last value below the cut, and p-values by "Lau92" and "Lau94".
@pytest.mark.parametrize(
    ("x", "last_below", "p_values"),
    [
        (TRIAL["marker"], 41, (0.01091791712, 0.00999170885)),
        (TRIAL["marker"] // 20, 1, (0.01159811464, 0.001473151056)),
    ],
)
def test_the_cut_and_its_p_value_are_those_of_maxstat(x, last_below, p_values, backend):
    y = TRIAL["days"], TRIAL["died"]
    assert cuts(x, y, alpha=min(p_values) * 1.02, max_bins=2) == [last_below + 0.5]
    assert cuts(x, y, alpha=min(p_values) * 0.98) == []


def test_noise_is_cut_only_on_demand_and_then_where_maxstat_cuts_it():
    x, y = TRIAL["noise"], (TRIAL["days"], TRIAL["died"])
    assert cuts(x, y) == []
    assert x[x < cuts(x, y, alpha=1, max_bins=2)[0]].max() == 0.6495


def excess_of_events(rows, times, events):
    """The events of these rows, less those that each risk set leads one to expect."""
    expected = ((times[rows] >= time).sum() / (times >= time).sum() for time in times[events == 1])
    return events[rows].sum() - sum(expected)


@pytest.mark.parametrize("seed", range(5))
def test_no_cut_has_a_greater_statistic_over_all_permutations(seed):
    random = np.random.default_rng(seed)
    x, times, events = np.arange(8), random.integers(0, 4, 8), np.r_[1, random.integers(0, 2, 7)]
    statistics = [
        abs(excess_of_events(x[:size], times, events))
        / np.std([excess_of_events([*rows], times, events) for rows in combinations(x, size)])
        for size in range(1, 8)
    ]
    expected = np.argmax(np.round(statistics, 9)) + 0.5
    assert cuts(x, (times, events), alpha=1, max_bins=2, min_bin_size=0) == [expected]


@given(
    seed=st.integers(0, 10**6),
    n_rows=st.sampled_from([1, 3, 12, 200]),
    n_values=st.sampled_from([1, 3, 50]),
    alpha=st.sampled_from([0.05, 0.6, 1]),
    max_bins=st.sampled_from([None, 1, 3]),
    min_bin_size=st.sampled_from([None, 0, 0.3, 4]),
    weight_type=st.sampled_from([None, "frequency", "sampling"]),
)
def test_the_twin_agrees(seed, n_rows, n_values, weight_type, **parameters):
    random = np.random.default_rng(seed)
    x = random.choice([*range(n_values), np.nan, np.inf], n_rows)
    y = np.ceil(random.exponential(9 / (1 + (x > 1) + (x > 30)))), random.random(n_rows) < 0.7
    y[1][0] = True
    weights = np.r_[1, random.integers(0, 4, n_rows - 1)] if weight_type else None
    ours = LogRankDiscretizer(weight_type=weight_type or "auto", **parameters)
    with cutwise.config_context(backend="numpy"):
        twin = clone(ours).fit(column(x), y, weights)
    assert ours.fit(column(x), y, weights).cuts_[0].tolist() == twin.cuts_[0].tolist()
    assert_allclose(ours.partitions_["x0"].counts, twin.partitions_["x0"].counts, atol=1e-9)


def test_it_goes_on_within_its_limits():
    random = np.random.default_rng(0)
    x = np.arange(900) % 30
    y = random.exponential(np.array([30, 3, 1])[x // 10]), np.ones(900)
    assert cuts(x, y, alpha=0.001) == [9.5, 19.5]
    assert cuts(x, y, max_bins=2) == [9.5]
    assert cuts(x, y, min_bin_size=0.4) == [11.5]


@pytest.mark.slow
@pytest.mark.parametrize("n_values", [3, 1000])
def test_noise_is_cut_at_about_the_level_of_the_test(n_values):
    random = np.random.default_rng(0)
    y = random.exponential(size=300), random.random(300) < 0.6
    fitted = LogRankDiscretizer().fit(random.integers(0, n_values, (300, 1000)), y)
    assert 0.02 < np.mean(fitted.n_bins_ > 1) < 0.065


def test_only_the_order_of_the_times_matters():
    x, times, events = TRIAL["marker"], TRIAL["days"], TRIAL["died"]
    assert cuts(x[::-1], (np.sqrt(times[::-1]) * 1e-9, events[::-1])) == [41.5]


def test_frequency_weights_repeat_rows_and_sampling_weights_have_no_scale():
    repeats = np.arange(len(TRIAL)) % 4
    table = TableDiscretizer(kinds="all", weight_type="frequency")
    expected = clone(table).fit(TRIAL.loc[TRIAL.index.repeat(repeats)], Y)
    dropped = TRIAL.assign(days=TRIAL["days"].where(repeats > 0))
    assert table.fit(dropped, Y, repeats).partitions_ == expected.partitions_
    light, heavy = (TableDiscretizer(kinds="all").fit(TRIAL, Y, repeats * s) for s in (0.01, 77.7))
    assert light.table()["interval"].tolist() == heavy.table()["interval"].tolist()
    assert_allclose(light.table()["hazard_low"], heavy.table()["hazard_low"])
    assert_allclose(light.table()["events"] * 7770, heavy.table()["events"])


@pytest.mark.parametrize("estimator", [LogRankDiscretizer(), TableDiscretizer()])
@pytest.mark.parametrize(
    "y",
    [
        Y,
        list(Y),
        ("days", NUMBERS["died"] == 1),
        (NUMBERS["days"], NUMBERS["died"]),
        (NUMBERS["days"].tolist(), NUMBERS["died"].tolist()),
        NUMBERS[["died", "days"]],
        NUMBERS[["days", "died"]].to_numpy(),
        np.rec.fromarrays([NUMBERS["died"] == 1, NUMBERS["days"]]),
    ],
)
def test_the_time_and_the_event_are_never_binned(estimator, y):
    fitted = clone(estimator).fit(NUMBERS, y)
    assert {name: bins.cuts.tolist() for name, bins in fitted.partitions_.items()} == {
        "marker": [41.5],
        "noise": [],
    }
    for rows in (NUMBERS, NUMBERS[["marker", "noise"]]):
        assert np.asarray(fitted.transform(rows))[:, 0].tolist() == [*(rows["marker"] > 41.5)]


def test_an_array_loses_its_time_and_event_too():
    X = NUMBERS.to_numpy()
    fitted = LogRankDiscretizer().fit(X, (NUMBERS["days"], NUMBERS["died"]))
    assert list(fitted.partitions_) == ["x0", "x1"]
    assert fitted.transform(X).tolist() == fitted.transform(X[:, :2]).tolist()


def test_a_card_takes_its_fitted_bins_but_cannot_fit_them(tmp_path):
    with pytest.raises(ValueError, match="needs survival times, which this model does not take"):
        cutwise.Scorecard("logrank").fit(NUMBERS, "died")
    card = cutwise.Scorecard(TableDiscretizer().fit(NUMBERS, Y)).fit(NUMBERS, "died")
    cutwise.save(card, tmp_path / "card.json")
    for copy in (card, cutwise.load(tmp_path / "card.json")):
        assert copy.validate(NUMBERS).performance["events"] == [NUMBERS["died"].sum()]


def test_a_table_groups_levels_and_counts_the_bins_of_other_methods():
    fitted = TableDiscretizer(kinds="all", per_column={"noise": [0.5]}).fit(TRIAL, Y)
    assert [sorted(group) for group in fitted.groups_["stage"]] == [["a", "b"], ["c"]]
    assert fitted.table("noise")["events"][0] == TRIAL["died"][TRIAL["noise"] < 0.5].sum()
    assert fitted.transform(TRIAL)[list(Y)].equals(TRIAL[list(Y)])
    assert cutwise.discretize(TRIAL, Y, alpha=1e-9)["marker"].max() == 0


def test_missing_values_join_the_bin_of_their_hazard():
    is_hidden = (TRIAL["marker"] < 30) & (TRIAL.index % 2 == 0)
    rows = NUMBERS.assign(marker=TRIAL["marker"].mask(is_hidden))
    fitted = cutwise.FixedDiscretizer([40], missing="merge").fit(rows, Y)
    assert fitted.partitions_["marker"].missing_code == 0


def test_rows_in_parts_give_the_same_bins():
    dask = pytest.importorskip("dask.dataframe")
    rows, weights = NUMBERS.assign(w=1 + TRIAL.index % 3), "w"
    expected = TableDiscretizer().fit(rows, Y, weights).table().to_pandas()
    streamed = TableDiscretizer().partial_fit(rows[:99], Y, weights)
    fits = [
        streamed.partial_fit(rows[99:], Y, weights),
        TableDiscretizer().fit(pl.from_pandas(rows).lazy(), Y, weights),
        TableDiscretizer().fit(dask.from_pandas(rows, npartitions=3), Y, weights),
    ]
    for fitted in fits:
        pd.testing.assert_frame_equal(fitted.table().to_pandas(), expected)
    with pytest.raises(ValueError, match="the time must be one of the columns"):
        TableDiscretizer().fit(pl.from_pandas(rows).lazy(), (rows["days"], "died"))


def test_very_many_times_are_pooled_in_memory_and_refused_in_parts():
    rows = trial(3 * MAX_TIMES)[["marker", *Y]]
    fitted = LogRankDiscretizer(max_bins=2).fit(rows, Y)
    assert fitted.cuts_[0].tolist() == [39.5]
    assert_allclose(fitted.table()["time_at_risk"].sum(), rows["days"].sum())
    with pytest.raises(ValueError, match=r"more than 5,000 distinct times.*Round the times"):
        LogRankDiscretizer().partial_fit(rows[:4000], Y).partial_fit(rows[4000:8000], Y)


@pytest.mark.parametrize("method", [n for n in EVERY if METHODS[n].supervised and n != "logrank"])
def test_other_methods_name_logrank(method):
    for estimator in (make(method), TableDiscretizer(method)):
        with pytest.raises(ValueError, match=r"does not take survival times.*logrank"):
            estimator.fit(NUMBERS, Y)


def test_two_labels_are_not_taken_for_survival_times():
    for y in (("a", "b"), [[0], [1]], (0, 1)):
        assert len(cutwise.MDLPDiscretizer().fit([[1], [2]], y).partitions_["x0"].classes) == 2
    two_labels = TRIAL[["died", "died"]].to_numpy()
    fitted = cutwise.EqualWidthDiscretizer().fit(TRIAL[["noise"]], two_labels)
    assert fitted.partitions_["noise"].classes is None


@pytest.mark.parametrize(
    ("changed", "y", "parameters", "cause"),
    [
        ({}, "died", {}, r"needs survival times. Pass y as \(time, event\)"),
        ({}, None, {}, "needs survival times"),
        ({}, ("day", "died"), {}, "no column 'day'"),
        ({}, ("died", "died"), {}, "cannot be the time, and the event"),
        ({}, ("died", "days"), {}, "the event is .* in row 0, but must be 1 or true"),
        ({"days": -1}, Y, {}, "the time is -1 in row 0"),
        ({"days": np.nan}, Y, {}, "the time is missing in row 0"),
        ({"died": 2}, Y, {}, "the event is 2 in row 0"),
        ({"died": "yes"}, Y, {}, "the event must be .* but is text"),
        ({"days": pd.Timestamp(0)}, Y, {}, "the time must be a number"),
        ({}, Y, {"encode": "mean"}, "encode.*mean.* does not suit survival times"),
        ({}, Y, {"encode": "woe"}, "needs two classes"),
        ({}, Y, {"pos_label": 0}, "pos_label.* does not suit"),
    ],
)
def test_refusals(changed, y, parameters, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        LogRankDiscretizer(**parameters).fit(NUMBERS.assign(**changed), y)


@pytest.mark.parametrize("estimator", [LogRankDiscretizer(), TableDiscretizer(kinds="all")])
def test_a_target_without_an_event_is_refused(estimator):
    censored = NUMBERS.assign(died=0)
    for rows, weights in (censored, None), (NUMBERS, 1 - NUMBERS["died"]):
        with pytest.raises(ValueError, match="the target has no event"):
            clone(estimator).fit(rows, Y, weights)
    # New rows may well have none.
    assert clone(estimator).fit(NUMBERS, Y).recount(censored).cuts_[0].tolist() == [41.5]
