"""Methods that start from one interval per value and join neighbours."""

from typing import Unpack

from cutwise import _parameters as check
from cutwise._methods.options import SupervisedOptions, extends
from cutwise._methods.supervised import SupervisedDiscretizer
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
    """Joins neighbours for as long as the whole table's χ² test grows more significant."""

    _method = "khiops"


class MODLDiscretizer(SupervisedDiscretizer):
    """Seeks the most probable partition under Boullé's prior. It leaves noise in one bin."""

    _method = "modl"
