"""An additive model's terms and their sum, and a card's scores, as expressions of any engine."""

import math
from typing import NamedTuple

import numpy as np

from cutwise._additive.card import Card
from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import Binning
from cutwise._encodings.engine import MAX_TERMS, Engine, Expr
from cutwise._encodings.formulas import formulas_of

# The exponential of more would overflow or underflow, which PostgreSQL calls an error.
_MAX_LOG_ODDS = 700.0


class ModelFormulas(NamedTuple):
    # By the name of each term.
    terms: dict[str, Expr]
    # The terms from left to right, and then the intercept.
    total: Expr


def model_formulas(
    engine: Engine, model: AdditiveModel, binning: Binning, noun: str
) -> ModelFormulas:
    """For a model of one output. ``binning`` says what each column refuses.

    ``noun`` is what a term's values are. It names the steps, which must not be named as the
    outputs are, since a table may hold those from earlier scoring.
    """
    kind = int if has_integer_sums(model) else float
    steps = {
        f"{noun} for {term.name}": _term_formula(engine, term, binning, kind)
        for term in model.terms
    }
    # A name takes a column of a subquery, of which an engine has only so many.
    terms = engine.named(steps) if len(steps) <= MAX_TERMS else [*steps.values()]
    parts = list(terms)
    if intercept := model.intercept.item():
        parts.append(engine.literal(kind(intercept)))
    add = engine.integer_total if kind is int else engine.total
    (total,) = engine.named({f"sum of {noun}": add(parts)})
    return ModelFormulas(dict(zip(model.by_name, terms, strict=True)), total)


def has_integer_sums(model: AdditiveModel) -> bool:
    """Whether all values are whole, and every sum of them fits the 32 bits of an SQL integer."""
    parts = [model.intercept, *(term.values for term in model.terms)]
    is_whole = not (np.concatenate(parts, axis=None) % 1).any()
    return is_whole and sum(abs(values).max() for values in parts) < 2**31


def _term_formula(engine: Engine, term: Term, binning: Binning, kind: type[float]) -> Expr:
    values = term.values.astype(kind).ravel().tolist()
    if term.is_main:
        missing = binning.setups[term.name].encoding.missing
        literals = {value: engine.literal(value) for value in values}
        formulas = formulas_of(engine, term.name, term.bins[0], missing)
        return formulas.by_code([literals[value] for value in values])
    # A choice within a choice would repeat one column's tests for each code of the other.
    offsets = []
    for axis, (name, bins) in enumerate(zip(term.columns, term.bins, strict=True)):
        missing = binning.setups[name].encoding.missing
        formulas = formulas_of(engine, name, bins, missing)
        # As in Python, the column's bins refuse a value, and those of a pair never do.
        formulas.failures = formulas_of(engine, name, binning.partitions[name], missing).failures
        stride = math.prod(term.shape[axis + 1 :])
        starts = [engine.constant(code * stride) for code in range(bins.n_codes)]
        offsets.append(formulas.by_code(starts))
    return engine.entry(values, engine.integer_total(offsets))


def points_name(term: str) -> str:
    return f"{term}_points"


def probability(card: Card, engine: Engine, score: Expr) -> Expr:
    """That of the event."""
    number, scale = engine.number, card.scale
    log_odds = (number(scale.offset) - score) / number(scale.factor)
    lowest = sum(points.min() for points in card.points.values())
    highest = sum(points.max() for points in card.points.values())
    if max(scale.log_odds(lowest), -scale.log_odds(highest)) > _MAX_LOG_ODDS:
        log_odds = engine.clip(log_odds, -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    return card.model.family.mean_formula(engine, log_odds)
