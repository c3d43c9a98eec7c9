"""Encodings that vary within a bin: degrees in fuzzy sets, and ramps.

PostgreSQL raises an error where a float overflows or underflows, and most engines do on
division by zero. So every formula bounds its terms, where that changes no digit that counts.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import add
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cutwise._bins import sets as fuzzy
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._data.columns import read_array
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.formulas import Choice, Formulas, any_of, by_halves
from cutwise._encodings.indicators import Wide
from cutwise._kernels import kernels
from cutwise._messages import setting
from cutwise._types import Codes, Column, Effort, Floats

# Each membership mentions every set, so the expressions grow with the square of their number.
MAX_SETS = 100
_LARGEST = 1e250
_ScaledSets = fuzzy.CauchySets | fuzzy.GaussianSets


def set_degrees(
    sets: fuzzy.Sets, column: Column, out: Floats, normalized: bool, effort: Effort
) -> None:
    """Fill a column of ``out`` per set, with memberships or, if not normalized, with μ."""
    kernels.memberships([column], json.dumps([fuzzy.sets_to_dict(sets)]), normalized, out, effort)


class Memberships(Wide):
    name = "membership"
    sets: ClassVar[tuple[str | None, ...]] = (*fuzzy.SET_KINDS,)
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
        if isinstance(sets, fuzzy.CauchySets) and sets.shoulders == "auto":
            sets = replace(sets, shoulders=self.normalized)
        return [([], degree) for degree in _degrees(formulas, sets, self.normalized)]

    def centers(self, bins: Bins) -> Floats:
        if bins.sets is None or isinstance(bins.sets, fuzzy.RampSets):
            return super().centers(bins)
        return np.array(bins.sets.centers)


class Mu(Memberships):
    name = "mu"
    sets = (fuzzy.CauchySets.kind,)
    normalized = False


class Ramps(Wide):
    """Columns that rise across the bins in turn, so that a linear model on them is a broken line.

    A crisp bin's column is 0 below it, 1 above it, and linear within. A fuzzy set's is the sum of
    the memberships of the sets above it, so the last set has none. Levels give indicators.
    """

    name = "ramp"

    def n_bin_columns(self, bins: Bins) -> int:
        return bins.n_bins if bins.sets is None else max(bins.n_bins - 1, 1)

    def fill_bins(
        self, bins: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        if not isinstance(bins, Partition):
            super().fill_bins(bins, column, codes, out, effort)
        elif bins.sets is not None:
            degrees = np.zeros((len(out), bins.n_bins), order="F")
            Memberships(self.missing).fill_bins(bins, column, codes, degrees, effort)
            np.cumsum(degrees[:, :0:-1], axis=1, out=out[:, : bins.n_bins - 1][:, ::-1])
        else:
            x = bins.measured(column).astype(np.float64, copy=False)
            for code, ((low, high), ramp) in enumerate(zip(_spans(bins), out.T, strict=True)):
                if low == high:
                    ramp[:] = x >= low if code else x > low
                    continue
                # Halves keep the width of a bin between extreme floats finite.
                scale = 1.0 if np.isfinite(high - low) else 0.5
                np.clip(x, low, high, out=ramp)
                ramp *= scale
                ramp -= low * scale
                ramp /= high * scale - low * scale

    def merged_row(self, bins: Bins, code: int) -> Floats:
        if not isinstance(bins, Partition):
            return super().merged_row(bins, code)
        places = np.arange(self.n_bin_columns(bins))
        middle = 0.5 if bins.sets is None else 0.0
        return np.clip(code - places + middle, 0.0, 1.0)

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        bins, number = formulas.bins, formulas.engine.number
        if not isinstance(bins, Partition):
            return super().bin_expressions(formulas)
        zero, one = number(0.0), number(1.0)
        if bins.sets is not None:
            memberships = Memberships(self.missing).bin_expressions(formulas)
            from_the_top = [degree for _, degree in memberships[:0:-1]]
            sums = [*accumulate(from_the_top, add)][::-1]
            return [([], total) for total in sums or [zero]]
        x = formulas.x
        choices: list[Choice] = []
        for code, (low, high) in enumerate(_spans(bins)):
            if not high - low < 1e300:
                raise ValueError(f"a bin of column {formulas.name!r} is too wide for an engine")
            width = number(high - low)
            # Adding the width first keeps PostgreSQL from an underflow, which it calls an error.
            rise = (x - number(low) + width - width) / width if low < high else zero
            ends = [(x <= number(low), zero), (number(high) <= x, one)]
            choices.append((ends[::-1] if code else ends, rise))
        return choices

    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        if not isinstance(bins, Partition):
            return super().decode(name, bins, block)
        block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
        ramps, others = np.hsplit(block, [self.n_bin_columns(bins)])
        if bins.sets is not None:
            steps = np.column_stack([np.ones(len(block)), ramps[:, : bins.n_bins - 1]])
            weights = -np.diff(steps, append=0.0)
        else:
            highest = np.maximum((ramps > 0).sum(axis=1) - 1, 0)
            weights = np.eye(bins.n_bins)[highest]
            weights[~np.isfinite(ramps[:, 0])] = np.nan
        weights[others.any(axis=1)] = 0.0
        values = Memberships(self.missing).decode(name, bins, np.hstack([weights, others]))
        if bins.sets is None and bins.kind == "number" and bins.value_range:
            # Within the training range, crisp ramps lose nothing.
            lows, highs = np.array(_spans(bins))[highest].T
            share = ramps[np.arange(len(block)), highest]
            values = np.where(weights.any(axis=1), lows * (1 - share) + highs * share, values)
        return values


def _spans(bins: Partition) -> list[tuple[float, float]]:
    """Each bin's ends. The training range closes the outer bins."""
    cuts = bins.measured(bins.keys_of(bins.cuts)).tolist()
    ends = bins.measured(bins.keys_of(bins.value_range or ())).tolist()
    known = [*cuts, *ends] or [0.0]
    return list(pairwise([min(known), *cuts, max(known)]))


def _degrees(formulas: Formulas, sets: fuzzy.Sets, normalized: bool) -> list[Expr]:
    """An expression per set, for a value that is not missing."""
    engine, x, name = formulas.engine, formulas.x, formulas.name
    if isinstance(sets, fuzzy.TriangularSets):
        sets = sets.as_ramps()
    if not _is_within_range(sets):
        raise ValueError(
            f"the fuzzy sets of column {name!r} are too wide or too narrow for an engine's "
            "arithmetic. Rescale the column, or declare its extreme values special."
        )
    if isinstance(sets, fuzzy.RampSets):
        return _ramps(engine, x, sets)
    if len(sets.centers) > MAX_SETS:
        raise ValueError(
            f"column {name!r} has {len(sets.centers)} fuzzy sets, but at most {MAX_SETS} can be "
            f"exported as memberships. Use fewer, or export with {setting('encode', 'ordinal')}."
        )
    if isinstance(sets, fuzzy.CauchySets):
        return _cauchy(engine, x, sets, normalized)
    if len(sets.centers) == 1:
        return [engine.number(1.0)]
    if isinstance(sets, fuzzy.GaussianSets):
        return _posteriors(engine, x, sets)
    return _inverse_distance(engine, x, sets)


def _is_within_range(sets: fuzzy.Sets) -> bool:
    if isinstance(sets, fuzzy.RampSets):
        ramps = zip(sets.thresholds, sets.half_widths, strict=True)
        return all(abs(cut) + 4 * half_width < 1e308 for cut, half_width in ramps if half_width)
    if max(map(abs, sets.centers)) > _LARGEST:
        return False
    if not isinstance(sets, _ScaledSets):
        return True
    # Within these, the cube of a distance in units of any scale stays a float.
    narrowest = min(sets.scales)
    return narrowest > 1 / _LARGEST and _extent(sets) < min(_LARGEST, 1e55 * narrowest)


def _extent(sets: _ScaledSets) -> float:
    return max(sets.centers[-1] - sets.centers[0], *sets.scales)


def _ramps(engine: Engine, x: Expr, sets: fuzzy.RampSets) -> list[Expr]:
    number = engine.number
    rising = [number(1.0)]
    for cut, half_width in zip(sets.thresholds, sets.half_widths, strict=True):
        if half_width == 0:
            rising.append(engine.case([(x < number(cut), number(0.0))], number(1.0)))
            continue
        low = math.nextafter(cut - half_width, -math.inf)
        high = math.nextafter(cut + half_width, math.inf)
        offset = engine.clip(x, low, high) - number(cut)
        rise = (offset + number(half_width)) / number(2 * half_width)
        rising.append(engine.clip(rise, 0.0, 1.0))
    inner = [engine.call("greatest", rise - after, number(0.0)) for rise, after in pairwise(rising)]
    return [*inner, rising[-1]]


def _distances(engine: Engine, near: Expr, sets: _ScaledSets) -> Sequence[Expr]:
    """From each centre, in its set's scales."""
    number = engine.number
    engine.begin_sharing()
    (near,) = engine.shared("clipped", [near])
    distances = []
    for center, scale in zip(sets.centers, sets.scales, strict=True):
        # The square of a smaller distance vanishes beside 1.
        gap = engine.call("abs", near - number(center))
        distances.append(engine.call("greatest", gap, number(scale / 1e9)) / number(scale))
    return engine.shared("distance", distances)


def _posteriors(engine: Engine, x: Expr, sets: fuzzy.GaussianSets) -> list[Expr]:
    """1 / Σ (other density / own density), since the densities themselves may all be 0."""
    number = engine.number
    distances = _distances(engine, engine.clip(x, *sets.held_range()), sets)
    ln_peaks = sets.ln_peaks()
    found = []
    for at, near in enumerate(distances):
        ln_ratios = (
            (near - far) * (near + far) / number(2.0) + number(ln_peaks[other] - ln_peaks[at])
            for other, far in enumerate(distances)
            if other != at
        )
        terms = (engine.call("exp", engine.clip(ln, -600.0, 600.0)) for ln in ln_ratios)
        found.append(number(1.0) / by_halves(add, [number(1.0), *terms]))
    return found


def _cauchy(engine: Engine, x: Expr, sets: fuzzy.CauchySets, normalized: bool) -> list[Expr]:
    number = engine.number
    # This far out the memberships have reached their limits, and μ is nothing beside its peak.
    reach = 0.0 if sets.shoulders else 1e17 * _extent(sets)
    near = engine.clip(x, sets.centers[0] - reach, sets.centers[-1] + reach)
    heights = []
    for distance, scale in zip(_distances(engine, near, sets), sets.scales, strict=True):
        base = number(1.0) + distance * distance
        peak = max(sets.scales) / scale if normalized else 1 / scale
        heights.append(number(peak) / (base * engine.call("sqrt", base)))
    if not normalized:
        return heights
    parts = engine.shared("height", heights)
    (total,) = engine.shared("total", [by_halves(add, parts)])
    return [part / total for part in parts]


def _inverse_distance(engine: Engine, x: Expr, sets: fuzzy.InverseDistanceSets) -> list[Expr]:
    """1 / Σ (own distance / other distance)^power, in logarithms, as the power may be huge."""
    number, centers = engine.number, sets.centers
    low, high = (centers[0], centers[-1]) if sets.shoulders else (-1e300, 1e300)
    engine.begin_sharing()
    (near,) = engine.shared("clipped", [engine.clip(x, low, high)])
    on_centers = [near == number(center) for center in centers]
    gaps = (engine.call("abs", near - number(center)) for center in centers)
    safe_logarithms = [
        engine.case([(on_center, number(0.0))], engine.call("ln", gap))
        for on_center, gap in zip(on_centers, gaps, strict=True)
    ]
    logarithms = engine.shared("logarithm", safe_logarithms)
    (on_any,) = engine.shared("on_center", [any_of(on_centers)])
    power = number(2 / (sets.m - 1))
    found = []
    for at, center in enumerate(centers):
        terms = [
            engine.call("exp", engine.clip(power * (logarithms[at] - other), -600.0, 600.0))
            for position, other in enumerate(logarithms)
            if position != at
        ]
        exact = [(on_centers[at], number(1 / centers.count(center))), (on_any, number(0.0))]
        found.append(engine.case(exact, number(1.0) / by_halves(add, [number(1.0), *terms])))
    return found
