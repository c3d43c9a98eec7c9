"""The table that a comparison returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from cutwise import _parameters as check
from cutwise._types import Floats
from cutwise.study._wilcoxon import SignedRanks, wilcoxon

Protocol = Literal["held-out", "optimistic-loo"]

_CAPTIONS = {
    "held-out": "Held-out accuracy in percent: everything is refitted inside each fold.",
    "optimistic-loo": "The network's own leave-one-out accuracy in percent. It is optimistic: "
    "the bins, the ranking and the pruning saw every row.",
}


@dataclass(frozen=True, eq=False)
class Result:
    """One method with one bin count on one data set. Figures are means over the fits.

    Attributes
    ----------
    data, method
        Their names.
    n_bins
        The number of bins asked for, or None if the method has no such parameter.
    protocol
        How the accuracy was measured.
    accuracy, std
        The mean and the standard deviation of ``scores``. One score has a ``std`` of NaN.
    n_intervals
        The bins of all columns together. NaN if the method does not tell.
    inconsistency
        The share of training rows outside the commonest class of the rows that share all
        their bins.
    discretizer_seconds, classifier_seconds
        The time that one fit of each took.
    scores
        The accuracies, as fractions, with a row for each repeat and a column for each fold.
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


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`. Print it for a table, or iterate over its rows."""

    results: tuple[Result, ...]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """A table with every field of `Result` but ``scores``."""
        check.choice("library", library, ["pandas", "polars", "pyarrow"])
        names = [column.name for column in fields(Result) if column.name != "scores"]
        columns = {name: [getattr(result, name) for result in self] for name in names}
        return nw.from_dict(columns, backend=library).to_native()

    def wilcoxon(self, first: str, second: str, *, n_bins: int | None = None) -> SignedRanks:
        """The Wilcoxon signed-rank test between two methods.

        With several data sets, each gives one pair of accuracies. With one, each fold does;
        folds share their training rows, so that p-value is too small and only a guide.

        Parameters
        ----------
        first, second
            The methods' names. ``wins`` counts for the first.
        n_bins
            Which bin count to take, for methods that were run with several.
        """
        return wilcoxon(
            self._scores("first", first, n_bins), self._scores("second", second, n_bins)
        )

    def _scores(self, parameter: str, method: str, n_bins: int | None) -> Floats:
        check.choice(parameter, method, dict.fromkeys(result.method for result in self))
        results = [result for result in self if result.method == method]
        counts = list(dict.fromkeys(result.n_bins for result in results))
        if counts != [None] and (n_bins is not None or len(counts) > 1):
            if n_bins not in counts:
                raise ValueError(check.refusal("n_bins", f"one of {counts} for {method!r}", n_bins))
            results = [result for result in results if result.n_bins == n_bins]
        if len(results) == 1:
            return results[0].scores.ravel()
        return np.array([result.accuracy for result in results])

    def __repr__(self) -> str:
        header = ["data", "method", "bins", "accuracy", "std", "intervals", "inconsistency"]
        rows = [[*header, "discretizer ms", "classifier ms"], *map(_cells, self)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pattern = "  ".join(f"{{:{'<' if i < 2 else '>'}{w}}}" for i, w in enumerate(widths))
        lines = [pattern.format(*row) for row in rows]
        return "\n".join([_CAPTIONS[self.results[0].protocol], *lines])


def _cells(result: Result) -> list[str]:
    def number(value: float, decimals: int) -> str:
        return "-" if np.isnan(value) else f"{value:.{decimals}f}"

    return [
        result.data,
        result.method,
        str(result.n_bins or "-"),
        number(100 * result.accuracy, 2),
        number(100 * result.std, 2),
        number(result.n_intervals, 1),
        number(100 * result.inconsistency, 2),
        number(1000 * result.discretizer_seconds, 1),
        number(1000 * result.classifier_seconds, 1),
    ]
