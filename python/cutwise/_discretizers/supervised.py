"""What the methods that look at the target share."""

from collections.abc import Mapping
from typing import Literal, Unpack

from cutwise import _parameters as check
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.options import CrispOptions, extends
from cutwise._fitting.plan import Takes
from cutwise._types import Kind, Spec

BinSize = float | Literal["auto"] | None
# Under "auto", a bin needs this share of the weight unless its rows stand out.
_AUTO_SHARE = 0.05


class SupervisedDiscretizer(Discretizer):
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

    @extends(Discretizer)
    def __init__(
        self,
        *,
        max_bins: int | None = None,
        min_bin_size: BinSize = None,
        **options: Unpack[CrispOptions],
    ) -> None:
        super().__init__(**options)
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size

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
