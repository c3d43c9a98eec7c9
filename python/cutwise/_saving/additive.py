"""An additive model as JSON, and the scorecard that holds one.

A card's points are written out, so no later fit or formula can move a score.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from dataclasses import fields as dataclass_fields
from typing import Any, get_args

import numpy as np

from cutwise._additive.card import Bands, Card, Scale, is_light, was_seen
from cutwise._additive.family import FAMILIES, Family, family_of
from cutwise._additive.grades import MAX_GRADES, Distribution, Grades
from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import TimePartition
from cutwise._models.discretizing import given_bins
from cutwise._models.scorecard import regression
from cutwise._models.scorecard.estimator import Lacking, Review, Scorecard, keep_edits, stored_bins
from cutwise._models.scorecard.regression import INTERCEPT, Coefficient
from cutwise._models.scorecard.scaling import scoring_bins
from cutwise._models.scorecard.selection import DroppedColumn
from cutwise._saving import discretizers
from cutwise._saving.bins import read_bins, read_classes, write_bins
from cutwise._saving.discretizers import read_role
from cutwise._saving.fields import DamagedError, Node
from cutwise._types import Floats, Unseen

CARD_KEYS = (
    *("bins_given", "columns", "target", "weight", "scale", "unseen", "points"),
    *("neutral", "baselines", "bands", "dropped", "coefficients", "bins"),
)
OPTIONAL_CARD_KEYS = ("distribution", "shift", "grades", "slope_variances")
# The terms of earlier cards lack these.
_OF_TRAINING = ("weights", "totals")
# A term may be a difference of the greatest amounts, and a total their product with weights.
_MAX_TERM, _MAX_SUM = 1e102, 1e300


def write_model(model: AdditiveModel) -> dict[str, Any]:
    """Without the bins of the main terms, which are those of a binning in the same file."""
    return {
        "family": {
            "name": model.family.name,
            **discretizers.write_parameters(asdict(model.family)),
        },
        "intercept": model.intercept.tolist(),
        "terms": [_write_term(term) for term in model.terms],
        **({} if model.dispersion is None else {"dispersion": model.dispersion}),
    }


def _write_term(term: Term) -> dict[str, Any]:
    fields: dict[str, Any] = {"columns": list(term.columns), "values": term.values.tolist()}
    for key, sums in (("weights", term.weights), ("totals", term.totals)):
        if sums is not None:
            fields[key] = sums.tolist()
    if not term.is_main:
        fields["axes"] = [
            {
                "merges_missing": bins.merges_missing,
                "unseen": bins.unseen if isinstance(bins, Groups) else "bin",
                "partition": write_bins(column, bins),
            }
            for column, bins in zip(term.columns, term.bins, strict=True)
        ]
    return fields


def read_model(node: Node, partitions: Mapping[str, Bins]) -> AdditiveModel:
    """``partitions`` has the bins of every column that a term may read."""
    fields = node.members(["family", "intercept", "terms"], ["dispersion"])
    family = _read_family(fields["family"])
    terms = tuple(_read_term(term, partitions, family) for term in fields["terms"].items())
    is_usable = 0 < len({term.name for term in terms}) == len(terms)
    fields["terms"].require(is_usable, "a list with at least one term, and each only once")
    dispersion = None
    if "dispersion" in fields:
        dispersion = fields["dispersion"].number()
        fields["dispersion"].require(dispersion >= 0, "0 or more")
    return AdditiveModel(terms, fields["intercept"].array(len(family.outputs)), family, dispersion)


def _read_family(node: Node) -> Family:
    family = FAMILIES[node.member("name").choice(FAMILIES)]
    keys = [field.name for field in dataclass_fields(family)]
    fields = node.members(["name", *keys])
    given = {key: fields[key].plain() for key in keys if key != "classes"}
    if "classes" in keys:
        given["classes"] = read_classes(fields["classes"])
    return node.build(family, **given)


def _read_term(node: Node, partitions: Mapping[str, Bins], family: Family) -> Term:
    listed = node.member("columns")
    columns = tuple(column.choice(partitions) for column in listed.items())
    listed.require(0 < len(set(columns)) == len(columns) <= 2, "one column, or two")
    if len(columns) == 1:
        fields = node.members(["columns", "values"], _OF_TRAINING)
        term_bins = [partitions[columns[0]]]
    else:
        fields = node.members(["columns", "values", "axes"], _OF_TRAINING)
        axes = zip(fields["axes"].items(2), columns, strict=True)
        term_bins = [_read_axis(axis, column, partitions[column]) for axis, column in axes]
    shape = [bins.n_codes for bins in term_bins]
    by_output = [len(family.outputs)] if len(family.outputs) > 1 else []
    values = fields["values"].array(*shape, *by_output, low=-_MAX_TERM, high=_MAX_TERM)
    weights = totals = None
    if "weights" in fields:
        weights = fields["weights"].array(*shape, low=0, high=_MAX_SUM)
        fields["weights"].require(weights.any(), "weights that are not all 0")
    has_totals = weights is not None and not by_output
    wanted = "given just with weights, and only for one output"
    node.member("totals").require(has_totals == ("totals" in fields), wanted)
    if has_totals:
        totals = fields["totals"].array(*shape, low=-_MAX_SUM, high=_MAX_SUM)
    return Term(columns, tuple(term_bins), values, weights, totals)


def _read_axis(node: Node, column: str, main_bins: Bins) -> Bins:
    fields = node.members(["merges_missing", "unseen", "partition"])
    fields["partition"].member("column").choice([column])
    _, bins = read_bins(fields["partition"])
    # A column is read once, for all of its terms.
    if _reads(bins) != _reads(main_bins):
        raise DamagedError(f"{node.place} must be for the kind of values that {column!r} holds")
    missing = "merge" if fields["merges_missing"].flag() else "bin"
    return bins.with_policies(missing, fields["unseen"].choice(get_args(Unseen)))


def _reads(bins: Bins) -> str:
    if isinstance(bins, Groups):
        return "text" if any(isinstance(level, str) for level in bins.groups[0]) else "levels"
    return bins.clock if isinstance(bins, TimePartition) else bins.kind


# Scorecards.


def write_scorecard(fitted: Scorecard) -> dict[str, Any]:
    card = fitted.card_
    assert card.bands is not None
    target, weight = card.roles
    return {
        "bins_given": given_bins(fitted.discretizer) is not None,
        "columns": list(card.binning.schema.names),
        "target": target,
        "weight": weight,
        "scale": card.scale._asdict(),
        "unseen": card.unseen,
        "points": write_model(card.model),
        "neutral": [card.neutral[name] for name in card.points],
        "baselines": [card.best[name] for name in card.points],
        "bands": {key: np.asarray(value).tolist() for key, value in card.bands._asdict().items()},
        **_write_rating(card),
        "dropped": [
            {"column": name, "reason": reason, "iv": iv}
            for name, (reason, iv) in fitted.review_.dropped.items()
        ],
        "coefficients": [coefficient._asdict() for coefficient in fitted.review_.coefficients],
        **_write_variances(card),
        "bins": discretizers.write_discretizer(stored_bins(fitted)),
    }


def _write_variances(card: Card) -> dict[str, Any]:
    variances = [slope.variance for slope in card.slopes.values() if slope.variance is not None]
    return {"slope_variances": variances} if variances else {}


def _write_rating(card: Card) -> dict[str, Any]:
    fields: dict[str, Any] = {"shift": card.shift} if card.shift else {}
    for key, held in ("distribution", card.distribution), ("grades", card.grades):
        if held is not None:
            # A row of counts for each class takes two lines, where the other way takes hundreds.
            fields[key] = {name: array.T.tolist() for name, array in held._asdict().items()}
    return fields


def read_scorecard(fields: Mapping[str, Node], fitted: Scorecard) -> None:
    discretizer = discretizers.read_discretizer(fields["bins"])
    if fields["bins_given"].flag():
        fitted.discretizer = discretizer
    binning = discretizer.binning_
    card = _read_card(fields, binning)
    dropped, listed = _read_dropped(fields["dropped"]), fields["coefficients"]
    coefficients = tuple(map(read_coefficient, listed.items()))
    listed.require(not coefficients or coefficients[0].column == INTERCEPT, "the intercept first")
    review = Review(dropped, coefficients)
    _check_columns(fields["points"], card, binning, review)
    model = _fitted_model(listed, binning, review)
    _check_points(fields["points"], card, model, review)
    _check_neutral(fields["neutral"], card, model, review)
    variances = []
    if "slope_variances" in fields:
        variances = fields["slope_variances"].vector(len(coefficients[1:]), 0, _MAX_SUM).tolist()
    card = replace(card, slopes=regression.slopes_of(coefficients, variances))
    fitted.discretizer_, fitted.card_, fitted.review_ = discretizer, card, review
    keep_edits(fitted)


def _read_card(fields: Mapping[str, Node], binning: Binning) -> Card:
    check_counts(fields["bins"], binning.partitions.values(), binning)
    scoring = scoring_bins(binning, binning.partitions, _read_inputs(fields["columns"], binning))
    model = _read_points(fields["points"], scoring)
    used = {column for term in model.terms for column in term.columns}
    neutral = fields["neutral"].numbers(len(model.terms))
    best = {}
    for term, baseline in zip(model.terms, fields["baselines"].items(len(neutral)), strict=True):
        best[term.name] = baseline.number()
        baseline.require(best[term.name] in term.values, "among the term's points")
    neutral_points = dict(zip(model.by_name, neutral, strict=True))
    scale, unseen = _read_scale(fields["scale"]), fields["unseen"].choice(get_args(Lacking))
    bands = _read_bands(fields["bands"], binning)
    scored = scoring.of_columns(name for name in scoring.partitions if name in used)
    rating = _read_rating(fields, binning)
    card = Card(scored, model, scale, neutral_points, unseen, best, bands, **rating)
    return card.with_roles(read_role(fields["target"], used), read_role(fields["weight"], used))


def check_counts(node: Node, column_bins: Iterable[Bins], binning: Binning) -> None:
    first = next(iter(binning.partitions.values()))
    for bins in column_bins:
        is_alike = (bins.classes, bins.event) == (first.classes, first.event)
        if not is_alike or bins.event is None or bins.counts is None:
            raise DamagedError(f"{node.place} must all have counts of the same two classes")
        if not _has_training_rows(bins.counts, binning) or bins.row_weights != first.row_weights:
            raise DamagedError(f"{node.place} must all count the same rows, of both classes")


def _has_training_rows(counts: Floats, binning: Binning) -> bool:
    totals = next(iter(binning.partitions.values())).known_counts("a scorecard").sum(axis=0)
    return bool(totals.all()) and np.allclose(counts.sum(axis=0), totals, 1e-6, 0)


def _read_inputs(node: Node, binning: Binning) -> tuple[str, ...]:
    names, schema = node.texts(), binning.schema
    listed = set(names)
    in_order = tuple(name for name in schema.selected_from or schema.names if name in listed)
    holds = names == in_order and listed.issuperset(schema.names)
    node.require(holds, "the columns of the bins, and others that those were selected from")
    return names


def _read_points(node: Node, scoring: Binning) -> AdditiveModel:
    model, first = read_model(node, scoring.partitions), next(iter(scoring.partitions.values()))
    is_alike = model.family == family_of(first.outcome, first.event)
    node.member("family").require(is_alike, "binomial, with the classes and the event of the bins")
    node.member("intercept").require(not model.intercept.any(), "[0], as the terms share it")
    for term, written in zip(model.terms, node.member("terms").items(), strict=True):
        written.member("values").require(np.abs(term.values).max() < 2**40, "within ±2**40")
        if not term.is_main:
            check_counts(written.member("axes"), term.bins, scoring)
    return model


def _read_scale(node: Node) -> Scale:
    fields = node.members(Scale._fields)
    scale = Scale(**{key: field.number() for key, field in fields.items()})
    node.require(scale.base_odds > 0 and scale.pdo > 0, "a scale with base_odds and pdo above 0")
    return scale


def _read_bands(node: Node, binning: Binning) -> Bands:
    fields = node.members(Bands._fields)
    cuts = _increasing(fields["cuts"], None)
    counts = np.array([row.numbers(2) for row in fields["counts"].items(len(cuts) + 1)])
    fields["counts"].require((counts >= 0).all() and counts.any(axis=1).all(), "weights of rows")
    fields["counts"].require(_has_training_rows(counts, binning), "of the rows that the bins count")
    for key in ("gini", "ks"):
        fields[key].require(abs(fields[key].number()) < 1 + 1e-9, "within ±1")
    return Bands(cuts, counts, fields["gini"].number(), fields["ks"].number())


def _read_rating(fields: Mapping[str, Node], binning: Binning) -> dict[str, Any]:
    found: dict[str, Any] = {"shift": fields["shift"].number()} if "shift" in fields else {}
    if "distribution" in fields:
        cells = fields["distribution"].members(Distribution._fields)
        lows = _increasing(cells["lows"], None)
        scores = _increasing(cells["scores"], len(lows))
        cells["scores"].require((lows <= scores).all(), "at least the lows")
        counts = _class_counts(cells["counts"], len(lows), binning)
        cells["counts"].require(counts.any(axis=1).all(), "weights of rows")
        found["distribution"] = Distribution(lows, scores, counts)
    if "grades" in fields:
        grades = fields["grades"].members(Grades._fields)
        cuts = _increasing(grades["cuts"], None)
        grades["cuts"].require(0 < len(cuts) < MAX_GRADES, f"from 1 to {MAX_GRADES - 1} scores")
        probabilities = grades["probabilities"].vector(len(cuts) + 1, 0, 1)
        grades["probabilities"].require((np.diff(probabilities) < 1e-12).all(), "decreasing")
        counts = _class_counts(grades["counts"], len(probabilities), binning)
        found["grades"] = Grades(cuts, probabilities, counts)
    return found


def _increasing(node: Node, length: int | None) -> Floats:
    values = node.vector(length)
    node.require((values[:-1] < values[1:]).all(), "increasing")
    return values


def _class_counts(node: Node, length: int, binning: Binning) -> Floats:
    counts = node.array(2, length, low=0, high=_MAX_SUM).T.copy()
    node.require(_has_training_rows(counts, binning), "of the rows that the bins count")
    return counts


def _read_dropped(node: Node) -> dict[str, DroppedColumn]:
    dropped = {}
    for entry in node.items():
        fields = entry.members(["column", "reason", "iv"])
        name = fields["column"].text()
        fields["column"].require(name not in dropped, "listed once")
        iv = None if fields["iv"].value is None else fields["iv"].number()
        dropped[name] = DroppedColumn(fields["reason"].text(), iv)
    return dropped


def read_coefficient(node: Node) -> Coefficient:
    fields = node.members(Coefficient._fields)
    error = fields["standard_error"].number()
    fields["standard_error"].require(error > 0, "above 0")
    column, value = fields["column"].text(), fields["coefficient"].number()
    vif = None if fields["vif"].value is None else fields["vif"].number()
    return Coefficient(column, value, error, vif, fields["p_value"].share())


def _check_columns(node: Node, card: Card, binning: Binning, review: Review) -> None:
    for name in *binning.partitions, *(slope.column for slope in review.coefficients[1:]):
        if name not in card.binning.partitions and name not in review.dropped:
            raise DamagedError(f"{node.place} lacks the column {name!r}, which was not dropped")
    for name, points in card.points.items():
        # A card that knows nothing prints its one score on a dropped column.
        if name in review.dropped and (len(card.points) > 1 or np.ptp(points)):
            raise DamagedError(f"{node.place} has the column {name!r}, which was dropped")


def _fitted_model(node: Node, binning: Binning, review: Review) -> AdditiveModel:
    """The model in log-odds, as far as the stored bins go."""
    if review.coefficients:
        intercept, *slopes = review.coefficients
        stored = [slope for slope in slopes if slope.column in binning.partitions]
        return regression.regression_model(binning, [intercept, *stored])
    model = regression.whole_joint_model(binning)
    node.require(model, "listed, as the bins have no joint model")
    assert model is not None
    return model


def _tolerances(card: Card) -> tuple[float, float]:
    """How far points may be off through arithmetic, and through their rounding too."""
    slack = 1e-6 * (1 + card.scale.pdo + abs(card.scale.offset))
    return slack, slack + 0.5 if card.is_integer else slack


def _check_points(node: Node, card: Card, model: AdditiveModel, review: Review) -> None:
    """The points of a main term may differ from the model only by their rounding."""
    slack, rounding = _tolerances(card)
    for name, bins in card.binning.partitions.items():
        if card.model.main_term(name) is None and name in model.by_name:
            spread = card.scale.factor * np.ptp(model.by_name[name].values[was_seen(bins)])
            if spread > 2 * rounding and name not in review.dropped:
                raise DamagedError(f"{node.place} lacks the column {name!r}, which was not dropped")
    for term in card.model.terms:
        if not term.is_main:
            continue
        name, (bins,) = term.name, term.bins
        offsets, is_seen = term.values - card.neutral[name], was_seen(bins)
        exact = -card.scale.factor * (model.by_name[name].values if name in model.by_name else 0.0)
        # The evidence of light codes is shrunk, by a rule that a release may change.
        is_known = is_seen & ~is_light(bins)
        follows = name in review.dropped or (abs(offsets - exact)[is_known] <= rounding).all()
        lacking = offsets[is_seen].min() if card.unseen == "worst" else 0.0
        applied = np.where(is_seen, offsets, lacking)[bins.applied_codes]
        if not follows or (abs(offsets - applied) > slack).any():
            raise DamagedError(f"{node.place} of the column {name!r} do not follow from the model")


def _check_neutral(node: Node, card: Card, model: AdditiveModel, review: Review) -> None:
    """A dropped column that had a term has given its points, half a point at most, to the rest."""
    if review.coefficients:
        n_shared = sum(slope.column in review.dropped for slope in review.coefficients[1:])
    else:
        n_shared = sum(bool(column.iv) for column in review.dropped.values())
    _, rounding = _tolerances(card)
    base = card.scale.score_at(model.intercept[0]) + card.shift
    if not abs(sum(card.neutral.values()) - base) <= rounding * (1 + n_shared):
        raise DamagedError(f"the points in {node.place} do not add up to the model's intercept")
