"""Crisp methods that look at the target: splitting, merging, and finding the best partition."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from sklearn.utils import ClassifierTags, Tags

from cutwise import _parameters as check
from cutwise._discretizers.base import CrispDiscretizer
from cutwise._fitting.plan import Takes
from cutwise._pickling import pickled_as
from cutwise._types import Kind, Spec, Trend

BinSize = float | Literal["auto"] | None
# Under "auto", a bin needs this share of the weight unless its rows stand out.
_AUTO_SHARE = 0.05


@pickled_as("SupervisedDiscretizer")
@dataclass(repr=False, eq=False, kw_only=True)
class SupervisedDiscretizer(CrispDiscretizer):
    """The base of the supervised discretizers. Both limits override a method's own rule.

    Parameters
    ----------
    max_bins
        The most bins that a column may get.
    min_bin_size
        The least size of a bin. An integer is a weight, so a number of rows. A float is a
        share of the weight that takes part in the fit, so without missing and special rows.
        For ``joint``, ``monotonic`` and ``variance``, ``"auto"`` is 5%, but allows a smaller bin
        where the evidence for it is strong. It leaves other methods to their own rule.

    Examples
    --------
    >>> from cutwise import MDLPDiscretizer
    >>> isinstance(MDLPDiscretizer(max_bins=4), SupervisedDiscretizer)
    True
    """

    _has_auto_size = False

    max_bins: int | None = None
    min_bin_size: BinSize = None

    def _is_supervised(self) -> bool:
        return True

    def _takes(self) -> Takes:
        return "classes"

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        limits = self._limits()
        return [{"method": self._method, **self._parameters(), "limits": limits}] * len(kinds)

    def _limits(self) -> dict[str, float]:
        limits: dict[str, float] = {}
        if self.max_bins is not None:
            limits["max_bins"] = check.integer("max_bins", self.max_bins, 1, 2**32)
        if isinstance(self.min_bin_size, str):
            if self.min_bin_size != "auto":
                wanted = 'a share, an integer weight, "auto" or None'
                raise ValueError(check.refusal("min_bin_size", wanted, self.min_bin_size))
            if self._has_auto_size:
                limits |= {"min_share": _AUTO_SHARE, "yields": True}
        elif check.is_integer(self.min_bin_size):
            limits["min_weight"] = check.integer("min_bin_size", self.min_bin_size, 0, 2**53)
        elif self.min_bin_size is not None:
            name = "min_bin_size, unless it is an integer weight,"
            limits["min_share"] = check.real(name, self.min_bin_size, 0, 1)
        return limits


@pickled_as("MDLPDiscretizer")
@dataclass(repr=False, eq=False)
class MDLPDiscretizer(SupervisedDiscretizer):
    """Cuts by entropy, for as long as a cut shortens the description of the classes.

    Parameters
    ----------
    criterion
        The stop rule of Fayyad and Irani (1993), or that of Kononenko (1995).

    Examples
    --------
    A column that says nothing about the classes keeps one bin.

    >>> X = [[row, row % 2] for row in range(40)]
    >>> MDLPDiscretizer().fit(X, ["low"] * 20 + ["high"] * 20).cuts_
    [array([19.5]), array([], dtype=float64)]
    """

    _method = "mdlp"

    criterion: Literal["fayyad-irani", "kononenko"] = "fayyad-irani"

    def _parameters(self) -> Spec:
        rules = ["fayyad-irani", "kononenko"]
        return {"criterion": check.choice("criterion", self.criterion, rules)}


@pickled_as("GiniDiscretizer")
@dataclass(repr=False, eq=False)
class GiniDiscretizer(SupervisedDiscretizer):
    """Cuts by Gini gain, for as long as a cut removes a large enough share of the impurity.

    Parameters
    ----------
    p
        A positive integer. The larger it is, the more cuts pass.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> GiniDiscretizer().fit(X, y).n_bins_.tolist()
    [3, 2, 4, 4]
    """

    _method = "gini"

    p: int = 5

    def _parameters(self) -> Spec:
        return {"p": check.integer("p", self.p, 1, 10**9)}


@pickled_as("CAIMDiscretizer")
class CAIMDiscretizer(SupervisedDiscretizer):
    """Cuts so that each bin is dominated by one class. It mostly gives one bin per class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CAIMDiscretizer().fit(X, y).n_bins_.tolist()
    [3, 3, 3, 3]
    """

    _method = "caim"


@pickled_as("CACCDiscretizer")
class CACCDiscretizer(SupervisedDiscretizer):
    """Cuts for as long as the class-attribute contingency coefficient of the whole table rises.

    On a weak column it can run away, to about a bin for every two rows: set ``max_bins``.

    Examples
    --------
    Unlike CAIM, it finds every run of a class that comes back.

    >>> X, y = [[x] for x in range(15)], list("AAABBBCCCBBBAAA")
    >>> CACCDiscretizer().fit(X, y).cuts_
    [array([ 2.5,  5.5,  8.5, 11.5])]
    """

    _method = "cacc"


@pickled_as("AmevaDiscretizer")
@dataclass(repr=False, eq=False)
class AmevaDiscretizer(SupervisedDiscretizer):
    """Cuts for as long as the whole table's χ² per bin rises. It gives very few bins.

    Parameters
    ----------
    bin_per_class
        Go on in any case until there are as many bins as classes, as R's version does.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> AmevaDiscretizer().fit(X, y).n_bins_.tolist()
    [2, 2, 3, 3]
    >>> AmevaDiscretizer(bin_per_class=True).fit(X, y).n_bins_.tolist()
    [3, 3, 3, 3]
    """

    _method = "ameva"

    bin_per_class: bool = False

    def _parameters(self) -> Spec:
        return {"bin_per_class": check.flag("bin_per_class", self.bin_per_class)}


@pickled_as("ChiSplitDiscretizer")
@dataclass(repr=False, eq=False)
class ChiSplitDiscretizer(SupervisedDiscretizer):
    """Cuts where the two sides' χ² is greatest, for as long as it is significant.

    Parameters
    ----------
    alpha
        The significance level of each cut.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ChiSplitDiscretizer(alpha=0.05).fit(X, y).cuts_[0]
    array([5.45, 6.15, 7.05])
    """

    _method = "chisplit"

    alpha: float = 0.05

    def _parameters(self) -> Spec:
        return {"alpha": check.real("alpha", self.alpha, 0, 1, "()")}


@pickled_as("CorrelationDiscretizer")
class CorrelationDiscretizer(SupervisedDiscretizer):
    """Cuts where side and class correlate most, for as long as that correlation does not fall.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> CorrelationDiscretizer().fit(X, y).cuts_
    [array([5.45]), array([3.35]), array([2.45]), array([0.8])]
    """

    _method = "correlation"


@pickled_as("ChiMergeDiscretizer")
@dataclass(repr=False, eq=False)
class ChiMergeDiscretizer(SupervisedDiscretizer):
    """Joins the most alike neighbours, until all differ significantly by χ².

    On large columns it keeps many bins, even on noise: set ``max_bins``. Its author advises 5 to
    15.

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

    alpha: float = 0.05
    min_expected: float = 0.5

    def _parameters(self) -> Spec:
        return {
            "alpha": check.real("alpha", self.alpha, 0, 1, "()"),
            "min_expected": check.real("min_expected", self.min_expected, 0, float("inf"), "[)"),
        }


@pickled_as("KhiopsDiscretizer")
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


@pickled_as("MODLDiscretizer")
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


@pickled_as("OneRDiscretizer")
@dataclass(repr=False, eq=False)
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

    min_majority: int = 6
    ties: Literal["label", "column"] = "label"

    def _parameters(self) -> Spec:
        return {
            "min_majority": check.integer("min_majority", self.min_majority, 1, 2**53),
            "ties": check.choice("ties", self.ties, ["label", "column"]),
        }


# The upper end of each one's range, which starts at 0, and its brackets.
_CONSTRAINTS = {
    "min_class_size": (math.inf, "[)"),
    "max_pvalue": (1, "(]"),
    "min_rate_gap": (1, "[]"),
}


@pickled_as("MonotonicDiscretizer")
@dataclass(repr=False, eq=False)
class MonotonicDiscretizer(SupervisedDiscretizer):
    """The bins of greatest information value whose event rate follows a trend.

    It needs two classes, or a continuous target, for which it finds the bins of least squared
    error whose means follow the trend. It is exact up to 2,048 distinct values. Above that it
    finds the optimum over 1,024 cells of equal frequency, and then refines those cuts.

    By default it tests no significance, so it finds a few bins on noise. ``max_pvalue`` and
    ``min_rate_gap`` compare pairs of bins, which makes the search several times slower.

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

    trend: Trend = "auto"
    _: KW_ONLY
    max_bins: int | None = None
    min_bin_size: BinSize = "auto"
    min_class_size: float | None = None
    max_pvalue: float | None = None
    min_rate_gap: float | None = None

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


@pickled_as("VarianceDiscretizer")
@dataclass(repr=False, eq=False, kw_only=True)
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

    max_bins: int | None = None
    min_bin_size: BinSize = "auto"

    def _takes(self) -> Takes:
        return "continuous"
