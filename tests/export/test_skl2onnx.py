"""Pipelines that hold our estimators, converted by skl2onnx and run in onnxruntime."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import skl2onnx
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cutwise import FixedDiscretizer, JointClassifier, Scorecard, TableDiscretizer
from export.test_onnx import run
from support.catalogue import ALL, make
from support.joint import awkward_rows, joint_model, policies
from support.loans import SENTINEL, loans, numbers_and_labels
from support.pairs import applicants, card_with_fitted_pairs


def as_inputs(table):
    return {name: table[[name]].to_numpy() for name in table}


def features(table):
    """skl2onnx reads the types of numpy only."""
    return table.drop(columns="bad").astype({"region": object})


@pytest.mark.parametrize("name", ALL)
def test_every_method_converts(name):
    X, y = numbers_and_labels()
    X = X.to_numpy(np.float32)
    fitted = make(name).fit(X, y)
    (found,) = run(skl2onnx.to_onnx(fitted, X[:1]), {"X": X}).values()
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, fitted.transform(X), atol=1e-7)


@pytest.mark.parametrize("encode", ["woe", "onehot", "ramp"])
def test_a_pipeline_on_a_mixed_table(encode):
    table = loans()
    X, y = features(table), table["bad"]
    bins = TableDiscretizer("frequency", kinds="all", encode=encode, special=[SENTINEL])
    pipeline = make_pipeline(bins, LogisticRegression()).fit(X, y)
    X.loc[:1, "region"] = [None, "west"]
    # Inputs are matched by name.
    model = skl2onnx.to_onnx(pipeline, X.iloc[:1, ::-1], options={"zipmap": False})
    found = run(model, as_inputs(X))
    assert found["label"].tolist() == pipeline.predict(X).tolist()
    np.testing.assert_allclose(found["probabilities"], pipeline.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("event", ["yes", "no", True])
def test_a_scorecard(event):
    table = loans()
    X, y = features(table), table["bad"] == "yes" if event is True else table["bad"]
    card = Scorecard(pos_label=event).fit(X, y)
    found = run(skl2onnx.to_onnx(make_pipeline(card), X[:1]), as_inputs(X))
    assert found["label"].tolist() == card.predict(X).tolist()
    assert found["score"].ravel().tolist() == card.points(X).tolist()
    np.testing.assert_allclose(found["probabilities"], card.predict_proba(X), atol=1e-12)


def test_a_scorecard_with_grades():
    X, y = features(loans()), loans()["bad"] == "yes"
    card = Scorecard(grading=4).fit(X, y)
    found, grade = run(skl2onnx.to_onnx(make_pipeline(card), X[:1]), as_inputs(X)), card.grade(X)
    assert found["grade"].ravel().tolist() == grade.tolist()
    expected = card.master_scale()["probability"][grade - 1]
    assert found["grade_probability"].ravel().tolist() == expected.tolist()


def test_a_scorecard_with_fitted_pairs():
    card, X = card_with_fitted_pairs(), applicants().drop(columns="bad")
    X = X.astype({"job": object, "joined": "M8[us]"})
    given = as_inputs(X.fillna({"job": "nan"}))
    given["joined"] = given["joined"].view(np.int64)
    tensors = {"job": StringTensorType, "joined": Int64TensorType}
    types = [(name, tensors.get(name, DoubleTensorType)([None, 1])) for name in X]
    options = {Scorecard: {"missing_text": "nan"}}
    model = skl2onnx.convert_sklearn(make_pipeline(card), initial_types=types, options=options)
    found = run(model, given)
    assert found["score"].ravel().tolist() == card.points(X).tolist()
    np.testing.assert_allclose(found["probabilities"], card.predict_proba(X), atol=1e-12)


def numbers_and_words():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    return X, np.where(rng.logistic(size=900) < 2 * X[:, 0] - X[:, 1], "yes", "no")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("event", "is_frozen"), [("yes", False), ("no", False), ("yes", True)])
def test_a_calibrated_scorecard(event, is_frozen, dtype):
    X, y = numbers_and_words()
    X, card = X.astype(dtype), Scorecard(pos_label=event)
    model = CalibratedClassifierCV(FrozenEstimator(card.fit(X, y)) if is_frozen else card, cv=2)
    found = run(skl2onnx.to_onnx(model.fit(X, y), X[:1], options={"zipmap": False}), {"X": X})
    assert found["label"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-5)


@pytest.mark.slow
def test_a_calibrated_scorecard_may_be_the_first_model_to_be_converted():
    model = CalibratedClassifierCV(Scorecard(pos_label="yes"), cv=2).fit(*numbers_and_words())
    code = (
        "import pickle, sys, numpy, skl2onnx; "
        "skl2onnx.to_onnx(pickle.load(sys.stdin.buffer), numpy.zeros((1, 2)))"
    )
    result = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(model), check=False)
    assert result.returncode == 0


@pytest.mark.parametrize("first", [0, 1], ids=["with", "without"])
def test_a_matrix_may_have_or_lack_a_copy_of_the_target(first):
    X, y = numbers_and_words()
    whole = np.column_stack([y == "yes", X])
    fitted, given = TableDiscretizer().fit(whole, y == "yes"), whole[:, first:]
    (found,) = run(skl2onnx.to_onnx(fitted, given[:1]), {"X": given}).values()
    np.testing.assert_array_equal(found, fitted.transform(whole))


def test_frozen_bins_in_a_pipeline():
    X, y = numbers_and_words()
    bins = FrozenEstimator(make("mdlp", encode="onehot").fit(X, y))
    pipeline = make_pipeline(bins, LogisticRegression()).fit(X, y)
    found = run(skl2onnx.to_onnx(pipeline, X[:1], options={"zipmap": False}), {"X": X})
    np.testing.assert_allclose(found["probabilities"], pipeline.predict_proba(X), atol=1e-12)


def test_within_a_column_transformer():
    X = features(loans())
    bins = TableDiscretizer("frequency", kinds="all")
    steps = (bins, ["region"]), (make("width"), ["age"]), (StandardScaler(), ["noise"])
    fitted = make_column_transformer(*steps).fit(X)
    X = X[["region", "noise", "age"]].astype({"age": np.float32})
    (found,) = run(skl2onnx.to_onnx(fitted, X[:1]), as_inputs(X)).values()
    np.testing.assert_allclose(found, fitted.transform(X), atol=1e-6)


def test_numbers_pass_through_and_times_come_as_microseconds():
    X = pd.DataFrame({"at": np.array([0, 5, 9, -(2**63)]).view("M8[us]"), "x": [0.1, 2, 3, 4]})
    fitted = TableDiscretizer("width", n_bins=2, columns=["at"]).fit(X)
    types = [("at", Int64TensorType([None, 1])), ("x", DoubleTensorType([None, 1]))]
    given = as_inputs(X) | {"at": X[["at"]].to_numpy().view(np.int64)}
    (found,) = run(skl2onnx.convert_sklearn(fitted, initial_types=types), given).values()
    assert found.tolist() == fitted.transform(X).to_numpy().tolist()


def test_labels_and_the_option_for_missing_text():
    X = pd.DataFrame({"town": ["nan", "a", None]}, dtype=object)
    fitted = TableDiscretizer("frequency", kinds="all", min_level_size=1, encode="label").fit(X)
    with pytest.raises(ValueError, match="Pass another missing_text"):
        skl2onnx.to_onnx(fitted, X)
    model = skl2onnx.to_onnx(fitted, X, options={TableDiscretizer: {"missing_text": "None"}})
    (found,) = run(model, as_inputs(X)).values()
    assert found.ravel().tolist() == ["{nan}", "{a}", "missing"]


def test_refusals():
    X = features(loans())
    with pytest.raises(ValueError, match=r"text of \['region'\] beside numbers"):
        skl2onnx.to_onnx(TableDiscretizer("width").fit(X), X[:1])
    fitted = FixedDiscretizer([1]).fit([[0, 1]])
    with pytest.raises(ValueError, match=r"3 columns, but the fit had \['x0', 'x1'\]"):
        skl2onnx.convert_sklearn(fitted, initial_types=[("X", FloatTensorType([None, 3]))])
    with pytest.raises(ValueError, match="target_opset of at least 15"):
        skl2onnx.to_onnx(fitted, np.zeros((1, 2)), target_opset=12)
    with pytest.raises(ValueError, match="no option 'colour'"):
        skl2onnx.to_onnx(fitted, np.zeros((1, 2)), options={id(fitted): {"colour": 1}})


@pytest.mark.slow
def test_importing_cutwise_imports_no_onnx():
    code = "import cutwise, sys; sys.exit(any(n in sys.modules for n in ['onnx', 'skl2onnx']))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("case", ["binomial", "fuzzy multinomial", "poisson", "cox"])
def test_a_joint_model_ends_a_pipeline(case):
    model, rows = joint_model(case), awkward_rows()
    inputs = as_inputs(rows[["age", "debt"]])
    inputs["job"] = rows[["job"]].fillna("").to_numpy(object)
    inputs["joined"] = rows[["joined"]].to_numpy("M8[us]").view(np.int64)
    kinds = DoubleTensorType, DoubleTensorType, StringTensorType, Int64TensorType
    types = [(name, kind([None, 1])) for name, kind in zip(inputs, kinds, strict=True)]
    found = run(skl2onnx.to_onnx(make_pipeline(model), initial_types=types), inputs)
    if isinstance(model, JointClassifier):
        assert found["label"].tolist() == model.predict(rows).tolist()
        np.testing.assert_allclose(found["probabilities"], model.predict_proba(rows), 1e-11)
    else:
        np.testing.assert_allclose(found["variable"][:, 0], model.predict(rows), 1e-11)


@pytest.mark.parametrize("target", ["bad", "grade"])
def test_a_calibrated_joint_model_converts(target):
    X, y = policies()[["age", "debt"]].fillna(0).to_numpy(), policies()[target].to_numpy(str)
    calibrated = CalibratedClassifierCV(JointClassifier(), cv=2).fit(X, y)
    found = run(skl2onnx.to_onnx(calibrated, X[:1], options={"zipmap": False}), {"X": X})
    np.testing.assert_allclose(found["probabilities"], calibrated.predict_proba(X), atol=1e-6)
