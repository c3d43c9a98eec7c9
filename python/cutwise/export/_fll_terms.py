"""A column's sets or bins as terms of the FuzzyLite Language."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from cutwise._bins.partition import Partition
from cutwise._bins.sets import (
    CauchySets,
    GaussianSets,
    InverseDistanceSets,
    RampSets,
    TriangularSets,
)

# C++ fuzzylite takes numbers within 1e-6 for equal, which would distort a narrower slope.
_MIN_SLOPE_WIDTH = 0.01


def terms_of_bins(name: str, partition: Partition) -> list[str]:
    """Each bin's type of term, with its parameters."""
    sets = partition.sets
    if partition.n_bins == 1:
        return ["Rectangle -inf inf"]
    if sets is None:
        cuts = partition.thresholds.tolist()
        return _between_ramps(list(zip(cuts, cuts, strict=True)))
    if isinstance(sets, RampSets):
        return _trapezoids(name, sets)
    if isinstance(sets, TriangularSets):
        return _triangles(name, sets)
    if isinstance(sets, CauchySets):
        formulas = _cauchy(sets)
    elif isinstance(sets, InverseDistanceSets):
        formulas = _inverse_distance(sets)
    else:
        formulas = _posteriors(sets)
    return [f"Function {formula}" for formula in formulas]


def locked_range(partition: Partition) -> tuple[float, float] | None:
    """Shoulders hold a value within the outer centres, and so does a locked range."""
    sets = partition.sets
    if isinstance(sets, RampSets | TriangularSets | None) or partition.n_bins == 1:
        return None
    if isinstance(sets, GaussianSets):
        return sets.held_range()
    return (sets.centers[0], sets.centers[-1]) if sets.shoulders else None


def _trapezoids(name: str, sets: RampSets) -> list[str]:
    ramps = zip(sets.thresholds, sets.half_widths, strict=True)
    slopes = [(cut - half, cut + half) for cut, half in ramps]
    terms = []
    for (start, top), (fall, end) in pairwise([(-math.inf,) * 2, *slopes, (math.inf,) * 2]):
        if top - fall > 1e-9 * (end - start) + 4 * math.ulp(top):
            raise ValueError(
                f"column {name!r} has a set that falls before it has risen, which is no trapezoid "
                "of FLL. Use narrower ramps."
            )
        terms.append(f"Trapezoid {start!r} {min(top, fall)!r} {fall!r} {end!r}")
    return _between_ramps(slopes) if _has_narrow(slopes) else terms


def _has_narrow(slopes: Iterable[tuple[float, float]]) -> bool:
    return any(end - start < _MIN_SLOPE_WIDTH for start, end in slopes)


def _between_ramps(slopes: Sequence[tuple[float, float]]) -> list[str]:
    """Formulas of sets that take over from each other along these slopes, which may be steps."""
    rises, falls = zip(*(_rise_and_fall(*slope) for slope in slopes), strict=True)
    sides = zip(["1", *rises], [*falls, "1"], strict=True)
    return [f"Function {rise} * {fall}" for rise, fall in sides]


def _rise_and_fall(start: float, end: float) -> tuple[str, str]:
    """Both are 0 or NaN for a missing value. A floor's sign is beyond any tolerance."""
    reached, before = (f"ge(floor{_offset(end)}, 0)", f"lt(floor{_offset(start)}, 0)")
    if start == end:
        return reached, before
    inside = f"ge(floor{_offset(start)}, 0) * lt(floor{_offset(end)}, 0)"
    # pyfuzzylite's min and max take no arrays. This is the share of the slope, and stays finite.
    share = f"tan(atan({_offset(start)} / {_digits(end - start)}))"
    return f"({reached} + {inside} * {share})", f"({before} + {inside} * (1 - {share}))"


def _triangles(name: str, sets: TriangularSets) -> list[str]:
    centers = sets.centers
    if _has_narrow(pairwise(centers)):
        return _trapezoids(name, sets.as_ramps())
    corners = zip(centers, centers[1:], centers[2:], strict=False)
    return [
        f"Ramp {centers[1]!r} {centers[0]!r}",
        *(f"Triangle {start!r} {top!r} {end!r}" for start, top, end in corners),
        f"Ramp {centers[-2]!r} {centers[-1]!r}",
    ]


def _posteriors(sets: GaussianSets) -> list[str]:
    """1 / Σ (other density / own density), since the densities themselves may all be 0."""
    halves = [
        f"({_offset(center)} / {_digits(scale)})^2 / 2"
        for center, scale in zip(sets.centers, sets.scales, strict=True)
    ]
    peaks, formulas = sets.ln_peaks(), []
    for own in range(len(halves)):
        ratios = [
            f"exp({halves[own]} - {halves[other]} {_signed(peaks[other] - peaks[own])})"
            for other in range(len(halves))
            if other != own
        ]
        formulas.append(f"1 / (1 + {' + '.join(ratios)})")
    return formulas


def _cauchy(sets: CauchySets) -> list[str]:
    # Only the ratios of the peaks count, and these stay within the range of floats in any unit.
    heights = [
        f"{_digits(max(sets.scales) / scale)} / (1 + ({_offset(center)} / {_digits(scale)})^2)^1.5"
        for center, scale in zip(sets.centers, sets.scales, strict=True)
    ]
    return [f"{height} / ({' + '.join(heights)})" for height in heights]


def _inverse_distance(sets: InverseDistanceSets) -> list[str]:
    power, formulas = _digits(2 / (sets.m - 1)), []
    for own in sets.centers:
        ratios = [
            "1" if other == own else f"(abs({_offset(own)} / {_offset(other)}))^{power}"
            for other in sets.centers
        ]
        formulas.append(f"1 / ({' + '.join(ratios)})")
    return formulas


def _offset(center: float) -> str:
    return f"(x {_signed(-center)})"


def _signed(term: float) -> str:
    return f"{'+' if term > 0 else '-'} {_digits(abs(term))}"


def _digits(size: float) -> str:
    """A formula is split at every sign, even that of an exponent."""
    return np.format_float_positional(size, trim="-")
