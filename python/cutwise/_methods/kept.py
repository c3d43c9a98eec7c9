"""The entries of ``per_column`` that are frozen discretizers, whose bins a table keeps."""

from collections.abc import Mapping
from typing import Any

from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._fitting.kept import given_cuts
from cutwise._partition.bins import Bins
from cutwise._partition.groups import Groups
from cutwise._partition.partition import Partition


def kept_bins(per_column: Any) -> dict[Any, Bins]:
    """By the keys of ``per_column``. A discretizer of one column may serve any column."""
    kept = {}
    for key, entry in per_column.items() if isinstance(per_column, Mapping) else ():
        if not isinstance(entry, FrozenEstimator):
            continue
        try:
            binning = binning_of(entry.estimator)
            kept[key] = binning.column(key if len(binning.partitions) > 1 else None)[1]
        except (TypeError, ValueError) as error:
            raise type(error)(f"per_column[{key!r}]: {error}") from None
        if kept[key].sets is not None:
            raise ValueError(
                f"per_column[{key!r}] has fuzzy sets, but only crisp bins can be kept frozen in "
                "another table. Use scikit-learn's ColumnTransformer."
            )
    return kept


def as_given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of a table that change when its frozen entries become given bins."""
    if not (kept := kept_bins(settings["per_column"])):
        return {}
    entries = {key: _entry(key, bins) for key, bins in kept.items()}
    changed: dict[str, Any] = {"per_column": {**settings["per_column"], **entries}}
    if grouped := [key for key, bins in kept.items() if isinstance(bins, Groups)]:
        listed = [] if settings["categorical"] is None else settings["categorical"]
        changed["categorical"] = [*check.one_or_many(listed), *grouped]
    return changed


def _entry(key: Any, bins: Bins) -> dict[str, Any]:
    entry: dict[str, Any] = {"method": "fixed", "special": {key: list(bins.special)}}
    if isinstance(bins, Groups):
        return entry | {"cuts": {key: [list(group) for group in bins.groups]}}
    assert isinstance(bins, Partition)
    return entry | {"cuts": {key: given_cuts(bins)}, "closed": bins.closed}
