"""What stands between scikit-learn and two methods of a discretizer."""

from collections.abc import Callable
from functools import partial, update_wrapper, wraps
from typing import Any, TypeVar, cast

import sklearn

from cutwise._config import config_context, current_backend
from cutwise._sources.choice import source_type

_F = TypeVar("_F", bound=Callable[..., Any])


def lazy_for_engines(estimator_class: Any, for_workers: Callable[[Any], Any]) -> None:
    """Wraps ``transform`` outside scikit-learn's wrapper, which would collect a lazy result."""
    transform = estimator_class.transform

    @wraps(transform)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if (kind := source_type(X)).is_mappable:
            return kind(X).mapped(partial(_transform_part, for_workers(self), current_backend()))
        return transform(self, X, *args, **kwargs)

    estimator_class.transform = dispatch


def _transform_part(estimator: Any, backend: Any, part: Any, output: str) -> Any:
    with config_context(backend=backend), sklearn.config_context(transform_output=output):
        return estimator.transform(part)


class NoStreamError(ValueError, AttributeError):
    """scikit-learn asks with `hasattr` whether an estimator can take more rows."""


class _OnlyForStreams:
    def __init__(self, function: Callable[..., Any]) -> None:
        @wraps(function)
        def checked(estimator: Any, *args: Any, **kwargs: Any) -> Any:
            _refuse_without_stream(estimator)
            return function(estimator, *args, **kwargs)

        self.function: Any = checked
        update_wrapper(self, function)  # type: ignore[arg-type]

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is not None:
            _refuse_without_stream(estimator)
        return self.function.__get__(estimator, owner)


def only_for_streams(function: _F) -> _F:
    """Keeps `partial_fit` from forgetting the rows of a fit that it cannot add to."""
    return cast(_F, _OnlyForStreams(function))


def _refuse_without_stream(estimator: Any) -> None:
    if estimator.__sklearn_is_fitted__() and vars(estimator).get("_stream") is None:
        raise NoStreamError(
            "partial_fit cannot add to bins from fit, an edit or a file, which keep no summary of "
            "their rows. Pass every part to partial_fit of a clone."
        )
