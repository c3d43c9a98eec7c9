"""From a model's log-odds to a card's points."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.card import FULL_ROWS, Card, Scale, is_light, was_seen
from cutwise._additive.family import family_of
from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._encodings.lookups import Ordinal
from cutwise._models.scorecard.selection import NO_EVIDENCE
from cutwise._types import Floats


def scaled(
    binning: Binning, model: AdditiveModel, scale: Scale, is_integer: bool, unseen: str
) -> tuple[Card, dict[str, str]]:
    """The card, and why each of the model's terms that does not score is dropped."""
    base = scale.score_at(float(model.intercept[0]))
    dropped: dict[str, str] = {}
    # Each term's points, less its neutral ones.
    offsets: list[Term] = []
    for term in model.terms:
        if term.is_main:
            term = _counted(term.name, binning.partitions[term.name], term.values)
        assert term.weights is not None
        has_rows = term.weights > 0
        exact = np.where(_in_all_axes(term, was_seen), -scale.factor * term.values, 0.0)
        printed = exact.round() if is_integer else exact
        if np.ptp(printed[has_rows]) > 1e-9 * scale.pdo:
            offsets.append(replace(term, values=printed))
            continue
        base += np.average(exact, weights=term.weights)
        is_rounded_off = np.ptp(exact[has_rows]) > 1e-9 * scale.pdo
        dropped[term.name] = "its points all round to the same" if is_rounded_off else NO_EVIDENCE
    used = {column for term in offsets for column in term.columns}
    # A column may score in pairs alone.
    dropped = {name: reason for name, reason in dropped.items() if name not in used}
    if not offsets:
        # Even a card that knows nothing needs a line on which to print its one score.
        name = min(binning.partitions, key=lambda name: binning.kinds[name] == "category")
        bins = binning.partitions[name]
        offsets.append(_counted(name, bins, np.zeros(bins.n_codes)))
        used = {name}
    scoring = scoring_bins(binning, [name for name in binning.partitions if name in used])
    terms, neutral, best = [], {}, {}
    for term, share in zip(offsets, shares_of(base, len(offsets), is_integer), strict=True):
        points = share + _for_all_codes(term, is_integer, unseen)
        axes = (scoring.partitions[term.name],) if term.is_main else term.bins
        terms.append(replace(term, bins=axes, values=points))
        neutral[term.name], best[term.name] = share, _baseline(terms[-1])
    in_scale = AdditiveModel(tuple(terms), np.zeros(1), model.family)
    return Card(scoring, in_scale, scale, neutral, unseen, best), dropped


def _counted(name: str, bins: Bins, values: Floats) -> Term:
    """A main term, with the training rows that its bins have counted."""
    counts = bins.known_counts("a scorecard")
    return Term((name,), (bins,), values, counts.sum(axis=1), counts[:, bins.event or 0].copy())


def _in_all_axes(term: Term, holds: Callable[[Bins], NDArray[np.bool_]]) -> NDArray[np.bool_]:
    """For each cell, whether it holds for all of its codes."""
    return reduce(np.logical_and.outer, map(holds, term.bins))


def _for_all_codes(offsets: Term, is_integer: bool, unseen: str) -> Floats:
    """With the codes that training lacked, and those that have joined another.

    In a pair, a value that says nothing leaves what the other column says.
    """
    assert offsets.weights is not None
    values = offsets.values.copy()
    for axis, bins in enumerate(offsets.bins):
        lines, is_seen = np.moveaxis(values, axis, 0), was_seen(bins)
        if unseen == "worst":
            lines[~is_seen] = lines[is_seen].min(axis=0)
        elif not offsets.is_main:
            weights = np.moveaxis(offsets.weights, axis, 0)
            weights = np.where(weights.any(axis=0), weights, weights.sum(axis=1, keepdims=True))
            means = np.average(lines, axis=0, weights=weights)
            lines[~is_seen] = means.round() if is_integer else means
    return values[np.ix_(*(bins.applied_codes for bins in offsets.bins))]


def _baseline(points: Term) -> float:
    """A few missing values that happened to be safe must not give everyone else a reason.

    Nor may a cell of a pair that only a few rows reach.
    """
    assert points.weights is not None
    has_rows = points.weights > 0
    is_solid = has_rows & _in_all_axes(points, lambda bins: ~is_light(bins))
    if not points.is_main:
        n_rows = points.bins[0].effective_counts("a scorecard").sum()
        is_solid &= points.weights / points.weights.sum() * n_rows * (1 + 1e-9) >= FULL_ROWS
    return float(points.values[is_solid if is_solid.any() else has_rows].max())


def shares_of(base: float, n_columns: int, is_integer: bool) -> list[float]:
    """The columns share the intercept, so that a score is a sum of printed points and no more."""
    if not is_integer:
        return [base / n_columns] * n_columns
    share, left = divmod(round(base), n_columns)
    return [float(share + 1 if at < left else share) for at in range(n_columns)]


def scoring_bins(
    binning: Binning, names: Iterable[str], inputs: tuple[str, ...] | None = None
) -> Binning:
    """Just these columns, as crisp bins. A missing value always gets a code, unless refused.

    ``inputs`` are the card's features, of which its stored bins may have only some.
    """
    schema, partitions, setups = binning.schema, {}, {}
    if inputs is not None and inputs != schema.names:
        whole = () if inputs == schema.selected_from else schema.selected_from
        schema = replace(schema, names=inputs, selected_from=whole, kinds=())
    for name in names:
        setup = binning.setups[name]
        missing = "bin" if setup.encoding.missing == "propagate" else setup.encoding.missing
        partitions[name] = replace(binning.partitions[name], sets=None, terms=None)
        setups[name] = setup.encoded_by(Ordinal(missing))._replace(sets=None, joint=None)
    return Binning("Scorecard", schema, partitions, setups, binning.n_jobs)


def in_points(scoring: Binning, points: Mapping[str, Floats]) -> AdditiveModel:
    """A card's model, from the points of each code of its `scoring_bins`."""
    mains = [Term((name,), (scoring.partitions[name],), values) for name, values in points.items()]
    first = next(iter(scoring.partitions.values()))
    return AdditiveModel(tuple(mains), np.zeros(1), family_of(first.outcome, first.event))
