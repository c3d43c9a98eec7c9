"""A transformer that bins some or all columns of a mixed table, and keeps the others."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Literal, TypeVar, cast, get_args

import sklearn
from sklearn.utils import Tags

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, Setup
from cutwise._bins.base import Bins, kinds_of
from cutwise._data.schema import Schema
from cutwise._data.table import mixed_labels
from cutwise._discretizers import table_plan
from cutwise._discretizers.base import Discretizer, is_unset, later_settings, recipes_of, setups_for
from cutwise._discretizers.columns import binned_kinds, named_columns, passed_by_default
from cutwise._fitting.plan import Plan, Recipe
from cutwise._sources.base import Source
from cutwise._types import ColumnKey, Encode, Kind, MethodName, Unseen

_T = TypeVar("_T")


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
        found = {
            schema.find(key): bins for key, bins in table_plan.kept_bins(self.per_column).items()
        }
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
        owners = table_plan.plan_owners(settings, schema, kinds, is_amounts)
        table_plan.refuse_unused_size(settings, owners)
        recipes, n_jobs = self._recipes_of(owners, kinds), owners[0].discretizer.n_jobs
        named, as_levels = named_columns(settings, schema)
        plan = Plan(type(self).__name__, schema, recipes, n_jobs)
        plan = plan._replace(unnamed=frozenset(kinds.keys() - named), as_levels=as_levels)
        if self.method is None and schema.has_target and not is_amounts:
            # Parameters that only MDLP has leave the table with classes alone.
            with suppress(TypeError, ValueError):
                others = table_plan.plan_owners(settings, schema, kinds, True)
                return plan._replace(for_amounts=self._recipes_of(others, kinds))
        return plan

    def _recipes_of(
        self, owners: list[table_plan.Owner], kinds: Mapping[str, Kind]
    ) -> list[Recipe]:
        least = table_plan.level_size(self.min_level_size)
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
        owners = table_plan.plan_owners(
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
    return settings | table_plan.as_given(settings)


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
        method = table_plan.configured(
            table_plan.default_method(method, target is not None, False), of_method, {}
        )
    fitted = TableDiscretizer(method, encode=encode, **parameters)
    with sklearn.config_context(transform_output="default"):
        return cast(_T, fitted.fit_transform(table, target, sample_weight))
