"""Statistics of the counts in some bins. Each has a value per code, unless it is a summary."""

import numpy as np
from scipy.special import chdtrc, rel_entr

from cutwise._additive.model import Term
from cutwise._bins.base import Bins, pool
from cutwise._data.survival import relative_rates
from cutwise._data.weights import RowWeights
from cutwise._reports.survival import concordance
from cutwise._types import Floats

_CHANCE_LEVEL = 0.001


def divergence_terms(first: Floats, second: Floats) -> Floats:
    """(p − q) ln(p / q) for the shares of two sets of counts.

    The sum is the stability index of two samples. They count rows, since a count of 0 is taken
    as 0.5. An empty code adds nothing.
    """
    p, q = (np.where(counts > 0, counts, 0.5) / counts.sum() for counts in (first, second))
    return np.where(first + second > 0, (p - q) * np.log(p / q), 0.0)


def in_rows(counts: Floats, row_weights: RowWeights) -> Floats:
    """The weight of each code, scaled so that all add up to the effective size, (Σw)² / Σw²."""
    weights = counts.sum(axis=1)
    if row_weights is None:
        return weights
    if len(row_weights) == 1:
        return weights / row_weights[0]
    return weights / np.average(row_weights, weights=counts.sum(axis=0))


def are_unlike(counts: Floats) -> bool:
    """Whether the columns of these counts differ in their shares by more than chance gives.

    It is the likelihood-ratio test of independence, at a level that a long report can afford.
    """
    n_free = np.count_nonzero(counts.any(axis=1)) - 1
    statistic = 2 * np.log(2) * counts.sum() * information_gain(counts)
    return bool(n_free and chdtrc(n_free, statistic) < _CHANCE_LEVEL)


def information_values(bins: Bins) -> Floats:
    """(share of non-events − share of events) × weight of evidence, with the same 0.5."""
    counts = bins.effective_counts("information value")
    woe = bins.woe
    if not woe.any():
        return np.zeros(len(woe))
    shares = np.where(counts > 0, counts, 0.5) / counts.sum(axis=0)
    return np.abs((shares[:, 0] - shares[:, 1]) * woe)


def event_rates(counts: Floats, event: int) -> Floats:
    """NaN for an empty row."""
    with np.errstate(invalid="ignore"):
        return counts[:, event] / counts.sum(axis=1)


def information_gain(counts: Floats) -> float:
    """The mutual information of code and class, in bits."""
    joint = counts / counts.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(0.0, float(rel_entr(joint, independent).sum() / np.log(2)))


def strength(bins: Bins) -> tuple[str, float | None]:
    """How much the codes tell about the target, by the measure that suits it."""
    stats = bins.applied_stats
    assert stats is not None
    if bins.continuous:
        # The share of the target's variance that lies between the codes.
        total = pool(stats, [0] * len(stats), 1, continuous=True)[0, 2]
        return "r2", max(0.0, float(1 - stats[:, 2].sum() / total)) if total else 0.0
    if bins.outcome.has_times:
        return "concordance", concordance(stats)
    if bins.event is None:
        return "gain", information_gain(stats)
    has_both = stats.any(axis=0).all()
    return "iv", float(information_values(bins).sum()) if has_both else None


def rates(bins: Bins) -> Floats | None:
    """The event rate, the mean or the relative rate, if there is one. NaN for an empty code."""
    stats = bins.applied_stats
    assert stats is not None
    if bins.continuous:
        return np.where(stats[:, 0] > 0, stats[:, 1], np.nan)
    if bins.outcome.has_times:
        return relative_rates(stats)
    return None if bins.event is None else event_rates(stats, bins.event)


def accuracy(bins: Bins) -> dict[str, float]:
    """Of two bins as a diagnostic test. It is empty for any other bins."""
    if bins.n_bins != 2 or bins.event is None or bins.applied_counts is None:
        return {}
    counts = bins.applied_counts[:2]
    if not counts.any(axis=0).all():
        return {}
    shares, positive = counts / counts.sum(axis=0), positive_side(counts, bins.event)
    return {
        "sensitivity": float(shares[positive, bins.event]),
        "specificity": float(shares[1 - positive, 1 - bins.event]),
    }


def positive_side(counts: Floats, event: int) -> int:
    """Of two rows of class weights, the one with the higher event rate."""
    return int(counts[1, event] * counts[0].sum() > counts[0, event] * counts[1].sum())


def spread(term: Term) -> float:
    """The standard deviation of a column's term over the training rows."""
    (bins,) = term.bins
    weights = bins.known_counts("a spread").sum(axis=1)
    deviations = term.values - np.average(term.values, axis=0, weights=weights)
    return float(np.sqrt(np.average(deviations**2, axis=0, weights=weights).mean()))


def directions(means: Floats) -> Floats:
    """1, 0 or −1 for each step from one mean to the next."""
    steps = np.diff(means)
    # Sums of fractional weights make equal means differ in their last digits.
    return np.sign(steps) * (np.abs(steps) > 1e-12 * np.abs(means).max(initial=0))


def trend(bins: Bins, means: Floats) -> str | None:
    """How a value per code moves from bin to bin. Groups are listed by rate, which is no trend."""
    if bins.kind == "category":
        return None
    has_rows = bins.known_counts("a trend")[: bins.n_bins].any(axis=1)
    signs = directions(means[: bins.n_bins][has_rows])
    if not len(signs := signs[signs != 0]):
        return "flat"
    n_turns = np.count_nonzero(np.diff(signs))
    if n_turns == 0:
        return "ascending" if signs[0] > 0 else "descending"
    if n_turns == 1:
        return "peak" if signs[0] > 0 else "valley"
    return "mixed"


def known_counts(name: str, bins: Bins) -> Floats:
    if bins.applied_counts is None:
        raise ValueError(
            f"column {name!r} has no counts, because its bins were edited without data. "
            "Pass X and y to the edit, or call recount(X, y)."
        )
    return bins.applied_counts
