"""How far a population has moved from the one that the bins were fitted on."""

from dataclasses import replace

import numpy as np

from cutwise._additive.model import Term
from cutwise._fitting.counting import Data
from cutwise._messages import called
from cutwise._reports import measures
from cutwise._reports.counting import Census, PeriodCounts, Periods
from cutwise._reports.points import UNCOUNTED_PAIRS, cell_labels, has_uncounted_pairs, pairs_of
from cutwise._reports.report import Report, Row, report_of, styles_of
from cutwise._reports.tables import bin_fields
from cutwise._reports.terms import named_term
from cutwise._reports.wording import Wording, shares_of
from cutwise._types import ColumnKey, Floats

_COLUMN_STYLES = styles_of(
    "period rows column psi drift most_changed training_share share beyond_range"
)
_BIN_STYLES = styles_of("period rows code interval name training_share share psi")
_OF_A_BIN = ("training_share", "share", "psi")
# Beyond these, two PSIs differ by the order in which a source added its weights.
_DIGITS = 12
_NO_SHIFT = "For its shift and the score's, subtract the mean_points of the training rows."


def report(census: Census, data: Data, column: ColumnKey | None) -> Report:
    card, predictor, pair = census.card, census.predictor, None
    if predictor is not None and column is not None and census.binning.schema.find(column) is None:
        pair = named_term(predictor, column)
        if not census.terms:
            raise ValueError(f"the cells of {pair.name} are shares of {called.exposure}. Pass it.")
    elif (
        card is not None and isinstance(column, str) and (pair := pairs_of(card.model).get(column))
    ):
        card = replace(card, model=replace(card.model, terms=(pair,)))
        census = census._replace(binning=census.binning.of_columns(pair.columns), card=card)
    elif column is not None:
        name, _ = census.binning.column(column)
        census = census._replace(binning=census.binning.of_columns([name]), card=None)
        census = census._replace(predictor=None, exposure=None)
    periods = census.take(census.source_of(data, has_target=False), with_target=False)
    if column is None:
        return by_column(census, periods)
    return _by_bin(census, periods) if pair is None else _by_cell(periods, pair)


def by_column(census: Census, periods: Periods) -> Report:
    """The least stable first, after a card's score."""
    rows = []
    for when, observed in periods:
        # A fit with weights has settled what they mean.
        if observed.counted.weight_sums is not None and not census.binning.schema.weighted:
            observed.counted.weight_sums.refuse_ambiguous(census.weight_type, "a test of stability")
        rows += [when | row for row in _column_rows(census, observed)]
    styles = _COLUMN_STYLES if census.by is None else _COLUMN_STYLES | styles_of("missing")
    styles = styles | {"points_shift": "+z.2f"}
    notes = []
    if census.predictor is not None and census.terms:
        wording = Wording.of(census.predictor)
        styles["shift"] = "+z.4f" if wording.has_factors else wording.style
        of = f"log {wording.value}" if wording.has_factors else "value"
        notes.append(f"A term's shift is how far its mean {of} has moved.")
    elif census.predictor is not None:
        notes.append(f"For the pairs and each term's shift, pass {called.exposure}.")
    if has_uncounted_pairs(census.card):
        styles["mean_points"] = "z.2f"
        notes.append(f"{UNCOUNTED_PAIRS} {_NO_SHIFT}")
    return report_of("Population stability", rows, styles, notes)


def _by_bin(census: Census, periods: Periods) -> Report:
    ((name, bins),) = census.binning.partitions.items()
    codes = Report(name, bin_fields(bins)).as_rows()
    rows = []
    for when, observed in periods:
        training, new = _rows_by_code(census, observed, name)
        terms = measures.divergence_terms(training, new)
        if column_drift(census, observed, name)["psi"] is None:
            terms[:] = np.nan
        figures = np.column_stack([training / training.sum(), new / new.sum(), terms]).tolist()
        for row, values in zip(codes, figures, strict=True):
            rows.append(when | row | dict(zip(_OF_A_BIN, values, strict=True)))
    summed = _OF_A_BIN if census.by is None else ()
    return report_of(f"Population stability of {name}", rows, _BIN_STYLES, summed=summed)


def _by_cell(periods: Periods, pair: Term) -> Report:
    labels = cell_labels(pair)
    training = None if pair.weights is None else shares_of(pair).ravel().tolist()
    rows = []
    for when, observed in periods:
        for cell, share in enumerate(observed.cell_shares(pair).tolist()):
            row = {"code": cell, "interval": labels[cell], "share": share}
            if training is not None:
                row["training_share"] = training[cell]
            if share or row.get("training_share"):
                rows.append(when | row)
    notes = [UNCOUNTED_PAIRS] if training is None else []
    return report_of(f"Population stability of {pair.name}", rows, _BIN_STYLES, notes)


def _column_rows(census: Census, observed: PeriodCounts) -> list[Row]:
    rows = []
    for name, bins in census.binning.partitions.items():
        row: Row = {"column": name, "missing": observed.missing_share(name, bins)}
        if name in observed.beyond:
            row["beyond_range"] = float(observed.beyond[name] / observed.weights(name, bins).sum())
        rows.append(row | column_drift(census, observed, name))
    card = census.card
    terms = census.terms if card is None else card.model.terms
    pairs = [term for term in terms if not term.is_main]
    rows += [{"column": pair.name} | _pair_drift(census, observed, pair) for pair in pairs]
    rows.sort(key=lambda row: -round(_movement(row), _DIGITS))
    if not terms:
        return rows
    if card is None:
        key, moves = "shift", {term.name: {"shift": _shift(observed, term)} for term in terms}
    else:
        # The counts of a pair's columns do not tell its mean in training, and so not its shift.
        key = "mean_points" if has_uncounted_pairs(card) else "points_shift"
        moves = {term.name: _move_of_points(census, observed, term) for term in terms}
    rows = [row | moves.get(row["column"], {}) for row in rows]
    if terms[0].by_cell.ndim > 1:
        return rows
    score = {"column": "(score)", key: sum(move[key] for move in moves.values())}
    return [score if card is None else score | score_drift(census, observed), *rows]


def _pair_drift(census: Census, observed: PeriodCounts, pair: Term) -> Row:
    """Shares of exposure do not say how many rows they stand for, so chance cannot be judged."""
    if pair.weights is None or census.exposure is not None:
        return {}
    training, new = (rows.sum() for rows in _rows_by_code(census, observed, pair.columns[0]))
    by_cell = training * shares_of(pair).ravel(), new * observed.cell_shares(pair)
    return _drift(*by_cell, cell_labels(pair), len(pair.by_cell))


def _shift(observed: PeriodCounts, term: Term) -> float:
    """With more than two classes, that of the logit which has moved most."""
    if not observed.cells[term.name].any():
        return np.nan
    shifts = np.atleast_1d((observed.cell_shares(term) - shares_of(term).ravel()) @ term.by_cell)
    return float(shifts[np.abs(shifts).argmax()])


def _move_of_points(census: Census, observed: PeriodCounts, term: Term) -> dict[str, float]:
    if not term.is_main:
        mean = {"mean_points": float(observed.cell_shares(term) @ term.by_cell)}
        return mean if term.weights is None else mean | {"points_shift": _shift(observed, term)}
    training, new = _rows_by_code(census, observed, term.name)
    shares = new / new.sum()
    shift = (shares - training / training.sum()) @ term.values
    return {"points_shift": float(shift), "mean_points": float(shares @ term.values)}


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


def _movement(row: Row) -> float:
    """Of a column without a PSI, only its range tells."""
    if "psi" not in row:
        return -1
    return row.get("beyond_range", 0) if row["psi"] is None else row["psi"]


def _drift(training: Floats, new: Floats, labels: list[str], n_bins: int) -> Row:
    """``drift`` is the PSI less its mean by chance, and 0 if chance could explain it all."""
    has_moved = measures.are_unlike(np.column_stack([training, new]))
    # One bin holds any value, so a PSI near 0 would promise what it cannot know.
    if n_bins == 1 and not has_moved:
        return dict.fromkeys(["psi", "drift", "most_changed", "training_share", "share"])
    terms = measures.divergence_terms(training, new)
    psi = float(terms.sum())
    worst = int(terms.round(_DIGITS).argmax())
    by_chance = (np.count_nonzero(training + new) - 1) * (1 / training.sum() + 1 / new.sum())
    return {
        "psi": psi,
        "drift": max(psi - float(by_chance), 0.0) if has_moved else 0.0,
        "most_changed": labels[worst],
        "training_share": float(training[worst] / training.sum()),
        "share": float(new[worst] / new.sum()),
    }
