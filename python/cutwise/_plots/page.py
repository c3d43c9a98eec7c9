"""The report for a validator: one HTML file that needs no network and runs no script."""

import base64
import html
import io
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cutwise._additive.predictor import Predictor
from cutwise._drafts import write_whole
from cutwise._extras import require
from cutwise._fitting.counting import Data
from cutwise._plots import canvas, models
from cutwise._plots.panels import MAX_PANELS, Panels
from cutwise._reports import points, rules, stability, tables, terms
from cutwise._reports.blocks import Sheet, WithSheet
from cutwise._reports.counting import Census
from cutwise._reports.report import Field, Report, escaped, table_html
from cutwise._reports.validation import Validation, validation
from cutwise._reports.wording import Wording, instructions
from cutwise._version import __version__

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2126; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1.25rem; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #d5dae0; }
h3 { margin: 2rem 0 0; overflow-wrap: anywhere; }
nav a { margin-right: 1rem; }
a { color: #1f5fa8; }
section > div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.6rem; border-bottom: 1px solid #e4e8ec; white-space: pre-wrap; }
th { background: #f1f4f7; }
img { width: 32rem; max-width: 100%; margin-top: 1rem; }
pre { font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; }
.lead { font-size: 17px; max-width: 52rem; }
.beside { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 0 2.5rem; }
.beside > div { flex: 1 1 20rem; min-width: 0; overflow-x: auto; }
.beside img { margin-top: 0.5rem; }
#terms .beside > div { flex-basis: auto; }
#terms section { margin-top: 1.5rem; }
#terms section > .beside > div > div > div { flex: 1 1 auto; }
@media print { nav { display: none; } section section { break-inside: avoid; } }
"""
_MAX_BARS = 40
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_page(
    path: str | os.PathLike[str], census: Census, data: Data, model: Sequence[Report] = ()
) -> None:
    """``model`` says how a card's columns were chosen and weighed."""
    binning, card = census.binning, census.card
    validated = moved = None
    if data.X is not None:
        source = census.source_of(data, has_target=True)
        periods = census.take(source, with_target=source.y is not None)
        validated = None if source.y is None else validation(census, periods)
        moved = stability.by_column(census, periods)
    elif any(given is not None for given in (data.y, data.sample_weight, census.by, census.every)):
        raise ValueError("y, sample_weight, by and every describe new rows, so pass X too")
    if census.predictor is not None:
        title, sections = terms.title_of(census.predictor), _of_model(census.predictor)
        write_whole(
            path, _page(escaped(title), sections | {"Stability": _tables([moved])}).encode()
        )
        return
    overview = tables.overview(binning) if card is None else points.overview(card)
    panels = Panels.of(card or binning)
    sections = {
        "Overview": _tables([Report("", overview.fields, overview.notes)]),
        "Model": _tables(model),
        "Edits": _tables([tables.edits(binning)]) or "<p>No bins were edited.</p>",
        "Points" if card else "Bins": _columns(panels, list(overview["column"]), validated),
        "Validation": "" if validated is None else _validation(validated),
        "Stability": _tables([moved]),
    }
    write_whole(path, _page(escaped(overview.title), sections).encode())


def _of_model(predictor: Predictor) -> dict[str, str]:
    model, wording = predictor.model, Wording.of(predictor)
    overview = terms.overview(predictor)
    lead = escaped(f"{terms.size_of(predictor)} {instructions(predictor, wording)}")
    n_bars = min(len(model.terms), _MAX_BARS)
    draw = partial(_on_axes, partial(models.importance, predictor, max_terms=n_bars))
    ranking = _image("The importance of each term", draw, models.height_of_bars(n_bars))
    summary = _tables([Report("", overview.fields, overview.notes)])
    curves = as_rules = ""
    if predictor.baseline is not None:
        curves = _image("Survival curves", partial(_on_axes, partial(models.survival, predictor)))
    if any(term.is_fuzzy for term in model.terms):
        text = html.escape(rules.report(predictor, None).as_text())
        as_rules = (
            f"<details><summary>Show a rule for each cell</summary><pre>{text}</pre></details>"
        )
    return {
        "Overview": f'<p class="lead">{lead}</p><div class="beside">{ranking}{summary}</div>',
        "Terms": _terms(predictor),
        "Survival": curves,
        "Rules": as_rules,
        "Columns": _tables([Report("", terms.selection(predictor).fields)]),
        "Edits": _tables([tables.edits(predictor.binning)]),
    }


def _on_axes(plot: Callable[..., object], ax: Any) -> None:
    plot(ax=ax)


def _terms(predictor: Predictor) -> str:
    """Each term's plot, beside its numbers."""
    by_name = predictor.model.by_name
    panels = Panels.of(predictor).sharing_scale(list(by_name))
    blocks = terms.ranked_blocks(predictor)
    every_block = [block for of_term in blocks for block in of_term]
    notes = terms.reading_notes(predictor, list(by_name.values()), every_block)
    notes.append("The plots share a scale, and their grey bars show where the training rows lie.")
    if terms.has_marks(every_block):
        notes.append("In a heat map, a cross marks a cell without any.")
    if len(by_name) > MAX_PANELS:
        notes.append(f"Only the first {MAX_PANELS} terms have plots.")
    sections = [f"<p>{escaped(' '.join(notes))}</p>"]
    for position, (name, of_term) in enumerate(zip(by_name, blocks, strict=True)):
        body = Sheet("", (), of_term).as_html()
        if position < MAX_PANELS:
            body = _image(f"The effect of {name}", partial(panels.draw, "effect", name)) + body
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
    plot = ""
    if (bands := found.bands) is not None:
        plot = _image("Actual and expected event rates by score", partial(_calibration, bands))
    return _tables([found.performance]) + plot + _tables([bands, found.grades, found])


def _columns(panels: Panels, names: list[str], validated: Validation | None) -> str:
    sections = []
    if len(names) > MAX_PANELS:
        sections.append(f"<p>Only the first {MAX_PANELS} columns have plots.</p>")
    for position, name in enumerate(names):
        if panels.card is None:
            table = tables.full_table(name, panels.binning.partitions[name], panels.model)
        else:
            table = points.points_table(panels.card, name)
        if isinstance(table, WithSheet):
            body = table.sheet._replace(title="", opening=()).as_html()
        else:
            table = table if panels.card is None else _rows_about(table, name)
            body = _tables([Report("", table.fields, table.notes)])
        if position < MAX_PANELS:
            for kind in _kinds(panels, name):
                alternative = f"The {kind.replace('_', ' ')} of {name}"
                body += _image(alternative, partial(panels.draw, kind, name))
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


def _calibration(bands: Report, ax: Any) -> None:
    """The periods of a validation are added up."""
    labels = list(dict.fromkeys(bands["band"]))
    weights, events, expected = (
        bands[key].reshape(-1, len(labels)).sum(axis=0)
        for key in ("weight", "events", "expected_events")
    )
    positions = np.arange(len(labels))
    known = np.where(weights > 0, weights, np.nan)
    bars = ax.bar(positions, events / known, color="C3")
    (line,) = ax.plot(positions, expected / known, "o-", color="black", markersize=4, linewidth=1)
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(positions, labels, fontsize="small", **slant)
    ax.set_xlabel("score")
    ax.set_ylabel("event rate")
    ax.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    canvas.add_legend(ax, [bars, line], ["actual", "expected"])


def _image(alternative: str, draw: Callable[[Any], object], height: float = 3.2) -> str:
    """As an image, the drawing cannot reach the page, whatever names it shows."""
    matplotlib = require("matplotlib", "plot")
    file = io.BytesIO()
    # Text stays text, so the browser's fonts draw any script. A fixed salt repeats the bytes.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "cutwise"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = require("matplotlib.figure", "plot").Figure((5.6, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    source = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{escaped(alternative)}" src="data:image/svg+xml;base64,{source}">'
