"""Joint bins: every column's cuts, chosen together for one additive model.

Rows are in memory or in parts. In parts, gradients are expanded around those of the last pass.
"""

import json
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._data.summaries import pooled
from cutwise._types import Codes, Effort, Expand, FamilyJson, Floats, JointFit, JointTarget
from cutwise.reference.cells import Numbers, sums_by
from cutwise.reference.families import (
    AmountScale,
    CellSums,
    FamilyTwin,
    cumulative_hazards,
    twin_of,
)
from cutwise.reference.grids import Grid
from cutwise.reference.joint_model import (
    CellModel,
    ColumnRules,
    Effect,
    GivenAxis,
    Options,
    Residuals,
)
from cutwise.reference.pairs import Pairs, Side
from cutwise.reference.peaks import Axis
from cutwise.reference.smoothing import Smoother
from cutwise.reference.steps import Main, fit_steps


class _Goals:
    """The target as a family fits it, from stats that cover all rows."""

    def __init__(self, family: FamilyTwin, stats: Floats) -> None:
        self.family = family
        if family.n_classes is None:
            ((self.weight, mean, squares),) = pooled(stats, np.zeros(len(stats), int), 1)
            deviation = np.sqrt(squares / self.weight)
            self.scale = family.scale(mean, deviation)
            self.variance = (deviation / self.scale.unit) ** 2
            self.is_constant = (mean if family.has_times else deviation) == 0
            self.baseline = family.baseline(self.of_rows(np.array([mean]))[0])
        else:
            self.weight, totals = stats.sum(), stats.sum(axis=0)
            self.scale = AmountScale()
            self.is_constant = np.count_nonzero(totals) < 2
            # A class without rows counts as half a row.
            counted = np.where(totals > 0, totals, min(self.weight, 1) / 2)
            self.baseline = family.baseline(counted / self.weight)

    def of_rows(self, y: Floats | Codes) -> Floats:
        if self.family.n_classes is None:
            return (y[:, None] - self.scale.origin) / self.scale.unit
        return np.eye(self.family.n_classes)[y.astype(int), -self.family.n_outputs :]

    def of_cells(self, stats: Floats) -> Floats:
        """The goals' sums."""
        if self.family.n_classes is None:
            return stats[:, :1] * self.of_rows(stats[:, 1])
        return stats[:, -self.family.n_outputs :]

    def effect(self, stats: Floats, rules: dict[str, Any]) -> Effect:
        if self.family.n_classes is None:
            weights, squares = stats[:, 0], stats[:, 2] / self.scale.unit / self.scale.unit
        else:
            weights, squares = stats.sum(axis=1), np.zeros(len(stats))
        sums = self.of_cells(stats)
        excesses = sums - weights[:, None] * sums.sum(axis=0) / self.weight
        codes = np.flatnonzero(weights)
        values = np.zeros((len(codes), self.family.n_outputs))
        filled = ColumnRules(**rules)
        return Effect(filled, codes, weights[codes], squares[codes], excesses[codes], values)


class _HeldRows(CellModel):
    """A row's span is its time if the family has times, and otherwise its exposure."""

    def __init__(
        self, family: FamilyTwin, y: Floats | Codes, weights: Floats, spans: Floats
    ) -> None:
        self.family, self.y, self.weights, self.spans = family, y, weights[:, None], spans
        self.goals = _Goals(family, self.stats(np.zeros(len(y), np.intp)))
        super().__init__(family, self.goals.baseline, self.goals.weight)
        self.row_goals = self.goals.of_rows(y)
        self.cell_of_row: dict[Effect, Numbers] = {}
        self.exposures = np.ones_like(self.weights) if family.has_times else spans[:, None]
        self.offsets = np.zeros_like(self.weights)
        if family.has_times:
            self.renew(0, False)
            # A cell's excess is measured from the events that its times alone would bring.
            self.y = y - np.exp(self.offsets[:, 0])
        if not family.is_quadratic:
            self.estimate_dispersion()
            self.first_dispersion = self.dispersion

    def stats(self, codes: Numbers) -> Floats:
        if self.family.n_classes is None:
            rows = np.column_stack([self.weights, self.y, np.zeros(len(codes))]).astype(float)
            return pooled(rows, codes, codes.max() + 1)
        return sums_by(codes, self.weights * (self.y[:, None] == np.arange(self.family.n_classes)))

    def add_column(self, codes: Numbers, rules: dict[str, Any]) -> Effect:
        effect = self.goals.effect(self.stats(codes), rules)
        self.cell_of_row[effect] = effect.codes.searchsorted(codes)
        return effect

    def add_pair(self, codes: Numbers, n_codes: int) -> Effect:
        self.pair_effects.append(self.add_column(codes, {"n_cells": n_codes}))
        return self.pair_effects[-1]

    def cells_of_rows(self, effect: Effect) -> Numbers:
        return self.cell_of_row[effect]

    def scores(self) -> Floats:
        terms = (effect.values[cells] for effect, cells in self.cell_of_row.items())
        return self.baseline + sum(terms, np.zeros_like(self.row_goals))

    def of_rows(self) -> tuple[Floats, Floats, Floats]:
        """Weighted: the gradients, the curvatures, and the squared gradients by exposure."""
        g, h = self.family.derivatives(self.scores() + self.offsets, self.row_goals)
        return self.weights * g, self.weights * h, self.weights * self.exposures * g**2

    def derivatives(self, effect: Effect) -> tuple[Floats, Floats]:
        gradients, curvatures, _ = self.of_rows()
        cells = self.cell_of_row[effect]
        return sums_by(cells, gradients), sums_by(cells, curvatures)

    def noise(self) -> float:
        _, curvatures, squares = self.of_rows()
        return float(squares.sum() / curvatures.sum())

    def residuals(self, output: int) -> Residuals:
        gradients, expected, squares = (
            rows[:, output] / self.dispersion for rows in self.of_rows()
        )
        seen = expected if self.family.dispersions is None else squares / self.dispersion
        return Residuals(-gradients, expected, seen)

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        if self.family.has_times and sweep is not None:
            events, risks = self.weights * self.row_goals, self.weights * np.exp(self.scores())
            # A row that leaves before the first event has a hazard of 0.
            with np.errstate(divide="ignore"):
                hazards = cumulative_hazards(self.spans, events[:, 0], risks[:, 0])
                self.offsets = np.log(hazards)[:, None]
        return False


def fit_joint(
    cells: Sequence[Codes],
    rules: str,
    target: JointTarget,
    options: str,
    progress: Callable[[int, int], object] | None,
    effort: Effort,
    spans: Floats | None = None,
) -> JointFit:
    y, family, weights = target
    weights = np.ones(len(y)) if weights is None else weights
    spans = np.ones(len(y)) if spans is None else spans
    counts = weights > 0
    model = _HeldRows(twin_of(family), y[counts], weights[counts], spans[counts])
    codes = [column[counts].astype(np.intp) for column in cells]
    columns = [model.add_column(*both) for both in zip(codes, json.loads(rules), strict=True)]
    found = _fit(model, columns, model.goals, Options(**json.loads(options)))
    if progress is not None:
        progress(1, 1)
    return found


def expand_joint(
    cells: Sequence[Codes],
    terms: Sequence[Floats],
    family: FamilyJson,
    weights: Floats | None,
    effort: Effort,
) -> Floats:
    twin = twin_of(family, in_parts=True)
    scores = np.sum([table[codes] for table, codes in zip(terms, cells, strict=True)], axis=0)
    weights = np.ones(len(scores)) if weights is None else weights
    goals = np.zeros_like(scores)
    gradients, _ = twin.derivatives(scores, goals)
    curvatures = weights[:, None] * twin.curvatures(scores, goals)
    both = np.hstack([weights[:, None] * gradients, curvatures])

    columns = [(codes.astype(int), len(table)) for codes, table in zip(cells, terms, strict=True)]
    margins = [sums_by(codes, both, size) for codes, size in columns]
    blocks = [sums_by(a * n + b, curvatures, m * n) for (a, m), (b, n) in combinations(columns, 2)]
    return np.concatenate([*margins, *blocks], axis=None)


class _Expansion(CellModel):
    """Its arrays have a row for each code of each column."""

    def __init__(
        self, goals: _Goals, stats: dict[Effect, Floats], expand: Expand, max_passes: int
    ) -> None:
        super().__init__(goals.family, goals.baseline, goals.weight)
        self.goals, self.expand = goals, expand
        self.starts = np.cumsum([0, *map(len, stats.values())])
        self.rows = {effect: self.starts[at] + effect.codes for at, effect in enumerate(stats)}
        # What a pass leaves out of the gradients.
        self.left_out = np.vstack([goals.of_cells(column) for column in stats.values()])
        self.passes_left = max_passes
        self.kept_for_steps = max_passes // 3
        self.last_sweep = 0
        self.read()

    def values(self) -> Floats:
        values = np.zeros_like(self.left_out)
        for effect, rows in self.rows.items():
            values[rows] = effect.values
        return values

    def read(self) -> None:
        self.passes_left -= 1
        self.anchor = self.values()
        terms = np.split(self.values(), self.starts[1:-1])
        terms[0] += self.baseline
        table = self.expand(terms)
        n, width, depth = self.starts[-1], self.family.n_outputs, self.family.n_curvatures
        at = n * (width + depth)
        self.found, self.curvatures = np.hsplit(table[:at].reshape(n, -1), [width])
        self.gradients = self.found.copy()
        self.pairs = np.zeros((n, n, depth))
        for a, b in combinations(map(slice, self.starts, self.starts[1:]), 2):
            block = self.pairs[a, b]
            block[:] = table[at : at + block.size].reshape(block.shape)
            at += block.size
        self.pairs += self.pairs.transpose(1, 0, 2).copy()
        self.pairs[range(n), range(n)] = self.curvatures

    def cells(self, effect: Effect) -> CellSums:
        rows = self.rows[effect]
        weights = effect.weights[:, None]
        return CellSums(weights, self.found[rows], self.curvatures[rows], self.gradients[rows])

    def derivatives(self, effect: Effect) -> tuple[Floats, Floats]:
        gradients = (self.gradients - self.left_out)[self.rows[effect]]
        return gradients, self.family.present_curvatures(self.cells(effect))

    def move(self, effect: Effect, values: Floats) -> None:
        flows = self.family.flows(self.cells(effect), values - effect.values)
        flowed = np.einsum("abp,ap->bp", self.pairs[self.rows[effect]], flows)
        self.gradients += self.family.rises(flowed)
        effect.values = values

    def noise(self) -> float:
        """The goals' variance at the one pass, and its change since by the trapezoid rule."""
        slopes = self.found + self.gradients - 2 * self.left_out
        rise = ((self.values() - self.anchor) * slopes).sum()
        return float(self.goals.variance + rise / self.total_weight)

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        spare = self.passes_left - (0 if sweep is None else self.kept_for_steps)
        drift = ((self.values() - self.anchor) * (self.gradients - self.found)).sum()
        curvature = self.curvatures[: self.starts[1]].sum()
        if self.family.is_quadratic or spare < 1 or abs(drift) <= 0.02**2 * curvature:
            return False
        if sweep == 30:
            return False
        if sweep is not None:
            due = self.last_sweep ** (spare / (spare + 1)) * 30 ** (1 / (spare + 1))
            if not is_settled and sweep < due:
                return False
            self.last_sweep = sweep
        self.read()
        return True


def fit_joint_parts(
    stats: Sequence[Floats],
    rules: str,
    family: FamilyJson,
    options: str,
    passes: tuple[Expand, int],
    effort: Effort,
) -> JointFit:
    goals = _Goals(twin_of(family, in_parts=True), stats[0])
    columns = list(map(goals.effect, stats, json.loads(rules)))
    expand, max_passes = passes
    model = _Expansion(goals, dict(zip(columns, stats, strict=True)), expand, max_passes)
    return _fit(model, columns, goals, Options(**json.loads(options)))


def _fit(model: CellModel, columns: list[Effect], goals: _Goals, options: Options) -> JointFit:
    if model.family.n_outputs > 1 and any(effect.rules.trend for effect in columns):
        raise ValueError("a trend needs two classes or a continuous target")

    def strongest_first(effect: Effect) -> tuple[float, list[float]]:
        explained = effect.excesses**2 / effect.weights[:, None]
        return -float(np.float32(explained.sum() / goals.weight)), effect.weights.tolist()

    if not goals.is_constant:
        varying = [effect for effect in columns if len(effect.codes) > 1]
        model.effects = sorted(varying, key=strongest_first)
    smoother = Smoother(model)
    if options.max_pairs or options.pairs:
        smoother.add_pairs(Pairs.among(model, columns, options), options.max_pairs)
    if options.sharp:
        smoother.sharpen()
    mains, grids = fit_steps(model, smoother.pairs.surfaces, options)

    unit = goals.scale.score_unit
    of_amounts = 0.0 if goals.is_constant else goals.scale.unit
    intercept = goals.scale.score_origin + unit * model.baseline
    axes, terms = [], []
    for effect in columns:
        shape = effect.values - effect.values[0]
        offset = effect.weights @ shape / effect.weights.sum()
        mean = effect.values[0] + offset
        intercept += unit * mean
        effect.values = unit * (shape - offset)
        axis, table = _column(effect, mains.get(effect), mean, unit)
        axes.append(axis)
        terms.append(table)
    return JointFit(
        bins=axes,
        terms=terms,
        pairs=[_pair(grid, columns, unit) for grid in grids if not grid.is_idle],
        intercept=intercept,
        dispersion=model.dispersion * of_amounts * of_amounts,
    )


def _column(
    effect: Effect, main: Main | None, mean: Floats, unit: float
) -> tuple[NDArray[Any], Floats]:
    """A column's axis and terms. The effect's values are centred and scaled already."""
    rules = effect.rules
    if main is None and rules.peaks is not None:
        return np.array(rules.peaks, float), np.zeros((len(rules.peaks) + rules.n_aside, len(mean)))
    if main is None or main.peaks is None:
        bins = _bins(effect, None if main is None else main.bins)
        return bins, _terms(effect, bins)
    aside = np.zeros((rules.n_aside, len(mean)))
    aside[effect.codes[effect.n_ordinary :] - rules.n_cells] = effect.values[effect.n_ordinary :]
    return main.peaks, np.vstack([unit * (main.at_peaks - mean), aside])


def _pair(
    grid: Grid, columns: list[Effect], unit: float
) -> tuple[list[int], list[NDArray[Any]], Floats]:
    sides, given = grid.surface.sides, grid.surface.given or [None, None]
    (first, down), (second, across) = map(_side, sides, grid.axes, given)
    places = [columns.index(side.effect) for side in sides]
    return places, [first, second], unit * (np.kron(down, across) @ grid.values).ravel()


def _side(side: Side, axis: Axis, given: GivenAxis) -> tuple[NDArray[Any], Floats]:
    """A pair's axis for all cells of the column, and which of the grid's codes each code reads."""
    effect, m = side.effect, side.effect.n_ordinary
    degrees = axis.degrees[side.of_cell]
    reads = np.zeros((axis.n_bins + effect.rules.n_aside, axis.n_codes))
    reads[: axis.n_bins] = np.eye(axis.n_bins, axis.n_codes)
    reads[axis.n_bins + effect.codes[m:] - effect.rules.n_cells] = degrees[m:]
    if axis.peaks is not None:
        return axis.peaks, reads
    if given is not None:
        return np.array(given["bins"], np.intp), reads
    return _filled(effect, degrees[:m].argmax(axis=1)), reads


def _filled(effect: Effect, found: Numbers) -> Numbers:
    """An ordinary cell without rows goes with the one before it."""
    if not len(found):
        return np.zeros(effect.rules.n_cells, np.intp)
    before = effect.codes[: len(found)].searchsorted(np.arange(effect.rules.n_cells), "right") - 1
    return found[np.maximum(before, 0)]


def _bins(effect: Effect, found: Numbers | None) -> Numbers:
    """The bin of every ordinary cell, from those of the cells that have rows."""
    n_cells, live = effect.rules.n_cells, effect.codes[: effect.n_ordinary]
    if effect.rules.bins is not None:
        return np.array(effect.rules.bins, np.intp)
    if found is None or not len(found):
        return np.zeros(n_cells, np.intp)
    if effect.rules.ordered:
        return _filled(effect, found)
    values = effect.values[np.unique(found, return_index=True)[1]]
    numbers = np.argsort(np.argsort(values[:, -1], kind="stable"))
    bins = np.full(n_cells, numbers[(values**2).sum(axis=1).argmin()])
    bins[live] = numbers[found]
    return bins


def _terms(effect: Effect, bins: Numbers) -> Floats:
    n_bins, n_aside = bins.max(initial=0) + 1, effect.rules.n_aside
    terms = np.zeros((n_bins + n_aside, effect.values.shape[1]))
    rows = np.append(bins, n_bins + np.arange(n_aside))[effect.codes]
    terms[rows] = effect.values
    filled = rows[: effect.n_ordinary]
    if effect.rules.ordered and len(filled):
        before = np.searchsorted(filled, np.arange(n_bins), "right") - 1
        terms[:n_bins] = terms[filled[np.maximum(before, 0)]]
    return terms
