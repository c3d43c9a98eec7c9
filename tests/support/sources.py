"""The same fit from every kind of source that needs no other program."""

import dask
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import cutwise


def in_memory(estimator, table, target, weight=None):
    return clone(estimator).fit(table, target, weight)


def from_dask(estimator, table, target, weight=None):
    parts = dd.from_pandas(table, npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        return cutwise.distributed.fit(clone(estimator), parts, target, weight)


def from_lazy_frame(estimator, table, target, weight=None):
    return clone(estimator).fit(pl.from_pandas(table).lazy(), target, weight)


def from_stream(estimator, table, target, weight=None):
    if str(getattr(estimator, "method", None)) == "joint":
        pytest.skip("the joint method reads the rows twice")
    fitted = clone(estimator)
    for rows in np.array_split(np.arange(len(table)), 3):
        fitted.partial_fit(table.iloc[rows], target, weight)
    return fitted


every_source = pytest.mark.parametrize("fit", [in_memory, from_dask, from_lazy_frame, from_stream])


def events(rng, log_odds):
    return (rng.logistic(size=len(log_odds)) < log_odds) * 1
