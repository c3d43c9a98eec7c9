"""The networks, the committee, the rules and MuFCM as JSON files."""

import json
import pickle
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import (
    CommitteeClassifier,
    ELMClassifier,
    FuzzyRuleClassifier,
    MuFCM,
    OPELMClassifier,
    OPELMRegressor,
)

X, y = load_iris(return_X_y=True, as_frame=True)
X, y = X.iloc[:, 2:].set_axis(["length", "width"], axis=1), y.to_numpy()
MIXED = X.assign(
    id=[f"plant {row}" for row in range(150)],
    color=np.where(y == 2, "blue", "white"),
    width=X["width"].mask(np.arange(150) % 9 == 0),
)
TABLE = cutwise.TableDiscretizer("fcm", kinds="all", exclude=["id"])
SMALL = {"n_neurons": 4, "random_state": 0}
MODELS = {
    "elm": ELMClassifier(**SMALL),
    "opelm": OPELMClassifier(alpha="loo", **SMALL),
    "opelm-regressor": OPELMRegressor(**SMALL),
    "committee": CommitteeClassifier("fcm", **SMALL),
    "fuzzy-rules": FuzzyRuleClassifier(max_rules=3),
    "mufcm": MuFCM(2),
}
METHODS = ("predict", "predict_proba", "decision_function", "transform", "mu", "firing")
each_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@cache
def fitted(name):
    return clone(MODELS[name]).fit(X, y)


def results(model, rows):
    return {name: getattr(model, name)(rows) for name in METHODS if hasattr(model, name)}


def assert_survives(model, rows, path):
    cutwise.save(model, path)
    text, loaded = path.read_text(encoding="utf-8"), cutwise.load(path)
    assert type(loaded) is type(model)
    for name, expected in results(model, rows).items():
        found = getattr(loaded, name)(rows)
        assert type(found) is type(expected)
        assert pd.DataFrame(found).equals(pd.DataFrame(expected))
    # These are no arrays. The text that is saved again compares them.
    nested = {"discretizer_", "learned_", "clusters_", "network_", "calibration_"}
    nested |= {"target_scaling_", "members_", "final_"}
    for name in vars(model).keys() - nested - {"labels_"}:
        if name.endswith("_"):
            assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    cutwise.save(loaded, path)
    assert path.read_text(encoding="utf-8") == text
    return loaded


@each_model
@pytest.mark.parametrize("rows", [X, X.to_numpy() * [1e-200, -1e200]], ids=["table", "array"])
def test_a_loaded_model_is_the_same(name, rows, path):
    loaded = assert_survives(clone(MODELS[name]).fit(rows, y), rows, path)
    assert repr(loaded) == repr(MODELS[name])
    document = json.loads(path.read_text(encoding="utf-8"))
    assert (document["version"], document["model"]) == (3, name)


@pytest.mark.parametrize("name", ["opelm", "fuzzy-rules"])
@pytest.mark.parametrize(
    "labels", [["a", "ß", "c"], [b"a", b"b", b"c"], [True, False, False], [1.0, 2.0, 3.0]]
)
def test_classes_keep_their_type(name, labels, path):
    assert_survives(clone(MODELS[name]).fit(X, np.array(labels)[y]), X, path)


def test_several_targets_and_a_generator(path):
    model = OPELMRegressor(4, random_state=np.random.RandomState(0)).fit(X, np.c_[y, -y])
    assert assert_survives(model, X, path).random_state is None


@pytest.mark.parametrize("name", ["opelm", "committee", "fuzzy-rules"])
def test_a_model_that_found_nothing(name, path):
    assert_survives(clone(MODELS[name]).fit(X * 0, y), X, path)


@pytest.mark.parametrize("name", ["committee", "fuzzy-rules"])
@pytest.mark.parametrize("is_frozen", [False, True])
def test_tables_and_frozen_sets(name, is_frozen, path):
    discretizer = TABLE
    if is_frozen:
        named = clone(TABLE).fit(MIXED[::2]).name_bins("length", ["short", "fair", "long"])
        discretizer = FrozenEstimator(named)
    model = clone(MODELS[name]).set_params(discretizer=discretizer).fit(MIXED, y)
    loaded = assert_survives(model, MIXED, path)
    assert_array_equal(clone(loaded).fit(MIXED, y).predict_proba(MIXED), model.predict_proba(MIXED))


@pytest.mark.parametrize("name", ["committee", "fuzzy-rules"])
def test_a_loaded_model_keeps_given_bins_in_its_next_fit(name, path):
    given = cutwise.EqualFrequencyDiscretizer(3).fit(X[:90])
    loaded = assert_survives(clone(MODELS[name]).set_params(discretizer=given).fit(X, y), X, path)
    assert type(loaded.discretizer) is type(given)
    assert_array_equal(loaded.fit(X, y).discretizer_.cuts_, given.cuts_)


def test_a_committee_keeps_its_excluded_columns_and_its_output(path):
    model = CommitteeClassifier("mdlp", exclude=["id", "color"], **SMALL)
    assert_survives(model.set_output(transform="pandas").fit(MIXED, y), MIXED, path)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "name", ["ELMClassifier", "OPELMClassifier", "OPELMRegressor", "committee", "MuFCM"]
)
def test_an_old_pickle_can_be_saved(name, path):
    folder = Path(__file__).parents[1] / "releases" / "0.1.0"
    model = pickle.loads((folder / f"{name}.pickle").read_bytes())
    rows = np.random.default_rng(0).normal(size=(9, model.n_features_in_))
    names = getattr(model, "feature_names_in_", None)
    assert_survives(model, rows if names is None else pd.DataFrame(rows, columns=names), path)


@each_model
def test_an_unfitted_model_is_refused(name, path):
    with pytest.raises(NotFittedError):
        cutwise.save(MODELS[name], path)
    assert not path.exists()


def places(value, way=()):
    """The way to every value, but only to the first item of each list.

    The bins and a committee's networks have the readers of discretizers and single networks.
    """
    yield way
    if isinstance(value, dict) and way[-1] not in ("bins", "final") and way[-2:] != (0, "network"):
        for key, member in value.items():
            yield from places(member, (*way, key))
    elif isinstance(value, list) and value:
        yield from places(value[0], (*way, 0))


def damaged(document, way, new):
    owner = document = deepcopy(document)
    for key in way[:-1]:
        owner = owner[key]
    if new is ...:
        del owner[way[-1]]
    else:
        owner[way[-1]] = new
    return json.dumps(document)


@pytest.mark.slow
@each_model
def test_any_damage_is_refused_or_leaves_a_model_that_works(name, path):
    cutwise.save(fitted(name), path)
    document, n_refused = json.loads(path.read_text(encoding="utf-8")), 0
    for way in places(document["contents"], ("contents",)):
        for new in (..., None, "x", 0, -1e308, []):
            path.write_text(damaged(document, way, new), encoding="utf-8")
            try:
                loaded = cutwise.load(path)
            except ValueError as error:
                n_refused += 1
                if "is damaged: " not in str(error):
                    raise
                continue
            if "input" not in way:
                found = results(loaded, X[:3])
                assert np.isfinite(found.get("predict_proba", 0)).all(), (way, new)
    assert n_refused > 80


@pytest.mark.parametrize(
    ("name", "way", "new", "message"),
    [
        ("elm", ("network", "weights", 0), [1], r"network.weights\[0\] must be a list of length 3"),
        ("elm", ("parameters", "code"), "print(1)", "parameters do not fit ELMClassifier"),
        ("opelm", ("classes", 0), "a", "classes must be two or more distinct labels of one type"),
        ("opelm", ("calibration", 2), -1, "calibration must be numbers from"),
        ("committee", ("members", 0, "column"), 2, "column must be an integer from 0 to 1"),
        ("fuzzy-rules", ("rules", 0, "conditions", 0, 1), 3, "a code that has an output"),
        ("fuzzy-rules", ("bins", "partitions"), [], "contents.bins.partitions must"),
        ("mufcm", ("clusters", 0, "covariance"), [[1, 2], [2, 1]], "positive definite"),
    ],
)
def test_a_fault_is_named_with_its_place(name, way, new, message, path):
    cutwise.save(fitted(name), path)
    document = json.loads(path.read_text(encoding="utf-8"))
    path.write_text(damaged(document, ("contents", *way), new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        cutwise.load(path)
