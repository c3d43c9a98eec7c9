"""What a session knows of each column's rows, whatever its bins are now."""

from functools import lru_cache

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._data.target import Outcome
from cutwise._editor.axis import ChartAxis
from cutwise._editor.profile import Profile
from cutwise._editor.rows import Rows
from cutwise._editor.scores import Score
from cutwise._reports import measures

_N_PROFILES = 6
_MEASURES = {
    "iv": "Information value",
    "gain": "Information, in bits",
    "r2": "R² alone",
    "concordance": "Concordance alone",
}


class ColumnRows:
    def __init__(self, first: Binning, samples: list[Rows]) -> None:
        """``samples`` has the training rows, and then any that are held out."""
        self.first, self.samples, self.training = first, samples, samples[0]
        # A profile takes some 30 bytes for each row, so only the latest are kept.
        self.profile = lru_cache(_N_PROFILES)(self._profile)
        self._axis = lru_cache(_N_PROFILES)(self._new_axis)
        self.counted = lru_cache(64)(self._counted)

    def _profile(self, name: str, sample: int) -> Profile:
        return Profile(name, self._first_partition(name), self.samples[sample])

    def _first_partition(self, name: str) -> Partition:
        bins = self.first.partitions[name]
        assert isinstance(bins, Partition)
        return bins

    def axis(self, name: str, bins: Bins, scale: str | None) -> ChartAxis:
        assert isinstance(bins, Partition)
        # The first drag should find them sorted.
        for sample in range(len(self.samples)):
            self.profile(name, sample)
        return self._axis(name, bins, scale)

    def _new_axis(self, name: str, bins: Partition, scale: str | None) -> ChartAxis:
        return ChartAxis(self.profile(name, 0).keys, self._first_partition(name), bins, scale)

    def _counted(self, name: str, bins: Bins) -> list[Bins]:
        """The bins with the counts of each sample."""
        return [rows.counted(bins, rows.stats(name, bins)) for rows in self.samples]

    def counted_quickly(self, name: str, bins: Partition) -> list[Bins]:
        """`counted`, in a time that does not grow with the rows."""
        samples = enumerate(self.samples)
        return [rows.counted(bins, self.profile(name, at).stats(bins)) for at, rows in samples]


def strengths(counted: list[Bins]) -> list[Score]:
    if counted[0].outcome == Outcome():
        return []
    return [Score(_MEASURES[key], value) for key, value in map(measures.strength, counted)]
