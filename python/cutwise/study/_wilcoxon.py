"""The Wilcoxon signed-rank test, in the form that papers print it."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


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
    return SignedRanks(
        wins,
        losses,
        ties,
        statistic=float(default.statistic),
        pvalue=float(default.pvalue),
        z=float(normal.zstatistic),
        pvalue_normal=float(normal.pvalue),
    )
