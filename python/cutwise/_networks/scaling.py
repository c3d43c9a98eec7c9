"""Standardisation that survives any finite numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutwise._types import Floats

# A column whose range is under this share of its magnitude varies by rounding alone.
_ROUNDING = 4 * np.finfo(np.float64).eps
# New values are held within this many magnitudes, so that their squares stay finite.
_FARTHEST = 1e100


@dataclass(frozen=True, eq=False)
class Scaling:
    """Gives each column mean 0 and variance 1. A constant column becomes 0 for any input."""

    units: Floats  # powers of two, which divide exactly and keep the sums from overflowing
    means: Floats
    deviations: Floats

    @classmethod
    def fit(cls, values: Floats) -> Self:
        # Sums round differently in another layout, and a seed should give one network.
        values = np.asfortranarray(values)
        low, high = values.min(axis=0), values.max(axis=0)
        units = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])
        reduced = values / units
        varies = high / units - low / units > _ROUNDING
        means = np.where(varies, reduced.mean(axis=0), reduced[0])
        return cls(units, means, reduced.std(axis=0) * varies)

    def apply(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled = np.divide(values, self.units, order="C")
        scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)
        scaled -= self.means
        scaled /= np.where(self.deviations > 0, self.deviations, np.inf)
        return scaled

    def undo(self, scaled: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (scaled * self.deviations + self.means) * self.units
