"""The list of edits that a binning keeps."""

import pickle

import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import TableDiscretizer
from support.loans import SENTINEL, loans

TABLE = loans()
CUTS = {"age": [30.25, 40], "amount": [3000], "region": [["north"], ["south"]]}
FITTED = TableDiscretizer(columns=[], per_column=CUTS, special={"age": [SENTINEL]}).fit(
    TABLE, "bad"
)


@pytest.mark.parametrize(
    ("name", "arguments", "description"),
    [
        ("add_cut", ["age", 50], "added the cut 50"),
        ("move_cut", ["age", 40, 45.5], "moved the cut 40 to 45.5"),
        ("remove_cut", ["age", 40], "removed the cut 40"),
        ("set_cuts", ["age", [35]], "changed the cuts from [30.25, 40] to [35]"),
        ("round_cuts", [None], "rounded the cuts from [30.25, 40] to [30, 40]"),
        ("merge_bins", ["age", [1, "missing", 2]], "merged [30.25, 40), [40, inf) and missing"),
        ("name_bins", ["age", {"missing": "none"}], 'named missing "none"'),
        ("name_in_words", ["amount"], 'named [-inf, 3000) "low" and [3000, inf) "high"'),
        ("move_level", ["region", "east", "south"], "moved east to {south}"),
        ("move_level", ["region", ["x", "y"], None], "moved x and y to a new group"),
        (
            "set_groups",
            ["region", [["north", "south"]]],
            "changed the groups from {north} and {south} to {north, south}",
        ),
    ],
)
def test_each_edit_is_listed(name, arguments, description):
    edited = getattr(FITTED, name)(*arguments)
    assert edited.edits_ == ((arguments[0] or "age", name, description),)
    assert FITTED.edits_ == ()


def test_edits_are_listed_by_column_and_then_in_order():
    edited = FITTED.add_cut("amount", 1).merge_bins("age", [0, "missing"]).unmerge("age", "missing")
    assert [edit[:2] for edit in edited.recount(TABLE).edits_] == [
        ("age", "merge_bins"),
        ("age", "unmerge"),
        ("amount", "add_cut"),
    ]
    assert edited.partitions_["age"] == FITTED.partitions_["age"]
    assert hash(edited.partitions_["age"]) == hash(FITTED.partitions_["age"])


def test_what_changes_nothing_is_not_listed():
    assert FITTED.set_cuts("age", CUTS["age"], TABLE).name_bins("age", None).edits_ == ()


def test_the_list_goes_wherever_the_bins_go(tmp_path):
    edited = FITTED.move_cut("age", 40, 45, TABLE).name_bins("region", ["<b>", "=1+1"])
    cutwise.save(edited, tmp_path / "bins.json")
    loaded = cutwise.load(tmp_path / "bins.json")
    for again in (loaded, pickle.loads(pickle.dumps(edited)), FrozenEstimator(edited)):
        assert again.edits_ == edited.edits_
    assert loaded.set_params(encode="woe", missing="merge").edits_ == edited.edits_


@pytest.mark.parametrize("passed_on", [lambda bins: bins, clone])
def test_a_fit_keeps_a_loaded_edit(passed_on, tmp_path):
    edited = FITTED.move_cut("age", 40, 45, TABLE)
    cutwise.save(edited, tmp_path / "bins.json")
    again = passed_on(cutwise.load(tmp_path / "bins.json")).fit(TABLE, "bad")
    assert (again.edits_, again.partitions_) == (edited.edits_, edited.partitions_)
