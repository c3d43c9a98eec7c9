"""The reports: one column's bins, the overview of all columns, and their stability."""

import html
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._analysis import measures
from cutwise._analysis.report import Field, Report, printable
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, count, read_sample
from cutwise._encodings.effects import Effects
from cutwise._messages import list_names
from cutwise._partition.bins import Bins, pool, stats_fields
from cutwise._partition.codes import codes_of
from cutwise._types import ColumnKey, Floats

_MAX_LISTED_CUTS = 6
# A notebook shows the bins of this many columns, folded, under the overview.
_MAX_FOLDED_TABLES = 50
_NO_COUNTS = "the bins were edited without data. Call recount(X, y)."


def bin_table(name: str, partition: Bins) -> Report:
    fields, counts = _bin_fields(partition), partition._counts
    if counts is None:
        return Report(name, fields, [f"No counts: {_NO_COUNTS}"])
    weights, notes = counts.sum(axis=1), []
    if partition.merges_missing:
        notes.append(f"Missing values join bin {partition._missing_code}, and are counted there.")
    fields["weight"] = _summed(weights, "weight")
    fields["share"] = _summed(weights / weights.sum(), ".1%")
    for position, label in enumerate(partition.classes or ()):
        fields[f"class_{label}"] = _summed(counts[:, position], "weight")
    if partition.continuous and (stats := partition._stats) is not None:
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
    return Report(f"{name} (event: {partition._event_label})", fields | terms, notes)


def _term_fields(partition: Bins, terms: Floats) -> dict[str, Field]:
    names = Effects("bin").column_names("effect", partition)
    style = "amount" if partition.continuous else "z.4f"
    return {name: Field(own, style) for name, own in zip(names, terms.T.tolist(), strict=True)}


def _where_weighted(values: list[float], weights: Floats) -> list[float | None]:
    return [value if weight else None for value, weight in zip(values, weights, strict=True)]


def _bin_fields(partition: Bins) -> dict[str, Field]:
    intervals = replace(partition, names=None).labels
    fields = {"code": Field([*range(len(intervals))], "d"), "interval": Field(intervals)}
    if partition.names is not None:
        fields["name"] = Field([*partition.names, *[None] * (len(intervals) - partition.n_bins)])
    return fields


def _summed(values: Floats, style: str) -> Field:
    return Field(values.tolist(), style, float(values.sum()))


def overview(binning: Binning) -> Report:
    title, partitions = binning.title, binning.partitions
    rows = [
        {"column": name, "method": binning.setups[name].method, **_summary(partition)}
        for name, partition in partitions.items()
    ]
    rows.sort(key=lambda row: (-row.get("iv", -1), -row.get("gain", -1), -row.get("r2", -1)))
    styles = {
        "column": None,
        "method": None,
        "n_bins": "d",
        "missing": ".1%",
        "special": ".1%",
        "iv": ".4f",
        "gain": ".4f",
        "r2": ".4f",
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
    if binning.passed:
        passed = list_names(binning.passed)[1:-1]
        notes.append(f'Not binned: {passed}. To bin categories and times, set kinds="all".')
    events = {p._event_label for p in partitions.values() if p.event is not None}
    return Report(f"{title} (event: {events.pop()})" if len(events) == 1 else title, fields, notes)


def _summary(partition: Bins) -> dict[str, Any]:
    counts, n_bins = partition.counts, partition.n_bins
    row: dict[str, Any] = {"n_bins": n_bins, "cuts": partition._listed(_MAX_LISTED_CUTS)}
    if partition.coarseness:
        row["coarseness"] = partition.coarseness
    if counts is None:
        return row
    row["missing"] = float(counts[n_bins].sum() / counts.sum())
    if partition.special:
        special = counts[n_bins + 1 :][: len(partition.special)]
        row["special"] = float(special.sum() / counts.sum())
    stats: Any = partition._stats
    means = None
    if partition.event is not None:
        row["iv"] = float(measures.information_values(partition).sum())
        means = measures.event_rates(stats, partition.event)
    elif partition.classes is not None:
        row["gain"] = measures.information_gain(stats)
    elif partition.continuous:
        row["r2"], means = measures.explained_share(stats), stats[:, 1]
    # Groups are listed by their rate, which is no trend.
    if means is not None and partition._kind != "category":
        row["trend"] = measures.trend(means[:n_bins][stats[:n_bins].any(axis=1)])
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
        (name, partition, count(partition, codes_of(partition, values, name), target)[:, 0])
        for (name, partition), values in zip(partitions.items(), columns, strict=True)
    ]
    return _table_stability(found) if column is None else _bin_stability(*found[0])


def _bin_stability(name: str, partition: Bins, weights: Floats) -> Report:
    training = measures.known_counts(name, partition).sum(axis=1)
    fields = _bin_fields(partition) | {
        "training_share": _summed(training / training.sum(), ".1%"),
        "share": _summed(weights / weights.sum(), ".1%"),
        "psi": _summed(measures.divergence_terms(training, weights), ".4f"),
    }
    return Report(f"Population stability of {name}", fields)


def _table_stability(found: list[tuple[str, Bins, Floats]]) -> Report:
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
