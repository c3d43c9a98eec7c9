"""Where a column's values lie across the chart. The front end knows only *places*, from 0 to 1."""

from itertools import pairwise
from typing import Any

import numpy as np

from cutwise._bins.partition import Partition
from cutwise._editor.rulers import ruler_for
from cutwise._types import Floats

# A column with at most this many values has a bar for each.
_MAX_SLOTS = 32
_N_BARS, _N_TICKS, _N_KNOTS = 64, 9, 24
# This share of the rows on each side may lie beyond a linear axis, in its outer bars.
_TAIL = 0.005
# How far a dragged cut may lie from the pointer, and how far an arrow key moves it.
_REACH, _STEP = 0.005, 0.01
# Cuts that are nearer could not be told apart, so the axis is by rank.
_CROWDED = 0.02


class ChartAxis:
    """Marks and places are linear in each other between some knots.

    The ``scale`` is ``"linear"``, ``"rank"`` or, for a column with few values, ``"slots"``.
    """

    def __init__(self, keys: Floats, first: Partition, now: Partition, scale: str | None) -> None:
        """``keys`` are sorted. The ``first`` bins choose the scale, so that an edit keeps it."""
        self.ruler = ruler = ruler_for(now)
        keys = keys[keys.searchsorted(-np.inf, "right") : keys.searchsorted(np.inf)]
        if not len(keys):
            keys = np.zeros(1)
        self._keys = keys
        self._slots = _few_values(keys)
        sample = ruler.marks(keys[np.linspace(0, len(keys) - 1, 2001).round().astype(int)])
        self._is_whole = now.kind == "number" and not (sample % 1).any()
        if self._slots is not None:
            self.scale, self._knots = "slots", ruler.marks(self._slots)
            self._places = (np.arange(len(self._slots)) + 0.5) / len(self._slots)
            return
        first_cuts, cuts = (ruler.marks(bins.keys_of(bins.cuts)) for bins in (first, now))
        low, high = np.quantile(sample, [_TAIL, 1 - _TAIL], method="nearest")
        if low == high:
            low, high = sample[0], sample[-1]
        ends = _around(_around(np.array([low, high]), first_cuts), cuts)
        gaps = np.diff([ends[0], *first_cuts, ends[1]]) / np.ptp(ends)
        is_skewed = np.ptp(np.quantile(sample, [0.05, 0.8])) < 0.15 * np.ptp(ends)
        self.scale = scale or ("rank" if is_skewed or np.median(gaps) < _CROWDED else "linear")
        self._knots = ends
        if self.scale == "rank":
            inner = np.quantile(sample, np.arange(1, _N_KNOTS) / _N_KNOTS, method="nearest")
            self._knots = np.unique([*ends, *inner.clip(*ends)])
        self._places = np.linspace(0, 1, len(self._knots))

    def places(self, marks: Any) -> Floats:
        return np.interp(marks, self._knots, self._places)

    def marks(self, places: Any) -> Floats:
        return np.interp(places, self._places, self._knots)

    def places_of_cuts(self, bins: Partition) -> Floats:
        if self._slots is not None:
            return self._slots.searchsorted(bins.thresholds) / len(self._slots)
        return self.places(self.ruler.marks(bins.keys_of(bins.cuts)))

    def bars(self) -> tuple[Floats, Floats]:
        """The places of the edges of the fine histogram, and the keys at its inner edges."""
        if self._slots is not None:
            return np.linspace(0, 1, len(self._slots) + 1), self._slots[1:]
        marks = self.marks(np.linspace(0, 1, _N_BARS + 1))
        if self._is_whole and self.scale == "linear":
            # Bars that held now two whole numbers and now three would show a false comb.
            width = np.ceil(np.ptp(marks) / _N_BARS)
            marks = np.append(np.arange(np.floor(marks[0]), marks[-1], width), marks[-1])
        elif self._is_whole:
            marks = np.unique([marks[0], *np.ceil(marks[1:-1]).clip(max=marks[-1]), marks[-1]])
        return self.places(marks), self.ruler.keys(marks[1:-1])

    def ticks(self) -> list[tuple[float, str]]:
        if self._slots is not None:
            bins = self.ruler.bins
            texts = map(bins.text_of, bins.values_of(self._slots.tolist()))
            return list(zip(self._places.tolist(), texts, strict=True))
        if self.scale == "linear" and self.ruler.bins.kind == "number":
            marks = _even_ticks(*self._knots)
        else:
            windows = pairwise(self.marks(np.linspace(0, 1, _N_TICKS + 1)))
            found = [self.ruler.roundest(low / 2 + high / 2, low, high) for low, high in windows]
            marks = np.unique(found)
        return [(float(self.places(mark)), self.ruler.tick_text(mark)) for mark in marks]

    def cut_at(self, place: float, low: float = -np.inf, high: float = np.inf) -> Any:
        """The roundest cut near a place, and strictly between two marks. None if there is none."""
        if self._slots is not None:
            return self._cut_in_gap(round(place * len(self._slots)), low, high)
        bounds = self.places([low, high])
        place = min(max(place, bounds[0] + _REACH), bounds[1] - _REACH)
        start, mark, end = self.marks([place - _REACH, place, place + _REACH])
        if self._is_whole:
            start, end = min(start, round(mark)), max(end, round(mark))
        start, end = max(start, np.nextafter(low, np.inf)), min(end, np.nextafter(high, -np.inf))
        if start > end:
            return None
        return self.ruler.cut(self.ruler.roundest(min(max(mark, start), end), start, end))

    def _cut_in_gap(self, gap: int, low: float, high: float) -> Any:
        knots, is_left = self._knots, self.ruler.bins.closed == "left"
        # A neighbouring cut has its gap to itself.
        taken = knots.searchsorted([low, high], "left" if is_left else "right")
        first, last = max(taken[0] + 1, 1), min(taken[1] - 1, len(knots) - 1)
        if first > last:
            return None
        start, end = knots[min(max(gap, first), last) - 1 :][:2]
        middle = start / 2 + end / 2
        if is_left:
            return self.ruler.cut(self.ruler.roundest(middle, np.nextafter(start, end), end))
        return self.ruler.cut(self.ruler.roundest(middle, start, np.nextafter(end, start)))

    def stepped(self, bins: Partition, index: int, n_steps: int) -> float:
        """The place of a cut after some presses of an arrow key."""
        place = float(self.places_of_cuts(bins)[index])
        if self._slots is not None:
            return place + n_steps / len(self._slots)
        moved, start = place + n_steps * _STEP, float(self.marks(place))
        if self._is_whole and abs(float(self.marks(moved)) - start) < abs(n_steps):
            whole = np.floor(start) if n_steps > 0 else np.ceil(start)
            return float(self.places(whole + n_steps))
        return moved


def _few_values(keys: Floats) -> Floats | None:
    found: list[float] = []
    at = 0
    while at < len(keys) and len(found) < _MAX_SLOTS:
        found.append(keys[at])
        at = int(keys.searchsorted(keys[at], "right"))
    return np.array(found) if at == len(keys) else None


def _around(ends: Floats, cuts: Floats) -> Floats:
    """The ends, widened so that every cut has room beside it."""
    if not len(cuts):
        return ends
    margin = 0.04 * (max(ends[1], cuts[-1]) - min(ends[0], cuts[0]))
    low = cuts[0] - margin if cuts[0] <= ends[0] else ends[0]
    return np.array([low, cuts[-1] + margin if cuts[-1] >= ends[1] else ends[1]])


def _even_ticks(low: float, high: float) -> Floats:
    rough = (high - low) / _N_TICKS
    unit = 10 ** np.floor(np.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
