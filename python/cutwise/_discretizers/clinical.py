"""The cut-points of clinical research: for survival times, and for a diagnostic test."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._discretizers.supervised import BinSize, SupervisedDiscretizer
from cutwise._fitting.plan import Takes
from cutwise._pickling import pickled_as
from cutwise._types import Spec

# As in R's maxstat. Nearer the ends, the statistic is far from normal.
_LEAST_SHARE = 0.1


@pickled_as("LogRankDiscretizer")
@dataclass(repr=False, eq=False)
class LogRankDiscretizer(SupervisedDiscretizer):
    """Cuts where survival differs most by the log-rank test, for as long as that is significant.

    In `fit`, ``y`` is ``(time, event)``, as names of columns or with a value per row, or
    scikit-survival's structured array, or a table of both. The event is 1 or true, and 0 or
    false where the time is censored. A bin has at least a tenth of the rows, unless
    ``min_bin_size`` is a number.

    Neither the time nor the event is binned, nor is a copy of one. A lazy frame must hold the time
    as a column. The encodings ``"woe"`` and ``"mean"`` are refused. For one cut whatever its
    p-value, set ``alpha=1, max_bins=2``.

    Parameters
    ----------
    alpha
        The significance level of each cut, after allowing for the search. 1 always cuts.

    Examples
    --------
    >>> X = [[marker] for marker in range(40)]
    >>> days = [300 + row % 7 for row in range(25)] + [100 + row % 7 for row in range(15)]
    >>> died = [row % 2 for row in range(25)] + [1] * 15
    >>> LogRankDiscretizer().fit(X, (days, died)).cuts_
    [array([24.5])]
    """

    _method = "logrank"

    alpha: float = 0.05
    _: KW_ONLY
    max_bins: int | None = None
    min_bin_size: BinSize = "auto"

    def _parameters(self) -> Spec:
        return {"alpha": check.real("alpha", self.alpha, 0, 1, "(]")}

    def _limits(self) -> dict[str, float]:
        limits = super()._limits()
        if self.min_bin_size is None or check.is_auto(self.min_bin_size):
            limits["min_share"] = _LEAST_SHARE
        return limits

    def _takes(self) -> Takes:
        return "survival"


@pickled_as("YoudenDiscretizer")
@dataclass(repr=False, eq=False)
class YoudenDiscretizer(SupervisedDiscretizer):
    """Makes the one cut at which sensitivity plus specificity is greatest. It needs two classes.

    It cuts noise too, and both measures are too high on the rows that chose the cut.
    `diagnostic_accuracy` also gives them out of bag.

    Parameters
    ----------
    trend
        Whether events are expected above the cut (``"ascending"``) or below it
        (``"descending"``). ``"auto"`` takes the better.

    Examples
    --------
    >>> X, y = [[value] for value in range(8)], [0, 0, 0, 1, 0, 0, 1, 1]
    >>> YoudenDiscretizer().fit(X, y).cuts_
    [array([5.5])]
    """

    _method = "youden"

    trend: Literal["auto", "ascending", "descending"] = "auto"

    def _parameters(self) -> Spec:
        trend = check.choice("trend", self.trend, ["auto", "ascending", "descending"])
        # The event's position is filled in once the classes are known.
        return {"trend": trend, "event": None}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
