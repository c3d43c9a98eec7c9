"""How sure the cuts are: an interval for each cut, and a p-value for each column."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._bins.partition import Partition
from cutwise._fitting.counting import Data
from cutwise._fitting.plan import Plan
from cutwise._fitting.resampling import Refits, Resampler, column_progress
from cutwise._messages import in_python, list_names
from cutwise._pickling import pickled_as
from cutwise._reports.report import Report, Row, report_of
from cutwise._types import Floats

MAX_RESAMPLES = 1_000_000
# Statistics that differ by less than this share are equal but for rounding.
_TIE = 1e-9
_PLACES = ("cut", "low", "high")


@pickled_as("CutIntervals")
class CutIntervals(Report):
    """The result of `Discretizer.cut_intervals`, which `plot.cut_intervals` draws.

    It has a row per cut, with its ``column``, the ``cut``, the ``low`` and ``high`` ends of its
    interval, and the share of the samples that ``found`` such a cut. Beside cuts of times, those
    three columns hold objects, and text in Polars and Arrow.

    Examples
    --------
    >>> import cutwise
    >>> X, y = [[x] for x in range(100)], [x >= 40 for x in range(100)]
    >>> intervals = cutwise.MDLPDiscretizer().fit(X, y).cut_intervals(X, y)
    >>> isinstance(intervals, CutIntervals), intervals["cut"], intervals["found"]
    (True, array([39.5]), array([1.]))
    """

    # For each column that was refitted: its bins, the number of samples, and all their cuts on
    # the scale of `Partition.measured`.
    samples: Mapping[str, tuple[Partition, int, tuple[float, ...]]]

    def to_polars(self) -> Any:
        return import_module("polars").DataFrame(self._of_one_type())

    def to_arrow(self) -> Any:
        return import_module("pyarrow").table(self._of_one_type())

    def _of_one_type(self) -> dict[str, list[Any]]:
        columns = self.to_dict()
        for key in _PLACES:
            if self.fields[key].style is None:
                columns[key] = [None if value is None else str(value) for value in columns[key]]
        return columns


def cut_intervals(
    plan: Plan,
    binning: Binning,
    data: Data,
    *,
    confidence: Any,
    n_resamples: Any,
    random_state: Any,
) -> CutIntervals:
    confidence = check.real("confidence", confidence, 0, 1, "()")
    count, seed = checked_draws(n_resamples, random_state)
    if not any(recipe.supervised or recipe.calls_function for recipe in plan.recipes):
        raise ValueError(
            f"cut_intervals is for cuts that were chosen by a target, and {binning.title} chose "
            'none. Fit a supervised method, such as "mdlp".'
        )
    resampler = Resampler.of(plan, binning, data, seed, "cut_intervals")
    every = binning.partitions
    with_cuts = {
        n: bins for n, bins in every.items() if isinstance(bins, Partition) and bins.n_bins > 1
    }
    searched = [name for name in with_cuts if resampler.has_searched(name)]
    notes = []
    if given := [name for name in with_cuts if name not in searched]:
        reason = (
            f"The cuts of {list_names(given)} were edited, given, or found without the target, so "
            "no refit could repeat their choice."
        )
        if not searched:
            raise ValueError(f"{reason}{in_python(' Call cut_intervals before any edit.')}")
        notes.append(reason)
    if uncut := [name for name in every if name not in with_cuts]:
        notes.append(f"Without cuts: {list_names(uncut)}.")
    refits = resampler.bootstrap(searched, count)
    rows: list[Row] = []
    for name, bins in with_cuts.items():
        cuts = bins.cuts.tolist() if bins.kind == "number" else list(bins.cuts)
        found: list[Row] = [dict.fromkeys(["low", "high", "found"])] * len(cuts)
        if name in refits:
            likely = resampler.likely_ranges(name, confidence)
            found = _intervals(bins, refits[name], likely, confidence)
        rows += [{"column": name, "cut": cut} | row for cut, row in zip(cuts, found, strict=True)]
    has_times = any(bins.kind == "time" for bins in with_cuts.values())
    styles = {
        "column": None,
        **dict.fromkeys(_PLACES, None if has_times else ".7g"),
        "found": ".1%",
    }
    title = f"{100 * confidence:.10g}% intervals of the cuts"
    if sizes := sorted({len(samples.sizes) for samples in refits.values()}):
        title += f", from {' or '.join(f'{size:,}' for size in sizes)} bootstrap samples"
    report = CutIntervals(title, report_of(title, rows, styles).fields, notes)
    report.samples = {
        name: (with_cuts[name], len(samples.sizes), tuple(samples.cuts.tolist()))
        for name, samples in refits.items()
    }
    return report


def _intervals(bins: Partition, refits: Refits, likely: Floats, confidence: float) -> list[Row]:
    keys, tail = bins.keys_of(bins.cuts), (1 - confidence) / 2
    fitted, stops = (np.asarray(bins.measured(k), np.float64) for k in (keys, refits.stops))
    rows = []
    for at, matched in enumerate(_matched(fitted, refits)):
        reach = [fitted[at], *likely[at]]
        if len(matched):
            reach.append(np.quantile(matched, tail, method="lower"))
            reach.append(np.quantile(matched, 1 - tail, method="higher"))
        # The rows cannot tell where in a gap a step lies, so the interval takes in all of it.
        beyond = [stops.searchsorted(min(reach)) - 1, stops.searchsorted(max(reach), "right")]
        ends = [keys[at], *refits.stops.take(beyond, mode="clip")] if len(stops) else [keys[at]]
        values = bins.values_of([min(ends), max(ends)])
        low, high = values.tolist() if bins.kind == "number" else values
        rows.append({"low": low, "high": high, "found": len(matched) / len(refits.sizes)})
    return rows


def _matched(fitted: Floats, refits: Refits) -> list[Floats]:
    """A sample's cut belongs to the fitted one that is fewest rows away. That takes the nearest."""
    n_samples = len(refits.sizes)
    places, fitted_places = (refits.values.searchsorted(cuts) for cuts in (refits.cuts, fitted))
    owners = ((fitted_places[:-1] + fitted_places[1:]) / 2).searchsorted(places)
    samples = np.repeat(np.arange(n_samples), refits.sizes)
    order = np.lexsort([np.abs(places - fitted_places[owners]), samples, owners])
    pairs, nearest = np.unique((owners * n_samples + samples)[order], return_index=True)
    starts = pairs.searchsorted(np.arange(1, len(fitted)) * n_samples)
    return np.split(refits.cuts[order[nearest]], starts)


def significance(
    plan: Plan,
    binning: Binning,
    data: Data,
    *,
    n_resamples: Any,
    random_state: Any,
) -> Report:
    count, seed = checked_draws(n_resamples, random_state)
    resampler = Resampler.of(plan, binning, data, seed, "significance")
    rows, progress = [], column_progress(len(binning.partitions))
    for name in binning.partitions:
        search, evidence = resampler.permuted_evidence(name, count)
        rows.append({"column": name, "p_value": _p_value(evidence), "search": search})
        progress.advance("permutations")
    progress.close()
    title = f"Whether each column tells of the target, from {len(evidence) - 1:,} permutations"
    notes = [f"Each p-value is for its column alone, and is at least 1/{len(evidence):,}."]
    return report_of(title, rows, {"column": None, "p_value": ".3g", "search": None}, notes)


def _p_value(evidence: Floats) -> float:
    """Of the first row among all, by the product of its ranks in the two statistics."""
    lowered = evidence - _TIE * (1 + evidence)
    first, second = (
        len(evidence) - np.sort(statistic).searchsorted(least)
        for statistic, least in zip(evidence.T, lowered.T, strict=True)
    )
    products = first * second
    return float(np.mean(products <= products[0]))


def checked_draws(n_resamples: Any, random_state: Any) -> tuple[int | None, int]:
    seed = check.integer("random_state", random_state, 0, 2**63 - 1)
    if n_resamples is None:
        return None, seed
    return check.integer("n_resamples", n_resamples, 1, MAX_RESAMPLES), seed
