"""The form in which a column is read, as numbers, levels or times, and how that is chosen."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, Self

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._data.kinds import Values, read_values
from cutwise._data.levels import Levels, level_type, plain_level
from cutwise._data.times import Times
from cutwise._messages import counted
from cutwise._sources.files.dataset import Batch, Files
from cutwise._sources.files.dates import read_times, time_remedy
from cutwise._sources.files.findings import Findings, settle_binned
from cutwise._sources.files.numbers import is_numeric, is_text, is_time, number_remedy, stacks_of
from cutwise._sources.files.options import quoted
from cutwise._types import Kind, Label

EMPTY = "empty"
HOW_TO_BIN = "To bin categories and times too, pass --kinds all, or name them in --columns."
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
            levels = bins.code_of_level
            is_padded = any(isinstance(text, str) and text != text.strip() for text in levels)
            holds = level_type(next((level for level in levels if level is not None), ""))
            return cls("category", holds, has_empty_level="" in levels, has_padded_level=is_padded)
        if clock := getattr(bins, "clock", None):
            return cls("time", "durations" if clock == "duration" else "times")
        may_be_booleans = set(getattr(bins, "value_range", None) or [None]) <= {0, 1}
        holds = "booleans" if may_be_booleans else "numbers"
        return cls("number", holds, getattr(bins, "float32", False))

    def check(self, name: str, files: Files) -> None:
        """Refuses a column whose type cannot be read in this form."""
        for dtype in sorted(files.types(name), key=str):
            if is_text(dtype):
                suits = self.holds != "durations"
            elif is_time(dtype):
                suits = self.kind != "number"
            else:
                suits = self.kind != "time" and (is_numeric(dtype) or dtype == pa.bool_())
            if not suits:
                wanted = "numbers" if self.kind == "number" else self.holds
                hint = " Only Parquet has durations." if wanted == "durations" else ""
                fault = f"column {name!r} is of type {dtype}, but must hold {wanted}."
                raise ValueError(fault + hint)

    def read(self, batch: Batch, name: str) -> Values:
        if self.kind == "number":
            return batch.numbers(name, float32=self.float32, truths=self.holds == "booleans")
        column = batch.table[name]
        is_spelt = is_text(column.type)
        if self.kind == "time" and is_spelt:
            return _spelt_times(batch, name)
        series = nw.from_native(column, series_only=True)
        values = read_values(series, self.kind, f"column {name!r}")
        if not (is_spelt and isinstance(values, Levels)):
            return values
        if self.holds == "text":
            return values._replace(values=self._texts(values.values, batch))
        numbers = np.full(len(values.values), np.nan)
        numbers[values.codes] = batch.numbers(name, truths=self.holds == "booleans")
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

    def _texts(self, texts: list[Any], batch: Batch) -> list[Label | None]:
        markers = batch.files.options.markers
        gap = None if batch.files.is_typed or self.has_empty_level else ""
        if batch.is_padded and not self.has_padded_level:
            texts = [text.strip() if text else text for text in texts]
        return [None if text in (None, gap) or text.strip() in markers else text for text in texts]


def read_columns(batch: Batch, names: Sequence[str], forms: Sequence[Form]) -> list[Values]:
    """Each column in its form. Those of plain numbers are read many at a time."""
    pairs = list(zip(names, forms, strict=True))
    plain = Form()
    numeric = [name for name, form in pairs if form == plain]
    with_points = [name for name in numeric if batch.notation(name).decimal != ","]
    found: dict[str, Values] = {}
    for stack in stacks_of(batch.table, with_points, batch.files.options):
        found.update(compress(zip(stack.names, stack.numbers, strict=True), stack.is_numbers))
    return [
        found[name] if form == plain and name in found else form.read(batch, name)
        for name, form in pairs
    ]


def prepare(files: Files, forms: Mapping[str, Form]) -> None:
    """Checks that columns can be read in the forms of their bins, and finds their notation."""
    in_question = []
    for name, form in forms.items():
        form.check(name, files)
        may_differ = form.holds != "text"
        if files.bars_commas:
            may_differ = form.holds == "times" or bool(files.as_fitted(name).unit)
        if may_differ and any(map(is_text, files.types(name))):
            in_question.append(name)
    settle_binned(files, in_question)


def _spelt_times(batch: Batch, name: str) -> Times:
    order = batch.notation(name).date_order
    keys, is_zoned, strays = read_times(batch.table[name], batch.files.options, order)
    if strays is not None:
        raise batch.stray(name, strays, "a time", time_remedy)
    if is_zoned.any() and (is_local := ~is_zoned & ~np.isnan(keys)).any():
        row = int(max(is_zoned.argmax(), is_local.argmax()))
        text = quoted(batch.table[name][row].as_py())
        fault = f"column {name!r} mixes times with and without a zone, as in {text}"
        raise batch.refusal(row, f"{fault}. Give a zone to all or to none.")
    return Times(keys, None if np.isnan(keys).all() else "utc" if is_zoned.any() else "local")


@dataclass
class Chooser:
    _files: Files
    # Of the columns of text that were read.
    _findings: Mapping[str, Findings]
    _kinds: Collection[str]
    # Whether a column was left alone that --kinds all would bin.
    has_more: bool = False

    def choose(self, name: str, *, is_named: bool, is_categorical: bool) -> Form | str:
        """A column's form, or the reason to leave it alone."""
        findings = self._findings.get(name)
        types = self._files.types(name)
        if name.startswith("__index_level_") and not (is_named or is_categorical):
            return "the index of a pandas table"
        if is_categorical:
            return self._checked(name, self._as_levels(findings, types))
        if name in self._files.nominal:
            if is_named or "category" in self._kinds:
                return Form("category", "text")
            self.has_more = True
            return "nominal"
        form, reason = self._by_type(types) if findings is None else self._by_findings(findings)
        # What can be read as numbers too is a category only if categories are asked for.
        is_coded = types == {pa.bool_()} or (findings and not findings.n_texts)
        if is_named and (form is None or (form.kind == "category" and is_coded)):
            form = form if form and "category" in self._kinds else Form()
        is_chosen = form is not None and (is_named or form.kind in self._kinds)
        if findings is not None:
            self._refuse_spoilt(name, findings, form, is_chosen=is_chosen, is_named=is_named)
        if form is not None and is_chosen:
            return self._checked(name, form)
        self.has_more |= form is not None and form.kind != "number"
        return reason

    def require_numbers(self, name: str) -> None:
        Form().check(name, self._files)
        if (findings := self._findings.get(name)) and findings.n_texts:
            raise self._not_numbers(name, findings, "")
        if findings:
            findings.refuse_doubt(self._files, name)

    def check_target(self, name: str) -> None:
        """Amounts among which something else stands must not pass for class labels."""
        findings = self._findings[name]
        if findings.is_spoilt_numbers:
            is_marker = not any(map(str.isalnum, "".join(findings.texts)))
            if is_marker or not findings.is_digits:
                labels = " If its values are labels, pass --target-type classes."
                raise self._not_numbers(name, findings, labels)
        elif not findings.n_texts:
            findings.refuse_doubt(self._files, name)

    def _checked(self, name: str, form: Form) -> Form:
        form.check(name, self._files)
        types = self._files.types(name)
        narrow = {pa.float16(), pa.float32()}
        return form._replace(float32=form.kind == "number" and bool(types) and types <= narrow)

    def _by_type(self, types: set[pa.DataType]) -> tuple[Form | None, str]:
        others = [dtype for dtype in types if not is_numeric(dtype)]
        if not others:
            return Form(), "not in --kinds"
        if all(map(is_text, others)):
            reason = "stored as text; if it holds numbers, name it in --columns"
            return Form("category", "text"), reason
        reason = f"of type {min(map(str, others))}"
        if all(map(is_time, types)):
            holds = "durations" if any(map(pa.types.is_duration, types)) else "times"
            return Form("time", holds), reason
        return Form("category", "booleans") if types == {pa.bool_()} else None, reason

    def _by_findings(self, findings: Findings) -> tuple[Form | None, str]:
        if findings.is_times:
            examples = findings.texts or findings.padded
            reason = f"times, such as {quoted(examples[0])}" if examples else "times"
            return Form("time", "times"), reason
        if not (findings.n_texts or findings.n_numbers):
            return None, EMPTY
        if self._files.is_typed and findings.is_digits:
            return self._as_levels(findings, set()), "stored as text"
        if why := findings.why_not_numbers():
            return self._as_levels(findings, set()), why
        return Form(), "not in --kinds"

    def _as_levels(self, findings: Findings | None, types: set[pa.DataType]) -> Form:
        """A CSV file's levels have the type that dataframe libraries and databases give them."""
        if findings is None or self._files.is_typed:
            if types == {pa.bool_()}:
                return Form("category", "booleans")
            return Form("category", "numbers" if any(map(is_numeric, types)) else "text")
        is_unusual = findings.units or findings.doubt
        if findings.n_numbers and not (findings.why_not_numbers() or is_unusual):
            return Form("category", "numbers")
        is_booleans = findings.n_booleans == findings.n_texts > 0 and not findings.n_numbers
        return Form("category", "booleans" if is_booleans else "text")

    def _refuse_spoilt(
        self, name: str, findings: Findings, form: Form | None, *, is_chosen: bool, is_named: bool
    ) -> None:
        """Numbers or times among which something else stands must not pass for levels."""
        leave = "" if is_named else f" To leave the column alone, pass --exclude {name!r}."
        leave += f" If its values are levels, pass --categorical {name!r}."
        if is_chosen and form is not None and form.kind != "category":
            findings.refuse_doubt(self._files, name, leave)
        if form is not None and form.kind == "time":
            if is_chosen and findings.not_times:
                text = findings.not_times[0]
                raise ValueError(
                    f"{self._files}: column {name!r} looks like times, but {quoted(text)} cannot "
                    f"be read as one. {self._files.hint.strip() or time_remedy(text)}{leave}"
                )
            return
        as_numbers = not findings.is_digits or (is_named and "category" not in self._kinds)
        if findings.is_spoilt_numbers and (not self._files.is_typed or (is_chosen and as_numbers)):
            raise self._not_numbers(name, findings, leave)

    def _not_numbers(self, name: str, findings: Findings, leave: str) -> ValueError:
        text = findings.texts[0]
        advice = self._files.hint or f" {number_remedy(text)}"
        return ValueError(
            f"{self._files}: column {name!r} has {counted(findings.n_numbers, 'number')} and "
            f"{counted(findings.n_texts, 'other value')}, such as {quoted(text)}.{advice}{leave}"
        )
