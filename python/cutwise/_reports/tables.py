"""The reports on the training rows: the bins of a column or of all, and the overview."""

from collections.abc import Mapping

import numpy as np

from cutwise._additive.model import Term, joint_model_of
from cutwise._binning.binning import Binning
from cutwise._binning.edits import Edit, edits_of
from cutwise._bins.base import Bins, pool, stats_fields
from cutwise._bins.partition import TimePartition
from cutwise._bins.sets import RampSets
from cutwise._data.pooling import event_text
from cutwise._data.target import Outcome
from cutwise._messages import list_names
from cutwise._reports import intervals, measures
from cutwise._reports.intervals import Margins
from cutwise._reports.report import Field, Report, Row, escaped, report_of, styles_of, table_html
from cutwise._reports.shortening import legend, listed_cuts, listed_sets
from cutwise._reports.survival import survival_fields
from cutwise._types import ColumnKey, Floats

# A notebook shows the bins of this many columns, folded, under the overview.
_MAX_FOLDED_TABLES = 50
_NO_COUNTS = "the bins were edited without data. Call recount(X, y)."
OVERVIEW_STYLES = styles_of(
    "column method n_bins missing special spread iv cv_iv gain r2 concordance sensitivity "
    "specificity trend coarseness edits sets cuts"
)


def column_table(binning: Binning, column: ColumnKey | None) -> Report:
    name, bins = binning.column(column)
    return full_table(name, bins, joint_margins(binning))


def joint_margins(binning: Binning) -> Margins | None:
    model = joint_model_of(binning)
    return None if model is None else Margins.of(model)


def full_table(name: str, bins: Bins, margins: Margins | None) -> Report:
    table = counts_table(name, bins)
    fields = dict(table.fields)
    if margins is not None and (term := margins.model.main_term(name)) is not None:
        style = "amount" if bins.continuous else "z.4f"
        by_output = term.values.reshape(len(term.values), -1).T.tolist()
        for output, effects in zip(margins.model.family.outputs, by_output, strict=True):
            fields["effect" if output is None else f"effect_{output}"] = Field(effects, style)
        if name in margins.terms:
            fields["margin"] = Field(_where_known(margins.of_term(name)), style)
    # The sets come last, so that the other fields have the same places in every table.
    for key in ("center", "scale", "half_width"):
        if (values := getattr(bins.sets, f"{key}s", None)) is not None:
            # A ramp stands with the bin that it leads up to.
            values = [None, *values] if isinstance(bins.sets, RampSets) else values
            fields[key] = Field([*values, *[None] * (bins.n_codes - bins.n_bins)], "amount")
    notes = list(table.notes)
    if bins.sets is not None and isinstance(bins, TimePartition):
        notes.append(f"The sets are measured in seconds since {bins.text_of(bins.origin)}.")
    return Report(table.title, fields, notes)


def counts_table(name: str, bins: Bins) -> Report:
    fields = bin_fields(bins)
    counts = bins.applied_counts
    if counts is None:
        return Report(name, fields, [f"No counts: {_NO_COUNTS}"])
    weights = counts.sum(axis=1)
    fields["weight"] = _summed(weights, "weight")
    fields["share"] = _summed(weights / weights.sum(), ".1%")
    if bins.outcome.has_times:
        of_times, notes = survival_fields(bins)
        return Report(name, fields | of_times, [*bins.merge_notes, *notes])
    for position, label in enumerate(bins.classes or ()):
        fields[f"class_{label}"] = _summed(counts[:, position], "weight")
    if bins.continuous and (stats := bins.applied_stats) is not None:
        whole = pool(stats, [0] * len(stats), 1, continuous=True)
        moments = stats_fields(np.vstack([stats, whole]), continuous=True)["moments"]
        for key, (*values, total) in zip(("mean", "deviation"), moments.T.tolist(), strict=True):
            fields[key] = Field(_where_weighted(values, weights), "amount", total)
            if key == "mean":
                fields |= interval_fields(bins)
    if bins.event is None:
        return Report(name, fields, bins.merge_notes)
    rates = _where_weighted(measures.event_rates(counts, bins.event).tolist(), weights)
    fields["event_rate"] = Field(rates, ".1%", counts[:, bins.event].sum() / weights.sum())
    fields |= interval_fields(bins)
    fields["woe"] = Field(bins.woe.tolist(), "z.4f")
    fields["iv"] = _summed(measures.information_values(bins), ".4f")
    return Report(f"{name} (event: {bins.event_label})", fields, bins.merge_notes)


def interval_fields(bins: Bins) -> dict[str, Field]:
    """Of each code's mean or event rate."""
    ends, style = intervals.of_bins(bins)._asdict(), "amount" if bins.continuous else ".1%"
    return {key: Field(_where_known(values), style) for key, values in ends.items()}


def _where_known(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _where_weighted(values: list[float], weights: Floats) -> list[float | None]:
    return [value if weight else None for value, weight in zip(values, weights, strict=True)]


def bin_fields(bins: Bins) -> dict[str, Field]:
    """What tells the codes apart."""
    fields = {"code": Field([*range(bins.n_codes)], "d"), "interval": Field(bins.descriptions)}
    if any(names := bins.code_names):
        fields["name"] = Field(names)
    return fields


def _summed(values: Floats, style: str) -> Field:
    return Field(values.tolist(), style, float(values.sum()))


def all_bins(binning: Binning) -> Report:
    margins = joint_margins(binning)
    styles = styles_of("column code interval name")
    rows, notes = [], []
    for name, bins in binning.partitions.items():
        table = full_table(name, bins, margins)
        styles |= {key: field.style for key, field in table.fields.items()}
        rows += [row | {"column": name} for row in table.as_rows()]
        notes += [f"{name}: {note}" for note in table.notes]
    return report_of(_title(binning), rows, styles, notes)


def overview(binning: Binning, cv_iv: Mapping[str, float] | None = None) -> Report:
    partitions = binning.partitions
    model = joint_model_of(binning)
    rows: list[Row] = []
    for name, bins in partitions.items():
        term = None if model is None else model.main_term(name)
        row = {"column": name, "method": binning.setups[name].method} | summary(bins)
        if sets := listed_sets(bins):
            row["sets"] = sets
        if row["method"] == "youden":
            row |= measures.accuracy(bins)
        rows.append(row if bins.counts is None else row | _movement(bins, term))
    rows.sort(
        key=lambda row: [-row.get(key, -1) for key in ("spread", "iv", "gain", "r2", "concordance")]
    )
    if cv_iv is not None:
        rows = [row | {"cv_iv": cv_iv[row["column"]]} for row in rows]
        rows.sort(key=lambda row: -row["cv_iv"])
    uncounted = [repr(name) for name, bins in partitions.items() if bins.counts is None]
    notes = legend(row.get(key, "") for row in rows for key in ("sets", "cuts"))
    if uncounted:
        notes.append(f"No counts for {', '.join(uncounted)}: {_NO_COUNTS}")
    left_out = dict(binning.schema.left_out)
    if passed := [name for name in binning.passed if name not in left_out]:
        listed = list_names(passed)[1:-1]
        notes.append(f'Not binned: {listed}. To bin categories and times, set kinds="all".')
    notes += [f"Not binned: {name!r}, as {reason}." for name, reason in left_out.items()]
    return report_of(_title(binning), rows, OVERVIEW_STYLES, notes)


def _title(binning: Binning) -> str:
    events = {bins.event_label for bins in binning.partitions.values() if bins.event is not None}
    if len(events) != 1:
        return binning.title
    return f"{binning.title} (event: {event_text(events.pop(), binning.schema.pooling)})"


def summary(bins: Bins) -> Row:
    counts, n_bins = bins.counts, bins.n_bins
    row: Row = {"n_bins": n_bins, "cuts": listed_cuts(bins)}
    if bins.edits:
        row["edits"] = len(bins.edits)
    if bins.coarseness:
        row["coarseness"] = bins.coarseness
    if counts is None:
        return row
    row["missing"] = float(counts[n_bins].sum() / counts.sum())
    if bins.special:
        special = counts[n_bins + 1 :][: len(bins.special)]
        row["special"] = float(special.sum() / counts.sum())
    if bins.outcome != Outcome():
        key, strength = measures.strength(bins)
        row[key] = strength or (0.5 if key == "concordance" else 0.0)
    return row


def _movement(bins: Bins, term: Term | None) -> Row:
    """A joint model's trend is that of its term, which the rates need not share."""
    row: Row = {} if term is None else {"spread": measures.spread(term)}
    values = measures.rates(bins) if term is None else term.values
    if values is not None and values.ndim == 1 and (trend := measures.trend(bins, values)):
        row["trend"] = trend
    return row


def as_html(binning: Binning) -> str:
    whole, margins = overview(binning), joint_margins(binning)
    folded = [
        f'<details class="tex2jax_ignore mathjax_ignore"><summary>{escaped(name)}</summary>'
        f"{table_html(full_table(name, binning.partitions[name], margins))}</details>"
        for name in whole["column"][:_MAX_FOLDED_TABLES]
    ]
    return table_html(whole) + "".join(folded)


def edits(binning: Binning) -> Report:
    rows = [edit._asdict() for edit in edits_of(binning)]
    return report_of("", rows, dict.fromkeys(Edit._fields))
