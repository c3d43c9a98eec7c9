"""Refuses text that stands for numbers or times."""

from collections.abc import Sequence
from typing import Any

from cutwise._data.levels import MAX_LEVELS
from cutwise._data.text_forms import prevailing_form
from cutwise._fitting.column_tally import ColumnTally
from cutwise._fitting.identifiers import MIN_FILL, is_key_name, is_mostly_unique, is_text
from cutwise._fitting.plan import Plan

_MIN_CODE_DIGITS = 6
_N_INSPECTED = 200
_CONVERSIONS = {
    "numbers": 'as with pandas.to_numeric(column, errors="coerce") after removing any % or $',
    "dates": "as with pandas.to_datetime(column)",
    "times of day": "as with pandas.to_timedelta(column)",
}


def refuse_unconverted(plan: Plan, name: str, column: ColumnTally, is_frequency: bool) -> None:
    """As levels, numbers and times would lose their order, and with it all that they say."""
    levels: Any = column.examples or column.levels
    if column.order or not is_text(levels):
        return
    sample = levels[:: max(len(levels) // _N_INSPECTED, 1)]
    form, example = prevailing_form(sample)
    if form == "digits":
        if not is_mostly_unique(column, is_frequency) or _are_codes(name, column, sample):
            return
        form = "numbers"
    if form in _CONVERSIONS:
        where = "" if plan.schema.mixed else " of a TableDiscretizer"
        raise ValueError(
            f"column {name!r} holds {form} as text, such as {example!r}. Convert it, "
            f"{_CONVERSIONS[form]}, or leave it out. If they are levels, name it in "
            f"categorical{where}."
        )


def _are_codes(name: str, column: ColumnTally, sample: Sequence[str]) -> bool:
    """Whether digits that seldom repeat are written as identifiers are, and not as amounts."""
    digits = [text for text in sample if text.isascii() and text.isdigit() and len(text) < 300]
    if is_key_name(name) or not digits or any(len(d) > 1 and d[0] == "0" for d in digits):
        return True
    if column.level_rows is not None and column.level_rows.max() > 1:
        return False
    numbers = list(map(float, digits))
    n_levels = len(column.levels or ()) or MAX_LEVELS
    lengths = sorted(map(len, digits))
    is_long = (
        lengths[0] == lengths[-1] >= _MIN_CODE_DIGITS
        or lengths[len(lengths) // 2] > _MIN_CODE_DIGITS
    )
    return is_long or n_levels >= MIN_FILL * (max(numbers) - min(numbers))
