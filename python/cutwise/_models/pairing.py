"""What a model's ``pairs`` and ``max_pairs`` ask for."""

from collections.abc import Collection, Sequence
from typing import Literal

from cutwise import _parameters as check
from cutwise._data.schema import Schema
from cutwise._discretizers.columns import find_all
from cutwise._fitting.joint import Pair
from cutwise._messages import called
from cutwise._types import ColumnKey

GivenPairs = Literal["auto"] | Sequence[Sequence[ColumnKey]] | None
MAX_PAIRS = 1000


def asked_pairs(
    pairs: GivenPairs, max_pairs: int, schema: Schema, binned: Collection[str]
) -> tuple[tuple[Pair, ...], int]:
    """The pairs that are named, and how many more are searched for."""
    max_pairs = check.integer("max_pairs", max_pairs, 0, MAX_PAIRS)
    if pairs is None or check.is_auto(pairs):
        return (), 0 if pairs is None else max_pairs
    wanted = f'"auto", None, or a list of at most {MAX_PAIRS:,} pairs such as [("age", "job")]'
    if not _is_list(pairs) or len(pairs) > MAX_PAIRS:
        raise ValueError(check.refusal("pairs", wanted, pairs))
    found: dict[frozenset[str], Pair] = {}
    for pair in pairs:
        if not _is_list(pair) or len(pair) != 2 or len(find_all(schema, called.pairs, pair)) != 2:
            raise ValueError(check.refusal("pairs", wanted, pairs))
        columns = tuple(str(schema.find(key)) for key in pair)
        if any(name in schema.dropped for name in columns):
            continue
        if absent := [name for name in columns if name not in binned]:
            raise ValueError(
                f"{called.pairs} names the column {absent[0]!r}, which the model leaves out. If it "
                f"should not, name it in {called.columns}."
            )
        found.setdefault(frozenset(columns), Pair(columns))
    return tuple(found.values()), 0


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
