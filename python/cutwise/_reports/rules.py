"""A joint model as rules: one for each cell, with words for its fuzzy sets."""

import html
from itertools import product
from typing import Any

from cutwise._additive.model import Term
from cutwise._additive.predictor import Predictor
from cutwise._bins.base import Bins
from cutwise._bins.edits import words_for
from cutwise._bins.groups import Groups
from cutwise._reports import terms
from cutwise._reports.blocks import paragraphs
from cutwise._reports.report import Report, printable, report_of, styles_of
from cutwise._reports.wording import (
    Wording,
    bare_labels,
    instructions,
    listed_codes,
    peak_texts,
    subject,
)

_MAX_WORDS = 9
_DEGREES = (
    "A set is wholly true at its peak, and fades to false at the peaks beside it. A rule counts as "
    "far as it is true, and AND multiplies degrees. Each term has sets of its own."
)


class Rules(Report):
    """Its rows print term by term, below the peaks of the term's sets."""

    # For each term, those definitions and its rules.
    passages: list[tuple[list[str], list[str]]]

    def as_text(self, max_rows: int | None = None) -> str:
        parts = [paragraphs([self.title, *self.notes])]
        for definitions, rules in self.passages:
            parts.append([*paragraphs(definitions), *(f"  {printable(rule)}" for rule in rules)])
        return "\n\n".join(map("\n".join, parts))

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self.as_text())}</pre>'


def report(predictor: Predictor, key: Any) -> Report:
    wording = Wording.of(predictor)
    chosen = predictor.model.terms if key is None else (terms.named_term(predictor, key),)
    rows, passages = [], []
    for term in chosen:
        texts = _rules(term, wording)
        cells = zip(terms.cell_rows(term, wording), texts, strict=True)
        rows += [row | {"rule": text} for row, text in cells]
        passages.append(([term.name, *_definitions(term)], texts))
    notes = [instructions(predictor, wording)]
    if any(term.is_fuzzy for term in chosen):
        power = " A factor is raised to its rule's degree." if wording.has_factors else ""
        notes.append(_DEGREES + power)
    styles = styles_of("term rule") | terms.value_styles(wording) | styles_of("share")
    whole = report_of(f"Rules for {subject(predictor)}", rows, styles)
    rules = Rules(whole.title, whole.fields, notes)
    rules.passages = passages
    return rules


def _rules(term: Term, wording: Wording) -> list[str]:
    conditions = list(map(_conditions, term.columns, term.bins))
    values, rules = term.values.reshape(*term.shape, -1), []
    for at in product(*listed_codes(term)):
        premise = " AND ".join(texts[code] for texts, code in zip(conditions, at, strict=True))
        steps = list(map(wording.step, values[at]))
        if len(steps) > 1:
            steps = list(map("{} {}".format, wording.heads, steps))
        rules.append(f"IF {premise} THEN {', '.join(steps)}")
    return rules


def _set_names(bins: Bins) -> list[str]:
    """Many sets have no words, and are called by their peaks."""
    by_peak = [f"about {peak}" for peak in peak_texts(bins)]
    names = list(bins.names_or(words_for(bins.n_bins) if bins.n_bins <= _MAX_WORDS else by_peak))
    # The user may have given one set the word that another would get.
    return names if len(set(names)) == len(names) else list(bins.names_or(by_peak))


def _conditions(column: str, bins: Bins) -> list[str]:
    """For every code."""
    verbs = [f"is {label}" for label in bins.code_names_or(bins.plain_texts)]
    for code, (name, label) in enumerate(zip(bins.code_names, bare_labels(bins), strict=True)):
        if name or code >= bins.n_bins:
            continue
        if isinstance(bins, Groups):
            is_one = len(bins.groups[code]) == 1
            verbs[code] = f"is {label}" if is_one else f"is in {bins.bin_texts[code]}"
        elif bins.n_bins == 1:
            verbs[code] = f"has {label}"
        else:
            verbs[code] = label if code in (0, bins.n_bins - 1) else f"is in {label}"
    if bins.sets is not None:
        verbs[: bins.n_bins] = [f"is {name}" for name in _set_names(bins)]
    conditions = []
    for code, verb in enumerate(verbs):
        guests = [verbs[at] for at, host in enumerate(bins.applied_codes) if host == code != at]
        conditions.append(
            f"({column} {' or '.join([verb, *guests])})" if guests else f"{column} {verb}"
        )
    return conditions


def _definitions(term: Term) -> list[str]:
    lines = []
    for column, bins in zip(term.columns, term.bins, strict=True):
        if bins.sets is not None and (bins.names or bins.n_bins <= _MAX_WORDS):
            peaks = ", ".join(map("{} at {}".format, _set_names(bins), peak_texts(bins)))
            lines.append(f"Peaks of {column}: {peaks}.")
        elif bins.names:
            named = zip(bins.names, bare_labels(bins), strict=False)
            listed = "; ".join(f"{name} is {label}" for name, label in named if name)
            lines.append(f"Of {column}, {listed}.")
    return lines
