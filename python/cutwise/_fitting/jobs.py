"""What the kernels run on each column once the classes are known, and what their answer means."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cutwise._data.labels import event_position
from cutwise._data.target import MAX_OPTIONAL_CLASSES
from cutwise._fitting.plan import Fitted, Plan, Recipe
from cutwise._messages import warn
from cutwise._partition.partition import Partition
from cutwise._partition.sets import sets_from_dict
from cutwise._types import Floats, Label

if TYPE_CHECKING:
    from cutwise._core import Fit

_MAX_COUNTS = 50_000_000


class Job(NamedTuple):
    names: list[str]
    recipe: Recipe
    # The spec as JSON.
    method: str
    classes: tuple[Label, ...] | None
    event: int | None


def settle(
    plan: Plan, classes: tuple[Label, ...] | None, *, more_may_follow: bool = False
) -> list[Job]:
    # A file may be sorted by class, so the event may be yet to come.
    is_early = more_may_follow and len(classes or ()) == 1
    jobs = [_job(*group, classes, is_early) for group in plan.groups]
    n_codes = sum(len(job.names) * _codes_asked(job.recipe) for job in jobs)
    n_classes = max(len(job.classes or [None]) for job in jobs)
    if n_codes * n_classes > _MAX_COUNTS:
        raise ValueError(
            f"{n_codes:,} bins in all, by {n_classes:,} classes, are above the limit of "
            f"{_MAX_COUNTS:,} counts. Use fewer bins, special values, columns or classes."
        )
    return jobs


def _job(
    names: list[str], recipe: Recipe, classes: tuple[Label, ...] | None, is_early: bool
) -> Job:
    n_classes, encoding = len(classes or ()), recipe.setup.encoding
    if not recipe.needs_labels and n_classes > MAX_OPTIONAL_CLASSES:
        classes = None
    event = None if is_early else event_position(classes, recipe.setup.pos_label)
    if encoding.needs_events and event is None and not is_early:
        raise ValueError(f'encode="{encoding.name}" needs two classes, but y has {n_classes}')
    spec = recipe.spec
    if "event" in recipe.crisp_spec:
        if n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported: a trend in the event rate needs two "
                f"classes, but y has {n_classes}. Pass y == event, or use another method."
            )
        crisp = recipe.crisp_spec | {"event": event or 0}
        spec = spec | {"crisp": crisp} if "crisp" in spec else crisp
    return Job(names, recipe, json.dumps(spec), classes, event)


def _codes_asked(recipe: Recipe) -> int:
    spec = recipe.crisp_spec
    return spec.get("n_bins", len(spec.get("cuts", ())) + 1) + 1 + len(recipe.special)


def collect(jobs: Sequence[Job], fits: Mapping[str, "Fit"], float32: set[str]) -> Fitted:
    partitions: dict[str, Partition] = {}
    unsettled = defaultdict(list)
    for job in jobs:
        by_size = defaultdict(list)
        for name in job.names:
            by_size[len(fits[name]["cuts"])].append(name)
            if not fits[name]["converged"]:
                unsettled[job.recipe.title].append(repr(name))
        for names in by_size.values():
            made = _partitions(job, [fits[name] for name in names], names, float32)
            partitions.update(zip(names, made, strict=True))
    for title, names in unsettled.items():
        message = f"{title} reached max_iter on {', '.join(names)}. Raise max_iter or tol."
        warn(message, ConvergenceWarning)
    return Fitted(partitions, max(fit["n_iter"] for fit in fits.values()))


def _partitions(
    job: Job, fits: Sequence["Fit"], names: Sequence[str], float32: set[str]
) -> list[Partition]:
    """Fits with as many cuts share their arithmetic, which a wide table would else be made of."""

    def stacked(key: Any, *shape: int) -> Floats:
        return np.array([fit[key] for fit in fits]).reshape(len(fits), *shape)  # type: ignore[literal-required]

    n_bins, n_classes = len(fits[0]["cuts"]) + 1, len(job.classes or [None])
    cuts, aside = stacked("cuts", n_bins - 1), stacked("aside", -1, n_classes)
    counts = np.concatenate([stacked("counts", n_bins, n_classes), aside[:, 2:]], axis=1)
    counts[:, 0] += aside[:, 0]
    counts[:, n_bins - 1] += aside[:, 1]
    cuts.flags.writeable = counts.flags.writeable = False
    has_missing: Any = aside[:, 2].any(axis=1).tolist()
    return [
        Partition._trusted(
            {
                "cuts": cuts[at],
                "closed": fit["closed"],
                "sets": fit["sets"] and sets_from_dict(json.loads(fit["sets"])),
                "special": job.recipe.special,
                "float32": names[at] in float32,
                "value_range": fit["value_range"],
                "classes": job.classes,
                "event": job.event,
                "counts": counts[at],
                "has_missing": has_missing[at],
            }
        )
        for at, fit in enumerate(fits)
    ]
