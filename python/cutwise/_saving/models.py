"""Fitted models as JSON documents. Each kind has a file beside this one, and a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cutwise._models.clusters import MuFCM
from cutwise._models.networks.committee import CommitteeClassifier
from cutwise._models.networks.estimators import ELMClassifier, OPELMClassifier, OPELMRegressor
from cutwise._models.rules.classifier import FuzzyRuleClassifier
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving import additive, clusters, networks, rules
from cutwise._saving.discretizers import HEADER, check_header
from cutwise._saving.fields import Node


class ModelFormat(NamedTuple):
    estimator: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Node], Any]


MODELS = {
    "scorecard": ModelFormat(Scorecard, additive.write_scorecard, additive.read_scorecard),
    "fuzzy-rules": ModelFormat(FuzzyRuleClassifier, rules.write, rules.read),
    "elm": ModelFormat(ELMClassifier, networks.write_elm, networks.read_elm),
    "opelm": ModelFormat(OPELMClassifier, networks.write_opelm, networks.read_opelm),
    "opelm-regressor": ModelFormat(
        OPELMRegressor, networks.write_regressor, networks.read_regressor
    ),
    "committee": ModelFormat(
        CommitteeClassifier, networks.write_committee, networks.read_committee
    ),
    "mufcm": ModelFormat(MuFCM, clusters.write, clusters.read),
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
