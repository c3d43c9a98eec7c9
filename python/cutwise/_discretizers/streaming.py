"""Keeps `partial_fit` from forgetting the rows of a fit that it cannot add to."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

_F = TypeVar("_F", bound=Callable[..., Any])


class NoStreamError(ValueError, AttributeError):
    """scikit-learn asks with `hasattr` whether an estimator can take more rows."""


class _OnlyForStreams:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function)  # type: ignore[arg-type]

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is not None:
            refuse_without_stream(estimator)
        return self.function.__get__(estimator, owner)


def only_for_streams(function: _F) -> _F:
    return cast(_F, _OnlyForStreams(function))


def refuse_without_stream(estimator: Any) -> None:
    if estimator.__sklearn_is_fitted__() and vars(estimator).get("_stream") is None:
        raise NoStreamError(
            "partial_fit cannot add to bins from fit, an edit or a file, which keep no summary of "
            "their rows. Pass every part to partial_fit of a clone."
        )
