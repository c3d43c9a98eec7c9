"""What kind of target an additive model has, and how the sum of its terms predicts it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, rel_entr, softmax

from cutwise import _parameters as check
from cutwise._data.target import Outcome, Target
from cutwise._data.weights import RowWeights
from cutwise._encodings.engine import Engine, Expr
from cutwise._messages import called, setting
from cutwise._pickling import pickled_as
from cutwise._types import FamilyJson, Floats, Label

# Within these, the squares of rates neither overflow nor vanish.
_MIN_EXPOSURE, _MAX_EXPOSURE = 1e-50, 1e50


@dataclass(frozen=True)
class Family(ABC):
    """A link and a loss. Nothing else asks what kind of target a model has.

    A file holds its name and its dataclass fields, which it must check in ``__post_init__``.
    """

    name: ClassVar[str]
    # Whether the exponentials of its terms are factors of the prediction, and are shown so.
    has_factors: ClassVar[bool] = False
    # Whether a row's span is its time, and not its exposure. The model then has no level.
    has_times: ClassVar[bool] = False
    # Whether its mean takes the exponential of a sum, which an export must keep in bounds.
    has_exponential: ClassVar[bool] = True
    # Whether sums over pairs of cells can stand in for the rows.
    works_in_parts: ClassVar[bool] = True
    # Whether it defines `balance` and `rebalanced`.
    has_balance: ClassVar[bool] = False
    # Whether it defines `information` and `residuals`, from which its terms get intervals.
    has_dispersion: ClassVar[bool] = False

    @property
    def for_kernel(self) -> FamilyJson:
        """How the kernels are told the family. They have its gradient and curvature."""
        return json.dumps({"family": self.name})

    @property
    def outputs(self) -> tuple[Label | None, ...]:
        """What each of a term's values is for, if it has several."""
        return (None,)

    @property
    @abstractmethod
    def unit(self) -> str:
        """What a term measures, in words."""

    @abstractmethod
    def mean(self, sums: Floats) -> Floats:
        """The inverse link: from the intercept plus the terms to the prediction."""

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        """`mean`, as an expression of an export."""
        raise ValueError(f"a model of {self.unit} has several predictions, and no one formula")

    def checked(self, target: Target, spans: Floats | None) -> Target:
        """The target that is modelled: with exposures, each row's rate, weighted by its own."""
        if spans is None:
            return target
        require(spans, (spans >= 0) & (spans < np.inf), target, called.exposure, "0 or more")
        is_usable = (spans == 0) | ((spans >= _MIN_EXPOSURE) & (spans <= _MAX_EXPOSURE))
        wanted = f"0, or from {_MIN_EXPOSURE:g} to {_MAX_EXPOSURE:g}"
        require(spans, is_usable, target, called.exposure, wanted)
        wanted = f"0 where {called.exposure} is 0, since nothing can happen without any"
        require(target.amounts, (spans > 0) | (target.amounts == 0), target, called.y, wanted)
        weights = spans
        if target.weights is not None:
            weights = np.where(target.weights > 0, spans, 0) * target.weights
        rates = np.divide(target.amounts, spans, out=np.zeros(len(spans)), where=weights > 0)
        return target._replace(values=rates).weighted(weights)

    def above(self, least: float) -> "Family":
        """The family for a target that has no amount below this."""
        return self

    def balance(self, sums: Floats, amounts: Floats) -> Floats:
        """Two numbers for each row, whose means give the best intercept through `rebalanced`."""
        raise NotImplementedError

    def rebalanced(self, observed: float, predicted: float) -> float:
        """What to add to the sums, from the means of `balance`."""
        raise NotImplementedError

    def information(self, means: Floats) -> Floats:
        """The expected curvature of the loss, for rows with these predictions."""
        raise NotImplementedError

    def residuals(self, amounts: Floats, means: Floats) -> Floats:
        """The gradient of the loss, with its sign turned."""
        return amounts - means

    def deviances(self, amounts: Floats, means: Floats) -> Floats:
        """Twice each amount's loss, less that of a perfect prediction."""
        return (amounts - means) ** 2

    def response(self, target: Target) -> NDArray[Any]:
        """Each row's target, as the kernels read it."""
        assert target.values is not None
        return target.values

    def oriented(self, stats: Floats) -> Floats:
        """The same for rows of stats."""
        return stats

    def shift(self, row_weights: RowWeights) -> Floats | None:
        """What the classes' weights add to an intercept that was fitted at effective sizes."""
        return None


def require(values: Floats, holds: NDArray[np.bool_], rows: Target, what: str, wanted: str) -> None:
    if rows.weights is not None:
        holds = holds | (rows.weights == 0)
    if not holds.all():
        raise ValueError(
            f"{what} must be {wanted}, but a row has {values[holds.argmin()]:g}. Correct such "
            "rows, or drop them."
        )


@pickled_as("normal family")
@dataclass(frozen=True)
class Normal(Family):
    """Amounts, by least squares."""

    # Whether a sum below 0 predicts 0.
    is_never_negative: bool = False

    name = "normal"
    unit = "term"
    has_balance = True
    has_dispersion = True
    has_exponential = False

    def __post_init__(self) -> None:
        check.flag("is_never_negative", self.is_never_negative)

    def mean(self, sums: Floats) -> Floats:
        return np.maximum(sums, 0.0) if self.is_never_negative else sums

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        zero = engine.number(0.0)
        return engine.case([(sums < zero, zero)], sums) if self.is_never_negative else sums

    def above(self, least: float) -> "Normal":
        return Normal(bool(least >= 0))

    def balance(self, sums: Floats, amounts: Floats) -> Floats:
        return np.array([amounts, sums])

    def rebalanced(self, observed: float, predicted: float) -> float:
        return observed - predicted

    def information(self, means: Floats) -> Floats:
        return np.ones_like(means)


@pickled_as("tweedie family")
@dataclass(frozen=True)
class Tweedie(Family):
    """Amounts with a log link, whose variance grows with this power of their mean."""

    power: float = 1.5

    name = "tweedie"
    unit = "log of the mean"
    has_balance = True
    has_dispersion = True
    has_factors = True
    works_in_parts = False

    def __post_init__(self) -> None:
        check.real("power", self.power, 1, 2)

    @property
    def for_kernel(self) -> FamilyJson:
        return json.dumps({"family": Tweedie.name, "power": self.power})

    def mean(self, sums: Floats) -> Floats:
        return np.exp(sums)

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        return engine.call("exp", sums)

    def balance(self, sums: Floats, amounts: Floats) -> Floats:
        return np.array([amounts, np.exp(sums)]) * np.exp((1 - self.power) * sums)

    def rebalanced(self, observed: float, predicted: float) -> float:
        return float(np.log(observed / predicted))

    def information(self, means: Floats) -> Floats:
        return means ** (2 - self.power)

    def residuals(self, amounts: Floats, means: Floats) -> Floats:
        return (amounts - means) * means ** (1 - self.power)

    def deviances(self, amounts: Floats, means: Floats) -> Floats:
        if self.power == 1:
            return 2 * (rel_entr(amounts, means) - amounts + means)
        ratios, rest = amounts / means, 2 - self.power
        if self.power == 2:
            return 2 * (ratios - 1 - np.log(ratios))
        return 2 * means**rest * ((ratios**rest - 1) / rest - ratios + 1) / (rest - 1)

    def checked(self, target: Target, spans: Floats | None) -> Target:
        amounts, under = target.amounts, f"for {setting('family', self.name)}"
        require(amounts, amounts >= 0, target, called.y, f"0 or more {under}")
        rates = super().checked(target, spans)
        if self.power == 2:
            wanted = f"above 0 {under} ({setting('family', 'tweedie')} takes zeros)"
            require(amounts, amounts > 0, rates, called.y, wanted)
        return rates


@pickled_as("poisson family")
@dataclass(frozen=True)
class Poisson(Tweedie):
    """Counts, and other amounts whose variance grows in step with their mean."""

    power: float = 1.0

    name = "poisson"

    def __post_init__(self) -> None:
        check.real("power", self.power, 1, 1)


@pickled_as("gamma family")
@dataclass(frozen=True)
class Gamma(Tweedie):
    """Amounts above 0, whose deviation grows in step with their mean."""

    power: float = 2.0

    name = "gamma"

    def __post_init__(self) -> None:
        check.real("power", self.power, 2, 2)


def _logistic(engine: Engine, sums: Expr) -> Expr:
    one = engine.number(1.0)
    return one / (one + engine.call("exp", engine.number(0.0) - sums))


@pickled_as("fraction family")
@dataclass(frozen=True)
class Fraction(Family):
    """Amounts from 0 to 1, in log-odds."""

    name = "fraction"
    unit = "log-odds"
    has_dispersion = True
    works_in_parts = False

    def mean(self, sums: Floats) -> Floats:
        return expit(sums)

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        return _logistic(engine, sums)

    def information(self, means: Floats) -> Floats:
        return means * (1 - means)

    def deviances(self, amounts: Floats, means: Floats) -> Floats:
        means = np.clip(means, 1e-15, 1 - 1e-15)
        return 2 * (rel_entr(amounts, means) + rel_entr(1 - amounts, 1 - means))

    def checked(self, target: Target, spans: Floats | None) -> Target:
        shares = super().checked(target, spans)
        what = called.y if spans is None else f"{called.y} over {called.exposure}"
        wanted = f"from 0 to 1 for {setting('family', self.name)}"
        require(shares.amounts, (shares.amounts >= 0) & (shares.amounts <= 1), shares, what, wanted)
        return shares


@pickled_as("cox family")
@dataclass(frozen=True)
class Cox(Family):
    """Times to an event. The target says whether a row's time ended in one."""

    name = "cox"
    unit = "log relative hazard"
    has_factors = True
    has_times = True
    has_exponential = False
    works_in_parts = False

    def mean(self, sums: Floats) -> Floats:
        return sums

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        return sums

    def checked(self, target: Target, spans: Floats | None) -> Target:
        assert spans is not None
        events, wanted = target.amounts, "1 or true, and 0 or false where the time is censored"
        require(events, (events == 0) | (events == 1), target, "the event", wanted)
        require(spans, (spans >= 0) & (spans < np.inf), target, "the time", "0 or more")
        return target


@pickled_as("binomial family")
@dataclass(frozen=True)
class Binomial(Family):
    """Two classes, in log-odds of the event."""

    classes: tuple[Label, ...]
    # The event's position among the classes.
    event: int

    name = "binomial"

    def __post_init__(self) -> None:
        if len(self.classes) != 2:
            raise ValueError(check.refusal("classes", "a list of length 2", list(self.classes)))
        check.integer("event", self.event, 0, 1)

    @property
    def unit(self) -> str:
        return f"log-odds of class {self.classes[self.event]}"

    def mean(self, sums: Floats) -> Floats:
        return expit(sums)

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        return _logistic(engine, sums)

    def response(self, target: Target) -> NDArray[Any]:
        # The kernels take the later class for the event.
        codes = super().response(target)
        return codes if self.event else 1 - codes

    def oriented(self, stats: Floats) -> Floats:
        return stats if self.event else np.ascontiguousarray(stats[:, ::-1])

    def shift(self, row_weights: RowWeights) -> Floats | None:
        if row_weights is None:
            return None
        logits = np.log(row_weights)
        return np.array([logits[self.event] - logits[1 - self.event]])


@pickled_as("multinomial family")
@dataclass(frozen=True)
class Multinomial(Family):
    """More classes, with a logit for each."""

    classes: tuple[Label, ...]

    name = "multinomial"
    unit = "logit"

    @property
    def for_kernel(self) -> FamilyJson:
        return json.dumps({"family": self.name, "n_classes": len(self.classes)})

    @property
    def outputs(self) -> tuple[Label | None, ...]:
        return self.classes if len(self.classes) > 1 else (None,)

    def mean(self, sums: Floats) -> Floats:
        return softmax(sums, axis=-1)

    def shift(self, row_weights: RowWeights) -> Floats | None:
        if row_weights is None or len(row_weights) == 1:
            return None
        logits = np.log(row_weights)
        return logits - logits.mean()


FAMILIES = {
    family.name: family
    for family in (Normal, Poisson, Gamma, Tweedie, Fraction, Cox, Binomial, Multinomial)
}


def family_of(outcome: Outcome, event: int | None) -> Family:
    if outcome.classes is None:
        return Normal()
    return Multinomial(outcome.classes) if event is None else Binomial(outcome.classes, event)
