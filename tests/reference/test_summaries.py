"""The summary kernels, against their twins and their definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwise import _core
from cutwise._data.summaries import Summary
from cutwise.reference import summaries as reference
from support.strategies import WHOLE_WEIGHTS, samples

ONE_THREAD = (1, False)
N_CLASSES = 5


def summarize(kernels, sample, rows, max_cells):
    weights = None if sample.weights is None else sample.weights[rows]
    shared = (sample.y[rows].astype(np.uint16), N_CLASSES, weights)
    (fields,) = kernels.summarize([("x", sample.X[rows, 0], [1.0])], shared, max_cells, ONE_THREAD)
    return Summary.from_kernel(fields, N_CLASSES)


def assert_same(found, expected):
    for field, values, other in zip(Summary._fields, found, expected, strict=True):
        np.testing.assert_array_equal(values, other, err_msg=field)


@given(samples("mdlp", weights=WHOLE_WEIGHTS), st.integers(2, 40))
def test_a_summary_equals_its_twin(sample, max_cells):
    found, twin = (summarize(k, sample, slice(None), max_cells) for k in (_core, reference))
    assert_same(found, twin)
    assert len(found.lows) <= max_cells


@pytest.mark.parametrize("kernels", [_core, reference])
@given(samples("mdlp", weights=WHOLE_WEIGHTS), st.integers(2, 40), st.integers(0, 2**32))
def test_merged_parts_equal_the_whole(kernels, sample, max_cells, seed):
    owner = np.random.default_rng(seed).integers(0, 4, len(sample.y))
    parts = [summarize(kernels, sample, owner == part, max_cells) for part in range(4)]
    merged = Summary.from_kernel(kernels.merge_summaries(parts, max_cells, ONE_THREAD), N_CLASSES)
    assert_same(merged, summarize(_core, sample, slice(None), max_cells))


@given(samples("mdlp", weights=WHOLE_WEIGHTS), st.integers(2, 10))
def test_a_cell_keeps_its_ends_and_class_weights(sample, max_cells):
    summary = summarize(_core, sample, slice(None), max_cells)
    x = sample.X[:, 0].astype(float)
    weights = np.ones(len(x)) if sample.weights is None else sample.weights
    used = np.isfinite(x) & (x != 1) & (weights > 0)
    for low, high, counts in zip(*summary[:2], summary.stats, strict=True):
        inside = used & (low <= x) & (x <= high)
        assert (x[inside].min(), x[inside].max()) == (low, high)
        assert counts.tolist() == np.bincount(sample.y[inside], weights[inside], N_CLASSES).tolist()
    assert summary.weights.sum() + summary.aside.sum() == weights.sum()


@pytest.mark.parametrize("max_cells", [2, 30, 700])
@pytest.mark.parametrize(
    "shape",
    [
        lambda z: z,
        np.sort,
        lambda z: np.exp(100 * z),
        lambda z: z * 1e-322,
        lambda z: 1.7e9 + 1e-5 * z,
        lambda z: z.round(2),
        lambda z: z.astype("f4"),
        lambda z: np.where(z > 3, 1.9, 1 + abs(z) / 1e6),
        lambda z: np.select([z > 2, z > 1.5, z > 1, z < -1], [np.inf, np.nan, 1, -0.0], z),
    ],
)
def test_a_long_column_that_is_not_sorted_equals_its_twin(shape, max_cells):
    rng = np.random.default_rng(max_cells)
    inputs = [("x", shape(rng.normal(size=5000)), [1.0])]
    for weights in (None, rng.integers(0, 3, 5000) / 2):
        rows = rng.integers(0, N_CLASSES, 5000).astype(np.uint16), N_CLASSES, weights
        both = (k.summarize(inputs, rows, max_cells, ONE_THREAD)[0] for k in (_core, reference))
        assert_same(*(Summary.from_kernel(fields, N_CLASSES) for fields in both))
