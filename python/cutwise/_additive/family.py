"""What kind of target an additive model has, and how the sum of its terms predicts it."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from cutwise import _parameters as check
from cutwise._data.target import Outcome, Target
from cutwise._data.weights import RowWeights
from cutwise._encodings.engine import Engine, Expr
from cutwise._pickling import pickled_as
from cutwise._types import FamilyJson, Floats, Label


@dataclass(frozen=True)
class Family(ABC):
    """A link and a loss. Nothing else asks what kind of target a model has.

    A file holds its name and its dataclass fields, which it must check in ``__post_init__``.
    """

    name: ClassVar[str]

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


@pickled_as("normal family")
@dataclass(frozen=True)
class Normal(Family):
    """Amounts, by least squares."""

    name = "normal"
    unit = "term"

    def mean(self, sums: Floats) -> Floats:
        return sums

    def mean_formula(self, engine: Engine, sums: Expr) -> Expr:
        return sums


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
        one = engine.number(1.0)
        return one / (one + engine.call("exp", engine.number(0.0) - sums))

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


FAMILIES = {family.name: family for family in (Normal, Binomial, Multinomial)}


def family_of(outcome: Outcome, event: int | None) -> Family:
    if outcome.classes is None:
        return Normal()
    return Multinomial(outcome.classes) if event is None else Binomial(outcome.classes, event)
