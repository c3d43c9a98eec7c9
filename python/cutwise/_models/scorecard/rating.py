"""What follows the fit of a card's points: their shift to a known event rate, and the grades."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from cutwise import _parameters as check
from cutwise._additive.card import Card
from cutwise._additive.grades import MAX_GRADES, Distribution, Grades
from cutwise._bins.base import pool
from cutwise._discretizers.unsupervised import KMeansDiscretizer
from cutwise._messages import counted
from cutwise._models.scorecard.scaling import shares_of
from cutwise._types import Floats

# A number of grades, or the probabilities at which one grade ends and the next begins.
Grading = int | Sequence[float] | None
_LEAST_RATE = 1e-9


def checked_rate(rate: Any) -> float:
    return check.real("event_rate", rate, _LEAST_RATE, 1, "[)")


def checked_grading(name: str, grading: Any) -> int | list[float]:
    if isinstance(grading, str) or not np.iterable(grading):
        return check.integer(name, grading, 2, MAX_GRADES)
    limits = [check.real(f"each limit in {name}", limit, 0, 1, "()") for limit in grading]
    if not 0 < len(limits) < MAX_GRADES or limits != sorted(set(limits)):
        wanted = f"a number of grades, or from 1 to {MAX_GRADES - 1} increasing probabilities"
        raise ValueError(check.refusal(name, wanted, grading))
    return limits


def rated(card: Card, event_rate: float | None, grading: int | list[float] | None) -> Card:
    """None leaves the points as they are, or the card without grades."""
    if event_rate is not None:
        card = _shifted(card, _shift_to(card, event_rate))
    if grading is None:
        return replace(card, grades=None)
    if isinstance(grading, int):
        return replace(card, grades=_grades(card, _natural_cuts(card, grading)))
    return replace(card, grades=_given_grades(card, grading))


def _training_scores(card: Card) -> Distribution:
    if card.distribution is None:
        raise ValueError(
            "this card is from an earlier release, which did not keep its training scores. Fit it "
            "again, or call recount(X, y) with its training rows."
        )
    return card.distribution


# Calibration.


def _shift_to(card: Card, event_rate: float) -> float:
    """The points to add to every score, so that the mean probability is nearest to the rate."""
    training, scale = _training_scores(card), card.scale

    def excess(shift: float) -> float:
        probabilities = scale.probability(training.scores + shift)
        return float(np.average(probabilities, weights=training.weights)) - event_rate

    # At these ends, every row's probability is on one side of the rate.
    at_rate = scale.score_at(logit(event_rate))
    low, high = at_rate - training.scores[-1] - scale.pdo, at_rate - training.scores[0] + scale.pdo
    exact = brentq(excess, low, high, xtol=1e-12 * scale.pdo)
    if not card.is_integer:
        return float(exact)
    return float(min(math.floor(exact), math.ceil(exact), key=lambda shift: abs(excess(shift))))


def _shifted(card: Card, shift: float) -> Card:
    """The terms share the new intercept, so each one's lines all move alike."""
    shares = shares_of(sum(card.neutral.values()) + shift, len(card.points), card.is_integer)
    neutral = dict(zip(card.points, shares, strict=True))
    moves = {name: share - card.neutral[name] for name, share in neutral.items()}
    terms = tuple(replace(term, values=term.values + moves[term.name]) for term in card.model.terms)
    # Sums of fractions round anew, which must not take the rows on a cut below it.
    edge_shift = shift if card.is_integer else shift - 1e-10 * card.scale.pdo
    lows, scores, counts = _training_scores(card)
    assert card.bands is not None
    return replace(
        card,
        model=replace(card.model, terms=terms),
        neutral=neutral,
        best={name: best + moves[name] for name, best in card.best.items()},
        bands=card.bands._replace(cuts=card.bands.cuts + edge_shift),
        distribution=Distribution(lows + edge_shift, scores + shift, counts),
        shift=card.shift + shift,
    )


# Grades.


def _natural_cuts(card: Card, n_grades: int) -> Floats:
    """Those that leave the scores, and so the log-odds, nearest to the means of their grades."""
    training = _training_scores(card)
    if len(training.scores) < n_grades:
        raise ValueError(
            f"the card gives its training rows only {counted(len(training.scores), 'score')}, "
            f"too few for {n_grades} grades"
        )
    # A shift of the scores must not change how ties between two groupings round.
    scores = ((training.scores - training.scores[0]) / card.scale.pdo).round(9)[:, None]
    method = KMeansDiscretizer(n_grades, weight_type="frequency")
    codes = np.asarray(method.fit(scores, None, training.weights).transform(scores)).ravel()
    return training.lows[1:][codes[1:] != codes[:-1]]


def _grades(card: Card, cuts: Floats) -> Grades:
    """A grade's probability is the card's mean one in training, or NaN without any rows."""
    training = _training_scores(card)
    expected = training.weights * card.scale.probability(training.scores)
    positions = cuts.searchsorted(training.scores, "right")
    sums = pool(np.column_stack([training.counts, expected]), positions, len(cuts) + 1, False)
    with np.errstate(invalid="ignore"):
        return Grades(cuts, sums[:, 2] / sums[:, :2].sum(axis=1), sums[:, :2].copy())


def _given_grades(card: Card, limits: list[float]) -> Grades:
    """A grade holds the scores whose probabilities are at most its limit."""
    cuts = card.scale.score_at(logit(limits[::-1]))
    if card.is_integer:
        # A limit may be the very probability of a score, up to rounding.
        cuts = np.ceil(cuts.round(9))
    if len(same := np.flatnonzero(cuts[1:] == cuts[:-1])):
        high, low = limits[::-1][same[0] : same[0] + 2]
        raise ValueError(
            f"no score has a probability between the limits {low:g} and {high:g}. Drop one of "
            "them, or give the card more points with a greater pdo."
        )
    grades, ends = _grades(card, cuts), np.array([1, *limits[::-1], 0])
    middles = (ends[1:] + ends[:-1]) / 2
    has_rows = grades.counts.any(axis=1)
    return grades._replace(probabilities=np.where(has_rows, grades.probabilities, middles))
