"""The kernels against their definitions, and the Rust ones against their numpy twins."""

import itertools
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, Ridge, lars_path
from sklearn.model_selection import cross_val_predict

from cutwise import _core
from cutwise._models.networks.data import Scaling
from cutwise._models.networks.training import LOO_ALPHAS, Layer
from cutwise.reference import networks as reference

ONE_THREAD = (1, False)


rust_opelm, twin_opelm, rust_elm, twin_elm = (
    partial(kernel, effort=ONE_THREAD)
    for kernel in (_core.fit_opelm, reference.fit_opelm, _core.fit_elm, reference.fit_elm)
)
each_opelm = pytest.mark.parametrize("fit", [rust_opelm, twin_opelm], ids=["rust", "numpy"])
each_elm = pytest.mark.parametrize("fit", [rust_elm, twin_elm], ids=["rust", "numpy"])


def linear_layer(inputs):
    return Layer.draw(inputs, np.random.RandomState(0), n_linear=inputs.shape[1])


def problem(seed, n_rows, n_inputs, n_targets, n_neurons, kind="normal"):
    random = np.random.RandomState(seed)
    X = random.normal(size=(n_rows, n_inputs))
    targets = np.sin(X @ random.normal(size=(n_inputs, n_targets)))
    targets += 0.3 * random.normal(size=targets.shape)
    if kind == "memberships":
        X = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
    elif kind == "one-hot":
        X = np.eye(n_inputs)[X.argmax(axis=1)]
    elif kind == "repeated":
        X = np.column_stack([X, -3 * X[:, 0], np.full(n_rows, 0.1)])
    inputs = Scaling.fit(X).apply(X)
    layer = Layer.draw(inputs, random, n_linear=X.shape[1], n_tanh=n_neurons, n_gaussian=n_neurons)
    return layer, inputs, targets


problems = st.builds(
    problem,
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([2, 3, 8, 31, 33, 80, 300]),
    n_inputs=st.integers(1, 5),
    n_targets=st.integers(1, 4),
    n_neurons=st.integers(0, 10),
    kind=st.sampled_from(["normal", "memberships", "one-hot", "repeated"]),
)
penalties = st.sampled_from([[0.0], [0.5], [0.0, 0.01, 10.0]])


def refitted_residuals(hidden, targets, alpha):
    """Each row's residual under least squares on the other rows."""
    n_rows, n_neurons = hidden.shape
    design = np.column_stack([np.ones(n_rows), hidden])
    design = np.vstack([design, np.sqrt(alpha) * np.eye(n_neurons + 1)[1:]])
    padded = np.vstack([targets, np.zeros((n_neurons, targets.shape[1]))])
    residuals = np.empty_like(targets)
    for row in range(n_rows):
        weights = np.linalg.lstsq(np.delete(design, row, 0), np.delete(padded, row, 0))[0]
        residuals[row] = targets[row] - design[row] @ weights
    return residuals


@given(problems)
def test_hidden_outputs_match_the_twin(problem):
    layer, inputs, _ = problem
    inputs = np.vstack([inputs, 50 * inputs[:1], np.full_like(inputs[:1], 1e100)])
    outputs = _core.network_outputs(
        layer, inputs, np.eye(len(layer)), np.zeros(len(layer)), ONE_THREAD
    )
    assert_allclose(outputs, reference.hidden_outputs(layer, inputs), atol=1e-13)


@given(problems, penalties)
def test_opelm_matches_the_twin(problem, alphas):
    (weights, intercept, alpha), ranking, errors, residuals = rust_opelm(*problem, alphas)
    solution, twin_ranking, twin_errors, twin_residuals = twin_opelm(*problem, alphas)
    # The last neurons are all but dependent, and there rounding may change the order.
    compared = max(len(weights), len(ranking) // 2)
    assert ranking[:compared] == twin_ranking[:compared]
    assert_allclose(errors[: compared + 1], twin_errors[: compared + 1], rtol=1e-5)
    assert alpha == solution[2]
    assert_allclose(weights, solution[0], rtol=1e-5, atol=1e-8)
    assert_allclose(intercept, solution[1], rtol=1e-5, atol=1e-8)
    assert_allclose(residuals, twin_residuals, rtol=1e-5, atol=1e-7)


@given(problems, penalties)
def test_elm_matches_the_twin(problem, alphas):
    layer, inputs, targets = problem
    layer = Layer.draw(inputs, np.random.RandomState(0), n_tanh=len(layer.biases) + 1)
    (*solution, alpha), residuals = rust_elm(layer, inputs, targets, alphas)
    (*twin_solution, twin_alpha), twin_residuals = twin_elm(layer, inputs, targets, alphas)
    assert alpha == twin_alpha
    assert_allclose(residuals, twin_residuals, rtol=1e-3, atol=1e-5)
    assert_allclose(
        reference.network_outputs(layer, inputs, *solution, ONE_THREAD),
        reference.network_outputs(layer, inputs, *twin_solution, ONE_THREAD),
        atol=1e-5,
    )


@each_opelm
@pytest.mark.parametrize("alpha", [0.0, 0.3])
@pytest.mark.parametrize(
    ("n_rows", "n_inputs", "n_neurons", "kind"),
    [(40, 3, 6, "normal"), (40, 3, 6, "memberships"), (60, 1, 20, "normal"), (12, 3, 20, "normal")],
)
def test_press_equals_refitting_without_each_row(fit, alpha, n_rows, n_inputs, n_neurons, kind):
    layer, inputs, targets = problem(0, n_rows, n_inputs, 2, n_neurons, kind)
    (weights, _, _), ranking, errors, residuals = fit(layer, inputs, targets, [alpha])
    ranked = reference.hidden_outputs(layer, inputs)[:, ranking]
    # With a neuron for each of its rows, a refit has no unique solution.
    lengths = range(min(len(ranking) + 1, n_rows - 1))
    refitted = [refitted_residuals(ranked[:, :length], targets, alpha) for length in lengths]
    assert_allclose(errors[: len(lengths)], np.mean(np.square(refitted), axis=(1, 2)), rtol=1e-5)
    assert errors[len(weights)] == pytest.approx(errors.min())
    assert_allclose(residuals, refitted[len(weights)], atol=1e-8)


@each_opelm
def test_a_neuron_for_one_row_does_not_end_the_ranking(fit):
    random = np.random.RandomState(0)
    inputs = np.column_stack([np.eye(30)[0], random.normal(size=(30, 3))])
    targets = inputs @ [[30.0], [2.0], [1.0], [0.5]] + 0.01 * random.normal(size=(30, 1))
    (weights, _, _), ranking, errors, _ = fit(linear_layer(inputs), inputs, targets, [0.0])
    assert ranking[0] == 0
    refitted = [refitted_residuals(inputs[:, ranking[:k]], targets, 0.0) for k in range(5)]
    assert_allclose(errors, np.mean(np.square(refitted), axis=(1, 2)))
    assert len(weights) > 1


@each_opelm
@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_kept_neurons_get_the_ridge_weights(fit, alpha):
    layer, inputs, targets = problem(1, 700, 3, 2, 10)
    (weights, intercept, _), ranking, _, _ = fit(layer, inputs, targets, [alpha])
    kept = reference.hidden_outputs(layer, inputs)[:, ranking[: len(weights)]]
    ridge = Ridge(alpha, solver="svd").fit(kept, targets)
    assert_allclose(weights, ridge.coef_.T, rtol=1e-7)
    assert_allclose(intercept, ridge.intercept_, rtol=1e-7)


@each_opelm
def test_loo_takes_the_penalty_of_least_error(fit):
    arguments = problem(2, 40, 3, 1, 15)
    least = [fit(*arguments, [alpha])[2].min() for alpha in LOO_ALPHAS]
    assert fit(*arguments, LOO_ALPHAS)[0][2] == LOO_ALPHAS[np.argmin(least)] > 0


@each_opelm
@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_one_target_is_lars_until_a_coefficient_changes_sign(fit, seed):
    if seed is None:
        hidden, target = load_diabetes(return_X_y=True)
    else:
        layer, inputs, targets = problem(seed, 200, 8, 1, 8)
        hidden, target = reference.hidden_outputs(layer, inputs), targets[:, 0]
    unit = (hidden - hidden.mean(axis=0)) / hidden.std(axis=0)
    _, order, coefficients = lars_path(unit, target - target.mean(), method="lar")
    flips = (coefficients[:, :-1] * coefficients[:, 1:] < 0).any(axis=0)
    agreed = np.argmax(flips) + 1 if flips.any() else len(order)
    assert agreed >= 5
    ranking = fit(linear_layer(hidden), hidden, target[:, None], [0.0])[1]
    assert ranking[:agreed] == order[:agreed]


@each_opelm
@pytest.mark.parametrize("n_targets", [1, 3])
def test_entered_neurons_stay_equally_and_most_correlated(fit, n_targets):
    """Walks the published path along the ranking, with each step found from all sign vectors."""
    layer, inputs, targets = problem(3, 150, 6, n_targets, 12)
    ranking = fit(layer, inputs, targets, [0.0])[1]
    assert sorted(ranking) == list(range(len(layer)))
    hidden = reference.hidden_outputs(layer, inputs)
    hidden, targets = ((a - a.mean(axis=0)) / a.std(axis=0) for a in (hidden, targets))
    signs = np.array(list(itertools.product([-1, 1], repeat=n_targets)))
    fitted = np.zeros_like(targets)
    for count, neuron in enumerate(ranking):
        if count:
            entered = hidden[:, ranking[:count]]
            direction = entered @ np.linalg.lstsq(entered, targets)[0] - fitted
            level = np.abs(entered[:, 0] @ (targets - fitted)).sum()
            gap = level - signs @ (hidden[:, neuron] @ (targets - fitted))
            steps = gap / (level - signs @ (hidden[:, neuron] @ direction))
            fitted += steps[steps > 0].min() * direction
        norms = np.abs(hidden.T @ (targets - fitted)).sum(axis=1)
        assert_allclose(norms[ranking[: count + 1]], norms.max(), rtol=1e-7)


@each_opelm
@pytest.mark.parametrize(("kind", "rank"), [("memberships", 3), ("one-hot", 3), ("repeated", 4)])
def test_dependent_neurons_are_skipped(fit, kind, rank):
    layer, inputs, targets = problem(4, 50, 4, 2, 0, kind)
    assert len(fit(layer, inputs, targets, [0.0])[1]) == rank


@each_elm
@pytest.mark.parametrize(("n_rows", "n_neurons"), [(400, 15), (10, 40)])
@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_elm_is_least_squares_of_least_norm(fit, n_rows, n_neurons, alpha):
    _, inputs, targets = problem(5, n_rows, 4, 3, 0)
    layer = Layer.draw(inputs, np.random.RandomState(0), n_tanh=n_neurons)
    (weights, intercept, _), _ = fit(layer, inputs, targets, [alpha])
    model = Ridge(alpha) if alpha else LinearRegression()
    model.fit(reference.hidden_outputs(layer, inputs), targets)
    assert_allclose(weights, model.coef_.T, atol=1e-8)
    assert_allclose(intercept, model.intercept_, atol=1e-8)


@each_elm
def test_elm_takes_the_penalty_that_refitting_would(fit):
    _, inputs, targets = problem(6, 30, 3, 2, 0)
    layer = Layer.draw(inputs, np.random.RandomState(0), n_tanh=20)
    hidden = reference.hidden_outputs(layer, inputs)
    errors = [np.mean(refitted_residuals(hidden, targets, alpha) ** 2) for alpha in LOO_ALPHAS]
    assert fit(layer, inputs, targets, LOO_ALPHAS)[0][2] == LOO_ALPHAS[np.argmin(errors)] > 0


@each_elm
@pytest.mark.parametrize(("n_rows", "n_neurons"), [(25, 8), (10, 40)])
@pytest.mark.parametrize("alpha", [0.0, 2.0])
def test_elm_residuals_are_those_of_refitting_without_each_row(fit, n_rows, n_neurons, alpha):
    _, inputs, targets = problem(7, n_rows, 4, 2, 0)
    layer = Layer.draw(inputs, np.random.RandomState(0), n_tanh=n_neurons)
    model = Ridge(alpha) if alpha else LinearRegression()
    hidden = reference.hidden_outputs(layer, inputs)
    expected = targets - cross_val_predict(model, hidden, targets, cv=n_rows)
    assert_allclose(fit(layer, inputs, targets, [alpha])[1], expected, atol=1e-7)


def test_mismatched_arrays_are_errors_not_panics():
    layer, inputs, targets = problem(0, 10, 3, 1, 2)
    with pytest.raises(ValueError, match="does not take 2 inputs"):
        rust_opelm(layer, inputs[:, :2], targets, [0.0])
    with pytest.raises(ValueError, match="a target for each row"):
        rust_elm(layer, inputs, targets[:5], [0.0])
    with pytest.raises(ValueError, match="alpha must be"):
        rust_opelm(layer, inputs, targets, [])
    with pytest.raises(ValueError, match="one output weight per target"):
        _core.network_outputs(layer, inputs, np.ones((1, 1)), np.ones(1), ONE_THREAD)
