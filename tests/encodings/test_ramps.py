import numpy as np
import pandas as pd
import pytest

from cutwise import TableDiscretizer
from support.catalogue import FUZZY, column, make

TRAINING = column([0, 1, 5, 10, None])


def ramps(**parameters):
    return make("fixed", cuts=[2, 6], encode="ramp", **parameters).fit(TRAINING)


def test_a_column_rises_across_its_bin():
    fitted = ramps(special=[-1])
    assert list(fitted.get_feature_names_out()) == [
        "x0_0",
        "x0_1",
        "x0_2",
        "x0_missing",
        "x0_special_-1",
    ]
    assert fitted.transform(column([-np.inf, 1, 2, 3, 8, 99, None, -1])).tolist() == [
        [0, 0, 0, 0, 0],
        [0.5, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 0.25, 0, 0, 0],
        [1, 1, 0.5, 0, 0],
        [1, 1, 1, 0, 0],
        [0, 0, 0, 1, 0],
        [0, 0, 0, 0, 1],
    ]


def test_missing_values():
    assert ramps(missing="merge").transform([[None]]).tolist() == [[0.5, 0, 0]]
    assert np.isnan(ramps(missing="propagate").transform([[None]])).all()


def test_the_inverse_is_exact_within_the_training_range():
    fitted, x = ramps(special=[-1]), column([0, 0.5, 2, 7, 10, None, -1], float)
    np.testing.assert_array_equal(fitted.inverse_transform(fitted.transform(x)), x)


@pytest.mark.parametrize("x", [[3, 3], [None, None], [-1.7e308, 1.7e308], [0, 5e-324]])
def test_hard_columns_stay_between_0_and_1(x):
    out = make("width", n_bins=1, encode="ramp").fit(column(x)).transform(column([-9, 0, 3, 1e308]))
    assert ((out >= 0) & (out <= 1)).all()
    assert (np.diff(out[:, 0]) >= 0).all()


@pytest.mark.parametrize("method", FUZZY)
def test_fuzzy_ramps_sum_the_sets_above(method):
    x = column(np.arange(90.0))
    fitted = make(method).fit(x, np.arange(90) // 30)
    degrees = fitted.transform(x)
    expected = fitted.inverse_transform(degrees)
    out = fitted.set_params(encode="ramp").transform(x)
    np.testing.assert_allclose(out, np.column_stack([degrees[:, 1:].sum(axis=1), degrees[:, 2]]))
    np.testing.assert_allclose(fitted.inverse_transform(out), expected)


def test_times_rise_and_groups_are_indicators():
    table = pd.DataFrame(
        {"t": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-09"]), "c": list("aab")}
    )
    given = {"t": ["2024-01-05"], "c": [["a"], ["b"]]}
    out = TableDiscretizer(per_column=given, encode="ramp").fit_transform(table)
    assert out.to_numpy().tolist() == [[0, 0, 1, 0], [0.25, 0, 1, 0], [1, 1, 0, 1]]
