"""The report for a validator: one HTML file that needs no network and runs no script."""

import base64
import html
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from cutwise._additive.predictor import Predictor
from cutwise._drafts import write_whole
from cutwise._fitting.counting import Data
from cutwise._messages import counted
from cutwise._plots import models, svg
from cutwise._plots.chart import (
    Chart,
)
from cutwise._plots.panels import MAX_PANELS, Panels
from cutwise._plots.quality import plots_of
from cutwise._reports import points, quality, rules, stability, tables, terms
from cutwise._reports.blocks import Sheet, WithSheet
from cutwise._reports.counting import Census, PeriodCounts, Periods
from cutwise._reports.report import Field, Report, escaped, formatted, table_html
from cutwise._reports.validation import Validation, validation
from cutwise._reports.wording import Wording, instructions
from cutwise._version import __version__

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2126; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1.25rem; }
h1 { margin-bottom: 0; font-size: 26px; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #d5dae0; }
h3 { margin: 2rem 0 0; overflow-wrap: anywhere; }
h1 + p, table ~ p { margin: 0.4rem 0; font-size: 13px; color: #56606b; }
nav { display: flex; flex-wrap: wrap; gap: 0 1rem; margin-top: 0.75rem; }
a { color: #1f5fa8; }
section > div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.6rem; border-bottom: 1px solid #e4e8ec; white-space: pre-wrap; }
th { background: #f1f4f7; }
img { width: 32rem; max-width: 100%; margin-top: 1rem; }
pre { font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; }
summary { cursor: pointer; color: #1f5fa8; margin: 0.75rem 0; }
.figures { display: flex; flex-wrap: wrap; gap: 0.75rem; margin: 1.25rem 0; }
.figures > div { flex: 1 1 9rem; padding: 0.7rem 0.9rem; background: #f4f6f9; border-radius: 6px; }
.figures > div:first-child { flex: 1.5 1 13rem; background: #e4eef8; }
.figures > div > * { display: block; }
.figures strong { font-size: 28px; line-height: 1.25; font-variant-numeric: tabular-nums; }
.figures small, figcaption { font-size: 13px; color: #56606b; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(19rem, 1fr)); gap: 1.5rem; }
figure { margin: 0; break-inside: avoid; }
figure img { display: block; width: 100%; max-width: 26rem; margin: 0.25rem 0; }
.lead { font-size: 17px; max-width: 52rem; }
.beside { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 0 2.5rem; }
.beside > div { flex: 1 1 20rem; min-width: 0; overflow-x: auto; }
.beside img { margin: 0.5rem 0; }
#overview .beside > div { min-width: min-content; }
#terms .beside > div { flex-basis: auto; }
#terms section { margin-top: 1.5rem; }
#terms section > .beside > div > div > div { flex: 1 1 auto; }
@media print { nav { display: none; } section section { break-inside: avoid; } }
"""
_MAX_BARS = 40
# The inches of the plot of a column or a term.
_WIDTH, _HEIGHT = 5.6, 3.2
_ROOM = svg.room_in(_WIDTH, _HEIGHT)
_AS_GIVEN = (
    "They take the bins and the other terms as given, so a term's is too narrow where other "
    "columns say the same."
)
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_page(
    path: str | os.PathLike[str], census: Census, data: Data, model: Sequence[Report] = ()
) -> None:
    """``model`` says how a card's columns were chosen and weighed."""
    binning, card = census.binning, census.card
    judged = moved = None
    if data.X is not None:
        source = census.source_of(data, has_target=True)
        with_target = source.y is not None and not census.lacks_spans
        periods = census.take(source, with_target=with_target)
        judged = periods if with_target else None
        moved = stability.by_column(census, periods)
    elif any(given is not None for given in (data.y, data.sample_weight, census.by, census.every)):
        raise ValueError("y, sample_weight, by and every describe new rows, so pass X too")
    if census.predictor is not None:
        sections = {"Quality": _quality(census, judged), **_of_model(census.predictor)}
        title = escaped(terms.title_of(census.predictor))
        write_whole(path, _page(title, sections | {"Stability": _tables([moved])}).encode())
        return
    validated = None if judged is None else validation(census, judged)
    overview = tables.overview(binning) if card is None else points.overview(card)
    panels = Panels.of(card or binning)
    sections = {
        "Quality": "" if card is None else _quality(census, judged),
        "Overview": _tables([Report("", overview.fields, overview.notes)]),
        "Points" if card else "Bins": _columns(panels, list(overview["column"]), validated),
        "Validation": "" if validated is None else _validation(validated),
        "Stability": _tables([moved]),
        "Model": _tables(model),
        "Edits": _tables([tables.edits(binning)]) or "<p>No bins were edited.</p>",
    }
    write_whole(path, _page(escaped(overview.title), sections).encode())


def _quality(census: Census, judged: Periods | None) -> str:
    """On all the rows that came with a target, or else on a card's training rows."""
    card, owner, below = census.card, census.card or census.predictor, ""
    assert owner is not None
    if judged is not None:
        whole = reduce(PeriodCounts.merged, (counts for _, counts in judged))
        found = quality.of_rows(census, whole)
        lead = (
            f"Measured on the {counted(whole.counted.n_rows, 'row')} given to this report. Rows "
            f"that the {'model' if card is None else 'card'} was fitted on would flatter it."
        )
        if card is not None and card.bands is not None:
            lead += f" In training, its Gini was {card.bands.gini:z.3f}."
        elif census.by is None:
            below = _folded("Show the bands", quality.tabled(judged, [found]).bands)
        else:
            by_period = quality.validation(census, judged)
            below = _tables([by_period]) + _folded("Show the bands", by_period.bands)
    elif card is not None:
        found = quality.of_training(card)
        lead = (
            "No new rows with a target were given, so this is what the card knows of its training "
            "rows. They flatter it: judge it on rows that it has not seen."
        )
        if card.shift:
            lead += " It was calibrated since, and so need not expect their events."
    else:
        return (
            "<p>Not measured. To see how well the model predicts, give the report rows with all "
            "that a fit needs. Rows that the model has not seen are best.</p>"
        )
    figures = "".join(map(_figure, found.figures))
    drawn = "".join(
        f"<figure><b>{plot.title}</b>{_image(plot.title, plot.chart, 3.3, 3.7)}"
        f"<figcaption>{escaped(plot.caption)}</figcaption></figure>"
        for plot in plots_of(owner, found)
    )
    return (
        f'<p>{lead}</p><div class="figures">{figures}</div><div class="plots">{drawn}</div>{below}'
    )


def _figure(figure: quality.Figure) -> str:
    value = "not defined" if np.isnan(figure.value) else formatted(figure.value, figure.style)
    ends = ""
    if figure.interval is not None and np.isfinite(figure.interval).all():
        low, high = (formatted(end, figure.style) for end in figure.interval)
        ends = f"<span>95% interval {low} to {high}</span>"
    return (
        f"<div><span>{figure.title}</span><strong>{value}</strong>{ends}"
        f"<small>{escaped(figure.meaning)}</small></div>"
    )


def _folded(summary: str, report: Report) -> str:
    return f"<details><summary>{summary}</summary>{_tables([report])}</details>"


def _of_model(predictor: Predictor) -> dict[str, str]:
    model, wording = predictor.model, Wording.of(predictor)
    overview = terms.overview(predictor)
    lead = escaped(f"{terms.size_of(predictor)} {instructions(predictor, wording)}")
    n_bars = min(len(model.terms), _MAX_BARS)
    bars = models.importance_chart(predictor, n_bars)
    ranking = _image("The importance of each term", bars, models.height_of_bars(n_bars))
    summary = _tables([Report("", overview.fields, overview.notes)])
    # With its sets, the table needs the whole width.
    if "sets" in overview.columns:
        ranked = ranking + summary
    else:
        ranked = f'<div class="beside">{ranking}{summary}</div>'
    curves = as_rules = ""
    if predictor.baseline is not None:
        curves = _image("Survival curves", models.survival_chart(predictor))
    if any(term.is_fuzzy for term in model.terms):
        text = html.escape(rules.report(predictor, None).as_text())
        as_rules = (
            f"<details><summary>Show a rule for each cell</summary><pre>{text}</pre></details>"
        )
    return {
        "Overview": f'<p class="lead">{lead}</p>{ranked}',
        "Terms": _terms(predictor),
        "Survival": curves,
        "Rules": as_rules,
        "Columns": _tables([Report("", terms.selection(predictor).fields)]),
        "Edits": _tables([tables.edits(predictor.binning)]),
    }


def _terms(predictor: Predictor) -> str:
    """Each term's plot, beside its numbers."""
    by_name = predictor.model.by_name
    panels = Panels.of(predictor).sharing_scale(list(by_name))
    blocks = terms.ranked_blocks(predictor, is_wide=True)
    every_block = [block for of_term in blocks for block in of_term]
    notes = terms.reading_notes(predictor, list(by_name.values()), every_block)
    notes.append("The plots share a scale, and their grey bars show where the training rows lie.")
    if terms.has_marks(every_block):
        notes.append("In a heat map, a cross marks a cell without any.")
    if len(predictor.model.family.outputs) == 1:
        notes.append(f"Upright lines are 95% intervals. {_AS_GIVEN}")
    if len(by_name) > MAX_PANELS:
        notes.append(f"Only the first {MAX_PANELS} terms have plots.")
    sections = [f"<p>{escaped(' '.join(notes))}</p>"]
    for position, (name, of_term) in enumerate(zip(by_name, blocks, strict=True)):
        body = Sheet("", (), of_term).as_html()
        if position < MAX_PANELS:
            body = _image(f"The effect of {name}", panels.chart("effect", name, _ROOM)) + body
        sections.append(f'<section><div class="beside">{body}</div></section>')
    return "\n".join(sections)


def _page(title: str, sections: dict[str, str]) -> str:
    shown = {heading: body for heading, body in sections.items() if body}
    links = "".join(f'<a href="#{heading.lower()}">{heading}</a>' for heading in shown)
    lines = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{title}</h1><p>Written by cutwise {__version__}.</p><nav>{links}</nav>",
    ]
    for heading, body in shown.items():
        lines.append(f'<section id="{heading.lower()}"><h2>{heading}</h2>\n{body}</section>')
    return "\n".join([*lines, "</body></html>\n"])


def _tables(reports: Iterable[Report | None]) -> str:
    return "\n".join(table_html(report, max_rows=None) for report in reports if report)


def _validation(found: Validation) -> str:
    return _tables([found.performance, found.bands, found.grades, found])


def _columns(panels: Panels, names: list[str], validated: Validation | None) -> str:
    sections = []
    if panels.model is not None and len(panels.model.family.outputs) == 1:
        sections.append(
            "<p>The 95% interval of a rate or mean runs from <i>low</i> to <i>high</i>, and that "
            f"of a term is within its <i>margin</i>. Upright lines show both. {_AS_GIVEN}</p>"
        )
    if len(names) > MAX_PANELS:
        sections.append(f"<p>Only the first {MAX_PANELS} columns have plots.</p>")
    for position, name in enumerate(names):
        if panels.card is None:
            table = tables.full_table(name, panels.binning.partitions[name], panels.margins)
        else:
            table = points.points_table(panels.card, name, is_wide=True, margins=panels.margins)
        if isinstance(table, WithSheet):
            body = table.sheet._replace(title="", opening=()).as_html()
        else:
            table = table if panels.card is None else _rows_about(table, name)
            body = _tables([Report("", table.fields, table.notes)])
        if position < MAX_PANELS:
            # The section's heading names the column.
            images = (
                _image(
                    f"The {kind.replace('_', ' ')} of {name}",
                    replace(panels.chart(kind, name, _ROOM), title=""),
                )
                for kind in _kinds(panels, name)
            )
            body = f'<div class="beside">{"".join(images)}</div>{body}'
        if validated is not None:
            body += _tables([_rows_about(validated.bins, name)])
        sections.append(f"<section><h3>{escaped(name)}</h3>{body}</section>")
    return "\n".join(sections)


def _rows_about(report: Report, column: str) -> Report:
    """The rows that name this column, without that name."""
    fields = dict(report.fields)
    rows = [at for at, name in enumerate(fields.pop("column").values) if name == column]
    for key, field in fields.items():
        fields[key] = Field([field.values[at] for at in rows], field.style)
    return Report(report.title, fields)


def _kinds(panels: Panels, name: str) -> list[str]:
    """The plots of a column or a pair."""
    kind = panels.default_kind(name)
    if (bins := panels.binning.partitions.get(name)) is None:
        return [kind]
    if bins.counts is None:
        return []
    return [kind] if bins.event is None or kind == "event_rate" else ["event_rate", kind]


def _image(alternative: str, chart: Chart, height: float = _HEIGHT, width: float = _WIDTH) -> str:
    """As an image, the drawing cannot reach the page, whatever names it shows."""
    source = base64.b64encode(svg.drawing(chart, width, height).encode()).decode()
    return f'<img alt="{escaped(alternative)}" src="data:image/svg+xml;base64,{source}">'
