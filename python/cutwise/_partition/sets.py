"""The parameters of fuzzy sets, one set per bin."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class CauchySets:
    """μFCM's sets: μ = (1 + ((x − center) / scale)²)^(−3/2) / scale."""

    kind: ClassVar[str] = "cauchy"
    centers: tuple[float, ...]
    scales: tuple[float, ...]
    shoulders: bool


@dataclass(frozen=True)
class InverseDistanceSets:
    """Fuzzy c-means' sets: membership is proportional to |x − center|^(−2 / (m − 1))."""

    kind: ClassVar[str] = "inverse-distance"
    centers: tuple[float, ...]
    m: float
    shoulders: bool


@dataclass(frozen=True)
class RampSets:
    """Trapezoids that cross at the thresholds, on ramps of the given half widths."""

    kind: ClassVar[str] = "ramps"
    thresholds: tuple[float, ...]
    half_widths: tuple[float, ...]


Sets = CauchySets | InverseDistanceSets | RampSets
SET_KINDS: dict[str, type[Sets]] = {
    "cauchy": CauchySets,
    "inverse-distance": InverseDistanceSets,
    "ramps": RampSets,
}


def sets_to_dict(sets: Sets) -> dict[str, Any]:
    return {"kind": sets.kind, **asdict(sets)}


def sets_from_dict(fields: dict[str, Any]) -> Sets:
    arguments: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
    return SET_KINDS[arguments.pop("kind")](**arguments)
