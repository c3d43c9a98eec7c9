"""Fitted models as JSON documents. Each kind has a file beside this one, and a line here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cutwise._models.clusters import MuFCM
from cutwise._models.networks.committee import CommitteeClassifier
from cutwise._models.networks.estimators import ELMClassifier, OPELMClassifier, OPELMRegressor
from cutwise._models.rules.classifier import FuzzyRuleClassifier
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving import clusters, networks, rules, scorecards
from cutwise._saving.document import FORMAT, VERSION
from cutwise._saving.fields import Node
from cutwise._version import __version__

# Version 1 of the format has only discretizers.
_FIRST_VERSION = 2


class ModelFormat(NamedTuple):
    estimator: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Node], Any]


MODELS = {
    "scorecard": ModelFormat(Scorecard, scorecards.write, scorecards.read),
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


def model_document(fitted: Any) -> dict[str, Any] | None:
    """None for anything but one of the models."""
    for name, own in MODELS.items():
        if type(fitted) is own.estimator:
            return {
                "format": FORMAT,
                "version": VERSION,
                "written_by": f"cutwise {__version__}",
                "model": name,
                "contents": own.write(fitted),
            }
        if isinstance(fitted, own.estimator):
            raise TypeError(
                "only cutwise's own models can be saved, since loading runs no other code, "
                f"got a {type(fitted).__name__}. Use pickle for a class of your own."
            )
    return None


def model_from(document: dict[str, Any]) -> Any:
    fields = Node(document).members(["format", "version", "written_by", "model", "contents"])
    fields["version"].integer(_FIRST_VERSION, VERSION)
    fields["written_by"].text()
    return MODELS[fields["model"].choice(MODELS)].read(fields["contents"])
