"""The intervals or fuzzy sets of a column of numbers or of times."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, cast, get_args

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._bins.base import MAX_BINS, MAX_SPECIAL, Bins
from cutwise._bins.sets import RampSets, sets_to_dict
from cutwise._data import times
from cutwise._data.columns import series_or_array
from cutwise._data.kinds import read_values
from cutwise._data.times import CLOCK_NOUNS, Clock, Times
from cutwise._kernels import effort, kernels
from cutwise._pickling import pickled_as
from cutwise._types import Coder, Column, Floats, Kind

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def nearest_float32(value: float) -> float:
    """A value beyond float32's range stays as it is, so that it never matches infinity."""
    return float(np.float32(value)) if abs(value) <= _FLOAT32_MAX else value


def format_number(value: float, float32: bool = False) -> str:
    """The shortest text that reads back as this very number, in the column's type."""
    if float32 and nearest_float32(value) == value and abs(value) <= _FLOAT32_MAX:
        value = float(str(np.float32(value)))
    return repr(float(value)).removesuffix(".0")


def in_type_of(column: Column, special: Sequence[float]) -> Sequence[float]:
    """The special values as they are matched in this column."""
    return [*map(nearest_float32, special)] if special and column.itemsize == 4 else special


def checked_special(values: Any) -> tuple[float, ...]:
    special = () if values is None else tuple(check.numbers("special", values, MAX_SPECIAL))
    if len(set(special)) < len(special):
        raise ValueError(check.refusal("special", "free of repeated values", values))
    return special


@pickled_as("Partition")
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

    Notes
    -----
    A float32 column gets cuts that are rounded to 6 digits and then to float32, and its special
    values are matched as float32. Its labels stay true if the column later arrives as float64: with
    the cut 0.1, both the float32 0.1 and the float64 0.1 go to the upper bin.

    Equal-width cuts do not lie between two given values, so they are always rounded, unless two
    would then meet. A value that differs from such a cut only in later digits can fall on either
    side.

    Examples
    --------
    >>> from cutwise import EqualWidthDiscretizer
    >>> partition = EqualWidthDiscretizer(2).fit([[0], [10]]).partitions_["x0"]
    >>> partition, partition.labels
    (Partition(cuts=[5]), ['[-inf, 5)', '[5, inf)', 'missing'])
    """

    closed: Literal["left", "right"] = "left"
    float32: bool = False
    value_range: tuple[Any, Any] | None = None

    kind: ClassVar[Kind] = "number"

    @property
    def n_bins(self) -> int:
        """The number of bins or sets, without those of missing and special values."""
        return len(self.cuts) + 1

    def membership(self, x: Any) -> Floats:
        """The degree of each value in each fuzzy set. Crisp bins give 0 or 1.

        Parameters
        ----------
        x
            One value, or a list, array or series of them.

        Returns
        -------
        ndarray
            A column per set and, unless ``x`` is one value, a row per value. A row sums to 1,
            except that a missing or special value is in no set unless it was merged into one.

        Examples
        --------
        >>> from cutwise import FixedDiscretizer, FuzzyCutDiscretizer
        >>> sets = FuzzyCutDiscretizer(FixedDiscretizer([40])).fit([[0], [80]])
        >>> sets.partitions_["x0"].membership([0, 35, None]).tolist()
        [[1.0, 0.0], [0.75, 0.25], [0.0, 0.0]]
        """
        is_one = not np.iterable(x) or isinstance(x, str)
        vector = series_or_array([x] if is_one else x, "x")
        if len(shape := vector.shape) != 1:
            raise ValueError(f"x must be one value or one column, but has the shape {shape}")
        keys = self.checked_column("x", read_values(vector, self.kind, "column 'x'"))
        work = effort(1, 0)
        column, merging = self.coder(keys)
        _, apart = self.unmerged().coder(keys)
        codes = np.empty((len(keys), 2), dtype=np.uint32, order="F")
        kernels.encode([column, column], [merging, apart], codes, work)
        applied_codes, unmerged_codes = codes[:, :1], codes[:, 1:]
        degrees = (applied_codes == np.arange(self.n_bins)).astype(np.float64, order="F")
        if self.sets is not None:
            fuzzy = np.empty_like(degrees, order="F")
            sets = json.dumps([sets_to_dict(self.sets)])
            kernels.memberships([self.measured(keys)], sets, True, fuzzy, work)
            # A missing or special value that was merged into a set is wholly in it.
            degrees = np.where(unmerged_codes < self.n_bins, fuzzy, degrees)
        return degrees[0] if is_one else degrees

    # The rest is for the package's own use. docs/api.md lists the members for users.

    # Values are compared and edited as *keys*. A number is its own key, but a time is not.

    def keys_of(self, values: Any) -> Floats:
        return np.asarray(values, dtype=np.float64)

    def values_of(self, keys: Sequence[float]) -> NDArray[Any]:
        return np.array(keys, dtype=np.float64) + 0.0

    def given_key(self, what: str, value: Any) -> float:
        """The key of a cut that the user gave."""
        if not check.is_real(value):
            raise TypeError(check.refusal(what, "a number", value))
        # A huge integer would overflow as a float.
        magnitude = abs(value if check.is_integer(value) else float(value))
        if not magnitude <= sys.float_info.max:
            raise ValueError(check.refusal(what, "finite, as the outer bins are unbounded", value))
        # A float32 0.7 lies below the float64 0.7, yet the user means them to be equal.
        return (nearest_float32(float(value)) if self.float32 else float(value)) + 0.0

    def measured(self, keys: Column) -> Column:
        """The numbers that fuzzy sets are defined on."""
        return keys

    def range_of(self, low: float, high: float) -> tuple[Any, Any]:
        return float(low) + 0.0, float(high) + 0.0

    def checked_column(self, name: str, values: Any) -> Column:
        return values

    @property
    def thresholds(self) -> Floats:
        """The least key of each bin after the first."""
        if self.closed == "left":
            return self.cuts if self.kind == "number" else self.keys_of(self.cuts)
        with np.errstate(over="ignore", under="ignore"):
            return np.nextafter(self.keys_of(self.cuts), np.inf)

    def coder(self, column: Column) -> tuple[Column, Coder]:
        """The column as the kernel must see it, and the thresholds and codes to apply to it."""
        special = self.special_matches(float32=column.itemsize == 4) if self.special else ()
        if self.float32 and column.itemsize == 8:
            column, thresholds = self.as_printed(column)
        else:
            thresholds = self.thresholds
        return column, (thresholds, self.missing_code, special)

    def special_matches(self, float32: bool = False) -> list[tuple[float, int]]:
        """The keys of the special values, with their applied codes. The first match wins.

        If the training column or the new one is float32, a sentinel also matches as such.
        """
        matches = list(zip(self.keys_of(self.special).tolist(), self._special_codes, strict=True))
        if self.float32 or float32:
            narrowed = [(nearest_float32(value), code) for value, code in matches]
            return list(dict.fromkeys(narrowed + matches))
        return matches

    def as_printed(self, column: Column) -> tuple[Column, Floats]:
        """A float64 value is compared with the cut that a float32 column's label prints.

        The float32 cut itself counts as that number, so that widening a column moves no row.
        """
        cuts = self.cuts
        printed = np.array([float(format_number(cut, float32=True)) for cut in cuts])
        if len(cuts):
            nearest = np.minimum(cuts.searchsorted(column), len(cuts) - 1)
            is_special = np.isin(cuts, [value for value, _ in self.special_matches()])
            stand_ins = np.where(is_special, cuts, printed)
            column = np.where(cuts[nearest] == column, stand_ins[nearest], column)
        thresholds = printed if self.closed == "left" else np.nextafter(printed, np.inf)
        return column, thresholds

    def text_of(self, value: Any) -> str:
        return format_number(value, self.float32)

    @cached_property
    def bin_texts(self) -> tuple[str, ...]:
        edges = ["-inf", *map(self.text_of, self.cuts), "inf"]
        pattern = "[{}, {})" if self.closed == "left" else "({}, {}]"
        return tuple(pattern.format(low, high) for low, high in pairwise(edges))

    def listing(self, limit: int) -> str:
        cuts = self.cuts
        if len(cuts) <= limit:
            return ", ".join(map(self.text_of, cuts))
        return ", ".join([*map(self.text_of, cuts[: limit - 2]), "...", self.text_of(cuts[-1])])

    @property
    def representatives(self) -> NDArray[Any]:
        """The bins' midpoints, NaN, and the special values."""
        cuts, thresholds = self.cuts, self.thresholds
        known = [*(self.value_range or ()), *cuts[:1], *cuts[-1:]] or [np.nan]
        edges = np.concatenate([[min(known)], cuts, [max(known)]])
        with np.errstate(over="ignore", under="ignore"):
            # Between neighbouring floats, or in an empty outer bin, the midpoint is in the next.
            lowest = np.concatenate([[-np.inf], thresholds])
            highest = np.concatenate([np.nextafter(thresholds, -np.inf), [np.inf]])
            midpoints = np.clip(edges[:-1] / 2 + edges[1:] / 2, lowest, highest)
        return np.concatenate([midpoints, [np.nan], self.special])

    def _check_bins(self) -> None:
        keys = self.keys_of(self.cuts)
        self._require("cuts", keys.ndim == 1 and np.isfinite(keys).all(), "a list of finite values")
        self._require("cuts", (keys[:-1] < keys[1:]).all(), "increasing")
        self._require("cuts", self.n_bins <= MAX_BINS, f"fewer than {MAX_BINS:,}")
        check.choice("closed", self.closed, ["left", "right"])
        if len(self.special):
            checked_special(self.keys_of(self.special).tolist())
        if (sets := self.sets) is not None:
            n_sets = len(sets.thresholds) + 1 if isinstance(sets, RampSets) else len(sets.centers)
            self._require("sets", n_sets == self.n_bins, f"one for each of the {self.n_bins} bins")

    def __repr__(self) -> str:
        sets = "" if self.sets is None else f", sets={self.sets}"
        return f"{type(self).__name__}(cuts=[{self.listing(MAX_BINS)}]{sets})"


def given_times(what: str, values: Any, clock: Clock) -> list[int]:
    """The nanoseconds of each time in a list that the user gave."""
    counts = [times.given_time(value, clock) for value in check.one_or_many(values)]
    if None in counts:
        example = "timedelta(days=7)" if clock == "duration" else '"2024-01-31"'
        raise TypeError(check.refusal(what, f"{CLOCK_NOUNS[clock]}, such as {example}", values))
    return cast("list[int]", counts)


@pickled_as("TimePartition")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimePartition(Partition):
    """A partition whose cuts, special values and range are datetime64 or timedelta64.

    Attributes
    ----------
    clock
        ``"local"`` for dates and timestamps without a zone, ``"utc"`` for timestamps with
        one, which are compared in UTC, and ``"duration"``.
    origin
        Fuzzy sets and ramps are measured in seconds since this time.

    Notes
    -----
    A cut is the roundest instant between its two neighbouring values: the start of a year if there
    is one, or else of a month, a day, an hour and so on. Of several that are equally round, it is
    the nearest to the midpoint. Several cuts between the same two values are each rounded within
    their own part of that gap.

    Times from the year 1688 to 2251 are told apart to the nanosecond, and others to the
    microsecond. pandas' periods count by their start.

    Examples
    --------
    >>> import pandas as pd
    >>> from cutwise import TableDiscretizer
    >>> sales = pd.DataFrame({"day": pd.to_datetime(["2024-01-05", "2024-06-20"])})
    >>> fitted = TableDiscretizer(per_column={"day": ["2024-04-01"]}).fit(sales)
    >>> partition = fitted.partitions_["day"]
    >>> partition, partition.clock
    (TimePartition(cuts=[2024-04-01]), 'local')
    """

    clock: Clock
    origin: Any

    kind: ClassVar[Kind] = "time"

    # The rest is for the package's own use. docs/api.md lists the members for users.

    def keys_of(self, values: Any) -> Floats:
        if isinstance(values, np.ndarray):
            return times.keys_of(values)
        # One by one, since a common unit might not hold them all.
        return np.array([times.keys_of(np.array([value]))[0] for value in values])

    def values_of(self, keys: Sequence[float]) -> NDArray[Any]:
        return times.as_times(times.counts_of(keys), self.clock)

    def given_key(self, what: str, value: Any) -> float:
        counts = given_times(what, [value], self.clock)
        return self.keys_of(times.as_times(counts, self.clock))[0]

    def measured(self, keys: Column) -> Column:
        return times.seconds_since(self.keys_of([self.origin])[0], np.asarray(keys, np.float64))

    def range_of(self, low: float, high: float) -> tuple[Any, Any]:
        return self.values_of([low])[0], self.values_of([high])[0]

    def checked_column(self, name: str, values: Times) -> Column:
        if values.clock not in (None, self.clock) and not np.isnan(values.keys).all():
            raise TypeError(
                f"column {name!r} holds {CLOCK_NOUNS[values.clock or self.clock]}, but was fitted "
                f"on {CLOCK_NOUNS[self.clock]}. Convert it."
            )
        return values.keys

    def text_of(self, value: Any) -> str:
        return times.format_time(times.nanoseconds(value), self.clock)

    @property
    def representatives(self) -> NDArray[Any]:
        """The bins' midpoints, in the unit of the cuts and the range; NaT; the special values."""
        cuts = times.counts_of(self.keys_of(self.cuts))
        ends = times.counts_of(self.keys_of(self.value_range or ()))
        special = times.counts_of(self.keys_of(self.special))
        known = [*ends, *cuts] or [0]
        unit, _ = np.datetime_data(times.as_times([*known, *special], self.clock).dtype)
        step = times.NANOSECONDS[unit]
        first, last = min(known), max(known)
        # An outer bin that the range does not reach still needs a time of its own.
        if self.closed == "left" and first in cuts:
            first -= step
        if self.closed == "right" and last in cuts:
            last += step
        # A midpoint is rounded to a whole step, towards the end that its bin includes.
        round_up = 0 if self.closed == "left" else 2 * step - 1
        edges = [first, *cuts, last]
        middles = [(low + high + round_up) // (2 * step) * step for low, high in pairwise(edges)]
        values = times.as_times([*middles, 0, *special], self.clock)
        values[self.n_bins] = "NaT"
        return values

    def _check_bins(self) -> None:
        check.choice("clock", self.clock, get_args(Clock))
        letter = "m" if self.clock == "duration" else "M"
        wanted = f"an array of {CLOCK_NOUNS[self.clock]}"
        self._require("cuts", self.cuts.dtype.kind == letter, wanted)
        self._require("origin", isinstance(self.origin, np.datetime64 | np.timedelta64), "a time")
        super()._check_bins()
