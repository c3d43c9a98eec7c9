"""A small table of results that needs no dataframe library."""

import html
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._pickling import pickled_as

# A longer table prints only its first and last rows.
_MAX_PRINTED_ROWS = 200
# Persian, Indic scripts and emoji are spelt with these.
_JOINERS = "\u200c\u200d"
Row = dict[str, Any]
# The `Field.style` of each column, in their order.
Styles = dict[str, str | None]
# A figure is written alike in every report, and so is its value in training.
_FIGURES = {
    "d": ("code", "rows", "n_bins", "edits", "reversals"),
    "weight": ("weight", "events"),
    "amount": ("mean", "spread"),
    ".1%": ("share", "missing", "special", "beyond_range", "event_rate", "expected_rate"),
    ".3f": ("concordance", "relative_rate", "sensitivity", "specificity"),
    ".4f": ("iv", "gain", "r2", "gini", "ks", "psi", "drift"),
    "z.4f": ("woe", "cv_iv"),
    ",.1f": ("expected_events",),
    ".2g": ("coarseness",),
}


@pickled_as("report field")
class Field(NamedTuple):
    """A column of a report. None is a value that is not defined."""

    values: Sequence[Any]
    # A format specification, "weight", "amount", or None for text.
    style: str | None = None
    total: Any = None


@pickled_as("Report")
class Report:
    """A table of results, made by a discretizer. It prints in a terminal and a notebook.

    ``report["woe"]`` gives a column as an array, with NaN where a number is not defined.
    The printed totals are not among the rows.

    Parameters
    ----------
    fields
        Each column's values and format, by name.

    Attributes
    ----------
    title : str
        The line printed above the table.
    notes : tuple[str, ...]
        The lines printed below it.

    Examples
    --------
    >>> import cutwise
    >>> cutwise.FixedDiscretizer([18]).fit([[12], [40], [50]]).table("x0")["interval"].tolist()
    ['[-inf, 18)', '[18, inf)', 'missing']
    """

    def __init__(self, title: str, fields: Mapping[str, Field], notes: Sequence[str] = ()) -> None:
        self.title = title
        self.notes = tuple(notes)
        self._fields = dict(fields)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._fields)

    def __len__(self) -> int:
        return len(next(iter(self._fields.values())).values)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._fields:
            raise KeyError(f"the report has no column {name!r}. It has {self.columns}.")
        values, style, _ = self._fields[name]
        if style is None:
            is_flags = len(values) > 0 and all(type(value) is bool for value in values)
            return np.array(values, dtype=bool if is_flags else object)
        return np.array(values, dtype=int if style == "d" and None not in values else float)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and vars(self) == vars(other)

    def to_dict(self) -> dict[str, list[Any]]:
        """A list per column, with None where a value is not defined."""
        return {name: list(field.values) for name, field in self._fields.items()}

    def to_pandas(self) -> Any:
        """The rows as a pandas DataFrame."""
        return import_module("pandas").DataFrame({name: self[name] for name in self._fields})

    def to_polars(self) -> Any:
        """The rows as a Polars DataFrame."""
        return import_module("polars").DataFrame(self.to_dict())

    def to_arrow(self) -> Any:
        """The rows as an Arrow table."""
        return import_module("pyarrow").table(self.to_dict())

    def __repr__(self) -> str:
        return self.as_text(_MAX_PRINTED_ROWS)

    def _repr_html_(self) -> str:
        return "".join(table_html(part) for part in self._printed_parts())

    # The rest is for the package's own use. Without a docstring, a member is not in docs/api.md.

    @property
    def fields(self) -> Mapping[str, Field]:
        return self._fields

    def as_rows(self) -> list[Row]:
        columns = (field.values for field in self._fields.values())
        return [dict(zip(self._fields, row, strict=True)) for row in zip(*columns, strict=True)]

    def as_text(self, max_rows: int | None = None) -> str:
        return "\n\n".join(_table_text(part, max_rows) for part in self._printed_parts())

    def _printed_parts(self) -> list["Report"]:
        return [self]


def styles_of(columns: str) -> Styles:
    """For columns whose names are parted by spaces. Those that are not figures hold text."""
    known = {name: style for style, names in _FIGURES.items() for name in names}
    return {name: known.get(name.removeprefix("training_")) for name in columns.split()}


def report_of(
    title: str,
    rows: Sequence[Row],
    styles: Mapping[str, str | None],
    notes: Sequence[str] = (),
    *,
    summed: Collection[str] = (),
) -> Report:
    """A column for each style that some row has a value for. NaN is not defined, like None."""
    fields = {}
    for key, style in styles.items():
        if not rows or any(key in row for row in rows):
            cells = (row.get(key) for row in rows)
            values: Any = [cell if cell == cell else None for cell in cells]
            has_total = key in summed and None not in values
            fields[key] = Field(values, style, float(np.sum(values)) if has_total else None)
    return Report(title, fields, notes)


def table_html(report: Report, max_rows: int | None = _MAX_PRINTED_ROWS) -> str:
    sides = ["right" if field.style else "left" for field in report.fields.values()]

    def row(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(sides, map(html.escape, cells), strict=True)
        inner = "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs)
        return f"<tr>{inner}</tr>"

    header, *body = zip(*_printed_columns(report, max_rows), strict=True)
    notes = "".join(f"<p>{escaped(note)}</p>" for note in report.notes)
    title = f"<p><b>{escaped(report.title)}</b></p>" if report.title else ""
    # The classes keep notebooks from reading "$" in a name as the start of a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"{title}<table><thead>{row('th', header)}</thead>"
        f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>{notes}</div>"
    )


def _table_text(report: Report, max_rows: int | None) -> str:
    padded = []
    columns = _printed_columns(report, max_rows)
    for cells, field in zip(columns, report.fields.values(), strict=True):
        widths = [width_of(cell) for cell in cells]
        widest = max(widths)
        gaps = zip(cells, (" " * (widest - width) for width in widths), strict=True)
        padded.append([gap + cell if field.style else cell + gap for cell, gap in gaps])
    rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return "\n".join([printable(report.title), *rows, *map(printable, report.notes)])


def _printed_columns(report: Report, max_rows: int | None) -> list[list[str]]:
    """Each column's header, cells and, if any column has one, total."""
    has_totals = any(field.total is not None for field in report.fields.values())
    half = len(report) if max_rows is None else max_rows // 2
    columns = []
    for name, (values, style, total) in report.fields.items():
        shown = values if len(values) <= 2 * half else [*values[:half], "...", *values[-half:]]
        cells = [name, *shown, total] if has_totals else [name, *shown]
        columns.append([formatted(cell, style) for cell in cells])
    return columns


def escaped(text: str) -> str:
    return html.escape(printable(text))


def printable(text: str) -> str:
    """Line breaks, terminal codes and marks that hide or reorder text are shown, not obeyed."""
    if text.isprintable():
        return text
    return "".join(repr(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS


def formatted(value: Any, style: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str) or style is None:
        return printable(str(value))
    if style == "amount":
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.4g}"
    if style == "weight":
        return f"{value:,.0f}" if value >= 1e5 or value % 1 == 0 else f"{value:,.6g}"
    return format(value, style)


def width_of(text: str) -> int:
    """The number of terminal cells: none for a combining mark, two for a wide character."""
    marks = sum(unicodedata.category(char) in ("Mn", "Me", "Cf") for char in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(char) in "WF" for char in text)
