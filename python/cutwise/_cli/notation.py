"""Finds each column's decimal mark and order of day and month, and refuses to guess them."""

from collections.abc import Mapping, Sequence

from cutwise._cli.contents import Contents, add_table
from cutwise._cli.files import Files, Notation

_TOP_ROWS, _TOP_VALUES = 2**12, 2**17


def survey(files: Files, names: Sequence[str]) -> dict[str, Contents]:
    """One pass that tells what these columns hold, and tells the files how to read them."""
    found = {name: Contents() for name in names}
    for part in files.read(names or files.names[:1], "Checking"):
        add_table(found, part.table, files.options)
    _settle(files, found)
    return found


def settle_binned(files: Files, names: Sequence[str]) -> None:
    """For columns of text whose bins need numbers or times. Plain ones cost no pass."""
    found = _at_top(files, names)
    _settle(files, found)
    if unusual := [name for name, contents in found.items() if not contents.is_plain]:
        found |= survey(files, unusual)
    for name, contents in found.items():
        if contents.doubt:
            raise ValueError(f"{files}: column {name!r} {contents.doubt}")


def _at_top(files: Files, names: Sequence[str]) -> dict[str, Contents]:
    found = {name: Contents() for name in names}
    if names and (table := files.top(names, min(_TOP_ROWS, _TOP_VALUES // len(names) + 1))):
        add_table(found, table, files.options)
    return found


def _settle(files: Files, found: Mapping[str, Contents]) -> None:
    witnesses = dict(found)
    if not files.is_typed and any(c.two_ways and not c.needs_mark for c in found.values()):
        witnesses |= _at_top(files, [name for name in files.names if name not in found])
    marks = {mark for c in witnesses.values() if not c.n_texts for mark in c.needs_mark}
    for name, contents in found.items():
        as_fitted = files.as_fitted(name)
        decimal = files.options.decimal_mark or _decimal_mark(contents, marks, as_fitted, files)
        contents.settle(decimal, files.options.date_order, as_fitted.date_order)
        unit = _unit(contents, files)
        if {unit, as_fitted.unit} == {"%", "cell"}:
            contents.doubt = (
                "has percentages as text in one of this file and the fit's, and a workbook's "
                "numbers in the other, where 8.9% is 0.089. Save it in the format of the fit."
            )
        files.notations[name] = Notation(contents.decimal, contents.date_order, unit)


def _unit(contents: Contents, files: Files) -> str | None:
    if "%" in contents.units:
        return "%"
    return (
        "cell" if files.has_sheets and contents.has_fractions and contents.is_within_one else None
    )


def _decimal_mark(
    contents: Contents, marks: set[str], as_fitted: Notation, files: Files
) -> str | None:
    """By the column, the other columns' ``marks``, the fit, and then custom. None if open."""
    if contents.needs_mark:
        return min(contents.needs_mark)
    if not contents.two_ways:
        return next(iter(marks)) if len(marks) == 1 else as_fitted.decimal
    has_point = "." in contents.two_ways
    # Between commas, "1,2" may be a list, which says nothing of 1.234.
    if len(marks) == 1 and not (marks == {","} and has_point and files.is_comma_separated):
        return next(iter(marks))
    if as_fitted.decimal or len(marks) == 1:
        return as_fitted.decimal
    if files.is_comma_separated:
        return "."
    if has_point:
        return None if contents.suggests_thousands else "."
    return "." if contents.suggests_thousands else None
