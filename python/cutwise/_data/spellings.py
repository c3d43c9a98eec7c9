"""Twins: spellings of a level that differ only in case, outer blanks, Unicode form or ``.0``."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from cutwise._types import Floats, Label

# A spelling with fewer rows than this is rare.
_COMMON_ROWS = 10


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


def rare_twins(levels: Sequence[Label], sizes: Floats, groups: Any = None) -> dict[Label, Label]:
    """The level that each rare spelling goes with. One that ``groups`` names stays as it is."""
    if not levels or not isinstance(levels[0], str):
        return {}
    texts: Sequence[Any] = levels
    keys = list(map(spelling_key, texts))
    if len(set(keys)) == len(keys):
        return {}
    twins = defaultdict(list)
    for key, level in zip(keys, texts, strict=True):
        twins[key].append(level)
    size_of = dict(zip(texts, sizes.tolist(), strict=True))
    named = _named_in(groups)
    hosts: dict[Label, Label] = {}
    for spellings in twins.values():
        if len(spellings) > 1:
            hosts |= _hosts(spellings, size_of, named)
    return hosts


def _hosts(twins: list[str], size_of: Mapping[str, float], named: set[str]) -> dict[Label, Label]:
    # Composed and decomposed accents print alike, so no user means them to differ.
    forms = defaultdict(list)
    for text in sorted(twins, key=lambda text: (text not in named, -size_of[text])):
        forms[normalize("NFC", text)].append(text)
    common = [
        alike[0]
        for alike in forms.values()
        if alike[0] in named or sum(map(size_of.__getitem__, alike)) >= _COMMON_ROWS * (1 - 1e-12)
    ]
    return {
        text: host
        for alike in forms.values()
        for text in alike
        if text != (host := common[0] if len(common) == 1 else alike[0]) and text not in named
    }


def _named_in(groups: Any) -> set[str]:
    """The groups are still as the user gave them, and are checked later."""
    lists = [group for group in groups if np.iterable(group)] if np.iterable(groups) else []
    return {level for group in lists for level in group if isinstance(level, str)}
