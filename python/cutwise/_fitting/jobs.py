"""What the kernels run on each column once the target is known, and what their answer means."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cutwise._data.labels import event_position
from cutwise._data.moments import Moments
from cutwise._data.summary import Summary
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome
from cutwise._fitting.plan import Plan, Recipe
from cutwise._kernels import effort, kernels
from cutwise._messages import warn
from cutwise._partition.bins import pool, stats_fields
from cutwise._partition.partition import Partition
from cutwise._partition.sets import sets_from_dict
from cutwise._types import Floats, Spec

MAX_COUNTS = 50_000_000

# What a kernel found for one column: see `cutwise._core.Fit`.
Fit = Mapping[str, Any]


class Job(NamedTuple):
    names: list[str]
    recipe: Recipe
    outcome: Outcome
    event: int | None

    @property
    def shared_fields(self) -> dict[str, Any]:
        """What the bins of any kind record of the target."""
        classes, continuous = self.outcome
        return {"classes": classes, "event": self.event, "continuous": continuous}


def settle(plan: Plan, outcome: Outcome, *, more_may_follow: bool = False) -> list[Job]:
    # A file may be sorted by class, so the event may be yet to come.
    is_early = more_may_follow and len(outcome.classes or ()) == 1
    jobs = [_job(*group, outcome, is_early) for group in plan.groups]
    n_codes = sum(len(job.names) * _codes_asked(job.recipe) for job in jobs)
    n_classes = max(len(job.outcome.classes or [None]) for job in jobs)
    if n_codes * n_classes > MAX_COUNTS:
        raise ValueError(
            f"{n_codes:,} bins in all, by {n_classes:,} classes, are above the limit of "
            f"{MAX_COUNTS:,} counts. Use fewer bins, special values, columns or classes."
        )
    return jobs


def _job(names: list[str], recipe: Recipe, outcome: Outcome, is_early: bool) -> Job:
    classes, encoding = outcome.classes, recipe.setup.encoding
    n_classes = len(classes or ())
    if not recipe.needs_target and n_classes > MAX_OPTIONAL_CLASSES:
        classes, outcome = None, Outcome()
    if outcome.continuous and recipe.setup.pos_label is not None:
        raise ValueError(
            "pos_label names the event among two classes, but the target is continuous"
        )
    event = None if is_early else event_position(classes, recipe.setup.pos_label)
    if not is_early:
        encoding.check_outcome(outcome)
    if "event" in recipe.crisp_spec:
        if n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported: a trend in the event rate needs two "
                f"classes, but y has {n_classes}. Pass y == event, use another method or, if y "
                'holds amounts, set target_type="continuous".'
            )
        recipe = recipe.with_crisp_spec(recipe.crisp_spec | {"event": event or 0})
    return Job(names, recipe, outcome, event)


def _codes_asked(recipe: Recipe) -> int:
    spec = recipe.crisp_spec
    return spec.get("n_bins", len(spec.get("cuts", ())) + 1) + 1 + len(recipe.special)


def fit_summary(summary: Summary | Moments, spec: Spec, float32: bool = False) -> Fit:
    method, work = json.dumps(spec), effort(1, 0)
    if isinstance(summary, Moments):
        return kernels.fit_amount_summary(summary, float32, method, work)
    return kernels.fit_summary(summary, float32, method, work)


def iterations(jobs: Sequence[Job], fits: Mapping[str, Fit]) -> int:
    """The most that any column took. Warns of columns that did not settle."""
    unsettled: dict[str, list[str]] = defaultdict(list)
    for job in jobs:
        unsettled[job.recipe.title] += [n for n in job.names if not fits[n]["converged"]]
    for title, names in unsettled.items():
        if names:
            listed = ", ".join(map(repr, names))
            warn(
                f"{title} reached max_iter on {listed}. Raise max_iter or tol.", ConvergenceWarning
            )
    return max((fit["n_iter"] for fit in fits.values()), default=0)


def partitions_of(job: Job, fits: Mapping[str, Fit], float32: set[str]) -> dict[str, Partition]:
    """Fits with as many cuts share their arithmetic, which a wide table would else be made of."""
    by_size, partitions = defaultdict(list), {}
    for name in job.names:
        by_size[len(fits[name]["cuts"])].append(name)
    shared = job.shared_fields | {"special": job.recipe.special}
    for names in by_size.values():
        own = [fits[name] for name in names]
        cuts, stats = _stacked(own, "cuts"), _stats(own, job.outcome)
        fields = stats_fields(stats.reshape(-1, job.outcome.width), job.outcome.continuous)
        counts, moments = (_by_fit(fields[key], len(own)) for key in ("counts", "moments"))
        cuts.flags.writeable = False
        has_missing = counts[:, cuts.shape[1] + 1].any(axis=1).tolist()
        for at, (name, fit) in enumerate(zip(names, own, strict=True)):
            partitions[name] = Partition._trusted(
                {
                    **shared,
                    "cuts": cuts[at],
                    "closed": fit["closed"],
                    "sets": fit["sets"] and sets_from_dict(json.loads(fit["sets"])),
                    "float32": name in float32,
                    "value_range": fit["value_range"],
                    "counts": counts[at],
                    "moments": moments[at],
                    "has_missing": has_missing[at],
                }
            )
    return partitions


def _by_fit(rows: Floats | None, n_fits: int) -> Any:
    if rows is None:
        return [None] * n_fits
    rows.flags.writeable = False
    return rows.reshape(n_fits, -1, rows.shape[1])


def _stacked(fits: Sequence[Fit], key: str) -> Floats:
    return np.array([fit[key] for fit in fits])


def _stats(fits: Sequence[Fit], outcome: Outcome) -> Floats:
    """By fit, a row for each code. The kernels set -inf and inf aside, before the missing rows."""
    bins, aside = (
        _stacked(fits, k).reshape(len(fits), -1, outcome.width) for k in ("counts", "aside")
    )
    stats = np.concatenate([bins, aside[:, 2:]], axis=1)
    for code, infinite in ((0, aside[:, 0]), (bins.shape[1] - 1, aside[:, 1])):
        if infinite.any():
            both, owners = np.concatenate([stats[:, code], infinite]), [*range(len(fits))] * 2
            stats[:, code] = pool(both, owners, len(fits), outcome.continuous)
    return stats
