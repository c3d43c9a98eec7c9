"""Methods that find the best of all partitions: under a trend, or for a continuous target."""

import math
from typing import Literal, Unpack, get_args

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._discretizers.options import CrispOptions, extends
from cutwise._discretizers.supervised import BinSize, SupervisedDiscretizer
from cutwise._fitting.plan import Takes
from cutwise._types import Spec

Trend = Literal["auto", "ascending", "descending", "peak", "valley", "unimodal"]
# The upper end of each one's range, which starts at 0, and its brackets.
_CONSTRAINTS = {
    "min_class_size": (math.inf, "[)"),
    "max_pvalue": (1, "(]"),
    "min_rate_gap": (1, "[]"),
}


class MonotonicDiscretizer(SupervisedDiscretizer):
    """The bins of greatest information value whose event rate follows a trend.

    It needs two classes, or a continuous target, for which it finds the bins of least squared
    error whose means follow the trend. It is exact up to 2,048 distinct values. Above that it
    finds the optimum over 1,024 cells of equal frequency, and then refines those cuts.

    Parameters
    ----------
    trend
        How the event rate or the mean moves as the value grows: ``"ascending"``,
        ``"descending"``, ``"peak"`` or ``"valley"``. ``"auto"`` takes the better of the first
        two. ``"unimodal"`` takes the best of all four, but turns only where that is significant.
    min_class_size
        The least weight of each class in a bin. 1 forbids pure bins. It needs two classes.
    max_pvalue
        Neighbouring bins must differ at this level, by a χ² test.
    min_rate_gap
        The least difference between the event rates of neighbouring bins, such as 0.02 for two
        percentage points. It needs two classes.

    Examples
    --------
    Four values with 100 rows each, of which 10, 14, 30 and 60 are events:

    >>> X, y = [[1], [2], [3], [4]] * 2, [1] * 4 + [0] * 4
    >>> rows = [10, 14, 30, 60, 90, 86, 70, 40]
    >>> MonotonicDiscretizer(weight_type="frequency").fit(X, y, rows).cuts_
    [array([1.5, 2.5, 3.5])]
    >>> MonotonicDiscretizer(max_pvalue=0.05, weight_type="frequency").fit(X, y, rows).cuts_
    [array([2.5, 3.5])]
    """

    _method = "monotonic"
    _has_auto_size = True

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        trend: Trend = "auto",
        *,
        max_bins: int | None = None,
        min_bin_size: BinSize = "auto",
        min_class_size: float | None = None,
        max_pvalue: float | None = None,
        min_rate_gap: float | None = None,
        **options: Unpack[CrispOptions],
    ) -> None:
        super().__init__(max_bins=max_bins, min_bin_size=min_bin_size, **options)
        self.trend = trend
        self.min_class_size = min_class_size
        self.max_pvalue = max_pvalue
        self.min_rate_gap = min_rate_gap

    def _parameters(self) -> Spec:
        # The event's position is filled in once the classes are known.
        spec: Spec = {"trend": check.choice("trend", self.trend, get_args(Trend)), "event": None}
        for name, (high, ends) in _CONSTRAINTS.items():
            if (value := getattr(self, name)) is not None:
                spec[name] = check.real(name, value, 0, high, ends)
        return spec

    def _takes(self) -> Takes:
        return "either"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn reads this tag to learn that an estimator takes two classes only.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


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
