"""What the joint estimators share: their parameters, their fit and their edits."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _sklearn
from cutwise._additive.model import AdditiveModel, Term
from cutwise._additive.predictor import Predictor
from cutwise._binning import edits, frames
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._data.kinds import Values
from cutwise._data.labels import as_vector
from cutwise._data.levels import plain_level
from cutwise._data.schema import DROPPED, Schema, role_values
from cutwise._data.survival import Survival, check_types
from cutwise._data.table import Input, Table, check_shape
from cutwise._data.target import Target
from cutwise._defaults import DEFAULT_MAX_PAIRS, DEFAULT_PENALTY
from cutwise._discretizers.base import pass_on, pass_on_drops, plan_of, schema_of
from cutwise._discretizers.columns import by_name
from cutwise._discretizers.multivariate import JointDiscretizer
from cutwise._discretizers.table import TableDiscretizer
from cutwise._encodings.lookups import Ordinal
from cutwise._fitting.cells import first_of, total_over
from cutwise._fitting.counting import Data, training_rows
from cutwise._fitting.fit import fit_alone
from cutwise._fitting.joint import Cells, Design, Joint, fit_joint
from cutwise._fitting.joint_rows import spans_in
from cutwise._fitting.plan import Found, Plan
from cutwise._fitting.refit import refit_joint, with_counts
from cutwise._fitting.terms import baseline_of, finished
from cutwise._messages import called
from cutwise._models.base import Model, check_training_source
from cutwise._models.edits import (
    Change,
    Editable,
    pairs_after,
    really_changed,
    require_rows,
    with_bins_of,
    without_column,
)
from cutwise._models.joint.copies import copies_among
from cutwise._models.joint.spans import span_column, without_spans
from cutwise._models.pairing import GivenPairs, asked_pairs
from cutwise._models.scoring import of_all_rows, rows_to_score
from cutwise._pickling import pickled_as
from cutwise._plots.page import write_page
from cutwise._reports import quality, rules, stability, terms
from cutwise._reports.counting import Census
from cutwise._reports.quality import ModelValidation
from cutwise._reports.report import Report
from cutwise._sources.base import Source
from cutwise._sources.choice import source_of, source_type
from cutwise._types import ColumnKey, Every, Floats, Special, TargetType, Trend, Unseen, WeightType
from cutwise.export import _skl2onnx

NO_EFFECT = "it adds nothing to the other columns"
# The parameters that mean what they do on a TableDiscretizer.
_OF_TABLE = (
    *("per_column", "columns", "exclude", "special", "categorical", "min_level_size"),
    *("max_bins", "min_bin_size", "missing", "unseen", "weight_type", "n_jobs"),
)
_NO_BINS: Mapping[str, Bins] = MappingProxyType({})
_N_INSPECTED = 100


class Scored(NamedTuple):
    """Some rows that have a weight above 0."""

    sums: Floats
    target: Target
    weights: Any
    spans: Any


@pickled_as("JointModel")
@dataclass(repr=False, eq=False)
class JointModel(Editable, Model):
    """The base of `JointClassifier`, `JointRegressor` and `JointSurvival`.

    A prediction comes from an intercept and a few *terms*. Each gives a number to every bin of one
    column, or to every cell of a grid over two. It takes a raw table of numbers, categories and
    times, and leaves out identifiers and the columns that add nothing.

    Parameters
    ----------
    pairs
        ``"auto"`` searches for pairs of columns, and keeps those that pass a test. None fits no
        pairs, and a list of pairs of names fits just those.
    max_pairs
        The most pairs that the search may add.
    fuzzy
        Whether columns of numbers get triangular fuzzy sets in place of intervals. Their terms are
        then broken lines without jumps.
    penalty, trend
        As in `JointDiscretizer`. A trend holds for the whole model, pairs included.
    max_bins, min_bin_size
        As in `JointDiscretizer`, for each column in each term.
    per_column
        A dict from a column to its cuts or groups, or as in `TableDiscretizer`. A pair may only
        join such bins.
    columns, exclude, special, categorical, min_level_size, unseen, weight_type, n_jobs
        As in `TableDiscretizer`.
    missing
        ``"bin"`` gives missing values a term, ``"merge"`` puts them in the bin most like them,
        and ``"error"`` refuses them.

    Examples
    --------
    >>> from cutwise import JointRegressor
    >>> isinstance(JointRegressor(), JointModel)
    True
    """

    pairs: GivenPairs = "auto"
    max_pairs: int = DEFAULT_MAX_PAIRS
    fuzzy: bool = False
    _: KW_ONLY
    penalty: float = DEFAULT_PENALTY
    trend: Trend | Mapping[Any, Trend | None] | None = None
    max_bins: int | None = None
    min_bin_size: float | Literal["auto"] | None = None
    per_column: Mapping[Any, Any] | None = None
    columns: Sequence[ColumnKey] | None = None
    exclude: Sequence[ColumnKey] | None = None
    special: Special = None
    categorical: Sequence[ColumnKey] | None = None
    min_level_size: float = 10
    missing: Literal["bin", "merge", "error"] = "bin"
    unseen: Unseen = "bin"
    weight_type: WeightType = "auto"
    n_jobs: int | None = -1

    _target_type: ClassVar[TargetType] = "continuous"
    # What a row's span is, for messages and for the reason why its column is no feature.
    _span_role: ClassVar[str] = "exposure"
    # The edited bins that a clone keeps in its fits.
    _inherited_edits = _NO_BINS

    # What a kind of target defines.

    def _design(self, has_spans: bool) -> Design:
        """The family, or how it is chosen."""
        return Design()

    def _table(self) -> TableDiscretizer:
        """The discretizer whose plan it follows."""
        method = JointDiscretizer(self.penalty, self.trend)
        check.choice("missing", self.missing, ["bin", "merge", "error"])
        settings = {name: getattr(self, name) for name in _OF_TABLE}
        return TableDiscretizer(method, kinds="all", target_type=self._target_type, **settings)

    def _check_target(self, bins: Bins) -> None:
        """Refuses a target that this estimator cannot model."""

    # Fitting.

    def _fit(self, X: Any, y: Any, sample_weight: Any, spans: Any = None) -> Self:
        source, table = source_of(X, y, sample_weight), self._table()
        check_shape(source.head.n_rows, len(source.head.labels), int(source.has_rows_in_head))
        check_training_source(source)
        if self._span_role == "time":
            check_types(Survival(spans, source.y), source.head)
        design = self._design(spans is not None)._replace(fuzzy=check.flag("fuzzy", self.fuzzy))
        schema = replace(schema_of(table, source), in_model=True, dropped=self._dropped())
        source.schema = schema
        if spans is not None:
            design = design._replace(span=span_column(source, self._span_role, spans))
            schema = without_spans(schema, source, self._span_role, spans)
        asked_pairs(self.pairs, self.max_pairs, schema, schema.names)
        pass_on(table, self._edited_bins())
        # One pass counts the terms' rows.
        source.n_reserved = 1
        # The schema has compared the columns only with a target whose values are at hand.
        is_compared = source.has_rows_in_head and not isinstance(source.y, str)
        plan = self._plan(table, schema)
        if not is_compared or spans is not None or source.weights is not None:
            schema = self._without_copies(plan, source, design.span)
            if schema != plan.schema:
                plan = self._plan(table, schema)
        plan, cells, _ = fit_alone(plan, source, is_fine=True)
        cells = self._with_rules(cells, schema)
        self._check_target(first_of(cells.partitions))
        pairs, max_pairs = asked_pairs(self.pairs, self.max_pairs, schema, cells.partitions)
        joint = fit_joint(
            cells, source, design._replace(pairs=pairs, max_pairs=max_pairs, is_fine=True)
        )
        binning = plan.fitted(Found(joint.partitions)).binning
        binning = replace(binning, setups={name: cells.setups[name] for name in binning.partitions})
        predictor = _predictor(joint, binning, source, design.span, spans)
        self.predictor_ = replace(predictor, byte_labels=_byte_labels(source, joint))
        return self

    def _plan(self, table: TableDiscretizer, schema: Schema) -> Plan:
        plan, title = plan_of(table, schema), type(self).__name__
        if self._span_role == "time" and (leaks := plan.kinds.keys() & schema.withheld):
            name = min(leaks)
            raise ValueError(
                f"column {name!r} cannot be a feature, as {dict(schema.left_out)[name]}"
            )
        recipes = [recipe._replace(title=title) for recipe in plan.recipes]
        if self._target_type != "continuous":
            recipes = [recipe._replace(takes="classes") for recipe in recipes]
            plan = plan._replace(for_amounts=None)
        return plan._replace(title=title, recipes=recipes)

    def _without_copies(self, plan: Plan, source: Source, span: str | None) -> Schema:
        schema, suspects = plan.schema, plan.suspects
        names = [name for name, kind in plan.kinds.items() if kind == "number" and name in suspects]
        if self._target_type == "continuous" and names:
            copies = copies_among(names, source, span)
            for role, found in zip(("target", self._span_role), copies, strict=True):
                for name in found:
                    schema = schema.withholding(name, role)
        return schema

    def _with_rules(self, cells: Cells, schema: Schema) -> Cells:
        """A column whose bins are given has its trend too. All are encoded as their codes."""
        trends = by_name(schema, "trend", self.trend) if isinstance(self.trend, Mapping) else {}
        setups, given = {}, dict(cells.given)
        for name, setup in cells.setups.items():
            trend = trends.get(name) if isinstance(self.trend, Mapping) else self.trend
            if trend is not None:
                check.choice("trend", trend, get_args(Trend))
            rule = setup.joint or {
                "penalty": check.real("penalty", self.penalty, 0, 1e100),
                "limits": {},
                "trend": trend,
            }
            missing = "bin" if setup.encoding.missing == "propagate" else setup.encoding.missing
            setups[name] = setup.encoded_by(Ordinal(missing))._replace(sets=None, joint=rule)
            if name in given:
                given[name] = replace(given[name], sets=None)
        return cells._replace(setups=setups, given=given)

    @property
    def predictor_(self) -> Predictor:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._predictor

    @predictor_.setter
    def predictor_(self, predictor: Predictor) -> None:
        schema = predictor.binning.schema
        _sklearn.record_columns(self, schema.names, schema.named)
        self._predictor = predictor

    @property
    def binning_(self) -> Binning:
        return self.predictor_.binning

    @property
    def terms_(self) -> list[Term]:
        """The terms, with the most important first."""
        return list(self.predictor_.model.terms)

    @property
    def intercept_(self) -> Any:
        """What the terms add to: a number, or one for each of more than two classes."""
        intercept = self.predictor_.model.intercept
        return intercept.copy() if len(intercept) > 1 else float(intercept[0])

    @property
    def n_cells_(self) -> int:
        """The size of the model: the cells that hold training rows, in all terms that vary."""
        return sum(term.n_cells for term in self.terms_)

    @property
    def partitions_(self) -> dict[str, Any]:
        """The bins of the main term of each column that the model reads."""
        return self.binning_.partitions_dict

    # Predicting.

    def _sums(self, X: Any) -> Floats:
        predictor = self.predictor_
        (sums,) = of_all_rows(predictor.binning, X, partial(_sums, predictor))
        return sums

    def _later_spans(self, source: Source, spans: Any) -> Any:
        """Those of rows that come with a target. A column that the fit named need not be again."""
        fitted = self.predictor_
        if spans is None and fitted.span is not None and fitted.span in source.head.labels:
            return fitted.span
        if spans is None and fitted.has_spans:
            raise _no_exposure()
        if spans is not None and not fitted.has_spans:
            raise ValueError(f"the fit had no {called.exposure}, so these rows may have none")
        return spans

    def _scored(self, data: Data, spans: Any = None) -> list[Scored]:
        """Part by part."""
        predictor = self.predictor_
        if data.y is None:
            raise ValueError("score requires y to be passed, but the target y is None")
        source = rows_to_score(predictor.binning, *data)
        span = span_column(source, self._span_role, self._later_spans(source, spans))
        measure = total_over(predictor.binning.partitions, partial(_scored, predictor, span), span)
        # These rows may have a class that training lacked.
        return source.run(replace(measure, reading=measure.reading._replace(known=None)))

    def explain(self, X: Any) -> Any:
        """Each row's part from each term. With `intercept_`, they sum to the model's score.

        A table gives a table of its own kind, with a column per term, or with more than two
        classes per term and class. Anything else gives an array by row, term and any class.
        """
        predictor = self.predictor_
        parts = np.stack(of_all_rows(predictor.binning, X, partial(_parts, predictor)), axis=1)
        given = Input(X) if source_type(X).is_whole else None
        if given is None or given.library is None:
            return parts
        names, outputs = list(predictor.model.by_name), predictor.model.family.outputs
        if len(outputs) > 1:
            names = [f"{name}: {label}" for name in names for label in outputs]
        piece = parts.reshape(len(parts), len(names)), list(range(len(names)))
        return frames.assemble(given.library, names, [piece], given.native)

    # Reading.

    def table(self, term: ColumnKey | Sequence[ColumnKey] | None = None) -> Report:
        """A row for each cell of one term or of all, with its ``value`` and its training rows.

        A pair is named like ``"age × job"`` or ``("age", "job")``, and prints as grids.

        ``low`` and ``high`` are the 95% interval of the value, or of any ``factor`` or
        ``hazard_ratio``. ``weight``, ``share`` and ``observed`` describe the training rows. A label
        has room for eight levels, and the notes of one column's table list longer groups whole.
        """
        return terms.table(self.predictor_, term)

    def overview(self) -> Report:
        """A row per term, by ``importance``, with its ``least`` and ``greatest`` printed number."""
        return terms.overview(self.predictor_)

    def selection(self) -> Report:
        """A row per input column, with whether it is ``kept`` and, if not, the ``reason``."""
        return terms.selection(self.predictor_)

    def rules(self, term: ColumnKey | Sequence[ColumnKey] | None = None) -> Report:
        """A ``rule`` for each cell of one term or of all, as in ``IF hour is low THEN +0.3``.

        Fuzzy sets have the names that you gave them, or else words such as low and high.
        """
        return rules.report(self.predictor_, term)

    def stability(
        self,
        X: Any,
        column: ColumnKey | None = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
        exposure: Any = None,
    ) -> Report:
        """As `Discretizer.stability`, with rows for the pairs and for the sum of all terms.

        A term's ``shift`` is how far its mean has moved. After a fit with exposures that needs
        theirs, which is by default the column that held it then.

        Pairs have no ``psi`` after such a fit. With more than two classes, ``shift`` is that of the
        logit which has moved most.
        """
        census = self._census(X, by, every, exposure)
        return stability.report(census, Data(X, None, sample_weight), column)

    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
        exposure: Any = None,
    ) -> ModelValidation:
        """How well it predicts these rows, by the measures that suit its target.

        ``y`` and ``exposure`` are as in `fit`, and by default the columns that the fit named.
        ``by`` and ``every`` give a row for each period, as in `stability`.

        To rank the rows, this process holds the prediction, target, weight and any exposure or time
        of each. `ModelValidation` lists the measures.
        """
        census, data = self._judging(Data(X, y, sample_weight), by, every, exposure)
        self._require_spans(census)
        return quality.report(census, data)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        by: Any = None,
        every: Every | None = None,
        exposure: Any = None,
    ) -> None:
        """Write one HTML file with every term's plot and numbers.

        With new rows it has their `stability` and, if they have a target, opens with what
        `validate` finds.
        """
        census, data = self._judging(Data(X, y, sample_weight), by, every, exposure)
        if X is not None and y is not None:
            self._require_spans(census)
        write_page(path, census, data)

    def _judging(
        self, data: Data, by: Any, every: Every | None, exposure: Any
    ) -> tuple[Census, Data]:
        """For new rows that may have a target."""
        return self._census(data.X, by, every, exposure), data

    def _require_spans(self, census: Census) -> None:
        if census.lacks_spans:
            raise _no_exposure()

    def _census(self, X: Any, by: Any, every: Every | None, exposure: Any) -> Census:
        predictor = self.predictor_
        if exposure is not None and (X is None or not predictor.has_exposure):
            raise ValueError(f"{called.exposure} is for new rows, after a fit that had one")
        may_be_there = exposure is None and X is not None and predictor.has_exposure
        if may_be_there and predictor.span in source_of(X).head.labels:
            exposure = predictor.span
        return Census(predictor.binning, None, by, every, self.weight_type, predictor, exposure)

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return terms.sheet(self.predictor_).as_text()

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return f"<pre>{html.escape(repr(self))}</pre>"
        return terms.sheet(self.predictor_, is_wide=True).as_html()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self._repr_html_()}

    def transform_one(self, row: Mapping[Any, Any], *, explain: bool = False) -> dict[str, Any]:
        """The ``prediction`` for one dict, and any probabilities, named as in the exports.

        Values are found by name, other keys are ignored, and None is a missing value. ``explain``
        adds each term's part, as ``age_part``.
        """
        return self.predictor_.predict_one(row, None, explain)

    # Edits.

    @property
    def edits_(self) -> tuple[edits.Edit, ...]:
        """The edits of its bins: column by column, and within a column oldest first."""
        return edits.edits_of(self.binning_)

    def forget_edits(self) -> Self:
        """A copy with the same terms and an empty `edits_`. Its next `fit` starts afresh."""
        if not self.__sklearn_is_fitted__():
            afresh = clone(self)
        else:
            binning = _as_read(edits.forgotten(self.binning_), self.predictor_.model)
            model = with_bins_of(self.predictor_.model, binning)
            afresh = self._holding(replace(self.predictor_, binning=binning, model=model))
        vars(afresh).pop("_inherited_edits", None)
        pass_on_drops(afresh, ())
        return afresh

    def _refitted(self, change: Change, data: Data, spans: Any = None) -> Self:
        old = self.predictor_
        changed = really_changed(old.binning, change(old.binning))
        require_rows(data.X)
        binning, names = old.binning.with_partitions(changed), list(old.binning.partitions)
        source, reading = training_rows(binning, data, names)
        spans = self._later_spans(source, spans)
        design = Design(
            old.model.family, is_fine=True, span=span_column(source, self._span_role, spans)
        )
        binning = with_counts(binning, names, source, reading)
        joint = refit_joint(binning, source, design._replace(pairs=pairs_after(old.model, changed)))
        binning = replace(binning, partitions=joint.partitions)
        predictor = _predictor(joint, binning, source, design.span, spans)
        return self._holding(replace(predictor, byte_labels=old.byte_labels))

    def _without(self, column: ColumnKey) -> Self:
        old = self.predictor_
        name, schema = edits.column_to_drop(old.binning, column), old.binning.schema
        kept = [other for other in old.binning.partitions if other != name]
        schema = replace(schema.after_fit(kept, [(name, DROPPED)]), dropped=(*schema.dropped, name))
        binning = replace(old.binning.of_columns(kept), schema=schema)
        return self._holding(replace(old, binning=binning, model=without_column(old.model, name)))

    def _dropped(self) -> tuple[str, ...]:
        """The columns that a fit leaves out."""
        if self.__sklearn_is_fitted__():
            return self.binning_.schema.dropped
        return vars(self).get("_inherited_drops", ())

    def _renamed(self, change: Change) -> Self:
        old = self.predictor_
        binning = old.binning.with_partitions(change(old.binning))
        return self._holding(replace(old, binning=binning, model=with_bins_of(old.model, binning)))

    def _holding(self, predictor: Predictor) -> Self:
        copy = clone(self)
        copy.predictor_ = predictor
        return copy

    def _edited_bins(self) -> dict[str, Bins]:
        """The bins that a fit keeps. Sets that were only named are found anew."""
        if not self.__sklearn_is_fitted__():
            return dict(self._inherited_edits)
        partitions = self.binning_.partitions.items()
        return {name: bins for name, bins in partitions if bins.edits and bins.sets is None}

    # scikit-learn.

    def __sklearn_clone__(self) -> Self:
        unfitted = super().__sklearn_clone__()
        if edited := self._edited_bins():
            vars(unfitted)["_inherited_edits"] = edited
        pass_on_drops(unfitted, self._dropped())
        return unfitted

    def __sklearn_is_fitted__(self) -> bool:
        return "_predictor" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _skl2onnx.register_if_imported(type(self))

    def __sklearn_tags__(self) -> Tags:
        _skl2onnx.register_if_imported(type(self))
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "error"
        tags.target_tags.required = True
        return tags

    onnx_parser = _skl2onnx.parser_of
    onnx_shape_calculator = _skl2onnx.shape_calculator_of
    onnx_converter = _skl2onnx.converter_of


def _no_exposure() -> ValueError:
    return ValueError(
        f"the fit had an {called.exposure}, so these rows need theirs. Pass "
        f"{called.exposure}, or {called.exposure}=1 if the target is per unit already."
    )


def _as_read(binning: Binning, model: AdditiveModel) -> Binning:
    """The levels and cuts of a column that is neither read nor edited are nobody's business."""
    schema, partitions = binning.schema, binning.partitions
    kept = [name for name, bins in partitions.items() if name in model.columns or bins.edits]
    unused = [(name, NO_EFFECT) for name in partitions if name not in kept]
    return replace(binning.of_columns(kept), schema=schema.after_fit(kept, unused))


def _predictor(
    joint: Joint, binning: Binning, source: Source, span: str | None, spans: Any
) -> Predictor:
    binning, model = finished(joint, binning, source, span)
    binning = _as_read(binning, model)
    baseline = (
        baseline_of(model, binning, source, span) if span and model.family.has_times else None
    )
    return Predictor(
        binning, model, span is not None, spans if isinstance(spans, str) else None, baseline
    )


def _byte_labels(source: Source, joint: Joint) -> tuple[bytes, ...] | None:
    classes = first_of(joint.partitions).classes
    if classes is None or not source.has_rows_in_head:
        return None
    labels = as_vector(role_values(source.head, source.y, None)[0], source.head.n_rows)
    if not any(isinstance(label, bytes) for label in labels[:_N_INSPECTED]):
        return None
    given = {plain_level(label): bytes(label) for label in set(labels) if isinstance(label, bytes)}
    return tuple(given[label] for label in classes) if given.keys() >= set(classes) else None


def _scored(predictor: Predictor, span: str | None, table: Table, target: Target) -> list[Scored]:
    sums, spans = predictor.sums(table.by_name), spans_in(table, span)
    if target.weights is None:
        return [Scored(sums, target, np.ones(len(sums)), spans)]
    rows = np.flatnonzero(target.weights)
    target, spans = target.of_rows(rows, len(rows)), None if spans is None else spans[rows]
    return [Scored(sums[rows], target, target.weights, spans)]


def _sums(predictor: Predictor, columns: Mapping[str, Values]) -> list[Floats]:
    return [predictor.sums(columns)]


def _parts(predictor: Predictor, columns: Mapping[str, Values]) -> list[Floats]:
    return list(predictor.parts(columns))
