"""Transforms a Dask collection part by part, when it is computed."""

import sys
from copy import copy
from functools import wraps
from typing import Any, Literal

import numpy as np
import sklearn
from sklearn.utils.validation import check_is_fitted

from cutwise._config import config_context, current_backend
from cutwise._sklearn import forget_output


def is_dask(X: Any, *classes: Literal["DataFrame", "Series", "Array"]) -> bool:
    # Whoever holds such a collection has imported its module.
    modules = (sys.modules.get("dask.array" if n == "Array" else "dask.dataframe") for n in classes)
    return any(isinstance(X, getattr(*pair, ())) for pair in zip(modules, classes, strict=True))


def no_rows(X: Any) -> Any:
    """An in-memory table with the columns and types of the collection."""
    if is_dask(X, "Array"):
        return np.empty((0, X.shape[1]), X.dtype)
    return sys.modules["dask.dataframe"].utils.make_meta(X)


def whole_rows(array: Any) -> Any:
    """The array in blocks that span all columns."""
    if array.ndim != 2 or np.isnan(array.shape[1]):
        raise ValueError(
            f"X must have rows and a known number of columns, got a Dask array of shape "
            f"{array.shape}. For one column, pass x[:, None]."
        )
    return array.rechunk({1: -1})


def lazy_for_dask(estimator_class: Any) -> None:
    """Wraps ``transform`` outside scikit-learn's wrapper, which would collect a lazy result."""
    transform = estimator_class.transform

    @wraps(transform)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        is_lazy = is_dask(X, "DataFrame", "Array")
        return _transform_lazily(self, X) if is_lazy else transform(self, X, *args, **kwargs)

    estimator_class.transform = dispatch


def _transform_lazily(estimator: Any, X: Any) -> Any:
    """A dataframe gives a dataframe and an array an array, whatever ``set_output`` says."""
    check_is_fitted(estimator)
    is_frame = is_dask(X, "DataFrame")
    part_transform = _PartTransform(estimator)
    X = X if is_frame else whole_rows(X)
    # This also refuses wrong columns now, and not when the result is computed.
    empty = part_transform(no_rows(X))
    if is_frame and not hasattr(empty, "columns"):
        part_transform.output = "pandas"
        empty = part_transform(no_rows(X))
    if is_frame:
        return X.map_partitions(part_transform, meta=empty)
    return X.map_blocks(part_transform, chunks=(X.chunks[0], (empty.shape[1],)), meta=empty)


class _PartTransform:
    """Holds a copy of the estimator, so that a later fit does not change a lazy result."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = copy(estimator)
        self.estimator._stream = None
        forget_output(self.estimator)
        # Dask runs the parts side by side.
        self.estimator.n_jobs = 1
        self.output = "default"
        self.backend = current_backend()

    def __call__(self, part: Any) -> Any:
        with (
            config_context(backend=self.backend),
            sklearn.config_context(transform_output=self.output),
        ):
            return self.estimator.transform(part)
