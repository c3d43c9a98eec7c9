"""What marks a column as an identifier. docs/kinds.md has the rules."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cutwise._fitting.column_tally import ColumnTally

# In a small table few values repeat, so the unique rows must be this many more than half.
_MARGIN_ROWS = 10
# Fewer rows may number a range by chance, or in an example.
_MIN_NUMBERED_ROWS, _MIN_KEY_ROWS = 50, 10
# A training sample has only some of a table's row numbers.
MIN_FILL = 0.5
MAX_PRIVATE_ROWS, _MIN_PRIVATE_LEVELS, _MIN_PRIVATE_SHARE = 2, 50, 0.75
# A level of this many rows is no one person's.
COMMON_ROWS = 10
# The last word of a key's name, and whole names that would mean something else as last words.
_KEY_WORDS = {"id", "key", "pk", "uid", "uuid", "guid", "no", "nr", "number", "identifier"}
_KEY_NAMES = {"index", "idx", "row", "rowid", "rownames", "unnamed", "account", "ref", "serial"}


def is_mostly_unique(column: ColumnTally, is_frequency: bool) -> bool:
    if column.examples:
        return True
    if column.level_rows is None or not is_text(column.levels):
        return False
    n_rows = column.level_rows
    if is_frequency:
        # In a table of counts, one row may stand for a common level.
        weights = column.summaries[0].cell_weights
        n_rows = np.where(weights >= COMMON_ROWS, weights, n_rows)
    # Blank text is how many files leave a field out.
    n_rows = n_rows[[bool(str(level).strip()) for level in column.levels or ()]]
    return bool((n_rows <= 1).sum() > np.maximum(n_rows, 1).sum() / 2 + _MARGIN_ROWS)


def is_text(levels: Sequence[Any] | None) -> bool:
    return bool(levels) and isinstance(levels[0], str)  # type: ignore[index]


def numbers_rows(name: str, n_rows: int, span: float) -> bool:
    """For whole numbers that hardly ever repeat."""
    if is_key_name(name):
        return n_rows >= _MIN_KEY_ROWS
    return n_rows >= max(_MIN_NUMBERED_ROWS, MIN_FILL * (span + 1))


def is_key_name(name: str) -> bool:
    """Such as ``id``, ``loan_no``, ``customerID`` or ``Unnamed: 0``."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return bool(words) and (
        words[-1] in _KEY_WORDS or "id" in words or "".join(words) in _KEY_NAMES
    )


def has_private_levels(column: ColumnTally) -> bool:
    """Whether it is an identifier but for a placeholder, or for a second row of each person."""
    if column.level_rows is None or column.order or not is_text(column.levels):
        return False
    others = np.sort(column.level_rows)[:-1]
    rare = others[others <= MAX_PRIVATE_ROWS]
    return len(rare) >= _MIN_PRIVATE_LEVELS and bool(rare.sum() > _MIN_PRIVATE_SHARE * others.sum())
