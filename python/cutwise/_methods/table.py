"""A transformer that bins a table's numeric columns and keeps the others."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, Unpack, cast

from sklearn.utils import Tags

from cutwise._binning.binning import Setup
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._fitting.plan import Plan
from cutwise._methods.base import Discretizer
from cutwise._methods.options import Options, extends
from cutwise._methods.table_plan import configured, default_method, plan_owners
from cutwise._types import ColumnKey, Encode, MethodName

_T = TypeVar("_T")


class TableDiscretizer(Discretizer):
    """Bins the numeric columns of a table, and passes the others through.

    The output keeps the table's type (pandas, Polars or Arrow), order, names and index. In
    `fit`, ``y`` and ``sample_weight`` may name columns. Such a column is no feature:
    `transform` does not need it, and passes it through.

    Parameters
    ----------
    method
        A method's name, or a discretizer to copy. By default ``"mdlp"`` if there is a
        target, and ``"frequency"`` if there is none.
    columns
        The columns to bin. By default those of a numeric type, so not booleans.
    exclude
        Columns to pass through although they are numeric, such as identifiers.
    per_column
        A dict from a column to what bins it instead of ``method``: a name, a discretizer,
        a list of cuts, or a dict of parameters, which may have a ``"method"``. The
        parameters below fill in what it leaves at the default, except that a discretizer
        keeps its own ``n_bins``, ``max_bins`` and ``min_bin_size``.
    n_bins, max_bins, min_bin_size
        Given to each method that has the parameter.
    encode
        As in every discretizer. By default each method's own. ``"onehot"`` is dense here.
    missing, special, pos_label, n_jobs
        As in every discretizer.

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
        min_bin_size: float | None = None,
        encode: Encode | None = None,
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

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_mixed(given, y, sample_weight)

    def _plan(self, schema: Schema) -> Plan:
        owners = plan_owners(self.get_params(deep=False), schema)
        groups = [group for names, discretizer in owners for group in discretizer._groups(names)]
        return Plan(schema, groups, owners[0].discretizer.n_jobs)

    def _setups(self) -> dict[str, Setup]:
        settings = self.get_params(deep=False) | {"columns": [*self.partitions_], "exclude": None}
        setups: dict[str, Setup] = {}
        for names, discretizer in plan_owners(settings, self._schema):
            setups |= dict.fromkeys(names, discretizer._setup())
        return {name: setups[name] for name in self.partitions_}

    def _output_settings(self) -> list[Any]:
        of_method = self.method._output_settings() if isinstance(self.method, Discretizer) else []
        entries = self.per_column.values() if isinstance(self.per_column, Mapping) else []
        return [*super()._output_settings(), self.method, *of_method, self.per_column, *entries]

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
    """A table with its numeric columns binned. To keep the bins, use `TableDiscretizer`.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow table, or a 2-D array.
    target
        The name of the class column, which passes through, or a label per row.
    method
        A method's name or a discretizer. By default ``"mdlp"`` if there is a target, and
        ``"frequency"`` if there is none.
    sample_weight
        A frequency per row, or the name of their column.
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
        method = configured(default_method(method, target is not None), of_method, {})
    fitted = TableDiscretizer(method, encode=encode, **parameters)
    fitted.fit(table, target, sample_weight)
    return cast(_T, fitted._binning().transform(table))
