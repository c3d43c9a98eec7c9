"""Scores and reasons of new rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cutwise._additive.card import Card
from cutwise._binning.binning import Binning
from cutwise._data.table import Input, Table
from cutwise._types import Codes

_BLOCK = 2**14
_N_REASONS = 4


def read_columns(binning: Binning, given: Input) -> Table:
    """By name where both sides have names, and otherwise by scikit-learn's rules."""
    schema, names = binning.schema, list(binning.partitions)
    if not (schema.named and given.library):
        schema = schema.as_in(given)
        given = schema.narrowed(given)
        return schema.read(given, binning.kinds, schema.match(given, "Scorecard"))
    positions = schema.locate(given, names)
    return Table(names, list(map(given.read, positions, names, binning.kinds.values())))


def codes_of_rows(card: Card, X: Any) -> list[Codes]:
    return card.binning.codes(dict(zip(*read_columns(card.binning, Input(X)), strict=True)))


def reasons(card: Card, codes: Sequence[Codes], n: int) -> list[list[str]]:
    """Of equal losses, the column that is earlier on the card comes first."""
    names, found = np.array(list(card.points), dtype=object), []
    losses = [card.best[name] - points for name, points in card.points.items()]
    for start in range(0, len(codes[0]), _BLOCK):
        pairs = zip(losses, codes, strict=True)
        lost = np.column_stack([loss.take(x[start : start + _BLOCK]) for loss, x in pairs])
        worst = names[np.argsort(-lost, axis=1, kind="stable")[:, :n]].tolist()
        sizes = (lost > 0).sum(axis=1).tolist()
        found += [row[:size] for row, size in zip(worst, sizes, strict=True)]
    return found


def score_one(card: Card, row: Mapping[Any, Any]) -> dict[str, Any]:
    points, best, score = card.binning.transform_one(row), card.best, 0.0
    # The columns that do not score pass through a binning.
    if len(points) > len(best):
        points = {name: points[name] for name in best}
    # The built-in sum is more exact from Python 3.12 on, and so would differ from the exports.
    for gained in points.values():
        score += gained
    losing = [name for name, gained in points.items() if gained < best[name]]
    return {
        "score": int(score) if card.is_integer else score,
        "probability": float(card.scale.probability(score)),
        "reasons": sorted(losing, key=lambda name: points[name] - best[name])[:_N_REASONS],
    }
