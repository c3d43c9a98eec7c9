"""From a model's log-odds to a card's points."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cutwise._additive.card import Card, Scale, is_light, was_seen
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._encodings.lookups import Effects
from cutwise._models.scorecard.model import Model
from cutwise._models.scorecard.selection import NO_EVIDENCE
from cutwise._types import Floats


def scaled(
    binning: Binning, model: Model, scale: Scale, is_integer: bool, unseen: str
) -> tuple[Card, dict[str, str]]:
    """The card, and why each binned column that does not score is dropped."""
    base, dropped = scale.offset - scale.factor * model.intercept, dict(model.dropped)
    offsets: dict[str, Floats] = {}
    for name, terms in model.terms.items():
        bins = binning.partitions[name]
        is_seen = was_seen(bins)
        exact = np.where(is_seen, -scale.factor * terms, 0.0)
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
    return Card(with_points(binning, points), scale, neutral, unseen, best), dropped


def _baseline(bins: Bins, points: Floats) -> float:
    """A few missing values that happened to be safe must not give everyone else a reason."""
    is_solid = was_seen(bins) & ~is_light(bins)
    return float(points[is_solid if is_solid.any() else was_seen(bins)].max())


def earlier_baselines(binning: Binning) -> dict[str, float]:
    """Those of a card from before 0.2.0, whose reasons must not change."""
    return {
        name: float(bins.terms[was_seen(bins)].max())
        for name, bins in binning.partitions.items()
        if bins.terms is not None
    }


def _shares(base: float, n_columns: int, is_integer: bool) -> list[float]:
    """The columns share the intercept, so that a score is a sum of printed points and no more."""
    if not is_integer:
        return [base / n_columns] * n_columns
    each, left = divmod(round(base), n_columns)
    return [float(each + (at < left)) for at in range(n_columns)]


def with_points(
    binning: Binning, points: Mapping[str, Floats], columns: tuple[str, ...] | None = None
) -> Binning:
    """Just these columns, as crisp bins. A missing value always gets points, unless refused.

    ``columns`` are the card's inputs, of which its stored bins may have only some.
    """
    schema, partitions, setups = binning.schema, {}, {}
    if columns is not None and columns != schema.names:
        whole = () if columns == schema.selected_from else schema.selected_from
        schema = replace(schema, names=columns, selected_from=whole, kinds=())
    for name, by_code in points.items():
        bins, setup = binning.partitions[name], binning.setups[name]
        missing = "bin" if setup.encoding.missing == "propagate" else setup.encoding.missing
        partitions[name] = replace(bins, sets=None, terms=by_code[:, None])
        setups[name] = setup._replace(sets=None, encoding=Effects(missing), joint=None)
    return Binning("Scorecard", schema, partitions, setups, binning.n_jobs)
