"""The cells of new rows on a card, from any source."""

from functools import partial
from typing import Any

import numpy as np

from cutwise._additive.card import Card
from cutwise._additive.model import Cells
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Reading, Target
from cutwise._sources import source_of
from cutwise._sources.base import NoRowsError, Total


def cells_of_rows(card: Card, X: Any) -> list[Cells]:
    """By name where both sides have names, and otherwise by scikit-learn's rules."""
    source, schema, kinds = source_of(X), card.binning.schema, card.binning.kinds
    source.schema = schema
    if not (schema.named and source.head.library):
        present = schema.as_in(source.head)
        present.match(present.narrowed(source.head), "Scorecard")
    if source.is_whole:
        return card.cells(source.head.table(source.positions(list(kinds)), kinds).by_name)
    if source.gathers == "never":
        raise TypeError(
            "the rows of a Spark DataFrame have no order, and stay on the cluster. Score them with "
            "cutwise.export.to_spark."
        )
    try:
        parts = source.run(Total(kinds, Reading.of(Outcome()), partial(_of_part, card)))
    except NoRowsError:
        return [np.empty(0, np.intp)] * len(card.model.terms)
    return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def _of_part(card: Card, table: Table, target: Target) -> list[list[Cells]]:
    return [card.cells(table.by_name)]
