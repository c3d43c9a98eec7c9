"""The parameters of fuzzy sets, one set per bin."""

import math
import sys
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, ClassVar, Literal, get_args

from cutwise._pickling import pickled_as


@pickled_as("cauchy sets")
@dataclass(frozen=True)
class CauchySets:
    """μFCM's sets: μ = (1 + ((x − center) / scale)²)^(−3/2) / scale."""

    kind: ClassVar[str] = "cauchy"
    centers: tuple[float, ...]
    scales: tuple[float, ...]
    # "auto" gives memberships shoulders, and leaves μ as the paper has it.
    shoulders: bool | Literal["auto"]


@pickled_as("inverse distance sets")
@dataclass(frozen=True)
class InverseDistanceSets:
    """Fuzzy c-means' sets: membership is proportional to |x − center|^(−2 / (m − 1))."""

    kind: ClassVar[str] = "inverse-distance"
    centers: tuple[float, ...]
    m: float
    shoulders: bool


@pickled_as("ramp sets")
@dataclass(frozen=True)
class RampSets:
    """Trapezoids that cross at the thresholds, on ramps of the given half widths."""

    kind: ClassVar[str] = "ramps"
    thresholds: tuple[float, ...]
    half_widths: tuple[float, ...]


@pickled_as("gaussian sets")
@dataclass(frozen=True)
class GaussianSets:
    """A mixture's posteriors: membership is proportional to weight times the normal density."""

    kind: ClassVar[str] = "gaussian"
    centers: tuple[float, ...]
    scales: tuple[float, ...]
    weights: tuple[float, ...]
    shoulders: bool

    def ln_peaks(self) -> list[float]:
        """ln(weight / scale) of each set."""
        pairs = zip(self.weights, self.scales, strict=True)
        return [math.log(weight) - math.log(scale) for weight, scale in pairs]

    def held_range(self) -> tuple[float, float]:
        """A value outside counts as the nearer end.

        Without shoulders, the ends are so far out that the memberships have reached their limits,
        yet the distances from the centres still differ as floats.
        """
        low, high = self.centers[0], self.centers[-1]
        reach = 0.0 if self.shoulders else 1e6 * max(high - low, *self.scales)
        return max(low - reach, -sys.float_info.max), min(high + reach, sys.float_info.max)


@pickled_as("triangular sets")
@dataclass(frozen=True)
class TriangularSets:
    """Each is 1 at its centre and 0 at its neighbours'. The outer two stay 1 beyond theirs."""

    kind: ClassVar[str] = "triangles"
    centers: tuple[float, ...]

    def as_ramps(self) -> RampSets:
        """The same sets, up to rounding."""
        halves = list(pairwise(center / 2 for center in self.centers))
        return RampSets(
            tuple(low + high for low, high in halves), tuple(high - low for low, high in halves)
        )


Sets = CauchySets | InverseDistanceSets | RampSets | GaussianSets | TriangularSets
SET_KINDS: dict[str, type[Sets]] = {cls.kind: cls for cls in get_args(Sets)}


def sets_to_dict(sets: Sets) -> dict[str, Any]:
    return {"kind": sets.kind, **asdict(sets)}


def sets_from_dict(fields: dict[str, Any]) -> Sets:
    arguments: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    return SET_KINDS[arguments.pop("kind")](**arguments)
