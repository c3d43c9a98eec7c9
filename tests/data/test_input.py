"""Every form of the same table, labels or weights gives the same result."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from cutwise._data.schema import Schema
from cutwise._data.table import Input, read_table
from support.catalogue import column, make

VALUES = [*range(0, 60), *range(30, 90)]
CLASSES = [0] * 60 + [1] * 60
WITH_GAP = [None, *VALUES[1:]]


def fitted_partition(X, y=CLASSES, weights=None):
    (partition,) = make("mdlp").fit(X, y, weights).partitions_.values()
    return partition


@pytest.mark.parametrize(
    "dtype",
    ["i1", "u1", "i2", "i4", "u8", "f2", "f4", "f8", ">f8", ">f4", ">i4", np.longdouble, object],
)
def test_every_real_dtype(dtype):
    assert fitted_partition(column(VALUES, dtype)).cuts.tolist() == [29.5, 59.5]


def test_every_layout():
    X = np.random.default_rng(0).normal(size=(120, 6)) + column(CLASSES) * 2
    unaligned = np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    unaligned[:] = X
    strided = np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3]
    reversed_view = X[::-1, ::-1].copy()[::-1, ::-1]
    expected = make("mdlp").fit_transform(X, CLASSES)
    for form in (np.asfortranarray(X), unaligned, strided, reversed_view, X.tolist()):
        assert_array_equal(make("mdlp").fit_transform(form, CLASSES), expected)


@pytest.mark.parametrize(
    "X",
    [
        column(WITH_GAP),
        np.ma.masked_equal(column(VALUES), 0),
        column([pd.NA, *map(Decimal, VALUES[1:])]),
        pd.DataFrame({"a": WITH_GAP}),
        *(
            pd.DataFrame({"a": pd.Series(WITH_GAP, dtype=dtype)})
            for dtype in ["Int8", "Float64", "int64[pyarrow]", object, "category", "Sparse[float]"]
        ),
        *(
            pl.DataFrame({"a": pl.Series(WITH_GAP).cast(dtype)})
            for dtype in [pl.UInt8, pl.Int128, pl.Float64, pl.Decimal(10, 2)]
        ),
        pa.table({"a": pa.chunked_array([WITH_GAP[:7], WITH_GAP[7:]])}),
        pa.table({"a": pa.array(WITH_GAP, pa.decimal128(10, 2))}),
    ],
)
def test_every_kind_of_missing_value(X):
    assert fitted_partition(X) == fitted_partition(column(WITH_GAP, float))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_booleans_nulls_and_huge_integers_in_frames(frame):
    X = frame({"flag": [True, False, None], "none": [None] * 3, "id": [2**62 + 1, 0, 1]})
    fitted = make("width", n_bins=2)
    assert fitted.fit_transform(X).tolist() == [[1, 1, 1], [0, 1, 0], [2, 1, 0]]
    assert list(fitted.partitions_) == list(fitted.feature_names_in_) == ["flag", "none", "id"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x.reshape(-1, 1),
        lambda x: pd.DataFrame({"a": x}, copy=False),
        lambda x: pl.DataFrame({"a": x}),
        lambda x: pa.table({"a": x}),
    ],
)
def test_a_float64_column_is_not_copied(wrap):
    x = np.random.default_rng(0).random(200_000)
    X = wrap(x)
    assert np.shares_memory(read_table(X).columns[0], x)
    tracemalloc.start()
    make("frequency").fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 4


NAMES = ["bad" if label == 0 else "good" for label in CLASSES]


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (np.array(CLASSES, bool), (False, True)),
        (np.array(CLASSES) * 10**15 - 7, (-7, 10**15 - 7)),
        (np.array(CLASSES, np.uint64) * np.uint64(2**63), (0, 2**63)),
        (np.array(CLASSES, ">i2"), (0, 1)),
        (np.array([-0.0, *CLASSES[1:]], np.float32), (0.0, 1.0)),
        (column(CLASSES), (0, 1)),
        (pd.DataFrame({"y": NAMES}), ("bad", "good")),
        (pd.Series(CLASSES, dtype="Int64"), (0, 1)),
        (pd.Series(CLASSES, dtype="category"), (0, 1)),
        *(
            (y, ("bad", "good"))
            for y in [
                NAMES,
                *(np.array(NAMES, dtype) for dtype in ["U", "S", "T", object]),
                pd.Series(NAMES),
                pd.Series(NAMES, dtype=object),
                pd.Series(pd.Categorical(NAMES, ["unused", "good", "bad"])),
                pd.Categorical(NAMES),
                pl.Series(NAMES),
                pl.Series(NAMES, dtype=pl.Enum(["good", "bad"])),
                pa.chunked_array([NAMES]),
                pa.chunked_array([NAMES]).dictionary_encode(),
                pa.array(NAMES),
            ]
        ),
    ],
)
def test_every_kind_of_label(backend, y, classes):
    partition = fitted_partition(column(VALUES), y)
    assert partition.classes == classes
    assert list(map(type, partition.classes)) == list(map(type, classes))
    assert partition.counts.tolist() == [[30, 0], [30, 30], [0, 30], [0, 0]]


def test_equal_labels_that_are_all_separate_objects():
    y = np.array([f"class {row // 15_000}" for row in range(30_000)], dtype=object)
    assert fitted_partition(column(range(30_000)), y).cuts.tolist() == [14999.5]


@pytest.mark.parametrize("weights", [2, [2] * 120, pd.Series([2.0] * 120), pl.Series([2] * 120)])
def test_every_kind_of_weight(weights):
    assert fitted_partition(column(VALUES), weights=weights).counts.sum() == 240


@pytest.mark.parametrize(
    "y", [np.linspace(0, 1, 600), np.arange(600), np.zeros((600, 2)), [None, 1] * 300]
)
def test_an_unsupervised_method_ignores_a_target_that_is_not_classes(y):
    X = column(range(600))
    assert make("kmeans").fit(X, y).partitions_ == make("kmeans").fit(X).partitions_


@pytest.mark.parametrize("dtype", [pl.Struct({"k": pl.Int64}), pl.Array(pl.Int64, 1)])
def test_a_nested_column_is_refused_by_name(dtype):
    values = [{"k": 1}] if dtype == pl.Struct else [[1]]
    with pytest.raises(TypeError, match=r"column 'a' holds values of type .* must hold numbers"):
        make("width").fit(pl.DataFrame({"a": pl.Series(values, dtype=dtype)}))


def test_no_empty_arrow_column_is_taken_for_a_target_of_its_type():
    empty = pa.schema({"a": pa.float64(), "y": pa.float64()}).empty_table()
    assert Schema.of_mixed(Input(empty.select(["a"])), empty["y"], None).kinds == ("number",)
