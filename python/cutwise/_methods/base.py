"""The one estimator base. It turns parameters into a plan, and holds a binning."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, count, pairwise
from operator import is_, is_not
from typing import Any, ClassVar, Self, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _old_pickles, _sklearn
from cutwise import _parameters as check
from cutwise._analysis import tables
from cutwise._analysis.report import Report
from cutwise._binning import editing, regrouping
from cutwise._binning.binning import Binning, Setup, checked_encoding
from cutwise._binning.decoding import decode
from cutwise._binning.samples import Data, recounted
from cutwise._data.schema import Schema
from cutwise._data.table import Input, check_shape
from cutwise._fitting.folds import check_splitter, cross_fitted
from cutwise._fitting.plan import Fitted, Group, Harm, Plan, Recipe, Takes
from cutwise._fitting.rows import fit_rows
from cutwise._fitting.stream import Stream, add_part
from cutwise._messages import warn
from cutwise._methods.lazy import lazy_for_dask
from cutwise._methods.special import checked_special
from cutwise._partition.bins import Bins
from cutwise._partition.groups import Groups
from cutwise._types import (
    ColumnKey,
    Cut,
    Encode,
    Floats,
    Kind,
    Label,
    Missing,
    Spec,
    Special,
    TargetType,
)

# Each of our own classes, by its method's name.
CLASSES: dict[str, type["Discretizer"]] = {}


class Discretizer(TransformerMixin, BaseEstimator):
    """The base of every discretizer, with the parameters and methods that they share.

    Use it in annotations and `isinstance`. Every edit returns a new discretizer, and takes a
    column by its name or position.

    Parameters
    ----------
    encode
        The output. For crisp methods: ``"ordinal"``, ``"label"``, ``"onehot"`` (sparse),
        ``"onehot-dense"``, ``"woe"``, ``"mean"``, ``"ramp"`` or, for joint bins, ``"effect"``.
        For fuzzy methods: ``"membership"``, ``"ordinal"``, ``"label"``, ``"ramp"`` or, for
        μFCM, ``"mu"``.
    missing
        ``"bin"`` gives missing values the code ``n_bins``, ``"propagate"`` keeps them
        missing, ``"merge"`` puts them in the bin most like them, and ``"error"`` refuses them.
    special
        Sentinel values that stay out of the fit: a list for all columns, or a dict from
        column name or position to a list. The i-th gets the code ``n_bins + 1 + i``.
    pos_label
        The event, for weight of evidence and trends. By default the later of two classes.
    n_jobs
        The number of threads, or -1 for every core. Results never depend on it.
    target_type
        ``"classes"`` or ``"continuous"``. By default a target with fractions is continuous.
    cv
        A number of folds or a splitter. `fit_transform` then gives each row the weight of
        evidence or mean from a fit without that row's fold, so that its target does not leak.

    Attributes
    ----------
    partitions_ : dict[str, Partition | Groups]
        Each binned column's bins. The columns of an array are ``x0``, ``x1``, and so on.
    """

    # The method's name in the kernels and in the registry.
    _method: ClassVar[str]
    # The kind of fuzzy sets that it gives, if any.
    _sets: ClassVar[str | None] = None
    # Whether it takes mixed tables, rather than binning every column by one method.
    _is_table: ClassVar[bool] = False
    # Whether it bins all columns, of any kind, for one model.
    _is_joint: ClassVar[bool] = False

    # A subclass that was written before these were added may not set them.
    target_type: TargetType = "auto"
    cv: Any = None

    partitions_: dict[str, Any]
    _schema: Schema
    # The binning, with the settings that it was made for.
    _held: tuple[Binning, list[Any]] | None = None
    _is_edited = False
    _intercept: Floats | None = None

    def __init__(
        self,
        *,
        encode: Encode | None = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
        target_type: TargetType = "auto",
        cv: Any = None,
    ) -> None:
        self.encode = encode
        self.missing = missing
        self.special = special
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.target_type = target_type
        self.cv = cv

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_method" in vars(cls):
            CLASSES.setdefault(cls._method, cls)
        if "transform" in vars(cls):
            lazy_for_dask(cls)

    # What a method defines.

    def _parameters(self) -> Spec:
        """The method's own parameters, checked."""
        return {}

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        """What the kernels run on each column."""
        return [{"method": self._method, **self._parameters()}] * len(kinds)

    def _is_supervised(self) -> bool:
        return False

    def _takes(self) -> Takes:
        """The kinds of target that it can be fitted with."""
        return "either"

    def _inner(self) -> list["Discretizer"]:
        """The discretizers among its parameters."""
        return []

    def _harm(self) -> Harm | None:
        return None

    def _inherited(self, parameter: str) -> Any:
        """A shared parameter, which a method may take from an inner discretizer."""
        return getattr(self, parameter)

    # From parameters to a plan, and from a fit to a binning.

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_numbers(given, y, sample_weight)

    def _setup(self) -> Setup:
        if not hasattr(self, "_method"):
            raise TypeError("Discretizer is only a base. Use a class from cutwise.methods().")
        encoding = checked_encoding(self._sets, self.encode, self.missing)
        return Setup(self._method, self._sets, encoding, self._inherited("pos_label"))

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        return [self._setup()] * len(names)

    def _groups(self, kinds: Mapping[str, Kind]) -> list[Group]:
        setups, specs = self._setups_of(list(kinds)), self._specs(kinds)
        target_type = check.choice(
            "target_type", self._inherited("target_type"), get_args(TargetType)
        )
        takes = "classes" if setups[0].encoding.needs == "events" else self._takes()
        if takes != self._takes() != "either":
            raise ValueError(
                f'encode="woe" needs two classes, which {type(self).__name__} does not take'
            )
        shared = self._is_supervised(), takes, target_type, self._harm()
        special = check.per_column("special", self._inherited("special"), list(kinds))
        columns: tuple[list[Any], ...] = setups, specs, list(kinds.values()), special
        names = list(kinds)
        # Neighbours that share all four objects form a group.
        changes = (compress(count(1), map(is_not, own, own[1:])) for own in columns)
        groups = []
        for start, end in pairwise(sorted({0, len(names), *chain(*changes)})):
            setup, spec, kind, values = (own[start] for own in columns)
            own = setup, spec, kind, checked_special(values, kind), *shared
            groups.append(Group(names[start:end], Recipe(type(self).__name__, *own)))  # type: ignore[arg-type]
        return groups

    def _plan(self, schema: Schema) -> Plan:
        return Plan(schema, self._groups(dict.fromkeys(schema.names, "number")), self.n_jobs)

    def _plan_anew(self, schema: Schema) -> Plan:
        """The plan of a fit that starts from nothing."""
        check_splitter(self._inherited("cv"))
        if self._has_edits():
            warn(
                "fit discards the edits that were made to these bins. To keep them in a pipeline, "
                "wrap the discretizer in sklearn.frozen.FrozenEstimator."
            )
        return self._plan(schema)

    def _has_edits(self) -> bool:
        return self._is_edited or any(inner._has_edits() for inner in self._inner())

    def _passed(self) -> tuple[str, ...]:
        return ()

    def _setups(self) -> dict[str, Setup]:
        return dict(zip(self.partitions_, self._setups_of(list(self.partitions_)), strict=True))

    def _output_settings(self) -> list[Any]:
        """The parameters that may be set after the fit, and then reach its output."""
        return [
            self.encode,
            self.missing,
            self.pos_label,
            self.n_jobs,
            "feature_names_in_" in vars(self),
        ]

    def _binning(self) -> Binning:
        # scikit-learn's check builds the tags, which costs a third of encoding one row.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        held, settings = self._held, self._output_settings()
        is_set_alike = held and len(held[1]) == len(settings) and all(map(is_, held[1], settings))
        if held and is_set_alike and held[0].partitions == self.partitions_:
            return held[0]
        # The fitted attributes may have been set or deleted by hand.
        is_named = hasattr(self, "feature_names_in_")
        schema = vars(self).get("_schema") or Schema(tuple(self.partitions_), is_named)
        self._schema = schema if is_named or not schema.named else replace(schema, named=False)
        own = self._schema, self.partitions_, self._setups(), self.n_jobs, self._passed()
        binning = Binning(type(self).__name__, *own, self._intercept)
        if binning.partitions != self.partitions_:
            self.partitions_.update(binning.partitions)
        self._held = binning, settings
        return binning

    def _hold(self, schema: Schema, fitted: Fitted, stream: Stream | None = None) -> Self:
        """Nothing is stored until nothing can fail, so a refused fit leaves the last one whole."""
        _sklearn.record_columns(self, schema.names, schema.named)
        self._schema, self._stream, self._held, self._is_edited = schema, stream, None, False
        found, self._intercept = fitted.partitions, fitted.intercept
        in_order = tuple(found) == schema.names
        self.partitions_ = found if in_order else {n: found[n] for n in schema.names if n in found}
        self._binning()
        return self

    def _holding(self, binning: Binning, *, is_edit: bool = True) -> Self:
        fitted = Fitted(dict(binning.partitions), getattr(self, "n_iter_", 0), binning.intercept)
        copy = clone(self)._hold(binning.schema, fitted)
        copy._is_edited = is_edit or self._is_edited
        return copy

    # Fitting and encoding.

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find each column's partition.

        Parameters
        ----------
        X
            A 2-D array of real numbers, or a pandas, Polars or Arrow table.
        y
            A class label or an amount per row. Unsupervised methods use it only for counts.
        sample_weight
            A frequency per row: 2 equals repeating the row, and 0 equals dropping it.
            A `TableDiscretizer` also takes the name of a column, here and as ``y``.
        """
        given = Input(X)
        schema = self._read_schema(given, y, sample_weight)
        check_shape(given.n_rows, len(schema.names), min_rows=1)
        return self._hold(schema, fit_rows(self._plan_anew(schema), given, y, sample_weight))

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
            schema = self._schema.continued(
                given, y, sample_weight, stream.undecided, type(self).__name__
            )
        plan = self._plan(replace(schema, has_target=y is not None))
        plan.reading()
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
        """Fit, and encode the same table. With ``cv``, encodings of the target are cross-fitted."""
        # A subclass's `fit` need not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.fit(X, y, **weights)
        if (cv := self._inherited("cv")) is None:
            return self.transform(X)
        if (type(self).fit, type(self).transform) != (Discretizer.fit, Discretizer.transform):
            raise TypeError(
                f"cv cannot run a subclass's own fit or transform, as {type(self).__name__} has"
            )
        binning, plan = self._binning(), self._plan(self._schema)
        known = cross_fitted(plan, binning, cv, Input(X), y, sample_weight)
        return binning.transform(X, _sklearn.output_library(self), known)

    def inverse_transform(self, X: Any) -> Any:
        """Turn the output of `transform` back into a value per column.

        A bin gives its midpoint, with the training range closing the outer bins, and a group
        its first level. Memberships give the weighted mean of the sets' centres.
        """
        return decode(self._binning(), X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the output columns, without a named target or weight."""
        binning = self._binning()
        own = binning.schema.names
        shown = own if input_features is None else _sklearn.input_names(self, input_features)
        listed = map(binning.output_names, own, shown)
        return np.array([name for names in listed for name in names], dtype=object)

    @property
    def cuts_(self) -> list[NDArray[Any]]:
        """The inner cuts of each binned column: numbers, times, or none for categories."""
        return [partition.cuts for partition in self._partitions()]

    @property
    def n_bins_(self) -> NDArray[np.int64]:
        """The number of bins or sets of each binned column."""
        return np.array([partition.n_bins for partition in self._partitions()])

    @property
    def groups_(self) -> dict[str, list[list[Label]]]:
        """For each column of categories, its groups, each a list of levels."""
        found = zip(self._partitions(), self.partitions_, strict=True)
        return {name: [*map(list, own.groups)] for own, name in found if isinstance(own, Groups)}

    @property
    def intercept_(self) -> Any:
        """After a joint fit, what the terms add to: a number, or one for each of more classes."""
        check_is_fitted(self)
        if self._intercept is None:
            raise AttributeError('only the method "joint" fits a model, and has an intercept_')
        return self._intercept.copy() if len(self._intercept) > 1 else float(self._intercept[0])

    def _partitions(self) -> list[Bins]:
        check_is_fitted(self)
        return list(self.partitions_.values())

    # Reports.

    def table(self, column: ColumnKey | None = None) -> Report:
        """One column's bins, with a row per code: the bins, missing, and each special value.

        It has the training ``weight``, ``share`` and a count per class; with two classes
        also the ``event_rate``, weight of evidence (``woe``) and information value (``iv``);
        with a continuous target its ``mean`` and ``deviation``. Fuzzy sets are counted by
        their crisp cuts. ``column`` may be left out if only one column is binned.
        """
        return tables.bin_table(*self._binning().column(column))

    def overview(self) -> Report:
        """A row per binned column, with the one that tells most about the target first.

        Two classes rank by information value (``iv``), more by mutual information in bits
        (``gain``), and a continuous target by its variance explained (``r2``). Without a target
        the columns keep their order.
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
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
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
        cut: Cut,
        to: Cut,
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
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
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
        """A copy with neighbouring bins or any groups, given by code or label, as one.

        It needs no data.
        """
        data = Data(X, y, sample_weight)
        return self._holding(editing.merge_bins(self._binning(), column, bins, data))

    def set_cuts(
        self,
        column: ColumnKey,
        cuts: Sequence[Cut],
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

    def move_level(
        self,
        column: ColumnKey,
        level: Label | Sequence[Label],
        to: int | str | None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with a level, or a list of them, in the group ``to``. The level may be new.

        ``to`` is a group's code or label or, for text, one of its levels. None makes a new
        group. The data is as in `add_cut`.
        """
        data = Data(X, y, sample_weight)
        return self._holding(regrouping.move_level(self._binning(), column, level, to, data))

    def set_groups(
        self,
        column: ColumnKey,
        groups: Sequence[Sequence[Label]],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these groups in one column, and one more for any levels they leave out.

        The data is as in `add_cut`, and is not needed if the groups are unions of the old ones.
        """
        data = Data(X, y, sample_weight)
        return self._holding(regrouping.set_groups(self._binning(), column, groups, data))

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
        binning, data = self._binning(), Data(X, y, sample_weight)
        return self._holding(recounted(binning, [*binning.partitions], data), is_edit=False)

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

    def __sklearn_clone__(self) -> Self:
        # A pipeline fits a clone, which must still warn that it has lost the edits.
        copy = super().__sklearn_clone__()
        if self._is_edited:
            copy._is_edited = True
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return "partitions_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.target_tags.required = self._is_supervised() or self.encode in ("woe", "mean")
        is_float = self.encode != "label" and (
            self.encode != "ordinal" or self.missing == "propagate"
        )
        tags.transformer_tags.preserves_dtype = ["float64"] if is_float else []
        return tags


lazy_for_dask(Discretizer)


def is_method(value: Any) -> bool:
    """Whether it is a discretizer that bins every column by one method."""
    return isinstance(value, Discretizer) and not value._is_table
