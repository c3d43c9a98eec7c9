"""The search for fuzzy rules in plain numpy. It fits every candidate's regression anew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Effort, Floats

# The positions of its conditions, increasing.
Conjunction = tuple[int, ...]

_BEAM_WIDTH = 8
# A longer rule must gain this many times as much as a shorter one.
_LONGER = 1.05
# As shares of the intercept's squared error: gains this close are tied, and one this small ends
# the search.
_TIE = 1e-9
_MIN_GAIN = 1e-6
# With less of its squared length outside the regression, a rule adds only rounding error.
_MIN_UNEXPLAINED = 1e-9


class _Problem(NamedTuple):
    """Weighted ridge regressions of the class indicators on rules, with a free intercept."""

    degrees: Sequence[Floats]
    indicators: Floats
    weights: Floats
    ridge: float

    def inputs(self, rules: Sequence[Conjunction]) -> Floats:
        strengths = [np.prod([self.degrees[at] for at in rule], axis=0) for rule in rules]
        return np.column_stack([np.ones(len(self.weights)), *strengths])

    def gram(self, inputs: Floats) -> Floats:
        penalties = [0.0] + [self.ridge] * (inputs.shape[1] - 1)
        return (inputs.T * self.weights) @ inputs + np.diag(penalties)

    def solve(self, inputs: Floats, targets: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self.gram(inputs), (inputs.T * self.weights) @ targets))

    def error(self, inputs: Floats, targets: Floats) -> float:
        """The least squared error, with its penalty."""
        coefficients = self.solve(inputs, targets)
        squares = np.sum(self.weights @ (targets - inputs @ coefficients) ** 2)
        return float(squares + self.ridge * np.sum(coefficients[1:] ** 2))

    def gain(self, rules: Sequence[Conjunction], new: Conjunction) -> float:
        after = self.inputs([*rules, new])
        before, strengths = after[:, :-1], after[:, -1]
        if self.error(before, strengths) <= _MIN_UNEXPLAINED * (self.weights @ strengths**2):
            return 0.0
        return self.error(before, self.indicators) - self.error(after, self.indicators)

    def leave_one_out(self, rules: Sequence[Conjunction]) -> float:
        """The mean squared error of each row, when up to one unit of its weight is left out."""
        inputs = self.inputs(rules)
        residuals = self.indicators - inputs @ self.solve(inputs, self.indicators)
        leverages = np.sum(inputs * np.linalg.solve(self.gram(inputs), inputs.T).T, axis=1)
        slacks = np.maximum(1 - np.minimum(self.weights, 1) * leverages, 1e-9)
        return float(np.average(np.sum(residuals**2, axis=1) / slacks**2, weights=self.weights))


def rank_rules(
    degrees: Sequence[Floats],
    columns: Sequence[int],
    target: tuple[NDArray[np.uint16], int, Floats],
    options: tuple[int, int, float],
    effort: Effort,
) -> tuple[list[list[int]], list[float]]:
    """The rules in their order of entry, and each prefix's leave-one-out error."""
    codes, n_classes, weights = target
    max_rules, max_conditions, ridge = options
    problem = _Problem(degrees, np.eye(n_classes)[codes], weights, ridge)
    first_error = problem.error(problem.inputs([]), problem.indicators)
    rules: list[Conjunction] = []
    while len(rules) < max_rules:
        best, best_gain = None, -np.inf
        beam: list[Conjunction] = [()]
        for _ in range(max_conditions):
            longer = {
                tuple(sorted((*rule, new)))
                for rule in beam
                for new, column in enumerate(columns)
                if column not in [columns[condition] for condition in rule]
            }
            gains = {rule: problem.gain(rules, rule) for rule in longer - set(rules)}
            beam = _leaders(gains, _TIE * first_error)
            if beam and gains[beam[0]] > _LONGER * best_gain:
                best, best_gain = beam[0], gains[beam[0]]
        if best is None or best_gain <= _MIN_GAIN * first_error:
            break
        rules.append(best)
    errors = [problem.leave_one_out(rules[:length]) for length in range(len(rules) + 1)]
    return [list(rule) for rule in rules], errors


def _leaders(gains: dict[Conjunction, float], tie: float) -> list[Conjunction]:
    """The best rules. Of those that tie, the one with the earliest conditions leads."""
    rest, leaders = dict(gains), list[Conjunction]()
    while rest and len(leaders) < _BEAM_WIDTH:
        bar = max(rest.values()) - tie
        leaders.append(min(rule for rule, gain in rest.items() if gain >= bar))
        del rest[leaders[-1]]
    return leaders
