"""The printed scorecard."""

from collections.abc import Sequence

import numpy as np

from cutwise._additive.card import Card, was_seen
from cutwise._reports import tables
from cutwise._reports.report import Report, report_of

_STYLES = {
    "column": None,
    "code": "d",
    "bin": None,
    "weight": "weight",
    "share": ".1%",
    "event_rate": ".1%",
    "woe": "z.4f",
    "iv": ".4f",
}


def points_table(card: Card, names: Sequence[str]) -> Report:
    """A row for each code that a value can get."""
    rows = []
    for name in names:
        bins, points = card.binning.partitions[name], card.points[name]
        refused, listed = _refused_codes(card, name), tables.rows_of(tables.bin_table(name, bins))
        for row, own, is_seen in zip(listed, points, was_seen(bins), strict=True):
            if row["code"] in bins.applied_codes and row["code"] not in refused:
                note = "" if is_seen else f"not in training: {card.unseen}"
                own = int(own) if card.is_integer else float(own)
                label = bins.labels[row["code"]]
                rows.append(row | {"column": name, "bin": label, "points": own, "note": note})
    styles = _STYLES | {"points": "d" if card.is_integer else ".2f", "note": None}
    return report_of(title_of(card), rows, styles, [scale_of(card)])


def _refused_codes(card: Card, name: str) -> list[int]:
    bins, setup = card.binning.partitions[name], card.binning.setups[name]
    refused = []
    if setup.encoding.missing == "error":
        refused.append(bins.n_bins)
    if getattr(bins, "unseen", None) == "error":
        refused.append(bins.n_codes - 1)
    return refused


def overview(card: Card) -> Report:
    """The columns that score, with the one whose points differ most first."""
    rows = tables.overview_rows(card.binning)
    for row in rows:
        points = card.points[row["column"]][was_seen(card.binning.partitions[row["column"]])]
        row |= {"least_points": float(points.min()), "most_points": float(points.max())}
        row["trend"] = tables.trend_of(
            card.binning.partitions[row["column"]], -card.points[row["column"]]
        )
    rows.sort(key=lambda row: row["least_points"] - row["most_points"])
    style = ".0f" if card.is_integer else ".2f"
    styles = {"column": None, "least_points": style, "most_points": style}
    styles |= tables.OVERVIEW_STYLES
    del styles["method"], styles["spread"]
    return report_of(title_of(card), rows, styles, [scale_of(card), "A trend is that of the risk."])


def title_of(card: Card) -> str:
    return f"Scorecard (event: {card.classes[card.event]})"


def scale_of(card: Card) -> str:
    points, odds, pdo = (np.format_float_positional(own, trim="-") for own in card.scale)
    return (
        f"A score is the sum of a row's points. {points} means odds of {odds} to 1 against the "
        f"event, and {pdo} more double them."
    )
