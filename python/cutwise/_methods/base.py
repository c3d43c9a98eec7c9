"""The one estimator base. It turns parameters into a plan, and holds a binning."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import is_
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _old_pickles, _sklearn
from cutwise import _parameters as check
from cutwise._analysis import tables
from cutwise._analysis.report import Report
from cutwise._binning import editing
from cutwise._binning.binning import Binning, Setup, checked_encoding
from cutwise._binning.samples import Data, recounted
from cutwise._data.schema import Schema
from cutwise._data.table import Input, check_shape
from cutwise._fitting.plan import Fitted, Group, Harm, Plan, Recipe
from cutwise._fitting.rows import fit_rows
from cutwise._fitting.stream import Stream, add_part
from cutwise._messages import warn
from cutwise._methods.lazy import lazy_for_dask
from cutwise._partition.partition import Partition, checked_special
from cutwise._types import ColumnKey, Encode, Floats, Label, Missing, Spec, Special


class Discretizer(TransformerMixin, BaseEstimator):
    """The base of every discretizer, with the parameters and methods that they share.

    Use it in annotations and `isinstance`. Every edit returns a new discretizer, and takes a
    column by its name or position.

    Parameters
    ----------
    encode
        The output. For crisp methods: ``"ordinal"``, ``"label"``, ``"onehot"`` (sparse),
        ``"onehot-dense"`` or ``"woe"``. For fuzzy methods: ``"membership"``, ``"ordinal"``,
        ``"label"`` or, for μFCM, ``"mu"``.
    missing
        ``"bin"`` gives missing values the code ``n_bins``, ``"propagate"`` keeps them
        missing, and ``"error"`` refuses them.
    special
        Sentinel values that stay out of the fit: a list for all columns, or a dict from
        column name or position to a list. The i-th gets the code ``n_bins + 1 + i``.
    pos_label
        The event, for weight of evidence and trends. By default the later of two classes.
    n_jobs
        The number of threads, or -1 for every core. Results never depend on it.

    Attributes
    ----------
    partitions_ : dict[str, Partition]
        Each binned column's partition. The columns of an array are ``x0``, ``x1``, and so on.
    """

    # The method's name in the kernels and in the registry.
    _method: ClassVar[str]
    # The kind of fuzzy sets that it gives, if any.
    _sets: ClassVar[str | None] = None
    # Whether it takes mixed tables, rather than binning every column by one method.
    _is_table: ClassVar[bool] = False

    partitions_: dict[str, Partition]
    _schema: Schema
    # The binning, with the settings that it was made for.
    _held: tuple[Binning, list[Any]] | None

    def __init__(
        self,
        *,
        encode: Encode | None = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.encode = encode
        self.missing = missing
        self.special = special
        self.pos_label = pos_label
        self.n_jobs = n_jobs

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "transform" in vars(cls):
            lazy_for_dask(cls)

    # What a method defines.

    def _parameters(self) -> Spec:
        """The method's own parameters, checked."""
        return {}

    def _specs(self, names: Sequence[str]) -> list[Spec]:
        """What the kernels run on each column."""
        return [{"method": self._method, **self._parameters()}] * len(names)

    def _is_supervised(self) -> bool:
        return False

    def _harm(self) -> Harm | None:
        return None

    def _inherited(self, parameter: str) -> Any:
        """``special`` or ``pos_label``, which a method may take from an inner discretizer."""
        return getattr(self, parameter)

    # From parameters to a plan, and from a fit to a binning.

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_numbers(given, y is not None)

    def _setup(self) -> Setup:
        if not hasattr(self, "_method"):
            raise TypeError("Discretizer is only a base. Use a class from cutwise.methods().")
        encoding = checked_encoding(self._sets, self.encode, self.missing)
        return Setup(self._method, self._sets, encoding, self._inherited("pos_label"))

    def _groups(self, names: Sequence[str]) -> list[Group]:
        title, setup, specs = type(self).__name__, self._setup(), self._specs(names)
        special = check.per_column("special", self._inherited("special"), names)
        groups: list[Group] = []
        last_spec = last_values = None
        for name, spec, values in zip(names, specs, special, strict=True):
            if spec is not last_spec or values is not last_values:
                own = checked_special(values), self._is_supervised(), self._harm()
                groups.append(Group([], Recipe(title, setup, spec, *own)))
                last_spec, last_values = spec, values
            groups[-1].names.append(name)
        return groups

    def _plan(self, schema: Schema) -> Plan:
        return Plan(schema, self._groups(schema.names), self.n_jobs)

    def _setups(self) -> dict[str, Setup]:
        return dict.fromkeys(self.partitions_, self._setup())

    def _output_settings(self) -> list[Any]:
        """The parameters that may be set after the fit, and then reach its output."""
        return [self.encode, self.missing, self.pos_label, self.n_jobs]

    def _binning(self) -> Binning:
        check_is_fitted(self)
        held, settings = self._held, self._output_settings()
        is_set_alike = held and len(held[1]) == len(settings) and all(map(is_, held[1], settings))
        if held and is_set_alike and held[0].partitions == self.partitions_:
            return held[0]
        title = type(self).__name__
        binning = Binning(title, self._schema, self.partitions_, self._setups(), self.n_jobs)
        self._held = binning, settings
        return binning

    def _hold(self, schema: Schema, fitted: Fitted, stream: Stream | None = None) -> Self:
        """Nothing is stored until nothing can fail, so a refused fit leaves the last one whole."""
        _sklearn.record_columns(self, schema.names, schema.named)
        self._schema, self._stream, self._held = schema, stream, None
        found = fitted.partitions
        self.partitions_ = {name: found[name] for name in schema.names if name in found}
        self._binning()
        return self

    def _holding(self, binning: Binning) -> Self:
        fitted = Fitted(dict(binning.partitions), getattr(self, "n_iter_", 0))
        return clone(self)._hold(binning.schema, fitted)

    # Fitting and encoding.

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find each column's partition.

        Parameters
        ----------
        X
            A 2-D array of real numbers, or a pandas, Polars or Arrow table.
        y
            A class label per row. Unsupervised methods use it only for counts.
        sample_weight
            A frequency per row: 2 equals repeating the row, and 0 equals dropping it.
            A `TableDiscretizer` also takes the name of a column, here and as ``y``.
        """
        given = Input(X)
        schema = self._read_schema(given, y, sample_weight)
        check_shape(given.n_rows, len(schema.names), min_rows=1)
        return self._hold(schema, fit_rows(self._plan(schema), given, y, sample_weight))

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, max_cells: int | None = None
    ) -> Self:
        """Add a part of the rows, and fit on all parts so far.

        The result does not depend on the order of the rows or on how they were split. A part
        may be empty or lack a class, and a part that is refused changes nothing.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        max_cells
            Up to this many distinct values per column, the result is that of `fit` on all
            rows. Above it, neighbouring values share a cell, and the partition's
            ``coarseness`` is the largest share of rows in such a cell. The first part sets
            it, by default to 65,536.

        Examples
        --------
        >>> from cutwise import EqualFrequencyDiscretizer
        >>> halves = EqualFrequencyDiscretizer(n_bins=2)
        >>> halves.partial_fit([[1], [9]]).partial_fit([[2], [3]]).cuts_
        [array([2.5])]
        """
        given, stream = Input(X), vars(self).get("_stream")
        if stream is None:
            schema = self._read_schema(given, y, sample_weight)
            check_shape(given.n_rows, len(schema.names), min_rows=0)
        else:
            schema = self._schema.continued(given, type(self).__name__)
        plan = self._plan(replace(schema, has_target=y is not None))
        plan.check_target()
        if plan.schema.has_target != schema.has_target:
            raise ValueError(
                f"y was {'given' if schema.has_target else 'None'} for the earlier parts, but not "
                "for this one. Pass it with every part, or with none."
            )
        if (added := add_part(stream, plan, (given, y, sample_weight), max_cells)) is None:
            return self
        if stream is None and self.__sklearn_is_fitted__():
            warn(
                "partial_fit starts afresh: only partial_fit keeps the summaries that more rows "
                "can be added to. To build on all rows, pass every part to partial_fit."
            )
        return self._hold(schema, added[1], added[0])

    def transform(self, X: Any) -> Any:
        """Encode a table that has the training columns, as ``encode`` says."""
        return self._binning().transform(X, _sklearn.output_library(self))

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and encode the same table."""
        # A subclass's `fit` need not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.fit(X, y, **weights).transform(X)

    def inverse_transform(self, X: Any) -> Any:
        """Turn the output of `transform` back into a number per column.

        A bin gives its midpoint, with the training range closing the outer bins.
        Memberships give the weighted mean of the sets' centres.
        """
        return self._binning().decode(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the output columns, without a named target or weight."""
        binning = self._binning()
        own = binning.schema.names
        shown = own if input_features is None else _sklearn.input_names(self, input_features)
        listed = map(binning.output_names, own, shown)
        return np.array([name for names in listed for name in names], dtype=object)

    @property
    def cuts_(self) -> list[Floats]:
        """The inner cuts of each binned column."""
        return [partition.cuts for partition in self._partitions()]

    @property
    def n_bins_(self) -> NDArray[np.int64]:
        """The number of bins or sets of each binned column."""
        return np.array([partition.n_bins for partition in self._partitions()])

    def _partitions(self) -> list[Partition]:
        check_is_fitted(self)
        return list(self.partitions_.values())

    # Reports.

    def table(self, column: ColumnKey | None = None) -> Report:
        """One column's bins, with a row per code: the bins, missing, and each special value.

        It has the training ``weight``, ``share`` and a count per class; with two classes
        also the ``event_rate``, weight of evidence (``woe``) and information value (``iv``).
        Fuzzy sets are counted by their crisp cuts. ``column`` may be left out if only one
        column is binned.
        """
        return tables.bin_table(*self._binning().column(column))

    def overview(self) -> Report:
        """A row per binned column, with the one that tells most about the class first.

        Two classes rank by information value (``iv``), and more by mutual information in
        bits (``gain``). Without classes the columns keep their order.
        """
        return tables.overview(self._binning())

    def stability(
        self, X: Any, column: ColumnKey | None = None, sample_weight: Any = None
    ) -> Report:
        """The population stability index (``psi``) of new data against the training shares.

        Parameters
        ----------
        X
            A table with the binned columns.
        column
            If given, the report has a row per bin of this column. Otherwise it has a row
            per column, with the least stable first.
        sample_weight
            A frequency per row, or the name of their column.
        """
        return tables.stability(self._binning(), column, Data(X, None, sample_weight))

    # Edits.

    def add_cut(
        self, column: ColumnKey, cut: float, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy with one more cut, which stays even if it leaves a bin empty.

        ``X``, ``y`` and ``sample_weight`` are as in `recount`. Without them the column has no
        counts, and so no weight of evidence, until `recount` is called.
        """
        data = Data(X, y, sample_weight)
        return self._holding(editing.add_cut(self._binning(), column, cut, data))

    def move_cut(
        self,
        column: ColumnKey,
        cut: float,
        to: float,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with the cut at the value ``cut`` moved, between its neighbours, to ``to``.

        The bins keep their names. The data is as in `add_cut`.
        """
        data = Data(X, y, sample_weight)
        return self._holding(editing.move_cut(self._binning(), column, cut, to, data))

    def remove_cut(
        self, column: ColumnKey, cut: float, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy without the cut at the value ``cut``. It needs no data: counts add up."""
        data = Data(X, y, sample_weight)
        return self._holding(editing.remove_cut(self._binning(), column, cut, data))

    def merge_bins(
        self,
        column: ColumnKey,
        bins: Sequence[int | str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with neighbouring bins, given by code or label, as one. It needs no data."""
        data = Data(X, y, sample_weight)
        return self._holding(editing.merge_bins(self._binning(), column, bins, data))

    def set_cuts(
        self,
        column: ColumnKey,
        cuts: Sequence[float],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these increasing cuts in one column. The data is as in `add_cut`."""
        data = Data(X, y, sample_weight)
        return self._holding(editing.set_cuts(self._binning(), column, cuts, data))

    def round_cuts(
        self,
        column: ColumnKey | None = None,
        decimals: int | None = None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        significant: int | None = None,
    ) -> Self:
        """A copy with the cuts of one column, or of all, rounded. Cuts that meet become one.

        Give ``decimals`` (0 by default; -2 rounds to hundreds) or a number of ``significant``
        digits. Halves go the way that keeps round values in their bins, so 24.5 becomes 25
        in left-closed bins. The data is as in `add_cut`.
        """
        binning, data = self._binning(), Data(X, y, sample_weight)
        return self._holding(editing.round_cuts(binning, column, decimals, significant, data))

    def name_bins(
        self, column: ColumnKey, names: Sequence[str | None] | Mapping[Any, str | None] | None
    ) -> Self:
        """A copy whose bins or fuzzy sets have names, as labels and in output columns.

        ``names`` is a list with a name per bin, lowest first, or a dict from code or label
        to name. None removes one name, or all.
        """
        return self._holding(editing.name_bins(self._binning(), column, names))

    def recount(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A copy with the same bins, and this data as its training data.

        Parameters
        ----------
        X
            A table with the binned columns. An edit of one column also takes just its values.
        y
            A class label per row, or the name of their column. It is needed if the fit had
            classes, unless the fit named that column.
        sample_weight
            A frequency per row, or the name of their column.
        """
        binning = self._binning()
        return self._holding(recounted(binning, [*binning.partitions], Data(X, y, sample_weight)))

    # Printing, pickling and scikit-learn.

    def _binning_if_any(self) -> Binning | None:
        # Printing must work before a fit, and with parameters that were set wrongly after it.
        try:
            return self._binning()
        except (TypeError, ValueError):
            return None

    # `repr` stays scikit-learn's, so that pipelines and searches print as usual.
    def __str__(self) -> str:
        return repr(self.overview() if self._binning_if_any() else self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        binning = self._binning_if_any()
        return tables.as_html(binning) if binning else f"<pre>{html.escape(repr(self))}</pre>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if self._binning_if_any() is None:
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    def __getstate__(self) -> dict[str, Any]:
        # A binning is made again when it is needed, so no pickle depends on its classes.
        state = super().__getstate__()
        return {**state, "_held": None} if "_held" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_old_pickles.upgraded(state))

    def __sklearn_is_fitted__(self) -> bool:
        return "partitions_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.target_tags.required = self._is_supervised() or self.encode == "woe"
        is_float = self.encode != "label" and (
            self.encode != "ordinal" or self.missing == "propagate"
        )
        tags.transformer_tags.preserves_dtype = ["float64"] if is_float else []
        return tags


lazy_for_dask(Discretizer)


def is_method(value: Any) -> bool:
    """Whether it is a discretizer that bins every column by one method."""
    return isinstance(value, Discretizer) and not value._is_table
