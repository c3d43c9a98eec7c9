"""Finds the columns that the user names."""

from collections.abc import Sequence

from cutwise._messages import list_names


class NoSuchColumnError(ValueError):
    pass


def find_name(typed: str, names: Sequence[str], who: str) -> str:
    """Letter case and surrounding blanks count only where they tell columns apart."""
    matches = _matches(typed, names)
    if len(matches) > 1:
        raise ValueError(f"{who} {typed!r} could be any of {matches}. Give the exact name.")
    if not matches:
        raise NoSuchColumnError(f"{who} {typed!r} is not among the columns {list_names([*names])}.")
    return matches[0]


def find_names(lists: Sequence[str] | None, names: Sequence[str], who: str) -> list[str]:
    """Each entry is a name, which may hold commas, or names with commas between."""
    return [
        find_name(typed, names, who)
        for entry in lists or []
        for typed in ([entry] if _matches(entry, names) else entry.split(","))
    ]


def _matches(typed: str, names: Sequence[str]) -> list[str]:
    if typed in names:
        return [typed]
    return [name for name in names if name.strip().casefold() == typed.strip().casefold()]
