"""A wide table's bins stay packed, and nothing shows it but the time."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cutwise
from cutwise._bins.packed import PackedPartitions

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 120)).round(1)
Y = (X[:, 9] > 0).astype(int)
X[:, 0], X[:, 1], X[::7, 2], X[:2, 3] = 1, np.nan, np.nan, [np.inf, -np.inf]
NAMES = [f"x{at}" for at in range(X.shape[1])]
TABLES = {
    "rows": np.asarray,
    "columns": np.asfortranarray,
    "reversed": lambda X: X[:, ::-1].copy()[:, ::-1],
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES),
    "polars": lambda X: pl.DataFrame(X, NAMES, nan_to_null=True),
    "arrow": lambda X: pa.table([pa.array(x, from_pandas=True) for x in X.T], NAMES),
}
METHODS = {
    "width": cutwise.EqualWidthDiscretizer,
    "frequency": cutwise.EqualFrequencyDiscretizer,
    "mdlp": cutwise.MDLPDiscretizer,
    "table": cutwise.TableDiscretizer,
}


def as_array(output):
    if isinstance(output, pa.Table):
        return np.column_stack(output.columns)
    return np.asarray(output)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_codes_need_no_partition_and_follow_the_cuts(method, table, dtype):
    values = X.astype(dtype)
    fitted = method()
    codes = as_array(fitted.fit_transform(table(values), Y))
    assert "unpacked" not in vars(fitted.binning_.partitions)
    assert codes.dtype == np.uint8
    for column, found, cuts in zip(values.T, codes.T, fitted.cuts_, strict=True):
        expected = np.where(np.isnan(column), len(cuts) + 1, cuts.searchsorted(column, "right"))
        assert found.tolist() == expected.tolist()
    assert fitted.partitions_ == method().fit(values, Y).partitions_


@pytest.mark.parametrize("backend", ["rust", "numpy"])
@pytest.mark.parametrize("later", [np.float64, np.float32])
@pytest.mark.parametrize("trained", [np.float64, np.float32])
def test_a_column_of_another_type_gets_the_codes_of_unpacked_bins(trained, later, backend):
    fitted = cutwise.EqualWidthDiscretizer().fit(X.astype(trained))
    unpacked = copy.deepcopy(fitted)
    assert not isinstance(unpacked.binning_.partitions, PackedPartitions)
    with cutwise.config_context(backend=backend):
        codes = fitted.transform(X.astype(later))
    np.testing.assert_array_equal(codes, unpacked.transform(X.astype(later)), strict=True)


@pytest.mark.parametrize(("n_bins", "dtype"), [(255, np.uint8), (256, np.uint16)])
def test_the_code_of_a_missing_value_has_room(n_bins, dtype):
    codes = cutwise.EqualWidthDiscretizer(n_bins).fit_transform([[0], [1], [np.nan]])
    assert (codes.dtype, codes.ravel().tolist()) == (dtype, [0, n_bins - 1, n_bins])


def test_users_get_a_dict_that_stays_the_same():
    fitted = cutwise.EqualWidthDiscretizer().fit(X)
    assert isinstance(fitted.partitions_, dict)
    assert fitted.partitions_ is fitted.partitions_
    assert fitted.partitions_["x1"].value_range is None
    assert pickle.loads(pickle.dumps(fitted)).partitions_ == fitted.partitions_
    with pytest.raises(TypeError, match="cannot be changed in place"):
        del fitted.partitions_["x0"]


def test_a_later_policy_reaches_packed_bins():
    fitted = cutwise.EqualWidthDiscretizer().fit(X, Y).set_params(missing="merge")
    expected = cutwise.EqualWidthDiscretizer(missing="merge").fit_transform(X, Y)
    np.testing.assert_array_equal(fitted.transform(X), expected)
    assert (expected < fitted.n_bins_).all()
