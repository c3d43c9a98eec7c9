"""The one pass in which a model scores the rows of any source."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._binning.binning import Binning
from cutwise._data.kinds import Values, read_values
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Reading, Target
from cutwise._sources.base import NoRowsError, Source, Total
from cutwise._sources.choice import source_of

# From the binned columns of some rows to arrays that each have an entry per row.
OfRows = Callable[[Mapping[str, Values]], list[NDArray[Any]]]


def rows_to_score(binning: Binning, X: Any, y: Any = None, sample_weight: Any = None) -> Source:
    """Columns go by name where both sides have names, and otherwise by scikit-learn's rules."""
    source, schema = source_of(X, y, sample_weight), binning.schema
    source.schema = schema
    if not (schema.named and source.head.library):
        present = schema.as_in(source.head)
        present.match(present.narrowed(source.head), binning.title)
    if source.gathers == "never":
        raise TypeError(
            "the rows of a Spark DataFrame have no order, and stay on the cluster. Score them with "
            "cutwise.export.to_spark."
        )
    return source


def of_all_rows(binning: Binning, X: Any, function: OfRows) -> list[NDArray[Any]]:
    source, kinds = rows_to_score(binning, X), binning.kinds
    if not source.is_whole:
        try:
            parts = source.run(Total(kinds, Reading.of(Outcome()), partial(_of_part, function)))
        except NoRowsError:
            return function(_without_rows(binning))
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    return function(source.head.table(source.positions(list(kinds)), kinds).by_name)


def _of_part(function: OfRows, table: Table, target: Target) -> list[list[NDArray[Any]]]:
    return [function(table.by_name)]


def _without_rows(binning: Binning) -> dict[str, Values]:
    return {
        name: read_values(np.empty(0, object), kind, name) for name, kind in binning.kinds.items()
    }
