"""How a card's scores are spread, and how well they rank."""

from typing import NamedTuple

import numpy as np

from cutwise._binning.card import Bands
from cutwise._data.target import Target
from cutwise._partition.bins import pool
from cutwise._types import Floats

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
