"""A second fit loses neither edits nor rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import cutwise
from cutwise import TableDiscretizer
from support.sources import events, every_source


def loans(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 70, 900) + 0.0, "debt": rng.normal(size=900)})
    table["job"] = rng.choice(list("abcd"), 900)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 900), "D")
    table["y"] = events(rng, (45 - table["age"]) / 10 + table["debt"] + (table["job"] == "a"))
    table.loc[::20, "age"] = np.nan
    return table


OLD, NEW = loans(0), loans(1)


def edited(method, **parameters):
    bins = TableDiscretizer(method, kinds="all", **parameters).fit(OLD, "y")
    bins = bins.set_cuts("age", [30, 50], OLD).merge_bins("age", [0, "missing"], OLD)
    bins = bins.set_groups("job", [["a"], ["b", "c"], ["d"]], OLD).name_bins("job", {0: "risky"})
    return bins.set_cuts("day", ["2024-06-01"], OLD)


@every_source
@pytest.mark.parametrize("method", ["mdlp", "joint"])
def test_edited_columns_are_only_counted_again(fit, method):
    bins = edited(method)
    again = fit(pickle.loads(pickle.dumps(clone(bins))), NEW, "y")
    counted = bins.recount(NEW)
    assert again.edits_ == bins.edits_
    for name in ("age", "job", "day"):
        assert again.partitions_[name].labels == bins.partitions_[name].labels
        assert (again.partitions_[name].counts == counted.partitions_[name].counts).all()
    assert again.partitions_["debt"].labels != bins.partitions_["debt"].labels
    if method == "joint":
        terms = again.partitions_["age"].terms[:3, 0]
        assert terms[0] > terms[1] > terms[2]


@pytest.mark.parametrize(("method", "encode"), [("mdlp", "woe"), ("joint", "effect")])
def test_edits_survive_a_cross_validated_pipeline(method, encode):
    bins = edited(method, encode=encode)
    model = make_pipeline(bins, LogisticRegression())
    folds = cross_validate(model, NEW.drop(columns="y"), NEW["y"], cv=2, return_estimator=True)
    assert folds["test_score"].min() > 0.7
    for fold in folds["estimator"]:
        assert fold[0].partitions_["age"].labels[0] == "[-inf, 30) + missing"


def test_forgotten_edits_are_gone_from_the_next_fit():
    fresh = TableDiscretizer(kinds="all").fit(NEW, "y")
    for bins in (edited(None), clone(edited(None))):
        assert bins.forget_edits().fit(NEW, "y").partitions_ == fresh.partitions_


def test_the_edits_of_an_inner_discretizer_survive_too():
    X, y = NEW[["age", "debt"]], NEW["y"]
    crisp = cutwise.MDLPDiscretizer().fit(X, y).set_cuts("age", [40], X, y)
    for outer in (
        TableDiscretizer(crisp),
        TableDiscretizer(per_column={"age": crisp}),
        cutwise.FuzzyCutDiscretizer(crisp),
    ):
        assert clone(outer).fit(X, y).cuts_[0].tolist() == [40]
        assert outer.forget_edits().fit(X, y).cuts_[0].tolist() != [40]


def test_named_fuzzy_sets_keep_their_shapes():
    sets = TableDiscretizer("fcm", kinds=["number", "time"]).fit(OLD, "y").name_in_words()
    assert clone(sets).fit(NEW, "y").transform(NEW).equals(sets.transform(NEW))
    with pytest.raises(ValueError, match=r"do not suit encode.*forget_edits"):
        clone(sets).set_params(method="mufcm", encode="mu").fit(NEW, "y")


def test_a_table_that_cannot_take_the_edits_is_refused():
    with pytest.raises(ValueError, match=r"'age' were edited.*forget_edits"):
        edited("mdlp").fit(NEW.drop(columns="age"), "y")
    with pytest.raises(ValueError, match=r"'job' are of categories, but it now holds numbers"):
        edited("mdlp").fit(NEW.assign(job=1.5), "y")


def test_partial_fit_does_not_forget_the_rows_of_fit():
    bins = TableDiscretizer().fit(OLD, "y")
    with pytest.raises(ValueError, match="Pass every part to partial_fit"):
        bins.partial_fit(NEW, "y")
    assert not hasattr(bins, "partial_fit")
    assert bins.partitions_["age"].counts.sum() == len(OLD)
    stream = clone(bins).partial_fit(OLD, "y").partial_fit(NEW, "y")
    assert stream.partitions_["age"].counts.sum() == len(OLD) + len(NEW)
