"""A pair's own bins or fuzzy sets in the joint fit, which are chosen axis by axis."""

from dataclasses import dataclass

import numpy as np

from cutwise._types import Floats
from cutwise.reference import sharp
from cutwise.reference.cells import CheckedLimits, Numbers, checked_limits
from cutwise.reference.joint_model import CellModel, Effect, GivenAxis
from cutwise.reference.pairs import Side, Surface
from cutwise.reference.peaks import Axis, Course, Line, best_values
from cutwise.reference.runs import best_steps, line_up


@dataclass
class _Edge:
    """One column of a grid."""

    side: Side
    # The ordinary coarse cells, in the order in which they may be joined.
    order: Numbers
    limits: CheckedLimits
    positions: Floats | None = None
    course: Course | None = None
    given: GivenAxis = None

    def first_axis(self) -> Axis:
        side, n_aside = self.side, self.side.size - self.side.n_ordinary
        if self.given is None:
            return Axis.of_bins(np.arange(side.n_ordinary), n_aside)
        if "peaks" in self.given and self.positions is not None:
            return Axis.of_peaks(np.array(self.given["peaks"], float), self.positions, n_aside)
        bins = np.array(self.given["bins"], np.intp)
        return Axis.of_bins(bins[side.effect.codes[side.middles]], n_aside, bins.max(initial=0) + 1)

    def best_axis(self, h: Floats, b: Floats, penalty: float, max_bins: float) -> Axis:
        order, n_aside = self.order, self.side.size - self.side.n_ordinary
        h, b, weights = h[order], b[order], self.side.weights[order]
        limits = self.limits._replace(max_bins=min(self.limits.max_bins, max_bins))
        if self.positions is None:
            bins = best_steps(h, b, weights, penalty, limits)
            return Axis.of_bins(bins[order.argsort()], n_aside)
        line = Line(h, b, self.positions, weights)
        peaks = line.best_peaks(self.positions, penalty, limits, self.course)
        return Axis.of_peaks(peaks, self.positions, n_aside)


class Grid:
    def __init__(self, surface: Surface, edges: list[_Edge], is_asked: bool) -> None:
        self.surface, self.edges, self.is_asked = surface, edges, is_asked
        self.axes = [edge.first_axis() for edge in edges]
        # For each pair of codes and each output.
        self.values = np.zeros((0, 0))

    @classmethod
    def of(cls, surface: Surface, courses: dict[Effect, Course | None]) -> "Grid":
        edges = []
        for along, side in enumerate(surface.sides):
            rules, course = side.effect.rules, courses[side.effect]
            limits = checked_limits(rules.limits, side.weights[: side.n_ordinary].sum())
            edge = _Edge(side, _order(surface, along), limits, course=course)
            if rules.positions is not None:
                edge.positions = np.array(rules.positions, float)[side.effect.codes[side.middles]]
            if course is not None and course.turn is not None:
                edge.course = course._replace(turn=side.of_cell[course.turn])
            if surface.given is not None:
                edge.given = surface.given[along]
            edges.append(edge)
        return cls(surface, edges, surface.given is not None)

    @property
    def is_idle(self) -> bool:
        return any(axis.n_codes < 2 for axis in self.axes)

    def fit(self, h: Floats, b: Floats, cost: float) -> Floats:
        """Takes and returns the cells that have rows. Each cell of the grid has this cost."""
        surface = self.surface
        shares = np.kron(*(side.weights / side.weights.sum() for side in surface.sides))
        spread = 1e-3 * np.outer(shares, h.sum(axis=0))
        h, b = surface.on_grid(h) + spread, surface.on_grid(b) + spread * surface.values
        if not self.values.size:
            self._choose(0, h, b, cost * min(4, self.axes[1].n_codes))
        for along in (1, 0):
            self._choose(along, h, b, cost * self.axes[1 - along].n_codes)
        courses = [edge.course for edge in self.edges]
        outputs = zip(h.T, b.T, strict=True)
        self.values = np.column_stack([best_values(self.axes, courses, *one) for one in outputs])
        if self.is_idle:
            self.values[:] = 0
        design = np.kron(self.axes[0].degrees, self.axes[1].degrees)
        return np.asarray(design[surface.effect.codes] @ self.values)

    def _choose(self, along: int, h: Floats, b: Floats, penalty: float) -> None:
        """Each code of the other axis is like one more output."""
        edge, other = self.edges[along], self.axes[1 - along].degrees
        if edge.given is not None or len(edge.order) < 2:
            return
        lines = (_lines(self.surface, part, along) @ other for part in (h, b))
        h, b = (part.reshape(edge.side.size, -1) for part in lines)
        h, b = h[:, h[0] > 0], b[:, h[0] > 0]
        self.axes[along] = edge.best_axis(h, b, penalty, np.inf)
        if self.is_asked and self.axes[along].n_codes < 2:
            self.axes[along] = edge.best_axis(h, b, 0, 2)


def _lines(surface: Surface, cells: Floats, along: int) -> Floats:
    """Indexed by this column's cell, the output, and the other column's cell."""
    table = cells.reshape(surface.sides[0].size, surface.sides[1].size, -1)
    return table.transpose(along, 2, 1 - along)


def _order(surface: Surface, along: int) -> Numbers:
    """Levels go by the first principal component of their lines of the smooth surface."""
    side, weights = surface.sides[along], surface.sides[1 - along].weights
    if side.effect.rules.ordered:
        return np.arange(side.n_ordinary)
    lines = _lines(surface, surface.values, along) * np.sqrt(weights / weights.sum())
    m = side.n_ordinary
    return line_up(lines.reshape(side.size, -1)[:m], side.weights[:m]).argsort(kind="stable")


def sharpen_pair(model: CellModel, surface: Surface) -> None:
    """Gives a pair a few blocks in place of its surface, if they have more evidence."""
    edges = [
        _Edge(side, _order(surface, along), sharp.block_limits(side.weights[: side.n_ordinary]))
        for along, side in enumerate(surface.sides)
    ]
    grid, effect = Grid(surface, edges, False), surface.effect
    h, b = model.quadratic(effect)
    grid.fit(h, b, 2 * sharp.BLOCK_COST * h.shape[1])
    if grid.is_idle or max(axis.n_bins for axis in grid.axes) > sharp.MAX_BLOCKS:
        return
    h, b = surface.on_grid(h), surface.on_grid(b)
    rival = surface.ln_factor(h, b)
    for side, axis in zip(surface.sides, grid.axes, strict=True):
        rival += sharp.ln_ways(side.n_ordinary, axis.n_bins, side.effect.rules.ordered)
    of_cell = np.kron(grid.axes[0].degrees, grid.axes[1].degrees).argmax(axis=1)
    blocks = sharp.winning_blocks(of_cell, h, b, rival)
    if blocks is not None and sharp.is_even(model, effect, of_cell[effect.codes]):
        effect.blocks = blocks
        surface.visit(model)
