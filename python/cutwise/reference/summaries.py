"""A column's distinct values, with class weights or a target's moments, and how they merge."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutwise._data.summaries import Moments, Summary, pooled
from cutwise._types import AmountRows, ClassRows, Column, ColumnInput, Effort, Factors, Floats
from cutwise.reference.cells import Numbers


def _distinct(column: Column, special: Sequence[float], weights: Floats) -> tuple[Floats, Numbers]:
    """The distinct values, and each row's code. The codes of the kinds set aside come first."""
    x = column.astype(np.float64) + 0.0
    n_aside = 3 + len(special)
    # A special value outranks infinity, and the first of two equal ones wins.
    kinds = [x == value for value in special] + [x == -np.inf, x == np.inf, np.isnan(x)]
    # A row without weight adds nothing to any code, and so may keep the default.
    codes = np.select(kinds, [*range(3, n_aside), 0, 1, 2])
    used = ~np.any(kinds, axis=0) & (weights > 0)
    values, cells = np.unique(x[used], return_inverse=True)
    codes[used] = n_aside + cells
    return values, codes


def _tally(codes: NDArray[np.integer[Any]], n_codes: int, rows: ClassRows) -> Floats:
    labels, n_classes, weights = rows
    counts = np.zeros((n_codes, n_classes))
    labels = np.zeros(len(codes), np.uint16) if labels is None else labels
    np.add.at(counts, (codes, labels), 1 if weights is None else weights)
    return counts


def summarize_column(column: Column, special: Sequence[float], rows: ClassRows) -> Summary:
    _, _, weights = rows
    values, codes = _distinct(column, special, np.ones(len(column)) if weights is None else weights)
    n_aside = 3 + len(special)
    aside, counts = np.split(_tally(codes, n_aside + len(values), rows), [n_aside])
    return _from_counts(values, values, counts, aside, 0)


def _from_counts(lows: Floats, highs: Floats, counts: Floats, aside: Floats, bits: int) -> Summary:
    return Summary.of_levels(counts, aside)._replace(lows=lows, highs=highs, dropped_bits=bits)


def merge_summaries(summaries: Sequence[Summary], max_cells: int, effort: Effort) -> dict[str, Any]:
    """Drops low bits of the values' ordered keys until they fall in few enough cells."""
    lows = np.concatenate([summary.lows for summary in summaries])
    highs = np.concatenate([summary.highs for summary in summaries])
    counts = np.concatenate([summary.stats for summary in summaries])
    keys = np.where(lows < 0, ~lows.view(np.uint64), lows.view(np.uint64) | np.uint64(1 << 63))
    bits = max(summary.dropped_bits for summary in summaries)
    while len(np.unique(keys >> bits)) > max_cells:
        bits += 1
    order = np.argsort(keys, kind="stable")
    _, firsts = np.unique(keys[order] >> bits, return_index=True)
    highs = np.maximum.reduceat(highs[order], firsts)
    counts = np.add.reduceat(counts[order], firsts)
    aside = np.sum([summary.aside for summary in summaries], axis=0)
    return _from_counts(lows[order][firsts], highs, counts, aside, bits)._asdict()


def summarize(
    inputs: Sequence[ColumnInput], rows: ClassRows, max_cells: int, effort: Effort
) -> list[dict[str, Any]]:
    exact = [summarize_column(column, special, rows) for _, column, special in inputs]
    return [merge_summaries([summary], max_cells, effort) for summary in exact]


class AmountUnit(NamedTuple):
    """An origin and a power of two, in which squares neither overflow nor vanish."""

    origin: float
    exponent: int

    @classmethod
    @np.errstate(over="ignore")
    def suiting(cls, stats: Floats) -> Self:
        weights, means, squares = stats[stats[:, 0] > 0].T
        if not len(means):
            return cls(0.0, 0)
        deviations = np.sqrt(squares) / np.sqrt(weights)
        ends = np.array([(means - deviations).min(), (means + deviations).max()])
        # Numbers within a factor of two of each other subtract exactly.
        origin = ends[0] if np.ptp(ends) <= abs(ends).min() else 0.0
        return cls(origin, 256 - int(np.frexp(abs(ends - origin).max())[1]))

    def apply(self, stats: Floats) -> Floats:
        offsets = np.where(stats[:, :1] > 0, stats - [0, self.origin, 0], 0)
        return np.ldexp(offsets, self.exponent * np.arange(3))

    def undo(self, stats: Floats) -> Floats:
        offsets = np.ldexp(stats, -self.exponent * np.arange(3))
        return np.where(stats[:, :1] > 0, np.add(offsets, [0, self.origin, 0]), 0)


def of_rows(target: AmountRows) -> Floats:
    y, weights = target
    if not np.isfinite(y).all():
        raise ValueError("a continuous target must be finite")
    return np.column_stack([np.ones(len(y)) if weights is None else weights, y, np.zeros(len(y))])


def _check_codes(codes: NDArray[np.uint32], n_codes: int) -> None:
    if len(codes) and codes.max() >= n_codes:
        raise ValueError(f"code {codes.max()} is not one of {n_codes} codes")


def tally_codes(codes: NDArray[np.uint32], n_codes: int, rows: ClassRows, effort: Effort) -> Floats:
    _check_codes(codes, n_codes)
    return _tally(codes, n_codes, rows)


def weight_sums(rows: ClassRows, effort: Effort) -> tuple[Floats, bool]:
    """For each class its rows, and the sum, sum of squares, least and greatest of their weights."""
    labels, n_classes, weights = rows
    assert weights is not None
    labels = np.zeros(len(weights), np.uint16) if labels is None else labels
    by_class = (weights[(labels == label) & (weights > 0)] for label in range(n_classes))
    sums = [[len(w), w.sum(), w @ w, w.min(initial=np.inf), w.max(initial=0)] for w in by_class]
    return np.array(sums), bool((weights % 1 == 0).all())


def tally_amounts(
    codes: NDArray[np.uint32], n_codes: int, target: AmountRows, effort: Effort
) -> Floats:
    _check_codes(codes, n_codes)
    return pooled(of_rows(target), codes, n_codes)


def moments_of_column(column: Column, special: Sequence[float], rows: Floats) -> Moments:
    values, codes = _distinct(column, special, rows[:, 0])
    n_aside = 3 + len(special)
    aside, stats = np.split(pooled(rows, codes, n_aside + len(values)), [n_aside])
    return Moments(values, values, stats, aside, 0)


def ensure_finite(moments: Moments) -> Moments:
    if not (np.isfinite(moments.stats).all() and np.isfinite(moments.aside).all()):
        raise ValueError("the target's squares are too large for a float; give it in a larger unit")
    return moments


def merge_amount_summaries(
    summaries: Sequence[Moments], max_cells: int, effort: Effort
) -> dict[str, Any]:
    """The cells are those that the same rows would get without a target."""
    without_target = [
        _from_counts(lows, highs, stats[:, :1], aside[:, :1], bits)
        for lows, highs, stats, aside, bits in summaries
    ]
    cells = merge_summaries(without_target, max_cells, effort)
    lows = np.concatenate([part.lows for part in summaries])
    stats = np.concatenate([part.stats for part in summaries])
    aside = np.concatenate([part.aside for part in summaries])
    n_kinds = len(cells["aside"])
    stats = pooled(stats, np.searchsorted(cells["highs"], lows), len(cells["lows"]))
    aside = pooled(aside, np.arange(len(aside)) % n_kinds, n_kinds)
    merged = Moments(cells["lows"], cells["highs"], stats, aside, cells["dropped_bits"])
    return ensure_finite(merged)._asdict()


def summarize_amounts(
    inputs: Sequence[ColumnInput], target: AmountRows, max_cells: int, effort: Effort
) -> list[dict[str, Any]]:
    exact = [moments_of_column(column, special, of_rows(target)) for _, column, special in inputs]
    return [merge_amount_summaries([moments], max_cells, effort) for moments in exact]


def factorize_integers(labels: NDArray[Any], max_classes: int) -> Factors:
    _, examples, codes = np.unique(labels, return_index=True, return_inverse=True)
    return (codes.astype(np.uint16), examples.tolist()) if len(examples) <= max_classes else None


def factorize_bytes(bytes: NDArray[np.uint8], width: int, max_classes: int) -> Factors:
    return factorize_integers(bytes.view(f"V{width}"), max_classes)


def factorize_text(
    bytes: NDArray[np.uint8], offsets: NDArray[np.int64], max_classes: int
) -> Factors:
    labels = [bytes[start:end].tobytes() for start, end in pairwise(offsets)]
    return factorize_integers(np.array(labels, dtype=object), max_classes)


def factorize_objects(labels: NDArray[np.object_], max_classes: int) -> Factors:
    return factorize_integers(np.array([id(label) for label in labels]), max_classes)
