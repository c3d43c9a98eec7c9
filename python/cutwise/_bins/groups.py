"""The groups of a column of categories."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast, get_args

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._bins.base import MAX_SPECIAL, Bins
from cutwise._data.levels import (
    MAX_LEVELS,
    Levels,
    level_type,
    plain_level,
    refuse_mixed,
    spelling_key,
)
from cutwise._pickling import pickled_as
from cutwise._types import Label, Unseen

_MAX_LEVELS_IN_LABEL = 8
_LEVEL_TYPES = (str, int, float, bool)
# Such text needs no quotation marks to be told from its neighbours in a label.
_PLAIN_TEXT = re.compile(r'[^\s,{}"…]([^,{}"…\n\r]*[^\s,{}"…])?')


def in_label_order(levels: Sequence[Label], weights: Mapping[Label, float]) -> list[Label]:
    """Sorted, unless the label has room for only some. The heaviest then come first."""
    ordered = sorted(levels)
    if len(levels) > _MAX_LEVELS_IN_LABEL:
        ordered.sort(key=lambda level: -weights[level])
    return ordered


def given_levels(what: str, values: Any) -> tuple[Label, ...]:
    """The levels in a list that the user gave. One level stands for a list of one."""
    is_one = isinstance(values, str | bytes) or not np.iterable(values)
    levels = tuple(map(plain_level, [values] if is_one else values))
    if None in levels or len(set(levels)) < len(levels):
        raise ValueError(check.refusal(what, "distinct levels, none of them missing", values))
    return cast("tuple[Label, ...]", levels)


def given_groups(what: str, groups: Any, known: Sequence[Label]) -> list[list[Label]]:
    """The groups that the user gave, and one more for any known levels that they leave out."""
    if not np.iterable(groups) or any(
        isinstance(group, str) or not np.iterable(group) for group in groups
    ):
        raise TypeError(check.refusal(what, "groups, each a list of levels", groups))
    listed = [list(given_levels(what, group)) for group in groups]
    named = set(given_levels(what, [level for group in listed for level in group]))
    refuse_mixed([*known[:1], *named], f"{what}, with the column's levels,")
    listed.append([level for level in known if level not in named])
    return [group for group in listed if group] or [[]]


@pickled_as("Groups")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Groups(Bins):
    """The groups of one column's levels. The code after the special values' is for new levels.

    It has the attributes that all bins share, and these.

    Attributes
    ----------
    groups
        The levels of each group: all text, all numbers or all booleans.
    ordered
        Whether the column had an order, of which the groups are runs.
    unseen
        What a level that training lacked gets: a code of its own (``"bin"``), that of a
        missing value (``"missing"``), or an ``"error"``.
    matches_twins
        Whether a new spelling of a level, such as ``" RENT"`` for ``"rent"``, is that level.
    missing_texts
        Texts that stand for a missing value, as the command's ``--na`` named them in the fit.

    Notes
    -----
    A group's levels are sorted, or heaviest first if there are more than the eight that a label
    shows. Twins that differ only in composed and decomposed accents print alike, so they stay
    together even if both are common.

    Examples
    --------
    >>> import pandas as pd
    >>> from cutwise import TableDiscretizer
    >>> pets = pd.DataFrame({"pet": ["cat", "dog", "eel"]})
    >>> TableDiscretizer(per_column={"pet": [["cat", "dog"]]}).fit(pets).partitions_["pet"]
    Groups({cat, dog}, {eel})
    """

    groups: tuple[tuple[Label, ...], ...]
    ordered: bool = False
    unseen: Unseen = "bin"
    matches_twins: bool = True
    missing_texts: tuple[str, ...] = ()
    cuts: NDArray[Any] = field(default_factory=lambda: np.empty(0))

    kind = "category"
    last_codes = ("unseen",)

    @property
    def n_bins(self) -> int:
        """The number of groups."""
        return len(self.groups)

    # The rest is for the package's own use. docs/api.md lists the members for users.

    @property
    def unseen_code(self) -> int:
        return int(self.applied_codes[-1])

    def _codes_before_missing(self) -> list[int]:
        codes = self.merged_codes
        if self.unseen == "missing" and codes[-1] == len(codes) - 1:
            codes[-1] = codes[self.n_bins]
        return codes

    @cached_property
    def code_of_level(self) -> dict[Label | None, int]:
        """The applied code of each known level and special value."""
        codes: dict[Label | None, int] = {
            level: code for code, group in enumerate(self.groups) for level in group
        }
        return codes | dict(zip(self.special, self._special_codes, strict=True))

    @cached_property
    def code_of_spelling(self) -> dict[str, int]:
        """The applied code of each `spelling_key` whose known levels all have the same one."""
        if not self.matches_twins:
            return {}
        found: dict[str, set[int]] = {}
        for level, code in self.code_of_level.items():
            if isinstance(level, str):
                found.setdefault(spelling_key(level), set()).add(code)
        return {key: codes.pop() for key, codes in found.items() if len(codes) == 1}

    def known_code(self, level: Label | None) -> int | None:
        """The applied code, or None for a level that training lacked in any spelling."""
        if level is None:
            return self.missing_code
        code = self.code_of_level.get(level)
        if code is None and level in self.missing_texts:
            return self.missing_code
        if code is None and isinstance(level, str):
            return self.code_of_spelling.get(spelling_key(level))
        return code

    def codes_of_levels(self, levels: Levels) -> NDArray[np.uint32]:
        unseen = self.unseen_code
        codes = [unseen if code is None else code for code in map(self.known_code, levels.values)]
        return np.array(codes, dtype=np.uint32).take(levels.codes)

    def home_of(self, levels: Sequence[Label]) -> int:
        """The first group that has one of these levels, or -1."""
        homes = (self.code_of_level.get(level, self.n_bins) for level in levels)
        return next((code for code in homes if code < self.n_bins), -1)

    def new_levels(self, levels: Levels) -> NDArray[np.bool_]:
        """Whether each row has a level that training lacked."""
        is_new = [code is None for code in map(self.known_code, levels.values)]
        return np.array(is_new)[levels.codes]

    def checked_column(self, name: str, values: Levels) -> Levels:
        """Levels of another type would all pass for new ones. Booleans may come as 0 and 1."""
        fitted = next((level for group in self.groups for level in group), None)
        found = next((level for level in values.values if level is not None), None)
        if fitted is None or found is None:
            return values
        if isinstance(fitted, str) != isinstance(found, str):
            raise TypeError(
                f"column {name!r} holds {level_type(found)}, but its levels "
                f"were fitted as {level_type(fitted)}, such as {fitted!r:.40}. Convert it."
            )
        return values

    def with_policies(self, missing: str, unseen: Any) -> Self:
        groups = super().with_policies(missing, unseen)
        return groups if unseen == self.unseen else replace(groups, unseen=unseen)

    def text_of(self, value: Any) -> str:
        if isinstance(value, str) and not (_PLAIN_TEXT.fullmatch(value) and value.isprintable()):
            # An escape could steer a terminal, or turn the text around it.
            quoted = json.dumps(value, ensure_ascii=False)
            return "".join(
                char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted
            )
        return str(value)

    @cached_property
    def bin_texts(self) -> tuple[str, ...]:
        return tuple(self._braced(group, _MAX_LEVELS_IN_LABEL) for group in self.groups)

    def _braced(self, group: Sequence[Label], limit: int) -> str:
        if len(group) <= limit:
            texts = [*map(self.text_of, group)]
        else:
            n_shown = limit - 1
            texts = [*map(self.text_of, group[:n_shown]), f"… {len(group) - n_shown:,} more"]
        return "{" + ", ".join(texts) + "}"

    def listing(self, limit: int) -> str:
        texts = [self._braced(group, 2) for group in self.groups[: limit // 2]]
        if len(texts) < self.n_bins:
            texts.append("...")
        return ", ".join(texts)

    @property
    def representatives(self) -> NDArray[np.object_]:
        """Each group's first level, None for missing, the special values, None for unseen."""
        firsts = [group[0] if group else None for group in self.groups]
        return np.array([*firsts, None, *self.special, None], dtype=object)

    def _check_bins(self) -> None:
        object.__setattr__(self, "groups", tuple(map(tuple, self.groups)))
        levels = [level for group in self.groups for level in group]
        is_usable = self.groups == ((),) or (self.groups and all(self.groups))
        self._require("groups", is_usable, "lists of levels, with at least one in each")
        self._require("groups", len(levels) <= MAX_LEVELS, f"at most {MAX_LEVELS:,} levels")
        self._require("special", len(self.special) <= MAX_SPECIAL, f"at most {MAX_SPECIAL:,}")
        levels += self.special
        is_plain = all(type(level) in _LEVEL_TYPES and level == level for level in levels)
        self._require("groups", is_plain, "text, numbers or booleans, none of them missing")
        refuse_mixed(levels, "groups, with special,")
        self._require("groups", len(set(levels)) == len(levels), "free of repeated levels")
        self._require("cuts", not self.cuts.size and self.sets is None, "empty, without sets")
        check.choice("unseen", self.unseen, get_args(Unseen))

    def __repr__(self) -> str:
        return f"Groups({', '.join(self.bin_texts)})"
