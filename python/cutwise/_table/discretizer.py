"""A transformer that bins a table's numeric columns and keeps the others."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise._analysis.fitted import ColumnKey
from cutwise._analysis.mixin import AnalysisMixin
from cutwise._config import effort
from cutwise._data.table import Table, as_frame
from cutwise._methods.base import Discretizer, Missing, Special
from cutwise._output.arrays import checked_codes, encode_array
from cutwise._output.categories import ordered_categories
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition
from cutwise._sklearn import input_names, output_library
from cutwise._streaming.mixin import StreamingMixin
from cutwise._streaming.table_layout import SomeColumns, resolve_roles
from cutwise._table import frames
from cutwise._table.groups import Features, Group, configured, default_method, plan_groups
from cutwise._types import Column, Floats, Label


class Layout(NamedTuple):
    """What a fit learns about the table, beside the partitions."""

    features: Features
    has_target: bool
    target: ColumnKey | None
    weight: ColumnKey | None


class TableDiscretizer(AnalysisMixin, StreamingMixin, TransformerMixin, BaseEstimator):
    """Bins the numeric columns of a table, and passes the others through.

    The output keeps the table's type (pandas, Polars or Arrow), order, names and index.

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

    Attributes
    ----------
    partitions_ : dict[str, Partition]
        The partition of each binned column, in table order.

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

    _layout: Layout

    def __init__(
        self,
        method: str | Discretizer | None = None,
        *,
        columns: Sequence[ColumnKey] | None = None,
        exclude: Sequence[ColumnKey] | None = None,
        per_column: Mapping[Any, Any] | None = None,
        n_bins: int | None = None,
        max_bins: int | None = None,
        min_bin_size: float | None = None,
        encode: str | None = None,
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.method = method
        self.columns = columns
        self.exclude = exclude
        self.per_column = per_column
        self.n_bins = n_bins
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size
        self.encode = encode
        self.missing = missing
        self.special = special
        self.pos_label = pos_label
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the partition of each column that is to be binned.

        Parameters
        ----------
        X
            A pandas, Polars or Arrow table, or a 2-D array.
        y
            A class label per row, or the name of their column.
        sample_weight
            A frequency per row, or the name of their column. A column named here or as
            ``y`` is no feature: `transform` does not need it, and passes it through.
        """
        frame = as_frame(X)
        (target, weight), y, sample_weight = resolve_roles(frame, y, sample_weight)
        given = frames.Input(X, frame, (target, weight))
        if 0 in given.shape:
            raise ValueError(
                f"X has {given.shape[0]} row(s) and {given.shape[1]} feature(s) "
                f"(shape={given.shape}) while a minimum of 1 is required."
            )
        names, named = frames.names_of(given.labels), isinstance(given.labels[0], str)
        has_target, labels = y is not None, dict(zip(names, given.labels, strict=True))
        partitions: dict[str, Partition] = {}
        groups = self._plan_groups(
            names, given.numeric(), has_target=has_target, named=named, roles=(target, weight)
        )
        for group in groups:
            table = Table(group.columns, [given.read(labels[n], n) for n in group.columns])
            partitions |= group.discretizer._fit_table(table, y, sample_weight).partitions
        self._adopt(
            names, partitions, has_target=has_target, named=named, target=target, weight=weight
        )
        return self

    def transform(self, X: Any) -> Any:
        """Bin a table that has the training columns."""
        check_is_fitted(self)
        # `set_output` names the columns by `get_feature_names_out`, which has only features.
        library = output_library(self)
        return self._transform(X, library, keep_roles=library is None)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and bin the same table."""
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the output columns, without a named target or weight."""
        check_is_fitted(self)
        own, encodings = self._feature_names(), self._column_encodings()
        shown = own if input_features is None else input_names(self, input_features)
        names = []
        for name, text in zip(own, shown, strict=True):
            partition = self.partitions_.get(name)
            names += [text] if partition is None else encodings[name].feature_names(text, partition)
        return np.array(names, dtype=object)

    @property
    def cuts_(self) -> list[Floats]:
        """The inner cuts of each binned column, in table order."""
        check_is_fitted(self)
        return [partition.cuts for partition in self.partitions_.values()]

    @property
    def n_bins_(self) -> NDArray[np.int64]:
        """The number of bins or sets of each binned column."""
        return np.array([len(cuts) + 1 for cuts in self.cuts_])

    def _plan_groups(
        self,
        names: Sequence[str],
        numeric: Sequence[bool],
        *,
        has_target: bool,
        named: bool = True,
        roles: Sequence[ColumnKey | None] = (),
    ) -> list[Group]:
        """The unfitted discretizers for a table with these feature columns."""
        features = Features(list(names), named, tuple(roles))
        return plan_groups(self.get_params(deep=False), features, numeric, has_target)

    def _adopt(
        self,
        names: Sequence[str],
        partitions: Mapping[str, Partition],
        *,
        has_target: bool,
        named: bool = True,
        target: ColumnKey | None = None,
        weight: ColumnKey | None = None,
    ) -> None:
        """Become fitted, with the partitions that the planned groups gave."""
        self._forget_stream()
        self._layout = Layout(Features(list(names), named), has_target, target, weight)
        self.n_features_in_ = len(names)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.partitions_ = {name: partitions[name] for name in names if name in partitions}

    def _stream_layout(self, X: Any, y: Any, sample_weight: Any) -> SomeColumns:
        return SomeColumns.of(self, X, y, sample_weight)

    def _feature_names(self) -> list[str]:
        return self._layout.features.names

    def _role_columns(self) -> tuple[ColumnKey | None, ColumnKey | None]:
        return self._layout.target, self._layout.weight

    def _check_order(self, labels: Sequence[Any]) -> None:
        frames.refuse_reordered(labels, self._feature_names())

    def _column_discretizers(self) -> dict[str, Discretizer]:
        # Planned anew, so that `encode` and `missing` can be set after the fit, as elsewhere.
        features, has_target = self._layout[:2]
        settings = self.get_params(deep=False) | {"columns": [*self.partitions_], "exclude": None}
        groups = plan_groups(settings, features, [], has_target)
        owners = {name: group.discretizer for group in groups for name in group.columns}
        return {name: owners[name] for name in self.partitions_}

    def _transform(self, X: Any, library: str | None, *, keep_roles: bool) -> Any:
        frame = as_frame(X)
        if frame is not None and library not in (None, frames.library_of(frame)):
            frame = as_frame(frame.to_pandas() if library == "pandas" else frame.to_polars())
        given = frames.Input(X, frame, self._role_columns())
        given.check_against(self)
        library = library if frame is None else frames.library_of(frame)
        names = dict(zip(given.labels, self._feature_names(), strict=True))
        encodings = self._column_encodings()
        # Columns that were matched by position take the names of the fit.
        keeps_labels = (
            frame is not None and isinstance(given.labels[0], str) == self._layout.features.named
        )
        columns: list[tuple[Any, Any]] = []
        for label in frame.columns if frame is not None and keep_roles else given.labels:
            name = names.get(label)
            shown = label if keeps_labels or name is None else name
            if name in self.partitions_:
                values = given.read(label, name)
                columns += self._encode(name, shown, values, encodings[name], library)
            else:
                columns.append((shown, given.unchanged(label)))
        if library is None:
            return np.stack([values for _, values in columns], axis=1)
        return frames.assemble(library, columns, None if frame is None else frame.to_native())

    def _encode(
        self, name: str, label: Any, values: Column, encoding: Encoding, library: str | None
    ) -> Iterator[tuple[Any, Any]]:
        partition, work = self.partitions_[name], effort(self.n_jobs, len(values) // 16)
        if encoding.kind == "label" and library is not None:
            codes = checked_codes({name: partition}, [values], encoding.missing, work)[:, 0]
            yield label, ordered_categories(partition, codes, encoding.missing, library)
            return
        dense = encoding._replace(kind="onehot-dense") if encoding.kind == "onehot" else encoding
        block = encode_array({name: partition}, [values], dense, work)
        labels = encoding.feature_names(name, partition) if encoding.is_wide else [label]
        yield from zip(labels, block.T, strict=True)

    def __sklearn_is_fitted__(self) -> bool:
        return "partitions_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.transformer_tags.preserves_dtype = []
        return tags


def discretize(
    table: Any,
    target: Any = None,
    method: str | Discretizer | None = None,
    *,
    sample_weight: Any = None,
    **parameters: Any,
) -> Any:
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
    **parameters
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
    fitted = TableDiscretizer(method, **parameters).fit(table, target, sample_weight)
    return fitted._transform(table, None, keep_roles=True)
