"""The reports on the training rows: the bins of a column or of all, and the overview."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._binning.edits import Edit, edits_of
from cutwise._bins.base import Bins, pool, stats_fields
from cutwise._data.target import Outcome
from cutwise._encodings.lookups import Effects
from cutwise._messages import list_names
from cutwise._reports import measures
from cutwise._reports.report import Field, Report, Row, printable, report_of
from cutwise._types import Floats

_MAX_LISTED_CUTS = 6
# A notebook shows the bins of this many columns, folded, under the overview.
_MAX_FOLDED_TABLES = 50
_NO_COUNTS = "the bins were edited without data. Call recount(X, y)."
OVERVIEW_STYLES = {
    "column": None,
    "method": None,
    "n_bins": "d",
    "missing": ".1%",
    "special": ".1%",
    "spread": "amount",
    "iv": ".4f",
    "cv_iv": "z.4f",
    "gain": ".4f",
    "r2": ".4f",
    "trend": None,
    "coarseness": ".2g",
    "edits": "d",
    "cuts": None,
}


def bin_table(name: str, partition: Bins) -> Report:
    # The sets come last, so that the other fields have the same places in every table.
    table = _counted_table(name, partition)
    return Report(table.title, table._fields | _set_fields(partition), table.notes)


def _counted_table(name: str, partition: Bins) -> Report:
    fields, counts = _bin_fields(partition), partition.applied_counts
    if counts is None:
        return Report(name, fields, [f"No counts: {_NO_COUNTS}"])
    weights, notes = counts.sum(axis=1), partition.merge_notes
    fields["weight"] = _summed(weights, "weight")
    fields["share"] = _summed(weights / weights.sum(), ".1%")
    for position, label in enumerate(partition.classes or ()):
        fields[f"class_{label}"] = _summed(counts[:, position], "weight")
    if partition.continuous and (stats := partition.applied_stats) is not None:
        whole = pool(stats, [0] * len(stats), 1, continuous=True)
        moments: Any = stats_fields(np.vstack([stats, whole]), continuous=True)["moments"]
        for key, (*values, total) in zip(("mean", "deviation"), moments.T.tolist(), strict=True):
            fields[key] = Field(_where_weighted(values, weights), "amount", total)
    terms = {} if partition.terms is None else _term_fields(partition, partition.terms)
    if partition.event is None:
        return Report(name, fields | terms, notes)
    rates = _where_weighted(measures.event_rates(counts, partition.event).tolist(), weights)
    fields["event_rate"] = Field(rates, ".1%", counts[:, partition.event].sum() / weights.sum())
    fields["woe"] = Field(partition.woe.tolist(), "z.4f")
    fields["iv"] = _summed(measures.information_values(partition), ".4f")
    return Report(f"{name} (event: {partition.event_label})", fields | terms, notes)


def _set_fields(partition: Bins) -> dict[str, Field]:
    """Sets that are given by their ramps have no centres."""
    others = [None] * (partition.n_codes - partition.n_bins)
    found = {key: getattr(partition.sets, f"{key}s", None) for key in ("center", "scale")}
    return {key: Field([*own, *others], "amount") for key, own in found.items() if own is not None}


def _term_fields(partition: Bins, terms: Floats) -> dict[str, Field]:
    names = Effects("bin").column_names("effect", partition)
    style = "amount" if partition.continuous else "z.4f"
    return {name: Field(own, style) for name, own in zip(names, terms.T.tolist(), strict=True)}


def _where_weighted(values: list[float], weights: Floats) -> list[float | None]:
    return [value if weight else None for value, weight in zip(values, weights, strict=True)]


def _bin_fields(partition: Bins) -> dict[str, Field]:
    fields = {
        "code": Field([*range(partition.n_codes)], "d"),
        "interval": Field(partition.descriptions),
    }
    if any(names := partition.code_names):
        fields["name"] = Field(names)
    return fields


def _summed(values: Floats, style: str) -> Field:
    return Field(values.tolist(), style, float(values.sum()))


def rows_of(report: Report) -> list[Row]:
    columns = report.to_dict()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def bin_rows(partition: Bins) -> list[Row]:
    """What tells the codes apart."""
    return rows_of(Report("", _bin_fields(partition)))


def all_bins(binning: Binning) -> Report:
    styles: dict[str, str | None] = {"column": None, "code": "d", "interval": None, "name": None}
    rows, notes = [], []
    for name, partition in binning.partitions.items():
        table = bin_table(name, partition)
        styles |= {key: field.style for key, field in table._fields.items()}
        rows += [row | {"column": name} for row in rows_of(table)]
        notes += [f"{name}: {note}" for note in table.notes]
    return report_of(_title(binning), rows, styles, notes)


def overview_rows(binning: Binning) -> list[Row]:
    return [
        {"column": name, "method": binning.setups[name].method, **_summary(partition)}
        for name, partition in binning.partitions.items()
    ]


def overview(binning: Binning, cv_iv: Mapping[str, float] | None = None) -> Report:
    rows, partitions = overview_rows(binning), binning.partitions
    rows.sort(key=lambda row: [-row.get(key, -1) for key in ("spread", "iv", "gain", "r2")])
    if cv_iv is not None:
        rows = [row | {"cv_iv": cv_iv[row["column"]]} for row in rows]
        rows.sort(key=lambda row: -row["cv_iv"])
    uncounted = [repr(name) for name, partition in partitions.items() if partition.counts is None]
    notes = [f"No counts for {', '.join(uncounted)}: {_NO_COUNTS}"] if uncounted else []
    left_out = dict(binning.schema.left_out)
    if passed := [name for name in binning.passed if name not in left_out]:
        listed = list_names(passed)[1:-1]
        notes.append(f'Not binned: {listed}. To bin categories and times, set kinds="all".')
    notes += [f"Not binned: {name!r}, as {reason}." for name, reason in left_out.items()]
    return report_of(_title(binning), rows, OVERVIEW_STYLES, notes)


def _title(binning: Binning) -> str:
    events = {own.event_label for own in binning.partitions.values() if own.event is not None}
    return f"{binning.title} (event: {events.pop()})" if len(events) == 1 else binning.title


def _summary(partition: Bins) -> dict[str, Any]:
    counts, n_bins = partition.counts, partition.n_bins
    row: dict[str, Any] = {"n_bins": n_bins, "cuts": partition.listing(_MAX_LISTED_CUTS)}
    if partition.edits:
        row["edits"] = len(partition.edits)
    if partition.coarseness:
        row["coarseness"] = partition.coarseness
    if counts is None:
        return row
    row["missing"] = float(counts[n_bins].sum() / counts.sum())
    if partition.special:
        special = counts[n_bins + 1 :][: len(partition.special)]
        row["special"] = float(special.sum() / counts.sum())
    if partition.outcome != Outcome():
        key, strength = measures.strength(partition)
        row[key] = strength or 0.0
    values = measures.rates(partition)
    if partition.terms is not None:
        # A joint model's trend is that of its terms, which the rates need not share.
        row["spread"] = measures.spread(partition, partition.terms)
        values = partition.terms[:, 0] if partition.terms.shape[1] == 1 else None
    if values is not None and partition.kind != "category":
        row["trend"] = trend_of(partition, values)
    return row


def trend_of(partition: Bins, values: Floats) -> str | None:
    """That of a value per code. Groups are listed by their rate, which is no trend."""
    has_rows = partition.known_counts("a trend")[: partition.n_bins].any(axis=1)
    is_ordered = partition.kind != "category"
    return measures.trend(values[: partition.n_bins][has_rows]) if is_ordered else None


def as_html(binning: Binning) -> str:
    whole = overview(binning)
    folded = [
        f'<details class="tex2jax_ignore mathjax_ignore"><summary>{html.escape(printable(name))}'
        f"</summary>{bin_table(name, binning.partitions[name])._repr_html_()}</details>"
        for name in whole["column"][:_MAX_FOLDED_TABLES]
    ]
    return whole._repr_html_() + "".join(folded)


def edits(binning: Binning) -> Report:
    rows = [edit._asdict() for edit in edits_of(binning)]
    return report_of("", rows, dict.fromkeys(Edit._fields))
