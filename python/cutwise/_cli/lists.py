"""The values of --special and --cuts, each read as its column is."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cutwise._cli.forms import Form
from cutwise._cli.names import NoSuchColumnError, find_name
from cutwise._cli.values import TRUTHS
from cutwise._data.times import NANOSECONDS, given_time

_UNITS = NANOSECONDS | {"d": NANOSECONDS["D"], "h": 3600 * 10**9, "min": 60 * 10**9}
_LENGTH = rf"(\d{{1,15}})({'|'.join(_UNITS)})(?![a-z]) ?"
_EXAMPLES = {
    "numbers": "1,2.5",
    "booleans": "true",
    "times": "2024-01-31",
    "durations": "7d,8d 12h",
}


def lists_by_column(
    flag: str, entries: Sequence[str], forms: Mapping[str, Form], aliases: Mapping[str, str]
) -> Any:
    """Common special values add to a column's own, but its own cuts replace the common ones."""
    is_cuts = flag == "--cuts"
    common: dict[Form, list[Any]] = {form: [] for form in forms.values()}
    own: dict[str, list[Any]] = {}
    for entry in entries:
        name, listed = _split(flag, entry, list(forms), aliases)
        texts = next(csv.reader([listed])) if '"' in listed else listed.split(",") if listed else []
        if name is not None:
            values = [_value(flag, text, [forms[name]])[forms[name]] for text in texts]
            is_group = is_cuts and forms[name].kind == "category"
            own.setdefault(name, []).extend([values] if is_group and values else values)
            continue
        for text in texts:
            takers = [form for form in common if _takes_common(form, text, is_cuts=is_cuts)]
            for form, value in _value(flag, text, takers).items():
                common[form].append(value)
    if not own and {form.kind for form in common} == {"number"}:
        return next(iter(common.values()))
    if not is_cuts:
        return {n: [*dict.fromkeys(common[form] + own.get(n, []))] for n, form in forms.items()}
    if lacking := [name for name, form in forms.items() if name not in own and not common[form]]:
        raise ValueError(
            f"--cuts has none for column {lacking[0]!r}. Give some, or choose with --columns."
        )
    return {name: own.get(name, common[form]) for name, form in forms.items()}


def _takes_common(form: Form, text: str, *, is_cuts: bool) -> bool:
    """Groups belong to one column, and a sentinel 0 is not meant for booleans."""
    if form.holds == "booleans" and text.lower() not in ("true", "false"):
        return False
    return not (is_cuts and form.kind == "category")


def _split(
    flag: str, entry: str, names: list[str], aliases: Mapping[str, str]
) -> tuple[str | None, str]:
    """Both a name and a level may hold the sign of equality."""
    signs = [sign.start() for sign in re.finditer("=", entry)]
    for at in reversed(signs[1:]):
        with suppress(NoSuchColumnError):
            return find_name(entry[:at], names, f"{flag} column", aliases), entry[at + 1 :]
    typed, listed = entry.split("=", 1) if signs else ("", entry)
    return find_name(typed, names, f"{flag} column", aliases) if typed else None, listed


def _value(flag: str, text: str, forms: Sequence[Form]) -> dict[Form, Any]:
    """What a text means in each form that can read it. It is a text only if nothing else."""
    found = {form: value for form in forms if (value := _read(text, form)) is not None}
    if found := found or {form: text for form in forms if form.holds == "text"}:
        return found
    if not forms:
        raise ValueError(f"{flag} needs a column's name for levels, as in column={text}")
    holds = forms[0].holds
    raise ValueError(
        f"{flag} takes {holds} with commas between, such as {_EXAMPLES[holds]} or "
        f"column={_EXAMPLES[holds]}, got {text!r}"
    )


def _read(text: str, form: Form) -> Any:
    text = text.strip()
    if form.holds == "times":
        is_time = re.match(r"\d{4}-\d\d-\d\d", text) and given_time(text, "utc") is not None
        return text if is_time else None
    if form.holds == "durations" and re.fullmatch(f"-?({_LENGTH})+", text):
        length = sum(int(count) * _UNITS[unit] for count, unit in re.findall(_LENGTH, text))
        return (
            np.timedelta64(-length if text[0] == "-" else length, "ns") if length < 2**63 else None
        )
    if form.holds == "booleans":
        return TRUTHS.get(text.lower())
    with suppress(ValueError):
        if form.holds == "numbers":
            return float(text) if form.kind == "number" else form.level(text, float(text))
    return None
