"""Fuzzy rules as a scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise import _pickling, _sklearn
from cutwise._binning.rule_base import Learned, RuleBase, as_degrees
from cutwise._bins.groups import Groups
from cutwise._data.schema import Schema
from cutwise._data.table import Input, check_shape
from cutwise._data.target import Target
from cutwise._discretizers.base import Discretizer, holding
from cutwise._models.base import StoredAs, check_real_table, read_classes_to_bin_by
from cutwise._models.discretizing import (
    ModelOnBins,
    allows_missing,
    fitted_discretizer,
    given_bins,
    usable_columns,
    weight_type_of,
)
from cutwise._models.rules import wording
from cutwise._models.rules.training import MAX_CONDITIONS, MAX_RULES, Examples, RuleSizes, train
from cutwise._reports.report import Report
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats, MethodName, WeightType


class FuzzyRuleClassifier(ClassifierMixin, ModelOnBins):
    """A few rules such as ``IF petal_width is low THEN setosa``, with a weight for each.

    A rule fires with the product of its conditions' memberships. Rules are added one by one,
    and a logistic regression on their firing strengths gives the probabilities. Print the fitted
    classifier to read it.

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

    learned_ = StoredAs[Learned]("_learned")

    def __init__(
        self,
        discretizer: Discretizer | FrozenEstimator | MethodName | None = None,
        *,
        max_rules: int = 12,
        max_conditions: int = 3,
        weight_type: WeightType = "auto",
    ) -> None:
        self.discretizer = discretizer
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the sets, unless they are given, and the rules.

        Parameters
        ----------
        X
            A 2-D array, or a pandas, Polars or Arrow table. Values may be missing.
        y
            A class label per row, or the name of their column.
        sample_weight
            A weight per row, or the name of their column. A row of weight 0 needs no label.
        """
        sizes = RuleSizes(
            check.integer("max_rules", self.max_rules, 1, MAX_RULES),
            check.integer("max_conditions", self.max_conditions, 1, MAX_CONDITIONS),
        )
        given = Input(X)
        check_real_table(given)
        schema = Schema.of_mixed(given, y, sample_weight)
        classes, target = read_classes_to_bin_by(given, schema, y, sample_weight, self.discretizer)
        weight_type: Any = check.choice("weight_type", self.weight_type, get_args(WeightType))
        if isinstance(given_discretizer := _sklearn.unfrozen(self.discretizer), Discretizer):
            weight_type = weight_type_of(given_discretizer, weight_type)
        examples = _examples(given, target, weight_type, type(self).__name__)
        discretizer = fitted_discretizer(
            self.discretizer, X, y, sample_weight, weight_type=weight_type
        )
        binning = as_degrees(discretizer.binning_, type(self).__name__)
        if given_bins(self.discretizer) is not None:
            source = RowsInMemory(X).with_roles(y, sample_weight)
            binning = binning.of_columns(usable_columns(discretizer, source, weight_type))
        learned = train(binning, examples, sizes)
        hold_rules(self, _without_unused_levels(discretizer, learned), classes, learned)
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
        """The rules that fired for one row, with the greatest effect first.

        A rule's ``effect`` is its firing ``strength`` times its ``weight``.

        Parameters
        ----------
        X
            A table with the training columns.
        row
            The row's position in it, counted from 0.
        """
        base = self.rule_base_
        given = Input(X)
        check_shape(given.n_rows, len(given.labels), min_rows=1)
        row = check.integer("row", row, -given.n_rows, given.n_rows - 1) % given.n_rows
        rows = slice(row, row + 1)
        one_row = given.native[rows] if given.frame is None else given.frame[rows].to_native()
        return wording.explanation(base, base.firing(one_row)[0], row)

    def table(self, *, points: bool = False) -> Report:
        """A row per rule, with its ``weight``, ``support`` and ``confidence``, as in `Rule`.

        Parameters
        ----------
        points
            Adds a column per class, with what each rule adds to its score.
        """
        return wording.rule_table(self.rule_base_, points=check.flag("points", points))

    # `repr` stays scikit-learn's, so that pipelines and searches print as usual.
    def __str__(self) -> str:
        return repr(self.table() if hasattr(self, "rules_") else self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "rules_"):
            return _sklearn.diagram(self, **options)
        return {"text/plain": str(self), "text/html": self.table()._repr_html_()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _pickling.upgrade(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = allows_missing(self.discretizer)
        return tags


def hold_rules(
    classifier: FuzzyRuleClassifier,
    discretizer: Discretizer,
    classes: NDArray[Any],
    learned: Learned,
) -> None:
    schema = discretizer.binning_.schema
    _sklearn.record_columns(classifier, schema.names, schema.named)
    classifier.discretizer_ = discretizer
    classifier.classes_ = classes
    classifier.learned_ = learned
    classifier.intercept_ = learned.intercept
    classifier.rules_ = wording.rules_of(classifier.rule_base_)


def _examples(given: Input, target: Target, weight_type: WeightType, who: str) -> Examples:
    assert target.codes is not None
    weights = np.ones(given.n_rows) if target.weights is None else target.weights
    scaled = target.effective(target.row_weights(weight_type, who)).weights
    evidence = weights if scaled is None else scaled
    are_frequencies = weight_type == "frequency" or target.weights is None
    return Examples(given, target.codes, target.outcome.width, weights, evidence, are_frequencies)


def _without_unused_levels(discretizer: Discretizer, learned: Learned) -> Discretizer:
    """Levels may be personal data, and a model is passed around."""
    binning = discretizer.binning_
    used = {condition.column for rule in learned.conditions for condition in rule}
    unused = [
        name for name, kind in binning.kinds.items() if kind == "category" and name not in used
    ]
    if not unused:
        return discretizer
    reasons = dict.fromkeys(unused, wording.UNUSED) | dict(binning.schema.left_out)
    schema = replace(binning.schema, left_out=tuple(reasons.items()))
    kept = [name for name in binning.partitions if name not in unused]
    if kept and schema.mixed:
        # Its parameters may name these columns, and their levels too.
        others = [name for name in schema.names if name not in unused]
        return holding(discretizer, replace(binning.of_columns(kept), schema=schema), others)
    # A binning needs a column, and a method alone needs all of them.
    binning = binning.with_partitions(dict.fromkeys(unused, Groups(groups=((),))))
    return holding(discretizer, replace(binning, schema=schema))
