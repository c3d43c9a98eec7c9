"""The joint fit's families, pairs, sharp terms and fuzzy sets.

The kernel is compared with its twin and, since twins can share a mistake, with textbook results.
"""

import json
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.base import clone

import cutwise
from cutwise import _core
from cutwise.reference import joint as twin
from reference.test_joint_kernel import TRENDS, ordered, outcomes
from support.joint import joint_model, training

FAMILIES = {
    "normal": {"family": "normal"},
    "binomial": {"family": "binomial"},
    "multinomial": {"family": "multinomial", "n_classes": 3},
    "poisson": {"family": "tweedie", "power": 1},
    "tweedie": {"family": "tweedie", "power": 1.5},
    "gamma": {"family": "tweedie", "power": 2},
    "fraction": {"family": "fraction"},
    "cox": {"family": "cox"},
}
every_family = pytest.mark.parametrize("family", FAMILIES)
both_kernels = pytest.mark.parametrize("by", [_core, twin])


@dataclass
class Problem:
    cells: list
    rules: list
    family: str
    y: np.ndarray
    weights: np.ndarray | None = None
    spans: np.ndarray | None = None
    options: dict = field(default_factory=dict)

    def fit(self, by=_core, threads=1):
        family = FAMILIES[self.family] if isinstance(self.family, str) else self.family
        target = self.y, json.dumps(family), self.weights
        rules, options = json.dumps(self.rules), json.dumps(self.options)
        return by.fit_joint(self.cells, rules, target, options, None, (threads, False), self.spans)

    def of_rows(self, rows):
        cells = [codes[rows] for codes in self.cells]
        weights, spans = (None if one is None else one[rows] for one in (self.weights, self.spans))
        return replace(self, cells=cells, y=self.y[rows], weights=weights, spans=spans)


def drawn(cells, rules, family, signal, rng, weights=None, **options):
    """A problem whose target follows the signal. Poisson's has exposures, and Cox's tied times."""
    spans, means = None, np.exp(np.clip(signal, -3, 3))
    if family == "poisson":
        spans = rng.uniform(0.1, 1.9, len(signal))
        y, weights = rng.poisson(means * spans) / spans, spans * (1 if weights is None else weights)
    elif family == "tweedie":
        y = rng.gamma(rng.poisson(means), 100)
    elif family == "gamma":
        y = rng.gamma(3, means)
    elif family == "fraction":
        y = rng.binomial(6, expit(signal)) / 6
    elif family == "cox":
        event, leaving = rng.exponential(1 / means), rng.exponential(2, len(signal))
        y, spans = (event < leaving).astype(float), np.minimum(event, leaving).round(1)
    else:
        y = outcomes(2 * signal, {"normal": 0, "binomial": 2, "multinomial": 3}[family], rng)
    return Problem(cells, rules, family, y, weights, spans, options)


def fuzzy(n_cells, **more):
    return ordered(n_cells, positions=[float(cell) ** 1.5 for cell in range(n_cells)], **more)


def table(family, n_rows=1500, **options):
    """A product of two numbers, a rule on a number and a category, and missing values."""
    rng = np.random.default_rng(0)
    a, b, c, level = (rng.integers(0, size, n_rows, "u1") for size in (9, 7, 10, 5))
    signal = (a / 4 - 1) * (b / 3 - 1) + a / 8 + 1.5 * ((c > 5) & (level % 2 == 0)) - 1
    rules = [fuzzy(8, n_aside=1), fuzzy(7), ordered(10), {"n_cells": 5}]
    return drawn([a, b, c, level], rules, family, signal, rng, **options)


def degrees(axis, rule, codes):
    """Each row's degree in each bin or set, and in each code set aside."""
    if axis.dtype.kind == "f":
        ordinary = np.array(
            [np.interp(rule["positions"], axis, one) for one in np.eye(len(axis))]
        ).T
    else:
        ordinary = np.eye(axis.max(initial=0) + 1)[axis]
    n_aside = rule.get("n_aside", 0)
    aside = np.pad(np.eye(n_aside), [(0, 0), (ordinary.shape[1], 0)])
    return np.vstack([np.pad(ordinary, [(0, 0), (0, n_aside)]), aside])[codes]


def design_and_terms(result, rules, cells):
    designs, terms = list(map(degrees, result["bins"], rules, cells)), list(result["terms"])
    for places, axes, values in result["pairs"]:
        down, across = (
            degrees(axis, rules[at], cells[at]) for at, axis in zip(places, axes, strict=True)
        )
        designs.append((down[:, :, None] * across[:, None]).reshape(len(down), -1))
        terms.append(values.reshape(designs[-1].shape[1], -1))
    return np.hstack(designs), np.vstack(terms)


def scores(result, rules, cells):
    design, terms = design_and_terms(result, rules, cells)
    return result["intercept"] + design @ terms


def structure(result):
    pairs = [
        (list(places), [axis.tolist() for axis in axes]) for places, axes, _ in result["pairs"]
    ]
    return [axis.tolist() for axis in result["bins"]], pairs


def numbers(result):
    of_pairs = [values for _, _, values in result["pairs"]]
    parts = [*result["terms"], *of_pairs, result["intercept"], np.log(result["dispersion"])]
    return np.concatenate(parts, axis=None)


def are_alike(first, second):
    return structure(first) == structure(second) and np.allclose(
        numbers(first), numbers(second), rtol=0, atol=1e-6
    )


def assert_alike(first, second, tolerance=1e-6):
    assert structure(first) == structure(second)
    np.testing.assert_allclose(numbers(first), numbers(second), rtol=0, atol=tolerance)


def some_axis(rule, rng):
    n_cells, size = rule["n_cells"], min(rule["n_cells"], rng.integers(2, 4))
    if "positions" in rule:
        return {"peaks": np.sort(rng.choice(rule["positions"], size, replace=False)).tolist()}
    bins = rng.integers(0, 3, n_cells)
    return {"bins": (np.sort(bins) if rule.get("ordered") else bins).tolist()}


@st.composite
def problems(draw):
    # One seed makes all choices, since hypothesis's own favour the first of each list.
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    family, n_rows = one_of(*FAMILIES), one_of(150, 600, 600)
    cells, rules, shapes = [], [], []
    for _ in range(one_of(2, 3, 3, 4)):
        n_cells = one_of(10, 7, 7, 4, 4, 2, 1)
        rule = one_of(ordered(n_cells), fuzzy(n_cells), {"n_cells": n_cells})
        rule["n_aside"] = one_of(0, 0, 0, 1, 2, 5)
        rule["limits"] = one_of({}, {}, {"max_bins": 3}, {"min_share": 0.15, "yields": True})
        if family != "multinomial" and one_of(False, False, True):
            rule["trend"] = one_of(*TRENDS)
        if one_of(False, False, False, False, True):
            rule |= some_axis(rule, rng)
        size = n_cells + rule["n_aside"]
        codes = rng.choice(size, n_rows, p=rng.dirichlet(np.full(size, one_of(1, 5))))
        shape = one_of(rng.normal(size=size), np.linspace(-1.5, 1.5, size), np.arange(size) > 2)
        cells.append(codes.astype(one_of("u1", "u2")))
        rules.append(rule)
        shapes.append(shape[codes])
    signal = sum(one_of(0.0, 0.5, 1.0) * shape for shape in shapes)
    signal += one_of(0, 1, 1.5) * shapes[0] * shapes[1] + one_of(0, 1) * shapes[1] * shapes[-1]
    pairs = []
    for _ in range(one_of(0, 0, 1, 2)):
        places = rng.choice(len(cells), 2, replace=False).tolist()
        axes = [one_of(None, some_axis(rules[at], rng)) for at in places]
        if all(set(places) != set(pair["columns"]) for pair in pairs):
            pairs.append({"columns": places, "axes": axes})
    weights = one_of(None, rng.random(n_rows) * rng.integers(0, 4, n_rows))
    options = {"max_pairs": one_of(0, 1, 9, 9), "sharp": one_of(False, True), "pairs": pairs}
    return drawn(cells, rules, family, signal, rng, weights, penalty=one_of(0.05, 2), **options)


def is_on_a_knife_edge(problem, found):
    """Whether the kernel itself changes its mind when weights change in their tenth digit."""
    rng, weights = np.random.default_rng(0), 1 if problem.weights is None else problem.weights
    nudged = (weights * rng.normal(1, 1e-10, len(problem.y)) for _ in range(8))
    return any(not are_alike(replace(problem, weights=one).fit(), found) for one in nudged)


@pytest.mark.slow
@settings(max_examples=max(60, settings().max_examples))
@given(problems())
def test_the_twin_agrees(problem):
    found, expected = problem.fit(), problem.fit(twin)
    if not are_alike(found, expected) and is_on_a_knife_edge(problem, found):
        reject()
    assert_alike(found, expected)


@every_family
def test_the_twin_finds_the_same_true_pairs(family):
    problem = table(family, max_pairs=5, sharp=True)
    found = problem.fit()
    pairs = [sorted(places) for places, _, _ in found["pairs"]]
    # Three classes are ranges of the signal, so their log-odds bend, and hold further pairs.
    assert sorted(pairs[:2] if family == "multinomial" else pairs) == [[0, 1], [2, 3]]
    assert_alike(found, problem.fit(twin))


@pytest.mark.slow
@pytest.mark.parametrize("rule", [ordered(45), fuzzy(45, trend="unimodal"), {"n_cells": 45}])
def test_the_twin_agrees_on_coarse_cells(rule):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 45, 2000, "u1"), rng.integers(0, 3, 2000, "u1")
    problem = drawn([a, b], [rule, ordered(3)], "normal", np.sin(a / 15) * b, rng, max_pairs=1)
    found = problem.fit()
    assert found["pairs"]
    assert_alike(found, problem.fit(twin))


def first_test_factor(counts):
    """The greatest log Bayes factor of a pair, from two normal densities of its cells' scores.

    ``counts`` has each cell's weight of each class. There are three cells along each column, so
    every direction takes part, and none needs to be found. The model is still at odds of 1.
    """
    totals = counts.sum(axis=2)
    h, means = totals.ravel() / 4, 2 * (np.diff(counts, axis=2)[:, :, 0] / totals).ravel()
    walks, anything = [], []
    for weights in (totals.sum(axis=1), totals.sum(axis=0)):
        shares, pairs = weights / weights.sum(), weights[:-1] + weights[1:]
        places = np.cumsum([0, *(pairs / pairs.sum() + 1 / 2) / 2])
        centring = np.eye(3) - shares
        walk = centring @ np.minimum.outer(places, places) @ centring.T
        walks.append(walk / (shares @ np.diag(walk)))
        anything.append(np.diag(1 / shares))
    same = np.ones((3, 3))
    without = np.diag(1 / h) + np.kron(anything[0], same) + np.kron(same, anything[1]) - 1
    with_pair = (without + 4 * 0.25**step * np.kron(*walks) for step in range(9))
    best = max(multivariate_normal.logpdf(means, cov=covariance) for covariance in with_pair)
    return best - multivariate_normal.logpdf(means, cov=without)


@both_kernels
@pytest.mark.parametrize("seed", range(3))
def test_a_pair_is_added_just_when_its_bayes_factor_is_above_the_bar(by, seed):
    rng = np.random.default_rng(seed)
    totals, excess = rng.uniform(100, 300, (3, 3)), rng.normal(size=(3, 3))
    # Every margin has as many events as others, so the main effects stay at 0.
    excess -= excess.mean(axis=0)
    excess -= excess.mean(axis=1, keepdims=True)
    excess /= np.abs(excess).max()

    def counts(size):
        return np.stack([totals / 2 - size * excess, totals / 2 + size * excess], axis=2)

    def pairs_found(size):
        a, b, y = np.indices((3, 3, 2), "u2").reshape(3, -1)
        problem = Problem([a, b], [ordered(3)] * 2, "binomial", y, counts(size).ravel())
        return replace(problem, options={"max_pairs": 1}).fit(by)["pairs"]

    at_the_bar = brentq(lambda size: first_test_factor(counts(size)) - 2, 0, 50)
    assert not pairs_found(0.9999 * at_the_bar)
    assert pairs_found(1.0001 * at_the_bar)


@both_kernels
def test_a_line_s_values_are_those_of_least_squares(by):
    rng = np.random.default_rng(0)
    codes, peaks = rng.integers(0, 13, 400, "u1"), np.array([0.5, 7.0, 20.0, 30.0])
    rule, y, weights = (
        fuzzy(12, n_aside=1, peaks=peaks.tolist()),
        np.sin(codes / 3),
        rng.random(400),
    )
    # With so much weight, the smooth model is the target itself.
    result = Problem([codes], [rule], "normal", y, 1e6 * weights).fit(by)
    roots = np.sqrt(weights)
    expected = np.linalg.lstsq(roots[:, None] * degrees(peaks, rule, codes), roots * y)[0]
    np.testing.assert_allclose(result["intercept"] + result["terms"][0][:, 0], expected, atol=1e-6)


@both_kernels
@pytest.mark.parametrize("axis", [{"bins": [0, 0, 1, 1, 1, 2]}, {"peaks": [0.0, 4.0, 10.0]}])
def test_a_grid_s_values_are_those_of_least_squares(by, axis):
    rng = np.random.default_rng(0)
    cells = list(np.indices((6, 5), "u1").reshape(2, -1))
    rules = [fuzzy(6) if "peaks" in axis else ordered(6), fuzzy(4, n_aside=1)]
    y, weights = rng.normal(size=30), 1e6 * np.outer(rng.random(6) + 1, rng.random(5) + 1).ravel()
    pair = {"columns": [0, 1], "axes": [axis, {"peaks": [0.5, 5.0]}]}
    result = Problem(cells, rules, "normal", y, weights, options={"pairs": [pair]}).fit(by)
    design, roots = design_and_terms(result, rules, cells)[0], np.sqrt(weights)
    expected = design @ np.linalg.lstsq(roots[:, None] * design, roots * y)[0]
    assert [one.tolist() for one in result["pairs"][0][1]] == [*axis.values(), [0.5, 5.0]]
    np.testing.assert_allclose(scores(result, rules, cells)[:, 0], expected, atol=1e-3)


@pytest.mark.parametrize("family", ["poisson", "tweedie", "gamma", "fraction", "cox"])
def test_with_much_weight_the_terms_have_the_greatest_likelihood(family):
    rng = np.random.default_rng(0)
    cells, rules = list(rng.integers(0, 3, (2, 300), "u1")), [ordered(3, fixed=True)] * 2
    problem = drawn(cells, rules, family, cells[0] / 2 - cells[1] % 2, rng, np.full(300, 1e6))
    design = np.column_stack([np.ones(300), *(np.eye(3)[codes, 1:] for codes in cells)])
    y, times = problem.y / (1 if family in ("fraction", "cox") else problem.y.mean()), problem.spans

    def loss(terms):
        s = design @ terms
        if family == "cox":
            return y @ (np.log((times >= times[:, None]) @ np.exp(s)) - s)
        by_row = {
            "poisson": np.exp(s) - y * s,
            "tweedie": 2 * np.exp(s / 2) + 2 * y * np.exp(-s / 2),
            "gamma": s + y * np.exp(-s),
            "fraction": np.logaddexp(0, s) - y * s,
        }
        return problem.weights @ by_row[family] / 1e6

    expected = design @ minimize(loss, np.zeros(5)).x
    found = scores(problem.fit(), rules, cells)[:, 0]
    if family == "cox":
        found, expected = found - found.mean(), expected - expected.mean()
    elif family != "fraction":
        expected += np.log(problem.y.mean())
    np.testing.assert_allclose(found, expected, atol=0.01)


@given(problems())
def test_a_trend_holds_for_the_whole_model_and_axes_keep_their_limits(problem):
    result, rules = problem.fit(), problem.rules
    given_pairs = {tuple(pair["columns"]): pair["axes"] for pair in problem.options["pairs"]}
    assert (
        sum(tuple(pair[0]) not in given_pairs for pair in result["pairs"])
        <= problem.options["max_pairs"]
    )
    for places, axes, _ in result["pairs"]:
        for at, axis, asked in zip(
            places, axes, given_pairs.get(tuple(places), [None] * 2), strict=True
        ):
            n_bins = len(axis) if axis.dtype.kind == "f" else axis.max() + 1
            assert asked or n_bins <= rules[at]["limits"].get("max_bins", np.inf)
    for at, rule in enumerate(rules):
        if rule.get("ordered") and "trend" in rule:
            cells = [codes[:40].repeat(rule["n_cells"]) for codes in problem.cells]
            cells[at] = np.tile(np.arange(rule["n_cells"]), 40)
            moves = np.diff(scores(result, rules, cells).reshape(40, -1))
            for of_row in moves:
                signs = "".join("+" if move > 0 else "-" for move in of_row if abs(move) > 1e-9)
                peak, valley = "-+" not in signs, "+-" not in signs
                holds = [peak and valley, "-" not in signs, "+" not in signs, peak, valley]
                assert [*holds, peak or valley][TRENDS.index(rule["trend"])]


@every_family
def test_the_order_of_rows_and_the_threads_change_no_bit(family):
    rng = np.random.default_rng(1)
    problem = table(family, 35_000, weights=rng.random(35_000), max_pairs=3, sharp=True)
    found = problem.fit()
    assert found["pairs"]
    assert_alike(problem.of_rows(rng.permutation(35_000)).fit(threads=3), found, 0)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "poisson"])
def test_a_whole_weight_equals_repeats(family):
    problem, counts = table(family, max_pairs=3, sharp=True), np.arange(1500) % 4
    repeated = problem.of_rows(np.arange(1500).repeat(counts))
    assert_alike(replace(problem, weights=counts.astype(float)).fit(), repeated.fit(), 0)


@both_kernels
@pytest.mark.parametrize("family", ["normal", "gamma", "fraction", "cox"])
def test_a_target_of_zeros_has_no_terms_and_no_dispersion(by, family):
    problem = table(family, 100, max_pairs=3, sharp=True, pairs=[{"columns": [0, 1]}])
    result = replace(problem, y=np.zeros(100)).fit(by)
    assert not result["pairs"]
    assert not np.vstack(result["terms"]).any()
    assert np.isfinite(result["intercept"]).all()
    assert result["dispersion"] == 0


@both_kernels
def test_a_pair_keeps_given_bins_that_have_no_rows(by):
    problem, bins = table("normal"), [0, 0, 1, 1, 1, 1, 2, 2, 2, 3]
    problem = problem.of_rows(~np.isin(problem.cells[2], [2, 9]))
    result = replace(problem, **with_pair({"bins": bins}, None, columns=[2, 3])).fit(by)
    ((_, (first, second), terms),) = result["pairs"]
    assert first.tolist() == bins
    assert terms.size == 4 * (second.max() + 1)


def test_a_sharp_pair_may_have_a_column_whose_cells_are_all_set_aside():
    a, b = np.indices((2, 2), "u1").reshape(2, -1)
    rules, weights = [ordered(1, n_aside=2), ordered(2)], 100.0 * np.arange(1, 5)
    options = {"pairs": [{"columns": [0, 1]}], "sharp": True}
    problem = Problem([a + 1, b], rules, "normal", 1.0 * (a == b), weights, options=options)
    found = problem.fit()
    assert found["pairs"]
    assert_alike(found, problem.fit(twin))


def with_pair(*axes, columns=(0, 1)):
    return {"options": {"pairs": [{"columns": columns, "axes": axes or [None, None]}]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"family": {"family": "tweedie", "power": 3}}, "takes no target"),
        ({"family": {"family": "tweedie"}}, "bad family"),
        ({"family": "gamma", "y": np.array([1, -1.0, 0])}, "no target from -1 to 1"),
        ({"family": "fraction", "y": np.array([1, 2.0, 0])}, "no target from 0 to 2"),
        ({"family": "cox"}, "every row needs its span"),
        ({"family": "cox", "spans": np.array([1, np.nan, 2])}, "times must be finite"),
        ({"family": "poisson", "spans": np.ones(2)}, "every row needs its span"),
        ({"family": "poisson", "spans": -np.ones(3)}, "exposures must be finite and not negative"),
        ({"rules": [ordered(2, positions=[1, 1]), ordered(2)]}, "must increase"),
        ({"rules": [ordered(2, positions=[1]), ordered(2)]}, "must increase"),
        ({"rules": [ordered(2, peaks=[1, 2]), ordered(2)]}, "need positions"),
        ({"rules": [fuzzy(2, peaks=[]), ordered(2)]}, "increasing numbers"),
        ({"rules": [fuzzy(2, peaks=[2, 1]), ordered(2)]}, "increasing numbers"),
        ({"rules": [fuzzy(2, fixed=True), ordered(2)]}, "without given bins"),
        ({"rules": [fuzzy(2000), ordered(2)]}, "at most 1024 ordered cells"),
        (with_pair(columns=[0, 0]), "two of the columns"),
        (with_pair(columns=[0, 2]), "two of the columns"),
        (with_pair({"bins": [0]}, None), "each of its 2 cells"),
        (with_pair({"bins": [0, 10**9]}, None), "a bin below 200"),
        (with_pair({"bins": [1, 0]}, None), "must not decrease"),
        (with_pair(None, {"peaks": [0, 1]}), "need positions"),
        (with_pair(None, {"cuts": [0]}), "unknown variant"),
        ({"options": {"max_pairs": 10**6}}, "at most 1000 pairs"),
        ({"options": {"min_cell_gain": -1}}, "min_cell_gain must be 0 or more"),
    ],
)
def test_bad_input_is_named(change, message):
    cells, y = [np.array([0, 1, 1], "u1"), np.array([0, 1, 0], "u1")], np.array([0.0, 1, 1])
    with pytest.raises(ValueError, match=message):
        replace(Problem(cells, [fuzzy(2), ordered(2)], "normal", y), **change).fit()


@settings(max_examples=max(150, settings().max_examples))
@given(problems(), st.sampled_from([1, 2, 3, 8, 30]), st.sampled_from([1, 1e-30, 1e30]))
def test_a_few_rows_of_any_weight_give_finite_terms(problem, n_rows, weight):
    problem = replace(problem.of_rows(slice(n_rows)), weights=np.full(n_rows, float(weight)))
    result = problem.fit()
    assert np.isfinite(scores(result, problem.rules, problem.cells)).all()


@pytest.mark.slow
@pytest.mark.parametrize("case", ["multinomial", "cox"])
def test_the_numpy_backend_fits_the_same_model(case):
    model, data = joint_model(case), training(case)
    with cutwise.config_context(backend="numpy"):
        other = clone(model).fit(**data)
    terms = (one.predictor_.model.terms for one in (model, other))
    for found, expected in zip(*terms, strict=True):
        np.testing.assert_allclose(found.values, expected.values, rtol=0, atol=1e-6)
