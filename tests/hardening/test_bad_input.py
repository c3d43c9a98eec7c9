"""Any parameter or table either works, or is refused with a ValueError or a TypeError."""

import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from hardening import subjects

X, y = subjects.data(30)
# scikit-learn's own checks and messages are what the drop-in must keep.
our_estimators = pytest.mark.parametrize("name", [n for n in subjects.ALL if n != "compat"])

ODD_VALUES = [
    *(None, True, -1, 0, 0.5, 10**400, np.nan, np.inf, 1j, np.int8(2), np.float32(0.25)),
    *(Fraction(10**400, 3), Decimal("NaN"), "", "2", b"2", object(), len, pd.NA),
    *([], [None], [[1], 2], {}, {0: None}, {None: 1}, {2}, np.array(2), np.ones((2, 2)), range(3)),
]
ODD_TABLES = {
    "none": None,
    "number": 3.0,
    "text": "data.csv",
    "dict": {"a": [1, 2]},
    "generator": (row for row in X),
    "vector": X[:, 0],
    "cube": X[:, :, None],
    "no rows": X[:0],
    "no columns": X[:, :0],
    "ragged": [[1, 2], [3]] * 15,
    "nested": np.array([[[1], None]] * 30, dtype=object),
    "complex": X + 1j,
    "dates": X.astype("datetime64[D]"),
    "records": np.zeros((30, 2), dtype="f8,f8"),
    "words": X.astype(str),
    "signalling NaN": [[Decimal("sNaN"), 1]] * 30,
    "huge integers": [[10**400, row] for row in range(30)],
    "extremes": np.sign(X) * np.finfo(float).max,
    "subnormals": X * 5e-324,
    "all missing": X * np.nan,
    "sparse": sparse.csr_array(X),
    "repeated names": pd.DataFrame(X, columns=["a", "a"]),
    "mixed names": pd.DataFrame(X, columns=["a", 1]),
    "two levels": pd.DataFrame(X, columns=pd.MultiIndex.from_tuples(["ab", "ac"])),
    "categories": pd.DataFrame(X).astype("category"),
    "sparse columns": pd.DataFrame(X).astype(pd.SparseDtype()),
    "intervals": pd.DataFrame({"a": pd.interval_range(0, 30), "b": y}),
    "series": pd.Series(y),
    "empty frame": pl.DataFrame(),
    "lazy": pl.LazyFrame(X),
    "lists": pl.DataFrame({"a": X.tolist(), "b": y}),
    "structs": pl.DataFrame({"a": [{"k": 1}] * 30, "b": y}),
    "wide integers": pl.DataFrame({"a": y, "b": y}).cast(pl.Int128),
    "arrow repeats": pa.table([y, y], names=["a", "a"]),
    "arrow halves": pa.table({"a": X[:, 0].astype("f2"), "b": y}),
    "arrow batch": pa.record_batch({"a": X[:, 0], "b": y}),
}
ODD_COLUMNS = {
    "none": None,
    "number": 3,
    "text": "class",
    "short": y[1:],
    "matrix": X,
    "cube": y[:, None, None],
    "constant": y * 0,
    "negative": -y,
    "missing": np.where(y, np.nan, 1),
    "infinite": np.where(y, np.inf, 1),
    "huge": [10**400, 1] * 15,
    "mixed": [1, "a"] * 15,
    "empty text": np.array([""] * 30),
    "lists": pd.Series([[1]] * 30),
    "dates": y.astype("datetime64[D]"),
    "complex": y * 1j,
    "sparse": sparse.csr_array(y[:, None]),
    "lazy": pl.LazyFrame({"a": y}),
    "arrow array": pa.array(y),
    "set": set(range(30)),
}


def refusal(call):
    """The message of a refusal, or None if the call works. Any other error is a failure."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        try:
            call()
        except (ValueError, TypeError) as error:
            return str(error)
    return None


def faults(cases, attempt):
    found = {}
    for label, case in cases:
        try:
            found[label] = attempt(case)
        except Exception as error:
            found[label] = repr(error)[:200]
    return "\n".join(f"{label}: {fault}" for label, fault in found.items() if fault)


@our_estimators
def test_a_refusal_names_the_parameter(name):
    def attempt(case):
        parameter, value = case
        estimator = subjects.make(name).set_params(**{parameter: value})
        message = refusal(lambda: subjects.apply(estimator.fit(X, y), X))
        return message if message and parameter not in message else None

    parameters = subjects.make(name).get_params(deep=False)
    cases = [(f"{p}={v!r:.30}", (p, v)) for p in parameters for v in ODD_VALUES]
    assert not (found := faults(cases, attempt)), found


@pytest.mark.filterwarnings("ignore:The scores separate")
@our_estimators
def test_a_refused_table_leaves_the_last_fit_whole(name):
    expected = subjects.fit_and_apply(name, X, y)

    def attempt(table):
        fitted = subjects.make(name).fit(X, y)
        refusal(lambda: subjects.apply(fitted, table))
        if refusal(lambda: fitted.fit(table, y)):
            assert_array_equal(subjects.apply(fitted, X), expected)

    assert not (found := faults(ODD_TABLES.items(), attempt)), found


@our_estimators
# scikit-learn 1.6 makes Polars warn about a lazy target, before it refuses it.
@pytest.mark.filterwarnings("ignore:Determining the .* of a LazyFrame")
def test_odd_targets_and_weights_work_or_are_refused(name):
    def attempt(column):
        refusal(lambda: subjects.make(name).fit(X, column))
        if name not in subjects.NETWORKS:
            refusal(lambda: subjects.make(name).fit(X, y, column))

    assert not (found := faults(ODD_COLUMNS.items(), attempt)), found
