"""A joint model in print and in tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from cutwise._additive.model import Term
from cutwise._additive.predictor import Predictor
from cutwise._bins.groups import Groups
from cutwise._messages import counted, list_names
from cutwise._parameters import refusal
from cutwise._reports import measures
from cutwise._reports.blocks import NO_ROWS, Block, Cell, Sheet, WithSheet
from cutwise._reports.intervals import Margins
from cutwise._reports.report import Report, Row, Styles, report_of, styles_of, width_of
from cutwise._reports.shortening import legend, listed_sets
from cutwise._reports.wording import (
    Wording,
    instructions,
    labels_of,
    listed_codes,
    observed_of,
    shares_of,
    subject,
)
from cutwise._types import Floats

_MAX_LISTED_COLUMNS = 30
NO_ROWS_NOTE = f"{NO_ROWS} marks a cell without training rows."
_FUZZY_NOTE = (
    'Between two peaks ("at"), interpolate the {}. Beyond the outer peaks a term stays level.'
)


def named_term(predictor: Predictor, key: Any) -> Term:
    """By its name, its column, or the two columns of a pair in either order."""
    model, schema = predictor.model, predictor.binning.schema
    if isinstance(key, str) and key in model.by_name:
        return model.by_name[key]
    keys = key.split(" × ") if isinstance(key, str) and schema.find(key) is None else key
    names = [schema.find(one) for one in (keys if isinstance(keys, tuple | list) else [keys])]
    for term in model.terms:
        if list(term.columns) in (names, names[::-1]):
            return term
    reasons = dict(schema.left_out)
    if len(names) == 1 and names[0] in reasons:
        raise ValueError(f"column {names[0]!r} has no term, as {reasons[names[0]]}")
    raise ValueError(refusal("term", f"one of the terms {list_names(model.by_name)}", key))


def title_of(predictor: Predictor) -> str:
    return f"{predictor.binning.title} for {subject(predictor)}"


def size_of(predictor: Predictor) -> str:
    terms, family = predictor.model.terms, predictor.model.family
    n_pairs = sum(not term.is_main for term in terms)
    kinds = {"main term": len(terms) - n_pairs, "pair": n_pairs}
    holders = " and ".join(counted(count, kind) for kind, count in kinds.items() if count)
    cells = counted(sum(term.n_cells for term in terms), "cell")
    return f"It has {cells} in {holders}, with the family {family.name!r}."


# In print.


def sheet(predictor: Predictor, *, is_wide: bool = False) -> Sheet:
    """The whole model, from which a reader can work out any prediction."""
    wording, terms = Wording.of(predictor), predictor.model.terms
    blocks = [block for of_term in ranked_blocks(predictor, is_wide=is_wide) for block in of_term]
    opening = [size_of(predictor), instructions(predictor, wording)]
    notes = [*reading_notes(predictor, terms, blocks), importance_note(wording)]
    return Sheet(title_of(predictor), opening, blocks, notes + left_out_notes(predictor))


def ranked_blocks(predictor: Predictor, *, is_wide: bool) -> list[list[Block]]:
    """For each term. Their tints share a scale. Only a page is wide enough for the intervals."""
    wording, terms = Wording.of(predictor), predictor.model.terms
    reach, ranked = max(map(reach_of, terms)), []
    margins = Margins.of(predictor.model)
    for rank, term in enumerate(terms, 1):
        aside = f"importance {importance_text(term.importance)}"
        blocks = blocks_of(term, wording, reach)
        if is_wide and term.is_main and term.name in margins.terms:
            blocks = [_with_intervals(blocks[0], term, wording, margins.of_term(term.name))]
        ranked.append([one._replace(title=f"{rank}. {one.title}", aside=aside) for one in blocks])
    return ranked


def _with_intervals(block: Block, term: Term, wording: Wording, margins: Floats) -> Block:
    rows = []
    for code, (value, *others) in zip(listed_codes(term)[0], block.cells, strict=True):
        ends = term.values[code] - margins[code], term.values[code] + margins[code]
        text = "" if np.isnan(margins[code]) else " to ".join(map(wording.text, ends))
        rows.append([value, Cell(text), *others])
    return block._replace(heads=[block.heads[0], "95% interval", *block.heads[1:]], cells=rows)


def importance_text(importance: float) -> str:
    return f"{importance:,.0f}" if 100 <= importance < 1e12 else f"{importance:#.3g}"


def importance_note(wording: Wording) -> str:
    of = f"the log of a term's {wording.value}" if wording.has_factors else "a term"
    return f"Importance is the standard deviation of {of} over the training rows."


def reach_of(term: Term, neutral: float = 0.0) -> float:
    """How far from neutral the cells with training rows go."""
    assert term.weights is not None
    return float(np.abs(term.values[term.weights > 0] - neutral).max())


def blocks_of(term: Term, wording: Wording, reach: float) -> list[Block]:
    """A pair has a grid for each output. A value that is ``reach`` from neutral has a full tint."""
    values = term.values.reshape(*term.shape, -1)
    risks = wording.neutral - values if wording.is_reversed else values - wording.neutral
    # The root lets small terms show beside the greatest.
    tints = np.sign(risks) * np.sqrt(np.minimum(np.abs(risks) / (reach or 1), 1))
    codes = listed_codes(term, wording.rest)
    if term.is_main:
        return [_main_block(term, wording, codes[0], tints)]
    grids = []
    for at, head in enumerate(wording.heads):
        title = term.name if len(wording.heads) == 1 else f"{term.name}: {head}"
        shown = wording.shown(values[..., at])
        grids.append(grid(title, term, wording, codes, shown, wording.style, tints[..., at]))
    return grids


def _main_block(term: Term, wording: Wording, codes: list[int], tints: Floats) -> Block:
    values, labels = term.values.reshape(tints.shape), labels_of(term.bins[0])
    shares, observed = shares_of(term), observed_of(term)
    heads = [*wording.heads, wording.weight] + ([] if observed is None else [wording.observed])
    rows = []
    for code in codes:
        row = [*map(Cell, map(wording.text, values[code]), tints[code].tolist())]
        row.append(Cell(_share_text(shares[code])))
        if observed is not None:
            row.append(Cell(format(observed[code], wording.observed_style) if shares[code] else ""))
        rows.append(row)
    return Block(term.name, "", heads, [labels[code] for code in codes], rows)


def _share_text(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def grid(
    title: str,
    pair: Term,
    wording: Wording,
    codes: list[list[int]],
    numbers: Floats,
    style: str,
    tints: Floats | None = None,
) -> Block:
    """Without ``tints``, the numbers are about the training rows, and a cell with none is blank."""
    shares, observed = shares_of(pair), observed_of(pair)

    def cell(at: tuple[int, ...]) -> Cell:
        if tints is None:
            return Cell(format(numbers[at], style) if shares[at] else "")
        hint = f"{_share_text(shares[at])} of the {wording.weight}"
        if observed is not None and shares[at]:
            hint += f", {wording.observed} {observed[at]:{wording.observed_style}}"
        return Cell(format(numbers[at], style), float(tints[at]), bool(shares[at]), hint)

    labels = _labels_at(pair, codes)
    cells = [[cell((down, across)) for across in codes[1]] for down in codes[0]]
    first, second = pair.columns
    # The column whose labels need more room runs down, alike in all the grids of a pair.
    every = _labels_at(pair, listed_codes(pair, wording.rest))
    rooms = [sum(max(width_of(label), 6) + 2 for label in texts) for texts in every]
    if rooms[0] >= rooms[1]:
        return Block(title, "", labels[1], labels[0], cells, (first, second))
    return Block(title, "", labels[0], labels[1], [*zip(*cells, strict=True)], (second, first))


def _labels_at(term: Term, codes: list[list[int]]) -> list[list[str]]:
    axes = zip(map(labels_of, term.bins), codes, strict=True)
    return [[labels[code] for code in listed] for labels, listed in axes]


def pair_blocks(pair: Term, wording: Wording) -> list[Block]:
    """Its values, and the training rows in the same cells."""
    assert pair.weights is not None
    codes = listed_codes(replace(pair, values=pair.weights))
    of_values = blocks_of(pair, wording, reach_of(pair, wording.neutral))
    blocks = [block._replace(aside=wording.value) for block in of_values]
    figures = {wording.weight: (pair.weights, ",.0f" if pair.weights.max() >= 100 else ".3g")}
    if (observed := observed_of(pair)) is not None:
        figures[wording.observed] = observed, wording.observed_style
    for aside, (numbers, style) in figures.items():
        blocks.append(grid(pair.name, pair, wording, codes, numbers, style)._replace(aside=aside))
    return blocks


def has_marks(blocks: Sequence[Block]) -> bool:
    return not all(cell.has_rows for block in blocks for row in block.cells for cell in row)


def reading_notes(
    predictor: Predictor, terms: Sequence[Term], blocks: Sequence[Block] = ()
) -> list[str]:
    wording = Wording.of(predictor)
    notes = [NO_ROWS_NOTE] if has_marks(blocks) else []
    if any(term.is_fuzzy for term in terms):
        notes.append(_FUZZY_NOTE.format("logs" if wording.has_factors else "numbers"))
    neutral = f"has the {wording.value} 1" if wording.has_factors else "adds 0"
    refused = []
    if any(setup.encoding.missing == "error" for setup in predictor.binning.setups.values()):
        refused.append("missing values")
    if any(getattr(bins, "unseen", None) == "error" for term in terms for bins in term.bins):
        refused.append("new levels")
    if refused:
        return [*notes, f"It refuses {' and '.join(refused)}. Any other unlisted value {neutral}."]
    return [*notes, f"A missing value or a new level that a term does not list {neutral}."]


def left_out_notes(predictor: Predictor) -> list[str]:
    schema = predictor.binning.schema
    by_reason: dict[str, list[str]] = {}
    for name, reason in _reasons(predictor).items():
        if name not in schema.withheld:
            by_reason.setdefault(reason, []).append(name)
    notes = []
    for reason, names in by_reason.items():
        n_more = len(names) - _MAX_LISTED_COLUMNS
        more = f" and {n_more:,} more" if n_more > 0 else ""
        notes.append(f"Left out, as {reason}: {', '.join(names[:_MAX_LISTED_COLUMNS])}{more}.")
    return notes


def _reasons(predictor: Predictor) -> dict[str, str]:
    """Why each column that no term reads is left out."""
    binning = predictor.binning
    known = dict(binning.schema.left_out)
    return {
        name: "its edited bins add nothing"
        if name in binning.partitions
        else known.get(name, "it was not chosen as a feature")
        for name in binning.schema.names
        if name not in predictor.model.columns
    }


# In tables.


def table(predictor: Predictor, key: Any) -> Report:
    """A row for each listed cell of one term, or of all."""
    wording = Wording.of(predictor)
    terms = predictor.model.terms if key is None else (named_term(predictor, key),)
    margins = Margins.of(predictor.model)
    rows = [row for term in terms for row in cell_rows(term, wording, margins)]
    styles = styles_of("term code bin" if key is None else "code bin") | value_styles(wording)
    styles |= dict.fromkeys(["low", "high"], wording.style)
    styles |= styles_of("weight share") | {"observed": wording.observed_style}
    if key is None:
        notes = [instructions(predictor, wording), *reading_notes(predictor, terms)]
        return report_of(title_of(predictor), rows, styles, notes)
    (term,) = terms
    blocks = [] if term.is_main else pair_blocks(term, wording)
    notes = [*_long_groups(term), *reading_notes(predictor, terms, blocks)]
    found = report_of(term.name, rows, styles, notes, summed=("weight", "share"))
    return WithSheet(term.name, found.fields, Sheet("", (), blocks, notes)) if blocks else found


def value_styles(wording: Wording) -> Styles:
    styles: Styles = dict.fromkeys(_value_keys(wording), wording.style)
    if wording.has_factors:
        return {"value": "+z.4f", wording.value.replace(" ", "_"): wording.style}
    return styles


def _value_keys(wording: Wording) -> list[str]:
    return ["value" if output is None else f"value_{output}" for output in wording.outputs]


def cell_rows(term: Term, wording: Wording, margins: Margins | None = None) -> Iterator[Row]:
    assert term.weights is not None
    ends = {}
    if margins is not None and term.name in margins.terms:
        reach = margins.of_term(term.name)
        ends = {
            "low": wording.shown(term.values - reach),
            "high": wording.shown(term.values + reach),
        }
    labels = [labels_of(bins) for bins in term.bins]
    values, shares, observed = (
        term.values.reshape(*term.shape, -1),
        shares_of(term),
        observed_of(term),
    )
    for at in product(*listed_codes(term)):
        row: Row = {
            "term": term.name,
            "code": int(np.ravel_multi_index(at, term.shape)),
            "bin": " × ".join(texts[code] for texts, code in zip(labels, at, strict=True)),
            "weight": float(term.weights[at]),
            "share": float(shares[at]),
        }
        row |= zip(_value_keys(wording), values[at].tolist(), strict=True)
        row |= {key: float(end[at]) for key, end in ends.items()}
        if wording.has_factors:
            row[wording.value.replace(" ", "_")] = math.exp(row["value"])
        yield row if observed is None else row | {"observed": float(observed[at])}


def _long_groups(term: Term) -> Iterator[str]:
    """All the levels of the groups whose labels have room for only some."""
    for name, bins in zip(term.columns, term.bins, strict=True):
        for code, group in enumerate(bins.groups if isinstance(bins, Groups) else ()):
            levels = ", ".join(map(bins.text_of, group))
            if bins.bin_texts[code] != f"{{{levels}}}":
                yield f"Group {code} of {name} is {levels}."


def overview(predictor: Predictor) -> Report:
    wording, rows = Wording.of(predictor), []
    for term in predictor.model.terms:
        assert term.weights is not None
        shown = wording.shown(term.values[term.weights > 0])
        row = {"term": term.name, "importance": term.importance, "n_cells": term.n_cells}
        row |= {"least": float(shown.min()), "greatest": float(shown.max())}
        if term.values.ndim == 1 and (trend := measures.trend(term.bins[0], term.values)):
            row["trend"] = trend
        if term.is_main and term.bins[0].edits:
            row["edits"] = len(term.bins[0].edits)
        if term.is_main and (sets := listed_sets(term.bins[0])):
            row["sets"] = sets
        rows.append(row)
    styles: Styles = {"term": None, "importance": importance_style(wording), "n_cells": "d"}
    styles |= dict.fromkeys(["least", "greatest"], wording.style) | styles_of("trend edits sets")
    signs = legend(str(row.get("sets", "")) for row in rows)
    notes = [importance_note(wording), *signs, *left_out_notes(predictor)]
    return report_of(title_of(predictor), rows, styles, notes)


def importance_style(wording: Wording) -> str:
    return wording.style.removeprefix("+")


def selection(predictor: Predictor) -> Report:
    """The kept columns in the order of their first terms, and then the others."""
    holders: dict[str, list[Term]] = {}
    for term in predictor.model.terms:
        for name in term.columns:
            holders.setdefault(name, []).append(term)
    rows: list[Row] = [
        {"column": name, "kept": True, "n_terms": len(terms), "reason": ""}
        for name, terms in holders.items()
    ]
    rows += [
        {"column": name, "kept": False, "n_terms": 0, "reason": reason}
        for name, reason in _reasons(predictor).items()
    ]
    styles = {"column": None, "kept": None, "n_terms": "d", "reason": None}
    return report_of("Selection of columns", rows, styles)
