"""Methods that start from one interval per value and join neighbours."""

from cutwise import _parameters as check
from cutwise._methods.base import Missing, Special
from cutwise._methods.supervised import SupervisedDiscretizer
from cutwise._types import Label, Spec


class ChiMergeDiscretizer(SupervisedDiscretizer):
    """Joins the most alike neighbours, until all differ significantly by χ².

    On large columns it keeps many bins, even on noise: set ``max_bins``.

    Parameters
    ----------
    alpha
        The significance level of each pair.
    min_expected
        The least expected count that a cell's squared error is divided by.
    """

    _method = "chimerge"

    def __init__(
        self,
        alpha: float = 0.05,
        min_expected: float = 0.5,
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = None,
        encode: str = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            max_bins=max_bins,
            min_bin_size=min_bin_size,
            encode=encode,
            missing=missing,
            special=special,
            pos_label=pos_label,
            n_jobs=n_jobs,
        )
        self.alpha = alpha
        self.min_expected = min_expected

    def _parameters(self) -> Spec:
        return {
            "alpha": check.real("alpha", self.alpha, 0, 1, "()"),
            "min_expected": check.real("min_expected", self.min_expected, 0, float("inf"), "[)"),
        }


class KhiopsDiscretizer(SupervisedDiscretizer):
    """Joins neighbours for as long as the whole table's χ² test grows more significant."""

    _method = "khiops"

    def __init__(
        self,
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = None,
        encode: str = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            max_bins=max_bins,
            min_bin_size=min_bin_size,
            encode=encode,
            missing=missing,
            special=special,
            pos_label=pos_label,
            n_jobs=n_jobs,
        )


class MODLDiscretizer(SupervisedDiscretizer):
    """Seeks the most probable partition under Boullé's prior. It leaves noise in one bin."""

    _method = "modl"

    def __init__(
        self,
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = None,
        encode: str = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            max_bins=max_bins,
            min_bin_size=min_bin_size,
            encode=encode,
            missing=missing,
            special=special,
            pos_label=pos_label,
            n_jobs=n_jobs,
        )
