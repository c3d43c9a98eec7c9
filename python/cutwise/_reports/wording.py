"""How a model's numbers and bins are put to a reader, alike in print, tables and plots."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._additive.family import Binomial, Multinomial, Normal
from cutwise._additive.model import Term
from cutwise._additive.predictor import Predictor
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._bins.sets import TriangularSets
from cutwise._types import Floats, Label


class Wording(NamedTuple):
    """What a model's numbers are called, and how they are shown."""

    # What a term's number is called, and its format.
    value: str
    style: str
    # Whether the numbers that are shown are the exponentials of the terms.
    has_factors: bool
    # What a cell has a share of.
    weight: str
    # What a cell's total over its weight is called, and its format.
    observed: str
    observed_style: str
    outputs: tuple[Label | None, ...] = (None,)
    # The value of a row that says nothing, and that of the codes which training lacked.
    neutral: float = 0.0
    rest: float = 0.0
    # Whether less means more risk, as with points.
    is_reversed: bool = False

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        model, family = predictor.model, predictor.model.family
        has_exposure = predictor.has_exposure
        weight = "weight" if predictor.binning.schema.weighted else "rows"
        if family.has_factors:
            value, style = "hazard ratio" if family.has_times else "factor", ".3f"
        else:
            value = {Binomial: "log-odds", Normal: "effect"}.get(type(family), family.unit)
            # Three digits for the greatest number, and at least two for a middling term.
            greatest = max(np.abs(term.values).max() for term in model.terms)
            middling = np.median([term.importance for term in model.terms])
            typical = middling * (3 if isinstance(family, Normal) else 10)
            style = "+z" + _style_for(min(greatest, typical))
        if family.has_times or isinstance(family, Binomial):
            observed, observed_style = "event rate", ".1%"
        else:
            first = model.terms[0]
            assert first.weights is not None
            mean = 0 if first.totals is None else np.abs(first.totals).sum() / first.weights.sum()
            observed, observed_style = "rate" if has_exposure else "mean", "z" + _style_for(mean)
        weight = "exposure" if has_exposure else weight
        return cls(
            value, style, family.has_factors, weight, observed, observed_style, family.outputs
        )

    def shown(self, values: Any) -> Any:
        return np.exp(values) if self.has_factors else values

    def text(self, value: float) -> str:
        return format(self.shown(value), self.style)

    def step(self, value: float) -> str:
        """With the sign of what is done with it."""
        return ("×" if self.has_factors else "") + self.text(value)

    def level(self, value: float) -> str:
        """The base, or the base with some terms. A rate may be far smaller than any factor."""
        if not self.has_factors:
            return self.text(value).removeprefix("+")
        return format(np.exp(value), _style_for(np.exp(value) / 10))

    @property
    def heads(self) -> list[str]:
        """What the number of each output is called."""
        if len(self.outputs) == 1:
            return [self.value]
        return [label if isinstance(label, str) else f"class {label}" for label in self.outputs]


def _style_for(size: float) -> str:
    """A format that gives a number of this size at least three digits."""
    if size and not 1e-4 <= size < 1e12:
        return ".3g"
    return f",.{max(0, 2 - math.floor(math.log10(size or 1)))}f"


def subject(predictor: Predictor) -> str:
    """What the model predicts."""
    family, target = predictor.model.family, predictor.binning.schema.target
    name = "the target" if target is None else repr(target)
    if family.has_times:
        return f"the hazard of {'the event' if target is None else name}"
    if isinstance(family, Binomial):
        pooling = predictor.binning.schema.pooling
        events = pooling.events if pooling else [family.classes[family.event]]
        return f"the probability that {name} is {' or '.join(map(repr, events))}"
    if isinstance(family, Multinomial):
        return f"the class of {name}"
    if predictor.has_spans:
        unit = "exposure" if predictor.span is None else repr(predictor.span)
        return f"{name} per unit of {unit}"
    return f"the mean of {name}"


def instructions(predictor: Predictor, wording: Wording) -> str:
    """How the base and the terms make a prediction."""
    family, intercept = predictor.model.family, predictor.model.intercept
    if (baseline := predictor.baseline) is not None:
        start = "Multiply one hazard ratio from each term. An average row has 1"
        if not len(baseline.times):
            return f"{start}."
        # The median time, or the last one if fewer than half have the event.
        at = min(int(baseline.hazards.searchsorted(math.log(2))), len(baseline.times) - 1)
        chance = 1 - math.exp(-baseline.hazards[at])
        return (
            f"{start}, and a chance of {chance:.0%} of the event by time {baseline.times[at]:,g}."
        )
    bases = list(map(wording.level, intercept))
    if family.has_factors:
        return f"Start from the base of {bases[0]}, and multiply by one factor from each term."
    if isinstance(family, Multinomial):
        listed = ", ".join(map("{}: {}".format, wording.heads, bases))
        return (
            f"For each class, start from its base ({listed}) and add one logit from each term. "
            "The probabilities are in proportion to exp(sum)."
        )
    start = f"Start from the base of {bases[0]}, and add one number from each term."
    if isinstance(family, Normal):
        return start + (" A sum below 0 predicts 0." if family.is_never_negative else "")
    return f"{start} The sum is the log-odds, and the prediction is 1 / (1 + exp(-sum))."


# Bins.


def peak_texts(bins: Bins) -> list[str]:
    assert isinstance(bins.sets, TriangularSets)
    return [bins.text_of(center) for center in bins.sets.centers]


def bare_labels(bins: Bins) -> list[str]:
    """The text of every code, without names and without the codes that join it."""
    others = bins.plain_texts[bins.n_bins :]
    if isinstance(bins, Groups):
        texts = [text[1:-1] for text in bins.bin_texts]
        # Braces tell a level that is called "missing" from a missing value.
        return bins.plain_texts if set(texts) & {*others, ""} else texts + others
    assert isinstance(bins, Partition)
    if bins.sets is not None:
        return [f"at {peak}" for peak in peak_texts(bins)] + others
    if bins.n_bins == 1:
        return ["any value", *others]
    below, above = ("<", ">=") if bins.closed == "left" else ("<=", ">")
    first, last = bins.text_of(bins.cuts[0]), bins.text_of(bins.cuts[-1])
    return [f"{below} {first}", *bins.bin_texts[1:-1], f"{above} {last}", *others]


def with_guests(bins: Bins, texts: list[str]) -> list[str]:
    """The text of every code, followed by those of the codes whose values it takes."""
    joined = list(texts)
    for code, host in enumerate(bins.applied_codes.tolist()):
        if host != code:
            joined[host] += f" + {texts[code]}"
    return joined


def labels_of(bins: Bins) -> list[str]:
    """The text of every code. A name alone would not say which values it stands for."""
    named = zip(bins.code_names, with_guests(bins, bare_labels(bins)), strict=True)
    return [f"{name} ({text})" if name else text for name, text in named]


def listed_codes(term: Term, rest: float = 0.0) -> list[list[int]]:
    """For each axis, the codes that had training rows or have another value than ``rest``."""
    assert term.weights is not None
    differs = (term.values != rest).reshape(*term.shape, -1).any(axis=-1)
    listed = []
    for axis, bins in enumerate(term.bins):
        matters = np.moveaxis((term.weights > 0) | differs, axis, 0).reshape(bins.n_codes, -1)
        is_listed = matters.any(axis=1) & (bins.applied_codes == np.arange(bins.n_codes))
        # A gap among intervals or sets would be misread.
        is_listed[: bins.n_bins] |= isinstance(bins, Partition)
        listed.append(np.flatnonzero(is_listed).tolist())
    return listed


def shares_of(term: Term) -> Floats:
    assert term.weights is not None
    return term.weights / term.weights.sum()


def observed_of(term: Term) -> Floats | None:
    """Each cell's rate or mean in training. NaN for a cell without rows."""
    if term.totals is None or term.weights is None:
        return None
    return term.totals / np.where(term.weights > 0, term.weights, np.nan)
