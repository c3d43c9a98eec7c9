"""Newton's method, for the small convex fits of scorecards, rules and probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cutwise._types import Floats

# At a point: the loss, and what computes the gradient and Newton's step there.
Local = tuple[float, Callable[[], tuple[Floats, Floats]]]

_MAX_HALVINGS = 40


class Minimum(NamedTuple):
    point: Floats
    is_settled: bool


def minimum(
    at: Callable[[Floats], Local],
    start: Floats,
    *,
    tolerance: float = 0.0,
    negligible: Callable[[], float] = lambda: 0.0,
    max_trials: int = 200,
) -> Minimum:
    """A step that gains too little of what it promised is halved. Each trial calls ``at``.

    It stops after a step that promised less than ``tolerance`` times the positive loss. A step
    that promises less than ``negligible()`` is the last too, and needs no trial, since the error
    after a step is about the square of the step.
    """
    point, (loss, newton) = start, at(start)
    (gradient, step), halvings = newton(), 0
    for _ in range(max_trials):
        promise, share = -np.vdot(gradient, step), 0.5**halvings
        if share * promise < negligible():
            return Minimum(point + share * step, True)
        new_loss, newton = at(point + share * step)
        # Near the minimum a step's gain is lost in the rounding of the loss.
        if new_loss <= loss * (1 + 1e-13) - 1e-4 * share * promise:
            point, loss = point + share * step, new_loss
            if promise <= tolerance * loss:
                return Minimum(point, True)
            (gradient, step), halvings = newton(), 0
        elif (halvings := halvings + 1) == _MAX_HALVINGS:
            break
    return Minimum(point, False)


def softmax_and_normalizer(scores: Floats) -> tuple[Floats, Floats]:
    """For classes by rows: the probabilities, and each row's ln Σ exp(score)."""
    top = scores.max(axis=0)
    probabilities = np.exp(scores - top)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    return probabilities, top + np.log(totals)
