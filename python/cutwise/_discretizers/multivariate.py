"""Methods that bin each column in view of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from cutwise import _parameters as check
from cutwise._binning.binning import Setup
from cutwise._bins.base import MAX_BINS
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._discretizers.base import CrispDiscretizer
from cutwise._discretizers.columns import shared_out
from cutwise._discretizers.supervised import SupervisedDiscretizer
from cutwise._fitting.cells import LEVELS, cell_spec
from cutwise._fitting.plan import Plan, Recipe, Takes
from cutwise._pickling import pickled_as
from cutwise._sources.base import Source
from cutwise._types import CrispEncode, Kind, Spec, Special, Trend

# A byte numbers a column's cells, with one code to spare for the missing values.
_MAX_INITIAL_BINS = 255


class MultivariateDiscretizer(CrispDiscretizer):
    """The base of the methods that give each column cells, and then join those of all columns."""

    _is_multivariate = True

    @property
    def partial_fit(self) -> Any:
        """Absent, since the method needs two passes over the rows."""
        raise AttributeError(
            f"{type(self).__name__} has no partial_fit, as it reads the rows twice. Use "
            "cutwise.distributed.fit or the command line."
        )


class TogetherDiscretizer(MultivariateDiscretizer):
    """The base of those that fit no model."""

    def _joining(self) -> Spec:
        """The parameters of the second step, checked."""
        raise NotImplementedError

    def _recipes(self, kinds: Mapping[str, Kind], special: Special = None) -> list[Recipe]:
        together = {"method": self._method, **self._joining()}
        return [recipe._replace(together=together) for recipe in super()._recipes(kinds, special)]


@pickled_as("Chi2Discretizer")
@dataclass(repr=False, eq=False)
class Chi2Discretizer(TogetherDiscretizer, SupervisedDiscretizer):
    """Runs ChiMerge on all columns, as far as together they still tell the classes apart.

    A column that the others make needless ends with one bin, so it also selects features.
    The result depends on the order of the columns: the earlier ones are given up first. Where
    the classes overlap much, it keeps very many bins: raise ``max_inconsistency``.

    It compares whole rows, so it has no `partial_fit` and does not fit from Spark. From files and
    Dask it holds four bytes for each value. No column gets more than 100,000 bins.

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

    max_inconsistency: float = 0.05
    min_expected: float = 0.5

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


@pickled_as("HarteminkDiscretizer")
@dataclass(repr=False, eq=False)
class HarteminkDiscretizer(TogetherDiscretizer):
    """Bins that keep the most mutual information between the columns. It needs no target.

    Use it before learning a Bayesian network or association rules.

    It has no `partial_fit`. From files, Dask and Spark it finds the same cuts as in memory.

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

    n_bins: int = 3
    initial_bins: int = 20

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


@pickled_as("JointDiscretizer")
@dataclass(repr=False, eq=False)
class JointDiscretizer(MultivariateDiscretizer, SupervisedDiscretizer):
    """Chooses the bins of all columns together, for one additive model of the target.

    It takes numbers, categories and times, and two classes, more classes or a continuous
    target. A column gets no bins for what other columns already say. ``encode="effect"`` gives
    each bin's term, and with `intercept_` the terms sum to the model's prediction: the
    log-odds of the event, a logit for each of more classes, or the mean.

    Give a later model these effects, since weights of evidence describe each column alone. After an
    edit without the whole table and the target, they are refused until `recount`.
    ``TableDiscretizer("joint", kinds="all")`` finds the same bins. There, a column with cuts or a
    method of its own keeps its bins, and gets terms in the same model.

    Parameters
    ----------
    penalty
        The log-likelihood that one more bin must gain. A larger one gives fewer bins. On a large
        table, a bin must also gain 0.02% of what all the columns explain.
    trend
        How a column's terms move as its value grows: ``"ascending"``, ``"descending"``,
        ``"auto"`` (the better of those), ``"peak"``, ``"valley"`` or ``"unimodal"`` (at most
        one turn). One for all columns, or a dict by column. Unordered categories have none.

    Examples
    --------
    The second column only blurs the first, and the third is noise.

    >>> import numpy as np
    >>> x, blur, noise = np.random.default_rng(0).integers(0, 10, (3, 2000))
    >>> X, y = np.column_stack([x, x + blur, noise]), 10.5 * (x >= 4)
    >>> joint = JointDiscretizer(encode="effect").fit(X, y)
    >>> [cuts.tolist() for cuts in joint.cuts_]
    [[3.5], [], []]
    >>> (joint.intercept_ + joint.transform([[0, 0, 0], [9, 9, 0]]).sum(axis=1)).round(1).tolist()
    [0.0, 10.5]
    """

    _method = "joint"
    _is_joint = True
    _has_auto_size = True

    penalty: float = 0.1
    trend: Trend | Mapping[Any, Trend | None] | None = None
    _: KW_ONLY
    encode: CrispEncode | Literal["effect"] = "ordinal"  # type: ignore[assignment]

    def _takes(self) -> Takes:
        return "either"

    def _read_schema(self, source: Source) -> Schema:
        return source.mixed_schema().all_binned()

    def _plan(self, schema: Schema) -> Plan:
        listed = zip(schema.names, schema.kinds, strict=True)
        kinds, special = {name: KINDS[held or "number"] for name, held in listed}, self.special
        if special is not None and check.per_column("special", special, schema.names)[0] is special:
            special = shared_out(special, schema, kinds)
        return Plan(type(self).__name__, schema, self._recipes(kinds, special), self.n_jobs)

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        cells = cell_spec(self._limits())
        return [LEVELS if kind == "category" else cells for kind in kinds.values()]

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        shared = {
            "penalty": check.real("penalty", self.penalty, 0, 1e100),
            "limits": self._limits(),
        }
        trends = [self.trend] * len(names)
        if isinstance(self.trend, Mapping):
            trends = check.per_column("trend", self.trend, names)
        for trend in trends:
            if trend is not None:
                check.choice("trend", trend, get_args(Trend))
        setups = {t: self._setup()._replace(joint=shared | {"trend": t}) for t in set(trends)}
        return [setups[trend] for trend in trends]
