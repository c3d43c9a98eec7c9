"""The fit of the joint model: it joins every column's cells into bins, and gives each a term.

Rows that are at hand, or few, go to the kernel as codes. Any others are read as sums over pairs
of cells, in several passes.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.family import Family, family_of
from cutwise._binning.binning import Binning, Setup
from cutwise._bins import edits
from cutwise._bins.base import Bins, kinds_of, pool
from cutwise._bins.codes import codes_of
from cutwise._bins.groups import Groups, in_label_order
from cutwise._bins.partition import Partition
from cutwise._data.amounts import Limits
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._fitting.partitions import cell_cuts_of_rows
from cutwise._fitting.plan import Plan
from cutwise._fitting.tallies import stat_divisors
from cutwise._kernels import effort, kernels
from cutwise._messages import called
from cutwise._progress import Progress
from cutwise._sources.base import Source, Total
from cutwise._types import Codes, Floats, Spec

# Cuts fall between these cells, which one byte can number.
CELLS: Spec = {"method": "frequency", "n_bins": 64, "count": "rows"}
_MAX_CELLS = 10_000
# When terms are refitted, a group's lighter levels share a cell.
_RARE = 10
# This is 512 MB, of which a merge holds a few.
MAX_SUMS = 2**26
MAX_GATHERED_VALUES = 4 * 10**9
# Rows that need no more memory than this are gathered, even if the sums would need less.
SMALL_BYTES = 2**26
# With fewer passes than this, the model of classes is far from that in memory.
_MIN_PASSES = 6

_T = TypeVar("_T")


class _Cells(NamedTuple):
    # Each row's cell. Missing and special values follow the ordinary cells.
    codes: Codes
    # Each ordinary cell's bin, or None if the model is to choose them.
    bins: NDArray[np.intp] | None


def cell_spec(limits: Mapping[str, Any]) -> Spec:
    """Where a small bin is allowed, the two outer cells are halved four times."""
    return CELLS | {"tails": 4} if limits.get("yields") else CELLS


def cells_of(name: str, bins: Bins, values: Any) -> Codes:
    if bins.n_bins > _MAX_CELLS:
        raise ValueError(f"column {name!r} has more than the {_MAX_CELLS:,} bins of a joint model")
    return np.ascontiguousarray(codes_of(bins, values, name))


def fit_joint(
    plan: Plan,
    found: Mapping[str, Bins],
    source: Source,
    limits: Limits | None,
    clipped_cells: Mapping[str, Bins] | None,
) -> tuple[dict[str, Bins], Floats]:
    """The bins with their terms, and the intercept. Kept bins, and other methods', stay.

    The bins are chosen by the amounts within ``limits``, and the terms fit the true ones.
    """
    cells, setups = {name: found[name] for name in plan.kinds}, plan.setups
    # Which bin the missing rows join shows only after a first fit, and the terms must count them.
    merging = (bins for name, bins in cells.items() if setups[name].encoding.missing == "merge")
    n_fits = 2 if limits or any(bins.has_missing for bins in merging) else 1
    rows: _Rows | _Sums
    if source.is_whole or source.gathers == "always" or _gathers(cells, source):
        codes, target = _gathered(cells, source)
        rows = _Rows(target, plan.n_jobs)
    else:
        codes = [np.arange(bins.n_codes, dtype=np.uint16) for bins in cells.values()]
        n_passes, n_jobs = source.passes_left - source.n_reserved, source.threads(plan.n_jobs)
        rows = _Sums(cells, source, n_jobs, n_passes, n_fits, clipped_cells)
    is_open = {name: setups[name].joint and name not in plan.kept for name in cells}
    given = [None if is_open[name] else np.arange(bins.n_bins) for name, bins in cells.items()]
    model = _run(cells, setups, list(map(_Cells, codes, given)), rows.clipped(limits))
    partitions = {
        name: joined_cells(bins, members) if is_open[name] else bins
        for (name, bins), members in zip(cells.items(), model["bins"], strict=True)
    }
    applied = {
        name: bins.with_policies(setups[name].encoding.missing, "bin")
        for name, bins in partitions.items()
    }
    if n_fits == 2:
        chosen = map(_Cells, codes, model["bins"])
        model = _run(
            applied, setups, list(map(_with_missing_merged, applied.values(), chosen)), rows
        )
    return _with_terms(partitions, model, applied)


def refit_terms(binning: Binning, source: Source) -> Binning:
    """New terms for the same bins, from the values of all columns."""
    partitions, first = binning.partitions, _first(binning.partitions)
    table, target = source.rows(binning.kinds, Reading.of(first.outcome))
    effective, cells = target.effective(first.row_weights), []
    for (name, bins), values in zip(partitions.items(), table.columns, strict=True):
        finer = _finer_cells(name, bins, binning, values, effective)
        cells.append(_with_missing_merged(bins, finer))
    model = _run(partitions, binning.setups, cells, _Rows(target, binning.n_jobs))
    with_terms, intercept = _with_terms(partitions, model, partitions)
    return replace(binning, partitions=with_terms, intercept=intercept)


def _finer_cells(name: str, bins: Bins, binning: Binning, values: Any, target: Target) -> _Cells:
    """Cells like those of the fit, split at the cuts. Bins as cells would give other terms."""
    codes = cells_of(name, bins.unmerged(), values).astype(np.intp)
    is_ordinary, column = codes < bins.n_bins, bins.checked_column(name, values)
    if isinstance(bins, Groups):
        place = {level: at for at, level in enumerate(bins.code_of_level, 1)}
        finer = np.array([place.get(level, 0) for level in column.values])[column.codes]
        finer[np.bincount(finer, target.weights)[finer] < _RARE] = 0
    else:
        limits = (binning.setups[name].joint or {}).get("limits", {})
        spec = cell_spec(limits) | {"round": binning.schema.in_model}
        cuts = cell_cuts_of_rows(name, bins, np.where(is_ordinary, column, np.nan), target, spec)
        finer = np.searchsorted(cuts, column, "right")
    stride = finer.max() + 1
    pairs = (codes * stride + finer)[is_ordinary]
    held = pairs if target.weights is None else pairs[target.weights[is_ordinary] > 0]
    empty_bins = np.setdiff1d(np.arange(bins.n_bins), held // stride)
    cells = np.union1d(held, empty_bins * stride)
    if len(cells) > _MAX_CELLS:
        return _Cells(codes.astype(np.uint16), np.arange(bins.n_bins))
    codes += len(cells) - bins.n_bins
    codes[is_ordinary] = np.minimum(cells.searchsorted(pairs), len(cells) - 1)
    return _Cells(codes.astype(np.uint16), cells // stride)


def _with_missing_merged(bins: Bins, cells: _Cells) -> _Cells:
    """Missing and special values that join a bin go to its middle cell, and a pool to one cell."""
    if not bins.has_merges or cells.bins is None:
        return cells
    n_cells, hosts = len(cells.bins), bins.applied_codes[bins.n_bins :]
    homes = np.concatenate([np.arange(n_cells), hosts + (n_cells - bins.n_bins)])
    for host in np.unique(hosts[hosts < bins.n_bins]):
        inside = np.flatnonzero(cells.bins == host)
        homes[n_cells:][hosts == host] = inside[len(inside) // 2]
    return cells._replace(codes=homes.astype(cells.codes.dtype)[cells.codes])


def _run(
    partitions: Mapping[str, Bins],
    setups: Mapping[str, Setup],
    columns: Sequence[_Cells],
    rows: "_Rows | _Sums",
) -> Any:
    rules, penalties = [], set()
    for (name, bins), (_, given) in zip(partitions.items(), columns, strict=True):
        rule = dict(setups[name].joint or {})
        penalties.add(rule.pop("penalty", None))
        rule |= {"n_cells": bins.n_bins, "n_aside": bins.n_codes - bins.n_bins}
        if given is not None:
            rule |= {"n_cells": len(given), "bins": given.tolist()}
        rules.append(rule | {"ordered": getattr(bins, "ordered", True)})
    if len(penalties := penalties - {None}) > 1:
        raise ValueError(f"one model has one penalty, but its columns have {sorted(penalties)}")
    n_classes, (penalty,) = len(_first(partitions).classes or ()), penalties
    if n_classes > 2 and any(rule.get("trend") for rule in rules):
        raise ValueError(
            f"{called.trend} needs two classes or a continuous target, but {called.y} has "
            f"{n_classes}"
        )
    if len({bins.event for bins in partitions.values()}) > 1:
        raise ValueError(f"one model has one event, but its columns differ in {called.pos_label}")
    # The least share of the model's gain that a bin must bring. It yields to a small penalty.
    options = {"penalty": penalty, "min_gain": 0.002 * min(penalty, 0.1)}
    return rows.fit([column.codes for column in columns], rules, options, _first(partitions))


def joined_cells(cells: Bins, members: NDArray[np.intp]) -> Bins:
    if cells.n_bins == 1:
        return cells
    if isinstance(cells, Groups):
        groups: list[list[Any]] = [[] for _ in range(members.max() + 1)]
        for levels, code in zip(cells.groups, members.tolist(), strict=True):
            groups[code] += levels
        sizes = zip(cells.groups, cells.known_counts("a group").sum(axis=1).tolist(), strict=False)
        weights = {level: weight / len(levels) for levels, weight in sizes for level in levels}
        listed = groups if cells.ordered else [in_label_order(group, weights) for group in groups]
        return edits.with_groups(cells, listed, [-1] * len(groups))
    assert isinstance(cells, Partition)
    kept = np.flatnonzero(np.diff(members))
    return edits.with_cuts(cells, cells.keys_of(cells.cuts)[kept].tolist(), kept.tolist())


def _first(partitions: Mapping[str, Bins]) -> Bins:
    """All bins of one model record the same target."""
    return next(iter(partitions.values()))


def total_over(cells: Mapping[str, Bins], function: Callable[[Table, Target], _T]) -> Total[_T]:
    """A pass over these columns, with the target that their bins have counted."""
    return Total(kinds_of(cells), Reading.of(_first(cells).outcome), function)


def _family(bins: Bins) -> Family:
    return family_of(bins.outcome, bins.event)


def _with_terms(
    partitions: Mapping[str, Bins], model: Any, applied: Mapping[str, Bins]
) -> tuple[dict[str, Bins], Floats]:
    """``applied`` are the same bins, with the rows counted where the model has them."""
    intercept, with_terms, first = model["intercept"], {}, _first(partitions)
    # The kernel saw each class at its effective size, and so at another base rate.
    if (shift := _family(first).shift(first.row_weights)) is not None:
        intercept = intercept + shift
    for (name, bins), flat in zip(partitions.items(), model["terms"], strict=True):
        terms = flat.reshape(bins.n_codes, -1)
        if shift is not None:
            weights = applied[name].known_counts("a term").sum(axis=1)
            mean = np.average(terms, axis=0, weights=weights)
            has_term = (weights > 0) | (np.arange(len(weights)) < bins.n_bins)
            terms, intercept = np.where(has_term[:, None], terms - mean, terms), intercept + mean
        with_terms[name] = replace(bins, terms=terms)
    return with_terms, intercept


# The two forms in which the kernels get the rows.


class _Rows(NamedTuple):
    """Each column's codes have an entry for each row."""

    target: Target
    n_jobs: int | None

    def clipped(self, limits: Limits | None) -> "_Rows":
        return _Rows(self.target.clipped(limits), self.n_jobs)

    def fit(self, codes: list[Codes], rules: list[Spec], options: Spec, first: Bins) -> Any:
        family, target = _family(first), self.target.effective(first.row_weights)
        response = family.response(target)
        with closing(Progress(0, None, "steps")) as progress:
            return kernels.fit_joint(
                codes,
                json.dumps(rules),
                (response, family.for_kernel, target.weights),
                json.dumps(options),
                lambda done, total: progress.reach(done, total, "joint bins"),
                effort(self.n_jobs, len(codes) * len(response)),
            )


def _gathers(cells: Mapping[str, Bins], source: Source) -> bool:
    sizes, may_gather = [bins.n_codes for bins in cells.values()], source.gathers != "never"
    n_classes, n_rows = max(len(_first(cells).classes or ()), 2), source.n_rows or 0
    n_pairs = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2 + sum(sizes)
    n_sums = n_pairs * n_classes * (n_classes - 1) // 2
    if n_sums <= MAX_SUMS:
        # Beside its codes, a row has a target, a weight and a prediction for each class.
        n_bytes = n_rows * (len(sizes) + 8 * (n_classes + 1))
        return may_gather and n_bytes <= max(8 * n_sums, SMALL_BYTES)
    if may_gather and n_rows * len(sizes) <= MAX_GATHERED_VALUES:
        return True
    raise ValueError(
        f"the joint model of {len(sizes):,} columns needs {n_sums:,} sums, one for each pair of "
        f"cells and of classes, but at most {MAX_SUMS:,} work on a table this large or on Spark. "
        "Use fewer columns, levels or classes, or fit on a sample in memory."
    )


def _gathered(cells: Mapping[str, Bins], source: Source) -> tuple[list[Codes], Target]:
    parts = source.run(total_over(cells, partial(_coded_part, cells)))
    if len(parts) == 1:
        return parts[0]
    by_part, targets = zip(*parts, strict=True)
    codes = [np.concatenate(pieces) for pieces in zip(*by_part, strict=True)]
    values = np.concatenate([target.values for target in targets])
    whole = Target(targets[0].outcome, values, None, len(values), len(values))
    if targets[0].weights is not None:
        whole = whole.weighted(np.concatenate([target.weights for target in targets]))
    return codes, whole


def _coded_part(
    cells: Mapping[str, Bins], table: Table, target: Target
) -> list[tuple[list[Codes], Target]]:
    return [(list(map(cells_of, table.names, cells.values(), table.columns)), target)]


@dataclass
class _Sums:
    """Each column's codes have an entry for each of its cells, and the rows stay in the source."""

    cells: Mapping[str, Bins]
    source: Source
    n_jobs: int | None
    passes_left: int
    fits_left: int
    clipped_cells: Mapping[str, Bins] | None

    def clipped(self, limits: Limits | None) -> Self:
        return self if self.clipped_cells is None else replace(self, cells=self.clipped_cells)

    def fit(self, codes: list[Codes], rules: list[Spec], options: Spec, first: Bins) -> Any:
        family, stats = _family(first), []
        for bins, homes, rule in zip(self.cells.values(), codes, rules, strict=True):
            n_codes = rule["n_cells"] + rule["n_aside"]
            stats.append(family.oriented(pool(_effective(bins), homes, n_codes, bins.continuous)))

        def expand(terms: list[Floats]) -> Any:
            self.passes_left -= 1
            function = partial(_expanded, self.cells, codes, terms, self.n_jobs)
            return self.source.run(total_over(self.cells, function))

        passes = expand, max(self.passes_left // max(self.fits_left, 1), _MIN_PASSES)
        self.fits_left -= 1
        return kernels.fit_joint_parts(
            stats, json.dumps(rules), family.for_kernel, json.dumps(options), passes, effort(1, 0)
        )


def _effective(bins: Bins) -> Floats:
    assert bins.applied_stats is not None
    if bins.row_weights is None:
        return bins.applied_stats
    return bins.applied_stats / stat_divisors(bins.row_weights, continuous=bins.continuous)


def _expanded(
    cells: Mapping[str, Bins],
    homes: Sequence[Codes],
    terms: list[Floats],
    n_jobs: int | None,
    table: Table,
    target: Target,
) -> Floats:
    ((codes, _),), first = _coded_part(cells, table, target), _first(cells)
    weights, work = target.effective(first.row_weights).weights, effort(n_jobs, table.size)
    new_codes = list(map(np.take, homes, codes))
    return kernels.expand_joint(new_codes, terms, _family(first).for_kernel, weights, work)
