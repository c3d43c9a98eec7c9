"""Transforms a Dask collection or a Polars LazyFrame part by part, when it is computed."""

from copy import copy
from functools import wraps
from typing import Any

import sklearn
from sklearn.utils.validation import check_is_fitted

from cutwise._config import config_context, current_backend
from cutwise._sklearn import forget_output
from cutwise._sources.dask import is_dask, no_rows, whole_rows
from cutwise._sources.polars import is_lazy_frame


def lazy_for_dask(estimator_class: Any) -> None:
    """Wraps ``transform`` outside scikit-learn's wrapper, which would collect a lazy result."""
    transform = estimator_class.transform

    @wraps(transform)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if is_lazy_frame(X):
            return _transform_lazy_frame(self, X)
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


def _transform_lazy_frame(estimator: Any, X: Any) -> Any:
    check_is_fitted(estimator)
    part_transform, no_input = _PartTransform(estimator), X.clear().collect()
    if not hasattr(empty := part_transform(no_input), "columns"):
        part_transform.output = "polars"
        empty = part_transform(no_input)
    # A filter or a selection of the output says nothing of the input.
    pushdowns = {"predicate_pushdown": False, "projection_pushdown": False, "slice_pushdown": True}
    return X.map_batches(part_transform, schema=empty.schema, streamable=True, **pushdowns)


class _PartTransform:
    """Holds a copy of the estimator, so that a later fit does not change a lazy result."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = copy(estimator)
        self.estimator._stream = None
        forget_output(self.estimator)
        # The engine runs the parts side by side.
        self.estimator.n_jobs = 1
        self.output = "default"
        self.backend = current_backend()

    def __call__(self, part: Any) -> Any:
        with (
            config_context(backend=self.backend),
            sklearn.config_context(transform_output=self.output),
        ):
            return self.estimator.transform(part)
