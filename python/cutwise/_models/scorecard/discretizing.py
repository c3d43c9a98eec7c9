"""What a scorecard's parameters and rows ask for: its discretizer, its columns and its event."""

import reprlib
from collections.abc import Mapping
from typing import Any

from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._data.kinds import KINDS
from cutwise._data.labels import event_position
from cutwise._data.schema import ROLE_REASONS, Schema
from cutwise._data.target import Outcome
from cutwise._defaults import DEFAULT_BINS
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.columns import find_all
from cutwise._discretizers.multivariate import JointDiscretizer
from cutwise._messages import called
from cutwise._models.discretizing import GivenDiscretizer, discretizer_for
from cutwise._types import Label, PosLabel

_PLURALS = {"number": "numbers", "category": "categories", "time": "times"}


def like(given: GivenDiscretizer, bins: Discretizer) -> Discretizer | FrozenEstimator:
    """Other bins, frozen if the given ones are."""
    return FrozenEstimator(bins) if isinstance(given, FrozenEstimator) else bins


def bins_to_fit(settings: Mapping[str, Any]) -> Discretizer:
    """The given bins, or else a new table. ``settings`` are a scorecard's parameters."""
    table = discretizer_for(settings["discretizer"], JointDiscretizer(**DEFAULT_BINS))
    if table.__sklearn_is_fitted__():
        for name in ("special", "categorical"):
            if settings[name] is not None:
                raise ValueError(
                    f"{name} says how to bin, but the discretizer is fitted and keeps its bins. "
                    f"Set {name} on the discretizer, and fit that again."
                )
        return table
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
            reasons[name] = ROLE_REASONS[role]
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


def event_of(outcome: Outcome, pos_label: PosLabel) -> int:
    classes = outcome.classes
    if classes is None:
        raise ValueError("a scorecard needs two classes, but the target is continuous")
    if len(classes) == 1:
        raise ValueError(
            f"a scorecard needs two classes, but {called.y} has one class: {classes[0]!r}"
        )
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The target has {len(classes)} classes: "
            f"{reprlib.repr(list(classes))}. List the labels of the event in {called.pos_label}."
        )
    if pos_label is None:
        return _conventional_event(classes)
    if classes == (0, 1) and isinstance(pos_label, str):
        raise ValueError(
            f"{called.pos_label} must be one of the classes {list(classes)}, got {pos_label!r}. "
            "Leave it out inside scikit-learn's tools that recode the labels, such as "
            "cross_val_predict."
        )
    return event_position(classes, pos_label) or 0


def _conventional_event(classes: tuple[Label, ...]) -> int:
    """1 or true, where scikit-learn's metrics take it for the positive class, and also as text."""
    if classes in ((0, 1), (-1, 1)):
        return 1
    words = [str(label).lower() for label in classes]
    for other, event in ("0", "1"), ("-1", "1"), ("false", "true"):
        if {*words} == {other, event}:
            return words.index(event)
    raise ValueError(
        f"the target has the labels {classes[0]!r} and {classes[1]!r}. Say which is the event, "
        f"the bad outcome, with {called.pos_label}."
    )
