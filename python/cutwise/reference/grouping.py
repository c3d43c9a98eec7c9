"""MODL value grouping: the groups of a category's levels that best predict the class."""

import json
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from cutwise._types import Effort, Floats
from cutwise.reference.cells import checked_limits, first_best, sums_by
from cutwise.reference.merging import modl_interval_cost
from cutwise.reference.segments import cheapest_starts, ln_groupings

# The group of each row of a table.
Groups = NDArray[np.intp]


class _GroupingModel(NamedTuple):
    priors: Floats
    max_groups: int
    min_weight: float
    tie: float

    def cost(self, groups: Floats) -> float:
        return self.priors[len(groups)] + modl_interval_cost(groups).sum()


def _numbered(keys: Iterable[Hashable]) -> Groups:
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.intp)


def _shares(table: Floats) -> Floats:
    return table / table.sum(axis=1, keepdims=True)


def group_levels(counts: Floats, limits: str, effort: Effort) -> NDArray[np.uint32]:
    if not counts.any(axis=1).all():
        raise ValueError("a level has no rows")
    if not len(counts):
        return np.zeros(0, np.uint32)
    levels = counts[:, counts.any(axis=0)]
    profile_of = _numbered(map(tuple, _shares(levels)))
    profiles = sums_by(profile_of, levels)
    cell_of = _cells(profiles)
    cells = sums_by(cell_of, profiles)

    checked = checked_limits(json.loads(limits), levels.sum())
    max_groups = int(min(checked.max_bins, len(cells)))
    tie = max(1e-13 * gammaln(levels.sum() + levels.shape[1]), 1e-9)
    priors = ln_groupings(len(levels), max_groups)
    model = _GroupingModel(priors, max_groups, checked.min_weight, tie)
    if levels.shape[1] == 2:
        groups = _moved(profiles, _best_runs(cells, model)[cell_of], model)
    else:
        groups = _best_moved(profiles, [step[cell_of] for step in _merges(cells, model)], model)
    return _numbered(groups[profile_of]).astype(np.uint32)


def _cells(table: Floats) -> Groups:
    """At most 512 cells, by halving the one in which some class's share varies most."""
    if len(table) <= 512:
        return np.arange(len(table))
    shares, weights, totals = _shares(table), table.sum(axis=1), table.sum(axis=0)

    def halved(rows: Groups) -> tuple[float, list[Groups]]:
        offsets = shares[rows] - table[rows].sum(axis=0) / table[rows].sum()
        spreads = weights[rows] @ offsets**2 / totals
        high = offsets[:, spreads.argmax()] > 0
        return (spreads.max() if 0 < high.sum() < len(rows) else 0), [rows[~high], rows[high]]

    cells = [halved(np.arange(len(table)))]
    while len(cells) < 512 and max(spreads := [spread for spread, _ in cells]) > 0:
        cells += map(halved, cells.pop(int(np.argmax(spreads)))[1])
    cell_of = np.zeros(len(table), int)
    for cell, (_, halves) in enumerate(cells):
        cell_of[np.concatenate(halves)] = cell
    return _numbered(cell_of)


def _best_runs(cells: Floats, model: _GroupingModel) -> Groups:
    order = np.argsort(_shares(cells)[:, 1], kind="stable")
    order = order if order[0] < order[-1] else order[::-1]
    below = np.vstack([[0, 0], np.cumsum(cells[order], axis=0)])
    runs = below[None, :] - below[:, None]
    allowed = np.triu(runs.sum(axis=2) >= model.min_weight, 1)
    allowed[0, -1] = True
    gains = np.full(allowed.shape, -np.inf)
    gains[allowed] = -modl_interval_cost(runs[allowed])
    starts = cheapest_starts(
        gains, model.max_groups, lambda n_groups, gain: model.priors[n_groups] - gain, model.tie
    )
    return _numbered(np.searchsorted(starts, np.argsort(order), "right"))


def _merges(cells: Floats, model: _GroupingModel) -> list[Groups]:
    """The groupings within the limits that greedy merging passes, from one group up."""
    groups, passed = np.arange(len(cells)), []
    while len(table := sums_by(groups, cells)) > 1:
        light = table.sum(axis=1) < model.min_weight
        costs = modl_interval_cost(table)
        if not light.any() and len(table) <= model.max_groups:
            passed.append(groups)
        later, earlier = np.tril_indices(len(table), -1)
        losses = modl_interval_cost(table[earlier] + table[later]) - costs[earlier] - costs[later]
        if light.any():
            losses[~light[earlier] & ~light[later]] = np.inf
        pair = first_best(-losses, model.tie)
        groups = _numbered(np.where(groups == later[pair], earlier[pair], groups))
    return [groups, *passed[::-1]]


def _best_moved(table: Floats, path: list[Groups], model: _GroupingModel) -> Groups:
    """From the cheapest grouping of the path, each way until three in a row do no better."""
    first = first_best([-model.cost(sums_by(groups, table)) for groups in path], model.tie)
    best = _moved(table, path[first], model)
    for direction in (-1, 1):
        n_groups, failures = first + 1, 0
        while 1 <= (n_groups := n_groups + direction * max(1, n_groups // 8)) <= len(path):
            other = _moved(table, path[n_groups - 1], model)
            failures += 1
            if model.cost(sums_by(other, table)) < model.cost(sums_by(best, table)) - model.tie:
                best, failures = other, 0
            if failures == 3:
                break
    return best


def _moved(table: Floats, start: Groups, model: _GroupingModel) -> Groups:
    """Moves each row in turn to the group where it costs least, in a limited number of sweeps."""
    groups, sums = start.copy(), sums_by(start, table)
    for _ in range(np.clip(10**8 // table.size // len(sums), 2, 30)):
        before = groups.copy()
        for row, counts in enumerate(table):
            home = groups[row]
            without = sums.copy()
            without[home] = np.maximum(sums[home] - counts, 0)
            if (groups == home).sum() == 1 or without[home].sum() < model.min_weight:
                continue
            rises = modl_interval_cost(without + counts) - modl_interval_cost(without)
            to = home
            for group, rise in enumerate(rises):
                if rise < rises[to] - model.tie:
                    to = group
            if to != home:
                groups[row], sums = to, without
                sums[to] += counts
        if np.array_equal(groups, before):
            break
    return groups
