"""Opens the files and pickles of earlier releases. No other module knows their forms."""

from collections import namedtuple
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from inspect import Parameter, signature
from typing import Any

from cutwise._additive.card import Bands, Card, Scale, was_seen
from cutwise._binning.binning import Binning
from cutwise._binning.rule_base import Learned
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._data.schema import Schema
from cutwise._data.target import Reading
from cutwise._discretizers.base import Discretizer, binning_by_parameters, hold
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import discretize
from cutwise._fitting.stream import Stream
from cutwise._fitting.tallies import Survey
from cutwise._models.clusters import MuFCM
from cutwise._models.networks.committee import CommitteeClassifier
from cutwise._models.networks.estimators import NetworkClassifier, OPELMRegressor, SingleNetwork
from cutwise._models.rules.classifier import FuzzyRuleClassifier
from cutwise._models.scorecard.estimator import Review, Scorecard
from cutwise._models.scorecard.joint_terms import has_joint_bins
from cutwise._models.scorecard.regression import Coefficient, slopes_of
from cutwise._models.scorecard.scaling import in_points, scoring_bins
from cutwise._models.scorecard.selection import DroppedColumn, information_value
from cutwise._pickling import all_classes
from cutwise._saving import discretizers
from cutwise._saving.additive import check_counts, read_coefficient, write_model
from cutwise._saving.discretizers import FIT_KEYS, VERSION
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.models import MODELS
from cutwise._types import Floats

# What a parameter meant before it was stored, where that is not today's default.
_EARLIER_DEFAULTS: dict[str, Any] = {"cv": None, "kinds": "number", "weight_type": "frequency"}


def _with_earlier_defaults(estimator_class: type, stored: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a file or a pickle, and those that its release lacked or left out."""
    absent = {
        name: _EARLIER_DEFAULTS.get(name, parameter.default)
        for name, parameter in _parameters_of(estimator_class).items()
        if name not in stored and parameter.default is not Parameter.empty
    }
    return stored | absent


@cache
def _parameters_of(estimator_class: type) -> dict[str, Parameter]:
    """A user's subclass may name only some of those that it has."""
    ours = next(base for base in estimator_class.__mro__ if base.__module__.startswith("cutwise."))
    return dict(signature(ours).parameters)


def _visibly_edited(partitions: Mapping[str, Bins]) -> dict[str, Bins]:
    """The first release kept no list of edits, but its bins may still show that there were some."""
    return {name: bins for name, bins in partitions.items() if bins.names or bins.counts is None}


def _earlier_baseline(bins: Bins, points: Floats) -> float:
    """That of a card which stored none, and whose reasons must not change."""
    return float(points[was_seen(bins)].max())


def _earlier_class(points: Floats) -> tuple[int, float]:
    """The class and the weight that a rule printed when it stored only its points."""
    label, n_classes = int(points.round(9).argmax()), len(points)
    return label, float((points[label] - points.mean()) * n_classes / (n_classes - 1))


# Files. Each step takes a part of a document that may be damaged, and gives it in today's form.


def upgraded_document(document: dict[str, Any]) -> dict[str, Any]:
    """The same in today's format, for the readers to check."""
    node = Node(document)
    if "model" in document:
        return _upgraded_model(node)
    return document if _has_setups(node) else _upgraded_discretizer(node)[0]


def _has_setups(node: Node) -> bool:
    """The first files of version 3 had none."""
    return node.member("version").integer(1, VERSION) >= 3 and "setups" in node.value


def _adding(node: Node, later: dict[str, Any]) -> dict[str, Any]:
    """An object with more keys, which its release cannot have written."""
    node.members([], optional=node.members().keys() - later.keys())
    return node.value | later


def _upgraded_discretizer(node: Node) -> tuple[dict[str, Any], Binning]:
    version = node.member("version").integer(1, VERSION)
    document = _adding(node, {"intercept": None} if version == 1 else {})
    fields = Node(document, node.place).members(FIT_KEYS, optional=document.keys() - {*FIT_KEYS})
    document |= {
        "version": VERSION,
        "discretizer": _upgraded_value(fields["discretizer"].value),
        "input": _upgraded_input(fields["input"], version, fields["discretizer"].member("method")),
        "partitions": [_upgraded_bins(bins, version) for bins in fields["partitions"].items()],
    }
    node = Node(document, node.place)
    discretizer, schema, partitions, intercept = discretizers.read_fit(node.members())
    try:
        binning = binning_by_parameters(discretizer, schema, partitions, intercept)
        later = discretizers.write_setups(binning)
    except (TypeError, ValueError) as error:
        raise DamagedError(f"in {fields['discretizer'].place}.parameters, {error}") from None
    if version == 1:
        later["unlisted_edits"] = list(_visibly_edited(partitions))
    return _adding(node, later), binning


def _upgraded_value(value: Any, depth: int = 0) -> Any:
    """A parameter's value, in which every discretizer has all of its parameters."""
    # A level of the reader's takes up to three here. It refuses what lies deeper.
    if depth > 4 * discretizers.MAX_DEPTH or not isinstance(value, list | dict):
        return value
    if isinstance(value, list):
        return [_upgraded_value(entry, depth + 1) for entry in value]
    members = {key: _upgraded_value(entry, depth + 1) for key, entry in value.items()}
    method, parameters = members.get("method"), members.get("parameters")
    if isinstance(parameters, dict) and (
        found := discretizers.discretizer_classes().get(str(method))
    ):
        members["parameters"] = _with_earlier_defaults(found, parameters)
    return members


def _upgraded_input(node: Node, version: int, method: Node) -> dict[str, Any]:
    later = {"weighted": False, "left_out": [], "withheld": []} if version < 3 else {}
    if method.value == "table":
        return _adding(node, later)
    return {"has_target": False, "target": None, "weight": None} | _adding(node, later)


def _upgraded_bins(node: Node, version: int) -> dict[str, Any]:
    later: dict[str, Any] = {}
    if version < 2:
        later |= {"kind": "number", "continuous": False, "moments": None, "terms": None}
    if version < 3:
        later["row_weights"] = None
        if node.member("kind").value == "category":
            later |= {"matches_twins": False, "missing_texts": []}
    return _adding(node, later)


def _upgraded_model(node: Node) -> dict[str, Any]:
    # Version 1 has only discretizers.
    version, name = node.member("version").integer(2, VERSION), node.member("model").choice(MODELS)
    contents = node.member("contents")
    fields = contents.members()
    upgraded = dict(contents.value)
    if version < 3:
        stored = contents.member("parameters").members()
        parameters = {key: _upgraded_value(given.value) for key, given in stored.items()}
        upgraded["parameters"] = _with_earlier_defaults(MODELS[name].estimator, parameters)
        if name == "fuzzy-rules":
            n_classes = len(contents.member("classes").items())
            rules = contents.member("rules").items()
            upgraded["rules"] = [_with_class(rule, n_classes) for rule in rules]
    if "frozen" in fields:
        upgraded.setdefault("bins_given", fields["frozen"].flag())
    if "bins" in fields and not _has_setups(fields["bins"]):
        upgraded["bins"], binning = _upgraded_discretizer(fields["bins"])
        if name == "scorecard":
            upgraded = _upgraded_card(Node(upgraded, contents.place), version, binning)
            if upgraded.get("coefficients") and has_joint_bins(binning):
                contents.member("parameters").members()
                upgraded["parameters"] = upgraded["parameters"] | {"regression": True}
    return node.value | {"version": VERSION, "contents": upgraded}


def _with_class(rule: Node, n_classes: int) -> dict[str, Any]:
    rule.member("points").require(n_classes > 1, "for two or more classes")
    label, weight = _earlier_class(rule.member("points").array(n_classes))
    return _adding(rule, {"class": label, "weight": weight})


def _upgraded_card(node: Node, version: int, binning: Binning) -> dict[str, Any]:
    """Its points were a list with an entry for each column."""
    partitions = binning.partitions
    check_counts(node.member("bins"), partitions.values(), binning)
    points: dict[str, Floats] = {}
    neutral, baselines = [], []
    for entry in node.member("points").items():
        keys = ["column", "neutral", "points"]
        fields = entry.members(keys if version < 3 else [*keys, "baseline"])
        name = fields["column"].choice(partitions)
        fields["column"].require(name not in points, "listed once")
        points[name] = fields["points"].array(partitions[name].n_codes)
        neutral.append(fields["neutral"].number())
        if version < 3:
            baselines.append(_earlier_baseline(partitions[name], points[name]))
        else:
            baselines.append(fields["baseline"].number())
    later: dict[str, Any] = {"neutral": neutral, "baselines": baselines}
    changed: dict[str, Any] = {"points": write_model(in_points(binning, points))}
    if version < 3:
        later["columns"] = list(binning.schema.names)
        changed["dropped"] = [_with_iv(entry, binning) for entry in node.member("dropped").items()]
        changed["coefficients"] = list(map(_with_p_value, node.member("coefficients").items()))
    return _adding(node, later) | changed


def _with_iv(node: Node, binning: Binning) -> dict[str, Any]:
    bins = binning.partitions[node.member("column").choice(binning.partitions)]
    return _adding(node, {"iv": information_value(bins)})


def _with_p_value(node: Node) -> dict[str, Any]:
    column, value, error, vif, _ = read_coefficient(Node(_adding(node, {"p_value": 0}), node.place))
    return Coefficient.by_wald(column, value, error, vif)._asdict()


# Pickles. They name each class by the module that had it then.

# The named tuples that are gone. Earlier releases had only the first of the fields.
_GONE = {
    "Layout": "features has_target target weight",
    "Features": "names named roles",
    "_Stream": "layout survey has_target tally",
    "AllColumns": "names",
    "SomeColumns": "labels numeric has_target roles binned",
    "Survey": "tasks max_cells n_jobs zones partitions reading suspects",
    "ColumnTask": "special refuses_missing needs_target kind",
}
# Fitted attributes that had private names.
_RENAMED: dict[type, dict[str, str]] = {
    NetworkClassifier: {"_calibration": "calibration_"},
    SingleNetwork: {"_network": "network_"},
    OPELMRegressor: {"_target_scaling": "target_scaling_", "_target_shape": "target_shape_"},
    CommitteeClassifier: {"_members": "members_", "_final": "final_", "_excluded": "blanked_"},
    FuzzyRuleClassifier: {"_learned": "learned_"},
    MuFCM: {"_frame": "frame_", "_clusters": "clusters_"},
}


class _EarlierGroups(Groups):
    """Becomes `Groups`. Those that knew no twins must keep the output that their exports have."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        object.__setattr__(self, "__class__", Groups)
        self.__setstate__({"matches_twins": False} | state)


@cache
def pickled_names() -> dict[str, Any]:
    """What every module that is gone seems to hold."""
    names = {cls.__name__: cls for cls in all_classes().values()}
    # A pickle may hold a function too, as that of a `FunctionTransformer` does.
    names |= {"Groups": _EarlierGroups, "discretize": discretize, "methods": methods}
    for name, fields in _GONE.items():
        names[name] = namedtuple(name, fields, defaults=[None] * len(fields.split()))
    return names


def upgrade(estimator: Any) -> None:
    """Gives an estimator the attributes that this release would have pickled."""
    state = vars(estimator)
    state.update(_with_earlier_defaults(type(estimator), state))
    for cls in type(estimator).__mro__:
        for old, new in _RENAMED.get(cls, {}).items():
            if old in state:
                state[new] = state.pop(old)
    rules = state.get("learned_")
    if "partitions_" in state:
        _upgrade_discretizer(estimator)
    elif isinstance(estimator, Scorecard) and "_held" in state:
        _upgrade_scorecard(estimator)
    elif isinstance(rules, Learned) and rules.conditions and not rules.labels:
        labels, weights = zip(*map(_earlier_class, rules.points), strict=True)
        state["learned_"] = rules._replace(labels=labels, weights=weights)


def _upgrade_discretizer(discretizer: Discretizer) -> None:
    state = discretizer.__dict__
    partitions, stream = state.pop("partitions_"), state.pop("_stream", None)
    state.pop("_held", None)
    # These flags did not say which columns were edited.
    if state.pop("_is_edited", False) | state.pop("_has_unlisted_edits", False):
        state["_inherited_edits"] = dict(partitions)
    if (schema := state.pop("_schema", None)) is None:
        schema = _first_schema(state, partitions, stream)
        if edited := _visibly_edited(partitions):
            state.setdefault("_inherited_edits", edited)
    is_named = schema.named and "feature_names_in_" in state
    schema = replace(schema, named=is_named, file_reading=state.pop("_file_reading", None))
    binning = binning_by_parameters(discretizer, schema, partitions, state.pop("_intercept", None))
    hold(discretizer, binning, state.get("n_iter_", 0))
    if stream is not None:
        clipped = getattr(stream, "clipped", None)
        state["_stream"] = Stream(_survey(stream.survey), stream.tally, clipped)


def _first_schema(state: dict[str, Any], partitions: dict[str, Bins], stream: Any) -> Schema:
    if (layout := state.pop("_layout", None)) is None:
        has_target = stream is not None and stream.has_target
        return Schema(tuple(partitions), "feature_names_in_" in state, False, has_target)
    numeric = () if stream is None else stream.layout.numeric
    kinds: Any = tuple("number" if is_numeric else None for is_numeric in numeric)
    names, named, _ = layout.features
    return Schema(tuple(names), named, True, layout.has_target, layout.target, layout.weight, kinds)


def _survey(old: Any) -> Survey:
    tasks = old.tasks.items()
    return Survey(
        kinds={name: task.kind or "number" for name, task in tasks},
        reading=old.reading or Reading(required=any(task.needs_target for _, task in tasks)),
        special={name: task.special for name, task in tasks},
        complete=frozenset(name for name, task in tasks if task.refuses_missing),
        suspects=old.suspects or frozenset(),
        max_cells=old.max_cells,
        n_jobs=old.n_jobs,
    )


def _upgrade_scorecard(scorecard: Scorecard) -> None:
    state, binning = scorecard.__dict__, scorecard.discretizer_.binning_
    points, scale, neutral, unseen, bands, roles = state.pop("_held")
    scoring = scoring_bins(binning, points, state.pop("_columns", None))
    model, reasons = in_points(scoring, points), state.pop("_dropped")
    if (best := state.pop("_best", None)) is None:
        best = {name: _earlier_baseline(scoring.partitions[name], points[name]) for name in points}
    if (iv := state.pop("_dropped_iv", None)) is None:
        iv = {name: information_value(binning.partitions[name]) for name in reasons}
    coefficients = tuple(
        Coefficient(*fields)
        if len(fields) == len(Coefficient._fields)
        else Coefficient.by_wald(*fields)
        for fields in state.pop("_coefficients")
    )
    slopes = slopes_of(coefficients)
    card = Card(scoring, model, Scale(*scale), neutral, unseen, best, Bands(*bands), slopes=slopes)
    scorecard.card_ = card.with_roles(*roles)
    state.pop("_stores_all_bins", None)
    dropped = {name: DroppedColumn(reason, iv[name]) for name, reason in reasons.items()}
    scorecard.review_ = Review(dropped, coefficients)
    scorecard.regression = bool(coefficients) and has_joint_bins(binning)
