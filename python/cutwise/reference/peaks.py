"""The bins or fuzzy sets along a column of a joint term, and the term's best values on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from cutwise._types import Floats
from cutwise.reference.cells import CheckedLimits, Numbers, first_best


class Course(NamedTuple):
    """A trend with its direction settled, and the cell at which it turns, if it does."""

    rises_first: bool
    turn: int | None = None


@dataclass
class Axis:
    """Its codes are the bins or sets, and then one for each cell that is set aside."""

    n_bins: int
    # Each cell's degree in each code.
    degrees: Floats
    peaks: Floats | None = None

    @classmethod
    def of_bins(cls, bins: Numbers, n_aside: int, at_least: int = 1) -> "Axis":
        n_bins = max(int(bins.max(initial=0)) + 1, at_least)
        return cls(n_bins, np.eye(n_bins + n_aside)[np.r_[bins, n_bins : n_bins + n_aside]])

    @classmethod
    def of_peaks(cls, peaks: Floats, positions: Floats, n_aside: int) -> "Axis":
        return cls(len(peaks), block_diag(_triangles(peaks, positions), np.eye(n_aside)), peaks)

    @property
    def n_codes(self) -> int:
        return int(self.degrees.shape[1])

    def orders(self, course: Course | None) -> list[tuple[int, int]]:
        """Pairs of codes, of which the first may not have the greater value."""
        if course is None:
            return []
        turn = np.inf
        if course.turn is not None:
            turn = self.degrees[course.turn] @ np.arange(self.n_codes)
        orders = []
        for low in range(self.n_bins - 1):
            early = (low, low + 1) if course.rises_first else (low + 1, low)
            if low < turn:
                orders.append(early)
            if low + 1 > turn:
                orders.append(early[::-1])
        return orders


def _triangles(peaks: Floats, positions: Floats) -> Floats:
    """Each position's degree in each set."""
    # In this unit, no distance and no slope overflows.
    exponent = np.frexp(np.abs(peaks).max())[1]
    peaks, positions = np.ldexp([*peaks], -exponent), np.clip(positions, peaks[0], peaks[-1])
    positions = np.ldexp(positions, -exponent)
    return np.column_stack([np.interp(positions, peaks, one) for one in np.eye(len(peaks))])


def best_values(axes: list[Axis], courses: list[Course | None], h: Floats, b: Floats) -> Floats:
    """For one output, the value of each pair of codes. Cells and codes are counted row by row."""
    down, across = axes
    design = np.kron(down.degrees, across.degrees)
    # So that a code without rows has a value.
    ridge = 1e-12 * h.sum()
    precision = design.T @ (h[:, None] * design) + ridge * np.eye(design.shape[1])
    values = np.linalg.solve(precision, design.T @ b)

    codes = np.arange(len(values)).reshape(down.n_codes, -1)
    orders = [codes[list(order)] for order in down.orders(courses[0])]
    orders += [codes.T[list(order)] for order in across.orders(courses[1])]
    return _pooled(values, h @ design + ridge, *np.hstack(orders)) if orders else values


def _pooled(values: Floats, weights: Floats, lows: Numbers, highs: Numbers) -> Floats:
    """Joins the pools of the two values that break their order most, until none does."""
    values, pools = values.copy(), np.arange(len(values))
    while (excesses := values[lows] - values[highs]).max() > 0:
        worst = np.flatnonzero(excesses == excesses.max())[-1]
        joined = np.isin(pools, pools[[lows[worst], highs[worst]]])
        pools[joined] = pools[lows[worst]]
        values[joined] = np.average(values[joined], weights=weights[joined])
    return values


class Line(NamedTuple):
    """Cells for a broken line to go through. h and b have a column for each output."""

    h: Floats
    b: Floats
    positions: Floats
    weights: Floats

    def misfit(self, peaks: Floats) -> float:
        """The log-likelihood that the best line with these peaks lacks."""
        design = _triangles(peaks, self.positions)
        precisions = design.T @ (self.h.T[:, :, None] * design)
        values = np.linalg.solve(precisions, (self.b.T @ design)[:, :, None])[:, :, 0]
        return float((self.h * (design @ values.T - self.b / self.h) ** 2).sum() / 2)

    def best_peaks(
        self, peaks: Floats, penalty: float, limits: CheckedLimits, course: Course | None
    ) -> Floats:
        """Drops the peak that is missed least, again and again. A turn's peak goes last."""
        tie = 1e-9 * (1 + (self.b**2 / self.h).sum() / 2)
        while len(peaks) > 1:
            misfits = [self.misfit(np.delete(peaks, at)) for at in range(len(peaks))]
            losses = np.array(misfits) - self.misfit(peaks)
            if course is not None and course.turn is not None:
                losses[peaks == self.positions[course.turn]] = np.finfo(float).max
            dropped = first_best(-losses, tie)
            if len(peaks) <= limits.max_bins and losses[dropped] >= 2 * penalty + tie:
                sizes = self.weights @ _triangles(peaks, self.positions)
                light = np.flatnonzero(sizes < limits.min_weight)
                if not len(light):
                    break
                dropped = light[first_best(-losses[light], tie)]
            peaks = np.delete(peaks, dropped)
        return peaks
