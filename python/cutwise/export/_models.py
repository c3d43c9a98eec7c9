"""An additive model's terms, their sums and what those predict, as expressions of any engine.

PostgreSQL raises an error where a float overflows or underflows. So a formula bounds its terms if
the model's values allow either.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from operator import add
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.family import Binomial
from cutwise._additive.model import AdditiveModel, Term
from cutwise._additive.predictor import Predictor
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.sets import TriangularSets
from cutwise._encodings.engine import MAX_TERMS, Engine, Expr
from cutwise._encodings.formulas import Formulas, by_halves, formulas_of
from cutwise._types import Floats

# The exponential of more would overflow or underflow.
MAX_EXPONENT = 700.0
# The same, for exponentials that are then multiplied or divided.
_MAX_FACTOR_EXPONENT = 300.0
# Each probability mentions every class.
MAX_CLASSES = 100
# A smaller degree in a set counts as 0, so that a product of two stays a float.
_LEAST_DEGREE = 1e-30


class ModelFormulas(NamedTuple):
    """A model's terms and their sums, as expressions."""

    # For each term, what it adds to each of the family's outputs.
    parts: list[list[Expr]]
    # For each output, the terms from left to right, and then the intercept.
    sums: list[Expr]


def model_formulas(
    engine: Engine, model: AdditiveModel, binning: Binning, noun: str, kind: type[float] = float
) -> ModelFormulas:
    """``binning`` says what each column refuses, and ``kind`` is the type of the values.

    ``noun`` is what a term's values are. It names the steps, which must not be named as the
    outputs are, since a table may hold those from earlier scoring.
    """
    n_outputs = len(model.intercept)
    nouns = [noun] if n_outputs == 1 else [f"{noun} {at + 1}" for at in range(n_outputs)]
    # A row's place in these terms is used several times, and so is found in a step of its own.
    placed = [term for term in model.terms if term.is_fuzzy or n_outputs > 1]
    steps = {key: step for term in placed for key, step in _place(engine, term, binning).items()}
    places = dict(zip(steps, _named(engine, steps), strict=True))
    steps = {}
    for term in model.terms:
        by_output = np.moveaxis(term.values.astype(kind).reshape(*term.shape, n_outputs), -1, 0)
        for output, values in zip(nouns, by_output, strict=True):
            steps[f"{output} for {term.name}"] = _part(engine, term, values, binning, places)
    parts = _named(engine, steps)
    total, steps = engine.integer_total if kind is int else engine.total, {}
    for at, intercept in enumerate(model.intercept.tolist()):
        last = [engine.literal(kind(intercept))] if intercept else []
        steps[f"sum of {nouns[at]}"] = total([*parts[at::n_outputs], *last])
    by_term = [parts[start : start + n_outputs] for start in range(0, len(parts), n_outputs)]
    return ModelFormulas(by_term, list(engine.named(steps)))


def has_integer_sums(model: AdditiveModel) -> bool:
    """Whether all values are whole, and every sum of them fits the 32 bits of an SQL integer."""
    parts = [model.intercept, *(term.values for term in model.terms)]
    is_whole = not (np.concatenate(parts, axis=None) % 1).any()
    return is_whole and sum(abs(values).max() for values in parts) < 2**31


def _named(engine: Engine, steps: Mapping[str, Expr]) -> list[Expr]:
    # A name takes a column of a subquery, of which an engine has only so many.
    return list(engine.named(steps) if 0 < len(steps) <= MAX_TERMS else steps.values())


# Terms.


def _part(
    engine: Engine, term: Term, values: Floats, binning: Binning, places: Mapping[str, Expr]
) -> Expr:
    """``values`` are those of one output."""
    listed, cell = values.ravel().tolist(), places.get(f"cell of {term.name}")
    if term.is_fuzzy:
        return _interpolated(engine, term, values, places)
    if cell is None and term.is_main:
        literals = {value: engine.literal(value) for value in listed}
        (formulas,) = _axes(engine, term, binning)
        return formulas.by_code([literals[value] for value in listed])
    return engine.entry(listed, _cell(engine, term, binning) if cell is None else cell)


def _axes(engine: Engine, term: Term, binning: Binning) -> Iterator[Formulas]:
    for name, bins in zip(term.columns, term.bins, strict=True):
        missing = binning.setups[name].encoding.missing
        formulas = formulas_of(engine, name, bins, missing)
        if not term.is_main:
            # As in Python, the column's bins refuse a value, and those of a pair never do.
            formulas.failures = formulas_of(
                engine, name, binning.partitions[name], missing
            ).failures
        yield formulas


def _place(engine: Engine, term: Term, binning: Binning) -> dict[str, Expr]:
    steps = {f"cell of {term.name}": _cell(engine, term, binning)}
    for axis, (name, bins) in enumerate(zip(term.columns, term.bins, strict=True)):
        if bins.sets is not None:
            steps[f"rise {axis + 1} of {term.name}"] = _rise(engine, name, bins)
    return steps


def _cell(engine: Engine, term: Term, binning: Binning) -> Expr:
    """Along a fuzzy axis, it is that of the set below the value."""
    # A choice within a choice would repeat one column's tests for each code of the other.
    offsets = []
    for axis, formulas in enumerate(_axes(engine, term, binning)):
        bins, stride = formulas.bins, math.prod(term.shape[axis + 1 :])
        starts = [engine.constant(code * stride) for code in range(bins.n_codes)]
        if bins.sets is None:
            offsets.append(formulas.by_code(starts))
            continue
        inner = enumerate(_centers(bins)[1:-1])
        branches = [(formulas.x < engine.number(center), starts[at]) for at, center in inner]
        offsets.append(formulas.unless_aside(starts, (branches, starts[bins.n_bins - 2])))
    return engine.integer_total(offsets)


def _centers(bins: Bins) -> tuple[float, ...]:
    assert isinstance(bins.sets, TriangularSets)
    return bins.sets.centers


def _rise(engine: Engine, name: str, bins: Bins) -> Expr:
    """A row's degree in the set after that of its cell."""
    formulas, number, centers = (
        formulas_of(engine, name, bins, "bin"),
        engine.number,
        _centers(bins),
    )
    # The row's cell refuses what must be refused.
    formulas.failures = []
    x, zero = formulas.x, number(0.0)
    branches = [(x < number(centers[0]), zero)]
    for low, high in pairwise(centers):
        if high - low == math.inf:
            raise ValueError(
                f"the fuzzy sets of column {name!r} are too wide for an engine's arithmetic. "
                "Rescale the column, or declare its extreme values special."
            )
        if (least := low + (high - low) * _LEAST_DEGREE) > low:
            branches.append((x < number(least), zero))
        branches.append((x < number(high), (x - number(low)) / number(high - low)))
    return formulas.unless_aside([zero] * bins.n_codes, (branches, number(1.0)))


def _interpolated(engine: Engine, term: Term, values: Floats, places: Mapping[str, Expr]) -> Expr:
    """The values at two or four corners times the row's degrees, in the order of `Term.places`."""
    sides: list[list[tuple[Any, Expr | None]]] = []
    for axis, bins in enumerate(term.bins):
        codes = np.arange(bins.n_codes)
        if bins.sets is None:
            sides.append([(codes, None)])
        else:
            rise, above = (
                places[f"rise {axis + 1} of {term.name}"],
                codes + (codes < bins.n_bins - 1),
            )
            sides.append([(codes, engine.number(1.0) - rise), (above, rise)])
    corners = []
    for corner in product(*sides):
        listed = values[np.ix_(*(codes for codes, _ in corner))].ravel().tolist()
        first, *second = (degree for _, degree in corner if degree is not None)
        value = engine.entry(listed, places[f"cell of {term.name}"])
        corners.append(value * (first * second[0] if second else first))
    return engine.total(corners)


# What the sums predict.


class Predictions:
    """The formulas of a joint model."""

    def __init__(self, engine: Engine, predictor: Predictor) -> None:
        self.engine, self.predictor = engine, predictor
        model = predictor.model
        if len(predictor.labels) > MAX_CLASSES:
            raise ValueError(
                f"a model of at most {MAX_CLASSES} classes can be exported, but this one has "
                f"{len(predictor.labels):,}"
            )
        n_classes, n_terms = len(model.intercept), len(model.terms)
        if n_classes > 1 and n_classes**2 * n_terms > engine.max_copied_terms:
            raise ValueError(
                f"a model of {n_classes} classes and {n_terms} terms is too large for this "
                "engine's expressions, which repeat every class's terms in each probability. Use "
                "to_sql or to_onnx, which compute each term once."
            )
        self.parts, self.sums = model_formulas(engine, model, predictor.binning, "part")
        if len(self.sums) > 1:
            engine.begin_sharing()
            self.sums = list(engine.shared("logit", self.sums))
        # No sum is further from 0.
        self._reach = abs(model.intercept).max() + sum(abs(t.values).max() for t in model.terms)

    def outputs(self, times: Sequence[float], explain: bool) -> list[Expr]:
        """In the order of `Predictor.output_names`."""
        if not self.predictor.labels:
            found = [self._mean(self.sums[0]), *map(self._survival, times)]
        elif len(self.sums) == 1:
            found = [self._label(), self._mean(self.sums[0])]
        else:
            found = [self._label(), *self.probabilities()]
        return found + [part for parts in self.parts for part in parts if explain]

    def logits(self) -> list[Expr]:
        """One for each class. Those of two are each one's log-odds."""
        family = self.predictor.model.family
        if not isinstance(family, Binomial):
            return self.sums
        both = [self.engine.number(0.0) - self.sums[0], self.sums[0]]
        return both if family.event else both[::-1]

    def probabilities(self) -> list[Expr]:
        """One for each class."""
        if len(self.sums) == 1:
            return [*map(self._mean, self.logits())]
        engine, sums = self.engine, self.sums
        if self._reach > _MAX_FACTOR_EXPONENT:
            (top,) = engine.shared("greatest logit", [engine.call("greatest", *sums)])
            least = engine.number(-2 * _MAX_FACTOR_EXPONENT)
            sums = [engine.call("greatest", logit - top, least) for logit in sums]
        odds = engine.shared("odds", [engine.call("exp", logit) for logit in sums])
        (total,) = engine.shared("total odds", [by_halves(add, odds)])
        return [of_class / total for of_class in odds]

    def _within(self, sums: Expr, limit: float) -> Expr:
        return self.engine.clip(sums, -limit, limit) if self._reach > limit else sums

    def _mean(self, sums: Expr) -> Expr:
        family = self.predictor.model.family
        if family.has_exponential:
            sums = self._within(sums, MAX_EXPONENT)
        return family.mean_formula(self.engine, sums)

    def _label(self) -> Expr:
        """Of equally likely classes, the first."""
        engine, logits = self.engine, self.logits()
        *labels, last = map(engine.label, self.predictor.labels)
        if len(self.sums) == 1:
            return engine.case([(logits[1] <= engine.number(0.0), labels[0])], last)
        branches = []
        for at, label in enumerate(labels):
            later = logits[at + 1 :]
            rival = engine.call("greatest", *later) if later[1:] else later[0]
            branches.append((rival <= logits[at], label))
        return engine.case(branches, last)

    def _survival(self, time: float) -> Expr:
        engine, baseline = self.engine, self.predictor.baseline
        assert baseline is not None
        ratio = engine.call("exp", self._within(self.sums[0], _MAX_FACTOR_EXPONENT))
        hazard = ratio * engine.number(baseline.hazards_at(np.array([time])).item())
        bounded = engine.call("least", hazard, engine.number(MAX_EXPONENT))
        return engine.call("exp", engine.number(0.0) - bounded)
