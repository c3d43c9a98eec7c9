"""ELM and OP-ELM as a user meets them."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_circles, make_classification
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from cutwise import ELMClassifier, OPELMClassifier, OPELMRegressor, config_context
from hardening.isolation import in_child, needs_fork

X, y = load_iris(return_X_y=True)
NETWORKS = [kind(20, random_state=0) for kind in (ELMClassifier, OPELMClassifier, OPELMRegressor)]


@pytest.fixture(params=NETWORKS, ids=lambda network: type(network).__name__)
def network(request):
    return clone(request.param)


def outputs(network, X):
    return getattr(network, "decision_function", network.predict)(X)


@parametrize_with_checks([ELMClassifier(), OPELMClassifier(), OPELMRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("alpha", [0.0, 0.1, "loo"])
def test_backends_agree(network, alpha):
    X, y = load_wine(return_X_y=True)
    network.set_params(alpha=alpha).fit(X[::2], y[::2])
    with config_context(backend="numpy"):
        twin = clone(network).fit(X[::2], y[::2])
        expected = outputs(twin, X)
    assert (network.n_neurons_, network.alpha_) == (twin.n_neurons_, twin.alpha_)
    assert_allclose(outputs(network, X), expected, atol=1e-8)


@pytest.mark.parametrize("kind", [ELMClassifier, OPELMClassifier])
def test_learns_a_curved_boundary(kind):
    X, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
    assert cross_val_score(kind(30, random_state=0), X, y).mean() > 0.97


def test_noise_is_pruned_and_scores_at_chance():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 5)), np.arange(600) % 2
    assert OPELMClassifier(random_state=0).fit(X, y).n_neurons_ < 20
    folds = ShuffleSplit(5, test_size=0.3, random_state=0)
    assert abs(cross_val_score(OPELMClassifier(random_state=0), X, y, cv=folds).mean() - 0.5) < 0.07


def test_loo_accuracy_is_that_of_refitted_weights():
    network = OPELMClassifier(0).fit(X[:, 1:], y)
    assert network.n_neurons_ == 3
    design, targets = np.column_stack([np.ones(150), X[:, 1:]]), 2 * np.eye(3)[y] - 1
    predicted = [
        np.argmax(row @ np.linalg.lstsq(np.delete(design, i, 0), np.delete(targets, i, 0))[0])
        for i, row in enumerate(design)
    ]
    assert network.loo_accuracy_ == np.mean(predicted == y)


def test_a_linear_target_is_recovered_exactly():
    X = np.random.default_rng(0).normal(size=(100, 3))
    network = OPELMRegressor(random_state=0).fit(X, X @ [1.0, -2.0, 3.0] + 7)
    assert_allclose(network.predict([[10, 10, 10]]), [27])


def test_targets_keep_their_shape_and_unit():
    targets = np.column_stack([X[:, 2], X[:, 3], np.full(150, 0.1)])
    units = np.array([1e-200, 1e200, 1])
    plain = OPELMRegressor(random_state=0).fit(X[:, :2], targets).predict(X[:, :2])
    scaled = OPELMRegressor(random_state=0).fit(X[:, :2], targets * units).predict(X[:, :2])
    assert_allclose(scaled / units, plain)
    assert_array_equal(plain[:, 2], 0.1)
    assert OPELMRegressor().fit(X, targets[:, :1]).predict(X).shape == (150, 1)


@pytest.mark.parametrize(("unit", "origin"), [(1e-300, 0), (1e300, 0), (1e3, 1.7e9)])
def test_unit_and_origin_do_not_matter(network, unit, origin):
    expected = outputs(network.fit(X, y), X)
    moved = X * unit + origin
    assert_allclose(outputs(network.fit(moved, y), moved), expected, atol=1e-6)


def test_constant_inputs_give_the_intercept(network):
    network.fit(np.full((7, 2), 0.1), [0, 0, 1, 1, 1, 1, 1])
    expected = 5 / 7 if isinstance(network, OPELMRegressor) else 3 / 7
    assert_allclose(outputs(network, [[0.1, 0.1], [-1e308, 4]]), expected)


def test_far_values_give_finite_outputs(network):
    assert np.isfinite(outputs(network.fit(X * 1e-10, y), [[1e308, -1e308, 0, 1]])).all()


def test_more_neurons_than_rows():
    elm = ELMClassifier(300, random_state=0).fit(X[::5], y[::5])
    assert_allclose(elm.decision_function(X[::5]), 2 * np.eye(3)[y[::5]] - 1, atol=1e-6)
    pruned = OPELMClassifier(300, random_state=0).fit(X[::5], y[::5])
    assert pruned.n_neurons_ < 29
    assert pruned.score(X, y) > 0.8


@pytest.mark.parametrize("seed", range(8))
def test_a_few_distinct_rows_get_their_class_means(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(2, size=(300, 2)), random.integers(2, size=300)
    groups = X @ [1, 2]
    means = np.bincount(groups, 2 * y - 1) / np.bincount(groups)
    elm = ELMClassifier(200, random_state=seed).fit(X, y)
    assert_allclose(elm.decision_function(X), means[groups], atol=1e-9)


def test_many_classes():
    y = np.arange(400) % 40
    X = np.eye(40)[y] + np.random.default_rng(0).normal(scale=0.05, size=(400, 40))
    assert OPELMClassifier(random_state=0).fit(X, y).loo_accuracy_ == 1


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        sparse.csc_array,
        lambda X: X[::-1].copy()[::-1],
        lambda X: pd.DataFrame(X, columns=list("abcd")),
        lambda X: pl.DataFrame(X, schema=list("abcd")),
        lambda X: pa.table(dict(zip("abcd", X.T, strict=True))),
    ],
)
def test_every_container_gives_the_same_network(network, convert):
    expected = outputs(network.fit(X, y), X)
    assert_array_equal(outputs(network.fit(convert(X), y), convert(X)), expected)


def test_threads_do_not_change_the_result(network):
    X, y = make_classification(12_000, 6, n_informative=4, n_classes=3, random_state=0)
    one, three = (outputs(clone(network).set_params(n_jobs=n).fit(X, y), X) for n in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.slow
def test_the_portable_path_gives_the_same_bits():
    script = """
import numpy as np
from cutwise import OPELMRegressor
X = np.random.default_rng(0).normal(size=(500, 3))
print(OPELMRegressor(random_state=0).fit(X, X.prod(axis=1)).predict(X[:40]).tolist())
"""
    environment = os.environ | {"CUTWISE_SIMD": "portable"}
    portable = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    X = np.random.default_rng(0).normal(size=(500, 3))
    native = OPELMRegressor(random_state=0).fit(X, X.prod(axis=1)).predict(X[:40])
    assert portable.strip() == str(native.tolist())


def test_a_layer_too_large_for_memory_is_refused(network):
    message = r"150 rows by 1,000,000,00\d neurons.* needs about [\d,.]+ GiB .* limit is 8 GiB"
    with pytest.raises(ValueError, match=message):
        network.set_params(n_neurons=10**9).fit(X, y)


def test_sparse_input_too_large_for_memory_is_refused(network):
    with pytest.raises(ValueError, match="100,000,000 inputs"):
        network.fit(sparse.csr_array((150, 10**8)), y)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("n_neurons", -1, ValueError),
        ("n_neurons", 2.5, TypeError),
        ("n_neurons", True, TypeError),
        ("alpha", -1, ValueError),
        ("alpha", np.nan, ValueError),
        ("alpha", np.inf, ValueError),
        ("alpha", "auto", ValueError),
        ("alpha", None, TypeError),
        ("random_state", -1, ValueError),
        ("random_state", "seed", TypeError),
        ("n_jobs", 0, ValueError),
    ],
)
def test_bad_parameters_are_named(network, name, value, error):
    with pytest.raises(error, match=f"{name} must be .*, got"):
        network.set_params(**{name: value}).fit(X, y)


@pytest.mark.parametrize("value", [np.nan, np.inf, None])
def test_a_column_with_a_hole_is_named(network, value):
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [1.0, value, 2.0]})
    with pytest.raises(ValueError, match="column 'b' holds NaN or infinity"):
        network.fit(frame, [0, 1, 0])


def test_masked_entries_are_missing(network):
    with pytest.raises(ValueError, match="column 'x0' holds NaN"):
        network.fit(np.ma.masked_greater(X, 7.5), y)
    with pytest.raises(ValueError, match=r"y has (masked|missing)"):
        network.fit(X, np.ma.masked_equal(y, 2))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a", "a"], "has one class"),
        (["a", None, "b"], "missing label"),
        (pd.Series(["a", None, "b"], dtype="string"), "missing label"),
        ([0, np.nan, 1], "NaN"),
        ([0.5, 1.5, 0.25], "continuous"),
        ([0, 1], "y has 2 rows, but X has 3"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        OPELMClassifier().fit(X[:3], labels)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_fit():
    X = np.random.default_rng(0).normal(size=(4000, 30))
    network = OPELMRegressor(4000, alpha="loo")
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    # A shell starts its background jobs with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            network.fit(X, X.prod(axis=1))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, inherited)
    assert not hasattr(network, "n_neurons_")


def fit_on_two_threads():
    network = OPELMClassifier(n_jobs=2, random_state=0).fit(np.tile(X, (30, 1)), np.tile(y, 30))
    return network.predict(X).tolist()


@needs_fork
def test_fits_after_fork():
    assert in_child(fit_on_two_threads) == fit_on_two_threads() == in_child(fit_on_two_threads)
