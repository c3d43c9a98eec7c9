"""Why each input column is on a card or not."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._pickling import pickled_as
from cutwise._reports import measures
from cutwise._reports.report import Report, report_of
from cutwise._types import Floats

NO_EVIDENCE = "its bins do not differ in risk"


@pickled_as("dropped column")
class DroppedColumn(NamedTuple):
    reason: str
    # None for a column that was not binned.
    iv: float | None = None


def information_value(bins: Bins) -> float:
    return float(measures.information_values(bins).sum())


def differ_in_risk(cells: Bins) -> bool:
    return measures.are_unlike(cells.effective_counts("a test"))


def uncut(cells: Bins, expected: Floats) -> DroppedColumn:
    """A column that tells of the risk in its cells, although the joint model gave it no bins.

    ``expected`` has the weight of the events that the card expects in each cell.
    """
    counts, sizes = cells.known_counts("a reason"), cells.effective_counts("a reason")
    by_chance = (np.count_nonzero(counts.any(axis=1)) - 1) * (1 / sizes.sum(axis=0)).sum()
    iv = max(information_value(cells) - float(by_chance), 0.0)
    others = np.maximum(counts.sum(axis=1) - expected, 0)
    by_class = [others, expected] if cells.event else [expected, others]
    if information_value(replace(cells, counts=np.column_stack(by_class))) > iv / 2:
        return DroppedColumn("the other columns already say what it does", iv)
    return DroppedColumn("no bins of the allowed size and trend gain enough", iv)


def selection_table(binning: Binning, dropped: Mapping[str, DroppedColumn]) -> Report:
    """``binning`` is the card's."""
    values: dict[str, float | None] = {
        name: information_value(bins) for name, bins in binning.partitions.items()
    }
    values |= {name: column.iv for name, column in dropped.items()}
    names = [name for name in dict.fromkeys([*binning.schema.names, *dropped]) if name in values]
    names.sort(key=lambda name: (name in dropped, values[name] is None, -(values[name] or 0)))
    rows = [
        {"column": name, "iv": values[name], "kept": name not in dropped}
        | {"reason": dropped[name].reason if name in dropped else ""}
        for name in names
    ]
    styles = {"column": None, "iv": ".4f", "kept": None, "reason": None}
    return report_of("Selection of columns", rows, styles)
