"""The one estimator base: it fits, holds the binning, and encodes by it."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import replace
from operator import is_
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse, spmatrix
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _old_pickles, _sklearn
from cutwise._binning import edits
from cutwise._binning.binning import Binning, Setup
from cutwise._binning.decoding import decode
from cutwise._binning.sparse import transform_sparse
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._data.schema import Schema
from cutwise._data.table import Input, any_input, check_shape
from cutwise._discretizers.choosing import Choosing
from cutwise._discretizers.edits import Edits
from cutwise._discretizers.lazy import lazy_for_dask
from cutwise._discretizers.planning import Planning
from cutwise._discretizers.printing import Printing
from cutwise._discretizers.streaming import only_for_streams, refuse_without_stream
from cutwise._fitting.folds import check_splitter, cross_fitted
from cutwise._fitting.kept import keeping
from cutwise._fitting.on_sparse import fit_any
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.source import Source
from cutwise._fitting.stream import Stream, add_part
from cutwise._sources.polars import fit_lazy_frame, is_lazy_frame
from cutwise._types import (
    Encode,
    Floats,
    Label,
    Missing,
    Special,
    TargetType,
    WeightType,
)
from cutwise.export._skl2onnx import OnnxHooks

# Each of our own classes, by its method's name.
CLASSES: dict[str, type["Discretizer"]] = {}
# No argument could pass through the `fit` of a subclass.
_is_for_model = ContextVar("is_for_model", default=False)


class Discretizer(Planning, Choosing, Printing, Edits, OnnxHooks, TransformerMixin, BaseEstimator):
    """The base of every discretizer, with the parameters and methods that they share.

    Use it in annotations and `isinstance`. Every edit returns a new discretizer, and takes a
    column by its name or position.

    Parameters
    ----------
    encode
        The output. For every method: ``"ordinal"``, ``"label"``, ``"token"``, ``"items"`` or
        ``"ramp"``. For crisp methods also ``"onehot"`` (sparse), ``"onehot-dense"``, ``"woe"``,
        ``"mean"`` or, for joint bins, ``"effect"``. For fuzzy methods also ``"membership"`` or,
        for μFCM, ``"mu"``.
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
        ``"classes"`` or ``"continuous"``. By default fractions, or more than 20 distinct whole
        numbers, are continuous.
    cv
        `fit_transform` gives each row the weight of evidence, mean or effect from a fit without
        that row's fold, so that its target does not leak. This is the number of folds, five by
        default, or a splitter. None encodes the rows by the fit on all of them.
    weight_type
        ``"sampling"`` weights say how much a row matters, so their scale changes no bin.
        ``"frequency"`` weights equal repeating the row. ``"auto"`` means sampling, but refuses
        whole weights that vary and average over 10.

    Attributes
    ----------
    partitions_ : dict[str, Partition | Groups]
        Each binned column's bins. The columns of an array are ``x0``, ``x1``, and so on.

    Examples
    --------
    >>> import cutwise
    >>> fitted = cutwise.EqualWidthDiscretizer(2, encode="label").fit([[0], [10]])
    >>> isinstance(fitted, Discretizer), fitted.transform([[7], [None]]).tolist()
    (True, [['[5, inf)'], ['missing']])
    """

    partitions_: dict[str, Any]
    _schema: Schema
    # The binning, with the settings that it was made for.
    _held: tuple[Binning, list[Any]] | None = None
    _intercept: Floats | None = None
    # Edited bins that `edits_` does not list: those of a clone, and those of a release without it.
    _inherited_edits: Mapping[str, Bins] = MappingProxyType({})
    # How the command read the training files, which is its default for later ones.
    _file_reading: dict[str, Any] | None = None

    def __init__(
        self,
        *,
        encode: Encode | None = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
        target_type: TargetType = "auto",
        cv: Any = "auto",
        weight_type: WeightType = "auto",
    ) -> None:
        self.encode = encode
        self.missing = missing
        self.special = special
        self.pos_label = pos_label
        self.n_jobs = n_jobs
        self.target_type = target_type
        self.cv = cv
        self.weight_type = weight_type

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_method" in vars(cls):
            CLASSES.setdefault(cls._method, cls)
        if "transform" in vars(cls):
            lazy_for_dask(cls)

    # From a plan to the binning that it holds.

    def _inner(self) -> list["Discretizer"]:
        """The discretizers among its parameters."""
        return []

    def _plan_anew(self, schema: Schema) -> Plan:
        """The plan of a fit that keeps nothing but the columns that were edited or frozen."""
        check_splitter(self._inherited("cv"))
        if absent := [name for name in self._own_edited() if name not in schema.positions]:
            raise ValueError(
                f"the bins of column {absent[0]!r} were edited, and a fit keeps them, but X has no "
                "such column. To start afresh, call forget_edits() first."
            )
        kept = self._edited()
        for name, frozen in self._frozen(schema).items():
            # An edit that was made on top of the frozen bins stays.
            if name not in kept or kept[name].edits[:-1][: len(frozen.edits)] != frozen.edits:
                kept[name] = frozen
        return keeping(self._plan(schema), kept)

    def _own_edited(self) -> dict[str, Bins]:
        """The bins that a fit keeps."""
        if not self.__sklearn_is_fitted__():
            return dict(self._inherited_edits)
        partitions = self.partitions_.items()
        return {n: bins for n, bins in partitions if bins.edits or n in self._inherited_edits}

    def _edited(self) -> dict[str, Bins]:
        """With those of the discretizers among its parameters."""
        inner = {name: bins for each in self._inner() for name, bins in each._edited().items()}
        return inner | self._own_edited()

    def _has_edits(self) -> bool:
        return bool(self._edited())

    def _frozen(self, schema: Schema) -> dict[str, Bins]:
        """The columns whose bins come from a frozen discretizer among its parameters."""
        return {}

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
            self.weight_type,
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
        schema = schema.after_fit(fitted.partitions.keys(), fitted.left_out)
        _sklearn.record_columns(self, schema.names, schema.named)
        self._schema, self._stream, self._held = schema, stream, None
        self._file_reading = None
        unlisted = self._inherited_edits.items()
        self._pass_on(
            {n: bins for n, bins in unlisted if not bins.edits and n in fitted.partitions}
        )
        found, self._intercept = fitted.partitions, fitted.intercept
        in_order = tuple(found) == schema.names
        self.partitions_ = found if in_order else {n: found[n] for n in schema.names if n in found}
        self._binning()
        return self

    def _pass_on(self, edited: dict[str, Bins]) -> None:
        if edited or self._inherited_edits:
            self._inherited_edits = edited

    def _holding(self, binning: Binning) -> Self:
        n_iter, left_out = getattr(self, "n_iter_", 0), binning.schema.left_out
        fitted = Fitted(dict(binning.partitions), n_iter, binning.intercept, left_out)
        copy = clone(self)._hold(binning.schema, fitted)
        copy._file_reading = self._file_reading
        return copy

    def forget_edits(self) -> Self:
        """A copy with the same bins and an empty `edits_`. Its next `fit` starts afresh.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> FixedDiscretizer([18]).fit([[5]]).add_cut(0, 65).forget_edits().edits_
        ()
        """
        is_fitted = self.__sklearn_is_fitted__()
        copy = self._holding(edits.forgotten(self._binning())) if is_fitted else clone(self)
        copy._forget_inherited_edits()
        return copy

    def _forget_inherited_edits(self) -> None:
        self._pass_on({})
        for inner in self._inner():
            inner._forget_inherited_edits()

    # Fitting and encoding.

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Find each column's partition. One that was edited is kept, and only counted again.

        Parameters
        ----------
        X
            A 2-D array of real numbers, dense or sparse, or a pandas, Polars or Arrow table. A
            Polars LazyFrame is read in batches, and ``y`` and ``sample_weight`` name its columns.
        y
            A class label or an amount per row. Unsupervised methods use it only for counts.
        sample_weight
            A weight per row, which means what ``weight_type`` says. 0 drops the row.
            A `TableDiscretizer` also takes the name of a column, here and as ``y``.
        groups
            Only `fit_transform` uses it. scikit-learn's routing looks for it here.
        """
        if is_lazy_frame(X):
            return fit_lazy_frame(self, X, y, sample_weight)
        schema, given = self._read_first(any_input(X), y, sample_weight)
        schema = replace(schema, in_model=True) if _is_for_model.get() else schema
        check_shape(given.n_rows, len(schema.names), min_rows=1)
        fitted = fit_any(self._plan_anew(schema), given, y, sample_weight)
        return self._hold(schema, fitted)

    def _read_first(self, given: Input, y: Any, sample_weight: Any) -> tuple[Schema, Input]:
        """The schema of rows in memory that start a fit, and the columns that it has."""
        schema = self._read_schema(given, y, sample_weight).without_roles(given, y, sample_weight)
        return schema, schema.narrowed(given)

    def _fit_for_model(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`fit`, without the columns that no model may use. See `Schema.in_model`."""
        token = _is_for_model.set(True)
        try:
            # A subclass's `fit` need not take weights.
            return self.fit(X, y) if sample_weight is None else self.fit(X, y, sample_weight)
        finally:
            _is_for_model.reset(token)

    def _fit_source(self, schema: Schema, source: Source) -> Self:
        """The fit on files or a collection, whose schema came from `_read_schema`."""
        return self._hold(schema, source.fit(self._plan_anew(schema)))

    @only_for_streams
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
        refuse_without_stream(self)
        given, stream = any_input(X), vars(self).get("_stream")
        if stream is None:
            schema, given = self._read_first(given, y, sample_weight)
            check_shape(given.n_rows, len(schema.names), min_rows=0)
        else:
            given = self._schema.narrowed(given)
            schema = self._schema.continued(
                given, y, sample_weight, stream.undecided, type(self).__name__
            )
        plan = self._plan_anew(replace(schema, has_target=y is not None))
        plan.reading()
        if plan.schema.has_target != schema.has_target:
            raise ValueError(
                f"y was {'given' if schema.has_target else 'None'} for the earlier parts, but not "
                "for this one. Pass it with every part, or with none."
            )
        if (added := add_part(stream, plan, (given, y, sample_weight), max_cells)) is None:
            return self
        return self._hold(schema, added[1], added[0])

    def transform(self, X: Any) -> Any:
        """Encode a table that has the training columns, as ``encode`` says."""
        if issparse(X):
            return transform_sparse(self._binning(), X, _sklearn.output_library(self))
        return self._binning().transform(X, _sklearn.output_library(self))

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Any:
        """Fit, and encode the same table. Encodings of the target are cross-fitted, as ``cv`` says.

        ``groups`` has a label per row, or names their column. A group stays within one fold.
        """
        # A subclass's `fit` need not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        binning, cv = self.fit(X, y, **weights)._binning(), self._inherited("cv")
        if cv is None or not any(setup.encoding.needs for setup in binning.setups.values()):
            return self.transform(X)
        if (type(self).fit, type(self).transform) != (Discretizer.fit, Discretizer.transform):
            raise TypeError(
                f"cross-fitting cannot run a subclass's own fit or transform, as "
                f"{type(self).__name__} has. To encode by the fit on all rows, set cv=None."
            )
        if is_lazy_frame(X):
            raise TypeError(
                "cross-fitting needs the rows in memory. Collect X first or, to encode by the fit "
                "on all rows, set cv=None."
            )
        rows, library = X.toarray() if issparse(X) else X, _sklearn.output_library(self)
        plan = self._plan_anew(self._schema)
        given = Input(rows)
        groups = given.series(groups).to_native() if isinstance(groups, str) else groups
        known = cross_fitted(
            plan, binning, cv, self._schema.narrowed(given), y, sample_weight, groups
        )
        output = binning.transform(rows, library, known)
        if issparse(X) and not library and output.dtype != object:
            return csr_matrix(output) if isinstance(X, spmatrix) else csr_array(output)
        return output

    def transform_one(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        """Encode one dict from column to value, for serving. The result is a dict too.

        Other keys are ignored, None is a missing value, and a time may be ISO text.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> FixedDiscretizer([18], encode="label").fit([[1]]).transform_one({"x0": 40, "id": 7})
        {'x0': '[18, inf)'}
        """
        return self._binning().transform_one(row)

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
        if input_features is not None and tuple(input_features) == binning.schema.selected_from:
            input_features = None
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

    # Pickling and scikit-learn.

    def __getstate__(self) -> dict[str, Any]:
        # A binning is made again when it is needed, so no pickle depends on its classes.
        state = super().__getstate__()
        return {**state, "_held": None} if "_held" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_old_pickles.upgraded(state, type(self)))

    def __sklearn_clone__(self) -> Self:
        # A pipeline fits a clone, and no fit could find edited bins again.
        copy = super().__sklearn_clone__()
        copy._pass_on(self._own_edited())
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return "partitions_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.sparse = True
        tags.target_tags.required = self._is_supervised() or self.encode in ("woe", "mean")
        is_float = self.encode not in ("label", "token", "items") and (
            self.encode != "ordinal" or self.missing == "propagate"
        )
        tags.transformer_tags.preserves_dtype = ["float64"] if is_float else []
        return tags


lazy_for_dask(Discretizer)


def is_method(value: Any) -> bool:
    """Whether it is a discretizer that bins every column by one method."""
    return isinstance(value, Discretizer) and not value._is_table
