"""From discretizers to the survey that serves them, and from its tally to partitions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sklearn.base import clone

from cutwise._data.rows import MAX_OPTIONAL_CLASSES
from cutwise._methods.fitting import ColumnPlan, special_values
from cutwise._streaming.tally import ColumnTask, Survey, Tally

if TYPE_CHECKING:
    from cutwise._methods.base import Discretizer, Fitted

# Columns, and the discretizer that fits them.
Group = tuple[list[str], "Discretizer"]


def plan_survey(
    groups: Sequence[Group], *, has_target: bool, max_cells: int, n_jobs: int | None
) -> Survey:
    """Also refuses bad parameters, so that they do not cost a pass over the rows."""
    tasks = {}
    for names, discretizer in groups:
        refuses_missing = discretizer._encoding().missing == "error"
        if not has_target:
            discretizer._read_rows(None, None, 0)
        discretizer._specs(names, None)
        for name, special in zip(names, special_values(discretizer._special(), names), strict=True):
            tasks[name] = ColumnTask(special, refuses_missing, _needs_labels(discretizer))
    return Survey(tasks, max_cells, n_jobs)


def fit_groups(groups: Sequence[Group], tally: Tally, *, more_may_follow: bool = False) -> "Fitted":
    fits = [_fit_group(group, tally, more_may_follow) for group in groups]
    return fits[0]._replace(
        partitions={name: partition for fit in fits for name, partition in fit.partitions.items()},
        n_iter=max(fit.n_iter for fit in fits),
    )


def _fit_group(group: Group, tally: Tally, more_may_follow: bool) -> "Fitted":
    names, discretizer = group
    classes = tally.classes
    summaries = [tally.columns[name].summaries[0] for name in names]
    if not _needs_labels(discretizer) and len(classes or ()) > MAX_OPTIONAL_CLASSES:
        classes, summaries = None, [summary.without_classes() for summary in summaries]
    if more_may_follow and classes is not None and len(classes) == 1:
        discretizer = _without_event(discretizer)
    discretizer._check_total_weight(tally.total_weight, tally.n_weighted)
    plans = discretizer._plan(names, [tally.columns[name].float32 for name in names], classes)
    shares = {name: summary.coarseness for name, summary in zip(names, summaries, strict=True)}
    for plan in plans:
        if shares[plan.name]:
            _refuse_distinct_count(plan)
    fitted = discretizer._fit_summaries(plans, summaries)
    return fitted._replace(
        partitions={
            name: replace(partition, coarseness=shares[name])
            for name, partition in fitted.partitions.items()
        }
    )


def _needs_labels(discretizer: "Discretizer") -> bool:
    return discretizer._is_supervised() or discretizer._encoding().kind == "woe"


def _without_event(discretizer: "Discretizer") -> "Discretizer":
    """A stand-in until the second class arrives, since a file may be sorted by class."""
    relaxed = {key: None for key in discretizer.get_params() if key.endswith("pos_label")}
    return clone(discretizer).set_params(encode="ordinal", **relaxed)


def _refuse_distinct_count(plan: ColumnPlan) -> None:
    # Cells do not know how many values they hold, and balancing cells would mean nothing.
    if plan.spec.get("crisp", plan.spec).get("count") == "distinct":
        raise ValueError(
            f'count="distinct" needs every distinct value, but column {plan.name!r} has more '
            'than max_cells of them. Raise max_cells, or use count="rows".'
        )
