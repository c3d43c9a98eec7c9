"""The shortcuts for large columns, against sorting every row or against the twins."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import cutwise
from cutwise._kernels import plain_path
from support.catalogue import ALL, EVERY, column, labels_for, make
from support.strategies import discretizers

pytestmark = pytest.mark.filterwarnings("ignore:.*reached max_iter", "ignore:.*taken as classes")

ITERATIVE = [name for name in ALL if "max_iter" in make(name).get_params()]
# These run the same code on the plain path, so only their twins can check them.
WITHOUT_PLAIN_PATH = ["chimerge", "khiops", "width", "fixed"]
SHAPES = {
    "normal": lambda z, rng: z,
    "ties": lambda z, rng: np.round(z * 300),
    "few values": lambda z, rng: np.round(z * 2),
    "heavy tails": lambda z, rng: np.sinh(2 * z) / rng.random(len(z)),
    "outliers": lambda z, rng: np.where(rng.random(len(z)) < 3e-4, 1e12 * np.sign(z), z),
    "pile": lambda z, rng: np.where(z < 1, 0, np.exp(z)),
    "piles at both ends": lambda z, rng: z.clip(-0.5, 1),
    "piles within": lambda z, rng: np.where(rng.random(len(z)) < 0.7, np.round(z), z),
    "a pile of both zeros": lambda z, rng: z * (abs(z) > 0.5),
    "timestamps": lambda z, rng: 1.7e9 + z,
    "far cluster": lambda z, rng: np.where(z > 1, 1e4 + z * 1e-3, z),
    "float32": lambda z, rng: z.astype(np.float32),
    "gaps": lambda z, rng: np.where(rng.random(len(z)) < 0.1, rng.choice([np.nan, np.inf, -9]), z),
}


@st.composite
def large_samples(draw, method):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.sampled_from([9000, 20_000, 50_000]))
    y = rng.integers(0, draw(st.sampled_from([2, 2, 3, 3, 5, 8, 40])), n_rows)
    z = rng.normal(size=n_rows) + (y % 4) * draw(st.sampled_from([0, 0.1, 1, 1, 8]))
    order = np.argsort(z) if draw(st.booleans()) else slice(None)
    x = SHAPES[draw(st.sampled_from(list(SHAPES)))](z / max(1, z.std()), rng)
    weights = draw(st.sampled_from([None, None, rng.integers(0, 4, n_rows), rng.random(n_rows)]))
    return column(x[order]), labels_for(method, y[order]), weights


def fit_both(discretizer, sample):
    discretizer.set_params(weight_type="frequency", target_type="classes")
    with plain_path():
        plain = clone(discretizer).fit(*sample).partitions_["x0"]
    return discretizer.fit(*sample).partitions_["x0"], plain


@pytest.mark.parametrize(
    "method", [name for name in ALL if name not in ITERATIVE + WITHOUT_PLAIN_PATH]
)
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_shortcuts_give_the_very_same_cuts(method, data):
    discretizer = data.draw(discretizers(method, special=[-9]))
    fast, plain = fit_both(discretizer, data.draw(large_samples(method)))
    if method == "kmeans":
        assert_allclose(fast.cuts, plain.cuts, rtol=1e-9)
    else:
        assert_array_equal(fast.cuts, plain.cuts)
    assert_allclose(fast.counts, plain.counts, atol=1e-7)
    assert fast.value_range == plain.value_range


def with_fewer_values(X, n_values):
    """Each finite value moved down to one of about ``n_values`` that the column has."""
    values = np.unique(X[np.isfinite(X)])
    kept = values[:: -(-len(values) // n_values)]
    return np.where(np.isfinite(X) & (X != -9), kept[np.searchsorted(kept, X, "right") - 1], X)


@pytest.mark.parametrize("method", WITHOUT_PLAIN_PATH)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_large_columns_get_the_cuts_and_counts_of_the_twin(method, data):
    discretizer = data.draw(discretizers(method, special=[-9]))
    X, y, weights = data.draw(large_samples(method))
    if method in ("chimerge", "khiops"):
        # The twins' cost is quadratic in the values. The core still deals the rows into buckets.
        X = with_fewer_values(X, 600 if y.max() < 8 else 150)
    with cutwise.config_context(backend="numpy"):
        twin = clone(discretizer).fit(X, y, weights).partitions_["x0"]
    ours = discretizer.fit(X, y, weights).partitions_["x0"]
    # A trimmed end is interpolated by sums of weights, whose rounding depends on their order.
    rounded = getattr(discretizer, "trim", 0) and weights is not None and (weights % 1).any()
    assert_allclose(ours.cuts, twin.cuts, rtol=1e-6 if rounded else 0)
    assert_allclose(ours.counts, twin.counts, atol=1e-7)
    assert ours.value_range == twin.value_range


@pytest.mark.parametrize("method", ["mdlp", "gini", "caim", "chisplit", "correlation"])
@pytest.mark.parametrize("n_rows", [600, 12_000])
def test_light_rows_beside_very_heavy_ones_keep_their_cuts(method, n_rows):
    x, y = np.arange(float(n_rows)), np.arange(n_rows) * 6 // n_rows % 2
    y[-40:] = 2
    y[:2], weights = [1, 2], np.where(x < 3, 1e30, 1.0)
    fast, plain = fit_both(make(method), (column(x), y, weights))
    assert_array_equal(fast.cuts, plain.cuts)
    assert_allclose(fast.counts, plain.counts)


@pytest.mark.slow
@pytest.mark.parametrize("method", ITERATIVE)
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_grouping_keeps_its_bound(method, data):
    sample = data.draw(large_samples(method))
    # There, rounding decides how many centres reach the outlier, with or without grouping.
    assume(method != "fcm" or not (np.abs(sample[0]) == 1e12).any())
    fast, plain = fit_both(data.draw(discretizers(method, special=[-9])), sample)
    x = sample[0][np.isfinite(sample[0])]
    unit = np.array(
        getattr(plain.sets, "scales", np.subtract(*np.quantile(np.unique(x), [0.75, 0.25])))
    )
    for field in ("centers", "scales"):
        found, exact = (np.array(getattr(fit.sets, field, 0)) for fit in (fast, plain))
        # At a far outlier, neighbouring floats are further apart than the bound.
        assert (np.abs(found - exact) <= 1e-4 * unit + 1e-14 * np.abs(exact)).all()


@pytest.mark.parametrize("method", ["mdlp", "gini", "caim", "chisplit", "frequency", "width"])
def test_a_large_column_gets_the_cuts_of_the_twin(method):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 30_000)
    X = column(rng.normal(size=len(y)) + y)
    with cutwise.config_context(backend="numpy"):
        expected = make(method).fit(X, y).partitions_
    assert make(method).fit(X, y).partitions_ == expected


_DIGEST = """
import hashlib, numpy as np, cutwise
from cutwise._discretizers.registry import example_of
rng = np.random.default_rng(0)
y = rng.integers(0, 2, 20_000)
X = np.exp(rng.normal(size=(len(y), 2)) + y[:, None])
X[::97, 1] = np.nan
print(cutwise._core.simd_level())
for name, method in cutwise.methods().items():
    fitted = example_of(method)
    out = fitted.fit_transform(X, (np.arange(len(y)) % 9 + y, y) if name == "logrank" else y)
    print(name, hashlib.sha1(out.tobytes() + np.concatenate(fitted.cuts_).tobytes()).hexdigest())
"""


@pytest.mark.slow
def test_every_instruction_set_gives_the_same_bits():
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", _DIGEST],
            env={**os.environ, "CUTWISE_SIMD": level},
            stdout=subprocess.PIPE,
            text=True,
        )
        for level in ("portable", "avx2", "")
    ]
    portable, *others = (run.communicate()[0].splitlines() for run in runs)
    assert portable[0] == "portable"
    assert len(portable) == 1 + len(EVERY)
    assert [lines[1:] for lines in others] == [portable[1:]] * 2
