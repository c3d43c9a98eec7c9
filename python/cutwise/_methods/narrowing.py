"""A discretizer's parameters, once its table has lost some columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._data.schema import Schema
from cutwise._messages import list_names

_DICTS_BY_COLUMN = ("per_column", *check.BY_COLUMN)
_LISTS_OF_COLUMNS = ("columns", "exclude", "categorical")


def selected_names(schema: Schema, columns: Any) -> list[str]:
    """In table order. ``columns`` has names, positions, or a flag for each column."""
    keys = check.one_or_many(columns)
    if len(keys) == len(schema.names) and all(isinstance(key, bool | np.bool_) for key in keys):
        return [name for name, is_kept in zip(schema.names, keys, strict=True) if is_kept]
    names = {schema.find(key) for key in keys}
    if None in names:
        unknown = next(key for key in keys if schema.find(key) is None)
        raise ValueError(check.refusal("columns", f"among {list_names(schema.names)}", unknown))
    return [name for name in schema.names if name in names]


class Narrowing(NamedTuple):
    schema: Schema
    binned: Sequence[str]
    kept: Sequence[str]

    def of(self, value: Any, parameter: str = "", *, is_entry: bool = False) -> Any:
        """Positions become names, since they move. ``is_entry`` is for one column's settings."""
        if isinstance(value, FrozenEstimator):
            return value
        if isinstance(value, BaseEstimator):
            given = value.get_params(deep=False).items()
            copy = clone(value).set_params(
                **{k: self.of(v, k, is_entry=is_entry) for k, v in given}
            )
            if edited := getattr(copy, "_inherited_edits", None):
                copy._pass_on({name: edited[name] for name in self.kept if name in edited})
            return copy
        if parameter in _LISTS_OF_COLUMNS and value is not None:
            # `exclude` may also name the target or the weights.
            listed = set(map(self.schema.find, check.one_or_many(value)))
            return [name for name in self.kept if name in listed]
        if parameter not in _DICTS_BY_COLUMN:
            if isinstance(value, Mapping) and is_entry:
                return {key: self.of(own, key, is_entry=True) for key, own in value.items()}
            return value
        if isinstance(value, Mapping):
            entries = {self.schema.find(key): entry for key, entry in value.items()}
        elif is_entry or (each := check.per_column(parameter, value, self.binned))[0] is value:
            return value
        else:
            entries = dict(zip(self.binned, each, strict=True))
        return {n: self.of(own, is_entry=True) for n, own in entries.items() if n in self.kept}
