"""The scorecard as a scikit-learn classifier."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _pickling, _sklearn
from cutwise._additive.card import Card, Scale
from cutwise._additive.grades import Distribution
from cutwise._additive.model import AdditiveModel
from cutwise._binning.binning import Binning
from cutwise._binning.edits import Edit, column_to_drop
from cutwise._bins.base import Bins
from cutwise._data.labels import read_labels
from cutwise._data.schema import DROPPED, Schema
from cutwise._data.table import check_shape
from cutwise._data.target import Reading
from cutwise._defaults import DEFAULT_MAX_PAIRS
from cutwise._discretizers.base import (
    Discretizer,
    edited_bins,
    hold,
    hold_fit,
    holding,
    inherited,
    pass_on,
    pass_on_drops,
    plan_of,
    refuse_subclass,
    schema_of,
)
from cutwise._fitting.cells import first_of
from cutwise._fitting.counting import Data, training_rows
from cutwise._fitting.fit import first_pass, fit_alone
from cutwise._fitting.joint import Cells, Design, Joint, fit_joint
from cutwise._fitting.plan import Found, Plan, plan_of_cells
from cutwise._fitting.pooling import with_pooling
from cutwise._fitting.refit import with_counts
from cutwise._fitting.tallies import Tally
from cutwise._messages import called, warn
from cutwise._models.base import check_training_source
from cutwise._models.discretizing import (
    GivenDiscretizer,
    ModelOnBins,
    given_bins,
    given_leaks,
    plan_of_given,
    weight_type_of,
)
from cutwise._models.edits import (
    Change,
    Editable,
    pairs_after,
    really_changed,
    require_rows,
    with_bins_of,
    without_column,
)
from cutwise._models.pairing import GivenPairs, asked_pairs
from cutwise._models.scorecard import discretizing, passes, selection
from cutwise._models.scorecard.discretizing import event_of
from cutwise._models.scorecard.joint_terms import (
    for_event,
    has_joint_bins,
    joint_terms,
    with_terms_of,
)
from cutwise._models.scorecard.passes import REFIT_PASSES, TrainingRows, cells_of_rows
from cutwise._models.scorecard.rating import Grading, checked_grading, checked_rate, rated
from cutwise._models.scorecard.regression import (
    Coefficient,
    Selection,
    coefficient_table,
    evidence_model,
    slopes_of,
)
from cutwise._models.scorecard.scaling import scaled, scoring_bins
from cutwise._models.scorecard.selection import DroppedColumn, information_value
from cutwise._plots.page import write_page
from cutwise._reports import decisions, stability, validation
from cutwise._reports import points as printed
from cutwise._reports.counting import Census
from cutwise._reports.report import Report
from cutwise._reports.uncertainty import CutIntervals
from cutwise._reports.validation import Validation
from cutwise._sklearn import ClassifierMixin
from cutwise._sources.base import Source
from cutwise._sources.choice import source_of
from cutwise._types import ColumnKey, Every, Floats, PosLabel, Special, WeightType
from cutwise.export import _skl2onnx

Lacking = Literal["neutral", "worst"]
# What a joint fit in parts leaves for a regression after it.
_REGRESSION_PASSES = 7
_MAX_SCALE = 1e9
_NO_BINS: Mapping[str, Bins] = MappingProxyType({})


@_pickling.pickled_as("review")
class Review(NamedTuple):
    """How a card came about."""

    # The columns, and any pairs, that do not score.
    dropped: Mapping[str, DroppedColumn]
    coefficients: tuple[Coefficient, ...]
    # What was stored is stored again as it is. Earlier releases stored every column's bins.
    stores_all_bins: bool = True


@_pickling.pickled_as("Scorecard")
@dataclass(repr=False, eq=False)
class Scorecard(Editable, ClassifierMixin, ModelOnBins):
    """Gives each bin points, and each row their sum. A higher score is safer.

    It takes a raw table of numbers, categories and times, and two classes, of which the
    *event* is the bad one. The printed table, the scores, the probabilities and the exports
    all come from the same points.

    Parameters
    ----------
    discretizer
        By default joint bins with at most one turn, whose terms become the points. Each holds
        5% of the values, or has strong evidence. Any other method, by name or as a discretizer,
        is followed by a logistic regression on the weights of evidence. A fitted
        discretizer keeps its bins and edits, and is weighed as its method is.
    pairs, max_pairs
        As in `JointClassifier`, but by default there are none. A pair has a grid of points, and
        can be a reason. Only joint bins take pairs.
    regression
        Whether joint bins too are weighed by the regression, which has `coefficients`.
    pos_label
        The event. It may be left out for 0 and 1, for -1 and 1, and for false and true.
        A list of labels makes them one class, true, and all other labels the class false.
        scikit-learn's tools that recode the labels, such as ``cross_val_predict``, need it left
        out. The probabilities do not depend on it.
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
        Drops the columns whose points run against their own evidence. By default a regression
        does so, and joint terms do not. A regression drops its most significant negative
        coefficient, again and again. Joint terms go if their slope on their own evidence is
        negative over the training rows, but a column in a pair has no one sign, and stays.
    event_rate
        The event rate to which the points are shifted. `calibrate` sets it on a fitted card.
    grading
        The number of grades, or the probabilities between them. `grades` sets it on a fitted card.

    Attributes
    ----------
    discretizer_ : Discretizer
        The fitted bins of all columns. A saved or pickled card keeps only those of the columns
        that score, or that were edited on the card.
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

    discretizer: GivenDiscretizer = None
    _: KW_ONLY
    pairs: GivenPairs = None
    max_pairs: int = DEFAULT_MAX_PAIRS
    regression: bool = False
    pos_label: PosLabel = None
    columns: Sequence[ColumnKey] | None = None
    exclude: Sequence[ColumnKey] | None = None
    special: Special = None
    categorical: Sequence[ColumnKey] | None = None
    weight_type: WeightType = "auto"
    base_points: float = 600
    base_odds: float = 50
    pdo: float = 20
    integer_points: bool = True
    unseen: Lacking = "neutral"
    min_iv: float | None = None
    max_correlation: float | None = None
    drop_wrong_signs: bool | None = None
    event_rate: float | None = None
    grading: Grading = None

    # The edited bins that its fits keep, unless the discretizer is fitted and so has its own.
    _inherited_edits = _NO_BINS

    # Fitting.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins and their points.

        Parameters
        ----------
        X
            A pandas, Polars or Arrow table, or a 2-D array. A Polars LazyFrame, a Dask collection
            or a Spark DataFrame is read in parts.
        y
            One of two labels per row, or the name of their column.
        sample_weight
            A weight per row, or the name of their column.
        """
        source, bins = source_of(X, y, sample_weight), self._bins_to_fit()
        check_shape(source.head.n_rows, len(source.head.labels), int(source.has_rows_in_head))
        check_training_source(source)
        found = None
        if bins.__sklearn_is_fitted__():
            schema = source.mixed_schema()
            bins, rows, unbinned = self._count_given_bins(bins, source, schema)
        else:
            refuse_subclass(bins, "fit")
            if self._inherited_edits:
                pass_on(bins, edited_bins(bins) | dict(self._inherited_edits))
            schema = replace(schema_of(bins, source), in_model=True)
            schema = replace(schema, dropped=self._dropped() or schema.dropped)
            bins, rows, found = self._find_bins(bins, source, schema)
            unbinned = discretizing.unbinned(bins, bins.binning_)
        binning = bins.binning_
        design = self._design(binning.schema, binning.partitions, has_joint_bins(binning))
        card, review, model = self._weighed(binning, rows, design, found)
        if design is not None:
            bins = hold(bins, with_terms_of(model, binning), getattr(bins, "n_iter_", 0))
        reasons = {name: DroppedColumn(reason) for name, reason in unbinned.items()}
        # Given bins may have had another target or weight, or none that was a column.
        self.card_ = card.with_roles(schema.target, schema.weight)
        self.discretizer_, self.review_ = (
            bins,
            review._replace(dropped={**review.dropped, **reasons}),
        )
        if self._inherited_edits and given_bins(self.discretizer) is None:
            keep_edits(self)
        return self

    def _find_bins(
        self, bins: Discretizer, source: Source, schema: Schema
    ) -> tuple[Discretizer, TrainingRows, tuple[Cells, Joint] | None]:
        """Also gives the joint fit, if its terms are to be the card's."""
        plan, found = plan_of(bins, schema), None
        has_terms = self._design(schema, plan.kinds, plan.is_joint) is not None
        rows = self._first_pass(bins, plan, source, has_terms=has_terms)
        # The first pass may have set the event.
        plan, cells, n_iter = fit_alone(plan_of(bins, schema), source, rows.first)
        if plan.is_joint:
            joint = fit_joint(
                cells, source, self._design(schema, cells.partitions, True) or Design()
            )
            fitted, found = (
                plan.fitted(Found(joint.partitions, n_iter), joint.intercept),
                (cells, joint),
            )
        else:
            fitted = plan.fitted(Found(dict(cells.partitions), n_iter))
        bins = hold_fit(bins, fitted)
        if not rows.are_counted_in(bins.binning_):
            return _recounted(bins, rows), rows, None
        return bins, rows, found

    def _count_given_bins(
        self, bins: Discretizer, source: Source, schema: Schema
    ) -> tuple[Discretizer, TrainingRows, dict[str, str]]:
        """Also gives the reason for each column that may not score."""
        weight_type = weight_type_of(bins, self.weight_type)
        own = bins.binning_.schema
        pooled = with_pooling(own, source, self._event_label(bins), bins.binning_.kinds)
        if pooled.pooling != own.pooling:
            bins = holding(bins, replace(bins.binning_, schema=pooled))
        reasons = discretizing.barred(self._settings(), bins.binning_, schema)
        usable = discretizing.without(bins.binning_, reasons)
        design = self._design(usable.schema, usable.partitions, has_joint_bins(usable))
        plan = plan_of_given(usable, weight_type)
        rows = self._first_pass(bins, plan, source, has_terms=design is not None)
        named = () if self.columns is None else usable.partitions
        reasons |= given_leaks(bins, usable, rows.first, weight_type, named)
        bins = discretizing.narrowed(bins, reasons)
        return _recounted(bins, rows), rows, reasons

    def _event_label(self, bins: Discretizer) -> PosLabel:
        return inherited(bins, "pos_label") if self.pos_label is None else self.pos_label

    def _first_pass(
        self, bins: Discretizer, plan: Plan, source: Source, *, has_terms: bool
    ) -> TrainingRows:
        """The target is checked now, and not after all passes."""
        first = first_pass(plan, source, Reading("either", required=True))
        label = self._event_label(bins)
        event, weight_type = event_of(first.outcome, label), weight_type_of(bins, self.weight_type)
        if label is None and event == 0 and not bins.__sklearn_is_fitted__():
            # "TRUE" sorts before "false", and bins would take the later label.
            bins.pos_label = (first.classes or ())[event]
        if first.weights is not None:
            first.weights.refuse_ambiguous(weight_type, "a scorecard")
        return self._with_passes_reserved(source, first, event, weight_type, has_terms=has_terms)

    def _with_passes_reserved(
        self, source: Source, first: Tally, event: int, weight_type: WeightType, *, has_terms: bool
    ) -> TrainingRows:
        # The bands take one pass. A regression takes one for its tests, and two after dropping.
        n_last, n_before = 4, _REGRESSION_PASSES
        if has_terms:
            n_last, n_before = 1, (1 + REFIT_PASSES) * self._selection().may_drop
        source.n_reserved = n_last + n_before
        return TrainingRows(source, first, event, weight_type, n_last)

    def _design(self, schema: Schema, binned: Collection[str], is_joint: bool) -> Design | None:
        """The pairs that the joint terms are to have, or None for a regression."""
        pairs, max_pairs = asked_pairs(self.pairs, self.max_pairs, schema, binned)
        if is_joint and not self.regression:
            return Design(pairs=pairs, max_pairs=max_pairs)
        if pairs or max_pairs:
            cause = f"{called.regression} asks for" if is_joint else "bins that are not joint get"
            raise ValueError(
                f"{called.pairs} needs the joint model's terms, but {cause} a regression on the "
                f"weights of evidence. Leave out {called.pairs}, or "
                f"{called.regression if is_joint else called.discretizer}."
            )
        return None

    def _settings(self) -> dict[str, Any]:
        """A subclass's constructor may name only some of the parameters."""
        return {field.name: getattr(self, field.name) for field in fields(Scorecard)}

    def _bins_to_fit(self) -> Discretizer:
        self._scale(), self._selection(), self._rating(), check.flag("regression", self.regression)
        check.choice("weight_type", self.weight_type, get_args(WeightType))
        return discretizing.bins_to_fit(self._settings())

    def _scale(self) -> Scale:
        check.flag("integer_points", self.integer_points)
        check.choice("unseen", self.unseen, get_args(Lacking))
        return Scale(
            check.real("base_points", self.base_points, -_MAX_SCALE, _MAX_SCALE),
            check.real("base_odds", self.base_odds, 1 / _MAX_SCALE, _MAX_SCALE),
            check.real("pdo", self.pdo, 1 / _MAX_SCALE, _MAX_SCALE),
        )

    def _selection(self) -> Selection:
        least, most, drops = self.min_iv, self.max_correlation, self.drop_wrong_signs
        return Selection(
            None if least is None else check.real("min_iv", least, 0, np.inf, "[)"),
            None if most is None else check.real("max_correlation", most, 0, 1),
            None if drops is None else check.flag("drop_wrong_signs", drops),
        )

    def _rating(self) -> tuple[float | None, int | list[float] | None]:
        return (
            None if self.event_rate is None else checked_rate(self.event_rate),
            None if self.grading is None else checked_grading("grading", self.grading),
        )

    def _weighed(
        self,
        binning: Binning,
        rows: TrainingRows,
        design: Design | None,
        found: tuple[Cells, Joint] | None = None,
        earlier: Sequence[Coefficient] = (),
    ) -> tuple[Card, Review, AdditiveModel]:
        """Also gives the model in log-odds."""
        if design is None:
            weighed = evidence_model(binning, rows, self._selection(), earlier)
        else:
            weighed = joint_terms(binning, design, rows, self._selection(), found)
        model, dropped, coefficients, variances = weighed
        card, reasons = scaled(binning, model, self._scale(), self.integer_points, self.unseen)
        reasons = dropped | reasons
        reasons |= selection.unexplained(card, binning, design.pairs if design else (), reasons)
        card, columns = _reviewed(card, binning, reasons, rows)
        card = rated(replace(card, slopes=slopes_of(coefficients, variances)), *self._rating())
        return card, Review(columns, coefficients, stores_all_bins=False), model

    @property
    def card_(self) -> Card:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._card

    @card_.setter
    def card_(self, card: Card) -> None:
        _sklearn.record_columns(self, card.binning.schema.names, card.binning.schema.named)
        self._card, self.classes_ = card, np.array(card.classes)

    @property
    def binning_(self) -> Binning:
        return self.card_.binning

    def _discretizer(self) -> Discretizer:
        check_is_fitted(self)
        return self.discretizer_

    # Edits.

    @property
    def edits_(self) -> tuple[Edit, ...]:
        """The edits of its bins: column by column, and within a column oldest first."""
        return self._discretizer().edits_

    def forget_edits(self) -> Self:
        """A copy with the same points and an empty `edits_`. Its next `fit` starts afresh."""
        if self.__sklearn_is_fitted__():
            afresh = self._relabelled(self.discretizer_.forget_edits())
        else:
            afresh = clone(self)
        vars(afresh).pop("_inherited_edits", None)
        pass_on_drops(afresh, ())
        if isinstance(afresh.discretizer, Discretizer):
            afresh.discretizer = afresh.discretizer.forget_edits()
        return afresh

    def _editable_bins(self) -> Binning:
        """The card knows where its columns, target and weights are, whichever bins it stored."""
        return replace(self._discretizer().binning_, schema=self.binning_.schema)

    def _edited(
        self, change: Change, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        """Only the columns that score or have changed are weighed, as in a loaded card."""
        old, bins, binning = self.card_, self.discretizer_, self._editable_bins()
        changed = change(binning)
        differing = really_changed(binning, changed)
        weighed = {*differing, *old.binning.partitions}
        require_rows(X)
        binning, rows = self._counted_again(
            binning.with_partitions(changed), Data(X, y, sample_weight)
        )
        pairs = pairs_after(old.model, differing)
        design = None if self.review_.coefficients else Design(pairs=pairs)
        narrowed = binning.of_columns(name for name in binning.partitions if name in weighed)
        card, review, model = self._weighed(narrowed, rows, design, None, self.review_.coefficients)
        if design is not None:
            binning = with_terms_of(model, binning)
        schema = replace(bins.binning_.schema, weighted=binning.schema.weighted)
        earlier = {name: why for name, why in self.review_.dropped.items() if name not in weighed}
        review = review._replace(dropped={**earlier, **review.dropped})
        return self._holding(holding(bins, replace(binning, schema=schema)), card, review)

    def _counted_again(self, binning: Binning, data: Data) -> tuple[Binning, TrainingRows]:
        """The bins without terms, and with these rows as their training rows."""
        names, weight_type = (
            [*binning.partitions],
            weight_type_of(self.discretizer_, self.weight_type),
        )
        source, reading = training_rows(binning, data, names)
        setups = {n: setup._replace(weight_type=weight_type) for n, setup in binning.setups.items()}
        partitions = {name: replace(bins, terms=None) for name, bins in binning.partitions.items()}
        binning = replace(binning, partitions=partitions, setups=setups, intercept=None)
        binning = with_counts(binning, names, source, reading)
        totals = first_of(binning.partitions).known_counts("a scorecard").sum(axis=0)
        if not totals.all():
            lacking = self.card_.classes[totals.argmin()]
            raise ValueError(f"a scorecard needs both classes, but these rows lack {lacking!r}")
        first = first_pass(plan_of_cells(binning, names, weight_type), source, reading)
        has_terms = not self.review_.coefficients
        return binning, self._with_passes_reserved(
            source, first, self.card_.event, weight_type, has_terms=has_terms
        )

    def _has_terms(self) -> bool:
        check_is_fitted(self)
        return not self.review_.coefficients

    def _without(self, column: ColumnKey) -> Self:
        card, review = self.card_, self.review_
        name, bins = self._editable_bins().column(column)
        if name in card.binning.partitions:
            column_to_drop(card.binning, name)
        binning = card.binning.of_columns(n for n in card.binning.partitions if n != name)
        card = replace(card, binning=binning, model=without_column(card.model, name))
        dropped = {**review.dropped, name: DroppedColumn(DROPPED, information_value(bins))}
        rest = self.discretizer_.drop_column(name)
        return self._holding(rest, card, review._replace(dropped=dropped))

    def _dropped(self) -> tuple[str, ...]:
        """The columns that a fit leaves out, unless the discretizer is fitted and so lacks them."""
        if self.__sklearn_is_fitted__():
            return self.discretizer_.binning_.schema.dropped
        return vars(self).get("_inherited_drops", ())

    def _renamed(self, change: Change) -> Self:
        changed, bins = change(self._editable_bins()), self.discretizer_
        return self._relabelled(holding(bins, bins.binning_.with_partitions(changed)))

    def _relabelled(self, bins: Discretizer) -> Self:
        """The same points, on bins that differ only in their names or their lists of edits."""
        card = self.card_
        scoring = scoring_bins(bins.binning_, card.binning.partitions).partitions
        binning = card.binning.with_partitions(scoring)
        card = replace(card, binning=binning, model=with_bins_of(card.model, binning))
        return self._holding(bins, card, self.review_)

    def _holding(self, bins: Discretizer, card: Card, review: Review) -> Self:
        schema = replace(card.binning.schema, dropped=bins.binning_.schema.dropped)
        card = replace(card, binning=replace(card.binning, schema=schema))
        copy = clone(self)
        copy.discretizer_, copy.card_, copy.review_ = bins, card, review
        keep_edits(copy)
        return copy

    # Calibration and grades.

    def calibrate(self, event_rate: float) -> Self:
        """A copy whose mean probability over the training rows is ``event_rate``.

        Every score moves by the same points, so the ranking and the reasons stay. With whole
        points, the mean is as near as they allow. Later edits and fits keep to the rate.
        """
        return self._rated(checked_rate(event_rate), self._rating()[1])

    def grades(self, n: int | Sequence[float] | None) -> Self:
        """A copy with a master scale of ``n`` grades, of which 1 is the safest.

        `master_scale` shows it, and `validate` tests it. `transform_one` and the exports then
        give a ``grade`` and its ``grade_probability``. Later edits and fits grade anew.

        Parameters
        ----------
        n
            A number of grades, or the increasing probabilities at which one grade ends and the
            next begins, such as ``[0.01, 0.05]`` for three. None takes the grades away.
        """
        return self._rated(None, None if n is None else checked_grading("n", n))

    def _rated(self, event_rate: float | None, grading: int | list[float] | None) -> Self:
        card = rated(self.card_, event_rate, grading)
        copy = self._holding(self.discretizer_, card, self.review_)
        copy.event_rate, copy.grading = event_rate or self.event_rate, grading
        return copy

    # Scoring.

    def points(self, X: Any, *, by_column: bool = False) -> Any:
        """Each row's score, or with ``by_column`` a dict with each column's points.

        A table with names needs only the columns that score, in any order, among any others.
        A LazyFrame or a Dask collection is computed part by part, and gives an array too.
        """
        card = self.card_
        cells = cells_of_rows(card, X)
        if by_column:
            return card.points_by_column(cells)
        return card.scores(cells).astype(card.score_type)

    def grade(self, X: Any) -> NDArray[np.int64]:
        """Each row's grade, on a card that has `grades`."""
        return decisions.grades_of(self.card_).outputs(self.points(X))["grade"]

    def reasons(self, X: Any, n: int = 4) -> list[list[str]]:
        """For each row, up to ``n`` columns that lose it most points against their best bins.

        The greatest loss comes first, and a column that loses nothing is no reason. A few
        missing or special training values are no best bin.

        A pair can be a reason too, and its best cell needs 30 rows. Ties go by the order of the
        columns.
        """
        card = self.card_
        return card.reasons(cells_of_rows(card, X), check.integer("n", n, 1, 10**6))

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]``, which follow from the score."""
        card = self.card_
        log_odds = card.scale.log_odds(self.points(X))
        return log_odds if card.event else -log_odds

    def predict_proba(self, X: Any) -> Floats:
        """A column of probabilities for each of `classes_`, which follow from the score."""
        odds = self.decision_function(X)
        return self.card_.model.family.mean(np.column_stack([-odds, odds]))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class. To decide on rare events, compare `points` with a cut-off."""
        is_later = self.decision_function(X) > 0
        return self.classes_[is_later.astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted. `validate` says more."""
        if (pooling := self.binning_.schema.pooling) is not None:
            codes, labels = read_labels(y, len(y), fractions=True)
            y = np.take(pooling.flags(labels), codes)
        return super().score(X, y, sample_weight)  # type: ignore[misc]

    def transform_one(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        """The ``score``, the event's ``probability`` and up to four ``reasons`` of one dict.

        Values are found by name, other keys are ignored, and None is a missing value.
        A card with `grades` also gives ``grade`` and ``grade_probability``.
        """
        return self.card_.score_one(row)

    # Reports.

    def table(self, column: ColumnKey | None = None) -> Report:
        """The card: each bin's ``points`` beside its training counts, for one column or all.

        A ``note`` marks the values that training lacked, and says how they score.
        """
        return printed.points_table(self.card_, column)

    def overview(self) -> Report:
        """A row per column that scores, with the one whose points differ most first."""
        return printed.overview(self.card_)

    def master_scale(self) -> Report:
        """A row per grade, with its ``scores``, its ``probability`` and its training rows.

        A grade without training rows has the middle of its limits as its probability.
        """
        return decisions.master_scale(self.card_)

    def cutoffs(self, X: Any, y: Any = None, sample_weight: Any = None) -> Report:
        """For each ``score``, the share ``accepted`` from it up, and the ``event_rate`` among them.

        It takes the rows as `validate` does. Without a target it has only the ``expected_rate``.

        ``weight`` is that of the accepted rows, and ``expected_rate`` their mean probability.
        ``rejected_event_rate`` is the event rate of the other rows, and ``events_rejected`` their
        share of all events.
        """
        return decisions.cutoffs(self._census(None, None), Data(X, y, sample_weight))

    def selection(self) -> Report:
        """A row per input column, with whether it is ``kept`` and, if not, the ``reason``.

        A column that the joint model left in one bin shows the ``iv`` of its tenths or levels, less
        what chance gives, or 0 if a test at the level 0.001 finds no difference among them.
        """
        return selection.selection_table(self.card_, self.review_.dropped)

    def coefficients(self) -> Report:
        """The regression's coefficients, with ``standard_error``, ``p_value`` and ``vif``.

        A column on its own would have 1, and a negative one has the wrong sign. The p-value
        tests whether the column adds to the others, and is not flattered by the choice of bins.

        It is the greater of Wald's p-value and that of a score test on the column's tenths or
        levels, which no target chose. The standard error is Wald's, for the given weights of
        evidence, and ``vif`` is the variance inflation.

        A line for missing or special values is *light* if it has fewer than 30 rows, or too few to
        expect 5 of the rarer class. Its weight of evidence is multiplied by min(1, rows / 30) and
        by max(0, 1 − 1 / G), where G is its deviance from the overall event rate. A coefficient
        gets a normal prior with mean 1 and variance 1 if its column has a light line, or fewer than
        two lines with both classes. If several columns together separate the classes, all get it.
        """
        check_is_fitted(self)
        if not self.review_.coefficients:
            raise ValueError(
                "this card has the joint model's terms, and no coefficients. For a regression "
                "on the same bins, fit Scorecard(card.discretizer_, regression=True)."
            )
        return coefficient_table(self.review_.coefficients)

    def select(self, columns: Sequence[ColumnKey]) -> Discretizer:
        """The fitted bins of only these columns, to export or to fit another scorecard on."""
        return self._discretizer().select(columns)

    def stability(
        self,
        X: Any,
        column: ColumnKey | None = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
    ) -> Report:
        """As `Discretizer.stability`, with a row for the score.

        Each column's ``points_shift`` is how far it has moved the mean score.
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
        """As `Discretizer.validate`, with how the scores rank and what they expect.

        In a file, more than about 260,000 distinct scores of a card that is not rounded are pooled,
        on a grid of at most 1/65,000 of their range.
        """
        return validation.report(self._census(by, every), Data(X, y, sample_weight))

    def cut_intervals(
        self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any
    ) -> CutIntervals:
        """As `Discretizer.cut_intervals`, for every binned column. Refits have no pairs."""
        return self._discretizer().cut_intervals(X, y, sample_weight, **options)

    def significance(
        self, X: Any, y: Any = None, sample_weight: Any = None, **options: Any
    ) -> Report:
        """As `Discretizer.significance`, for every column that was binned."""
        return self._discretizer().significance(X, y, sample_weight, **options)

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
        """As `Discretizer.report`, with the points, and how the columns were chosen."""
        write_page(path, self._census(by, every), Data(X, y, sample_weight), self._model_reports())

    def _model_reports(self) -> list[Report]:
        reports = [] if self.card_.grades is None else [self.master_scale()]
        reports.append(self.selection())
        return [*reports, self.coefficients()] if self.review_.coefficients else reports

    def _census(self, by: Any, every: Every | None) -> Census:
        card, weight_type = self.card_, weight_type_of(self.discretizer_, self.weight_type)
        return Census(card.binning, card, by, every, weight_type)

    # Printing, pickling and scikit-learn.

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        grades = "" if self.card_.grades is None else f"\n\n{self.master_scale()!r}"
        return f"{self.table()!r}{grades}"

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__() and not self.review_.stores_all_bins:
            state["discretizer_"] = stored_bins(self)
            state["review_"] = self.review_._replace(stores_all_bins=True)
            if given_bins(self.discretizer) is not None:
                state["discretizer"] = discretizing.like(self.discretizer, state["discretizer_"])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _skl2onnx.register_if_imported(type(self))

    def __sklearn_clone__(self) -> Self:
        unfitted = super().__sklearn_clone__()
        if self._inherited_edits:
            vars(unfitted)["_inherited_edits"] = self._inherited_edits
        pass_on_drops(unfitted, self._dropped())
        return unfitted

    def __sklearn_is_fitted__(self) -> bool:
        return "_card" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        _skl2onnx.register_if_imported(type(self))
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    onnx_parser = _skl2onnx.parser_of
    onnx_shape_calculator = _skl2onnx.shape_calculator_of
    onnx_converter = _skl2onnx.converter_of


def keep_edits(scorecard: Scorecard) -> None:
    """Makes its later fits, and those of its clones, keep the edits of its fitted bins."""
    bins = scorecard.discretizer_
    if given_bins(scorecard.discretizer) is not None:
        scorecard.discretizer = discretizing.like(scorecard.discretizer, bins)
    elif edited := {name: old for name, old in bins.partitions_.items() if old.edits}:
        vars(scorecard)["_inherited_edits"] = edited
    else:
        # The only edited column may have been dropped.
        vars(scorecard).pop("_inherited_edits", None)


def stored_bins(scorecard: Scorecard) -> Discretizer:
    """The levels and cuts of a column that does not score are nobody's business.

    They stay if the card's next fit would otherwise undo an edit.
    """
    scoring, bins = scorecard.binning_, scorecard.discretizer_
    needed = {*scoring.partitions, *vars(scorecard).get("_inherited_edits", ())}
    kept = [name for name in bins.partitions_ if name in needed]
    if scorecard.review_.stores_all_bins or len(kept) == len(bins.partitions_):
        return bins
    return bins.select([*kept, *scoring.schema.withheld])


def _recounted(bins: Discretizer, rows: TrainingRows) -> Discretizer:
    binning = for_event(bins.binning_, rows.first.classes, rows.event)
    return holding(bins, passes.recounted(binning, rows))


def _reviewed(
    card: Card, binning: Binning, reasons: Mapping[str, str], rows: TrainingRows
) -> tuple[Card, dict[str, DroppedColumn]]:
    """The last pass finds the bands, and what the card says of the columns that it lacks."""
    partitions = binning.partitions
    dropped = {
        name: DroppedColumn(
            why, information_value(partitions[name]) if name in partitions else None
        )
        for name, why in reasons.items()
    }
    # One bin from a joint fit does not show that a column tells nothing on its own.
    uncut = [
        name
        for name, bins in partitions.items()
        if name in dropped and binning.setups[name].joint and bins.n_bins == 1 and not bins.edits
    ]
    cells = {
        name: replace(bins, event=card.event)
        for name, bins in rows.cells(binning, uncut).items()
        if selection.differ_in_risk(bins)
    }
    scores, expected = passes.scored(card, cells, rows)
    dropped |= {name: selection.uncut(bins, expected[name]) for name, bins in cells.items()}
    bands = scores.bands(card.event)
    if bands.ks > 1 - 1e-12:
        warn("The scores separate the two classes perfectly. A column may give the target away.")
    distribution = Distribution.of(*scores, card.is_integer)
    return replace(card, bands=bands, distribution=distribution), dropped
