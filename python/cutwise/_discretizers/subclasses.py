"""Runs the `fit` of a user's subclass where another discretizer would only read its plan."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

from sklearn.base import clone

from cutwise._bins.base import Bins
from cutwise._discretizers.base import Discretizer
from cutwise._fitting.plan import Group


def has_own_fit(discretizer: Discretizer) -> bool:
    return type(discretizer).fit is not Discretizer.fit


def with_own_fit(groups: list[Group], discretizer: Discretizer) -> list[Group]:
    """The same groups, whose recipes call the subclass on their columns of numbers."""
    if type(discretizer).transform is not Discretizer.transform:
        raise TypeError(
            f"only the bins of {type(discretizer).__name__} would be used here, and not its own "
            "transform. Use it on its own, or in scikit-learn's ColumnTransformer."
        )
    if not has_own_fit(discretizer):
        return groups
    numbers = [(name, own) for names, own in groups if own.kind == "number" for name in names]
    # It sees only its own columns, and an array's have other numbers there.
    own: Any = clone(discretizer)
    if any(recipe.special for _, recipe in numbers) or isinstance(own.special, Mapping):
        own.special = [list(recipe.special) for _, recipe in numbers]
    if isinstance(getattr(own, "cuts", None), Mapping):
        own.cuts = [recipe.crisp_spec["cuts"] for _, recipe in numbers]
    fit = partial(_fit, own)
    return [
        g._replace(recipe=g.recipe._replace(own_fit=fit)) if g.recipe.kind == "number" else g
        for g in groups
    ]


def _fit(discretizer: Discretizer, X: Any, y: Any, sample_weight: Any) -> list[Bins]:
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    try:
        signature(discretizer.fit).bind(X, y, **weights)
    except TypeError as error:
        raise TypeError(
            f"{type(discretizer).__name__}.fit must take y and weights: {error}"
        ) from None
    # Its parameters may be out of `clone`'s sight, if its constructor does not name them.
    return list(deepcopy(discretizer).fit(X, y, **weights).partitions_.values())
