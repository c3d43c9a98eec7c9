"""The joint fit's model: a value for every cell of each column, and of each pair of columns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cutwise._types import Floats, SizeLimits
from cutwise.reference.cells import Numbers
from cutwise.reference.families import FamilyTwin

NEEDS_ROWS = "pairs need the rows themselves"
# One axis of a given pair: its "bins" or its "peaks", or None if those are to be chosen.
GivenAxis = dict[str, list[Any]] | None


@dataclass
class Options:
    """As `cutwise._core.fit_joint` describes them."""

    penalty: float = 0.1
    min_gain: float = 2e-4
    min_cell_gain: float = 2e-5
    sharp: bool = False
    max_pairs: int = 0
    pairs: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class ColumnRules:
    """As `cutwise._core.fit_joint` describes them."""

    n_cells: int = 0
    n_aside: int = 0
    ordered: bool = False
    trend: str | None = None
    limits: SizeLimits = field(default_factory=SizeLimits)
    bins: list[int] | None = None
    fixed: bool = False
    positions: list[float] | None = None
    peaks: list[float] | None = None

    def __post_init__(self) -> None:
        if self.fixed and self.bins is None:
            self.bins = list(range(self.n_cells))
        if not self.ordered:
            self.trend = None


@dataclass
class Standout:
    """Light cells that stand out, and so have an offset beside their smooth values."""

    cells: slice
    output: int
    offset: float = 0.0


class Blocks(NamedTuple):
    """What replaces a smooth prior: each cell's block, and the variance of the blocks' values."""

    of_cell: Numbers
    variance: float


class Residuals(NamedTuple):
    """Each row's score, and its variance as the model expects it and as the row shows it."""

    scores: Floats
    expected: Floats
    seen: Floats


@dataclass(eq=False)
class Effect:
    """A column's or a pair's part of the model, over the cells that have rows."""

    rules: ColumnRules
    codes: Numbers
    weights: Floats
    # The sums of squares of amounts about each cell's mean.
    squares: Floats
    # These have a row for each cell, and a column for each output. First, the centred goals' sums.
    excesses: Floats
    values: Floats
    # What is taken out of the gradients, once the smooth model is the aim.
    aim: Floats | float = 0.0
    useful: bool = True
    standouts: list[Standout] = field(default_factory=list)
    variances: Floats = field(default_factory=lambda: np.ones(4))
    # For each kind of variance, the sum of squares and the degrees of freedom.
    usage: Floats = field(default_factory=lambda: np.zeros((2, 4)))
    # The effective number of its parameters.
    freedom: float = 0.0
    blocks: Blocks | None = None

    @property
    def n_ordinary(self) -> int:
        return int((self.codes < self.rules.n_cells).sum())

    @property
    def has_shape(self) -> bool:
        return self.useful or bool(self.standouts)

    @property
    def is_idle(self) -> bool:
        is_flat = self.n_ordinary == len(self.codes) and (self.values == self.values[0]).all()
        return bool(is_flat) and not self.has_shape


class CellModel(ABC):
    """A value for each cell of each column. A subclass knows the rows."""

    def __init__(self, family: FamilyTwin, baseline: Floats, total_weight: float) -> None:
        self.family, self.baseline, self.total_weight = family, baseline, total_weight
        # The columns that can tell rows apart, strongest first.
        self.effects: list[Effect] = []
        self.pair_effects: list[Effect] = []
        self.dispersion = self.first_dispersion = 1.0

    @abstractmethod
    def derivatives(self, effect: Effect) -> tuple[Floats, Floats]:
        """For each cell and output, the gradient and the curvature of the loss."""

    @abstractmethod
    def noise(self) -> float:
        """The rows' squared gradients over their curvatures, each summed."""

    def residuals(self, output: int) -> Residuals:
        raise ValueError(NEEDS_ROWS)

    def cells_of_rows(self, effect: Effect) -> Numbers:
        raise ValueError(NEEDS_ROWS)

    def add_pair(self, codes: Numbers, n_codes: int) -> Effect:
        raise ValueError(NEEDS_ROWS)

    def move(self, effect: Effect, values: Floats) -> None:
        effect.values = values

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        """Follows each sweep, which has no number in the steps. Says whether rows were read."""
        return False

    def take_step(self, effect: Effect, values: Floats, h: Floats) -> float:
        """Moves, and returns the size of the move in units of log-likelihood."""
        size = (h * (values - effect.values) ** 2).sum() / 2
        self.move(effect, values)
        return float(size)

    def estimate_dispersion(self) -> None:
        if self.family.dispersions is not None:
            freedom = sum(effect.freedom for effect in self.effects + self.pair_effects)
            left = max(1 - freedom / self.total_weight, 1e-4)
            self.dispersion = float(np.clip(self.noise() / left, *self.family.dispersions))

    def quadratic(self, effect: Effect) -> tuple[Floats, Floats]:
        """Newton's weights h and working sums b, with the other columns held."""
        gradient, h = self.derivatives(effect)
        gradient = gradient - effect.aim
        h = np.maximum(self.family.caution * h, 1e-7 * effect.weights[:, None])
        if not self.family.is_quadratic:
            h = np.maximum(h, np.abs(gradient) / 2)
        return h / self.dispersion, (h * effect.values - gradient) / self.dispersion

    def gain(self) -> float:
        if self.family.dispersions is not None and not self.family.is_quadratic:
            return self.total_weight / 2 * max(self.first_dispersion / self.dispersion - 1, 0)
        effects = self.effects + self.pair_effects
        products = sum((effect.excesses * effect.values).sum() for effect in effects)
        return float(products / 2 / self.dispersion)
