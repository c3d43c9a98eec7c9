"""From the joint fit to a model's terms as people read them: counted, centred and ranked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.family import Family
from cutwise._additive.model import AdditiveModel, Term
from cutwise._additive.predictor import Baseline
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.codes import codes_in_turn, codes_of
from cutwise._bins.groups import Groups
from cutwise._bins.sets import TriangularSets
from cutwise._data.table import Table
from cutwise._data.target import Target
from cutwise._fitting.cells import total_over
from cutwise._fitting.counting import Counted
from cutwise._fitting.joint import Joint
from cutwise._fitting.joint_rows import spans_in
from cutwise._sources.base import Source
from cutwise._types import Floats


def finished(
    joint: Joint, binning: Binning, source: Source, span: str | None = None
) -> tuple[Binning, AdditiveModel]:
    """``binning`` has the joint fit's bins. It comes back with exact counts, and without terms.

    The model has only the terms that vary, or else one that is 0. It takes one pass.
    """
    paired = {column for pair in joint.pairs for column in pair.columns}
    mains = [
        Term((name,), (bins.with_derived(terms=None),), _squeezed(bins.terms))
        for name, bins in binning.partitions.items()
        if name in paired or np.any(bins.terms)
    ]
    if not mains:
        name, bins = min(binning.partitions.items(), key=lambda item: item[1].kind == "category")
        mains = [Term((name,), (bins.with_derived(terms=None),), _squeezed(bins.terms))]
    terms, least, level, dispersion = _counted([*mains, *joint.pairs], joint, source, span)
    by_column = {term.name: term for term in terms[: len(mains)]}
    pairs = terms[len(mains) :]
    for at, pair in enumerate(pairs):
        for axis, name in enumerate(pair.columns):
            # Each term keeps a trend only with the slope that it has.
            if not binning.setups[name].trend_of(binning.partitions[name]):
                pairs[at], by_column[name] = _with_means_moved(pairs[at], axis, by_column[name])
    terms, means = map(list, zip(*map(_centred, [*by_column.values(), *pairs]), strict=True))
    intercept = np.zeros(1) if joint.family.has_times else level + sum(means)
    # In single precision, terms that differ only by rounding keep their order.
    greatest = max(term.importance for term in terms) or 1.0
    terms.sort(key=lambda term: -np.float32(term.importance / greatest))
    varying = [term for term in terms if term.importance > 1e-9 * greatest] or terms[:1]
    partitions = {
        name: by_column[name].bins[0] if name in by_column else bins.with_derived(terms=None)
        for name, bins in binning.partitions.items()
    }
    model = AdditiveModel(tuple(varying), intercept, joint.family.above(least), dispersion)
    return replace(binning, partitions=partitions, intercept=None), model


def _squeezed(terms: Any) -> Floats:
    return terms[:, 0] if terms.shape[1] == 1 else terms


class _Sums(NamedTuple):
    # For each term, the weight and the total of each cell.
    cells: list[Floats]
    # The bins whose counts are not known, by their term's place and their own.
    counted: Counted
    least: float
    # The weighted sums of the family's `balance`, if the intercept is to be corrected.
    balance: Floats | None
    # The weighted sums of the squared residuals and of the information, or zeros.
    noise: Floats

    def merged(self, other: "_Sums") -> "_Sums":
        cells = list(map(np.add, self.cells, other.cells))
        balance = None
        if self.balance is not None and other.balance is not None:
            balance = self.balance + other.balance
        least = min(self.least, other.least)
        counted = self.counted.merged(other.counted)
        return _Sums(cells, counted, least, balance, self.noise + other.noise)


def _counted(
    terms: list[Term], joint: Joint, source: Source, span: str | None
) -> tuple[list[Term], float, Floats, float | None]:
    """The terms with their training rows, the least amount, the intercept and the dispersion."""
    family, intercept = joint.family, joint.intercept
    mains = {term.name: term.bins[0] for term in terms if term.is_main}
    function = partial(_sums, terms, intercept, family, span, source.threads(joint.n_jobs))
    sums, found = source.run(total_over(mains, function, span)), []
    if sums.balance is not None:
        intercept = intercept + family.rebalanced(*sums.balance / sums.cells[0][0].sum())
    for at, (term, (weights, totals)) in enumerate(zip(terms, sums.cells, strict=True)):
        axes = list(term.bins)
        for axis, bins in enumerate(axes):
            if (stats := sums.counted.stats.get(f"{at} {axis}")) is not None:
                axes[axis] = bins.with_derived(**stats_fields(stats, bins.continuous))
        totals = totals.reshape(term.shape) if len(family.outputs) == 1 else None
        found.append(
            Term(term.columns, tuple(axes), term.values, weights.reshape(term.shape), totals)
        )
    with np.errstate(all="ignore"):
        dispersion = float(sums.noise[0] / sums.noise[1])
    return found, sums.least, intercept, dispersion if np.isfinite(dispersion) else None


def _sums(
    terms: Sequence[Term],
    intercept: Floats,
    family: Family,
    span: str | None,
    n_jobs: int | None,
    table: Table,
    rows: Target,
) -> _Sums:
    columns, spans = table.by_name, spans_in(table, span)
    target = family.checked(rows, spans)
    weights, amounts = target.weights, family.response(target)
    least = 0.0
    if rows.outcome.continuous:
        least = amounts.min(initial=np.inf, where=True if weights is None else weights > 0)
    if weights is not None:
        amounts = amounts * weights
    cells, uncounted, codes = [], {}, []
    needs_scores = family.has_balance or family.has_dispersion
    scores = np.full(table.n_rows, intercept[0]) if needs_scores else None
    axes = [axis for term in terms for axis in zip(term.columns, term.bins, strict=True)]
    of_axes = codes_in_turn(axes, columns, n_jobs)
    for at, term in enumerate(terms):
        sums = np.zeros((2, len(term.by_cell)))
        for places, degrees in term.places_of(columns, [next(of_axes) for _ in term.bins]):
            if scores is not None:
                values = term.by_cell.take(places)
                scores += values if degrees is None else degrees * values
            if degrees is None and not target.outcome.continuous:
                by_class = family.oriented(target.tally(places, len(term.by_cell)))
                sums += by_class.sum(axis=1), by_class[:, -1]
            else:
                sums += _by_cell(places, degrees, (weights, amounts), len(term.by_cell))
        cells.append(sums)
        for axis, (name, bins) in enumerate(zip(term.columns, term.bins, strict=True)):
            if bins.counts is None or bins.sets is not None:
                uncounted[f"{at} {axis}"] = bins
                codes.append(codes_of(bins.unmerged(), columns[name], name))
    balance = None
    # The fit saw cells and the smooth model's predictions, but the level must suit the true rows.
    if scores is not None and family.has_balance:
        of_rows = family.balance(scores, target.amounts)
        balance = of_rows.sum(axis=1) if weights is None else of_rows @ weights
    noise = np.zeros(2)
    if scores is not None and family.has_dispersion:
        noise = _noise(family, family.mean(scores), target, spans)
    return _Sums(cells, Counted.of(uncounted, codes, rows), float(least), balance, noise)


def _by_cell(
    places: Any, degrees: Floats | None, addends: Sequence[Floats | None], n_cells: int
) -> list[Any]:
    """Each addend's sums. None stands for 1 in every row."""
    if degrees is not None:
        addends = [degrees if of_rows is None else degrees * of_rows for of_rows in addends]
    places = places.astype(np.intp, copy=False)
    return [np.bincount(places, of_rows, n_cells) for of_rows in addends]


def _noise(family: Family, means: Floats, target: Target, spans: Floats | None) -> Floats:
    """A rate's weight has its exposure once, and the square of its residual needs it twice."""
    weights = np.ones(len(means)) if target.weights is None else target.weights
    with np.errstate(all="ignore"):
        squares = family.residuals(target.amounts, means) ** 2
        if spans is not None:
            squares *= np.where(weights > 0, spans, 0)
        return np.array([weights @ squares, weights @ family.information(means)])


def _with_means_moved(pair: Term, axis: int, main: Term) -> tuple[Term, Term]:
    """The pair's means along one axis go into the main term, as far as both their bins allow."""
    assert pair.weights is not None
    of_pair, of_main = _shared_shapes(pair.bins[axis], main.bins[0])
    values, weights = np.moveaxis(pair.values, axis, 0), np.moveaxis(pair.weights, axis, 0)
    shares = weights / weights.sum()
    gram = of_pair.T @ (shares.sum(axis=1)[:, None] * of_pair)
    moments = of_pair.T @ np.einsum("ij,ij...->i...", shares, values)
    factors = np.linalg.solve(gram + 1e-13 * np.eye(len(gram)), moments)
    values = np.moveaxis(values - (of_pair @ factors)[:, None], 0, axis)
    return replace(pair, values=values), replace(main, values=main.values + of_main @ factors)


def _shared_shapes(first: Bins, second: Bins) -> tuple[Floats, Floats]:
    """The functions of a column that both bins can hold, with each one's value in every code."""
    shapes = []
    if isinstance(first.sets, TriangularSets) and isinstance(second.sets, TriangularSets):
        peaks = np.intersect1d(first.sets.centers, second.sets.centers) / 2
        for sets in (first.sets, second.sets) if len(peaks) else ():
            halves = np.array(sets.centers) / 2
            shapes.append(
                np.transpose([np.interp(halves, peaks, hat) for hat in np.eye(len(peaks))])
            )
    elif first.sets is None and second.sets is None:
        blocks = _shared_blocks(first, second)
        shapes = [np.eye(blocks[0].max() + 1)[of_bins] for of_bins in blocks]
    if not shapes or ((first.has_merges or second.has_merges) and first.sets is not None):
        shapes = [np.ones((bins.n_bins, 1)) for bins in (first, second)]
    n_aside, found = first.n_codes - first.n_bins, []
    for shape in shapes:
        found.append(np.zeros(np.add(shape.shape, n_aside)))
        found[-1][: len(shape), : shape.shape[1]] = shape
        found[-1][len(shape) :, shape.shape[1] :] = np.eye(n_aside)
    return found[0], found[1]


def _shared_blocks(first: Bins, second: Bins) -> list[Any]:
    """For the bins of each, the finest blocks that are unions of both."""
    if isinstance(first, Groups) and isinstance(second, Groups):
        overlaps = np.zeros((first.n_bins, second.n_bins), bool)
        for code, group in enumerate(first.groups):
            overlaps[code, [second.code_of_level[level] for level in group]] = True
        linked = overlaps @ overlaps.T
        while not np.array_equal(linked, further := linked @ linked):
            linked = further
        blocks = np.unique(linked.argmax(axis=1), return_inverse=True)[1]
        return [blocks, blocks[overlaps.argmax(axis=0)]]
    shared = np.intersect1d(first.cuts, second.cuts)
    return [np.append(0, shared.searchsorted(bins.cuts, "right")) for bins in (first, second)]


def _centred(term: Term) -> tuple[Term, Floats]:
    """Missing, special and unseen values that training lacked are neutral, and so 0."""
    assert term.weights is not None
    mean = (term.weights.ravel() / term.weights.sum()) @ term.by_cell
    values = term.values - mean
    for axis, bins in enumerate(term.bins):
        has_rows: Any = term.weights.swapaxes(axis, 0).reshape(bins.n_codes, -1).any(axis=1)
        has_rows[: bins.n_bins] |= getattr(bins, "ordered", True)
        values.swapaxes(axis, 0)[~has_rows] = 0
    return replace(term, values=values), mean


def baseline_of(model: AdditiveModel, binning: Binning, source: Source, span: str) -> Baseline:
    """It takes one pass."""
    function = partial(_at_each_time, model, span)
    parts = source.run(total_over(binning.partitions, function, span))
    times = np.unique(np.concatenate([times[events > 0] for times, events, _ in parts]))
    # The first entry is for the rows that leave before any event.
    sums = np.zeros((2, len(times) + 1))
    for of_rows, *addends in parts:
        ranks = times.searchsorted(of_rows, "right")
        for by_time, by_row in zip(sums, addends, strict=True):
            by_time += np.bincount(ranks, by_row, len(by_time))
    events, risks = sums[:, 1:]
    return Baseline(times, np.cumsum(events / np.cumsum(risks[::-1])[::-1]))


def _at_each_time(
    model: AdditiveModel, span: str, table: Table, target: Target
) -> list[tuple[Floats, Floats, Floats]]:
    """Each row's time, and its event and its relative hazard, both times its weight."""
    columns: Mapping[str, Any] = table.by_name
    risks = np.exp(sum(term.of_rows(columns, {}) for term in model.terms))
    times, events, weights = np.asarray(columns[span], float), target.amounts, target.weights
    if weights is None:
        return [(times, events, risks)]
    counts = weights > 0
    return [(times[counts], (weights * events)[counts], (weights * risks)[counts])]
