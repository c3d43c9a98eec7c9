"""Triangles from cuts, and sets from given parameters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.datasets import load_iris

import cutwise
from cutwise import FixedSetsDiscretizer, FuzzyRuleClassifier, TableDiscretizer
from support.catalogue import column, make

pytestmark = pytest.mark.usefixtures("backend")

X, y = load_iris(return_X_y=True, as_frame=True)
SHAPES = {
    "triangle": {},
    "cauchy": {"scales": [1, 2, 0.5]},
    "gaussian": {"scales": [1, 2, 0.5], "weights": [1, 1, 2]},
}


def triangles(cuts, values):
    return make("fuzzy-cut", discretizer=make("fixed", cuts=cuts), overlap="triangle").fit(values)


def test_a_triangle_peaks_amid_its_bin_and_ends_amid_the_next():
    fitted, x = triangles([2, 8], [[0], [10]]), np.r_[-np.inf, np.linspace(-1, 11, 49), np.inf]
    expected = np.column_stack([np.interp(x, [1, 5, 9], peak) for peak in np.eye(3)])
    assert_allclose(fitted.transform(column(x)), expected)
    assert fitted.cuts_[0].tolist() == [2, 8]
    assert_allclose(fitted.inverse_transform(fitted.transform([[3.3]])), [[3.3]])
    assert fitted.table().to_pandas()["center"][:3].tolist() == [1, 5, 9]


@pytest.mark.parametrize(
    ("cuts", "values", "centers"),
    [([], [np.nan], [0]), ([3], [np.nan], [3, 3]), ([3, 5], [0, 1], [1.5, 4, 5]), ([], [7], [7])],
)
def test_bins_without_values_get_triangles_too(cuts, values, centers):
    fitted = triangles(cuts, column(values))
    assert list(fitted.partitions_["x0"].sets.centers) == centers
    assert_allclose(fitted.transform(column([-np.inf, 0, 3, 9])).sum(axis=1), 1)


def test_triangles_on_times():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=9)})
    method = make("fuzzy-cut", discretizer=make("fixed", cuts=["2020-01-05"]), overlap="triangle")
    degrees = TableDiscretizer(method, kinds="time").fit_transform(days)
    assert degrees.iloc[:, 1].tolist() == [0, 0, 0, 0.25, 0.5, 0.75, 1, 1, 1]


def test_the_papers_sets_give_the_papers_mu():
    petal_length = [1.4627, 4.2576, 5.6836], [0.1695, 0.4518, 0.5080]
    fitted = FixedSetsDiscretizer(*petal_length, "cauchy", encode="mu").fit([[1]])
    assert_allclose(fitted.transform([[4.0]]), [[0.0017, 1.4510, 0.0475]], atol=2e-4)


@pytest.mark.parametrize(("method", "shape"), [("mufcm", "cauchy"), ("mixture", "gaussian")])
def test_fitted_parameters_give_the_fitted_sets(method, shape):
    found = make(method).fit(X)
    given = FixedSetsDiscretizer(
        found.centers_, found.scales_, shape, getattr(found, "weights_", None)
    ).fit(X)
    assert_allclose(given.transform(X), found.transform(X), atol=1e-14)
    assert_allclose(given.cuts_, found.cuts_, rtol=1e-13)


def test_gaussian_sets_are_posteriors():
    x = column(np.linspace(-2, 9, 23))
    densities = norm.pdf(x, [0, 3, 6], [1, 2, 0.5]) * [1, 1, 2]
    sets = FixedSetsDiscretizer([0, 3, 6], shape="gaussian", shoulders=False, **SHAPES["gaussian"])
    found = sets.fit_transform(x)
    assert_allclose(found, densities / densities.sum(axis=1, keepdims=True), atol=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
def test_given_sets_are_saved(shape, tmp_path):
    fitted = FixedSetsDiscretizer([0, 3, 6], shape=shape, **SHAPES[shape]).fit(X)
    cutwise.save(fitted, path := tmp_path / "sets.json")
    loaded = cutwise.load(path)
    assert loaded.partitions_ == fitted.partitions_
    assert_array_equal(loaded.fit_transform(X), fitted.transform(X))


def test_centres_by_column_serve_tables_selections_and_rules():
    length, width = X.columns[2:]
    given = FixedSetsDiscretizer({length: [1.5, 4.3, 5.6], width: [0.2, 1.3, 2.0]})
    table = TableDiscretizer(given, columns=[length, width])
    selected = table.fit(X).select([width]).fit(X[[width]])
    assert selected.partitions_[width].sets.centers == (0.2, 1.3, 2.0)
    assert FuzzyRuleClassifier(table).fit(X, y).score(X, y) > 0.94


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"centers": []}, "one or more, and increasing"),
        ({"centers": [2, 2]}, "one or more, and increasing"),
        ({"centers": [0, np.inf]}, "centers of column 'x0' must be finite"),
        ({"centers": {}}, "centers has no list for column 'x0'"),
        ({"shape": "bell"}, "shape must be"),
        ({"scales": [1, 1]}, "triangles have no scales"),
        ({"shape": "cauchy"}, "scales has no list"),
        ({"shape": "cauchy", "scales": [1]}, "above 0 for each of the 2 centers"),
        ({"shape": "gaussian", "scales": [1, 0]}, "above 0 for each of the 2 centers"),
        ({"shape": "cauchy", "scales": [1, 1], "weights": [1, 1]}, "only Gaussian sets"),
        ({"encode": "mu"}, "encode must be"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        FixedSetsDiscretizer(**{"centers": [0, 1], **parameters}).fit([[1]])


def test_categories_are_refused():
    with pytest.raises(ValueError, match="column 'kind' holds categories"):
        TableDiscretizer(FixedSetsDiscretizer([0]), kinds="all").fit(pd.DataFrame({"kind": ["a"]}))
