"""The contents of a joint model's file. See docs/file-format.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cutwise._additive.family import Binomial, Cox, Multinomial, family_of
from cutwise._additive.model import AdditiveModel
from cutwise._additive.predictor import Baseline, Predictor
from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.sets import TriangularSets
from cutwise._data.levels import plain_level
from cutwise._encodings.lookups import Ordinal
from cutwise._fitting.cells import first_of
from cutwise._models.joint.base import JointModel
from cutwise._models.joint.estimators import JointClassifier, JointSurvival
from cutwise._saving import discretizers
from cutwise._saving.additive import read_model, write_model
from cutwise._saving.bins import read_bins, write_bins
from cutwise._saving.fields import DamagedError, Node, read_bytes

JOINT_KEYS = (
    *("input", "has_spans", "span", "byte_labels"),
    *("model", "baseline", "setups", "partitions"),
)
_MAX_LOG = np.log(np.finfo(float).max)


def write_joint(fitted: JointModel) -> dict[str, Any]:
    predictor = fitted.predictor_
    binning, baseline = predictor.binning, predictor.baseline
    curve = None
    if baseline is not None:
        curve = {"times": baseline.times.tolist(), "hazards": baseline.hazards.tolist()}
    return {
        "input": discretizers.write_schema(binning.schema),
        "has_spans": predictor.has_spans,
        "span": predictor.span,
        "byte_labels": predictor.byte_labels and [label.hex() for label in predictor.byte_labels],
        "model": write_model(predictor.model),
        "baseline": curve,
        "setups": discretizers.write_setups(binning)["setups"],
        "partitions": [write_bins(name, bins) for name, bins in binning.partitions.items()],
    }


def read_joint(fields: Mapping[str, Node], fitted: JointModel) -> None:
    binning = _read_binning(fields, fitted)
    model = read_model(fields["model"], binning.partitions)
    _check_family(fields["model"].member("family"), model, binning, fitted)
    _check_terms(fields["model"].member("terms"), model, binning)
    if model.family.has_factors:
        greatest = [model.intercept[0], *(term.values.max() for term in model.terms)]
        is_finite = sum(max(value, 0) for value in greatest) < _MAX_LOG
        fields["model"].require(is_finite, "made of factors whose product is a finite number")
    has_spans, span = fields["has_spans"].flag(), fields["span"]
    if isinstance(fitted, JointClassifier | JointSurvival):
        is_alike = has_spans == model.family.has_times
        fields["has_spans"].require(is_alike, "true for survival times, and false for classes")
    if span.value is not None:
        is_free = span.text() not in binning.partitions
        span.require(has_spans and is_free, "null, or the column of the exposures or times")
    baseline = None
    if model.family.has_times:
        fields["model"].member("intercept").require(not model.intercept.any(), "[0]")
        baseline = _read_baseline(fields["baseline"])
    else:
        fields["baseline"].require(fields["baseline"].value is None, "null without survival times")
    labels = _read_byte_labels(fields["byte_labels"], binning)
    fitted.predictor_ = Predictor(binning, model, has_spans, span.value, baseline, labels)


def _read_byte_labels(node: Node, binning: Binning) -> tuple[bytes, ...] | None:
    if node.value is None:
        return None
    labels = tuple(map(read_bytes, node.items()))
    is_alike = tuple(map(plain_level, labels)) == first_of(binning.partitions).classes
    node.require(is_alike, "null, or the bytes of each class")
    return labels


def _read_binning(fields: Mapping[str, Node], fitted: JointModel) -> Binning:
    listed = [read_bins(node) for node in fields["partitions"].items()]
    partitions = dict(listed)
    schema = discretizers.read_schema(fields["input"], partitions, is_table=True)
    discretizers.check_order(fields["partitions"], [name for name, _ in listed], schema)
    is_apart = partitions.keys().isdisjoint(name for name, _ in schema.left_out)
    fields["input"].member("left_out").require(is_apart, "columns that are not binned")
    setups = discretizers.read_setups(fields["setups"], schema, partitions, all_joint=True)
    for name, setup in setups.items():
        is_coded = isinstance(setup.encoding, Ordinal) and setup.encoding.missing != "propagate"
        if not is_coded or setup.if_informative is not None:
            raise DamagedError(
                f"{fields['setups'].place} must give a code to each value of {name!r}"
            )
    return Binning(type(fitted).__name__, schema, partitions, setups, fitted.n_jobs)


def _check_family(node: Node, model: AdditiveModel, binning: Binning, fitted: JointModel) -> None:
    family, first = model.family, next(iter(binning.partitions.values()))
    has_classes = isinstance(family, Binomial | Multinomial)
    roles = isinstance(fitted, JointClassifier), isinstance(fitted, JointSurvival)
    node.require(roles == (has_classes, isinstance(family, Cox)), f"that of a {binning.title}")
    is_alike = first.continuous and first.classes is None
    if has_classes:
        is_alike = len(first.classes or ()) > 1 and family == family_of(first.outcome, first.event)
    node.require(is_alike, "for the target that the partitions count")


def _check_terms(node: Node, model: AdditiveModel, binning: Binning) -> None:
    unedited = (name for name, bins in binning.partitions.items() if not bins.edits)
    if unread := [name for name in unedited if name not in model.columns]:
        raise DamagedError(f"{node.place} lacks a term of the column {unread[0]!r}")
    first, totals = next(iter(binning.partitions.values())), []
    for term, written in zip(model.terms, node.items(), strict=True):
        written.member("weights").require(term.weights is not None, "a weight for each cell")
        assert term.weights is not None
        totals.append(term.weights.sum())
        is_alike = np.isclose(totals[-1], totals[0], 1e-6, 0)
        written.member("weights").require(is_alike, "of the rows that the other terms count")
        for name, bins in zip(term.columns, term.bins, strict=True):
            main = binning.partitions[name]
            _check_bins(written, name, main, first)
            _check_bins(written, name, bins, first)
            if len(bins.special) != len(main.special):
                raise DamagedError(f"{written.place} must have the special values of {name!r}")


def _check_bins(node: Node, name: str, bins: Bins, first: Bins) -> None:
    subject = f"in {node.place}, the bins of {name!r}"
    if (bins.outcome, bins.event) != (first.outcome, first.event) or bins.counts is None:
        raise DamagedError(f"{subject} must have counts of the same target as the others")
    if bins.sets is not None:
        if bins.kind != "number":
            raise DamagedError(f"{subject} must have no sets, as they are not of numbers")
        centers = (
            np.array(bins.sets.centers) if isinstance(bins.sets, TriangularSets) else np.empty(0)
        )
        if len(centers) < 2 or not (np.diff(centers / 2) > 0).all():
            raise DamagedError(f"{subject} must have no sets, or triangles with distinct centers")


def _read_baseline(node: Node) -> Baseline:
    fields = node.members(Baseline._fields)
    times = fields["times"].vector(None, 0, np.inf)
    fields["times"].require(len(times) and (np.diff(times) > 0).all(), "increasing, and not empty")
    hazards = fields["hazards"].vector(len(times), 0, np.inf)
    fields["hazards"].require((np.diff(hazards) >= 0).all(), "in order")
    return Baseline(times, hazards)
