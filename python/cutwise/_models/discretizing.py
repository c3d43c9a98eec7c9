"""The one rule for a model's ``discretizer=``. docs/networks.md states it."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self, TypeAlias, cast

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._data.table import Input, are_names
from cutwise._data.target import Reading
from cutwise._discretizers import base
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.columns import by_name, named_columns
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import TableDiscretizer, configured, settings_of
from cutwise._fitting.fit import first_pass
from cutwise._fitting.plan import Plan, plan_of_cells
from cutwise._fitting.screening import IDENTIFIER, screened
from cutwise._fitting.tallies import Tally
from cutwise._models.base import Model
from cutwise._sklearn import unfrozen
from cutwise._sources.base import Source
from cutwise._sources.memory import RowsInMemory
from cutwise._types import MethodName, WeightType

GivenDiscretizer: TypeAlias = MethodName | Discretizer | FrozenEstimator | None


class ModelOnBins(Model):
    """A model that takes a discretizer."""

    discretizer: GivenDiscretizer

    def __sklearn_clone__(self) -> Self:
        unfitted = super().__sklearn_clone__()
        if isinstance(self.discretizer, Discretizer) and keeps_bins_in_folds(self.discretizer):
            unfitted.discretizer = deepcopy(self.discretizer)
        return unfitted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = getattr(unfrozen(self.discretizer), "missing", "bin") != "error"
        return tags


def discretizer_for(given: GivenDiscretizer, default: MethodName | Discretizer) -> Discretizer:
    """The user's own discretizer if it is fitted, and otherwise a new table to fit on classes."""
    if (bins := given_bins(given)) is not None:
        return bins
    method = default if given is None else given
    if isinstance(method, str):
        table = TableDiscretizer(cast(MethodName, check.choice("discretizer", method, methods())))
    elif base.is_method(method):
        table = TableDiscretizer(clone(method))
    elif isinstance(method, TableDiscretizer):
        table = clone(method)
    else:
        wanted = 'a name such as "mdlp", or a cutwise discretizer, which may be fitted and frozen'
        raise TypeError(check.refusal("discretizer", wanted, given))
    # A subclass's constructor may name only some parameters, so set_params could refuse them.
    table.target_type = "classes"
    if table.kinds is None:
        table.kinds = "all"
    return table


def given_bins(given: GivenDiscretizer) -> Discretizer | None:
    """The user's discretizer, if it is fitted already."""
    bins = unfrozen(given)
    if not isinstance(bins, Discretizer):
        return None
    if bins.__sklearn_is_fitted__():
        return bins
    if isinstance(given, FrozenEstimator):
        check_is_fitted(bins)
    return None


def keeps_bins_in_folds(given: GivenDiscretizer) -> bool:
    """Fitted bins may have seen the held-out rows, so folds find them anew where a fit can.

    No fit can find edited bins again, nor the columns that were selected along with the edits.
    """
    bins = given_bins(given)
    return bins is not None and (isinstance(given, FrozenEstimator) or bool(base.edited_bins(bins)))


def weight_type_of(bins: Discretizer, declared: WeightType) -> WeightType:
    return base.inherited(bins, "weight_type") if declared == "auto" else declared


# Fitting it on rows in memory.


def fitted_discretizer(
    given: GivenDiscretizer,
    schema: Schema,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    **settings: Any,
) -> Discretizer:
    """A copy of the given bins, or else a fit with these settings. The default is μFCM.

    ``schema`` is that of ``X`` as a mixed table.
    """
    chosen = discretizer_for(given, "mufcm")
    if chosen.__sklearn_is_fitted__():
        binning = chosen.binning_
        return base.holding(chosen, replace(binning, schema=binning.schema.with_roles_of(schema)))
    assert isinstance(chosen, TableDiscretizer)
    for name, value in settings.items():
        setattr(chosen, name, value)
    if not isinstance(given, TableDiscretizer):
        chosen = _suited(chosen, RowsInMemory(X).with_roles(y, sample_weight), schema, settings)
    return base.fit_for_model(chosen, X, y, sample_weight)


def _suited(
    table: TableDiscretizer, source: Source, schema: Schema, settings: dict[str, Any]
) -> Discretizer:
    """The table's method alone if it can bin every column, or else the table."""
    method = configured(table.method, {"target_type": "classes", **settings}, {})
    options = {"special": base.inherited(method, "special"), "weight_type": method.weight_type}
    numbers = {"number", "objects"}
    cuts = getattr(method, "cuts", None)
    if cuts is not None or getattr(method, "centers", None) is not None:
        # The user's cuts and centres are numbers, also for booleans and numbered categories.
        numbers |= {"flag", "coded"}
    # A method alone would only list the columns that it should leave out.
    is_numbers = set(schema.kinds) <= numbers and not roles_among(schema)
    if is_numbers and not usable_plan(source, **options, kinds="all").left_out:
        return method
    has_categories = any(held and KINDS[held] == "category" for held in schema.kinds)
    if has_categories and not base.traits_of(method).supervised:
        # Without the classes, a method could only keep the commonest levels and pool the rest.
        # But a column that per_column names is binned even if it is an identifier.
        kinds = usable_plan(source, **options, kinds="all").kinds
        grouped_by_user = by_name(schema, "cuts", cuts) if isinstance(cuts, Mapping) else {}
        table.per_column = {
            name: "mdlp"
            for name in schema.names
            if kinds.get(name) == "category" and name not in grouped_by_user
        }
    return table


# The columns that no model may use.


def usable_plan(source: Source, **options: Any) -> Plan:
    """A table's plan with these options, less the identifiers and the target, which it lists."""
    table = TableDiscretizer("width", target_type="classes", **options)
    plan = base.plan_of(table, replace(base.schema_of(table, source), in_model=True))
    return screened(plan, first_pass(plan, source, plan.reading()))


def usable_columns(
    bins: Discretizer, source: Source, weight_type: WeightType, excluded: Collection[str] = ()
) -> list[str]:
    """Those of the user's fitted bins. The excluded ones are not read."""
    barred = roles_among(source.mixed_schema()).union(excluded)
    names = [name for name in bins.partitions_ if name not in barred]
    if not names:
        return []
    binning = bins.binning_.of_columns(names)
    plan = plan_of_given(binning, weight_type)
    first = first_pass(plan, source, Reading("classes", True, True))
    reasons = given_leaks(bins, binning, first, weight_type)
    return [name for name in names if name not in reasons]


def plan_of_given(binning: Binning, weight_type: WeightType) -> Plan:
    """It suspects every column, since the bins may have been fitted for another target."""
    plan = plan_of_cells(binning, binning.partitions, weight_type)
    return plan._replace(unnamed=None, as_levels=frozenset(binning.partitions))


def given_leaks(
    bins: Discretizer,
    binning: Binning,
    first: Tally,
    weight_type: WeightType,
    named: Collection[str] = (),
) -> dict[str, str]:
    """The given columns whose rows show them to be the target, or identifiers that nobody named."""
    reasons = screened(plan_of_given(binning, weight_type), first).left_out
    if isinstance(bins, TableDiscretizer):
        named = {*named, *named_columns(settings_of(bins), binning.schema)[0]}
    return {
        name: reason
        for name, reason in reasons
        if not (reason.startswith(IDENTIFIER) and (name in named or binning.partitions[name].edits))
    }


def roles_among(schema: Schema) -> set[Any]:
    """The columns that hold the target or the weights. Given bins may be theirs too."""
    return {*schema.roles, *schema.withheld}


def positions_in(given: Input, schema: Schema) -> dict[str, int]:
    """Where each feature is that the table has."""
    if schema.named and are_names(given.labels):
        return {name: at for at, name in enumerate(given.labels) if name in schema.positions}
    schema = schema.as_in(given)
    return dict(zip(schema.names, schema.selected_in(given), strict=False))
