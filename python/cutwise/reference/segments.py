"""The best runs of cells for each number of bins, and the ways to group levels."""

from collections.abc import Callable

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import first_best


def cheapest_starts(
    gains: Floats, max_bins: float, cost: Callable[[int, float], float], tie: float
) -> list[int]:
    """``gains[start, end]`` is a bin's gain, or -inf, and ``cost`` takes the bins and their sum."""
    m = len(gains) - 1
    # greatest[k][end] is the greatest gain of exactly k bins up to that end.
    greatest = [np.where(np.arange(m + 1) == 0, 0, -np.inf)]
    best_bins, least = 0, np.inf
    for n_bins in range(1, int(min(max_bins, m)) + 1):
        greatest.append((greatest[-1][:, None] + gains).max(axis=0))
        if greatest[-1][m] == -np.inf:
            break
        if (own := cost(n_bins, greatest[-1][m])) < least - tie:
            best_bins, least = n_bins, own
    edges = [m]
    for n_earlier in range(best_bins - 1, 0, -1):
        edges.insert(0, first_best(greatest[n_earlier] + gains[:, edges[0]], tie))
    return edges[:-1]


def ln_groupings(n_levels: int, max_groups: int) -> Floats:
    """ln B(V, I) at index I, by the recurrence S(v, k) = k·S(v − 1, k) + S(v − 1, k − 1)."""
    ln_stirling = np.where(np.arange(max_groups + 1) == 0, 0, -np.inf)
    ln_k = np.log(np.arange(1, max_groups + 1))
    for _ in range(n_levels):
        ln_stirling = np.append(-np.inf, np.logaddexp(ln_k + ln_stirling[1:], ln_stirling[:-1]))
    return np.logaddexp.accumulate(ln_stirling)
