"""Pairs of columns in the joint fit: their prior, the evidence for them, and the search.

The cells of a pair, and its products of directions, are counted row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import Numbers
from cutwise.reference.joint_model import CellModel, Effect, GivenAxis, Options
from cutwise.reference.priors import blocks_posterior, walk_gaps
from cutwise.reference.runs import coarse, line_up, middles, ordinary_scores, ranks

VARIANCES = 4 * 0.25 ** np.arange(9)


class Side:
    """A column as pairs see it. ``axes`` has its axis in each of the given pairs."""

    def __init__(self, effect: Effect, axes: list[GivenAxis]) -> None:
        ordinary = _coarse_cells(effect, axes)
        self.effect, self.middles = effect, middles(ordinary, effect.weights)
        self.n_ordinary = len(self.middles)
        by_weight = np.argsort(-effect.weights[effect.n_ordinary :], kind="stable").argsort()
        self.of_cell = np.append(ordinary, self.n_ordinary + np.minimum(by_weight, 3))
        self.weights = np.bincount(self.of_cell, effect.weights).astype(float)
        self.size = len(self.weights)
        # The first direction is constant, and has no variance in this list.
        self.directions, self.variances = _directions(
            self.weights, self.n_ordinary, effect.rules.ordered
        )


Sides = tuple[Side, Side]


def _coarse_cells(effect: Effect, axes: list[GivenAxis]) -> Numbers:
    """Each ordinary cell's run, with levels in the order of their main effects.

    Given or edited bins are joined whole, and a refit splits the runs at its pairs' cuts and peaks.
    `Side` keeps the three heaviest cells set aside on their own, and the others share one.
    """
    m, rules = effect.n_ordinary, effect.rules
    live, weights, units = effect.codes[:m], effect.weights[:m], np.arange(m)
    if not m:
        return units
    if rules.bins is not None and (not axes or None in axes):
        units = ranks(np.array(rules.bins)[live])
    values = ordinary_scores(effect)
    if not rules.ordered:
        alone = line_up(effect.excesses[:m] / weights[:, None], weights)
        units = _by_means(units, weights, values - values[0], alone)
    cells = coarse(units, effect)
    given = [_kept_apart(axis, rules.positions)[live] for axis in axes if axis]
    if not given:
        return cells
    if rules.ordered:
        return reduce(_split, given, cells)
    return _by_means(ranks(reduce(_split, given)), weights, values - values[0], values)


def _kept_apart(axis: dict[str, Any], positions: list[float] | None) -> Numbers:
    """Each cell's bin, or else its peak or its stretch between two."""
    if "bins" in axis:
        return np.array(axis["bins"])
    return np.sign(np.subtract.outer(np.array(positions), axis["peaks"])).sum(axis=1).astype(
        int
    ) + len(axis["peaks"])


def _split(first: Numbers, second: Numbers) -> Numbers:
    return ranks(first * (second.max() + 1) + second)


def _by_means(groups: Numbers, weights: Floats, values: Floats, among_equals: Floats) -> Numbers:
    """Renumbers the groups. In single precision, means that differ only by rounding are tied."""
    sums = [np.bincount(groups, weights * key) for key in (among_equals, values)]
    means = (np.array(sums) / np.bincount(groups, weights)).astype(np.float32)
    return np.asarray(np.lexsort(means).argsort()[groups])


def _directions(weights: Floats, m: int, ordered: bool) -> tuple[Floats, Floats]:
    """The principal components of a column's covariance, and their shares of its variance.

    The roughest quarter is left out, as long as 24 remain.
    """
    size, shares = len(weights), weights / weights.sum()
    covariance = 0.3 * np.eye(size)
    if m:
        places = np.append(0, walk_gaps(weights[:m]).cumsum())
        walk = np.minimum.outer(places, places) + (0 if ordered else 0.15) * np.eye(m)
        from_mean = np.eye(m) - weights[:m] / weights[:m].sum()
        covariance[:m, :m] = from_mean @ walk @ from_mean.T
    scaled = np.sqrt(shares)[:, None] * (np.eye(size) - shares)
    variances, vectors = np.linalg.eigh(scaled @ covariance @ scaled.T)
    kept = np.arange(size)[::-1][: min(size - 1, max(24, 3 * size // 4))]
    directions = np.column_stack([np.ones(size), vectors[:, kept] / np.sqrt(shares)[:, None]])
    return directions, variances[kept] / variances.sum()


def _products(sides: Sides, most: int | None = None) -> tuple[Floats, Floats, Numbers]:
    """For each product of the first directions: its cells, its variance, and its ranks' product.

    The last two are 0 where a direction is the constant one.
    """
    variances = [np.append(0, side.variances[:most]) for side in sides]
    down, across = map(len, variances)
    design = np.kron(sides[0].directions[:, :down], sides[1].directions[:, :across]).astype(float)
    return design, np.outer(*variances).ravel(), np.outer(range(down), range(across)).ravel()


def screen_factors(sides: Sides, scores: Floats, expected: Floats, seen: Floats) -> Floats:
    """A rough log Bayes factor for each of the variances, from the residuals' sums by cell.

    A row's variance is the mean of its own and the expected one.
    """
    design, shares, _ = _products(sides, 4)
    z, spread = scores @ design, (expected + seen) / 2 @ design**2
    priors = VARIANCES[:, None] * shares
    parts = priors * z**2 / (1 + priors * spread) - np.log1p(priors * spread)
    return np.asarray(parts.sum(axis=1) / 2)


def exact_factors(sides: Sides, scores: Floats, expected: Floats, seen: Floats) -> Floats:
    """The test's log Bayes factors: of main effects with the pair, against main effects alone.

    The pair has the products of the first eight directions whose ranks multiply to at most 12. A
    constant and those directions are free in both models, each with a variance of 1. Of 8 × 8
    blocks of the grid, one that is quieter than the model expects is made up to that, or a stretch
    without claims would stand out.
    """
    down, across = (np.arange(side.size) * 8 // side.size for side in sides)
    blocks = np.add.outer(8 * down, across).ravel()
    whole, shown = np.bincount(blocks, expected)[blocks], np.bincount(blocks, seen)[blocks]
    h = seen + np.maximum(whole - shown, 0) * expected / np.where(whole > 0, whole, 1)
    design, shares, rank = _products(sides, 8)

    def ln_factor(variance: float) -> float:
        scaled = (design * np.sqrt(np.where(rank == 0, 1, variance * shares)))[:, rank <= 12]
        precision, z = np.eye(scaled.shape[1]) + scaled.T @ (h[:, None] * scaled), scores @ scaled
        return float(z @ np.linalg.solve(precision, z) - np.linalg.slogdet(precision)[1]) / 2

    return np.array([ln_factor(variance) for variance in VARIANCES]) - ln_factor(0)


class Surface:
    """A pair's smooth term. ``given`` has its axes if the caller named it."""

    def __init__(
        self, effect: Effect, sides: Sides, variance: float, given: list[GivenAxis] | None
    ) -> None:
        self.effect, self.sides, self.variance, self.given = effect, sides, variance, given
        n_outputs = effect.values.shape[1]
        self.factors = np.zeros((1 + len(sides[0].variances) * len(sides[1].variances), n_outputs))
        # For every cell, with rows or without.
        self.values = np.zeros((effect.rules.n_cells, n_outputs))

    def on_grid(self, live: Floats) -> Floats:
        every = np.zeros_like(self.values)
        every[self.effect.codes] = live
        return every

    def _prior(self) -> tuple[Floats, Floats]:
        """The design and the variances: of a level, and then of the products."""
        design = np.kron(*(side.directions[:, 1:] for side in self.sides))
        variances = self.variance * np.kron(*(side.variances for side in self.sides))
        return np.column_stack([np.ones(len(design)), design]), np.append(1, variances)

    def visit(self, model: CellModel) -> float:
        """Moves towards the best values, and returns the size of the move."""
        effect, live = self.effect, model.quadratic(self.effect)
        effect.freedom = 0.0
        for k, (h, b) in enumerate(zip(*(self.on_grid(part).T for part in live), strict=True)):
            if effect.blocks is not None:
                self.values[:, k], freedom, _ = blocks_posterior(effect.blocks, h, b)
            else:
                design, priors = self._prior()
                self.factors[:, k] = _improved(self.factors[:, k], design, priors, h, b)
                self.values[:, k] = design @ self.factors[:, k]
                freedom = (1 - 1 / (1 + priors * (h @ design**2)))[1:].sum()
            effect.freedom += freedom
        return model.take_step(effect, self.values[effect.codes], live[0])

    def ln_factor(self, h: Floats, b: Floats) -> float:
        """Against one value, as if the factors were independent and at their best."""
        design, priors = self._prior()
        fit = (b * self.values - h * self.values**2 / 2).sum()
        flat = (b.sum(axis=0) ** 2 / h.sum(axis=0)).sum() / 2
        costs = self.factors.T**2 / priors + np.log1p(priors * (h.T @ design**2))
        return float(fit - flat - costs[:, 1:].sum() / 2)


def _improved(factors: Floats, design: Floats, priors: Floats, h: Floats, b: Floats) -> Floats:
    """Three steps of conjugate gradients, with the diagonal as the preconditioner."""

    def times_precision(vector: Floats) -> Floats:
        return np.asarray(h * (design @ vector) @ design + vector / priors)

    diagonal, course, last = h @ design**2 + 1 / priors, np.zeros_like(factors), np.inf
    for _ in range(3):
        slopes = b @ design - times_precision(factors)
        gain = slopes @ (slopes / diagonal)
        if gain < 1e-3:
            break
        course, last = slopes / diagonal + gain / last * course, float(gain)
        factors = factors + gain / (course @ times_precision(course)) * course
    return factors


@dataclass
class _Tested:
    sides: Sides
    ln_factor: float
    variance: float
    # The model's pairs at the time.
    n_pairs: int

    @property
    def place(self) -> float:
        """In single precision, factors that differ only by rounding are tied."""
        return -float(np.float32(self.ln_factor))


class Pairs:
    """The columns that may be paired, and the pairs so far."""

    def __init__(self, model: CellModel) -> None:
        self.model = model
        self.sides: list[Side] = []
        self.given: list[tuple[Sides, list[GivenAxis]]] = []
        self.surfaces: list[Surface] = []

    @classmethod
    def among(cls, model: CellModel, columns: list[Effect], options: Options) -> "Pairs":
        given = [
            ([columns[place] for place in pair["columns"]], pair.get("axes", [None, None]))
            for pair in options.pairs
        ]
        pairs, side_of = cls(model), {}
        for rank, effect in enumerate(sorted(model.effects, key=lambda one: not one.has_shape)):
            axes = [axes[both.index(effect)] for both, axes in given if effect in both]
            if axes or (options.max_pairs and rank < 100):
                side = Side(effect, axes)
                if side.size > 1:
                    side_of[effect] = side
        pairs.sides = list(side_of.values())
        for (first, second), axes in given:
            if first in side_of and second in side_of:
                pairs.given.append(((side_of[first], side_of[second]), axes))
        return pairs

    def add_given(self) -> None:
        for sides, axes in self.given:
            self._add(self._judge(sides, exact_factors), axes)

    def search(self, room: int) -> int:
        """One round, which returns how many pairs it has added."""
        every = [(a, b) for at, b in enumerate(self.sides) for a in self.sides[:at]]
        known = [set(surface.sides) for surface in self.surfaces]
        rough = [self._judge(sides, screen_factors) for sides in every if set(sides) not in known]
        rough = sorted((one for one in rough if one.ln_factor > 0), key=lambda one: one.place)
        queue = [self._judge(one.sides, exact_factors) for one in rough[:30]]
        while queue and len(self.surfaces) < len(known) + room:
            queue.sort(key=lambda one: one.place)
            n_found = len(self.surfaces)
            if queue[0].ln_factor <= 2 + max(0, np.log(len(every) / (1 + n_found**2))):
                break
            if queue[0].n_pairs < n_found:
                queue[0] = self._judge(queue[0].sides, exact_factors)
            else:
                self._add(queue.pop(0), None)
        return len(self.surfaces) - len(known)

    def _cells_of_rows(self, sides: Sides) -> Numbers:
        down, across = (side.of_cell[self.model.cells_of_rows(side.effect)] for side in sides)
        return np.asarray(down * sides[1].size + across)

    def _judge(self, sides: Sides, measure: Callable[..., Floats]) -> _Tested:
        cells, factors = self._cells_of_rows(sides), np.zeros(len(VARIANCES))
        for output in range(self.model.family.n_outputs):
            rows = self.model.residuals(output)
            sums = [np.bincount(cells, part, sides[0].size * sides[1].size) for part in rows]
            factors += measure(sides, *sums)
        return _Tested(sides, factors.max(), VARIANCES[factors.argmax()], len(self.surfaces))

    def _add(self, tested: _Tested, given: list[GivenAxis] | None) -> None:
        sides = tested.sides
        effect = self.model.add_pair(self._cells_of_rows(sides), sides[0].size * sides[1].size)
        self.surfaces.append(Surface(effect, sides, tested.variance, given))
        self.surfaces[-1].visit(self.model)
