"""Puts the levels of a category into groups. docs/methods/groups.md has the definitions."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, gammaln, xlogy

from cutwise._bins.base import pool, stats_fields
from cutwise._bins.groups import Groups, given_groups, in_label_order
from cutwise._data.summaries import Moments, Summary
from cutwise._data.survival import score_moments
from cutwise._fitting.partitions import fit_summary
from cutwise._fitting.plan import Recipe
from cutwise._kernels import effort, kernels
from cutwise._parameters import is_integer
from cutwise._types import Floats, Label, Spec

# Beyond this many, the lightest levels are pooled although they are not rare.
MAX_GROUPED_LEVELS = 10_000
# The levels must differ at this level of significance to be grouped at all.
_TEST_LEVEL = 0.05
# So few levels have few groupings to choose from, and pay nothing beyond that test.
_FREE_LEVELS = 10

# For each level or cell, the number of the cell or group that it is in.
_Members = NDArray[np.integer[Any]]


def summary_of(stats: Floats, aside: Floats, continuous: bool) -> Summary | Moments:
    """A cell for each row of stats, at 0, 1, 2, and so on."""
    places = np.arange(float(len(stats)))
    return (
        Moments(places, places, stats, aside, 0) if continuous else Summary.of_levels(stats, aside)
    )


def fit_groups(
    recipe: Recipe, name: str, summary: Summary | Moments, levels: Sequence[Label], order: Any
) -> Groups:
    """``levels`` are sorted, and ``order`` is the order that the column's type declares, if any."""
    stats, weights, spec = summary.stats, summary.cell_weights, recipe.crisp_spec
    if order is not None:
        place = {level: at for at, level in enumerate(order)}
        rows = sorted(range(len(levels)), key=lambda row: place[levels[row]])
        levels, stats, weights = [levels[row] for row in rows], stats[rows], weights[rows]
    groups: list[list[Label]] = [[]]
    members: _Members = np.zeros(0, dtype=np.intp)
    if "given" in spec:
        groups = given_groups(f"cuts of column {name!r}", spec["given"], levels)
        home = {level: code for code, group in enumerate(groups) for level in group}
        members = np.array([home[level] for level in levels], dtype=np.intp)
    elif len(levels):
        cells, rare = cells_of(weights, recipe.min_level_size, order is not None)
        pooled = pool(stats, cells, cells.max() + 1, recipe.outcome.continuous)
        if spec["method"] == "levels":
            found: _Members = np.arange(len(pooled))
        else:
            found = (
                _group_in_order(recipe, spec, pooled)
                if order
                else _group(recipe, spec, pooled, rare)
            )
        members = np.unique(found, return_inverse=True)[1][cells]
        groups = [[] for _ in range(members.max() + 1)]
        for level, code in zip(levels, members.tolist(), strict=True):
            groups[code].append(level)
        if order is None:
            weight_of = dict(zip(levels, weights.tolist(), strict=True))
            groups = [in_label_order(group, weight_of) for group in groups]
    in_groups = pool(stats, members, len(groups), recipe.outcome.continuous)
    by_code = np.concatenate([in_groups, summary.aside[2:], np.zeros((1, recipe.outcome.width))])
    return Groups(
        groups=tuple(map(tuple, groups)),
        ordered=order is not None and "given" not in spec,
        special=recipe.special,
        has_missing=bool(summary.aside[2].any()),
        **recipe.target_fields,
        **stats_fields(by_code, recipe.outcome.continuous),
    )


def cells_of(weights: Floats, min_size: float, is_ordered: bool) -> tuple[_Members, int | None]:
    """Pools the rare levels before the target is seen, since their rates would be noise.

    Gives each level's cell, and the cell that is the pool if there is one. In an ordered
    column, a rare level joins its neighbours.
    """
    # Sums of fractional weights may miss the limit by rounding.
    least = (min_size if is_integer(min_size) else min_size * weights.sum()) * (1 - 1e-12)
    if is_ordered:
        cells, cell, held = np.empty(len(weights), np.intp), 0, 0.0
        for at, weight in enumerate(weights.tolist()):
            cells[at], held = cell, held + weight
            if held >= least:
                cell, held = cell + 1, 0.0
        return np.minimum(cells, max(cell - 1, 0)), None
    is_kept = weights >= least
    is_kept[np.argsort(-weights, kind="stable")[MAX_GROUPED_LEVELS - 1 :]] = False
    n_kept = int(is_kept.sum())
    return np.where(is_kept, np.cumsum(is_kept) - 1, n_kept), None if is_kept.all() else n_kept


def _group(recipe: Recipe, spec: Spec, stats: Floats, rare: int | None) -> _Members:
    if "n_bins" in spec:
        weights = stats[:, 0].copy() if recipe.outcome.continuous else stats.sum(axis=1)
        if rare is not None:
            weights[rare] = -1.0
        ranks = np.argsort(np.argsort(-weights, kind="stable"))
        return np.minimum(ranks, spec["n_bins"] - 1)
    if spec["method"] in ("mdlp", "modl"):
        found = kernels.group_levels(stats, json.dumps(spec["limits"]), effort(1, 0))
        scores = _scores(recipe, pool(stats, found, int(found.max()) + 1, False))
        return np.argsort(np.argsort(scores, kind="stable"))[found]
    # A user's function has no limits, and its groups stand. Two levels cannot be regrouped.
    pays = "limits" in spec and len(stats) > 2
    if recipe.outcome.has_times:
        compared, are_moments = score_moments(stats), True
        scores = compared[:, 1].round(12)
    else:
        compared, are_moments = stats, recipe.outcome.continuous
        scores = _scores(recipe, stats)
    if pays and not _levels_differ(compared, are_moments):
        return np.zeros(len(stats), np.intp)
    # Levels of equal score are equal values, and share a bin.
    ranks = np.unique(scores, return_inverse=True)[1]
    if "trend" in spec:
        spec = spec | {"trend": "ascending"}
    ranked = pool(stats, ranks, ranks.max() + 1, recipe.outcome.continuous)
    groups = _group_in_order(recipe, spec, ranked)[ranks]
    if pays and len(stats) > _FREE_LEVELS:
        return _paid_for(compared, groups, are_moments)
    return groups


def _levels_differ(stats: Floats, continuous: bool) -> bool:
    """Pearson's test, which takes no order of the levels for granted."""
    if continuous:
        weight, mean, squares = pool(stats, np.zeros(len(stats), np.intp), 1, True)[0]
        if squares == 0:
            return False
        chi2 = weight * stats[:, 0] @ ((stats[:, 1] - mean) / math.sqrt(squares)) ** 2
        return bool(chdtrc(len(stats) - 1, chi2) < _TEST_LEVEL)
    counts = stats[:, stats.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    freedom = (len(counts) - 1) * max(counts.shape[1] - 1, 1)
    return bool(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) < _TEST_LEVEL)


def _paid_for(stats: Floats, groups: _Members, continuous: bool) -> _Members:
    """Joins neighbouring groups until each gains more than it costs to say which levels it holds.

    The target put the levels in order, so even noise looks like a slope to a method for numbers.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    n_levels, n_groups = len(stats), int(groups.max()) + 1
    price, share_paid = math.log(n_levels - 1), 1 - _FREE_LEVELS / n_levels
    if continuous:
        sums = _weighted_means(stats, groups)
    else:
        sums = pool(stats, groups, n_groups, False)
        price += max(int(np.count_nonzero(sums.sum(axis=0))) - 2, 0)
    below = np.zeros((n_groups + 1, sums.shape[1] + 1))
    below[1:] = np.column_stack([np.bincount(groups), sums]).cumsum(axis=0)
    best, starts = np.zeros(n_groups + 1), [0]
    for end in range(1, n_groups + 1):
        runs = below[end] - below[:end]
        fits = _log_likelihoods(runs[:, 1:], continuous)
        totals = best[:end] + fits + share_paid * (gammaln(runs[:, 0] + 1) - price)
        starts.append(int(totals.argmax()))
        best[end] = totals[starts[end]]
    kept, end = [], n_groups
    while end := starts[end]:
        kept.append(end)
    return np.searchsorted(kept[::-1], groups, "right")


def _weighted_means(stats: Floats, groups: _Members) -> Floats:
    """For each group, the precision of its mean, and that times the mean.

    A group whose rows vary more than usual is less sure, so that an outlier earns no group.
    """
    weight, mean, squares = pool(stats, np.zeros_like(groups), 1, True)[0]
    unit = math.sqrt(squares / weight)
    # The whole's variance counts as one row, since levels of one row show none.
    usual = (stats[:, 2].sum() / unit**2 + 1) / (max(weight - len(stats), 0) + 1)
    weights, means, _ = pool(stats, groups, int(groups.max()) + 1, True).T
    precisions = weights / np.maximum(np.bincount(groups, stats[:, 2]) / unit**2 / weights, usual)
    return np.column_stack([precisions, precisions * (means - mean) / unit])


def _log_likelihoods(sums: Floats, continuous: bool) -> Floats:
    if continuous:
        return np.asarray(sums[:, 1] ** 2 / np.maximum(2 * sums[:, 0], np.finfo(float).tiny))
    weights = sums.sum(axis=1)
    return np.asarray(xlogy(sums, sums).sum(axis=1) - xlogy(weights, weights))


def _group_in_order(recipe: Recipe, spec: Spec, stats: Floats) -> _Members:
    summary = summary_of(stats, np.zeros((3, stats.shape[1])), recipe.outcome.continuous)
    return np.searchsorted(fit_summary(summary, spec)["cuts"], summary.lows, "right")


def _scores(recipe: Recipe, stats: Floats) -> Floats:
    """The mean, the event rate, or the first axis of correspondence analysis."""
    if recipe.outcome.continuous:
        return stats[:, 1]
    weights = stats.sum(axis=1, keepdims=True)
    profiles = stats / weights
    if stats.shape[1] <= 2:
        return profiles[:, recipe.event or 0]
    overall = stats.sum(axis=0) / weights.sum()
    # A class may have no rows outside the missing and special ones.
    scaled = (profiles - overall) / np.sqrt(np.where(overall > 0, overall, 1))
    axis = np.linalg.svd(scaled * np.sqrt(weights), full_matrices=False)[2][0]
    scores = np.round((scaled * axis).sum(axis=1), 12)
    # An axis has no direction of its own, so the levels' names give it one.
    return scores * -np.sign(next((score for score in scores if score), 1))
