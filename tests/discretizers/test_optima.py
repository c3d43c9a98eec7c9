"""Methods that claim an optimum, against trying every partition."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutwise
from cutwise.reference.merging import modl_cost, modl_interval_cost, modl_prior
from support.catalogue import column, make

pytestmark = pytest.mark.usefixtures("backend")

CLASS_TABLES = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(any), max_size=7)


def partitions(n_values, n_bins):
    return ([0, *inner] for inner in combinations(range(1, n_values), n_bins - 1))


def fit_on_counts(discretizer, counts):
    """The class table that results from values 0, 1, … with these class counts."""
    values, classes = np.nonzero(counts)
    discretizer.set_params(weight_type="frequency")
    fitted = discretizer.fit(column(values), classes, counts[values, classes])
    return fitted.partitions_["x0"].counts[:-1]


@given(
    st.dictionaries(st.integers(-60, 60), st.integers(1, 9), min_size=4, max_size=10),
    st.integers(1, 4),
    st.sampled_from([0, 1e15]),
)
def test_k_means_has_the_least_sum_of_squares(weight_of, k, origin):
    x, weights = np.array(sorted(weight_of.items()), dtype=float).T

    def cost(starts):
        runs = [(x[a:b], weights[a:b]) for a, b in pairwise([*starts, len(x)])]
        return sum(w @ (run - np.average(run, weights=w)) ** 2 for run, w in runs)

    (cuts,) = make("kmeans", n_bins=k).fit(column(x + origin), sample_weight=weights).cuts_
    least = min(map(cost, partitions(len(x), k)))
    assert cost([0, *np.searchsorted(x + origin, cuts)]) == pytest.approx(least, abs=1e-9)


def evidence(table):
    p, q = (np.where(table > 0, table, 0.5) / table.sum(axis=0)).T
    woe = np.log(p / q)
    return np.where(
        table[:, 1] == 0, woe.clip(0), np.where(table[:, 0] == 0, woe.clip(None, 0), woe)
    ), p - q


def information_value(table):
    return np.dot(*evidence(table))


def follows(table, trend):
    steps = np.sign(np.diff(table[:, 1] / table.sum(axis=1)))
    if (steps * np.diff(evidence(table)[0]) > -1e-9).any():
        return False
    shapes = {
        "ascending": (steps > 0).all(),
        "descending": (steps < 0).all(),
        "auto": (steps > 0).all() or (steps < 0).all(),
        "peak": steps.all() and (np.diff(steps) <= 0).all(),
        "valley": steps.all() and (np.diff(steps) >= 0).all(),
    }
    return shapes[trend]


@pytest.mark.parametrize("trend", ["auto", "ascending", "descending", "peak", "valley"])
@given(rows=CLASS_TABLES, max_bins=st.integers(1, 8), min_size=st.sampled_from([0, 0, 5, 12]))
def test_monotonic_has_the_greatest_information_value(trend, rows, max_bins, min_size):
    counts = np.array([(2, 1), *rows], dtype=float)
    tables = [
        np.add.reduceat(counts, starts)
        for n_bins in range(1, max_bins + 1)
        for starts in partitions(len(counts), n_bins)
    ]
    allowed = [t for t in tables if len(t) == 1 or t.sum(axis=1).min() >= min_size]
    best = max(information_value(table) for table in allowed if follows(table, trend))
    discretizer = make("monotonic", trend=trend, max_bins=max_bins, min_bin_size=min_size)
    found = fit_on_counts(discretizer, counts)
    assert follows(found, trend)
    assert information_value(found) == pytest.approx(best, abs=1e-9)


def least_modl_cost(counts):
    below = np.vstack([np.zeros(counts.shape[1]), np.cumsum(counts, axis=0)])
    start, end = np.triu_indices(len(below), 1)
    interval = np.full((len(below), len(below)), np.inf)
    interval[start, end] = modl_interval_cost(below[end] - below[start])
    least, costs = interval[0], []
    for n_bins in range(1, len(counts) + 1):
        costs.append(modl_prior(counts.sum(), n_bins) + least[-1])
        least = (least[:, None] + interval).min(axis=0)
    return min(costs)


@pytest.mark.slow
def test_modl_mostly_finds_its_exact_optimum(backend):
    rng, excesses = np.random.default_rng(0), []
    for _ in range(500 if backend == "rust" else 30):
        n_rows, n_classes = rng.integers(20, 300), rng.integers(2, 5)
        y = rng.integers(0, n_classes, n_rows)
        x = np.round((rng.normal(size=n_rows) + y * rng.uniform(0, 2)) * rng.integers(2, 12))
        cell, classes = (np.unique(part, return_inverse=True)[1] for part in (x, y))
        counts = np.zeros((cell.max() + 1, classes.max() + 1))
        np.add.at(counts, (cell, classes), 1)
        excesses.append(modl_cost(fit_on_counts(make("modl"), counts)) - least_modl_cost(counts))
    rate = np.mean(np.array(excesses) < 1e-8)
    print(f"MODL found the optimum in {rate:.1%}; the worst excess was {max(excesses):.2f} nats")
    assert min(excesses) > -1e-8
    assert rate > 0.9


@pytest.mark.slow
def test_monotonic_improves_on_the_optimum_over_coarse_cells(backend):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 12_000)
    X = column(rng.normal(size=len(y)) + 0.2 * y)
    monotonic = make("monotonic", trend="ascending", max_bins=3)
    cells = make("frequency", n_bins=1024).fit_transform(X)
    coarse, refined = (monotonic.fit(values, y).partitions_["x0"] for values in (cells, X))
    assert information_value(refined.counts[:-1]) > information_value(coarse.counts[:-1])
    with cutwise.config_context(backend="rust"):
        assert monotonic.fit(X, y).partitions_["x0"] == refined
