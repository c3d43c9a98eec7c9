"""What a column of text holds, judged on every row, and so how it can be binned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli.options import CsvOptions
from cutwise._cli.stacks import stacks_of
from cutwise._cli.terminal import quoted
from cutwise._cli.times import DATE_LIKE, iso_day, ordered_days, read_times
from cutwise._cli.values import (
    NO_TEXT,
    UNIT,
    cast_or_none,
    is_text,
    matching,
    plain_type,
    read_numbers,
)
from cutwise._messages import counted
from cutwise._saving.reading import DATE_ORDERS, DECIMAL_MARKS

_PADDED_FROM, _PADDED_BELOW = pa.scalar("00"), pa.scalar("0:")
# After this many other values without a single date, no more are looked for.
_MAX_BEFORE_TIMES = 10_000
# The first rows mostly show the decimal mark, which spares reading the others in two ways.
_FIRST_ROWS = 200
# How a number with a point or a comma begins.
_MARKED = rf"^[\s(−+-]*({UNIT})?[^\pL.,:/]*[.,]\d"
_DAY_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}


@dataclass
class Contents:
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
    # Up to three distinct values of a column that is stored as numbers.
    some_numbers: set[float] = field(default_factory=set)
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

    def add(self, column: pa.ChunkedArray, options: CsvOptions) -> None:
        column = column.cast(plain_type(column.type))
        if not (self.n_numbers or self.n_texts) and len(column) > 5 * _FIRST_ROWS:
            self._add(column[:_FIRST_ROWS], options)
            column = column[_FIRST_ROWS:]
        self._add(column, options)

    def _add(self, column: pa.ChunkedArray, options: CsvOptions) -> None:
        if is_text(column.type):
            column = column.cast(pa.string())
        column, repeats = _condensed(column)

        def count(rows: Any) -> int:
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
        self, column: pa.ChunkedArray, options: CsvOptions
    ) -> tuple[Any, pa.ChunkedArray | None]:
        """Which values are numbers, and the texts that are none and not missing, in place."""
        mark = options.decimal_mark or min(self.needs_mark, default=".")
        is_spelt, parsed, strays = is_text(column.type), None, None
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
        if not is_spelt and len(self.some_numbers) < 3:
            self.some_numbers.update(np.unique(readings[mark][is_number])[:3].tolist())
        if not is_digits and is_number.any():
            self.is_digits &= mark not in self._fractions_under
            if self.is_digits or not is_plain:
                self._note_dress(column if is_number.all() else column.filter(is_number))
        return is_number, strays

    def _note_size(self, sizes: Any) -> None:
        greatest = np.fmax.reduce(sizes, initial=0)
        self._is_huge |= bool(greatest >= 2**53)
        self.is_within_one &= bool(greatest <= 1)

    def _weigh_marks(self, text: pa.ChunkedArray, readings: Mapping[str, Any]) -> None:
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
        self.decimal, self.date_order = decimal, order or fitted_order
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
    def is_booleans(self) -> bool:
        return self.n_booleans == self.n_texts > 0 == self.n_numbers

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

    def why_not_numbers(self) -> str | None:
        if self.n_texts:
            numbers = f", and {counted(self.n_numbers, 'number')}" if self.n_numbers else ""
            return f"text, such as {quoted(self.texts[0])}{numbers}"
        if self.is_codes:
            return f"codes such as {quoted(self.padded[0])}; to bin it, name it in --columns"
        return None


def add_table(found: Mapping[str, Contents], table: pa.Table, options: CsvOptions) -> None:
    """Adds each column to its contents. Those of plain numbers are judged many at a time."""
    left = dict(found)
    for stack in stacks_of(table, [] if options.time_format else list(found), options):
        sizes = abs(stack.numbers)
        has_fractions: Any = (sizes > np.floor(sizes)).any(axis=1)
        # Where the fourth last character is a point, that may part thousands.
        is_doubtful = pc.equal(pc.binary_slice(stack.text.cast(pa.binary()), -4, -3), b".")
        is_certain = pc.and_not(pc.match_substring(stack.text, "."), is_doubtful)
        needs_point = stack.any_row(is_certain)
        needs_point |= ((sizes > 0) & (sizes < 1)).any(axis=1)
        is_plain: Any = stack.is_numbers & (needs_point | ~stack.any_row(is_doubtful))
        if not has_fractions.all():
            is_plain &= has_fractions | ~stack.any_row(_is_padded(stack.text))
        for at in np.flatnonzero(is_plain).tolist():
            contents = left.pop(stack.names[at])
            contents.n_numbers += int(np.count_nonzero(sizes[at] >= 0))
            contents._note_size(sizes[at])
            if has_fractions[at]:
                contents.is_digits = False
                contents._fractions_under.update(DECIMAL_MARKS)
            if needs_point[at] and "." not in contents.needs_mark:
                first = int((sizes[at] > np.floor(sizes[at])).argmax())
                contents.needs_mark["."] = stack.text[at * len(table) + first].as_py()
    for name, contents in left.items():
        contents.add(table[name], options)


def _is_padded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.ascii_ltrim_whitespace(text)
    return pc.and_(pc.greater_equal(text, _PADDED_FROM), pc.less(text, _PADDED_BELOW))


def _condensed(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Any]:
    """Values and how many rows each stands for. Text that repeats itself is judged only once."""
    top = column[:1000]
    if column.type != pa.string() or 2 * len(top.unique()) > len(top):
        return column, np.ones(len(column), np.int64)
    values, counts = column.value_counts().flatten()
    return pa.chunked_array([values]), counts.to_numpy()


def _extremes(earlier: list[str], texts: pa.ChunkedArray) -> list[str]:
    found = sorted(earlier + [text for text in pc.min_max(texts).as_py().values() if text])
    return found[:1] + found[-1:]
