"""Which output columns or categories an encoding gives each input column."""

from typing import NamedTuple

from cutwise._partition.numbers import format_number
from cutwise._partition.partition import Partition

MISSING_POLICIES = ("bin", "propagate", "error")
CRISP_ENCODINGS = ("ordinal", "label", "onehot", "onehot-dense", "woe")
FUZZY_ENCODINGS = ("membership", "ordinal", "label")


class Encoding(NamedTuple):
    """An estimator's ``encode`` and ``missing``, checked."""

    kind: str
    missing: str

    @property
    def is_wide(self) -> bool:
        """Whether each bin has an output column."""
        return self.kind in ("onehot", "onehot-dense", "membership", "mu")

    def shown_codes(self, partition: Partition) -> list[int]:
        """The codes that have an output column or, for labels, a category."""
        n_bins = partition.n_bins
        shows_missing = self.missing == "bin" and (partition.has_missing or not self.is_wide)
        end = n_bins + 1 + len(partition.special)
        return [*range(n_bins + shows_missing), *range(n_bins + 1, end)]

    def feature_names(self, name: str, partition: Partition) -> list[str]:
        if not self.is_wide:
            return [name]
        # Intervals would read better, but XGBoost and LightGBM refuse brackets in names.
        suffixes = [
            *partition._names_or([str(code) for code in range(partition.n_bins)]),
            "missing",
            *(f"special_{format_number(value, partition.float32)}" for value in partition.special),
        ]
        return [f"{name}_{suffixes[code]}" for code in self.shown_codes(partition)]
