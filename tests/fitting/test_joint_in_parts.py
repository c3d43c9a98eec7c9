"""The joint method on sources that are too large to gather."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer
from cutwise._fitting import joint, joint_rows
from cutwise._sources.base import Source
from discretizers.test_joint import predicted
from support.customers import customers

TABLE = customers()
X = TABLE.drop(columns=["bad", "spend"])
TARGETS = {"two": TABLE["bad"], "three": pd.qcut(TABLE["spend"], 3, labels=list("abc"))}


@pytest.fixture
def received(monkeypatch):
    """The bytes that each pass brings to the client, which never gathers."""
    sizes, read = [], Source.run

    def measured(self, survey):
        found = read(self, survey)
        if not self.is_whole:
            sizes.append(len(pickle.dumps(found)))
        return found

    monkeypatch.setattr(Source, "run", measured)
    monkeypatch.setattr(joint, "gathers", lambda *_: False)
    return sizes


def in_parts(estimator, y, weights=None, table=X):
    frame = table.assign(y=y) if weights is None else table.assign(y=y, w=weights)
    frame = dd.from_pandas(frame.sort_values("y", ignore_index=True), npartitions=2)
    return cutwise.distributed.fit(estimator, frame, "y", None if weights is None else "w")


@pytest.mark.parametrize(
    "options", [{}, {"missing": "merge"}, {"special": ["cook", 40], "trend": "auto", "max_bins": 4}]
)
def test_amounts_give_the_model_in_memory(received, options):
    weights = np.random.default_rng(0).integers(0, 3, len(X)) / 2
    found = in_parts(JointDiscretizer(encode="effect", **options), TABLE["spend"], weights)
    expected = JointDiscretizer(encode="effect", **options).fit(X, TABLE["spend"], weights)
    assert [own.labels for own in found.partitions_.values()] == [
        own.labels for own in expected.partitions_.values()
    ]
    np.testing.assert_allclose(predicted(found), predicted(expected), rtol=1e-7)
    assert len(received) == 2 + ("missing" in options)


@pytest.mark.parametrize(
    ("name", "options"),
    [("two", {"pos_label": "no"}), ("two", {"missing": "merge"}), ("three", {})],
)
def test_classes_give_nearly_that_model_in_20_passes(received, name, options):
    y = TARGETS[name]

    def loss(fitted):
        scores = predicted(fitted)
        if name == "two":
            return np.logaddexp(0, np.where(y == options.get("pos_label", "yes"), -scores, scores))
        return np.logaddexp.reduce(scores, axis=1) - scores[range(len(y)), y.cat.codes]

    found = loss(in_parts(JointDiscretizer(encode="effect", **options), y))
    expected = loss(JointDiscretizer(encode="effect", **options).fit(X, y))
    assert found.mean() == pytest.approx(expected.mean(), abs=0.006)
    assert np.abs(np.exp(-found) - np.exp(-expected)).mean() < 0.02
    assert 2 < len(received) <= 20


def test_a_column_with_its_own_cuts_keeps_them(received):
    def table():
        return TableDiscretizer("joint", kinds="all", encode="effect", per_column={"age": [30, 50]})

    found, expected = in_parts(table(), TABLE["spend"]), table().fit(X, TABLE["spend"])
    assert found.partitions_["age"].cuts.tolist() == [30, 50]
    np.testing.assert_allclose(predicted(found), predicted(expected), rtol=1e-7)


def test_what_the_client_receives_does_not_grow_with_the_rows(received):
    for n_rows in (2_000, 60_000):
        table = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (n_rows, 3)), columns=[*"abc"])
        in_parts(JointDiscretizer(), table.sum(axis=1) + 0.5, table=table)
    assert received[:2] == received[2:]


def test_a_column_of_more_values_than_cells_gets_the_cuts_in_memory(received):
    x = np.random.default_rng(0).normal(size=(100_000, 1))
    frame = dd.from_dict({"x": x[:, 0], "y": np.sin(2 * x[:, 0])}, npartitions=2)
    found = cutwise.distributed.fit(JointDiscretizer(), frame, "y")
    assert found.partitions_["x"].coarseness
    assert (
        found.cuts_[0].tolist() == JointDiscretizer().fit(x, np.sin(2 * x[:, 0])).cuts_[0].tolist()
    )


def test_a_constant_target_gives_one_bin(received):
    fitted = in_parts(JointDiscretizer(), 0.1)
    assert (fitted.n_bins_ == 1).all()
    assert fitted.intercept_ == 0.1


def test_too_many_pairs_are_gathered_or_else_refused(monkeypatch):
    monkeypatch.setattr(joint_rows, "MAX_SUMS", 100)
    expected = JointDiscretizer().fit(X, TABLE["bad"])
    assert in_parts(JointDiscretizer(), TABLE["bad"]).partitions_ == expected.partitions_
    monkeypatch.setattr(joint_rows, "MAX_GATHERED_VALUES", 100)
    with pytest.raises(ValueError, match=r"at most 100 work.*Use fewer columns"):
        in_parts(JointDiscretizer(), TABLE["bad"])
