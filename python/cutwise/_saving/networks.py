"""The networks and the committee as JSON. docs/model-files.md describes them."""

import sys
from typing import Any

import numpy as np

from cutwise._models.networks.committee import CommitteeClassifier, member_inputs
from cutwise._models.networks.data import Scaling
from cutwise._models.networks.estimators import (
    ELMClassifier,
    OPELMClassifier,
    OPELMRegressor,
    hold_network,
)
from cutwise._models.networks.training import N_SLOPES, Calibration, Layer, Network, n_outputs
from cutwise._saving import model_fields as shared
from cutwise._saving.fields import Node
from cutwise._saving.model_fields import LARGEST, read_matrix, read_share, read_vector
from cutwise._sklearn import own_output

_CLASSIFIER_KEYS = ("parameters", "input", "classes", "calibration")
_COMMITTEE_KEYS = ("loo_accuracy", "member_scores", "blanked", "output", "members", "final")


def write_elm(fitted: ELMClassifier) -> dict[str, Any]:
    return {**_write_classifier(fitted), "network": _write_network(fitted.network_)}


def read_elm(node: Node) -> ELMClassifier:
    return _read_single(node.members([*_CLASSIFIER_KEYS, "network"]), ELMClassifier)


def write_opelm(fitted: OPELMClassifier) -> dict[str, Any]:
    shared_part, network = _write_classifier(fitted), _write_network(fitted.network_)
    return {**shared_part, "loo_accuracy": fitted.loo_accuracy_, "network": network}


def read_opelm(node: Node) -> OPELMClassifier:
    fields = node.members([*_CLASSIFIER_KEYS, "loo_accuracy", "network"])
    fitted = _read_single(fields, OPELMClassifier)
    fitted.loo_accuracy_ = read_share(fields["loo_accuracy"])
    return fitted


def write_regressor(fitted: OPELMRegressor) -> dict[str, Any]:
    return {
        "parameters": shared.write_parameters(fitted),
        "input": shared.write_input(fitted),
        "targets": _write_scaling(fitted.target_scaling_),
        "vector": not fitted.target_shape_,
        "network": _write_network(fitted.network_),
    }


def read_regressor(node: Node) -> OPELMRegressor:
    fields = node.members(["parameters", "input", "targets", "vector", "network"])
    fitted = shared.read_parameters(fields["parameters"], OPELMRegressor)
    n_inputs, is_vector = len(shared.read_input(fields["input"], fitted)), fields["vector"].flag()
    scaling = _read_scaling(fields["targets"], 1 if is_vector else None)
    fitted.target_scaling_ = scaling
    fitted.target_shape_ = () if is_vector else scaling.units.shape
    return hold_network(fitted, _read_network(fields["network"], n_inputs, len(scaling.units)))


def write_committee(fitted: CommitteeClassifier) -> dict[str, Any]:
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
        **shared.write_discretizer(fitted),
    }


def read_committee(node: Node) -> CommitteeClassifier:
    fields = node.members([*_CLASSIFIER_KEYS, *_COMMITTEE_KEYS, *shared.BINS_KEYS])
    fitted, names = _read_classifier(fields, CommitteeClassifier)
    fitted.discretizer_ = shared.read_discretizer(fields, fitted)
    binning, width = member_inputs(fitted.discretizer_), n_outputs(len(fitted.classes_))
    # A table's input may have further columns, such as its target, and is then matched by name.
    if len(names) == len(binning.schema.names):
        names = list(binning.schema.names)
    else:
        is_wider = binning.schema.mixed and set(names) > set(binning.schema.names)
        fields["input"].require(is_wider, "the columns of bins.input")
    blanked = [item.integer(0, len(names) - 1) for item in fields["blanked"].items()]
    members: dict[int, Network] = {}
    for item in fields["members"].items():
        member = item.members(["column", "network"])
        position = member["column"].integer(0, len(names) - 1)
        is_free = names[position] in binning.partitions and position not in (*members, *blanked)
        member["column"].require(is_free, "the position of a binned column, once")
        n_inputs = len(binning.output_names(names[position]))
        members[position] = _read_network(member["network"], n_inputs, width)
    fields["members"].require(members, "a list with at least one member")
    scores = fields["member_scores"].items(len(names))
    fitted.members_, fitted.blanked_ = members, blanked
    fitted.final_ = _read_network(fields["final"], len(members) * width, width)
    fitted.member_scores_ = np.array([np.nan if s.value is None else read_share(s) for s in scores])
    fitted.support_ = np.isin(np.arange(len(names)), list(members))
    fitted.loo_accuracy_ = read_share(fields["loo_accuracy"])
    if (output := fields["output"].choice([None, "default", "pandas", "polars"])) is not None:
        fitted.set_output(transform=output)
    return fitted


def _write_classifier(fitted: Any) -> dict[str, Any]:
    calibration = getattr(fitted, "calibration_", None)
    return {
        "parameters": shared.write_parameters(fitted),
        "input": shared.write_input(fitted),
        "classes": shared.write_classes(fitted.classes_),
        "calibration": None if calibration is None else calibration.slopes.tolist(),
    }


def _read_classifier(fields: dict[str, Node], kind: type) -> tuple[Any, list[str]]:
    fitted: Any = shared.read_parameters(fields["parameters"], kind)
    fitted.classes_ = shared.read_classes(fields["classes"])
    if fields["calibration"].value is not None:
        fitted.calibration_ = Calibration(read_vector(fields["calibration"], N_SLOPES, 1 / LARGEST))
    return fitted, shared.read_input(fields["input"], fitted)


def _read_single(fields: dict[str, Node], kind: type) -> Any:
    fitted, names = _read_classifier(fields, kind)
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
        [item.integer(0, n_inputs - 1) for item in fields["linear"].items()],
        read_matrix(tanh["weights"], len(biases), n_inputs),
        biases,
        read_matrix(gaussian["centers"], len(widths), n_inputs),
        widths,
    )
    fields["alpha"].require(fields["alpha"].number() >= 0, "0 or more")
    return Network(
        _read_scaling(fields["scaling"], n_inputs),
        layer,
        read_matrix(fields["weights"], len(layer), n_targets),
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
