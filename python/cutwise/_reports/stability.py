"""How far a population has moved from the one that the bins were fitted on."""

from collections.abc import Iterator, Mapping

import numpy as np

from cutwise._fitting.counting import Data
from cutwise._reports import measures
from cutwise._reports.counting import Census, PeriodCounts
from cutwise._reports.periods import Period
from cutwise._reports.report import Report, Row, report_of
from cutwise._reports.tables import bin_rows
from cutwise._types import ColumnKey, Floats

SCORE = "(score)"
PERIOD_STYLES = {"period": None, "rows": "d"}
PSI_STYLES = {"psi": ".4f", "drift": ".4f"}
_SHARE_STYLES = {"training_share": ".1%", "share": ".1%"}


def report(census: Census, data: Data, column: ColumnKey | None) -> Report:
    if column is None:
        source = census.source_of(data, has_target=False)
        return by_column(census, census.take(source, with_target=False))
    name, _ = census.binning.column(column)
    census = census._replace(binning=census.binning.of_columns([name]), card=None)
    source = census.source_of(data, has_target=False)
    return by_bin(census, census.take(source, with_target=False), name)


def by_column(census: Census, periods: Mapping[Period, PeriodCounts]) -> Report:
    """The least stable first, after a card's score."""
    styles = {"column": None, **PSI_STYLES, "most_changed": None, **_SHARE_STYLES}
    styles["beyond_range"] = ".1%"
    if census.by_period:
        styles = PERIOD_STYLES | styles | {"missing": ".1%"}
    rows = []
    for period, later in periods.items():
        # A fit with weights has settled what they mean.
        if later.counted.weight_sums is not None and not census.binning.schema.weighted:
            later.counted.weight_sums.refuse_ambiguous(census.weight_type, "a test of stability")
        rows += [period_row(period, later) | row for row in _column_rows(census, later)]
    return report_of("Population stability", rows, styles | {"points_shift": "+z.2f"})


def by_bin(census: Census, periods: Mapping[Period, PeriodCounts], name: str) -> Report:
    rows = []
    for period, later in periods.items():
        training, new = _rows_by_code(census, later, name)
        shares = training / training.sum(), new / new.sum()
        figures = np.column_stack([*shares, measures.divergence_terms(training, new)]).tolist()
        has_psi = column_drift(census, later, name)["psi"] is not None
        for row, values in zip(bin_rows(census.binning.partitions[name]), figures, strict=True):
            row |= zip((*_SHARE_STYLES, "psi"), values, strict=True)
            if not has_psi:
                row["psi"] = None
            rows.append(period_row(period, later) | row)
    styles = {"code": "d", "interval": None, "name": None, **_SHARE_STYLES, "psi": ".4f"}
    title = f"Population stability of {name}"
    if census.by_period:
        return report_of(title, rows, PERIOD_STYLES | styles)
    return report_of(title, rows, styles, summed=(*_SHARE_STYLES, "psi"))


def period_row(period: Period, later: PeriodCounts) -> Row:
    return {"period": "missing" if period[1] is None else period[1], "rows": later.counted.n_rows}


def _column_rows(census: Census, later: PeriodCounts) -> Iterator[Row]:
    rows = []
    for name, bins in census.binning.partitions.items():
        row: Row = {"column": name, "missing": later.missing_share(name, bins)}
        if name in later.beyond:
            row["beyond_range"] = float(later.beyond[name] / later.weights(name, bins).sum())
        if census.card is not None:
            training, new = _rows_by_code(census, later, name)
            moved = new / new.sum() - training / training.sum()
            row["points_shift"] = float(moved @ census.card.points[name])
        rows.append(row | column_drift(census, later, name))
    if census.card is not None:
        shift = sum(row["points_shift"] for row in rows)
        yield {"column": SCORE, "points_shift": shift} | score_drift(census, later)
    yield from sorted(rows, key=_instability, reverse=True)


def _instability(row: Row) -> float:
    """Of a column without a PSI, only its range tells."""
    return float(row.get("beyond_range", 0) if row["psi"] is None else row["psi"])


def _rows_by_code(census: Census, later: PeriodCounts, name: str) -> tuple[Floats, Floats]:
    """Those of training and the new ones, each adding up to its effective size."""
    bins = census.binning.partitions[name]
    training = measures.in_rows(measures.known_counts(name, bins), bins.row_weights)
    return training, later.in_rows(later.weights(name, bins), census.weight_type)


def column_drift(census: Census, later: PeriodCounts, name: str) -> Row:
    bins = census.binning.partitions[name]
    return _drift(*_rows_by_code(census, later, name), bins.labels, bins.n_bins)


def score_drift(census: Census, later: PeriodCounts) -> Row:
    card = census.card
    assert card is not None
    assert card.bands is not None
    assert later.scores is not None
    training = measures.in_rows(card.bands.counts, card.row_weights)
    new = later.in_rows(later.scores.by_band(card.bands.cuts).sum(axis=1), census.weight_type)
    return _drift(training, new, card.bands.labels, len(training))


def _drift(training: Floats, new: Floats, labels: list[str], n_bins: int) -> Row:
    """``drift`` is the PSI less its mean by chance, and 0 if chance could explain it all."""
    has_moved = measures.are_unlike(np.column_stack([training, new]))
    # One bin holds any value, so a PSI near 0 would promise what it cannot know.
    if n_bins == 1 and not has_moved:
        return dict.fromkeys([*PSI_STYLES, "most_changed", *_SHARE_STYLES])
    terms = measures.divergence_terms(training, new)
    psi, worst = float(terms.sum()), int(terms.argmax())
    by_chance = (np.count_nonzero(training + new) - 1) * (1 / training.sum() + 1 / new.sum())
    return {
        "psi": psi,
        "drift": max(psi - float(by_chance), 0.0) if has_moved else 0.0,
        "most_changed": labels[worst],
        "training_share": float(training[worst] / training.sum()),
        "share": float(new[worst] / new.sum()),
    }
