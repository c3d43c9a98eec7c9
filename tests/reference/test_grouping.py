"""MODL value grouping against its twin, brute force and planted groups."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cutwise import _core
from cutwise.reference import _kernels as twins
from cutwise.reference.merging import modl_interval_cost
from cutwise.reference.segments import ln_groupings

LIMITS = st.sampled_from(
    [{}, {}, {"max_bins": 1}, {"max_bins": 2}, {"min_weight": 40}, {"min_share": 0.2}]
)
SEEDS = st.integers(0, 2**32)


def group(counts, limits=None, kernels=_core):
    counts = np.ascontiguousarray(counts, float)
    return kernels.group_levels(counts, json.dumps(limits or {}), (1, False))


def random_table(rng, n_levels, n_classes):
    shares = rng.dirichlet(np.full(n_classes, rng.choice([0.3, 1, 5])), n_levels)
    return rng.multinomial(rng.integers(1, rng.choice([10, 60, 300]), n_levels), shares)


def planted_table(n_levels, n_classes, n_groups, level_size):
    rng = np.random.default_rng(0)
    truth = np.arange(n_levels) % n_groups
    shares = rng.dirichlet(np.ones(n_classes), n_groups)[truth]
    return rng.multinomial(rng.integers(level_size, 2 * level_size, n_levels), shares), truth


@cache
def set_partitions(n_levels):
    if n_levels == 1:
        return np.zeros((1, 1), int)
    shorter = set_partitions(n_levels - 1)
    return np.array([[*groups, last] for groups in shorter for last in range(groups.max() + 2)])


def costs(counts, groupings):
    """The MODL cost of each grouping, less the constant ln V."""
    counts, groupings = counts[:, counts.any(axis=0)], np.asarray(groupings, int)
    tables = np.eye(groupings.max() + 1)[groupings].transpose(0, 2, 1) @ counts
    priors = ln_groupings(len(counts), groupings.max() + 1)[groupings.max(axis=1) + 1]
    return priors + modl_interval_cost(tables).sum(axis=1)


def test_the_prior_counts_the_set_partitions():
    n_groups = set_partitions(7).max(axis=1) + 1
    assert_allclose(np.exp(ln_groupings(7, 7)), np.bincount(n_groups).cumsum())
    assert len(n_groups) == 877


@given(SEEDS, st.integers(1, 25), st.integers(1, 5), LIMITS, st.sampled_from([1, 0.25, 1000]))
def test_the_twins_agree(seed, n_levels, n_classes, limits, weight):
    counts = weight * random_table(np.random.default_rng(seed), n_levels, n_classes)
    assert_array_equal(group(counts, limits), group(counts, limits, twins), strict=True)


def test_the_twins_agree_where_levels_share_cells():
    counts, _ = planted_table(700, 2, 4, 200)
    assert_array_equal(group(counts, {"max_bins": 6}), group(counts, {"max_bins": 6}, twins))


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_search_mostly_finds_the_best_of_all_groupings(n_classes):
    rng, excesses = np.random.default_rng(0), []
    for _ in range(200):
        counts = random_table(rng, rng.integers(3, 8), n_classes)
        least = costs(counts, set_partitions(len(counts))).min()
        excesses.append(costs(counts, [group(counts)])[0] - least)
    rate = np.mean(np.array(excesses) < 1e-8)
    print(f"found the optimum in {rate:.1%}; the worst excess was {max(excesses):.2f} nats")
    assert min(excesses) > -1e-8
    assert rate > 0.95


@given(SEEDS, st.integers(1, 40), st.integers(2, 5), LIMITS)
def test_limits_hold(seed, n_levels, n_classes, limits):
    counts = random_table(np.random.default_rng(seed), n_levels, n_classes)
    sizes = np.bincount(group(counts, limits), counts.sum(axis=1))
    least = max(1, limits.get("min_weight", 0), limits.get("min_share", 0) * counts.sum() - 1e-9)
    assert len(sizes) <= limits.get("max_bins", n_levels)
    assert len(sizes) == 1 or sizes.min() >= least


@given(SEEDS, st.integers(1, 40), st.integers(2, 5), LIMITS)
def test_the_order_of_classes_and_absent_ones_change_nothing(seed, n_levels, n_classes, limits):
    rng = np.random.default_rng(seed)
    counts = random_table(rng, n_levels, n_classes)
    shuffled = rng.permutation(np.column_stack([counts, np.zeros(n_levels)]), axis=1)
    assert_array_equal(group(shuffled, limits), group(counts, limits))


@pytest.mark.parametrize("n_classes", [2, 3, 10])
@pytest.mark.parametrize(("n_levels", "level_size"), [(500, 40), (1000, 1), (2000, 10)])
def test_noise_and_ids_give_one_group(n_classes, n_levels, level_size):
    shares = np.full(n_classes, 1 / n_classes)
    assert not group(np.random.default_rng(0).multinomial(level_size, shares, n_levels)).any()


@pytest.mark.parametrize(("n_classes", "n_groups"), [(2, 3), (3, 4), (10, 8)])
def test_many_levels_are_grouped_at_least_as_well_as_they_were_planted(n_classes, n_groups):
    counts, truth = planted_table(2000, n_classes, n_groups, 30)
    found, planted = costs(counts, [group(counts), truth])
    assert found <= planted + 1e-6


@pytest.mark.parametrize("kernels", [_core, twins])
def test_empty_input(kernels):
    assert len(group(np.zeros((0, 2)), kernels=kernels)) == 0
    with pytest.raises(ValueError, match="a level has no rows"):
        group([[1, 2], [0, 0]], kernels=kernels)


@pytest.mark.parametrize("count", [-1, np.nan, np.inf])
def test_bad_counts_are_refused(count):
    with pytest.raises(ValueError, match="must be from 0 to"):
        group([[1, 2], [3, count]])
