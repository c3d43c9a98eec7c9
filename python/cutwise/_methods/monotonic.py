"""Bins for scorecards, whose event rate follows a trend."""

from typing import Literal

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._fitting.plan import HALF_COUNT_HARM, Harm
from cutwise._methods.supervised import SupervisedDiscretizer
from cutwise._types import CrispEncode, Label, Missing, Spec, Special


class MonotonicDiscretizer(SupervisedDiscretizer):
    """The bins of greatest information value whose event rate follows a trend.

    It needs two classes. It is exact up to 2,048 distinct values. Above that it finds the
    optimum over 1,024 cells of equal frequency, and then refines those cuts.

    Parameters
    ----------
    trend
        How the event rate moves as the value grows. ``"auto"`` takes the better of
        ``"ascending"`` and ``"descending"``.
    """

    _method = "monotonic"

    trend: str

    def __init__(
        self,
        trend: Literal["auto", "ascending", "descending", "peak", "valley"] = "auto",
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = 0.05,
        encode: CrispEncode = "ordinal",
        missing: Missing = "bin",
        special: Special = None,
        pos_label: Label | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self._store_arguments(locals())

    def _parameters(self) -> Spec:
        trends = ["auto", "ascending", "descending", "peak", "valley"]
        # The event's position is filled in once the classes are known.
        return {"trend": check.choice("trend", self.trend, trends), "event": None}

    def _harm(self) -> Harm:
        return Harm(HALF_COUNT_HARM)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn reads this tag to learn that an estimator takes two classes only.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
