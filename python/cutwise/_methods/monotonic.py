"""Bins for scorecards, whose event rate follows a trend."""

from collections.abc import Sequence
from typing import Literal

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._methods.base import HALF_COUNT_HARM, Missing, Special
from cutwise._methods.supervised import SupervisedDiscretizer
from cutwise._types import Label, Spec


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

    def __init__(
        self,
        trend: Literal["auto", "ascending", "descending", "peak", "valley"] = "auto",
        *,
        max_bins: int | None = None,
        min_bin_size: float | None = 0.05,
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
        self.trend = trend

    def _parameters(self) -> Spec:
        trends = ["auto", "ascending", "descending", "peak", "valley"]
        return {"trend": check.choice("trend", self.trend, trends)}

    def _harm_of_light_weights(self, total: float) -> str | None:
        return HALF_COUNT_HARM

    def _specs(self, names: Sequence[str], classes: tuple[Label, ...] | None) -> list[Spec]:
        if classes is not None and len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported: a trend in the event rate needs two "
                f"classes, but y has {len(classes)}. Pass y == event, or use another method."
            )
        event = self._event(classes) or 0
        return [{**spec, "event": event} for spec in super()._specs(names, classes)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn reads this tag to learn that an estimator takes two classes only.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
