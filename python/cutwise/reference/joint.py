"""Joint bins: every column's cuts, chosen together for one additive model.

Rows are in memory or in parts. In parts, gradients are expanded around those of the last pass.
"""

import json
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cutwise._data.summaries import pooled
from cutwise._types import Codes, Effort, Expand, FamilyJson, Floats, JointFit, JointTarget
from cutwise.reference.cells import Numbers, sums_by
from cutwise.reference.families import AmountScale, CellSums, FamilyTwin, twin_of
from cutwise.reference.joint_model import CellModel, ColumnRules, Effect, fit_smooth, fit_steps

_OPTIONS = {"penalty": 0.1, "min_gain": 2e-4}


class _Goals:
    """The target as a family fits it, from stats that cover all rows."""

    def __init__(self, family: FamilyTwin, stats: Floats) -> None:
        self.family = family
        if family.n_classes is None:
            ((self.weight, mean, squares),) = pooled(stats, np.zeros(len(stats), int), 1)
            deviation = np.sqrt(squares / self.weight)
            self.scale = family.scale(mean, deviation)
            self.variance = (deviation / self.scale.unit) ** 2
            self.is_constant = deviation == 0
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
            weights, squares = stats[:, 0], stats[:, 2] / self.scale.unit**2
        else:
            weights, squares = stats.sum(axis=1), np.zeros(len(stats))
        sums = self.of_cells(stats)
        excesses = sums - weights[:, None] * sums.sum(axis=0) / self.weight
        codes = np.flatnonzero(weights)
        values = np.zeros((len(codes), self.family.n_outputs))
        filled = ColumnRules(**rules)
        return Effect(filled, codes, weights[codes], squares[codes], excesses[codes], values)


class _HeldRows(CellModel):
    def __init__(
        self, goals: _Goals, y: Floats | Codes, weights: Floats, cell_of_row: dict[Effect, Numbers]
    ) -> None:
        super().__init__(goals.family, goals.baseline, goals.weight)
        self.goals, self.weights = goals.of_rows(y), weights[:, None]
        self.cell_of_row = cell_of_row

    def scores(self) -> Floats:
        terms = (effect.values[cells] for effect, cells in self.cell_of_row.items())
        return self.baseline + sum(terms, np.zeros_like(self.goals))

    def derivatives(self, effect: Effect) -> tuple[Floats, Floats]:
        gradients, curvatures = self.family.derivatives(self.scores(), self.goals)
        cells = self.cell_of_row[effect]
        return sums_by(cells, self.weights * gradients), sums_by(cells, self.weights * curvatures)

    def squared_error(self) -> float:
        squares = self.family.squared_residuals(self.scores(), self.goals)
        return float((self.weights * squares).sum())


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
    twin = twin_of(family)
    weights = np.ones(len(y)) if weights is None else weights
    counts = weights > 0
    y, weights = y[counts], weights[counts]

    def stats(codes: Numbers) -> Floats:
        if twin.n_classes is None:
            return pooled(np.column_stack([weights, y, np.zeros(len(y))]), codes, codes.max() + 1)
        return sums_by(codes, weights[:, None] * (y[:, None] == np.arange(twin.n_classes)))

    goals = _Goals(twin, stats(np.zeros(len(y), np.intp)))
    cell_of_row = {}
    for column, column_rules in zip(cells, json.loads(rules), strict=True):
        codes = column[counts].astype(np.intp)
        effect = goals.effect(stats(codes), column_rules)
        cell_of_row[effect] = effect.codes.searchsorted(codes)
    found = _fit(_HeldRows(goals, y, weights, cell_of_row), list(cell_of_row), goals, options)
    if progress is not None:
        progress(1, 1)
    return found


def expand_joint(
    cells: Sequence[Codes],
    terms: Sequence[Floats],
    family: FamilyJson,
    weights: Floats | None,
    effort: Effort,
    amounts: tuple[Floats, Floats] | None = None,
) -> Floats:
    twin = twin_of(family)
    scores = np.sum([table[codes] for table, codes in zip(terms, cells, strict=True)], axis=0)
    weights = np.ones(len(scores)) if weights is None else weights
    goals, squared_error = np.zeros_like(scores), 0.0
    if amounts is not None:
        y, stats = amounts
        goals[weights > 0] = _Goals(twin, stats).of_rows(y[weights > 0])
        squared_error = (weights @ twin.squared_residuals(scores, goals)).sum()
    gradients, _ = twin.derivatives(scores, np.zeros_like(goals) if twin.is_canonical else goals)
    curvatures = weights[:, None] * twin.curvatures(scores, goals)
    both = np.hstack([weights[:, None] * gradients, curvatures])

    columns = [(codes.astype(int), len(table)) for codes, table in zip(cells, terms, strict=True)]
    margins = [sums_by(codes, both, size) for codes, size in columns]
    blocks = [sums_by(a * n + b, curvatures, m * n) for (a, m), (b, n) in combinations(columns, 2)]
    return np.concatenate([*margins, *blocks, [squared_error]], axis=None)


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
        if not self.family.is_canonical:
            self.left_out[:] = 0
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
        self.error_then = table[at]
        if self.family.is_quadratic:
            # Its one pass is at the baseline.
            self.error_then = self.total_weight * self.goals.variance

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

    def squared_error(self) -> float:
        """That of the last pass, and the change of the deviance since, by the trapezoid rule."""
        slopes = self.found + self.gradients - 2 * self.left_out
        return float(self.error_then + ((self.values() - self.anchor) * slopes).sum())

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        spare = self.passes_left - (0 if sweep is None else self.kept_for_steps)
        drift = ((self.values() - self.anchor) * (self.gradients - self.found)).sum()
        curvature = self.curvatures[: self.starts[1]].sum()
        if self.family.is_quadratic or spare < 1 or abs(drift) <= 0.02**2 * curvature:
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
    goals = _Goals(twin_of(family), stats[0])
    columns = list(map(goals.effect, stats, json.loads(rules)))
    expand, max_passes = passes
    model = _Expansion(goals, dict(zip(columns, stats, strict=True)), expand, max_passes)
    return _fit(model, columns, goals, options)


def _fit(model: CellModel, columns: list[Effect], goals: _Goals, options: str) -> JointFit:
    if model.family.n_outputs > 1 and any(effect.rules.trend for effect in columns):
        raise ValueError("a trend needs two classes or a continuous target")

    def strongest_first(effect: Effect) -> tuple[float, list[float]]:
        explained = effect.excesses**2 / effect.weights[:, None]
        return -float(np.float32(explained.sum() / goals.weight)), effect.weights.tolist()

    if not goals.is_constant:
        varying = [effect for effect in columns if len(effect.codes) > 1]
        model.effects = sorted(varying, key=strongest_first)
    fit_smooth(model)
    chosen = _OPTIONS | json.loads(options)
    penalty = max(chosen["penalty"], chosen["min_gain"] * model.gain())
    found = dict(zip(model.effects, fit_steps(model, penalty), strict=True))

    unit = goals.scale.score_unit
    intercept = goals.scale.score_origin + unit * model.baseline
    bins, terms = [], []
    for effect in columns:
        shape = effect.values - effect.values[0]
        offset = effect.weights @ shape / effect.weights.sum()
        intercept += unit * (effect.values[0] + offset)
        effect.values = unit * (shape - offset)
        bins.append(_bins(effect, found.get(effect)))
        terms.append(_terms(effect, bins[-1]))
    return JointFit(
        bins=bins,
        terms=terms,
        pairs=[],
        intercept=intercept,
        dispersion=model.dispersion * goals.scale.unit**2,
    )


def _bins(effect: Effect, found: Numbers | None) -> Numbers:
    """The bin of every ordinary cell, from those of the cells that have rows."""
    n_cells, live = effect.rules.n_cells, effect.codes[: effect.n_ordinary]
    if effect.rules.bins is not None:
        return np.array(effect.rules.bins, np.intp)
    if found is None or not len(found):
        return np.zeros(n_cells, np.intp)
    if effect.rules.ordered:
        return found[np.maximum(np.searchsorted(live, np.arange(n_cells), "right") - 1, 0)]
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
