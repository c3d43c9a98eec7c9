"""The discretizer that a scorecard's parameters ask for, and the columns that it leaves out."""

from collections.abc import Collection, Mapping
from typing import Any, cast

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._discretizers.base import Discretizer, is_method
from cutwise._discretizers.columns import find_all, named_columns
from cutwise._discretizers.joint import JointDiscretizer
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import TableDiscretizer, settings_of
from cutwise._fitting.plan import Plan
from cutwise._fitting.screening import IDENTIFIER, screened
from cutwise._models.scorecard.passes import TrainingRows, plan_of_cells
from cutwise._types import MethodName, WeightType

DEFAULT_BINS: dict[str, Any] = {"trend": "unimodal", "min_bin_size": "auto"}
_PLURALS = {"number": "numbers", "category": "categories", "time": "times"}


def given_bins(discretizer: Any) -> Discretizer | None:
    """The user's discretizer, if it is fitted already."""
    if isinstance(discretizer, FrozenEstimator):
        check_is_fitted(discretizer := discretizer.estimator)
    is_given = isinstance(discretizer, Discretizer) and discretizer.__sklearn_is_fitted__()
    return discretizer if is_given else None


def like(given: Any, bins: Discretizer) -> Discretizer | FrozenEstimator:
    """Other bins, frozen if the given ones are."""
    return FrozenEstimator(bins) if isinstance(given, FrozenEstimator) else bins


def bins_to_fit(settings: Mapping[str, Any]) -> Discretizer:
    """The given bins, or else a new table. ``settings`` are a scorecard's parameters."""
    method = settings["discretizer"]
    if (given := given_bins(method)) is not None:
        for name in ("special", "categorical"):
            if settings[name] is not None:
                raise ValueError(
                    f"{name} says how to bin, but the discretizer is fitted and keeps its bins. "
                    f"Set {name} on the discretizer, and fit that again."
                )
        return given
    table = _new_table(method)
    # A subclass's constructor may name only some parameters, so set_params could refuse them.
    table.target_type = "classes"
    if table.kinds is None:
        table.kinds = "all"
    for name in ("pos_label", "columns", "special"):
        if settings[name] is not None:
            setattr(table, name, settings[name])
    for name in ("exclude", "categorical"):
        if settings[name] is not None:
            earlier = [] if getattr(table, name) is None else getattr(table, name)
            setattr(table, name, [*check.one_or_many(earlier), *check.one_or_many(settings[name])])
    if settings["weight_type"] != "auto":
        table.weight_type = settings["weight_type"]
    return table


def _new_table(method: Any) -> TableDiscretizer:
    if method is None:
        return TableDiscretizer(JointDiscretizer(**DEFAULT_BINS))
    if isinstance(method, str):
        return TableDiscretizer(cast(MethodName, check.choice("discretizer", method, methods())))
    if not isinstance(method, Discretizer):
        wanted = 'a name such as "monotonic", or a cutwise discretizer'
        raise TypeError(check.refusal("discretizer", wanted, method))
    return TableDiscretizer(clone(method)) if is_method(method) else clone(method)


def unwanted(settings: Mapping[str, Any], schema: Schema) -> dict[str, str]:
    """The features that ``columns`` and ``exclude`` leave out, with the reasons."""
    reasons = {}
    if settings["columns"] is not None:
        listed = find_all(schema, "columns", settings["columns"])
        reasons = {name: "it is not among columns" for name in schema.names if name not in listed}
    excluded = find_all(schema, "exclude", settings["exclude"])
    return reasons | {name: "it is excluded" for name in schema.names if name in excluded}


def barred(settings: Mapping[str, Any], binning: Binning, roles: Schema) -> dict[str, str]:
    """The columns that cannot score with these given bins, as far as the table's schema tells."""
    absent = (name for name in roles.names if name not in binning.partitions)
    reasons = dict.fromkeys(absent, "the given bins do not have it") | unwanted(settings, roles)
    reasons |= {name: reason for name, reason in roles.left_out if name in roles.withheld}
    for role, label in ("target", roles.target), ("weight", roles.weight):
        if (name := str(label) if roles.named else f"x{label}") in binning.partitions:
            reasons[name] = f"it is the {role}"
    return reasons


def without(binning: Binning, reasons: Mapping[str, str]) -> Binning:
    if not (names := [name for name in binning.partitions if name not in reasons]):
        name = next(iter(binning.partitions))
        raise ValueError(f"there is no column to score: {name!r} is left out, as {reasons[name]}")
    return binning.of_columns(names)


def narrowed(bins: Discretizer, reasons: Mapping[str, str]) -> Discretizer:
    """Fitted bins without these columns."""
    binning = bins.binning_
    usable = without(binning, reasons).partitions
    if len(usable) == len(binning.partitions):
        return bins
    return bins.select(
        [n for n in binning.schema.names if n in usable or n not in binning.partitions]
    )


def plan_of_given(usable: Binning, weight_type: WeightType) -> Plan:
    """It suspects every column, since the bins may have been fitted for another target."""
    plan = plan_of_cells(usable, usable.partitions, weight_type)
    return plan._replace(unnamed=None, as_levels=frozenset(usable.partitions))


def leaks(
    bins: Discretizer, binning: Binning, rows: TrainingRows, named: Collection[str]
) -> dict[str, str]:
    """The given columns whose rows show them to be the target, or identifiers that nobody named."""
    reasons = screened(plan_of_given(binning, rows.weight_type), rows.first).left_out
    if isinstance(bins, TableDiscretizer):
        named = {*named, *named_columns(settings_of(bins), binning.schema)[0]}
    return {
        name: reason
        for name, reason in reasons
        if not (reason.startswith(IDENTIFIER) and (name in named or binning.partitions[name].edits))
    }


def unbinned(bins: Discretizer, binning: Binning) -> dict[str, str]:
    """The reason for each feature of a new table that has no bins."""
    schema = binning.schema
    known = dict(schema.left_out) | unwanted(vars(bins), schema)
    reasons = {}
    for name, contents in zip(schema.names, schema.kinds, strict=True):
        if name in binning.partitions:
            continue
        if name in known or contents is None:
            reasons[name] = known.get(name, "it cannot be binned")
        else:
            reasons[name] = f"it holds {_PLURALS[KINDS[contents]]}, which kinds leaves out"
    return reasons
