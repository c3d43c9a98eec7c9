"""Frozen bins, and a card's scores, on new rows whose target is known."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from cutwise._bins.base import Bins, stats_fields
from cutwise._fitting.counting import Data
from cutwise._reports import measures
from cutwise._reports.counting import Census, PeriodCounts
from cutwise._reports.periods import Period
from cutwise._reports.report import Report, Row, report_of
from cutwise._reports.stability import (
    PERIOD_STYLES,
    PSI_STYLES,
    column_drift,
    period_row,
    score_drift,
)
from cutwise._types import Floats


def _beside_training(**styles: str) -> dict[str, str]:
    return {prefix + key: own for key, own in styles.items() for prefix in ("training_", "")}


_COLUMN_STYLES = {
    "column": None,
    **_beside_training(iv=".4f", gain=".4f", r2=".4f"),
    "reversals": "d",
    **PSI_STYLES,
    "missing": ".1%",
}
_BIN_STYLES = {
    "column": None,
    "code": "d",
    "bin": None,
    "weight": "weight",
    **_beside_training(share=".1%", event_rate=".1%", mean="amount", iv=".4f"),
    "reversed": None,
}
_PERFORMANCE_STYLES = {
    "rows": "d",
    "events": "weight",
    "expected_events": ",.1f",
    **_beside_training(gini=".4f", ks=".4f"),
    **PSI_STYLES,
}
_BAND_STYLES = {
    "band": None,
    "weight": "weight",
    **_beside_training(share=".1%"),
    "events": "weight",
    "expected_events": ",.1f",
    **_beside_training(event_rate=".1%"),
    "expected_rate": ".1%",
}


class Validation(Report):
    """What `validate` gives: a report with a row per column, and more reports as attributes.

    A column's ``reversals`` are its pairs of neighbouring bins whose event rates or means are
    in the other order than in training. Unordered groups are neighbours by their training rate.

    Attributes
    ----------
    bins : Report
        A row per bin of every column. The later bin of a reversed pair is ``reversed``.
    performance : Report or None
        For a scorecard: ``gini``, ``ks``, the score's ``psi``, and actual and expected events.
    bands : Report or None
        For a scorecard: actual against expected events in each tenth of the training scores.

    Examples
    --------
    >>> import cutwise
    >>> bins = cutwise.FixedDiscretizer([5]).fit([[1], [1], [9], [9]], [0, 0, 0, 1])
    >>> bins.validate([[1], [1], [9], [9]], [0, 1, 0, 0]).bins["reversed"].tolist()
    [False, True]
    """

    bins: Report
    performance: Report | None = None
    bands: Report | None = None

    def _text(self, max_rows: int | None) -> str:
        parts = [own._text(max_rows) for own in (self.performance, self.bands) if own is not None]
        return "\n\n".join([*parts, super()._text(max_rows)])

    def _repr_html_(self) -> str:
        parts = [own._repr_html_() for own in (self.performance, self.bands) if own is not None]
        return "".join([*parts, super()._repr_html_()])


def report(census: Census, data: Data) -> Validation:
    source = census.source_of(data, has_target=True)
    return validation(census, census.take(source, with_target=True))


def validation(census: Census, periods: Mapping[Period, PeriodCounts]) -> Validation:
    columns, bins, performance, bands = [], [], [], []
    for period, later in periods.items():
        when = period_row(period, later)
        for name in census.binning.partitions:
            column, *rows = _column_and_bins(census, later, name)
            columns.append(when | column)
            bins += [when | row for row in rows]
        if census.card is not None:
            whole, *rows = _score_and_bands(census, later)
            performance.append(when | whole)
            bands += [when | row for row in rows]
    first: Any = {"period": None} if census.by_period else {}
    lead: Any = PERIOD_STYLES if census.by_period else {}
    found = report_of("Columns on new rows", columns, lead | _COLUMN_STYLES, kind=Validation)
    found.bins = report_of("Bins on new rows", bins, first | _BIN_STYLES)
    if census.card is not None:
        found.performance = report_of(
            "Scores on new rows", performance, first | _PERFORMANCE_STYLES
        )
        found.bands = report_of("Events by score band", bands, first | _BAND_STYLES)
    return found


def _column_and_bins(census: Census, later: PeriodCounts, name: str) -> Iterator[Row]:
    old = census.binning.partitions[name]
    weights, new_weights = measures.known_counts(name, old).sum(axis=1), later.weights(name, old)
    fields = stats_fields(later.applied(name, old), old.continuous)
    new = replace(old, row_weights=later.counted.row_weights(census.weight_type), **fields)
    per_code: dict[str, Any] = {"weight": new_weights}
    per_code |= {
        "training_share": weights / weights.sum(),
        "share": new_weights / new_weights.sum(),
    }
    column: Row = {"column": name, "missing": later.missing_share(name, old)}
    column |= column_drift(census, later, name)
    rates = []
    for prefix, bins in (("training_", old), ("", new)):
        key, strength = measures.strength(bins)
        column[prefix + key] = strength
        if (means := measures.rates(bins)) is not None:
            rates.append(means)
            per_code[prefix + ("mean" if old.continuous else "event_rate")] = means
        if key == "iv":
            defined = 1 if strength is not None else np.nan
            per_code[prefix + key] = measures.information_values(bins) * defined
    if rates:
        per_code["reversed"] = _reversed(old, *rates)
        column["reversals"] = int(per_code["reversed"].sum())
    yield column
    labels = old.labels
    for code in np.flatnonzero(weights + new_weights).tolist():
        figures = {key: values[code].item() for key, values in per_code.items()}
        yield {"column": name, "code": code, "bin": labels[code]} | figures


def _reversed(bins: Bins, training: Floats, new: Floats) -> Any:
    codes = np.flatnonzero(~np.isnan(training + new)[: bins.n_bins])
    if not getattr(bins, "ordered", True):
        codes = codes[training[codes].argsort(kind="stable")]
    found = np.zeros(len(new), bool)
    for low, high in pairwise(codes):
        steps = (measures.directions(own[[low, high]])[0] for own in (training, new))
        found[high] = np.prod([*steps]) < 0
    return found


def _score_and_bands(census: Census, later: PeriodCounts) -> Iterator[Row]:
    card = census.card
    assert card is not None
    bands, scores, event = card.bands, later.scores, card.event
    assert bands is not None
    assert scores is not None
    weights = scores.counts.sum(axis=1)
    by_score = [weights, scores.counts[:, event], weights * card.scale.probability(scores.scores)]
    sums = scores.by_band(bands.cuts, np.column_stack(by_score))
    total, events, expected = sums.sum(axis=0).tolist()
    gini, ks = scores.ranking(event)
    whole = {"events": events, "expected_events": expected} | score_drift(census, later)
    yield whole | {"training_gini": bands.gini, "gini": gini, "training_ks": bands.ks, "ks": ks}
    for label, training, (weight, events, expected) in zip(
        bands.labels, bands.counts, sums.tolist(), strict=True
    ):
        yield {
            "band": label,
            "weight": weight,
            "training_share": float(training.sum() / bands.counts.sum()),
            "share": weight / total,
            "events": events,
            "expected_events": expected,
            "training_event_rate": float(training[event] / training.sum()),
            "event_rate": events / weight if weight else None,
            "expected_rate": expected / weight if weight else None,
        }
