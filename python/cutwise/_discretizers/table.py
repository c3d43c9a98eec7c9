"""The discretizer of a mixed table, and which method, with which parameters, bins each column."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache
from inspect import signature
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args

import sklearn
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, Setup, binning_of
from cutwise._bins.base import Bins, kinds_of
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._data.schema import Schema
from cutwise._data.table import mixed_labels
from cutwise._discretizers.base import (
    Discretizer,
    check_parameters,
    inherited,
    is_method,
    is_unset,
    later_settings,
    recipes_of,
    setups_for,
    traits_of,
)
from cutwise._discretizers.columns import (
    binned_kinds,
    by_name,
    named_columns,
    passed_by_default,
    shared_out,
)
from cutwise._discretizers.fuzzy import MAX_CHOSEN_SETS, FuzzyCutDiscretizer, crisp_of
from cutwise._discretizers.registry import make_discretizer, refuse_unknown
from cutwise._encodings.registry import ENCODINGS
from cutwise._fitting.plan import Plan, Recipe, given_cuts
from cutwise._messages import called, list_names, setting
from cutwise._pickling import pickled_as
from cutwise._sources.base import Source
from cutwise._sources.choice import source_of
from cutwise._types import ColumnKey, Encode, Kind, MethodName, Unseen

_T = TypeVar("_T")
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
    method = default_method(settings["method"], schema.has_target, is_amounts, schema.has_times)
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


def default_method(method: Any, has_target: bool, is_amounts: bool, has_times: bool = False) -> Any:
    if method is not None:
        return method
    if has_times:
        return "logrank"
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


@pickled_as("TableDiscretizer")
@dataclass(repr=False, eq=False)
class TableDiscretizer(Discretizer):
    """Bins a table's numbers and, if asked, its categories and times. The rest passes through.

    The output keeps the table's type (pandas, Polars or Arrow), order, names and index. In
    `fit`, ``y`` and ``sample_weight`` may name columns. Such a column is no feature:
    `transform` does not need it, and passes it through.

    Parameters
    ----------
    method
        A method's name, or a discretizer to copy. By default ``"mdlp"`` for classes,
        ``"variance"`` for a continuous target, ``"logrank"`` for survival times, and
        ``"frequency"`` without a target.
    columns
        The columns to bin, whatever their kind. By default those that ``kinds`` selects.
    exclude
        Columns to pass through, such as identifiers.
    per_column
        A dict from a column to what bins it instead of ``method``: a name, a discretizer,
        a list of cuts or of groups, or a dict of parameters, which may have a ``"method"``. The
        parameters below fill in what it leaves at the default, except that a discretizer
        keeps its own ``n_bins``, ``max_bins`` and ``min_bin_size``. A fitted discretizer in a
        `FrozenEstimator` keeps its bins and edits, and is only counted again.
    n_bins, max_bins, min_bin_size
        Given to each method that has the parameter. If none has ``n_bins`` or ``max_bins``,
        that one stands in for the other.
    encode
        As in every discretizer. By default each method's own. ``"onehot"`` is dense here.
    kinds
        ``"all"``, or one or a list of ``"number"``, ``"category"`` and ``"time"``. Text and
        booleans are categories; dates, timestamps and durations are times. By default
        numbers, and all kinds in a model.
    categorical
        Columns of numbers to bin as categories, such as postcodes.
    min_level_size
        Levels lighter than this are pooled before the target is seen. An integer is a
        weight, and a float a share.
    unseen
        What a level that training lacked gets: a code of its own (``"bin"``), the treatment
        of a ``"missing"`` value, or an ``"error"``.
    drop_one_bin
        Whether to leave a binned column out of the output if `get_support` finds that it has
        only one bin. It stays in the reports and in ``partitions_``.
    missing, special, pos_label, n_jobs, target_type, cv, weight_type
        As in every discretizer.

    Notes
    -----
    A column takes each setting from the first of these that does not leave it at the default: its
    entry in ``per_column``, the table's own parameter, and the discretizer given as ``method``. The
    last counts for ``encode``, ``missing``, ``special`` and ``pos_label``. No size changes cuts
    that you gave.

    After `set_output`, the output has only the features, and no named target or weights. If you
    pass these as values and ``X`` holds them too, that column is left out of the output. It is told
    by being that very column or, from 20 rows on, by equal values. Weights may differ by a factor,
    and a series of the column's name may recode it.

    A pandas column of type ``object`` that holds numbers is often an identifier, so it is binned
    only if it is named or ``kinds`` has more than numbers. Booleans, and categoricals of numbers,
    are grouped if ``kinds`` has categories. Otherwise they are binned only if they are named, and
    then as numbers. A pandas index that is stored in an Arrow table is never binned.

    Examples
    --------
    >>> import pandas as pd
    >>> people = pd.DataFrame({"name": ["a", "b", "c"], "age": [12, 40, None]})
    >>> TableDiscretizer(per_column={"age": [18, 65]}, encode="label").fit_transform(people)
      name         age
    0    a  [-inf, 18)
    1    b    [18, 65)
    2    c     missing
    """

    _is_table = True

    method: MethodName | Discretizer | None = None
    _: KW_ONLY
    columns: Sequence[ColumnKey] | None = None
    exclude: Sequence[ColumnKey] | None = None
    per_column: Mapping[Any, Any] | None = None
    n_bins: int | None = None
    max_bins: int | None = None
    min_bin_size: float | Literal["auto"] | None = None
    encode: Encode | None = None
    kinds: Kind | Literal["all"] | Sequence[Kind] | None = None
    categorical: Sequence[ColumnKey] | None = None
    min_level_size: float = 10
    unseen: Unseen = "bin"
    drop_one_bin: bool = False

    def _read_schema(self, source: Source) -> Schema:
        schema = source.mixed_schema()
        if not schema.named:
            labels = [source.head.labels[at] for at in schema.features_in(source.head)]
            if not all(map(check.is_integer, labels)):
                raise mixed_labels(labels)
        return schema

    def _frozen(self, schema: Schema) -> dict[str, Bins]:
        found = {schema.find(key): bins for key, bins in kept_bins(self.per_column).items()}
        return {name: bins for name, bins in found.items() if name is not None}

    def _inner(self) -> list[Discretizer]:
        entries = self.per_column.values() if isinstance(self.per_column, Mapping) else []
        return [entry for entry in (self.method, *entries) if isinstance(entry, Discretizer)]

    def _inherited(self, parameter: str) -> Any:
        value = getattr(self, parameter)
        return getattr(self.method, parameter, value) if is_unset(parameter, value) else value

    def _plan(self, schema: Schema) -> Plan:
        settings = settings_of(self)
        kinds = binned_kinds(settings, schema)
        is_amounts = str(self.target_type) == "continuous"
        owners = plan_owners(settings, schema, kinds, is_amounts)
        refuse_unused_size(settings, owners)
        recipes, n_jobs = self._recipes_of(owners, kinds), owners[0].discretizer.n_jobs
        named, as_levels = named_columns(settings, schema)
        plan = Plan(type(self).__name__, schema, recipes, n_jobs)
        plan = plan._replace(unnamed=frozenset(kinds.keys() - named), as_levels=as_levels)
        if self.method is None and schema.has_target and not (is_amounts or schema.has_times):
            # Parameters that only MDLP has leave the table with classes alone.
            with suppress(TypeError, ValueError):
                others = plan_owners(settings, schema, kinds, True)
                return plan._replace(for_amounts=self._recipes_of(others, kinds))
        return plan

    def _recipes_of(self, owners: list[Owner], kinds: Mapping[str, Kind]) -> list[Recipe]:
        least = level_size(self.min_level_size)
        unseen = check.choice("unseen", self.unseen, get_args(Unseen))
        check.flag("drop_one_bin", self.drop_one_bin)
        return [
            recipe._replace(min_level_size=least, setup=recipe.setup._replace(unseen=unseen))
            for names, owner in owners
            for recipe in recipes_of(owner, {name: kinds[name] for name in names})
        ]

    def _finished(self, binning: Binning) -> Binning:
        setups = binning.setups
        if self.drop_one_bin:
            setups = {
                n: setup._replace(if_informative=setup.encoding) for n, setup in setups.items()
            }
        passed = passed_by_default(settings_of(self), binning.schema, binning.partitions)
        return replace(binning, setups=setups, passed=passed, n_jobs=self.n_jobs)

    def _setups_for(self, schema: Schema, partitions: Mapping[str, Bins]) -> dict[str, Setup]:
        is_amounts = any(bins.continuous for bins in partitions.values())
        unseen = check.choice("unseen", self.unseen, get_args(Unseen))
        owners = plan_owners(
            settings_of(self), schema, kinds_of(partitions), is_amounts, is_fitted=True
        )
        setups: dict[str, Setup] = {}
        for names, owner in owners:
            setups |= setups_for(owner, schema, {name: partitions[name] for name in names})
        return {name: setups[name]._replace(unseen=unseen) for name in partitions}

    def _later_settings(self) -> list[Any]:
        settings = [*super()._later_settings(), self.unseen, *map(later_settings, self._inner())]
        if isinstance(self.per_column, Mapping):
            entries = (entry for entry in self.per_column.values() if type(entry) is dict)
            settings += [(entry.get("encode"), entry.get("missing")) for entry in entries]
        return settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.transformer_tags.preserves_dtype = False, []
        return tags


def settings_of(table: TableDiscretizer) -> dict[str, Any]:
    """A subclass's constructor may name only some of the parameters."""
    settings = {field.name: getattr(table, field.name) for field in fields(TableDiscretizer)}
    return settings | as_given(settings)


def discretize(
    table: _T,
    target: Any = None,
    method: MethodName | Discretizer | None = None,
    *,
    sample_weight: Any = None,
    encode: Encode | None = None,
    **parameters: Any,
) -> _T:
    """A table with its numbers binned, or more. To keep the bins, use `TableDiscretizer`.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow table, or a 2-D array.
    target
        The name of the target column, which passes through, or a value per row.
    method
        A method's name or a discretizer. The default is that of `TableDiscretizer`.
    sample_weight
        A weight per row, or the name of their column.
    encode, **parameters
        Parameters of `TableDiscretizer`, or of the method.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"id": ["a", "b", "c", "d"], "size": [1, 2, 8, 9]})
    >>> discretize(table, n_bins=2).to_dict(as_series=False)
    {'id': ['a', 'b', 'c', 'd'], 'size': [0, 0, 1, 1]}
    """
    known = TableDiscretizer().get_params()
    of_method = {key: parameters.pop(key) for key in list(parameters) if key not in known}
    if of_method:
        has_times = source_of(table, target).time is not None
        default = default_method(method, target is not None, False, has_times)
        method = configured(default, of_method, {})
    fitted = TableDiscretizer(method, encode=encode, **parameters)
    with sklearn.config_context(transform_output="default"):
        return cast(_T, fitted.fit_transform(table, target, sample_weight))
