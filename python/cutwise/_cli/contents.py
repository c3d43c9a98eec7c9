"""What a column of text holds, judged on every row, and so whether it can be binned."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import counted, quoted
from cutwise._cli.values import WITH_MARKS, read_numbers

_PADDED_FROM, _PADDED_BELOW = pa.scalar("00"), pa.scalar("0:")


@dataclass
class Contents:
    """The counts are of the values that are not missing."""

    n_numbers: int = 0
    n_texts: int = 0
    # Texts that would be numbers with another decimal or thousands mark.
    n_marked: int = 0
    is_whole: bool = True
    # The least and the greatest of the texts, those with marks, and numbers with leading zeros.
    texts: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)
    padded: list[str] = field(default_factory=list)

    def add(self, column: pa.ChunkedArray, options: CsvOptions) -> None:
        parsed, strays = read_numbers(column, options)
        numbers = parsed.to_numpy()
        is_number = ~np.isnan(numbers)
        numbers = numbers[is_number]
        self.n_numbers += len(numbers)
        self.is_whole &= bool(((numbers == np.trunc(numbers)) & (abs(numbers) < 2**53)).all())
        if self.is_whole and len(numbers):
            text = column.cast(pa.string())
            padded = pc.and_(pc.greater_equal(text, _PADDED_FROM), pc.less(text, _PADDED_BELOW))
            if pc.any(padded).as_py():
                self.padded = _extremes(self.padded, text.filter(pc.and_(padded, is_number)))
        if strays is not None:
            marked = strays.filter(pc.match_substring_regex(strays, WITH_MARKS))
            self.n_texts += len(strays) - strays.null_count
            self.n_marked += len(marked)
            self.texts, self.marked = _extremes(self.texts, strays), _extremes(self.marked, marked)

    @property
    def is_codes(self) -> bool:
        return bool(self.padded) and self.is_whole

    @property
    def is_spoilt_numbers(self) -> bool:
        """Mostly numbers, or numbers and a single marker, however often that occurs."""
        if not self.n_texts or self.is_codes:
            return False
        one_marker = self.n_numbers > 0 and self.texts[0] == self.texts[1]
        return one_marker or self.n_numbers + self.n_marked >= self.n_texts - self.n_marked

    def why_left_alone(self) -> str | None:
        """None for a column that is binned unless the user says otherwise."""
        if self.n_texts:
            numbers = f", and {counted(self.n_numbers, 'number')}" if self.n_numbers else ""
            return f"text, such as {quoted(self.texts[0])}{numbers}"
        if self.is_codes:
            return f"codes such as {quoted(self.padded[0])}; to bin it, name it in --columns"
        return None if self.n_numbers else "empty"


def _extremes(earlier: list[str], texts: pa.ChunkedArray) -> list[str]:
    found = sorted(earlier + [text for text in pc.min_max(texts).as_py().values() if text])
    return found[:1] + found[-1:]
