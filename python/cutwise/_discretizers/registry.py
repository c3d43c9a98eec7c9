"""Every method by name, with its place in the taxonomy of discretizers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from cutwise import _parameters as check
from cutwise._discretizers import clinical, fuzzy, multivariate, supervised, unsupervised
from cutwise._discretizers.base import Discretizer, Traits, traits_of
from cutwise._pickling import pickled_as


@pickled_as("MethodInfo")
@dataclass(frozen=True)
class MethodInfo:
    """Where a method stands among discretizers, with its default parameters.

    Attributes
    ----------
    discretizer
        The estimator class.
    search
        Whether it cuts intervals, joins them, or places all cuts at once.
    measure
        What it optimises.
    stop
        What ends the search.
    scope
        ``"local"`` if it decides on a cut from part of the rows alone.

    Examples
    --------
    >>> chi2 = methods()["chi2"]
    >>> chi2.search, chi2.supervised, chi2.multivariate
    ('merging', True, True)
    """

    discretizer: type[Discretizer]
    search: Literal["splitting", "merging", "direct"]
    measure: str
    stop: str
    scope: Literal["global", "local"] = "global"

    @property
    def name(self) -> str:
        """The name that selects the method."""
        return str(self._traits.name)

    @property
    def supervised(self) -> bool:
        """Whether it needs a target."""
        return self._traits.supervised

    @property
    def fuzzy(self) -> bool:
        """Whether it gives fuzzy sets."""
        return self._traits.sets is not None

    @property
    def picks_n_bins(self) -> bool:
        """Whether it finds the number of bins itself."""
        return not {"n_bins", "cuts"} & example_of(self).get_params().keys()

    @property
    def dynamic(self) -> bool:
        """Whether it runs inside a learner, rather than before one."""
        return self._traits.is_joint

    @property
    def multivariate(self) -> bool:
        """Whether it weighs columns jointly, rather than one at a time."""
        return self._traits.is_multivariate

    @cached_property
    def _traits(self) -> Traits:
        return traits_of(example_of(self))


def example_of(method: MethodInfo) -> Discretizer:
    """With its default parameters."""
    is_fixed = method.discretizer is unsupervised.FixedDiscretizer
    required: dict[str, Any] = {"cuts": []} if is_fixed else {}
    return method.discretizer(**required)


_REGISTRY = [
    MethodInfo(unsupervised.EqualWidthDiscretizer, "direct", "range", "n_bins"),
    MethodInfo(unsupervised.EqualFrequencyDiscretizer, "direct", "weight per bin", "n_bins"),
    MethodInfo(unsupervised.KMeansDiscretizer, "direct", "sum of squares", "n_bins"),
    MethodInfo(unsupervised.FixedDiscretizer, "direct", "none", "the given cuts"),
    MethodInfo(multivariate.HarteminkDiscretizer, "merging", "mutual information", "n_bins"),
    MethodInfo(supervised.MDLPDiscretizer, "splitting", "entropy", "description length", "local"),
    MethodInfo(supervised.GiniDiscretizer, "splitting", "Gini gain", "relative gain"),
    MethodInfo(supervised.CAIMDiscretizer, "splitting", "CAIM", "score stops rising"),
    MethodInfo(supervised.CACCDiscretizer, "splitting", "CACC", "score stops rising"),
    MethodInfo(supervised.AmevaDiscretizer, "splitting", "χ² per bin", "score stops rising"),
    MethodInfo(supervised.ChiSplitDiscretizer, "splitting", "χ² of two sides", "alpha", "local"),
    MethodInfo(supervised.CorrelationDiscretizer, "splitting", "Cramér's V", "V falls", "local"),
    MethodInfo(supervised.ChiMergeDiscretizer, "merging", "χ² of a pair", "alpha"),
    MethodInfo(multivariate.Chi2Discretizer, "merging", "χ² of a pair", "max_inconsistency"),
    MethodInfo(supervised.KhiopsDiscretizer, "merging", "χ² of the table", "p-value rises"),
    MethodInfo(supervised.MODLDiscretizer, "merging", "posterior probability", "no move improves"),
    MethodInfo(supervised.OneRDiscretizer, "merging", "majority class", "min_majority", "local"),
    MethodInfo(supervised.MonotonicDiscretizer, "direct", "information value", "the optimum"),
    MethodInfo(supervised.VarianceDiscretizer, "direct", "squared error", "penalised likelihood"),
    MethodInfo(
        multivariate.JointDiscretizer, "direct", "the model's likelihood", "penalty per bin"
    ),
    MethodInfo(clinical.LogRankDiscretizer, "splitting", "log-rank statistic", "alpha", "local"),
    MethodInfo(clinical.YoudenDiscretizer, "direct", "Youden's index", "one cut"),
    MethodInfo(fuzzy.MuFCMDiscretizer, "direct", "distance per fuzzy deviation", "convergence"),
    MethodInfo(fuzzy.FCMDiscretizer, "direct", "fuzzy sum of squares", "convergence"),
    MethodInfo(fuzzy.MixtureDiscretizer, "direct", "likelihood", "convergence"),
    MethodInfo(fuzzy.FuzzyCutDiscretizer, "splitting", "the crisp method's", "likewise", "local"),
]


def methods() -> dict[str, MethodInfo]:
    """Every method by name.

    Examples
    --------
    >>> [name for name, method in methods().items() if method.fuzzy]
    ['mufcm', 'fcm', 'mixture', 'fuzzy-cut']
    >>> methods()["mdlp"].discretizer(max_bins=4)
    MDLPDiscretizer(max_bins=4)
    """
    return {method.name: method for method in _REGISTRY}


def make_discretizer(name: str, **parameters: Any) -> Discretizer:
    """The named method's estimator. A parameter that it lacks is refused by name."""
    method = methods()[check.choice("method", name, methods())]
    known = refuse_unknown(example_of(method), parameters)
    if "cuts" in known and "cuts" not in parameters:
        raise TypeError(f"method {name!r} needs the parameter 'cuts', a list of numbers")
    return method.discretizer(**parameters)


def refuse_unknown(method: Discretizer, parameters: Iterable[str]) -> list[str]:
    """Returns the parameters that the method has."""
    known = list(method.get_params(deep=False))
    if unknown := [name for name in parameters if name not in known]:
        raise TypeError(
            f"method {traits_of(method).name!r} has no parameter {unknown[0]!r}. "
            f"It takes {', '.join(known)}."
        )
    return known
