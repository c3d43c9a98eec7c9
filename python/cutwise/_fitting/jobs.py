"""What the kernels run on each column once the target is known, and what their answer means."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import not_
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cutwise._bins.base import pool, stats_fields
from cutwise._bins.partition import Partition
from cutwise._bins.sets import sets_from_dict
from cutwise._data.amounts import Limits, are_amounts
from cutwise._data.labels import event_position
from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._data.target import MAX_OPTIONAL_CLASSES, Outcome
from cutwise._data.weights import RowWeights
from cutwise._fitting.basis import Basis
from cutwise._fitting.function import Call, with_cuts_found
from cutwise._fitting.plan import Plan, Recipe
from cutwise._kernels import effort, kernels
from cutwise._messages import warn
from cutwise._types import Floats, Spec

MAX_COUNTS = 50_000_000


class Job(NamedTuple):
    names: list[str]
    recipe: Recipe
    outcome: Outcome
    event: int | None
    # What the bins record as the weight of one row in each class.
    row_weights: RowWeights = None
    # What the method divides the weights by, and where it clips the amounts.
    divisors: RowWeights = None
    limits: Limits | None = None

    @property
    def shared_fields(self) -> dict[str, Any]:
        """What the bins of any kind record of the target."""
        classes, continuous = self.outcome
        fields = {"classes": classes, "event": self.event, "continuous": continuous}
        return fields | {"row_weights": self.row_weights}


def settle(
    plan: Plan, outcome: Outcome, basis: Basis, *, more_may_follow: bool = False
) -> list[Job]:
    for _, recipe in plan.groups if more_may_follow else ():
        if recipe.together is not None:
            raise ValueError(
                f'partial_fit cannot fit "{recipe.setup.method}", which reads the rows twice. Use '
                "cutwise.distributed.fit or the command line."
            )
    # A file may be sorted by class, so the event may be yet to come.
    is_early = more_may_follow and len(outcome.classes or ()) == 1
    is_optional = _are_classes_to_ignore(plan, outcome)
    jobs: list[Job] = []
    for names, recipe in plan.groups:
        if is_optional and not (recipe.needs_target or recipe.calls_function):
            job = _job(names, recipe, Outcome(), basis._replace(by_class=basis.overall), is_early)
        else:
            job = _job(names, recipe, outcome, basis, is_early)
        jobs += _with_calls(job)
    n_codes = sum(len(job.names) * _codes_asked(job.recipe) for job in jobs)
    n_classes = max(len(job.outcome.classes or [None]) for job in jobs)
    if n_codes * n_classes > MAX_COUNTS:
        raise ValueError(
            f"{n_codes:,} bins in all, by {n_classes:,} classes, are above the limit of "
            f"{MAX_COUNTS:,} counts. Use fewer bins, special values, columns or classes."
        )
    return jobs


def _are_classes_to_ignore(plan: Plan, outcome: Outcome) -> bool:
    """Whether they are too many to count for a method that does not need them, or are amounts."""
    if outcome.classes is None or len(outcome.classes) > MAX_OPTIONAL_CLASSES:
        return outcome.classes is not None
    if not are_amounts(outcome.classes):
        return False
    reading = plan.reading()
    return not (reading.declared or reading.required)


def _job(names: list[str], recipe: Recipe, outcome: Outcome, basis: Basis, is_early: bool) -> Job:
    classes, encoding = outcome.classes, recipe.setup.encoding
    n_classes = len(classes or ())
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
    if "min_rate_gap" in recipe.crisp_spec and n_classes == 2 and basis.by_class:
        # The gap is between the rates that the tables show.
        recipe = recipe.with_crisp_spec(recipe.crisp_spec | {"row_weights": basis.by_class})
    return Job(names, recipe, outcome, event, basis.by_class, *basis.seen_by(recipe))


def _with_calls(job: Job) -> Iterator[Job]:
    """A user's function gives each column cuts of its own, and so a job of its own."""
    if not job.recipe.calls_function:
        yield job
        return
    spec, kind, weight_type = job.recipe.crisp_spec, job.recipe.kind, job.recipe.setup.weight_type
    for name in job.names:
        call = Call(spec["function"], spec["closed"], name, kind, job.outcome, weight_type)
        recipe = job.recipe.with_crisp_spec({"method": "function", "call": call})
        yield job._replace(names=[name], recipe=recipe)


def _codes_asked(recipe: Recipe) -> int:
    spec = recipe.crisp_spec
    return spec.get("n_bins", len(spec.get("cuts", ())) + 1) + 1 + len(recipe.special)


def fit_summary(summary: Summary | Moments, spec: Spec, float32: bool = False) -> Fits:
    spec = with_cuts_found(spec, lambda call: call.on_summary(summary, float32))
    method, work = json.dumps(spec), effort(1, 0)
    if isinstance(summary, Moments):
        return kernels.fit_amount_summary(summary, float32, method, work)
    return kernels.fit_summary(summary, float32, method, work)


def warn_of_unsettled(jobs: Sequence[Job], converged: Sequence[bool]) -> None:
    """``converged`` has an entry for each column of the jobs."""
    unsettled: dict[str, list[str]] = defaultdict(list)
    columns = ((job.recipe.title, name) for job in jobs for name in job.names)
    for title, name in () if all(converged) else compress(columns, map(not_, converged)):
        unsettled[title].append(repr(name))
    for title, names in unsettled.items():
        message = f"{title} reached max_iter on {', '.join(names)}. Raise max_iter or tol."
        warn(message, ConvergenceWarning)


def partitions_of(jobs: Sequence[Job], fits: Fits, float32: Sequence[bool]) -> list[Partition]:
    """One for each column of the jobs, which must have the same outcome.

    Fits of one size share their arithmetic, which a wide table would else be made of.
    """
    outcome = jobs[0].outcome
    shared: list[dict[str, Any]] = []
    for job in jobs:
        shared += [job.shared_fields | {"special": job.recipe.special}] * len(job.names)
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
        yield alike.tolist(), [flat[own] for flat, own in zip(flats, places, strict=True)]


def _by_fit(rows: Floats | None, n_fits: int) -> Any:
    if rows is None:
        return [None] * n_fits
    rows.flags.writeable = False
    return rows.reshape(n_fits, -1, rows.shape[1])


def _by_code(bins: Floats, aside: Floats, outcome: Outcome) -> Floats:
    """For each fit, a row of stats for each code. -inf and inf go to the outer bins."""
    bins, aside = (own.reshape(len(own), -1, outcome.width) for own in (bins, aside))
    stats = np.concatenate([bins, aside[:, 2:]], axis=1)
    for code, infinite in ((0, aside[:, 0]), (bins.shape[1] - 1, aside[:, 1])):
        if infinite.any():
            both, owners = np.concatenate([stats[:, code], infinite]), [*range(len(bins))] * 2
            stats[:, code] = pool(both, owners, len(bins), outcome.continuous)
    return stats
