"""Which discretizer, with which parameters, bins each column of a table."""

from collections.abc import Mapping, Sequence
from functools import cache
from inspect import signature
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._data.schema import Schema
from cutwise._discretizers.base import (
    Discretizer,
    check_parameters,
    inherited,
    is_method,
    traits_of,
)
from cutwise._discretizers.columns import by_name, shared_out
from cutwise._discretizers.fuzzy import MAX_CHOSEN_SETS, FuzzyCutDiscretizer, crisp_of
from cutwise._discretizers.registry import make_discretizer, refuse_unknown
from cutwise._encodings import ENCODINGS
from cutwise._fitting.plan import given_cuts
from cutwise._messages import called, list_names, setting
from cutwise._types import Kind

_SIZES = ("n_bins", "max_bins", "min_bin_size")
# The table's settings, each with the value that means "not set".
_SHARED = {
    **dict.fromkeys(_SIZES),
    "encode": None,
    "missing": "bin",
    "pos_label": None,
    "n_jobs": -1,
    "target_type": "auto",
    "weight_type": "auto",
}
_signature: Any = cache(signature)


class Owner(NamedTuple):
    """Columns, in table order, and the unfitted discretizer for a table of just these."""

    columns: list[str]
    discretizer: Discretizer


def plan_owners(
    settings: Mapping[str, Any],
    schema: Schema,
    kinds: Mapping[str, Kind],
    is_amounts: bool,
    *,
    is_fitted: bool = False,
) -> list[Owner]:
    """``settings`` are a TableDiscretizer's parameters, and ``kinds`` has the binned columns."""
    entries, binned = by_name(schema, "per_column", settings["per_column"]), list(kinds)
    shared = {
        key: settings[key] for key, unset in _SHARED.items() if _differs(settings[key], unset)
    }
    method = default_method(settings["method"], schema.has_target, is_amounts)
    default = configured(method, {}, shared, overrule=True)
    special = {}
    # Fitted bins have their own, and a list by column may be too long for the columns left.
    if not is_fitted:
        special = _special(inherited(default, "special"), schema, kinds)
        special |= _special(settings["special"], schema, kinds)
    owners, cv = [], default.cv if check.is_auto(settings["cv"]) else settings["cv"]
    if rest := [name for name in binned if name not in entries]:
        discretizer = clone(default)
        discretizer.special = {name: special[name] for name in rest if name in special}
        owners.append(Owner(rest, _narrowed(discretizer, rest, schema, binned)))
    for name in filter(entries.__contains__, binned):
        entry = entries[name]
        if isinstance(entry, list | tuple) or getattr(entry, "ndim", 0) > 0:
            # A list of groups must not pass for a list for each column.
            entry = {"method": "fixed", "cuts": entry if kinds[name] == "number" else {name: entry}}
        try:
            discretizer = _for_column(entry, default, shared, special.get(name))
            _narrowed(discretizer, [name], schema, binned)
            check_parameters(discretizer)
            if not check.is_auto(discretizer.cv) and repr(discretizer.cv) != repr(cv):
                raise ValueError("all columns share their folds, so set cv on the table")
        except (TypeError, ValueError) as error:
            raise type(error)(f"per_column[{name!r}]: {error}") from None
        owners.append(Owner([name], discretizer))
    _stand_in_sizes(shared, [_sized(owner.discretizer) for owner in owners])
    return owners


def default_method(method: Any, has_target: bool, is_amounts: bool) -> Any:
    if method is not None:
        return method
    return "variance" if is_amounts else "mdlp" if has_target else "frequency"


def level_size(size: Any) -> float:
    if check.is_integer(size):
        return check.integer("min_level_size", size, 0, 2**53)
    return check.real("min_level_size, unless it is an integer weight,", size, 0, 1)


def _special(value: Any, schema: Schema, kinds: Mapping[str, Kind]) -> dict[str, Any]:
    entries = _per_column("special", value, schema, list(kinds))
    if entries and next(iter(entries.values())) is value:
        return shared_out(value, schema, kinds)
    return entries


def _per_column(parameter: str, value: Any, schema: Schema, binned: list[str]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        left_out = dict(schema.left_out).keys() - binned
        entries = {n: e for n, e in by_name(schema, parameter, value).items() if n not in left_out}
        if unbinned := sorted(entries.keys() - set(binned)):
            raise ValueError(
                f"{parameter} names the column {unbinned[0]!r}, which is not binned. "
                f"The binned columns are {list_names(binned)}."
            )
    else:
        entries = dict(zip(binned, check.per_column(parameter, value, binned), strict=True))
    return {name: entry for name, entry in entries.items() if entry is not None}


def _narrowed(
    discretizer: Discretizer, columns: list[str], schema: Schema, binned: list[str]
) -> Discretizer:
    """A dict by column is written for the whole table, but an owner sees only its own columns."""
    for key, value in discretizer.get_params().items():
        parameter = key.rpartition("__")[2]
        if parameter in check.BY_COLUMN and isinstance(value, Mapping):
            entries = _per_column(parameter, value, schema, binned)
            discretizer.set_params(**{key: {n: entries[n] for n in columns if n in entries}})
    return discretizer


def _for_column(
    entry: Any, default: Discretizer, shared: Mapping[str, Any], special: Any
) -> Discretizer:
    parameters = dict(entry) if isinstance(entry, Mapping) else {"method": entry}
    method = parameters.pop("method", None)
    if method is None:
        return configured(default, {"special": special, **parameters}, {})
    if is_method(method):
        # A size that equals the class's default may well have been chosen.
        shared = {key: value for key, value in shared.items() if key not in _SIZES}
    keys = ("missing", "pos_label", "n_jobs", "target_type", "weight_type")
    of_default = {key: getattr(default, key) for key in keys}
    discretizer = configured(method, parameters, of_default | dict(shared))
    if inherited(discretizer, "special") is None:
        discretizer.set_params(special=special)
    is_open = "encode" not in {*parameters, *shared} and _is_default(discretizer, "encode")
    if is_open and not _is_default(default, "encode") and _suits(default.encode, discretizer):
        discretizer.set_params(encode=default.encode)
    return discretizer


def configured(
    method: Any, parameters: Mapping[str, Any], shared: Mapping[str, Any], *, overrule: bool = False
) -> Discretizer:
    """A shared setting fills a parameter that is at its default, or any if it overrules."""
    if is_method(method):
        refuse_unknown(method, parameters)
        discretizer = clone(method).set_params(**parameters)
    elif isinstance(method, str):
        discretizer = make_discretizer(method, **parameters)
    else:
        wanted = 'a name such as "mdlp", or a cutwise discretizer'
        hint = " Set methods by column with per_column." if isinstance(method, Mapping) else ""
        raise TypeError(f"{check.refusal('method', wanted, method)}.{hint}")
    sized = _sized(discretizer)
    for key in shared.keys() - parameters.keys():
        owner = sized if key in _SIZES else discretizer
        if key in owner.get_params(deep=False) and (overrule or _is_default(owner, key)):
            setattr(owner, key, shared[key])
    return discretizer


def _sized(discretizer: Discretizer) -> Discretizer:
    """The discretizer that decides on the number of bins. Fuzzy-cut leaves that to another."""
    if not isinstance(discretizer, FuzzyCutDiscretizer):
        return discretizer
    discretizer.discretizer = crisp_of(discretizer)
    return discretizer.discretizer


def _suits(encode: Any, discretizer: Discretizer) -> bool:
    sets = traits_of(discretizer).sets
    return any(encode == name and sets in encoding.sets for name, encoding in ENCODINGS.items())


def _is_default(discretizer: Discretizer, key: str) -> bool:
    default = _signature(type(discretizer)).parameters[key].default
    return not _differs(getattr(discretizer, key), default)


def _differs(value: Any, default: Any) -> bool:
    return type(value) is not type(default) or value != default


def _stand_in_sizes(shared: Mapping[str, Any], methods: Sequence[Any]) -> None:
    """A size that no method has still limits the bins, so that a search can vary the method."""
    if "n_bins" in shared and not any(hasattr(method, "n_bins") for method in methods):
        n_bins = check.integer("n_bins", shared["n_bins"], 1, 2**32)
        for method in methods:
            if getattr(method, "max_bins", 0) is None:
                method.max_bins = n_bins
    if "max_bins" in shared and not any(hasattr(method, "max_bins") for method in methods):
        most = check.integer("max_bins", shared["max_bins"], 1, 2**32)
        for method in methods:
            if check.is_integer(getattr(method, "n_bins", None)):
                is_open = "n_bins" not in shared and _is_default(method, "n_bins")
                method.n_bins = most if is_open else min(method.n_bins, most)
            elif str(getattr(method, "n_bins", None)) == "auto" and most < MAX_CHOSEN_SETS:
                raise ValueError(
                    f"{setting('n_bins', 'auto')} chooses up to {MAX_CHOSEN_SETS} sets, which "
                    f"{called.max_bins}={most} cannot limit. Give {called.n_bins} a number."
                )


def refuse_unused_size(settings: Mapping[str, Any], owners: Sequence[Owner]) -> None:
    """Cuts that the user gave stand above any limit."""
    methods = [_sized(owner.discretizer) for owner in owners]
    ignoring = {repr(traits_of(method).name) for method in methods if not hasattr(method, "cuts")}
    is_used = any(hasattr(method, "min_bin_size") for method in methods)
    size = settings["min_bin_size"]
    if size is not None and not check.is_auto(size) and ignoring and not is_used:
        raise ValueError(
            f"{', '.join(sorted(ignoring))} cannot keep to {called.min_bin_size}. Set "
            f"{called.n_bins}."
        )


def kept_bins(per_column: Any) -> dict[Any, Bins]:
    """By the keys of ``per_column``. A discretizer of one column may serve any column."""
    if not isinstance(per_column, Mapping):
        return {}
    kept = {}
    for key, entry in per_column.items():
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
