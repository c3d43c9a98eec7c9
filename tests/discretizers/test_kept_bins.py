"""Bins that a fit keeps: a frozen entry of ``per_column``, and edits."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from support.customers import features

TABLE = features("bad")
KEPT = ["job", "owner", "age", "joined"]
EDITED = (
    TableDiscretizer("frequency", n_bins=3, kinds="all", special={"age": [18], "job": ["cook"]})
    .fit(TABLE, "bad")
    .set_cuts("age", [30, 50], TABLE)
    .merge_bins("age", ["missing", "special 18"])
    .merge_bins("job", [1, "special cook"])
    .name_bins("joined", {0: "early", "missing": "never"})
)
FROZEN = dict.fromkeys(KEPT, FrozenEstimator(EDITED))


def assert_kept(fitted):
    assert fitted.edits_ == EDITED.edits_
    assert fitted.transform(TABLE)[KEPT].equals(EDITED.transform(TABLE)[KEPT])
    assert all(fitted.table(name) == EDITED.table(name) for name in KEPT)


def test_every_way_to_fit_keeps_the_bins_without_a_warning():
    fitted = TableDiscretizer(per_column=FROZEN).fit(TABLE[:300], "bad")
    assert fitted.table("age")["weight"].sum() == 300
    assert_kept(fitted.fit(TABLE, "bad"))
    assert_kept(clone(fitted).partial_fit(TABLE[:9], "bad").partial_fit(TABLE[9:], "bad"))
    assert_kept(cutwise.distributed.fit(clone(fitted), dd.from_pandas(TABLE, npartitions=2), "bad"))


def test_files_pickles_and_selections_keep_them(tmp_path):
    fitted = TableDiscretizer(per_column=FROZEN).fit(TABLE, "bad")
    cutwise.save(fitted, tmp_path / "bins.json")
    assert_kept(cutwise.load(tmp_path / "bins.json"))
    assert_kept(pickle.loads(pickle.dumps(fitted)))
    assert_kept(fitted.select(KEPT))
    assert {edit.column for edit in fitted.select(["age", "wait"]).edits_} == {"age"}


def test_a_further_edit_stays_through_a_fit():
    edited = TableDiscretizer(per_column=FROZEN).fit(TABLE, "bad").name_bins("joined", None)
    assert edited.partitions_["joined"].names is None
    assert edited.fit(TABLE, "bad").partitions_["joined"].names is None
    assert_kept(edited.forget_edits().fit(TABLE, "bad"))


@pytest.mark.parametrize("method", [None, "joint"])
def test_merged_values_are_kept_in_folds_and_in_a_joint_model(method):
    bins = TableDiscretizer(method, kinds="all", per_column=FROZEN, encode="woe")
    bins.fit_transform(TABLE, "bad")
    assert bins.partitions_["age"].labels == FROZEN["age"].partitions_["age"].labels


def test_new_levels_form_one_more_group():
    later = TABLE.assign(job=TABLE["job"].replace("clerk", "pilot"))
    job = TableDiscretizer(per_column=FROZEN).fit(later, "bad").partitions_["job"]
    assert job.labels[:4] == [*EDITED.partitions_["job"].labels[:3], "{pilot}"]


def test_a_discretizer_of_one_column_serves_any_and_a_joint_fit_gives_it_terms():
    halves = FrozenEstimator(FixedDiscretizer([40], "right").fit([[1]]).name_in_words())
    fitted = TableDiscretizer("joint", kinds="all", per_column={"age": halves}, encode="effect")
    table = fitted.fit(TABLE, "bad").table("age")
    assert (table["interval"][0], table["name"][0]) == ("(-inf, 40]", "low")
    assert table["effect"][0] < 0 < table["effect"][1]
    assert [edit.column for edit in fitted.edits_] == ["age"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"per_column": {"bad": FROZEN["age"]}}, r"per_column\['bad'\]: column must be"),
        ({"per_column": {"age": FrozenEstimator(cutwise.FCMDiscretizer(1).fit([[1]]))}}, "fuzzy"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(ValueError, match=message):
        TableDiscretizer(**parameters).fit(TABLE, "bad")


def test_an_edit_by_place_does_not_move_to_the_column_of_that_number():
    numbered = pd.DataFrame({1: np.arange(100.0), 0: np.arange(100.0) % 7})
    edited = cutwise.EqualWidthDiscretizer(2).fit(numbered.to_numpy()).set_cuts("x0", [60])
    with pytest.raises(ValueError, match="'x0' were edited, but X has the column of that number"):
        edited.fit(numbered)
    assert [list(cuts) for cuts in edited.fit(numbered.to_numpy()).cuts_] == [[60], [3]]
