"""Fuzzy rules as JSON. docs/model-files.md describes them."""

from typing import Any

import numpy as np

from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import Condition, Learned, as_degrees, conditions_of
from cutwise._models.rules.classifier import FuzzyRuleClassifier, hold_rules
from cutwise._saving import model_fields as shared
from cutwise._saving.fields import Node

_RULE_KEYS = ("text", "conditions", "points", "support", "confidence")
# Version 2 of the format lacks these.
_LATER_KEYS = ("class", "weight")


def write(fitted: FuzzyRuleClassifier) -> dict[str, Any]:
    learned = fitted.rule_base_.learned
    return {
        "parameters": shared.write_parameters(fitted),
        "classes": shared.write_classes(fitted.classes_),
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
        **shared.write_discretizer(fitted),
    }


def read(node: Node) -> FuzzyRuleClassifier:
    fields = node.members(["parameters", "classes", "intercept", "rules", *shared.BINS_KEYS])
    fitted = shared.read_parameters(fields["parameters"], FuzzyRuleClassifier)
    classes = shared.read_classes(fields["classes"])
    discretizer = shared.read_discretizer(fields, fitted)
    binning = as_degrees(binning_of(discretizer), "")
    listed = fields["rules"].items()
    is_labelled = any("class" in item.members() for item in listed)
    keys = (*_RULE_KEYS, *_LATER_KEYS) if is_labelled else _RULE_KEYS
    rules = [item.members(keys) for item in listed]
    for rule in rules:
        rule["text"].text()
    points = [shared.read_vector(rule["points"], len(classes)) for rule in rules]
    learned = Learned(
        tuple(_read_conditions(rule["conditions"], binning) for rule in rules),
        np.array(points).reshape(len(rules), len(classes)),
        shared.read_vector(fields["intercept"], len(classes)),
        np.array([shared.read_share(rule["support"]) for rule in rules]),
        np.array([shared.read_share(rule["confidence"]) for rule in rules]),
    )
    if is_labelled:
        labels = tuple(rule["class"].integer(0, len(classes) - 1) for rule in rules)
        weights = tuple(rule["weight"].number() for rule in rules)
        learned = learned._replace(labels=labels, weights=weights)
    else:
        learned = learned.labelled_by_points()
    hold_rules(fitted, discretizer, classes, learned)
    return fitted


def _read_conditions(node: Node, binning: Binning) -> tuple[Condition, ...]:
    conditions = []
    for item in node.items():
        column, code = item.items(2)
        name = column.choice(binning.partitions)
        conditions.append(Condition(name, code.integer(0, binning.partitions[name].n_codes - 1)))
        code.require(conditions[-1] in conditions_of(binning, name), "a code that has an output")
    n_columns = len({condition.column for condition in conditions})
    node.require(0 < n_columns == len(conditions), "one or more, each on another column")
    return tuple(conditions)
