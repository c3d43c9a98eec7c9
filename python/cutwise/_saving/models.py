"""The file of any model, and the contents of all but a card's. See docs/model-files.md."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import Condition, Learned, as_degrees, conditions_of
from cutwise._discretizers.base import Discretizer
from cutwise._models.clusters import MuFCM, hold_clusters
from cutwise._models.networks.committee import CommitteeClassifier, member_inputs
from cutwise._models.networks.data import Scaling
from cutwise._models.networks.estimators import (
    ELMClassifier,
    OPELMClassifier,
    OPELMRegressor,
    hold_network,
)
from cutwise._models.networks.training import N_SLOPES, Calibration, Layer, Network, n_outputs
from cutwise._models.rules.classifier import FuzzyRuleClassifier, hold_rules
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving.additive import read_scorecard, write_scorecard
from cutwise._saving.discretizers import (
    HEADER,
    check_header,
    read_columns,
    read_discretizer,
    read_output,
    write_discretizer,
)
from cutwise._saving.fields import LARGEST, Node, read_array, read_share, read_vector, spell_number
from cutwise._saving.parameters import from_parameters, write_parameters
from cutwise._sklearn import input_names, own_output, record_columns
from cutwise._types import Floats, Label

_Model = TypeVar("_Model", bound=BaseEstimator)
_Single = TypeVar("_Single", ELMClassifier, OPELMClassifier)
_Classifier = TypeVar("_Classifier", ELMClassifier, OPELMClassifier, CommitteeClassifier)

_BINS_KEYS = ("frozen", "bins")
_CLASSIFIER_KEYS = ("parameters", "input", "classes", "calibration")
_COMMITTEE_KEYS = ("loo_accuracy", "member_scores", "blanked", "output", "members", "final")
_RULE_KEYS = ("text", "conditions", "class", "weight", "points", "support", "confidence")
# μFCM adds 1e-6 to each diagonal, and its points are standardised.
_MIN_EIGENVALUE = 1e-9


# What several models have.


def _write_unfitted(fitted: BaseEstimator) -> dict[str, Any]:
    """A generator has moved on since the fit, and frozen bins are written as the fitted ones."""
    check_is_fitted(fitted)
    left_out = np.random.RandomState | FrozenEstimator
    given = fitted.get_params(deep=False).items()
    return write_parameters(
        {name: None if isinstance(value, left_out) else value for name, value in given}
    )


def _read_unfitted(node: Node, model_class: type[_Model]) -> _Model:
    """Only ``n_jobs`` is read by a prediction. A new fit checks the others."""
    model = from_parameters(node, model_class)
    node.build(check.job_count, n_jobs=getattr(model, "n_jobs", None))
    return model


def _write_bins_of(fitted: CommitteeClassifier | FuzzyRuleClassifier) -> dict[str, Any]:
    is_frozen = isinstance(fitted.discretizer, FrozenEstimator)
    return {"frozen": is_frozen, "bins": write_discretizer(fitted.discretizer_)}


def _read_bins_of(
    fields: dict[str, Node], fitted: CommitteeClassifier | FuzzyRuleClassifier
) -> Discretizer:
    if fields["frozen"].flag():
        fitted.discretizer = FrozenEstimator(read_discretizer(fields["bins"]))
    return read_discretizer(fields["bins"])


def _write_input(fitted: BaseEstimator) -> dict[str, Any]:
    return {"columns": input_names(fitted, None), "named": hasattr(fitted, "feature_names_in_")}


def _read_input(node: Node, fitted: BaseEstimator) -> tuple[str, ...]:
    """Gives the estimator its columns, and returns their names."""
    fields = node.members(["columns", "named"])
    names = read_columns(fields["columns"])
    record_columns(fitted, names, fields["named"].flag())
    return names


def _write_labels(classes: NDArray[Any]) -> list[Any]:
    labels = classes.tolist()
    return [{"bytes": label.hex()} if isinstance(label, bytes) else label for label in labels]


def _read_labels(node: Node) -> NDArray[Any]:
    labels = list(map(_read_label, node.items()))
    kinds = {float if type(label) is int else type(label) for label in labels}
    is_usable = len(kinds) == 1 and len(set(labels)) == len(labels) >= 2
    node.require(is_usable, "two or more distinct labels of one type")
    return np.array(labels)


def _read_label(node: Node) -> Label | bytes:
    if not isinstance(node.value, dict):
        return node.value if type(node.value) in (str, bool, int) else node.number()
    digits = node.members(["bytes"])["bytes"]
    is_hexadecimal = len(digits.text()) % 2 == 0 and set(digits.text()) <= set("0123456789abcdef")
    digits.require(is_hexadecimal, "pairs of hexadecimal digits")
    return bytes.fromhex(digits.text())


# Networks.


def _write_elm(fitted: ELMClassifier) -> dict[str, Any]:
    return {**_write_classifier(fitted), "network": _write_network(fitted.network_)}


def _read_elm(node: Node) -> ELMClassifier:
    return _read_single(node.members([*_CLASSIFIER_KEYS, "network"]), ELMClassifier)


def _write_opelm(fitted: OPELMClassifier) -> dict[str, Any]:
    return {
        **_write_classifier(fitted),
        "loo_accuracy": fitted.loo_accuracy_,
        "network": _write_network(fitted.network_),
    }


def _read_opelm(node: Node) -> OPELMClassifier:
    fields = node.members([*_CLASSIFIER_KEYS, "loo_accuracy", "network"])
    fitted = _read_single(fields, OPELMClassifier)
    fitted.loo_accuracy_ = read_share(fields["loo_accuracy"])
    return fitted


def _write_regressor(fitted: OPELMRegressor) -> dict[str, Any]:
    return {
        "parameters": _write_unfitted(fitted),
        "input": _write_input(fitted),
        "targets": _write_scaling(fitted.target_scaling_),
        "vector": not fitted.target_shape_,
        "network": _write_network(fitted.network_),
    }


def _read_regressor(node: Node) -> OPELMRegressor:
    fields = node.members(["parameters", "input", "targets", "vector", "network"])
    fitted = _read_unfitted(fields["parameters"], OPELMRegressor)
    n_inputs = len(_read_input(fields["input"], fitted))
    is_vector = fields["vector"].flag()
    scaling = _read_scaling(fields["targets"], 1 if is_vector else None)
    fitted.target_scaling_ = scaling
    fitted.target_shape_ = () if is_vector else scaling.units.shape
    return hold_network(fitted, _read_network(fields["network"], n_inputs, len(scaling.units)))


def _write_committee(fitted: CommitteeClassifier) -> dict[str, Any]:
    return {
        **_write_classifier(fitted),
        "loo_accuracy": fitted.loo_accuracy_,
        "member_scores": [
            None if np.isnan(score) else float(score) for score in fitted.member_scores_
        ],
        "blanked": fitted.blanked_,
        "output": own_output(fitted),
        "members": [
            {"column": position, "network": _write_network(member)}
            for position, member in fitted.members_.items()
        ],
        "final": _write_network(fitted.final_),
        **_write_bins_of(fitted),
    }


def _read_committee(node: Node) -> CommitteeClassifier:
    fields = node.members([*_CLASSIFIER_KEYS, *_COMMITTEE_KEYS, *_BINS_KEYS])
    fitted, names = _read_classifier(fields, CommitteeClassifier)
    fitted.discretizer_ = _read_bins_of(fields, fitted)
    binning = member_inputs(fitted.discretizer_)
    width = n_outputs(len(fitted.classes_))
    # A table's input may have further columns, such as its target, and is then matched by name.
    if len(names) == len(binning.schema.names):
        names = binning.schema.names
    else:
        is_wider = binning.schema.mixed and set(names) > set(binning.schema.names)
        fields["input"].require(is_wider, "the columns of bins.input")
    blanked = [column.integer(0, len(names) - 1) for column in fields["blanked"].items()]
    members: dict[int, Network] = {}
    for entry in fields["members"].items():
        member = entry.members(["column", "network"])
        position = member["column"].integer(0, len(names) - 1)
        is_free = names[position] in binning.partitions and position not in (*members, *blanked)
        member["column"].require(is_free, "the position of a binned column, once")
        n_inputs = len(binning.output_names(names[position]))
        members[position] = _read_network(member["network"], n_inputs, width)
    fields["members"].require(members, "a list with at least one member")
    scores = fields["member_scores"].items(len(names))
    fitted.members_, fitted.blanked_ = members, blanked
    fitted.final_ = _read_network(fields["final"], len(members) * width, width)
    fitted.member_scores_ = np.array(
        [np.nan if score.value is None else read_share(score) for score in scores]
    )
    fitted.support_ = np.isin(np.arange(len(names)), list(members))
    fitted.loo_accuracy_ = read_share(fields["loo_accuracy"])
    read_output(fields["output"], fitted)
    return fitted


def _write_classifier(fitted: _Classifier) -> dict[str, Any]:
    calibration = getattr(fitted, "calibration_", None)
    return {
        "parameters": _write_unfitted(fitted),
        "input": _write_input(fitted),
        "classes": _write_labels(fitted.classes_),
        "calibration": None if calibration is None else calibration.slopes.tolist(),
    }


def _read_classifier(
    fields: dict[str, Node], model_class: type[_Classifier]
) -> tuple[_Classifier, tuple[str, ...]]:
    fitted = _read_unfitted(fields["parameters"], model_class)
    fitted.classes_ = _read_labels(fields["classes"])
    if fields["calibration"].value is not None:
        fitted.calibration_ = Calibration(read_vector(fields["calibration"], N_SLOPES, 1 / LARGEST))
    return fitted, _read_input(fields["input"], fitted)


def _read_single(fields: dict[str, Node], model_class: type[_Single]) -> _Single:
    fitted, names = _read_classifier(fields, model_class)
    width = n_outputs(len(fitted.classes_))
    return hold_network(fitted, _read_network(fields["network"], len(names), width))


def _write_network(network: Network) -> dict[str, Any]:
    layer = network.layer
    return {
        "scaling": _write_scaling(network.scaling),
        "linear": layer.linear,
        "tanh": {"weights": layer.weights.tolist(), "biases": layer.biases.tolist()},
        "gaussian": {"centers": layer.centers.tolist(), "widths": layer.widths.tolist()},
        "weights": network.weights.tolist(),
        "intercept": network.intercept.tolist(),
        "alpha": network.alpha,
    }


def _read_network(node: Node, n_inputs: int, n_targets: int) -> Network:
    fields = node.members(
        ["scaling", "linear", "tanh", "gaussian", "weights", "intercept", "alpha"]
    )
    tanh = fields["tanh"].members(["weights", "biases"])
    gaussian = fields["gaussian"].members(["centers", "widths"])
    biases = read_vector(tanh["biases"], None)
    widths = read_vector(gaussian["widths"], None, 1 / LARGEST)
    layer = Layer(
        [column.integer(0, n_inputs - 1) for column in fields["linear"].items()],
        read_array(tanh["weights"], len(biases), n_inputs),
        biases,
        read_array(gaussian["centers"], len(widths), n_inputs),
        widths,
    )
    fields["alpha"].require(fields["alpha"].number() >= 0, "0 or more")
    return Network(
        _read_scaling(fields["scaling"], n_inputs),
        layer,
        read_array(fields["weights"], len(layer), n_targets),
        read_vector(fields["intercept"], n_targets),
        fields["alpha"].number(),
    )


def _write_scaling(scaling: Scaling) -> dict[str, Any]:
    return {name: values.tolist() for name, values in vars(scaling).items()}


def _read_scaling(node: Node, length: int | None) -> Scaling:
    fields = node.members(["units", "means", "deviations"])
    units = read_vector(fields["units"], length, 5e-324, sys.float_info.max)
    fields["units"].require(len(units), "a list of at least one number")
    # In these units every training value lay within ±2, and varied by more than rounding or not
    # at all.
    deviations = read_vector(fields["deviations"], len(units), 0, 4)
    is_usable = (deviations == 0) | (deviations > 1e-50)
    fields["deviations"].require(is_usable.all(), "0, or above 1e-50")
    return Scaling(units, read_vector(fields["means"], len(units), -4, 4), deviations)


# Fuzzy rules.


def _write_rules(fitted: FuzzyRuleClassifier) -> dict[str, Any]:
    learned = fitted.rule_base_.learned
    return {
        "parameters": _write_unfitted(fitted),
        "classes": _write_labels(fitted.classes_),
        "intercept": learned.intercept.tolist(),
        "rules": [
            {
                "text": rule.text,
                "conditions": [list(condition) for condition in conditions],
                "class": label,
                "weight": rule.weight,
                "points": list(rule.points),
                "support": rule.support,
                "confidence": rule.confidence,
            }
            for rule, conditions, label in zip(
                fitted.rules_, learned.conditions, learned.labels, strict=True
            )
        ],
        **_write_bins_of(fitted),
    }


def _read_rules(node: Node) -> FuzzyRuleClassifier:
    fields = node.members(["parameters", "classes", "intercept", "rules", *_BINS_KEYS])
    fitted = _read_unfitted(fields["parameters"], FuzzyRuleClassifier)
    classes = _read_labels(fields["classes"])
    discretizer = _read_bins_of(fields, fitted)
    binning = as_degrees(binning_of(discretizer), "")
    rules = [rule.members(_RULE_KEYS) for rule in fields["rules"].items()]
    for rule in rules:
        rule["text"].text()
    points = [read_vector(rule["points"], len(classes)) for rule in rules]
    learned = Learned(
        tuple(_read_conditions(rule["conditions"], binning) for rule in rules),
        np.array(points).reshape(len(rules), len(classes)),
        read_vector(fields["intercept"], len(classes)),
        np.array([read_share(rule["support"]) for rule in rules]),
        np.array([read_share(rule["confidence"]) for rule in rules]),
        tuple(rule["class"].integer(0, len(classes) - 1) for rule in rules),
        tuple(rule["weight"].number() for rule in rules),
    )
    hold_rules(fitted, discretizer, classes, learned)
    return fitted


def _read_conditions(node: Node, binning: Binning) -> tuple[Condition, ...]:
    conditions = []
    for condition in node.items():
        column, code = condition.items(2)
        name = column.choice(binning.partitions)
        conditions.append(Condition(name, code.integer(0, binning.partitions[name].n_codes - 1)))
        code.require(conditions[-1] in conditions_of(binning, name), "a code that has an output")
    n_columns = len({condition.column for condition in conditions})
    node.require(0 < n_columns == len(conditions), "one or more, each on another column")
    return tuple(conditions)


# Clusters.


def _write_clusters(fitted: MuFCM) -> dict[str, Any]:
    parameters = _write_unfitted(fitted)
    origin, unit = fitted.frame_
    return {
        "parameters": parameters,
        "input": _write_input(fitted),
        "n_iter": fitted.n_iter_,
        "origin": origin.tolist(),
        "unit": unit.tolist(),
        "clusters": [
            {
                "center": center.tolist(),
                "covariance": covariance.tolist(),
                "objective": None if np.isnan(objective) else spell_number(objective),
            }
            for center, covariance, objective in zip(
                *fitted.clusters_, fitted.objective_, strict=True
            )
        ],
    }


def _read_clusters(node: Node) -> MuFCM:
    fields = node.members(["parameters", "input", "n_iter", "origin", "unit", "clusters"])
    fitted = _read_unfitted(fields["parameters"], MuFCM)
    size = len(_read_input(fields["input"], fitted))
    origin = np.array(fields["origin"].numbers(size))
    unit = read_vector(fields["unit"], size, 5e-324, sys.float_info.max)
    with np.errstate(over="ignore"):
        fields["unit"].require(np.isfinite(origin / unit).all(), "not vanishing beside the origin")
    listed = fields["clusters"].items()
    fields["clusters"].require(listed, "a list with at least one cluster")
    clusters = [cluster.members(["center", "covariance", "objective"]) for cluster in listed]
    centers = np.array([read_vector(cluster["center"], size) for cluster in clusters])
    covariances = np.array([_read_covariance(cluster["covariance"], size) for cluster in clusters])
    hold_clusters(
        fitted, (origin, unit), (centers, covariances), fields["n_iter"].integer(0, 10**9)
    )
    objectives = (cluster["objective"] for cluster in clusters)
    fitted.objective_ = np.array(
        [
            np.nan if objective.value is None else objective.number(infinite=True)
            for objective in objectives
        ]
    )
    return fitted


def _read_covariance(node: Node, size: int) -> Floats:
    matrix = read_array(node, size, size)
    is_symmetric = np.abs(matrix - matrix.T).max() <= 1e-9 * np.abs(matrix).max()
    is_positive = np.linalg.eigvalsh(matrix)[0] > _MIN_EIGENVALUE
    node.require(is_symmetric and is_positive, "symmetric and positive definite")
    return matrix


# The file.


class ModelFormat(NamedTuple):
    estimator: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Node], Any]


MODELS = {
    "scorecard": ModelFormat(Scorecard, write_scorecard, read_scorecard),
    "fuzzy-rules": ModelFormat(FuzzyRuleClassifier, _write_rules, _read_rules),
    "elm": ModelFormat(ELMClassifier, _write_elm, _read_elm),
    "opelm": ModelFormat(OPELMClassifier, _write_opelm, _read_opelm),
    "opelm-regressor": ModelFormat(OPELMRegressor, _write_regressor, _read_regressor),
    "committee": ModelFormat(CommitteeClassifier, _write_committee, _read_committee),
    "mufcm": ModelFormat(MuFCM, _write_clusters, _read_clusters),
}


def write_model_file(fitted: object) -> dict[str, Any] | None:
    """None for anything but one of the models."""
    for name, model_format in MODELS.items():
        if type(fitted) is model_format.estimator:
            return {**HEADER, "model": name, "contents": model_format.write(fitted)}
        if isinstance(fitted, model_format.estimator):
            raise TypeError(
                "only cutwise's own models can be saved, since loading runs no other code, "
                f"got a {type(fitted).__name__}. Use pickle for a class of your own."
            )
    return None


def read_model_file(node: Node) -> Any:
    fields = node.members([*HEADER, "model", "contents"])
    check_header(fields)
    return MODELS[fields["model"].choice(MODELS)].read(fields["contents"])
