"""The bins or fuzzy sets of one column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from cutwise import _parameters as check
from cutwise._partition.numbers import format_number
from cutwise._partition.sets import RampSets, Sets
from cutwise._types import Floats, Label

MAX_BINS = 100_000
MAX_SPECIAL = 1000


def checked_special(values: Any) -> tuple[float, ...]:
    special = () if values is None else tuple(check.numbers("special", values, MAX_SPECIAL))
    if len(set(special)) < len(special):
        raise ValueError(check.refusal("special", "free of repeated values", values))
    return special


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partition:
    """The bins or fuzzy sets of one column: an immutable value, made by a discretizer.

    Codes 0 to ``n_bins - 1`` are the bins from the lowest up, ``n_bins`` is the code of a
    missing value, and the special values follow in their order.

    Attributes
    ----------
    cuts
        The inner cuts, finite and increasing.
    closed
        ``"left"`` if a value on a cut goes to the upper bin, ``"right"`` if to the lower.
    sets
        The parameters of one fuzzy set per bin, or None if the bins are crisp.
    special
        The sentinel values.
    float32
        Whether the training column was float32.
    value_range
        The least and greatest value that took part in the fit, or None if there was none.
    classes
        The sorted class labels, or None if the fit had none.
    event
        With two classes, the position of the event among them.
    counts
        The training weight, with a row per code and a column per class (one column without
        classes). None if it is not known for these cuts.
    has_missing
        Whether the training column had missing values.
    names
        Each bin's name or None, or None if no bin has a name.
    coarseness
        0 if the fit saw every distinct value. If a fit in parts had to group neighbouring
        values, the largest share of the weight in one such group.
    """

    cuts: Floats
    closed: Literal["left", "right"] = "left"
    sets: Sets | None = None
    special: tuple[float, ...] = ()
    float32: bool = False
    value_range: tuple[float, float] | None = None
    classes: tuple[Label, ...] | None = None
    event: int | None = None
    counts: Floats | None = None
    has_missing: bool = False
    names: tuple[str | None, ...] | None = None
    coarseness: float = 0.0

    def __post_init__(self) -> None:
        self._freeze()
        cuts, n_bins = self.cuts, self.cuts.size + 1
        is_increasing = cuts.ndim == 1 and np.isfinite(cuts).all() and (cuts[:-1] < cuts[1:]).all()
        self._require("cuts", is_increasing, "a list of finite, increasing numbers")
        self._require("cuts", n_bins <= MAX_BINS, f"fewer than {MAX_BINS:,}")
        check.choice("closed", self.closed, ["left", "right"])
        checked_special(self.special)
        n_classes = len(self.classes or [None])
        events = (None, 0, 1) if n_classes == 2 else (None,)
        self._require("event", self.event in events, "None, or a position among two classes")
        if self.counts is not None:
            holds = self.counts.shape == (self._n_codes, n_classes) and (self.counts >= 0).all()
            self._require("counts", holds, f"{self._n_codes} rows of {n_classes} weights")
        if (sets := self.sets) is not None:
            n_sets = len(sets.thresholds) + 1 if isinstance(sets, RampSets) else len(sets.centers)
            self._require("sets", n_sets == n_bins, f"one for each of the {n_bins} bins")
        if self.names is not None:
            self._require("names", len(self.names) == n_bins, f"one for each of the {n_bins} bins")

    def _require(self, field: str, holds: Any, wanted: str) -> None:
        if not holds:
            value = getattr(self, field)
            shown = value.tolist() if isinstance(value, np.ndarray) else value
            raise ValueError(check.refusal(field, wanted, shown))

    def _freeze(self) -> None:
        for name in ("cuts", "counts"):
            if getattr(self, name) is not None:
                frozen = np.array(getattr(self, name), dtype=np.float64)
                frozen.flags.writeable = False
                object.__setattr__(self, name, frozen)

    @classmethod
    def _trusted(cls, state: dict[str, Any]) -> Self:
        """For what the kernels made, with read-only arrays. Checking would cost more than that."""
        partition = object.__new__(cls)
        object.__setattr__(partition, "__dict__", state)
        return partition

    @property
    def n_bins(self) -> int:
        """The number of bins or sets, without those of missing and special values."""
        return len(self.cuts) + 1

    @property
    def labels(self) -> list[str]:
        """The text of every code: each bin's name or interval, then missing and special."""
        special = [f"special {format_number(value, self.float32)}" for value in self.special]
        return [*self._names_or(self._intervals), "missing", *special]

    @property
    def woe(self) -> Floats:
        """The weight of evidence of every code: ln(share of non-events / share of events).

        A count of 0 is taken as 0.5. A missing or special value that training lacked gets 0.
        """
        if self.event is None:
            found = "no class labels" if self.classes is None else f"{len(self.classes)} classes"
            raise ValueError(f"weight of evidence needs two classes, but the fit had {found}")
        if self.counts is None:
            raise ValueError(
                "weight of evidence needs counts, but the cuts were edited without data. "
                "Pass X and y to the edit, or call recount(X, y)."
            )
        shares = np.where(self.counts > 0, self.counts, 0.5) / self.counts.sum(axis=0)
        woe = np.log(shares[:, 1 - self.event] / shares[:, self.event])
        woe[self.n_bins :][~self.counts[self.n_bins :].any(axis=1)] = 0.0
        return woe

    @property
    def _n_codes(self) -> int:
        return self.n_bins + 1 + len(self.special)

    @property
    def _suffixes(self) -> list[str]:
        """What ends the name of each code's output column."""
        # Intervals would read better, but XGBoost and LightGBM refuse brackets in names.
        special = [f"special_{format_number(value, self.float32)}" for value in self.special]
        return [*self._names_or([str(code) for code in range(self.n_bins)]), "missing", *special]

    @property
    def _repeated_name(self) -> str | None:
        """A text that two codes share, as a label or as the end of an output column's name."""
        commonest = (Counter(texts).most_common(1)[0] for texts in (self.labels, self._suffixes))
        return next((text for text, count in commonest if count > 1), None)

    def _listed(self, limit: int) -> str:
        """The cuts as text, without those beyond ``limit``."""
        cuts = self.cuts
        shown = cuts if len(cuts) <= limit else [*cuts[: limit - 2], None, cuts[-1]]
        return ", ".join("..." if c is None else format_number(c, self.float32) for c in shown)

    @property
    def _event_label(self) -> Label | None:
        return None if self.classes is None or self.event is None else self.classes[self.event]

    def _names_or(self, defaults: Sequence[str]) -> Sequence[str]:
        if self.names is None:
            return defaults
        return [name or default for name, default in zip(self.names, defaults, strict=True)]

    @cached_property
    def _intervals(self) -> tuple[str, ...]:
        edges = ["-inf", *(format_number(cut, self.float32) for cut in self.cuts), "inf"]
        pattern = "[{}, {})" if self.closed == "left" else "({}, {}]"
        return tuple(pattern.format(low, high) for low, high in pairwise(edges))

    @property
    def _thresholds(self) -> Floats:
        """The least value of each bin after the first."""
        if self.closed == "left":
            return self.cuts
        with np.errstate(over="ignore", under="ignore"):
            return np.nextafter(self.cuts, np.inf)

    @property
    def _representatives(self) -> Floats:
        """A value for every code: the bins' midpoints, NaN, and the special values."""
        cuts, thresholds = self.cuts, self._thresholds
        known = [*(self.value_range or ()), *cuts[:1], *cuts[-1:]] or [np.nan]
        edges = np.concatenate([[min(known)], cuts, [max(known)]])
        with np.errstate(over="ignore", under="ignore"):
            # Between neighbouring floats, or in an empty outer bin, the midpoint is in the next.
            lowest = np.concatenate([[-np.inf], thresholds])
            highest = np.concatenate([np.nextafter(thresholds, -np.inf), [np.inf]])
            midpoints = np.clip(edges[:-1] / 2 + edges[1:] / 2, lowest, highest)
        return np.concatenate([midpoints, [np.nan], self.special])

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling forgets that an array was read-only.
        self.__dict__.update(state)
        self._freeze()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Partition) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        values = self.__getstate__().values()
        return tuple(tuple(v.flat) if isinstance(v, np.ndarray) else v for v in values)

    def __repr__(self) -> str:
        cuts = self._listed(MAX_BINS)
        return f"Partition(cuts=[{cuts}]{'' if self.sets is None else f', sets={self.sets}'})"
