"""The kernels for a continuous target: twins, brute force, invariants and refusals."""

import json
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cutwise import _core
from cutwise._data.summaries import Moments, coarse_shares, joined, pooled
from cutwise.reference import _kernels as twins
from support.strategies import ANY_WEIGHTS, ORDINARY_VALUES, WHOLE_WEIGHTS

FAST, PLAIN = (1, False), (1, True)
TRENDS = ["auto", "ascending", "descending", "peak", "valley"]
VARIANCE = {"method": "variance", "limits": {"min_share": 0.05}}
MONOTONIC = {"method": "monotonic", "trend": "auto", "limits": {"min_share": 0.05}}
UNLIMITED = {"method": "variance", "limits": {}}
SETTINGS = {"n_bins": 3, "shoulders": True, "tol": 1e-6, "max_iter": 50}
WITHOUT_TARGET = [
    {"method": "width", "n_bins": 4, "trim": 0.0},
    {"method": "frequency", "n_bins": 4, "count": "rows"},
    {"method": "fixed", "cuts": [-1.0, 0.0, 99.0], "closed": "right"},
    {"method": "kmeans", "n_bins": 3},
    {"method": "mufcm", **SETTINGS},
    {"method": "fcm", "m": 2.0, **SETTINGS},
]
LIMITS = st.fixed_dictionaries(
    {},
    optional={
        "max_bins": st.integers(1, 5),
        "min_weight": st.sampled_from([3, 10]),
        "min_share": st.sampled_from([0.07, 0.25]),
    },
)
SEARCHES = st.fixed_dictionaries(
    {"method": st.just("variance"), "limits": LIMITS}
) | st.fixed_dictionaries(
    {"method": st.just("monotonic"), "limits": LIMITS, "trend": st.sampled_from(TRENDS)}
)


@pytest.fixture(params=[_core, twins], ids=["rust", "numpy"], scope="module")
def kernels(request):
    return request.param


def fit(kernels, spec, x, y, weights=None, special=(), effort=FAST):
    inputs, target = [("x", np.asarray(x, float), special)], (np.asarray(y, float), weights)
    return kernels.fit_amount_columns(inputs, [json.dumps(spec)], target, effort)


def cuts(*arguments, **options):
    return list(fit(*arguments, **options)["cuts"])


def summarize(kernels, x, y, weights=None, max_cells=10**6):
    (fields,) = kernels.summarize_amounts([("x", x, [])], (y, weights), max_cells, FAST)
    return Moments.from_kernel(fields)


def moments_by(codes, n_codes, y, weights):
    """Straight from the definition."""
    rows = np.zeros((n_codes, 3))
    for code in np.unique(codes[weights > 0]):
        amounts, w = y[codes == code], weights[codes == code]
        mean = np.average(amounts, weights=w)
        rows[code] = w.sum(), mean, w @ (amounts - mean) ** 2
    return rows


@st.composite
def samples(draw, weights=ANY_WEIGHTS):
    """Steps with some noise, or none, and targets with few values so that ties occur."""
    pool = np.sort(draw(ORDINARY_VALUES))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.integers(1, 120))
    ranks = rng.integers(0, len(pool), n_rows)
    x, y = pool[ranks], rng.integers(-8, 8, len(pool))[ranks // draw(st.integers(1, 6))] / 4
    y += draw(st.sampled_from([0, 0.25, 2])) * rng.integers(-2, 3, n_rows)
    odd = rng.random(n_rows) < draw(st.sampled_from([0, 0, 0.1, 0.9]))
    x[odd] = rng.choice([np.nan, np.inf, -np.inf, -77.5], odd.sum())
    pool = draw(st.none() | st.lists(weights, min_size=1, max_size=4))
    return x, y, None if pool is None else rng.choice(pool, n_rows).astype(float)


def large_sample(n_rows=12_000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n_rows)
    y = np.sin(2 * x) + rng.normal(size=n_rows)
    x[:200] = rng.choice([np.nan, np.inf, -np.inf, 0.25], 200)
    return x, y, rng.integers(0, 4, n_rows).astype(float)


def assert_same_fit(found, expected):
    assert list(found["cuts"]) == list(expected["cuts"])
    np.testing.assert_array_equal(found["value_range"], expected["value_range"])
    for field in ("counts", "aside"):
        assert_allclose(found[field], expected[field], rtol=1e-9, atol=1e-9)


@given(SEARCHES | st.sampled_from(WITHOUT_TARGET[:3]), samples())
def test_the_twins_agree(spec, sample):
    assert_same_fit(*(fit(kernels, spec, *sample, special=[-77.5]) for kernels in (_core, twins)))


@pytest.mark.parametrize("overlap", ["width", "deviation", "coverage", "entropy"])
@given(SEARCHES | st.sampled_from(WITHOUT_TARGET[:3]), samples())
def test_the_twins_ramps_are_as_wide(overlap, crisp, sample):
    spec = {"method": "fuzzy-cut", "crisp": crisp, "overlap": overlap}
    ours, twin = (fit(kernels, spec, *sample) for kernels in (_core, twins))
    assert_same_fit(ours, twin)
    assert_allclose(
        *(json.loads(found["sets"][0])["half_widths"] for found in (ours, twin)), rtol=1e-9
    )


@given(samples(), st.sampled_from([2, 5, 1000]), st.integers(0, 120))
def test_summaries_of_parts_merge_to_that_of_the_whole(kernels, sample, max_cells, split):
    x, y, weights = sample
    parts = [
        summarize(kernels, x[rows], y[rows], None if weights is None else weights[rows], max_cells)
        for rows in (slice(split), slice(split, None))
    ]
    merged = Moments.from_kernel(kernels.merge_amount_summaries(parts, max_cells, FAST))
    for found, expected in zip(merged, summarize(twins, *sample, max_cells), strict=True):
        assert_allclose(found, expected, rtol=1e-12, atol=1e-10 * (np.ndim(found) == 2))
    (plain,) = _core.summarize([("x", x, [])], (None, 1, weights), max_cells, FAST)
    assert_array_equal([merged.lows, merged.highs], [plain["lows"], plain["highs"]])


@given(SEARCHES, samples())
def test_a_summary_fits_as_its_rows(kernels, spec, sample):
    found = kernels.fit_amount_summary(summarize(kernels, *sample), False, json.dumps(spec), FAST)
    assert_same_fit(found, fit(_core, spec, *sample))


@given(SEARCHES, samples(WHOLE_WEIGHTS))
def test_weights_are_repeats_in_any_order(spec, sample):
    x, y, weights = sample
    repeats = np.ones(len(x), int) if weights is None else weights.astype(int)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(x)), repeats))
    assert_same_fit(fit(_core, spec, x[rows], y[rows]), fit(_core, spec, *sample))


@given(SEARCHES, samples(), st.sampled_from([(1, 1e9), (1, -1e14), (1e-300, 0), (1e300, 0)]))
def test_the_targets_unit_and_origin_move_no_cut(kernels, spec, sample, change):
    (x, y, weights), (unit, origin) = sample, change
    assert cuts(kernels, spec, x, y * unit + origin, weights) == cuts(_core, spec, *sample)


@pytest.mark.parametrize("spec", [VARIANCE, MONOTONIC, *WITHOUT_TARGET], ids=lambda s: s["method"])
def test_a_large_column_has_the_same_bins_and_true_moments_by_every_path(spec):
    x, y, weights = large_sample()
    found = fit(_core, spec, x, y, weights, special=[0.25])
    n_bins = len(found["cuts"]) + 1
    kinds = [x == -np.inf, x == np.inf, np.isnan(x), x == 0.25]
    codes = np.select(kinds, n_bins + np.arange(4), np.searchsorted(found["cuts"], x, "right"))
    expected = moments_by(codes, n_bins + 4, y, weights)
    assert_allclose(np.append(found["counts"], found["aside"]), expected.ravel(), rtol=1e-10)
    if spec in WITHOUT_TARGET:
        rows = (None, 1, weights)
        plain = _core.fit_columns([("x", x, [0.25])], [json.dumps(spec)], rows, FAST)
        assert (list(found["cuts"]), found["sets"]) == (list(plain["cuts"]), plain["sets"])
    else:
        assert_same_fit(found, fit(_core, spec, x, y, weights, special=[0.25], effort=PLAIN))


def test_the_twins_refine_alike():
    sample, spec = large_sample(), {"method": "variance", "limits": {"max_bins": 4}}
    assert_same_fit(fit(_core, spec, *sample), fit(twins, spec, *sample))


def test_threads_and_layout_change_nothing():
    x, y, weights = large_sample()
    table = np.column_stack([x, -x, x.round(1)])
    inputs, methods = [("x", column, []) for column in table.T], [json.dumps(VARIANCE)] * 3
    together = _core.fit_amount_columns(inputs, methods, (y, weights), (3, False))
    assert_same_fit(together, joined([fit(_core, VARIANCE, x.copy(), y, weights) for x in table.T]))


def every_partition(x, y, limits):
    """Each allowed partition's cuts, means and squared error."""
    for n_cuts in range(limits.get("max_bins", 8)):
        for chosen in combinations([(a + b) / 2 for a, b in pairwise(np.unique(x))], n_cuts):
            sizes, means, squares = moments_by(
                np.searchsorted(chosen, x), n_cuts + 1, y, x * 0 + 1
            ).T
            least = max(limits.get("min_weight", 0), limits.get("min_share", 0) * len(x))
            if not n_cuts or sizes.min() >= least:
                yield list(chosen), means, squares.sum()


def small_sample(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 7, 40)
    return x.astype(float), rng.normal(size=7)[x] + rng.choice([0.1, 0.5, 2]) * rng.normal(size=40)


@given(st.integers(0, 2**32), LIMITS)
def test_variance_has_the_least_criterion(kernels, seed, limits):
    x, y = small_sample(seed)
    best, *_ = min(
        every_partition(x, y, limits),
        key=lambda partition: 40 * np.log(partition[2] / 40) + 3 * len(partition[0]) * np.log(40),
    )
    assert cuts(kernels, {"method": "variance", "limits": limits}, x, y) == best


@given(st.integers(0, 2**32), LIMITS, st.sampled_from(TRENDS))
def test_monotonic_has_the_least_squared_error_in_trend(kernels, seed, limits, trend):
    def follows(means):
        steps = np.sign(np.diff(means))
        return {
            "ascending": (steps > 0).all(),
            "descending": (steps < 0).all(),
            "auto": len(set(steps)) < 2,
            "peak": (np.diff(steps) <= 0).all(),
            "valley": (np.diff(steps) >= 0).all(),
        }[trend]

    x, y = small_sample(seed)
    allowed = [partition for partition in every_partition(x, y, limits) if follows(partition[1])]
    spec = {"method": "monotonic", "trend": trend, "event": None, "limits": limits}
    assert cuts(kernels, spec, x, y) == min(allowed, key=lambda partition: partition[2])[0]


@pytest.mark.parametrize("noise", [0.01, 0.3, 3])
def test_bounds_on_the_number_of_bins_lose_no_optimum(noise):
    rng = np.random.default_rng(0)
    x, y = np.arange(240.0), rng.normal(size=40).repeat(6) + noise * rng.normal(size=240)
    assert cuts(_core, UNLIMITED, x, y) == cuts(twins, UNLIMITED, x, y)


@pytest.mark.parametrize("spec", [VARIANCE, UNLIMITED, MONOTONIC])
def test_a_perfect_fit_takes_no_further_bin(kernels, spec):
    found = fit(kernels, spec, range(8), [100.5] * 4 + [300.5] * 4)
    assert list(found["cuts"]) == [3.5]
    assert list(found["counts"]) == [4, 100.5, 0, 4, 300.5, 0]
    constant = fit(kernels, spec, range(8), [0.1] * 8)
    assert list(constant["counts"]) == [8, 0.1, 0]
    assert list(fit(kernels, spec, [np.nan] * 2, [1.5, 2.5])["counts"]) == [0, 0, 0]


@pytest.mark.parametrize("spec", [VARIANCE, UNLIMITED, MONOTONIC])
def test_sharp_steps_in_a_large_column_are_cut_exactly(spec):
    x = np.random.default_rng(0).permutation(400_000)
    steps = [31_234.5, 100_001.5, 222_222.5, 350_003.5]
    assert cuts(_core, spec, x, 0.1 * np.searchsorted(steps, x)) == steps


@pytest.mark.parametrize("shape", ["normal", "lognormal"])
@pytest.mark.parametrize("n_rows", [100, 1000])
def test_variance_leaves_noise_in_one_bin(shape, n_rows):
    rng = np.random.default_rng(0)
    noise = getattr(rng, shape)(size=(100, n_rows))
    assert sum(not cuts(_core, VARIANCE, rng.random(n_rows), y) for y in noise) >= 90


def test_without_a_least_size_rows_do_not_get_a_bin_each(kernels):
    assert cuts(kernels, UNLIMITED, range(60), np.random.default_rng(0).normal(size=60)) == []


@given(samples(), st.integers(1, 9))
def test_tallies_follow_their_definitions(kernels, sample, n_codes):
    _, y, weights = sample
    codes = np.random.default_rng(0).integers(0, n_codes, len(y)).astype(np.uint32)
    w, labels = np.ones(len(y)) if weights is None else weights, (y > 0).astype(np.uint16)
    found = kernels.tally_amounts(codes, n_codes, (y, weights), FAST)
    assert_allclose(found, moments_by(codes, n_codes, y, w), atol=1e-9)
    by_class = [np.bincount(codes, w * (labels == label), n_codes) for label in range(3)]
    assert_allclose(kernels.tally_codes(codes, n_codes, (labels, 3, weights), FAST).T, by_class)


def test_a_light_outlier_in_the_first_row_costs_no_digits():
    target = np.array([1e12, 1, 2, 3]), np.array([1e-60, 1, 1, 1])
    assert_allclose(_core.tally_amounts(np.zeros(4, np.uint32), 1, target, FAST), [[3, 2, 2]])


def test_pooling_far_from_zero_keeps_the_spread():
    stats = np.array([[1, 1e15 + 1, 0], [0, 0, 0], [3, 1e15 + 5, 2]])
    assert pooled(stats, np.array([1, 0, 1]), 2).tolist() == [[0, 0, 0], [4, 1e15 + 4, 14]]


def test_a_coarse_cell_can_be_replaced_by_its_values():
    x, y = np.arange(1.0, 41), np.repeat([0.5, 1.5], [21, 19])
    coarse = summarize(_core, x, y, max_cells=8)
    cell = np.searchsorted(coarse.highs, 21)
    inside = (coarse.lows[cell] <= x) & (x <= coarse.highs[cell])
    assert coarse.coarseness == coarse_shares(coarse)[cell] == inside.mean()
    finer = coarse.with_cells_split([cell], [summarize(_core, x[inside], y[inside])])
    assert list(_core.fit_amount_summary(finer, False, json.dumps(VARIANCE), FAST)["cuts"]) == [
        21.5
    ]


def test_bad_input_is_refused_by_its_cause(kernels):
    x, codes = np.zeros(2), np.array([0, 3], np.uint32)
    with pytest.raises(ValueError, match="'mdlp' needs classes"):
        fit(kernels, {"method": "mdlp", "criterion": "kononenko", "limits": {}}, x, x)
    with pytest.raises(ValueError, match="'variance' needs a continuous target"):
        kernels.fit_columns([("x", x, [])], [json.dumps(VARIANCE)], (None, 1, None), FAST)
    with pytest.raises(ValueError, match="must be finite"):
        fit(kernels, VARIANCE, x, [0, np.nan])
    with pytest.raises(ValueError, match="squares are too large"):
        summarize(kernels, x, np.array([-1e200, 1e200]))
    with pytest.raises(ValueError, match="code 3 is not one of 3"):
        kernels.tally_amounts(codes, 3, (x, None), FAST)
    with pytest.raises(ValueError, match="code 3 is not one of 3"):
        kernels.tally_codes(codes, 3, (None, 1, None), FAST)


def test_the_core_refuses_arrays_that_do_not_fit_together():
    x, codes = np.arange(4.0), np.zeros(4, np.uint32)
    with pytest.raises(ValueError, match="each of the 4 rows"):
        fit(_core, VARIANCE, x, x[:3])
    with pytest.raises(ValueError, match="each of the 4 rows"):
        _core.tally_codes(codes, 1, (None, 1, x[:3]), FAST)
    with pytest.raises(ValueError, match="over the limit"):
        _core.tally_amounts(codes, 2**32, (x, None), FAST)
    good = summarize(_core, x, x)
    for stats in (good.stats[:3], good.stats[:, :2], -good.stats):
        with pytest.raises(ValueError, match=r"summary|moments"):
            _core.fit_amount_summary(good._replace(stats=stats), False, json.dumps(VARIANCE), FAST)
