"""A list in pos_label equals a target that says whether each label is in the list."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import cutwise
from cutwise import JointClassifier, MDLPDiscretizer, Scorecard, TableDiscretizer
from support.loans import loans
from support.sources import every_source

EVENTS = ["late", "default"]
X = loans()
IS_EVENT = X.pop("bad") == "yes"
STATUS = pd.Series(
    np.where(IS_EVENT, np.resize(EVENTS, len(X)), np.resize(["paid", "current"], len(X)))
)
TABLE, FLAGGED = X.assign(status=STATUS), X.assign(status=IS_EVENT)


@every_source
def test_bins_equal_those_of_the_flags(fit):
    table = TableDiscretizer("mdlp", kinds="all")
    listed = fit(clone(table).set_params(pos_label=EVENTS), TABLE, "status")
    assert listed.partitions_ == fit(table, FLAGGED, "status").partitions_
    assert listed.validate(TABLE).bins == listed.validate(FLAGGED).bins
    assert listed.overview().title == "TableDiscretizer (event: default or late)"


@pytest.mark.parametrize("form", [list, tuple, set, np.array])
@pytest.mark.parametrize("container", [np.asarray, sparse.csc_array])
def test_numbers_as_labels_with_cross_fitting(form, container):
    # The label 0 is an event and 1 is none, which booleans must not be mistaken for.
    y = STATUS.map({"late": 0, "paid": 1, "default": 2, "current": 3})
    numbers = container(X[["amount"]].to_numpy(float))
    listed, flagged = MDLPDiscretizer(pos_label=form([0, 2])), MDLPDiscretizer()
    assert listed.fit(numbers, y).partitions_ == flagged.fit(numbers, IS_EVENT).partitions_
    listed.set_params(pos_label=form([0, 2]))
    assert listed.validate(numbers, IS_EVENT).bins == listed.validate(numbers, y).bins
    found = listed.set_params(encode="woe").fit_transform(numbers, y)
    expected = flagged.set_params(encode="woe").fit_transform(numbers, IS_EVENT)
    assert_array_equal(*(sparse.csc_array(part).toarray() for part in (found, expected)))


@pytest.mark.parametrize("estimator", [Scorecard, JointClassifier])
def test_models_equal_those_of_the_flags_through_edits_and_files(estimator, tmp_path):
    listed = estimator(pos_label=EVENTS).fit(TABLE, "status")
    flagged = estimator().fit(FLAGGED, "status")
    cutwise.save(listed, tmp_path / "model.json")
    for model in listed, cutwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(listed)):
        assert model.classes_.tolist() == [False, True]
        assert_array_equal(model.predict_proba(TABLE), flagged.predict_proba(X))
        assert model.score(X, STATUS) == flagged.score(X, IS_EVENT)
        edited = model.set_cuts("age", [35], TABLE)
        assert_allclose(
            edited.predict_proba(X), flagged.set_cuts("age", [35], FLAGGED).predict_proba(X)
        )
        assert "late" in str(edited).splitlines()[0]


def test_a_card_on_given_bins_takes_their_list_or_its_own():
    by_class = TableDiscretizer("mdlp", kinds="all").fit(TABLE, "status")
    expected = Scorecard(by_class).fit(FLAGGED, "status")
    card = Scorecard(by_class, pos_label=EVENTS).fit(pl.from_pandas(TABLE).lazy(), "status")
    assert_array_equal(card.points(X), expected.points(X))
    assert card.validate(TABLE).performance["events"] == IS_EVENT.sum()
    assert by_class.validate(TABLE).bins.columns != card.validate(TABLE).bins.columns
    pooled = TableDiscretizer("mdlp", kinds="all", pos_label=EVENTS).fit(TABLE, "status")
    inheriting = Scorecard(pooled).fit(TABLE, "status")
    overruling = Scorecard(pooled, pos_label=True).fit(FLAGGED, "status")
    assert_array_equal(inheriting.points(X), overruling.points(X))


@pytest.mark.parametrize("event", [0, 1])
def test_one_of_two_labels_in_a_list_is_that_label(event):
    listed, named = (Scorecard(pos_label=p).fit(X, IS_EVENT * 1) for p in ([event], event))
    assert_array_equal(listed.points(X), named.points(X))
    assert listed.classes_.tolist() == [0, 1]


def test_one_label_of_many_stands_against_the_rest_only_in_a_list():
    with pytest.raises(ValueError, match=r"pass pos_label=\['late'\]"):
        JointClassifier(pos_label="late").fit(X, STATUS)
    found = JointClassifier(pos_label=["late"]).fit(X, STATUS).predict_proba(X)
    assert_array_equal(found, JointClassifier().fit(X, STATUS == "late").predict_proba(X))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["late", "Default"], "lists 'Default', which is not among the classes"),
        (["late", "default", "paid", "current"], "lists every class"),
        ([], "a list of one or more"),
        ([["late"]], "a list of one or more"),
    ],
)
def test_a_wrong_list_is_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        Scorecard(pos_label=labels).fit(X, STATUS)


def test_a_list_for_one_column_is_refused():
    table = TableDiscretizer(per_column={"age": {"pos_label": EVENTS}})
    with pytest.raises(ValueError, match="outermost discretizer"):
        table.fit(X, STATUS)


def test_a_new_label_is_not_taken_for_no_event():
    card = Scorecard(pos_label=EVENTS).fit(X, STATUS)
    with pytest.raises(ValueError, match="the label 'fraud', which the fit lacked"):
        card.validate(X, STATUS.replace("late", "fraud"))
