"""Data given to a fitted binning for an edit, a report or a plot."""

import reprlib
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from cutwise._binning.binning import Binning
from cutwise._binning.joint import is_joint, refit_terms
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._data.amounts import are_amounts
from cutwise._data.columns import as_array
from cutwise._data.kinds import Values
from cutwise._data.labels import event_position
from cutwise._data.table import Input, as_frame
from cutwise._data.target import Outcome, Reading, Target, read_target
from cutwise._types import Codes, Floats, Label, WeightType


class Data(NamedTuple):
    """As the user gave them. ``y`` and ``sample_weight`` may name columns of ``X``."""

    X: Any
    y: Any = None
    sample_weight: Any = None


def read_sample(
    binning: Binning,
    data: Data,
    names: Sequence[str],
    *,
    with_target: bool = True,
) -> tuple[list[Any], Target]:
    """These columns of a table, which may have others too. One may come on its own.

    Columns that were named as target and weight at the fit keep those roles.
    """
    schema, alone = binning.schema, as_one_column(data.X) if len(names) == 1 else None
    given = schema.narrowed(Input(data.X)) if alone is None else Input(alone)
    positions = schema.locate(given, names) if alone is None else [0]
    columns = [given.read(at, n, binning.kinds[n]) for at, n in zip(positions, names, strict=True)]
    outcomes = {binning.partitions[name].outcome for name in names} if with_target else set()
    reading = reading_for(outcomes)

    def values(own: Any, role: Any) -> Any:
        if own is None and role is not None and given.library and role in given.labels:
            return given.series(role).to_native()
        return given.series(own).to_native() if isinstance(own, str) else own

    y = values(data.y, schema.target if reading.required else None)
    weights = values(data.sample_weight, schema.weight)
    target = read_target(y, weights, given.n_rows, reading)
    if not reading.required and are_amounts(target.classes):
        target = target.ignored()
    if target.n_weighted == 0:
        raise ValueError("X has no rows with a weight above 0, so there is nothing to count")
    return columns, target


def read_training_rows(
    binning: Binning, data: Data, names: Sequence[str]
) -> tuple[list[Any], Target]:
    """As `read_sample`, for rows that are to stand for those of the fit."""
    columns, target = read_sample(binning, data, names)
    if target.weights is None and _was_weighted(binning):
        raise ValueError(
            "the bins were fitted with weights, so these rows need theirs. Pass sample_weight, or "
            "sample_weight=1 if the rows count alike."
        )
    return columns, target


def reading_for(fitted: Set[Outcome]) -> Reading:
    """A new target is read as that of the fit was, whatever it looks like."""
    labelled, is_amounts = bool(fitted - {Outcome()}), any(own.continuous for own in fitted)
    return Reading("continuous" if is_amounts else "classes", labelled, declared=labelled)


def as_one_column(X: Any) -> Any:
    if as_frame(X) is not None:
        return None
    series = nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(series, nw.Series):
        return series.alias("").to_frame().to_native()
    array = as_array(X, "X")
    return array[:, None] if array.ndim == 1 else None


def with_fitted_outcome(binning: Binning, target: Target) -> Target:
    """The target of a sample, coded by the classes of the fit."""
    for name, bins in binning.partitions.items():
        if bins.outcome == Outcome():
            raise ValueError(
                f"column {name!r} was fitted without a target, so there is nothing to compare y "
                "with. Call recount(X, y) on the training rows first."
            )
    if target.outcome == Outcome():
        raise ValueError("y must be a target per row, or the name of its column, got None")
    _refuse_other_classes(name, target.classes or (), bins.classes or ())
    return target.among(bins.outcome)


def count(partition: Bins, codes: Codes, target: Target) -> Floats:
    """A row of stats for each code."""
    return target.tally(codes, partition.n_codes)


def recounted(binning: Binning, names: Sequence[str], data: Data) -> Binning:
    columns, target = read_training_rows(binning, data, names)
    changed = {n: _recounted(binning, n, x, target) for n, x in zip(names, columns, strict=True)}
    if target.weights is not None:
        binning = replace(binning, schema=replace(binning.schema, weighted=True))
    binning = binning.with_partitions(changed)
    return _with_new_terms(binning, data) if is_joint(binning.setups) else binning


def _with_new_terms(binning: Binning, data: Data) -> Binning:
    """Every term depends on every column, so one column's values cannot renew them."""
    names = list(binning.partitions)
    if len(names) > 1 and as_one_column(data.X) is not None:
        return binning
    columns, target = read_sample(binning, data, names)
    return refit_terms(binning, columns, target.among(binning.partitions[names[0]].outcome))


def _was_weighted(binning: Binning) -> bool:
    """An old file tells only by a named column of weights, or by fractions in its counts."""
    known = (bins.counts for bins in binning.partitions.values() if bins.counts is not None)
    schema = binning.schema
    return schema.weighted or schema.weight is not None or any((own % 1).any() for own in known)


def _recounted(binning: Binning, name: str, values: Values, target: Target) -> Bins:
    bins, outcome = binning.partitions[name], target.outcome
    fields: dict[str, Any] = {}
    if bins.outcome == Outcome():
        event = event_position(outcome.classes, binning.setups[name].pos_label)
        fields = {"classes": outcome.classes, "event": event, "continuous": outcome.continuous}
    elif outcome == Outcome():
        fitted_with = "a continuous target" if bins.continuous else "classes"
        raise ValueError(f"column {name!r} was fitted with {fitted_with}, so pass y along with X")
    codes = codes_of(bins.unmerged(), values, name)
    stats = count(bins, codes, target)
    if bins.classes is not None:
        stats = _among_classes(name, stats, outcome.classes or (), bins.classes)
    fields |= stats_fields(stats, outcome.continuous)
    rows = target if bins.classes is None else target.among(bins.outcome)
    fields["row_weights"] = rows.row_weights(_weight_type(binning, name), binning.title)
    if isinstance(bins, Partition):
        keys = bins.checked_column(name, values)
        ordinary = (codes < bins.n_bins) & np.isfinite(keys)
        keys = keys[ordinary if target.weights is None else ordinary & (target.weights > 0)]
        fields["value_range"] = bins.range_of(keys.min(), keys.max()) if len(keys) else None
    return replace(bins, has_missing=bool(stats[bins.n_bins].any()), **fields)


def _weight_type(binning: Binning, name: str) -> WeightType:
    """The fit has settled what weights mean, unless it had none."""
    weight_type = binning.setups[name].weight_type
    return "sampling" if weight_type == "auto" and _was_weighted(binning) else weight_type


def _among_classes(
    name: str, counts: Floats, found: Sequence[Label], fitted: Sequence[Label]
) -> Floats:
    """A sample may lack a class, as a month without defaults does."""
    _refuse_other_classes(name, found, fitted)
    spread = np.zeros((len(counts), len(fitted)))
    spread[:, [fitted.index(label) for label in found]] = counts
    return spread


def _refuse_other_classes(name: str, found: Sequence[Label], fitted: Sequence[Label]) -> None:
    if not set(found) <= set(fitted):
        raise ValueError(
            f"y has the classes {reprlib.repr(list(found))}, but column {name!r} was fitted "
            f"with {reprlib.repr(list(fitted))}. Pass data with the same classes."
        )
