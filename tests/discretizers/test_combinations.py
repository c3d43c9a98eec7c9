"""Options that each work alone, and must also work together."""

import datetime as dt
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import cutwise
from cutwise import TableDiscretizer
from support.catalogue import make
from support.customers import features

TABLE = features("bad")


def every_kind(*method, **parameters):
    return TableDiscretizer(*method, kinds="all", **parameters)


def test_one_list_of_special_values_reaches_every_column_that_could_hold_them():
    table = TABLE[["owner", "joined", "wait"]].assign(coded=pd.Categorical([-1, 2] * 300))
    special = [-1, "2020-01-02", dt.timedelta(0)]
    for fitted in (every_kind(special=special), make("joint", special=special)):
        found = fitted.fit(table, TABLE["bad"]).partitions_.values()
        labels = [bins.labels[bins.n_bins + 1 :][: len(bins.special)] for bins in found]
        assert labels == [[], ["special 2020-01-02"], ["special 0s"], ["special -1"]]


def test_dask_looks_into_columns_of_objects():
    objects = {
        "text": ["a", "b"],
        "day": [dt.date.min, dt.date.max],
        "sum": [Decimal(1), Decimal(2)],
    }
    table = pd.DataFrame({name: pd.Series(own * 20, dtype=object) for name, own in objects.items()})
    with dask.config.set({"dataframe.convert-string": False}):
        fitted = cutwise.distributed.fit(every_kind(), dd.from_pandas(table, npartitions=2))
    assert fitted.partitions_ == every_kind().fit(table).partitions_


@pytest.mark.parametrize("kinds", ["all", "number"])
def test_a_first_part_without_values_does_not_decide_a_columns_kind(kinds):
    table = TABLE[["job", "age", "joined", "bad"]].copy()
    table.loc[:99, ["job", "joined"]] = None
    stream = TableDiscretizer(kinds=kinds, special=[40])
    stream.partial_fit(table[:100].assign(job=np.nan, joined=np.nan), "bad")
    assert (
        stream.partial_fit(table[100:], "bad").partitions_
        == clone(stream).fit(table, "bad").partitions_
    )


def test_folds_may_lack_a_level_or_a_count():
    table = pd.DataFrame({"c": ["a", "b"] * 20 + ["once"]})
    strict = every_kind(encode="woe", cv=3, unseen="missing", missing="error")
    assert strict.fit_transform(table, np.arange(41) % 2)["c"].iloc[-1] == 0
    means = every_kind("frequency", encode="mean", cv=5).fit_transform(table, [1, 3] * 20 + [9])
    assert means["c"].iloc[0] == pytest.approx(1, abs=0.2)


def test_an_entry_of_per_column_can_be_changed_after_the_fit():
    entries = {0: make("width"), 1: {"n_bins": 2}}
    fitted = TableDiscretizer(per_column=entries).fit([[0, 0], [10, 10]])
    entries[0].set_params(encode="label")
    entries[1].update(encode="label")
    assert fitted.transform([[0, 0]]).tolist() == [["[-inf, 2)", "[-inf, 5)"]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: every_kind(per_column={"age": {"cv": 5}}).fit(TABLE, "bad"),
            "set cv on the table",
        ),
        (
            lambda: every_kind("joint", per_column={"age": {"pos_label": "no"}}).fit(TABLE, "bad"),
            "one event",
        ),
        (lambda: every_kind(special=["x"]).fit(TABLE[["joined"]]), "no binned column holds"),
        (lambda: every_kind(special=["2020-01-01", dt.date(2020, 1, 1)]).fit(TABLE), "repeated"),
        (lambda: every_kind(categorical=["joined"]).fit(TABLE), "which holds times"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
