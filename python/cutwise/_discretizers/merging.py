"""Methods that start from one interval per value and join neighbours."""

from typing import Literal, Unpack

from cutwise import _parameters as check
from cutwise._discretizers.options import SupervisedOptions, extends
from cutwise._discretizers.supervised import SupervisedDiscretizer
from cutwise._types import Spec


class ChiMergeDiscretizer(SupervisedDiscretizer):
    """Joins the most alike neighbours, until all differ significantly by χ².

    On large columns it keeps many bins, even on noise: set ``max_bins``.

    Parameters
    ----------
    alpha
        The significance level of each pair.
    min_expected
        The least expected count that a cell's squared error is divided by.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ChiMergeDiscretizer().fit(X, y).cuts_[0]
    array([5.45, 5.75, 7.05])
    >>> ChiMergeDiscretizer(max_bins=2).fit(X, y).cuts_[0]
    array([5.45])
    """

    _method = "chimerge"

    @extends(SupervisedDiscretizer)
    def __init__(
        self, alpha: float = 0.05, min_expected: float = 0.5, **options: Unpack[SupervisedOptions]
    ) -> None:
        super().__init__(**options)
        self.alpha = alpha
        self.min_expected = min_expected

    def _parameters(self) -> Spec:
        return {
            "alpha": check.real("alpha", self.alpha, 0, 1, "()"),
            "min_expected": check.real("min_expected", self.min_expected, 0, float("inf"), "[)"),
        }


class KhiopsDiscretizer(SupervisedDiscretizer):
    """Joins neighbours for as long as the whole table's χ² test grows more significant.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> KhiopsDiscretizer().fit(X, y).cuts_[0]
    array([5.45, 6.25])
    """

    _method = "khiops"


class MODLDiscretizer(SupervisedDiscretizer):
    """Seeks the most probable partition under Boullé's prior. It leaves noise in one bin.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MODLDiscretizer().fit(X, y).cuts_[0]
    array([5.45, 6.15])
    """

    _method = "modl"


class OneRDiscretizer(SupervisedDiscretizer):
    """Holte's 1R: scans the values upwards, and cuts where the majority class changes.

    The number of bins grows with the rows, even on noise: raise ``min_majority`` with them.

    Parameters
    ----------
    min_majority
        A bin stays open until its majority class has this many rows in it.
    ties
        Which of two equally frequent classes is the majority: the one whose ``"label"`` sorts
        first, as in Weka, or the one that comes first along the ``"column"``. With the former,
        renaming the classes can move the cuts.

    Examples
    --------
    The lone "b" comes before the first bin has three rows of one class, so it is outvoted.

    >>> X, y = [[x] for x in range(9)], list("aabaabbbb")
    >>> OneRDiscretizer(min_majority=3).fit(X, y).cuts_
    [array([4.5])]
    """

    _method = "1r"

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        min_majority: int = 6,
        ties: Literal["label", "column"] = "label",
        **options: Unpack[SupervisedOptions],
    ) -> None:
        super().__init__(**options)
        self.min_majority = min_majority
        self.ties = ties

    def _parameters(self) -> Spec:
        return {
            "min_majority": check.integer("min_majority", self.min_majority, 1, 2**53),
            "ties": check.choice("ties", self.ties, ["label", "column"]),
        }
