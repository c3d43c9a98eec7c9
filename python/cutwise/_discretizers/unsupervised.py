"""Crisp methods that do not look at the classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from cutwise import _parameters as check
from cutwise._bins.base import MAX_BINS
from cutwise._discretizers.base import CrispDiscretizer
from cutwise._pickling import pickled_as
from cutwise._types import ByColumn, Kind, Spec

# The cost of clustering grows with the number of clusters.
MAX_CLUSTERS = 1000


@pickled_as("EqualWidthDiscretizer")
@dataclass(repr=False, eq=False)
class EqualWidthDiscretizer(CrispDiscretizer):
    """Bins of equal width between the least and the greatest value.

    Parameters
    ----------
    n_bins
        The number of bins.
    trim
        Take the range from the ``trim`` and ``1 - trim`` quantiles, to resist outliers.

    Examples
    --------
    Infinity stays out of the fit and goes to an outer bin; NaN has a code of its own.

    >>> X = [[1], [2], [3], [4], [float("inf")], [float("nan")]]
    >>> EqualWidthDiscretizer(n_bins=2).fit_transform(X).ravel().tolist()
    [0, 0, 1, 1, 1, 2]
    """

    _method = "width"

    n_bins: int = 5
    trim: float = 0.0

    def _parameters(self) -> Spec:
        return {
            "n_bins": check.integer("n_bins", self.n_bins, 1, MAX_BINS),
            "trim": check.real("trim", self.trim, 0, 0.5, "[)"),
        }


@pickled_as("EqualFrequencyDiscretizer")
@dataclass(repr=False, eq=False)
class EqualFrequencyDiscretizer(CrispDiscretizer):
    """Bins of about equal weight. None is empty, and equal values are never split.

    Parameters
    ----------
    n_bins
        The number of bins. A column with fewer distinct values gets one bin for each.
    count
        Balance the ``"rows"``, or the ``"distinct"`` values.

    Examples
    --------
    A pile of equal values gets a bin of its own.

    >>> X = [[0]] * 9 + [[4], [7], [9], [12]]
    >>> EqualFrequencyDiscretizer(n_bins=3).fit(X).cuts_
    [array([2., 8.])]
    """

    _method = "frequency"

    n_bins: int = 5
    count: Literal["rows", "distinct"] = "rows"

    def _parameters(self) -> Spec:
        return {
            "n_bins": check.integer("n_bins", self.n_bins, 1, MAX_BINS),
            "count": check.choice("count", self.count, ["rows", "distinct"]),
        }


@pickled_as("KMeansDiscretizer")
@dataclass(repr=False, eq=False)
class KMeansDiscretizer(CrispDiscretizer):
    """The bins with the least sum of squares about their means: the exact optimum.

    Parameters
    ----------
    n_bins
        The number of bins. A column with fewer distinct values gets one bin for each.

    Examples
    --------
    >>> X = [[7], [8], [24], [25], [27], [32]]
    >>> KMeansDiscretizer(n_bins=3).fit_transform(X).ravel().tolist()
    [0, 0, 1, 1, 1, 2]
    """

    _method = "kmeans"

    n_bins: int = 5

    def _parameters(self) -> Spec:
        return {"n_bins": check.integer("n_bins", self.n_bins, 1, MAX_CLUSTERS)}


@pickled_as("FixedDiscretizer")
@dataclass(repr=False, eq=False)
class FixedDiscretizer(CrispDiscretizer):
    """Bins at the cuts that you give.

    Parameters
    ----------
    cuts
        Increasing inner cuts: a list for all columns, a list of such lists, or a dict from
        column name or position to a list.
    closed
        ``"left"`` sends a value on a cut to the upper bin, ``"right"`` to the lower.

    Examples
    --------
    >>> FixedDiscretizer([18, 65], encode="label").fit_transform([[18], [None]]).tolist()
    [['[18, 65)'], ['missing']]
    """

    _method = "fixed"

    cuts: ByColumn
    closed: Literal["left", "right"] = "left"

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        closed, specs = check.choice("closed", self.closed, ["left", "right"]), []
        entries = check.per_column("cuts", self.cuts, list(kinds))
        for (name, kind), entry in zip(kinds.items(), entries, strict=True):
            if entry is None:
                raise ValueError(f"cuts has no list for column {name!r}. Give [] for a single bin.")
            # Times and groups are checked against the column, once that has been read.
            cuts = {"cuts": _checked_cuts(name, entry)} if kind == "number" else {"given": entry}
            specs.append({"method": self._method, **cuts, "closed": closed})
        return specs


def _checked_cuts(column: str, entry: Any) -> list[float]:
    cuts = check.numbers("cuts", entry, MAX_BINS - 1)
    if not np.isfinite(cuts).all():
        raise ValueError(check.refusal("cuts", "finite, as the outer bins are unbounded", entry))
    if any(low >= high for low, high in pairwise(cuts)):
        raise ValueError(check.refusal(f"cuts of column {column!r}", "increasing", entry))
    return cuts
