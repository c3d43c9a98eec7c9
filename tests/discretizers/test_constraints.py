"""The monotonic method's constraints and its unimodal trend."""

import pickle
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2, chi2_contingency
from sklearn.tree import DecisionTreeClassifier

import cutwise
from cutwise import MonotonicDiscretizer
from support.catalogue import column

SHAPES = {
    "ascending": ["", "+"],
    "descending": ["", "-"],
    "auto": ["", "+", "-"],
    "peak": ["", "+", "-", "+-"],
    "valley": ["", "+", "-", "-+"],
    "unimodal": ["", "+", "-", "+-", "-+"],
}
TRENDS = st.sampled_from(list(SHAPES))
LIMITS = {
    "max_bins": st.sampled_from([None, None, 2, 3, 4]),
    "min_bin_size": st.sampled_from([0, 25]),
}
PVALUES = st.sampled_from([None, 0.5, 0.05, 0.001])
CONSTRAINTS = st.fixed_dictionaries(
    {
        **LIMITS,
        "min_class_size": st.sampled_from([None, 1, 6]),
        "max_pvalue": PVALUES,
        "min_rate_gap": st.sampled_from([None, None, 0.1, 0.25]),
    }
)
STRICT = {"min_class_size": 20, "max_pvalue": 0.01, "min_rate_gap": 0.05}


def shape(levels):
    steps = "".join(
        "+" if step > 1e-9 else "-" if step < -1e-9 else "=" for step in np.diff(levels)
    )
    return "".join(step for step, last in zip(steps, " " + steps, strict=False) if step != last)


def rates(table):
    return table[:, 1] / table.sum(axis=1)


def evidence(table):
    p, q = (np.where(table > 0, table, 0.5) / table.sum(axis=0)).T
    woe = np.log(p / q)
    woe[(table[:, 1] == 0) & (woe < 0) | (table[:, 0] == 0) & (woe > 0)] = 0
    return woe, (p - q) @ woe


def deviance(table):
    return -2 * (table * np.log(np.where(table > 0, table, 1) / table.sum(axis=1)[:, None])).sum()


def obeys(table, max_bins=None, min_bin_size=0, **own):
    pairs = (np.array(pair) for pair in pairwise(table))
    return len(table) == 1 or (
        len(table) <= (max_bins or np.inf)
        and table.sum(axis=1).min() >= min_bin_size
        and table.min() >= (own["min_class_size"] or 0)
        and abs(np.diff(rates(table))).min() >= (own["min_rate_gap"] or 0) - 1e-12
        and (
            own["max_pvalue"] is None
            or all(chi2_contingency(pair, False).pvalue <= own["max_pvalue"] for pair in pairs)
        )
    )


def follows(table, trend):
    same_steps = (np.diff(rates(table)) * np.diff(evidence(table)[0]) < -1e-12).all()
    return same_steps and shape(rates(table)) in SHAPES[trend]


def is_significant(gain, cuts, steady_cuts):
    return chi2.sf(gain, max(1, len({*cuts} - {*steady_cuts}))) < 0.001


def every_start(n_values):
    return [[0, *own] for k in range(n_values) for own in combinations(range(1, n_values), k)]


def table_of(fitted):
    (partition,) = fitted.partitions_.values()
    return partition.counts[: partition.n_bins]


def fit_counts(counts, **parameters):
    values, classes = np.nonzero(counts)
    discretizer = MonotonicDiscretizer(weight_type="frequency", **parameters)
    return discretizer.fit(column(values), classes, counts[values, classes])


def valley(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1.3, n_rows)
    return column(x), rng.random(n_rows) < 0.1 + 0.3 * x**2


@given(st.integers(0, 2**32), TRENDS, CONSTRAINTS)
def test_the_bins_are_the_best_that_obey(backend, seed, trend, constraints):
    counts = np.random.default_rng(seed).choice([0.0, 1, 3, 5, 10, 15, 30, 60], (7, 2))
    counts = np.vstack([counts[counts.any(axis=1)][:6], [4, 4]])
    tables = [np.add.reduceat(counts, starts) for starts in every_start(len(counts))]
    tables.sort(key=lambda table: -evidence(table)[1])

    def best(trend):
        return next(own for own in tables if follows(own, trend) and obeys(own, **constraints))

    expected = best(trend)
    if trend == "unimodal":
        steady = best("auto")
        edges = (own.sum(axis=1).cumsum() for own in (expected, steady))
        if not is_significant(deviance(steady) - deviance(expected), *edges):
            expected = steady
    found = table_of(fit_counts(counts, trend=trend, **constraints))
    assert follows(found, trend)
    assert obeys(found, **constraints)
    assert evidence(found)[1] == pytest.approx(evidence(expected)[1], abs=1e-9)


@given(st.integers(0, 2**32), TRENDS, st.fixed_dictionaries({**LIMITS, "max_pvalue": PVALUES}))
def test_amounts_have_the_least_error_that_obeys(backend, seed, trend, constraints):
    rng = np.random.default_rng(seed)
    values = [
        rng.normal(mean, rng.uniform(0.2, 2), rng.integers(3, 30)) for mean in rng.normal(size=6)
    ]

    def error(bins):
        return sum(len(own) * own.var() for own in bins)

    def differ(a, b):
        both = np.append(a, b)
        r = np.corrcoef(both, np.arange(len(both)) < len(a))[0, 1]
        return chi2.sf(len(both) * r**2, 1) <= (constraints["max_pvalue"] or 1)

    def binned(starts):
        return [np.concatenate(values[a:b]) for a, b in pairwise([*starts, 6])]

    def is_allowed(bins, trend):
        return len(bins) == 1 or (
            shape([own.mean() for own in bins]) in SHAPES[trend]
            and len(bins) <= (constraints["max_bins"] or 6)
            and min(map(len, bins)) >= constraints["min_bin_size"]
            and all(differ(a, b) for a, b in pairwise(bins))
        )

    ranked = sorted(every_start(6), key=lambda starts: error(binned(starts)))
    expected, steady = (
        next(s for s in ranked if is_allowed(binned(s), t)) for t in (trend, "auto")
    )
    x, y = np.repeat(range(6), [*map(len, values)]), np.concatenate(values)
    gain = len(y) * np.log(error(binned(steady)) / error(binned(expected)))
    if trend == "unimodal" and not is_significant(gain, expected, steady):
        expected = steady
    (cuts,) = MonotonicDiscretizer(trend, **constraints).fit(column(x), 1e9 + 1e3 * y).cuts_
    assert list(cuts + 0.5) == expected[1:]


@pytest.mark.parametrize("seed", range(12))
def test_the_twins_agree_where_bounds_skip_batches(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 70, 1500)
    y = np.sin(x / rng.uniform(8, 40)) + rng.normal(0, rng.choice([0.5, 3]), len(x))
    own = {"max_pvalue": rng.choice([0.3, 0.01]), "max_bins": [None, 4][seed % 2]}
    if seed % 3:
        y, own = y > 1, own | {"min_rate_gap": [0, 0.04][seed % 3 - 1], "min_class_size": seed // 4}
    bins = MonotonicDiscretizer(list(SHAPES)[seed // 2], min_bin_size=None, **own)
    found = bins.fit(column(x), y).cuts_[0]
    with cutwise.config_context(backend="numpy"):
        assert list(bins.fit(column(x), y).cuts_[0]) == list(found)


def test_a_gap_that_is_met_exactly_is_enough(backend):
    counts = np.array([[8.0, 2], [7, 3]])
    assert fit_counts(counts, min_rate_gap=0.1).n_bins_ == [2]
    assert fit_counts(counts, min_rate_gap=0.1001).n_bins_ == [1]
    assert fit_counts(counts, min_class_size=2).n_bins_ == [2]
    assert fit_counts(counts, min_class_size=2.5).n_bins_ == [1]
    assert fit_counts(counts, min_class_size=1000).n_bins_ == [1]


def test_constraints_survive_the_refinement_of_many_values():
    table = table_of(MonotonicDiscretizer("unimodal", **STRICT).fit(*valley(30_000)))
    assert shape(rates(table)) == "-+"
    assert len(table) > 5
    assert obeys(table, **STRICT)


@pytest.mark.parametrize("seed", range(5))
def test_many_values_do_no_worse_than_the_best_of_a_trees_cuts(seed):
    rng = np.random.default_rng(seed)
    X, y = column(rng.permutation(6000)), rng.random(6000) < 0.2
    leaves = DecisionTreeClassifier(min_samples_leaf=0.05).fit(X, y).apply(X)
    bins = MonotonicDiscretizer("peak", min_class_size=1, max_pvalue=0.2)
    fine, coarse = (evidence(table_of(bins.fit(own, y)))[1] for own in (X, column(leaves)))
    assert fine >= coarse


@pytest.mark.slow
def test_the_twins_agree_on_many_values():
    bins = MonotonicDiscretizer("descending", max_bins=2, min_class_size=30)
    (found,) = bins.fit(*valley(2500)).cuts_
    with cutwise.config_context(backend="numpy"):
        assert list(bins.fit(*valley(2500)).cuts_[0]) == list(found)


def test_unimodal_seldom_turns_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 50, (2000, 200)), rng.random(2000) < 0.2
    unimodal, auto, peak = (
        MonotonicDiscretizer(trend).fit(X, y).cuts_ for trend in ("unimodal", "auto", "peak")
    )
    assert sum(map(np.array_equal, peak, auto)) < 50
    assert sum(map(np.array_equal, unimodal, auto)) >= 190


def test_groups_of_categories_obey():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 30, 5000)
    X, y = pd.DataFrame({"job": level.astype(str)}), rng.random(5000) < level / 50
    free, held = (
        table_of(cutwise.TableDiscretizer(MonotonicDiscretizer(**own), kinds="all").fit(X, y))
        for own in ({}, STRICT)
    )
    assert not obeys(free, **STRICT)
    assert obeys(held, **STRICT)
    assert len(held) > 3


def test_a_stream_that_starts_with_one_class_gives_the_same_bins():
    X, y = valley(4000)
    X, streamed = X.round(2), MonotonicDiscretizer("unimodal", **STRICT)
    for rows in np.array_split(np.argsort(y), 3):
        streamed.partial_fit(X[rows], y[rows])
    assert streamed.partitions_ == MonotonicDiscretizer("unimodal", **STRICT).fit(X, y).partitions_
    assert streamed.n_bins_ > 3


@pytest.mark.parametrize("name", ["min_class_size", "min_rate_gap"])
def test_a_constraint_on_classes_refuses_a_continuous_target(backend, name):
    with pytest.raises(ValueError, match=f"{name} needs two classes, but the target is continuous"):
        MonotonicDiscretizer(**{name: 1}).fit(column(range(4)), [0.5, 1, 2, 3])


@pytest.mark.parametrize(
    ("name", "value"),
    [("max_pvalue", 0), ("max_pvalue", 5), ("min_rate_gap", 2), ("min_class_size", np.nan)],
)
def test_a_constraint_out_of_range_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be a number in"):
        MonotonicDiscretizer(**{name: value}).fit(column(range(4)), [0, 0, 1, 1])


@pytest.mark.parametrize("own", [{}, {"trend": "unimodal"}, *({k: v} for k, v in STRICT.items())])
def test_a_file_keeps_the_constraints(own, tmp_path):
    fitted = MonotonicDiscretizer(**own).fit(*valley(200))
    cutwise.save(fitted, tmp_path / "bins.json")
    assert cutwise.load(tmp_path / "bins.json").get_params() == fitted.get_params()


def test_a_pickle_without_the_constraints_fits_again():
    old = MonotonicDiscretizer()
    for name in STRICT:
        delattr(old, name)
    opened = pickle.loads(pickle.dumps(old)).fit(*valley(200))
    assert opened.partitions_ == MonotonicDiscretizer().fit(*valley(200)).partitions_
