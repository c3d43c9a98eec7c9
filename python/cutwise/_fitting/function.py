"""Calls a user's function on one column, and turns its answer into a spec of fixed cuts."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._bins.base import MAX_BINS
from cutwise._bins.partition import nearest_float32
from cutwise._data.summaries import Moments, Summary
from cutwise._data.target import Outcome, Target
from cutwise._types import Column, Floats, Kind, Spec, WeightType

# 1.6 GB of values and labels.
MAX_REPEATED_ROWS = 10**8


def takes_weights(function: Callable[..., Any]) -> bool:
    try:
        return "sample_weight" in signature(function).parameters
    except ValueError:
        # A compiled function may not tell its signature.
        return False


def with_cuts_found(spec: Spec, find: Callable[["Call"], Spec]) -> Spec:
    """The spec, with fixed cuts in place of a call, if it or its crisp method is one."""
    if "crisp" in spec:
        return spec | {"crisp": with_cuts_found(spec["crisp"], find)}
    return find(spec["call"]) if "call" in spec else spec


class Call(NamedTuple):
    """A user's function, with what it needs to know of one column."""

    function: Callable[..., Any]
    closed: str
    name: str
    kind: Kind
    outcome: Outcome
    weight_type: WeightType

    def on_rows(self, column: Column, special: Sequence[float], target: Target) -> Spec:
        x = column.astype(np.float64) + 0.0
        takes_part = np.isfinite(x) & ~np.isin(x, special)
        if target.weights is not None:
            takes_part &= target.weights > 0
        rows = np.flatnonzero(takes_part)
        keys = [key[rows] for key in (target.weights, target.values, x) if key is not None]
        rows = rows[np.lexsort(keys)]
        target = target.of_rows(rows, len(rows))
        return self._spec(x[rows], target.values, target.weights, column.itemsize == 4)

    def on_summary(self, summary: Summary | Moments, float32: bool) -> Spec:
        if isinstance(summary, Moments):
            raise ValueError(
                f"function needs each row's amount, but column {self.name!r} is read through a "
                "summary, as times and rows in parts are. Use classes as the target, "
                "or fit numbers in memory."
            )
        lows, highs = summary.lows, summary.highs
        values = np.where(lows == highs, lows, lows / 2 + highs / 2)
        y = None if self.outcome.classes is None else summary.classes
        return self._spec(values.repeat(np.diff(summary.starts)), y, summary.weights, float32)

    def _spec(
        self, x: Floats, y: NDArray[Any] | None, weights: Floats | None, float32: bool
    ) -> Spec:
        spec = {"method": "fixed", "cuts": [], "closed": self.closed}
        if not len(x) or x[0] == x[-1]:
            return spec
        keywords = {}
        if takes_weights(self.function):
            keywords["sample_weight"] = np.ones(len(x)) if weights is None else weights.copy()
        elif weights is not None:
            repeats = self._repeats(weights)
            x, y = x.repeat(repeats), y if y is None else y.repeat(repeats)
            if not len(x):
                return spec
        if y is not None and self.outcome.classes is not None:
            y = np.array(self.outcome.classes)[y]
        try:
            answer = self.function(x, y, **keywords)
        except Exception as error:
            hint = " The fit has no target, so y was None." if y is None else ""
            error.add_note(f"FunctionDiscretizer called function on column {self.name!r}.{hint}")
            raise
        cuts = self._checked(answer, float32)
        if self.kind == "time" and self.closed == "right":
            # A cut moves to a round time in the gap below it, which must be the gap it closes.
            return spec | {"cuts": np.nextafter(cuts, np.inf).tolist(), "closed": "left"}
        return spec | {"cuts": cuts}

    def _repeats(self, weights: Floats) -> NDArray[np.intp]:
        remedy = "Give it a parameter named sample_weight."
        if self.weight_type != "frequency":
            # Rounding the running sum keeps every quantile within one row.
            weights = np.diff(np.floor(np.cumsum(weights) + 0.5 + 1e-7), prepend=0)
        if (fractions := weights[weights % 1 > 0]).size:
            raise ValueError(
                f"function takes no weights, so it gets each row as often as its weight says, but "
                f"a weight is {fractions[0]:g}. {remedy}"
            )
        if weights.sum() > MAX_REPEATED_ROWS:
            raise ValueError(
                f"function takes no weights, so it would get {weights.sum():,.0f} rows of column "
                f"{self.name!r}, above the limit of {MAX_REPEATED_ROWS:,}. {remedy}"
            )
        return weights.astype(np.intp)

    def _checked(self, answer: Any, float32: bool) -> list[float]:
        what = f"the cuts that function returns for column {self.name!r}"
        if answer is None:
            raise TypeError(f"{what} must be a list of numbers, got None. Return [] for one bin.")
        is_scalar = isinstance(answer, np.ndarray) and answer.ndim == 0
        cuts = check.numbers(what, answer[()] if is_scalar else answer, MAX_BINS - 1)
        cuts = [nearest_float32(cut) for cut in cuts] if float32 else cuts
        if not np.isfinite(cuts).all():
            wanted = "finite, as the outer bins are unbounded"
            raise ValueError(check.refusal(what, wanted, answer))
        if cuts != sorted(cuts):
            raise ValueError(check.refusal(what, "in increasing order", answer))
        # Quantiles of a column with ties repeat, and mean one cut.
        return list(dict.fromkeys(cuts))
