"""Rules as people read them: one by one, as a table, and for one row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from cutwise._binning.rule_base import Condition, RuleBase, terms_of
from cutwise._messages import counted
from cutwise._reports.report import Field, Report, printable
from cutwise._types import Floats

# Why a fitted classifier no longer has the groups of a column.
UNUSED = "no rule uses it"
# A weaker rule would print as 0.00.
_MIN_SHOWN_STRENGTH = 0.005


@dataclass(frozen=True, repr=False)
class Rule:
    """One of the ``rules_`` of a `FuzzyRuleClassifier`. It prints as a sentence.

    Parameters
    ----------
    conditions
        Pairs of a column and the name of its set or bin. All must hold.
    label
        The class whose probability the rule raises most, over the training rows.
    weight
        What the rule adds, when it fires fully, to the log-odds of that class against the
        rest. With more than two classes this is a mean over the training rows.
    support
        The mean firing strength over the training rows: the share of them that it covers.
    confidence
        The share of that support which lies in the rule's class.
    points
        What it adds to the score of each class, in the order of ``classes_``.
    text
        The sentence, without figures.

    Examples
    --------
    >>> from cutwise import FuzzyRuleClassifier
    >>> X, y = [[1], [2]] * 10, ["cheap", "dear"] * 10
    >>> rule = FuzzyRuleClassifier(max_rules=1).fit(X, y).rules_[0]
    >>> rule.text, rule.conditions, round(rule.support, 2)
    ('IF x0 is low THEN cheap', (('x0', 'low'),), 0.5)
    """

    conditions: tuple[tuple[str, str], ...]
    label: Any
    weight: float
    support: float
    confidence: float
    points: tuple[float, ...]
    text: str

    def __repr__(self) -> str:
        return f"{printable(self.text)} (weight {self.weight:.2f}, support {self.support:.1%})"


def rules_of(base: RuleBase) -> list[Rule]:
    learned = base.learned
    terms = {name: terms_of(base.binning.partitions[name]) for name in base.columns}

    def phrase(condition: Condition) -> str:
        bins = base.binning.partitions[condition.column]
        words = terms[condition.column]
        is_listing = condition.code < bins.n_bins and (
            words[condition.code] == bins.bin_texts[condition.code]
        )
        verb = "is in" if is_listing else "is"
        return f"{condition.column} {verb} {words[condition.code]}"

    return [
        Rule(
            tuple((column, terms[column][code]) for column, code in conditions),
            base.classes[winner],
            weight,
            float(support),
            float(confidence),
            tuple(points.tolist()),
            f"IF {' AND '.join(map(phrase, conditions))} THEN {base.classes[winner]!s}",
        )
        for conditions, winner, weight, points, support, confidence in zip(
            learned.conditions,
            learned.labels,
            learned.weights,
            learned.points,
            learned.support,
            learned.confidence,
            strict=True,
        )
    ]


def rule_table(base: RuleBase, *, points: bool) -> Report:
    rules = rules_of(base)
    fields = {
        "rule": Field([rule.text for rule in rules]),
        "weight": Field([rule.weight for rule in rules], ".2f"),
        "support": Field([rule.support for rule in rules], ".1%"),
        "confidence": Field([rule.confidence for rule in rules], ".1%"),
    }
    if points:
        fields["rule"] = fields["rule"]._replace(total="intercept")
        fields |= _by_class(base, base.learned.points, base.learned.intercept)
    title = f"{counted(len(rules), 'rule')} on {counted(len(base.columns), 'column')}"
    notes = [f"Where no rule fires: {_verdict(base, np.zeros(len(rules)))}."]
    left_out = [(name, why) for name, why in base.binning.schema.left_out if why != UNUSED]
    return Report(
        title, fields, notes + [f"Left out: {name!r}, as {why}." for name, why in left_out]
    )


def explanation(base: RuleBase, strengths: Floats, row: int) -> Report:
    rules = rules_of(base)
    effects = strengths * [rule.weight for rule in rules]
    order = np.argsort(-effects, kind="stable")
    shown = order[strengths[order] >= _MIN_SHOWN_STRENGTH]
    fields = {
        "rule": Field([rules[at].text for at in shown]),
        "strength": Field(strengths[shown].tolist(), ".2f"),
        "weight": Field([rules[at].weight for at in shown], ".2f"),
        "effect": Field(effects[shown].tolist(), ".2f"),
    }
    notes: Sequence[str] = () if len(shown) else ["No rule fires, so the intercept decides."]
    return Report(f"Row {row}: {_verdict(base, strengths)}", fields, notes)


def _by_class(base: RuleBase, points: Floats, totals: Floats) -> dict[str, Field]:
    listed = zip(base.classes, points.T.tolist(), totals.tolist(), strict=True)
    return {f"for {label!s}": Field(added, ".2f", total) for label, added, total in listed}


def _verdict(base: RuleBase, strengths: Floats) -> str:
    scores = base.scores(strengths[None])
    winner = scores.argmax()
    return f"{base.classes[winner]!s}, with probability {softmax(scores[0])[winner]:.2f}"
