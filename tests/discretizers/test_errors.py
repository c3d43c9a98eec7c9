"""Bad input is refused with its cause."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import cutwise
from support.catalogue import EVERY, column, make, target_for

X = pd.DataFrame({"age": np.arange(40.0), "pay": np.arange(40.0) % 7})
Y = np.arange(40) // 20


def changed(values, value):
    return [value, *values[1:]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": X.assign(pay=changed(X.pay.tolist(), "n/a"))}, "column 'pay' holds the text 'n/a'"),
        ({"X": [[1, "2"]] * 40}, "column 'x1' holds the text '2'"),
        ({"X": pl.DataFrame({"town": ["Ely"] * 40})}, "column 'town' holds the text 'Ely'"),
        ({"X": pl.DataFrame({"day": [datetime.date.min] * 40})}, "'day' holds values of type Date"),
        ({"X": column(range(40), "M8[D]")}, "'x0' holds values of type datetime64"),
        ({"X": column(range(40), complex)}, "Complex data not supported: column 'x0'"),
        ({"X": X.age}, r"Series of shape \(40,\).*to_frame"),
        ({"X": [[1], [1, 2]]}, "rows of X must all have the same length"),
        ({"X": X[:0], "y": []}, "X has no rows"),
        ({"X": X[["age", "age"]]}, "'age' 2 times"),
        ({"y": None}, "MDLPDiscretizer requires y"),
        ({"y": Y[1:]}, "y has 39 rows, but X has 40"),
        ({"y": changed(Y, np.nan)}, "y has missing labels"),
        ({"y": changed(["a"] * 40, None)}, "y has missing labels"),
        ({"y": changed(["a"] * 40, np.nan)}, "y has missing labels"),
        ({"y": pl.Series(changed(["a"] * 40, None))}, "y has missing labels"),
        ({"y": np.ma.masked_equal(Y, 0)}, "y has missing labels"),
        ({"y": Y + 0.5}, r"y is continuous \(it holds 0.5\)"),
        ({"y": changed(Y, np.inf)}, "y is continuous"),
        ({"y": changed(["a"] * 40, 1)}, "y mixes text and numbers"),
        ({"y": X}, "one class label per row"),
        ({"X": np.zeros((10_001, 1)), "y": range(10_001)}, "more than 10,000 distinct values"),
        ({"sample_weight": changed([1] * 40, -1)}, "sample_weight is -1.0 in row 0"),
        ({"sample_weight": changed([1] * 40, None)}, "sample_weight is nan in row 0"),
        ({"sample_weight": changed([1] * 40, np.inf)}, "sample_weight is inf in row 0"),
        ({"sample_weight": [1] * 39}, r"shape \(39,\), but X has 40 rows"),
        ({"sample_weight": [0] * 40}, "zero in every row"),
    ],
)
def test_bad_data_leaves_the_last_fit_whole(arguments, cause):
    fitted = make("mdlp").fit(X, Y)
    expected = fitted.transform(X).tolist()
    with pytest.raises((TypeError, ValueError), match=cause):
        fitted.fit(**{"X": X, "y": Y, **arguments})
    assert fitted.transform(X).tolist() == expected


@pytest.mark.parametrize("method", EVERY)
@pytest.mark.parametrize("value", ["wrong", float("nan"), -(10**400), object()])
def test_every_parameter_is_checked(method, value):
    for parameter in make(method).get_params(deep=False):
        with pytest.raises((TypeError, ValueError), match=parameter):
            make(method, **{parameter: value}).fit(X, target_for(method, Y))


@pytest.mark.parametrize(
    ("method", "parameters", "cause"),
    [
        ("width", {"n_bins": 0}, "n_bins must be an integer from 1 to 100,000, got 0"),
        ("width", {"n_bins": 2.0}, "n_bins must be an integer"),
        ("width", {"trim": 0.5}, r"trim must be a number in \[0, 0.5\)"),
        ("width", {"encode": "mu"}, "encode must be one of 'ordinal', 'label'"),
        ("width", {"special": {"wage": [0]}}, r"names the column 'wage'.*\['age', 'pay'\]"),
        ("width", {"special": [1, 1.0]}, "free of repeated values"),
        ("width", {"special": [[1]] * 3}, "special has 3 lists, but X has 2 columns"),
        ("width", {"pos_label": 2}, r"one of the classes \[0, 1\]"),
        ("width", {"n_jobs": 0}, "n_jobs must be a number of threads"),
        ("mdlp", {"min_bin_size": 5.0}, r"unless it is an integer weight, must be .* \[0, 1\]"),
        ("fixed", {"cuts": [2, 1]}, "cuts of column 'age' must be increasing"),
        ("fixed", {"cuts": [1, np.inf]}, "cuts must be finite"),
        ("fixed", {"cuts": {"age": [1]}}, "no list for column 'pay'"),
        ("fuzzy-cut", {"discretizer": make("fcm")}, "crisp discretizers"),
    ],
)
def test_a_wrong_parameter_says_what_would_work(method, parameters, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make(method, **parameters).fit(X, Y)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (X.rename(columns={"pay": "wage"}), "(?s)unseen at fit time.*wage.*missing.*pay"),
        (X.assign(town="Ely"), "(?s)unseen at fit time.*town"),
        (X[["pay", "age"]], "same order"),
        (X[["age"]], "(?s)missing.*pay"),
        (X.assign(pay="high"), "column 'pay' holds the text 'high'"),
    ],
)
def test_other_columns_at_transform(other, cause):
    with pytest.raises(ValueError, match=cause):
        make("width").fit(X).transform(other)


def test_missing_values_can_be_refused():
    strict, gapped = make("width", missing="error"), X.assign(pay=X.pay.where(X.age != 3))
    for call in (strict.fit(X).transform, strict.fit):
        with pytest.raises(ValueError, match=r"column 'pay' has a missing value .* in row 3"):
            call(gapped)


@pytest.mark.parametrize(
    ("discretizer", "y", "cause"),
    [
        (make("width", encode="woe"), None, 'encode="woe" requires y'),
        (make("width", encode="woe"), np.arange(40) % 3, "needs two classes, but y has 3"),
        (make("monotonic"), np.arange(40) % 3, "needs two classes, but y has 3"),
        (make("fuzzy-cut", discretizer=make("width"), overlap="entropy"), None, "requires y"),
    ],
)
def test_what_needs_classes_says_so(discretizer, y, cause):
    with pytest.raises(ValueError, match=cause):
        discretizer.fit(X, y)


def test_use_before_fit():
    with pytest.raises(NotFittedError):
        _ = make("mdlp").cuts_


def test_an_unknown_backend():
    with pytest.raises(ValueError, match="'rust', 'numpy'"), cutwise.config_context(backend="c"):
        pass


@pytest.mark.parametrize("method", ["mufcm", "fcm"])
def test_reaching_max_iter_warns(method):
    with pytest.warns(ConvergenceWarning, match="max_iter on 'age'"):
        assert make(method, max_iter=2).fit(X).n_iter_ == 2
