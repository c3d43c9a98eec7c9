"""Methods that start from one interval and cut it."""

from typing import Literal, Unpack

from cutwise import _parameters as check
from cutwise._methods.options import SupervisedOptions, extends
from cutwise._methods.supervised import SupervisedDiscretizer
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
    """

    _method = "gini"
    _tests_significance = False

    @extends(SupervisedDiscretizer)
    def __init__(self, p: int = 5, **options: Unpack[SupervisedOptions]) -> None:
        super().__init__(**options)
        self.p = p

    def _parameters(self) -> Spec:
        return {"p": check.integer("p", self.p, 1, 10**9)}


class CAIMDiscretizer(SupervisedDiscretizer):
    """Cuts so that each bin is dominated by one class. It mostly gives one bin per class."""

    _method = "caim"
    _tests_significance = False


class ChiSplitDiscretizer(SupervisedDiscretizer):
    """Cuts where the two sides' χ² is greatest, for as long as it is significant.

    Parameters
    ----------
    alpha
        The significance level of each cut.
    """

    _method = "chisplit"

    @extends(SupervisedDiscretizer)
    def __init__(self, alpha: float = 0.05, **options: Unpack[SupervisedOptions]) -> None:
        super().__init__(**options)
        self.alpha = alpha

    def _parameters(self) -> Spec:
        return {"alpha": check.real("alpha", self.alpha, 0, 1, "()")}


class CorrelationDiscretizer(SupervisedDiscretizer):
    """Cuts where side and class correlate most, for as long as that correlation does not fall."""

    _method = "correlation"
    _tests_significance = False
