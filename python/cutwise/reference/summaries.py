"""A column's distinct values with their class weights, and how such summaries merge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cutwise._data.summaries import Summary
from cutwise._types import Column, Effort, Floats


def summarize_column(
    column: Column, special: Sequence[float], labels: Any, n_classes: int, weights: Floats | None
) -> Summary:
    x = column.astype(np.float64) + 0.0
    labels = np.zeros(len(x), dtype=int) if labels is None else labels
    weights = np.ones(len(x)) if weights is None else weights
    # A special value outranks infinity, and the first of two equal ones wins.
    kinds = [x == value for value in special] + [x == -np.inf, x == np.inf, np.isnan(x)]
    kind = np.select(kinds, [*range(3, 3 + len(special)), 0, 1, 2], -1)
    aside = np.zeros((3 + len(special), n_classes))
    np.add.at(aside, (kind[kind >= 0], labels[kind >= 0]), weights[kind >= 0])

    used = (kind < 0) & (weights > 0)
    values, cell = np.unique(x[used], return_inverse=True)
    counts = np.zeros((len(values), n_classes))
    np.add.at(counts, (cell, labels[used]), weights[used])
    return _from_counts(values, values, counts, aside, 0)


def _from_counts(lows: Floats, highs: Floats, counts: Floats, aside: Floats, bits: int) -> Summary:
    cell, classes = np.nonzero(counts)
    starts = np.searchsorted(cell, np.arange(len(lows) + 1)).astype(np.uint32)
    return Summary(lows, highs, starts, classes.astype(np.uint16), counts[counts > 0], aside, bits)


def dense_counts(summary: Summary) -> Floats:
    counts = np.zeros((len(summary.lows), summary.aside.shape[1]))
    cell = np.repeat(np.arange(len(counts)), np.diff(summary.starts))
    counts[cell, summary.classes] = summary.weights
    return counts


def merge_summaries(summaries: Sequence[Summary], max_cells: int, effort: Effort) -> dict[str, Any]:
    """Drops low bits of the values' ordered keys until they fall in few enough cells."""
    lows = np.concatenate([summary.lows for summary in summaries])
    highs = np.concatenate([summary.highs for summary in summaries])
    counts = np.concatenate([dense_counts(summary) for summary in summaries])
    keys = np.where(lows < 0, ~lows.view(np.uint64), lows.view(np.uint64) | np.uint64(1 << 63))
    bits = max(summary.dropped_bits for summary in summaries)
    while len(np.unique(keys >> bits)) > max_cells:
        bits += 1
    order = np.argsort(keys, kind="stable")
    _, firsts = np.unique(keys[order] >> bits, return_index=True)
    return _from_counts(
        lows[order][firsts],
        np.maximum.reduceat(highs[order], firsts),
        np.add.reduceat(counts[order], firsts),
        np.sum([summary.aside for summary in summaries], axis=0),
        bits,
    )._asdict()


def summarize(
    inputs: Sequence[Any], rows: tuple[Any, int, Any], max_cells: int, effort: Effort
) -> list[dict[str, Any]]:
    exact = [summarize_column(column, special, *rows) for _, column, special in inputs]
    return [merge_summaries([summary], max_cells, effort) for summary in exact]
