"""Columns that make a search go deep or wide."""

import numpy as np
import pytest

from catalogue import BINARY_ONLY, SUPERVISED, column, make


def fit(method, y):
    return (
        make(method, target_type="classes", encode="ordinal")
        .fit(column(np.arange(len(y))), y)
        .partitions_["x0"]
    )


@pytest.mark.parametrize("method", SUPERVISED)
def test_alternating_labels_give_few_bins(method):
    assert fit(method, np.arange(200_000) % 2).n_bins <= 3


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
