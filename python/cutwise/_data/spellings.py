"""Twins: spellings of a level that differ only in case, outer blanks, Unicode form or ``.0``."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize


def spelling_key(text: str) -> str:
    """What twins have in common."""
    if not text.isascii():
        # Folding the case can undo a normal form.
        text = normalize("NFKC", normalize("NFKC", text).casefold())
    return text.lower().strip().removesuffix(".0")


def codes_by_spelling(codes: Mapping[Any, int]) -> dict[str, int]:
    """The code of each `spelling_key` whose known levels all have the same one."""
    found: dict[str, int | None] = {}
    for level, code in codes.items():
        if isinstance(level, str) and found.setdefault(key := spelling_key(level), code) != code:
            found[key] = None
    return {key: code for key, code in found.items() if code is not None}
