"""The table that a comparison returns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from cutwise import _parameters as check
from cutwise._pickling import pickled_as
from cutwise._reports.report import printable
from cutwise._types import Floats
from cutwise.study._ranks import Ranking, SignedRanks, aligned, friedman, wilcoxon

Protocol = Literal["held-out", "optimistic-loo"]

_CAPTIONS = {
    "held-out": "Held-out accuracy in percent: everything is refitted inside each fold.",
    "optimistic-loo": "The network's own leave-one-out accuracy in percent. It is optimistic: "
    "the bins, the ranking and the pruning saw every row.",
}


@pickled_as("study.Result")
@dataclass(frozen=True, eq=False)
class Result:
    """One method, bin count and classifier on one data set. Figures are means over the fits.

    Attributes
    ----------
    data, method, classifier, scoring
        Their names.
    n_bins
        The number of bins asked for, or None if the method has no such parameter.
    protocol
        How the accuracy was measured.
    accuracy
        The share of rows that were classified rightly, whatever the scoring.
    std
        The standard deviation of ``scores``, or NaN if there is only one.
    n_intervals
        The bins of all columns together. NaN if the method does not tell.
    inconsistency
        The share of training rows outside the commonest class of the rows that share all
        their bins.
    discretizer_seconds, classifier_seconds
        The time that one fit of each took.
    scores
        The scores, with a row for each repeat and a column for each fold.
    error
        None, or why a fit failed. The means are then NaN, as are the scores from that fold on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cutwise.study import compare
    >>> (row,) = compare(load_iris(return_X_y=True), "width", n_bins=3, classifier="tree", cv=5)
    >>> row.method, row.n_intervals, row.scores.shape
    ('width', 12.0, (1, 5))
    """

    data: str
    method: str
    n_bins: int | None
    protocol: Protocol
    accuracy: float
    std: float
    n_intervals: float
    inconsistency: float
    discretizer_seconds: float
    classifier_seconds: float
    scores: Floats = field(repr=False)
    classifier: str = "opelm"
    scoring: str = "accuracy"
    error: str | None = None

    @property
    def score(self) -> float:
        """The mean of ``scores``."""
        return float(self.scores.mean())


@pickled_as("study.Comparison")
@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`. Print it for a table, or iterate over its rows.

    Attributes
    ----------
    results
        A `Result` for each data set, classifier, method and bin count.
    left_out
        The data set, name and reason of each column of numbers that is an identifier or the target.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cutwise.study import compare
    >>> iris = load_iris(return_X_y=True)
    >>> table = compare(iris, ["width", "mdlp"], n_bins=2, classifier="tree", cv=5)
    >>> max(table, key=lambda row: row.score).method
    'mdlp'
    """

    results: tuple[Result, ...]
    left_out: tuple[tuple[str, str, str], ...] = ()

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """A table with every field of `Result`, and ``score`` in place of ``scores``."""
        check.choice("library", library, ["pandas", "polars", "pyarrow"])
        names = ["score" if figure.name == "scores" else figure.name for figure in fields(Result)]
        columns = {name: [getattr(result, name) for result in self] for name in names}
        return nw.from_dict(columns, backend=library).to_native()

    def wilcoxon(
        self, first: str, second: str, *, n_bins: int | None = None, classifier: str | None = None
    ) -> SignedRanks:
        """The Wilcoxon signed-rank test between two methods.

        With several data sets, each gives one pair of scores. With one, each fold does;
        folds share their training rows, so that p-value is too small and only a guide.

        Parameters
        ----------
        first, second
            The methods' names. ``wins`` counts for the first.
        n_bins
            Which bin count to take, for methods that were run with several.
        classifier
            Which classifier's results to take, if there are several.
        """
        results = self._with_classifier(classifier)
        return wilcoxon(
            _scores(results, "first", first, n_bins), _scores(results, "second", second, n_bins)
        )

    def friedman(
        self, *, classifier: str | None = None, control: str | None = None, alpha: float = 0.05
    ) -> Ranking:
        """Rank the methods over the data sets, with Friedman's test and Holm's.

        A method that was run with several bin counts is ranked once for each, under a name such
        as ``"width (5)"``. A result that failed ranks last on its data set.
        ``classifier`` is as in `wilcoxon`, and the other parameters as in `cutwise.study.friedman`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris, load_wine
        >>> from cutwise.study import compare
        >>> data = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
        >>> table = compare(data, ["mdlp", "width"], n_bins=2, classifier="tree", cv=3)
        >>> table.friedman().ranks
        {'mdlp': 1.0, 'width': 2.0}
        """
        results = self._with_classifier(classifier)
        runs = {(result.method, result.n_bins) for result in results}
        n_counts = Counter(method for method, _ in runs)
        scores: dict[str, dict[str, float]] = {}
        for result in results:
            name = result.method
            if n_counts[name] > 1:
                name += f" ({result.n_bins})"
            if result.data in scores.setdefault(name, {}):
                raise ValueError(f"there are two results of {name!r} on {result.data!r}")
            scores[name][result.data] = result.score
        data_sets = dict.fromkeys(result.data for result in results)
        table = {
            name: [by_data.get(data, np.nan) for data in data_sets]
            for name, by_data in scores.items()
        }
        return friedman(table, control=control, alpha=alpha)

    def _with_classifier(self, classifier: str | None) -> list[Result]:
        names = dict.fromkeys(result.classifier for result in self)
        if classifier is None and len(names) == 1:
            return list(self)
        check.choice("classifier", classifier, names)
        return [result for result in self if result.classifier == classifier]

    def __repr__(self) -> str:
        first = self.results[0]
        has_several = len({result.classifier for result in self}) > 1
        names = ["data", "classifier", "method"] if has_several else ["data", "method"]
        columns = [_figures(result) for result in self]
        rows = [
            [*(getattr(result, name) for name in names), *figures.values()]
            for result, figures in zip(self, columns, strict=True)
        ]
        lines = [_CAPTIONS[first.protocol], *aligned([[*names, *columns[0]], *rows], len(names))]
        for result in self:
            if result.error is not None:
                where = ", ".join(getattr(result, name) for name in names)
                bins = f", {result.n_bins} bins" if result.n_bins else ""
                lines.append(printable(f"Failed: {where}{bins}: {result.error}"))
        for data, column, reason in self.left_out:
            lines.append(printable(f"Left out of {data}: {column!r}, as {reason}."))
        return "\n".join(lines)


def _scores(results: list[Result], parameter: str, method: str, n_bins: int | None) -> Floats:
    check.choice(parameter, method, dict.fromkeys(result.method for result in results))
    results = [result for result in results if result.method == method]
    counts = list(dict.fromkeys(result.n_bins for result in results))
    if counts != [None] and (n_bins is not None or len(counts) > 1):
        if n_bins not in counts:
            raise ValueError(check.refusal("n_bins", f"one of {counts} for {method!r}", n_bins))
        results = [result for result in results if result.n_bins == n_bins]
    for result in results:
        if result.error is not None:
            raise ValueError(f"{method!r} has no score on {result.data!r}. {result.error}")
    if len(results) == 1:
        return results[0].scores.ravel()
    return np.array([result.score for result in results])


def _figures(result: Result) -> dict[str, str]:
    def number(value: float, decimals: int) -> str:
        return "-" if np.isnan(value) else f"{value:.{decimals}f}"

    # Other scores need not be shares, so they are not printed in percent.
    scores = {"std": number(100 * result.std, 2)}
    if result.scoring != "accuracy":
        scores = {result.scoring: number(result.score, 4), "std": number(result.std, 4)}
    return {
        "bins": str(result.n_bins or "-"),
        "accuracy": "failed" if result.error else number(100 * result.accuracy, 2),
        **scores,
        "intervals": number(result.n_intervals, 1),
        "inconsistency": number(100 * result.inconsistency, 2),
        "discretizer ms": number(1000 * result.discretizer_seconds, 1),
        "classifier ms": number(1000 * result.classifier_seconds, 1),
    }
