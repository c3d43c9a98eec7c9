"""Statistics of a partition's counts. Each has a value per code, unless it is a summary."""

import numpy as np
from scipy.special import rel_entr

from cutwise._partition.partition import Partition
from cutwise._types import Floats


def divergence_terms(first: Floats, second: Floats) -> Floats:
    """(p − q) ln(p / q) for the shares of two sets of counts.

    The sum is the information value of two classes, or the stability index of two samples.
    As in the weight of evidence, a count of 0 is taken as 0.5. An empty row adds nothing.
    """
    p, q = (np.where(counts > 0, counts, 0.5) / counts.sum() for counts in (first, second))
    return np.where(first + second > 0, (p - q) * np.log(p / q), 0.0)


def information_values(counts: Floats) -> Floats:
    return divergence_terms(counts[:, 0], counts[:, 1])


def event_rates(counts: Floats, event: int) -> Floats:
    """NaN for an empty row."""
    with np.errstate(invalid="ignore"):
        return counts[:, event] / counts.sum(axis=1)


def information_gain(counts: Floats) -> float:
    """The mutual information of code and class, in bits."""
    joint = counts / counts.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(0.0, float(rel_entr(joint, independent).sum() / np.log(2)))


def trend(counts: Floats, event: int) -> str:
    """How the event rate moves over the rows that are not empty."""
    rates = event_rates(counts, event)
    steps = np.diff(rates[~np.isnan(rates)])
    # Sums of fractional weights make equal rates differ in their last digits.
    signs = np.sign(steps[np.abs(steps) > 1e-12])
    if not len(signs):
        return "flat"
    n_turns = np.count_nonzero(np.diff(signs))
    if n_turns > 1:
        return "mixed"
    return (("descending", "ascending"), ("valley", "peak"))[n_turns][int(signs[0] > 0)]


def known_counts(name: str, partition: Partition) -> Floats:
    if partition.counts is None:
        raise ValueError(
            f"column {name!r} has no counts, because its cuts were edited without data. "
            "Pass X and y to the edit, or call recount(X, y)."
        )
    return partition.counts
