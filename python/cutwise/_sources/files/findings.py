"""What a column of text holds, judged on every row, with its decimal mark and order of dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutwise._data.labels import MAX_CLASSES
from cutwise._messages import counted
from cutwise._sources.files.dataset import Files, Notation
from cutwise._sources.files.dates import DATE_LIKE, iso_day, ordered_days, read_times
from cutwise._sources.files.numbers import (
    NO_TEXT,
    UNIT,
    cast_or_none,
    is_text,
    matching,
    plain_type,
    read_numbers,
    stacks_of,
)
from cutwise._sources.files.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions, quoted
from cutwise._types import Floats

_PADDED_FROM, _PADDED_BELOW = pa.scalar("00"), pa.scalar("0:")
# After this many other values without a single date, no more are looked for.
_MAX_BEFORE_TIMES = 10_000
# The first rows mostly show the decimal mark, which spares reading the others in two ways.
_FIRST_ROWS = 200
# How much of a later file's top shows whether its notation is plain.
_TOP_ROWS, _TOP_VALUES = 2**12, 2**17
# How a number with a point or a comma begins.
_MARKED = rf"^[\s(−+-]*({UNIT})?[^\pL.,:/]*[.,]\d"
_DAY_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}


@dataclass
class Findings:
    """The counts are of the values that are not missing. `settle` follows the last `add`."""

    # Under either decimal mark.
    n_numbers: int = 0
    n_texts: int = 0
    n_booleans: int = 0
    # Times, and dates in a spelling that cannot be read.
    n_dates: int = 0
    # The least and the greatest of the texts, of numbers with leading zeros, and of the values
    # that cannot be read as times.
    texts: list[str] = field(default_factory=list)
    padded: list[str] = field(default_factory=list)
    not_times: list[str] = field(default_factory=list)
    # An example for each decimal mark that some number needs, and for each unit.
    needs_mark: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    # A number such as 1,200, which each decimal mark reads in its own way.
    two_ways: str = ""
    # Whether every number is nothing but digits.
    is_digits: bool = True
    # A target's distinct texts or numbers, up to somewhat more than could be classes.
    distinct: set[object] = field(default_factory=set)
    is_within_one: bool = True
    decimal: str | None = None
    date_order: str | None = None
    # Why the values cannot be read without a guess, to follow the column's name.
    doubt: str = ""
    _fractions_under: set[str] = field(default_factory=set)
    _is_huge: bool = False
    _has_whole: bool = False
    _has_last_zero: bool = False
    _ordered_days: set[str] = field(default_factory=set)
    _n_not_times: int = 0

    def add(self, column: pa.ChunkedArray, options: ReadOptions) -> None:
        if not (is_text(column.type) and pa.types.is_dictionary(column.type)):
            column = column.cast(pa.string() if is_text(column.type) else plain_type(column.type))
        if not (self.n_numbers or self.n_texts) and len(column) > 5 * _FIRST_ROWS:
            self._add(column[:_FIRST_ROWS], options)
            column = column[_FIRST_ROWS:]
        self._add(column, options)

    def add_plain(self, sizes: Floats, *, has_fractions: bool) -> None:
        """Takes the absolute values of numbers that are written as programs write them."""
        self.n_numbers += int(np.count_nonzero(sizes >= 0))
        self._note_size(sizes)
        if has_fractions:
            self.is_digits = False
            self._fractions_under.update(DECIMAL_MARKS)

    def add_distinct(self, column: pa.ChunkedArray, options: ReadOptions) -> None:
        if len(self.distinct) > MAX_CLASSES:
            return
        if is_text(column.type):
            values = column.cast(pa.string()).unique().drop_null()
        else:
            numbers = read_numbers(column, options)[0].to_numpy()
            values = pa.array(np.unique(numbers[~np.isnan(numbers)]))
        self.distinct.update(values[: MAX_CLASSES + 1].to_pylist())

    def _add(self, column: pa.ChunkedArray, options: ReadOptions) -> None:
        column, repeats = _condensed(column)

        def count(rows: NDArray[np.bool_]) -> int:
            return int(repeats.sum(where=rows))

        is_number, strays = self._add_numbers(column, options)
        self.n_numbers += count(is_number)
        if not is_text(column.type):
            return
        if self.is_digits and is_number.any():
            padded = _is_padded(column)
            if pc.any(padded).as_py():
                self.padded = _extremes(self.padded, column.filter(pc.and_(padded, is_number)))
        if strays is not None:
            self.n_texts += count(strays.is_valid().to_numpy())
            self.n_booleans += count(matching(strays, "(?i)^(true|false)$"))
            self.texts = _extremes(self.texts, strays)
        is_hopeless = not self.n_dates and self._n_not_times > _MAX_BEFORE_TIMES
        if (is_hopeless and len(set(self.not_times)) > 1) or not (strays or options.time_format):
            return
        keys, _, strays = read_times(column, options, None)
        self.n_dates += count(~np.isnan(keys))
        if strays is not None and not options.time_format:
            days = ordered_days(strays)
            self._ordered_days.update(days.unique().drop_null().to_pylist())
            self.n_dates += count(days.is_valid().to_numpy())
            strays = pc.if_else(days.is_valid(), NO_TEXT, strays)
        if strays is not None:
            self.n_dates += count(matching(strays, DATE_LIKE))
            self._n_not_times += count(strays.is_valid().to_numpy())
            self.not_times = _extremes(self.not_times, strays)

    def _add_numbers(
        self, column: pa.ChunkedArray, options: ReadOptions
    ) -> tuple[NDArray[np.bool_], pa.ChunkedArray | None]:
        """Which values are numbers, and the texts that are none and not missing, in place."""
        mark = options.decimal_mark or min(self.needs_mark, default=".")
        is_spelt = is_text(column.type)
        parsed = strays = None
        if is_spelt and mark == "." and not options.na:
            parsed = cast_or_none(column, pa.float64())
        is_plain = parsed is not None
        if parsed is None:
            parsed, strays = read_numbers(column, options, mark)
        readings = dict.fromkeys(DECIMAL_MARKS, parsed.to_numpy())
        is_known = options.decimal_mark or (self.needs_mark and strays is None)
        is_digits = not is_spelt
        if is_plain and (self.is_digits or not is_known):
            is_digits = not pc.any(pc.match_substring(column, ".")).as_py()
        if not (is_digits or is_known) and matching(column, _MARKED).any():
            other = "," if mark == "." else "."
            parsed, other_strays = read_numbers(column, options, other)
            readings[other] = parsed.to_numpy()
            if strays is not None and other_strays is not None:
                strays = pc.if_else(other_strays.is_valid(), strays, NO_TEXT)
            is_clean = strays is None or other_strays is None or strays.null_count == len(strays)
            strays = None if is_clean else strays
            self._weigh_marks(column, readings)
        is_number = ~(np.isnan(readings["."]) & np.isnan(readings[","]))
        for decimal, numbers in readings.items():
            if (numbers > np.floor(numbers)).any():
                self._fractions_under.add(decimal)
        self._note_size(abs(readings[mark]))
        if not self.needs_mark:
            self._has_whole |= bool(((readings["."] == readings[","]) & (readings["."] > 0)).any())
        if not is_digits and is_number.any():
            self.is_digits &= mark not in self._fractions_under
            if self.is_digits or not is_plain:
                self._note_dress(column if is_number.all() else column.filter(is_number))
        return is_number, strays

    def _note_size(self, sizes: Floats) -> None:
        greatest = np.fmax.reduce(sizes, initial=0)
        self._is_huge |= bool(greatest >= 2**53)
        self.is_within_one &= bool(greatest <= 1)

    def _weigh_marks(self, text: pa.ChunkedArray, readings: Mapping[str, Floats]) -> None:
        by_point, by_comma = (~np.isnan(readings[mark]) for mark in DECIMAL_MARKS)
        for mark, rows in (".", by_point & ~by_comma), (",", by_comma & ~by_point):
            if rows.any():
                self.needs_mark.setdefault(mark, text[int(rows.argmax())].as_py())
        if (differs := by_point & by_comma & (readings["."] != readings[","])).any():
            self.two_ways = self.two_ways or text[int(differs.argmax())].as_py()
            self._has_last_zero |= bool(matching(text.filter(differs), r"[.,]\d\d0").any())

    def _note_dress(self, numbers: pa.ChunkedArray) -> None:
        if self.is_digits:
            self.is_digits = bool(matching(numbers, r"^\s*[+-]?\d+(\.0)?\s*$").all())
        # Stripping the digits is far quicker than a search, and mostly leaves nothing.
        rest = pc.ascii_trim(numbers, "0123456789.,+-e ")
        if not pc.max(pc.binary_length(rest)).as_py():
            return
        units = pc.struct_field(pc.extract_regex(rest, f"(?P<unit>{UNIT})"), "unit")
        for unit in units.unique().drop_null().to_pylist():
            self.units.setdefault(unit, numbers[pc.index(units, unit).as_py()].as_py())
        # Beside 8.9%, 0.089 may be the same rate in another unit.
        if "%" in self.units and (is_share := matching(numbers, r"^-?0?[.,]0*[1-9]\d*$")).any():
            self.units.setdefault("", numbers[int(is_share.argmax())].as_py())

    def settle(self, decimal: str | None, order: str | None, fitted_order: str | None) -> None:
        """Takes the decimal mark, or None if that is unknown, and any given ``order``."""
        if self.is_times:
            self._settle_order([order] if order else DATE_ORDERS, fitted_order)
            return
        self.decimal = decimal
        self.date_order = order or fitted_order
        for examples, what in (self.needs_mark, "decimal marks"), (self.units, "units"):
            if len(examples) > 1:
                first, second, *_ = map(quoted, examples.values())
                self.doubt = f"mixes {what}, as in {first} and {second}. Write all with the same."
        if decimal is None and self.two_ways:
            mark = "." if "." in self.two_ways else ","
            self.doubt = (
                f"has numbers such as {quoted(self.two_ways)}. If {mark!r} is the decimal mark, "
                f"pass --decimal {mark!r}; if it parts thousands, pass --thousands {mark!r}."
            )

    def _settle_order(self, orders: Sequence[str], fitted_order: str | None) -> None:
        days = sorted(self._ordered_days)
        readings = {order: [iso_day(day, order) for day in days] for order in orders}
        n_unread = min(dates.count(None) for dates in readings.values())
        best = [order for order, dates in readings.items() if dates.count(None) == n_unread]
        if fitted_order in best or (len(best) > 1 and not days):
            self.date_order = fitted_order
        else:
            self.date_order = best[0]
        if n_unread:
            unread = days[readings[self.date_order or best[0]].index(None)]
            self.not_times = [*self.not_times[:1], unread]
        elif fitted_order not in best:
            self._doubt_order(days, {order: readings[order] for order in best})

    def _doubt_order(self, days: list[str], readings: Mapping[str, list[str | None]]) -> None:
        for day, *dates in zip(days, *readings.values(), strict=True):
            if len(set(dates)) > 1:
                choices = (
                    f"if the {_DAY_NAMES[order]} comes first, pass --date-order {order}"
                    for order in readings
                )
                self.doubt = f"has dates such as {quoted(day)}: {'; '.join(choices)}."
                self.doubt += " Or give their --time-format."
                return

    @property
    def is_plain(self) -> bool:
        """Whether the values are written as programs write them."""
        return not (self.two_ways or "," in self.needs_mark or self.units or self._ordered_days)

    @property
    def suggests_thousands(self) -> bool:
        """Money seldom has three decimals, and whoever writes 1.250 for them writes 7.000 too."""
        is_money = bool(self.units.keys() - {"%"})
        return is_money or (self._has_whole and self._has_last_zero)

    @property
    def has_fractions(self) -> bool:
        return (self.decimal or ".") in self._fractions_under

    @property
    def is_whole(self) -> bool:
        return not (self.has_fractions or self._is_huge)

    @property
    def is_times(self) -> bool:
        """Mostly dates, or dates and a single marker."""
        one_marker = len(set(self.not_times)) == 1 and not self.n_numbers
        n_others = self.n_numbers + self.n_texts - self.n_dates
        return self.n_dates > 0 and (self.n_dates > n_others or one_marker)

    @property
    def is_codes(self) -> bool:
        return bool(self.padded) and self.is_digits and self.is_whole

    @property
    def is_spoilt_numbers(self) -> bool:
        """Mostly numbers, or numbers and a single marker, however often that occurs."""
        if not self.n_texts or self.is_codes:
            return False
        one_marker = self.n_numbers > 0 and self.texts[0] == self.texts[1]
        return one_marker or self.n_numbers >= self.n_texts

    def refuse_doubt(self, files: Files, name: str, advice: str = "") -> None:
        if self.doubt:
            raise ValueError(f"{files}: column {name!r} {self.doubt}{advice}")

    def why_not_numbers(self) -> str | None:
        if self.n_texts:
            numbers = f", and {counted(self.n_numbers, 'number')}" if self.n_numbers else ""
            return f"text, such as {quoted(self.texts[0])}{numbers}"
        if self.is_codes:
            return f"codes such as {quoted(self.padded[0])}; to bin it, name it in --columns"
        return None


def _add_table(found: Mapping[str, Findings], table: pa.Table, options: ReadOptions) -> None:
    """Adds each column to its findings. Those of plain numbers are judged many at a time."""
    left = dict(found)
    # Under --time-format, digits may be a date.
    stackable = [] if options.time_format else list(found)
    for stack in stacks_of(table, stackable, options):
        sizes = abs(stack.numbers)
        has_fractions = np.asarray((sizes > np.floor(sizes)).any(axis=1))
        # Where the fourth last character is a point, that may part thousands.
        is_doubtful = pc.equal(pc.binary_slice(stack.text.cast(pa.binary()), -4, -3), b".")
        is_certain = pc.and_not(pc.match_substring(stack.text, "."), is_doubtful)
        needs_point = stack.any_row(is_certain)
        needs_point |= ((sizes > 0) & (sizes < 1)).any(axis=1)
        is_plain = stack.is_numbers & (needs_point | ~stack.any_row(is_doubtful))
        if not has_fractions.all():
            is_plain &= has_fractions | ~stack.any_row(_is_padded(stack.text))
        for at in np.flatnonzero(is_plain).tolist():
            findings = left.pop(stack.names[at])
            findings.add_plain(sizes[at], has_fractions=has_fractions[at])
            if needs_point[at] and "." not in findings.needs_mark:
                first = int((sizes[at] > np.floor(sizes[at])).argmax())
                findings.needs_mark["."] = stack.text[at * len(table) + first].as_py()
    for name, findings in left.items():
        findings.add(table[name], options)


def _is_padded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.ascii_ltrim_whitespace(text)
    return pc.and_(pc.greater_equal(text, _PADDED_FROM), pc.less(text, _PADDED_BELOW))


def _condensed(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, NDArray[np.int64]]:
    """Values and how many rows each stands for. Text that repeats itself is judged only once."""
    if pa.types.is_dictionary(column.type):
        values, counts = column.unify_dictionaries().value_counts().flatten()
        return pa.chunked_array([values.cast(pa.string())]), counts.to_numpy()
    top = column[:1000]
    if column.type != pa.string() or 2 * len(top.unique()) > len(top):
        return column, np.ones(len(column), np.int64)
    values, counts = column.value_counts().flatten()
    return pa.chunked_array([values]), counts.to_numpy()


def _extremes(earlier: list[str], texts: pa.ChunkedArray) -> list[str]:
    found = sorted(earlier + [text for text in pc.min_max(texts).as_py().values() if text])
    return found[:1] + found[-1:]


def survey(files: Files, names: Sequence[str], target: str | None = None) -> dict[str, Findings]:
    """One pass that tells what these columns hold, and tells the files how to read them."""
    found = {name: Findings() for name in names}
    for batch in files.read(names or files.names[:1], "Checking"):
        _add_table(found, batch.table, files.options)
        if target in found:
            found[target].add_distinct(batch.table[target], files.options)
    _settle(files, found)
    return found


def settle_binned(files: Files, names: Sequence[str]) -> None:
    """For columns of text whose bins need numbers or times. Plain ones cost no pass."""
    found = _at_top(files, names)
    _settle(files, found)
    if unusual := [name for name, findings in found.items() if not findings.is_plain]:
        found |= survey(files, unusual)
    for name, findings in found.items():
        findings.refuse_doubt(files, name)


def _at_top(files: Files, names: Sequence[str]) -> dict[str, Findings]:
    found = {name: Findings() for name in names}
    if names and (table := files.top(names, min(_TOP_ROWS, _TOP_VALUES // len(names) + 1))):
        _add_table(found, table, files.options)
    return found


def _settle(files: Files, found: Mapping[str, Findings]) -> None:
    witnesses = dict(found)
    is_open = any(findings.two_ways and not findings.needs_mark for findings in found.values())
    if is_open and not files.is_typed:
        witnesses |= _at_top(files, [name for name in files.names if name not in found])
    marks = {mark for other in witnesses.values() if not other.n_texts for mark in other.needs_mark}
    for name, findings in found.items():
        as_fitted = files.as_fitted(name)
        decimal = files.options.decimal_mark or _decimal_mark(findings, marks, as_fitted, files)
        findings.settle(decimal, files.options.date_order, as_fitted.date_order)
        unit = "%" if "%" in findings.units else None
        if not unit and files.has_sheets and findings.has_fractions and findings.is_within_one:
            unit = "cell"
        if {unit, as_fitted.unit} == {"%", "cell"}:
            findings.doubt = (
                "has percentages as text in one of this file and the fit's, and a workbook's "
                "numbers in the other, where 8.9% is 0.089. Save it in the format of the fit."
            )
        files.notations[name] = Notation(findings.decimal, findings.date_order, unit)


def _decimal_mark(
    findings: Findings, marks: set[str], as_fitted: Notation, files: Files
) -> str | None:
    """By the column, the other columns' ``marks``, the fit, and then custom. None if open."""
    if findings.needs_mark:
        return min(findings.needs_mark)
    if not findings.two_ways:
        return next(iter(marks)) if len(marks) == 1 else as_fitted.decimal
    has_point = "." in findings.two_ways
    # Between commas, "1,2" may be a list, which says nothing of 1.234.
    if len(marks) == 1 and not (marks == {","} and has_point and files.is_comma_separated):
        return next(iter(marks))
    if as_fitted.decimal or len(marks) == 1:
        return as_fitted.decimal
    if files.is_comma_separated:
        return "."
    if has_point:
        return None if findings.suggests_thousands else "."
    return "." if findings.suggests_thousands else None
