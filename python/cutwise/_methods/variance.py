"""Bins for a continuous target."""

from typing import Unpack

from cutwise._fitting.plan import Takes
from cutwise._methods.options import CrispOptions, extends
from cutwise._methods.supervised import BinSize, SupervisedDiscretizer


class VarianceDiscretizer(SupervisedDiscretizer):
    """The bins of least squared error in a continuous target, as many as the data supports.

    It reads whole numbers as amounts too, and leaves noise in one bin.

    Examples
    --------
    >>> X = [[row] for row in range(8)]
    >>> VarianceDiscretizer().fit(X, [100.5] * 4 + [300.5] * 4).cuts_
    [array([3.5])]
    """

    _method = "variance"
    _has_auto_size = True

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        *,
        max_bins: int | None = None,
        min_bin_size: BinSize = "auto",
        **options: Unpack[CrispOptions],
    ) -> None:
        super().__init__(max_bins=max_bins, min_bin_size=min_bin_size, **options)

    def _takes(self) -> Takes:
        return "continuous"
