"""Tells text that stands for numbers or times from the names of levels.

These patterns only recognise a column. The reader of files has its own, which run in Arrow and
must also give each value.
"""

import re
from collections.abc import Sequence
from typing import Literal

TextForm = Literal["blank", "digits", "numbers", "dates", "times of day", "other"]

_BLANKS = {"", "-", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none", "nat"}
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]\s?)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?"
# The mark between thousands is not the decimal mark, as it would be in a telephone number.
_GROUPED = r"\d{1,3}(?P<mark>[,.' \u00a0\u202f])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d*)?"
_NUMBER = rf"(?:{_GROUPED}|\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d{{1,3}})?"
_DATE = "|".join(
    [
        r"\d{4}[-/](?:0?[1-9]|1[0-2])(?:[-/]\d\d?)?",
        r"\d\d?[-/.]\d\d?[-/.]\d{4}",
        r"\d\d?/\d\d?/\d\d",
        rf"(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?(?:\d\d)?\d\d",
    ]
)
_PATTERNS: dict[TextForm, re.Pattern[str]] = {
    "digits": re.compile(r"[-+]?\d+(?:\.0)?"),
    "dates": re.compile(rf"(?:{_DATE})(?:[T ]{_CLOCK} ?(?:Z|UTC|[-+]\d\d:?\d\d)?)?"),
    "numbers": re.compile(rf"[-+(−]?{_CURRENCY}?-?{_NUMBER}\s?[%$€£]?\)?"),
    "times of day": re.compile(_CLOCK),
}
# No number or time is longer, and the patterns need not be tried on free text.
_MAX_LENGTH = 40


def form_of(text: str) -> TextForm:
    text = text.strip()
    if text.lower() in _BLANKS:
        return "blank"
    if len(text) > _MAX_LENGTH or (text.isalpha() and text.isascii()):
        return "other"
    return next((form for form, pattern in _PATTERNS.items() if pattern.fullmatch(text)), "other")


def prevailing_form(levels: Sequence[str]) -> tuple[TextForm, str]:
    """What at least three in four of the levels are, with an example. Blanks do not count."""
    found: dict[TextForm, list[str]] = {}
    for level in levels:
        found.setdefault(form_of(level), []).append(level)
    n_levels = len(levels) - len(found.pop("blank", ()))
    if "numbers" in found:
        found["numbers"] += found.pop("digits", [])
    for form, texts in found.items():
        # A single value orders nothing.
        if len(texts) >= max(0.75 * n_levels, 2):
            return form, texts[0]
    return "other", ""
