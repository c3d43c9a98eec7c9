"""What the front end draws, as plain data. Every number comes with the text that shows it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.card import card_of, model_of
from cutwise._additive.model import Term
from cutwise._bins.base import Bins, pool
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._data.levels import Levels
from cutwise._editor import subject
from cutwise._editor.axis import ChartAxis
from cutwise._editor.columns import ColumnRows, strengths
from cutwise._editor.scores import Json
from cutwise._editor.subject import Fitted
from cutwise._reports import intervals, measures
from cutwise._reports.survival import hazard_ratios
from cutwise._reports.wording import Wording, bare_labels, labels_of, listed_codes, observed_of
from cutwise._types import Floats

# More could not be told apart on a screen.
MAX_BINS = 500
_MAX_LEVELS_IN_GROUP = 40
_N_POINTS = 241


class Focus(NamedTuple):
    """What the user is looking at."""

    # One column, or the two of a pair.
    columns: tuple[str, ...]
    scale: str | None
    # Only the levels that have this text are listed.
    search: str
    # With more than two classes, the one whose rates and terms are shown.
    output: int


def listing(fitted: Fitted) -> list[Json]:
    """The columns and pairs by importance, and then the columns that are left out."""
    binning, model = subject.editable_bins(fitted), model_of(fitted)
    reasons = subject.left_out(fitted)
    sizes: dict[tuple[str, ...], float] = {(name,): 0.0 for name in binning.partitions}
    if model is not None:
        sizes |= {term.columns: _importance(term) for term in model.terms}
    else:
        for name, bins in binning.partitions.items():
            sizes[name,] = sum(figure.value or 0.0 for figure in strengths([bins]))
    sizes |= {(name,): -1.0 for name in reasons if name not in binning.partitions}
    greatest, entries = max(sizes.values()) or 1.0, []
    for columns in sorted(sizes, key=lambda columns: -sizes[columns]):
        of_column = binning.partitions.get(columns[0]) if len(columns) == 1 else None
        entries.append(
            {
                "columns": list(columns),
                "name": " × ".join(columns),
                "importance": max(sizes[columns] / greatest, 0.0),
                "edits": len(of_column.edits) if of_column else 0,
                "reason": reasons.get(columns[0]) if len(columns) == 1 else None,
            }
        )
    return entries


def _importance(term: Term) -> float:
    if term.weights is not None:
        return term.importance
    return measures.spread(term) if term.is_main else float(term.values.std())


def view_of(fitted: Fitted, focus: Focus, known: ColumnRows) -> Json:
    name, binning = " × ".join(focus.columns), subject.editable_bins(fitted)
    view: Json = {"name": name, "columns": list(focus.columns)}
    if len(focus.columns) == 2:
        return view | _pair(fitted, focus)
    reason = subject.left_out(fitted).get(name)
    note = reason and f"This column is left out, as {reason}."
    if (bins := binning.partitions.get(name)) is None:
        return view | {"kind": "note", "note": note}
    if bins.n_bins > MAX_BINS:
        note = f"This column has {bins.n_bins:,} bins, and the editor shows at most {MAX_BINS}."
        return view | {"kind": "note", "note": note}
    counted, wording = known.counted(name, bins)[0], subject.wording_of(fitted)
    has_order = isinstance(bins, Partition) or getattr(bins, "ordered", False)
    view |= {
        "note": note,
        "outputs": _outputs(bins),
        "has_order": has_order,
        "has_trend": has_order and (bins.event is not None or bins.continuous),
        "keeps_trend": subject.keeps_trends(fitted),
        "trend": binning.setups[name].trend_of(bins) if subject.keeps_trends(fitted) else None,
        "weight": wording.weight if wording else "rows",
        "rate": _rate_scale(bins, wording, focus),
        "term": wording and {"name": wording.value},
    }
    if isinstance(bins, Groups):
        view |= {"kind": "groups", "bins": bin_rows(counted, wording, focus, None)}
        _add_levels(view["bins"], name, bins, known, wording, focus)
    else:
        assert isinstance(bins, Partition)
        axis = known.axis(name, bins, focus.scale)
        view |= {"kind": "intervals", "bins": bin_rows(counted, wording, focus, axis)}
        view |= _along(axis, name, bins, known, focus)
    _add_terms(view, fitted, wording, focus)
    return view


def _outputs(bins: Bins) -> list[str]:
    classes = () if bins.outcome.has_times else bins.classes or ()
    return [str(label) for label in classes] if len(classes) > 2 else []


def _rate_scale(bins: Bins, wording: Wording | None, focus: Focus) -> Json | None:
    if bins.continuous:
        name = wording.observed if wording else "mean"
        return {"name": name, "is_share": name == "event rate"}
    if bins.outcome.has_times:
        return {"name": "hazard ratio", "is_share": False}
    if bins.classes is None or len(bins.classes) < 2:
        return None
    name = "event rate" if bins.event is not None else f"share of {bins.classes[focus.output]}"
    return {"name": name, "is_share": True}


def _rate_style(bins: Bins, wording: Wording | None) -> str:
    if bins.outcome.has_times:
        return ".3f"
    if not bins.continuous:
        return ".1%"
    return wording.observed_style if wording else ".4g"


def _weights_and_rates(bins: Bins, stats: Floats, focus: Focus) -> tuple[Floats, Floats]:
    weights = stats[:, 0] if bins.continuous else stats.sum(axis=1)
    divisors = np.where(weights > 0, weights, np.nan)
    if bins.continuous:
        return weights, np.where(weights > 0, stats[:, 1], np.nan)
    # A hazard ratio is against the first bin, so a bar or a level has none.
    if stats.shape[1] < 2 or bins.outcome.has_times:
        return weights, np.full(len(stats), np.nan)
    return weights, stats[:, focus.output if bins.event is None else bins.event] / divisors


def _rate_intervals(bins: Bins, focus: Focus) -> intervals.Interval:
    if bins.continuous or bins.event is not None:
        return intervals.of_bins(bins)
    counts = bins.known_counts("an interval")
    shown = counts[:, focus.output]
    n_rows = measures.in_rows(counts, bins.row_weights)
    events = n_rows * shown / np.maximum(counts.sum(axis=1), np.finfo(float).tiny)
    return intervals.wilson(events, np.maximum(n_rows - events, 0))


def bin_rows(
    counted: Bins, wording: Wording | None, focus: Focus, axis: ChartAxis | None
) -> list[Json]:
    """A row for each code. It is all that changes while a cut is dragged."""
    stats, style = counted.applied_stats, _rate_style(counted, wording)
    assert stats is not None
    assert counted.counts is not None
    weights, rates = _weights_and_rates(counted, stats, focus)
    if counted.outcome.has_times:
        rates, lows, highs = hazard_ratios(counted.effective_counts("a hazard ratio")).T
    else:
        lows, highs = _rate_intervals(counted, focus)
    shares, apart = weights / weights.sum(), counted.counts.sum(axis=1)
    labels, names, hosts = _labels(counted), counted.code_names, counted.applied_codes.tolist()
    rows: list[Json] = []
    for code, host in enumerate(hosts):
        is_aside = code >= counted.n_bins
        rows.append(
            {
                "code": code,
                "label": labels[code],
                "name": names[code],
                "is_aside": is_aside,
                "host": None if host == code else host,
                # Only an edit can be taken back. A policy is a parameter of the fit.
                "is_placed": counted.merged_codes[code] != code,
                "weight": _weight_text(weights[code] if host == code else apart[code]),
                "share": float(shares[code]),
                "share_text": f"{shares[code]:.1%}",
                "rate": _estimate(rates[code], lows[code], highs[code], style),
                "term": None,
            }
        )
    if axis is not None:
        assert isinstance(counted, Partition)
        places = axis.places_of_cuts(counted).tolist()
        for row, place, cut in zip(rows, places, counted.cuts, strict=False):
            row["cut"] = {"at": place, "text": counted.text_of(cut)}
    return rows


def _labels(bins: Bins) -> list[str]:
    """Fuzzy sets are counted by their cuts, but their terms are those at their peaks."""
    if bins.sets is None:
        return bare_labels(bins)
    labels = bare_labels(replace(bins, sets=None))
    for code, center in enumerate(
        getattr(bins.sets, "centers", ()) if bins.kind == "number" else ()
    ):
        labels[code] += f", peak at {center:.4g}"
    return labels


def _weight_text(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 100 or weight == round(weight) else f"{weight:.3g}"


def _estimate(value: float, low: float, high: float, style: str) -> Json | None:
    if not np.isfinite(value):
        return None
    found: Json = {"value": float(value), "text": _text(value, style)}
    if np.isfinite([low, high]).all():
        interval = f"{_text(low, style)} to {_text(high, style)}"
        found |= {"low": float(low), "high": float(high), "interval": interval}
    return found


def _text(value: float, style: str) -> str:
    return format(value, style).replace("-", "−")


def _listed(values: Iterable[float]) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def _along(axis: ChartAxis, name: str, bins: Partition, known: ColumnRows, focus: Focus) -> Json:
    places, thresholds = axis.bars()
    weights, rates = _weights_and_rates(bins, known.profile(name, 0).between(thresholds), focus)
    found: Json = {
        "scale": axis.scale,
        "is_time": bins.kind == "time",
        "ticks": [{"at": place, "text": text} for place, text in axis.ticks()],
        "bars": {
            "edges": places.tolist(),
            "shares": (weights / known.training.target.total_weight).tolist(),
            "rates": _listed(rates),
        },
    }
    if bins.sets is not None:
        centers = np.array(getattr(bins.sets, "centers", ()))
        peaks = axis.places(centers) if bins.kind == "number" else np.empty(0)
        at = np.unique([*np.linspace(0, 1, _N_POINTS), *peaks])
        values = np.array([axis.ruler.cut(mark) for mark in axis.marks(at).tolist()])
        degrees = bins.unmerged().membership(values)
        # A special value is in no set, and would tear the curves.
        is_drawn = degrees.any(axis=1)
        found["curves"] = {"at": at[is_drawn].tolist(), "sets": degrees[is_drawn].T.tolist()}
    return found


def _add_levels(
    rows: list[Json],
    name: str,
    bins: Groups,
    known: ColumnRows,
    wording: Wording | None,
    focus: Focus,
) -> None:
    column = known.training.columns[name]
    assert isinstance(column, Levels)
    levels = [level for group in bins.groups for level in group]
    index_of: dict[Any, int] = {level: index for index, level in enumerate(levels)}
    homes = [index_of.get(level, len(levels)) for level in column.values]
    stats = known.training.target.tally(column.codes, len(column.values))
    stats = pool(stats, homes, len(levels) + 1, bins.continuous)
    weights, rates = _weights_and_rates(bins, stats, focus)
    style, search = _rate_style(bins, wording), focus.search.casefold()
    for row, group in zip(rows, bins.groups, strict=False):
        found = [index_of[level] for level in group if search in str(level).casefold()]
        if not bins.ordered:
            found.sort(key=lambda index: -weights[index])
        row["levels"] = [
            {
                "index": index,
                "text": bins.text_of(levels[index]),
                "weight": _weight_text(weights[index]),
                "rate": _text(rates[index], style) if np.isfinite(rates[index]) else None,
            }
            for index in found[:_MAX_LEVELS_IN_GROUP]
        ]
        row["n_more"] = len(group) - len(row["levels"])


def _of_output(term: Term, focus: Focus) -> Floats:
    return term.values.reshape(*term.shape, -1)[..., focus.output]


def _add_terms(view: Json, fitted: Fitted, wording: Wording | None, focus: Focus) -> None:
    model = model_of(fitted)
    if model is None or wording is None or (term := model.main_term(view["name"])) is None:
        return
    values = _of_output(term, focus)
    margins = intervals.Margins.of(model, card_of(fitted)).of_term(term.name)
    ends = [wording.shown(values + side * margins) for side in (-1, 1)]
    for row, value, low, high in zip(view["bins"], wording.shown(values), *ends, strict=True):
        if row["host"] is None:
            row["term"] = _estimate(value, low, high, wording.style)
    if term.is_fuzzy and "curves" in view:
        degrees, n_bins = np.array(view["curves"]["sets"]), term.bins[0].n_bins
        lines = (values + side * margins if side else values for side in (0, -1, 1))
        view["curves"]["term"] = [_listed(wording.shown(line[:n_bins] @ degrees)) for line in lines]
        view["note"] = "Every edit but naming gives this column crisp bins."


def _pair(fitted: Fitted, focus: Focus) -> Json:
    model, wording = model_of(fitted), subject.wording_of(fitted)
    assert model is not None
    assert wording is not None
    term = next(term for term in model.terms if term.columns == focus.columns)
    card, values = card_of(fitted), _of_output(term, focus)
    weights = np.ones(term.shape) if term.weights is None else term.weights
    neutral = 0.0 if card is None else card.neutral[term.name]
    down, across = listed_codes(Term(term.columns, term.bins, term.values, weights), neutral)
    # Positive means more risk, or a greater amount.
    tints = (neutral - values) if wording.is_reversed else values
    tints = tints / (np.abs(tints[np.ix_(down, across)]).max() or 1.0)
    margins, observed = intervals.Margins.of(model, card).of_term(term.name), observed_of(term)

    def cell(at: tuple[int, int]) -> Json:
        value, low, high = wording.shown(values[at] + np.array([0, -margins[at], margins[at]]))
        found = _estimate(value, low, high, wording.style) or {}
        found |= {"tint": float(tints[at]), "weight": _weight_text(weights[at])}
        if observed is not None and weights[at] > 0:
            found["rate"] = _text(observed[at], wording.observed_style)
        return found | {"is_empty": not weights[at]}

    return {
        "kind": "pair",
        "outputs": _outputs(term.bins[0]),
        "term": {"name": wording.value},
        "rate": {"name": wording.observed},
        "weight": wording.weight,
        "down": [labels_of(term.bins[0])[code] for code in down],
        "across": [labels_of(term.bins[1])[code] for code in across],
        "cells": [[cell((row, column)) for column in across] for row in down],
    }
