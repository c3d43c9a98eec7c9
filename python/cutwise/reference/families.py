"""The links and losses of the joint fit. A *goal* is a scaled amount, or a 1 for a row's class.

Scores, goals and gradients have a row for each row or cell, and a column for each output.
"""

import json
import sys
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from cutwise._types import FamilyJson, Floats


class AmountScale(NamedTuple):
    """Amounts are fitted as (y − origin)/unit. A score s stands for score_origin + score_unit·s."""

    origin: float = 0.0
    unit: float = 1.0
    score_origin: float = 0.0
    score_unit: float = 1.0


class CellSums(NamedTuple):
    """What is known of cells whose rows are not at hand: the last pass's sums, and one since."""

    weights: Floats
    gradients_then: Floats
    curvatures_then: Floats
    gradients_now: Floats


class FamilyTwin(ABC):
    """The defaults suit amounts with one score."""

    n_classes: int | None = None
    n_outputs = 1
    n_curvatures = 1
    # Whether a goal is an event at a time, and a score includes the log of the cumulative hazard.
    has_times = False
    # Such a family's gradient is the prediction less the goal, so a pass can leave the goal out.
    works_in_parts = False
    # Whether every row's curvature is 1.
    is_quadratic = False
    # The factor by which steps are shortened.
    caution = 1.0
    # The bounds of the dispersion, if it is to be estimated.
    dispersions: tuple[float, float] | None = None

    def scale(self, mean: float, deviation: float) -> AmountScale:
        return AmountScale()

    @abstractmethod
    def baseline(self, means: Floats) -> Floats:
        """The scores without columns, from each class's share or from the mean goal."""

    @abstractmethod
    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        """The gradient and the curvature of each row's negative log-likelihood, by output."""

    def curvatures(self, scores: Floats, goals: Floats) -> Floats:
        """The values that describe each row's matrix of curvatures."""
        return self.derivatives(scores, goals)[1]

    def present_curvatures(self, cells: CellSums) -> Floats:
        """By output."""
        return cells.curvatures_then

    def flows(self, cells: CellSums, changes: Floats) -> Floats:
        """What a change of scores sends through each unit of the last pass's curvatures."""
        return changes

    def rises(self, flowed: Floats) -> Floats:
        """How far the gradients rise, by what has flowed through their curvatures."""
        return flowed


class NormalTwin(FamilyTwin):
    is_quadratic = works_in_parts = True
    dispersions = (1e-8, 1.0)

    def scale(self, mean: float, deviation: float) -> AmountScale:
        return AmountScale(mean, deviation or 1, mean, deviation)

    def baseline(self, means: Floats) -> Floats:
        return np.zeros(1)

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        return scores - goals, np.ones_like(scores)


class TweedieTwin(FamilyTwin):
    """Its link is the logarithm, and its curvature the expected one."""

    dispersions = (1e-8, np.inf)

    def __init__(self, power: float) -> None:
        self.power = power

    def scale(self, mean: float, deviation: float) -> AmountScale:
        unit = max(mean, sys.float_info.min)
        return AmountScale(0, unit, np.log(unit), 1)

    def baseline(self, means: Floats) -> Floats:
        return np.zeros(1)

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        means = np.exp(scores)
        return (means - goals) * means ** (1 - self.power), means ** (2 - self.power)


class FractionTwin(FamilyTwin):
    dispersions = (1e-8, np.inf)

    def baseline(self, means: Floats) -> Floats:
        return np.asarray(logit(np.clip(means, 1e-15, 1 - 1e-15)))

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        return BinomialTwin().derivatives(scores, goals)


class CoxTwin(FamilyTwin):
    has_times = True

    def baseline(self, means: Floats) -> Floats:
        return np.zeros(1)

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        return np.exp(scores) - goals, np.exp(scores)


def cumulative_hazards(times: Floats, events: Floats, risks: Floats) -> Floats:
    """Breslow's, at each row's time. The events and the risks include the rows' weights."""
    rank = np.unique(times, return_inverse=True)[1]
    at_risk = np.bincount(rank, risks)[::-1].cumsum()[::-1]
    return np.asarray((np.bincount(rank, events) / at_risk).cumsum()[rank])


class MultinomialTwin(FamilyTwin):
    """Each pair of classes has a curvature."""

    caution = 1.5
    works_in_parts = True

    def __init__(self, n_classes: int) -> None:
        self.n_classes = self.n_outputs = n_classes
        # A single class is paired with itself.
        self.first, self.second = np.triu_indices(n_classes, min(n_classes - 1, 1))
        self.n_curvatures = len(self.first)

    def baseline(self, means: Floats) -> Floats:
        return np.log(means)

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        shares = softmax(scores, axis=1)
        return shares - goals, shares * (1 - shares)

    def curvatures(self, scores: Floats, goals: Floats) -> Floats:
        shares = softmax(scores, axis=1)
        return np.where(self.first < self.second, shares[:, self.first] * shares[:, self.second], 0)

    def present_curvatures(self, cells: CellSums) -> Floats:
        classes = np.eye(self.n_outputs)
        by_pair = cells.curvatures_then * self._shares(cells)[1]
        return by_pair @ (classes[self.second] + classes[self.first])

    def flows(self, cells: CellSums, changes: Floats) -> Floats:
        """A cell follows the curve of a single row, as far as its rows are alike."""
        shares, growth = self._shares(cells)
        if_alike = cells.weights * shares[:, self.first] * shares[:, self.second]
        likeness = (cells.curvatures_then * growth).sum(axis=1) / if_alike.sum(axis=1)
        likeness = np.clip(likeness, 1e-3, 1)[:, None]
        factors = np.exp(likeness * changes)
        factors /= likeness * (shares * factors).sum(axis=1, keepdims=True)
        return growth * (factors[:, self.second] - factors[:, self.first])

    def rises(self, flowed: Floats) -> Floats:
        classes = np.eye(self.n_outputs)
        return flowed @ (classes[self.second] - classes[self.first])

    def _shares(self, cells: CellSums) -> tuple[Floats, Floats]:
        """Each class's share of a cell's predictions now, and each pair's curvature over then."""
        then = np.maximum(cells.gradients_then / cells.weights, 1e-12)
        now = np.maximum(cells.gradients_now / cells.weights, np.maximum(then / 20, 1e-12))
        now /= now.sum(axis=1, keepdims=True)
        return now, (now / then)[:, self.first] * (now / then)[:, self.second]


class BinomialTwin(FamilyTwin):
    """Its score is the second of two logits, where the first is 0."""

    n_classes = 2
    works_in_parts = True

    def baseline(self, means: Floats) -> Floats:
        return np.diff(np.log(means))

    def derivatives(self, scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
        return expit(scores) - goals, expit(scores) * expit(-scores)

    def present_curvatures(self, cells: CellSums) -> Floats:
        return MultinomialTwin(2).present_curvatures(self._by_class(cells))[:, 1:]

    def flows(self, cells: CellSums, changes: Floats) -> Floats:
        return MultinomialTwin(2).flows(self._by_class(cells), np.pad(changes, [(0, 0), (1, 0)]))

    def _by_class(self, cells: CellSums) -> CellSums:
        weights, then, curvatures, now = cells
        then, now = np.hstack([weights - then, then]), np.hstack([weights - now, now])
        return CellSums(weights, then, curvatures, now)


def twin_of(family: FamilyJson, *, in_parts: bool = False) -> FamilyTwin:
    """A family's twin is the class of its name, and takes its parameters."""
    parameters = json.loads(family)
    name = f"{parameters.pop('family').capitalize()}Twin"
    (twin,) = [twin for twin in FamilyTwin.__subclasses__() if twin.__name__ == name]
    if in_parts and not twin.works_in_parts:
        raise ValueError("this family needs the rows themselves")
    return twin(**parameters)
