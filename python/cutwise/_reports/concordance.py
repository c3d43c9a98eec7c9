"""Harrell's concordance of risks with survival times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Floats

_Ranks = NDArray[np.integer[Any]]


def concordance(times: Floats, events: Floats, risks: Floats, weights: Floats) -> float:
    """An event is compared with every later time, and with those censored at its own.

    Equal risks count half. Without any such two rows it is NaN.
    """
    stages, ranks = _ranked(times, events, risks)
    balance, compared = _against_later(stages, ranks, events == 1, weights) @ weights
    return float(0.5 + 0.5 * balance / compared) if compared else float("nan")


def with_influence(
    times: Floats, events: Floats, risks: Floats, weights: Floats
) -> tuple[float, Floats]:
    """The concordance, and its slope in each row's weight."""
    stages, ranks = _ranked(times, events, risks)
    as_earlier = _against_later(stages, ranks, events == 1, weights)
    balance, compared = as_earlier @ weights
    if not compared:
        return float("nan"), np.full(len(times), np.nan)
    everyone = np.ones(len(times), bool)
    as_later = _against_later(
        stages.max() - stages, ranks.max() - ranks, everyone, weights * events
    )
    balances, comparisons = as_earlier + as_later
    lead = balance / compared
    return float(0.5 + 0.5 * lead), 0.5 * (balances - lead * comparisons) / compared


def _ranked(times: Floats, events: Floats, risks: Floats) -> tuple[_Ranks, _Ranks]:
    # At one time, the censored rows come after the events.
    _, stages = np.unique(
        2 * np.unique(times, return_inverse=True)[1] + (events == 0), return_inverse=True
    )
    return stages, np.unique(risks, return_inverse=True)[1]


def _against_later(
    stages: _Ranks, ranks: _Ranks, is_asked: NDArray[np.bool_], weights: Floats
) -> Floats:
    """For each row, the later rows' weight of lower rank less that of higher, and their whole."""
    n_ranks, found = ranks.max() + 1, np.zeros((2, len(stages)))
    # Two stages first differ in some bit. For each bit, the earlier half of every block meets the
    # later.
    for bit in range(int(stages.max()).bit_length()):
        blocks, is_later = stages >> (bit + 1), (stages >> bit & 1) == 1
        keys = blocks * n_ranks + ranks
        order = np.argsort(keys[is_later])
        later, below = keys[is_later][order], np.append(0, np.cumsum(weights[is_later][order]))
        asks = ~is_later & is_asked
        starts = blocks[asks] * n_ranks
        edges = starts, keys[asks], keys[asks] + 1, starts + n_ranks
        first, lower, upper, last = (below[later.searchsorted(edge)] for edge in edges)
        found[0, asks] += (lower - first) - (last - upper)
        found[1, asks] += last - first
    return found
