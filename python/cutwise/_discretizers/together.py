"""Methods that bin each column in view of the others, without fitting a model."""

from collections.abc import Mapping
from typing import Any, Unpack

from cutwise import _parameters as check
from cutwise._bins.base import MAX_BINS
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.options import CrispOptions, SupervisedOptions, extends
from cutwise._discretizers.supervised import SupervisedDiscretizer
from cutwise._fitting.plan import Recipe
from cutwise._types import Kind, Spec

# A byte numbers a column's cells, with one code to spare for the missing values.
_MAX_INITIAL_BINS = 255


class TogetherDiscretizer(Discretizer):
    """The base of the methods that give each column cells, and then join those of all columns."""

    _is_multivariate = True

    @property
    def partial_fit(self) -> Any:
        """Absent, since the method needs two passes over the rows."""
        raise AttributeError(
            f"{type(self).__name__} has no partial_fit, as it reads the rows twice. Use "
            "cutwise.distributed.fit or the command line."
        )

    def _joining(self) -> Spec:
        """The parameters of the second step, checked."""
        raise NotImplementedError

    def _recipes(self, kinds: Mapping[str, Kind]) -> list[Recipe]:
        together = {"method": self._method, **self._joining()}
        return [recipe._replace(together=together) for recipe in super()._recipes(kinds)]


class Chi2Discretizer(TogetherDiscretizer, SupervisedDiscretizer):
    """Runs ChiMerge on all columns, as far as together they still tell the classes apart.

    A column that the others make needless ends with one bin, so it also selects features.
    The result depends on the order of the columns: the earlier ones are given up first. Where
    the classes overlap much, it keeps very many bins: raise ``max_inconsistency``.

    Parameters
    ----------
    max_inconsistency
        The largest share of the rows that may be *inconsistent*: outvoted by another class
        among the rows that have the same bins in every column.
    min_expected
        As in `ChiMergeDiscretizer`.

    Examples
    --------
    Petal width alone tells the species of 96% of the irises.

    >>> from sklearn.datasets import load_iris
    >>> [cuts.tolist() for cuts in Chi2Discretizer().fit(*load_iris(return_X_y=True)).cuts_]
    [[], [], [], [0.8, 1.75]]
    """

    _method = "chi2"

    @extends(SupervisedDiscretizer)
    def __init__(
        self,
        max_inconsistency: float = 0.05,
        min_expected: float = 0.5,
        **options: Unpack[SupervisedOptions],
    ) -> None:
        super().__init__(**options)
        self.max_inconsistency = max_inconsistency
        self.min_expected = min_expected

    def _limits(self) -> dict[str, float]:
        # Where the classes overlap, a column may keep all its cells, and so they must fit in bins.
        limits = super()._limits()
        return limits | {"max_bins": min(limits.get("max_bins", MAX_BINS), MAX_BINS)}

    def _parameters(self) -> Spec:
        return {"min_expected": self._joining()["min_expected"]}

    def _joining(self) -> Spec:
        return {
            "max_inconsistency": check.real("max_inconsistency", self.max_inconsistency, 0, 1),
            "min_expected": check.real("min_expected", self.min_expected, 0, float("inf"), "[)"),
        }


class HarteminkDiscretizer(TogetherDiscretizer):
    """Bins that keep the most mutual information between the columns. It needs no target.

    Use it before learning a Bayesian network or association rules.

    Parameters
    ----------
    n_bins
        The number of bins. A column with fewer distinct values gets one bin for each.
    initial_bins
        The number of equal-frequency bins that each column starts from, if that is more than
        ``n_bins``. The cuts are chosen among theirs.

    Examples
    --------
    The second column shows where the first should be cut, far from its median.

    >>> X = [[x, x >= 80] for x in range(100)]
    >>> [cuts.tolist() for cuts in HarteminkDiscretizer(n_bins=2).fit(X).cuts_]
    [[79.5], [0.5]]
    """

    _method = "hartemink"

    @extends(Discretizer)
    def __init__(
        self, n_bins: int = 3, initial_bins: int = 20, **options: Unpack[CrispOptions]
    ) -> None:
        super().__init__(**options)
        self.n_bins = n_bins
        self.initial_bins = initial_bins

    def _parameters(self) -> Spec:
        return {
            name: check.integer(name, getattr(self, name), 1, _MAX_INITIAL_BINS)
            for name in ("n_bins", "initial_bins")
        }

    def _joining(self) -> Spec:
        return {"n_bins": self._parameters()["n_bins"]}

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        sizes = self._parameters()
        fine: Spec = {"method": "frequency", "n_bins": max(sizes.values()), "count": "rows"}
        # Levels have no neighbours, so they get their groups at once, and only inform the others.
        final = fine | {"n_bins": sizes["n_bins"]}
        return [final if kind == "category" else fine for kind in kinds.values()]
