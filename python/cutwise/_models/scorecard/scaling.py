"""From a model's log-odds to a card's points."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from cutwise._additive.card import Card, Scale, is_light, was_seen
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
    base = scale.offset - scale.factor * float(model.intercept[0])
    dropped: dict[str, str] = {}
    offsets: dict[str, Floats] = {}
    for name, term in model.by_name.items():
        bins = binning.partitions[name]
        is_seen = was_seen(bins)
        exact = np.where(is_seen, -scale.factor * term.values, 0.0)
        printed = exact.round() if is_integer else exact
        if np.ptp(printed[is_seen]) > 1e-9 * scale.pdo:
            offsets[name] = printed
            continue
        base += np.average(exact, weights=bins.known_counts("a scorecard").sum(axis=1))
        is_rounded_off = np.ptp(exact[is_seen]) > 1e-9 * scale.pdo
        dropped[name] = "its points all round to the same" if is_rounded_off else NO_EVIDENCE
    if not offsets:
        # Even a card that knows nothing needs a line on which to print its one score.
        name = min(binning.partitions, key=lambda name: binning.kinds[name] == "category")
        offsets[name] = np.zeros(binning.partitions[name].n_codes)
    neutral = dict(zip(offsets, _shares(base, len(offsets), is_integer), strict=True))
    points, best = {}, {}
    for name, offset in offsets.items():
        bins = binning.partitions[name]
        is_seen = was_seen(bins)
        lacking = offset[is_seen].min() if unseen == "worst" else 0.0
        points[name] = (neutral[name] + np.where(is_seen, offset, lacking))[bins.applied_codes]
        best[name] = _baseline(bins, points[name])
    scoring = scoring_bins(binning, points)
    return Card(scoring, in_points(scoring, points), scale, neutral, unseen, best), dropped


def _baseline(bins: Bins, points: Floats) -> float:
    """A few missing values that happened to be safe must not give everyone else a reason."""
    is_solid = was_seen(bins) & ~is_light(bins)
    return float(points[is_solid if is_solid.any() else was_seen(bins)].max())


def _shares(base: float, n_columns: int, is_integer: bool) -> list[float]:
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
