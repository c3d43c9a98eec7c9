"""Joint bins: every column's cuts, chosen together for one additive model."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Codes, Effort, Floats
from cutwise.reference.joint_smooth import Effect, Model, fit_smooth
from cutwise.reference.joint_steps import Numbers, fit_steps

_RULES: dict[str, Any] = {
    "n_cells": 0,
    "n_aside": 0,
    "ordered": False,
    "trend": None,
    "limits": {},
    "bins": None,
}
_OPTIONS = {"penalty": 0.1, "min_gain": 2e-4}


def fit_joint(
    cells: Sequence[Codes],
    rules: str,
    target: tuple[NDArray[Any], int, Floats | None],
    options: str,
    progress: Callable[[int, int], object] | None,
    effort: Effort,
) -> dict[str, Any]:
    y, n_classes, weights = target
    weights = np.ones(len(y)) if weights is None else weights
    counts = weights > 0
    y, weights = y[counts], weights[counts]
    model, origin, unit = empty_model(y, n_classes, weights)
    columns = [
        effect_of(codes[counts], own, weights, len(model.baseline))
        for codes, own in zip(cells, json.loads(rules), strict=True)
    ]
    excess = model.goal - weights @ model.goal / weights.sum()
    excesses = [effect.sums(model.weights * excess) for effect in columns]
    if model.link == "identity":
        for effect, sums in zip(columns, excesses, strict=True):
            within = excess - (sums / effect.weights[:, None])[effect.cell_of_row]
            effect.squares = effect.sums(model.weights * within**2)[:, 0]
    found = fit_model(model, columns, excesses, options, (origin, unit if np.ptp(y) else 0.0))
    if progress is not None:
        progress(1, 1)
    return found


def fit_model(
    model: Model,
    columns: list[Effect],
    excesses: list[Floats],
    options: str,
    scale: tuple[float, float],
) -> dict[str, Any]:
    """``excesses`` are each cell's sums of the centred target. A constant target has no unit."""
    (origin, unit), total = scale, model.weights.sum()
    if model.link == "softmax" and any(effect.rules["trend"] for effect in columns):
        raise ValueError("a trend needs two classes or a continuous target")

    def strongest_first(place: int) -> tuple[float, list[float]]:
        effect = columns[place]
        explained = excesses[place] ** 2 / effect.weights[:, None]
        return -float(np.float32(explained.sum() / total)), effect.weights.tolist()

    varying = [place for place, own in enumerate(columns) if len(own.codes) > 1 and unit]
    places = sorted(varying, key=strongest_first)
    model.effects = [columns[place] for place in places]
    fit_smooth(model)
    chosen = _OPTIONS | json.loads(options)
    penalty = max(chosen["penalty"], chosen["min_gain"] * model.gain())
    found = dict(zip(places, fit_steps(model, penalty), strict=True))

    intercept, bins, terms = origin + model.baseline, [], []
    for place, effect in enumerate(columns):
        shape = effect.values - effect.values[0]
        offset = effect.weights @ shape / effect.weights.sum()
        intercept += unit * (effect.values[0] + offset)
        effect.values = unit * (shape - offset)
        bins.append(_bins(effect, found.get(place)))
        terms.append(_terms(effect, bins[-1]))
    return {"bins": bins, "terms": terms, "intercept": intercept}


def empty_model(y: NDArray[Any], n_classes: int, weights: Floats) -> tuple[Model, float, float]:
    """The model without columns, and the origin and unit of its scores."""
    if y.dtype.kind == "f":
        origin = y[0] + np.average(y - y[0], weights=weights)
        unit = np.sqrt(np.average((y - origin) ** 2, weights=weights))
        goal = (y[:, None] - origin) / (unit or 1)
        return Model([], "identity", np.zeros(1), goal, weights[:, None]), origin, unit
    goal = np.eye(n_classes)[y]
    totals = weights @ goal
    logs = np.log(np.where(totals > 0, totals, min(weights.sum(), 1) / 2) / weights.sum())
    if n_classes > 2:
        return Model([], "softmax", logs, goal, weights[:, None]), 0.0, 1.0
    return Model([], "logistic", logs[-1:] - logs[0], goal[:, -1:], weights[:, None]), 0.0, 1.0


def effect_of(cells: Any, rules: dict[str, Any], weights: Floats, width: int) -> Effect:
    rules = _RULES | rules
    if rules.get("fixed") and rules["bins"] is None:
        rules["bins"] = list(range(rules["n_cells"]))
    if not rules["ordered"]:
        rules["trend"] = None
    codes, cell_of_row = np.unique(cells.astype(np.intp), return_inverse=True)
    weights = np.bincount(cell_of_row, weights).astype(float)
    values, squares = np.zeros((len(codes), width)), np.zeros(len(codes))
    return Effect(rules, codes, cell_of_row, weights, values, squares)


def _bins(effect: Effect, found: Numbers | None) -> Numbers:
    """The bin of every ordinary cell, from those of the cells that have rows."""
    n_cells, live = effect.rules["n_cells"], effect.codes[: effect.n_ordinary]
    if effect.rules["bins"] is not None:
        return np.array(effect.rules["bins"], np.intp)
    if found is None or not len(found):
        return np.zeros(n_cells, np.intp)
    if effect.rules["ordered"]:
        return found[np.maximum(np.searchsorted(live, np.arange(n_cells), "right") - 1, 0)]
    values = effect.values[np.unique(found, return_index=True)[1]]
    numbers = np.argsort(np.argsort(values[:, -1], kind="stable"))
    bins = np.full(n_cells, numbers[(values**2).sum(axis=1).argmin()])
    bins[live] = numbers[found]
    return bins


def _terms(effect: Effect, bins: Numbers) -> Floats:
    n_bins, n_aside = bins.max(initial=0) + 1, effect.rules["n_aside"]
    terms = np.zeros((n_bins + n_aside, effect.values.shape[1]))
    rows = np.append(bins, n_bins + np.arange(n_aside))[effect.codes]
    terms[rows] = effect.values
    filled = rows[: effect.n_ordinary]
    if effect.rules["ordered"] and len(filled):
        before = np.searchsorted(filled, np.arange(n_bins), "right") - 1
        terms[:n_bins] = terms[filled[np.maximum(before, 0)]]
    return terms
