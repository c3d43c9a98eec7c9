"""Small tables that are laid out side by side, as text and as HTML."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cutwise._reports.report import Field, Report, escaped, printable, width_of

PAGE_WIDTH = 100
_GUTTER = 4
_HALF_WIDTH = (PAGE_WIDTH - _GUTTER) // 2
_MAX_LABEL_WIDTH = 36
_MIN_LABEL_WIDTH = 20
# Follows a number that no training row stands behind.
NO_ROWS = "*"
# Red and blue as in the plots. They are seen through, and so suit a dark page too.
_ABOVE, _BELOW, _LINE = "214,96,77", "67,147,195", "rgba(128,128,128,.3)"


class Cell(NamedTuple):
    text: str
    # From -1 for full blue to 1 for full red.
    tint: float = 0.0
    has_rows: bool = True
    # What a page shows when the pointer rests on it.
    hint: str = ""


class Block(NamedTuple):
    """A term: a line for each bin, with its figures or a cell for each bin of another column."""

    title: str
    aside: str
    heads: Sequence[str]
    labels: Sequence[str]
    cells: Sequence[Sequence[Cell]]
    # Of a grid, the column that runs down and that which runs across.
    axes: tuple[str, str] | None = None
    notes: Sequence[str] = ()


class Sheet(NamedTuple):
    """Some blocks under a title, laid out as text or HTML."""

    title: str
    opening: Sequence[str]
    blocks: Sequence[Block]
    notes: Sequence[str] = ()

    def as_text(self) -> str:
        parts = [paragraphs([self.title, *self.opening]), _page(self.blocks)]
        return "\n\n".join("\n".join(part) for part in [*parts, paragraphs(self.notes)] if part)

    def as_html(self) -> str:
        title = f"<p><b>{escaped(self.title)}</b></p>" if self.title else ""
        opening = "".join(f"<p>{escaped(line)}</p>" for line in self.opening)
        blocks = "".join(map(block_html, self.blocks))
        # The classes keep notebooks from reading "$" in a name as the start of a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{title}{opening}<div style="display:flex;'
            f'flex-wrap:wrap;align-items:flex-start;gap:1.2em 2.5em;margin:1em 0">{blocks}</div>'
            f"{_notes_html(self.notes)}</div>"
        )


class WithSheet(Report):
    """A report whose rows print as a sheet, perhaps below a table of some of them."""

    def __init__(
        self, title: str, fields: Mapping[str, Field], sheet: Sheet, above: Report | None = None
    ) -> None:
        super().__init__(title, fields, [*(() if above is None else above.notes), *sheet.notes])
        self.sheet, self.above = sheet, above

    def as_text(self, max_rows: int | None = None) -> str:
        above = "" if self.above is None else self.above.as_text(max_rows) + "\n\n"
        return above + self.sheet.as_text()

    def _repr_html_(self) -> str:
        above = "" if self.above is None else Report._repr_html_(self.above)
        return above + self.sheet.as_html()


# Text.


def paragraphs(texts: Iterable[str], width: int = PAGE_WIDTH) -> list[str]:
    return [line for text in texts if text for line in _wrapped(text, width)]


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    text = printable(text)
    if width_of(text) <= width:
        return [text]
    # textwrap counts characters, of which some take two places.
    for length in range(width, len(indent), -1):
        lines = textwrap.wrap(text, length, subsequent_indent=indent, break_on_hyphens=False)
        if max(map(width_of, lines), default=0) <= width:
            break
    return lines or [""]


def _pieces(label: str) -> list[str]:
    return re.split("(?<=,) ", printable(label))


def _folded(label: str, width: int, indent: str = "") -> list[str]:
    """Lines end after commas if they can, which keeps levels and times whole."""
    first, *others = _pieces(label)
    lines = [first]
    for piece in others:
        if width_of(f"{lines[-1]} {piece}") <= width:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return [part for line in lines for part in _wrapped(line, width, indent)]


def _left(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _right(text: str, width: int) -> str:
    return " " * (width - width_of(text)) + text


def _page(blocks: Sequence[Block]) -> list[str]:
    """A narrow block goes below the shorter of two columns, and a wide one below both."""
    lines: list[str] = []
    sides: tuple[list[str], list[str]] = ([], [])

    def close_columns() -> None:
        for left, right in zip_longest(*sides, fillvalue=""):
            lines.append((_left(left, _HALF_WIDTH + _GUTTER) + right).rstrip())
        for side in sides:
            side.clear()

    for block in blocks:
        if narrow := _narrow_lines(block):
            min(sides, key=len).extend([*narrow, ""])
        else:
            close_columns()
            lines += [*_wide_lines(block), ""]
    close_columns()
    return lines[:-1]


def _narrow_lines(block: Block) -> list[str] | None:
    widths = _column_widths(block, wraps_heads=False)
    room = _HALF_WIDTH - sum(widths)
    if room < (_label_width(block) if block.axes else _folded_width(block)):
        return None
    body = _body(block, range(len(widths)), widths, room)
    return [*_heading(block, _HALF_WIDTH), *body, *paragraphs(block.notes, _HALF_WIDTH)]


def _wide_lines(block: Block) -> list[str]:
    """The heads are wrapped if need be, and the columns that still do not fit follow below."""
    label_width = _label_width(block)
    widths = _column_widths(block, wraps_heads=False)
    if label_width + sum(widths) > PAGE_WIDTH:
        widths = _column_widths(block, wraps_heads=True)
    if label_width + sum(widths) > PAGE_WIDTH:
        label_width = _folded_width(block)
    runs: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if runs[-1] and label_width + sum(widths[at] for at in runs[-1]) + width > PAGE_WIDTH:
            runs.append([])
        runs[-1].append(column)
    lines = [line for run in runs for line in ["", *_body(block, run, widths, label_width)]]
    width = max(_HALF_WIDTH, *map(width_of, lines))
    return [*_heading(block, width), *lines[1:], *paragraphs(block.notes)]


def _label_width(block: Block) -> int:
    labels = [*block.labels, *(block.axes or ())[:1]]
    return min(max(width_of(printable(label)) for label in labels), _MAX_LABEL_WIDTH)


def _folded_width(block: Block) -> int:
    """The least room in which the labels still read well."""
    longest = max(width_of(piece) for label in block.labels for piece in _pieces(label))
    return min(max(longest + 2, _MIN_LABEL_WIDTH), _label_width(block))


def _column_widths(block: Block, *, wraps_heads: bool) -> list[int]:
    """Each includes the gap before it."""
    widths = []
    for column, head in enumerate(map(printable, block.heads)):
        pieces = _pieces(head) if wraps_heads else [head]
        head_width = min(max(map(width_of, pieces), default=0), _MIN_LABEL_WIDTH)
        widths.append(2 + max(head_width, *(len(row[column].text) for row in block.cells)))
    # A grid's first gap is partly taken by the place for marks.
    widths[0] += block.axes is not None
    return widths


def _heading(block: Block, width: int) -> list[str]:
    """The aside gives way to a long title, so that a name stays whole."""
    *lines, last = _wrapped(block.title, width, "   ")
    if block.aside and width_of(last) + 2 + len(block.aside) > width:
        lines, last = [*lines, last], ""
    return [*lines, (_left(last, width - len(block.aside)) + block.aside).rstrip(), "-" * width]


def _body(block: Block, columns: Sequence[int], widths: list[int], label_width: int) -> list[str]:
    down, across = block.axes or ("", "")
    lines = []
    if block.axes:
        label_width = min(label_width, _label_width(block))
        room = sum(widths[at] for at in columns) - 2
        for line in _wrapped(across, max(room, 12)):
            lines.append(" " * (label_width + 1 + max(room - width_of(line), 0) // 2) + line)
    # A grid leaves a place after each number for its mark.
    mark = 1 if block.axes else 0
    heads = [[_left(line, label_width) for line in _wrapped(down, label_width)]]
    for at in columns:
        head = _folded(block.heads[at], widths[at] - 2)
        heads.append([_right(line + " " * mark, widths[at]) for line in head])
    height = max(map(len, heads))
    heads = [[" " * width_of(head[0])] * (height - len(head)) + head for head in heads]
    lines += map("".join, zip(*heads, strict=True))
    for label, row in zip(block.labels, block.cells, strict=True):
        first, *further = _folded(label, label_width, "  ")
        texts = (row[at].text + (" " * mark if row[at].has_rows else NO_ROWS) for at in columns)
        cells = (_right(text, widths[at]) for text, at in zip(texts, columns, strict=True))
        lines += [_left(first, label_width) + "".join(cells), *further]
    return [line.rstrip() for line in lines]


# HTML. Its styles are inline, since a notebook may drop a style sheet.

_CELL = "padding:.15em .55em;border:0;"


def block_html(block: Block) -> str:
    down, across = block.axes or ("", "")
    head_style = f"{_CELL}background:none;font-weight:400;opacity:.7;vertical-align:bottom;"
    rows = []
    if block.axes:
        rows.append(
            f'<td style="{_CELL}"></td><th colspan="{len(block.heads)}" style="{head_style}'
            f'text-align:center;font-style:italic">{escaped(across)}</th>'
        )
    heads = "".join(
        f'<th style="{head_style}text-align:right;max-width:10em">{escaped(head)}</th>'
        for head in block.heads
    )
    rows.append(
        f'<th style="{head_style}text-align:left;font-style:italic">{escaped(down)}</th>{heads}'
    )
    for label, cells in zip(block.labels, block.cells, strict=True):
        wrapping = "white-space:nowrap" if len(label) < 24 else "min-width:11em;max-width:18em"
        rows.append(
            f'<td style="{_CELL}text-align:left;{wrapping}">{escaped(label)}</td>'
            + "".join(map(_cell_html, cells))
        )
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in rows)
    heading = (
        '<div style="display:flex;justify-content:space-between;gap:2em;padding:0 .5em .2em;'
        f'border-bottom:1px solid {_LINE}"><b>{escaped(block.title)}</b>'
        f'<span style="opacity:.7;white-space:nowrap">{escaped(block.aside)}</span></div>'
    )
    return (
        '<div style="max-width:100%;overflow-x:auto;overflow-wrap:break-word;break-inside:avoid;'
        f'min-width:min(22em,100%);font-size:13px">{heading}'
        '<table style="width:100%;margin:0;border-collapse:collapse;'
        f'table-layout:auto;font-size:inherit;font-variant-numeric:tabular-nums">{body}</table>'
        f"{_notes_html(block.notes)}</div>"
    )


def _cell_html(cell: Cell) -> str:
    style = f"{_CELL}text-align:right;white-space:nowrap;"
    if not cell.has_rows:
        style += "opacity:.55;"
    elif cell.tint:
        style += (
            f"background:rgba({_ABOVE if cell.tint > 0 else _BELOW},{0.7 * abs(cell.tint):.2f})"
        )
    hint = f' title="{escaped(cell.hint)}"' if cell.hint else ""
    return f'<td style="{style}"{hint}>{"" if cell.has_rows else NO_ROWS}{escaped(cell.text)}</td>'


def _notes_html(notes: Sequence[str]) -> str:
    style = "margin:.2em 0;font-size:13px;opacity:.75"
    return "".join(f'<p style="{style}">{escaped(note)}</p>' for note in notes)
