"""Fuzzy rules as a scikit-learn classifier, and as people read them."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _sklearn
from cutwise._binning.rule_base import Condition, Learned, RuleBase, as_degrees, terms_of
from cutwise._bins.groups import Groups
from cutwise._data.schema import Schema
from cutwise._data.table import Input, check_shape
from cutwise._data.target import Target
from cutwise._discretizers.base import Discretizer, holding
from cutwise._messages import counted
from cutwise._models import discretizing
from cutwise._models.base import check_real_table, read_classes_to_bin_by
from cutwise._models.discretizing import GivenDiscretizer, ModelOnBins, usable_columns
from cutwise._models.rules.training import MAX_CONDITIONS, MAX_RULES, Examples, train
from cutwise._pickling import pickled_as
from cutwise._reports.report import Field, Report, printable
from cutwise._reports.shortening import legend, listed_sets
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats, WeightType

# Why a fitted classifier no longer has the groups of a column.
_UNUSED = "no rule uses it"
# A weaker rule would print as 0.00.
_MIN_SHOWN_STRENGTH = 0.005


@pickled_as("Rule")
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


@pickled_as("FuzzyRuleClassifier")
@dataclass(repr=False, eq=False)
class FuzzyRuleClassifier(ClassifierMixin, ModelOnBins):
    """A few rules such as ``IF petal_width is low THEN setosa``, with a weight for each.

    A rule fires with the product of its conditions' memberships. Rules are added one by one,
    and a logistic regression on their firing strengths gives the probabilities. Print the fitted
    classifier to read it.

    Identifiers, the target, its recodings and the weights are never conditions. A target of amounts
    is refused, so pass more than 20 whole numbers as text if they are labels. Sampling weights are
    scaled to each class's effective size to choose the rules and shrink their points. The
    intercept, the support and the confidence use them as given.

    Parameters
    ----------
    discretizer
        What gives the conditions: a method's name, or any of cutwise's discretizers. A fitted
        one keeps its sets and names. By default numbers and times get μFCM's three sets, and
        categories get MDLP's groups.
    max_rules
        The most rules. Fewer are kept if more do not help.
    max_conditions
        The most conditions in one rule, each on another column.
    weight_type
        As in every discretizer. With ``"auto"``, that of ``discretizer`` applies.

    Attributes
    ----------
    rules_ : list[Rule]
        The rules, in the order in which they were found.
    classes_ : ndarray
        The sorted class labels.
    intercept_ : ndarray of shape (n_classes,)
        Each class's score where no rule fires.
    discretizer_ : Discretizer
        The fitted discretizer. It has no levels of the categories that no rule uses.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cutwise import FuzzyRuleClassifier
    >>> iris = load_iris(as_frame=True)
    >>> model = FuzzyRuleClassifier(max_rules=3).fit(iris.data, iris.target_names[iris.target])
    >>> model.rules_[0].text
    'IF petal length (cm) is low THEN setosa'
    >>> model.predict(iris.data[:1]).tolist()
    ['setosa']
    """

    discretizer: GivenDiscretizer = None
    _: KW_ONLY
    max_rules: int = 12
    max_conditions: int = 3
    weight_type: WeightType = "auto"

    learned_: Learned = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the sets, unless they are given, and the rules.

        ``X`` is a 2-D array, or a pandas, Polars or Arrow table, and values may be missing. ``y``
        has a class label per row, and ``sample_weight`` a weight; either may name a column
        instead. A row of weight 0 needs no label.
        """
        max_rules = check.integer("max_rules", self.max_rules, 1, MAX_RULES)
        max_conditions = check.integer("max_conditions", self.max_conditions, 1, MAX_CONDITIONS)
        given = Input(X)
        check_real_table(given)
        schema = Schema.of_mixed(given, y, sample_weight)
        classes, target = read_classes_to_bin_by(given, schema, y, sample_weight, self.discretizer)
        weight_type: Any = check.choice("weight_type", self.weight_type, get_args(WeightType))
        if isinstance(given_discretizer := _sklearn.unfrozen(self.discretizer), Discretizer):
            weight_type = discretizing.weight_type_of(given_discretizer, weight_type)
        examples = _examples(given, target, weight_type, type(self).__name__)
        discretizer = discretizing.fitted_discretizer(
            self.discretizer, schema, X, y, sample_weight, weight_type=weight_type
        )
        binning = as_degrees(discretizer.binning_, type(self).__name__)
        if discretizing.given_bins(self.discretizer) is not None:
            source = RowsInMemory(X).with_roles(y, sample_weight)
            binning = binning.of_columns(usable_columns(discretizer, source, weight_type))
        learned = train(binning, examples, max_rules, max_conditions)
        hold_rules(self, _without_unused_levels(discretizer, learned.columns), classes, learned)
        return self

    @property
    def rule_base_(self) -> RuleBase:
        """The rules with their sets, as the exports read them."""
        check_is_fitted(self, "classes_")
        binning = as_degrees(self.discretizer_.binning_, type(self).__name__)
        return RuleBase(binning, tuple(self.classes_.tolist()), self.learned_)

    def _scores(self, X: Any) -> Floats:
        base = self.rule_base_
        return base.scores(base.firing(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of ``classes_``."""
        return softmax(self._scores(X), axis=1)

    def decision_function(self, X: Any) -> Floats:
        """Each class's score or, for two classes, the log-odds of ``classes_[1]``."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def firing(self, X: Any) -> Floats:
        """How strongly each rule fires, from 0 to 1, as an array of rows by ``rules_``."""
        return self.rule_base_.firing(X)

    def explain(self, X: Any, row: int = 0) -> Report:
        """The rules that fired for the row at this position in ``X``, greatest effect first.

        A rule's ``effect`` is its firing ``strength`` times its ``weight``.
        """
        base, rules = self.rule_base_, self.rules_
        given = Input(X)
        check_shape(given.n_rows, len(given.labels), min_rows=1)
        row = check.integer("row", row, -given.n_rows, given.n_rows - 1) % given.n_rows
        rows = slice(row, row + 1)
        one_row = given.native[rows] if given.frame is None else given.frame[rows].to_native()
        strengths = base.firing(one_row)[0]
        effects = strengths * [rule.weight for rule in rules]
        order = np.argsort(-effects, kind="stable")
        shown = order[strengths[order] >= _MIN_SHOWN_STRENGTH]
        fields = {
            "rule": Field([rules[at].text for at in shown]),
            "strength": Field(strengths[shown].tolist(), ".2f"),
            "weight": Field([rules[at].weight for at in shown], ".2f"),
            "effect": Field(effects[shown].tolist(), ".2f"),
        }
        notes = [] if len(shown) else ["No rule fires, so the intercept decides."]
        return Report(f"Row {row}: {_verdict(base, strengths)}", fields, notes)

    def table(self, *, points: bool = False) -> Report:
        """A row per rule, with its ``weight``, ``support`` and ``confidence``, as in `Rule`.

        ``points`` adds a column per class, with what each rule adds to its score.
        """
        base, rules = self.rule_base_, self.rules_
        fields = {
            "rule": Field([rule.text for rule in rules]),
            "weight": Field([rule.weight for rule in rules], ".2f"),
            "support": Field([rule.support for rule in rules], ".1%"),
            "confidence": Field([rule.confidence for rule in rules], ".1%"),
        }
        if check.flag("points", points):
            fields["rule"] = fields["rule"]._replace(total="intercept")
            added, totals = base.learned.points.T.tolist(), base.learned.intercept.tolist()
            for at, label in enumerate(base.classes):
                fields[f"for {label!s}"] = Field(added[at], ".2f", totals[at])
        title = f"{counted(len(rules), 'rule')} on {counted(len(base.columns), 'column')}"
        notes = [f"Where no rule fires: {_verdict(base, np.zeros(len(rules)))}."]
        notes += _set_notes(base)
        left_out = base.binning.schema.left_out
        notes += [f"Left out: {name!r}, as {why}." for name, why in left_out if why != _UNUSED]
        return Report(title, fields, notes)

    # `repr` stays scikit-learn's, so that pipelines and searches print as usual.
    def __str__(self) -> str:
        return repr(self.table() if hasattr(self, "rules_") else self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "rules_"):
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self.table()._repr_html_()}


def hold_rules(
    fitted: FuzzyRuleClassifier, discretizer: Discretizer, classes: NDArray[Any], learned: Learned
) -> None:
    schema = discretizer.binning_.schema
    _sklearn.record_columns(fitted, schema.names, schema.named)
    fitted.discretizer_ = discretizer
    fitted.classes_ = classes
    fitted.learned_ = learned
    fitted.intercept_ = learned.intercept
    fitted.rules_ = _rules_of(fitted.rule_base_)


def _examples(given: Input, target: Target, weight_type: WeightType, who: str) -> Examples:
    assert target.codes is not None
    weights = np.ones(given.n_rows) if target.weights is None else target.weights
    scaled = target.effective(target.row_weights(weight_type, who)).weights
    evidence = weights if scaled is None else scaled
    are_frequencies = weight_type == "frequency" or target.weights is None
    return Examples(given, target.codes, target.outcome.width, weights, evidence, are_frequencies)


def _without_unused_levels(discretizer: Discretizer, used: set[str]) -> Discretizer:
    """Levels may be personal data, and a model is passed around."""
    binning = discretizer.binning_
    unused = [
        name for name, kind in binning.kinds.items() if kind == "category" and name not in used
    ]
    if not unused:
        return discretizer
    reasons = dict.fromkeys(unused, _UNUSED) | dict(binning.schema.left_out)
    schema = replace(binning.schema, left_out=tuple(reasons.items()))
    kept = [name for name in binning.partitions if name not in unused]
    if kept and schema.mixed:
        # Its parameters may name these columns, and their levels too.
        others = [name for name in schema.names if name not in unused]
        return holding(discretizer, replace(binning.of_columns(kept), schema=schema), others)
    # A binning needs a column, and a method alone needs all of them.
    binning = binning.with_partitions(dict.fromkeys(unused, Groups(groups=((),))))
    return holding(discretizer, replace(binning, schema=schema))


def _rules_of(base: RuleBase) -> list[Rule]:
    learned = base.learned
    terms = {name: terms_of(base.binning.partitions[name]) for name in base.columns}

    def phrase(condition: Condition) -> str:
        column, code = condition
        bins, words = base.binning.partitions[column], terms[column][code]
        is_listing = code < bins.n_bins and words == bins.bin_texts[code]
        return f"{column} {'is in' if is_listing else 'is'} {words}"

    labels = [base.classes[label] for label in learned.labels]
    return [
        Rule(
            tuple((column, terms[column][code]) for column, code in conditions),
            labels[at],
            learned.weights[at],
            float(learned.support[at]),
            float(learned.confidence[at]),
            tuple(learned.points[at].tolist()),
            f"IF {' AND '.join(map(phrase, conditions))} THEN {labels[at]!s}",
        )
        for at, conditions in enumerate(learned.conditions)
    ]


def _set_notes(base: RuleBase) -> list[str]:
    """What the words of the rules stand for."""
    notes, listings = [], []
    for name in base.columns:
        bins = base.binning.partitions[name]
        if sets := listed_sets(bins, limit=bins.n_bins):
            notes.append(f"{name} is {' / '.join(terms_of(bins)[: bins.n_bins])}: {sets}")
            listings.append(sets)
    return notes + legend(listings)


def _verdict(base: RuleBase, strengths: Floats) -> str:
    scores = base.scores(strengths[None])
    winner = scores.argmax()
    return f"{base.classes[winner]!s}, with probability {softmax(scores[0])[winner]:.2f}"
