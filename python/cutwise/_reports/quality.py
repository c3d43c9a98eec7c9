"""How well a card or a joint model predicts, by the measures that suit its target."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cutwise._additive.card import Card
from cutwise._additive.family import Binomial, Fraction, Multinomial, Normal
from cutwise._additive.predictor import Predictor
from cutwise._data.target import Target
from cutwise._data.weights import RowWeights
from cutwise._fitting.counting import Data
from cutwise._pickling import pickled_as
from cutwise._reports import concordance, intervals
from cutwise._reports.counting import Census, PeriodCounts, Periods, ScoreCounts, ScoredRows
from cutwise._reports.intervals import Interval, Z
from cutwise._reports.report import Report, Row, Styles, report_of, styles_of
from cutwise._reports.wording import Wording
from cutwise._types import Floats

_N_BANDS, _N_RISK_GROUPS = 10, 4
_MAX_POINTS = 400
_N_BARS, _N_MOMENTS = 40, 40
# Beyond this share at risk, one event would move a curve far.
_LEAST_AT_RISK = 0.05
_Codes = NDArray[np.integer[Any]]


class Figure(NamedTuple):
    # Its column in a report, and its name on a page.
    key: str
    title: str
    value: float
    style: str
    meaning: str
    interval: Interval | None = None


class Calibration(NamedTuple):
    """Bands of about equal weight, by rising prediction."""

    weights: Floats
    predicted: Floats
    observed: Floats
    interval: Interval
    style: str


class Curve(NamedTuple):
    name: str
    across: Floats
    up: Floats


class Histogram(NamedTuple):
    edges: Floats
    # For each class by its name, or for all rows, its share in each bar.
    shares: dict[str, Floats]


class Quality(NamedTuple):
    """The first figure is the chief one."""

    figures: list[Figure]
    calibration: Calibration | None
    # ROC curves, a Lorenz curve, or the Kaplan–Meier curve of each band.
    curves: Sequence[Curve]
    histogram: Histogram | None
    # Beside each Kaplan–Meier curve, what the model predicts.
    predicted_curves: Sequence[Curve] = ()


@pickled_as("ModelValidation")
class ModelValidation(Report):
    """What a joint model's `validate` gives: its measures, in one row or in a row per period.

    ``low`` and ``high`` are the 95% interval of the measure before them.

    Two classes have ``gini``, ``auc``, ``ks``, ``events`` and ``expected_events``. More have
    ``accuracy``, the share of the ``commonest`` class, and the mean ``auc`` of each class against
    the rest. Their bands compare the likeliest class's probability with how often that is right.

    Amounts have ``r2`` in the normal family and otherwise the deviance ``explained``, then the
    ``total`` and the ``expected_total``. If they are never negative, they also have the ``gini`` of
    the Lorenz curve, and ``lift``: the highest band's rate or mean over the lowest's.

    Survival has ``concordance``, ``events``, and the ``expected_events`` by each row's own time.

    Attributes
    ----------
    bands : Report
        The ``predicted`` and the ``observed`` rate or mean in each tenth of the rows, by their
        predictions. For survival, the events over the expected ones in each quarter.

    Examples
    --------
    >>> from cutwise import JointClassifier
    >>> model = JointClassifier().fit([[1], [9]] * 50, [0, 1] * 50)
    >>> model.validate([[1], [1], [9], [9]], [0, 1, 1, 1])["auc"].round(2).tolist()
    [0.83]
    """

    bands: Report

    def _printed_parts(self) -> list[Report]:
        return [self, self.bands]


def report(census: Census, data: Data) -> ModelValidation:
    source = census.source_of(data, has_target=True)
    return validation(census, census.take(source, with_target=True))


def validation(census: Census, periods: Periods) -> ModelValidation:
    return tabled(periods, [of_rows(census, observed) for _, observed in periods])


def tabled(periods: Periods, qualities: Sequence[Quality]) -> ModelValidation:
    rows, bands = [], []
    styles = styles_of("period rows")
    of_bands: Styles = {"period": None, "band": "d", "share": ".1%"}
    for (when, observed), quality in zip(periods, qualities, strict=True):
        row = when | {"rows": observed.counted.n_rows}
        for figure in quality.figures:
            ends = {} if figure.interval is None else figure.interval._asdict()
            cells = {figure.key: figure.value} | ends
            row |= {key: float(value) for key, value in cells.items()}
            styles |= dict.fromkeys(cells, figure.style)
        rows.append(row)
        if (calibration := quality.calibration) is not None:
            bands += [when | band for band in _band_rows(calibration)]
            of_bands |= dict.fromkeys(["predicted", "observed", "low", "high"], calibration.style)
    whole = report_of("Predictions on these rows", rows, styles)
    found = ModelValidation(whole.title, whole.fields)
    title = "By band of the prediction"
    if qualities[0].predicted_curves:
        title = "Events over expected events, by group of risk"
        del of_bands["predicted"]
    found.bands = report_of(title, bands, of_bands)
    return found


def _band_rows(bands: Calibration) -> list[Row]:
    keys = "share", "predicted", "observed", "low", "high"
    columns = [
        bands.weights / bands.weights.sum(),
        bands.predicted,
        bands.observed,
        *bands.interval,
    ]
    rows = enumerate(np.column_stack(columns).tolist(), 1)
    return [{"band": band} | dict(zip(keys, row, strict=True)) for band, row in rows]


def of_rows(census: Census, observed: PeriodCounts) -> Quality:
    """What these rows cannot tell, such as the ranking of one class, is NaN."""
    sums = observed.counted.weight_sums
    if sums is not None and not census.binning.schema.weighted:
        sums.refuse_ambiguous(census.weight_type, "an interval")
    row_weights = observed.counted.row_weights(census.weight_type)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if (card := census.card) is not None:
            assert observed.scores is not None
            chances = card.scale.probability(observed.scores.scores)
            return _of_two_classes(observed.scores, chances, card, row_weights)
        predictor, rows = census.predictor, ScoredRows.joined(observed.scored)
        assert predictor is not None
        family = predictor.model.family
        if isinstance(family, Binomial):
            target = Target(observed.counted.outcome, rows.values, rows.weights, 1, 1)
            scores = ScoreCounts.of(-rows.sums, target)
            return _of_two_classes(scores, expit(-scores.scores), family, row_weights)
        # What a row's squared influence is weighted by, in the variance of a measure.
        squares = rows.weights if census.weight_type == "frequency" else rows.weights**2
        if isinstance(family, Multinomial):
            return _of_classes(family, rows, squares)
        return (_of_survival if family.has_times else _of_amounts)(predictor, rows, squares)


# Classes.


def of_training(card: Card) -> Quality:
    """A card keeps its exact Gini and KS, and its scores in narrow cells or, if old, in bands."""
    bands, cells, event = card.bands, card.distribution, card.event
    assert bands is not None
    scores = ScoreCounts(np.arange(len(bands.counts), dtype=float), bands.counts)
    if cells is not None:
        scores = ScoreCounts(cells.scores, cells.counts)
    interval = gini_interval(scores, event, card.row_weights, bands.gini)
    exact = _ranking(bands.gini, bands.ks, interval)
    if cells is None:
        return Quality(exact, None, [_roc("", bands.counts, event)], None)
    found = _of_two_classes(scores, card.scale.probability(cells.scores), card, card.row_weights)
    return found._replace(figures=exact + found.figures[len(exact) :])


def _of_two_classes(
    scores: ScoreCounts, chances: Floats, owner: Card | Binomial, row_weights: RowWeights
) -> Quality:
    """A higher score is safer, and ``chances`` has the event's probability at each."""
    event, counts = owner.event, scores.counts
    gini, ks = (np.nan if value is None else value for value in scores.ranking(event))
    weights = counts.sum(axis=1)
    figures = _ranking(gini, ks, gini_interval(scores, event, row_weights, gini))
    figures += _totals("events", counts[:, event].sum(), weights @ chances)
    bands = _bands(chances, weights, _N_BANDS)
    by_band = np.column_stack([_sums(bands, of_class) for of_class in counts.T])
    sizes = by_band.sum(axis=1)
    calibration = Calibration(
        sizes,
        _sums(bands, weights * chances) / sizes,
        by_band[:, event] / sizes,
        intervals.of_rates(by_band, event, row_weights),
        ".1%",
    )
    shown = scores.scores if isinstance(owner, Card) else chances
    histogram = _histogram(shown, _by_class(owner, counts))
    return Quality(figures, calibration, [_roc("", counts, event)], histogram)


def _by_class(owner: Card | Binomial, counts: Floats) -> dict[str, Floats]:
    """The event comes last."""
    order = 1 - owner.event, owner.event
    return {str(owner.classes[at]): counts[:, at] / (counts[:, at].sum() or 1) for at in order}


def _ranking(gini: float, ks: float, interval: Interval) -> list[Figure]:
    return [
        Figure("gini", "Gini", gini, "z.3f", "0 is chance, and 1 a perfect ranking.", interval),
        Figure("auc", "AUC", (1 + gini) / 2, ".3f", "How often an event ranks as the riskier row."),
        Figure("ks", "KS", ks, ".3f", "The widest gap between the classes' distributions."),
    ]


def _totals(key: str, observed: float, expected: float) -> list[Figure]:
    style, of_expected = ("amount", "amount") if key == "total" else ("weight", ",.1f")
    return [
        Figure(key, key.capitalize(), observed, style, "What these rows had."),
        Figure(f"expected_{key}", f"Expected {key}", expected, of_expected, "What was predicted."),
    ]


def gini_interval(
    scores: ScoreCounts, event: int, row_weights: RowWeights, gini: float
) -> Interval:
    """DeLong's variance of the AUC at each class's effective size, on the scale of log-odds."""
    totals = scores.counts.sum(axis=0)
    n_rows = totals / (row_weights or 1.0)
    if n_rows.min() < 2:
        return Interval(np.nan, np.nan)
    shares = (scores.counts / totals).T
    # A row's place among the rows of the other class.
    places = (shares.cumsum(axis=1) - shares / 2)[::-1]
    deviations = places - (shares * places).sum(axis=1, keepdims=True)
    variance = ((shares * deviations**2).sum(axis=1) / (n_rows - 1)).sum()
    low, high = _within_0_and_1((1 + gini) / 2, variance)
    return Interval(2 * low - 1, 2 * high - 1)


def _within_0_and_1(share: float, variance: float) -> Interval:
    """Rows that all agree do not show how far others could differ."""
    if not (1e-12 < share < 1 - 1e-12 and variance > 0):
        return Interval(np.nan, np.nan)
    margin = Z * np.sqrt(variance) / (share * (1 - share))
    return Interval(float(expit(logit(share) - margin)), float(expit(logit(share) + margin)))


def _roc(name: str, counts: Floats, event: int) -> Curve:
    """``counts`` has both classes, from the riskiest rows on."""
    shares = np.vstack([[0, 0], counts.cumsum(axis=0) / counts.sum(axis=0)])
    return _thinned(Curve(name, shares[:, 1 - event], shares[:, event]))


def _of_classes(family: Multinomial, rows: ScoredRows, squares: Floats) -> Quality:
    chances, weights = family.mean(rows.sums), rows.weights
    is_right = (rows.sums.argmax(axis=1) == rows.values).astype(float)
    curves, aucs = [], []
    for code, label in enumerate(family.classes):
        distinct, at = np.unique(-chances[:, code], return_inverse=True)
        is_class = rows.values == code
        counts = np.column_stack([_sums(at, weights * one) for one in (~is_class, is_class)])
        if (gini := ScoreCounts(distinct, counts).ranking(1)[0]) is not None:
            aucs.append((1 + gini) / 2)
            curves.append(_roc(str(label), counts, 1))

    def right_in(bands: _Codes) -> tuple[Floats, Interval]:
        sizes = _sums(bands, weights)
        shares, n_rows = (
            _sums(bands, weights * is_right) / sizes,
            sizes**2 / _sums(bands, squares),
        )
        return shares, intervals.wilson(shares * n_rows, np.maximum(1 - shares, 0) * n_rows)

    (accuracy,), ((low,), (high,)) = right_in(np.zeros(len(weights), np.intp))
    commonest = _sums(rows.values, weights).max() / weights.sum()
    figures = [
        Figure(
            "accuracy",
            "Accuracy",
            accuracy,
            ".1%",
            "How often the likeliest class is right.",
            Interval(low, high),
        ),
        Figure("commonest", "Commonest class", commonest, ".1%", "The accuracy without a model."),
        Figure(
            "auc",
            "Mean AUC",
            float(np.mean(aucs or np.nan)),
            ".3f",
            "Of each class against the rest.",
        ),
    ]
    surest = chances.max(axis=1)
    bands = _bands(surest, weights, _N_BANDS)
    sizes = _sums(bands, weights)
    predicted = _sums(bands, weights * surest) / sizes
    calibration = Calibration(sizes, predicted, *right_in(bands), ".1%")
    return Quality(figures, calibration, curves, _spread(surest, weights))


# Amounts.


def _of_amounts(predictor: Predictor, rows: ScoredRows, squares: Floats) -> Quality:
    """With exposures, the amounts are rates, and a row's weight includes its exposure."""
    family, amounts, weights = predictor.model.family, rows.values, rows.weights
    if rows.spans is not None:
        weights, squares = weights * rows.spans, squares * rows.spans**2
    style = Wording.of(predictor).observed_style
    if not (has_weight := weights > 0).any():
        return Quality([], None, [], None)
    amounts, weights, squares = amounts[has_weight], weights[has_weight], squares[has_weight]
    means = family.mean(rows.sums[has_weight])
    left = family.deviances(amounts, means)
    at_first = family.deviances(amounts, np.full(len(means), np.average(amounts, weights=weights)))
    whole = weights @ at_first if np.ptp(amounts) else np.nan
    unexplained = float(weights @ left / whole)
    # On the scale of logs, the interval stays below 1.
    margin = Z * np.sqrt(squares @ (left / (weights @ left) - at_first / whole) ** 2)
    interval = Interval(1 - unexplained * np.exp(margin), 1 - unexplained * np.exp(-margin))
    key, title = ("r2", "R²") if isinstance(family, Normal) else ("explained", "Deviance explained")
    meaning = "0 is no better than the mean of these rows, and 1 is perfect."
    figures = [Figure(key, title, 1 - unexplained, "z.4f", meaning, interval)]
    calibration = _means_by_band(
        means, amounts, weights, squares, style, isinstance(family, Fraction)
    )
    curves = []
    if getattr(family, "is_never_negative", True):
        curves = [_lorenz(means, amounts, weights)]
        gini = 1 - float(np.diff(curves[0].across) @ (curves[0].up[1:] + curves[0].up[:-1]))
        lowest, highest = calibration.observed[[0, -1]]
        lift = highest / lowest if lowest > 0 else np.nan
        figures += [
            Figure("lift", "Lift", lift, ".2f", "The highest tenth's outcome over the lowest's."),
            Figure("gini", "Gini", gini, "z.3f", "Twice the area above the Lorenz curve."),
        ]
    figures += _totals("total", float(weights @ amounts), float(weights @ means))
    return Quality(figures, calibration, list(map(_thinned, curves)), _spread(means, weights))


def _means_by_band(
    means: Floats, amounts: Floats, weights: Floats, squares: Floats, style: str, are_shares: bool
) -> Calibration:
    bands = _bands(means, weights, _N_BANDS)
    sizes = _sums(bands, weights)
    observed, predicted = (_sums(bands, weights * one) / sizes for one in (amounts, means))
    errors = np.sqrt(_sums(bands, squares * (amounts - observed[bands]) ** 2)) / sizes
    margins = np.where(errors > 1e-12 * np.abs(observed), Z * errors, np.nan)
    interval = Interval(observed - margins, observed + margins)
    if are_shares:
        reach = margins / (observed * (1 - observed))
        interval = Interval(expit(logit(observed) - reach), expit(logit(observed) + reach))
    elif amounts.min() >= 0:
        factors = np.exp(margins / observed)
        interval = Interval(observed / factors, observed * factors)
    return Calibration(sizes, predicted, observed, interval, style)


def _lorenz(means: Floats, amounts: Floats, weights: Floats) -> Curve:
    """Rows with equal predictions lie on one straight piece."""
    ranks = np.unique(means, return_inverse=True)[1]
    sums = (np.append(0, _sums(ranks, one).cumsum()) for one in (weights, weights * amounts))
    return Curve("", *(running / running[-1] for running in sums))


# Survival.


def _of_survival(predictor: Predictor, rows: ScoredRows, squares: Floats) -> Quality:
    baseline, (risks, events, weights, times) = predictor.baseline, rows
    assert baseline is not None
    assert times is not None
    value, influence = concordance.with_influence(times, events, risks, weights)
    meaning = "How often the earlier event has the higher risk. 0.5 is chance."
    interval = _within_0_and_1(value, float(squares @ influence**2))
    expected = weights * np.exp(risks) * baseline.hazards_at(times)
    figures = [Figure("concordance", "Concordance", value, ".3f", meaning, interval)]
    figures += _totals("events", weights @ events, expected.sum())
    groups = _bands(risks, weights, _N_RISK_GROUPS)
    seen, due = _sums(groups, weights * events), _sums(groups, expected)
    ratios = seen / np.where(due > 0, due, np.nan)
    factors = np.exp(Z * np.sqrt(_sums(groups, squares * events)) / seen)
    sizes, ends = _sums(groups, weights), Interval(ratios / factors, ratios * factors)
    calibration = Calibration(sizes, np.ones(len(sizes)), ratios, ends, ".2f")
    curves, predicted = [], []
    for group in range(len(sizes)):
        at, name = groups == group, str(group + 1)
        curves.append(_thinned(_kaplan_meier(name, times[at], events[at], weights[at])))
        moments = np.linspace(0, curves[-1].across[-1], _N_MOMENTS)
        # One time at once, since all rows by all times might not fit in memory.
        chances = [weights[at] @ baseline.survival(risks[at], t)[:, 0] for t in moments[:, None]]
        predicted.append(Curve(name, moments, np.array(chances) / sizes[group]))
    return Quality(figures, calibration, curves, _spread(risks, weights), predicted)


def _kaplan_meier(name: str, times: Floats, events: Floats, weights: Floats) -> Curve:
    distinct, at = np.unique(times, return_inverse=True)
    at_risk = _sums(at, weights)[::-1].cumsum()[::-1]
    chances = np.cumprod(1 - _sums(at, weights * events) / at_risk)
    is_shown = at_risk >= _LEAST_AT_RISK * at_risk[0]
    return Curve(name, np.append(0, distinct[is_shown]), np.append(1, chances[is_shown]))


# What all share.


def _sums(codes: _Codes, values: Any) -> Floats:
    return np.asarray(np.bincount(codes, values), float)


def _bands(predictions: Floats, weights: Floats, n_bands: int) -> _Codes:
    """Each row's band of about equal weight. Equal predictions share one, so there may be fewer."""
    ranks = np.unique(predictions, return_inverse=True)[1]
    sizes = _sums(ranks, weights)
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    bands = np.minimum(np.floor(middles * n_bands + 1e-9), n_bands - 1)
    return np.unique(bands, return_inverse=True)[1][ranks]


def _thinned(curve: Curve) -> Curve:
    picks = np.unique(np.linspace(0, len(curve.up) - 1, _MAX_POINTS).round().astype(int))
    return Curve(curve.name, curve.across[picks], curve.up[picks])


def _edges(values: Floats, weights: Floats) -> Floats:
    """Of bars that leave out the farthest values. Whole numbers get bars of whole width."""
    n_bars = int(np.clip(1.5 * len(values) ** 0.5, 15, _N_BARS))
    order = values.argsort()
    below = weights[order].cumsum() / weights.sum()
    low, high = values[order[below.searchsorted([0.001, 0.999])]]
    if high - low < 1e12 and abs(low) < 1e12 and (values == values.round()).all():
        step = np.ceil((high - low + 1) / n_bars)
        return np.arange(low - 0.5, high + step, step)
    room = 0.0 if high - low > 1e-9 * abs(low) else abs(low) / 2 or 0.5
    return np.linspace(low - room, high + room, n_bars + 1)


def _histogram(values: Floats, shares: dict[str, Floats]) -> Histogram:
    edges = _edges(values, np.sum(list(shares.values()), axis=0))
    bars = {name: np.histogram(values, edges, weights=part)[0] for name, part in shares.items()}
    return Histogram(edges, bars)


def _spread(values: Floats, weights: Floats) -> Histogram:
    return _histogram(values, {"": weights / weights.sum()})
