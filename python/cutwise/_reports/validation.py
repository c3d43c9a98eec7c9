"""Frozen bins, and a card's scores, on new rows whose target is known."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.card import Card
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.groups import Groups
from cutwise._fitting.counting import Data
from cutwise._pickling import pickled_as
from cutwise._reports import decisions, measures
from cutwise._reports.counting import Census, PeriodCounts, Periods
from cutwise._reports.points import (
    UNCOUNTED_PAIRS,
    cell_labels,
    has_uncounted_pairs,
    pair_counts,
    pairs_of,
)
from cutwise._reports.quality import gini_interval
from cutwise._reports.report import Report, Row, report_of, styles_of
from cutwise._reports.stability import column_drift, score_drift
from cutwise._types import Floats

_COLUMN_STYLES = styles_of(
    "period rows column training_iv iv training_gain gain training_r2 r2 training_concordance "
    "concordance reversals psi drift missing"
)
_BIN_STYLES = styles_of(
    "period column code bin weight training_share share training_event_rate event_rate "
    "training_mean mean training_relative_rate relative_rate training_iv iv reversed"
)
_PERFORMANCE_STYLES = (
    styles_of("period rows events expected_events training_gini gini")
    | dict.fromkeys(["low", "high"], ".4f")
    | styles_of("training_ks ks psi drift")
)
_BAND_STYLES = styles_of(
    "period band weight training_share share events expected_events training_event_rate "
    "event_rate expected_rate"
)


@pickled_as("Validation")
class Validation(Report):
    """What `validate` gives: a report with a row per column, and more reports as attributes.

    A column's ``reversals`` are its pairs of neighbouring bins whose event rates or means are
    in the other order than in training. Unordered groups are neighbours by their training rate.

    Attributes
    ----------
    bins : Report
        A row per bin of every column. The later bin of a reversed pair is ``reversed``.
    performance : Report or None
        For a scorecard: ``gini`` with its 95% interval from ``low`` to ``high``, ``ks``, the
        score's ``psi``, and actual and expected events.
    bands : Report or None
        For a scorecard: actual against expected events in each tenth of the training scores.
    grades : Report or None
        For a scorecard with grades: a test of each one's ``probability`` against its events. The
        ``p_value`` is twice the smaller binomial tail. The ``verdict`` is ``too low`` or
        ``too high`` if that is below 0.05 over the number of grades with rows, and else ``ok``.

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
    grades: Report | None = None

    def _printed_parts(self) -> list[Report]:
        parts = self.performance, self.bands, self.grades, self
        return [part for part in parts if part is not None]


def report(census: Census, data: Data) -> Validation:
    source = census.source_of(data, has_target=True)
    return validation(census, census.take(source, with_target=True))


def validation(census: Census, periods: Periods) -> Validation:
    card = census.card
    columns, bins, performance, bands = [], [], [], []
    for when, observed in periods:
        for name in census.binning.partitions:
            column, rows = _column_and_bins(census, observed, name)
            columns.append(when | column)
            bins += [when | row for row in rows]
        if card is not None:
            bins += [when | row for row in _cell_rows(card, observed)]
            whole, rows = _score_and_bands(card, observed)
            whole |= _gini_ends(census, card, observed, whole["gini"])
            performance.append(when | whole | score_drift(census, observed))
            bands += [when | row for row in rows]
    notes = [UNCOUNTED_PAIRS] if has_uncounted_pairs(card) else []
    by_column = report_of("Columns on new rows", columns, _COLUMN_STYLES)
    found = Validation(by_column.title, by_column.fields)
    found.bins = report_of("Bins on new rows", bins, _BIN_STYLES, notes)
    if card is not None:
        found.performance = report_of("Scores on new rows", performance, _PERFORMANCE_STYLES)
        found.bands = report_of("Events by score band", bands, _BAND_STYLES)
    if card is not None and card.grades is not None:
        found.grades = decisions.grades_report(list(_grade_rows(card, census, periods)))
    return found


def _gini_ends(census: Census, card: Card, observed: PeriodCounts, gini: float | None) -> Row:
    assert observed.scores is not None
    if gini is None:
        return {"low": None, "high": None}
    row_weights = observed.counted.row_weights(census.weight_type)
    return gini_interval(observed.scores, card.event, row_weights, gini)._asdict()


def _grade_rows(card: Card, census: Census, periods: Periods) -> Iterator[Row]:
    for when, observed in periods:
        assert observed.scores is not None
        row_weights = observed.counted.row_weights(census.weight_type)
        yield from (
            when | row for row in decisions.tested_grades(card, observed.scores, row_weights)
        )


def _column_and_bins(census: Census, observed: PeriodCounts, name: str) -> tuple[Row, list[Row]]:
    old = census.binning.partitions[name]
    weights = measures.known_counts(name, old).sum(axis=1)
    new_weights = observed.weights(name, old)
    fields = stats_fields(observed.applied(name, old), old.continuous)
    fields["classes"] = observed.counted.outcome.classes
    new = replace(old, row_weights=observed.counted.row_weights(census.weight_type), **fields)
    per_code: dict[str, Floats | NDArray[np.bool_]] = {
        "weight": new_weights,
        "training_share": weights / weights.sum(),
        "share": new_weights / new_weights.sum(),
    }
    column: Row = {"column": name, "missing": observed.missing_share(name, old)}
    column |= column_drift(census, observed, name)
    rates = []
    for prefix, bins in (("training_", old), ("", new)):
        key, strength = measures.strength(bins)
        column[prefix + key] = strength
        if (means := measures.rates(bins)) is not None:
            rates.append(means)
            per_code[prefix + _rate_name(old)] = means
        if key == "iv" and strength is None:
            per_code[prefix + key] = np.full(bins.n_codes, np.nan)
        elif key == "iv":
            per_code[prefix + key] = measures.information_values(bins)
    if rates:
        training_rates, new_rates = rates
        per_code["reversed"] = _reversed(old, training_rates, new_rates)
        column["reversals"] = int(per_code["reversed"].sum())
    labels = old.labels
    rows = []
    for code in np.flatnonzero(weights + new_weights).tolist():
        figures = {key: values[code].item() for key, values in per_code.items()}
        rows.append({"column": name, "code": code, "bin": labels[code]} | figures)
    return column, rows


def _rate_name(bins: Bins) -> str:
    if bins.outcome.has_times:
        return "relative_rate"
    return "mean" if bins.continuous else "event_rate"


def _reversed(bins: Bins, training: Floats, new: Floats) -> NDArray[np.bool_]:
    codes = np.flatnonzero(~np.isnan(training + new)[: bins.n_bins])
    if isinstance(bins, Groups) and not bins.ordered:
        codes = codes[training[codes].argsort(kind="stable")]
    found = np.zeros(len(new), bool)
    for low, high in pairwise(codes):
        before, now = (measures.directions(rates[[low, high]])[0] for rates in (training, new))
        found[high] = before * now < 0
    return found


def _cell_rows(card: Card, observed: PeriodCounts) -> Iterator[Row]:
    """The cells of the pairs that hold new rows."""
    for name, pair in pairs_of(card.model).items():
        counts = observed.cells[name]
        labels = cell_labels(pair)
        shares = observed.cell_shares(pair)
        rates = measures.event_rates(counts, card.event)
        training = pair_counts(pair)
        for cell in np.flatnonzero(shares).tolist():
            row = {"column": name, "code": cell, "bin": labels[cell], "share": float(shares[cell])}
            row |= {f"training_{key}": value for key, value in training[cell].items()}
            yield row | {"weight": float(counts[cell].sum()), "event_rate": float(rates[cell])}


def _score_and_bands(card: Card, observed: PeriodCounts) -> tuple[Row, list[Row]]:
    bands, event = card.bands, card.event
    scores = observed.scores
    assert bands is not None
    assert scores is not None
    weights = scores.counts.sum(axis=1)
    by_score = [weights, scores.counts[:, event], weights * card.scale.probability(scores.scores)]
    sums = scores.by_band(bands.cuts, np.column_stack(by_score))
    total, all_events, all_expected = sums.sum(axis=0).tolist()
    gini, ks = scores.ranking(event)
    whole: Row = {
        "rows": observed.counted.n_rows,
        "events": all_events,
        "expected_events": all_expected,
    }
    whole |= {"training_gini": bands.gini, "gini": gini, "training_ks": bands.ks, "ks": ks}
    rows = []
    for label, training, summed in zip(bands.labels, bands.counts, sums.tolist(), strict=True):
        weight, events, expected = summed
        row = {"band": label, "weight": weight, "events": events, "expected_events": expected}
        row["training_share"] = float(training.sum() / bands.counts.sum())
        row["share"] = weight / total
        row["training_event_rate"] = float(training[event] / training.sum())
        if weight:
            row |= {"event_rate": events / weight, "expected_rate": expected / weight}
        rows.append(row)
    return whole, rows
