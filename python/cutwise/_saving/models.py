"""The file of any model, and the contents of all but the additive ones. See docs/file-format.md."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import Condition, Learned, as_degrees, conditions_of
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.table import as_given
from cutwise._models.clusters import MuFCM, hold_clusters
from cutwise._models.discretizing import ModelOnBins, given_bins
from cutwise._models.joint.estimators import JointClassifier, JointRegressor, JointSurvival
from cutwise._models.networks import estimators
from cutwise._models.networks.committee import CommitteeClassifier, member_inputs
from cutwise._models.networks.data import Scaling
from cutwise._models.networks.estimators import OPELMRegressor, SingleClassifier, hold_network
from cutwise._models.networks.training import N_SLOPES, Calibration, Layer, Network, n_outputs
from cutwise._models.rules.classifier import FuzzyRuleClassifier, hold_rules
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving import discretizers
from cutwise._saving.additive import CARD_KEYS, OPTIONAL_CARD_KEYS, read_scorecard, write_scorecard
from cutwise._saving.discretizers import HEADER, read_discretizer, write_discretizer
from cutwise._saving.fields import LARGEST, Node, read_bytes, spell_number
from cutwise._saving.joint import JOINT_KEYS, read_joint, write_joint
from cutwise._sklearn import input_names, record_columns, requested_output
from cutwise._types import Floats, Label

Fields = dict[str, Node]
_Classifier = SingleClassifier | CommitteeClassifier

_NETWORK_KEYS = ("scaling", "linear", "tanh", "gaussian", "weights", "intercept", "alpha")
_RULE_KEYS = ("text", "conditions", "class", "weight", "points", "support", "confidence")
# μFCM adds 1e-6 to each diagonal, and its points are standardised.
_MIN_EIGENVALUE = 1e-9


# What several models have.


def _write_bins_of(fitted: ModelOnBins) -> dict[str, Any]:
    return {
        "bins_given": given_bins(fitted.discretizer) is not None,
        "frozen": isinstance(fitted.discretizer, FrozenEstimator),
        "bins": write_discretizer(fitted.discretizer_),
    }


def _read_bins_of(fields: Fields, fitted: ModelOnBins) -> Discretizer:
    is_frozen = fields["frozen"].flag()
    if fields["bins_given"].flag():
        given = read_discretizer(fields["bins"])
        fitted.discretizer = FrozenEstimator(given) if is_frozen else given
    return read_discretizer(fields["bins"])


def _write_input(fitted: BaseEstimator) -> dict[str, Any]:
    return {"columns": input_names(fitted, None), "named": hasattr(fitted, "feature_names_in_")}


def _read_input(node: Node, fitted: BaseEstimator) -> tuple[str, ...]:
    """Gives the estimator its columns, and returns their names."""
    fields = node.members(["columns", "named"])
    names = discretizers.read_columns(fields["columns"])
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
    return read_bytes(node.members(["bytes"])["bytes"])


# Networks.


def _write_single(fitted: SingleClassifier) -> dict[str, Any]:
    return {**_write_classifier(fitted), "network": _write_network(fitted.network_)}


def _read_single(fields: Fields, fitted: SingleClassifier) -> None:
    n_inputs = len(_read_classifier(fields, fitted))
    width = n_outputs(len(fitted.classes_))
    hold_network(fitted, _read_network(fields["network"], n_inputs, width))


def _write_regressor(fitted: OPELMRegressor) -> dict[str, Any]:
    return {
        "input": _write_input(fitted),
        "targets": _write_scaling(fitted.target_scaling_),
        "vector": not fitted.target_shape_,
        "network": _write_network(fitted.network_),
    }


def _read_regressor(fields: Fields, fitted: OPELMRegressor) -> None:
    n_inputs = len(_read_input(fields["input"], fitted))
    is_vector = fields["vector"].flag()
    scaling = _read_scaling(fields["targets"], 1 if is_vector else None)
    fitted.target_scaling_ = scaling
    fitted.target_shape_ = () if is_vector else scaling.units.shape
    hold_network(fitted, _read_network(fields["network"], n_inputs, len(scaling.units)))


def _write_committee(fitted: CommitteeClassifier) -> dict[str, Any]:
    scores = fitted.member_scores_.tolist()
    return {
        **_write_classifier(fitted),
        "member_scores": [None if np.isnan(score) else score for score in scores],
        "blanked": fitted.blanked_,
        "output": requested_output(fitted),
        "members": [
            {"column": position, "network": _write_network(member)}
            for position, member in fitted.members_.items()
        ],
        "final": _write_network(fitted.final_),
        **_write_bins_of(fitted),
    }


def _read_committee(fields: Fields, fitted: CommitteeClassifier) -> None:
    names = _read_classifier(fields, fitted)
    fitted.discretizer_ = _read_bins_of(fields, fitted)
    binning = member_inputs(fitted.discretizer_)
    width = n_outputs(len(fitted.classes_))
    # The input may have further columns, such as the target, and is then matched by name.
    schema = binning.schema
    has_features = set(names) >= set(schema.names).difference(schema.withheld)
    as_wide = [fit for fit in (schema.names, schema.selected_from) if len(fit) == len(names)]
    if as_wide and not (schema.named and has_features):
        names = as_wide[0]
    else:
        is_matched = has_features and (schema.named or schema.mixed)
        fields["input"].require(is_matched, "the columns of bins.input")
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
    shares = [np.nan if score.value is None else score.share() for score in scores]
    fitted.member_scores_ = np.array(shares)
    fitted.support_ = np.isin(np.arange(len(names)), list(members))
    discretizers.read_output(fields["output"], fitted)


def _write_classifier(fitted: _Classifier) -> dict[str, Any]:
    calibration = getattr(fitted, "calibration_", None)
    fields = {
        "input": _write_input(fitted),
        "classes": _write_labels(fitted.classes_),
        "calibration": None if calibration is None else calibration.slopes.tolist(),
    }
    if hasattr(fitted, "loo_accuracy_"):
        fields["loo_accuracy"] = fitted.loo_accuracy_
    return fields


def _read_classifier(fields: Fields, fitted: _Classifier) -> tuple[str, ...]:
    """Returns the names of its columns."""
    fitted.classes_ = _read_labels(fields["classes"])
    if fields["calibration"].value is not None:
        fitted.calibration_ = Calibration(fields["calibration"].vector(N_SLOPES, 1 / LARGEST))
    if "loo_accuracy" in fields:
        fitted.loo_accuracy_ = fields["loo_accuracy"].share()
    return _read_input(fields["input"], fitted)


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
    fields = node.members(_NETWORK_KEYS)
    tanh = fields["tanh"].members(["weights", "biases"])
    gaussian = fields["gaussian"].members(["centers", "widths"])
    biases = tanh["biases"].vector(None)
    widths = gaussian["widths"].vector(None, 1 / LARGEST)
    linear = [column.integer(0, n_inputs - 1) for column in fields["linear"].items()]
    tanh_weights = tanh["weights"].array(len(biases), n_inputs)
    centers = gaussian["centers"].array(len(widths), n_inputs)
    layer = Layer(linear, tanh_weights, biases, centers, widths)
    alpha = fields["alpha"].number()
    fields["alpha"].require(alpha >= 0, "0 or more")
    scaling = _read_scaling(fields["scaling"], n_inputs)
    weights = fields["weights"].array(len(layer), n_targets)
    return Network(scaling, layer, weights, fields["intercept"].vector(n_targets), alpha)


def _write_scaling(scaling: Scaling) -> dict[str, Any]:
    return {name: values.tolist() for name, values in vars(scaling).items()}


def _read_scaling(node: Node, length: int | None) -> Scaling:
    fields = node.members(["units", "means", "deviations"])
    units = fields["units"].vector(length, 5e-324, sys.float_info.max)
    fields["units"].require(len(units), "a list of at least one number")
    # In these units every training value lay within ±2, and varied by more than rounding or not
    # at all.
    deviations = fields["deviations"].vector(len(units), 0, 4)
    is_usable = (deviations == 0) | (deviations > 1e-50)
    fields["deviations"].require(is_usable.all(), "0, or above 1e-50")
    return Scaling(units, fields["means"].vector(len(units), -4, 4), deviations)


# Fuzzy rules.


def _write_rules(fitted: FuzzyRuleClassifier) -> dict[str, Any]:
    learned = fitted.learned_
    rules = zip(fitted.rules_, learned.conditions, learned.labels, strict=True)
    return {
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
            for rule, conditions, label in rules
        ],
        **_write_bins_of(fitted),
    }


def _read_rules(fields: Fields, fitted: FuzzyRuleClassifier) -> None:
    classes = _read_labels(fields["classes"])
    discretizer = _read_bins_of(fields, fitted)
    binning = as_degrees(binning_of(discretizer), "")
    rules = [rule.members(_RULE_KEYS) for rule in fields["rules"].items()]
    for rule in rules:
        rule["text"].text()
    points = [rule["points"].vector(len(classes)) for rule in rules]
    learned = Learned(
        tuple(_read_conditions(rule["conditions"], binning) for rule in rules),
        np.array(points).reshape(len(rules), len(classes)),
        fields["intercept"].vector(len(classes)),
        np.array([rule["support"].share() for rule in rules]),
        np.array([rule["confidence"].share() for rule in rules]),
        tuple(rule["class"].integer(0, len(classes) - 1) for rule in rules),
        tuple(rule["weight"].number() for rule in rules),
    )
    hold_rules(fitted, discretizer, classes, learned)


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
    origin, unit = fitted.frame_
    clusters = zip(*fitted.clusters_, fitted.objective_, strict=True)
    return {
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
            for center, covariance, objective in clusters
        ],
    }


def _read_clusters(fields: Fields, fitted: MuFCM) -> None:
    size = len(_read_input(fields["input"], fitted))
    origin = np.array(fields["origin"].numbers(size))
    unit = fields["unit"].vector(size, 5e-324, sys.float_info.max)
    with np.errstate(over="ignore"):
        fields["unit"].require(np.isfinite(origin / unit).all(), "not vanishing beside the origin")
    listed = fields["clusters"].items()
    fields["clusters"].require(listed, "a list with at least one cluster")
    clusters = [cluster.members(["center", "covariance", "objective"]) for cluster in listed]
    centers = np.array([cluster["center"].vector(size) for cluster in clusters])
    covariances = np.array([_read_covariance(cluster["covariance"], size) for cluster in clusters])
    fitted.n_iter_ = fields["n_iter"].integer(0, 10**9)
    hold_clusters(fitted, (origin, unit), (centers, covariances))
    objectives = (cluster["objective"] for cluster in clusters)
    fitted.objective_ = np.array(
        [np.nan if node.value is None else node.number(infinite=True) for node in objectives]
    )


def _read_covariance(node: Node, size: int) -> Floats:
    matrix = node.array(size, size)
    is_symmetric = np.abs(matrix - matrix.T).max() <= 1e-9 * np.abs(matrix).max()
    is_positive = np.linalg.eigvalsh(matrix)[0] > _MIN_EIGENVALUE
    node.require(is_symmetric and is_positive, "symmetric and positive definite")
    return matrix


# The file.


class ModelFormat(NamedTuple):
    estimator: type
    # Those of the contents, beside the parameters.
    keys: tuple[str, ...]
    write: Callable[[Any], dict[str, Any]]
    # Gives its fit to an estimator that has only the parameters.
    read: Callable[[Fields, Any], None]
    optional_keys: tuple[str, ...] = ()


_BINS = ("bins_given", "frozen", "bins")
_RULES = ("classes", "intercept", "rules", *_BINS)
_ELM = ("input", "classes", "calibration", "network")
_OPELM = (*_ELM, "loo_accuracy")
_REGRESSOR = ("input", "targets", "vector", "network")
_COMMITTEE = (
    *("input", "classes", "calibration", "loo_accuracy", "member_scores", "blanked", "output"),
    *("members", "final", *_BINS),
)
_CLUSTERS = ("input", "n_iter", "origin", "unit", "clusters")
MODELS = {
    "scorecard": ModelFormat(
        Scorecard, CARD_KEYS, write_scorecard, read_scorecard, OPTIONAL_CARD_KEYS
    ),
    "joint-classifier": ModelFormat(JointClassifier, JOINT_KEYS, write_joint, read_joint),
    "joint-regressor": ModelFormat(JointRegressor, JOINT_KEYS, write_joint, read_joint),
    "joint-survival": ModelFormat(JointSurvival, JOINT_KEYS, write_joint, read_joint),
    "fuzzy-rules": ModelFormat(FuzzyRuleClassifier, _RULES, _write_rules, _read_rules),
    "elm": ModelFormat(estimators.ELMClassifier, _ELM, _write_single, _read_single),
    "opelm": ModelFormat(estimators.OPELMClassifier, _OPELM, _write_single, _read_single),
    "opelm-regressor": ModelFormat(OPELMRegressor, _REGRESSOR, _write_regressor, _read_regressor),
    "committee": ModelFormat(CommitteeClassifier, _COMMITTEE, _write_committee, _read_committee),
    "mufcm": ModelFormat(MuFCM, _CLUSTERS, _write_clusters, _read_clusters),
}


def _write_unfitted(fitted: BaseEstimator) -> dict[str, Any]:
    check_is_fitted(fitted)
    parameters = fitted.get_params(deep=False)
    # A generator has moved on since the fit.
    if isinstance(parameters.get("random_state"), np.random.RandomState):
        parameters["random_state"] = None
    # The file has fitted bins once, and not again among the parameters.
    if given_bins(parameters.get("discretizer")) is not None:
        parameters["discretizer"] = None
    if "per_column" in parameters:
        parameters |= as_given(parameters)
    return discretizers.write_parameters(parameters)


def write_model_file(fitted: object) -> dict[str, Any] | None:
    """None for anything but one of the models."""
    for name, model_format in MODELS.items():
        if type(fitted) is model_format.estimator:
            contents = {"parameters": _write_unfitted(fitted), **model_format.write(fitted)}
            return {**HEADER, "model": name, "contents": contents}
        if isinstance(fitted, model_format.estimator):
            raise TypeError(
                "only cutwise's own models can be saved, since loading runs no other code, "
                f"got a {type(fitted).__name__}. Use pickle for a class of your own."
            )
    return None


def read_model_file(node: Node) -> Any:
    fields = node.members([*HEADER, "model", "contents"])
    discretizers.check_header(fields)
    model_format = MODELS[fields["model"].choice(MODELS)]
    contents = fields["contents"].members(
        ["parameters", *model_format.keys], model_format.optional_keys
    )
    fitted: Any = discretizers.from_parameters(contents["parameters"], model_format.estimator)
    # Only this parameter is read by a prediction. A new fit checks the others.
    contents["parameters"].build(check.job_count, n_jobs=getattr(fitted, "n_jobs", None))
    model_format.read(contents, fitted)
    return fitted
