"""New rows, counted in frozen bins. The counts of parts add up, so any source can give them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._additive.card import Bands, Card
from cutwise._additive.model import AdditiveModel, Cells, Term
from cutwise._additive.predictor import Predictor
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins, pool
from cutwise._bins.partition import Partition
from cutwise._data import times
from cutwise._data.kinds import Values
from cutwise._data.levels import array_levels
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Reading, Target
from cutwise._fitting.counting import Counted, Data, apart_codes, fitted_outcome, new_rows
from cutwise._messages import advice, called, setting
from cutwise._reports.report import Row
from cutwise._sources.base import Measure, Source
from cutwise._types import Codes, Every, Floats, Kind, WeightType

_N_BANDS = 10
# Points that are not rounded give nearly every row its own score, which parts must not pile up.
_MAX_SCORES = 2**17
_MAX_PERIODS = 1000
_UNITS = {"day": "D", "month": "M", "quarter": "M", "year": "Y"}
# A place in the order of periods, and a label. Rows without a period have the label None.
_Period = tuple[Any, Any]
_WHOLE: _Period = (0, None)


class ScoreCounts(NamedTuple):
    # The distinct scores, increasing.
    scores: Floats
    # A row of weights for each: one per class, or one in all.
    counts: Floats

    @classmethod
    def of(cls, scores: Floats, target: Target) -> "ScoreCounts":
        # Rounded points give few scores, which need no sort.
        if np.ptp(scores) < _MAX_SCORES and (scores == scores.round()).all():
            distinct = np.arange(scores.min(), scores.max() + 1)
            codes = scores - scores.min()
        elif target.weights is None and target.codes is not None and target.outcome.width == 2:
            # Sorting the values takes a fraction of the time of sorting the rows by them.
            distinct = np.unique(scores)
            by_class = (np.sort(scores[target.codes == code]) for code in (0, 1))
            below = [np.append(0, one.searchsorted(distinct, "right")) for one in by_class]
            return cls(distinct, np.diff(below).T.astype(float, order="C"))
        else:
            distinct, codes = np.unique(scores, return_inverse=True)
        counts = target.tally(codes, len(distinct))
        has_rows = counts.any(axis=1)
        return cls(distinct[has_rows], counts[has_rows])

    def merged(self, other: "ScoreCounts") -> "ScoreCounts":
        scores = np.concatenate([self.scores, other.scores])
        if len(scores) > 2 * _MAX_SCORES and (span := np.ptp(scores)):
            step = 2.0 ** np.ceil(np.log2(span / _MAX_SCORES))
            scores = np.round(scores / step) * step
        distinct, codes = np.unique(scores, return_inverse=True)
        counts = np.vstack([self.counts, other.counts])
        return ScoreCounts(distinct, pool(counts, codes, len(distinct), continuous=False))

    def by_band(self, cuts: Floats, values: Floats | None = None) -> Floats:
        """The sums of a row of values per score, by default the counts."""
        bands = cuts.searchsorted(self.scores, "right")
        summed = self.counts if values is None else values
        return pool(summed, bands, len(cuts) + 1, continuous=False)

    def ranking(self, event: int) -> tuple[float, float] | tuple[None, None]:
        """Gini, which is 2·AUC − 1, and the Kolmogorov–Smirnov distance. Both need both classes."""
        totals = self.counts.sum(axis=0)
        if not totals.all():
            return None, None
        events, others = (self.counts / totals).T[[event, 1 - event]]
        # Half of the events that share a row's score count as ranked below it.
        auc = others @ (events.cumsum() - events / 2)
        return float(2 * auc - 1), float(np.abs(events.cumsum() - others.cumsum()).max())

    def bands(self, event: int) -> Bands:
        """Tenths of the weight, as nearly as equal scores allow."""
        weights = self.counts.sum(axis=1)
        below = (weights.cumsum() - weights) / weights.sum()
        tenths = np.arange(1, _N_BANDS) / _N_BANDS
        starts = np.unique(below.searchsorted(tenths - 1e-12))
        cuts = self.scores[starts[starts < len(below)]]
        gini, ks = self.ranking(event)
        return Bands(cuts, self.by_band(cuts), gini or 0.0, ks or 0.0)


class ScoredRows(NamedTuple):
    """Rows with a weight, as a joint model sees them. A ranking of amounts or times needs all."""

    sums: Floats
    # Each row's class, event, or amount per unit of any exposure.
    values: NDArray[Any]
    weights: Floats
    spans: Floats | None

    @classmethod
    def joined(cls, parts: Sequence["ScoredRows"]) -> "ScoredRows":
        fields: Any = zip(*parts, strict=True)
        return cls._make(None if one[0] is None else np.concatenate(one) for one in fields)

    def among(self, rows: slice | NDArray[np.intp]) -> "ScoredRows":
        has_weight = self.weights[rows] > 0
        return ScoredRows._make(None if one is None else one[rows][has_weight] for one in self)


@dataclass(frozen=True)
class PeriodCounts:
    """The rows of one period."""

    counted: Counted
    scores: ScoreCounts | None
    # The weight of each column's values outside its training range, if it has one.
    beyond: dict[str, float]
    # For each pair on a card and each term of a joint model, a row of weights for each cell, as
    # in `scores`.
    cells: dict[str, Floats]
    # For a joint model, if the rows have a target.
    scored: tuple[ScoredRows, ...] = ()

    def in_rows(self, weights: Floats, weight_type: WeightType) -> Floats:
        """Some sums of these rows' weights, scaled to say how much is known."""
        if (sums := self.counted.weight_sums) is None:
            return weights
        row_weights = sums.as_one_class().row_weights(weight_type)
        return weights if row_weights is None else weights / row_weights[0]

    def applied(self, name: str, bins: Bins) -> Floats:
        """The stats, with merged values in the codes that they join."""
        continuous = self.counted.outcome.continuous
        return pool(self.counted.stats[name], bins.applied_codes, bins.n_codes, continuous)

    def weights(self, name: str, bins: Bins) -> Floats:
        return self._weights(self.applied(name, bins))

    def cell_shares(self, pair: Term) -> Floats:
        weights = self.cells[pair.name].sum(axis=1)
        return weights / weights.sum()

    def missing_share(self, name: str, bins: Bins) -> float:
        weights = self._weights(self.counted.stats[name])
        return float(weights[bins.n_bins] / weights.sum())

    def _weights(self, stats: Floats) -> Floats:
        return stats[:, 0] if self.counted.outcome.continuous else stats.sum(axis=1)

    def merged(self, other: "PeriodCounts") -> "PeriodCounts":
        scores = None
        if self.scores is not None and other.scores is not None:
            scores = self.scores.merged(other.scores)
        beyond = {name: weight + other.beyond[name] for name, weight in self.beyond.items()}
        cells = {name: counts + other.cells[name] for name, counts in self.cells.items()}
        counted = self.counted.merged(other.counted)
        return PeriodCounts(counted, scores, beyond, cells, self.scored + other.scored)


_Found = dict[_Period, PeriodCounts]
# In order, each with the cells that name it in a report. Without `by` there is one, and no cells.
Periods = list[tuple[Row, PeriodCounts]]


class Census(NamedTuple):
    """What to count of new rows."""

    binning: Binning
    card: Card | None
    # The name of the column of periods, a value for each row, or None.
    by: Any
    every: Every | None
    # What the weights of the new rows mean.
    weight_type: WeightType
    # The joint model that the binning is of, and the new rows' exposure if it was fitted with one.
    predictor: Predictor | None = None
    exposure: Any = None
    # For a model of survival, the new rows' times. Their target is then the event.
    time: Any = None

    @property
    def lacks_spans(self) -> bool:
        """Whether a target would need exposures or times that the new rows do not have."""
        has_none = self.exposure is None and self.time is None
        return self.predictor is not None and self.predictor.has_spans and has_none

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of a joint model, unless the rows cannot be weighted as its training rows were."""
        if self.predictor is None or (self.predictor.has_exposure and self.exposure is None):
            return ()
        return self.predictor.model.terms

    def source_of(self, data: Data, *, has_target: bool) -> Source:
        return new_rows(self.binning, data, list(self.binning.partitions), has_target=has_target)

    def take(self, source: Source, *, with_target: bool) -> Periods:
        check.choice("weight_type", self.weight_type, get_args(WeightType))
        if self.every is not None and self.by is None:
            raise ValueError(
                f"{called.every} groups the dates of {called.by}, so pass {called.by} too"
            )
        kinds = dict(self.binning.kinds)
        by = None
        if self.by is not None:
            by, kind = source.extra_column("by", self.by)
            kinds[by] = kind
        reading = Reading.of(fitted_outcome(self.binning, source) if with_target else Outcome())
        model = None if self.card is None else self.card.model
        exposure = None
        if self.exposure is not None:
            is_one = check.is_real(self.exposure)
            given = np.full(source.head.n_rows, self.exposure) if is_one else self.exposure
            exposure = source.extra_column(called.exposure, given, "number")[0]
            kinds[exposure] = "number"
        partitions = self.binning.partitions
        measure = _ByPeriod(kinds, reading, partitions, model, by, self.every, self.terms, exposure)
        if with_target and self.predictor is not None:
            measure = replace(measure, judged=self.predictor, span=exposure)
            if self.time is not None:
                time = source.extra_column("time", self.time, "number")[0]
                measure = replace(measure, kinds=kinds | {time: "number"}, span=time)
        found = source.run(measure)
        periods = []
        for place, label in sorted(found, key=lambda period: (period[1] is None, period[0])):
            counts = found[place, label]
            when = {"period": "missing" if label is None else label, "rows": counts.counted.n_rows}
            periods.append(({} if by is None else when, counts))
        return periods


@dataclass(frozen=True)
class _ByPeriod(Measure[_Found]):
    kinds: Mapping[str, Kind]
    reading: Reading
    partitions: Mapping[str, Bins]
    model: AdditiveModel | None
    # The name of the table's column of periods.
    by: str | None
    every: Every | None
    # Those of a joint model, and the name of the table's column of exposures.
    terms: Sequence[Term] = ()
    exposure: str | None = None
    # The joint model whose predictions are kept, and the column of the exposures or the times.
    judged: Predictor | None = None
    span: str | None = None

    def of_rows(self, table: Table, target: Target) -> _Found:
        columns = table.by_name
        codes = dict(zip(self.partitions, apart_codes(self.partitions, table), strict=True))
        scores = None
        pairs = []
        if self.model is not None:
            # A merged value's own code has the points of the one that it joins.
            cells = self.model.cells(columns, codes)
            scores = self.model.sums(cells)
            terms = zip(self.model.terms, cells, strict=True)
            pairs = [(term, row_cells) for term, row_cells in terms if not term.is_main]
        outside = {
            name: _is_outside(name, bins, columns[name], codes[name])
            for name, bins in self.partitions.items()
            if isinstance(bins, Partition) and bins.value_range is not None
        }
        periods: Mapping[_Period, slice | NDArray[np.intp]] = {_WHOLE: slice(None)}
        if self.by is not None:
            periods = _rows_by_period(columns[self.by], self.every)
        found = {}
        scored = self._scored(table, target)
        for period, rows in periods.items():
            period_codes = [column[rows] for column in codes.values()]
            if (part := target.of_rows(rows, len(period_codes[0]))).n_weighted:
                found[period] = PeriodCounts(
                    Counted.of(self.partitions, period_codes, part),
                    None if scores is None else ScoreCounts.of(scores[rows], part),
                    {name: _weight_of(flags[rows], part) for name, flags in outside.items()},
                    {pair.name: part.tally(at[rows], len(pair.by_cell)) for pair, at in pairs},
                    () if scored is None else (scored.among(rows),),
                )
        for term in self.terms:
            places = list(self._weighted_places(term, table, target))
            for period, counts in found.items():
                rows, size = periods[period], len(term.by_cell)
                sums = (np.bincount(at[rows], weights[rows], size) for at, weights in places)
                counts.cells[term.name] = np.sum(list(sums), axis=0)[:, None]
        return found

    def _scored(self, table: Table, target: Target) -> ScoredRows | None:
        if self.judged is None:
            return None
        spans = None if self.span is None else np.asarray(table.by_name[self.span], float)
        values = self.judged.model.family.checked(target, spans).amounts
        weights = np.ones(table.n_rows) if target.weights is None else target.weights
        return ScoredRows(self.judged.sums(table.by_name), values, weights, spans)

    def _weighted_places(
        self, term: Term, table: Table, target: Target
    ) -> Iterator[tuple[Cells, Floats]]:
        weights: Any = np.ones(table.n_rows) if target.weights is None else target.weights
        if self.exposure is not None:
            spans = np.where(weights > 0, np.asarray(table.by_name[self.exposure]), 0)
            if not (is_usable := (spans >= 0) & (spans < np.inf)).all():
                raise ValueError(
                    f"{called.exposure} must be 0 or more, but a row has "
                    f"{spans[is_usable.argmin()]:g}. Correct such rows, or drop them."
                )
            weights = weights * spans
        for cells, degrees in term.places(table.by_name, {}):
            yield cells.astype(np.intp), weights if degrees is None else weights * degrees

    def merge(self, parts: Sequence[_Found]) -> _Found:
        whole: _Found = {}
        for part in parts:
            for period, counts in part.items():
                whole[period] = whole[period].merged(counts) if period in whole else counts
        _refuse_many(whole)
        return whole


def _is_outside(name: str, bins: Partition, values: Values, codes: Codes) -> NDArray[np.bool_]:
    keys = bins.checked_column(name, values)
    low, high = bins.keys_of(bins.value_range)
    if bins.float32 or keys.itemsize == 4:
        # The training extremes themselves must not fall outside by rounding.
        with np.errstate(over="ignore"):
            keys, low, high = keys.astype(np.float32), np.float32(low), np.float32(high)
    return np.asarray(((keys < low) | (keys > high)) & (codes < bins.n_bins))


def _weight_of(flags: NDArray[np.bool_], target: Target) -> float:
    return float(np.count_nonzero(flags) if target.weights is None else target.weights @ flags)


def _rows_by_period(values: Values, every: Every | None) -> dict[_Period, NDArray[np.intp]]:
    if isinstance(values, np.ndarray):
        values = array_levels(values, "by")
    if every is not None:
        check.choice("every", every, get_args(Every))
        if not isinstance(values, times.Times) or values.clock == "duration":
            raise TypeError(f"{setting('every', every)} needs dates or timestamps as the periods")
    if isinstance(values, times.Times):
        keys, codes = np.unique(values.keys, return_inverse=True)
        periods = [*_of_times(keys[~np.isnan(keys)], values.clock or "local", every), _WHOLE]
    else:
        codes = np.asarray(values.codes)
        periods = [
            _WHOLE if level is None else (at if values.ordered else level, level)
            for at, level in enumerate(values.values)
        ]
    distinct = {period: at for at, period in enumerate(dict.fromkeys(periods))}
    codes = np.array([distinct[period] for period in periods], np.intp)[codes]
    order = codes.argsort(kind="stable")
    sizes = np.bincount(codes, minlength=len(distinct))
    rows_of = zip(distinct, np.split(order, sizes.cumsum()[:-1]), strict=False)
    found = {period: rows for period, rows in rows_of if len(rows)}
    _refuse_many(found)
    return found


def _refuse_many(periods: Collection[_Period]) -> None:
    if len(periods) > _MAX_PERIODS:
        raise ValueError(
            f"{called.by} has {len(periods):,} distinct values, above the limit of "
            f"{_MAX_PERIODS:,} periods. To group dates, {advice('every', 'month')}."
        )


def _of_times(keys: Floats, clock: times.Clock, every: Every | None) -> list[_Period]:
    counts = times.counts_of(keys)
    if every is None:
        return [(count, times.format_time(count, clock)) for count in counts]
    starts = times.as_times(counts, clock).astype(f"M8[{_UNITS[every]}]")
    labels = np.datetime_as_string(starts).tolist()
    if every == "quarter":
        labels = [f"{label[:-3]}-Q{(int(label[-2:]) + 2) // 3}" for label in labels]
    return [(label, label) for label in labels]
