"""Why each input column is on a card or not."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cutwise._additive.card import Card
from cutwise._binning.binning import Binning
from cutwise._binning.edits import in_words
from cutwise._bins.base import Bins
from cutwise._fitting.joint import Pair
from cutwise._pickling import pickled_as
from cutwise._reports import measures
from cutwise._reports.report import Report, report_of
from cutwise._types import Floats

NO_EVIDENCE = "its bins do not differ in risk"


@pickled_as("dropped column")
class DroppedColumn(NamedTuple):
    """Why a column is not on the card."""

    reason: str
    # None for a column that was not binned.
    iv: float | None = None


def information_value(bins: Bins) -> float:
    return float(measures.information_values(bins).sum())


def weak_columns(iv: Mapping[str, float], least: float | None) -> dict[str, str]:
    dropped = {}
    for name, value in iv.items():
        if value < 1e-20:
            dropped[name] = NO_EVIDENCE
        elif least is not None and value < least:
            dropped[name] = f"its information value, {value:.4f}, is below {least:g}"
    return dropped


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


def unexplained(
    card: Card, binning: Binning, pairs: Iterable[Pair], reasons: Mapping[str, str]
) -> dict[str, str]:
    """The reason for each column and each of these pairs that has neither points nor one yet."""
    found = {name: NO_EVIDENCE for name in binning.partitions if name not in card.model.columns}
    for columns, _ in pairs:
        if (name := " × ".join(columns)) not in card.points:
            gone = [column for column in columns if column in reasons]
            found[name] = f"{gone[0]} is dropped" if gone else "it adds nothing to its columns"
    return {name: reason for name, reason in found.items() if name not in reasons}


def selection_table(card: Card, dropped: Mapping[str, DroppedColumn]) -> Report:
    binning, reasons = card.binning, {name: column.reason for name, column in dropped.items()}
    for name in binning.partitions:
        if card.model.main_term(name) is None:
            pairs = [term.name for term in card.model.terms if name in term.columns]
            reasons[name] = f"it scores only in {in_words(pairs)}"
    values: dict[str, float | None] = {
        name: information_value(bins) for name, bins in binning.partitions.items()
    }
    values |= {name: column.iv for name, column in dropped.items()}
    names = [name for name in dict.fromkeys([*binning.schema.names, *dropped]) if name in values]
    names.sort(key=lambda name: (name in dropped, values[name] is None, -(values[name] or 0)))
    rows = [
        {"column": name, "iv": values[name], "kept": name not in dropped}
        | {"reason": reasons.get(name, "")}
        for name in names
    ]
    styles = {"column": None, "iv": ".4f", "kept": None, "reason": None}
    return report_of("Selection of columns", rows, styles)
