"""A file says how each column is encoded, so loading it plans nothing."""

import json
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer
from support.customers import features

TABLE = features("bad")[["age", "job", "joined", "bad"]].assign(same=1.0)
# All that leads from parameters to setups.
PLANNING = {"_plan", "_recipes", "_setup", "_setups_for", "_finished", "plan_owners"}
ESTIMATORS = {
    "method": cutwise.GiniDiscretizer(encode="woe", missing="merge", pos_label="no"),
    "joint": JointDiscretizer(0.5, {"age": "peak"}, max_bins=4, min_bin_size="auto"),
    "passed": TableDiscretizer(drop_one_bin=True, weight_type="frequency"),
    "table": TableDiscretizer(
        "joint", kinds="all", unseen="missing", min_bin_size=20, per_column={"same": "fcm"}
    ),
}
each_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def rows_for(name):
    return TABLE[["age", "same", "bad"]] if name == "method" else TABLE


def saved(name, path):
    fitted = clone(ESTIMATORS[name]).set_output(transform="pandas").fit(rows_for(name), "bad")
    cutwise.save(fitted, path)
    return fitted


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bins.json"


def planning_in_load(path):
    called, before = set(), sys.getprofile()
    sys.setprofile(lambda frame, event, argument: called.add(frame.f_code.co_name))
    try:
        cutwise.load(path)
    finally:
        sys.setprofile(before)
    return called & PLANNING


def without_setups(path):
    document = json.loads(path.read_bytes())
    del document["setups"], document["passed"]
    path.write_text(json.dumps(document))


def assert_alike(loaded, fitted, table):
    for field in ("partitions", "setups", "passed", "n_jobs", "title"):
        assert getattr(loaded.binning_, field) == getattr(fitted.binning_, field)
    assert_frame_equal(loaded.transform(table), fitted.transform(table), check_exact=True)


@each_estimator
def test_only_a_file_without_setups_is_planned(name, path):
    fitted = saved(name, path)
    assert not planning_in_load(path)
    assert_alike(cutwise.load(path), fitted, rows_for(name))
    without_setups(path)
    assert planning_in_load(path) >= {"_setup", "_setups_for", "_finished"}
    assert_alike(cutwise.load(path), fitted, rows_for(name))


@pytest.mark.parametrize(
    "model",
    [cutwise.Scorecard(pos_label="yes"), cutwise.FuzzyRuleClassifier(max_rules=2)],
    ids=["card", "rules"],
)
def test_the_bins_of_a_model_are_not_planned(model, path):
    cutwise.save(model.fit(TABLE[["age", "job"]], TABLE["bad"]), path)
    assert not planning_in_load(path)


@each_estimator
@pytest.mark.parametrize(
    "change",
    [
        lambda bins, table: bins.set_params(encode="label", missing="propagate"),
        lambda bins, table: bins.set_cuts("age", [30, 50], table),
        lambda bins, table: bins.recount(table[::2]),
        lambda bins, table: bins.select(["age"]),
        lambda bins, table: bins.fit(table[::2], "bad"),
    ],
    ids=["set_params", "edit", "recount", "select", "fit"],
)
def test_a_loaded_discretizer_changes_as_the_fitted_one_does(name, change, path):
    table = rows_for(name)
    changed = change(saved(name, path), table)
    assert_alike(change(cutwise.load(path), table), changed, table)
    cutwise.save(changed, path)
    assert_alike(cutwise.load(path), changed, table)


def test_columns_that_are_alike_share_a_setup(path):
    saved("table", path)
    setups = json.loads(path.read_bytes())["setups"]
    assert [setup["columns"] for setup in setups] == [["age", "job", "joined"], ["same"]]


@pytest.mark.parametrize(
    "damage",
    [{"penalty": -1}, {"trend": "up"}, {"limits": {"max_bins": 0}}, {"limits": {"n_cells": 1}}],
)
def test_a_damaged_joint_rule_is_refused(damage, path):
    saved("joint", path)
    document = json.loads(path.read_bytes())
    document["setups"][0]["joint"] |= damage
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=rf"is damaged: setups\[0\].joint.{next(iter(damage))}"):
        cutwise.load(path)


def test_an_edit_of_the_first_release_is_still_kept_after_saving_again(path):
    folder = Path(__file__).parents[1] / "releases" / "0.1.0"
    cutwise.save(cutwise.load(folder / "edited.json"), path)
    table = TABLE[["age", "bad"]].rename(columns={"age": "debt"})
    assert cutwise.load(path).fit(table, "bad").partitions_["debt"].names == ("low", "high")


def test_load_can_insist_on_a_class(path):
    saved("passed", path)
    assert type(cutwise.load(path, cutwise.Discretizer)) is TableDiscretizer
    with pytest.raises(ValueError, match="holds a TableDiscretizer, and no Scorecard"):
        cutwise.load(path, cutwise.Scorecard)
    with pytest.raises(TypeError, match="expected must be a class"):
        cutwise.load(path, "Scorecard")
