"""Harrell's concordance of risks with survival times."""

import numpy as np

from cutwise._types import Floats


def concordance(times: Floats, events: Floats, risks: Floats, weights: Floats) -> float:
    """An event is compared with every later time, and with those censored at its own.

    Equal risks count half. Without any such two rows it is NaN.
    """
    # At one time, the censored rows come after the events.
    _, stages = np.unique(
        2 * np.unique(times, return_inverse=True)[1] + (events == 0), return_inverse=True
    )
    ranks = np.unique(risks, return_inverse=True)[1]
    n_ranks, balance, compared = ranks.max() + 1, 0.0, 0.0
    # Two stages first differ in some bit. For each bit, the earlier half of every block meets the
    # later.
    for bit in range(int(stages.max()).bit_length()):
        blocks, is_later = stages >> (bit + 1), (stages >> bit & 1) == 1
        keys = blocks * n_ranks + ranks
        order = np.argsort(keys[is_later])
        later, below = keys[is_later][order], np.append(0, np.cumsum(weights[is_later][order]))
        asks = ~is_later & (events == 1)
        starts = blocks[asks] * n_ranks
        edges = starts, keys[asks], keys[asks] + 1, starts + n_ranks
        first, lower, upper, last = (below[later.searchsorted(edge)] for edge in edges)
        balance += weights[asks] @ ((lower - first) - (last - upper))
        compared += weights[asks] @ (last - first)
    return float(0.5 + 0.5 * balance / compared) if compared else float("nan")
