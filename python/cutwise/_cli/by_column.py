"""Reads the flags that say something of single columns, as ``--cuts age=18,65`` does."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cutwise._data.times import NANOSECONDS, given_time
from cutwise._models.pairing import GivenPairs
from cutwise._sources.files.forms import Form
from cutwise._sources.files.numbers import TRUTHS
from cutwise._sources.files.options import NameFinder
from cutwise._sources.files.source import FileRows
from cutwise._types import ByColumn

_UNITS = NANOSECONDS | {"d": NANOSECONDS["D"], "h": 3600 * 10**9, "min": 60 * 10**9}
_LENGTH = rf"(\d{{1,15}})({'|'.join(_UNITS)})(?![a-z]) ?"
_EXAMPLES = {
    "numbers": "1,2.5",
    "booleans": "true",
    "times": "2024-01-31",
    "durations": "7d,8d 12h",
}


def _finder(source: FileRows) -> NameFinder:
    return NameFinder(list(source.forms), source.files.aliases)


def given_pairs(entries: Sequence[str], source: FileRows) -> GivenPairs:
    if list(entries) in (["auto"], ["none"]):
        return "auto" if entries[0] == "auto" else None
    return [_pair(entry, _finder(source)) for entry in entries]


def _pair(entry: str, finder: NameFinder) -> tuple[str, str]:
    """A name may hold a comma too."""
    splits = [(entry[: at.start()], entry[at.end() :]) for at in re.finditer(",", entry)]
    if len(splits) > 1:
        splits = [both for both in splits if all(map(finder.matches, both))]
    if len(splits) == 1:
        first, second = (finder.one(typed, "--pairs column") for typed in splits[0])
        if first != second:
            return first, second
    raise ValueError(
        "--pairs takes auto, none, or two different columns, as in --pairs age,job, once for each "
        f"pair. Got {entry!r}."
    )


def given_trends(entries: Sequence[str], source: FileRows) -> str | dict[str, str] | None:
    """A column's own trend replaces the common one."""
    common, by_column = None, {}
    for entry in entries:
        typed, sign, trend = entry.rpartition("=")
        if sign:
            by_column[_finder(source).one(typed, "--trend column")] = trend
        else:
            common = trend
    if not by_column:
        return common
    return by_column if common is None else dict.fromkeys(source.forms, common) | by_column


def lists_by_column(who: str, entries: Sequence[str], source: FileRows) -> ByColumn:
    """Common special values add to a column's own, but its own cuts replace the common ones."""
    is_cuts = who == "--cuts"
    forms = source.forms
    finder = _finder(source)
    common: dict[Form, list[Any]] = {form: [] for form in forms.values()}
    by_column: dict[str, list[Any]] = {}
    for entry in entries:
        name, texts = _split(who, entry, finder)
        if name is not None:
            values = [_value(who, text, [forms[name]])[forms[name]] for text in texts]
            is_group = is_cuts and forms[name].kind == "category"
            by_column.setdefault(name, []).extend([values] if is_group and values else values)
            continue
        for text in texts:
            takers = [form for form in common if _takes_common(form, text, is_cuts=is_cuts)]
            for form, value in _value(who, text, takers).items():
                common[form].append(value)
    if not by_column and {form.kind for form in common} == {"number"}:
        return next(iter(common.values()))
    if not is_cuts:
        return {
            name: [*dict.fromkeys(common[form] + by_column.get(name, []))]
            for name, form in forms.items()
        }
    return {name: common[form] for name, form in forms.items() if common[form]} | by_column


def _takes_common(form: Form, text: str, *, is_cuts: bool) -> bool:
    """Groups belong to one column, and a sentinel 0 is not meant for booleans."""
    if form.holds == "booleans" and text.lower() not in ("true", "false"):
        return False
    return not (is_cuts and form.kind == "category")


def _split(who: str, entry: str, finder: NameFinder) -> tuple[str | None, list[str]]:
    """The column, if any, and its values. Both a name and a level may hold the sign of equality."""
    signs = [sign.start() for sign in re.finditer("=", entry)]
    typed, listed = "", entry
    if signs:
        at = next((at for at in reversed(signs[1:]) if finder.matches(entry[:at])), signs[0])
        typed, listed = entry[:at], entry[at + 1 :]
    name = finder.one(typed, f"{who} column") if typed else None
    if '"' in listed:
        return name, next(csv.reader([listed]))
    return name, listed.split(",") if listed else []


def _value(who: str, text: str, forms: Sequence[Form]) -> Mapping[Form, object]:
    """What a text means in each form that can read it. It is a text only if nothing else."""
    found = {form: value for form in forms if (value := _read(text, form)) is not None}
    if found := found or {form: text for form in forms if form.holds == "text"}:
        return found
    if not forms:
        raise ValueError(f"{who} needs a column's name for levels, as in column={text}")
    holds = forms[0].holds
    examples = f"{_EXAMPLES[holds]} or column={_EXAMPLES[holds]}"
    raise ValueError(f"{who} takes {holds} with commas between, such as {examples}, got {text!r}")


def _read(text: str, form: Form) -> object:
    text = text.strip()
    if form.holds == "times":
        is_time = re.match(r"\d{4}-\d\d-\d\d", text) and given_time(text, "utc") is not None
        return text if is_time else None
    if form.holds == "durations" and re.fullmatch(f"-?({_LENGTH})+", text):
        length = sum(int(count) * _UNITS[unit] for count, unit in re.findall(_LENGTH, text))
        sign = -1 if text[0] == "-" else 1
        return np.timedelta64(sign * length, "ns") if length < 2**63 else None
    if form.holds == "booleans":
        return TRUTHS.get(text.lower())
    with suppress(ValueError):
        if form.holds == "numbers":
            return float(text) if form.kind == "number" else form.level(text, float(text))
    return None
