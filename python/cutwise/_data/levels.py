"""A column of categories: its distinct levels, a code per row, and which spellings are twins."""

import reprlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from importlib import import_module
from numbers import Integral, Real
from typing import Any, NamedTuple, cast
from unicodedata import normalize

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._data.columns import is_null
from cutwise._types import Floats, Label

MAX_LEVELS = 100_000
_EARLY_ROWS = 20_000
# A spelling with fewer rows than this is rare.
_COMMON_ROWS = 10


class Levels(NamedTuple):
    """A column of categories, as the kernels read it."""

    # In any order. None stands for missing, and a level may come twice or have no row.
    values: list[Label | None]
    # Each row's position among the values.
    codes: NDArray[np.integer[Any]]
    # Whether the values are in an order that the column's type declares.
    ordered: bool = False


def level_type(level: Label) -> str:
    if isinstance(level, str):
        return "text"
    return "booleans" if isinstance(level, bool) else "numbers"


def plain_level(value: Any) -> Label | None:
    """The Python value of a level, where 1.0 is 1. Anything but text and numbers is its text."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if is_null(value) or value != value:
        return None
    if isinstance(value, Real | Decimal):
        return int(value) if abs(value) != np.inf and value == int(value) else float(value)  # type: ignore[arg-type]
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def refuse_mixed(levels: Sequence[Label | None], what: str) -> None:
    examples = {level_type(level): level for level in levels if level is not None}
    if len(examples) > 1:
        found = " and ".join(f"{kind} ({reprlib.repr(level)})" for kind, level in examples.items())
        raise TypeError(f"{what} mixes {found}. Give all its levels one type, such as text.")


def series_levels(series: nw.Series[Any], what: str) -> Levels:
    """Each library finds the levels itself, since an array would need an object per row."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        return _arrow_levels(native, what)
    if series.implementation.is_polars():
        return _polars_levels(native, what)
    if series.dtype == nw.Object or native.dtype == object:
        return array_levels(native.to_numpy(), what)
    if hasattr(native, "cat"):
        stored = native.cat
        distinct, codes = stored.categories, stored.codes.to_numpy()
        return _levels(distinct.tolist(), codes, what, ordered=stored.ordered)
    codes, distinct = native.factorize()
    return _levels(distinct.tolist(), codes, what)


def array_levels(array: NDArray[Any], what: str) -> Levels:
    if array.dtype.kind in "biufSU" and not np.ma.is_masked(array):
        distinct, codes = np.unique(np.asarray(array), return_inverse=True)
        return _levels(distinct.tolist(), codes, what)
    rows = array.tolist()
    try:
        positions = {value: at for at, value in enumerate(dict.fromkeys(rows))}
    except TypeError as error:
        raise TypeError(f"{what} must hold levels, but holds an {error}") from None
    # True and 1 are equal, so only the types of all rows show that they are mixed.
    if 0 in positions or 1 in positions:
        examples = {type(value): value for value in rows if not is_null(value) and value == value}
        refuse_mixed([*map(plain_level, examples.values())], what)
    codes = np.fromiter(map(positions.__getitem__, rows), np.intp, len(rows))
    return _levels(list(positions), codes, what)


def _levels(values: list[Any], codes: NDArray[Any], what: str, *, ordered: bool = False) -> Levels:
    """The code -1 is missing."""
    if not set(map(type, values)) <= {str}:
        values = [*map(plain_level, values)]
        refuse_mixed(values, what)
    if len(codes) and codes.min() < 0:
        codes = np.where(codes < 0, np.intp(len(values)), codes)
    return Levels([*values, None], codes, ordered)


def _arrow_levels(column: Any, what: str) -> Levels:
    pa = import_module("pyarrow")
    is_dictionary = pa.types.is_dictionary(column.type)
    if pa.types.is_null(column.type) or not len(column):
        return _levels([], np.full(len(column), -1), what)
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    chunks = (column.unify_dictionaries() if is_dictionary else column.dictionary_encode()).chunks
    codes = np.concatenate([chunk.indices.cast(pa.int32()).fill_null(-1) for chunk in chunks])
    ordered = is_dictionary and column.type.ordered
    return _levels(chunks[-1].dictionary.to_pylist(), codes, what, ordered=ordered)


def _polars_levels(column: Any, what: str) -> Levels:
    pl = import_module("polars")
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        # Floats would not hold a large integer beside a null.
        present = column.is_not_null().to_numpy()
        distinct, found = np.unique(column.drop_nulls().to_numpy(), return_inverse=True)
        codes = np.full(len(column), -1)
        codes[present] = found
        return _levels(distinct.tolist(), codes, what)
    ordered = column.dtype == pl.Enum
    if not ordered:
        text = column.cast(pl.String)
        # Most columns show all their levels early, which saves hashing every row twice.
        column = text.cast(pl.Enum(text.head(_EARLY_ROWS).drop_nulls().unique()), strict=False)
        if column.null_count() > text.null_count():
            column = text.cast(pl.Enum(text.drop_nulls().unique()))
    codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return _levels(column.dtype.categories.to_list(), codes, what, ordered=ordered)


def spelling_key(text: str) -> str:
    """What twins have in common."""
    if not text.isascii():
        # Folding the case can undo a normal form.
        text = normalize("NFKC", normalize("NFKC", text).casefold())
    return text.lower().strip().removesuffix(".0")


def rare_twins(levels: Sequence[Label], sizes: Floats, groups: Any = None) -> dict[Label, Label]:
    """The level that each rare spelling goes with. One that ``groups`` names stays as it is."""
    if not levels or not isinstance(levels[0], str):
        return {}
    texts = cast("Sequence[str]", levels)
    keys = list(map(spelling_key, texts))
    if len(set(keys)) == len(keys):
        return {}
    twins = defaultdict(list)
    for key, level in zip(keys, texts, strict=True):
        twins[key].append(level)
    size_of = dict(zip(texts, sizes.tolist(), strict=True))
    # The groups are still as the user gave them, and are checked later.
    lists = [group for group in groups if np.iterable(group)] if np.iterable(groups) else []
    named = {level for group in lists for level in group if isinstance(level, str)}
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
    hosts: dict[Label, Label] = {}
    for alike in forms.values():
        host = common[0] if len(common) == 1 else alike[0]
        hosts |= {text: host for text in alike if text != host and text not in named}
    return hosts
