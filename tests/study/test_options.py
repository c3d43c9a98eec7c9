"""Comparing with several classifiers, encodings, scores and given folds, and past failures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import cutwise
from cutwise.study import compare

IRIS, WINE = load_iris(return_X_y=True), load_wine(return_X_y=True)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=1)
QUICK = {"classifier": "naive-bayes", "cv": FOLDS, "progress": False}
MDLP, TREE = cutwise.MDLPDiscretizer, DecisionTreeClassifier(random_state=0)


def piped(*steps, scoring=None):
    return cross_val_score(make_pipeline(*steps), *WINE, cv=FOLDS, scoring=scoring)


@pytest.mark.parametrize(
    ("method", "classifier", "encode", "steps"),
    [
        ("mdlp", CategoricalNB(), "ordinal", [MDLP(), CategoricalNB()]),
        ("mdlp", "naive-bayes", None, [MDLP(), CategoricalNB()]),
        (None, "naive-bayes", None, [GaussianNB()]),
        ("mdlp", "logistic", None, [MDLP(encode="onehot"), LogisticRegression()]),
        ("mdlp", GaussianNB(), "onehot", [MDLP(encode="onehot-dense"), GaussianNB()]),
        (MDLP(max_bins=2), TREE, "mean", [MDLP(max_bins=2, encode="mean"), TREE]),
        ("mufcm", TREE, "onehot", [cutwise.MuFCMDiscretizer(), TREE]),
        (FunctionTransformer(np.round), TREE, "woe", [FunctionTransformer(np.round), TREE]),
    ],
)
def test_an_encoding_equals_its_pipeline(method, classifier, encode, steps):
    (row,) = compare(WINE, [method], **QUICK | {"classifier": classifier}, encode=encode)
    assert_allclose(row.scores[0], piped(*steps))


def test_each_of_several_classifiers_scores_as_it_does_alone():
    classifiers = {"forest": ExtraTreesClassifier(2), "bayes": "naive-bayes", "net": "opelm"}
    encode, settings = {"forest": "ramp"}, {"cv": 2, "progress": False}
    table = compare(WINE, ["mdlp", "width"], classifier=classifiers, encode=encode, **settings)
    assert [row.classifier for row in table] == ["forest"] * 2 + ["bayes"] * 2 + ["net"] * 2
    for row in table:
        alone = {"classifier": classifiers[row.classifier], "encode": encode.get(row.classifier)}
        assert_array_equal(
            row.scores, compare(WINE, row.method, **alone, **settings).results[0].scores
        )
    assert str(table).splitlines()[2].split()[:3] == ["data", "forest", "mdlp"]
    pair = [row.scores[0] for row in table.results[2:4]]
    assert table.wilcoxon("mdlp", "width", classifier="bayes") == cutwise.study.wilcoxon(*pair)
    with pytest.raises(ValueError, match="classifier must be one of 'forest', 'bayes', 'net'"):
        table.wilcoxon("mdlp", "width")


def test_naive_bayes_takes_a_code_that_training_lacked():
    X = IRIS[0].copy()
    X[7, 0] = np.nan
    (row,) = compare((X, IRIS[1]), "mdlp", **QUICK)
    assert row.accuracy > 0.9


@pytest.mark.parametrize("classifier", ["naive-bayes", "logistic", "opelm"])
def test_a_name_bins_text_and_times_too(classifier):
    y = np.arange(90) % 3
    days = pd.to_datetime(np.where(y == 1, "2024-01-01", "2020-01-01"))
    X = pd.DataFrame({"noise": np.arange(90.0), "job": np.where(y, "a", "b"), "day": days})
    table = compare((X, y), ["mdlp", "fuzzy-cut"], **QUICK | {"classifier": classifier})
    assert [row.accuracy for row in table] == [1, 1]


@pytest.mark.parametrize("scoring", ["kappa", "neg_log_loss", make_scorer(cohen_kappa_score)])
def test_scoring_is_scikit_learns(scoring):
    table = compare(WINE, "mdlp", **QUICK, scoring=scoring)
    (row,) = table
    scorer = make_scorer(cohen_kappa_score) if scoring == "kappa" else scoring
    expected = piped(MDLP(), CategoricalNB(), scoring=scorer)
    assert_allclose(row.scores[0], expected)
    assert (row.score, row.std) == pytest.approx((expected.mean(), expected.std(ddof=1)))
    assert row.accuracy == pytest.approx(piped(MDLP(), CategoricalNB()).mean())
    assert f"{row.score:.4f}" in str(table)
    assert table.to_frame()["score"][0] == row.score


def test_given_folds_in_every_form():
    pairs = list(FOLDS.split(*WINE))
    masks = [tuple(np.isin(np.arange(178), rows) for rows in pair) for pair in pairs]
    for cv in pairs, iter(pairs), masks, {"iris": 2, "wine": pairs}:
        data = {"iris": IRIS, "wine": WINE} if isinstance(cv, dict) else WINE
        *_, row = compare(data, "mdlp", **QUICK | {"cv": cv})
        assert_allclose(row.scores[0], piped(MDLP(), CategoricalNB()))


def test_a_failure_is_shown_and_changes_no_other_result():
    data = {"two": (IRIS[0][50:], IRIS[1][50:]), "three": IRIS}
    with pytest.warns(UserWarning, match="1 of 4 results failed"):
        table = compare(data, ["monotonic", "mdlp"], **QUICK)
    assert [row.error is None for row in table] == [True, True, False, True]
    failed, last = table.results[2:]
    assert np.isnan([failed.accuracy, failed.score, failed.n_intervals]).all()
    assert_array_equal(last.scores, compare(IRIS, "mdlp", **QUICK).results[0].scores)
    assert str(table).splitlines()[4].split()[:4] == ["three", "monotonic", "-", "failed"]
    assert str(table).endswith(f"Failed: three, monotonic: {failed.error}")
    assert "two classes" in failed.error
    assert table.to_frame("polars")["error"].null_count() == 3
    assert table.friedman().n_failed == 1
    with pytest.raises(ValueError, match="'monotonic' has no score on 'three'"):
        table.wilcoxon("monotonic", "mdlp")
    with pytest.raises(ValueError, match="method 'monotonic' on the data set 'three'"):
        compare(data, ["monotonic", "mdlp"], **QUICK, on_error="raise")


def test_one_classifier_fails_alone():
    settings = QUICK | {"classifier": ["tree", "logistic"], "encode": {"tree": "woe"}}
    with pytest.warns(UserWarning, match="1 of 2"):
        tree, logistic = compare(IRIS, "mdlp", **settings)
    assert "two classes" in tree.error
    assert logistic.accuracy > 0.9


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"classifier": "forest"}, ValueError, "'opelm', 'naive-bayes', 'tree', 'logistic'"),
        ({"classifier": []}, ValueError, "classifier is empty"),
        ({"classifier": [TREE, TREE]}, ValueError, "Pass a dict"),
        ({"encode": "codes"}, ValueError, "encode must be one of"),
        ({"encode": {"tree": "ordinal"}}, ValueError, "key of encode must be one of 'naive-bayes'"),
        ({"scoring": "auc"}, ValueError, "scoring must be 'kappa'"),
        ({"scoring": ["kappa"]}, TypeError, "scoring must be"),
        ({"scoring": lambda *_: np.nan}, ValueError, "score of a fold is nan"),
        ({"scoring": "kappa", "protocol": "optimistic-loo"}, ValueError, "must be 'accuracy'"),
        ({"cv": [0, 1, 0]}, TypeError, "PredefinedSplit"),
        ({"cv": [([0, 1], [1, 2])]}, ValueError, "row 1 among both"),
        ({"cv": [([0, 1], [150])]}, ValueError, "fold 0 of cv .* from 0 to 149"),
        ({"cv": [([0, 1], [-1])]}, ValueError, "from 0 to 149"),
        ({"cv": [([0, 1], [])]}, ValueError, "one or more positions"),
        ({"cv": {"iris": 3}}, ValueError, "a key for each data set"),
        ({"on_error": "ignore"}, ValueError, "on_error must be"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        compare(IRIS, "mdlp", **QUICK | arguments)
