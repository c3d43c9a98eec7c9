"""Each value's degree in every fuzzy set, from the kernels or as expressions.

PostgreSQL raises an error where a float overflows or underflows, and most engines do on
division by zero. So every formula bounds its terms, where that changes no digit that counts.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from operator import add
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._bins.sets import (
    SET_KINDS,
    CauchySets,
    GaussianSets,
    InverseDistanceSets,
    RampSets,
    Sets,
    TriangularSets,
    sets_to_dict,
)
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.formulas import Choice, Formulas, any_of, by_halves
from cutwise._encodings.indicators import Wide
from cutwise._kernels import kernels
from cutwise._messages import setting
from cutwise._types import Codes, Column, Effort, Floats

# Each membership mentions every set, so the expressions grow with the square of their number.
MAX_SETS = 100
_LARGEST = 1e250


def set_degrees(sets: Sets, column: Column, out: Floats, normalized: bool, effort: Effort) -> None:
    """Fill a column of ``out`` per set, with memberships or, if not normalized, with μ."""
    kernels.memberships([column], json.dumps([sets_to_dict(sets)]), normalized, out, effort)


class Memberships(Wide):
    name = "membership"
    sets: ClassVar[tuple[str | None, ...]] = (*SET_KINDS,)
    normalized: ClassVar[bool] = True

    def prepare(self, name: str, bins: Bins) -> NDArray[np.intp]:
        # Groups of levels have no degrees in between, and give indicators.
        if bins.sets is None and isinstance(bins, Partition):
            raise ValueError(
                f"column {name!r} has no fuzzy sets, because its cuts were edited. "
                f'Set {setting("encode", "ordinal")} or "label", or fit again.'
            )
        return super().prepare(name, bins)

    def fill_bins(
        self, bins: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        if isinstance(bins, Partition) and bins.sets is not None:
            set_degrees(bins.sets, bins.measured(column), out, self.normalized, effort)
        else:
            super().fill_bins(bins, column, codes, out, effort)

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        if (sets := formulas.bins.sets) is None:
            return super().bin_expressions(formulas)
        if isinstance(sets, CauchySets) and sets.shoulders == "auto":
            sets = replace(sets, shoulders=self.normalized)
        found = _degree_formulas(
            formulas.engine, formulas.x, formulas.name, sets, not self.normalized
        )
        return [([], degree) for degree in found]

    def centers(self, bins: Bins) -> Floats:
        if bins.sets is None or isinstance(bins.sets, RampSets):
            return super().centers(bins)
        return np.array(bins.sets.centers)


class Mu(Memberships):
    name = "mu"
    sets = (CauchySets.kind,)
    normalized = False


def _degree_formulas(engine: Engine, x: Expr, name: str, sets: Sets, is_mu: bool) -> list[Expr]:
    """An expression per set, for an ``x`` that is not missing."""
    if isinstance(sets, TriangularSets):
        sets = sets.as_ramps()
    if not _is_within_range(sets):
        raise ValueError(
            f"the fuzzy sets of column {name!r} are too wide or too narrow for an engine's "
            "arithmetic. Rescale the column, or declare its extreme values special."
        )
    if isinstance(sets, RampSets):
        return _ramps(engine, x, sets)
    if len(sets.centers) > MAX_SETS:
        raise ValueError(
            f"column {name!r} has {len(sets.centers)} fuzzy sets, but at most {MAX_SETS} can be "
            f"exported as memberships. Use fewer, or export with {setting('encode', 'ordinal')}."
        )
    if isinstance(sets, CauchySets):
        return _cauchy(engine, x, sets, is_mu)
    if isinstance(sets, GaussianSets):
        return _posteriors(engine, x, sets)
    return _inverse_distance(engine, x, sets)


def _is_within_range(sets: CauchySets | GaussianSets | InverseDistanceSets | RampSets) -> bool:
    if isinstance(sets, RampSets):
        ramps = zip(sets.thresholds, sets.half_widths, strict=True)
        return all(abs(cut) + 4 * half_width < 1e308 for cut, half_width in ramps if half_width)
    if max(map(abs, sets.centers)) > _LARGEST:
        return False
    if isinstance(sets, InverseDistanceSets):
        return True
    # Within these, the cube of a distance in units of any scale stays a float.
    return min(sets.scales) > 1 / _LARGEST and _extent(sets) < min(
        _LARGEST, 1e55 * min(sets.scales)
    )


def _extent(sets: CauchySets | GaussianSets) -> float:
    return max(sets.centers[-1] - sets.centers[0], *sets.scales)


def _clip(engine: Engine, x: Expr, low: float, high: float) -> Expr:
    return engine.call("least", engine.call("greatest", x, engine.number(low)), engine.number(high))


def _ramps(engine: Engine, x: Expr, sets: RampSets) -> list[Expr]:
    number = engine.number
    rising = [number(1.0)]
    for cut, half_width in zip(sets.thresholds, sets.half_widths, strict=True):
        if half_width == 0:
            rising.append(engine.case([(x < number(cut), number(0.0))], number(1.0)))
            continue
        low = math.nextafter(cut - half_width, -math.inf)
        high = math.nextafter(cut + half_width, math.inf)
        offset = _clip(engine, x, low, high) - number(cut)
        rise = (offset + number(half_width)) / number(2 * half_width)
        rising.append(_clip(engine, rise, 0.0, 1.0))
    inner = [engine.call("greatest", rise - after, number(0.0)) for rise, after in pairwise(rising)]
    return [*inner, rising[-1]]


def _distances(engine: Engine, near: Expr, sets: CauchySets | GaussianSets) -> Sequence[Expr]:
    """From each centre, in its set's scales."""
    number = engine.number
    engine.begin_sharing()
    (near,) = engine.shared("clipped", [near])
    distances = []
    for center, scale in zip(sets.centers, sets.scales, strict=True):
        # The square of a smaller distance vanishes beside 1.
        gap = engine.call(
            "greatest", engine.call("abs", near - number(center)), number(scale / 1e9)
        )
        distances.append(gap / number(scale))
    return engine.shared("distance", distances)


def _posteriors(engine: Engine, x: Expr, sets: GaussianSets) -> list[Expr]:
    """1 / Σ (other density / own density), since the densities themselves may all be 0."""
    number = engine.number
    if len(sets.centers) == 1:
        return [number(1.0)]
    low, high = sets.held_range()
    distances = _distances(engine, _clip(engine, x, low, high), sets)
    ln_peaks = sets.ln_peaks()
    found = []
    for at, near in enumerate(distances):
        ln_ratios = (
            (near - far) * (near + far) / number(2.0) + number(ln_peaks[other] - ln_peaks[at])
            for other, far in enumerate(distances)
            if other != at
        )
        terms = (engine.call("exp", _clip(engine, ln, -600.0, 600.0)) for ln in ln_ratios)
        found.append(number(1.0) / by_halves(add, [number(1.0), *terms]))
    return found


def _cauchy(engine: Engine, x: Expr, sets: CauchySets, is_mu: bool) -> list[Expr]:
    number = engine.number
    # This far out the memberships have reached their limits, and μ is nothing beside its peak.
    reach = 0.0 if sets.shoulders else 1e17 * _extent(sets)
    near = _clip(engine, x, sets.centers[0] - reach, sets.centers[-1] + reach)
    heights = []
    for distance, scale in zip(_distances(engine, near, sets), sets.scales, strict=True):
        base = number(1.0) + distance * distance
        peak = 1 / scale if is_mu else max(sets.scales) / scale
        heights.append(number(peak) / (base * engine.call("sqrt", base)))
    if is_mu:
        return heights
    parts = engine.shared("height", heights)
    (total,) = engine.shared("total", [by_halves(add, parts)])
    return [part / total for part in parts]


def _inverse_distance(engine: Engine, x: Expr, sets: InverseDistanceSets) -> list[Expr]:
    """1 / Σ (own distance / other distance)^power, in logarithms, as the power may be huge."""
    number, centers = engine.number, sets.centers
    if len(centers) == 1:
        return [number(1.0)]
    low, high = (centers[0], centers[-1]) if sets.shoulders else (-1e300, 1e300)
    near = _clip(engine, x, low, high)
    engine.begin_sharing()
    (near,) = engine.shared("clipped", [near])
    on_centers = [near == number(center) for center in centers]
    logarithms = engine.shared(
        "logarithm",
        [
            engine.case(
                [(on, number(0.0))], engine.call("ln", engine.call("abs", near - number(center)))
            )
            for center, on in zip(centers, on_centers, strict=True)
        ],
    )
    (on_any,) = engine.shared("on_center", [any_of(on_centers)])
    power = number(2 / (sets.m - 1))
    found = []
    for at, center in enumerate(centers):
        terms = [
            engine.call("exp", _clip(engine, power * (logarithms[at] - other), -600.0, 600.0))
            for position, other in enumerate(logarithms)
            if position != at
        ]
        exact = [(on_centers[at], number(1 / centers.count(center))), (on_any, number(0.0))]
        found.append(engine.case(exact, number(1.0) / by_halves(add, [number(1.0), *terms])))
    return found
