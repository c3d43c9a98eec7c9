"""A binning that takes new rows as its training rows, and new terms for the same bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.partition import Partition
from cutwise._data.amounts import are_amounts
from cutwise._data.labels import event_position
from cutwise._data.target import Outcome, Reading
from cutwise._encodings.lookups import Ordinal
from cutwise._fitting.cells import LEVELS, MAX_CELLS, cell_spec, first_of, split_by
from cutwise._fitting.counting import Counted, Data, count, training_rows, was_weighted
from cutwise._fitting.fit import fit_alone
from cutwise._fitting.joint import Cells, Design, Joint, fit_joint
from cutwise._fitting.joint_rows import gathers
from cutwise._fitting.plan import Plan, Recipe
from cutwise._sources.base import Source
from cutwise._types import TargetType, WeightType


def recounted(binning: Binning, names: Sequence[str], data: Data) -> Binning:
    source, reading = training_rows(binning, data, names)
    binning = with_counts(binning, names, source, reading)
    # Every term depends on every column, so one column's values cannot renew them.
    has_all = not source.is_one_column or len(binning.partitions) == 1
    if has_all and any(setup.joint for setup in binning.setups.values()):
        joint = refit_joint(binning, source, Design())
        return replace(binning, partitions=joint.partitions, intercept=joint.intercept)
    return binning


def with_counts(
    binning: Binning, names: Sequence[str], source: Source, reading: Reading
) -> Binning:
    partitions = {name: binning.partitions[name] for name in names}
    counted = count(partitions, source, reading, with_ranges=True)
    if not reading.required and are_amounts(counted.outcome.classes):
        counted = counted.among(Outcome())
    changed = {name: _recounted(binning, name, counted) for name in names}
    if counted.weight_sums is not None:
        binning = replace(binning, schema=replace(binning.schema, weighted=True))
    return binning.with_partitions(changed)


def _recounted(binning: Binning, name: str, counted: Counted) -> Bins:
    bins, setup, outcome = binning.partitions[name], binning.setups[name], counted.outcome
    fields = stats_fields(counted.stats[name], outcome.continuous)
    if bins.outcome == Outcome() or outcome.has_times:
        event = event_position(outcome.classes, setup.pos_label)
        fields |= {"classes": outcome.classes, "event": event, "continuous": outcome.continuous}
    elif outcome == Outcome():
        fitted_with = bins.outcome.noun
        raise ValueError(f"column {name!r} was fitted with {fitted_with}, so pass y along with X")
    # The fit has settled what weights mean, unless it had none.
    if counted.weight_sums is not None and not was_weighted(binning):
        counted.weight_sums.refuse_ambiguous(setup.weight_type, binning.title)
    fields["row_weights"] = counted.row_weights(setup.weight_type)
    if isinstance(bins, Partition):
        extremes = counted.ranges.get(name)
        fields["value_range"] = None if extremes is None else bins.range_of(*extremes)
    return replace(bins, has_missing=bool(counted.stats[name][bins.n_bins].any()), **fields)


def refit_joint(binning: Binning, source: Source, design: Design) -> Joint:
    """New terms for the same bins, which must have counted these rows."""
    return fit_joint(cells_for_refit(binning, source, design), source, design)


def cells_for_refit(binning: Binning, source: Source, design: Design) -> Cells:
    """Cells like those of the fit, since the bins as cells would give other terms."""
    partitions, cells = binning.partitions, {}
    for name, finer in _finer_cells(binning, source, design.is_fine).items():
        axes = [
            bins
            for pair in design.pairs
            for column, bins in zip(*pair, strict=True)
            if column == name and bins is not None
        ]
        cells[name] = split_by(partitions[name], [finer, *axes])
        if cells[name].n_bins > MAX_CELLS:
            cells[name] = split_by(partitions[name], axes)
    if not gathers(cells, source, design.needs_rows):
        stats = count(cells, source, Reading.of(first_of(cells).outcome)).stats
        cells = {
            n: replace(bins, **stats_fields(stats[n], bins.continuous)) for n, bins in cells.items()
        }
    return Cells(cells, binning.setups, partitions, binning.n_jobs)


def _finer_cells(binning: Binning, source: Source, is_fine: bool) -> Mapping[str, Bins]:
    first, recipes = first_of(binning.partitions), []
    target_type: TargetType = "continuous" if first.continuous else "classes"
    shared: dict[str, Any] = {"supervised": True, "target_type": target_type, "reads_size": True}
    for name, bins in binning.partitions.items():
        setup = binning.setups[name].encoded_by(Ordinal("bin"))
        # The bins have settled what the weights mean.
        weight_type: WeightType = "frequency" if first.row_weights is None else "sampling"
        setup = setup._replace(sets=None, pos_label=None, unseen="bin", weight_type=weight_type)
        spec = (
            LEVELS if bins.kind == "category" else cell_spec((setup.joint or {}).get("limits", {}))
        )
        recipes.append(
            Recipe([name], binning.title, setup, spec, bins.kind, bins.special, **shared)
        )
    schema = replace(binning.schema, has_target=True)
    plan = Plan(binning.title, schema, recipes, binning.n_jobs, unnamed=frozenset())
    plan = plan._replace(as_levels=frozenset(binning.partitions))
    _, cells, _ = source.remembered(
        ("cells", plan.fingerprint, is_fine), lambda: fit_alone(plan, source, is_fine=is_fine)
    )
    return {name: cells.partitions[name] for name in binning.partitions}
