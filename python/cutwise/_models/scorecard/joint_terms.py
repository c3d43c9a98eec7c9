"""The joint model's terms for a card, fitted again whenever the selection drops a column."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from cutwise._additive.family import family_of
from cutwise._additive.model import AdditiveModel, joint_model_of
from cutwise._binning.binning import Binning, Setup
from cutwise._bins.base import Bins
from cutwise._fitting.cells import first_of
from cutwise._fitting.joint import Cells, Design, Joint, Pair, fit_joint
from cutwise._fitting.refit import cells_for_refit
from cutwise._fitting.terms import finished
from cutwise._models.scorecard.passes import REFIT_PASSES, TrainingRows
from cutwise._models.scorecard.regression import Selection, Weighed, correlated_columns
from cutwise._models.scorecard.selection import information_value, weak_columns
from cutwise._types import Spec, Trend

# For a column whose bins another method found, if no joint column is left beside it.
_PLAIN_RULE: Spec = {"penalty": 0.1}
_MIRRORED: dict[Trend, Trend] = {
    "ascending": "descending",
    "descending": "ascending",
    "peak": "valley",
    "valley": "peak",
}


def has_joint_bins(binning: Binning) -> bool:
    return any(setup.joint for setup in binning.setups.values())


def for_event(binning: Binning, classes: object, event: int) -> Binning:
    """What rises with the bins' own event falls with the other class."""
    setups, partitions = dict(binning.setups), dict(binning.partitions)
    for name, bins in binning.partitions.items():
        if (bins.classes, bins.event) != (classes, 1 - event):
            continue
        if (rule := setups[name].joint) and rule.get("trend") in _MIRRORED:
            setups[name] = setups[name]._replace(joint=rule | {"trend": _MIRRORED[rule["trend"]]})
        if bins.trend in _MIRRORED:
            partitions[name] = replace(bins, trend=_MIRRORED[bins.trend])
    return replace(binning, partitions=partitions, setups=setups)


def joint_terms(
    binning: Binning,
    design: Design,
    rows: TrainingRows,
    selection: Selection,
    found: tuple[Cells, Joint] | None = None,
) -> Weighed:
    """For bins that have counted these rows. ``found`` is the fit that has just chosen them."""
    binning, dropped = _crisp(binning), _weak_or_correlated(binning, rows, selection)
    cells, joint = found or (None, None)
    while kept := [name for name in binning.partitions if name not in dropped]:
        rest = binning.of_columns(kept)
        if joint is not None:
            design = Design(pairs=tuple(Pair(pair.columns, pair.bins) for pair in joint.pairs))
        design = design._replace(pairs=tuple(p for p in design.pairs if {*p.columns} <= {*kept}))
        if joint is None or _reads_any(joint, dropped):
            rows.source.n_reserved = rows.n_last + REFIT_PASSES * bool(selection.drop_wrong_signs)
            cells = cells or cells_for_refit(rest, rows.source, design)
            joint = fit_joint(_narrowed(cells, rest), rows.source, design)
        if not (wrong := _wrong_signs(joint, kept) if selection.drop_wrong_signs else {}):
            return Weighed(_model(joint, rest, rows), dropped)
        dropped |= wrong
    return Weighed(_base_rate(first_of(binning.partitions)), dropped)


def with_terms_of(model: AdditiveModel, binning: Binning) -> Binning:
    """The bins hold the card's main terms in log-odds, which are 0 for a column without one."""
    partitions = dict(binning.partitions)
    for name, bins in binning.partitions.items():
        term = model.main_term(name)
        values = np.zeros(bins.n_codes) if term is None else term.values
        if bins.terms is None or (bins.terms[:, 0] != values).any():
            partitions[name] = replace(bins, terms=values[:, None])
    return replace(binning, partitions=partitions, intercept=model.intercept)


def _crisp(binning: Binning) -> Binning:
    partitions = binning.partitions.items()
    fuzzy = {name: replace(bins, sets=None) for name, bins in partitions if bins.sets is not None}
    return binning.with_partitions(fuzzy) if fuzzy else binning


def _weak_or_correlated(
    binning: Binning, rows: TrainingRows, selection: Selection
) -> dict[str, str]:
    if (selection.min_iv, selection.max_correlation) == (None, None):
        return {}
    iv = {name: information_value(bins) for name, bins in binning.partitions.items()}
    # Without min_iv, a column that tells nothing on its own may still be in a pair.
    weak = weak_columns(iv, selection.min_iv)
    dropped = weak if selection.min_iv else {}
    rest = [name for name in iv if name not in weak]
    if selection.max_correlation is None or len(rest) < 2:
        return dropped
    return dropped | correlated_columns(binning.of_columns(rest), rows, selection.max_correlation)


def _paired(joint: Joint) -> set[str]:
    return {column for pair in joint.pairs for column in pair.columns}


def _reads_any(joint: Joint, names: Collection[str]) -> bool:
    paired = _paired(joint)
    present = (name for name in names if name in joint.partitions)
    return any(name in paired or np.any(joint.partitions[name].terms) for name in present)


def _narrowed(cells: Cells, binning: Binning) -> Cells:
    """The cells of just these columns, whose bins are now given."""
    setups: Mapping[str, Setup] = binning.setups
    if not has_joint_bins(binning):
        setups = {name: old._replace(joint=_PLAIN_RULE) for name, old in binning.setups.items()}
    partitions = {name: cells.partitions[name] for name in binning.partitions}
    return Cells(partitions, setups, binning.partitions, cells.n_jobs)


def _wrong_signs(joint: Joint, names: Iterable[str]) -> dict[str, str]:
    """The effect of a column in a pair depends on the other column, and so has no one sign."""
    paired, wrong = _paired(joint), {}
    for name in names:
        if name not in paired and (slope := _slope(joint.partitions[name])) < -1e-9:
            wrong[name] = f"its terms run against its own evidence, with the slope {slope:.3g}"
    return wrong


def _slope(bins: Bins) -> float:
    """That of its terms on its evidence for the event, over the training rows."""
    assert bins.terms is not None
    weights = bins.known_counts("a scorecard").sum(axis=1)
    evidence = np.average(bins.woe, weights=weights) - bins.woe
    variance = np.average(evidence**2, weights=weights)
    if variance < 1e-20:
        return 0.0
    return float(np.average(evidence * bins.terms[:, 0], weights=weights) / variance)


def _model(joint: Joint, binning: Binning, rows: TrainingRows) -> AdditiveModel:
    """The main terms come in table order, and then the pairs, the most important first."""
    binning = binning.with_partitions({name: joint.partitions[name] for name in binning.partitions})
    if not joint.pairs:
        mains = joint_model_of(replace(binning, intercept=joint.intercept))
        assert mains is not None
        return mains
    _, model = finished(joint, binning, rows.source)
    places = {name: at for at, name in enumerate(binning.partitions)}
    terms = sorted(model.terms, key=lambda t: places[t.name] if t.is_main else len(places))
    return replace(model, terms=tuple(terms))


def _base_rate(bins: Bins) -> AdditiveModel:
    totals, event = bins.known_counts("a scorecard").sum(axis=0), bins.event or 0
    intercept = np.log([totals[event] / totals[1 - event]])
    return AdditiveModel((), intercept, family_of(bins.outcome, bins.event))
