"""Intervals of cuts, and p-values of columns."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import cutwise
from cutwise import plot
from cutwise._discretizers.registry import make_discretizer

SUPERVISED = [name for name, method in cutwise.methods().items() if method.supervised]
FEW = {"n_resamples": 39}


def stepped(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"marker": rng.random(n_rows) * 200, "noise": rng.random(n_rows)})
    return X, (rng.random(n_rows) < np.where(X["marker"] < 120, 0.1, 0.9)).astype(int)


def target_for(name, y):
    rng = np.random.default_rng(1)
    if name == "logrank":
        return rng.exponential(1 / (0.1 + y)), rng.random(len(y)) < 0.9
    return y + rng.normal(0, 0.2, len(y)) if name == "variance" else y


def rows_of(report, column):
    frame = report.to_pandas()
    return frame[frame["column"] == column]


def both(fitted, *data, **options):
    return fitted.cut_intervals(*data, **options), fitted.significance(*data, **options)


def figures(fitted, *data):
    return [report.as_rows() for report in both(fitted, *data, **FEW)]


@pytest.mark.parametrize("name", SUPERVISED)
def test_every_method_brackets_a_clear_step_and_tells_it_from_noise(name):
    X, y = stepped()
    y = target_for(name, y)
    fitted = make_discretizer(name).fit(X, y)
    intervals, p_values = both(fitted, X, y, **FEW)
    assert intervals.columns == ["column", "cut", "low", "high", "found"]
    rows = rows_of(intervals, "marker")
    assert rows["cut"].tolist() == fitted.cuts_[0].tolist()
    assert ((rows["low"] <= 120) & (rows["high"] >= 120) & (rows["found"] > 0.5)).any()
    assert p_values["p_value"][0] == 1 / 40
    assert p_values["p_value"][1] > 0.05


@pytest.mark.parametrize("name", ["mdlp", "variance", "joint"])
def test_neither_threads_nor_the_order_of_rows_matter_but_the_seed_does(name):
    X, y = stepped(600)
    X, y = X.round(), target_for(name, y)
    weights = np.random.default_rng(2).choice([0, 0.5, 2], len(y))
    order = np.random.default_rng(3).permutation(len(y))
    one, many = (make_discretizer(name, n_jobs=n).fit(X, y, weights) for n in (1, 3))
    first = both(one, X, y, weights, **FEW)
    assert first == both(many, X.iloc[order], y[order], weights[order], **FEW)
    assert first[0] != one.cut_intervals(X, y, weights, random_state=1, **FEW)


@pytest.mark.parametrize("name", ["mdlp", "variance", "joint"])
def test_frequency_weights_equal_repeated_rows(name):
    X, y = stepped(100)
    y, counts = target_for(name, y), np.arange(100) % 4
    rows = np.repeat(np.arange(100), counts)
    weighted = make_discretizer(name, weight_type="frequency").fit(X, y, counts)
    repeated = make_discretizer(name).fit(X.iloc[rows], y[rows])
    assert both(weighted, X, y, counts, **FEW) == both(repeated, X.iloc[rows], y[rows], **FEW)


def test_the_scale_of_sampling_weights_changes_nothing_even_by_class():
    X, y = stepped()
    weights = np.where(y, 0.5, 40.0)
    weighted = cutwise.MDLPDiscretizer().fit(X, y, weights)
    assert figures(weighted, X, y, weights) == figures(cutwise.MDLPDiscretizer().fit(X, y), X, y)


def test_a_sure_cut_between_whole_numbers_has_just_its_gap():
    x = np.repeat([1, 2, 3, 4, -9, np.nan, np.inf], 30)[:, None]
    y = x[:, 0] >= 3
    y[::10] ^= True
    for name in "mdlp", "joint":
        fitted = make_discretizer(name, special=[-9]).fit(x, y)
        first = fitted.cut_intervals(x, y, **FEW).as_rows()[0]
        assert first == {"column": "x0", "cut": 2.5, "low": 2, "high": 3, "found": 1}


def test_a_cut_that_misses_the_step_has_an_interval_that_reaches_it():
    x = np.arange(1000.0)[:, None]
    y = np.where(x[:, 0] < 300, x[:, 0] % 20 == 0, x[:, 0] % 5 < 2) | (x[:, 0] >= 990)
    fitted = cutwise.FunctionDiscretizer(lambda x, y: [600]).fit(x, y)
    (row,) = fitted.cut_intervals(x, y, n_resamples=3).as_rows()
    assert 270 < row["low"] <= 300
    assert row["high"] == 601


def test_two_steps_get_an_interval_each_and_less_confidence_narrows_them():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 1))
    y = rng.random(1000) < np.where(np.abs(x[:, 0] - 0.5) < 0.2, 0.7, 0.2)
    fitted = cutwise.MDLPDiscretizer().fit(x, y)
    wide, narrow = (fitted.cut_intervals(x, y, confidence=level) for level in (0.95, 0.5))
    assert wide["low"][0] < 0.3 < wide["high"][0] < wide["low"][1] < 0.7 < wide["high"][1]
    assert (narrow["high"] - narrow["low"] < wide["high"] - wide["low"]).all()


@pytest.mark.parametrize("name", ["mdlp", "variance"])
def test_cuts_in_noise_do_not_narrow_the_interval_of_a_step(name):
    rng = np.random.default_rng(0)
    x = rng.random((500, 1))
    y = target_for(name, rng.random(500) < np.where(x[:, 0] < 0.3, 0.1, 0.3))

    def intervals(cuts):
        fitted = cutwise.FunctionDiscretizer(lambda x, y: cuts).fit(x, y)
        found = fitted.cut_intervals(x, y, n_resamples=1)
        return list(zip(found["low"], found["high"], strict=True))

    (alone,), crowded = intervals([0.3]), intervals([0.28, 0.29, 0.3, 0.31, 0.32])
    assert alone in crowded
    assert min(high - low for low, high in crowded) > 0.05


def test_the_monotonic_search_gets_fewer_samples():
    X, y = stepped(60)
    fitted = cutwise.MonotonicDiscretizer().fit(X, y)
    assert fitted.cut_intervals(X, y) == fitted.cut_intervals(X, y, n_resamples=200)


def test_the_p_value_is_that_of_all_permutations_where_no_cut_is_made():
    x, y = np.arange(10.0)[:, None], np.array([1, 1, 0, 1, 0, 0, 1, 0, 0, 0])

    def best_g(labels):
        ones, sizes = np.cumsum(labels)[:-1], np.arange(1, 10)
        tables = np.array([[ones, sizes - ones], [4 - ones, 6 - sizes + ones]]).transpose(2, 0, 1)
        return max(chi2_contingency(t, False, "log-likelihood").statistic for t in tables)

    every = [best_g(np.isin(np.arange(10), ones)) for ones in combinations(range(10), 4)]
    exact = np.mean(np.array(every) >= best_g(y) - 1e-9)
    fitted = cutwise.MDLPDiscretizer(max_bins=1).fit(x, y)
    found = fitted.significance(x, y, n_resamples=20_000)["p_value"][0]
    assert found == pytest.approx(exact, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["classes", "exposure", "survey"])
def test_noise_is_seldom_significant(case):
    p_values = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        x = rng.random(200)
        name, y, weights = "mdlp", rng.random(200) < 0.3, None
        if case == "exposure":
            weights = 0.1 + x
            name, y = "variance", rng.poisson(3 * weights) / weights
        elif case == "survey":
            weights = np.where(x > 0.7, 5.5, 1)
        fitted = make_discretizer(name).fit(x[:, None], y, weights)
        report = fitted.significance(x[:, None], y, weights, n_resamples=19, random_state=seed)
        p_values.append(report["p_value"][0])
    assert 0.02 < np.mean(np.array(p_values) <= 0.05) < 0.08


@pytest.fixture
def table():
    X, y = stepped()
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(X["marker"].round(), "D")
    ward = np.where(X["marker"] < 120, np.tile(["a", "b"], 150), "c")
    gaps = X["noise"].where(y == 1)
    return X.assign(day=day, ward=ward, shift=np.tile(["x", "y", None], 100), gaps=gaps, ill=y)


@pytest.mark.parametrize("method", ["mdlp", "joint"])
def test_a_mixed_table_with_a_named_target_survives_saving(table, method, tmp_path):
    table = table.drop(columns=["marker", "ward", "gaps"])
    fitted = cutwise.TableDiscretizer(method, kinds="all").fit(table, "ill")
    intervals = fitted.cut_intervals(table, **FEW)
    days = rows_of(intervals, "day")
    day = days[days["cut"] > pd.Timestamp("2024-04-25")].iloc[0]
    assert pd.Timestamp("2024-04-15") < day["low"] < day["cut"] <= day["high"]
    assert day["high"] < pd.Timestamp("2024-05-15")
    assert intervals.to_polars().height == intervals.to_arrow().num_rows == len(intervals)
    assert pickle.loads(pickle.dumps(intervals)) == intervals
    cutwise.save(fitted, tmp_path / "bins.json")
    assert cutwise.load(tmp_path / "bins.json").cut_intervals(table, **FEW) == intervals


def test_levels_and_missing_values_count_in_a_p_value(table):
    fitted = cutwise.TableDiscretizer("mdlp", kinds="all").fit(table, "ill")
    found = fitted.significance(table, **FEW).to_pandas().set_index("column")
    assert found.index[found["p_value"] < 0.05].tolist() == ["marker", "day", "ward", "gaps"]
    assert found["search"][["marker", "ward"]].tolist() == ["mdlp", "levels"]


def test_a_card_and_a_function_are_refitted(table):
    table = table[["marker", "noise", "ill"]]
    card = cutwise.Scorecard().fit(table, "ill")
    function = cutwise.FunctionDiscretizer(
        lambda x, y: [x[y == 0].mean() / 2 + x[y == 1].mean() / 2]
    )
    for fitted in card, function.fit(table, "ill"):
        intervals, p_values = both(fitted, table, **FEW)
        assert (rows_of(intervals, "marker").eval("high - low").between(1, 40)).any()
        assert p_values["p_value"][0] == 1 / 40


def test_cuts_that_no_method_chose_get_no_interval(table):
    given_cuts = cutwise.TableDiscretizer("mdlp", per_column={"noise": [0.5]}).fit(table, "ill")
    intervals = given_cuts.cut_intervals(table, **FEW)
    assert rows_of(intervals, "noise")[["low", "high", "found"]].isna().all(axis=None)
    assert "['noise'] were edited, given" in intervals.notes[0]
    edited = given_cuts.set_cuts("marker", [100], table)
    with pytest.raises(ValueError, match=r"\['marker', 'noise'\] were edited, given"):
        edited.cut_intervals(table)


def test_a_cut_placed_by_eye_does_not_make_noise_significant():
    X, y = stepped()
    X = X[["noise"]]
    fitted = cutwise.MDLPDiscretizer().fit(X, y)
    first, second = (fitted.set_cuts(0, [cut], X, y).significance(X, y) for cut in (0.1, 0.6))
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, r"confidence must be a number in \(0, 1\)"),
        ({"n_resamples": 0}, "n_resamples must be an integer from 1"),
        ({"random_state": -1}, "random_state must be an integer from 0"),
        ({"y": None}, "y must be a target per row"),
        ({"sample_weight": 0.5}, "but a weight is 0.5"),
        ({"sample_weight": 10**6}, "above the limit of 50,000,000"),
    ],
)
def test_refusals(options, message):
    X, y = stepped()
    fitted = cutwise.MDLPDiscretizer(weight_type="frequency").fit(X, y)
    with pytest.raises(ValueError, match=message):
        fitted.cut_intervals(X, **{"y": y} | options)


def test_it_needs_a_supervised_fit_and_rows_in_memory(table):
    X, y = stepped()
    with pytest.raises(ValueError, match="EqualWidthDiscretizer chose none"):
        cutwise.EqualWidthDiscretizer().fit(X, y).cut_intervals(X, y)
    lazy = pl.DataFrame({"x": X["marker"].to_numpy(), "y": y}).lazy()
    with pytest.raises(TypeError, match="significance needs the rows in memory"):
        cutwise.MDLPDiscretizer().fit(lazy, "y").significance(lazy)


@given(
    st.sampled_from([name for name in SUPERVISED if name != "joint"]),
    st.integers(0, 10**6),
    st.booleans(),
)
def test_the_twin_agrees(name, seed, is_weighted):
    rng = np.random.default_rng(seed)
    x = rng.choice([*range(12), -1, np.nan, np.inf], 40)
    y = target_for(name, (rng.random(40) < np.where(x > 5, 0.9, 0.1)).astype(int))
    data = x[:, None], y, rng.random(40) + 0.5 if is_weighted else None
    fitted = make_discretizer(name, special=[-1]).fit(*data)
    options = {"n_resamples": 9, "random_state": seed}
    compiled = both(fitted, *data, **options)
    with cutwise.config_context(backend="numpy"):
        assert both(fitted, *data, **options) == compiled


def test_the_plot_shows_the_samples_and_the_interval(table):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(2)
    fitted = cutwise.TableDiscretizer("mdlp", kinds="all").fit(table, "ill")
    intervals = fitted.cut_intervals(table, **FEW)
    ax = plot.cut_intervals(intervals, "marker", ax=axes[0])
    (span,) = ax.collections[1].get_segments()
    assert span[:, 0].tolist() == rows_of(intervals, "marker").iloc[0][["low", "high"]].tolist()
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1, abs=0.5)
    assert plot.cut_intervals(intervals, "day", ax=axes[1]).get_title() == "day"
    with pytest.raises(ValueError, match="column must be one that has intervals"):
        plot.cut_intervals(intervals, "ward")
    with pytest.raises(TypeError, match="the result of cut_intervals"):
        plot.cut_intervals(fitted)
