"""The intervals or fuzzy sets of a column of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._partition.bins import MAX_BINS, MAX_SPECIAL, Bins
from cutwise._partition.numbers import format_number, nearest_float32
from cutwise._partition.sets import RampSets
from cutwise._types import Column, Floats, Kind


def checked_special(values: Any) -> tuple[float, ...]:
    special = () if values is None else tuple(check.numbers("special", values, MAX_SPECIAL))
    if len(set(special)) < len(special):
        raise ValueError(check.refusal("special", "free of repeated values", values))
    return special


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partition(Bins):
    """The intervals or fuzzy sets of one column, from the lowest up.

    It has the attributes that all bins share, and these.

    Attributes
    ----------
    closed
        ``"left"`` if a value on a cut goes to the upper bin, ``"right"`` if to the lower.
    float32
        Whether the training column was float32.
    value_range
        The least and greatest value that took part in the fit, or None if there was none.
    """

    closed: Literal["left", "right"] = "left"
    float32: bool = False
    value_range: tuple[Any, Any] | None = None

    _kind: ClassVar[Kind] = "number"

    @property
    def n_bins(self) -> int:
        """The number of bins or sets, without those of missing and special values."""
        return len(self.cuts) + 1

    # Values are compared and edited as *keys*. A number is its own key, but a time is not.

    def _keys(self, values: Any) -> Floats:
        return np.asarray(values, dtype=np.float64)

    def _values(self, keys: Sequence[float]) -> NDArray[Any]:
        return np.array(keys, dtype=np.float64) + 0.0

    def _given_key(self, what: str, value: Any) -> float:
        """The key of a cut that the user gave."""
        if not check.is_real(value):
            raise TypeError(check.refusal(what, "a number", value))
        if (
            not abs(value if check.is_integer(value) else float(value))
            <= np.finfo(float).max.item()
        ):
            raise ValueError(check.refusal(what, "finite, as the outer bins are unbounded", value))
        # A float32 0.7 lies below the float64 0.7, yet the user means them to be equal.
        return (nearest_float32(float(value)) if self.float32 else float(value)) + 0.0

    def _measured(self, keys: Column) -> Column:
        """The numbers that fuzzy sets are defined on."""
        return keys

    def _range_of(self, low: float, high: float) -> tuple[Any, Any]:
        return float(low) + 0.0, float(high) + 0.0

    def _checked(self, name: str, values: Any) -> Column:
        return values

    @property
    def _thresholds(self) -> Floats:
        """The least key of each bin after the first."""
        if self.closed == "left":
            return self.cuts if self._kind == "number" else self._keys(self.cuts)
        with np.errstate(over="ignore", under="ignore"):
            return np.nextafter(self._keys(self.cuts), np.inf)

    def _format(self, value: Any) -> str:
        return format_number(value, self.float32)

    @cached_property
    def _intervals(self) -> tuple[str, ...]:
        edges = ["-inf", *map(self._format, self.cuts), "inf"]
        pattern = "[{}, {})" if self.closed == "left" else "({}, {}]"
        return tuple(pattern.format(low, high) for low, high in pairwise(edges))

    def _listed(self, limit: int) -> str:
        cuts = self.cuts
        shown = cuts if len(cuts) <= limit else [*cuts[: limit - 2], None, cuts[-1]]
        return ", ".join("..." if cut is None else self._format(cut) for cut in shown)

    @property
    def _representatives(self) -> NDArray[Any]:
        """The bins' midpoints, NaN, and the special values."""
        cuts, thresholds = self.cuts, self._thresholds
        known = [*(self.value_range or ()), *cuts[:1], *cuts[-1:]] or [np.nan]
        edges = np.concatenate([[min(known)], cuts, [max(known)]])
        with np.errstate(over="ignore", under="ignore"):
            # Between neighbouring floats, or in an empty outer bin, the midpoint is in the next.
            lowest = np.concatenate([[-np.inf], thresholds])
            highest = np.concatenate([np.nextafter(thresholds, -np.inf), [np.inf]])
            midpoints = np.clip(edges[:-1] / 2 + edges[1:] / 2, lowest, highest)
        return np.concatenate([midpoints, [np.nan], self.special])

    def _check_bins(self) -> None:
        keys = self._keys(self.cuts)
        self._require("cuts", keys.ndim == 1 and np.isfinite(keys).all(), "a list of finite values")
        self._require("cuts", (keys[:-1] < keys[1:]).all(), "increasing")
        self._require("cuts", self.n_bins <= MAX_BINS, f"fewer than {MAX_BINS:,}")
        check.choice("closed", self.closed, ["left", "right"])
        checked_special(self._keys(self.special).tolist())
        if (sets := self.sets) is not None:
            n_sets = len(sets.thresholds) + 1 if isinstance(sets, RampSets) else len(sets.centers)
            self._require("sets", n_sets == self.n_bins, f"one for each of the {self.n_bins} bins")

    def __repr__(self) -> str:
        sets = "" if self.sets is None else f", sets={self.sets}"
        return f"{type(self).__name__}(cuts=[{self._listed(MAX_BINS)}]{sets})"
