"""A transformer that bins some or all columns of a mixed table, and keeps the others."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any, Literal, TypeVar, Unpack, cast, get_args

import sklearn
from sklearn.utils import Tags

from cutwise import _parameters as check
from cutwise._binning.binning import Setup
from cutwise._bins.base import Bins, kinds_of
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.columns import binned_kinds, named_columns, passed_by_default
from cutwise._discretizers.options import Options, extends
from cutwise._discretizers.planning import is_unset
from cutwise._discretizers.subclasses import with_own_fit
from cutwise._discretizers.table_plan import (
    Owner,
    as_given,
    configured,
    default_method,
    kept_bins,
    level_size,
    plan_owners,
    refuse_unused_size,
)
from cutwise._encodings.base import Dropped
from cutwise._fitting.plan import Group, Plan
from cutwise._reports.measures import is_informative
from cutwise._types import ColumnKey, Encode, Kind, MethodName, Unseen

_T = TypeVar("_T")


class TableDiscretizer(Discretizer):
    """Bins a table's numbers and, if asked, its categories and times. The rest passes through.

    The output keeps the table's type (pandas, Polars or Arrow), order, names and index. In
    `fit`, ``y`` and ``sample_weight`` may name columns. Such a column is no feature:
    `transform` does not need it, and passes it through.

    Parameters
    ----------
    method
        A method's name, or a discretizer to copy. By default ``"mdlp"`` for classes,
        ``"variance"`` for a continuous target, and ``"frequency"`` without a target.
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
        numbers, and all kinds in a `Scorecard`.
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
    **options
        ``missing``, ``special``, ``pos_label``, ``n_jobs``, ``target_type``, ``cv`` and
        ``weight_type``, as in every discretizer.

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

    @extends(Discretizer)
    def __init__(
        self,
        method: MethodName | Discretizer | None = None,
        *,
        columns: Sequence[ColumnKey] | None = None,
        exclude: Sequence[ColumnKey] | None = None,
        per_column: Mapping[Any, Any] | None = None,
        n_bins: int | None = None,
        max_bins: int | None = None,
        min_bin_size: float | Literal["auto"] | None = None,
        encode: Encode | None = None,
        kinds: Kind | Literal["all"] | Sequence[Kind] | None = None,
        categorical: Sequence[ColumnKey] | None = None,
        min_level_size: float = 10,
        unseen: Unseen = "bin",
        drop_one_bin: bool = False,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(encode=encode, **options)
        self.method = method
        self.columns = columns
        self.exclude = exclude
        self.per_column = per_column
        self.n_bins = n_bins
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size
        self.kinds = kinds
        self.categorical = categorical
        self.min_level_size = min_level_size
        self.unseen = unseen
        self.drop_one_bin = drop_one_bin

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_mixed(given, y, sample_weight)

    def _settings(self) -> dict[str, Any]:
        """A subclass's constructor may name only some of the parameters."""
        settings = {name: getattr(self, name) for name in signature(TableDiscretizer).parameters}
        return settings | as_given(settings)

    def _frozen(self, schema: Schema) -> dict[str, Bins]:
        found = {schema.find(key): bins for key, bins in kept_bins(self.per_column).items()}
        return {name: bins for name, bins in found.items() if name is not None}

    def _inner(self) -> list[Discretizer]:
        entries = self.per_column.values() if isinstance(self.per_column, Mapping) else []
        return [own for own in (self.method, *entries) if isinstance(own, Discretizer)]

    def _inherited(self, parameter: str) -> Any:
        value = getattr(self, parameter)
        return getattr(self.method, parameter, value) if is_unset(parameter, value) else value

    def _plan(self, schema: Schema) -> Plan:
        settings = self._settings()
        kinds = binned_kinds(settings, schema)
        is_amounts = str(self.target_type) == "continuous"
        owners = plan_owners(settings, schema, kinds, is_amounts)
        refuse_unused_size(settings, owners)
        plan = Plan(schema, self._groups_of(owners, kinds), owners[0].discretizer.n_jobs)
        named, as_levels = named_columns(settings, schema)
        plan = plan._replace(unnamed=frozenset(kinds.keys() - named), as_levels=as_levels)
        if self.method is None and schema.has_target and not is_amounts:
            # Parameters that only MDLP has leave the table with classes alone.
            with suppress(TypeError, ValueError):
                others = plan_owners(settings, schema, kinds, True)
                return plan._replace(for_amounts=self._groups_of(others, kinds))
        return plan

    def _groups_of(self, owners: list[Owner], kinds: Mapping[str, Kind]) -> list[Group]:
        least, groups = level_size(self.min_level_size), []
        check.choice("unseen", self.unseen, get_args(Unseen))
        check.flag("drop_one_bin", self.drop_one_bin)
        for names, owner in owners:
            groups += with_own_fit(owner._groups({name: kinds[name] for name in names}), owner)
        return [
            Group(
                names, r._replace(min_level_size=least, setup=r.setup._replace(unseen=self.unseen))
            )
            for names, r in groups
        ]

    def _setups(self) -> dict[str, Setup]:
        kinds = kinds_of(self.partitions_)
        is_amounts = any(bins.continuous for bins in self.partitions_.values())
        unseen = check.choice("unseen", self.unseen, get_args(Unseen))
        setups: dict[str, Setup] = {}
        for names, owner in plan_owners(
            self._settings(), self._schema, kinds, is_amounts, is_fitted=True
        ):
            setups |= {
                n: own._replace(unseen=unseen)
                for n, own in zip(names, owner._setups_of(names), strict=True)
            }
        if check.flag("drop_one_bin", self.drop_one_bin):
            for name, bins in self.partitions_.items():
                missing = setups[name].encoding.missing
                if not is_informative(bins.with_policies(missing, unseen)):
                    setups[name] = setups[name]._replace(encoding=Dropped(missing))
        return {name: setups[name] for name in kinds}

    def _passed(self) -> tuple[str, ...]:
        return passed_by_default(self._settings(), self._schema, self.partitions_)

    def _output_settings(self) -> list[Any]:
        settings = [*super()._output_settings(), self.unseen, self.drop_one_bin]
        settings += [self.method, self.per_column]
        entries = self.per_column.values() if isinstance(self.per_column, Mapping) else []
        for entry in (self.method, *entries):
            if type(entry) is dict:
                settings += entry.values()
            else:
                settings += entry._output_settings() if isinstance(entry, Discretizer) else [entry]
        return settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.transformer_tags.preserves_dtype = False, []
        return tags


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
        method = configured(default_method(method, target is not None, False), of_method, {})
    fitted = TableDiscretizer(method, encode=encode, **parameters)
    with sklearn.config_context(transform_output="default"):
        return cast(_T, fitted.fit_transform(table, target, sample_weight))
