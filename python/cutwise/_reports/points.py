"""The printed scorecard, and how reports name the terms of a model and their cells."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cutwise._additive.card import Card, was_seen
from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._messages import list_names
from cutwise._reports import measures, tables
from cutwise._reports.blocks import Block, Sheet, WithSheet
from cutwise._reports.intervals import Margins
from cutwise._reports.report import Report, Row, Styles, report_of, styles_of
from cutwise._reports.shortening import legend, listed_cuts
from cutwise._reports.terms import NO_ROWS_NOTE, has_marks, pair_blocks
from cutwise._reports.wording import Wording, listed_codes, observed_of, shares_of
from cutwise._types import ColumnKey, Floats

UNCOUNTED_PAIRS = "A card does not hold the training rows in the cells of a pair."


def pairs_of(model: AdditiveModel | None) -> dict[str, Term]:
    return {} if model is None else {term.name: term for term in model.terms if not term.is_main}


def has_uncounted_pairs(card: Card | None) -> bool:
    """Cards of earlier releases have such pairs."""
    return card is not None and any(pair.weights is None for pair in pairs_of(card.model).values())


def pair_counts(pair: Term) -> list[Row]:
    """For each cell, its training rows if they are known."""
    rows: list[Row] = [{"code": cell} for cell in range(len(pair.by_cell))]
    figures = {}
    if pair.weights is not None:
        figures = {"weight": pair.weights, "share": shares_of(pair)}
    if (rates := observed_of(pair)) is not None:
        figures["event_rate"] = rates
    for key, values in figures.items():
        for row, value in zip(rows, values.ravel().tolist(), strict=True):
            row[key] = value
    return rows


def find_term(model: AdditiveModel | None, binning: Binning, key: ColumnKey | None) -> Term:
    """A pair by its name, or else the term of a column."""
    if model is not None and isinstance(key, str) and key in model.by_name:
        return model.by_name[key]
    name, _ = binning.column(key)
    if model is not None and (term := model.main_term(name)) is not None:
        return term
    if holders := [pair.name for pair in pairs_of(model).values() if name in pair.columns]:
        raise ValueError(f"column {name!r} is only in pairs. Name one of {list_names(holders)}.")
    raise ValueError(
        f'column {name!r} has no terms. Only the method "joint" fits them and, after an edit, '
        "only with the whole table. Pass X and y to the edit, or call recount(X, y)."
    )


def cell_labels(term: Term) -> list[str]:
    return [" × ".join(labels) for labels in product(*(bins.labels for bins in term.bins))]


def points_table(
    card: Card, column: ColumnKey | None, *, is_wide: bool = False, margins: Margins | None = None
) -> Report:
    """A row for each cell that a row can get, in one term or in all.

    Only a page is wide enough for the intervals of the event rates too. It has a table for each
    term, and so passes the card's ``margins``.
    """
    terms = card.model.terms
    if column is not None:
        terms = (find_term(card.model, card.binning, column),)
    margins = margins or Margins.of(card.model, card)
    rows = [row for term in terms for row in _cell_rows(card, term, margins.of_term(term.name))]
    styles = styles_of("column code bin weight share event_rate")
    if is_wide:
        styles |= {"low": ".1%", "high": ".1%"}
    styles |= styles_of("woe iv") | {"points": "d" if card.is_integer else ".2f"}
    styles |= {"margin": ".1f" if card.is_integer else ".2f", "note": None}
    pairs = [term for term in terms if not term.is_main]
    if not pairs or has_uncounted_pairs(card):
        return _report(card, rows, styles, [UNCOUNTED_PAIRS] if pairs else [])
    whole = _report(card, rows, styles, [])
    blocks = [block for pair in pairs for block in _grids(card, pair)]
    notes = [NO_ROWS_NOTE] if has_marks(blocks) else []
    if not (mains := [row for row in rows if card.model.by_name[row["column"]].is_main]):
        return WithSheet(whole.title, whole.fields, Sheet(whole.title, whole.notes, blocks, notes))
    above = _report(card, mains, styles, [])
    return WithSheet(whole.title, whole.fields, Sheet("", (), blocks, notes), above)


def _grids(card: Card, pair: Term) -> list[Block]:
    neutral, untrained = card.neutral[pair.name], pair.by_cell[~_has_trained_codes(pair)]
    rest = float(np.median(untrained)) if len(untrained) else neutral
    # What the card refuses needs no line.
    is_possible = _possible_cells(card, pair).reshape(pair.shape)
    pair = replace(pair, values=np.where(is_possible, pair.values, rest))
    style = ".0f" if card.is_integer else ".2f"
    wording = Wording("points", style, False, "weight", "event rate", ".1%")
    first, *others = pair_blocks(
        pair, wording._replace(neutral=neutral, rest=rest, is_reversed=True)
    )
    has_unlisted = is_possible.sum() > is_possible[np.ix_(*listed_codes(pair, rest))].sum()
    notes = [f"A value that is not listed gets {rest:{style}}."] if has_unlisted else []
    return [first._replace(notes=notes), *others]


def _cell_rows(card: Card, term: Term, margins: Floats) -> Iterator[Row]:
    labels = cell_labels(term)
    points = term.by_cell.astype(card.score_type).tolist()
    is_known = _has_trained_codes(term)
    if term.is_main:
        counted = tables.counts_table(term.name, term.bins[0]).as_rows()
        lacking = f"not in training: {card.unseen}"
    else:
        counted, lacking = pair_counts(term), "not in training"
        if term.weights is not None:
            is_known = term.weights.ravel() > 0
    for cell in np.flatnonzero(_possible_cells(card, term)).tolist():
        row = {"column": term.name, "bin": labels[cell], "points": points[cell]}
        row["margin"] = float(margins.flat[cell])
        yield counted[cell] | row | {"note": "" if is_known[cell] else lacking}


def _possible_cells(card: Card, term: Term) -> NDArray[np.bool_]:
    axes = zip(term.columns, term.bins, strict=True)
    return reduce(np.outer, (_possible_codes(card, name, bins) for name, bins in axes))


def _possible_codes(card: Card, name: str, bins: Bins) -> NDArray[np.bool_]:
    """Whether a value that the card does not refuse can get each code of these bins."""
    is_possible = np.zeros(bins.n_codes, bool)
    is_possible[bins.applied_codes] = True
    if card.binning.setups[name].encoding.missing == "error":
        is_possible[bins.n_bins] = False
    guard = card.binning.partitions[name]
    if isinstance(guard, Groups) and isinstance(bins, Groups) and guard.unseen == "error":
        # A level that the card knows may still be new to the bins of a pair.
        is_possible[-1] &= bool(guard.code_of_level.keys() - bins.code_of_level.keys())
    return is_possible


def _has_trained_codes(term: Term) -> NDArray[np.bool_]:
    """A cell had no training rows if one of its codes had none. The others may have had some."""
    by_axis = (
        np.ones(bins.n_codes, bool) if bins.counts is None else was_seen(bins) for bins in term.bins
    )
    return reduce(np.outer, by_axis).ravel()


def overview(card: Card) -> Report:
    """The terms, with the one whose points differ most first."""
    rows = [_overview_row(term) for term in card.model.terms]
    rows.sort(key=lambda row: row["least_points"] - row["most_points"])
    style = ".0f" if card.is_integer else ".2f"
    styles = {"column": None, "least_points": style, "most_points": style} | tables.OVERVIEW_STYLES
    notes = ["A trend is that of the risk.", *legend(row["cuts"] for row in rows)]
    return _report(card, rows, styles, notes)


def _overview_row(term: Term) -> Row:
    points = term.by_cell[_has_trained_codes(term)]
    least, most = float(points.min()), float(points.max())
    row = {"column": term.name, "least_points": least, "most_points": most}
    if term.is_main:
        (bins,) = term.bins
        return row | tables.summary(bins) | {"trend": measures.trend(bins, -term.values)}
    return row | {
        "n_bins": math.prod(bins.n_bins for bins in term.bins),
        "cuts": " × ".join(f"({listed_cuts(bins)})" for bins in term.bins),
    }


def _report(card: Card, rows: list[Row], styles: Styles, notes: list[str]) -> Report:
    points, odds, pdo = (np.format_float_positional(number, trim="-") for number in card.scale)
    scale = (
        f"A score is the sum of a row's points. {points} means odds of {odds} to 1 against the "
        f"event, and {pdo} more double them."
    )
    if card.shift:
        scale += f" Calibration has moved every score by {card.shift:+.6g}."
    title = f"Scorecard (event: {card.event_text})"
    return report_of(title, rows, styles, [scale, *notes])
