"""Scores and reasons of new rows."""

from typing import Any

from cutwise._additive.card import Card
from cutwise._binning.binning import Binning
from cutwise._data.table import Input, Table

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


def codes_of_rows(card: Card, X: Any) -> list[Any]:
    return card.cells(dict(zip(*read_columns(card.binning, Input(X)), strict=True)))


reasons = Card.reasons
