"""Tests on ranks, as papers print them: Wilcoxon's of two methods, and Friedman's of several."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from cutwise import _parameters as check
from cutwise._pickling import pickled_as
from cutwise._plots.canvas import distinct
from cutwise._plots.on_axes import axes_or_new, literal
from cutwise._reports.report import printable
from cutwise._types import Floats


@pickled_as("study.SignedRanks")
@dataclass(frozen=True)
class SignedRanks:
    """The outcome of a two-sided Wilcoxon signed-rank test.

    Attributes
    ----------
    wins, losses, ties
        The number of pairs in which the first score is greater, less, or the same.
    statistic
        The lesser of the two sums of ranks.
    pvalue
        SciPy's default p-value, which is exact for few pairs.
    z, pvalue_normal
        The normal approximation, without a continuity correction. ``z`` is never positive.

    Examples
    --------
    >>> test = wilcoxon([90, 85, 70, 99], [88, 86, 70, 95])
    >>> test.wins, test.losses, test.ties, test.statistic
    (2, 1, 1, 1.0)
    """

    wins: int
    losses: int
    ties: int
    statistic: float
    pvalue: float
    z: float
    pvalue_normal: float


def wilcoxon(first: ArrayLike, second: ArrayLike) -> SignedRanks:
    """Test whether two lists of paired scores differ, with `scipy.stats.wilcoxon`.

    Tied pairs are left out of the ranks. If all are tied, the p-value is 1.

    Examples
    --------
    >>> test = wilcoxon([96, 95, 83, 99, 93, 98], [94, 92, 77, 85, 92, 94])
    >>> test.wins, round(test.z, 3), test.pvalue
    (6, -2.201, 0.03125)
    """
    scores = [np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)]
    if scores[0].ndim != 1 or scores[0].shape != scores[1].shape or not len(scores[0]):
        raise ValueError(
            "first and second must be lists of scores of one length, got shapes "
            f"{scores[0].shape} and {scores[1].shape}"
        )
    if not np.isfinite(scores).all():
        raise ValueError("first and second must be finite, but hold NaN or infinity")
    # Equal accuracies, and equal differences, must not be told apart by rounding error.
    unit = np.abs(scores).max() or 1.0
    differences = np.round(scores[0] / unit - scores[1] / unit, 12)
    wins, losses = int(np.sum(differences > 0)), int(np.sum(differences < 0))
    ties = len(differences) - wins - losses
    differences = differences[differences != 0]
    if not len(differences):
        return SignedRanks(wins, losses, ties, statistic=0.0, pvalue=1.0, z=0.0, pvalue_normal=1.0)
    with warnings.catch_warnings():
        # Before 1.15 SciPy warns of the approximation for few pairs, which is labelled as one.
        warnings.filterwarnings("ignore", "Sample size too small")
        normal = stats.wilcoxon(differences, method="approx")
        default = stats.wilcoxon(differences)
    statistic, pvalue, z = float(default.statistic), float(default.pvalue), float(normal.zstatistic)
    return SignedRanks(wins, losses, ties, statistic, pvalue, z, float(normal.pvalue))


@pickled_as("study.HolmTest")
@dataclass(frozen=True)
class HolmTest:
    """One method against the control of a `Ranking`.

    Attributes
    ----------
    z
        The difference of their mean ranks, in standard errors. It is positive if the method
        ranks worse than the control.
    pvalue, pvalue_adjusted
        The two-sided p-value, before and after Holm's correction for testing every method.
    significant
        Whether both ``pvalue_adjusted`` and Friedman's p-value are at most ``alpha``.

    Examples
    --------
    >>> test = friedman({"a": [9, 8, 9, 7, 9], "b": [8, 7, 6, 5, 4]}).holm["b"]
    >>> round(test.z, 3), test.significant
    (2.236, True)
    """

    z: float
    pvalue: float
    pvalue_adjusted: float
    significant: bool


@pickled_as("study.Ranking")
@dataclass(frozen=True, repr=False)
class Ranking:
    """The outcome of `friedman`. Print it for a table.

    Attributes
    ----------
    ranks
        Each method's mean rank, from the best down. The best on a data set has rank 1.
    n_data_sets, n_failed
        The number of data sets, and of the scores that were NaN and so ranked last.
    statistic, pvalue
        Friedman's χ² with the correction for ties, as in `scipy.stats.friedmanchisquare`.
    statistic_uncorrected, f_statistic, f_pvalue
        The χ² without that correction, and Iman and Davenport's F from it, as Demšar has them.
    alpha
        The significance level.
    critical_difference
        The least difference of two mean ranks that Nemenyi's test finds significant.
    control, holm
        The method that the others are tested against, and a `HolmTest` for each of those.

    Examples
    --------
    >>> friedman({"a": [9, 8, 9, 7, 9], "b": [8, 9, 6, 5, 4], "c": [1, 2, 3, 4, 5]})
    Mean ranks over 5 data sets. Friedman's p = 0.041, critical difference 1.48.
    method  rank     z  Holm's p  against a
    a       1.20     -         -
    b       2.00  1.26      0.21
    c       2.80  2.53     0.023      worse
    """

    ranks: dict[str, float]
    n_data_sets: int
    n_failed: int
    statistic: float
    pvalue: float
    statistic_uncorrected: float
    f_statistic: float
    f_pvalue: float
    alpha: float
    critical_difference: float
    control: str
    holm: dict[str, HolmTest]

    def plot(self, ax: Any = None) -> Any:
        """Draw the critical-difference diagram, and return its axes. Needs the ``plot`` extra.

        A bar joins methods that Nemenyi's test cannot tell apart. If Friedman's test finds no
        difference, one bar joins them all. It draws on the matplotlib axes ``ax``, or a new figure.

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> ranking = friedman({"a": [9, 8, 9], "b": [8, 9, 6], "c": [1, 2, 3]})
        >>> ranking.plot(Figure().subplots()).get_xlabel()
        'mean rank over 3 data sets'
        """
        return _draw_ranks(ax, self)

    def __repr__(self) -> str:
        rows = [["method", "rank", "z", "Holm's p", f"against {self.control}"]]
        for name, rank in self.ranks.items():
            cells = ["-", "-", ""]
            if test := self.holm.get(name):
                verdict = ("worse" if test.z > 0 else "better") if test.significant else ""
                cells = [f"{test.z:.2f}", f"{test.pvalue_adjusted:.2g}", verdict]
            rows.append([name, f"{rank:.2f}", *cells])
        caption = (
            f"Mean ranks over {self.n_data_sets:,} data sets. Friedman's p = {self.pvalue:.2g}, "
            f"critical difference {self.critical_difference:.2f}."
        )
        lines = [caption, *aligned(rows, 1)]
        if self.n_failed:
            lines.append(f"Failures rank last, and there were {self.n_failed:,}.")
        return "\n".join(lines)


def friedman(
    scores: Mapping[str, ArrayLike], *, control: str | None = None, alpha: float = 0.05
) -> Ranking:
    """Rank methods on each data set, and test whether their mean ranks differ.

    Parameters
    ----------
    scores
        A dict from each method's name to its score on each data set, or a pandas table with a
        column for each method. Greater is better. NaN stands for a failure, and ranks last.
    control
        The method that Holm's test compares the others with. By default the best.
    alpha
        The significance level.

    Examples
    --------
    >>> ranking = friedman({"a": [9, 8, 9, 7], "b": [8, 9, 6, 5], "c": [1, 2, 3, 4]})
    >>> ranking.ranks, round(ranking.pvalue, 3)
    ({'a': 1.25, 'b': 1.75, 'c': 3.0}, 0.039)
    """
    names, table = _read_scores(scores)
    alpha = check.real("alpha", alpha, 1e-6, 1, "[)")
    n, k = table.shape
    ranks = stats.rankdata(-_comparable(table), axis=1)
    means = dict(sorted(zip(names, ranks.mean(axis=0).tolist(), strict=True), key=lambda p: p[1]))
    control = next(iter(means)) if control is None else check.choice("control", control, names)

    # Ranks are halves, so these sums are exact.
    centred = ranks - (k + 1) / 2
    between, spread = float(np.sum(centred.sum(axis=0) ** 2)), float(np.sum(centred**2))
    statistic = (k - 1) * between / spread if spread else 0.0
    pvalue = float(stats.chi2.sf(statistic, k - 1))
    uncorrected = 12 * between / (n * k * (k + 1))
    rest = n * (k - 1) - uncorrected
    f_statistic = (n - 1) * uncorrected / rest if rest > 0 else np.inf
    error = np.sqrt(k * (k + 1) / (6 * n))
    z = {name: (rank - means[control]) / error for name, rank in means.items() if name != control}
    return Ranking(
        ranks=means,
        n_data_sets=n,
        n_failed=int(np.isnan(table).sum()),
        statistic=statistic,
        pvalue=pvalue,
        statistic_uncorrected=uncorrected,
        f_statistic=f_statistic,
        f_pvalue=float(stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1))),
        alpha=alpha,
        critical_difference=float(stats.studentized_range.isf(alpha, k, np.inf) * error / 2**0.5),
        control=control,
        holm=_holm(z, alpha, may_differ=pvalue <= alpha),
    )


def _read_scores(scores: Any) -> tuple[list[str], Floats]:
    """The names, and a row of scores for each data set."""
    wanted = "a dict from each method's name to a list of its scores"
    try:
        names = [str(name) for name in scores]
        columns = [np.asarray(column, dtype=np.float64) for _, column in scores.items()]
    except (AttributeError, TypeError, ValueError):
        raise TypeError(check.refusal("scores", wanted, scores)) from None
    if len(names) < 2 or len(set(names)) < len(names):
        raise ValueError(f"ranks need two methods or more, of different names, got {names}")
    shapes = [column.shape for column in columns]
    if len(set(shapes)) > 1 or len(shapes[0]) != 1:
        raise ValueError(f"scores must be lists of one length, got the shapes {shapes}")
    if len(columns[0]) < 2:
        raise ValueError(f"ranks need two data sets or more, got {len(columns[0])}")
    if np.isinf(columns).any():
        raise ValueError("scores must be finite, or NaN for a failure, but hold infinity")
    return names, np.column_stack(columns)


def _comparable(table: Floats) -> Floats:
    """Equal scores must not be told apart by rounding error."""
    unit = np.abs(np.nan_to_num(table)).max(axis=1, keepdims=True)
    return np.nan_to_num(np.round(table / np.where(unit, unit, 1), 12), nan=-2)


def _holm(z: Mapping[str, float], alpha: float, *, may_differ: bool) -> dict[str, HolmTest]:
    tests, adjusted = {}, 0.0
    for step, name in enumerate(sorted(z, key=lambda name: -abs(z[name]))):
        pvalue = float(2 * stats.norm.sf(abs(z[name])))
        adjusted = min(1.0, max(adjusted, (len(z) - step) * pvalue))
        tests[name] = HolmTest(float(z[name]), pvalue, adjusted, may_differ and adjusted <= alpha)
    return {name: tests[name] for name in z}


def aligned(rows: Sequence[Sequence[str]], n_names: int) -> list[str]:
    """The first ``n_names`` columns stand to the left, and the figures to the right."""
    shown = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    pattern = "  ".join(f"{{:{'<' if i < n_names else '>'}{w}}}" for i, w in enumerate(widths))
    return [pattern.format(*row).rstrip() for row in shown]


# The critical-difference diagram. Its heights are in lines of text, downwards from the axis.
_BAR_STEP, _RULER_HEIGHT, _INCHES_PER_LINE = 0.45, -2.6, 0.22
_MAX_NAME_LENGTH, _MAX_TICKS = 28, 16


def _draw_ranks(ax: Any, ranking: Ranking) -> Any:
    ranks, difference = ranking.ranks, ranking.critical_difference
    reach = difference if ranking.pvalue <= ranking.alpha else np.inf
    values, k = list(ranks.values()), len(ranks)
    bars, n_left = alike_runs(values, reach), (k + 1) // 2
    top = _BAR_STEP * len(bars) + 1.1
    bottom = top + n_left - 0.3
    ax = axes_or_new(ax, 8, _INCHES_PER_LINE * (bottom - _RULER_HEIGHT + 3))
    margin = 0.03 * (k - 1)
    names = list(map(literal, distinct([*ranks], _MAX_NAME_LENGTH)))
    for at, (name, rank) in enumerate(zip(names, values, strict=True)):
        is_left = at < n_left
        line, end = (top + at, 1 - margin) if is_left else (top + k - 1 - at, k + margin)
        ax.plot([rank, rank, end], [0, line, line], color="0.45", linewidth=0.8)
        ax.annotate(
            f"{name}  {rank:.2f}" if is_left else f"{rank:.2f}  {name}",
            (end, line),
            xytext=(-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for at, (first, last) in enumerate(bars):
        ends = [values[first] - margin / 4, values[last] + margin / 4]
        ax.plot(ends, [0.6 + _BAR_STEP * at] * 2, color="C0", linewidth=3, gid="alike")
    # With few data sets the difference is longer than the axis.
    is_shown = difference <= k - 1
    if is_shown:
        ax.plot([1, 1 + difference], [_RULER_HEIGHT + 0.6] * 2, "|-", color="C0")
    caption = f"critical difference {difference:.2f}" + ("" if is_shown else ", beyond the axis")
    ax.text(1, _RULER_HEIGHT + 0.2, caption, color="C0", va="bottom", fontsize="small")

    ax.set(xlim=(1 - margin, k + margin), ylim=(bottom, _RULER_HEIGHT - 0.8), yticks=[])
    ax.set_xticks(range(1, k + 1, 1 + (k - 1) // _MAX_TICKS))
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set(position=("data", 0), bounds=(1, k))
    ax.set_xlabel(f"mean rank over {ranking.n_data_sets:,} data sets")
    return ax


def alike_runs(ranks: Sequence[float], reach: float) -> list[tuple[int, int]]:
    """The first and last place of each longest run whose ends are less than ``reach`` apart."""
    runs: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank < reach for other in ranks) - 1
        if last > (max(first, runs[-1][1]) if runs else first):
            runs.append((first, last))
    return runs
