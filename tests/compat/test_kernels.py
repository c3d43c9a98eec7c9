"""The kernels of cutwise.compat against their numpy twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwise import _core
from cutwise.reference import compat as twin

WORK = (2, False)


@st.composite
def columns(draw, sizes=(1, 2, 33, 700, 9000)):
    random, n = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from(sizes))
    shapes = [random.normal(size=n), random.poisson(2, n), random.standard_cauchy(n) * 1e-20]
    return draw(st.sampled_from(shapes)).astype(draw(st.sampled_from(["f8", "f4"])))


@given(x=columns(), data=st.data())
def test_order_statistics(x, data):
    ranks = [data.draw(st.lists(st.integers(0, len(x) - 1))), [0, len(x) - 1]]
    arguments = [x, x[::-1]], ranks, WORK
    assert _core.order_statistics(*arguments) == twin.order_statistics(*arguments)


@given(x=columns(), counts=st.lists(st.sampled_from([0, 1, 9, 32, 33, 65]), min_size=1, max_size=5))
def test_bin_numbers(x, counts):
    edges = [np.sort(np.resize(x, count)).astype(float) for count in counts]
    values = np.tile(np.append(x, np.array([np.nan, np.inf, -np.inf], x.dtype)), len(counts))
    ours, expected = np.empty_like(values), np.empty_like(values)
    assert _core.bin_numbers((x, np.empty_like(x)), edges[:1], WORK)
    assert not _core.bin_numbers((values, ours), edges, WORK)
    assert not twin.bin_numbers((values, expected), edges, WORK)
    np.testing.assert_array_equal(ours, expected)


@given(x=columns(), n_columns=st.sampled_from([1, 2, 7, 300]))
def test_column_ends(x, n_columns):
    arguments = np.resize(x, (len(x) // n_columns + 1) * n_columns), n_columns, WORK
    assert _core.column_ends(*arguments) == twin.column_ends(*arguments)


@given(x=columns((33, 700)), k=st.integers(1, 6))
def test_lloyd_centers(x, k):
    start = np.linspace(float(x.min()), float(x.max()), 2 * k + 1)[1::2].tolist()
    (ours,), (expected,) = (
        kernels.lloyd_centers([x], [start], (1e-11, 0.0), WORK) for kernels in (_core, twin)
    )
    assert ours == (expected and pytest.approx(expected, rel=0, abs=1e-12 * float(np.abs(x).max())))


def test_lloyd_gives_up_on_a_tie_or_an_empty_cluster():
    tied, gapped, clear = np.array([[0.0, 3, 6], [0, 1, 9], [0, 1, 9]])
    starts = [[1.5, 4.5], [1.5, 4.5, 7.5], [2, 7]]
    found = _core.lloyd_centers([tied, gapped, clear], starts, (1e-11, 0.0), WORK)
    assert found == [None, None, pytest.approx([0.5, 9])]
