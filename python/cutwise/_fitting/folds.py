"""Encodes each training row by a fit that did not see it, so that its own target does not leak."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._data.columns import as_array
from cutwise._data.kinds import missing_rows, take_rows
from cutwise._data.levels import array_levels
from cutwise._data.target import Reading, Target
from cutwise._encodings.registry import ENCODINGS
from cutwise._fitting.counting import Data, fitted_outcome, training_rows
from cutwise._fitting.fit import fit
from cutwise._fitting.plan import Plan
from cutwise._sources.base import Source
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats, TargetType, WeightType

_DEFAULT_FOLDS = 5

Rows = NDArray[np.intp]


def check_splitter(cv: Any) -> None:
    if cv is None or check.is_auto(cv):
        return
    if check.is_integer(cv):
        check.integer("cv", cv, 2, 10**9)
    elif isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise TypeError(check.refusal("cv", "a number of folds, a splitter, or its splits", cv))


def cross_fitted(
    plan: Plan, binning: Binning, cv: Any, source: RowsInMemory, groups: Any = None
) -> dict[str, Floats]:
    """The output of each column whose encoding uses the target.

    The bins are fitted anew too, since cuts that were chosen by a row's target give it away.
    """
    setups = {
        name: setup.encoded_by(setup.encoding)
        for name, setup in binning.setups.items()
        if setup.encoding.needs
    }
    source.schema, given = plan.schema, source.head
    table, target = source.rows({name: binning.kinds[name] for name in setups}, plan.reading())
    plan = plan_for_refits(plan.given(target.outcome), binning, setups.keys(), target)
    # A level that one fold lacks is no surprise.
    for name, setup in setups.items():
        if setup.unseen == "error" or setup.encoding.missing == "error":
            setups[name] = setup._replace(unseen="bin")
    needs = {setup.encoding.needs for setup in setups.values()}
    needs_every_class = needs != {"means"} or isinstance((target.classes or [0])[0], str)
    outputs = {name: _neutral(binning, name, given.n_rows) for name in setups}
    if groups is not None:
        labels = given.series(groups).to_native() if isinstance(groups, str) else groups
        groups = _group_codes(labels, given.n_rows)
    for train, test in _folds(cv, target, given.n_rows, groups):
        weights = _training_weights(train, target, given.n_rows, plan.weight_type, groups)
        rows = target.weighted(weights)
        if not rows.n_weighted or (needs_every_class and rows.outcome != target.outcome):
            # Nothing but its own target would speak for the only row of a class.
            if check.is_auto(cv):
                continue
            raise ValueError("a fold of cv trains without one of the classes. Use fewer folds.")
        found = fit(plan, source.with_roles(source.y, weights)).binning.partitions
        fold = replace(binning, partitions={name: found[name] for name in setups}, setups=setups)
        held_out = {name: take_rows(values, test) for name, values in zip(*table, strict=True)}
        for name, columns in fold.encode_columns(held_out, None).items():
            output = np.column_stack(columns)
            if setups[name].encoding.needs == "means":
                output = _around_overall_mean(output, fold.partitions[name], binning, name, target)
            outputs[name][test] = output
    for name, values in zip(*table, strict=True):
        if setups[name].encoding.missing == "propagate":
            bins = binning.partitions[name]
            outputs[name][codes_of(bins, values, name) == bins.n_bins] = np.nan
    return outputs


def plan_for_refits(plan: Plan, binning: Binning, names: Collection[str], target: Target) -> Plan:
    """The whole fit has settled what the target and the weights are, and what is binned."""
    kind: TargetType = "continuous" if target.outcome.continuous else "classes"
    weight_type: WeightType = "sampling" if plan.weight_type == "auto" else plan.weight_type
    recipes = []
    for recipe in plan.recipes:
        is_linked = plan.is_joint or recipe.together
        if needed := [n for n in recipe.names if n in (binning.partitions if is_linked else names)]:
            setup = recipe.setup._replace(weight_type=weight_type)
            recipes.append(recipe._replace(names=needed, target_type=kind, setup=setup))
    return plan._replace(recipes=recipes, unnamed=frozenset(dict(binning.schema.left_out)))


def _neutral(binning: Binning, name: str, n_rows: int) -> Floats:
    """The output for rows of which nothing is known."""
    is_mean = binning.setups[name].encoding.needs == "means"
    value = _overall_mean(binning.partitions[name]) if is_mean else 0.0
    return np.full((n_rows, len(binning.output_names(name))), value)


def _overall_mean(bins: Bins) -> float:
    # Measuring from one of the means gives that very number if all are equal.
    weights, means = bins.known_counts("a mean").sum(axis=1), bins.means
    origin = means[weights.argmax()]
    return origin + np.average(means - origin, weights=weights)


def _around_overall_mean(
    means: Floats, fold: Bins, binning: Binning, name: str, target: Target
) -> Floats:
    """A fold's own mean is low just where the rows that it holds out are high."""
    moved = _overall_mean(binning.partitions[name]) + (means - _overall_mean(fold))
    if target.classes is None:
        return moved.clip(target.amounts.min(), target.amounts.max())
    least, greatest = target.classes[0], target.classes[-1]
    return moved.clip(0, 1) if isinstance(least, str) else moved.clip(least, greatest)


def _training_weights(
    train: Rows, target: Target, n_rows: int, weight_type: WeightType, groups: Any
) -> Floats:
    weights = np.bincount(train, minlength=n_rows).astype(float)
    if target.weights is None:
        return weights
    if weight_type != "frequency" or groups is not None:
        return weights * target.weights
    # Such a row stands for several, and one that is held out leaves its share of the others.
    copies = np.maximum(target.weights - 1, 0)
    return weights * (target.weights - copies) + copies * (len(train) / n_rows)


def _group_codes(groups: Any, n_rows: int) -> NDArray[np.integer[Any]]:
    labels = as_array(groups, "groups")
    if labels.shape != (n_rows,):
        raise ValueError(f"groups has shape {labels.shape}, but X has {n_rows} rows")
    levels = array_levels(labels, "groups")
    if (is_missing := missing_rows(levels)).any():
        raise ValueError(f"groups is missing in row {is_missing.argmax()}. Give every row a group.")
    # In the order of the labels, as a splitter would have them.
    found: list[Any] = levels.values[:-1]
    return np.argsort(sorted(range(len(found)), key=found.__getitem__))[levels.codes]


def _folds(cv: Any, target: Target, n_rows: int, groups: Any) -> list[tuple[Rows, Rows]]:
    if check.is_auto(cv) or check.is_integer(cv):
        return _default_folds(cv, target, n_rows, groups)
    folds = list(check_cv(cv).split(np.zeros((n_rows, 1)), target.values, groups))
    held_out = np.concatenate([test for _, test in folds] or [[]])
    if not np.array_equal(np.sort(held_out), np.arange(n_rows)):
        raise ValueError("cv must hold out every row exactly once, as KFold does")
    return folds


def _default_folds(cv: Any, target: Target, n_rows: int, groups: Any) -> list[tuple[Rows, Rows]]:
    """Rows of weight 0 have no part in the split, and the first fold encodes them."""
    rows = np.arange(n_rows) if target.weights is None else np.flatnonzero(target.weights)
    codes = None if target.codes is None else target.codes[rows]
    groups = None if groups is None else groups[rows]
    n_folds = cv
    if check.is_auto(cv):
        n_folds = min(_DEFAULT_FOLDS, len(rows if groups is None else np.unique(groups)))
        if n_folds < 2:
            return []
    splitter = KFold if groups is None else GroupKFold
    if groups is None and codes is not None and _can_stratify(np.bincount(codes), n_folds):
        splitter = StratifiedKFold
    # Rows often come sorted, by the target or by a column.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter(n_folds, shuffle=True, random_state=0).split(rows, codes, groups)
        folds = [(rows[train], rows[test]) for train, test in splits]
    if target.weights is not None:
        folds[0] = folds[0][0], np.append(folds[0][1], np.flatnonzero(target.weights == 0))
    return folds


def _can_stratify(sizes: NDArray[np.intp], n_folds: int) -> bool:
    """Counts and ratings often have values that occur only once."""
    return bool(sizes.min() >= n_folds or (len(sizes) == 2 and sizes.max() >= n_folds))


def held_out_information(
    plan: Plan, binning: Binning, cv: Any, data: Data, groups: Any
) -> dict[str, float]:
    """The mean weight of evidence of the non-events, less that of the events.

    On the training rows that is the information value. Held out, it is 0 for noise on average.
    """
    check_splitter(cv := "auto" if cv is None else cv)
    if (event := next(iter(binning.partitions.values())).event) is None:
        raise ValueError("a cross-validated information value needs a fit with two classes")
    rows, _ = training_rows(binning, data, list(binning.partitions))
    source = in_memory(rows, "a cross-validated information value")
    _, target = source.rows(binning.kinds, Reading.of(fitted_outcome(binning, source)))
    weights = np.ones(source.head.n_rows) if target.weights is None else target.weights
    events = weights * (target.values == event)
    if not events.any() or not (others := weights - events).any():
        raise ValueError("a cross-validated information value needs both classes in y")
    setups = {}
    for name, setup in binning.setups.items():
        missing = "merge" if setup.encoding.missing == "merge" else "bin"
        setups[name] = setup.encoded_by(ENCODINGS["woe"](missing))
    woe = cross_fitted(plan, replace(binning, setups=setups), cv, source, groups)
    contrast = others / others.sum() - events / events.sum()
    return {name: float(contrast @ output[:, 0]) for name, output in woe.items()}


def in_memory(source: Source, purpose: str, remedy: str = "") -> RowsInMemory:
    """Folds need each row by its position. A sparse matrix becomes dense."""
    if not isinstance(source, RowsInMemory):
        raise TypeError(f"{purpose} needs the rows in memory. Collect X first{remedy}.")
    if source.is_whole:
        return source
    dense = RowsInMemory(source.head.native.toarray()).with_roles(source.y, source.weights)
    dense.schema = source.schema
    return dense
