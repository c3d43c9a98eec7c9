"""What every discretizer does: read a table, run its method per column, and encode."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._analysis.mixin import AnalysisMixin
from cutwise._config import effort
from cutwise._data.rows import Rows, read_rows
from cutwise._data.summary import Summary
from cutwise._data.table import Table, as_frame, read_table
from cutwise._kernels import kernels
from cutwise._methods.fitting import ColumnPlan, event_position, plan_columns
from cutwise._output.arrays import checked_codes, encode_array, refuse_missing
from cutwise._output.categories import ordered_categories
from cutwise._output.inverse import decode
from cutwise._output.layout import CRISP_ENCODINGS, MISSING_POLICIES, Encoding
from cutwise._partition.partition import Partition
from cutwise._sklearn import check_columns, input_names, output_library
from cutwise._streaming.mixin import StreamingMixin
from cutwise._types import Floats, Label, Spec

Missing = Literal["bin", "propagate", "error"]
Special = Sequence[float] | Sequence[Sequence[float]] | Mapping[Any, Sequence[float]] | None

HALF_COUNT_HARM = "the 0.5 that weight of evidence takes for a count of 0 is too large"


class Fitted(NamedTuple):
    partitions: dict[str, Partition]
    n_iter: int


class Discretizer(AnalysisMixin, StreamingMixin, TransformerMixin, BaseEstimator):
    """The base of every discretizer. It holds the parameters and methods that they share.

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
        Each column's partition. The columns of an array are ``x0``, ``x1``, and so on.
    """

    # The method's name in the kernels and in the registry.
    _method: ClassVar[str]
    _encodings: ClassVar[tuple[str, ...]] = CRISP_ENCODINGS

    partitions_: dict[str, Partition]

    def __init__(
        self,
        *,
        encode: str,
        missing: Missing,
        special: Special,
        pos_label: Label | None,
        n_jobs: int | None,
    ) -> None:
        self.encode = encode
        self.missing = missing
        self.special = special
        self.pos_label = pos_label
        self.n_jobs = n_jobs

    def _parameters(self) -> Spec:
        """The method's own parameters, checked."""
        return {}

    def _specs(self, names: Sequence[str], classes: tuple[Label, ...] | None) -> list[Spec]:
        """What the kernels run on each column."""
        return [{"method": self._method, **self._parameters()}] * len(names)

    def _is_supervised(self) -> bool:
        return False

    def _harm_of_light_weights(self, total: float) -> str | None:
        """What the method gets wrong if weights are far lighter than rows, if anything."""
        return None

    def _check_total_weight(self, total: float, n_weighted_rows: int) -> None:
        harm = self._harm_of_light_weights(total)
        if harm is None and self.encode == "woe":
            harm = HALF_COUNT_HARM
        if harm is not None and total < n_weighted_rows / 10:
            warnings.warn(
                f"The weights of {n_weighted_rows:,} rows sum to {total:.4g}, which "
                f"{type(self).__name__} reads as the sample size, so {harm}. "
                "If they are not frequencies, scale them to a mean of 1.",
                UserWarning,
                stacklevel=5,
            )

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
        """
        self._fit(X, y, sample_weight)
        return self

    def transform(self, X: Any) -> Any:
        """Encode a table that has the training columns, as ``encode`` says."""
        check_is_fitted(self)
        try:
            table = read_table(X)
        except (TypeError, ValueError):
            # Text in a column that should not be there is the lesser fault.
            if as_frame(X) is not None:
                check_columns(self, X, reset=False)
            raise
        check_columns(self, X, reset=False)
        return self._transform(X, table)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and encode the same table."""
        return self._transform(X, self._fit(X, y, sample_weight))

    def inverse_transform(self, X: Any) -> Floats:
        """Turn the output of `transform` back into a number per column.

        A bin gives its midpoint, with the training range closing the outer bins.
        Memberships give the weighted mean of the sets' centres.
        """
        check_is_fitted(self)
        frame, names = as_frame(X), list(self.get_feature_names_out())
        if frame is not None and Counter(frame.columns) == Counter(names):
            X = frame.select(names).to_native()
        return decode(self.partitions_, X, self._encoding())

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the output columns."""
        check_is_fitted(self)
        columns = zip(input_names(self, input_features), self.partitions_.values(), strict=True)
        encoding = self._encoding()
        names = [name for column in columns for name in encoding.feature_names(*column)]
        return np.array(names, dtype=object)

    @property
    def cuts_(self) -> list[Floats]:
        """The inner cuts of each column."""
        return [partition.cuts for partition in self._fitted_partitions()]

    @property
    def n_bins_(self) -> NDArray[np.int64]:
        """The number of bins or sets of each column."""
        return np.array([partition.n_bins for partition in self._fitted_partitions()])

    def _fitted_partitions(self) -> list[Partition]:
        check_is_fitted(self)
        return list(self.partitions_.values())

    def _encoding(self) -> Encoding:
        return Encoding(
            check.choice("encode", self.encode, self._encodings),
            check.choice("missing", self.missing, MISSING_POLICIES),
        )

    def _read_rows(self, y: Any, sample_weight: Any, n_rows: int) -> Rows:
        needs_labels = self._is_supervised() or self._encoding().kind == "woe"
        if needs_labels and y is None:
            who = type(self).__name__ if self._is_supervised() else 'encode="woe"'
            raise ValueError(
                f"{who} requires y to be passed, but the target y is None. "
                "Call fit(X, y) with a class label per row."
            )
        return read_rows(y, sample_weight, n_rows, needs_labels=needs_labels)

    def _special(self) -> Special:
        return self.special

    def _event(self, classes: tuple[Label, ...] | None) -> int | None:
        return event_position(classes, self.pos_label)

    def _plan(
        self, names: Sequence[str], float32: Sequence[bool], classes: tuple[Label, ...] | None
    ) -> list[ColumnPlan]:
        event = self._event(classes)
        if self._encoding().kind == "woe" and event is None:
            raise ValueError(f'encode="woe" needs two classes, but y has {len(classes or ())}')
        specs = self._specs(names, classes)
        return plan_columns(names, float32, specs, self._special(), classes, event)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Table:
        table = read_table(X, min_rows=1)
        fitted = self._fit_table(table, y, sample_weight)
        # Nothing is stored until nothing can fail, so a refused fit leaves the last one whole.
        check_columns(self, X, reset=True)
        self._forget_stream()
        self._store(fitted)
        return table

    def _fit_table(self, table: Table, y: Any, sample_weight: Any) -> Fitted:
        encoding = self._encoding()
        rows = self._read_rows(y, sample_weight, table.n_rows)
        if rows.n_weighted == 0:
            raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
        if rows.weights is not None:
            self._check_total_weight(rows.total_weight, rows.n_weighted)
        plans = self._plan(table.names, [c.itemsize == 4 for c in table.columns], rows.classes)
        fits = kernels.fit_columns(
            [plan.kernel_input(column) for plan, column in zip(plans, table.columns, strict=True)],
            [json.dumps(plan.spec) for plan in plans],
            rows.for_kernel(),
            effort(self.n_jobs, table.size),
        )
        fitted = self._collect(plans, fits)
        for (name, partition), column in zip(fitted.partitions.items(), table.columns, strict=True):
            if encoding.missing == "error" and partition.has_missing:
                refuse_missing(name, column)
        return fitted

    def _fit_summaries(self, plans: Sequence[ColumnPlan], summaries: Sequence[Summary]) -> Fitted:
        """Run the method on summaries in place of rows."""
        work = effort(self.n_jobs, 0)
        fits = [
            kernels.fit_summary(summary, plan.float32, json.dumps(plan.spec), work)
            for plan, summary in zip(plans, summaries, strict=True)
        ]
        return self._collect(plans, fits)

    def _collect(self, plans: Sequence[ColumnPlan], fits: Sequence[Any]) -> Fitted:
        pairs = list(zip(plans, fits, strict=True))
        unsettled = [plan.name for plan, fit in pairs if not fit["converged"]]
        if unsettled:
            warnings.warn(
                f"{type(self).__name__} reached max_iter on {', '.join(map(repr, unsettled))}. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=5,
            )
        partitions = {plan.name: plan.partition(fit) for plan, fit in pairs}
        return Fitted(partitions, max(fit["n_iter"] for fit in fits))

    def _store(self, fitted: Fitted) -> None:
        self.partitions_ = fitted.partitions

    def _transform(self, X: Any, table: Table) -> Any:
        encoding, work = self._encoding(), effort(self.n_jobs, table.size // 16)
        library = output_library(self) if encoding.kind == "label" else None
        if library is None:
            return encode_array(self.partitions_, table.columns, encoding, work)
        codes = checked_codes(self.partitions_, table.columns, encoding.missing, work)
        columns = {
            name: ordered_categories(partition, codes[:, position], encoding.missing, library)
            for position, (name, partition) in enumerate(self.partitions_.items())
        }
        module = import_module(library)
        if library == "pandas" and isinstance(X, module.DataFrame):
            return module.DataFrame(columns, index=X.index)
        return module.DataFrame(columns)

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
