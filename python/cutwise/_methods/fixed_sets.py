"""Fuzzy sets whose parameters the user gives."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal, Unpack

import numpy as np

from cutwise import _parameters as check
from cutwise._methods.base import Discretizer
from cutwise._methods.fuzzy import CenteredSets
from cutwise._methods.options import Options, extends
from cutwise._methods.unsupervised import MAX_CLUSTERS
from cutwise._partition.sets import CauchySets, GaussianSets, TriangularSets
from cutwise._types import ByColumn, FuzzyEncode, Kind, Spec

_KINDS = {
    "triangle": TriangularSets.kind,
    "cauchy": CauchySets.kind,
    "gaussian": GaussianSets.kind,
}


class FixedSetsDiscretizer(CenteredSets):
    """Fuzzy sets at the centres that you give, such as an expert's or those of a paper.

    Parameters
    ----------
    centers
        Increasing centres: a list for all columns, a list of such lists, or a dict from column
        name or position to a list.
    scales
        A width for each centre, in the same forms. Triangles have none.
    shape
        A ``"triangle"`` is 1 at its centre and 0 at the neighbouring ones. ``"cauchy"`` sets are
        μFCM's, and ``"gaussian"`` sets are the posteriors of normal densities.
    weights
        For Gaussian sets, a positive weight for each, in the same forms. By default all are equal.
    shoulders
        Treat a value beyond an outer centre as that centre. ``"auto"`` does so for memberships
        and not for μ. Triangles always do.

    Examples
    --------
    >>> ages = FixedSetsDiscretizer([20, 40, 70]).fit([[35]])
    >>> ages.transform([[10], [25], [55]]).tolist()
    [[1.0, 0.0, 0.0], [0.75, 0.25, 0.0], [0.0, 0.5, 0.5]]
    >>> ages.cuts_
    [array([30., 55.])]
    """

    _method = "fixed-sets"

    @extends(Discretizer)
    def __init__(
        self,
        centers: ByColumn,
        scales: ByColumn | None = None,
        shape: Literal["triangle", "cauchy", "gaussian"] = "triangle",
        weights: ByColumn | None = None,
        shoulders: bool | Literal["auto"] = "auto",
        *,
        encode: FuzzyEncode | Literal["mu"] = "membership",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(encode=encode, **options)
        self.centers = centers
        self.scales = scales
        self.shape = shape
        self.weights = weights
        self.shoulders = shoulders

    @property
    def _sets(self) -> str:  # type: ignore[override]
        # A wrong shape is refused by the fit.
        return _KINDS.get(str(self.shape), TriangularSets.kind)

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        check.choice("shape", self.shape, _KINDS)
        self._shoulders()
        if self.shape == "triangle" and self.scales is not None:
            raise ValueError('triangles have no scales. Set shape="cauchy" or "gaussian".')
        if self.shape != "gaussian" and self.weights is not None:
            raise ValueError('only Gaussian sets have weights. Set shape="gaussian".')
        if others := [name for name, kind in kinds.items() if kind != "number"]:
            raise ValueError(
                f"centers are numbers, but column {others[0]!r} holds categories or times. Give "
                "that column another method in per_column."
            )
        names = list(kinds)
        entries = (
            check.per_column(key, getattr(self, key), names)
            for key in ("centers", "scales", "weights")
        )
        return [
            {"method": self._method, "sets": self._sets_of(*own)}
            for own in zip(names, *entries, strict=True)
        ]

    def _sets_of(self, column: str, centers: Any, scales: Any, weights: Any) -> Spec:
        centers = _numbers("centers", column, centers)
        if not centers or any(low >= high for low, high in pairwise(centers)):
            wanted = "one or more, and increasing"
            raise ValueError(check.refusal(f"centers of column {column!r}", wanted, centers))
        sets: Spec = {"kind": self._sets, "centers": centers}
        if self.shape != "triangle":
            sets["scales"] = _sizes("scales", column, scales, len(centers))
            sets["shoulders"] = self._shoulders()
        if self.shape == "gaussian":
            given = [1] * len(centers) if weights is None else weights
            sizes = np.array(_sizes("weights", column, given, len(centers)))
            shares = sizes / sizes.max() / (sizes / sizes.max()).sum()
            sets["weights"] = np.maximum(shares, np.finfo(float).tiny).tolist()
        return sets


def _numbers(parameter: str, column: str, entry: Any) -> list[float]:
    if entry is None:
        raise ValueError(f"{parameter} has no list for column {column!r}")
    numbers = check.numbers(parameter, entry, MAX_CLUSTERS)
    if not np.isfinite(numbers).all():
        raise ValueError(check.refusal(f"{parameter} of column {column!r}", "finite", entry))
    return numbers


def _sizes(parameter: str, column: str, entry: Any, n_sets: int) -> list[float]:
    sizes = _numbers(parameter, column, entry)
    if len(sizes) != n_sets or min(sizes) < np.finfo(float).tiny:
        wanted = f"a number above 0 for each of the {n_sets} centers"
        raise ValueError(check.refusal(f"{parameter} of column {column!r}", wanted, entry))
    return sizes
