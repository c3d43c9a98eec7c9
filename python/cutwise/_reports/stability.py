"""How far a population has moved from the one that the bins were fitted on."""

from dataclasses import replace

import numpy as np

from cutwise._additive.card import Card
from cutwise._additive.model import Term
from cutwise._fitting.counting import Data
from cutwise._reports import measures
from cutwise._reports.counting import Census, PeriodCounts, Periods
from cutwise._reports.periods import Period
from cutwise._reports.points import UNCOUNTED_PAIRS, cell_labels, pairs_of
from cutwise._reports.report import Report, Row, Styles, report_of
from cutwise._reports.tables import bin_rows
from cutwise._types import ColumnKey, Floats

SCORE = "(score)"
PERIOD_STYLES: Styles = {"period": None, "rows": "d"}
PSI_STYLES = {"psi": ".4f", "drift": ".4f"}
_SHARE_STYLES = {"training_share": ".1%", "share": ".1%"}
_NO_SHIFT = "For its shift and the score's, subtract the mean_points of the training rows."


def report(census: Census, data: Data, column: ColumnKey | None) -> Report:
    if column is None:
        return by_column(census, _periods(census, data))
    card = census.card
    if card is not None and isinstance(column, str) and (pair := pairs_of(card.model).get(column)):
        card = replace(card, model=replace(card.model, terms=(pair,)))
        census = census._replace(binning=census.binning.of_columns(pair.columns), card=card)
        return _by_cell(census, _periods(census, data), pair)
    name, _ = census.binning.column(column)
    census = census._replace(binning=census.binning.of_columns([name]), card=None)
    return _by_bin(census, _periods(census, data), name)


def _periods(census: Census, data: Data) -> Periods:
    return census.take(census.source_of(data, has_target=False), with_target=False)


def by_column(census: Census, periods: Periods) -> Report:
    """The least stable first, after a card's score."""
    styles: Styles = {"column": None, **PSI_STYLES, "most_changed": None, **_SHARE_STYLES}
    styles["beyond_range"] = ".1%"
    if census.by_period:
        styles = PERIOD_STYLES | styles | {"missing": ".1%"}
    rows = []
    for period, observed in periods.items():
        # A fit with weights has settled what they mean.
        if observed.counted.weight_sums is not None and not census.binning.schema.weighted:
            observed.counted.weight_sums.refuse_ambiguous(census.weight_type, "a test of stability")
        rows += [period_row(period, observed) | row for row in _column_rows(census, observed)]
    styles |= {"points_shift": "+z.2f", "mean_points": "z.2f"}
    notes = []
    if census.card is not None and pairs_of(census.card.model):
        notes.append(f"{UNCOUNTED_PAIRS} {_NO_SHIFT}")
    return report_of("Population stability", rows, styles, notes)


def _by_bin(census: Census, periods: Periods, name: str) -> Report:
    rows = []
    for period, observed in periods.items():
        training, new = _rows_by_code(census, observed, name)
        shares = training / training.sum(), new / new.sum()
        figures = np.column_stack([*shares, measures.divergence_terms(training, new)]).tolist()
        has_psi = column_drift(census, observed, name)["psi"] is not None
        for row, values in zip(bin_rows(census.binning.partitions[name]), figures, strict=True):
            row |= zip((*_SHARE_STYLES, "psi"), values, strict=True)
            if not has_psi:
                row["psi"] = None
            rows.append(period_row(period, observed) | row)
    styles = {"code": "d", "interval": None, "name": None, **_SHARE_STYLES, "psi": ".4f"}
    title = f"Population stability of {name}"
    if census.by_period:
        return report_of(title, rows, PERIOD_STYLES | styles)
    return report_of(title, rows, styles, summed=(*_SHARE_STYLES, "psi"))


def _by_cell(census: Census, periods: Periods, pair: Term) -> Report:
    labels = cell_labels(pair)
    rows = []
    for period, observed in periods.items():
        shares = observed.cell_shares(pair)
        for cell in np.flatnonzero(shares).tolist():
            row = {"code": cell, "interval": labels[cell], "share": float(shares[cell])}
            rows.append(period_row(period, observed) | row)
    styles: Styles = {"code": "d", "interval": None, "share": ".1%"}
    if census.by_period:
        styles = PERIOD_STYLES | styles
    return report_of(f"Population stability of {pair.name}", rows, styles, [UNCOUNTED_PAIRS])


def period_row(period: Period, observed: PeriodCounts) -> Row:
    return {
        "period": "missing" if period[1] is None else period[1],
        "rows": observed.counted.n_rows,
    }


def _column_rows(census: Census, observed: PeriodCounts) -> list[Row]:
    rows = []
    for name, bins in census.binning.partitions.items():
        row: Row = {"column": name, "missing": observed.missing_share(name, bins)}
        if name in observed.beyond:
            row["beyond_range"] = float(observed.beyond[name] / observed.weights(name, bins).sum())
        rows.append(row | column_drift(census, observed, name))
    rows.sort(key=_instability, reverse=True)
    if census.card is None:
        return rows
    of_score, by_term = _moves_of_points(census, census.card, observed)
    rows += [{"column": name} for name in pairs_of(census.card.model)]
    score = {"column": SCORE} | score_drift(census, observed) | of_score
    return [score, *(row | by_term.get(row["column"], {}) for row in rows)]


def _moves_of_points(
    census: Census, card: Card, observed: PeriodCounts
) -> tuple[Row, dict[str, Row]]:
    """How the mean score has moved, and the part that each term has in that."""
    shifts, means = {}, {}
    for term in card.model.terms:
        if term.is_main:
            training, new = _rows_by_code(census, observed, term.name)
            shares = new / new.sum()
            shifts[term.name] = float((shares - training / training.sum()) @ term.values)
        else:
            shares = observed.cell_shares(term)
        means[term.name] = float(shares @ term.by_cell)
    if len(shifts) == len(means):
        by_term = {name: {"points_shift": shift} for name, shift in shifts.items()}
        return {"points_shift": sum(shifts.values())}, by_term
    # The counts of a pair's columns do not tell its mean in training, so its shift is not known.
    by_term = {name: {"mean_points": mean} for name, mean in means.items()}
    for name, shift in shifts.items():
        by_term[name]["points_shift"] = shift
    return {"mean_points": sum(means.values())}, by_term


def _instability(row: Row) -> float:
    """Of a column without a PSI, only its range tells."""
    return float(row.get("beyond_range", 0) if row["psi"] is None else row["psi"])


def _rows_by_code(census: Census, observed: PeriodCounts, name: str) -> tuple[Floats, Floats]:
    """Those of training and the new ones, each adding up to its effective size."""
    bins = census.binning.partitions[name]
    training = measures.in_rows(measures.known_counts(name, bins), bins.row_weights)
    return training, observed.in_rows(observed.weights(name, bins), census.weight_type)


def column_drift(census: Census, observed: PeriodCounts, name: str) -> Row:
    bins = census.binning.partitions[name]
    return _drift(*_rows_by_code(census, observed, name), bins.labels, bins.n_bins)


def score_drift(census: Census, observed: PeriodCounts) -> Row:
    card = census.card
    assert card is not None
    assert card.bands is not None
    assert observed.scores is not None
    training = measures.in_rows(card.bands.counts, card.row_weights)
    new = observed.in_rows(observed.scores.by_band(card.bands.cuts).sum(axis=1), census.weight_type)
    return _drift(training, new, card.bands.labels, len(training))


def _drift(training: Floats, new: Floats, labels: list[str], n_bins: int) -> Row:
    """``drift`` is the PSI less its mean by chance, and 0 if chance could explain it all."""
    has_moved = measures.are_unlike(np.column_stack([training, new]))
    # One bin holds any value, so a PSI near 0 would promise what it cannot know.
    if n_bins == 1 and not has_moved:
        return dict.fromkeys([*PSI_STYLES, "most_changed", *_SHARE_STYLES])
    terms = measures.divergence_terms(training, new)
    psi = float(terms.sum())
    worst = int(terms.argmax())
    by_chance = (np.count_nonzero(training + new) - 1) * (1 / training.sum() + 1 / new.sum())
    return {
        "psi": psi,
        "drift": max(psi - float(by_chance), 0.0) if has_moved else 0.0,
        "most_changed": labels[worst],
        "training_share": float(training[worst] / training.sum()),
        "share": float(new[worst] / new.sum()),
    }
