"""A small table of results that needs no dataframe library."""

import html
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutwise._pickling import pickled_as

# A longer table prints only its first and last rows.
_MAX_PRINTED_ROWS = 200
# Persian, Indic scripts and emoji are spelt with these.
_JOINERS = "\u200c\u200d"
Row = dict[str, Any]
_R = TypeVar("_R", bound="Report")


@pickled_as("report field")
class Field(NamedTuple):
    """A column of a report. None is a value that is not defined."""

    values: Sequence[Any]
    # A format specification, "weight", "amount", or None for text.
    style: str | None = None
    total: Any = None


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

    def _untitled(self) -> "Report":
        return Report("", self._fields, self.notes)

    def _where(self, name: str, value: Any) -> "Report":
        """The rows with this value in one column, without that column."""
        rows = [at for at, own in enumerate(self._fields[name].values) if own == value]
        others = {key: field for key, field in self._fields.items() if key != name}
        fields = {
            key: Field([own.values[at] for at in rows], own.style) for key, own in others.items()
        }
        return Report(self.title, fields)

    def _printed_columns(self, max_rows: int | None) -> list[list[str]]:
        """Each column's header, cells and, if any column has one, total."""
        has_totals = any(field.total is not None for field in self._fields.values())
        half, columns = (max_rows or 2 * len(self)) // 2, []
        for name, (values, style, total) in self._fields.items():
            shown = values if len(values) <= 2 * half else [*values[:half], "...", *values[-half:]]
            cells = [name, *shown, *([total] if has_totals else [])]
            columns.append([_format(cell, style) for cell in cells])
        return columns

    def __repr__(self) -> str:
        return self._text(_MAX_PRINTED_ROWS)

    def _text(self, max_rows: int | None) -> str:
        padded = []
        for cells, field in zip(
            self._printed_columns(max_rows), self._fields.values(), strict=True
        ):
            width = max(map(_width, cells))
            gaps = [(cell, " " * (width - _width(cell))) for cell in cells]
            padded.append([gap + cell if field.style else cell + gap for cell, gap in gaps])
        rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        return "\n".join([printable(self.title), *rows, *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        return self._html(_MAX_PRINTED_ROWS)

    def _html(self, max_rows: int | None) -> str:
        sides = ["right" if field.style else "left" for field in self._fields.values()]

        def row(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(sides, map(html.escape, cells), strict=True)
            inner = "".join(f'<{tag} style="text-align:{a}">{cell}</{tag}>' for a, cell in pairs)
            return f"<tr>{inner}</tr>"

        header, *body = zip(*self._printed_columns(max_rows), strict=True)
        notes = "".join(f"<p>{html.escape(printable(note))}</p>" for note in self.notes)
        title = self.title and f"<p><b>{html.escape(printable(self.title))}</b></p>"
        # The classes keep notebooks from reading "$" in a name as the start of a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"{title}<table><thead>{row('th', header)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>{notes}</div>"
        )


def report_of(
    title: str,
    rows: Sequence[Row],
    styles: Mapping[str, str | None],
    notes: Sequence[str] = (),
    *,
    summed: Collection[str] = (),
    kind: type[_R] = Report,  # type: ignore[assignment]
) -> _R:
    """A column for each style that some row has a value for. NaN is not defined, like None."""
    fields = {}
    for key, style in styles.items():
        if not rows or any(key in row for row in rows):
            cells = (row.get(key) for row in rows)
            values: Any = [cell if cell == cell else None for cell in cells]
            has_total = key in summed and None not in values
            fields[key] = Field(values, style, float(np.sum(values)) if has_total else None)
    return kind(title, fields, notes)


def printable(text: str) -> str:
    """Line breaks, terminal codes and marks that hide or reorder text are shown, not obeyed."""
    return "".join(repr(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cf", "Cs", "Zl", "Zp") and char not in _JOINERS


def _format(value: Any, style: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str) or style is None:
        return printable(str(value))
    if style == "amount":
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.4g}"
    if style == "weight":
        return f"{value:,.0f}" if value >= 1e5 or value % 1 == 0 else f"{value:,.6g}"
    return format(value, style)


def _width(text: str) -> int:
    """The number of terminal cells: none for a combining mark, two for a wide character."""
    marks = sum(unicodedata.category(char) in ("Mn", "Me", "Cf") for char in text)
    return len(text) - marks + sum(unicodedata.east_asian_width(char) in "WF" for char in text)
