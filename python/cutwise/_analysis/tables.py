"""The reports: one column's bins, the overview of all columns, and their stability."""

import html
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._analysis import measures
from cutwise._analysis.report import Field, Report, printable
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, count, read_sample
from cutwise._partition.codes import codes_of
from cutwise._partition.partition import Partition
from cutwise._types import ColumnKey, Floats

_MAX_LISTED_CUTS = 6
# A notebook shows the bins of this many columns, folded, under the overview.
_MAX_FOLDED_TABLES = 50
_NO_COUNTS = "the cuts were edited without data. Call recount(X, y)."


def bin_table(name: str, partition: Partition) -> Report:
    fields, counts = _bin_fields(partition), partition.counts
    if counts is None:
        return Report(name, fields, [f"No counts: {_NO_COUNTS}"])
    weights = counts.sum(axis=1)
    fields["weight"] = _summed(weights, "weight")
    fields["share"] = _summed(weights / weights.sum(), ".1%")
    for position, label in enumerate(partition.classes or ()):
        fields[f"class_{label}"] = _summed(counts[:, position], "weight")
    if partition.event is None:
        return Report(name, fields)
    rates = [
        None if np.isnan(r) else float(r) for r in measures.event_rates(counts, partition.event)
    ]
    fields["event_rate"] = Field(rates, ".1%", counts[:, partition.event].sum() / weights.sum())
    fields["woe"] = Field(partition.woe.tolist(), "z.4f")
    fields["iv"] = _summed(measures.information_values(counts), ".4f")
    return Report(f"{name} (event: {partition._event_label})", fields)


def _bin_fields(partition: Partition) -> dict[str, Field]:
    intervals = replace(partition, names=None).labels
    fields = {"code": Field([*range(len(intervals))], "d"), "interval": Field(intervals)}
    if partition.names is not None:
        fields["name"] = Field([*partition.names, *[None] * (1 + len(partition.special))])
    return fields


def _summed(values: Floats, style: str) -> Field:
    return Field(values.tolist(), style, float(values.sum()))


def overview(binning: Binning) -> Report:
    title, partitions = binning.title, binning.partitions
    rows = [
        {"column": name, "method": binning.setups[name].method, **_summary(partition)}
        for name, partition in partitions.items()
    ]
    rows.sort(key=lambda row: (-row.get("iv", -1), -row.get("gain", -1)))
    styles = {
        "column": None,
        "method": None,
        "n_bins": "d",
        "missing": ".1%",
        "special": ".1%",
        "iv": ".4f",
        "gain": ".4f",
        "trend": None,
        "coarseness": ".2g",
        "cuts": None,
    }
    fields = {
        key: Field([row.get(key) for row in rows], style)
        for key, style in styles.items()
        if any(key in row for row in rows)
    }
    uncounted = [repr(name) for name, partition in partitions.items() if partition.counts is None]
    notes = [f"No counts for {', '.join(uncounted)}: {_NO_COUNTS}"] if uncounted else []
    events = {p._event_label for p in partitions.values() if p.event is not None}
    return Report(f"{title} (event: {events.pop()})" if len(events) == 1 else title, fields, notes)


def _summary(partition: Partition) -> dict[str, Any]:
    counts, n_bins = partition.counts, partition.n_bins
    row: dict[str, Any] = {"n_bins": n_bins, "cuts": partition._listed(_MAX_LISTED_CUTS)}
    if partition.coarseness:
        row["coarseness"] = partition.coarseness
    if counts is None:
        return row
    row["missing"] = float(counts[n_bins].sum() / counts.sum())
    if partition.special:
        row["special"] = float(counts[n_bins + 1 :].sum() / counts.sum())
    if partition.event is not None:
        row["iv"] = float(measures.information_values(counts).sum())
        row["trend"] = measures.trend(counts[:n_bins], partition.event)
    elif partition.classes is not None:
        row["gain"] = measures.information_gain(counts)
    return row


def as_html(binning: Binning) -> str:
    whole = overview(binning)
    folded = [
        f'<details class="tex2jax_ignore mathjax_ignore"><summary>{html.escape(printable(name))}'
        f"</summary>{bin_table(name, binning.partitions[name])._repr_html_()}</details>"
        for name in whole["column"][:_MAX_FOLDED_TABLES]
    ]
    return whole._repr_html_() + "".join(folded)


def stability(binning: Binning, column: ColumnKey | None, data: Data) -> Report:
    partitions = binning.partitions if column is None else dict([binning.column(column)])
    columns, target = read_sample(binning, data, list(partitions), with_target=False)
    found = [
        (name, partition, count(partition, codes_of(partition, values), target)[:, 0])
        for (name, partition), values in zip(partitions.items(), columns, strict=True)
    ]
    return _table_stability(found) if column is None else _bin_stability(*found[0])


def _bin_stability(name: str, partition: Partition, weights: Floats) -> Report:
    training = measures.known_counts(name, partition).sum(axis=1)
    fields = _bin_fields(partition) | {
        "training_share": _summed(training / training.sum(), ".1%"),
        "share": _summed(weights / weights.sum(), ".1%"),
        "psi": _summed(measures.divergence_terms(training, weights), ".4f"),
    }
    return Report(f"Population stability of {name}", fields)


def _table_stability(found: list[tuple[str, Partition, Floats]]) -> Report:
    rows: list[tuple[Any, ...]] = []
    for name, partition, new in found:
        training = measures.known_counts(name, partition).sum(axis=1)
        terms = measures.divergence_terms(training, new)
        worst = int(terms.argmax())
        shares = (float(counts[worst] / counts.sum()) for counts in (training, new))
        rows.append((name, float(terms.sum()), partition.labels[worst], *shares))
    rows.sort(key=lambda row: -row[1])
    styles = {
        "column": None,
        "psi": ".4f",
        "most_changed": None,
        "training_share": ".1%",
        "share": ".1%",
    }
    columns = zip(styles.items(), zip(*rows, strict=True), strict=True)
    return Report("Population stability", {key: Field(v, style) for (key, style), v in columns})
