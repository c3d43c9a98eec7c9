"""Encodes each training row by a fit that did not see it, so that its own target does not leak."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._data.kinds import take_rows
from cutwise._data.table import Input
from cutwise._data.target import Target, read_target
from cutwise._fitting.plan import Group, Plan
from cutwise._fitting.rows import fit_rows
from cutwise._types import Floats


def check_splitter(cv: Any) -> None:
    if cv is None or check.is_auto(cv):
        return
    if check.is_integer(cv):
        check.integer("cv", cv, 2, 10**9)
    elif isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise TypeError(check.refusal("cv", "a number of folds, a splitter, or its splits", cv))


def cross_fitted(
    plan: Plan, binning: Binning, cv: Any, given: Input, y: Any, sample_weight: Any
) -> dict[str, Floats]:
    """The output of each column whose encoding uses the target.

    The bins are fitted anew too, since cuts that were chosen by a row's target give it away.
    """
    setups = {name: own for name, own in binning.setups.items() if own.encoding.needs}
    if not setups:
        return {}
    y, sample_weight = plan.schema.roles(given, y, sample_weight)
    target = read_target(y, sample_weight, given.n_rows, plan.reading())
    groups = [
        group
        for group in plan.given(target.outcome).groups
        if plan.is_joint or group.recipe.together or not setups.keys().isdisjoint(group.names)
    ]
    plan = Plan(plan.schema, [_declared(group, target) for group in groups], plan.n_jobs)
    table = plan.schema.read(given, {name: binning.kinds[name] for name in setups})
    # A level that one fold lacks is no surprise.
    for name, own in setups.items():
        if own.unseen == "error" or own.encoding.missing == "error":
            setups[name] = own._replace(unseen="bin")
    needs = {own.encoding.needs for own in setups.values()}
    needs_every_class = needs != {"means"} or isinstance((target.classes or [0])[0], str)
    outputs = {name: np.empty((given.n_rows, len(binning.output_names(name)))) for name in setups}
    for train, test in _folds(cv, given.n_rows, target):
        weights = np.bincount(train, minlength=given.n_rows).astype(float)
        weights *= 1.0 if target.weights is None else target.weights
        if needs_every_class and target.weighted(weights).outcome != target.outcome:
            raise ValueError("a fold of cv trains without one of the classes. Use fewer folds.")
        found = fit_rows(plan, given, y, weights).partitions
        fold = replace(binning, partitions={name: found[name] for name in setups}, setups=setups)
        held_out = {name: take_rows(values, test) for name, values in zip(*table, strict=True)}
        for name, columns in fold.encode_columns(held_out, None).items():
            outputs[name][test] = np.column_stack(columns)
    return outputs


def _declared(group: Group, target: Target) -> Group:
    """The whole fit has settled what the target is, and has warned if that was in doubt."""
    kind = "continuous" if target.outcome.continuous else "classes"
    return group._replace(recipe=group.recipe._replace(target_type=kind))  # type: ignore[arg-type]


def _folds(cv: Any, n_rows: int, target: Target) -> list[Any]:
    if check.is_integer(cv):
        # Rows often come sorted, by the target or by a column.
        is_stratified = target.codes is not None and _can_stratify(np.bincount(target.codes), cv)
        cv = (StratifiedKFold if is_stratified else KFold)(cv, shuffle=True, random_state=0)
    folds = list(check_cv(cv).split(np.zeros((n_rows, 1)), target.values))
    held_out = np.concatenate([test for _, test in folds] or [[]])
    if not np.array_equal(np.sort(held_out), np.arange(n_rows)):
        raise ValueError("cv must hold out every row exactly once, as KFold does")
    return folds


def _can_stratify(sizes: NDArray[np.intp], n_folds: int) -> bool:
    """Counts and ratings often have values that occur only once."""
    return bool(sizes.min() >= n_folds or (len(sizes) == 2 and sizes.max() >= n_folds))
