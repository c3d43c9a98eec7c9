"""From the answers of the kernels to the partitions of numbers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import not_
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cutwise._bins.base import pool, stats_fields
from cutwise._bins.partition import Partition
from cutwise._bins.sets import sets_from_dict
from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._data.target import Outcome
from cutwise._fitting.function import with_cuts_found
from cutwise._fitting.plan import Recipe
from cutwise._kernels import effort, kernels
from cutwise._messages import warn
from cutwise._types import Floats, Spec


def fit_summary(summary: Summary | Moments, spec: Spec, float32: bool = False) -> Fits:
    spec = with_cuts_found(spec, lambda call: call.on_summary(summary, float32))
    method, work = json.dumps(spec), effort(1, 0)
    if isinstance(summary, Moments):
        return kernels.fit_amount_summary(summary, float32, method, work)
    return kernels.fit_summary(summary, float32, method, work)


def warn_of_unsettled(recipes: Sequence[Recipe], converged: Sequence[bool]) -> None:
    """``converged`` has an entry for each column of the recipes."""
    if all(converged):
        return
    unsettled: dict[str, list[str]] = defaultdict(list)
    columns = ((recipe.title, name) for recipe in recipes for name in recipe.names)
    for title, name in compress(columns, map(not_, converged)):
        unsettled[title].append(repr(name))
    for title, names in unsettled.items():
        message = f"{title} reached max_iter on {', '.join(names)}. Raise max_iter or tol."
        warn(message, ConvergenceWarning)


def partitions_of(
    recipes: Sequence[Recipe], fits: Fits, float32: Sequence[bool]
) -> list[Partition]:
    """One for each column of the recipes, which must have the same outcome.

    Fits of one size share their arithmetic, which a wide table would else be made of.
    """
    outcome = recipes[0].outcome
    shared: list[dict[str, Any]] = []
    for recipe in recipes:
        shared += [recipe.target_fields | {"special": recipe.special}] * len(recipe.names)
    found: list[Any] = [None] * len(shared)
    for alike, (cuts, bins, aside) in _by_size(fits):
        stats = _by_code(bins, aside, outcome)
        fields = stats_fields(stats.reshape(-1, outcome.width), outcome.continuous)
        counts, moments = (_by_fit(fields[key], len(alike)) for key in ("counts", "moments"))
        cuts.flags.writeable = False
        has_missing = counts[:, cuts.shape[1] + 1].any(axis=1).tolist()
        for at, *arrays in zip(alike, cuts, counts, moments, has_missing, strict=True):
            # The kernels' answers need no check, which would cost more than finding them.
            found[at] = partition = object.__new__(Partition)
            state = vars(partition)
            state.update(shared[at])
            state["cuts"], state["counts"], state["moments"], state["has_missing"] = arrays
            state["value_range"], state["float32"] = fits["value_range"][at], float32[at]
            state["closed"] = "right" if fits["right_closed"][at] else "left"
            if (sets := fits["sets"][at]) is not None:
                state["sets"] = sets_from_dict(json.loads(sets))
    return found


def stats_by_code(fit: Fits, outcome: Outcome) -> Floats:
    """A row of stats for each code of one column."""
    ((_, (_, bins, aside)),) = _by_size(fit)
    return _by_code(bins, aside, outcome)[0]


def _by_size(fits: Fits) -> Iterator[tuple[Sequence[int], list[Floats]]]:
    """The positions of the fits of each size, with their cuts, counts and aside: a row per fit."""
    sizes = fits["sizes"].reshape(-1, 3).astype(np.intp)
    flats = fits["cuts"], fits["counts"], fits["aside"]
    shapes = sizes[:, 0] << 32 | sizes[:, 2]
    distinct = set(shapes.tolist())
    if len(distinct) == 1:
        yield range(len(sizes)), [flat.reshape(len(sizes), -1).copy() for flat in flats]
        return
    starts = sizes.cumsum(axis=0) - sizes
    for shape in distinct:
        alike = np.flatnonzero(shapes == shape)
        places = (starts[alike, at, None] + np.arange(n) for at, n in enumerate(sizes[alike[0]]))
        yield alike.tolist(), [flat[where] for flat, where in zip(flats, places, strict=True)]


def _by_fit(rows: Floats | None, n_fits: int) -> Any:
    if rows is None:
        return [None] * n_fits
    rows.flags.writeable = False
    return rows.reshape(n_fits, -1, rows.shape[1])


def _by_code(bins: Floats, aside: Floats, outcome: Outcome) -> Floats:
    """For each fit, a row of stats for each code. -inf and inf go to the outer bins."""
    bins, aside = (flat.reshape(len(flat), -1, outcome.width) for flat in (bins, aside))
    stats = np.concatenate([bins, aside[:, 2:]], axis=1)
    for code, infinite in ((0, aside[:, 0]), (bins.shape[1] - 1, aside[:, 1])):
        if infinite.any():
            both, owners = np.concatenate([stats[:, code], infinite]), [*range(len(bins))] * 2
            stats[:, code] = pool(both, owners, len(bins), outcome.continuous)
    return stats
