"""However an array lies in memory, the result is the same and the array stays as it was."""

import warnings
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.validation import has_fit_parameter

from hardening import subjects

X, y = subjects.data(120)
WEIGHTS = np.arange(len(y)) % 3 + 1.0


def mapped(values, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def unaligned(values, _):
    return np.frombuffer(b"-" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def packed_field(values, _):
    """Its stride is no multiple of its item size."""
    records = np.zeros(values.shape, dtype=[("value", values.dtype), ("padding", "u1", 3)])
    records["value"] = values
    return records["value"]


def matrix(values, _):
    with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
        return np.asmatrix(values) if values.ndim == 2 else values.copy()


LAYOUTS = {
    "read-only": lambda values, _: np.frombuffer(values.tobytes(), values.dtype).reshape(
        values.shape
    ),
    "column-major": lambda values, _: np.array(values, order="F"),
    "strided": lambda values, _: np.repeat(values, 3, axis=0)[::3],
    "reversed": lambda values, _: np.flip(np.flip(values).copy()),
    "byte-swapped": lambda values, _: values.astype(values.dtype.newbyteorder()),
    "memory-mapped": mapped,
    "unaligned": unaligned,
    "packed field": packed_field,
    "masked": lambda values, _: np.ma.masked_array(values, copy=True),
    "matrix": matrix,
}


def result(name, X, y, weights):
    estimator = subjects.make(name)
    is_weighted = has_fit_parameter(estimator, "sample_weight") and name != "compat"
    return subjects.apply(estimator.fit(X, y, *[weights] * is_weighted), X)


@cache
def plain_result(name, dtype):
    return result(name, X.astype(dtype), y, WEIGHTS)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", subjects.ALL)
def test_the_layout_changes_nothing(name, dtype, tmp_path):
    plain = X.astype(dtype), y, WEIGHTS
    for layout, arrange in LAYOUTS.items():
        # scikit-learn refuses a matrix, and gives float64 for swapped float32.
        if name == "compat" and (
            layout == "matrix" or (layout, dtype) == ("byte-swapped", "float32")
        ):
            continue
        given = [arrange(values, tmp_path) for values in plain]
        assert_array_equal(result(name, *given), plain_result(name, dtype), layout, strict=True)
        for values, original in zip(given, plain, strict=True):
            assert_array_equal(values, original, layout)


@pytest.mark.parametrize("name", subjects.ALL)
def test_a_broadcast_row_is_read_like_its_copies(name):
    fitted, rows = subjects.make(name).fit(X, y), np.broadcast_to(X[0], (50, 2))
    assert_array_equal(subjects.apply(fitted, rows), subjects.apply(fitted, rows.copy()))


@pytest.mark.parametrize("name", subjects.ALL)
def test_a_fit_keeps_no_view_of_the_callers_arrays(name):
    given = X.copy(), y.copy()
    fitted = subjects.make(name).fit(*given)
    expected = subjects.apply(fitted, X)
    for values in given:
        values[:] = 0
    assert_array_equal(subjects.apply(fitted, X), expected)
