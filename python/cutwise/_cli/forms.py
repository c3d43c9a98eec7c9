"""The one reading of a column as numbers, levels or times, for every command and kind of file."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._cli import times
from cutwise._cli.files import Files, Part
from cutwise._cli.notation import settle_binned
from cutwise._cli.stacks import stacks_of
from cutwise._cli.terminal import quoted
from cutwise._cli.values import is_numeric, is_text, is_time, plain_type
from cutwise._data.kinds import Values, read_values
from cutwise._data.levels import Levels, level_type, plain_level
from cutwise._data.times import Times
from cutwise._types import Kind, Label

_INTEGER = re.compile(r"\s*[+-]?\d{1,40}\s*")


class Form(NamedTuple):
    """How a column is read."""

    kind: Kind = "number"
    # What its text spells: "numbers", "booleans", "text", "times" or "durations".
    holds: str = "numbers"
    float32: bool = False
    # Whether a CSV field of two quotation marks is a level. Many programs write it for a gap.
    has_empty_level: bool = False
    # Whether a level has blanks around it, which a file's padding may then be a part of.
    has_padded_level: bool = False

    @classmethod
    def of(cls, bins: Bins) -> Self:
        """The form in which a column's bins were fitted."""
        if isinstance(bins, Groups):
            levels: Any = bins.code_of_level
            is_padded = any(isinstance(text, str) and text != text.strip() for text in levels)
            holds = level_type(next(iter(levels), ""))
            return cls("category", holds, False, "" in levels, is_padded)
        if clock := getattr(bins, "clock", None):
            return cls("time", "durations" if clock == "duration" else "times")
        may_be_booleans = set(getattr(bins, "value_range", None) or [None]) <= {0, 1}
        holds = "booleans" if may_be_booleans else "numbers"
        return cls("number", holds, getattr(bins, "float32", False))

    def check(self, name: str, files: Files) -> None:
        """Refuses a column whose type cannot be read in this form."""
        for own in sorted(files.types(name), key=str):
            if is_text(own):
                suits = self.holds != "durations"
            elif is_time(own):
                suits = self.kind != "number"
            else:
                suits = self.kind != "time" and (is_numeric(own) or own == pa.bool_())
            if not suits:
                wanted = "numbers" if self.kind == "number" else self.holds
                hint = " Only Parquet has durations." if wanted == "durations" else ""
                raise ValueError(f"column {name!r} is of type {own}, but must hold {wanted}.{hint}")

    def read(self, part: Part, name: str) -> Values:
        if self.kind == "number":
            return part.numbers(name, float32=self.float32, truths=self.holds == "booleans")
        column = part.table[name]
        is_spelt = is_text(plain_type(column.type))
        if self.kind == "time" and is_spelt:
            return _spelt_times(part, name)
        series = nw.from_native(column, series_only=True)
        values = read_values(series, self.kind, f"column {name!r}")
        if not (is_spelt and isinstance(values, Levels)):
            return values
        if self.holds == "text":
            return values._replace(values=self._texts(values.values, part))
        numbers = np.full(len(values.values), np.nan)
        numbers[values.codes] = part.numbers(name, truths=self.holds == "booleans")
        return values._replace(values=list(map(self.level, values.values, numbers.tolist())))

    def no_rows(self) -> Values:
        if self.kind == "category":
            return Levels([None], np.empty(0, np.intp))
        return Times(np.empty(0), None) if self.kind == "time" else np.empty(0)

    def level(self, text: Any, number: float) -> Label | None:
        """The level that a text spells, given the nearest float."""
        if self.holds == "booleans" and number in (0, 1):
            return bool(number)
        is_rounded = abs(number) >= 2**53 and _INTEGER.fullmatch(text)
        return int(text) if is_rounded else plain_level(number)

    def _texts(self, texts: list[Any], part: Part) -> list[Label | None]:
        markers = {marker.strip() for marker in part.options.na or []}
        gap = None if part.is_typed or self.has_empty_level else ""
        if part.is_padded and not self.has_padded_level:
            texts = [text and text.strip() for text in texts]
        return [None if text in (None, gap) or text.strip() in markers else text for text in texts]


def read_columns(part: Part, names: Sequence[str], forms: Sequence[Form]) -> list[Values]:
    """Each column in its form. Those of plain numbers are read many at a time."""
    pairs, plain = list(zip(names, forms, strict=True)), Form()
    found: dict[str, Values] = {}
    with_points = [n for n, form in pairs if form == plain and part.notation(n).decimal != ","]
    for stack in stacks_of(part.table, with_points, part.options):
        found.update(compress(zip(stack.names, stack.numbers, strict=True), stack.is_numbers))
    return [
        found[name] if form == plain and name in found else form.read(part, name)
        for name, form in pairs
    ]


def prepare(files: Files, forms: Mapping[str, Form]) -> None:
    """Checks that columns can be read in the forms of their bins, and finds their notation."""
    for name, form in forms.items():
        form.check(name, files)
    if files.bars_commas:
        has_unit = {name for name in forms if files.as_fitted(name).unit}
        in_question = [n for n, form in forms.items() if form.holds == "times" or n in has_unit]
    else:
        in_question = [name for name, form in forms.items() if form.holds != "text"]
    settle_binned(files, [name for name in in_question if any(map(is_text, files.types(name)))])


def locate_binned(binning: Binning, files: Files) -> dict[str, str]:
    """From each binned column's name in the files to its name in the fit."""
    schema = binning.schema
    roles = {schema.target, schema.weight}.intersection(files.numbered)
    return files.locate(binning.partitions, [*schema.names, *map(str, roles)])


def _spelt_times(part: Part, name: str) -> Times:
    order = part.notation(name).date_order
    keys, is_zoned, strays = times.read_times(part.table[name], part.options, order)
    if strays is not None:
        raise part.stray(name, strays, "a time", times.remedy)
    if is_zoned.any() and (is_local := ~is_zoned & ~np.isnan(keys)).any():
        row = int(max(is_zoned.argmax(), is_local.argmax()))
        text = quoted(part.table[name][row].as_py())
        fault = f"column {name!r} mixes times with and without a zone, as in {text}"
        raise part.refusal(row, f"{fault}. Give a zone to all or to none.")
    return Times(keys, None if np.isnan(keys).all() else "utc" if is_zoned.any() else "local")
