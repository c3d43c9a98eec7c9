"""cutwise.compat.KBinsDiscretizer against the installed scikit-learn's."""

import inspect
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import issparse
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer as Original
from sklearn.utils.estimator_checks import check_estimator

from cutwise.compat import KBinsDiscretizer

HAS_METHODS = "quantile_method" in Original().get_params()
METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
]
DTYPES = ["f8", "f8", "f8", "f4", "f4", "f2", ">f8", "g", "i1", "u1", "i4", "i8", "u8", "?"]
LAYOUTS = [np.asarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[::-1, ::2]]
more_examples = settings(max_examples=5 * settings().max_examples)

pytestmark = pytest.mark.filterwarnings("ignore:The current default behavior:FutureWarning")


def observe(kind, parameters, X, new=None, weights=None, output=None):
    """Everything that a caller sees of a fit and a transform, warnings and errors included."""
    seen = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            binner = kind(**parameters).set_output(transform=output).fit(X, sample_weight=weights)
            seen["attributes"] = sorted(vars(binner))
            seen["n_bins"] = binner.n_bins_
            seen |= {f"edges {at}": edges for at, edges in enumerate(binner.bin_edges_)}
            seen["names"] = binner.get_feature_names_out()
            seen["output"] = binner.transform(X)
            seen["inverse"] = binner.inverse_transform(seen["output"])
            seen["new"] = binner.transform(X if new is None else new)
        except (ValueError, TypeError, IndexError) as error:
            seen["error"] = type(error), str(error)
    seen["warnings"] = [(w.category, str(w.message)) for w in caught]
    return seen


def assert_same(ours, theirs, tolerance=0.0):
    assert ours.keys() == theirs.keys(), (ours.get("error"), theirs.get("error"))
    for key, expected in theirs.items():
        actual = ours[key]
        assert type(actual) is type(expected), key
        if isinstance(expected, list | tuple):
            assert actual == expected
            continue
        if issparse(expected):
            assert actual.indices.dtype == expected.indices.dtype
            actual, expected = actual.toarray(), expected.toarray()
        elif hasattr(expected, "columns"):
            assert list(actual.columns) == list(expected.columns)
            assert list(getattr(actual, "index", [])) == list(getattr(expected, "index", []))
            actual, expected = actual.to_numpy(), expected.to_numpy()
        elif key == "output":
            assert actual.flags.c_contiguous == expected.flags.c_contiguous
        if tolerance and key.startswith(("edges", "inverse")):
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(actual, expected, key, strict=True)


def compare(parameters, X, tolerance=0.0, **others):
    ours, theirs = (observe(kind, parameters, X, **others) for kind in (KBinsDiscretizer, Original))
    assert_same(ours, theirs, tolerance)
    return ours


@st.composite
def tables(draw, dtypes=DTYPES):
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    shape = draw(st.integers(1, 40)), draw(st.integers(1, 3))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    kind = draw(st.sampled_from(["any", "smooth", "ties", "decimals", "tiny"]))
    if kind == "any":
        finite = {"allow_nan": False, "allow_infinity": False} if dtype.kind == "f" else None
        X = draw(arrays("f8" if dtype == "g" else dtype, shape, elements=finite))
    elif kind == "smooth":
        X = random.uniform(0, 100, shape)
    else:
        X = random.integers(0, 12, shape) * {"ties": 1, "decimals": 0.1, "tiny": 4e-9}[kind]
    return draw(st.sampled_from(LAYOUTS))(X.astype(dtype))


@st.composite
def settings_for(draw, X, strategies):
    counts = st.integers(2, 12)
    per_column = st.lists(counts | st.just(70), min_size=X.shape[1], max_size=X.shape[1])
    parameters = {
        "n_bins": draw(counts | per_column),
        "strategy": draw(st.sampled_from(strategies)),
        "encode": draw(st.sampled_from(["ordinal", "onehot", "onehot-dense"])),
        "dtype": draw(st.sampled_from([None, None, np.float32, np.float64])),
        "subsample": draw(st.none() | st.integers(1, 50)),
        "random_state": draw(st.integers(0, 9)),
    }
    if HAS_METHODS and draw(st.integers(0, 5)):
        parameters["quantile_method"] = draw(st.sampled_from(METHODS))
    return parameters


@pytest.mark.slow
@more_examples
@given(X=tables(), data=st.data())
def test_uniform_and_quantile_are_identical(X, data):
    parameters = data.draw(settings_for(X, ["uniform", "quantile", "quantile"]))
    compare(parameters, X, new=np.linspace(-1, 101, 7 * X.shape[1]).reshape(7, -1))


@pytest.mark.slow
@more_examples
@given(X=tables(["f8", "f8", "f4", "i4"]), data=st.data())
def test_kmeans_agrees_up_to_rounding(X, data):
    parameters = data.draw(settings_for(X, ["kmeans"]))
    parameters["n_bins"] = data.draw(st.integers(2, 5))
    # Rows outside a subsample, or rounded to float32, may lie within rounding of an edge.
    parameters |= {"subsample": None, "dtype": None}
    relative = 1e-6 if X.dtype == np.float32 else 1e-13
    compare(parameters, X, tolerance=relative * float(np.abs(X.astype(float)).max()))


@given(X=tables(["f8", "f4", "i4"]), data=st.data())
def test_weights_act_alike(X, data):
    parameters = data.draw(settings_for(X, ["uniform", "quantile", "kmeans"]))
    weights = data.draw(arrays(float, len(X), elements=st.sampled_from([0, 0.5, 1, 3])))
    compare(parameters, X, weights=weights)


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
@pytest.mark.parametrize(("subsample", "order"), [(None, "C"), (20_000, "C"), (20_000, "F")])
def test_columns_long_enough_for_the_shortcuts(strategy, subsample, order):
    random, n = np.random.default_rng(0), 30_011
    columns = [random.normal(size=n), random.lognormal(0, 2, n), random.poisson(3, n), np.ones(n)]
    X = np.asarray(np.column_stack(columns), order=order)
    parameters = {"n_bins": [10, 80, 7, 3], "encode": "ordinal", "random_state": 1}
    parameters |= {"strategy": strategy, "subsample": subsample}
    with joblib.parallel_config(n_jobs=2):
        seen = compare(parameters, X, tolerance=1e-9 if strategy == "kmeans" else 0)
    assert seen["n_bins"][0] == 10


def test_kmeans_on_many_float32_rows_is_close():
    X = np.random.default_rng(0).normal(size=(50_000, 3)).astype(np.float32)
    ours, theirs = (kind(8, strategy="kmeans").fit(X) for kind in (KBinsDiscretizer, Original))
    np.testing.assert_allclose(np.stack(ours.bin_edges_), np.stack(theirs.bin_edges_), atol=1e-3)


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
def test_ordinary_data_does_not_run_the_parents_loops(strategy, monkeypatch, backend):
    X = np.random.default_rng(0).uniform(size=(500, 2))
    expected = Original(strategy=strategy).fit_transform(X).toarray()
    monkeypatch.setattr(Original, "fit", Original.fit if "warn" in vars(Original()).values() else 0)
    monkeypatch.setattr(Original, "transform", None)
    monkeypatch.setattr(sklearn.cluster.KMeans, "fit", None)
    assert (KBinsDiscretizer(strategy=strategy).fit_transform(X).toarray() == expected).all()


@pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense"])
@pytest.mark.parametrize("output", [None, "pandas", "polars"])
@pytest.mark.parametrize("dtype", ["float64", "float16", "Int64"])
def test_frames_keep_their_names_and_index(encode, output, dtype):
    X = pd.DataFrame({"a": [1, 5, 2, 8], "b": [3, 3, 4, 0]}, index=list("wxyz"), dtype=dtype)
    parameters = {"n_bins": 2, "encode": encode}
    assert compare(parameters, X, new=X.to_numpy(float), output=output)["names"][0][0] == "a"
    with sklearn.config_context(transform_output=output or "default"):
        assert "error" in compare(parameters, X, new=X[["b", "a"]])


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_bins": 1},
        {"n_bins": 2.5},
        {"n_bins": [2]},
        {"n_bins": [2, 1]},
        {"n_bins": [2.5, 3]},
        {"encode": "label"},
        {"strategy": "mdlp"},
        {"dtype": np.int8},
        {"subsample": 0},
        {"random_state": "a"},
        {"strategy": "kmeans", "n_bins": 9},
    ],
    ids=str,
)
def test_bad_parameters_get_the_same_error(parameters):
    assert "error" in compare(parameters, np.arange(8.0).reshape(4, 2))


@pytest.mark.parametrize("bad", [[[np.nan]], [[np.inf]], [["a"]], [1.0], np.empty((0, 1))], ids=str)
def test_bad_data_gets_the_same_error(bad):
    assert "error" in compare({}, bad)
    assert "error" in compare({"n_bins": 2}, [[1.0], [2.0], [3.0]], new=bad)


@pytest.mark.parametrize("n_bins", [3, 100])
def test_unchecked_gaps_go_where_scikit_learn_puts_them(n_bins):
    parameters = {"n_bins": n_bins, "strategy": "uniform", "encode": "ordinal"}
    with sklearn.config_context(assume_finite=True):
        seen = compare(parameters, [[0.0], [1.0]], new=[[np.nan], [np.inf], [-np.inf]])
        assert seen["new"].ravel().tolist() == [n_bins - 1, n_bins - 1, 0]
        compare(parameters | {"strategy": "quantile"}, [[0.0], [1.0], [np.nan]])
        compare(parameters, [[0.0], [1.0], [np.nan]])


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="a newer setting")
def test_the_sparse_type_follows_the_setting():
    with sklearn.config_context(sparse_interface="sparray"):
        assert type(compare({"n_bins": 2}, [[0], [1], [2]])["output"]).__name__ == "csr_array"


def test_a_shared_generator_advances_alike():
    X = np.arange(100.0).reshape(-1, 1)
    generators = np.random.RandomState(0), np.random.RandomState(0)
    for kind, generator in zip((KBinsDiscretizer, Original), generators, strict=True):
        kind(2, subsample=30, random_state=generator).fit(X)
    assert generators[0].rand() == generators[1].rand()


def test_edges_set_by_hand_are_applied():
    binner = KBinsDiscretizer(2, encode="ordinal").fit([[0], [1], [2]])
    binner.bin_edges_[0] = [0, 10, 20, 30]
    assert binner.transform([[5], [10], [25]]).ravel().tolist() == [0, 1, 2]


def test_the_interface_is_the_installed_one():
    assert inspect.signature(KBinsDiscretizer) == inspect.signature(Original)
    assert repr(KBinsDiscretizer(3)) == repr(Original(3))


def test_a_search_over_a_pipeline_scores_alike_and_pickles():
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = X[:, 0] ** 2 > 0.5
    grid = {"kbinsdiscretizer__n_bins": [2, 5]}
    ours, theirs = (
        GridSearchCV(make_pipeline(kind(), BernoulliNB()), grid, cv=2).fit(X, y)
        for kind in (KBinsDiscretizer, Original)
    )
    assert ours.best_score_ == theirs.best_score_
    assert (pickle.loads(pickle.dumps(ours)).predict(X) == theirs.predict(X)).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_estimator_checks_that_its_parent_passes():
    weighable = {"quantile_method": "averaged_inverted_cdf"} if HAS_METHODS else {}
    ours, theirs = (
        {
            c["check_name"]
            for c in check_estimator(kind(**weighable), on_fail=None)
            if c["status"] == "passed"
        }
        for kind in (KBinsDiscretizer, Original)
    )
    # scikit-learn checks weights on its own class with parameters that it keeps to itself.
    assert theirs - ours <= {"check_sample_weight_equivalence_on_dense_data"}
    assert len(ours) > 40
