"""Compare discretizers by the score of a classifier that is trained on their output."""

from cutwise.study._compare import compare
from cutwise.study._ranks import HolmTest, Ranking, SignedRanks, friedman, wilcoxon
from cutwise.study._results import Comparison, Result

__all__ = [
    "Comparison",
    "HolmTest",
    "Ranking",
    "Result",
    "SignedRanks",
    "compare",
    "friedman",
    "wilcoxon",
]
