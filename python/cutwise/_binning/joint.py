"""The additive model over all binned columns: it joins cells into bins, and gives each a term."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.family import family_of
from cutwise._binning.binning import Binning, Setup
from cutwise._bins import edits
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.groups import Groups, in_label_order
from cutwise._bins.partition import Partition
from cutwise._data.amounts import Limits
from cutwise._data.target import Target
from cutwise._data.weights import RowWeights
from cutwise._kernels import effort, kernels
from cutwise._progress import Progress
from cutwise._types import Codes, Floats, Label, Spec

# Cuts fall between these cells, which one byte can number.
CELLS: Spec = {"method": "frequency", "n_bins": 64, "count": "rows"}
_MAX_CELLS = 10_000
# When terms are refitted, a group's lighter levels share a cell.
_RARE = 10


class _Cells(NamedTuple):
    # Each row's cell. Missing and special values follow the ordinary cells.
    codes: Codes
    # Each ordinary cell's bin, or None if the model is to choose them.
    bins: NDArray[np.intp] | None


class Parts(Protocol):
    """Stands for the target of rows that are not at hand.

    A column's codes then have an entry for each code of the source, in place of each row.
    """

    @property
    def classes(self) -> tuple[Label, ...] | None: ...

    def fit(self, codes: Sequence[Codes], rules: list[Spec], options: Spec, flip: bool) -> Any:
        """As the kernel ``fit_joint``. ``flip`` swaps two classes."""

    def clipped(self, limits: Limits | None) -> "Parts":
        """As `Target.clipped`."""


def is_joint(setups: Mapping[str, Setup]) -> bool:
    return any(setup.joint for setup in setups.values())


def cell_spec(limits: Mapping[str, Any]) -> Spec:
    """Where a small bin is allowed, the two outer cells are halved four times."""
    return CELLS | {"tails": 4} if limits.get("yields") else CELLS


def cells_of(name: str, bins: Bins, values: Any) -> Codes:
    if bins.n_bins > _MAX_CELLS:
        raise ValueError(f"column {name!r} has more than the {_MAX_CELLS:,} bins of a joint model")
    return np.ascontiguousarray(codes_of(bins, values, name))


def choose_bins(
    cells: Mapping[str, Bins],
    setups: Mapping[str, Setup],
    codes: Sequence[Codes],
    target: Target | Parts,
    n_jobs: int | None,
    limits: Limits | None,
    kept: Collection[str],
) -> tuple[dict[str, Bins], Floats]:
    """The bins with their terms, and the intercept. ``kept`` bins, and other methods', stay.

    The bins are chosen by the amounts within ``limits``, and the terms fit the true ones.
    """
    is_open = {name: setups[name].joint and name not in kept for name in cells}
    given = [None if is_open[name] else np.arange(bins.n_bins) for name, bins in cells.items()]
    found = _run(cells, setups, list(map(_Cells, codes, given)), target.clipped(limits), n_jobs)
    partitions = {
        name: joined_cells(bins, members) if is_open[name] else bins
        for (name, bins), members in zip(cells.items(), found["bins"], strict=True)
    }
    applied = {
        n: own.with_policies(setups[n].encoding.missing, "bin") for n, own in partitions.items()
    }
    # Which bin the missing rows join shows only now, and the terms must count them there.
    if limits or any(bins.merges_missing and bins.has_missing for bins in applied.values()):
        columns = list(
            map(_with_missing_merged, applied.values(), map(_Cells, codes, found["bins"]))
        )
        found = _run(applied, setups, columns, target, n_jobs)
    return _with_terms(partitions, found, applied)


def refit_terms(binning: Binning, columns: Sequence[Any], target: Target) -> Binning:
    """New terms for the same bins, from the values of all columns."""
    partitions = binning.partitions
    effective = target.effective(_row_weights(partitions))
    cells = [
        _with_missing_merged(
            bins, _finer_cells(name, bins, binning.setups[name], values, effective)
        )
        for (name, bins), values in zip(partitions.items(), columns, strict=True)
    ]
    found = _run(partitions, binning.setups, cells, target, binning.n_jobs)
    with_terms, intercept = _with_terms(partitions, found, partitions)
    return replace(binning, partitions=with_terms, intercept=intercept)


def _finer_cells(name: str, bins: Bins, setup: Setup, values: Any, target: Target) -> _Cells:
    """Cells like those of the fit, split at the cuts. Bins as cells would give other terms."""
    codes = cells_of(name, bins.unmerged(), values).astype(np.intp)
    is_ordinary, column = codes < bins.n_bins, bins.checked_column(name, values)
    if isinstance(bins, Groups):
        place = {level: at for at, level in enumerate(bins.code_of_level, 1)}
        finer = np.array([place.get(level, 0) for level in column.values])[column.codes]
        finer[np.bincount(finer, target.weights)[finer] < _RARE] = 0
    else:
        inputs: Any = [(name, np.where(is_ordinary, column, np.nan), [])]
        spec = cell_spec((setup.joint or {}).get("limits", {}))
        fit = target.ignored().fit_columns(inputs, [json.dumps(spec)], effort(1, 0))
        finer = np.searchsorted(fit["cuts"], column, "right")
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
    target: Target | Parts,
    n_jobs: int | None,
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
    n_classes, (penalty,) = len(target.classes or ()), penalties
    if n_classes > 2 and any(rule.get("trend") for rule in rules):
        raise ValueError(f"trend needs two classes or a continuous target, but y has {n_classes}")
    if len({bins.event for bins in partitions.values()}) > 1:
        raise ValueError("one model has one event, but its columns differ in pos_label")
    # A term is in log-odds of the event, which the kernel takes to be the later class.
    flip = next(iter(partitions.values())).event == 0
    # The least share of the model's gain that a bin must bring. It yields to a small penalty.
    options = {"penalty": penalty, "min_gain": 0.002 * min(penalty, 0.1)}
    if not isinstance(target, Target):
        return target.fit([column.codes for column in columns], rules, options, flip)
    target = target.effective(_row_weights(partitions))
    family = family_of(target.outcome, next(iter(partitions.values())).event)
    values = family.response(target)
    with closing(Progress(0, None, "steps")) as progress:
        return kernels.fit_joint(
            [column.codes for column in columns],
            json.dumps(rules),
            (values, family.for_kernel, target.weights),
            json.dumps(options),
            lambda done, total: progress.reach(done, total, "joint bins"),
            effort(n_jobs, len(columns) * len(values)),
        )


def joined_cells(cells: Bins, members: NDArray[np.intp]) -> Bins:
    if cells.n_bins == 1:
        return cells
    if isinstance(cells, Groups):
        groups: list[list[Any]] = [[] for _ in range(members.max() + 1)]
        for levels, code in zip(cells.groups, members.tolist(), strict=True):
            groups[code] += levels
        sizes = zip(cells.groups, cells.known_counts("a group").sum(axis=1).tolist(), strict=False)
        weights = {level: weight / len(levels) for levels, weight in sizes for level in levels}
        listed = groups if cells.ordered else [in_label_order(own, weights) for own in groups]
        return edits.with_groups(cells, listed, [-1] * len(groups))
    assert isinstance(cells, Partition)
    kept = np.flatnonzero(np.diff(members))
    return edits.with_cuts(cells, cells.keys_of(cells.cuts)[kept].tolist(), kept.tolist())


def _row_weights(partitions: Mapping[str, Bins]) -> RowWeights:
    return next(iter(partitions.values())).row_weights


def _with_terms(
    partitions: Mapping[str, Bins], found: Any, applied: Mapping[str, Bins]
) -> tuple[dict[str, Bins], Floats]:
    """``applied`` are the same bins, with the rows counted where the model has them."""
    intercept, with_terms = found["intercept"], {}
    first = next(iter(partitions.values()))
    # The kernel saw each class at its effective size, and so at another base rate.
    is_shifted = first.row_weights is not None and len(first.row_weights) > 1
    if is_shifted:
        intercept = intercept + _level_of_classes(first)
    for (name, bins), flat in zip(partitions.items(), found["terms"], strict=True):
        terms = flat.reshape(bins.n_codes, -1)
        if is_shifted:
            weights = applied[name].known_counts("a term").sum(axis=1)
            mean = np.average(terms, axis=0, weights=weights)
            has_term = (weights > 0) | (np.arange(len(weights)) < bins.n_bins)
            terms, intercept = terms - mean * has_term[:, None], intercept + mean
        with_terms[name] = replace(bins, terms=terms)
    return with_terms, intercept


def _level_of_classes(bins: Bins) -> Floats:
    """What weighting the classes adds to the log-odds of the event, or to each class's logit."""
    logits = np.log(bins.row_weights or ())
    if bins.event is None:
        return logits - logits.mean()
    return np.array([logits[bins.event] - logits[1 - bins.event]])
