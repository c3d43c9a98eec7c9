"""Bins for scorecards, whose event rate follows a trend."""

from typing import Literal, Unpack, get_args

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._fitting.plan import HALF_COUNT_HARM, Harm, Takes
from cutwise._methods.options import CrispOptions, extends
from cutwise._methods.supervised import SupervisedDiscretizer
from cutwise._types import Spec

Trend = Literal["auto", "ascending", "descending", "peak", "valley"]


class MonotonicDiscretizer(SupervisedDiscretizer):
    """The bins of greatest information value whose event rate follows a trend.

    It needs two classes, or a continuous target, for which it finds the bins of least squared
    error whose means follow the trend. It is exact up to 2,048 distinct values. Above that it
    finds the optimum over 1,024 cells of equal frequency, and then refines those cuts.

    Parameters
    ----------
    trend
        How the event rate or the mean moves as the value grows. ``"auto"`` takes the better of
        ``"ascending"`` and ``"descending"``.
    """

    _method = "monotonic"

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        trend: Trend = "auto",
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = 0.05,
        **options: Unpack[CrispOptions],
    ) -> None:
        super().__init__(max_bins=max_bins, min_bin_size=min_bin_size, **options)
        self.trend = trend

    def _parameters(self) -> Spec:
        # The event's position is filled in once the classes are known.
        return {"trend": check.choice("trend", self.trend, get_args(Trend)), "event": None}

    def _takes(self) -> Takes:
        return "either"

    def _harm(self) -> Harm:
        return Harm(HALF_COUNT_HARM)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn reads this tag to learn that an estimator takes two classes only.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
