"""The sensitivity and specificity of Youden's cuts, on the training rows and out of bag."""

from typing import Any

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._fitting.counting import Data
from cutwise._fitting.plan import Plan
from cutwise._fitting.resampling import Resampler
from cutwise._messages import list_names
from cutwise._progress import Progress
from cutwise._reports import measures
from cutwise._reports.report import Report, Row, report_of
from cutwise._reports.uncertainty import checked_draws
from cutwise._types import Floats

_N_RESAMPLES = 1000
_MEASURES = ("sensitivity", "specificity", "oob_sensitivity", "oob_specificity")


def diagnostic_accuracy(
    plan: Plan, binning: Binning, data: Data, *, n_resamples: Any, random_state: Any
) -> Report:
    count, seed = checked_draws(n_resamples, random_state)
    count = count or _N_RESAMPLES
    if not (names := [name for name, setup in binning.setups.items() if setup.method == "youden"]):
        raise ValueError(
            f'diagnostic_accuracy is for the cuts of "youden", and {binning.title} has none'
        )
    resampler = Resampler.of(plan, binning, data, seed, "diagnostic_accuracy")
    rows: list[Row] = []
    skipped, progress = [], Progress(len(names), None, "columns")
    for name in names:
        bins = binning.partitions[name]
        is_chosen = bins.kind != "category" and resampler.has_searched(name)
        if is_chosen and bins.event is not None and (apparent := measures.accuracy(bins)):
            positive = measures.positive_side(bins.known_counts("a test")[:2], bins.event)
            held_out = _means(*resampler.out_of_bag(name, count), bins.event)
            rows.append({"column": name, "positive": bins.labels[positive]} | apparent | held_out)
        else:
            skipped.append(name)
        progress.advance("bootstrap")
    progress.close()
    notes = [f"Out of bag (oob) is the mean over {count:,} bootstrap samples."]
    if skipped:
        notes.append(f"Without a cut that a refit could repeat: {list_names(skipped)}.")
    styles = {"column": None, "positive": None, **dict.fromkeys(_MEASURES, ".3f")}
    event = binning.partitions[names[0]].event_label
    return report_of(f"Accuracy as a test (event: {event})", rows, styles, notes)


def _means(drawn: Floats, left_out: Floats, event: int) -> Row:
    """Both have, for each sample, the class weights on either side of its cut."""
    # Without a cut, all rows are below it, and none is positive.
    positive = [measures.positive_side(sides, event) if sides[1].any() else 1 for sides in drawn]
    is_positive = np.arange(2) == np.array(positive)[:, None]
    row: Row = {}
    for key, code, side in ("sensitivity", event, True), ("specificity", 1 - event, False):
        totals, correct = left_out[..., code].sum(axis=1), left_out[..., code][is_positive == side]
        shares = correct[totals > 0] / totals[totals > 0]
        row[f"oob_{key}"] = float(shares.mean()) if len(shares) else None
    return row
