"""Methods that give each value a degree of membership in every set."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from cutwise import _parameters as check
from cutwise._bins.sets import (
    CauchySets,
    GaussianSets,
    InverseDistanceSets,
    RampSets,
    TriangularSets,
)

# A crisp method can be named only once its class is defined.
from cutwise._discretizers import clinical, supervised  # noqa: F401
from cutwise._discretizers.base import (
    CLASSES,
    Discretizer,
    is_method,
    is_unset,
    specs_of,
    traits_of,
)
from cutwise._discretizers.unsupervised import MAX_CLUSTERS
from cutwise._fitting.plan import Fitted, Takes
from cutwise._pickling import pickled_as
from cutwise._types import ByColumn, Floats, FuzzyEncode, Kind, MethodName, Spec

MAX_CHOSEN_SETS = 9


class CenteredSets(Discretizer):
    shoulders: bool | Literal["auto"]

    def _shoulders(self) -> bool | Literal["auto"]:
        if check.is_auto(self.shoulders):
            # Only Cauchy sets have a μ, which "auto" leaves as the paper has it.
            return "auto" if self._sets == CauchySets.kind else True
        if not isinstance(self.shoulders, bool | np.bool_):
            raise TypeError(check.refusal("shoulders", 'True, False or "auto"', self.shoulders))
        return bool(self.shoulders)

    @property
    def centers_(self) -> list[Floats]:
        """The centres of each column's sets, increasing."""
        return self._of_sets("centers")

    def _of_sets(self, field: str) -> list[Floats]:
        # Editing a column's cuts can drop its sets.
        return [np.array(getattr(bins.sets, field, ())) for bins in self.partitions_.values()]


class _ClusteringDiscretizer(CenteredSets):
    n_bins: Any
    tol: float
    max_iter: int

    def _size(self) -> Spec:
        return {"n_bins": check.integer("n_bins", self.n_bins, 1, MAX_CLUSTERS)}

    def _parameters(self) -> Spec:
        return {
            **self._size(),
            "shoulders": self._shoulders(),
            "tol": check.real("tol", self.tol, 0, float("inf"), "[)"),
            "max_iter": check.integer("max_iter", self.max_iter, 1, 10**9),
        }

    def _hold(self, fitted: Fitted) -> Self:
        self.n_iter_ = fitted.n_iter
        return super()._hold(fitted)


@pickled_as("MuFCMDiscretizer")
@dataclass(repr=False, eq=False)
class MuFCMDiscretizer(_ClusteringDiscretizer):
    """μFCM: fuzzy sets with a centre and a width each, found without the classes.

    ``encode="membership"`` gives degrees that sum to 1; ``encode="mu"`` gives the paper's μ,
    which depends on the column's unit.

    Parameters
    ----------
    n_bins
        The number of sets. A column with fewer distinct values gets one set for each.
    shoulders
        Treat a value beyond an outer centre as that centre. With False a far value belongs
        most to the widest set, wherever that is. ``"auto"`` gives memberships shoulders, and
        leaves μ as the paper has it.
    tol
        Stop when no centre or scale moves by more than this share of its set's scale.
    max_iter
        Stop with a warning after this many iterations.

    Attributes
    ----------
    n_iter_ : int
        The most iterations that any column took.

    Examples
    --------
    >>> sets = MuFCMDiscretizer(n_bins=2).fit([[0], [1], [2], [10], [11], [12]])
    >>> sets.transform([[1], [6], [11]]).round(2).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """

    _method = "mufcm"
    _sets = CauchySets.kind

    n_bins: int = 3
    shoulders: bool | Literal["auto"] = "auto"
    tol: float = 1e-6
    max_iter: int = 100_000
    _: KW_ONLY
    encode: FuzzyEncode | Literal["mu"] = "membership"

    @property
    def scales_(self) -> list[Floats]:
        """The fuzzy standard deviations of each column's sets."""
        return self._of_sets("scales")


@pickled_as("FCMDiscretizer")
@dataclass(repr=False, eq=False)
class FCMDiscretizer(_ClusteringDiscretizer):
    """Fuzzy c-means on each column.

    A very far outlier draws all centres alike, so the column can end with fewer sets. From about
    1e8 interquartile ranges away, how many can depend on the data's last digits.

    Parameters
    ----------
    n_bins
        The number of sets. A column with fewer distinct values gets one set for each.
    shoulders
        Treat a value beyond an outer centre as that centre, as ``"auto"`` does. With False a far
        value belongs equally to all sets.
    tol
        Stop when no centre moves by more than this share of the column's spread.
    max_iter
        Stop with a warning after this many iterations.
    m
        The fuzzifier, above 1. The nearer to 1, the crisper the sets.

    Attributes
    ----------
    n_iter_ : int
        The most iterations that any column took.

    Examples
    --------
    >>> sets = FCMDiscretizer(n_bins=2).fit([[0], [1], [2], [10], [11], [12]])
    >>> sets.centers_[0].round(1).tolist(), sets.transform([[3.5]]).round(2).tolist()
    ([1.0, 11.0], [[0.9, 0.1]])
    """

    _method = "fcm"
    _sets = InverseDistanceSets.kind

    n_bins: int = 3
    shoulders: bool | Literal["auto"] = "auto"
    tol: float = 1e-6
    max_iter: int = 100_000
    m: float = 2.0
    _: KW_ONLY
    encode: FuzzyEncode = "membership"

    def _parameters(self) -> Spec:
        return {**super()._parameters(), "m": check.real("m", self.m, 1, 100, "(]")}


@pickled_as("MixtureDiscretizer")
@dataclass(repr=False, eq=False)
class MixtureDiscretizer(_ClusteringDiscretizer):
    """A Gaussian mixture on each column. The memberships are its posterior probabilities.

    Parameters
    ----------
    n_bins
        The number of sets, or ``"auto"`` for the 1 to 9 with the least BIC. A column with fewer
        distinct values gets one set for each.
    shoulders
        Treat a value beyond an outer centre as that centre, as ``"auto"`` does. With False a far
        value belongs to the widest set, wherever that is.
    tol
        Stop when an iteration changes the mean log-likelihood by no more than this.
    max_iter
        Stop with a warning after this many iterations.

    Attributes
    ----------
    n_iter_ : int
        The most iterations that any column took.

    Examples
    --------
    >>> sets = MixtureDiscretizer("auto").fit([[0], [1], [1], [2], [10], [11], [11], [12]])
    >>> sets.centers_, sets.weights_
    ([array([ 1., 11.])], [array([0.5, 0.5])])
    >>> sets.transform([[1], [6], [6.1]]).round(2).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.12, 0.88]]
    """

    _method = "mixture"
    _sets = GaussianSets.kind

    n_bins: int | Literal["auto"] = 3
    shoulders: bool | Literal["auto"] = "auto"
    tol: float = 1e-5
    max_iter: int = 100_000
    _: KW_ONLY
    encode: FuzzyEncode = "membership"

    def _size(self) -> Spec:
        if not isinstance(self.n_bins, str):
            return super()._size()
        if self.n_bins != "auto":
            raise ValueError(check.refusal("n_bins", 'an integer or "auto"', self.n_bins))
        return {"n_bins": MAX_CHOSEN_SETS, "by_bic": True}

    def _reads_size(self) -> bool:
        return "by_bic" in self._size()

    @property
    def scales_(self) -> list[Floats]:
        """The standard deviations of each column's sets."""
        return self._of_sets("scales")

    @property
    def weights_(self) -> list[Floats]:
        """Each set's share of its column."""
        return self._of_sets("weights")


@pickled_as("FuzzyCutDiscretizer")
@dataclass(repr=False, eq=False)
class FuzzyCutDiscretizer(Discretizer):
    """Fuzzy sets from a crisp method's cuts: each cut becomes a ramp between two sets.

    Parameters
    ----------
    discretizer
        The crisp discretizer that finds the cuts, or its name; MDLP by default. Its
        ``special``, ``pos_label``, ``target_type`` and ``weight_type`` apply unless they are
        given here.
    overlap
        What sets the width of a ramp: the ``"width"`` of the narrower bin, the bins'
        standard ``"deviation"``, the ``"coverage"`` of a tenth of each, or the loss in
        class ``"entropy"``. With ``"triangle"`` the ramps run from the middle of one bin to that
        of the next, so the sets cross at a cut only if its two bins are equally wide.

    Examples
    --------
    >>> from cutwise import FixedDiscretizer
    >>> sets = FuzzyCutDiscretizer(FixedDiscretizer([20, 40]), "triangle").fit([[0], [60]])
    >>> sets.transform([[5], [15], [40]]).tolist()
    [[1.0, 0.0, 0.0], [0.75, 0.25, 0.0], [0.0, 0.5, 0.5]]
    """

    _method = "fuzzy-cut"
    _sets = RampSets.kind

    discretizer: Discretizer | MethodName | None = None
    overlap: Literal["width", "deviation", "coverage", "entropy", "triangle"] = "width"
    _: KW_ONLY
    encode: FuzzyEncode = "membership"

    def _inner(self) -> list[Discretizer]:
        return [self.discretizer] if isinstance(self.discretizer, Discretizer) else []

    def _is_supervised(self) -> bool:
        # Tags call this before the parameters are checked, so it must not fail.
        try:
            return str(self.overlap) == "entropy" or traits_of(crisp_of(self)).supervised
        except TypeError:
            return True

    def _takes(self) -> Takes:
        try:
            return traits_of(crisp_of(self)).takes
        except TypeError:
            return "either"

    def _inherited(self, parameter: str) -> Any:
        value = getattr(self, parameter)
        return getattr(crisp_of(self), parameter) if is_unset(parameter, value) else value

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        rules = ["width", "deviation", "coverage", "entropy", "triangle"]
        ramps = {"method": self._method, "overlap": check.choice("overlap", self.overlap, rules)}
        return [{**ramps, "crisp": spec} for spec in specs_of(crisp_of(self), kinds)]


def crisp_of(fuzzy: FuzzyCutDiscretizer) -> Discretizer:
    """The method that finds its cuts."""
    crisp: Any = "mdlp" if fuzzy.discretizer is None else fuzzy.discretizer
    if isinstance(crisp, str) and crisp in CLASSES and crisp != "fixed":
        crisp = CLASSES[crisp]()
    if not is_method(crisp) or traits_of(crisp).sets or traits_of(crisp).is_multivariate:
        wanted = 'one of our crisp discretizers of one column, such as "mdlp"'
        raise TypeError(check.refusal("discretizer", wanted, fuzzy.discretizer))
    return crisp


_KINDS = {
    "triangle": TriangularSets.kind,
    "cauchy": CauchySets.kind,
    "gaussian": GaussianSets.kind,
}


@pickled_as("FixedSetsDiscretizer")
@dataclass(repr=False, eq=False)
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

    centers: ByColumn
    scales: ByColumn | None = None
    shape: Literal["triangle", "cauchy", "gaussian"] = "triangle"
    weights: ByColumn | None = None
    shoulders: bool | Literal["auto"] = "auto"
    _: KW_ONLY
    encode: FuzzyEncode | Literal["mu"] = "membership"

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
            {"method": self._method, "sets": self._sets_of(name, centers, scales, weights)}
            for name, centers, scales, weights in zip(names, *entries, strict=True)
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
