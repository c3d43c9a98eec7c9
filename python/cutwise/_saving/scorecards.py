"""A scorecard as JSON. Its points are written out, so no later fit or formula can move a score."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from cutwise._additive.card import Bands, Card, Scale, is_light, was_seen
from cutwise._additive.model import AdditiveModel
from cutwise._binning.binning import Binning
from cutwise._discretizers.base import Discretizer
from cutwise._models.scorecard.discretizing import given_bins
from cutwise._models.scorecard.estimator import Lacking, Review, Scorecard, stored_bins
from cutwise._models.scorecard.model import (
    INTERCEPT,
    Coefficient,
    regression_model,
    whole_joint_model,
)
from cutwise._models.scorecard.scaling import earlier_baselines, in_points, scoring_bins
from cutwise._models.scorecard.selection import DroppedColumn, information_value
from cutwise._saving import parameters
from cutwise._saving.document import FORMAT, from_document, read_role, to_document
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.old import with_earlier_defaults

_KEYS = (
    "parameters",
    "bins_given",
    "target",
    "weight",
    "scale",
    "unseen",
    "points",
    "bands",
    "dropped",
    "coefficients",
    "bins",
)


def write(fitted: Scorecard) -> dict[str, Any]:
    card, given = fitted.card_, fitted.get_params(deep=False)
    assert card.bands is not None
    # The file has fitted bins once, and not again among the parameters.
    if is_given := given_bins(given["discretizer"]) is not None:
        given["discretizer"] = None
    return {
        "parameters": {name: parameters.write_value(name, value) for name, value in given.items()},
        "bins_given": is_given,
        "columns": list(card.binning.schema.names),
        **dict(zip(("target", "weight"), card.roles, strict=True)),
        "scale": card.scale._asdict(),
        "unseen": card.unseen,
        "points": [
            {"column": name, "neutral": card.neutral[name], "baseline": card.best[name]}
            | {"points": points.tolist()}
            for name, points in card.points.items()
        ],
        "bands": {key: np.asarray(value).tolist() for key, value in card.bands._asdict().items()},
        "dropped": [
            {"column": name, "reason": reason, "iv": iv}
            for name, (reason, iv) in fitted.review_.dropped.items()
        ],
        "coefficients": [coefficient._asdict() for coefficient in fitted.review_.coefficients],
        "bins": to_document(stored_bins(fitted)),
    }


def read(node: Node) -> Scorecard:
    bins = read_bins(node.member("bins"))
    is_earlier = node.value["bins"]["version"] < 3
    fields = node.members(_KEYS if is_earlier else [*_KEYS, "columns"])
    given = {n: parameters.read_value(item) for n, item in fields["parameters"].members().items()}
    fitted = fields["parameters"].build(Scorecard, **with_earlier_defaults(Scorecard, given))
    if fields["bins_given"].flag():
        fitted.discretizer = bins
    binning = bins.binning_
    _check_counts(fields["bins"], binning)
    columns = None if is_earlier else _read_columns(fields["columns"], binning)
    points, neutral, best = _read_points(fields["points"], binning, is_earlier)
    scoring = scoring_bins(binning, points, columns)
    additive = in_points(scoring, points)
    best = earlier_baselines(additive) if is_earlier else best
    unseen = fields["unseen"].choice(get_args(Lacking))
    scale, bands = _read_scale(fields["scale"]), _read_bands(fields["bands"], binning)
    card = Card(scoring, additive, scale, neutral, unseen, best, bands)
    card = card.with_roles(*(read_role(fields[key], list(points)) for key in ("target", "weight")))
    dropped = _read_dropped(fields["dropped"], binning, is_earlier)
    coefficients = _read_coefficients(fields["coefficients"], is_earlier)
    _check_columns(
        fields["points"],
        card,
        dropped,
        [*binning.partitions, *(c.column for c in coefficients[1:])],
    )
    _check_points(fields["points"], card, _model(fields, binning, coefficients), dropped)
    fitted.discretizer_, fitted.card_, fitted.review_ = bins, card, Review(dropped, coefficients)
    return fitted


def read_bins(node: Node) -> Discretizer:
    """A discretizer's whole document, within a model's."""
    node.member("format").choice([FORMAT])
    try:
        return from_document(node.value)
    except DamagedError as error:
        raise DamagedError(f"in {node.place}, {error}") from None


def _check_counts(node: Node, binning: Binning) -> None:
    partitions = list(binning.partitions.values())
    first = partitions[0]
    for bins in partitions:
        is_alike = (bins.classes, bins.event) == (first.classes, first.event)
        if not is_alike or bins.event is None or bins.counts is None:
            raise DamagedError(f"{node.place} must all have counts of the same two classes")
        if not _has_training_rows(bins.counts, binning) or bins.row_weights != first.row_weights:
            raise DamagedError(f"{node.place} must all count the same rows, of both classes")


def _has_training_rows(counts: Any, binning: Binning) -> bool:
    totals = next(iter(binning.partitions.values())).known_counts("a scorecard").sum(axis=0)
    return bool(totals.all()) and np.allclose(counts.sum(axis=0), totals, 1e-6, 0)


def _read_columns(node: Node, binning: Binning) -> tuple[str, ...]:
    names, schema = tuple(item.text() for item in node.items()), binning.schema
    listed = set(names)
    in_order = tuple(name for name in schema.selected_from or schema.names if name in listed)
    holds = names == in_order and listed.issuperset(schema.names)
    node.require(holds, "the columns of the bins, and others that those were selected from")
    return names


def _read_points(
    node: Node, binning: Binning, is_earlier: bool
) -> tuple[dict[str, Any], dict[str, float], dict[str, float]]:
    points, neutral, best = {}, {}, {}
    keys = ["column", "neutral", "points"]
    for item in node.items():
        fields = item.members(keys if is_earlier else [*keys, "baseline"])
        name = fields["column"].choice(binning.partitions)
        fields["column"].require(name not in points, "listed once")
        points[name] = np.array(fields["points"].numbers(binning.partitions[name].n_codes))
        fields["points"].require(np.abs(points[name]).max() < 2**40, "within ±2**40")
        neutral[name] = fields["neutral"].number()
        if not is_earlier:
            best[name] = fields["baseline"].number()
            fields["baseline"].require(best[name] in points[name], "among the column's points")
    node.require(points, "a list with at least one column")
    return points, neutral, best


def _read_scale(node: Node) -> Scale:
    fields = node.members(Scale._fields)
    scale = Scale(**{key: item.number() for key, item in fields.items()})
    node.require(scale.base_odds > 0 and scale.pdo > 0, "a scale with base_odds and pdo above 0")
    return scale


def _read_bands(node: Node, binning: Binning) -> Bands:
    fields = node.members(Bands._fields)
    cuts = np.array(fields["cuts"].numbers())
    fields["cuts"].require((cuts[:-1] < cuts[1:]).all(), "increasing")
    counts = np.array([row.numbers(2) for row in fields["counts"].items(len(cuts) + 1)])
    fields["counts"].require((counts >= 0).all() and counts.any(axis=1).all(), "weights of rows")
    fields["counts"].require(_has_training_rows(counts, binning), "of the rows that the bins count")
    for key in ("gini", "ks"):
        fields[key].require(abs(fields[key].number()) < 1 + 1e-9, "within ±1")
    return Bands(cuts, counts, fields["gini"].number(), fields["ks"].number())


def _read_dropped(node: Node, binning: Binning, is_earlier: bool) -> dict[str, DroppedColumn]:
    dropped, keys = {}, ["column", "reason"]
    for item in node.items():
        fields = item.members(keys if is_earlier else [*keys, "iv"])
        iv: float | None = None
        if is_earlier:
            iv = information_value(binning.partitions[fields["column"].choice(binning.partitions)])
        elif fields["iv"].value is not None:
            iv = fields["iv"].number()
        fields["column"].require(fields["column"].text() not in dropped, "listed once")
        dropped[fields["column"].text()] = DroppedColumn(fields["reason"].text(), iv)
    return dropped


def _read_coefficients(node: Node, is_earlier: bool) -> tuple[Coefficient, ...]:
    coefficients = []
    for item in node.items():
        fields = item.members(Coefficient._fields[:-1] if is_earlier else Coefficient._fields)
        column, value, error, vif = (fields[key] for key in Coefficient._fields[:-1])
        error.require(error.number() > 0, "above 0")
        inflation = None if vif.value is None else vif.number()
        found = Coefficient.by_wald(column.text(), value.number(), error.number(), inflation)
        if not is_earlier:
            found = found._replace(p_value=fields["p_value"].number())
            fields["p_value"].require(0 <= found.p_value <= 1, "from 0 to 1")
        coefficients.append(found)
    node.require(not coefficients or coefficients[0].column == INTERCEPT, "the intercept first")
    return tuple(coefficients)


def _check_columns(
    node: Node, card: Card, dropped: Mapping[str, DroppedColumn], used: list[str]
) -> None:
    for name in used:
        if name not in card.points and name not in dropped:
            raise DamagedError(f"{node.place} lacks the column {name!r}, which was not dropped")
    for name, points in card.points.items():
        # A card that knows nothing prints its one score on a dropped column.
        if name in dropped and (len(card.points) > 1 or np.ptp(points)):
            raise DamagedError(f"{node.place} has the column {name!r}, which was dropped")


def _model(
    fields: Mapping[str, Node], binning: Binning, coefficients: tuple[Coefficient, ...]
) -> AdditiveModel:
    if not coefficients:
        model = whole_joint_model(binning)
        fields["coefficients"].require(model, "listed, as the bins have no joint model")
        assert model is not None
        return model
    stored = (found for found in coefficients[1:] if found.column in binning.partitions)
    return regression_model(binning, (coefficients[0], *stored))


def _check_points(
    node: Node, card: Card, model: AdditiveModel, dropped: Mapping[str, DroppedColumn]
) -> None:
    """The file holds the model too, from which the points may differ only by their rounding."""
    slack = 1e-6 * (1 + card.scale.pdo + abs(card.scale.offset))
    rounding = slack + (0.5 if card.is_integer else 0.0)
    for name, bins in card.binning.partitions.items():
        offsets, is_seen = card.points[name] - card.neutral[name], was_seen(bins)
        exact = -card.scale.factor * (model.by_name[name].values if name in model.by_name else 0.0)
        # Earlier releases did not shrink the evidence of missing and special values.
        is_known = is_seen & ~is_light(bins) & (name not in dropped)
        lacking = offsets[is_seen].min() if card.unseen == "worst" else 0.0
        applied = np.where(is_seen, offsets, lacking)[bins.applied_codes]
        if (abs(offsets - exact)[is_known] > rounding).any() or (
            abs(offsets - applied) > slack
        ).any():
            raise DamagedError(f"{node.place} of the column {name!r} do not follow from the model")
    # Columns whose points all rounded to the same have given theirs to the others.
    n_shared = sum("round" in reason for reason, _ in dropped.values())
    base = card.scale.offset - card.scale.factor * model.intercept[0]
    if not abs(sum(card.neutral.values()) - base) <= rounding * (1 + n_shared):
        raise DamagedError(f"the neutral {node.place} do not add up to the model's intercept")
