"""Columns that make a search go deep or wide."""

import numpy as np
import pytest

from support.catalogue import BINARY_ONLY, SUPERVISED, column, make

# The bins that these give 1,100 alternating labels. 1R closes one when 6 of its 11 rows agree.
# After k cuts χ² is about k, and Ameva rises until the uncut rest has only k + 2 rows.
FOLLOWERS = {"cacc": 1100, "ameva": 550, "1r": 100}


def fit(method, y):
    return (
        make(method, target_type="classes", encode="ordinal")
        .fit(column(np.arange(len(y))), y)
        .partitions_["x0"]
    )


@pytest.mark.parametrize("method", [name for name in SUPERVISED if name not in FOLLOWERS])
def test_alternating_labels_give_few_bins(method):
    assert fit(method, np.arange(200_000) % 2).n_bins <= 3


@pytest.mark.parametrize(("method", "n_bins"), FOLLOWERS.items())
def test_some_rules_follow_alternating_labels(method, n_bins):
    assert fit(method, np.arange(1100) % 2).n_bins == n_bins


@pytest.mark.parametrize("method", ["mdlp", "chisplit", "chimerge", "modl"])
def test_thousands_of_cuts(method):
    assert fit(method, np.arange(300_000) // 100 % 2).cuts.tolist() == [
        start - 0.5 for start in range(100, 300_000, 100)
    ]


@pytest.mark.parametrize("method", [name for name in SUPERVISED if name not in BINARY_ONLY])
def test_a_thousand_classes_are_cut_only_between_classes(method):
    partition = fit(method, np.arange(20_000) // 20)
    assert (np.count_nonzero(partition.counts, axis=0) == 1).all()
    assert partition.counts.sum() == 20_000
