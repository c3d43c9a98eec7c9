"""From a card's scores to decisions: the table of cut-offs, and the master scale with its test."""

import numpy as np
from scipy.special import betainc

from cutwise._additive.card import Card
from cutwise._additive.grades import Grades
from cutwise._data.weights import RowWeights
from cutwise._fitting.counting import Data
from cutwise._reports.counting import Census, ScoreCounts
from cutwise._reports.report import Report, Row, report_of, styles_of

_LEVEL = 0.05
# Probabilities of default are often far below one percent.
_RATE = ".2%"
_CUTOFF_STYLES = {
    "weight": "weight",
    "accepted": ".1%",
    "event_rate": _RATE,
    "expected_rate": _RATE,
    "rejected_event_rate": _RATE,
    "events_rejected": ".1%",
}
_GRADE_STYLES = (
    {"period": None, "grade": "d"}
    | styles_of("scores weight training_share share events expected_events")
    | {"probability": ".3%", "event_rate": _RATE, "p_value": ".2g", "verdict": None}
)


def cutoffs(census: Census, data: Data) -> Report:
    card, source = census.card, census.source_of(data, has_target=True)
    has_target = source.y is not None
    ((_, observed),) = census.take(source, with_target=has_target)
    assert card is not None
    assert observed.scores is not None
    scores, counts = observed.scores
    weights = counts.sum(axis=1)
    accepted = weights[::-1].cumsum()[::-1]
    expected = (weights * card.scale.probability(scores))[::-1].cumsum()[::-1]
    columns = {"score": scores.astype(card.score_type), "weight": accepted}
    columns |= {"accepted": accepted / accepted[0], "expected_rate": expected / accepted}
    if has_target:
        events = counts[:, card.event]
        events_below, below = (np.append(0, part[:-1].cumsum()) for part in (events, weights))
        with np.errstate(invalid="ignore"):
            columns["event_rate"] = events[::-1].cumsum()[::-1] / accepted
            columns["rejected_event_rate"] = events_below / below
            columns["events_rejected"] = events_below / events.sum()
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return report_of(
        f"Cut-offs (event: {card.event_text})",
        [dict(zip(columns, row, strict=True)) for row in values],
        {"score": "d" if card.is_integer else ".2f"} | _CUTOFF_STYLES,
        ["Each line accepts the rows with at least its score, and rejects the others."],
    )


def grades_of(card: Card) -> Grades:
    if card.grades is None:
        raise ValueError("this card has no grades. card.grades(7) gives a copy that has seven.")
    return card.grades


def master_scale(card: Card) -> Report:
    grades = grades_of(card)
    weights, events = grades.counts.sum(axis=1), grades.counts[:, card.event]
    rows = _rows(grades, weights.tolist(), events.tolist())
    notes = ["A grade's probability is the mean of the card's over its training rows."]
    if card.shift:
        notes.append("It is calibrated, but the events and their rate are those of training.")
    if not weights.all():
        notes.append("A grade without training rows has the middle of its limits.")
    return report_of(f"Master scale (event: {card.event_text})", rows[::-1], _GRADE_STYLES, notes)


def _rows(grades: Grades, weights: list[float], events: list[float]) -> list[Row]:
    """From the worst grade to the best."""
    rows = []
    for at, label in enumerate(grades.labels):
        row: Row = {"grade": grades.numbers[at], "scores": label, "weight": weights[at]}
        row |= {"share": weights[at] / sum(weights), "events": events[at]}
        row["probability"] = float(grades.probabilities[at])
        row["event_rate"] = events[at] / weights[at] if weights[at] else None
        rows.append(row)
    return rows


def tested_grades(card: Card, scores: ScoreCounts, row_weights: RowWeights) -> list[Row]:
    """The grades of some new rows, from the best to the worst."""
    grades, classes = grades_of(card), [card.event, 1 - card.event]
    counts = scores.by_band(grades.cuts)[:, classes]
    units = np.array(row_weights or (1.0, 1.0))[classes]
    rows = _rows(grades, counts.sum(axis=1).tolist(), counts[:, 0].tolist())
    training_shares = grades.counts.sum(axis=1) / grades.counts.sum()
    n_tests = np.count_nonzero(counts.any(axis=1))
    for row, observed, share in zip(rows, counts, training_shares.tolist(), strict=True):
        probability = row["probability"]
        row |= {"training_share": share, "expected_events": row["weight"] * probability}
        row |= {"p_value": None, "verdict": None}
        if not observed.any():
            continue
        # Sampling weights say how many rows were drawn, and how far each class was oversampled.
        chances = np.array([probability, 1 - probability]) / units
        events, others = observed / units
        p_value = _binomial_test(events, others, chances[0] / chances.sum())
        verdict = "too low" if row["event_rate"] > probability else "too high"
        row |= {"p_value": p_value, "verdict": verdict if p_value * n_tests < _LEVEL else "ok"}
    return rows[::-1]


def _binomial_test(events: float, others: float, probability: float) -> float:
    """Twice the smaller tail. The beta function gives the tails for weights that are not whole."""
    as_many = betainc(events, others + 1, probability) if events else 1.0
    as_few = betainc(others, events + 1, 1 - probability) if others else 1.0
    return min(1.0, 2 * float(min(as_many, as_few)))


def grades_report(rows: list[Row]) -> Report:
    note = (
        "The p-value is that of a two-sided binomial test. The verdict is on the grade's "
        f"probability, at the level {_LEVEL} for all grades together."
    )
    return report_of("Events by grade", rows, _GRADE_STYLES, [note])
