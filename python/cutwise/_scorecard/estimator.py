"""The scorecard as a scikit-learn classifier."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _sklearn
from cutwise._analysis import points as printed
from cutwise._analysis.report import Report
from cutwise._binning.binning import Binning
from cutwise._binning.card import Bands, Card, Scale
from cutwise._binning.history import Edit
from cutwise._data.schema import Schema
from cutwise._data.table import Input, check_shape
from cutwise._data.target import Outcome
from cutwise._fitting.source import Source
from cutwise._fitting.sweeps import RowSweep, Sweep
from cutwise._methods.base import Discretizer, is_method
from cutwise._methods.joint import JointDiscretizer
from cutwise._methods.registry import methods
from cutwise._methods.reports import Reports
from cutwise._methods.table import TableDiscretizer
from cutwise._scorecard import model, passes, scoring
from cutwise._scorecard.events import event_of, read_classes
from cutwise._scorecard.scaling import scaled, with_points
from cutwise._types import ColumnKey, Floats, Label, MethodName, WeightType
from cutwise.export._skl2onnx import OnnxHooks

Lacking = Literal["neutral", "worst"]
DEFAULT_BINS: dict[str, Any] = {"trend": "unimodal", "min_bin_size": 0.05}
# What a joint fit in parts leaves for a regression after it.
_REGRESSION_PASSES = 7
_MAX_SCALE = 1e9


class Scorecard(Reports, OnnxHooks, ClassifierMixin, BaseEstimator):
    """Gives each bin points, and each row their sum. A higher score is safer.

    It takes a raw table of numbers, categories and times, and two classes, of which the
    *event* is the bad one. The printed table, the scores, the probabilities and the exports
    all come from the same points.

    Parameters
    ----------
    discretizer
        By default joint bins of at least 5% with at most one turn, whose terms become the
        points. Any other method, by name or as a discretizer, is followed by a logistic
        regression on the weights of evidence. So is a fitted discretizer, which keeps its
        bins and edits.
    pos_label
        The event. It may be left out for 0 and 1, and for booleans.
    base_points, base_odds, pdo
        A score of ``base_points`` means odds of ``base_odds`` to 1 against the event, and
        ``pdo`` more points double them.
    integer_points
        Whether to round each bin's points. The probability then follows from the rounded sum.
    unseen
        What a level, or a missing or special value, scores if training had none:
        ``"neutral"`` points, or those of the column's ``"worst"`` bin.
    min_iv
        Drops the columns with a lower information value.
    max_correlation
        Drops a column whose evidence is more correlated with that of a stronger column.
    drop_wrong_signs
        Drops columns, the worst first, until no coefficient is negative. Each of these three
        options chooses the regression, also for joint bins.

    Attributes
    ----------
    discretizer_ : Discretizer
        The fitted bins of all columns. Edit them, and pass them to a new scorecard.
    classes_ : ndarray
        The two labels, sorted.

    Examples
    --------
    >>> import pandas as pd
    >>> loans = pd.DataFrame({"home": ["own"] * 4 + ["rent"] * 4, "bad": [0, 0, 0, 1, 0, 1, 1, 1]})
    >>> card = Scorecard("mdlp").fit(pd.concat([loans] * 50), "bad")
    >>> card.points(pd.DataFrame({"home": ["own", "rent", "boat"]})).tolist()
    [519, 455, 487]
    >>> card.reasons(pd.DataFrame({"home": ["own", "rent"]}))
    [[], ['home']]
    """

    def __init__(
        self,
        discretizer: MethodName | Discretizer | FrozenEstimator | None = None,
        *,
        pos_label: Label | None = None,
        base_points: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        integer_points: bool = True,
        unseen: Lacking = "neutral",
        min_iv: float | None = None,
        max_correlation: float | None = None,
        drop_wrong_signs: bool = False,
    ) -> None:
        self.discretizer = discretizer
        self.pos_label = pos_label
        self.base_points = base_points
        self.base_odds = base_odds
        self.pdo = pdo
        self.integer_points = integer_points
        self.unseen = unseen
        self.min_iv = min_iv
        self.max_correlation = max_correlation
        self.drop_wrong_signs = drop_wrong_signs

    # Fitting.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins and their points.

        Parameters
        ----------
        X
            A pandas, Polars or Arrow table, or a 2-D array.
        y
            One of two labels per row, or the name of their column.
        sample_weight
            A frequency per row, or the name of their column.
        """
        given, bins = Input(X), self._bins_to_fit()
        roles = Schema.of_mixed(given, y, sample_weight)
        check_shape(given.n_rows, len(roles.names), min_rows=1)
        if given.library is None and given.native.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers")
        values, weights = roles.roles(given, y, sample_weight)
        target = read_classes(values, weights, given.n_rows)
        event = event_of(target.outcome, self._pos_label(bins))
        is_given = bins.__sklearn_is_fitted__()
        if not is_given:
            flat = values if getattr(y, "ndim", 1) == 2 and given.library is None else y
            bins.fit(X, flat, sample_weight)
        binning = self._features_of(bins, roles)
        sweep = RowSweep(scoring.read_columns(binning, given), target)
        return self._fit_points(bins, is_given, sweep, target.outcome, event)._naming(roles)

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_mixed(given, y, sample_weight)

    def _fit_source(self, schema: Schema, source: Source) -> Self:
        if not schema.has_target:
            raise ValueError("a scorecard needs y, the target")
        bins = self._bins_to_fit()
        is_given = bins.__sklearn_is_fitted__()
        own = self._features_of(bins, schema).schema_for_refit if is_given else schema
        # The target is checked after the first pass, and not after them all.
        outcome = source.first_tally(bins._plan(own)).outcome
        event = event_of(outcome, self._pos_label(bins))
        selection = self._selection()
        # The bands take one pass, and the regression a few more after dropping columns.
        n_last = 1 + 2 * selection.drop_wrong_signs
        source.n_reserved = n_last + _REGRESSION_PASSES * selection.is_wanted
        if not is_given:
            bins._fit_source(schema, source)
        return self._fit_points(
            bins, is_given, source.sweep, outcome, event, lambda: source.passes_left <= n_last
        )._naming(schema)

    def _bins_to_fit(self) -> Discretizer:
        """The user's own discretizer if it is fitted, and otherwise a new one."""
        self._scale(), self._selection()
        own = self.discretizer
        if isinstance(own, FrozenEstimator):
            check_is_fitted(own := own.estimator)
        if isinstance(own, Discretizer) and own.__sklearn_is_fitted__():
            return own
        if own is None:
            own = JointDiscretizer(**DEFAULT_BINS)
        if not isinstance(own, str | Discretizer):
            wanted = 'a name such as "monotonic", or a cutwise discretizer'
            raise TypeError(check.refusal("discretizer", wanted, self.discretizer))
        if isinstance(own, str):
            check.choice("discretizer", own, methods())
        is_one = isinstance(own, str) or is_method(own)
        table = clone(TableDiscretizer(own, kinds="all") if is_one else own)  # type: ignore[arg-type]
        return table.set_params(pos_label=self._pos_label(table), target_type="classes")

    def _pos_label(self, bins: Discretizer) -> Label | None:
        return bins._inherited("pos_label") if self.pos_label is None else self.pos_label

    def _weight_type(self) -> WeightType:
        return self._discretizer()._weight_type()

    def _features_of(self, bins: Discretizer, roles: Schema) -> Binning:
        binning = bins._binning()
        if taken := [name for name in (roles.target, roles.weight) if name in binning.partitions]:
            raise ValueError(
                f"the discretizer bins the column {taken[0]!r}, which is the target or the "
                "weight. Leave it out with select."
            )
        return binning

    def _scale(self) -> Scale:
        check.flag("integer_points", self.integer_points)
        check.choice("unseen", self.unseen, get_args(Lacking))
        return Scale(
            check.real("base_points", self.base_points, -_MAX_SCALE, _MAX_SCALE),
            check.real("base_odds", self.base_odds, 1 / _MAX_SCALE, _MAX_SCALE),
            check.real("pdo", self.pdo, 1 / _MAX_SCALE, _MAX_SCALE),
        )

    def _selection(self) -> model.Selection:
        least, most = self.min_iv, self.max_correlation
        return model.Selection(
            None if least is None else check.real("min_iv", least, 0, np.inf, "[)"),
            None if most is None else check.real("max_correlation", most, 0, 1),
            check.flag("drop_wrong_signs", self.drop_wrong_signs),
        )

    def _fit_points(
        self,
        bins: Discretizer,
        is_given: bool,
        sweep: Sweep,
        outcome: Outcome,
        event: int,
        is_out_of_passes: Callable[[], bool] = lambda: False,
    ) -> Self:
        binning, selection = bins._binning(), self._selection()
        evidence = {(own.classes, own.event) for own in binning.partitions.values()}
        if is_given or evidence != {(outcome.classes, event)}:
            binning = passes.recounted(binning, sweep, outcome, event)
            bins = bins._holding(binning)
        found = None if selection.is_wanted else model.joint_model(binning)
        if found is None:
            partitions = dict(binning.partitions)
            run = lambda function: sweep(passes.CodeMeasure(partitions, function))  # noqa: E731
            found = model.evidence_model(binning, run, selection, is_out_of_passes)
        card, dropped = scaled(binning, found, self._scale(), self.integer_points, self.unseen)
        return self._hold(bins, passes.with_bands(card, sweep), dropped, found.coefficients)

    def _hold(
        self,
        bins: Discretizer,
        card: Card,
        dropped: Mapping[str, str],
        coefficients: tuple[model.Coefficient, ...],
    ) -> Self:
        schema = card.binning.schema
        _sklearn.record_columns(self, schema.names, schema.named)
        self.discretizer_, self.classes_ = bins, np.array(card.classes)
        self._held, self._dropped, self._coefficients = card, dict(dropped), coefficients
        return self

    def _naming(self, roles: Schema) -> Self:
        """Given bins may have had another target or weight, or none that was a column."""
        self._held = self._held.with_roles(roles.target, roles.weight)
        return self

    def _card(self) -> Card:
        if "_held" not in vars(self):
            check_is_fitted(self)
        return self._held

    def _binning(self) -> Binning:
        return self._card().binning

    def _discretizer(self) -> Discretizer:
        check_is_fitted(self)
        return self.discretizer_

    # Scoring.

    def points(self, X: Any, *, by_column: bool = False) -> Any:
        """Each row's score, or with ``by_column`` a dict with each column's points.

        A table with names needs only the columns that score, in any order, among any others.
        """
        card = self._card()
        codes = scoring.codes_of_rows(card, X)
        if by_column:
            return card.points_by_column(codes)
        return card.scores(codes).astype(card.score_type)

    def reasons(self, X: Any, n: int = 4) -> list[list[str]]:
        """For each row, up to ``n`` columns that lose it most points against their best bins.

        The greatest loss comes first, and a column that loses nothing is no reason.
        """
        card = self._card()
        return scoring.reasons(
            card, scoring.codes_of_rows(card, X), check.integer("n", n, 1, 10**6)
        )

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``, which follow from the score."""
        card = self._card()
        log_odds = card.scale.log_odds(self.points(X))
        return log_odds if card.event else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """A column of probabilities for each of `classes_`, which follow from the score."""
        odds = self.decision_function(X)
        return expit(np.column_stack([-odds, odds]))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class. To decide on rare events, compare `points` with a cut-off."""
        is_later = self.decision_function(X) > 0
        return self.classes_[is_later.astype(np.intp)]

    def transform_one(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        """The ``score``, the event's ``probability`` and up to four ``reasons`` of one dict.

        Values are found by name, other keys are ignored, and None is a missing value.
        """
        return scoring.score_one(self._card(), row)

    # Reports.

    def table(self, column: ColumnKey | None = None) -> Report:
        """The card: each bin's ``points`` beside its training counts, for one column or all.

        A ``note`` marks the values that training lacked, and says how they score.
        """
        card = self._card()
        names = list(card.points) if column is None else [card.binning.column(column)[0]]
        return printed.points_table(card, names)

    def overview(self) -> Report:
        """A row per column that scores, with the one whose points differ most first."""
        return printed.overview(self._card())

    def selection(self) -> Report:
        """A row per binned column, with whether it is ``kept`` and, if not, the ``reason``."""
        return model.selection_table(self._discretizer()._binning(), self._dropped)

    def coefficients(self) -> Report:
        """The regression's coefficients, with ``standard_error``, ``p_value`` and ``vif``.

        A column on its own would have 1, and a negative one has the wrong sign. The errors
        take the bins as given, so they flatter bins that were chosen on the same rows.
        """
        check_is_fitted(self)
        if not self._coefficients:
            raise ValueError(
                "this card has the joint model's terms, and no coefficients. For a regression "
                "on the same bins, fit Scorecard(card.discretizer_)."
            )
        return model.coefficient_table(self._coefficients)

    def select(self, columns: Sequence[ColumnKey]) -> Discretizer:
        """The fitted bins of only these columns, to export or to fit another scorecard on."""
        return self._discretizer().select(columns)

    @property
    def edits_(self) -> tuple[Edit, ...]:
        """The edits that were made to its bins."""
        return self._discretizer().edits_

    def _model_reports(self) -> list[Report]:
        return [self.selection(), *([self.coefficients()] if self._coefficients else [])]

    # Printing, pickling and scikit-learn.

    def __str__(self) -> str:
        return repr(self.table() if self.__sklearn_is_fitted__() else self)

    def __getstate__(self) -> dict[str, Any]:
        # Plain values only, so that no pickle depends on a private class.
        state = dict(super().__getstate__())
        if card := state.get("_held"):
            assert card.bands is not None
            fields = card.points, tuple(card.scale), dict(card.neutral), card.unseen
            state["_held"] = (*fields, tuple(card.bands), card.roles)
            state["_coefficients"] = [*map(tuple, self._coefficients)]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_held" in state:
            points, scale, neutral, unseen, bands, roles = state["_held"]
            binning = with_points(self.discretizer_._binning(), points)
            self._held = Card(binning, Scale(*scale), neutral, unseen, Bands(*bands))
            self._held = self._held.with_roles(*roles)
            self._coefficients = tuple(model.Coefficient(*own) for own in state["_coefficients"])

    def __sklearn_clone__(self) -> Self:
        # No fit can find edited bins again, so a search or a cross-validation keeps them.
        copy, own = super().__sklearn_clone__(), self.discretizer
        if isinstance(own, Discretizer) and own.__sklearn_is_fitted__() and own._has_edits():
            copy.discretizer = deepcopy(own)
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return "_held" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
