"""The one estimator base: it plans, fits, holds the binning, and encodes by it.

A discretizer's underscored members are private to this module and to its own subclasses. The
functions at the end are how the rest of the package gets at them.
"""

import html
import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, compress, count, pairwise
from operator import is_not
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix, issparse, spmatrix
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _pickling, _sklearn
from cutwise._binning import edits
from cutwise._binning.binning import (
    Binning,
    Setup,
    checked_encoding,
    is_informative,
    transform_sparse,
)
from cutwise._binning.decoding import decode
from cutwise._binning.edits import Edit
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._data.schema import DROPPED, Schema
from cutwise._data.table import check_shape
from cutwise._discretizers.columns import Narrowing, checked_special, selected_names
from cutwise._discretizers.wrappers import lazy_for_engines, only_for_streams
from cutwise._fitting.counting import Data
from cutwise._fitting.fit import fit
from cutwise._fitting.folds import check_splitter, cross_fitted, held_out_information, in_memory
from cutwise._fitting.plan import Fitted, Plan, Recipe, Takes, keeping
from cutwise._fitting.pooling import with_pooling
from cutwise._fitting.refit import recounted
from cutwise._fitting.stream import Stream, add_part
from cutwise._fitting.tallies import Tally
from cutwise._messages import name_of, setting
from cutwise._pickling import pickled_as
from cutwise._plots.page import write_page
from cutwise._reports import stability, tables, uncertainty, validation
from cutwise._reports.accuracy import diagnostic_accuracy
from cutwise._reports.counting import Census
from cutwise._reports.report import Report
from cutwise._reports.uncertainty import CutIntervals
from cutwise._reports.validation import Validation
from cutwise._sklearn import BaseEstimator, TransformerMixin
from cutwise._sources.base import Source
from cutwise._sources.choice import source_of
from cutwise._types import (
    ColumnKey,
    CrispEncode,
    Cut,
    Encode,
    Every,
    Kind,
    Label,
    Missing,
    PosLabel,
    Spec,
    Special,
    TargetType,
    Trend,
    WeightType,
)
from cutwise.export import _skl2onnx

_D = TypeVar("_D", bound="Discretizer")

_NO_BINS: Mapping[str, Bins] = MappingProxyType({})

# Each of our own classes, by its method's name.
CLASSES: dict[str, type["Discretizer"]] = {}


@pickled_as("Discretizer")
@dataclass(repr=False, eq=False, kw_only=True)
class Discretizer(TransformerMixin, BaseEstimator):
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
        A list of labels makes them one class, true, and all other labels the class false.
        A target of just two labels keeps them. The fit takes one more pass to find the labels, and
        refuses a listed or a later label that training lacks, so the first part of `partial_fit`
        must have them all. The list holds for all columns, and cannot be set after the fit.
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

    Examples
    --------
    >>> import cutwise
    >>> fitted = cutwise.EqualWidthDiscretizer(2, encode="label").fit([[0], [10]])
    >>> isinstance(fitted, Discretizer), fitted.transform([[7], [None]]).tolist()
    (True, [['[5, inf)'], ['missing']])
    """

    # The method's name in the kernels and in the registry.
    _method: ClassVar[str]
    # The kind of fuzzy sets that it gives, if any.
    _sets: ClassVar[str | None] = None
    # Whether it takes mixed tables, rather than binning every column by one method.
    _is_table: ClassVar[bool] = False
    # Whether it bins all columns, of any kind, for one model.
    _is_joint: ClassVar[bool] = False
    # Whether it bins each column in view of the others.
    _is_multivariate: ClassVar[bool] = False

    encode: Encode | None = "ordinal"
    missing: Missing = "bin"
    special: Special = None
    pos_label: PosLabel = None
    n_jobs: int | None = -1
    target_type: TargetType = "auto"
    cv: Any = "auto"
    weight_type: WeightType = "auto"

    # Edited bins that `edits_` does not list: those of a clone, and those of a release without it.
    _inherited_edits = _NO_BINS
    # The columns that were dropped from the discretizer of which this is a clone.
    _inherited_drops: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_method" in vars(cls):
            CLASSES.setdefault(cls._method, cls)
        if "transform" in vars(cls):
            lazy_for_engines(cls, _for_workers)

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

    def _reads_size(self) -> bool:
        """Whether the scale of the weights would move a cut."""
        return self._is_supervised()

    def _inherited(self, parameter: str) -> Any:
        """A shared parameter, which a method may take from an inner discretizer."""
        return getattr(self, parameter)

    def _inner(self) -> list["Discretizer"]:
        """The discretizers among its parameters."""
        return []

    # From those to a plan.

    def _read_schema(self, source: Source) -> Schema:
        return source.numeric_schema()

    def _setup(self) -> Setup:
        if not hasattr(self, "_method"):
            raise TypeError("Discretizer is only a base. Use a class from cutwise.methods().")
        encoding = checked_encoding(self._sets, self.encode, self.missing)
        weight_type = self._choice("weight_type", WeightType)
        pos_label = self._inherited("pos_label")
        return Setup(self._method, self._sets, encoding, pos_label, weight_type=weight_type)

    def _choice(self, parameter: str, literal: Any) -> Any:
        return check.choice(parameter, self._inherited(parameter), get_args(literal))

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        return [self._setup()] * len(names)

    def _recipes(self, kinds: Mapping[str, Kind], special: Special = None) -> list[Recipe]:
        """``special`` stands in for the parameter."""
        names, title = list(kinds), type(self).__name__
        setups, specs = self._setups_of(names), self._specs(kinds)
        takes = self._takes()
        if setups[0].encoding.needs == "events":
            if takes in ("continuous", "survival"):
                raise ValueError(
                    f"{setting('encode', 'woe')} needs two classes, which {name_of(title)} does "
                    "not take"
                )
            takes = "classes"
        special = self._inherited("special") if special is None else special
        sentinels = check.per_column("special", special, names)
        by_column: tuple[list[Any], ...] = setups, specs, list(kinds.values()), sentinels
        # Neighbours that share all four objects share a recipe.
        changes = (compress(count(1), map(is_not, listed, listed[1:])) for listed in by_column)
        shared = {"takes": takes, "target_type": self._choice("target_type", TargetType)}
        shared |= {"supervised": self._is_supervised(), "reads_size": self._reads_size()}
        recipes = []
        for start, end in pairwise(sorted({0, len(names), *chain(*changes)})):
            kind, setup, spec = kinds[names[start]], setups[start], specs[start]
            checked = checked_special(sentinels[start], kind)
            recipes.append(Recipe(names[start:end], title, setup, spec, kind, checked, **shared))
        return recipes

    def _plan(self, schema: Schema) -> Plan:
        recipes = self._recipes(dict.fromkeys(schema.names, "number"))
        return Plan(type(self).__name__, schema, recipes, self.n_jobs)

    def _edited_bins(self) -> dict[str, Bins]:
        """The bins that a fit keeps."""
        if not self.__sklearn_is_fitted__():
            return dict(self._inherited_edits)
        partitions = self._binning.partitions.items()
        return {n: bins for n, bins in partitions if bins.edits or n in self._inherited_edits}

    def _dropped(self) -> tuple[str, ...]:
        """The columns that a fit leaves out."""
        is_fitted = self.__sklearn_is_fitted__()
        return self._binning.schema.dropped if is_fitted else self._inherited_drops

    def _frozen(self, schema: Schema) -> dict[str, Bins]:
        """The columns whose bins come from a frozen discretizer among its parameters."""
        return {}

    # The binning that it holds.

    def _hold(self, fitted: Fitted) -> Self:
        """Nothing is stored until nothing can fail, so a refused fit leaves the last one whole."""
        binning = fitted.binning
        _sklearn.record_columns(self, binning.schema.names, binning.schema.named)
        self._binning, self._followed = binning, self._later_settings()
        self._stream: Stream | None = None
        unlisted = {name: bins for name, bins in self._inherited_edits.items() if not bins.edits}
        pass_on(self, {name: bins for name, bins in unlisted.items() if name in binning.partitions})
        return self

    def _finished(self, binning: Binning) -> Binning:
        """With what the parameters say of the output as a whole."""
        return binning

    def _later_settings(self) -> list[Any]:
        """The parameters that may be set after the fit, since they change no bin."""
        # Arrays of labels would not compare as wholes.
        given: Any = self.pos_label
        events = given.tolist() if hasattr(given, "tolist") else given
        return [self.encode, self.missing, self.n_jobs, self.weight_type, events]

    def _setups_for(self, schema: Schema, partitions: Mapping[str, Bins]) -> dict[str, Setup]:
        """What the parameters now say of these fitted columns."""
        setups = _by_label(self, schema)._setups_of(list(partitions))
        return dict(zip(partitions, setups, strict=True))

    @property
    def binning_(self) -> Binning:
        # scikit-learn's check builds the tags, which costs a third of encoding one row.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if (settings := self._later_settings()) != self._followed:
            binning, setups = self._binning, {}
            for name, new in self._setups_for(binning.schema, binning.partitions).items():
                encoding = new.encoding
                setup = binning.setups[name].reencoded(encoding.name, encoding.missing, name)
                setups[name] = setup._replace(
                    unseen=new.unseen, weight_type=new.weight_type, pos_label=new.pos_label
                )
            self._binning = replace(binning, setups=setups, n_jobs=self.n_jobs)
            self._followed = settings
        return self._binning

    @property
    def partitions_(self) -> dict[str, Any]:
        """Each binned column's `Partition` or `Groups`. An array has ``x0``, ``x1``, and so on."""
        return self.binning_.partitions_dict

    @property
    def cuts_(self) -> list[NDArray[Any]]:
        """The inner cuts of each binned column: numbers, times, or none for categories."""
        return [bins.cuts for bins in self.partitions_.values()]

    @property
    def n_bins_(self) -> NDArray[np.int64]:
        """The number of bins or sets of each binned column."""
        return np.array([bins.n_bins for bins in self.partitions_.values()])

    @property
    def groups_(self) -> dict[str, list[list[Label]]]:
        """For each column of categories, its groups, each a list of levels."""
        partitions = self.partitions_.items()
        return {n: [*map(list, bins.groups)] for n, bins in partitions if isinstance(bins, Groups)}

    @property
    def intercept_(self) -> Any:
        """After a joint fit, what the terms add to: a number, or one for each of more classes."""
        if (intercept := self.binning_.intercept) is None:
            raise AttributeError('only the method "joint" fits a model, and has an intercept_')
        return intercept.copy() if len(intercept) > 1 else float(intercept[0])

    # Fitting and encoding.

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Find each column's partition. One that was edited is kept, and only counted again.

        Parameters
        ----------
        X
            A 2-D array of real numbers, dense or sparse, or a pandas, Polars or Arrow table. A
            Polars LazyFrame, a Dask collection or a Spark DataFrame is read in parts.
        y
            A class label or an amount per row, or the name of their column, which is then no
            feature; or survival times, as in `LogRankDiscretizer`. Unsupervised methods use it
            only for counts.
        sample_weight
            A weight per row, or the name of their column. It means what ``weight_type`` says, and
            0 drops the row.
        groups
            Only `fit_transform` uses it. scikit-learn's routing looks for it here.
        """
        source = source_of(X, y, sample_weight)
        return fit_source(self, source, schema_of(self, source))

    @only_for_streams
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, max_cells: int | None = None
    ) -> Self:
        """Add a part of the rows, and fit on all parts so far.

        The result does not depend on the order of the rows or on how they were split. A part
        may be empty or lack a class, and a part that is refused changes nothing.

        Each call reruns the method, so parts of 100,000 rows or more are the most efficient. The
        method's own parameters may change between parts, but ``special``, ``missing`` and
        ``max_cells`` may not. Extreme amounts are clipped by what was known when their part came,
        and only then can the order of the parts move a cut.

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
        source, stream = source_of(X, y, sample_weight), vars(self).get("_stream")
        if stream is None:
            schema = _without_dropped(self, self._read_schema(source))
            check_shape(source.head.n_rows, len(schema.names), min_rows=0)
            schema = with_pooling(schema, source, self._inherited("pos_label"))
        else:
            earlier, title = self._binning.schema, type(self).__name__
            given = earlier.narrowed(source.head)
            schema = earlier.continued(given, source.y, source.weights, stream.undecided, title)
        if schema.has_times != (source.time is not None):
            raise ValueError("y holds survival times in some parts, and not in others")
        plan = plan_of(self, replace(schema, has_target=source.y is not None))
        plan.reading()
        if plan.schema.has_target != schema.has_target:
            raise ValueError(
                f"y was {'given' if schema.has_target else 'None'} for the earlier parts, but not "
                "for this one. Pass it with every part, or with none."
            )
        if (added := add_part(stream, plan, source, max_cells)) is not None:
            stream, (binning, n_iter) = added
            self._hold(Fitted(self._finished(binning), n_iter))._stream = stream
        return self

    def transform(self, X: Any) -> Any:
        """Encode a table that has the training columns, as ``encode`` says."""
        if issparse(X):
            return transform_sparse(self.binning_, X, _sklearn.output_library(self))
        return self.binning_.transform(X, _sklearn.output_library(self))

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, groups: Any = None
    ) -> Any:
        """Fit, and encode the same table. Encodings of the target are cross-fitted, as ``cv`` says.

        ``groups`` has a label per row, or names their column. A group stays within one fold.

        Folds are shuffled with a fixed seed, and stratified for classes. A splitter or a list of
        splits must hold out every row exactly once. A fold's means are moved to the overall mean,
        since the fold's own is low just where its held-out rows are high. By default, the only row
        of a class gets the neutral value, with the rest of its fold. A row with a frequency weight
        stands for several, so the fold that holds it out keeps a share of the others.
        """
        # A subclass's `fit` need not take weights.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not encodes_target(self.fit(X, y, **weights)):
            return self.transform(X)
        remedy = "to encode by the fit on all rows, set cv=None"
        refuse_subclass(self, "fit", "transform", remedy=f"Cross-fitting cannot run it: {remedy}")
        source = source_of(X, y, sample_weight)
        source.schema, library = self.binning_.schema, _sklearn.output_library(self)
        rows = in_memory(source, "cross-fitting", f" or, {remedy}")
        plan = plan_of(self, source.schema)
        known = cross_fitted(plan, self.binning_, self._inherited("cv"), rows, groups)
        output = self.binning_.transform(rows.head.native, library, known)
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
        return self.binning_.transform_one(row)

    def inverse_transform(self, X: Any) -> Any:
        """Turn the output of `transform` back into a value per column.

        A bin gives its midpoint, with the training range closing the outer bins, and a group
        its first level. Memberships give the weighted mean of the sets' centres.

        Crisp ramps give the value itself, and a pool of missing and special values its first
        member. A `TableDiscretizer` gives back a table.
        """
        return decode(self.binning_, X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the output columns, without a named target or weight."""
        binning = self.binning_
        names = binning.schema.names
        if input_features is not None and tuple(input_features) == binning.schema.selected_from:
            input_features = None
        shown = names if input_features is None else _sklearn.input_names(self, input_features)
        listed = map(binning.output_names, names, shown)
        return np.array(list(chain.from_iterable(listed)), dtype=object)

    # Reports.

    def table(self, column: ColumnKey | None = None) -> Report:
        """One column's bins, with a row per code: the bins, missing, and each special value.

        It has the training ``weight``, ``share`` and a count per class; with two classes
        also the ``event_rate``, weight of evidence (``woe``) and information value (``iv``);
        with a continuous target its ``mean`` and ``deviation``; with survival times the ``events``,
        ``time_at_risk``, ``median`` and ``hazard_ratio``. Fuzzy sets show their
        ``center`` and ``scale``, and are counted by their crisp cuts.

        Without ``column``, all columns' bins come as one table.

        ``low`` and ``high`` are the 95% interval of the rate or the mean. After a joint fit,
        ``effect`` is the bin's term, and ``margin`` half the width of its interval.
        """
        binning = self.binning_
        if column is None and len(binning.partitions) > 1:
            return tables.all_bins(binning)
        return tables.column_table(binning, column)

    def overview(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        cv: Any = 5,
        groups: Any = None,
    ) -> Report:
        """A row per binned column, with the one that tells most about the target first.

        Two classes rank by information value (``iv``), more by mutual information in bits
        (``gain``), and a continuous target by its variance explained (``r2``). Survival times rank
        by ``concordance``. Without a target the columns keep their order.

        After a joint fit, the rank and the trend are those of the model's terms, and ``spread`` is
        the standard deviation of a column's term.

        A fuzzy fit also lists its ``sets``. Long numbers and times are rounded and marked with
        ``~``, and `table` has the very cuts.

        Parameters
        ----------
        X, y, sample_weight
            The training rows, as in `recount`. They add ``cv_iv``, the information value held
            out, and the columns rank by it. Each fold fits its own bins, without any edits.
        cv, groups
            A number of folds or a splitter, and the groups of rows as in `fit_transform`.
        """
        binning, data = self.binning_, Data(X, y, sample_weight)
        if X is None:
            return tables.overview(binning)
        schema = binning.schema_for_refit
        plan = _by_label(self, schema)._plan(
            schema if schema.mixed else replace(schema, has_target=True)
        )
        return tables.overview(binning, held_out_information(plan, binning, cv, data, groups))

    def stability(
        self,
        X: Any,
        column: ColumnKey | None = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> Report:
        """The population stability index (``psi``) of new data against the training shares.

        Few rows give a large PSI by chance, so set limits on ``drift``, which allows for that.
        A column with one bin has neither, and ``beyond_range`` is the share of the new values
        that lie outside those of training.

        Parameters
        ----------
        X
            A table with the binned columns, in memory or as `fit` reads it in parts.
        column
            If given, the report has a row per bin of this column. Otherwise it has a row
            per column, with the least stable first.
        sample_weight
            A weight per row, or the name of their column. ``weight_type`` says what they mean.
        by
            The name of the column with each row's period, or a value per row. The report then
            has its rows for each ``period``.
        every
            ``"day"``, ``"month"``, ``"quarter"`` or ``"year"``, to group the dates of ``by``.
        """
        return stability.report(self._census(by, every), Data(X, None, sample_weight), column)

    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> Validation:
        """How the frozen bins do on new rows with a known target.

        Parameters
        ----------
        X
            As in `stability`.
        y
            A target per row, or the name of its column. By default the column that the fit named.
        sample_weight, by, every
            As in `stability`. A period without events is reported with what is defined for it.
        """
        return validation.report(self._census(by, every), Data(X, y, sample_weight))

    def cut_intervals(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        confidence: float = 0.95,
        n_resamples: int | None = None,
        random_state: int = 0,
    ) -> CutIntervals:
        """An interval for each cut, and how often it is found, from refits on bootstrap samples.

        Cuts that were edited, given, or found without the target get no interval.

        A sample's cut belongs to the fitted cut that is fewest rows away, and of several the
        nearest counts. Joint bins, Chi2 and your own function are refitted as a whole table.
        Frequency weights must be whole, and sum to at most 50,000,000.

        Parameters
        ----------
        X, y, sample_weight
            The training rows in memory, as in `recount`.
        confidence
            How often an interval is meant to hold a true step.
        n_resamples
            By default 1,000, or 200 for joint and monotonic bins, Chi2 and your own function.
        random_state
            The seed. The result depends neither on the threads nor on the order of the rows.
        """
        options: Any = {"n_resamples": n_resamples, "random_state": random_state}
        data = Data(X, y, sample_weight)
        return uncertainty.cut_intervals(*refitting(self), data, confidence=confidence, **options)

    def diagnostic_accuracy(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        n_resamples: int | None = None,
        random_state: int = 0,
    ) -> Report:
        """The ``sensitivity`` and ``specificity`` of each cut of ``"youden"``, also out of bag.

        Each bootstrap sample finds its own cut, which is judged on the rows that it left out.
        The means are ``oob_sensitivity`` and ``oob_specificity``. The parameters are as in
        `cut_intervals`.
        """
        options: Any = {"n_resamples": n_resamples, "random_state": random_state}
        return diagnostic_accuracy(*refitting(self), Data(X, y, sample_weight), **options)

    def significance(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        n_resamples: int | None = None,
        random_state: int = 0,
    ) -> Report:
        """A ``p_value`` for each column that allows for the search, from permuted targets.

        It tests whether the column on its own, with its missing and special values, tells
        anything of the target. The parameters are as in `cut_intervals`, with 1,000 permutations
        by default.

        Each permutation has two statistics: the nominal p-value of its bins, and that of its best
        single cut, which still varies when a method makes no cut. The product of their ranks orders
        the permutations, of which the true target is one. Classes are compared by the likelihood
        ratio G, and amounts and log-rank scores by Cochran's Q.

        ``search`` names the bins of each permutation: a method's own, ``levels`` for a bin per
        level of a category, or ``tenths`` for ten of equal weight. Those stand in for joint bins,
        Chi2, your own function, and cuts that no method chose by the target.

        Sampling weights move with a permuted amount, and otherwise stay with the column. If they
        depend on the column, the p-value is approximate.
        """
        options: Any = {"n_resamples": n_resamples, "random_state": random_state}
        return uncertainty.significance(*refitting(self), Data(X, y, sample_weight), **options)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> None:
        """Write one HTML file that needs no network.

        It has the overview, the edits, and each column's table and plot. Given new rows, as for
        `validate`, it adds their stability and, if they have a target, their validation.
        """
        write_page(path, self._census(by, every), Data(X, y, sample_weight))

    def _census(self, by: Any, every: Every | None) -> Census:
        return Census(self.binning_, None, by, every, self._inherited("weight_type"))

    # Choosing columns.

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """A flag for each input column that has more than one bin, or their ``indices``.

        Training rows that were missing or special count as a bin.
        """
        binning = self.binning_
        found = (binning.partitions.get(name) for name in binning.schema.names)
        flags = np.array([bins is not None and is_informative(bins) for bins in found])
        return np.flatnonzero(flags) if indices else flags

    def select(self, columns: Sequence[ColumnKey] | NDArray[Any]) -> Self:
        """A copy with only these columns, in their table order. It also takes the whole table.

        ``columns`` has names, positions, or the flags of `get_support`.
        """
        binning = self.binning_
        kept = selected_names(binning.schema, columns)
        if not (binned := [name for name in kept if name in binning.partitions]):
            raise ValueError(check.refusal("columns", "a list with a binned column", columns))
        passed = tuple(name for name in binning.passed if name in kept)
        binning = replace(binning.of_columns(binned), schema=binning.schema.selecting(kept))
        return holding(self, replace(binning, passed=passed), kept)

    # Edits. Each returns a copy.

    @property
    def edits_(self) -> tuple[Edit, ...]:
        """The edits of its bins: column by column, and within a column oldest first.

        Dropped columns come last. An edit that changes nothing is not listed, nor is `recount`.
        """
        return edits.edits_of(self.binning_)

    def _edited(self, changed: edits.Changed, data: Data) -> Self:
        binning = self.binning_.with_partitions(changed)
        if data.X is not None:
            binning = recounted(binning, list(changed), data)
        elif data.y is not None or data.sample_weight is not None:
            raise ValueError("y and sample_weight are of no use without X. Pass X too.")
        return holding(self, binning)

    def add_cut(
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy with one more cut, which stays even if it leaves a bin empty.

        ``X``, ``y`` and ``sample_weight`` are as in `recount`. Without them the column has no
        counts, and so no weight of evidence, until `recount` is called.
        """
        changed = edits.add_cut(self.binning_, column, cut)
        return self._edited(changed, Data(X, y, sample_weight))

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
        changed = edits.move_cut(self.binning_, column, cut, to)
        return self._edited(changed, Data(X, y, sample_weight))

    def remove_cut(
        self, column: ColumnKey, cut: Cut, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy without the cut at the value ``cut``. It needs no data: counts add up."""
        changed = edits.remove_cut(self.binning_, column, cut)
        return self._edited(changed, Data(X, y, sample_weight))

    def merge_bins(
        self,
        column: ColumnKey,
        bins: Sequence[int | str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with neighbouring bins or any groups, given by code or label, as one.

        The list may also have the labels ``"missing"``, ``"unseen"`` and those of special values.
        These values then join the bin or, if the list has none, share one code. It needs no data.

        Notes
        -----
        - The merged code keeps its row in `table`, but no value gets it and it has no one-hot
          column.
        - A value that is already in a bin leaves it, and a member of a pool takes the pool along.
        - The values stay with a bin that is later moved or merged. If it is split, they get their
          own codes again, with a warning.
        - Missing values stay in their bin under ``missing="propagate"`` or ``"merge"``, and what is
          pooled with missing values is treated as they are. ``"error"`` still refuses them.
        - A merged value belongs wholly to its fuzzy set, or is halfway up its bin's ramp.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> bins = FixedDiscretizer([18], special=[-1], encode="label").fit([[5], [40]])
        >>> bins.merge_bins(0, [1, "missing"]).transform([[None], [40]]).tolist()
        [['[18, inf) + missing'], ['[18, inf) + missing']]
        >>> bins.merge_bins(0, ["missing", "special -1"]).transform([[-1]]).tolist()
        [['missing + special -1']]
        """
        changed = edits.merge_bins(self.binning_, column, bins)
        return self._edited(changed, Data(X, y, sample_weight))

    def unmerge(
        self,
        column: ColumnKey,
        values: str | Sequence[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy in which missing, special or unseen values have their own codes again.

        Parameters
        ----------
        column
            A name or position.
        values
            One label or a list, of values that `merge_bins` put in a bin or pooled.
        X, y, sample_weight
            As in `recount`. Only the terms of a joint model need them.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> merged = FixedDiscretizer([18]).fit([[5], [40]]).merge_bins(0, [0, "missing"])
        >>> merged.unmerge(0, "missing").transform([[None]]).tolist()
        [[2]]
        """
        changed = edits.unmerge(self.binning_, column, values)
        return self._edited(changed, Data(X, y, sample_weight))

    def set_cuts(
        self,
        column: ColumnKey,
        cuts: Sequence[Cut],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy with these increasing cuts in one column. The data is as in `add_cut`."""
        changed = edits.set_cuts(self.binning_, column, cuts)
        return self._edited(changed, Data(X, y, sample_weight))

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

        It warns if that empties a bin.
        """
        changed = edits.round_cuts(self.binning_, column, decimals, significant)
        rounded = self._edited(changed, Data(X, y, sample_weight))
        edits.warn_of_emptied(self.binning_, rounded.binning_, changed)
        return rounded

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
        changed = edits.move_level(self.binning_, column, level, to)
        return self._edited(changed, Data(X, y, sample_weight))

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
        changed = edits.set_groups(self.binning_, column, groups)
        return self._edited(changed, Data(X, y, sample_weight))

    def set_trend(
        self,
        column: ColumnKey,
        trend: Trend | None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """A copy in which a column follows a trend, named as in `MonotonicDiscretizer`.

        Neighbouring bins whose rates or means break the trend are merged, which needs no data.
        Joint bins stay as they are: their terms follow the trend from now on, until None lifts it.

        The merging is done once, with the least squared change in the rates or means. ``"auto"``
        and ``"unimodal"`` take the shape that changes least.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> bins = FixedDiscretizer([2, 3]).fit([[1], [2], [3]] * 2, [0, 1, 0, 0, 1, 1])
        >>> bins.set_trend(0, "ascending").cuts_
        [array([2.])]
        """
        has_terms = any(setup.joint for setup in self.binning_.setups.values())
        changed = edits.set_trend(self.binning_, column, trend, has_terms=has_terms)
        return self._edited(changed, Data(X, y, sample_weight))

    def drop_column(
        self, column: ColumnKey, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """A copy without a column, as from `select`, but listed as an edit and kept through a fit.

        Only the terms of joint bins need the data, which is as in `recount`.

        Later tables need not have the column. If the columns have no names, the next fit bins all
        that it is given.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> FixedDiscretizer([2]).fit([[1, 3]]).drop_column(0).transform([[1, 3]]).tolist()
        [[1]]
        """
        name, schema = edits.column_to_drop(self.binning_, column), self.binning_.schema
        rest = self.select([other for other in schema.names if other != name])
        binning = rest.binning_
        binning = replace(binning, schema=replace(binning.schema, dropped=(*schema.dropped, name)))
        if not any(setup.joint for setup in binning.setups.values()):
            return holding(rest, binning)
        stale = {other: replace(bins, terms=None) for other, bins in binning.partitions.items()}
        return holding(rest, binning)._edited(stale, Data(X, y, sample_weight))

    def name_bins(
        self, column: ColumnKey, names: Sequence[str | None] | Mapping[Any, str | None] | None
    ) -> Self:
        """A copy whose bins or fuzzy sets have names, as labels and in output columns.

        ``names`` is a list with a name per bin, lowest first, or a dict from code or label
        to name. A dict can also name missing, special and unseen values, as in
        ``{"missing": "no record"}``. None removes one name, or all.

        A bin keeps its name when its cuts move, or when missing or special values join it. It loses
        the name when it is split or merged, and a pool when its members change.
        """
        return self._edited(edits.name_bins(self.binning_, column, names), Data(None))

    def name_in_words(self, columns: Sequence[ColumnKey] | None = None) -> Self:
        """A copy whose bins or fuzzy sets are called low, medium, high, and so on.

        Two are low and high, and an odd number has a medium. Four or five add very low and very
        high, six or seven fairly low and fairly high, and eight or nine extremely low and
        extremely high. More are called like ``3 of 12``, and a single one ``any``.

        Parameters
        ----------
        columns
            Names or positions. By default every column of numbers or times whose bins have
            no names yet. Groups of levels must be ordered to be listed.

        Examples
        --------
        >>> from cutwise import FCMDiscretizer
        >>> sets = FCMDiscretizer(3).fit([[1], [2], [5], [6], [9]]).name_in_words()
        >>> sets.get_feature_names_out().tolist()
        ['x0_low', 'x0_medium', 'x0_high']
        """
        return self._edited(edits.name_in_words(self.binning_, columns), Data(None))

    def recount(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A copy with the same bins, and this data as its training data.

        The data may lack a class. Without events, every weight of evidence is 0.

        Parameters
        ----------
        X
            A table with the binned columns. An edit of one column also takes just its values.
        y
            A class label per row, or the name of their column. It is needed if the fit had
            classes, unless the fit named that column.
        sample_weight
            A weight per row, or the name of their column. It is needed if the fit had weights.
        """
        binning, data = self.binning_, Data(X, y, sample_weight)
        return holding(self, recounted(binning, [*binning.partitions], data))

    def forget_edits(self) -> Self:
        """A copy with the same bins and an empty `edits_`. Its next `fit` starts afresh.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer
        >>> FixedDiscretizer([18]).fit([[5]]).add_cut(0, 65).forget_edits().edits_
        ()
        """
        is_fitted = self.__sklearn_is_fitted__()
        afresh = holding(self, edits.forgotten(self.binning_)) if is_fitted else clone(self)
        _forget_inherited_edits(afresh)
        return afresh

    # Printing. `repr` stays scikit-learn's, so that pipelines and searches print as usual.

    def _printable(self) -> Binning | None:
        # Printing must work before a fit, and with parameters that were set wrongly after it.
        try:
            return self.binning_
        except (TypeError, ValueError):
            return None

    def __str__(self) -> str:
        return repr(self.overview() if self._printable() else self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        binning = self._printable()
        return tables.as_html(binning) if binning else f"<pre>{html.escape(repr(self))}</pre>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if self._printable() is None:
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    # Pickling, scikit-learn and skl2onnx.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _pickling.upgrade(self)
        _skl2onnx.register_if_imported(type(self))

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        # scikit-learn reads the signature each time, and planning a table asks a dozen times.
        return super()._get_param_names()  # type: ignore[misc]

    def __sklearn_clone__(self) -> Self:
        # A pipeline fits a clone, and no fit could find edited bins again.
        unfitted = super().__sklearn_clone__()
        pass_on(unfitted, self._edited_bins())
        pass_on_drops(unfitted, self._dropped())
        return unfitted

    def __sklearn_is_fitted__(self) -> bool:
        return "_binning" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        _skl2onnx.register_if_imported(type(self))
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.sparse = True
        tags.target_tags.required = self._is_supervised() or self.encode in ("woe", "mean")
        is_code = self.encode == "ordinal" and self.missing != "propagate"
        is_float = not is_code and self.encode not in ("label", "token", "items")
        tags.transformer_tags.preserves_dtype = ["float64"] if is_float else []
        return tags

    onnx_parser = _skl2onnx.parser_of
    onnx_shape_calculator = _skl2onnx.shape_calculator_of
    onnx_converter = _skl2onnx.converter_of


@dataclass(repr=False, eq=False, kw_only=True)
class CrispDiscretizer(Discretizer):
    """Tells type checkers which encodings a method without fuzzy sets has."""

    encode: CrispEncode = "ordinal"


def _for_workers(discretizer: Discretizer) -> Discretizer:
    """A copy that a later fit does not change, for an engine that runs parts side by side."""
    frozen = copy(discretizer)
    frozen.n_jobs, frozen._stream = 1, None
    frozen._binning = frozen.binning_
    _sklearn.forget_output(frozen)
    return frozen


lazy_for_engines(Discretizer, _for_workers)


def _by_label(discretizer: _D, schema: Schema) -> _D:
    """Where columns are numbered, an integer in a dict by column is a label, and no position."""
    if schema.named or schema.mixed:
        return discretizer
    renamed: dict[str, Any] = {
        parameter: {f"x{key}" if check.is_integer(key) else key: v for key, v in value.items()}
        for parameter, value in vars(discretizer).items()
        if parameter in check.BY_COLUMN and isinstance(value, Mapping)
    }
    for parameter, value in vars(discretizer).items():
        if isinstance(value, Discretizer):
            renamed[parameter] = _by_label(value, schema)
    if not renamed:
        return discretizer
    labelled = copy(discretizer)
    labelled.__dict__.update(renamed)
    return labelled


def _forget_inherited_edits(discretizer: Discretizer) -> None:
    pass_on(discretizer, {})
    pass_on_drops(discretizer, ())
    for inner in discretizer._inner():
        _forget_inherited_edits(inner)


def _narrowed(estimator: _D, narrowing: Narrowing, *, is_entry: bool = False) -> _D:
    """Unfitted, with the parameters for fewer columns."""
    if isinstance(estimator, FrozenEstimator):
        return estimator
    narrowed = clone(estimator)
    for name, value in estimator.get_params(deep=False).items():
        setattr(narrowed, name, narrowing.of(value, name, _narrowed, is_entry=is_entry))
    edited = narrowed._inherited_edits
    pass_on(narrowed, {name: edited[name] for name in narrowing.kept if name in edited})
    return narrowed


# What a method is.


class Traits(NamedTuple):
    """Tells other code what a method can do."""

    # A table has no name, since its columns may differ.
    name: str | None
    sets: str | None
    supervised: bool
    takes: Takes
    is_joint: bool
    is_multivariate: bool


def traits_of(discretizer: Discretizer) -> Traits:
    return Traits(
        getattr(discretizer, "_method", None),
        discretizer._sets,
        discretizer._is_supervised(),
        discretizer._takes(),
        discretizer._is_joint,
        discretizer._is_multivariate,
    )


def is_method(value: Any) -> bool:
    """Whether it is a discretizer that bins every column by one method."""
    return isinstance(value, Discretizer) and not value._is_table


def inherited(discretizer: Discretizer, parameter: str) -> Any:
    """A shared parameter, which may come from a discretizer among its parameters."""
    return discretizer._inherited(parameter)


def is_unset(parameter: str, value: Any) -> bool:
    """Whether a shared parameter is left to an inner discretizer. ``cv=None`` is a choice."""
    return check.is_auto(value) or (value is None and parameter != "cv")


def refuse_subclass(discretizer: Discretizer, *methods: str, remedy: str = "") -> None:
    """For the callers that use only its plan, and so would skip a subclass's own code."""
    for method in methods:
        if getattr(type(discretizer), method) is not getattr(Discretizer, method):
            remedy = remedy or "Use it on its own, or write it as a FunctionDiscretizer"
            raise TypeError(
                f"{type(discretizer).__name__} has its own {method}, which would be skipped "
                f"here. {remedy}."
            )


# Its plan, whole or as a part of another's.


def check_parameters(method: Discretizer) -> None:
    method._setup()
    method._parameters()


def specs_of(method: Discretizer, kinds: Mapping[str, Kind]) -> list[Spec]:
    refuse_subclass(method, "fit", "transform")
    return method._specs(kinds)


def recipes_of(method: Discretizer, kinds: Mapping[str, Kind]) -> list[Recipe]:
    refuse_subclass(method, "fit", "transform")
    return method._recipes(kinds)


def setups_for(
    discretizer: Discretizer, schema: Schema, partitions: Mapping[str, Bins]
) -> dict[str, Setup]:
    return discretizer._setups_for(schema, partitions)


def later_settings(discretizer: Discretizer) -> list[Any]:
    return discretizer._later_settings()


def schema_of(discretizer: Discretizer, source: Source) -> Schema:
    schema = discretizer._read_schema(source)
    check_shape(source.head.n_rows, len(schema.names), min_rows=int(source.has_rows_in_head))
    schema = with_pooling(schema, source, discretizer._inherited("pos_label"))
    return _without_dropped(discretizer, schema)


def _without_dropped(discretizer: Discretizer, schema: Schema) -> Schema:
    """Without names, a table may have lost those columns already, and so is binned whole."""
    if not (schema.named and (dropped := discretizer._dropped())):
        return schema
    kept = [name for name in schema.names if name not in dropped]
    return replace(schema.keeping(kept), dropped=dropped)


def plan_of(discretizer: Discretizer, schema: Schema) -> Plan:
    """The plan of a fit that keeps nothing but the columns that were edited or frozen."""
    check_splitter(discretizer._inherited("cv"))
    _check_edited_columns(discretizer, schema)
    kept = edited_bins(discretizer)
    for name, frozen in discretizer._frozen(schema).items():
        # An edit that was made on top of the frozen bins stays.
        if name not in kept or kept[name].edits[:-1][: len(frozen.edits)] != frozen.edits:
            kept[name] = frozen
    plan = keeping(_by_label(discretizer, schema)._plan(schema), kept)
    # A model's parameters may still name a dropped column, so it stays among the features.
    if dropped := [name for name in schema.dropped if name in plan.kinds]:
        reasons = tuple((name, DROPPED) for name in dropped)
        plan = plan.without(dropped)._replace(left_out=plan.left_out + reasons)
    return plan


def refitting(discretizer: Discretizer) -> tuple[Plan, Binning]:
    """The plan that would repeat its fit, and its binning."""
    refuse_subclass(discretizer, "fit", remedy="Resampling cannot run it")
    binning = discretizer.binning_
    plan = plan_of(discretizer, replace(binning.schema_for_refit, has_target=True))
    return plan, binning


def _check_edited_columns(discretizer: Discretizer, schema: Schema) -> None:
    edited = discretizer._edited_bins()
    if absent := [name for name in edited if name not in schema.positions]:
        raise ValueError(
            f"the bins of column {absent[0]!r} were edited, and a fit keeps them, but X has no "
            "such column. To start afresh, call forget_edits() first."
        )
    if not (edited and discretizer.__sklearn_is_fitted__()):
        return
    fitted = discretizer._binning.schema
    moved = [name for name in edited if schema.positions[name] != fitted.positions[name]]
    if moved and fitted.is_by_place:
        raise ValueError(
            f"the bins of column {moved[0]!r} were edited, but X has the column of that number in "
            "another place, so either could be meant. Pass X as an array, or call "
            "forget_edits() first."
        )


def edited_bins(discretizer: Discretizer) -> dict[str, Bins]:
    """The bins that a fit keeps, with those of the discretizers among its parameters."""
    kept: dict[str, Bins] = {}
    for inner in discretizer._inner():
        kept |= edited_bins(inner)
    return kept | discretizer._edited_bins()


def pass_on(discretizer: Discretizer, edited: dict[str, Bins]) -> None:
    """Makes its fits keep these bins."""
    if edited or discretizer._inherited_edits:
        discretizer._inherited_edits = edited


def pass_on_drops(estimator: BaseEstimator, dropped: tuple[str, ...]) -> None:
    """Makes the fits of a discretizer or a model leave out these columns."""
    vars(estimator).pop("_inherited_drops", None)
    if dropped:
        vars(estimator)["_inherited_drops"] = dropped


# Its fit.


def fit_source(discretizer: _D, source: Source, schema: Schema, first: Tally | None = None) -> _D:
    return hold_fit(discretizer, fit(plan_of(discretizer, schema), source, first))


def hold_fit(discretizer: _D, fitted: Fitted) -> _D:
    """It takes the result of its own plan."""
    return discretizer._hold(fitted._replace(binning=discretizer._finished(fitted.binning)))


def fit_for_model(discretizer: _D, X: Any, y: Any, sample_weight: Any = None) -> _D:
    """`fit`, without the columns that no model may use. See `Schema.in_model`."""
    refuse_subclass(discretizer, "fit")
    source = source_of(X, y, sample_weight)
    return fit_source(discretizer, source, replace(schema_of(discretizer, source), in_model=True))


def encodes_target(discretizer: Discretizer) -> bool:
    """Whether its output for the training rows must be cross-fitted."""
    setups = discretizer.binning_.distinct_setups
    return discretizer._inherited("cv") is not None and any(s.encoding.needs for s in setups)


def hold(discretizer: _D, binning: Binning, n_iter: int) -> _D:
    return discretizer._hold(Fitted(binning, n_iter))


def holding(discretizer: _D, binning: Binning, columns: Sequence[str] | None = None) -> _D:
    """A copy of a fitted one with this binning. Its parameters name only ``columns``, if given."""
    if columns is None:
        unfitted = clone(discretizer)
    else:
        old = discretizer.binning_
        unfitted = _narrowed(discretizer, Narrowing(old.schema, list(old.partitions), columns))
    return hold(unfitted, binning, getattr(discretizer, "n_iter_", 0))


def binning_by_parameters(
    discretizer: Discretizer, schema: Schema, partitions: Mapping[str, Bins], intercept: Any
) -> Binning:
    """For bins that an earlier release stored without saying how they are encoded."""
    setups, title = discretizer._setups_for(schema, partitions), type(discretizer).__name__
    binning = Binning(title, schema, partitions, setups, discretizer.n_jobs, intercept=intercept)
    return discretizer._finished(binning)
