"""Carries the way in which a fit's files were read over to later files."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cutwise._binning.binning import binning_of
from cutwise._cli.files import Files, Notation
from cutwise._cli.forms import locate_binned
from cutwise._cli.options import CsvOptions
from cutwise._cli.terminal import note, without_notes
from cutwise._cli.wording import flag
from cutwise._saving.files import keep_reading, reading_of

_LAYOUT = ("sep", "skip", "header", "header_rows", "names", "sheet")


def remember_reading(fitted: Any, files: Files) -> None:
    schema = binning_of(fitted).schema
    used = locate_binned(binning_of(fitted), files)
    used |= {role: role for role in (schema.target, schema.weight) if isinstance(role, str)}
    columns = {}
    for name, notation in files.notations.items():
        found = {key: value for key, value in notation._asdict().items() if value}
        if found and name in used:
            columns[used[name]] = found
    flags = files.options.given()
    keep_reading(fitted, {"flags": flags, "columns": columns} if flags or columns else None)


def files_for(fitted: Any, arguments: Sequence[str], given: CsvOptions) -> Files:
    """A flag that is given now replaces the saved one."""
    reading = reading_of(fitted) or {"flags": {}, "columns": {}}
    saved = {key: value for key, value in reading["flags"].items() if key not in given.given()}
    # These are saved by column too, where they yield to a file that plainly has others.
    saved.pop("decimal", None)
    saved.pop("date_order", None)
    if saved.get("thousands") in (".", ","):
        del saved["thousands"]
    if saved.keys() & _LAYOUT:
        of_values = {key: value for key, value in saved.items() if key not in _LAYOUT}
        if _names_the_columns(fitted, arguments, replace(given, **of_values), saved):
            saved = of_values
    files = Files(arguments, replace(given, **saved))
    notations = {name: Notation(**found) for name, found in reading["columns"].items()}
    files.fitted_notations = {
        name.casefold(): found for name, found in notations.items()
    } | notations
    if saved:
        note(f"Read as in the fit, with {shlex.join(_as_typed(saved))}.")
    return files


def _names_the_columns(
    fitted: Any, arguments: Sequence[str], options: CsvOptions, saved: Collection[str]
) -> bool:
    """Whether the files' own header has the binned columns, so that no saved layout may hide it."""
    with suppress(ValueError), without_notes():
        files = Files(arguments, options)
        locate_binned(binning_of(fitted), files)
        has_sheets = "sheet" in saved and files.has_sheets
        return files.has_header and not has_sheets
    return False


def _as_typed(flags: dict[str, Any]) -> list[str]:
    words = []
    for key, value in flags.items():
        if isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
            continue
        for item in value if isinstance(value, list) else [value]:
            words += [flag(key), str(item)]
    return words
