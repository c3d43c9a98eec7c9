"""Methods that start from one interval and cut it."""

from typing import Literal, Unpack

from cutwise import _parameters as check
from cutwise._discretizers.options import SupervisedOptions, extends
from cutwise._discretizers.supervised import SupervisedDiscretizer
from cutwise._types import Spec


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

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        criterion: Literal["fayyad-irani", "kononenko"] = "fayyad-irani",
        **options: Unpack[SupervisedOptions],
    ) -> None:
        super().__init__(**options)
        self.criterion = criterion

    def _parameters(self) -> Spec:
        rules = ["fayyad-irani", "kononenko"]
        return {"criterion": check.choice("criterion", self.criterion, rules)}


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

    @extends(SupervisedDiscretizer)
    def __init__(self, p: int = 5, **options: Unpack[SupervisedOptions]) -> None:
        super().__init__(**options)
        self.p = p

    def _parameters(self) -> Spec:
        return {"p": check.integer("p", self.p, 1, 10**9)}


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

    @extends(SupervisedDiscretizer)
    def __init__(self, bin_per_class: bool = False, **options: Unpack[SupervisedOptions]) -> None:
        super().__init__(**options)
        self.bin_per_class = bin_per_class

    def _parameters(self) -> Spec:
        return {"bin_per_class": check.flag("bin_per_class", self.bin_per_class)}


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

    @extends(SupervisedDiscretizer)
    def __init__(self, alpha: float = 0.05, **options: Unpack[SupervisedOptions]) -> None:
        super().__init__(**options)
        self.alpha = alpha

    def _parameters(self) -> Spec:
        return {"alpha": check.real("alpha", self.alpha, 0, 1, "()")}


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
