"""Reads the short columns of a wide table as one, since a call costs more than their values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutwise._cli.options import CsvOptions
from cutwise._cli.values import read_plain_numbers
from cutwise._types import Floats

_MAX_ROWS, _VALUES_PER_STACK = 2**12, 2**17


class Stack(NamedTuple):
    """Columns of text, end to end."""

    names: Sequence[str]
    text: pa.ChunkedArray
    # A row for each column.
    numbers: Floats
    # For each column, whether it has only plain numbers and missing values.
    is_numbers: NDArray[np.bool_]

    def any_row(self, flags: pa.ChunkedArray) -> NDArray[np.bool_]:
        """For each column, whether one of its values has the flag."""
        return flags.fill_null(False).to_numpy().reshape(self.numbers.shape).any(axis=1)


def stacks_of(table: pa.Table, names: Sequence[str], options: CsvOptions) -> Iterator[Stack]:
    """Those of these columns that hold text, if the table is short enough to gain by it."""
    if not 0 < len(table) <= _MAX_ROWS or options.decimal_mark == ",":
        return
    step, string = _VALUES_PER_STACK // len(table), pa.string()
    for first in range(0, len(names), step):
        columns = {name: table[name] for name in names[first : first + step]}
        if texts := {name: own for name, own in columns.items() if own.type == string}:
            chunks = [chunk for own in texts.values() for chunk in own.chunks]
            text = pa.chunked_array([pa.concat_arrays(chunks)])
            numbers, strays = read_plain_numbers(text, options)
            is_numbers = np.ones(len(texts), bool)
            if strays is not None:
                is_numbers = strays.is_null().to_numpy().reshape(len(texts), -1).all(axis=1)
            yield Stack(list(texts), text, numbers.to_numpy().reshape(len(texts), -1), is_numbers)
