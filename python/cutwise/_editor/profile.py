"""A column of numbers or times, sorted once, so that a drag need not read its rows again."""

import numpy as np

from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._editor.rows import Rows
from cutwise._types import Floats

# With very many classes, running sums for each would not fit in memory.
_MAX_SUMS = 2**25


class Profile:
    """A column's sorted values, with running sums."""

    def __init__(self, name: str, bins: Partition, rows: Rows) -> None:
        values, target = rows.columns[name], rows.target
        codes = codes_of(bins.unmerged(), values, name)
        # The stats of the missing and special values, which no cut changes.
        self._aside = target.tally(codes, bins.n_codes)[bins.n_bins :]
        is_ordinary = codes < bins.n_bins
        if target.weights is not None:
            is_ordinary &= target.weights > 0
        ordinary = np.flatnonzero(is_ordinary)
        keys = bins.checked_column(name, values)[ordinary]
        # The cuts of a float32 column apply to wider numbers as they are printed.
        self._as_printed = bins.float32 and keys.itemsize == 8
        if self._as_printed:
            keys = bins.as_printed(keys)[0]
        order = np.argsort(keys)
        # Increasing, with one for each row that is neither missing nor special.
        self.keys: Floats = keys[order].astype(float, copy=False)
        self._target = target.of_rows(ordinary[order], len(order))
        self._centre, self._sums = 0.0, None
        if len(order) * target.outcome.width <= _MAX_SUMS:
            self._sums = self._running_sums()

    def _running_sums(self) -> Floats:
        target, n_rows = self._target, len(self.keys)
        weights = np.ones(n_rows) if target.weights is None else target.weights
        addends = np.zeros((target.outcome.width, n_rows + 1))
        if not target.outcome.continuous:
            addends[0 if target.codes is None else target.codes, np.arange(1, n_rows + 1)] = weights
        elif n_rows:
            self._centre = float(np.average(target.amounts, weights=weights))
            deviations = target.amounts - self._centre
            addends[:, 1:] = weights, weights * deviations, weights * deviations**2
        return addends.cumsum(axis=1)

    def between(self, thresholds: Floats) -> Floats:
        """A row of stats for the values below the first threshold, and from each on."""
        edges = np.concatenate([[0], self.keys.searchsorted(thresholds), [len(self.keys)]])
        if self._sums is None:
            codes = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
            return self._target.tally(codes, len(edges) - 1)
        sums = np.diff(self._sums[:, edges])
        if not self._target.outcome.continuous:
            return sums.T
        weights, totals, squares = sums
        means = totals / np.where(weights > 0, weights, 1)
        squares = np.maximum(squares - totals * means, 0)
        return np.column_stack([weights, np.where(weights > 0, means + self._centre, 0), squares])

    def stats(self, bins: Partition) -> Floats:
        """As `Rows.stats`, for any cuts."""
        thresholds = bins.as_printed(np.empty(0))[1] if self._as_printed else bins.thresholds
        return np.vstack([self.between(thresholds), self._aside])
