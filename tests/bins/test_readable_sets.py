"""Memberships of single values, and words for bins and sets."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutwise import FixedDiscretizer, FuzzyCutDiscretizer, TableDiscretizer
from support.catalogue import FUZZY, column, make
from support.customers import features
from support.loans import SENTINEL, numbers_and_labels

X, Y = numbers_and_labels()
RAMPS = FuzzyCutDiscretizer(FixedDiscretizer([40]), special=[-1]).fit(column([0, 80]))


@pytest.mark.parametrize("name", [*FUZZY, "frequency"])
@pytest.mark.parametrize("feature", ["age", "noise"])
def test_memberships_are_the_columns_of_transform(name, feature):
    encode = "membership" if name in FUZZY else "onehot-dense"
    fitted = make(name, special=[SENTINEL], encode=encode).fit(X[[feature]], Y)
    for discretizer in (fitted, fitted.merge_bins(feature, [0, "missing", f"special {SENTINEL}"])):
        partition = discretizer.partitions_[feature]
        expected = discretizer.transform(X[[feature]])[:, : partition.n_bins]
        assert (partition.membership(X[feature]) == expected).all()


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series, pa.array])
def test_membership_takes_any_column(kind):
    found = RAMPS.partitions_["x0"].membership(kind([35.0, np.inf, np.nan, -1.0]))
    assert found.tolist() == [[0.75, 0.25], [0, 1], [0, 0], [0, 0]]


def test_membership_of_one_value_and_of_none():
    partition = RAMPS.partitions_["x0"]
    assert partition.membership(45).tolist() == [0.25, 0.75]
    assert partition.membership([]).shape == (0, 2)
    with pytest.raises(ValueError, match="one value or one column"):
        partition.membership([[1, 2]])
    with pytest.raises((TypeError, ValueError), match="'x'"):
        partition.membership("many")


def test_membership_of_times():
    days = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-01-17"])})
    sets = FuzzyCutDiscretizer(FixedDiscretizer(["2024-01-09"]))
    partition = TableDiscretizer(sets, kinds="time").fit(days).partitions_["day"]
    assert partition.membership(days["day"]).tolist() == [[1, 0], [0, 1]]
    for day in (np.datetime64("2024-01-08"), datetime(2024, 1, 8)):
        assert partition.membership(day).tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    "words",
    [
        "any",
        "low, high",
        "low, medium, high",
        "very low, low, high, very high",
        "very low, low, fairly low, medium, fairly high, high, very high",
        ", ".join(f"{rank} of 10" for rank in range(1, 11)),
    ],
)
def test_words(words):
    fitted = FixedDiscretizer(list(range(words.count(",")))).fit([[0]])
    assert ", ".join(fitted.name_in_words().partitions_["x0"].names) == words


def test_words_leave_groups_and_given_names_alone_unless_they_are_listed():
    fitted = TableDiscretizer("frequency", n_bins=2, kinds="all").fit(features("bad"), "bad")
    named = fitted.name_bins("age", ["young", "old"]).name_in_words()
    names = {name: bins.names for name, bins in named.partitions_.items()}
    assert (names["job"], names["grade"], names["age"]) == (None, None, ("young", "old"))
    assert names["joined"] == ("low", "high")
    listed = named.name_in_words(["age", "grade"]).partitions_
    assert listed["age"].names == listed["grade"].names == ("low", "high")
    with pytest.raises(ValueError, match="'job' have no order"):
        fitted.name_in_words("job")
