"""The scorecard as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _sklearn
from cutwise._additive.card import Bands, Card, Scale
from cutwise._binning.binning import Binning
from cutwise._binning.edits import Edit
from cutwise._data.schema import Schema, role_labels
from cutwise._data.table import Input, check_shape
from cutwise._data.target import Outcome
from cutwise._data.weights import WeightSums
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.reports import Reports
from cutwise._fitting.source import Source
from cutwise._messages import warn
from cutwise._models.scorecard import discretizing, model, passes, scoring, selection
from cutwise._models.scorecard.discretizing import DEFAULT_BINS as DEFAULT_BINS
from cutwise._models.scorecard.events import event_of, read_classes
from cutwise._models.scorecard.scaling import earlier_baselines, in_points, scaled, scoring_bins
from cutwise._models.scorecard.selection import Dropped, information_value
from cutwise._old_pickles import with_earlier_defaults
from cutwise._reports import points as printed
from cutwise._reports.report import Report
from cutwise._types import ColumnKey, Floats, Label, MethodName, Special, WeightType
from cutwise.export._skl2onnx import OnnxHooks

Lacking = Literal["neutral", "worst"]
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
        By default joint bins with at most one turn, whose terms become the points. Each holds
        5% of the values, or has strong evidence. Any other method, by name or as a discretizer,
        is followed by a logistic regression on the weights of evidence. So is a fitted
        discretizer, which keeps its bins and edits.
    pos_label
        The event. It may be left out for 0 and 1, for -1 and 1, and for false and true.
    columns, exclude, special, categorical, weight_type
        As in `TableDiscretizer`. Without ``columns``, identifiers are left out.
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
        A regression drops columns, the worst first, until no coefficient is negative, unless
        this is False. True chooses the regression also for joint bins, as the two options
        above do.

    Attributes
    ----------
    discretizer_ : Discretizer
        The fitted bins of all columns. Edit them, and pass them to a new scorecard. A saved
        or pickled card keeps only those of the columns that score.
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
        columns: Sequence[ColumnKey] | None = None,
        exclude: Sequence[ColumnKey] | None = None,
        special: Special = None,
        categorical: Sequence[ColumnKey] | None = None,
        weight_type: WeightType = "auto",
        base_points: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        integer_points: bool = True,
        unseen: Lacking = "neutral",
        min_iv: float | None = None,
        max_correlation: float | None = None,
        drop_wrong_signs: bool | None = None,
    ) -> None:
        self.discretizer = discretizer
        self.pos_label = pos_label
        self.columns = columns
        self.exclude = exclude
        self.special = special
        self.categorical = categorical
        self.weight_type = weight_type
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
            A weight per row, or the name of their column.
        """
        given, bins = Input(X), self._bins_to_fit()
        check_shape(given.n_rows, len(given.labels), min_rows=1)
        if given.library is None and given.native.dtype.kind == "c":
            raise ValueError("Complex data not supported: X must hold real numbers")
        values, weights = (
            passed if label is None else given.series(label).to_native()
            for passed, label in zip(
                (y, sample_weight), role_labels(given, y, sample_weight), strict=True
            )
        )
        target = read_classes(values, weights, given.n_rows)
        sums = target.weight_sums()
        event = self._checked_event(bins, target.outcome, sums)
        if bins.__sklearn_is_fitted__():
            roles = Schema.of_mixed(given, y, sample_weight)
            binning = self._usable(bins, roles)
        else:
            flat = values if getattr(y, "ndim", 1) == 2 and given.library is None else y
            binning = bins._fit_for_model(X, flat, sample_weight)._binning()
            roles = binning.schema
        rows = passes.RowsInMemory(scoring.read_columns(binning, given), target, sums)
        return self._fit_points(bins, binning, rows, event, roles)

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return replace(Schema.of_mixed(given, y, sample_weight), in_model=True)

    def _fit_source(self, schema: Schema, source: Source) -> Self:
        if not schema.has_target:
            raise ValueError("a scorecard needs y, the target")
        schema, bins = replace(schema, in_model=True), self._bins_to_fit()
        usable = self._usable(bins, schema) if bins.__sklearn_is_fitted__() else None
        # The target is checked after the first pass, and not after them all.
        plan = discretizing.plan_of_given(bins, usable) if usable else bins._plan_anew(schema)
        first = source.first_tally(plan)
        event = self._checked_event(bins, first.outcome, first.weights)
        # The bands take one pass. A regression takes one for its tests, and two after dropping.
        needs_regression = usable or not plan.is_joint or self._selection().needs_regression
        n_last = 4 if needs_regression else 1
        source.n_reserved = n_last + _REGRESSION_PASSES if needs_regression else n_last
        binning = usable or bins._fit_source(schema, source)._binning()
        rows = passes.RowsOfSource(source, first, n_last)
        return self._fit_points(bins, binning, rows, event, schema)

    def _settings(self) -> dict[str, Any]:
        """A subclass's constructor may name only some of the parameters."""
        return {name: getattr(self, name) for name in _PARAMETERS}

    def _bins_to_fit(self) -> Discretizer:
        self._scale(), self._selection()
        check.choice("weight_type", self.weight_type, get_args(WeightType))
        return discretizing.bins_to_fit(self._settings())

    def _checked_event(self, bins: Discretizer, outcome: Outcome, sums: WeightSums | None) -> int:
        label = bins._inherited("pos_label") if self.pos_label is None else self.pos_label
        event = event_of(outcome, label)
        if label is None and event == 0 and not bins.__sklearn_is_fitted__():
            # "TRUE" sorts before "false", and bins would take the later label.
            bins.pos_label = (outcome.classes or ())[event]
        if sums is not None:
            sums.refuse_ambiguous(self._weight_type_of(bins), "a scorecard")
        return event

    def _weight_type_of(self, bins: Discretizer) -> WeightType:
        return bins._weight_type() if self.weight_type == "auto" else self.weight_type

    def _weight_type(self) -> WeightType:
        return self._weight_type_of(self._discretizer())

    def _usable(self, bins: Discretizer, roles: Schema) -> Binning:
        """The given bins of the columns that are worth reading."""
        binning = bins._binning()
        return discretizing.without(binning, discretizing.barred(self._settings(), binning, roles))

    def _scale(self) -> Scale:
        check.flag("integer_points", self.integer_points)
        check.choice("unseen", self.unseen, get_args(Lacking))
        return Scale(
            check.real("base_points", self.base_points, -_MAX_SCALE, _MAX_SCALE),
            check.real("base_odds", self.base_odds, 1 / _MAX_SCALE, _MAX_SCALE),
            check.real("pdo", self.pdo, 1 / _MAX_SCALE, _MAX_SCALE),
        )

    def _selection(self) -> model.Selection:
        least, most, drops = self.min_iv, self.max_correlation, self.drop_wrong_signs
        return model.Selection(
            None if least is None else check.real("min_iv", least, 0, np.inf, "[)"),
            None if most is None else check.real("max_correlation", most, 0, 1),
            None if drops is None else check.flag("drop_wrong_signs", drops),
        )

    def _fit_points(
        self, bins: Discretizer, binning: Binning, rows: passes.Rows, event: int, roles: Schema
    ) -> Self:
        is_given = bins is discretizing.given_bins(self.discretizer)
        weight_type, sums = self._weight_type_of(bins), rows.weight_sums
        if is_given:
            unbinned = discretizing.barred(self._settings(), bins._binning(), roles)
            named = () if self.columns is None else binning.partitions
            unbinned |= discretizing.leaks(bins, binning, rows, named)
            if len(usable := discretizing.without(binning, unbinned).partitions) < len(
                bins.partitions_
            ):
                bins = bins.select(
                    [n for n in binning.schema.names if n in usable or n not in bins.partitions_]
                )
                binning = bins._binning()
        else:
            unbinned = discretizing.unbinned(bins, binning)
        evidence = rows.outcome.classes, event, sums and sums.row_weights(weight_type)
        counted = {(b.classes, b.event, b.row_weights) for b in binning.partitions.values()}
        if is_given or counted != {evidence}:
            binning = passes.recounted(binning, rows, event, evidence[2])
            bins = bins._holding(binning)
        options = self._selection()
        joint = None if options.needs_regression else model.whole_joint_model(binning)
        found = (
            model.Weighed(joint, {})
            if joint
            else model.evidence_model(binning, rows, options, weight_type)
        )
        card, reasons = scaled(
            binning, found.model, self._scale(), self.integer_points, self.unseen
        )
        reasons = found.dropped | reasons
        card, dropped = _reviewed(card, binning, reasons, rows, weight_type)
        dropped |= {name: Dropped(reason) for name, reason in unbinned.items()}
        # Given bins may have had another target or weight, or none that was a column.
        self._hold(bins, card.with_roles(roles.target, roles.weight), dropped, found.coefficients)
        self._stores_all_bins = False
        return self

    def _hold(
        self,
        bins: Discretizer,
        card: Card,
        dropped: Mapping[str, Dropped],
        coefficients: tuple[model.Coefficient, ...],
    ) -> Self:
        schema = card.binning.schema
        _sklearn.record_columns(self, schema.names, schema.named)
        self.discretizer_, self.classes_ = bins, np.array(card.classes)
        self._held, self._coefficients = card, coefficients
        self._dropped = {name: reason for name, (reason, _) in dropped.items()}
        self._dropped_iv = {name: iv for name, (_, iv) in dropped.items()}
        # What was stored is stored again as it is. Earlier releases stored every column's bins.
        self._stores_all_bins = True
        return self

    def _stored_bins(self) -> Discretizer:
        """The levels and cuts of a column that does not score are nobody's business."""
        bins, card = self.discretizer_, self._held
        if self._stores_all_bins or len(card.binning.partitions) == len(bins.partitions_):
            return bins
        return bins.select([*card.binning.partitions, *card.binning.schema.withheld])

    @property
    def card_(self) -> Card:
        return self._card()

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

        The greatest loss comes first, and a column that loses nothing is no reason. A few
        missing or special training values are no best bin.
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
        return self._card().score_one(row)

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
        """A row per input column, with whether it is ``kept`` and, if not, the ``reason``."""
        return selection.selection_table(self._binning(), self._dropped, self._dropped_iv)

    def coefficients(self) -> Report:
        """The regression's coefficients, with ``standard_error``, ``p_value`` and ``vif``.

        A column on its own would have 1, and a negative one has the wrong sign. The p-value
        tests whether the column adds to the others, and is not flattered by the choice of bins.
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
            state["_best"], state["_columns"] = dict(card.best), card.binning.schema.names
            state["_coefficients"] = [*map(tuple, self._coefficients)]
            state["discretizer_"], state["_stores_all_bins"] = self._stored_bins(), True
            if not self._stores_all_bins and discretizing.given_bins(self.discretizer) is not None:
                state["discretizer"] = discretizing.like(self.discretizer, state["discretizer_"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = with_earlier_defaults(type(self), state)
        held, best, columns = (state.pop(key, None) for key in ("_held", "_best", "_columns"))
        super().__setstate__(state)
        if held is None:
            return
        points, scale, neutral, unseen, bands, roles = held
        binning = scoring_bins(self.discretizer_._binning(), points, columns)
        additive = in_points(binning, points)
        read_coefficient: Any = model.Coefficient
        if best is None:
            best, read_coefficient = earlier_baselines(additive), model.Coefficient.by_wald
            partitions = self.discretizer_._binning().partitions
            self._dropped_iv = {name: information_value(partitions[name]) for name in self._dropped}
            self._stores_all_bins = True
        card = Card(binning, additive, Scale(*scale), neutral, unseen, best, Bands(*bands))
        self._held = card.with_roles(*roles)
        self._coefficients = tuple(read_coefficient(*fields) for fields in state["_coefficients"])

    def __sklearn_clone__(self) -> Self:
        # No fit can find edited bins again, so a search or a cross-validation keeps them.
        copy, bins = super().__sklearn_clone__(), self.discretizer
        if isinstance(bins, Discretizer) and bins.__sklearn_is_fitted__() and bins._has_edits():
            copy.discretizer = deepcopy(bins)
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return "_held" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


_PARAMETERS = tuple(signature(Scorecard).parameters)


def _reviewed(
    card: Card, binning: Binning, reasons: Mapping[str, str], rows: passes.Rows, kind: WeightType
) -> tuple[Card, dict[str, Dropped]]:
    """The last pass finds the bands, and what the card says of the columns that it lacks."""
    partitions = binning.partitions
    dropped = {
        name: Dropped(why, information_value(partitions[name])) for name, why in reasons.items()
    }
    # One bin from a joint fit does not show that a column tells nothing on its own.
    uncut = [
        name for name in dropped if binning.setups[name].joint and partitions[name].n_bins == 1
    ]
    cells = {
        name: replace(bins, event=card.event)
        for name, bins in passes.cells_of(binning, uncut, rows, kind).items()
        if selection.differ_in_risk(bins)
    }
    scores, expected = passes.scored(card, cells, rows)
    dropped |= {name: selection.uncut(bins, expected[name]) for name, bins in cells.items()}
    bands = scores.bands(card.event)
    if bands.ks > 1 - 1e-12:
        warn("The scores separate the two classes perfectly. A column may give the target away.")
    return replace(card, bands=bands), dropped
