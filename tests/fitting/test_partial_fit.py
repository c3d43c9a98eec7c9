import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from cutwise import TableDiscretizer
from cutwise._bins.sets import sets_to_dict
from support.catalogue import ALL, column, labels_for, make
from support.strategies import WHOLE_WEIGHTS, discretizers, samples

unsettled = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
heavy = pytest.mark.filterwarnings("ignore:.*share a cell")


def fit_in_parts(discretizer, sample, seed, **options):
    """Shuffles or sorts the rows, and splits them at random. Parts may be empty."""
    rng, (X, y, weights) = np.random.default_rng(seed), sample
    order = [rng.permutation(len(y)), np.argsort(y), np.argsort(X[:, 0])][rng.integers(3)]
    streamed = clone(discretizer)
    for rows in np.split(order, np.sort(rng.integers(0, len(y) + 1, rng.integers(5)))):
        streamed.partial_fit(
            X[rows], y[rows], None if weights is None else weights[rows], **options
        )
    return streamed


def assert_same_partition(found, expected):
    if expected.sets is None:
        assert found == expected
        return
    np.testing.assert_allclose(found.cuts, expected.cuts, rtol=1e-6)
    assert replace(found, cuts=expected.cuts, sets=expected.sets) == expected
    for field, values in sets_to_dict(expected.sets).items():
        own = sets_to_dict(found.sets)[field]
        assert own == values or np.allclose(own, values, rtol=1e-6, atol=0)


@pytest.mark.slow
@unsettled
@pytest.mark.parametrize("method", ALL)
@given(data=st.data(), seed=st.integers(0, 2**32))
def test_any_order_and_chunking_gives_the_fit_in_memory(method, data, seed):
    sample = data.draw(samples(method, weights=WHOLE_WEIGHTS))
    weight_type = data.draw(st.sampled_from(["sampling", "frequency"]))
    discretizer = data.draw(discretizers(method, special=[1, -0.001], weight_type=weight_type))
    streamed = fit_in_parts(discretizer, sample, seed)
    assert_same_partition(streamed.partitions_["x0"], discretizer.fit(*sample).partitions_["x0"])


@pytest.mark.slow
@heavy
@unsettled
@pytest.mark.parametrize("method", ALL)
@given(data=st.data(), seed=st.integers(0, 2**32), max_cells=st.integers(2, 12))
def test_above_the_limit_order_and_chunking_still_do_not_matter(method, data, seed, max_cells):
    sample = data.draw(samples(method, weights=WHOLE_WEIGHTS))
    discretizer = data.draw(discretizers(method).filter(lambda d: "distinct" not in repr(d)))
    streamed = fit_in_parts(discretizer, sample, seed, max_cells=max_cells)
    whole = discretizer.partial_fit(*sample, max_cells=max_cells)
    assert streamed.partitions_ == whole.partitions_


@pytest.mark.parametrize("method", ALL)
def test_fractional_weights_on_both_backends(method, backend):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(90, 1)), rng.uniform(0.5, 2, 90)
    sample = X, labels_for(method, (X[:, 0] > 0.2) * 1 + (X[:, 0] > 1)), weights
    found, expected = fit_in_parts(make(method), sample, 3), make(method).fit(*sample)
    np.testing.assert_allclose(found.cuts_[0], expected.cuts_[0], rtol=1e-6)
    np.testing.assert_allclose(found.partitions_["x0"].counts, expected.partitions_["x0"].counts)


def test_the_default_limit_is_exact():
    X = column(np.random.default_rng(0).normal(size=65_537))
    streamed = make("frequency").partial_fit(X[:40_000]).partial_fit(X[20_000:-1])
    whole = make("frequency").fit(np.vstack([X[:40_000], X[20_000:-1]]))
    assert streamed.partitions_ == whole.partitions_
    assert streamed.partitions_["x0"].coarseness == 0
    assert streamed.partial_fit(X[-1:]).partitions_["x0"].coarseness > 0


@pytest.mark.parametrize("kind", ["normal", "lognormal", "timestamps"])
def test_an_outlier_does_not_spoil_the_cells(kind):
    rng, n_rows = np.random.default_rng(1), 300_000
    x = 1.7e9 + rng.uniform(0, 3e7, n_rows) if kind == "timestamps" else None
    x = getattr(rng, kind)(size=n_rows) if x is None else x
    x[:2] = 1e300, -1e300
    streamed = make("frequency", n_bins=10)
    for part in np.array_split(column(x), 3):
        streamed.partial_fit(part)
    partition = streamed.partitions_["x0"]
    assert 0 < partition.coarseness < 0.0004
    counts = np.bincount(streamed.transform(column(x)).ravel())
    assert counts.tolist() == partition.counts[:10, 0].tolist()
    assert abs(counts / n_rows - 0.1).max() <= 2 * partition.coarseness


def test_a_heavy_cell_is_reported_once_and_a_very_heavy_one_is_refused():
    cluster = 1e9 + np.arange(1000) * 1e-6
    x = np.concatenate([np.linspace(1, 2, 199_000), cluster])
    streamed = make("frequency")
    with pytest.warns(UserWarning, match="0.50% of the rows of column 'x0' now share a cell"):
        streamed.partial_fit(column(x))
    assert streamed.partial_fit(column(x)).partitions_["x0"].coarseness == 0.005
    with pytest.raises(ValueError, match="now share a cell"):
        streamed.partial_fit(column(np.tile(cluster, 10)))


def test_distinct_values_cannot_be_balanced_once_they_share_cells():
    crisp = make("frequency", count="distinct")
    for discretizer in crisp, make("fuzzy-cut", discretizer=crisp):
        with pytest.raises(ValueError, match="needs every distinct value, but column 'x0'"):
            discretizer.partial_fit(column(range(10)), max_cells=9)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_whose_parts_lack_a_class(library):
    x, y = [1, 2, 3, 4, 5, None, 7, 8], ["well"] * 4 + ["sick"] * 4
    streamed = make("monotonic", encode="woe", pos_label="sick")
    streamed.partial_fit(library({"age": x[:4]}), y[:4])
    with pytest.raises(ValueError, match="needs two classes"):
        streamed.transform(library({"age": x}))
    streamed.partial_fit(library({"age": x[4:]}), y[4:])
    whole = clone(streamed).fit(library({"age": x}), y)
    assert streamed.partitions_ == whole.partitions_
    assert streamed.cuts_[0].tolist() == [4.5]
    assert streamed.feature_names_in_.tolist() == ["age"]


@pytest.mark.parametrize("later", [[0.5, 1.5], ["a", "b"], range(2, 501)])
def test_a_target_that_turns_out_not_to_be_classes_is_ignored(later):
    streamed = make("width").partial_fit(column([1, 2]), [0, 1])
    X, y = column([1, 2, *range(len(later))]), [0, 1, *later]
    streamed.partial_fit(X[2:], y[2:])
    assert streamed.partitions_ == make("width").fit(X, y).partitions_
    assert streamed.partitions_["x0"].classes is None


def test_float32_lasts_until_a_part_has_float64_values():
    streamed = make("frequency", n_bins=2).partial_fit([[None]])
    assert streamed.partial_fit(column([0.1, 0.2], "f4")).partitions_["x0"].float32
    assert not streamed.partial_fit(column([0.3])).partitions_["x0"].float32


def test_empty_and_weightless_parts_fit_nothing():
    streamed = make("mdlp").partial_fit(np.empty((0, 1)), []).partial_fit([[1]], [0], [0])
    with pytest.raises(NotFittedError):
        streamed.transform([[1]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": pd.DataFrame({"b": [1.0]})}, "feature names should match"),
        ({"X": pd.DataFrame({"a": ["x"]})}, "holds the text 'x'"),
        ({"X": pd.DataFrame({"a": [np.nan]})}, "has a missing value"),
        ({"X": pd.DataFrame({"a": []})}, "y has 1 rows, but X has 0"),
        ({"y": ["text"]}, "mixes text and numbers"),
        ({"y": [2]}, "Only binary"),
        ({"y": None}, "requires y"),
        ({"sample_weight": [-1]}, "may not be negative"),
        ({"max_cells": 5}, "max_cells is 5, but was 65,536"),
        ({"max_cells": 1}, "max_cells must be an integer from 2"),
    ],
)
def test_a_refused_part_changes_nothing(change, message):
    X, y = pd.DataFrame({"a": np.arange(8.0)}), np.arange(8) // 4
    streamed = make("monotonic", missing="error").partial_fit(X[:6], y[:6])
    with pytest.raises(ValueError, match=message):
        streamed.partial_fit(**{"X": X[:1], "y": [0], **change})
    assert streamed.partial_fit(X[6:], y[6:]).partitions_ == clone(streamed).fit(X, y).partitions_


def test_only_the_methods_own_parameters_may_change_between_parts():
    streamed = make("width").partial_fit(column([0, 10]))
    assert streamed.set_params(n_bins=2).partial_fit([[4]]).cuts_[0].tolist() == [5]
    with pytest.raises(ValueError, match="y was None for the earlier parts"):
        streamed.partial_fit([[4]], [1])
    with pytest.raises(ValueError, match="special values"):
        streamed.set_params(special=[4]).partial_fit([[4]])


def test_fit_and_partial_fit_do_not_build_on_each_other():
    halves = make("width", n_bins=2).partial_fit(column([0, 100])).fit(column([0, 10]))
    assert halves.cuts_[0].tolist() == [5]
    with pytest.raises(ValueError, match="keep no summary"):
        halves.partial_fit(column([0, 2]))


def test_a_pickle_resumes():
    paused = pickle.dumps(make("width", n_bins=2).partial_fit([[0]]))
    assert pickle.loads(paused).partial_fit([[8]]).cuts_[0].tolist() == [4]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_mixed_table(library):
    rows = range(40)
    columns = {"id": [f"r{n}" for n in rows], "a": [*rows], "b": [n % 7 - 1.0 for n in rows]}
    columns |= {"y": ["no"] * 25 + ["yes"] * 15, "w": [n % 3 for n in rows]}
    streamed = TableDiscretizer(per_column={"b": "kmeans"}, special={"b": [-1]})
    for part in slice(30, 40), slice(0, 10), slice(10, 30):
        streamed.partial_fit(library({k: values[part] for k, values in columns.items()}), "y", "w")
    whole = clone(streamed).fit(library(columns), "y", "w")
    assert streamed.partitions_ == whole.partitions_
    assert streamed.transform(library(columns)).equals(whole.transform(library(columns)))


def test_a_column_that_turns_numeric_is_not_passed_over():
    streamed = TableDiscretizer().partial_fit(pd.DataFrame({"a": [1], "b": [None]}))
    with pytest.raises(ValueError, match="column 'b' would be binned now"):
        streamed.partial_fit(pd.DataFrame({"a": [1], "b": [2]}))
