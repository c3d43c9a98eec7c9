"""The joint fit's last stage: steps, broken lines and grids are fitted to the smooth model."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import Numbers, checked_limits, sums_by
from cutwise.reference.grids import Grid
from cutwise.reference.joint_model import CellModel, Effect, Options
from cutwise.reference.pairs import Side, Surface
from cutwise.reference.peaks import Axis, Course, Line, best_values
from cutwise.reference.runs import SAME, best_steps, coarse, merged, middles, ordinary_scores, ranks


class Main:
    """A main effect's bin for each ordinary cell, or else its peaks and its values there."""

    def __init__(self, effect: Effect, course: Course | None) -> None:
        self.effect, self.course = effect, course
        self.bins = self.runs = _runs(effect, effect.rules.bins)
        self.peaks: Floats | None = None
        self.at_peaks = np.zeros((0, 0))
        self.is_fuzzy = effect.rules.positions is not None and self.runs.any()
        if self.is_fuzzy:
            m = effect.n_ordinary
            cells = {0, m - 1, *middles(coarse(np.arange(m), effect), effect.weights)}
            if course is not None and course.turn is not None:
                cells.add(course.turn)
            self.positions = np.array(effect.rules.positions, float)[effect.codes[:m]]
            self.first_peaks = self.positions[sorted(cells)]

    def fit(self, h: Floats, b: Floats, cost: float) -> Floats:
        effect, m = self.effect, self.effect.n_ordinary
        if self.is_fuzzy:
            self.peaks = self._best_peaks(h[:m], b[:m], cost)
            axis = Axis.of_peaks(self.peaks, self.positions, len(h) - m)
            values = self._best_values(axis, h, b)
            self.at_peaks = values[: axis.n_bins]
            return np.asarray(axis.degrees @ values)
        self.bins = _best_bins(effect, self.runs, h, b, cost, effect.rules.bins is not None)
        if self.course is None:
            groups = ranks(np.append(self.bins, np.arange(m, len(h))))
            return np.asarray((sums_by(groups, b) / sums_by(groups, h))[groups])
        axis = Axis.of_bins(self.bins, len(h) - m)
        values = axis.degrees @ self._best_values(axis, h, b)
        # Bins that the course has given one value are one bin.
        self.bins = np.cumsum(np.diff(values[:m, 0], prepend=values[0, 0]) != 0)
        return np.asarray(values)

    def _best_peaks(self, h: Floats, b: Floats, cost: float) -> Floats:
        rules, weights = self.effect.rules, self.effect.weights[: len(h)]
        if rules.peaks is not None:
            return np.array(rules.peaks, float)
        line, limits = (
            Line(h, b, self.positions, weights),
            checked_limits(rules.limits, weights.sum()),
        )
        return line.best_peaks(self.first_peaks, cost, limits, self.course)

    def _best_values(self, axis: Axis, h: Floats, b: Floats) -> Floats:
        axes, outputs = [axis, Axis(1, np.ones((1, 1)))], zip(h.T, b.T, strict=True)
        return np.column_stack([best_values(axes, [self.course, None], *one) for one in outputs])


def fit_steps(
    model: CellModel, surfaces: list[Surface], options: Options
) -> tuple[dict[Effect, Main], list[Grid]]:
    gain = model.gain()
    bin_cost = max(options.penalty, options.min_gain * gain)
    cell_cost = max(options.penalty, options.min_cell_gain * gain)
    usual_cost = max(min(options.penalty, 0.1), options.min_gain * gain)
    model.renew(None, True)
    # Without its gradients, the smooth model is the best one, whatever the link.
    for effect in model.effects + model.pair_effects:
        effect.aim = model.derivatives(effect)[0]

    sides = {side.effect: side for surface in surfaces for side in surface.sides}
    courses = {one: _course(model, one, sides.get(one), bin_cost) for one in model.effects}
    mains = {effect: Main(effect, course) for effect, course in courses.items()}
    grids = [Grid.of(surface, courses) for surface in surfaces]
    fits: dict[Effect, Callable[[Floats, Floats], Floats]] = {
        effect: partial(main.fit, cost=bin_cost)
        for effect, main in mains.items()
        if not effect.is_idle
    }
    fits |= {grid.surface.effect: partial(grid.fit, cost=cell_cost) for grid in grids}
    for sweep in range(8):
        moved = 0.0
        for effect, fit in reversed(fits.items()):
            h, b = model.quadratic(effect)
            moved += model.take_step(effect, fit(h, b), h)
        is_settled = moved <= 0.1 * usual_cost * len(fits)
        is_renewed = sweep < 7 and model.renew(None, is_settled)
        if is_settled and not is_renewed:
            break
    return mains, grids


def _course(model: CellModel, effect: Effect, side: Side | None, cost: float) -> Course | None:
    """That of the best steps. A column without sets or pairs needs none: its steps find theirs."""
    rules = effect.rules
    if rules.trend is None or (side is None and rules.positions is None):
        return None
    h, b = model.quadratic(effect)
    bins = _best_bins(effect, _runs(effect, None), h, b, cost, False)
    if not bins.any():
        return Course(rules.trend != "descending")
    rises = np.diff((sums_by(bins, b) / sums_by(bins, h))[:, 0]) > 0
    if (rises == rises[0]).all():
        return Course(rises[0])
    extreme = np.flatnonzero(bins == np.argmax(rises != rises[0]))
    turn = (extreme[0] + extreme[-1]) // 2
    return Course(rises[0], turn if side is None else side.middles[side.of_cell[turn]])


def _runs(effect: Effect, given: list[int] | None) -> Numbers:
    """The cells in a row. Cuts fall only between cells of different runs."""
    m = effect.n_ordinary
    if given is not None:
        runs = ranks(np.array(given, np.intp)[effect.codes[:m]])
    elif not effect.has_shape:
        runs = np.zeros(m, np.intp)
    elif effect.rules.ordered:
        runs = np.arange(m)
    else:
        scores = ordinary_scores(effect)
        order = np.argsort(scores)
        runs = np.append(0, np.cumsum(np.diff(scores[order]) > SAME))[np.argsort(order)]
    return merged(runs, effect, 256) if given is None or effect.rules.trend else runs


def _best_bins(
    effect: Effect, runs: Numbers, h: Floats, b: Floats, penalty: float, is_given: bool
) -> Numbers:
    trend = effect.rules.trend
    if not runs.any() or (is_given and not trend):
        return runs
    weights = np.bincount(runs, effect.weights[: len(runs)]).astype(float)
    limits = checked_limits(effect.rules.limits, weights.sum())
    if is_given:
        penalty, limits = 0.0, checked_limits({}, 0)
    standouts = [runs[standout.cells] for standout in effect.standouts]
    h, b = sums_by(runs, h), sums_by(runs, b)
    return best_steps(h, b, weights, penalty, limits, trend, standouts)[runs]
