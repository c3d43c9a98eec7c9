"""New rows, counted in frozen bins. The counts of parts add up, so any source can give them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.card import Bands, Card
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, read_sample, with_fitted_outcome
from cutwise._bins.base import Bins, pool
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition
from cutwise._data.kinds import Values
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Target
from cutwise._data.weights import RowWeights, WeightSums
from cutwise._reports.periods import (
    WHOLE,
    Every,
    Period,
    in_order,
    read_periods,
    refuse_many,
    rows_by_period,
)
from cutwise._types import Codes, Floats, WeightType

_N_BANDS = 10
# Points that are not rounded give nearly every row its own score, which parts must not pile up.
_MAX_SCORES = 2**17


class ScoreCounts(NamedTuple):
    # The distinct scores, increasing.
    scores: Floats
    # A row of weights for each: one per class, or one in all.
    counts: Floats

    @classmethod
    def of(cls, scores: Floats, target: Target) -> "ScoreCounts":
        # Rounded points give few scores, which need no sort.
        if np.ptp(scores) < _MAX_SCORES and (scores == scores.round()).all():
            distinct, codes = np.arange(scores.min(), scores.max() + 1), scores - scores.min()
        else:
            distinct, codes = np.unique(scores, return_inverse=True)
        counts = target.tally(codes, len(distinct))
        has_rows = counts.any(axis=1)
        return cls(distinct[has_rows], counts[has_rows])

    def merged(self, other: "ScoreCounts") -> "ScoreCounts":
        scores = np.concatenate([self.scores, other.scores])
        if len(scores) > 2 * _MAX_SCORES and (span := np.ptp(scores)):
            step = 2.0 ** np.ceil(np.log2(span / _MAX_SCORES))
            scores = np.round(scores / step) * step
        distinct, codes = np.unique(scores, return_inverse=True)
        counts = np.vstack([self.counts, other.counts])
        return ScoreCounts(distinct, pool(counts, codes, len(distinct), continuous=False))

    def by_band(self, cuts: Floats, values: Floats | None = None) -> Floats:
        """The sums of a row of values per score, by default the counts."""
        bands = cuts.searchsorted(self.scores, "right")
        own = self.counts if values is None else values
        return pool(own, bands, len(cuts) + 1, continuous=False)

    def ranking(self, event: int) -> tuple[float, float] | tuple[None, None]:
        """Gini, which is 2·AUC − 1, and the Kolmogorov–Smirnov distance. Both need both classes."""
        totals = self.counts.sum(axis=0)
        if not totals.all():
            return None, None
        events, others = (self.counts / totals).T[[event, 1 - event]]
        # Half of the events that share a row's score count as ranked below it.
        auc = others @ (events.cumsum() - events / 2)
        return float(2 * auc - 1), float(np.abs(events.cumsum() - others.cumsum()).max())

    def bands(self, event: int) -> Bands:
        """Tenths of the weight, as nearly as equal scores allow."""
        weights = self.counts.sum(axis=1)
        below = (weights.cumsum() - weights) / weights.sum()
        tenths = np.arange(1, _N_BANDS) / _N_BANDS
        starts = np.unique(below.searchsorted(tenths - 1e-12))
        cuts = self.scores[starts[starts < len(below)]]
        gini, ks = self.ranking(event)
        return Bands(cuts, self.by_band(cuts), gini or 0.0, ks or 0.0)


class Counted(NamedTuple):
    outcome: Outcome
    n_rows: int
    # A row of stats for each code of each column. Merged values are still apart, so that a rise
    # in missing values shows even where they have joined a bin.
    stats: dict[str, Floats]
    scores: ScoreCounts | None
    # None without weights.
    weight_sums: WeightSums | None
    # The weight of each column's values outside its training range, if it has one.
    beyond: dict[str, float]

    def row_weights(self, weight_type: WeightType) -> RowWeights:
        return None if self.weight_sums is None else self.weight_sums.row_weights(weight_type)

    def in_rows(self, weights: Floats, weight_type: WeightType) -> Floats:
        """Some sums of these rows' weights, scaled to say how much is known."""
        if self.weight_sums is None:
            return weights
        row_weights = self.weight_sums.as_one_class().row_weights(weight_type)
        return weights if row_weights is None else weights / row_weights[0]

    def applied(self, name: str, bins: Bins) -> Floats:
        """The stats, with merged values in the codes that they join."""
        return pool(self.stats[name], bins.applied_codes, bins.n_codes, self.outcome.continuous)

    def weights(self, name: str, bins: Bins) -> Floats:
        return self._weights(self.applied(name, bins))

    def missing_share(self, name: str, bins: Bins) -> float:
        weights = self._weights(self.stats[name])
        return float(weights[bins.n_bins] / weights.sum())

    def _weights(self, stats: Floats) -> Floats:
        return stats[:, 0] if self.outcome.continuous else stats.sum(axis=1)

    def merged(self, other: "Counted") -> "Counted":
        stats = {}
        for name, first in self.stats.items():
            both, codes = np.vstack([first, other.stats[name]]), np.tile(np.arange(len(first)), 2)
            stats[name] = pool(both, codes, len(first), self.outcome.continuous)
        scores = self.scores and other.scores and self.scores.merged(other.scores)
        sums = self.weight_sums and other.weight_sums and self.weight_sums.joined(other.weight_sums)
        beyond = {name: weight + other.beyond[name] for name, weight in self.beyond.items()}
        return Counted(self.outcome, self.n_rows + other.n_rows, stats, scores, sums, beyond)


class Sample(NamedTuple):
    """Some rows: the values of each binned column, the target, and those that tell the period."""

    columns: list[Any]
    target: Target
    when: Values | None


class Census(NamedTuple):
    """What to count. Its result has the periods in order, or one entry without periods."""

    binning: Binning
    card: Card | None
    with_target: bool
    by_period: bool = False
    every: Every | None = None
    weight_type: WeightType = "auto"

    def of_table(self, data: Data, by: Any) -> dict[Period, Counted]:
        names = list(self.binning.partitions)
        columns, target = read_sample(self.binning, data, names, with_target=self.with_target)
        when = read_periods(data.X, by, Table(names, columns).n_rows) if self.by_period else None
        return self.take([Sample(columns, target, when)])

    def take(self, parts: Iterable[Sample]) -> dict[Period, Counted]:
        if not self.by_period and self.every is not None:
            raise ValueError("every groups the dates of by, so pass by too")
        found: dict[Period, Counted] = {}
        for part in parts:
            for period, counted in self._of_part(part):
                found[period] = found[period].merged(counted) if period in found else counted
            refuse_many(found)
        if not found:
            raise ValueError("X has no rows with a weight above 0, so there is nothing to count")
        return {period: found[period] for period in in_order(found)}

    def _of_part(self, sample: Sample) -> Iterable[tuple[Period, Counted]]:
        partitions, (columns, target, when) = self.binning.partitions, sample
        if not target.n_weighted:
            return
        target = with_fitted_outcome(self.binning, target) if self.with_target else target
        apart = (bins.unmerged() for bins in partitions.values())
        codes = list(map(codes_of, apart, columns, partitions))
        # A merged value's own code has the points of the one that it joins.
        scores = None if self.card is None else self.card.scores(codes)
        periods: Any = {WHOLE: slice(None)} if when is None else rows_by_period(when, self.every)
        outside = {
            name: _is_outside(name, bins, values, column_codes)
            for (name, bins), values, column_codes in zip(
                partitions.items(), columns, codes, strict=True
            )
            if isinstance(bins, Partition) and bins.value_range is not None
        }
        for period, rows in periods.items():
            part = _rows_of(target, rows, len(codes[0][rows]))
            if not part.n_weighted:
                continue
            pairs = zip(partitions.items(), codes, strict=True)
            stats = {name: part.tally(x[rows], bins.n_codes) for (name, bins), x in pairs}
            spread = None if scores is None else ScoreCounts.of(scores[rows], part)
            beyond = {name: _weight_of(flags[rows], part) for name, flags in outside.items()}
            sums = part.weight_sums()
            yield period, Counted(part.outcome, part.n_weighted, stats, spread, sums, beyond)


def _is_outside(name: str, bins: Partition, values: Any, codes: Codes) -> NDArray[np.bool_]:
    keys, (low, high) = bins.checked_column(name, values), bins.keys_of(bins.value_range)
    if bins.float32 or keys.itemsize == 4:
        # The training extremes themselves must not fall outside by rounding.
        with np.errstate(over="ignore"):
            keys, low, high = keys.astype(np.float32), np.float32(low), np.float32(high)
    return np.asarray(((keys < low) | (keys > high)) & (codes < bins.n_bins))


def _weight_of(flags: NDArray[np.bool_], target: Target) -> float:
    return float(np.count_nonzero(flags) if target.weights is None else target.weights @ flags)


def _rows_of(target: Target, rows: Any, n_rows: int) -> Target:
    values = None if target.values is None else target.values[rows]
    part = target._replace(values=values, n_weighted=n_rows, total_weight=n_rows)
    if target.weights is None:
        return part
    weights = target.weights[rows]
    n_weighted = int(np.count_nonzero(weights))
    return part._replace(weights=weights, n_weighted=n_weighted, total_weight=weights.sum())
