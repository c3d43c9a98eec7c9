"""The fit of the joint model: it joins every column's cells into bins, and gives each a term."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.family import Family, Poisson, family_of
from cutwise._additive.model import Term
from cutwise._binning.binning import Setup
from cutwise._bins.base import Bins
from cutwise._bins.sets import TriangularSets
from cutwise._data.amounts import Limits
from cutwise._fitting.cells import (
    first_of,
    homes_of,
    joined_cells,
    members_of,
    positions_of,
    with_sets,
)
from cutwise._fitting.joint_rows import HeldRows, SummedRows, gathered, gathers, summed_codes
from cutwise._messages import called
from cutwise._sources.base import Source
from cutwise._types import Floats, JointFit, Spec

# Amounts that vary by less than this share of their mean are alike under either link.
_MIN_VARIATION = 0.2


class Pair(NamedTuple):
    """Two columns that a model asks to have fitted as one term."""

    columns: tuple[str, ...]
    # The bins of each column in the pair's grid, or None if they are to be chosen.
    bins: tuple[Bins | None, ...] = (None, None)


class Design(NamedTuple):
    """What a model asks for beyond joint bins."""

    # By default, classes or least squares.
    family: Family | None = None
    # Whether amounts that are never negative take the log link if that fits better.
    may_take_logs: bool = False
    # The name under which the source gives each row's exposure or time.
    span: str | None = None
    fuzzy: bool = False
    pairs: tuple[Pair, ...] = ()
    # The most pairs that are searched for, beside those.
    max_pairs: int = 0
    # Whether a large table gets more cells, and a term may be sharp: a few flat blocks.
    is_fine: bool = False

    @property
    def needs_rows(self) -> bool:
        is_plain = self.family is None or self.family.works_in_parts
        extras = self.may_take_logs, self.span is not None, self.fuzzy, self.pairs, self.max_pairs
        return not is_plain or any(extras)


class Cells(NamedTuple):
    """What the joint model starts from."""

    partitions: Mapping[str, Bins]
    setups: Mapping[str, Setup]
    # The bins that are not to be chosen. Crisp ones are unions of the cells.
    given: Mapping[str, Bins]
    n_jobs: int | None
    # Bins are chosen by the amounts within these, and the terms then fit the true ones.
    limits: Limits | None = None
    # The same cells with the counts of those amounts, if the rows are in parts.
    clipped: Mapping[str, Bins] | None = None


class Joint(NamedTuple):
    """The result of a joint fit."""

    # They hold the main terms.
    partitions: dict[str, Bins]
    intercept: Floats
    family: Family
    # Their values are not centred, and fuzzy bins have only rough counts.
    pairs: list[Term]
    # For the passes that follow.
    n_jobs: int | None


def fit_joint(cells: Cells, source: Source, design: Design) -> Joint:
    partitions, setups = cells.partitions, cells.setups
    merging = {
        name
        for name, bins in partitions.items()
        if setups[name].encoding.missing == "merge"
        and bins.has_missing
        and not _is_merged(cells, name)
    }
    # Which bin the missing rows join shows only after a first fit, and the terms must count them.
    n_fits, first = 2 if cells.limits or merging else 1, first_of(partitions)
    rows: HeldRows | SummedRows
    positions = {}
    if gathers(partitions, source, design.needs_rows):
        fuzzy = [
            name for name in partitions if _is_fuzzy(cells, name, design) and name not in merging
        ]
        rows = gathered(partitions, source, design.span, fuzzy, cells.n_jobs)
        rows = rows._replace(row_weights=first.row_weights, n_jobs=cells.n_jobs)
        if cells.limits and design.family:
            # A refusal must see the true amounts, and not the clipped ones.
            rows.modelled(design.family)
        positions = {name: positions_of(partitions[name], rows.ranges[name]) for name in fuzzy}
    else:
        n_passes, n_jobs = source.passes_left - source.n_reserved, source.threads(cells.n_jobs)
        sweep = summed_codes(partitions, source, n_jobs)
        rows = SummedRows(partitions, n_jobs, n_passes, n_fits, cells.clipped, sweep)
    problem = _Problem(cells, positions, design)
    clipped, family = (
        rows.clipped(cells.limits),
        design.family or family_of(first.outcome, first.event),
    )
    found = problem.solved(clipped, family)
    if design.may_take_logs and isinstance(clipped, HeldRows) and _suits_logs(clipped):
        with_logs = problem.solved(clipped, Poisson())
        if with_logs["dispersion"] < found["dispersion"]:
            found, family = with_logs, Poisson()
    joint = problem.joint(found, family)
    if n_fits == 1:
        return joint
    chosen = {name: problem.applied(name, bins) for name, bins in joint.partitions.items()}
    pairs = tuple(Pair(term.columns, term.bins) for term in joint.pairs)
    problem = _Problem(
        cells._replace(given=chosen), positions, Design(pairs=pairs, is_fine=design.is_fine)
    )
    return problem.joint(problem.solved(rows, family), family)


def _is_merged(cells: Cells, name: str) -> bool:
    return name in cells.given and cells.given[name].merges_missing


def _is_fuzzy(cells: Cells, name: str, design: Design) -> bool:
    bins, axes = cells.partitions[name], []
    if bins.kind != "number" or bins.n_bins < 2:
        return False
    if name not in cells.given:
        return design.fuzzy
    for columns, given in design.pairs:
        axes += [axis for column, axis in zip(columns, given, strict=True) if column == name]
    # Other methods' sets, such as μFCM's, count as their crisp bins.
    is_in_model = cells.setups[name].joint is not None
    return is_in_model and any(_peaks(bins) for bins in (cells.given[name], *axes))


def _peaks(bins: Bins | None) -> list[float] | None:
    return list(bins.sets.centers) if bins and isinstance(bins.sets, TriangularSets) else None


def _suits_logs(rows: HeldRows) -> bool:
    amounts, weights = rows.target.amounts, rows.target.weights
    if weights is not None:
        amounts, weights = amounts[weights > 0], weights[weights > 0]
    if amounts.min() < 0 or not amounts.any():
        return False
    ratios = amounts / np.average(amounts, weights=weights)
    return bool(np.average((ratios - 1) ** 2, weights=weights) > _MIN_VARIATION**2)


@dataclass
class _Problem:
    """One run of the kernel: what it is told, and what its answer means."""

    cells: Cells
    # Of the cells of the columns that get fuzzy sets.
    positions: Mapping[str, list[float] | None]
    design: Design

    def solved(self, rows: HeldRows | SummedRows, family: Family) -> JointFit:
        partitions = self.cells.partitions
        rules = list(map(self._rule, partitions))
        if len(penalties := {rule.pop("penalty", None) for rule in rules} - {None}) > 1:
            raise ValueError(f"one model has one penalty, but its columns have {sorted(penalties)}")
        n_classes, (penalty,) = len(first_of(partitions).classes or ()), penalties
        if n_classes > 2 and any(rule.get("trend") for rule in rules):
            raise ValueError(
                f"{called.trend} needs two classes or a continuous target, but {called.y} has "
                f"{n_classes}"
            )
        if len({bins.event for bins in partitions.values()}) > 1:
            raise ValueError(
                f"one model has one event, but its columns differ in {called.pos_label}"
            )
        # The least share of the model's gain that a bin must bring. It yields to a small penalty.
        min_gain = 0.002 * min(penalty, 0.1)
        options: Spec = {"penalty": penalty, "min_gain": min_gain}
        if self.design.is_fine:
            options["sharp"] = True
        if self.design.pairs or self.design.max_pairs:
            places, pairs = {name: at for at, name in enumerate(partitions)}, []
            for columns, bins in self.design.pairs:
                axes = list(map(self._axis, columns, bins))
                pairs.append({"columns": [places[name] for name in columns], "axes": axes})
            options |= {"pairs": pairs, "max_pairs": self.design.max_pairs}
            options["min_cell_gain"] = min_gain / 5
        homes = [self._homes(name, self.cells.given.get(name)) for name in partitions]
        return rows.fit(homes, rules, options, family)

    def _rule(self, name: str) -> Spec:
        cells, given = self.cells.partitions[name], self.cells.given.get(name)
        rule = dict(self.cells.setups[name].joint or {})
        rule["trend"] = self.cells.setups[name].trend_of(given)
        rule |= {"n_cells": cells.n_bins, "n_aside": cells.n_codes - cells.n_bins}
        rule["ordered"] = getattr(cells, "ordered", True)
        if positions := self.positions.get(name):
            rule["positions"] = positions
            if given is not None:
                # One bin is one set, wherever its peak is.
                rule["peaks"] = _peaks(given) or positions[:1]
            return rule
        return rule | (self._axis(name, given) or {})

    def _axis(self, name: str, bins: Bins | None) -> Spec | None:
        if bins is None:
            return None
        if self.positions.get(name) and (peaks := _peaks(bins)):
            return {"peaks": peaks}
        return {"bins": members_of(self.cells.partitions[name], bins).tolist()}

    def _homes(self, name: str, bins: Bins | None) -> Any:
        if bins is None or not bins.has_merges:
            return None
        return homes_of(bins, members_of(self.cells.partitions[name], bins))

    def applied(self, name: str, bins: Bins) -> Bins:
        """With the rows counted where the model has them."""
        setup = self.cells.setups[name]
        return bins.with_policies(setup.encoding.missing, "bin")

    def joint(self, found: JointFit, family: Family) -> Joint:
        cells, given = self.cells.partitions, self.cells.given
        intercept, partitions = found["intercept"], {}
        # The kernel saw each class at its effective size, and so at another base rate.
        if (shift := family.shift(first_of(cells).row_weights)) is not None:
            intercept = intercept + shift
        for name, axis, terms in zip(cells, found["bins"], found["terms"], strict=True):
            bins = given[name] if name in given else _on_axis(cells[name], axis)
            terms = _for_codes(bins, terms, cells[name].n_codes - cells[name].n_bins)
            if shift is not None:
                weights = self.applied(name, bins).known_counts("a term").sum(axis=1)
                mean = np.average(terms, axis=0, weights=weights)
                has_term = (weights > 0) | (np.arange(len(weights)) < bins.n_bins)
                terms, intercept = (
                    np.where(has_term[:, None], terms - mean, terms),
                    intercept + mean,
                )
            partitions[name] = replace(bins, terms=terms)
        names, pairs = list(cells), []
        asked = {pair.columns: pair.bins for pair in self.design.pairs}
        for places, axes, values in found["pairs"]:
            columns = tuple(names[place] for place in places)
            both = zip(columns, axes, asked.get(columns, (None, None)), strict=True)
            bins_of_axes = tuple(
                self._of_pair(n, partitions[n], axis, old) for n, axis, old in both
            )
            outputs = [len(family.outputs)] if len(family.outputs) > 1 else []
            shape = [bins.n_codes for bins in bins_of_axes] + outputs
            term = Term(columns, bins_of_axes, values.reshape(shape))
            if columns not in asked and places[0] > places[1]:
                term = Term(columns[::-1], bins_of_axes[::-1], term.values.swapaxes(0, 1))
            pairs.append(term)
        return Joint(partitions, intercept, family, pairs, self.cells.n_jobs)

    def _of_pair(self, name: str, main: Bins, axis: Any, given: Bins | None) -> Bins:
        """A value that has joined a bin of the main term goes where the middle of that bin does."""
        cells, main = self.cells.partitions[name], self.applied(name, main)
        if given is not None:
            bins = given
        elif name in self.cells.given and axis.dtype.kind == "i":
            members = np.zeros(main.n_bins, np.intp)
            members[members_of(cells, main)] = axis
            bins = joined_cells(replace(main, sets=None), members)
        else:
            bins = _on_axis(cells, axis)
        merged = None
        if (homes := self._homes(name, main)) is not None:
            codes = np.append(members_of(cells, bins), np.arange(bins.n_bins, bins.n_codes))
            hosts = codes[homes[cells.n_bins :]].tolist()
            merged = None if hosts == codes[cells.n_bins :].tolist() else tuple(hosts)
        bins = replace(
            bins, names=None, other_names=main.other_names, edits=(), terms=None, merged=merged
        )
        return replace(bins, trend=None).with_policies("bin", self.cells.setups[name].unseen)


def _on_axis(cells: Bins, axis: Any) -> Bins:
    return joined_cells(cells, axis) if axis.dtype.kind == "i" else with_sets(cells, axis)


def _for_codes(bins: Bins, terms: Floats, n_aside: int) -> Floats:
    """Given sets whose rows all lie in one cell have one term between them."""
    n_found = len(terms) - n_aside
    return terms[
        np.append(np.minimum(np.arange(bins.n_bins), n_found - 1), range(n_found, len(terms)))
    ]
