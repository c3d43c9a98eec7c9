"""The report for a validator: one HTML file that needs no network and runs no script."""

import base64
import html
import io
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cutwise._additive.card import Card
from cutwise._binning.binning import Binning
from cutwise._drafts import write_whole
from cutwise._extras import require
from cutwise._fitting.counting import Data
from cutwise._plots import bins as scores
from cutwise._plots.whole_table import FROM_THE_FIT, MAX_PANELS, default_kind
from cutwise._reports import points, stability, tables
from cutwise._reports.counting import Census
from cutwise._reports.report import Report, printable
from cutwise._reports.validation import Validation, validation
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
@media print { nav { display: none; } section section { break-inside: avoid; } }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Contents(NamedTuple):
    binning: Binning
    card: Card | None
    overview: Report
    # How a card's columns were chosen and weighed.
    model: Sequence[Report]
    tables: dict[str, Report]
    edits: Report | None
    validation: Validation | None
    stability: Report | None


def write_page(
    path: str | os.PathLike[str], census: Census, data: Data, model: Sequence[Report] = ()
) -> None:
    binning, card = census.binning, census.card
    validated = moved = None
    if data.X is not None:
        source = census.source_of(data, has_target=True)
        periods = census.take(source, with_target=source.y is not None)
        validated = None if source.y is None else validation(census, periods)
        moved = stability.by_column(census, periods)
    elif any(given is not None for given in (data.y, data.sample_weight, census.by, census.every)):
        raise ValueError("y, sample_weight, by and every describe new rows, so pass X too")
    if card is None:
        overview = tables.overview(binning)
        shown = {n: tables.bin_table(n, binning.partitions[n]) for n in overview["column"]}
    else:
        overview = points.overview(card)
        shown = {name: points.points_table(card, [name]) for name in overview["column"]}
    contents = Contents(
        binning, card, overview, model, shown, tables.edits(binning), validated, moved
    )
    write_whole(path, page(contents).encode())


def page(contents: Contents) -> str:
    sections = {
        "Overview": _tables([contents.overview._untitled()]),
        "Model": _tables(contents.model),
        "Edits": _tables([contents.edits]) or "<p>No bins were edited.</p>",
        "Points" if contents.card else "Bins": _columns(contents),
        "Validation": _validation(contents),
        "Stability": _tables([contents.stability]),
    }
    shown = {title: body for title, body in sections.items() if body}
    links = "".join(f'<a href="#{title.lower()}">{title}</a>' for title in shown)
    title = _text(contents.overview.title)
    head = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{title}</h1><p>Written by cutwise {__version__}.</p><nav>{links}</nav>",
    ]
    body = [f'<section id="{t.lower()}"><h2>{t}</h2>\n{own}</section>' for t, own in shown.items()]
    return "\n".join([*head, *body, "</body></html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _tables(reports: Iterable[Report | None]) -> str:
    return "\n".join(own._html(max_rows=None) for own in reports if own is not None and len(own))


def _validation(contents: Contents) -> str:
    if (found := contents.validation) is None:
        return ""
    plot = ""
    if found.bands is not None:
        plot = _image("Actual and expected event rates by score", scores.calibration, found.bands)
    return _tables([found.performance]) + plot + _tables([found.bands, found])


def _columns(contents: Contents) -> str:
    sections = []
    for at, (name, table) in enumerate(contents.tables.items()):
        bins, images = contents.binning.partitions[name], []
        kinds = ["event_rate"] * (bins.event is not None) + [
            default_kind(bins, contents.card is not None)
        ]
        for kind in dict.fromkeys(kinds) if at < MAX_PANELS and bins.counts is not None else ():
            alternative = f"The {kind.replace('_', ' ')} of {name}"
            fitted = contents.card or contents.binning
            images.append(_image(alternative, FROM_THE_FIT[kind], fitted, name))
        new = contents.validation and contents.validation.bins._where("column", name)
        if contents.card is not None:
            table = table._where("column", name)
        parts = [_tables([table._untitled()]), *images, _tables([new])]
        sections.append(f"<section><h3>{_text(name)}</h3>{''.join(parts)}</section>")
    if len(sections) > MAX_PANELS:
        sections.insert(0, f"<p>Only the first {MAX_PANELS} columns have plots.</p>")
    return "\n".join(sections)


def _image(alternative: str, draw: object, *arguments: object) -> str:
    """As an image, the drawing cannot reach the page, whatever names it shows."""
    matplotlib, file = require("matplotlib", "plot"), io.BytesIO()
    # Text stays text, so the browser's fonts draw any script. A fixed salt repeats the bytes.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "cutwise"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = require("matplotlib.figure", "plot").Figure((5.6, 3.2), layout="constrained")
        draw(*arguments, ax=figure.subplots())  # type: ignore[operator]
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type"]))
    source = base64.b64encode(file.getvalue()).decode()
    return f'<img alt="{_text(alternative)}" src="data:image/svg+xml;base64,{source}">'
